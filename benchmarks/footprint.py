"""The daemon's start-up time, idle load and memory, with the default model and a real stream.

Usage: python -m benchmarks.footprint [start] [idle] [memory] [faults]
"""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil

from benchmarks.timing import print_table
from demo.children import CHILDREN
from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.files import read_audio
from tests.support.kiosks import Daemon, ask, command, latest_status
from tests.support.messages import Tap
from tests.support.mosquitto import Mosquitto
from tests.support.pulse import VirtualMicrophone

PEER = (
    "import librosa, numpy, sklearn;"
    "librosa.feature.mfcc(y=numpy.ones(16000, 'float32'), sr=16000, n_mfcc=13)"
)
MODES = {
    "headless": {"SPEECHSCREEN_KIOSK": "false"},
    "with the page": {"SPEECHSCREEN_KIOSK": "true", "SPEECHSCREEN_KIOSK_PORT": "0"},
}
ROUNDS = 5
IDLE_S = 65


def open_page(daemon: Daemon) -> AbstractContextManager:
    """Hold the page's event stream open, as the browser does."""
    if not (found := re.search(r"page (http\S+)", daemon.log())):
        return nullcontext()
    return build_opener(ProxyHandler({})).open(f"{found[1]}events")


def cpu_seconds(process: psutil.Process) -> float:
    """Its own, and that of children that have ended."""
    return sum(process.cpu_times()[:4])


def time_peer() -> tuple[float, float]:
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run([sys.executable, "-c", PEER], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.monotonic() - began


def start(folder: Path, broker: Mosquitto, _: VirtualMicrophone) -> None:
    """Best of several turns, so that the peer's compiled code is cached."""
    timings: dict[str, list[tuple[float, float]]] = {name: [] for name in ["peer", *MODES]}
    for _round in range(ROUNDS):
        timings["peer"].append(time_peer())
        for mode, variables in MODES.items():
            began = time.monotonic()
            with Daemon(folder / "start", broker.url, **variables) as daemon:
                cpu_s = cpu_seconds(psutil.Process(daemon.process.pid))
                timings[mode].append((cpu_s, time.monotonic() - began))
    best = {name: [min(column) for column in zip(*t, strict=True)] for name, t in timings.items()}
    rows = [
        (name, *(f"{s:.2f} s ({s / p:.2f})" for s, p in zip(own, best["peer"], strict=True)))
        for name, own in best.items()
    ]
    print_table(["Ready", "CPU (share of the peer's)", "Wall clock"], rows)


def idle(folder: Path, broker: Mosquitto, _: VirtualMicrophone) -> None:
    rows = []
    for mode, variables in MODES.items():
        with Daemon(folder / "idle", broker.url, **variables) as daemon, open_page(daemon):
            process = psutil.Process(daemon.process.pid)
            time.sleep(5)
            before = cpu_seconds(process)
            time.sleep(IDLE_S)
            rows.append((mode, f"{(cpu_seconds(process) - before) / IDLE_S:.2%}"))
    print_table(["Idle", "Share of a core"], rows)


def memory_mb(process: psutil.Process) -> tuple[float, float]:
    """The PSS of all its processes, and what that would be if no other program shared a library."""
    pss = anonymous = 0
    files: dict[str, int] = {}
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            for part in each.memory_maps():
                pss, anonymous = pss + part.pss, anonymous + part.anonymous
                files[part.path] = max(files.get(part.path, 0), part.rss - part.anonymous)
    return pss / 1e6, (anonymous + sum(files.values())) / 1e6


def memory(folder: Path, broker: Mosquitto, microphone: VirtualMicrophone) -> None:
    child, rows = CHILDREN[0], []
    speech = read_audio(child.recording).samples
    for mode, variables in MODES.items():
        with (
            Daemon(folder / "memory", broker.url, **variables) as run,
            open_page(run),
            Tap(broker.access) as tap,
        ):
            process, peaks = psutil.Process(run.process.pid), []
            latest_status(tap, lambda status: status["online"])
            assert ask(tap, command(age=child.age))["ok"]
            latest_status(tap, lambda status: status["microphone"] in ("listening", "muted"))
            with ThreadPoolExecutor() as pool:
                pool.submit(microphone.play, speech)
                while not tap.on("result"):
                    peaks.append(memory_mb(process))
                    time.sleep(0.1)
            scored = sum(a["status"] == "scored" for a in tap.on("result")[0]["answers"])
            peak = [f"{max(column):.0f} MB" for column in zip(*peaks, strict=True)]
            rows.append((mode, *peak, f"{memory_mb(process)[0]:.0f} MB", scored))
    print_table(["Memory", "Peak PSS", "Peak, sharing nothing", "PSS after", "Words scored"], rows)


def faults(folder: Path, broker: Mosquitto, microphone: VirtualMicrophone) -> None:
    """From a fault of the microphone during a screening until a subscriber has the status."""
    room = 0.002 * np.random.default_rng(0).standard_normal(3 * SAMPLE_RATE)
    rows = []
    with Daemon(folder / "faults", broker.url) as _, Tap(broker.access) as tap:

        def seconds_until(state: str) -> str:
            began = time.monotonic()
            latest_status(tap, lambda status: status.get("microphone") == state)
            return f"{time.monotonic() - began:.1f} s"

        for state, fault, mend in [
            ("missing", microphone.unplug, microphone.plug),
            ("frozen", microphone.freeze, microphone.thaw),
            ("muted", lambda: None, lambda: ask(tap, command("cancel"))),
        ]:
            seconds_until("closed")
            assert ask(tap, command())["ok"]
            microphone.play(room)
            fault()
            noticed = seconds_until(state)
            mend()
            rows.append((state, noticed, seconds_until("closed")))
    print_table(["Microphone", "Reported after", "Back after"], rows)


def main(names: list[str]) -> None:
    microphone = VirtualMicrophone()
    os.environ.update(microphone.environment, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    try:
        microphone.plug()
        with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name)) as broker:
            for part in (start, idle, memory, faults):
                if part.__name__ in names or not names:
                    part(folder, broker, microphone)
    finally:
        microphone.unplug()
        shutil.rmtree(microphone.home, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1:])

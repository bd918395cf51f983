"""Times each command, the Python API and MQTT, on small and large inputs.

Usage: python -m benchmarks.command_speed CORPORA
"""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import best_cpu_seconds, print_table
from demo.children import CHILDREN
from edge_agent.api import SAMPLE_RATE, Screener, feature_set, read_audio
from edge_agent.cli.main import COMMANDS
from edge_agent.manifest import read_manifest
from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.subscriber import Subscriber
from edge_agent.settings import Settings
from tests.support import SPEECHSCREEN
from tests.support.messages import made_up_screening
from tests.support.mosquitto import Mosquitto

# A child's peak memory starts from its parent's, so a small process has to launch it.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss / 1024)
"""


def run(*args: object, status: int = 0, rounds: int = 3) -> tuple[float, float]:
    """The least wall-clock seconds of a command, and its peak megabytes."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, *SPEECHSCREEN, *map(str, args)]
    runs = [subprocess.check_output(command).split() for _ in range(rounds)]
    assert all(int(found) == status for found, _, _ in runs), args
    return min((float(seconds), float(megabytes)) for _, seconds, megabytes in runs)


def write_manifest(path: Path, rows: list) -> Path:
    columns = ["speaker", "label", "age", "text", "phones"]
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["path", *columns])
        table.writerows([row.file.resolve(), *map(row.source.text, columns)] for row in rows)
    return path


def commands(corpora: Path, folder: Path, broker: str) -> Iterator[tuple[str, float, float]]:
    rows = [r for r in read_manifest(corpora / "speechocean762/manifest.csv") if r.split == "test"]
    words = [r for r in read_manifest(corpora / "words/manifest.csv") if r.split == "test"]
    speech = np.concatenate([read_audio(row.file).samples for row in rows[:200]])
    for name, seconds in (("minute", 60), ("ten", 600), ("over", 1900)):
        soundfile.write(
            folder / f"{name}.wav", np.resize(speech, seconds * SAMPLE_RATE), SAMPLE_RATE
        )
    word = words[0]

    yield "`--help`", *run("--help")
    yield "`COMMAND --help`, the slowest", *max(run(name, "--help") for name in COMMANDS)
    yield "`demo --once`", *run("demo", "--once")
    yield "`screen`, one word", *run("screen", word.file, "--text", word.source.text("text"))
    for label, chosen in (("words", words), ("sentences", rows)):
        for count in (50, 500):
            manifest = write_manifest(folder / "manifest.csv", chosen[:count])
            yield f"`screen`, {count} {label}", *run("screen", manifest, rounds=1)
    yield (
        "`run --input`, one screening",
        *run("run", "--input", CHILDREN[0].recording, "--broker", broker),
    )
    yield "`watch`, 3 results", *watch(broker)
    yield "`features`, one word", *run("features", word.file)
    for name, length in (("minute", "1 minute"), ("ten", "10 minutes")):
        audio = folder / f"{name}.wav"
        yield f"`features`, {length}", *run("features", audio)
        yield f"`features --frames`, {length}", *run("features", audio, "--frames")
        options = ("--set", "paralinguistic")
        yield f"`features --set paralinguistic`, {length}", *run("features", audio, *options)
        yield f"`landmarks`, {length}", *run("landmarks", audio)
    yield "`features`, a file over the limit", *run("features", folder / "over.wav", status=2)
    yield "`model install`", *run("model", "install", "articulation-en")
    yield "`enrol`", *run("enrol", "kiosk-1", "--out", folder / "credentials", rounds=1)
    for count in (240, 1200):
        manifest = write_manifest(folder / "manifest.csv", rows[:: len(rows) // count][:count])
        options = (manifest, "--recipe", "cepstral", "--no-cache", "--out")
        yield f"`train`, {count} sentences", *run("train", *options, folder / "bundle", rounds=1)


def watch(broker: str) -> tuple[float, float]:
    """Of a running agent's journal, by replay."""
    with subprocess.Popen(
        [*SPEECHSCREEN, "run", "--broker", broker], stderr=subprocess.PIPE
    ) as agent:
        try:
            assert any(b"Ready" in line for line in agent.stderr)
            return run("watch", "--broker", broker, "--history", "--count", 3, "--timeout", 60)
        finally:
            agent.terminate()


def api() -> Iterator[tuple[str, str]]:
    screener, child = Screener(), CHILDREN[0]
    recording, cat = read_audio(child.recording).samples, child.answers()[2]
    mfcc = feature_set({"set": "mfcc"})

    def screening() -> None:
        stream = screener.start(child.age)
        for block in np.array_split(recording, 480):
            stream.push(block)
        stream.finish()

    jobs = {
        "`Screener()`, once imported": Screener,
        "`Screener.score`, one word": lambda: screener.score(cat, "cat"),
        "A streamed screening of 48 s, in 100 ms blocks": screening,
        "`read_audio`, 48 s of Opus": lambda: read_audio(child.recording),
        "`extract`, MFCCs of 48 s": lambda: mfcc.extract(recording),
    }
    for name, seconds in best_cpu_seconds(jobs, rounds=3, repeats=1).items():
        yield name, f"{seconds * 1000:.0f}"


def mqtt(folder: Path, broker: Mosquitto) -> Iterator[tuple[str, str]]:
    settings = Settings(state_dir=folder / "mqtt", broker=broker.url, device="timed")
    with (
        Journal(settings.state_dir, settings.device) as journal,
        Link(settings, journal, StoredRoster(settings.state_dir)),
        Subscriber(broker.access, device="timed") as subscriber,
    ):

        def deliver(count: int) -> float:
            screenings = [made_up_screening(22) for _ in range(count)]
            start = time.perf_counter()
            for screening in screenings:
                journal.append(screening)
            for _ in screenings:
                subscriber.next_result()
            return (time.perf_counter() - start) * 1000

        yield "One result, the median of 50", f"{statistics.median(map(deliver, [1] * 50)):.1f}"
        for count in (100, 1000):
            yield f"{count:,} results", f"{deliver(count):.0f}"


def main(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        folder = Path(scratch)
        os.environ |= {"XDG_STATE_HOME": scratch, "SPEECHSCREEN_KIOSK": "false"}
        print_table(
            ["Command", "Seconds", "Peak MB"],
            ((n, f"{s:.2f}", f"{mb:.0f}") for n, s, mb in commands(corpora, folder, broker.url)),
        )
        print_table(["Python API", "CPU ms"], api())
        print_table(
            ["From the journal, through Mosquitto, to a subscriber", "ms"], mqtt(folder, broker)
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

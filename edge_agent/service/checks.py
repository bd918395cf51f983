"""`doctor`'s checks of this board. Each really does what the agent will have to do."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.microphone import FAULTS, Microphone
from edge_agent.audio.ring import RingBuffer
from edge_agent.errors import InputError
from edge_agent.inference.scoring import probe_signal
from edge_agent.mqtt.journal import FILE_NAME, MIN_FREE_BYTES
from edge_agent.mqtt.journal_file import find_damage
from edge_agent.screening.panel import Panel
from edge_agent.screening.wordlist import load_word_list
from edge_agent.service.clock import kernel_is_synced
from edge_agent.service.models import chosen_bundles
from edge_agent.settings import Settings

SLOW_WORD_S = 1.0
LOUD_ROOM_DB = -35.0
_MICROPHONE_START_S = 10.0
_MICROPHONE_ADVICE = {
    "missing": "Plug it in, set `microphone` to part of its name, and join the audio group.",
    "frozen": "Plug it in again, or use a powered USB hub. Another program may be holding it.",
    "muted": "Look for a mute switch, and raise the capture level in alsamixer (F4).",
}


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "warning", "failed"]
    detail: str
    advice: str = ""


def check_storage(settings: Settings) -> Iterator[Finding]:
    """It changes nothing, so it is safe beside a running agent, and as root."""
    folder = settings.state_dir
    try:
        folder = next(path for path in [folder, *folder.parents] if path.exists())
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            began = time.perf_counter()
            file.write(bytes(16_384))
            os.fsync(file.fileno())
            commit_ms = 1000 * (time.perf_counter() - began)
    except OSError as error:
        advice = "Run as the service's user, free some space, or set `state_dir`."
        yield Finding("storage", "failed", f"cannot write in {folder}: {error.strerror}", advice)
        return
    free = shutil.disk_usage(folder).free
    detail = f"{settings.state_dir}: {free / 1e6:,.0f} MB free, {commit_ms:.0f} ms to commit"
    if free < MIN_FREE_BYTES:
        yield Finding("storage", "failed", detail, "Free some space.")
    else:
        yield Finding("storage", "ok", detail)
    if (journal := settings.state_dir / FILE_NAME).exists():
        yield _check_journal(journal)


def _check_journal(path: Path) -> Finding:
    try:
        damage = find_damage(path)
    except sqlite3.Error as error:
        advice = "Start the agent, which finishes any interrupted write, and check again."
        return Finding("journal", "warning", f"could not be checked: {error}", advice)
    if damage:
        advice = "The agent rescues what it can when it starts. Then replace the SD card."
        return Finding("journal", "failed", damage, advice)
    return Finding("journal", "ok", "every entry matches its checksum")


def check_clock(_: Settings) -> Iterator[Finding]:
    now = time.strftime("%Y-%m-%d %H:%M %Z")
    if kernel_is_synced():
        yield Finding("clock", "ok", f"{now}, in sync")
    else:
        advice = "If that is wrong, TLS and commands can fail. Run: timedatectl set-ntp true"
        yield Finding("clock", "warning", f"{now}, not in sync with a time server", advice)


def check_microphone(settings: Settings, seconds: float = 2.5) -> Iterator[Finding]:
    """The sound stays in memory, and is overwritten afterwards."""
    microphone, ring = Microphone(settings.microphone), RingBuffer(10 * SAMPLE_RATE)
    count = energy = peak = 0.0
    deadline = time.monotonic() + seconds + _MICROPHONE_START_S
    microphone.open(ring)
    try:
        while count < seconds * SAMPLE_RATE and microphone.state != "missing":
            if time.monotonic() > deadline:
                break
            samples = ring.read(0.05).samples
            microphone.poll()
            count, energy = count + len(samples), energy + float(samples @ samples)
            peak = max(peak, float(np.abs(samples).max(initial=0)))
        state, problem = microphone.state, microphone.problem
    finally:
        microphone.close()
        ring.wipe()
    if state in FAULTS or not count:
        advice = _MICROPHONE_ADVICE.get(state, _MICROPHONE_ADVICE["frozen"])
        yield Finding("microphone", "failed", problem or "it sent no sound", advice)
        return
    level_db = 10 * np.log10(energy / count + 1e-12)
    detail = f"{microphone.description}: {count / SAMPLE_RATE:.1f} s at {level_db:.0f} dBFS"
    if ring.overruns:
        advice = "Stop other busy programs, and check the power supply."
        yield Finding("microphone", "warning", f"{detail}, with gaps", advice)
    elif peak > 0.98 or level_db > LOUD_ROOM_DB:
        advice = "If nobody spoke, find a quieter room or lower the capture level in alsamixer."
        yield Finding("microphone", "warning", f"{detail}, which is loud", advice)
    else:
        yield Finding("microphone", "ok", detail)


def check_model(settings: Settings) -> Iterator[Finding]:
    try:
        word_list = load_word_list(settings.words)
        yield Finding("words", "ok", f"{word_list.version.name}: {len(word_list.items)} items")
    except InputError as error:
        yield Finding("words", "failed", str(error), "Mend the list, or unset `words`.")
    try:
        panel = Panel.load(chosen_bundles(settings))
    except InputError as error:
        advice = "Install the bundle again, or run: speechscreen model rollback"
        yield Finding("model", "failed", str(error), advice)
        return
    names = ", ".join(f"{version.name} {version.version}" for version in panel.versions)
    yield Finding("model", "ok", f"{names}: hashes and self-test pass")

    # Scoring would turn the probe away early, as no speech. The self-test goes all the way.
    word = probe_signal()
    timings = []
    for _ in range(3):
        began = time.perf_counter()
        for scorer in panel.scorers:
            scorer.self_test(word)
        timings.append(time.perf_counter() - began)
    detail = f"{1000 * min(timings):.1f} ms for the features and models on one word"
    if min(timings) > SLOW_WORD_S:
        advice = "Children will wait. Check the power supply and cooling, or use a faster board."
        yield Finding("speed", "warning", detail, advice)
    else:
        yield Finding("speed", "ok", detail)

"""Results through random `kill -9`s of the agent, Mosquitto and the dashboard, on loopback.

Usage: python -m benchmarks.faults [RESULTS] [KILLS] [SEED]

The agent is the real service, fed made-up results of the real size in place of speech. The broker
starts late, and the dashboard is away for a fifth of the results.
"""

import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tests.support import SPEECHSCREEN, wait_for
from tests.support.messages import made_up_screening
from tests.support.mosquitto import Mosquitto

ROOT = Path(__file__).parents[1]
LIMIT_S = 900


class Report(NamedTuple):
    journalled: int
    stored: int
    lost: int
    twice: int
    kills: Counter
    seconds: float


class Program:
    def __init__(self, command: list, log: Path) -> None:
        self._command, self._log = [str(part) for part in command], log
        self.process: subprocess.Popen | None = None

    def start(self) -> None:
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, cwd=ROOT, stdout=log, stderr=log)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def has_failed(self) -> bool:
        return self.process is not None and self.process.poll() not in (None, -9)


def play_agent(folder: Path, url: str) -> None:
    """Journal results up to the number in `quota`, and note each that `append` has returned."""
    from edge_agent.audio.sources import RecordedSource
    from edge_agent.service.daemon import Service
    from edge_agent.settings import Settings

    settings = Settings(state_dir=folder / "agent", broker=url, model="cepstral-en", kiosk=False)
    with Service(settings, RecordedSource([])) as service, (folder / "ids").open("a", 1) as ids:
        threading.Thread(target=service.run, args=[threading.Event()], daemon=True).start()
        done, parent = service.journal.spans()[-1].seq, os.getppid()
        while os.getppid() == parent:
            if done < int((folder / "quota").read_text()):
                result = service.journal.append(made_up_screening(words=24))
                ids.write(f"{result.id}\n")
                done = result.seq
            else:
                time.sleep(0.02)


def query(database: Path, sql: str) -> list:
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
            return [value for (value,) in db.execute(sql)]
    except sqlite3.OperationalError:  # not yet made, or awaiting recovery by its owner
        return []


def fault_run(folder: Path, results: int, kills: int, seed: int) -> Report:
    began, chance = time.monotonic(), random.Random(seed)
    journal, store = folder / "agent/journal.sqlite", folder / "dashboard/dashboard.sqlite"
    broker, log = Mosquitto(folder), folder / "log"
    agent = Program([sys.executable, "-m", "benchmarks.faults", "agent", folder, broker.url], log)
    options = ["--state-dir", store.parent, "--broker", broker.url, "--port", 0]
    dashboard = Program([*SPEECHSCREEN, "dashboard", *options], log)
    programs = {"agent": agent, "broker": broker, "dashboard": dashboard}

    def wait_until(database: Path, sql: str, count: int) -> None:
        def reached() -> bool:
            assert not any(each.has_failed() for each in (agent, dashboard)), log.read_text()
            return max(query(database, sql), default=0) >= count

        wait_for(reached, max(0, began + LIMIT_S - time.monotonic()))

    def allow(count: int) -> None:
        (folder / "quota.new").write_text(str(count))
        (folder / "quota.new").replace(folder / "quota")

    def journalled(count: int) -> None:
        wait_until(journal, "SELECT seq FROM journals", count)

    def stored(count: int) -> None:
        wait_until(store, "SELECT stored FROM journals", count)

    late, back = results // 20, results // 20 + results // 5
    victims = [list(programs)[number % 3] for number in range(kills)]
    chance.shuffle(victims)
    try:
        allow(late)
        agent.start()
        dashboard.start()
        journalled(late)
        broker.start()
        stored(late)
        dashboard.kill()
        allow(back)
        journalled(back)
        dashboard.start()
        done = back
        for number, victim in enumerate(victims, 1):
            # Every fourth time, let all three catch up, so that kills also hit them in full flow.
            if number % 4 == 1:
                stored(done)
            allow(quota := back + (results - back) * number // kills)
            journalled(chance.randint(done + 1, quota))
            programs[victim].kill()
            programs[victim].start()
            journalled(done := quota)
        allow(results)
        stored(results)
        wait_until(journal, "SELECT receipted FROM journals", results)
    finally:
        for program in programs.values():
            program.kill()
    promised = set((folder / "ids").read_text().split())
    with closing(sqlite3.connect(journal)) as kiosk, closing(sqlite3.connect(store)) as records:
        promised |= {name for (name,) in kiosk.execute("SELECT id FROM entries")}
        held = [name for (name,) in records.execute("SELECT uid FROM results")]
    lost, twice = len(promised - set(held)), len(held) - len(set(held))
    return Report(len(promised), len(held), lost, twice, Counter(victims), time.monotonic() - began)


def main(results: int = 10_000, kills: int = 100, seed: int = 1) -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = fault_run(Path(folder), results, kills, seed)
    print(report)
    sys.exit(bool(report.lost or report.twice))


if __name__ == "__main__":
    if sys.argv[1:2] == ["agent"]:
        play_agent(Path(sys.argv[2]), sys.argv[3])
    else:
        main(*map(int, sys.argv[1:]))

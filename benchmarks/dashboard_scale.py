"""500 simulated kiosks send 100,000 results through Mosquitto to the dashboard, on loopback.

    python -m benchmarks.dashboard_scale [--kiosks 500] [--results 100000] [--postgres]

Each kiosk has its own connection, numbers its results, and answers replays. They send faster than
the dashboard can store, so Mosquitto drops some, and only replay can make the count whole.
Afterwards each page is timed on these records and on 1,000 results, in turns.
"""

import argparse
import json
import resource
import selectors
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
from paho.mqtt import client as paho
from sqlalchemy import func, select

from benchmarks.dashboard_pages import SITE, fill, made_up_body, time_pages
from benchmarks.timing import print_table
from dashboard.storage.database import Database
from dashboard.storage.models import Result
from edge_agent.mqtt.schemas.topics import Topic
from tests.support.mosquitto import Mosquitto
from tests.support.postgres import postgres

GIVE_UP_AFTER_S = 1500


class Kiosk:
    """Keeps no journal: entry `seq` is worked out afresh each time that it is sent."""

    def __init__(self, number: int, port: int, codes: list[str], total: int) -> None:
        self.number, self.device, self.codes, self.total = number, f"k{number}", codes, total
        self.made = self.receipted = self.replayed = 0
        self.roster_version: int | None = None
        self.wanted: deque[int] = deque()
        self.reported: tuple[object, float] = (None, 0.0)
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        self.client.on_message = self.hear
        self.client.connect("127.0.0.1", port, keepalive=0)
        self.client.subscribe([(self.topic(kind), 1) for kind in ("replay", "receipt", "roster")])

    def topic(self, kind: str) -> str:
        return str(Topic(SITE, self.device, kind))

    def hear(self, _client: object, _data: object, message: paho.MQTTMessage) -> None:
        said = json.loads(message.payload)
        if message.topic.endswith("replay"):
            self.wanted.extend(range(said["seq"], min(said["until"], self.made) + 1))
        elif message.topic.endswith("receipt"):
            self.receipted = said["seq"]
        else:
            self.roster_version = said["version"]

    def send(self, seq: int) -> None:
        turn = self.number * self.total + seq
        head = {"type": "result", "id": f"{self.device}-{seq}", "device": self.device}
        head |= {"journal": self.device, "seq": seq, "child": self.codes[turn % len(self.codes)]}
        self.client.publish(self.topic("result"), made_up_body(turn, head), qos=1)

    def step(self, may_screen: bool) -> None:
        if may_screen and self.made < self.total:
            self.made += 1
            self.send(self.made)
        while self.wanted:
            self.replayed += 1
            self.send(self.wanted.popleft())
        state = (self.made == self.total, self.receipted == self.total, self.roster_version)
        if state != self.reported[0] or time.monotonic() - self.reported[1] > 60:
            self.reported = (state, time.monotonic())
            status = {"online": True, "journal": self.device, "seq": self.made}
            status |= {"backlog": self.made - self.receipted, "roster_version": self.roster_version}
            self.client.publish(self.topic("status"), json.dumps(status), qos=1, retain=True)
        if self.client.want_write():
            self.client.loop_write()


def run_fleet(kiosks: list[Kiosk], per_second: float, server: psutil.Process) -> tuple[float, int]:
    """Until every kiosk has a receipt for all. Returns the seconds, and the server's peak bytes."""
    selector = selectors.DefaultSelector()
    for kiosk in kiosks:
        selector.register(kiosk.client.socket(), selectors.EVENT_READ, kiosk)
    start, rounds, peak = time.monotonic(), 0, 0
    while any(kiosk.receipted < kiosk.total or not kiosk.roster_version for kiosk in kiosks):
        elapsed = time.monotonic() - start
        if elapsed > GIVE_UP_AFTER_S:
            sys.exit(f"gave up with {sum(kiosk.receipted for kiosk in kiosks)} receipted")
        due = all(k.roster_version for k in kiosks) and rounds * len(kiosks) < elapsed * per_second
        rounds += due
        for kiosk in kiosks:
            kiosk.step(due)
        for key, _ in selector.select(0.05):
            key.data.client.loop_read()
        peak = max(peak, server.memory_info().rss)
    return time.monotonic() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kiosks", type=int, default=500)
    parser.add_argument("--results", type=int, default=100_000)
    parser.add_argument("--children", type=int, default=5_000)
    parser.add_argument("--per-second", type=float, default=2_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    each = options.results // options.kiosks
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp())
        stack.callback(shutil.rmtree, folder)
        new_url = stack.enter_context(postgres()) if options.postgres else lambda: None
        url = new_url()
        large = stack.enter_context(closing(Database(folder / "large", url)))
        codes = fill(large, options.children, results=0)
        broker = stack.enter_context(Mosquitto(folder))
        command = [sys.executable, "-m", "edge_agent", "dashboard", "--port", "0"]
        command += ["--state-dir", str(folder / "large"), "--broker", broker.url]
        command += ["--database", url] if url else []
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                watched = psutil.Process(server.pid)
                kiosks = [Kiosk(n, broker.port, codes, each) for n in range(options.kiosks)]
                seconds, peak = run_fleet(kiosks, options.per_second, watched)
                cpu_s = sum(watched.cpu_times()[:2])
            finally:
                server.terminate()
        with large.read() as session:
            stored = set(session.scalars(select(Result.uid)))
            rows = session.execute(select(func.count(Result.id))).scalar_one()
        sent = {f"{kiosk.device}-{seq}" for kiosk in kiosks for seq in range(1, each + 1)}
        figures = {
            "Kiosks": len(kiosks),
            "Results": len(sent),
            "Replayed": sum(kiosk.replayed for kiosk in kiosks),
            "Lost": len(sent - stored),
            "Stored twice": rows - len(stored),
            "Seconds": round(seconds),
            "Dashboard's CPU s": round(cpu_s),
            "Peak MB": round(peak / 1e6),
        }
        print_table(list(figures), [figures.values()])

        small = stack.enter_context(closing(Database(folder / "small", new_url())))
        fill(small, children=400, results=1_000)
        time_pages(small, large)
        sys.exit(sent != stored)


if __name__ == "__main__":
    main()

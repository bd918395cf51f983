"""The agent's memory over hours of back-to-back screenings, fed faster than real time.

Usage: python -m benchmarks.long_run [HOURS]
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.timing import print_table
from demo.children import CHILDREN
from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.files import read_audio
from edge_agent.audio.sources import RecordedSource
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.service.daemon import Service
from edge_agent.settings import Settings
from tests.support.mosquitto import Mosquitto

REPORTS = 10


def main(hours: float) -> None:
    recordings = [read_audio(child.recording).samples for child in CHILDREN]
    process, started = psutil.Process(), time.process_time()
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        settings = Settings(state_dir=Path(folder, "agent"), broker=broker.url)
        with Service(settings, RecordedSource([]), synthetic=True, once=True) as service:

            def rows():
                heard_h, reported = 0.0, 0
                for count, samples in enumerate(itertools.cycle(recordings), 1):
                    service.agent.listener.source = RecordedSource([samples])
                    result = service.screen_once(new_code(), 7)
                    assert result.outcome != "could_not_screen"
                    service.deliver(result)
                    heard_h += len(samples) / SAMPLE_RATE / 3600
                    if heard_h >= hours * (reported + 1) / REPORTS:
                        reported += 1
                        megabytes = process.memory_info().rss / 1e6
                        cpu_s = time.process_time() - started
                        yield f"{heard_h:.1f}", count, f"{megabytes:.1f}", f"{cpu_s:.0f}"
                    if reported == REPORTS:
                        return

            print_table(["Hours of audio", "Screenings", "Resident MB", "CPU seconds"], rows())


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 10)

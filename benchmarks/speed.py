"""Prints every table of docs/speed.md. Run it on a quiet machine.

Usage: python -m benchmarks.speed CORPORA
"""

import subprocess
import sys
from pathlib import Path


def main(corpora: Path) -> None:
    for benchmark, *args in (
        ("feature_speed", corpora / "speechocean762"),
        ("command_speed", corpora),
        ("kiosk_page",),
        ("dashboard_pages",),
    ):
        print(f"## {benchmark}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{benchmark}", *args], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

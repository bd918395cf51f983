"""Starts the demo and fetches its pages. Run as a script, it checks an install with no pytest."""

import re
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from urllib.parse import urljoin


@contextmanager
def running_demo(*options):
    """Gives the process, and each page's address by its name."""
    command = [sys.executable, "-P", "-m", "edge_agent", "demo", "--no-browser", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            said = ""
            while "Ctrl+C" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, dict(re.findall(r"^(\w+): +(http\S+)", said, re.M))
        finally:
            process.terminate()
    assert process.returncode == 0


if __name__ == "__main__":
    opener = urllib.request.build_opener(
        urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
    )
    with running_demo() as (_, pages):
        for name in ("Dashboard", "Kiosk"):
            page = opener.open(pages[name]).read().decode()
            parts = re.findall(r'(?:href|src)="([^"]+\.(?:css|js|svg))[^"]*"', page)
            assert parts, page
            for part in parts:
                assert opener.open(urljoin(pages[name], part)).read()
            print(f"{name}: served, with {len(parts)} file(s)")

"""Helpers that the tests share."""

import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

SPEECHSCREEN = [sys.executable, "-m", "edge_agent"]


def require(present, what):
    """Skip without a real part, except under .ci/run, which installs them all."""
    if not present:
        (pytest.fail if os.environ.get("REQUIRE_REAL_PARTS") else pytest.skip)(f"needs {what}")
    return present


def require_program(name):
    return require(shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin"), name)


def wait_for(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {condition} after {timeout} s"
        time.sleep(0.03)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def run_cli(*args, status=0, **options):
    """Run `speechscreen` as a user would, and check its exit status."""
    done = subprocess.run(
        [*SPEECHSCREEN, *map(str, args)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    return done

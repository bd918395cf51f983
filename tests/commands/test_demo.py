import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import SPEECHSCREEN, run_cli

# Reports every file opened for writing, and every address used, by Python code.
WATCHED = """
import atexit, json, os, sys
seen = []
WRITING = os.O_WRONLY | os.O_RDWR
def watch(event, args):
    if event == "open" and isinstance(args[0], str | os.PathLike) and args[2] & WRITING:
        seen.append(["file", os.path.abspath(args[0])])
    elif event == "sqlite3.connect" and args[0] == ":memory:":
        pass
    elif event in ("os.mkdir", "sqlite3.connect") and not os.path.isdir(args[0]):
        seen.append(["file", os.path.abspath(args[0])])
    elif event == "socket.bind" and sys._getframe(1).f_code.co_name == "create_connection":
        pass  # an outgoing connection's own end; where it leads is reported next
    elif event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(args[1], tuple):
        seen.append(["host", args[1][0]])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        seen.append(["host", args[0]])
sys.addaudithook(watch)
atexit.register(lambda: print(json.dumps(seen), file=sys.stderr))
from edge_agent.cli.main import main
main()
"""
RECORDING = str(Path(__file__).parents[2] / "demo/speech/robin.opus")


def test_two_synthetic_children_reach_a_subscriber():
    robin, wren = map(json.loads, run_cli("demo", "--once", "--json").stdout.splitlines())
    assert (robin["outcome"], wren["outcome"]) == ("no_concern", "follow_up")
    assert any("fronting" in reason["text"] for reason in wren["reasons"])
    for seq, result in enumerate([robin, wren], 1):
        assert (result["synthetic"], int(result["age"]), result["seq"]) == (True, 7, seq)


@pytest.mark.parametrize(
    "args",
    [["demo", "--once"], ["screen", RECORDING, "--model", "cepstral-en"], ["features", RECORDING]],
    ids=lambda args: args[0],
)
def test_with_no_configuration_all_stays_on_loopback_and_in_the_state_directory(tmp_path, args):
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}
    for folder in (*environment.values(), tmp_path / "cwd"):
        Path(folder).mkdir()
    done = subprocess.run(
        [sys.executable, "-B", "-c", WATCHED, *args],
        env=environment | {"PATH": os.environ["PATH"]},
        cwd=tmp_path / "cwd",
        capture_output=True,
        text=True,
        check=True,
    )
    seen = json.loads(done.stderr.splitlines()[-1])
    hosts = {value for kind, value in seen if kind == "host"}
    assert hosts == ({"127.0.0.1"} if args[0] == "demo" else set())
    state = tmp_path / "home/.local/state/speechscreen"
    for path in {Path(value) for kind, value in seen if kind == "file"}:
        assert path.is_relative_to(state) or path in (*state.parents, Path(os.devnull))
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_closed_terminal_leaves_nothing_of_the_demo(tmp_path):
    command = [*SPEECHSCREEN, "demo", "--no-browser", "--state-dir", tmp_path / "demo"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        assert any("Ctrl+C" in line for line in demo.stderr)
        assert any((tmp_path / "demo").iterdir())
        demo.send_signal(signal.SIGHUP)
        assert demo.wait() == 0
    assert not any((tmp_path / "demo").iterdir())

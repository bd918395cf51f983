"""The units and the installer, on a scratch root."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from dashboard.broker.acl import Client
from dashboard.settings import Settings as DashboardSettings
from edge_agent.settings import Settings, load_settings
from tests.support import require_program, run_cli

SYSTEMD = Path(__file__).parents[2] / "systemd"
AGENT = (SYSTEMD / "speechscreen.service").read_text()


def analyze(*arguments):
    command = [require_program("systemd-analyze"), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def verify(text, path):
    # The program is not installed here, and `verify` wants it to exist.
    path.write_text(text.replace("/opt/speechscreen/venv/bin/speechscreen", "/bin/true"))
    return analyze("verify", "--recursive-errors=no", path)


@pytest.mark.parametrize("unit", sorted(SYSTEMD.glob("*.service")), ids=lambda unit: unit.name)
def test_units_verify_and_a_misspelt_key_would_not(unit, tmp_path):
    done = verify(unit.read_text(), tmp_path / unit.name)
    assert done.returncode == 0, done.stderr
    assert verify(unit.read_text().replace("Restart=", "Restrat="), tmp_path / unit.name).returncode


def test_the_agent_is_confined_yet_hears_the_microphone():
    done = analyze("security", "--offline=true", "--threshold=20", SYSTEMD / "speechscreen.service")
    assert done.returncode == 0, done.stdout
    lines = set(AGENT.splitlines())
    assert {"DeviceAllow=char-alsa rw", "SupplementaryGroups=audio"} <= lines
    assert {"LimitCORE=0", "MemorySwapMax=0", "StartLimitIntervalSec=0", "Type=notify"} <= lines
    assert not re.search("^(PrivateDevices|ProtectClock|MemoryDenyWriteExecute)", AGENT, re.M)


@pytest.mark.parametrize(
    ("name", "model"), [("config", Settings), ("dashboard", DashboardSettings)]
)
def test_every_line_of_an_example_is_a_valid_setting(name, model):
    lines = re.findall(r"^# (\w+ = .*)", (SYSTEMD / f"{name}.toml").read_text(), re.M)
    assert len(model(**tomllib.loads("\n".join(lines))).model_fields_set) == len(lines) > 2


def test_the_installer_is_safe_to_run_twice_and_to_undo(tmp_path):
    require_program("systemd-sysusers")
    if os.geteuid():
        pytest.skip("needs root, to give files to the service's user")
    root, enrolled = tmp_path / "root", tmp_path / "k1"
    etc = root / "etc/speechscreen"

    def script(name, *options):
        subprocess.run([SYSTEMD / name, "--root", root, *options], check=True)
        files = [path for path in root.rglob("*") if path.is_symlink() or path.is_file()]
        return {path: path.is_symlink() or path.read_bytes() for path in files}

    url = "mqtts://dashboard.example:8883"
    run_cli("enrol", "k1", "--state-dir", tmp_path / "d", "--broker", url, "--out", enrolled)
    script("install.sh")
    with (etc / "config.toml").open("a") as config:
        config.write('device = "old"\nmicrophone = "USB"')
    first = script("install.sh", "--kiosk", "--dashboard", "--credentials", enrolled)
    assert script("install.sh", "--credentials", enrolled) == first
    settings = load_settings(etc / "config.toml")
    assert (settings.device, settings.broker) == ("k1", url)
    assert (settings.microphone, settings.kiosk) == ("USB", True)
    assert len(list(root.glob("etc/systemd/system/multi-user.target.wants/*"))) == 3
    assert (etc / "credentials/username").read_text() == Client("kiosk", "school", "k1").username
    assert (etc / "credentials/key.pem").stat().st_mode & 0o77 == 0

    (journal := root / "var/lib/speechscreen/journal.sqlite").parent.mkdir(parents=True)
    journal.write_text("results")
    left = script("uninstall.sh")
    assert {journal, etc / "config.toml"} <= left.keys()
    assert not [path for path in left if path.suffix == ".service"]
    assert not [path for path in script("uninstall.sh", "--purge") if "speechscreen" in path.parts]
    assert "speechscreen" not in (root / "etc/passwd").read_text()


def test_without_sudo_the_installed_command_begins_no_second_authority(tmp_path):
    text = (SYSTEMD / "speechscreen").read_text().replace("$(id -u)", "1000")
    (script := tmp_path / "speechscreen").write_text(re.sub("program=.*", "program=true", text))

    def status(*arguments):
        return subprocess.run(["sh", script, *arguments], capture_output=True).returncode

    assert status("enrol", "k1") == status("doctor") == status("model", "rollback") == 2
    assert status("enrol", "k1", "--state-dir", "d") == status("enrol", "-h") == status() == 0
    assert status("screen", "model") == 0

"""The whole path with real parts: train, PortAudio, the ring buffer, Mosquitto, mosquitto_sub."""

import json
import subprocess

import pytest

from edge_agent.audio.files import read_audio
from edge_agent.manifest import read_manifest
from tests.support import SPEECHSCREEN, require_program, run_cli
from tests.support.mosquitto import Mosquitto
from tests.support.pulse import microphone  # noqa: F401


@pytest.mark.timeout(1500)
def test_a_trained_bundle_hears_a_real_child(tmp_path, corpora, microphone):  # noqa: F811
    manifest = corpora / "speechocean762/manifest.csv"
    run_cli("train", manifest, "--recipe", "cepstral", "--out", tmp_path / "bundle")
    info = json.loads((tmp_path / "bundle/bundle.json").read_text())
    assert info["metrics"]["speaker"]["uar"] >= 0.71

    child = next(row for row in read_manifest(manifest) if row.split == "test" and row.age < 9)
    with Mosquitto(tmp_path) as broker:
        listen = ["-h", "127.0.0.1", "-p", str(broker.port), "-t", "speechscreen/v1/+/+/result"]
        subscriber = subprocess.Popen(
            [require_program("mosquitto_sub"), *listen, "-C", "1", "-W", "120"],
            stdout=subprocess.PIPE,
        )
        options = ["--model", tmp_path / "bundle", "--broker", broker.url, "--age", str(child.age)]
        with subprocess.Popen(
            [*SPEECHSCREEN, "run", "--once", *options], stderr=subprocess.PIPE, text=True
        ) as agent:
            assert any("Listening" in line for line in agent.stderr)
            microphone.play(read_audio(child.file).samples)
            assert agent.wait() == 0
        result = json.loads(subscriber.communicate()[0])

    assert (result["outcome"], result["evidence"]) == ("review", "proxy")
    offline = run_cli("screen", child.file, "--model", tmp_path / "bundle", "--json").stdout
    assert result["risk"] == pytest.approx(json.loads(offline.splitlines()[0])["risk"], abs=0.15)

"""What docs/mqtt.md promises to third parties."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from edge_agent.mqtt.schemas.__main__ import json_schema
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.topics import Kind
from tests.support import wait_for
from tests.support.kiosks import ask, command, linked, topic
from tests.support.messages import made_up_screening

DOCS = Path(__file__).parents[2] / "docs"


def published(kind):
    return json.loads((DOCS / f"schemas/{kind}.json").read_text())


@pytest.mark.parametrize("kind", get_args(Kind))
def test_the_published_schemas_are_the_codes(kind):
    assert published(kind) == json_schema(kind), "python -m edge_agent.mqtt.schemas docs/schemas"


def test_what_a_kiosk_sends_fits_them(state, broker, tap):
    with linked(state, broker.access) as kiosk:
        kiosk.journal.append(made_up_screening(child=(child := new_code())))
        tap.wait("result")
        tap.send(topic("roster"), {"version": 1, "erased": [child]})
        tap.wait("result", lambda entry: entry["type"] == "tombstone")
        ask(tap, command(time="2020-01-01T00:00:00Z"))
    for kind in ("result", "status", "reply"):
        assert tap.on(kind)
        for payload in tap.on(kind):
            jsonschema.validate(payload, published(kind))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tap.on("result")[0] | {"outcome": "normal"}, published("result"))


def test_the_ten_line_subscriber(state, broker, tap, tmp_path):
    code = re.search(r"```python\n(.*?)```", (DOCS / "mqtt.md").read_text(), re.S)[1]
    assert len(code.splitlines()) <= 10
    arguments, out = [sys.executable, "-c", code, "127.0.0.1", str(broker.port)], tmp_path / "out"
    with out.open("w") as file, subprocess.Popen(arguments, stdout=file) as process:
        try:
            with linked(state, broker.access) as kiosk:
                replay = {"journal": kiosk.journal.append(made_up_screening()).journal, "seq": 1}
                wait_for(lambda: tap.send(topic("replay"), replay) or out.read_text())
                tap.send(topic("replay"), replay)
                kiosk.journal.append(made_up_screening(outcome="follow_up"))
                wait_for(lambda: "follow_up" in out.read_text())
        finally:
            process.kill()
    assert out.read_text() == "k1 1 review\nk1 2 follow_up\n"

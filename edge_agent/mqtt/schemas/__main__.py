"""Writes each topic's JSON Schema: `python -m edge_agent.mqtt.schemas docs/schemas`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from edge_agent.mqtt.schemas.control import Command, Receipt, Replay, Reply, Roster, Status
from edge_agent.mqtt.schemas.results import ResultPayload
from edge_agent.mqtt.schemas.topics import Kind

PAYLOADS: dict[Kind, Any] = {
    "result": ResultPayload,
    "status": Status,
    "replay": Replay,
    "receipt": Receipt,
    "command": Command,
    "reply": Reply,
    "roster": Roster,
}


def json_schema(kind: Kind) -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | TypeAdapter(PAYLOADS[kind]).json_schema()


if __name__ == "__main__":
    for each in PAYLOADS:
        Path(sys.argv[1], f"{each}.json").write_text(json.dumps(json_schema(each), indent=1) + "\n")

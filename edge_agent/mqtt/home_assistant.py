"""Home Assistant's device discovery. Every entity reads the status topic: health, no results."""

import hashlib
import json

from edge_agent import __version__
from edge_agent.mqtt.schemas.topics import Topic, discovery_topic

_ENTITIES = {
    "Online": {
        "platform": "binary_sensor",
        "device_class": "connectivity",
        "value_template": "{{ 'ON' if value_json.online else 'OFF' }}",
    },
    "Problem": {
        "platform": "binary_sensor",
        "device_class": "problem",
        "value_template": "{{ 'ON' if value_json.get('problems') else 'OFF' }}",
    },
    "Microphone": {"platform": "sensor", "value_template": "{{ value_json.get('microphone') }}"},
    "Backlog": {
        "platform": "sensor",
        "state_class": "measurement",
        "value_template": "{{ value_json.get('backlog') }}",
    },
}


def discovery(status: Topic) -> tuple[str, bytes]:
    """The topic and payload to retain."""
    unique = f"speechscreen_{hashlib.sha256(str(status).encode()).hexdigest()[:12]}"
    components = {
        name.lower(): entity | {"name": name, "unique_id": f"{unique}_{name.lower()}"}
        for name, entity in _ENTITIES.items()
    }
    config = {
        "device": {
            "identifiers": [unique],
            "name": f"speechscreen {status.site} {status.device}",
            "sw_version": __version__,
        },
        "origin": {"name": "speechscreen", "sw_version": __version__},
        "state_topic": str(status),
        "components": components,
    }
    return discovery_topic(status.site, status.device), json.dumps(config).encode()

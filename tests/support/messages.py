"""Made-up screenings, and a client that shows what really crosses a broker."""

import json
import uuid
from datetime import UTC, datetime

from edge_agent.mqtt.schemas.connection import Connection
from edge_agent.mqtt.schemas.results import Answer, Screening, Sound
from tests.support import wait_for


def made_up_screening(words=1, **fields):
    """With 30 words it has the size of a real one."""
    sound = Sound(phone="K", verdict="correct", score=0.97, position="initial", due_age=4)
    values = {
        "id": uuid.uuid4().hex,
        "time": datetime.now(UTC),
        "clock_synced": True,
        "outcome": "review",
        "reasons": [],
        "evidence": "proxy",
        "models": [],
        "answers": [Answer(text="cat", status="scored", sounds=[sound] * 3)] * words,
        "synthetic": True,
    }
    return Screening(**values | fields)


class Tap(Connection):
    """`with Tap(access) as tap`: keeps every message that its login may read, repeats too."""

    def __init__(self, access, topic="#", **options):
        self.messages, self.acks = [], {}
        super().__init__(
            access,
            [topic],
            on_message=self.messages.append,
            on_ack=self.acks.__setitem__,
            **options,
        )

    def __enter__(self):
        assert self.start().wait_connected(60), self.problem
        return self

    def send(self, topic, payload, retain=False):
        """Publish a message, bytes or a dict, and return the broker's refusal, if any."""
        data = json.dumps(payload).encode() if isinstance(payload, dict) else payload
        ticket = self.publish(topic, data, retain=retain)
        wait_for(lambda: ticket in self.acks)
        return self.acks[ticket]

    def on(self, kind):
        """The payloads so far on topics of this kind."""
        found = [m.payload for m in list(self.messages) if m.topic.endswith(f"/{kind}")]
        return [json.loads(payload) for payload in found if payload]

    def wait(self, kind, test=lambda _: True, timeout=60):
        return wait_for(lambda: next(filter(test, self.on(kind)), None), timeout)

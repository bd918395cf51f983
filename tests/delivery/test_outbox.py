"""Any order of acknowledgements, breaks, refusals, replays and erasures."""

import itertools
import json
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import example, given
from hypothesis import strategies as st

from edge_agent.mqtt import outbox
from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.schemas.control import Replay
from tests.support.messages import made_up_screening

STEPS = ["append", "pump", "accept", "deny", "break", "erase", "replay"]


@given(st.lists(st.sampled_from(STEPS), max_size=25))
@example(["append", "pump", "erase", "accept"])
@example(["append", "pump", "accept", "replay", "pump", "deny"])
def test_the_broker_ends_with_the_last_state_of_every_entry(steps):
    tickets, in_flight, expected, at_broker = itertools.count(), {}, {}, {}

    def publish(payload):
        in_flight[ticket := (1, next(tickets))] = json.loads(payload)
        return ticket

    with (
        tempfile.TemporaryDirectory() as folder,
        Journal(Path(folder), "k1") as journal,
        mock.patch.object(outbox, "RETRY_REFUSED_S", 0),
    ):
        box = outbox.Outbox(journal, publish)
        for step in steps + ["pump", "accept"] * (len(steps) + 2):
            if step == "append":
                expected[journal.append(made_up_screening()).id] = "result"
            elif step == "pump":
                box.record()
                box.pump()
            elif step == "erase":
                journal.erase([], expected)
                expected = dict.fromkeys(expected, "tombstone")
            elif step == "replay":
                box.replay(Replay(journal=journal.spans()[-1].journal, seq=0))
            elif step == "break":
                in_flight.clear()
                box.disconnected()
            else:
                for ticket, entry in in_flight.items():
                    box.acknowledged(ticket, "Not authorized" if step == "deny" else None)
                    at_broker |= {entry["id"]: entry["type"]} if step == "accept" else {}
                in_flight.clear()
        assert at_broker == expected
        assert (box.problem, journal.unsent(1)) == (None, [])

"""The parts of the agent that the page works with."""

from dataclasses import dataclass

from edge_agent.agent import Agent
from edge_agent.kept import Kept
from edge_agent.kept.checkpoints import Checkpoint
from edge_agent.kiosk.demo import Demo
from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.settings import Settings


@dataclass(frozen=True)
class Station:
    settings: Settings
    agent: Agent
    journal: Journal
    roster: StoredRoster
    kept: Kept
    demo: Demo | None = None

    def is_journalled(self, checkpoint: Checkpoint) -> bool:
        return any(r.id == checkpoint.id for r in self.journal.recent(child=checkpoint.child))

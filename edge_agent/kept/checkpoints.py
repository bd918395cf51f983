"""Unfinished screenings, so that they outlive a power cut. They hold no audio."""

from edge_agent.kept.shelf import Label, Shelf
from edge_agent.mqtt.schemas.results import Version
from edge_agent.screening.guided_record import Record


class Checkpoint(Label):
    age: float | None
    walk_in: bool
    versions: list[Version]
    """The word list's and the models'. With any other, the answers so far would not fit."""
    record: Record


class Checkpoints(Shelf[Checkpoint]):
    kind = Checkpoint
    folder_name = "unfinished"

    def is_allowed(self, child: str) -> bool:
        return self._roster.refusal(child) is None

    def save(self, checkpoint: Checkpoint) -> None:
        self._put(checkpoint, {})

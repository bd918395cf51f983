"""The demo's children. They are made up, and their speech is synthetic."""

from dataclasses import dataclass, field
from pathlib import Path

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.audio.files import read_audio

SLOT = 2 * SAMPLE_RATE
"""A child's recording gives this many samples to each item of the shipped list, in order."""
LEAD_IN = int(0.65 * SAMPLE_RATE)
"""The quiet at the start of each slot."""
ROOM_RMS = 0.0003
HELLO_RECORDING = Path(__file__).parent / "hello.opus"
"""One slot, for the room check."""


@dataclass(frozen=True)
class SyntheticChild:
    name: str
    description: str
    age: float
    voice: str
    """One that the shipped model was not trained on."""
    says: dict[str, str] = field(default_factory=dict)
    """The sounds that this child says in place of others."""

    @property
    def title(self) -> str:
        return f"{self.name}, {int(self.age)}, who {self.description} (synthetic speech)"

    @property
    def recording(self) -> Path:
        return Path(__file__).parent / "speech" / f"{self.name.lower()}.opus"

    def answers(self) -> list[Samples]:
        samples = read_audio(self.recording).samples
        return [samples[start : start + SLOT] for start in range(0, len(samples), SLOT)]


CHILDREN = (
    SyntheticChild("Robin", "speaks clearly", 7.2, "kokoro:af_sarah"),
    SyntheticChild("Wren", "says “tat” for “cat”", 7.4, "kokoro:af_kore", {"K": "T", "G": "D"}),
)

"""What the user asked `train` or `compare` to do."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_agent.mqtt.schemas.results import Evidence, SpeechTask


@dataclass(frozen=True)
class Pretraining:
    """The articulation recipe's acoustic stage."""

    base: str
    """A Whisper model: its name on the hub, or a safetensors file."""
    minutes: float
    work: Path


@dataclass(frozen=True)
class Job:
    manifest: Path
    """A manifest, a table of ready-made features, or a folder of classes."""
    recipe: str
    out: Path
    preset: str = "default"
    evidence: "Evidence" = "proxy"
    negative: str = "typical"
    label_column: str = "label"
    task: "SpeechTask | None" = None
    """None: tell from the manifest."""
    classifiers: tuple[str, ...] = ()
    """Empty: the recipe's own."""
    features: dict[str, Any] = field(default_factory=dict)
    """Overrides of the recipe's feature settings."""
    sensitivity: float | None = None
    """Set the threshold for this sensitivity, instead of for the best UAR."""
    about: str = ""
    """Markdown for the card: what the label means, and whose data it is."""
    seed: int = 0
    jobs: int = -1
    scheduler: str | None = None
    cache: Path | None = None
    """The folder for cached features. None caches nothing."""
    pretraining: Pretraining | None = None
    """None keeps the shipped acoustic model."""

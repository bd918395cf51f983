"""Model bundles: a folder of ONNX files, a card and `bundle.json`."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.base import Label, Share
from edge_agent.mqtt.schemas.results import Evidence, SpeechTask
from edge_agent.validation import validate

FORMAT_VERSION = 1
INFO_FILE = "bundle.json"
CARD_FILE = "MODEL_CARD.md"
DEFAULT_BUNDLE = "articulation-en"

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)


class Metrics(_Part):
    """Figures on speakers that the model had not heard, a concern being the positive class."""

    uar: Share
    sensitivity: Share
    specificity: Share
    auc: Share
    speakers: dict[str, int]
    """How many real people were in each class."""
    recalls: dict[str, Share] = {}
    """With several classes of concern, how many of each were flagged: one may hide another."""
    intervals: dict[str, tuple[float, float]] = {}
    """95% intervals of the figures above, from resampling those people."""


class Evaluation(_Part):
    speaker: Metrics
    tasks: dict[SpeechTask, Metrics] = {}
    """Where tasks were evaluated apart, the gate reads these in place of `speaker`."""
    test: Metrics | None = None
    """On the speakers that were held out of the cross-validation too."""


class Audit(_Part):
    passed: bool
    findings: list[Any] = []


class Ages(_Part):
    """In whole years: those of the third youngest and third oldest speaker evaluated."""

    min: int
    max: int


class SelfTest(_Part):
    """What the scorer must make of the probe signal, through features and model."""

    expected: Annotated[list[float], Field(min_length=1)]
    tolerance: Annotated[float, Field(gt=0)]


class BundleInfo(_Part):
    """The content of `bundle.json`."""

    format_version: int = FORMAT_VERSION
    name: Label
    version: Label
    recipe: str
    features: dict[str, Any]
    classes: Annotated[list[str], Field(min_length=2)]
    negative: str = "typical"
    """Every other class is a concern."""
    threshold: Share
    """A speaker's risk at or above this leans to `follow_up`."""
    ages: Ages | None = None
    tasks: list[SpeechTask]
    evidence: Evidence = "proxy"
    metrics: Evaluation
    audit: Audit | None = None
    parameters: dict[str, Any] = {}
    """What else the recipe's scorer needs."""
    files: dict[FileName, str]
    """The SHA-256 of every other file."""
    self_test: SelfTest

    @model_validator(mode="after")
    def _negative_is_a_class(self) -> Self:
        if self.negative not in self.classes:
            raise ValueError(f"the negative class {self.negative!r} is not among the classes")
        return self


@dataclass(frozen=True)
class Bundle:
    folder: Path
    info: BundleInfo

    def file(self, name: str) -> Path:
        """The path of a file whose hash was checked."""
        if name not in self.info.files:
            raise InputError(f"{self.folder}: damaged bundle: {INFO_FILE} does not list {name}")
        return self.folder / name


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def shipped_bundles() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds them inside the package, a checkout beside it.
    root = package / "models" if (package / "models").is_dir() else package.parent / "models"
    return {info.parent.name: info.parent for info in sorted(root.glob(f"*/{INFO_FILE}"))}


def open_bundle(name_or_folder: str | Path = DEFAULT_BUNDLE) -> Bundle:
    """Read a shipped bundle by name, or any by its folder, and check each file's hash."""
    folder = _find(name_or_folder)
    try:
        values = json.loads((folder / INFO_FILE).read_bytes())
        version = values["format_version"]
        newer = version > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{folder}: damaged bundle: cannot read {INFO_FILE} ({error})") from error
    if newer:
        raise InputError(
            f"{folder}: bundle format {version} is newer than this speechscreen reads "
            f"({FORMAT_VERSION}); upgrade speechscreen"
        )
    info = validate(BundleInfo, values, f"{folder}: damaged bundle: {INFO_FILE}")
    for name, digest in info.files.items():
        if not (folder / name).is_file():
            raise InputError(f"{folder}: damaged bundle: {name} is missing")
        if sha256(folder / name) != digest:
            raise InputError(f"{folder}: damaged bundle: {name} does not match its SHA-256")
    return Bundle(folder, info)


def _find(name_or_folder: str | Path) -> Path:
    folder = Path(name_or_folder).expanduser()
    if folder.name == INFO_FILE:
        folder = folder.parent
    if (folder / INFO_FILE).exists():
        return folder
    shipped = shipped_bundles()
    if str(name_or_folder) in shipped:
        return shipped[str(name_or_folder)]
    raise InputError(
        f"{name_or_folder}: not a bundle: no {INFO_FILE} there, and the shipped ones are "
        f"{', '.join(shipped) or 'missing'}"
    )

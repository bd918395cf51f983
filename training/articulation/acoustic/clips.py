"""The prepared training set: one line of JSON for each recording, with its phones' places."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

UNSURE = math.nan
"""The rating of a guessed phone: the model learns neither that it is there nor that it is not."""


@dataclass(frozen=True, slots=True)
class Clip:
    path: str
    """Relative to the corpus folder or, for a synthetic voice, to the work folder."""
    source: str
    """`learners`, `readers`, `words` or `synthetic`."""
    speaker: str
    child: bool
    held_out: bool
    """Kept from the acoustic model, so that the verdict model is fitted on fresh evidence."""
    phones: list[str]
    words: list[int]
    starts: list[int]
    ends: list[int]
    ratings: list[float]
    """The experts' 0 to 2 for each phone; 2 where the speaker is taken to be right."""

    def file(self, corpora: Path, work: Path) -> Path:
        return (work if self.source == "synthetic" else corpora) / self.path


def append_clip(index: Path, clip: Clip) -> None:
    with index.open("a", encoding="utf-8") as file:
        file.write(json.dumps(asdict(clip), separators=(",", ":")) + "\n")


def read_clips(work: Path) -> list[Clip]:
    return [
        Clip(**json.loads(line))
        for index in sorted(work.glob("*.jsonl"))
        for line in index.read_text("utf-8").splitlines()
    ]

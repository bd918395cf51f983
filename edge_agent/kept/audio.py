"""The words of children whose consent says that they may be kept."""

import io
from collections.abc import Sequence

from pydantic import BaseModel

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.kept.shelf import Label, Shelf
from edge_agent.screening.phones import Phones


class KeptWord(BaseModel):
    """Nothing that the model thought of it is here, so none of that can end up in training."""

    number: int
    text: str
    words: tuple[Phones, ...]
    imitated: bool
    correct: dict[int, bool]
    """The SLP's marks, by the sound's place in the prompt."""

    @property
    def file_name(self) -> str:
        return f"{self.number:02d}.flac"


class KeptScreening(Label):
    age: float | None
    synthetic: bool
    words: list[KeptWord]


class KeptAudio(Shelf[KeptScreening]):
    kind = KeptScreening
    folder_name = "kept"

    def is_allowed(self, child: str) -> bool:
        return self._roster.may_keep_audio(child)

    def keep(self, screening: KeptScreening, recordings: Sequence[Samples]) -> None:
        """One recording for each word. Without consent, this does nothing."""
        pairs = zip(screening.words, recordings, strict=True)
        self._put(screening, {word.file_name: encode(samples, "FLAC") for word, samples in pairs})


def encode(samples: Samples, container: str) -> bytes:
    import soundfile  # most kiosks never keep a word

    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), SAMPLE_RATE, format=container)
    return file.getvalue()

"""What the measures share: the bundle, the corpora, and a folder of derived recordings."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

from edge_agent.screening.panel import Panel
from training.articulation import interference, trials, unseen


@dataclass(frozen=True)
class Bench:
    panel: Panel
    corpora: Path
    cache: Path
    split: str
    """`test` has what no stage has learnt from. `train` has what tuning may look at."""

    @property
    def voices(self):
        return unseen.VOICES if self.split == "test" else unseen.HELD_OUT_VOICES

    def folder(self, name):
        return self.cache / self.split / name

    def manifest(self, name, rows):
        return trials.write_manifest(self.folder(f"{name}.csv"), rows)

    def screen(self, name, rows):
        return trials.screen(self.panel, self.manifest(name, rows))

    def derived(self, name, make):
        """The path of a recording that `make` is called for only once."""
        path = self.folder(name)
        return str(path if path.exists() else trials.write_clip(path, make()))

    def in_classroom(self, rows, babble_db):
        """The same rows, heard in a room with babble so far under the voice."""

        def moved(path):
            name = "-".join(Path(path).with_suffix(".flac").parts[-2:])
            rng = np.random.default_rng(zlib.crc32(name.encode()))

            def make():
                clean = np.pad(interference.read(Path(path)), 4000)
                room = self._rooms[rng.integers(len(self._rooms))]
                speech = fftconvolve(clean, room)[: len(clean)]
                level = np.sqrt(np.sum(speech**2) / (len(clean) - 8000))
                babble = interference.babble(self._talkers, len(speech), rng)
                return speech + babble * level * 10 ** (-babble_db / 20)

            return self.derived(f"babble-{babble_db}/{name}", make)

        return [row | {"path": moved(row["path"])} for row in rows]

    @cached_property
    def _rooms(self):
        return interference.recorded_rooms(self.corpora, seen=self.split != "test")

    @cached_property
    def _talkers(self):
        readers = [f for f in sorted((self.corpora / "librispeech").iterdir()) if f.is_dir()]
        chosen = [
            f for f in readers if (f.name in unseen.BABBLE_SPEAKERS) == (self.split == "test")
        ]
        return [
            np.concatenate([interference.read(file) for file in sorted(folder.iterdir())[:3]])
            for folder in chosen[:6]
        ]

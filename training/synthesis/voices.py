"""Four families of voices behind one interface. The neural ones are fetched from the hub."""

import io
import json
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime
import soundfile
import soxr

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.errors import InputError
from edge_agent.inference.onnx_session import Session, open_session
from training.hub import download
from training.synthesis.notation import (
    ESPEAK,
    KOKORO,
    PIPER,
    PUNCTUATION,
    Word,
    parse_words,
    spell,
    with_stress,
)

KOKORO_VOICES_VARIABLE = "KOKORO_VOICES"
PEAK = 0.5


class Voice(Protocol):
    def speak(self, words: Sequence[Word], slowness: float = 1.0) -> Samples:
        """One utterance. A `slowness` of 1.2 takes a fifth longer than usual."""


@cache
def _session(repository: str, name: str) -> Session:
    onnxruntime.set_seed(0)  # The graphs draw noise: the same calls then give the same audio.
    return open_session(download(repository, name))


def _finish(audio: np.ndarray, rate: float) -> Samples:
    samples = soxr.resample(audio.ravel().astype(np.float32), rate, SAMPLE_RATE)
    return samples * np.float32(PEAK / np.abs(samples).max())


class PiperVoice:
    """A Piper voice, such as `en_US-john-medium`. Each voice has a licence of its own."""

    REPOSITORY = "rhasspy/piper-voices"

    def __init__(self, name: str) -> None:
        self._file = f"{name[:2]}/{name.replace('-', '/')}/{name}.onnx"
        self._config = json.loads(download(self.REPOSITORY, self._file + ".json").read_bytes())

    def speak(self, words: Sequence[Word], slowness: float = 1.0) -> Samples:
        ids = self._config["phoneme_id_map"]
        tokens = [ids[symbol][0] for symbol in "_".join(f"^{spell(words, PIPER)}$")]
        noise = 0.5  # Below Piper's own defaults, which now and then slur a short word.
        inputs = {
            "input": np.array([tokens]),
            "input_lengths": np.array([len(tokens)]),
            "scales": np.array([noise, slowness, noise], np.float32),
        }
        (audio,) = _session(self.REPOSITORY, self._file).run(None, inputs)
        return _finish(audio, self._config["audio"]["sample_rate"])


class KokoroVoice:
    """A Kokoro voice, such as `af_heart`, or a blend, `af_heart+am_puck` (Apache-2.0)."""

    REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
    RATE = 24_000

    def __init__(self, name: str) -> None:
        styles = [np.fromfile(self._style_file(part), np.float32) for part in name.split("+")]
        self._style_by_length = np.mean(styles, axis=0).reshape(-1, 1, 256)
        tokenizer = json.loads(download(self.REPOSITORY, "tokenizer.json").read_bytes())
        self._ids = tokenizer["model"]["vocab"]

    def _style_file(self, name: str) -> Path:
        if folder := os.environ.get(KOKORO_VOICES_VARIABLE):
            return Path(folder, f"{name}.bin")
        return download(self.REPOSITORY, f"voices/{name}.bin")

    def speak(self, words: Sequence[Word], slowness: float = 1.0) -> Samples:
        tokens = [self._ids[symbol] for symbol in spell(words, KOKORO)]
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]]),
            "style": self._style_by_length[len(tokens) - 1],
            "speed": np.array([1 / slowness], np.float32),
        }
        (audio,) = _session(self.REPOSITORY, "onnx/model.onnx").run(None, inputs)
        return _finish(audio, self.RATE)


class FliteVoice:
    """A voice of the `flite` program: `slt`, `rms`, `awb` or `kal16`. Robotic, but exact."""

    def __init__(self, name: str) -> None:
        self._name = name

    def speak(self, words: Sequence[Word], slowness: float = 1.0) -> Samples:
        phones = [phone for word in words for phone in with_stress(word)]
        spelling = " ".join("pau" if phone in PUNCTUATION else phone.lower() for phone in phones)
        command = ["flite", "-voice", self._name, "--setf", f"duration_stretch={slowness}"]
        command += ["-p", f"pau {spelling.replace('ah0', 'ax0')} pau", "-o", "/dev/stdout"]
        wave = subprocess.run(command, capture_output=True, check=True).stdout
        return _finish(*soundfile.read(io.BytesIO(wave)))


class EspeakVoice:
    """A variant of the `espeak-ng` program's American voice, such as `f3`: pure formants."""

    def __init__(self, name: str) -> None:
        self._name = name

    def speak(self, words: Sequence[Word], slowness: float = 1.0) -> Samples:
        spelling = spell(words, ESPEAK).replace("\u02c8", "'").replace("\u02cc", "")
        text = re.sub(r"[^ ,.?!]+", r"[[\g<0>]]", spelling)
        command = ["espeak-ng", "-v", f"en-us+{self._name}", "-s", str(round(160 / slowness))]
        wave = subprocess.run([*command, "--stdout", text], capture_output=True, check=True).stdout
        return _finish(*soundfile.read(io.BytesIO(wave)))


_FAMILIES: dict[str, Callable[[str], Voice]] = {
    "piper": PiperVoice,
    "kokoro": KokoroVoice,
    "flite": FliteVoice,
    "espeak": EspeakVoice,
}


@cache
def load_voice(name: str) -> Voice:
    """The voice called `family:name`, such as `piper:en_US-john-medium` or `flite:slt`."""
    family, _, voice = name.partition(":")
    if family not in _FAMILIES or not voice:
        raise InputError(f"a voice is named FAMILY:NAME, with one of {', '.join(_FAMILIES)}")
    return _FAMILIES[family](voice)


def childlike(samples: Samples, factor: float) -> Samples:
    """Pitch and formants raised by `factor`, as from a shorter throat; also that much faster."""
    return soxr.resample(samples, SAMPLE_RATE * factor, SAMPLE_RATE)


def say(text: str, voice: str, *, child: float = 1.0, slowness: float = 1.0) -> Samples:
    """Speaks text, with phones in braces. A `child` of 1.25 makes a woman sound about seven."""
    return childlike(load_voice(voice).speak(parse_words(text), slowness * child), child)

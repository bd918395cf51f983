"""Audio files as recorders and phones save them."""

import io
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.audio.channels import MonoResampler
from edge_agent.errors import InputError, missing_extra

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".mp4", ".webm", ".3gp"}
    | {".aif", ".aiff", ".caf"}
)
MAX_SECONDS = 1800
MAX_BYTES = 1_000_000_000
MIN_RATE, MAX_RATE = 8000, 384_000
_BLOCK_VALUES = 1 << 19
_MP3_BLOCK = 4096  # small, so that the file's position shows how much of it was used
_UNKNOWN_LENGTH = 2**62
_CONTAINER_SUFFIXES = {".m4a", ".aac", ".mp4", ".webm", ".3gp"}

_Blocks = Generator[tuple[int, NDArray[np.float32]], None, None]


@dataclass(frozen=True, slots=True)
class Recording:
    samples: Samples
    source_rate: int


def read_audio(path: Path | str, max_seconds: float = MAX_SECONDS) -> Recording:
    """Read a whole file as mono at 16 kHz, less any DC offset."""
    blocks = list(stream_audio(Path(path), max_seconds))
    samples = np.concatenate([block.samples for block in blocks])
    samples -= samples.mean(dtype=np.float64)
    return Recording(samples, blocks[0].source_rate)


def stream_audio(path: Path, max_seconds: float = MAX_SECONDS) -> Iterator[Recording]:
    """Read a file piece by piece as mono at 16 kHz, in constant memory."""
    resampler, count = None, 0
    with closing(_decode(path, max_seconds)) as blocks:
        for rate, frames in blocks:
            if not MIN_RATE <= rate <= MAX_RATE:
                raise InputError(f"{path}: sampled at {rate} Hz; 8 to 384 kHz can be used")
            if not np.isfinite(frames).all():
                raise InputError(f"{path}: damaged: some samples are not numbers")
            count += len(frames)
            _check_length(path, count / rate, max_seconds)
            resampler = resampler or MonoResampler(rate, frames.shape[1])
            yield Recording(resampler.push(frames), rate)
    if resampler is None or not count:
        raise InputError(f"{path}: holds no audio")
    if rate != SAMPLE_RATE:
        yield Recording(resampler.push(frames[:0], last=True), rate)


def _check_length(path: Path, seconds: float, max_seconds: float) -> None:
    if seconds > max_seconds:
        raise InputError(f"{path}: longer than the limit of {max_seconds:g} s")


def _decode(path: Path, max_seconds: float) -> _Blocks:
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES / 1e9:g} GB")
        with path.open("rb") as file:
            head = file.read(4096)
        if head[4:8] == b"ftyp" or path.suffix.lower() in _CONTAINER_SUFFIXES:
            yield from _decode_container(path)
        else:
            yield from _decode_sound_file(path, head, max_seconds)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as audio: {error.error_string}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _decode_sound_file(path: Path, head: bytes, max_seconds: float) -> _Blocks:
    length_at = head.find(b"data") + 4
    unfinished = head.startswith(b"RIFF") and head[length_at : length_at + 4] == bytes(4)
    with (
        _UnfinishedWav(path, length_at) if unfinished else io.FileIO(path) as file,
        _OnePass(file if unfinished else file.fileno(), closefd=False) as sound,
    ):
        if sound.frames < _UNKNOWN_LENGTH:
            _check_length(path, sound.frames / sound.samplerate, max_seconds)
        size = _MP3_BLOCK if sound.format == "MP3" else _BLOCK_VALUES // sound.channels
        while len(frames := sound.read(size, dtype="float32", always_2d=True)):
            yield sound.samplerate, frames
        # Without a length in its header, libsndfile guesses one from the first frame's bit rate.
        if sound.format == "MP3" and file.tell() < 0.9 * path.stat().st_size:
            raise InputError(
                f"{path}: this MP3 does not state its length; save it again, or as WAV"
            )


class _OnePass(soundfile.SoundFile):
    """soundfile seeks after each read, which fails in a FLAC whose length was never written."""

    def seekable(self) -> bool:
        return False


class _UnfinishedWav(io.FileIO):
    """A WAV whose recorder never wrote the length.

    libsndfile reads no samples if the length is zero, but all of them if it is too large.
    """

    def __init__(self, path: Path, length_at: int) -> None:
        super().__init__(path)
        self._length_bytes = range(length_at, length_at + 4)

    def readinto(self, buffer: bytearray) -> int:  # type: ignore[override]
        start = self.tell()
        count = super().readinto(buffer) or 0
        for position in self._length_bytes:
            if start <= position < start + count:
                buffer[position - start : position - start + 1] = b"\x7f"
        return count


def _decode_container(path: Path) -> _Blocks:
    try:
        import av
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: {missing_extra('an m4a decoder', 'training')}") from error
    try:
        # The list of formats keeps a playlist with this ending from opening other files or hosts.
        options = {"format_whitelist": "mov,aac,matroska,mp3,wav,ogg,flac"}
        with path.open("rb") as file, av.open(file, "r", options=options) as container:
            if not container.streams.audio:
                raise InputError(f"{path}: holds no audio")
            planar = av.AudioResampler(format="fltp", frame_size=1 << 16)
            for packet in container.demux(audio=0):
                for decoded in packet.decode():
                    for frame in planar.resample(decoded):
                        yield frame.sample_rate, frame.to_ndarray().T.astype(np.float32)
            for frame in planar.resample(None):
                yield frame.sample_rate, frame.to_ndarray().T.astype(np.float32)
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be read as audio: {error.strerror}") from error

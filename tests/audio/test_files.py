import av
import numpy as np
import pytest
import soundfile
import soxr

from edge_agent.audio.files import read_audio
from edge_agent.errors import InputError
from tests.support.voices import hiss, silence
from tests.support.words import in_room, syllable

SOUND = in_room(0.2, syllable(), 0.2)


def assert_same(path, within=0.02):
    samples = read_audio(path).samples
    assert len(samples) == pytest.approx(len(SOUND), abs=2)
    assert np.std(samples[: len(SOUND) - 2] - SOUND[:-2]) < within * np.std(SOUND)


@pytest.mark.parametrize("container", ["WAV", "WAVEX"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_wav_of_any_depth(tmp_path, container, subtype):
    soundfile.write(tmp_path / "a.wav", SOUND, 16_000, subtype, format=container)
    assert_same(tmp_path / "a.wav", 0.08 if subtype == "PCM_U8" else 0.001)


@pytest.mark.parametrize("rate", [11_025, 22_050, 44_100, 48_000, 96_000])
def test_any_rate(tmp_path, rate):
    soundfile.write(tmp_path / "a.wav", soxr.resample(SOUND, 16_000, rate), rate)
    assert_same(tmp_path / "a.wav")
    assert read_audio(tmp_path / "a.wav").source_rate == rate


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("é b.FLAC", None), ("a.ogg", "VORBIS"), ("a.ogg", "OPUS"), ("a.MP3", None)],
)
def test_compressed(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, SOUND, 16_000, subtype)
    assert_same(tmp_path / name, 0.3)


def test_a_flac_whose_length_was_never_written(tmp_path):
    soundfile.write(tmp_path / "a.flac", SOUND, 16_000)
    data = (tmp_path / "a.flac").read_bytes()
    (tmp_path / "a.flac").write_bytes(data[:22] + bytes(4) + data[26:])
    assert_same(tmp_path / "a.flac")


def test_an_mp3_of_varying_rate_and_no_length_is_not_cut_short_unnoticed(tmp_path):
    sound = np.concatenate([hiss(0.3, rms=0.2), silence(20)])
    soundfile.write(tmp_path / "a.mp3", sound, 16_000, bitrate_mode="VARIABLE", compression_level=0)
    data = (tmp_path / "a.mp3").read_bytes()
    (tmp_path / "a.mp3").write_bytes(data[data.index(data[:2], 2) :])  # without the Xing frame
    with pytest.raises(InputError, match="does not state its length"):
        read_audio(tmp_path / "a.mp3")


def test_a_phones_m4a(tmp_path):
    with av.open(str(tmp_path / "memo.m4a"), "w") as container:
        stream = container.add_stream("aac", rate=48_000, layout="mono")
        loud = soxr.resample(SOUND, 16_000, 48_000)[None]
        frame = av.AudioFrame.from_ndarray(loud, format="fltp", layout="mono")
        frame.sample_rate, frame.pts = 48_000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    samples = read_audio(tmp_path / "memo.m4a").samples
    assert np.std(samples[: len(SOUND)] - SOUND) < 0.3 * np.std(SOUND)


@pytest.mark.parametrize("gains", [(1, 0), (0, 1), (1, -1), (0.01, 1, 0, 0)])
def test_the_voice_is_found_on_either_side_or_in_opposite_phase(tmp_path, gains):
    soundfile.write(tmp_path / "a.wav", np.outer(SOUND, gains) + 0.2, 16_000)
    assert_same(tmp_path / "a.wav")


@pytest.mark.parametrize("length", [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\0\0\0\x70"])
def test_a_header_whose_lengths_were_never_written(tmp_path, length):
    soundfile.write(tmp_path / "a.wav", SOUND, 16_000)
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(data[:4] + length + data[8:40] + length + data[44:])
    assert_same(tmp_path / "a.wav")


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (SOUND[:0], 16_000, "holds no audio"),
        (SOUND[:4000], 4000, "sampled at 4000 Hz"),
        (SOUND * np.nan, 16_000, "not numbers"),
        (np.tile(SOUND, 4), 16_000, "longer than the limit of 2 s"),
    ],
)
def test_unusable_audio_names_the_cause(tmp_path, samples, rate, cause):
    soundfile.write(tmp_path / "a.wav", samples, rate, "FLOAT")
    with pytest.raises(InputError, match=cause):
        read_audio(tmp_path / "a.wav", max_seconds=2)


@pytest.mark.parametrize("name", ["a.wav", "a.m4a"])
def test_what_is_not_audio_names_the_file(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: no such file"):
        read_audio(tmp_path / name)
    (tmp_path / name).write_text("a note, not a sound")
    with pytest.raises(InputError, match=f"{name}: cannot be read as audio"):
        read_audio(tmp_path / name)

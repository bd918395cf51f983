"""Feature speed beside the peers, on real speech, with the same settings and one thread.

    python -m benchmarks.feature_speed FOLDER_OF_SPEECH

Needs the `bench` dependency group.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import kaldi_native_fbank as knf
import librosa
import numpy as np
import parselmouth
import python_speech_features
from threadpoolctl import threadpool_info

from benchmarks.timing import best_cpu_seconds, print_table
from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.audio.files import read_audio
from edge_agent.features.sets import feature_set

FRAME, HOP, FFT_SIZE, FILTERS, COEFFICIENTS, ORDER = 320, 160, 512, 20, 13, 14
BLOCK = SAMPLE_RATE // 10
HAMMING = np.hamming(FRAME).astype(np.float32)
KALDI = "kaldi-native-fbank"

MFCC = feature_set({"set": "mfcc"})
LPC = feature_set({"set": "lpc", "order": ORDER})

KALDI_OPTIONS = knf.MfccOptions()
KALDI_OPTIONS.frame_opts.frame_length_ms = 20
KALDI_OPTIONS.frame_opts.window_type = "hamming"
KALDI_OPTIONS.frame_opts.dither = 0
KALDI_OPTIONS.frame_opts.remove_dc_offset = False
KALDI_OPTIONS.mel_opts.num_bins = FILTERS
KALDI_OPTIONS.use_energy = False


def blocks(samples: Samples, size: int) -> Iterator[Samples]:
    return (samples[start : start + size] for start in range(0, len(samples), size))


def our_stream(samples: Samples) -> object:
    stream = MFCC.stream()
    return [stream.push(block) for block in blocks(samples, BLOCK)]


def kaldi_mfcc(samples: Samples, block_size: int | None = None) -> object:
    mfcc, rows = knf.OnlineMfcc(KALDI_OPTIONS), []
    for block in blocks(samples, block_size or len(samples)):
        # It reads a memoryview faster than it reads an array or a list made for it.
        mfcc.accept_waveform(SAMPLE_RATE, memoryview(block))
        rows += [mfcc.get_frame(n) for n in range(len(rows), mfcc.num_frames_ready)]
    return rows


def pre_emphasised(samples: Samples) -> Samples:
    return np.append(samples[0], samples[1:] - np.float32(0.97) * samples[:-1])


def librosa_mfcc(samples: Samples, window: str | Samples = "hamming") -> object:
    return librosa.feature.mfcc(
        y=pre_emphasised(samples), sr=SAMPLE_RATE, n_mfcc=COEFFICIENTS, lifter=22, n_fft=FFT_SIZE,
        win_length=FRAME, hop_length=HOP, window=window, center=False, n_mels=FILTERS, fmin=20,
        htk=True, mel_norm=None,
    )  # fmt: skip


def speech_features_mfcc(samples: Samples) -> object:
    return python_speech_features.mfcc(
        samples, SAMPLE_RATE, winlen=0.02, numcep=COEFFICIENTS, nfilt=FILTERS, nfft=FFT_SIZE,
        lowfreq=20, appendEnergy=False, winfunc=np.hamming,
    )  # fmt: skip


def librosa_lpc(samples: Samples) -> object:
    frames = librosa.util.frame(pre_emphasised(samples), frame_length=FRAME, hop_length=HOP, axis=0)
    return librosa.lpc(frames * HAMMING, order=ORDER)


def praat_lpc(samples: Samples) -> object:
    # Praat's window is twice as long as asked for, so 10 ms gives it our 320 samples.
    sound = parselmouth.Sound(samples, SAMPLE_RATE)
    return parselmouth.praat.call(sound, "To LPC (autocorrelation)", ORDER, 0.01, 0.01, 78)


Job = Callable[[Samples], object]
RACES: dict[str, tuple[Job, dict[str, Job]]] = {
    "MFCC": (
        MFCC.frames,
        {
            KALDI: kaldi_mfcc,
            "librosa": librosa_mfcc,
            # A window given by name is float64, and takes the whole transform with it.
            "librosa with a float32 window": partial(librosa_mfcc, window=HAMMING),
            "python_speech_features": speech_features_mfcc,
        },
    ),
    "MFCC in 100 ms blocks": (our_stream, {KALDI: partial(kaldi_mfcc, block_size=BLOCK)}),
    "LPC": (LPC.frames, {"librosa": librosa_lpc, "Praat": praat_lpc}),
}


def read_speech(folder: Path, seconds: int) -> Samples:
    """The folder's first recordings, end to end."""
    clips: list[Samples] = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in {".wav", ".flac", ".opus", ".ogg"}:
            clips.append(read_audio(path).samples)
            if sum(map(len, clips)) >= seconds * SAMPLE_RATE:
                return np.concatenate(clips)
    raise click.UsageError(f"{folder} holds less than {seconds} s of speech")


def excerpts(speech: Samples, seconds: int) -> list[Samples]:
    """Up to five stretches of the speech, the loudest first: silence would be too easy."""
    length = seconds * SAMPLE_RATE
    whole = [block for block in blocks(speech, length) if len(block) == length]
    return sorted(whole, key=lambda block: -np.median(np.abs(block)))[:5]


def race(jobs: dict[str, Job], clips: list[Samples], rounds: int) -> dict[str, float]:
    """Each job's milliseconds for a clip, averaged over the clips."""
    times = [
        best_cpu_seconds({name: partial(job, clip) for name, job in jobs.items()}, rounds)
        for clip in clips
    ]
    return {name: 1000 * float(np.mean([time[name] for time in times])) for name in jobs}


def against_peers(speech: Samples, rounds: int) -> Iterator[list[str]]:
    for title, (ours, peers) in RACES.items():
        for seconds in (1, 5, 60):
            times = race({"ours": ours, **peers}, excerpts(speech, seconds), rounds)
            our_time = times.pop("ours")
            listed = ", ".join(f"{name} {time:.2f}" for name, time in times.items())
            lead = min(times.values()) / our_time
            yield [title, f"{seconds} s", f"{our_time:.2f}", listed, f"{lead:.1f}"]


def against_kaldis_mfcc(speech: Samples, rounds: int, names: list[str]) -> Iterator[list[str]]:
    for name in names:
        jobs = {"ours": feature_set({"set": name}).extract, KALDI: kaldi_mfcc}
        for seconds in (1, 5, 60):
            ours, kaldi = race(jobs, excerpts(speech, seconds), rounds).values()
            yield [name, f"{seconds} s", f"{ours:.2f}", f"{kaldi:.2f}", f"{ours / kaldi:.2f}"]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rounds", default=7, help="Turns that each contender gets on each clip.")
def main(folder: Path, rounds: int) -> None:
    speech = read_speech(folder, 60)
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(f"CPU time on one thread; OpenBLAS kernels: {', '.join(kernels)}\n")
    print_table(
        ["Features", "Speech", "Ours, ms", "Peers, ms", "Times as fast as the best peer"],
        against_peers(speech, rounds),
    )
    print_table(
        ["Pooled row", "Speech", "Ours, ms", f"{KALDI}'s MFCC, ms", "Multiple of that"],
        against_kaldis_mfcc(speech, rounds, ["mfcc", "landmark", "paralinguistic"]),
    )


if __name__ == "__main__":
    main()

"""From a clean batch to what a cheap microphone in a school would hear, on the accelerator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features import logmel
from training.articulation import interference
from training.articulation.acoustic.batches import Batch

FORMANT_WARPS = (0.9, 0.94, 0.97, 1.0, 1.0, 1.0, 1.0, 1.03, 1.06, 1.1)


def _warped_filterbank(warp: float) -> np.ndarray:
    bins = np.arange(len(logmel.FILTERBANK))
    knee = 0.7 * bins[-1]  # Above it the warp eases off, so that the top stays where it is.
    moved = np.interp(bins, [0, knee, bins[-1]], [0, knee * warp, bins[-1]])
    return np.stack([np.interp(moved, bins, band) for band in logmel.FILTERBANK.T], axis=1)


class Augmenter:
    def __init__(self, corpora: Path, talkers: Sequence[Samples], device: torch.device) -> None:
        rng = np.random.default_rng(0)
        self._device = device
        size = interference.ROOM_SAMPLES
        rooms = [
            np.pad(r, (0, size))[:size] for r in interference.recorded_rooms(corpora, seen=True)
        ]
        rooms = rooms * 40 + [interference.simulated_room(rng) for _ in range(600)]
        self._rooms = functional.normalize(self._tensor(np.stack(rooms)))
        length = 8 * SAMPLE_RATE
        crowds = [rng.choice(len(talkers), rng.integers(3, 9)) for _ in range(120)]
        babble = [interference.babble([talkers[i] for i in c], length, rng) for c in crowds]
        self._babble = self._tensor(np.concatenate(babble))
        noises = interference.seen_noises(corpora, held_out=False)
        noises += [interference.coloured_noise(length, rng) for _ in range(40)]
        noises += [np.pad(interference.burst(rng), (0, SAMPLE_RATE)) for _ in range(60)]
        self._noise = self._tensor(np.concatenate(noises))
        self._filterbanks = self._tensor(np.stack([_warped_filterbank(w) for w in FORMANT_WARPS]))
        self._window = torch.hann_window(logmel.FRAME, device=device)

    def __call__(self, batch: Batch, *, harsh: bool = True) -> Tensor:
        """The network's input, as (clips, frames, bands)."""
        samples = batch.samples
        if harsh:
            samples = self._record(samples)
        time = torch.arange(samples.shape[1], device=self._device)
        samples = samples * ((time >= batch.spans[:, :1]) & (time < batch.spans[:, 1:]))
        frames = samples.unfold(1, logmel.FRAME, logmel.HOP) * self._window
        power = torch.fft.rfft(frames).abs().square()
        filterbanks = self._pick(self._filterbanks, len(power)) if harsh else self._filterbanks[4]
        mel = self._stretch(power @ filterbanks, batch.stretches).clamp(min=1e-30).log10()
        mel = mel - mel.amax(dim=(1, 2), keepdim=True)
        if harsh:
            mel = self._blemish(mel)
        return mel.clamp(min=-logmel.RANGE_DECADES) / logmel.DECADES_PER_UNIT + logmel.PEAK_VALUE

    def _record(self, speech: Tensor) -> Tensor:
        count, length = speech.shape
        size = 1 << (length + interference.ROOM_SAMPLES).bit_length()
        room = torch.fft.rfft(self._pick(self._rooms, count), size)
        room = torch.where(self._chance(count, 0.5), room, 1)
        noise = self._background(self._babble, speech, 0.4, 9, 32)
        noise += self._background(self._noise, speech, 0.5, 7, 42)
        noise += torch.randn_like(speech) * 10 ** (-self._uniform(count, 25, 100) / 20)
        bins = torch.fft.rfft(speech, size) * room + torch.fft.rfft(noise, size)
        heard = torch.fft.irfft(bins * self._microphone(count, bins.shape[1]))[:, :length]
        limit = heard.abs().amax(1, keepdim=True) * self._uniform(count, 0.3, 1)
        return torch.where(self._chance(count, 0.08), heard.clamp(-limit, limit), heard)

    def _background(
        self, bank: Tensor, speech: Tensor, share: float, low_db: float, high_db: float
    ) -> Tensor:
        count, length = speech.shape
        gain = 10 ** (-self._uniform(count, low_db, high_db) / 20) * self._chance(count, share)
        return self._pick(bank.unfold(0, length, 1), count) * gain

    def _microphone(self, count: int, bins: int) -> Tensor:
        """A gain for each frequency: an uneven response, little bass and, at times, no treble."""
        hz = torch.linspace(1, SAMPLE_RATE / 2, bins, device=self._device)
        knots_db = torch.randn(count, 1, 12, device=self._device)
        uneven_db = functional.interpolate(knots_db, bins, mode="linear")[:, 0]
        uneven_db = uneven_db * self._uniform(count, 0, 5)
        tilt_db = self._uniform(count, -3, 3) * torch.log2((hz + 200) / 1000)
        bass = (1 + (self._uniform(count, 4, 19).square() / hz) ** 4).rsqrt()
        cut_off = torch.where(self._chance(count, 0.16), self._uniform(count, 3300, 7800), 9000)
        treble = torch.sigmoid((cut_off - hz) / self._uniform(count, 20, 150))
        return 10 ** ((uneven_db + tilt_db) / 20) * bass * treble

    def _stretch(self, mel: Tensor, stretches: Tensor) -> Tensor:
        last = mel.shape[1] - 1
        source = (torch.arange(last + 1, device=self._device) / stretches[:, None]).clamp(max=last)
        rows = torch.arange(len(mel), device=self._device)[:, None]
        before, after = mel[rows, source.floor().long()], mel[rows, source.ceil().long()]
        return torch.lerp(before, after, source.frac()[..., None])

    def _blemish(self, mel: Tensor) -> Tensor:
        """What noise suppressors and codecs do: weak parts sink further, and a band goes dull.

        No stretch of time is ever masked: that would teach the model to fill in missing sounds.
        """
        count = len(mel)
        under = (mel + self._uniform(count, 3.5, 6)[..., None]).clamp(max=0)
        mel = mel + under * (self._uniform(count, 0, 2) * self._chance(count, 0.15))[..., None]
        band = torch.arange(logmel.BANDS, device=self._device)
        dull = (band - self._uniform(count, 0, logmel.BANDS)).abs() < self._uniform(count, -4, 5)
        mel = mel - (dull * self._uniform(count, 0.5, 2))[:, None]
        # In a long recording the loudest moment may lie outside the window.
        return mel - (self._uniform(count, 0, 1.2) * self._chance(count, 0.3))[..., None]

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)

    def _pick(self, bank: Tensor, count: int) -> Tensor:
        return bank[torch.randint(len(bank), (count,), device=self._device)]

    def _uniform(self, count: int, low: float, high: float) -> Tensor:
        return torch.empty(count, 1, device=self._device).uniform_(low, high)

    def _chance(self, count: int, share: float) -> Tensor:
        return self._uniform(count, 0, 1) < share

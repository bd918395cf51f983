"""Fine-tunes a Whisper encoder to hear phones."""

import itertools
import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch

from training.articulation import interference
from training.articulation.acoustic.augment import Augmenter
from training.articulation.acoustic.batches import Batch, Batches, kind_of
from training.articulation.acoustic.clips import Clip, read_clips
from training.articulation.acoustic.losses import phone_loss, supervised_loss
from training.articulation.acoustic.network import PhoneNetwork
from training.articulation.acoustic.splicing import Recording

BATCH_SECONDS = 16
BATCHES_A_STEP = 3
"""Each batch holds clips of one length, and a step should see several."""
WARM_UP_STEPS = 100
LEARNING_RATE = 7e-5
"""Whisper has heard far more voices than we have. Much above this, it forgets them."""
HEAD_LEARNING_RATE = 1e-3
CHECKS = 10


def _recordings(corpora: Path, work: Path) -> list[Recording]:
    def load(clip: Clip) -> Recording:
        samples = interference.read(clip.file(corpora, work))
        return Recording(clip, interference.unit_level(samples))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(load, read_clips(work)))


class Trainer:
    def __init__(self, network: PhoneNetwork, corpora: Path, work: Path, seed: int) -> None:
        self._seed = seed
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        recordings = _recordings(corpora, work)
        taught = [r for r in recordings if not r.clip.held_out]
        talkers = [r.samples for r in taught if r.clip.source in ("readers", "learners")]
        noises = interference.seen_noises(corpora, held_out=False)
        self._batches = partial(Batches, taught, noises, BATCH_SECONDS)
        self._augment = Augmenter(corpora, talkers, self._device)
        self._checks: dict[str, list[Batch]] = {}
        for kind in sorted({kind_of(r) for r in recordings if r.clip.held_out}):
            held_out = [r for r in recordings if r.clip.held_out and kind_of(r) == kind]
            self._checks[kind] = list(
                itertools.islice(Batches(held_out, noises, BATCH_SECONDS, seed=0), 10)
            )
        self.network = network.to(self._device)
        named = list(network.named_parameters())
        groups = [
            {"params": [value for name, value in named if name.startswith("head_") == head]}
            for head in (False, True)
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def fit(self, minutes: float, checkpoint: Path) -> None:
        """The schedule runs by the clock. It goes on from the checkpoint, if there is one."""
        step, progress = self._resume(checkpoint) if checkpoint.exists() else (0, 0.0)
        torch.manual_seed(self._seed + step)
        batches = iter(self._batches(self._seed + step))
        encoder, head = self._optimiser.param_groups
        while progress < 1:
            step, started, checks = step + 1, time.monotonic(), int(progress * CHECKS)
            decay = (1 + math.cos(math.pi * progress)) / 2
            # A new head must find its feet before it drags the encoder about.
            encoder["lr"] = LEARNING_RATE * min(step / WARM_UP_STEPS, decay)
            head["lr"] = HEAD_LEARNING_RATE * min(4 * step / WARM_UP_STEPS, decay)
            self._optimiser.zero_grad()
            for batch in itertools.islice(batches, BATCHES_A_STEP):
                (self._loss(self._on_device(batch)) / BATCHES_A_STEP).backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            self._optimiser.step()
            progress += (time.monotonic() - started) / (60 * minutes)
            if int(progress * CHECKS) > checks:
                self._save(checkpoint, step, progress)
                print(f"{progress:.0%}, step {step}, held out: {self._check()}", file=sys.stderr)

    def _save(self, checkpoint: Path, step: int, progress: float) -> None:
        states = {"network": self.network.state_dict(), "optimiser": self._optimiser.state_dict()}
        torch.save(states | {"step": step, "progress": progress}, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)

    def _resume(self, checkpoint: Path) -> tuple[int, float]:
        saved = torch.load(checkpoint, self._device, weights_only=True)
        self.network.load_state_dict(saved["network"])
        self._optimiser.load_state_dict(saved["optimiser"])
        return saved["step"], saved["progress"]

    def _loss(self, batch: Batch) -> torch.Tensor:
        log_mel = self._augment(batch)
        with self._mixed_precision():
            outputs = self.network.logits(log_mel)
        return supervised_loss(outputs, batch)

    @torch.no_grad()
    def _check(self) -> str:
        """The CTC loss for each phone, clean/harsh, on speakers and voices that are held out."""
        losses = []
        with torch.random.fork_rng():
            torch.manual_seed(0)
            for (kind, batches), harsh in itertools.product(self._checks.items(), (False, True)):
                total = 0.0
                for batch in map(self._on_device, batches):
                    log_mel = self._augment(batch, harsh=harsh)
                    with self._mixed_precision():
                        logits = self.network.logits(log_mel)[0]
                    loss = phone_loss(logits, batch.labels, batch.label_counts)
                    total += loss.item() * logits[..., 0].numel()
                total /= sum(batch.label_counts.sum().item() for batch in batches)
                losses.append(f"/{total:.3f}" if harsh else f" {kind} {total:.3f}")
        return "".join(losses).strip()

    def _on_device(self, batch: Batch) -> Batch:
        return Batch(*(part.to(self._device) for part in batch))

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16)

"""Fine-tunes a Whisper encoder to hear phones, alone or in the steps of a larger one."""

import itertools
import math
import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from edge_agent.audio import SAMPLE_RATE, Samples
from training.articulation import interference
from training.articulation.acoustic import network as networks
from training.articulation.acoustic.augment import Augmenter
from training.articulation.acoustic.batches import Batch, Batches, kind_of
from training.articulation.acoustic.clips import Clip, read_clips
from training.articulation.acoustic.losses import imitation_loss, phone_loss, supervised_loss
from training.articulation.acoustic.splicing import Recording

WARM_UP = 0.06
CHECKS = 5


@dataclass(frozen=True)
class Plan:
    base: str
    layers: int
    learning_rate: float
    minutes: float
    teacher: Path | None = None
    batch_seconds: float = 320
    workers: int = 8
    start: Path | None = None
    """A checkpoint to go on from, in place of `base`."""
    head_learning_rate: float = 1.5e-3
    """A new head starts from nothing, and must find its feet before it drags the encoder about."""
    dropout: bool = True
    seed: int = 0


def _recordings(corpora: Path, work: Path) -> list[Recording]:
    def load(clip: Clip) -> Recording:
        samples = interference.read(clip.file(corpora, work))
        return Recording(clip, interference.unit_level(samples))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(load, read_clips(work)))


def _non_speech(corpora: Path, talkers: Sequence[Samples]) -> list[Samples]:
    rng = np.random.default_rng(1)
    files = interference.noise_files(corpora, seen=True)
    sounds = [interference.unit_level(interference.read(file)) for file in files] * 8
    sounds += [interference.burst(rng) for _ in range(700)]
    crowds = [[talkers[i] for i in rng.choice(len(talkers), 7)] for _ in range(60)]
    return sounds + [interference.babble(crowd, 4 * SAMPLE_RATE, rng) for crowd in crowds]


class Trainer:
    def __init__(self, corpora: Path, work: Path, plan: Plan) -> None:
        torch.manual_seed(plan.seed)
        torch.backends.cuda.enable_cudnn_sdp(False)  # It compiles anew for each shape.
        self._plan = plan
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        recordings = _recordings(corpora, work)
        taught = [r for r in recordings if not r.clip.held_out]
        talkers = [r.samples for r in taught if r.clip.source in ("readers", "learners")]
        non_speech = _non_speech(corpora, talkers)
        self._batches = Batches(taught, non_speech, plan.batch_seconds)
        self._augment = Augmenter(corpora, talkers, self._device)
        self._checks: dict[str, Batch] = {}
        for kind in sorted({kind_of(r) for r in recordings if r.clip.held_out}):
            held_out = [r for r in recordings if r.clip.held_out and kind_of(r) == kind]
            batches = Batches(held_out, non_speech, 3 * plan.batch_seconds)
            self._checks[kind] = batches.batch(88, random.Random(0))
        network = (
            networks.load(plan.start)
            if plan.start
            else networks.from_whisper(plan.base, plan.layers)
        )
        self.network = network.to(self._device).train()
        if not plan.dropout:
            network.stop_dropout()

    def fit(self) -> None:
        plan = self._plan
        learners = torch.nn.ModuleList([self.network])
        teacher = networks.load(plan.teacher).to(self._device) if plan.teacher else None
        if teacher:
            widths = (2 * n.conv1.out_features for n in (self.network, teacher))
            learners.append(torch.nn.Linear(*widths).to(self._device))
        cuda = self._device.type == "cuda"
        groups: list[dict[str, Any]] = [{"params": []}, {"params": []}]
        for name, parameter in learners.named_parameters():
            groups[name.startswith(("0.head_", "1."))]["params"].append(parameter)
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=cuda)
        loader = torch.utils.data.DataLoader(
            self._batches, batch_size=None, num_workers=plan.workers, pin_memory=cuda
        )
        batches = iter(loader)
        started, checked = time.monotonic(), 0
        for step, host_batch in enumerate(batches, 1):
            progress = min((time.monotonic() - started) / (60 * plan.minutes), 1)
            decay = (1 + math.cos(math.pi * progress)) / 2
            optimiser.param_groups[0]["lr"] = plan.learning_rate * min(progress / WARM_UP, decay)
            optimiser.param_groups[1]["lr"] = plan.head_learning_rate * min(step / 30, decay)
            loss = self._loss(host_batch, learners, teacher)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(learners.parameters(), 1.0)
            optimiser.step()
            if int(progress * CHECKS) > checked:
                checked = int(progress * CHECKS)
                print(f"step {step}: loss {loss.item():.3f}; held out: {self._check()}", flush=True)
            if progress == 1:
                return

    def _loss(
        self,
        host_batch: Batch,
        learners: torch.nn.ModuleList,
        teacher: networks.PhoneNetwork | None,
    ) -> torch.Tensor:
        batch = self._on_device(host_batch)
        log_mel = self._augment(batch)
        with self._mixed_precision():
            encoded = self.network.encode(log_mel)
            outputs = self.network.decode(encoded)
            if teacher:
                with torch.no_grad():
                    taught = teacher.encode(log_mel)
                    taught_outputs = teacher.decode(taught)
                likeness = functional.cosine_similarity(learners[1](encoded), taught, dim=2).mean()
        loss = supervised_loss(outputs, batch, host_batch.label_counts)
        if teacher:
            return loss / 2 + imitation_loss(outputs, taught_outputs) + 1 - likeness
        return loss

    @torch.no_grad()
    def _check(self) -> str:
        """The CTC loss for each phone, clean/harsh, on speakers and voices that are held out."""
        self.network.eval()
        losses = []
        with torch.random.fork_rng():
            torch.manual_seed(0)
            for (kind, host), harsh in itertools.product(self._checks.items(), (False, True)):
                batch = self._on_device(host)
                logits = self.network(self._augment(batch, harsh=harsh))[0]
                loss = phone_loss(logits, batch.labels, host.label_counts)
                per_phone = loss.item() * logits[..., 0].numel() / host.label_counts.sum().item()
                losses.append(f"/{per_phone:.3f}" if harsh else f" {kind} {per_phone:.3f}")
        self.network.train()
        return "".join(losses).strip()

    def _on_device(self, batch: Batch) -> Batch:
        return Batch(*(part.to(self._device, non_blocking=True) for part in batch))

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16)

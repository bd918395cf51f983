"""What the acoustic model hears in a clip, every 20 ms, knowing nothing of the prompt."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import Samples
from edge_agent.features.logmel import FRAME, HOP, log_mel, normalise
from edge_agent.inference.onnx_session import open_session

STEP = 2 * HOP
MARGIN = 5 * STEP
"""Silence added on each side, so that a tightly trimmed word keeps its first and last sounds."""
FEWEST_STEPS = 56
WINDOW_STEPS = 320
"""The shortest and longest inputs of training. Windows also keep time and memory linear."""
CONTEXT_STEPS = 40


class Hearing(NamedTuple):
    log_probs: NDArray[np.float32]
    """(steps, 40): each of `PHONES`, then CTC's blank."""
    ratings: NDArray[np.float32]
    """(steps, 39): the logit of how well each phone is said, if it is the one being said."""
    speech: NDArray[np.float32]
    """(steps,): the probability that the main talker is speaking."""


class AcousticModel:
    def __init__(self, file: Path) -> None:
        self._session = open_session(file)

    def hear(self, samples: Samples) -> Hearing:
        steps = max(-(-(len(samples) + 2 * MARGIN) // STEP), FEWEST_STEPS)
        padded = np.zeros(steps * STEP + FRAME - HOP, np.float32)
        peak = np.abs(samples).max(initial=np.finfo(np.float32).tiny)
        padded[MARGIN : MARGIN + len(samples)] = samples / peak
        frames = normalise(log_mel(padded))
        parts = []
        done = 0
        while done < steps:
            start = max(min(done - CONTEXT_STEPS, steps - WINDOW_STEPS), 0)
            stop = start + WINDOW_STEPS
            outputs = self._session.run(None, {"log_mel": frames[None, 2 * start : 2 * stop]})
            trusted = steps if stop >= steps else stop - CONTEXT_STEPS
            parts.append([output[0, done - start : trusted - start] for output in outputs])
            done = trusted
        return Hearing(*map(np.concatenate, zip(*parts, strict=True)))

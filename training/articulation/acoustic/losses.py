"""What the network is asked to get right."""

import torch
from torch import Tensor
from torch.nn import functional

from training.articulation.acoustic.batches import NO_SPEECH, RIGHT_FROM, Batch
from training.articulation.acoustic.network import BLANK

WILDCARD_COST = 1.0
"""For each frame. Without it a doubted phone would swallow its neighbours' frames too."""
FORBIDDEN = 12.0
FRAME_WEIGHT = 0.4
RATING_WEIGHT = 2.0
SPEECH_WEIGHT = 0.4

Outputs = tuple[Tensor, Tensor, Tensor]


def phone_loss(
    logits: Tensor, labels: Tensor, label_counts: Tensor, silent: Tensor | None = None
) -> Tensor:
    """CTC (Graves et al., 2006) for each frame, with the wildcards of `batches.label`."""
    log_probs = logits.log_softmax(-1)
    others = torch.log1p(-log_probs[..., :BLANK].exp().clamp(max=1 - 1e-5))
    wildcards = functional.pad(others, (1, 0)) - WILDCARD_COST
    scores = torch.cat([log_probs, wildcards], dim=2)
    if silent is not None:  # Left free, CTC names a clip's first phone in the silence before it.
        is_phone = torch.arange(scores.shape[2], device=scores.device) != BLANK
        scores = scores - FORBIDDEN * silent[..., None] * is_phone
    count, frames, _ = scores.shape
    loss = functional.ctc_loss(
        scores.transpose(0, 1), labels, [frames] * count, label_counts.tolist(), BLANK, "sum", True
    )
    # torch adds exp(scores) to the gradient, expecting a log-softmax to cancel it; ours would not.
    surplus = scores.exp().sum()
    return (loss - surplus + surplus.detach()) / (count * frames)


def frame_loss(logits: Tensor, batch: Batch, silent: Tensor) -> Tensor:
    """Teaches on every frame what CTC teaches only on the few where it places a phone."""
    named = (
        logits[..., :BLANK].log_softmax(-1).gather(2, batch.frame_phones.clamp(min=0)[..., None])
    )
    blank = logits.log_softmax(-1)[..., BLANK]
    return -(named[..., 0] * (batch.frame_ratings >= RIGHT_FROM / 2) + blank * silent).mean()


def supervised_loss(outputs: Outputs, batch: Batch) -> Tensor:
    phones, ratings, speech = outputs
    spoken = batch.frame_phones != NO_SPEECH
    silent = 1 - functional.max_pool1d(spoken.float(), 5, stride=1, padding=2)
    own_rating = ratings.gather(2, batch.frame_phones.clamp(min=0)[..., None])[..., 0]
    rating_loss = functional.binary_cross_entropy_with_logits(
        own_rating, batch.frame_ratings.nan_to_num(), spoken * ~batch.frame_ratings.isnan() * 1.0
    )
    speech_loss = functional.binary_cross_entropy_with_logits(speech, spoken.float())
    return (
        phone_loss(phones, batch.labels, batch.label_counts, silent)
        + FRAME_WEIGHT * frame_loss(phones, batch, silent)
        + RATING_WEIGHT * rating_loss
        + SPEECH_WEIGHT * speech_loss
    )

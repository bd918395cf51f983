"""The articulation bundle's `Scorer`: from a clip and its prompt to a verdict on each sound."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from edge_agent.audio import Samples
from edge_agent.errors import InputError
from edge_agent.features import logmel
from edge_agent.inference.articulation import evidence as evidence_format
from edge_agent.inference.articulation.acoustic import AcousticModel, Hearing
from edge_agent.inference.articulation.confusions import IS_VOWEL
from edge_agent.inference.articulation.evidence import MANNER_OF, Evidence, Table, gather_evidence
from edge_agent.inference.bundle import Bundle
from edge_agent.inference.onnx_session import open_session
from edge_agent.inference.scoring import Score, SoundScore
from edge_agent.mqtt.schemas.base import Share
from edge_agent.mqtt.schemas.results import OMITTED, Reason, Verdict
from edge_agent.screening.phones import PHONES
from edge_agent.screening.prompts import Prompt
from edge_agent.validation import validate

ACOUSTIC_FILE = "acoustic.onnx"
ATTEMPT_FILE = "attempt.onnx"
RATING_FILE = "rating.onnx"
ERROR_FILE = "error.onnx"
VERDICT_FILE = "verdict.onnx"
FEATURES = logmel.SETTINGS | {"evidence_version": evidence_format.VERSION}

HEARD = (*PHONES, OMITTED)
NEEDS_TREBLE = frozenset({"S", "Z", "SH", "ZH", "CH", "JH", "F", "V", "TH", "DH"})
SYLLABLE_STEPS = 8
MOST_PHONES = 1000
"""Over twice what anybody says in the longest clip. It bounds the alignment's time and memory."""

NOT_SPEECH = Reason(code="no_speech", text="A sound was heard, but no word.")
OTHER_WORDS = Reason(code="different_word", text="This was not what the prompt asked for.")


class Thresholds(BaseModel):
    """The bundle's `parameters`."""

    model_config = ConfigDict(frozen=True)

    speech_from: float
    """A clip with lower `speech_odds` holds no word."""
    attempt_from: Share
    """A clip less likely than this to be a try at the prompt is rejected."""
    uncertain_from: Share
    error_from: Share
    """On the probability that a consonant is wrong."""
    treble_hz: float
    """With less bandwidth, a fricative that seems wrong is only `uncertain`."""


class Estimator:
    """A scikit-learn model in ONNX: a regressor's value, or the odds of a classifier's class 1."""

    def __init__(self, model: Path | bytes) -> None:
        self._session = open_session(model)
        self._output = [self._session.get_outputs()[-1].name]

    def __call__(self, rows: Table) -> NDArray[np.float32]:
        return self._session.run(self._output, {"features": rows})[0][:, -1]


def verdict_inputs(error: NDArray[np.float32], expected: NDArray[np.intp]) -> Table:
    """What a site's refit has to go on: the error model's log odds, and the kind of consonant."""
    error = error.clip(1e-4, 1 - 1e-4)
    return np.column_stack([np.log(error / (1 - error)), MANNER_OF[expected]]).astype(np.float32)


def speech_odds(hearing: Hearing) -> float:
    """The mean log odds of speech over the syllable's length of time in which they are highest."""
    speech = hearing.speech.clip(1e-5, 1 - 1e-5)
    totals = np.convolve(np.log(speech / (1 - speech)), np.ones(SYLLABLE_STEPS), "valid")
    return float(totals.max() / SYLLABLE_STEPS)


class ArticulationScorer:
    judges_sounds = True

    def __init__(self, bundle: Bundle) -> None:
        if bundle.info.features != FEATURES:
            raise InputError(f"{bundle.folder}: made for other features; upgrade speechscreen")
        self.bundle = bundle
        self.thresholds = validate(
            Thresholds, bundle.info.parameters, f"{bundle.folder}: damaged bundle: parameters"
        )
        self.acoustic = AcousticModel(bundle.file(ACOUSTIC_FILE))
        self.attempt = Estimator(bundle.file(ATTEMPT_FILE))
        self.rating = Estimator(bundle.file(RATING_FILE))
        self.error = Estimator(bundle.file(ERROR_FILE))
        self.verdict = Estimator(bundle.file(VERDICT_FILE))

    def score(self, samples: Samples, prompt: Prompt | None, bandwidth_hz: float) -> Score | Reason:
        evidence = self.examine(samples, prompt)
        return evidence if isinstance(evidence, Reason) else self.judge(evidence, bandwidth_hz)

    def hears_speech(self, samples: Samples) -> bool:
        """Whether somebody speaks, whatever the words."""
        return speech_odds(self.acoustic.hear(samples)) >= self.thresholds.speech_from

    def examine(self, samples: Samples, prompt: Prompt | None) -> Evidence | Reason:
        if prompt is None or not prompt.words:
            raise InputError("the articulation model needs to know the words that were asked for")
        hearing = self.acoustic.hear(samples)
        if speech_odds(hearing) < self.thresholds.speech_from:
            return NOT_SPEECH
        phones = sum(len(forms[0].phones) for forms in prompt.words)
        if phones > min(MOST_PHONES, len(hearing.speech)):
            return OTHER_WORDS
        evidence = gather_evidence(hearing, prompt.words)
        if self.attempt(evidence.attempt)[0] < self.thresholds.attempt_from:
            return OTHER_WORDS
        return evidence

    def judge(self, evidence: Evidence, bandwidth_hz: float) -> Score:
        consonant = ~IS_VOWEL[evidence.expected]
        wrong, scores = self._weigh(evidence)
        narrow = bandwidth_hz < self.thresholds.treble_hz
        sounds = []
        for i, expected in enumerate(evidence.expected):
            phone, rival = PHONES[expected], HEARD[evidence.rivals[i]]
            verdict = self._verdict(wrong[i]) if consonant[i] else "unscored"
            if verdict == "error" and narrow and NEEDS_TREBLE & {phone, rival}:
                verdict = "uncertain"
            heard = rival if verdict in ("error", "uncertain") else None
            sounds.append(SoundScore(phone, float(scores[i]), verdict, heard))
        risk = float(np.sqrt(np.square(wrong).sum() / max(consonant.sum(), 1)))
        return Score(min(risk, 1.0), evidence.forms, tuple(sounds))

    def self_test(self, probe: Samples) -> NDArray[np.floating]:
        hearing = self.acoustic.hear(probe)
        evidence = gather_evidence(hearing, Prompt.from_phones((("S", "AA", "K"),)).words)
        heard = [hearing.speech.mean(), np.exp(hearing.log_probs[:, -1]).mean()]
        return np.concatenate([heard, self.attempt(evidence.attempt), *self._weigh(evidence)])

    def _weigh(self, evidence: Evidence) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """For each phone: the probability that it is a wrong consonant, and its score."""
        wrong = self.verdict(verdict_inputs(self.error(evidence.sounds), evidence.expected))
        wrong = np.where(IS_VOWEL[evidence.expected], 0, wrong)
        rating = self.rating(np.hstack([evidence.sounds, evidence.context])).clip(0, 1)
        return wrong, rating * (1 - 0.6 * wrong**4)

    def _verdict(self, wrong: float) -> Verdict:
        if wrong >= self.thresholds.error_from:
            return "error"
        return "uncertain" if wrong >= self.thresholds.uncertain_from else "correct"

"""The audit: does a nuisance alone predict the label, and is a recording filed twice?"""

import logging
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from edge_agent.cli.output import printable
from edge_agent.inference.bundle import Audit
from edge_agent.manifest import ManifestRow
from training.audit.copies import MOST_LISTED, Pair, copied_recordings, copied_rows
from training.audit.traits import Traits
from training.folds import deal_folds, fewest_people, speaker_means
from training.metrics import age_range, auc

FAILING_AUC = 0.85
_FEWEST_A_SIDE = 3
_FEWEST_FOR_BOTH_ENDS = 10  # Fewer would lie around their own median by luck.
_SEXES = {
    "m": "male",
    "boy": "male",
    "man": "male",
    "f": "female",
    "girl": "female",
    "woman": "female",
}

TABLE_NUISANCES = {
    "level": ("level", "level_db", "rms", "rmse", "loudness", "loudness_sma3_amean", "intensity"),
    "duration": ("duration", "duration_s", "length"),
    "sample rate": ("sample_rate", "sampling_rate", "samplerate"),
    "background level": ("noise", "noise_db", "background", "snr", "snr_db"),
}
"""The columns of a table of ready-made features that hold each nuisance."""

Finding = dict[str, Any]
"""`check`, `passed` (None if it could not be made), `auc` and `text`. It names no speaker."""

log = logging.getLogger(__name__)


def audit_recordings(
    rows: Sequence[ManifestRow], traits: Sequence[Traits], negative: str = "typical"
) -> Audit:
    """Audit all rows. Nuisances are judged without the `test` rows, copies with them."""
    background = np.array([each.background_db for each in traits], float)
    nuisances = {
        "level": np.array([each.level_db for each in traits]),
        "duration": np.array([each.duration_s for each in traits]),
        "sample rate": np.array([each.sample_rate for each in traits]),
        "background level": 10 * np.log10((10 ** (background / 10)).sum(axis=1)),
        "background spectrum": background - background.mean(axis=1, keepdims=True),
    }
    copies = copied_recordings(rows, np.array([each.signature for each in traits]))
    return _audit(rows, nuisances, copies, negative)


def audit_table(
    rows: Sequence[ManifestRow],
    measures: Mapping[str, NDArray[np.floating]],
    table: NDArray[np.floating],
    negative: str,
) -> Audit:
    nuisances = {}
    for nuisance, spellings in TABLE_NUISANCES.items():
        found = (measures[name] for name in spellings if name in measures)
        nuisances[nuisance] = next(found, np.full(len(rows), np.nan))
    return _audit(rows, nuisances, copied_rows(rows, table), negative)


def sex_of(row: ManifestRow) -> str:
    return _SEXES.get(row.sex, row.sex)


def _audit(
    rows: Sequence[ManifestRow],
    nuisances: Mapping[str, NDArray[np.floating]],
    copies: list[Pair],
    negative: str,
) -> Audit:
    sexes = sorted({sex_of(row) for row in rows})
    everything = {
        **nuisances,
        "age": np.array([row.age for row in rows], float),
        "sex": np.array([sexes.index(sex_of(row)) if row.sex else np.nan for row in rows]),
    }
    fitted = np.array([row.split != "test" for row in rows])
    labels, speakers, people = np.array([(row.label, row.speaker, row.child) for row in rows]).T
    concern = labels != negative
    # One loud class and one quiet class would hide each other, so each also stands alone.
    concerns = sorted(set(labels[concern]))
    groups = [fitted & (~concern | (labels == label)) for label in concerns]
    groups += [fitted] if len(concerns) != 1 else []
    # These ages would open the gate, though a class with none might be all adults.
    has_ages = age_range({row.child: row.age for row in compress(rows, fitted) if row.age}.values())
    findings = []
    for name, values in everything.items():
        known = np.isfinite(values.reshape(len(rows), -1)).all(axis=1)
        strengths = [
            _strength(name, values[at], concern[at], speakers[at], people[at])
            for at in (known & group for group in groups)
        ]
        findings.append(_judge_nuisance(name, strengths, needed=name == "age" and bool(has_ages)))
    findings.append(_judge_copies(copies))
    return Audit(passed=all(each["passed"] is not False for each in findings), findings=findings)


def _strength(
    name: str,
    values: NDArray[np.floating],
    concern: NDArray[np.bool_],
    speakers: NDArray[np.str_],
    people: NDArray[np.str_],
) -> float | None:
    """The AUC of this nuisance alone, or None if too few speakers have a value."""
    if len(set(concern)) < 2 or fewest_people(concern, people) < _FEWEST_A_SIDE:
        return None
    if name in ("sample rate", "sex"):
        # Categories have no order: each stands for the share of its speakers with a concern.
        _, category = np.unique(values, return_inverse=True)
        values = (np.bincount(category, concern) / np.bincount(category))[category]
    first, means = speaker_means(speakers, values)
    concern, people = concern[first], people[first]
    if means.ndim > 1:
        return max(0.5, _cross_validated_auc(means, concern, people))
    found = auc(concern, means.round(9))
    found = max(found, 1 - found)
    if found < FAILING_AUC and fewest_people(concern, people) >= _FEWEST_FOR_BOTH_ENDS:
        # A class from two clinics can lie on both sides of the other.
        both_ends = max(
            auc(outer, np.abs(means - np.median(means[~outer])).round(9))
            for outer in (concern, ~concern)
        )
        return both_ends if both_ends >= FAILING_AUC else found
    return found


def _judge_nuisance(name: str, strengths: Sequence[float | None], *, needed: bool) -> Finding:
    if needed and None in strengths:
        text = (
            f"{name.capitalize()} is known for too few speakers of one class, so the groups may "
            f"differ in it unseen. Give each speaker's {name}."
        )
        return {"check": name, "passed": False, "auc": None, "text": text}
    strength = max((each for each in strengths if each is not None), default=None)
    if strength is None:
        text = f"{name.capitalize()} was not checked: too few speakers have a value for it."
        return {"check": name, "passed": None, "auc": None, "text": text}
    text = f"{name.capitalize()} alone tells the groups apart with an AUC of {strength:.2f}"
    if strength >= FAILING_AUC:
        text += (
            f" (the limit is {FAILING_AUC}), so a model can score well here without hearing any "
            f"difference in speech. Match the groups in {name}"
        )
    return {"check": name, "passed": strength < FAILING_AUC, "auc": strength, "text": text + "."}


def _cross_validated_auc(
    table: NDArray[np.floating], concern: NDArray[np.bool_], people: NDArray[np.str_]
) -> float:
    folds = deal_folds(concern, people, min(5, fewest_people(concern, people)), seed=0)
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1, priors=[0.5, 0.5])
    scores = cross_val_predict(
        model, table, concern, cv=PredefinedSplit(folds), method="decision_function"
    )
    return auc(concern, scores)


def _judge_copies(copies: list[Pair]) -> Finding:
    # A bundle goes to kiosks, which names must not reach: only the log says whose they are.
    for first, second in copies:
        one, other = (f"{row.path or row.source.where} ({row.child})" for row in (first, second))
        log.warning(printable(f"One recording, two speakers: {one} and {other}"))
    count = f"{len(copies)}{' or more' if len(copies) == MOST_LISTED else ''}"
    text = (
        f"Recordings filed under two speakers: {count}. The model is then tested on speech that "
        "it was trained on. Remove the copies, or give both speakers the same `child`."
        if copies
        else "No recording is filed under two speakers."
    )
    return {"check": "copies", "passed": not copies, "auc": None, "text": text}

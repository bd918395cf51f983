"""The one gate that a model must pass before it may give `no_concern` or `follow_up`."""

from collections.abc import Collection

from edge_agent.inference.bundle import BundleInfo, Metrics
from edge_agent.mqtt.schemas.results import Reason, SpeechTask

MIN_RECALL = 0.80
MIN_SPEAKERS = 20


def gate_failures(
    info: BundleInfo, age: float | None, tasks: Collection[SpeechTask]
) -> list[Reason]:
    """Why this model's word is not enough for this child and these tasks; empty if it is."""
    failures = {}
    if info.evidence == "proxy":
        failures["proxy_evidence"] = "The model was evaluated only against a stand-in label."
    if info.audit is None:
        failures["audit"] = "The model's training data were not audited."
    elif not info.audit.passed:
        failures["audit"] = "The model's training data did not pass the audit; see its card."
    for task in sorted(tasks):
        if task not in info.tasks:
            failures["task"] = f"The model was not evaluated on this speech task ({task})."
        failures |= _weak_figures(info.metrics.tasks.get(task, info.metrics.speaker), info.classes)
    # Cross-validation is not enough if a large enough test set says otherwise.
    held_out = _weak_figures(info.metrics.test, info.classes) if info.metrics.test else {}
    if list(held_out) == ["accuracy"]:
        failures = held_out | failures
    if age is None:
        failures["age_unknown"] = "The child's age is not known."
    elif info.ages is None:
        failures["age_range"] = "The model was not evaluated on speakers of known age."
    elif not info.ages.min <= int(age) <= info.ages.max:
        failures["age_range"] = (
            f"The model was evaluated on ages {info.ages.min} to {info.ages.max}, "
            f"and this child is {int(age)}."
        )
    return [Reason(code=code, text=text) for code, text in failures.items()]


def _weak_figures(metrics: Metrics, classes: list[str]) -> dict[str, str]:
    failures = {}
    sensitivity = min([metrics.sensitivity, *metrics.recalls.values()])
    if min(sensitivity, metrics.specificity) < MIN_RECALL:
        failures["accuracy"] = (
            f"The model's sensitivity is {sensitivity:.2f} and its specificity "
            f"{metrics.specificity:.2f}; both must reach {MIN_RECALL:.2f}."
        )
    fewest = min(metrics.speakers.get(name, 0) for name in classes)
    if fewest < MIN_SPEAKERS:
        failures["few_speakers"] = (
            f"The model was evaluated on only {fewest} speakers of one class; "
            f"{MIN_SPEAKERS} are needed."
        )
    return failures

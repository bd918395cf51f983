"""What `train` prints when it is done."""

from typing import Any

from edge_agent.inference.bundle import Audit, Bundle, Metrics
from edge_agent.screening.gate import gate_failures
from training.export.bundles import EVALUATION_FILE
from training.export.card import METRIC_TITLES, head_count, with_interval
from training.export.paper_card import evaluations, not_screened_text, recalls_text
from training.job import Job


def summary_line(job: Job, result: Any) -> dict[str, Any]:
    """`result` is a `Bundle`, or the `Evaluated` of a table."""
    is_bundle = isinstance(result, Bundle)
    found = result.info if is_bundle else result
    return {
        "type": "training",
        "recipe": job.recipe,
        "bundle": str(job.out) if is_bundle else None,
        "classifier": found.parameters.get("classifier"),
        "threshold": found.threshold,
        "metrics": found.metrics.model_dump(mode="json"),
        "audit": found.audit.model_dump(mode="json") if found.audit else None,
        "left_out": sum(found.parameters.get("left_out", {}).values()),
        "not_screened": sum(found.parameters.get("not_screened", {}).values()),
    }


def summary_text(job: Job, result: Any) -> list[str]:
    found = result.info if isinstance(result, Bundle) else result
    lines = []
    method = "Test split" if job.pretraining else "Cross-validation"
    for title, metrics in evaluations(found.metrics, method).items():
        lines += figures_text(title, metrics)
    if lost := found.parameters.get("not_screened"):
        lines.append(not_screened_text(lost))
    if tested := getattr(found.metrics, "test_one_sided", None):
        lines.append(
            f"Test split, all on one side: {tested['flagged']} of {tested['speakers']} flagged."
        )
    if among := getattr(found.metrics, "classes", None):
        lines.append(recalls_text(found.metrics.speaker))
        lines.append(f"Among all classes: UAR {among['uar']:.2f}; chance is {among['chance']:.2f}.")
    if classifier := found.parameters.get("classifier"):
        lines.append(f"Chose {classifier}, with a threshold of {found.threshold:.3f}.")
    if found.audit:
        lines += audit_text(found.audit)
    if not isinstance(result, Bundle):
        return [*lines, f"Wrote {job.out / EVALUATION_FILE}. Ready-made features give no bundle."]
    if failures := gate_failures(found, found.ages.min if found.ages else None, found.tasks):
        lines += ["Its outcome will be `review`:", *(f"  {each.text}" for each in failures)]
    return [*lines, f"Wrote the bundle and its card to {job.out}."]


def figures_text(title: str, metrics: Metrics) -> list[str]:
    figures = (f"{label} {with_interval(metrics, name)}" for name, label in METRIC_TITLES.items())
    return [f"{title}, per speaker ({head_count(metrics)}):", f"  {', '.join(figures)}"]


def audit_text(audit: Audit) -> list[str]:
    unchecked = [each["check"] for each in audit.findings if each["passed"] is None]
    verdict = "The audit passed." if audit.passed else "The audit failed."
    return [
        verdict + (f" It could not check: {', '.join(unchecked)}." if unchecked else ""),
        *(f"  {each['text']}" for each in audit.findings if each["passed"] is False),
    ]

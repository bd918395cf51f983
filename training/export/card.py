"""The model card: a bundle's figures and limits, for a person to read."""

import re
from collections.abc import Iterable, Mapping, Sequence

from edge_agent.inference.bundle import BundleInfo, Metrics
from edge_agent.mqtt.schemas.results import EVIDENCE_TEXT
from edge_agent.screening.gate import gate_failures
from training.metrics import referrals

METRIC_TITLES = {
    "uar": "UAR",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}
_VERDICTS = {True: "passed", False: "**failed**", None: "not checked"}


def render_card(
    info: BundleInfo,
    summary: str,
    sections: Mapping[str, str],
    evaluations: Mapping[str, Metrics] | None = None,
) -> str:
    """`summary` and `sections` (by heading) are Markdown. `evaluations` are the results' rows."""
    evaluations = evaluations or {"Speakers not heard in training": info.metrics.speaker}
    parts = {
        "At a glance": _glance(info),
        "Results per speaker": _results(info, evaluations),
        "Audit": _audit(info),
        **sections,
    }
    body = "\n\n".join(f"## {heading}\n\n{text.strip()}" for heading, text in parts.items())
    return (
        f"# {escape(info.name)}\n\n{summary.strip()}\n\n"
        "This model is not clinically validated. Its result is a suggestion for a speech-language "
        f"pathologist, never a diagnosis.\n\n{body}\n"
    )


def escape(text: str) -> str:
    """Keep a user's text from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&#!])", r"\\\1", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def with_interval(metrics: Metrics, name: str) -> str:
    bounds = metrics.intervals.get(name)
    value = f"{getattr(metrics, name):.2f}"
    return f"{value} ({bounds[0]:.2f}–{bounds[1]:.2f})" if bounds else value


def head_count(metrics: Metrics) -> str:
    return by_class(metrics.speakers)


def by_class(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {label}" for label, count in counts.items())


def _glance(info: BundleInfo) -> str:
    concerns = ", ".join(escape(name) for name in info.classes if name != info.negative)
    rows = [
        ("Version", escape(info.version)),
        ("Recipe", info.recipe),
        ("Evidence", f"`{info.evidence}`: {EVIDENCE_TEXT[info.evidence]}"),
        ("Classes", f"{escape(info.negative)}; a concern: {concerns}"),
        ("Speech tasks", ", ".join(info.tasks)),
        ("Ages", f"{info.ages.min} to {info.ages.max}" if info.ages else "not known"),
        ("Threshold", f"a risk of {info.threshold:.3f} or more leans to a follow-up"),
        ("Outcomes", _outcomes(info)),
    ]
    return markdown_table(("", ""), rows)


def _outcomes(info: BundleInfo) -> str:
    age = info.ages.min if info.ages else None
    failures = {task: gate_failures(info, age, [task]) for task in info.tasks}
    if trusted := [task for task, found in failures.items() if not found]:
        return f"passes the gate at these ages, for {' and '.join(trusted)}; otherwise `review`"
    causes = dict.fromkeys(reason.text for found in failures.values() for reason in found)
    return f"always `review`, with its risk. {escape(' '.join(causes))}"


def _results(info: BundleInfo, evaluations: Mapping[str, Metrics]) -> str:
    table = markdown_table(
        ("Evaluation", "Speakers", *METRIC_TITLES.values()),
        (
            (
                title,
                escape(head_count(found)),
                *(with_interval(found, name) for name in METRIC_TITLES),
            )
            for title, found in evaluations.items()
        ),
    )
    expected = referrals(info.metrics.speaker)
    return (
        f"{table}\n\nUAR is the mean of sensitivity and specificity. Brackets hold 95% intervals "
        "from resampling people. If these figures held in a school of 400, where 1 child in 12 is "
        f"affected, the model would lean to referring {expected['true_referrals']:.0f} children "
        f"rightly and {expected['false_referrals']:.0f} wrongly, and would miss "
        f"{expected['missed']:.0f}."
    )


def _audit(info: BundleInfo) -> str:
    if info.audit is None:
        return "No audit was run."
    rows = [
        (found["check"], _VERDICTS[found["passed"]], found["text"]) for found in info.audit.findings
    ]
    table = markdown_table(("Check", "Verdict", "Finding"), rows)
    return f"The audit {_VERDICTS[info.audit.passed]}.\n\n{table}"

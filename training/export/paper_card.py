"""The sections that the papers' recipes add to a model card."""

import json
from collections.abc import Mapping

from edge_agent.inference.bundle import BundleInfo, Evaluation, Metrics
from training.export.card import by_class, escape, markdown_table, render_card

_MOST_FEATURES_LISTED = 30


def paper_card(info: BundleInfo, summary: str, about: str) -> str:
    column = escape(info.parameters["label_column"])
    sections = {
        "The label and the data": about.strip()
        or f'The labels are those of the corpus\'s "{column}" column. Whoever trained this model '
        "did not say how they were given, or whose the recordings are (`train --about`).",
        **({"Among all classes": _classes(info)} if len(info.classes) > 2 else {}),
        "How it was made": _method(info),
        "Limits": "- It gives one risk for a recording, and cannot say which sounds were wrong.\n"
        "- It has heard only this corpus's microphones, rooms, prompts and accents. Elsewhere its "
        "figures may be much worse, even if the audit passed.\n"
        "- Risks assume that all classes are equally common, so they are not a child's chance of "
        "having a disorder.\n"
        "- A k-NN or kernel model holds the features of training recordings, without names or "
        "audio. Share it only as far as the speakers' consent allows.",
    }
    return render_card(info, summary, sections, evaluations(info.metrics))


def evaluations(metrics: Evaluation, method: str = "Cross-validation") -> dict[str, Metrics]:
    """Each set of figures, by its title."""
    found = {method: metrics.speaker}
    if len(metrics.tasks) > 1:
        found |= {f"{method}, {task}": each for task, each in metrics.tasks.items()}
    if metrics.test:
        found["Test split"] = metrics.test
    return found


def not_screened_text(counts: Mapping[str, int]) -> str:
    return (
        f"Speakers with too few usable recordings to be screened: {by_class(counts)}. "
        "Each counts as a wrong answer."
    )


def recalls_text(metrics: Metrics) -> str:
    shares = ", ".join(f"{label} {share:.2f}" for label, share in metrics.recalls.items())
    return f"Rightly flagged or cleared, by class: {shares}."


def _classes(info: BundleInfo) -> str:
    found = (info.metrics.model_extra or {})["classes"]
    low, high = found["interval"]
    names = [escape(name) for name in info.classes]
    rows = (
        [name, *(f"{n:g}" for n in row)]
        for name, row in zip(names, found["confusion"], strict=True)
    )
    return (
        f"{escape(recalls_text(info.metrics.speaker))}\n\n"
        f"Taking each speaker's likeliest class, the UAR is {found['uar']:.2f} "
        f"({low:.2f}–{high:.2f}); chance is {found['chance']:.2f}. "
        f"Rows are the true classes.\n\n{markdown_table(['', *names], rows)}"
    )


def _method(info: BundleInfo) -> str:
    made = info.parameters
    wanted = made["wanted_sensitivity"]
    left_out = escape(by_class(made["left_out"]))
    lines = [
        f"Features: `{json.dumps(info.features)}`",
        f"Model: `{made['pipeline']}`, chosen among {made['candidates']} of the "
        f"`{made['preset']}` preset.",
        f"Fitted on {made['recordings']} recordings. Left out as unusable: {left_out or 'none'}.",
        f"Validation: {made['repeats']} × {made['folds']} folds of whole people. The classifier, "
        "its settings, the calibration and the threshold were chosen again inside each fold, "
        "which chose "
        + ", ".join(f"{name} ({count})" for name, count in made["chosen_in_folds"].items())
        + ". Nothing was fitted or tuned on `test` rows.",
        "A speaker's risk is the mean of their recordings' risks. The threshold was set for "
        + (f"a sensitivity of {wanted:g}." if wanted else "the best UAR."),
        f"On {made['parity']['rows']} real recordings the ONNX model's probabilities are within "
        f"{max(made['parity']['largest_error'], 1e-9):.0e} of scikit-learn's.",
    ]
    if made["not_screened"]:
        lines.append(escape(not_screened_text(made["not_screened"])))
    if selected := made.get("selected_features"):
        listed = ", ".join(f"`{name}`" for name in selected[:_MOST_FEATURES_LISTED])
        more = " and more (see `bundle.json`)" if len(selected) > _MOST_FEATURES_LISTED else ""
        lines.append(f"Selected features ({len(selected)}): {listed}{more}.")
    return "\n".join(f"- {line}" for line in lines)

"""The report's plots. They hold none of the user's text."""

import io
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edge_agent.inference.bundle import Metrics
from training.comparison.content import Plot, Row

_BLUE, _ORANGE, _GREY = "#1f5fa8", "#c2570c", "#8a929b"


def roc(points: Sequence[Row], metrics: Metrics) -> Plot:
    axes = _square("False referrals (1 − specificity)", "Sensitivity")  # noqa: RUF001
    axes.plot(
        *_columns(points, "false_positive_rate", "sensitivity"),
        color=_BLUE,
        label=f"AUC {metrics.auc:.2f}",
    )
    axes.plot(
        1 - metrics.specificity,
        metrics.sensitivity,
        "o",
        color=_ORANGE,
        label="At the folds' thresholds",
    )
    axes.legend(loc="lower right", frameon=False)
    return _plot(axes, f"The ROC curve per speaker. Its area is {metrics.auc:.2f}.")


def calibration(bins: Sequence[Row]) -> Plot:
    axes = _square("Risk", "Share with a concern, classes weighted equally")
    for unit, colour in (("recordings", _BLUE), ("speakers", _ORANGE)):
        points = [row for row in bins if row["of"] == unit]
        axes.plot(
            *_columns(points, "mean_risk", "share_with_a_concern"),
            "o-",
            color=colour,
            label=unit.capitalize(),
        )
    axes.legend(loc="lower right", frameon=False)
    return _plot(axes, "Calibration: a true risk lies on the diagonal.")


def elimination(curve: Sequence[Row]) -> Plot:
    axes = _axes("Features kept", "Cross-validated AUC")
    axes.semilogx(*_columns(curve, "features", "auc"), ".-", color=_BLUE)
    return _plot(axes, "Recursive elimination on all speakers. Its peak is a choice, not a result.")


def _columns(rows: Sequence[Row], *names: str) -> list[list[float]]:
    return [[row[name] for row in rows] for name in names]


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(4.4, 4.2), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _square(across: str, up: str) -> Axes:
    axes = _axes(across, up)
    axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def _plot(axes: Axes, description: str) -> Plot:
    svg = io.BytesIO()
    axes.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})  # type: ignore[union-attr]
    return Plot(description, svg.getvalue())

"""Landmarks drawn over a spectrogram. Needs matplotlib, which a board does not have."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features.framing import centred_frames, power_spectrum, pre_emphasise, window
from edge_agent.features.landmarks import Cluster, Landmark

_SECONDS_PER_ROW = 5
_RANGE_DB = 60
_TOP_KHZ = SAMPLE_RATE / 2000
_LANE_KHZ = 1.0
_CLUSTER_COLOUR = "#b9d9ee"
# Okabe and Ito's colours, which colour-blind readers can tell apart. Each also has its own lane.
_KINDS = {
    "g": ("voicing", "#0072b2"),
    "b": ("burst", "#d55e00"),
    "s": ("sonorant consonant", "#009e73"),
    "f": ("unvoiced frication", "#cc79a7"),
    "v": ("voiced frication", "#e69f00"),
}


def landmark_figure(
    samples: Samples, marks: Sequence[Landmark], clusters: Sequence[Cluster], title: str
) -> Figure:
    seconds = len(samples) / SAMPLE_RATE
    rows = math.ceil(seconds / _SECONDS_PER_ROW)
    row_seconds = seconds / rows
    figure = Figure((max(10, 3.4 * row_seconds), 0.8 + 4.2 * rows), layout="constrained")
    frames = centred_frames(pre_emphasise(samples, 0.97), 96, 32)
    level_db = 10 * np.log10(power_spectrum(frames, window("hann", 96), 256) + 1e-20)
    loudest = max(float(level_db.max()), -100.0)  # So that silence is white.
    pieces = np.array_split(level_db - loudest, rows)
    for row, axes in enumerate(figure.subplots(rows, squeeze=False)[:, 0]):
        start, end = row * row_seconds, (row + 1) * row_seconds
        axes.imshow(
            pieces[row].T, cmap="Greys", vmin=-_RANGE_DB, vmax=0, origin="lower", aspect="auto",
            extent=(start, end, 0, _TOP_KHZ),
        )  # fmt: skip
        _draw_marks(axes, [mark for mark in marks if start <= mark.time <= end + 0.001])
        spans = [(c.start, c.end - c.start) for c in clusters if c.end > start and c.start < end]
        axes.broken_barh(spans, (-0.6, 0.45), facecolor=_CLUSTER_COLOUR, edgecolor="black", lw=0.5)
        axes.set(xlim=(start, end), ylim=(-0.75, _TOP_KHZ + _LANE_KHZ * (len(_KINDS) + 0.3)))
        axes.set(xlabel="Time (s)", ylabel="Frequency (kHz)", yticks=range(0, 9, 2))
    key = [
        Line2D([], [], color=colour, label=f"{k}: {name}") for k, (name, colour) in _KINDS.items()
    ]
    clusters_key = Patch(color=_CLUSTER_COLOUR, label="syllabic cluster")
    figure.legend(
        handles=[*key, clusters_key], loc="outside lower center", ncols=6, frameon=False, fontsize=9
    )
    figure.suptitle(title, parse_math=False)
    return figure


def _draw_marks(axes: Axes, marks: list[Landmark]) -> None:
    for lane, (letter, (_, colour)) in enumerate(_KINDS.items()):
        for mark in (mark for mark in marks if mark.type[1] == letter):
            # Offsets are dashed, and labelled higher, since one may follow an onset closely.
            style, lift = ("-", 0.1) if mark.type[0] == "+" else ("--", 0.55)
            height = _TOP_KHZ + _LANE_KHZ * (lane + lift)
            axes.plot(
                [mark.time] * 2, [0, height], style, color=colour, lw=0.6 + mark.strength / 90
            )
            axes.text(mark.time, height, mark.type, color=colour, ha="center", va="bottom")

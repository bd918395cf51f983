"""Landmarks as a Praat TextGrid, in Praat's long text format."""

from collections.abc import Iterator, Sequence

from edge_agent.features.landmarks import Cluster, Landmark

_NUDGE_S = 1e-5  # Praat keeps only one point at any one time.


def as_textgrid(marks: Sequence[Landmark], clusters: Sequence[Cluster], seconds: float) -> str:
    """Point tiers of the marks and their strengths, and an interval tier of the clusters."""
    times: list[float] = []
    for mark in marks:
        times.append(max(mark.time, times[-1] + _NUDGE_S) if times else mark.time)
    end = max([seconds, *times[-1:]])
    tiers = [
        _points("landmarks", end, times, [mark.type for mark in marks]),
        _points("strength", end, times, [f"{mark.strength:.0f}" for mark in marks]),
        _intervals("syllabic clusters", end, clusters),
    ]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_span(0, end)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, tier in enumerate(tiers, 1):
        lines += [f"    item [{number}]:", *(f"        {line}" for line in tier)]
    return "\n".join(lines) + "\n"


def _span(start: float, end: float) -> list[str]:
    return [f"xmin = {start:.7f}", f"xmax = {end:.7f}"]


def _points(name: str, end: float, times: list[float], labels: list[str]) -> Iterator[str]:
    yield from ('class = "TextTier"', f'name = "{name}"', *_span(0, end))
    yield f"points: size = {len(times)}"
    for number, (time, label) in enumerate(zip(times, labels, strict=True), 1):
        yield from (f"points [{number}]:", f"    number = {time:.7f}", f'    mark = "{label}"')


def _intervals(name: str, end: float, clusters: Sequence[Cluster]) -> Iterator[str]:
    # An interval tier must cover the whole sound, so the gaps are intervals with no text.
    intervals, reached = [], 0.0
    for cluster in clusters:
        label = "".join(mark.type for mark in cluster.marks)
        intervals += [(reached, cluster.start, ""), (cluster.start, cluster.end, label)]
        reached = cluster.end
    intervals = [each for each in [*intervals, (reached, end, "")] if each[1] > each[0]]
    yield from ('class = "IntervalTier"', f'name = "{name}"', *_span(0, end))
    yield f"intervals: size = {len(intervals)}"
    for number, (start, stop, label) in enumerate(intervals, 1):
        yield f"intervals [{number}]:"
        yield from (f"    {line}" for line in (*_span(start, stop), f'text = "{label}"'))

"""Finds the landmarks of a clip, and groups them into syllabic clusters."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from edge_agent.audio import Samples
from edge_agent.features.landmarks import MARK_TYPES, Bands, Cluster, Landmark
from edge_agent.features.landmarks.bands import band_levels
from edge_agent.features.landmarks.changes import Change, abrupt_changes
from edge_agent.features.landmarks.voicing import SHORTEST_RUN_MS, VoicedRun, voiced_runs

_EDGE_MS = 20  # A change this near a voiced run's edge belongs to the sound beyond the edge.
_BURST_LAG_MS = 5  # A rise any later than this after +g is the vowel itself.
_FULL_STRENGTH_DB = 40.0
_ADJOINING_S = 0.25  # As long as a fricative.


def find_landmarks(samples: Samples, bands: Bands = "child") -> list[Landmark]:
    """The marks in order. +g and -g alternate; s and v lie between them, and b and f outside."""
    if not len(samples) or samples.min() == samples.max():
        return []
    centred = samples - samples.mean()
    centred /= np.abs(centred).max()
    levels = band_levels(centred, bands)
    runs = voiced_runs(centred, levels)
    strengths: dict[tuple[int, str], float] = {}
    for run in runs:
        strengths[run.start_ms, "+g"] = run.start_voicing
        strengths[run.end_ms, "-g"] = run.end_voicing
    for change in abrupt_changes(levels):
        if place := _place(change, runs):
            strength = min(change.size_db / _FULL_STRENGTH_DB, 1)
            strengths[place] = max(strength, strengths.get(place, 0))
    in_order = sorted(strengths, key=lambda place: (place[0], MARK_TYPES.index(place[1])))
    return [Landmark(ms / 1000, kind, round(100 * strengths[ms, kind], 1)) for ms, kind in in_order]


def _place(change: Change, runs: list[VoicedRun]) -> tuple[int, str] | None:
    """The time and type of a change's mark. None if +g already says all."""
    time = change.time_ms
    sign = "+" if change.rising else "-"
    voiced, unvoiced = (sign + "v", sign + "f") if change.opposed else (sign + "s", sign + "b")
    started = bisect_right(runs, time, key=lambda run: run.start_ms)
    if not started or time >= runs[started - 1].end_ms:
        return time, unvoiced
    start, end = runs[started - 1][:2]
    # Moved to the edge, so that a millisecond either way cannot change the n-grams.
    if time - start <= min(_EDGE_MS, end - time):
        vowel_onset = unvoiced == "+b" and time - start > _BURST_LAG_MS
        return None if vowel_onset else (start, unvoiced)
    if end - time <= _EDGE_MS:
        return end, unvoiced
    return time, voiced


def syllabic_clusters(marks: Sequence[Landmark]) -> list[Cluster]:
    """Each voiced run with the b and f marks that adjoin it, split at each -s +s dip."""
    starts = [index for index, mark in enumerate(marks) if mark.type == "+g"]
    ends = [index for index, mark in enumerate(marks) if mark.type == "-g"]
    clusters, unclaimed = [], 0
    for run, (start, end) in enumerate(zip(starts, ends, strict=True)):
        next_onset = marks[starts[run + 1]].time if run + 1 < len(starts) else np.inf
        first, last = start, end
        while first > unclaimed and marks[start].time - marks[first - 1].time <= _ADJOINING_S:
            first -= 1
        while last + 1 < len(marks) and _trails(marks[last + 1], marks[end].time, next_onset):
            last += 1
        unclaimed = last + 1
        for head, tail in pairwise([first, *_dips(marks, start, end), unclaimed]):
            until = marks[min(tail, last)].time
            clusters.append(Cluster(marks[head].time, until, tuple(marks[head:tail])))
    return clusters


def _trails(mark: Landmark, offset: float, next_onset: float) -> bool:
    """Whether a mark belongs to the run before it. A consonant opens a syllable where it can."""
    leads = mark.type[0] == "+" and next_onset - mark.time <= _ADJOINING_S
    return not leads and mark.time - offset <= _ADJOINING_S


def _dips(marks: Sequence[Landmark], start: int, end: int) -> list[int]:
    """The index of each -s that opens a new syllable, in the run from `start` to `end`."""
    shortest = (SHORTEST_RUN_MS - 0.5) / 1000
    sonorant = [index for index in range(start, end) if marks[index].type[1] == "s"]
    splits, since = [], marks[start].time
    for closure, release in pairwise(sonorant):
        voiced = min(marks[closure].time - since, marks[end].time - marks[release].time)
        if (marks[closure].type, marks[release].type) == ("-s", "+s") and voiced >= shortest:
            splits.append(closure)
            since = marks[release].time
    return splits

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.inference.articulation.acoustic import Hearing
from edge_agent.inference.articulation.alignment import Aligner
from edge_agent.inference.articulation.confusions import INDEX, INSERTION, NOTHING, word_costs
from edge_agent.inference.articulation.evidence import gather_evidence
from edge_agent.inference.articulation.scorer import HEARD
from edge_agent.screening.phones import PHONES, parse_phones
from edge_agent.screening.prompts import Form, Prompt


def posteriors(said):
    """As a sure model would give them: a spike for each phone, with blanks between."""
    steps = [NOTHING, *(step for p in said.split() for step in (INDEX[p], NOTHING, NOTHING))]
    return np.where(np.eye(NOTHING + 1, dtype=bool)[steps], 0, -14).astype(np.float32)


def hearing(said):
    log_probs = posteriors(said)
    return Hearing(log_probs, np.zeros_like(log_probs[:, 1:]), np.ones(len(log_probs), np.float32))


@pytest.mark.parametrize(
    ("prompt", "said", "reading"),
    [
        ("K AE T", "K AE T", "K AE T"),
        ("K AE T", "T AE", "T AE -"),
        ("S T AA P", "T AA P", "- T AA P"),
        ("S P UW N", "P UW", "- P UW -"),
        ("B AH L UW N", "B AH W UW N", "B AH W UW N"),
        ("K AE T", "AH K AE T S", "K AE T"),
        ("F R AA G", "P W AA D", "P W AA D"),
    ],
)
def test_it_reads_errors_where_they_are(prompt, said, reading):
    found = Aligner(posteriors(said)).align(word_costs(tuple(prompt.split())))
    assert " ".join(HEARD[phone] for phone in found.said) == reading


def test_a_neighbour_does_not_stand_in_for_a_missing_sound():
    options = Aligner(posteriors("T AA P")).align(word_costs(("S", "T", "AA", "P"))).options
    assert options[0].argmax() == NOTHING
    assert options[1, INDEX["T"]] - options[1, NOTHING] >= INSERTION


def brute_force(log_probs, phones):
    """The best score over every way to give each phone a run of steps, in order."""
    relative = log_probs - log_probs.max(axis=1, keepdims=True)
    gap = np.maximum(relative[:, NOTHING], -INSERTION)
    scores = [-np.inf]
    edges = itertools.combinations_with_replacement(range(len(gap) + 1), 2 * len(phones))
    for runs in (list(zip(edge[::2], edge[1::2], strict=True)) for edge in edges):
        if all(start < end for start, end in runs):
            gains = [
                (relative[a:b, p] - gap[a:b]).sum() for p, (a, b) in zip(phones, runs, strict=True)
            ]
            scores.append(gap.sum() + sum(gains))
    return max(scores)


@given(st.lists(st.sampled_from(PHONES), min_size=1, max_size=3), st.integers(0, 999))
def test_each_options_score_is_the_best_of_all_its_alignments(word, seed):
    rng = np.random.default_rng(seed)
    log_probs = rng.normal(0, 5, (5, NOTHING + 1)).astype(np.float32)
    found = Aligner(log_probs).align(word_costs(tuple(word)))
    at = rng.integers(len(word))
    for option in (rng.integers(NOTHING), NOTHING):
        phones = [p for p in (*found.said[:at], option, *found.said[at + 1 :]) if p != NOTHING]
        assert found.options[at, option] == pytest.approx(brute_force(log_probs, phones), abs=1e-3)


@pytest.mark.parametrize(
    ("said", "chosen"),
    [("DH AH K AE T", "the cat"), ("DH IY T IH T IY", "thee kitty"), ("D AH T AE", "the cat")],
)
def test_it_chooses_among_pronunciations_and_synonyms_despite_errors(said, chosen):
    words = [
        [Form("the", ("DH", "AH")), Form("thee", ("DH", "IY"))],
        [Form("cat", ("K", "AE", "T")), Form("kitty", ("K", "IH", "T", "IY"))],
    ]
    forms = Aligner(posteriors(said)).choose_forms(words)
    assert " ".join(form.spelling for form in forms) == chosen


def test_one_sound_serves_a_doubled_phone():
    prompt = Prompt.from_phones(parse_phones("B IH G | G ER L"))
    evidence = gather_evidence(hearing("B IH G ER L"), prompt.words)
    assert len(evidence.sounds) == 6
    assert (evidence.sounds[:, 0] > 0).all()


@given(
    st.lists(st.lists(st.sampled_from(PHONES), min_size=1, max_size=5), min_size=1, max_size=4),
    st.lists(st.sampled_from(PHONES), max_size=8),
)
def test_evidence_is_finite_whatever_was_said(words, said):
    prompt = Prompt.from_phones(tuple(map(tuple, words)))
    evidence = gather_evidence(hearing(" ".join(said)), prompt.words)
    assert len(evidence.sounds) == sum(map(len, words))
    assert all(np.isfinite(t).all() for t in (evidence.sounds, evidence.context, evidence.attempt))
    assert (evidence.rivals != evidence.expected).all()

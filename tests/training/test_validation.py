"""The evaluation cannot flatter."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from tests.support.corpus import dataset
from training.estimators.calibration import calibrate, threshold_for_sensitivity, threshold_for_uar
from training.estimators.discriminant import LinearDiscriminant
from training.estimators.kernels import NearestNeighbours
from training.folds import balanced_weights, deal_folds, thin_out
from training.job import Job
from training.metrics import age_range, auc, referrals, speaker_metrics
from training.pipeline import Candidate
from training.recipes import PAPER_RECIPES
from training.recipes.base import candidates_for, recipe_of
from training.results import metrics_of
from training.validation import Validation, cross_validation, monte_carlo

CLASSES = ["typical", "affected"]
TWO_CANDIDATES = [
    Candidate("knn", (NearestNeighbours(1),)),
    Candidate("lda", (LinearDiscriminant(),)),
]


def evaluate(data, candidates):
    predictions, _ = Validation(data, candidates, cross_validation(data)).predict()
    return metrics_of(predictions, data, CLASSES)


def recipe_candidates(recipe):
    job = Job(None, recipe, None)
    return candidates_for(job, recipe_of(job).features("default", {}))


@pytest.mark.parametrize("recipe", PAPER_RECIPES)
def test_labels_dealt_at_random_score_at_chance(recipe):
    """Voices are easy to tell apart and features are many, so any leak would score far higher."""
    data = dataset(speakers=100, takes=2, columns=100, effect=0)
    metrics = evaluate(data, recipe_candidates(recipe))
    assert 0.35 < metrics.uar < 0.62
    assert 0.33 < metrics.auc < 0.64


def test_the_chance_test_would_show_a_split_by_recording():
    data = dataset(speakers=100, takes=2, columns=100, effect=0)
    recordings = np.arange(len(data.table)).astype(str)
    assert evaluate(replace(data, speakers=recordings, people=recordings), TWO_CANDIDATES).uar > 0.8


def test_one_child_under_two_speaker_names_stays_in_one_fold():
    data = dataset(speakers=60, columns=60, effect=0)
    sessions = np.char.add(data.speakers, np.resize(["a", "b"], len(data.table)))
    metrics = evaluate(replace(data, speakers=sessions), TWO_CANDIDATES)
    assert metrics.uar < 0.65
    assert metrics.speakers == {"typical": 30, "affected": 30}


@pytest.mark.parametrize("sensitivity", [None, 0.9])
def test_no_choice_depends_on_the_people_it_is_tested_on(sensitivity):
    data = dataset(effect=1)
    trials = cross_validation(data)
    tested = trials[0].test
    spoiled = replace(
        data,
        table=np.where(tested[:, None], 100, data.table),
        classes=np.where(tested, 1 - data.classes, data.classes),
    )
    first, second = (
        Validation(d, TWO_CANDIDATES, trials).choose(trials[0], None, sensitivity)
        for d in (data, spoiled)
    )
    assert (first.candidate, first.threshold, first.calibration.gain) == (
        second.candidate,
        second.threshold,
        second.calibration.gain,
    )


def test_the_better_candidate_is_chosen():
    data = dataset(60, columns=40)
    validation = Validation(data, TWO_CANDIDATES, cross_validation(data))
    assert validation.final_model()[1].candidate == 1


def test_monte_carlo_tests_one_person_of_each_class():
    data = dataset()
    trials = monte_carlo(data, runs=20, folds=10)
    assert len({trial.test.tobytes() for trial in trials}) > 10
    for trial in trials:
        assert sorted(data.classes[trial.test]) == [0] * 4 + [1] * 4
        assert len(set(data.people[trial.test])) == 2
        assert len(trial.tuning) == 10
        assert (np.sum([trial.test, *trial.tuning], axis=0) == 1).all()


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(2, 5), st.integers(1, 99))
def test_folds_weights_and_thinning_go_by_person(people, count, most):
    people = np.array(people)
    labels = people % 3
    folds = deal_folds(labels, people, count, seed=0)
    weights = balanced_weights(labels, people)
    kept = thin_out(people, most)
    assert all(len(set(folds[people == person])) == 1 for person in people)
    for label in set(labels):
        sizes = [len(set(people[(labels == label) & (folds == fold)])) for fold in range(count)]
        assert np.ptp(sizes) <= 1
        assert weights[labels == label].sum() == pytest.approx(len(people) / len(set(labels)))
    assert set(people[kept]) == set(people)
    assert kept.sum() <= max(most, len(set(people)))
    assert kept.all() or most < len(people)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(1, 4)), max_size=30))
def test_auc_is_scikit_learns(entries):
    concern, score, weights = np.array([(True, 2, 1), (False, 2, 1), *entries]).T
    assert auc(concern, score, weights) == pytest.approx(
        roc_auc_score(concern, score, sample_weight=weights)
    )


def test_screening_the_same_people_again_does_not_narrow_an_interval():
    labels, people = np.repeat(CLASSES, 20), np.arange(40)
    risk = np.random.default_rng(0).normal(labels == "affected")
    once = speaker_metrics(labels, risk, risk > 0.5, people)
    often = speaker_metrics(*(np.tile(each, 10) for each in (labels, risk, risk > 0.5, people)))
    assert often.intervals["uar"] == pytest.approx(once.intervals["uar"])
    assert often.speakers == {"typical": 20, "affected": 20}
    assert 0.2 < np.ptp(once.intervals["uar"]) < 0.35


def test_a_perfect_score_on_few_people_has_a_wide_interval():
    concern = np.arange(10) < 5
    metrics = speaker_metrics(np.where(concern, "affected", "typical"), concern, concern, range(10))
    assert metrics.intervals["sensitivity"] == pytest.approx((0.566, 1), abs=0.001)
    assert max(low for low, _ in metrics.intervals.values()) < 0.8
    halved = metrics.model_copy(update={"sensitivity": 0.75, "specificity": 0.9})
    assert referrals(halved) == pytest.approx(
        {"true_referrals": 25, "missed": 25 / 3, "false_referrals": 110 / 3}
    )


def test_a_class_that_is_always_missed_shows():
    labels = np.repeat(["typical", "found", "missed"], [20, 100, 20])
    metrics = speaker_metrics(labels, labels == "found", labels == "found", range(140))
    assert metrics.sensitivity > 0.8
    assert metrics.recalls == {"typical": 1, "found": 1, "missed": 0}


def test_ages_are_the_third_youngest_and_third_oldest():
    ages = age_range([3.9, 4, 5.9, 7, None, 8.9, 12, 40])
    assert (ages.min, ages.max) == (5, 8)
    assert age_range([5, 6, None, None, 7]) is None


def test_calibration_recovers_true_probabilities_and_never_flips_a_model():
    random = np.random.default_rng(0)
    classes = np.arange(4000) % 2
    evidence = random.normal(classes - 0.5)
    scores = np.column_stack([np.zeros(4000), 7 * evidence + 3])
    risk = calibrate(scores, classes, np.ones(4000)).probabilities(scores)[:, 1]
    assert np.abs(risk - 1 / (1 + np.exp(-evidence))).max() < 0.03
    assert calibrate(-scores, classes, np.ones(4000)).gain > 0


def test_thresholds():
    risk = np.array([0.1, 0.2, 0.3, 0.7, 0.8, 0.9])
    assert threshold_for_uar(risk > 0.5, risk) == pytest.approx(0.5, abs=0.01)
    assert threshold_for_uar(risk > 0.5, np.full(6, 0.4)) == pytest.approx(0.4)
    assert threshold_for_sensitivity(risk > 0.5, risk, 3, 0.9) == pytest.approx(0.5)
    random, concern = np.random.default_rng(0), np.arange(300) < 60
    reached = [
        1 - threshold_for_sensitivity(concern, random.random(300), 60, 0.9) for _ in range(300)
    ]
    assert np.mean(np.array(reached) >= 0.9) > 0.75
    assert np.mean(reached) < 0.95

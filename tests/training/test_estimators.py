"""One contract for every estimator, and each against an independent reference."""

import pickle

import numpy as np
import pytest
from scipy.stats import norm, rankdata
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from tests.support.corpus import dataset
from training.estimators.calibration import Calibration
from training.estimators.discriminant import DiscriminantProjection, LinearDiscriminant
from training.estimators.kernels import (
    LeastSquaresSvm,
    NearestNeighbours,
    RbfNetwork,
    SupportVectorMachine,
)
from training.estimators.networks import SigmoidNetwork, Vote
from training.estimators.normalisation import Pca, Standardise, UnitLength, Warping
from training.estimators.selection import CorrelationFilter, RecursiveElimination, Smote
from training.estimators.trees import BoostedTrees, RandomForest
from training.export.converters import export_model
from training.export.parity import ExportRefused
from training.pipeline import Candidate, Model, fit_candidates

KERNELS = ("linear", "poly", "rbf", "sigmoid")
CLASSIFIERS = [
    NearestNeighbours(),
    LinearDiscriminant(),
    LinearDiscriminant(concern_prior=0.7),
    *(SupportVectorMachine(kernel) for kernel in KERNELS),
    LeastSquaresSvm(),
    LeastSquaresSvm("linear"),
    RbfNetwork(12),
    SigmoidNetwork(1, passes=10),
    SigmoidNetwork(4, passes=10),
    Vote((SigmoidNetwork(passes=5), SupportVectorMachine("linear"))),
    RandomForest(15),
    BoostedTrees(15),
]
FRONT_ENDS = [
    (Standardise(),),
    (Standardise(together=True),),
    (UnitLength(),),
    (Warping(),),
    (Warping(), Pca(), DiscriminantProjection()),
    (CorrelationFilter(), RecursiveElimination(), Smote()),
]
each_classifier = pytest.mark.parametrize(
    "classifier", CLASSIFIERS, ids=lambda c: "".join(repr(c).split())[:50]
)
each_class_count = pytest.mark.parametrize("classes", [2, 4])


def fitted_model(steps, data):
    ((_, fit),) = fit_candidates([Candidate("", steps)], data, data.table[:0])
    return Model(fit.steps, Calibration(3.0, np.linspace(0, 0.5, data.classes.max() + 1)))


@each_classifier
@each_class_count
def test_contract(classifier, classes):
    data = dataset(32, classes=classes, effect=4, voice=0.3, columns=6)
    names = np.array(["w", "x", "y", "z"])[data.classes]
    table = data.table.copy()
    with pytest.raises(NotFittedError):
        clone(classifier).predict(table)

    fitted = clone(classifier).fit(table, names)
    probabilities = fitted.predict_proba(table)
    assert np.array_equal(table, data.table)
    assert repr(fitted) == repr(classifier)
    assert probabilities.shape == (len(table), classes)
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert np.array_equal(fitted.classes_[probabilities.argmax(axis=1)], fitted.predict(table))
    assert np.allclose(fitted.predict_proba(table[3:4]), probabilities[3:4])
    assert np.allclose(pickle.loads(pickle.dumps(fitted)).predict_proba(table), probabilities)
    with pytest.raises(ValueError, match="features"):
        fitted.predict(table[:, 1:])
    with pytest.raises(ValueError, match="NaN"):
        fitted.predict(np.full_like(table, np.nan))
    with pytest.raises(ValueError, match="one class"):
        clone(classifier).fit(table, np.zeros(len(table), int))
    assert np.allclose(clone(classifier).fit(table, names).predict_proba(table), probabilities)
    pipeline, folds = (
        make_pipeline(Standardise(), classifier),
        GroupKFold(2, shuffle=True, random_state=1),
    )
    assert cross_val_score(pipeline, table, names, groups=data.people, cv=folds).mean() > 0.8


@each_classifier
def test_constant_features_give_finite_scores(classifier):
    fitted = clone(classifier).fit(np.ones((8, 3)), np.arange(8) % 2)
    assert np.isfinite(fitted.predict_proba(np.zeros((1, 3)))).all()


@each_classifier
@each_class_count
def test_each_classifier_exports(classifier, classes):
    data = dataset(classes=classes)
    model = fitted_model((Standardise(), classifier), data)
    rows = np.vstack([data.table, dataset(seed=1).table * 3])
    assert np.ptp(model.predict_proba(rows)[:, 0]) > 0.01
    assert export_model(model, rows)[1] < 1e-5


@pytest.mark.parametrize("front", FRONT_ENDS, ids=lambda steps: type(steps[-1]).__name__)
def test_each_front_end_exports_with_ties_constants_and_wild_values(front):
    data = dataset(columns=150, classes=3)
    data.table[:, 10:40] = data.table[:, 10:40].round().clip(0)
    data.table[:, 40:45] = [0, 0, 1, -3e7, 1e-9]
    rows = np.vstack([data.table, dataset(columns=150, seed=1).table * 1e3, np.zeros((1, 150))])
    assert export_model(fitted_model((*front, LinearDiscriminant(0.5)), data), rows)[1] < 1e-5


def test_neighbours_at_equal_distances_export():
    data = dataset()
    data.table[4:8] = data.table[:4]
    assert export_model(fitted_model((NearestNeighbours(1),), data), data.table)[1] < 1e-5


def test_an_export_that_disagrees_is_refused(monkeypatch):
    data = dataset(effect=1)
    model = fitted_model((LinearDiscriminant(),), data)
    true = model.predict_proba(data.table)
    monkeypatch.setattr(Model, "predict_proba", lambda self, rows: true + 2e-4)
    with pytest.raises(ExportRefused, match=r"differ from scikit-learn's by 0\.0002"):
        export_model(model, data.table)


@pytest.mark.parametrize("kernel", KERNELS)
def test_svm_is_scikit_learns(kernel):
    data = dataset()
    table = data.table.astype(float)
    ours = SupportVectorMachine(kernel).fit(table, data.classes)
    theirs = SVC(
        kernel=kernel,
        gamma=ours.gamma_,
        coef0=float(kernel == "poly"),
        C=ours.gamma_ if kernel == "linear" else 1,
    )
    expected = theirs.fit(table, data.classes).decision_function(table)
    assert np.allclose(ours.class_scores(table)[:, 1], expected, atol=0.01)


def test_least_squares_svm_solves_suykens_system():
    data = dataset()
    table, count = data.table.astype(float), len(data.table)
    ours = LeastSquaresSvm(C=5).fit(table, data.classes)
    gram = rbf_kernel(table, gamma=ours.gamma_)
    system = np.block([[0, np.ones(count)], [np.ones((count, 1)), gram + np.eye(count) / 5]])
    bias, *dual = np.linalg.solve(system, np.r_[0, 2 * data.classes - 1])
    assert np.allclose(ours.class_scores(table)[:, 1], gram @ dual + bias)


def test_linear_least_squares_svm_is_the_same_for_wide_and_tall_tables():
    data = dataset()
    wide = np.pad(data.table, ((0, 0), (0, 100)))
    found = [
        LeastSquaresSvm("linear").fit(t, data.classes, data.classes + 1).class_scores(t)
        for t in (data.table, wide)
    ]
    assert np.allclose(*found)


def test_neighbours_and_lda_are_scikit_learns():
    data, new = dataset(classes=3), dataset(seed=1).table
    ours, theirs = (
        m.fit(data.table, data.classes) for m in (NearestNeighbours(7), KNeighborsClassifier(7))
    )
    assert np.allclose(ours.class_scores(new), theirs.predict_proba(new))
    pair = LinearDiscriminant(0.3), LinearDiscriminantAnalysis("lsqr", shrinkage=0.3)
    assert np.allclose(
        *(m.fit(data.table, data.classes).predict_proba(new) for m in pair), atol=1e-4
    )


def test_a_higher_prior_raises_every_risk():
    data = dataset(effect=0.5)
    even, wary = (
        LinearDiscriminant(concern_prior=p).fit(data.table, data.classes).class_scores(data.table)
        for p in (0.5, 0.9)
    )
    assert np.allclose(np.diff(wary) - np.diff(even), np.log(9))


def test_rbf_network_width_follows_its_farthest_centres():
    corners = np.repeat([[0.0, 0], [3, 4]], 5, axis=0)
    network = RbfNetwork(units=2, width=2).fit(corners, np.arange(10) // 5)
    assert network.gamma_ == pytest.approx(1 / (2 * 25))


def test_warping_ranks_across_recordings_then_within_one():
    table = np.random.default_rng(0).lognormal(size=(40, 30)) * np.logspace(-3, 3, 30)
    table = table.astype(np.float32)
    warping = Warping(quantiles=40).fit(table)
    expected = norm.ppf((rankdata(rankdata(table, axis=0), "ordinal", axis=1) - 0.5) / 30)
    assert np.allclose(warping.transform(table), expected, atol=1e-6)
    assert np.array_equal(warping.transform(table[5:6]), warping.transform(table)[5:6])


@pytest.mark.parametrize("columns", [12, 300])
def test_pca_is_scikit_learns(columns):
    table = dataset(columns=columns).table + 50
    ours, theirs = Pca(0.8).fit(table), PCA(0.8, svd_solver="full").fit_transform(table)
    assert np.allclose(np.abs(ours.transform(table)) / ours.gain_, np.abs(theirs), atol=0.02)
    assert Pca(0.99, most=3).fit_transform(table).shape[1] == 3


def test_lda_projection_has_one_dimension_fewer_than_classes():
    data = dataset(classes=4)
    assert DiscriminantProjection().fit_transform(data.table, data.classes).shape[1] == 3


def test_correlation_filter_keeps_the_first_of_each_kind():
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    rare = np.arange(200) == 0
    table = np.column_stack([np.ones(200), a, 3 - 2 * a, a + 0.05 * b, a + 0.3 * b, b, rare])
    assert CorrelationFilter().fit(table).columns_.tolist() == [1, 4, 5, 6]
    assert CorrelationFilter(rarest=0.02).fit(table).columns_.tolist() == [1, 4, 5]


def test_elimination_finds_the_telling_columns_as_scikit_learn_does():
    data = dataset(120, takes=2, columns=15, effect=1.5)
    kept = RecursiveElimination().fit(data.table, data.classes, data.people).columns_
    assert {0, 1} <= set(kept)
    assert len(kept) < 10
    theirs = RFE(LinearDiscriminantAnalysis("lsqr", shrinkage=0.3), n_features_to_select=len(kept))
    theirs.fit(Standardise().fit_transform(data.table), data.classes)
    assert kept.tolist() == theirs.get_support(indices=True).tolist()


def test_smote_balances_and_rounds_only_counts():
    random = np.random.default_rng(0)
    table = np.column_stack([random.poisson(3, 30), random.random(30)])
    grown, classes = Smote().fit_resample(
        table, (np.arange(30) < 4).astype(int), np.array([True, False])
    )
    assert np.bincount(classes).tolist() == [26, 26]
    assert np.array_equal(grown[:30], table)
    assert np.array_equal(grown[:, 0], grown[:, 0].round())
    assert table[:4, 1].min() <= grown[30:, 1].min() < grown[30:, 1].max() <= table[:4, 1].max()

"""The paralinguistic paper's Tables I and II and Figure 3, and its vote."""

from typing import Any

from training.comparison.content import Section, Table
from training.comparison.study import Context, Study, variant_rows
from training.estimators.discriminant import DiscriminantProjection
from training.estimators.networks import Vote
from training.estimators.normalisation import Pca, Standardise, UnitLength, Warping
from training.pipeline import Candidate
from training.recipes.paralinguistic import linear_svm, network
from training.validation import Validation, cross_validation

VARIANCES = (0.8, 0.9, 0.95, 0.99)
LAYERS = (1, 2, 3, 4)
_TITLES = {
    "normalisation": "Normalisation, before a one-layer network (the paper's Table I)",
    "projection": "Projection, after warping (the paper's Figure 3)",
    "structure": "Networks and the vote, after warping and PCA (the paper's Table II)",
}


def _variants(preset: str) -> dict[str, dict[str, tuple[Any, ...]]]:
    """By table, the steps of each row."""
    warping, standardise, svm = Warping(), Standardise(), linear_svm()
    networks = {layers: network(preset, layers) for layers in LAYERS}
    pcas = {variance: Pca(variance) for variance in VARIANCES}
    shallow, projected = networks[1], (warping, pcas[0.8])
    return {
        "normalisation": {
            "baseline: mean and variance, linear SVM": (standardise, svm),
            "none": (shallow,),
            "length": (UnitLength(), shallow),
            "mean and variance": (standardise, shallow),
            "two-dimensional warping": (warping, shallow),
        },
        "projection": {
            **{
                f"PCA, {share:.0%} of the variance": (warping, pca, shallow)
                for share, pca in pcas.items()
            },
            "PCA, 80%, then LDA": (*projected, DiscriminantProjection(), standardise, shallow),
            "none": (warping, shallow),
        },
        "structure": {
            **{f"{layers} × 100 units": (*projected, each) for layers, each in networks.items()},
            "linear SVM": (*projected, svm),
            "vote: 1 and 4 layers, SVM": (*projected, Vote((shallow, networks[4], svm))),
        },
    }


def _sections(context: Context) -> list[Section]:
    job, data = context.job, context.material.views[0].data
    candidates: list[Candidate] = []
    positions: dict[str, dict[str, list[int]]] = {}
    for table, variants in _variants(job.preset).items():
        for name, steps in variants.items():
            positions.setdefault(table, {})[name] = [len(candidates)]
            candidates.append(Candidate(name, steps))
    validation = Validation(data, candidates, cross_validation(data, seed=job.seed), "Tables")
    tables = [
        Table(
            name,
            variant_rows(validation, among, name, context.material.classes, job),
            _TITLES[name],
        )
        for name, among in positions.items()
    ]
    return [Section("The paper's tables", "", tables)]


STUDY = Study(lambda job: [], _sections)

"""The table of feature sets. A new set is one new module and one line here."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from edge_agent.errors import InputError
from edge_agent.features.base import FeatureSet

# Named, not imported, so that the agent loads only the sets that its bundles use.
FEATURE_SETS: dict[str, str] = {
    "mfcc": "edge_agent.features.mfcc:Mfcc",
    "lpc": "edge_agent.features.lpc:Lpc",
    "lpcc": "edge_agent.features.lpc:Lpcc",
    "wlpcc": "edge_agent.features.lpc:WeightedLpcc",
    "landmark-raw": "edge_agent.features.landmarks.table:RawLandmarks",
    "landmark": "edge_agent.features.landmarks.table:LandmarkTable",
    "paralinguistic": "edge_agent.features.paralinguistic.table:Paralinguistic",
}


def feature_set(settings: str | Mapping[str, Any]) -> FeatureSet:
    """Builds a set from its name, or from `{"set": name, ...}` with other keys as settings."""
    if isinstance(settings, str):
        settings = {"set": settings}
    name = settings.get("set")
    if not isinstance(name, str) or name not in FEATURE_SETS:
        raise InputError(f"Unknown feature set {name!r}: choose from {', '.join(FEATURE_SETS)}")
    kind: type[FeatureSet] = resolve_name(FEATURE_SETS[name])
    try:
        options = kind.options_type.model_validate(dict(settings))
    except ValidationError as error:
        raise InputError(f"Feature set {name}: {_first_problem(error, kind)}") from None
    return kind(options)


def _first_problem(error: ValidationError, kind: type[FeatureSet]) -> str:
    problem = error.errors()[0]
    if not problem["loc"]:
        return problem["msg"].removeprefix("Value error, ")
    key = problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        return f"unknown setting {key!r}; it has {', '.join(kind.options_type.model_fields)}"
    return f"{key} = {problem['input']!r}: {problem['msg']}"

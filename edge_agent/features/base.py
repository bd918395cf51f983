"""What every feature set offers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from edge_agent.audio import Samples
from edge_agent.errors import InputError
from edge_agent.features import Unusable

Row = NDArray[np.float64]


def as_mono(samples: Samples) -> Samples:
    samples = np.asarray(samples, np.float32, order="C")
    if samples.ndim != 1:
        raise InputError(f"Expected mono samples, not an array of shape {samples.shape}")
    return samples


class Options(BaseModel):
    """A feature set's settings. Each set adds its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    set: str
    version: Literal[1] = 1
    """Stored in bundles, so that a model is never fed features of another definition."""


class FeatureSet(ABC):
    """Describes a recording as one row of numbers."""

    options_type: ClassVar[type[Options]] = Options

    names: tuple[str, ...]
    """The name of each column."""

    counts: tuple[str, ...] = ()
    """The names of the columns that hold whole numbers, which oversampling must round."""

    def __init__(self, options: Options) -> None:
        self._options = options

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, defaults too, as JSON values. `feature_set(settings)` rebuilds the set."""
        return self._options.model_dump(mode="json")

    def extract(self, samples: Samples) -> Row:
        """One finite value for each of `names`. Raises `Unusable` if the clip has none."""
        samples = as_mono(samples)
        if not np.isfinite(samples).all():
            raise Unusable("the recording holds samples that are not numbers")
        if not len(samples) or samples.min() == samples.max():
            raise Unusable("the recording is silent")
        return self._describe(samples)

    @abstractmethod
    def _describe(self, samples: Samples) -> Row: ...

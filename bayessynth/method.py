"""What a synthesis method is: settings -> fit -> fitted -> draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayessynth.errors import BayessynthError, unknown
from bayessynth.transform import TRANSFORMS, Transform

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type QuantileFunction = Callable[[Floats], Floats]

# Field metadata for real data that a fit holds in memory. Saving drops it, so it loads as None.
CONFIDENTIAL = {"saved": False}


@runtime_checkable
class FittedMethod(Protocol):
    def draw(self, X: pd.DataFrame, rng: np.random.Generator) -> NDArray[Any]:
        """One value for each row of X."""


@runtime_checkable
class Method(Protocol):
    def fit(self, y: pd.Series, X: pd.DataFrame, rng: np.random.Generator) -> FittedMethod:
        """Learn y from X.

        y is float or categorical and has no missing values. Each column of X is float or
        categorical, and may have some; `X.attrs["kept"]` names those that stay real in a copy (in
        a panel, those that stay with a unit, which has up to `X.attrs["rows_a_unit"]` rows).
        A weighted survey also passes `weights=`, with mean 1.
        """


class FittedQuantiles(FittedMethod, Protocol):
    """What a fitted method adds so that its draws can be bounded, stratified and calibrated."""

    @property
    def transform(self) -> Transform:
        """The scale on which it models."""

    def quantiles(self, X: pd.DataFrame, rng: np.random.Generator) -> QuantileFunction:
        """The rows' quantile functions under one draw of the parameters.

        The result maps probabilities of shape (..., len(X)) to values in y's units.
        """


@dataclass(frozen=True, kw_only=True)
class ColumnSettings:
    """The settings that `Gamlss` and `Cart` share.

    transform     the modelling scale: "auto", "log", "asinh" or "none"
    raw           the published draw, unprotected: the posterior predictive, or real donor values
    calibrate     False keeps the bounds on a draw and drops the map onto the real distribution
    predictors    the columns to learn from; by default all kept and earlier ones but identifiers
    codes         numbers that are labels and not amounts, such as -8
    nonpositive   "drop" leaves zeros and negatives out of the fit, as the published study did
    max_near      caps the probability that a draw lands within `near_percent` of any one value
    """

    transform: str = "auto"
    raw: bool = False
    calibrate: bool = True
    predictors: Sequence[str] | None = None
    codes: Sequence[float] = ()
    nonpositive: str = "model"
    max_near: float | None = None
    near_percent: float = 5.0

    @property
    def support(self) -> str:
        """The values that the method can model: "real", "positive" or "count"."""
        return "real"

    @property
    def steady(self) -> bool:
        """Whether each copy may be held to the real distribution, which removes variance between copies."""
        return True

    def check(self, X: pd.DataFrame) -> None:
        """Refuses predictors that these settings cannot work with, before any slow work."""

    def __post_init__(self) -> None:
        if self.transform not in ("auto", *TRANSFORMS):
            raise unknown("transform", self.transform, ("auto", *TRANSFORMS))
        if self.nonpositive not in ("model", "drop"):
            raise unknown("value of nonpositive", self.nonpositive, ("model", "drop"))
        if self.max_near is not None and not 0.01 <= self.max_near <= 1:
            raise BayessynthError(f"max_near is a probability from 0.01 to 1, not {self.max_near!r}.")
        if self.max_near is not None and self.raw:
            raise BayessynthError("max_near protects a draw and raw=True leaves it unprotected: choose one.")
        if not 0 < self.near_percent <= 50:
            raise BayessynthError(f"near_percent must be above 0 and at most 50, not {self.near_percent!r}.")
        if isinstance(self.predictors, str):
            raise BayessynthError(f"predictors is a list of columns: write [{self.predictors!r}].")
        if self.predictors is not None:
            object.__setattr__(self, "predictors", tuple(self.predictors))
        try:
            object.__setattr__(self, "codes", tuple(float(code) for code in self.codes))
        except (TypeError, ValueError):
            raise BayessynthError(f"codes is a list of numbers such as [-8], not {self.codes!r}.") from None

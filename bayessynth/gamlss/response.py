"""The response as the likelihood sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.variables import coarse
from bayessynth.method import Floats
from bayessynth.transform import Transform

FINEST = 0.001  # resolution, in spreads of the response


@dataclass(frozen=True)
class Observations:
    """The real data of a fit."""

    y: Floats
    X: pd.DataFrame
    weights: Floats
    transform: Transform
    support: str
    resolution: float = FINEST

    @cached_property
    def scores(self) -> Floats:
        """y on the modelling scale, with its ties broken."""
        scores = self.transform.forward(self.y)
        if self.support == "positive":
            return np.exp(_blur(np.log(scores), self.resolution))
        return scores if self.support == "count" else _blur(scores, self.resolution)

    @property
    def size(self) -> tuple[float, float]:
        """The rough centre and spread from which the default priors take their units."""
        scores = (
            self.scores if self.support == "real" else np.log(self.scores + (self.support == "count") / 2)
        )
        return coarse(float(np.median(scores)), _spread(scores))


def observe(
    y: pd.Series, X: pd.DataFrame, weights: Floats | None, family: type[Family], transform: Transform
) -> Observations:
    values = amounts(y)
    if len(X) != len(values):
        raise BayessynthError(f"{y.name!r} has {len(values)} rows and its predictors have {len(X)}.")
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape != values.shape or not (
        np.isfinite(weights).all() and weights.min() >= 0 < weights.max()
    ):
        raise BayessynthError("Weights are one finite number for each row, none negative and not all zero.")
    if transform.name == "log" and (count := (values <= 0).sum()):
        raise BayessynthError(f'{y.name!r} has {count} values without a logarithm: use transform="asinh".')
    if count := (~family.supports(values)).sum():
        needed = "whole numbers from zero up" if family.support == "count" else "positive values"
        raise BayessynthError(f"{family.__name__} needs {needed}, and {y.name!r} has {count} others.")
    return Observations(values, X, weights / weights.mean(), transform, family.support)


def amounts(y: pd.Series) -> Floats:
    if not pd.api.types.is_numeric_dtype(y):
        raise BayessynthError(f"A GAMLSS models numbers, and {y.name!r} holds categories: use Cart.")
    values: Floats = y.to_numpy(float, na_value=np.nan)
    if len(values) < 2 or not np.isfinite(values).all():
        raise BayessynthError(f"A GAMLSS needs at least two values of {y.name!r}, none missing or infinite.")
    return values


def _spread(scores: Floats) -> float:
    """The standard deviation of a normal sample, and not swayed by the tails of any other."""
    return float(np.ptp(np.quantile(scores, [0.1, 0.9])) / 2.56 or scores.std() or 1.0)


def _blur(scores: Floats, resolution: float) -> Floats:
    """Spreads each tie by a width that grows with its share of the rows, and all values by `resolution`.

    A density can pile up without limit on tied values, or on an exact function of a predictor, and
    then there is no posterior to sample. The noise is the same on every call.
    """
    _, tie, counts = np.unique(scores, return_inverse=True, return_counts=True)
    width = _spread(scores) * np.maximum((counts[tie] - 1) / len(scores), resolution)
    return scores + width * np.random.default_rng(7919).standard_normal(len(scores))

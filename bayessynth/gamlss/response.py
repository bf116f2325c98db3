"""The response as the likelihood sees it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.variables import coarse
from bayessynth.method import Floats
from bayessynth.transform import Transform

RESOLUTION = 1e-3  # in spreads of the response


@dataclass(frozen=True)
class Observations:
    """The real data of a fit. `scores` is y on the modelling scale, with its ties broken."""

    y: Floats
    scores: Floats
    X: pd.DataFrame
    weights: Floats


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
    scores = transform.forward(values)
    if count := (~family.supports(scores)).sum():
        needed = "whole numbers from zero up" if family.support == "count" else "positive values"
        raise BayessynthError(f"{family.__name__} needs {needed}, and {y.name!r} has {count} others.")
    if family.support == "real":
        scores = _blur(scores)
    elif family.support == "positive":
        scores = np.exp(_blur(np.log(scores)))
    return Observations(values, scores, X, weights / weights.mean())


def amounts(y: pd.Series) -> Floats:
    if not pd.api.types.is_numeric_dtype(y):
        raise BayessynthError(f"A GAMLSS models numbers, and {y.name!r} holds categories: use Cart.")
    values: Floats = y.to_numpy(float, na_value=np.nan)
    if len(values) < 2 or not np.isfinite(values).all():
        raise BayessynthError(f"A GAMLSS needs at least two values of {y.name!r}, none missing or infinite.")
    return values


def rough_size(scores: Floats, family: type[Family]) -> tuple[float, float]:
    """The centre and spread from which the default priors take their units."""
    if family.support != "real":
        scores = np.log(scores + 0.5 * (family.support == "count"))
    return coarse(float(np.median(scores)), _spread(scores))


def _spread(scores: Floats) -> float:
    """The standard deviation of a normal sample, and not swayed by the tails of any other."""
    return float(np.ptp(np.quantile(scores, [0.1, 0.9])) / 2.56 or scores.std() or 1.0)


def _blur(scores: Floats) -> Floats:
    """Spreads each tie by a width that grows with its share of the rows, and all values by RESOLUTION.

    A density can pile up without limit on tied values, or on an exact function of a predictor, and
    then there is no posterior to sample. The noise is the same on every call.
    """
    _, tie, counts = np.unique(scores, return_inverse=True, return_counts=True)
    width = _spread(scores) * np.maximum((counts[tie] - 1) / len(scores), RESOLUTION)
    return scores + width * np.random.default_rng(7919).standard_normal(len(scores))

"""The rows and draws that a check looks at, so that its cost does not grow with the table."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.method import Floats, Ints

MOST_ROWS = 5000
CELLS = 250_000  # of a rows-by-draws array held at one time


def checked_rows(fitted: FittedGamlss) -> Ints:
    """Positions of the rows that have weight, or of a random MOST_ROWS of them: the same on every call."""
    rows = np.flatnonzero(fitted.observed.weights)
    return np.sort(np.random.default_rng(0).choice(rows, min(len(rows), MOST_ROWS), replace=False))


def spaced_draws(fitted: FittedGamlss, most: int) -> Ints:
    total = len(fitted.draws)
    return np.linspace(0, total - 1, min(most, total)).astype(np.intp)


def chunks(items: Ints, cells_each: int) -> list[Ints]:
    step = max(1, CELLS // cells_each)
    return [items[start : start + step] for start in range(0, len(items), step)]


def effective_rows(weights: Floats) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weighted_quantiles(values: Floats, levels: ArrayLike, weights: Floats) -> Floats:
    """Along the last axis, which the levels replace."""
    found = np.quantile(values, np.asarray(levels, float), axis=-1, weights=weights, method="inverted_cdf")
    return np.asarray(np.moveaxis(found, 0, -1))


def once_per_fit[T](compute: Callable[[FittedGamlss], T]) -> Callable[[FittedGamlss], T]:
    """Verdicts and figures share a result for as long as its fit lives."""
    results: WeakKeyDictionary[FittedGamlss, T] = WeakKeyDictionary()

    @wraps(compute)
    def shared(fitted: FittedGamlss) -> T:
        if fitted not in results:
            results[fitted] = compute(fitted)
        return results[fitted]

    return shared

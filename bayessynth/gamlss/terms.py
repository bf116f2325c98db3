"""The three kinds of term. Each turns coefficients of shape (draws, size) into effects (draws, rows)."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from bayessynth.gamlss.formula import Term, Variable
from bayessynth.gamlss.variables import Factor, Number, is_factor, labels, outward, positions
from bayessynth.method import Floats


@dataclass(frozen=True)
class Linear:
    """Unpenalised columns: the intercept, a slope, a factor or an interaction."""

    parts: tuple[Number | Factor, ...]

    @classmethod
    def learn(cls, term: Term, X: pd.DataFrame, reach: float) -> "Linear":
        return cls(
            tuple(
                Factor.learn(v, X) if is_factor(v, X) else Number.learn(v, X, reach) for v in term.variables
            )
        )

    @property
    def codings(self) -> list[tuple[tuple[str, float, float], ...]]:
        """For each column, the name, centre and spread of the variables multiplied in it."""
        return list(product(*(part.coding for part in self.parts)))

    @property
    def names(self) -> list[str]:
        return [":".join(name for name, _, _ in coding) or "Intercept" for coding in self.codings]

    @property
    def units(self) -> Floats:
        """What a coefficient in the covariates' own units is multiplied by to be a standardised one."""
        return np.array([prod(spread for _, _, spread in coding) for coding in self.codings], dtype=float)

    def effect(self, X: pd.DataFrame, coefficients: Floats) -> Floats:
        columns = np.ones((1, len(X)))
        for part in self.parts:
            more = part.columns(X)
            columns = (columns[:, None] * more).reshape(len(columns) * len(more), len(X))
        return np.einsum("dc,cr->dr", coefficients, columns)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Smooth:
    """What a cubic P-spline adds to its straight line. It stays level beyond its knots.

    The basis is rotated so that the penalty becomes independent normal coefficients, and scaled so
    that their standard deviation is the typical size of the curve over the fitted rows.
    """

    number: Number
    low: float
    high: float
    basis: Floats  # B-spline coefficients of each basis function

    @classmethod
    def learn(cls, term: Term, X: pd.DataFrame) -> "Smooth":
        number = Number.learn(term.variables[0], X)
        x = np.sort(number.standardised(X))
        trim = min(len(x) // 10, 2 + len(x) // 1500, 30)  # stray records get no knots of their own
        low, high = outward(x[trim : len(x) - trim])
        splines = _splines(x[:: len(x) // 20_000 + 1], low, high, np.eye(term.k))
        line = np.vander(np.arange(term.k), 2).astype(float)
        basis = np.linalg.pinv(np.diff(np.eye(term.k), 2, axis=0))
        basis -= line @ np.linalg.lstsq(splines @ line, splines @ basis)[0]
        _, sizes, rotation = np.linalg.svd(splines @ basis / np.sqrt(len(splines)), full_matrices=False)
        return cls(number, low, high, basis @ rotation[sizes > 1e-8].T / max(np.hypot.reduce(sizes), 1e-8))

    @property
    def names(self) -> list[str]:
        return [f"s({self.number.variable})[{index}]" for index in range(self.basis.shape[1])]

    def effect(self, X: pd.DataFrame, coefficients: Floats) -> Floats:
        return _splines(self.number.standardised(X), self.low, self.high, self.basis @ coefficients.T).T


def _splines(x: Floats, low: float, high: float, coefficients: Floats) -> Floats:
    from scipy.interpolate import BSpline

    k = len(coefficients)
    knots = low + (high - low) / (k - 3) * np.arange(-3, k + 1)
    return np.asarray(BSpline(knots, coefficients, 3)(np.clip(x, low, high)))


@dataclass(frozen=True)
class Group:
    """Partially pooled effects, one for each level."""

    variable: Variable
    levels: tuple[str, ...]

    @classmethod
    def learn(cls, term: Term, X: pd.DataFrame) -> "Group":
        return cls(term.variables[0], tuple(labels(term.variables[0], X)[1]))

    @property
    def names(self) -> list[str]:
        return [f"re({self.variable})[{level}]" for level in self.levels]

    def effect(
        self, X: pd.DataFrame, coefficients: Floats, sd: Floats, rng: np.random.Generator | None
    ) -> Floats:
        """Each unseen level gets a draw from the group distribution, or without `rng` its mean."""
        codes, unseen = positions(self.variable, X, self.levels)
        size = (len(coefficients), unseen)
        fresh = np.zeros(size) if rng is None else sd[:, None] * rng.standard_normal(size)
        return np.hstack([coefficients, fresh])[:, codes]

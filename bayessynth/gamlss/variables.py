"""A formula's variables, read from a table and coded as numbers.

The constants kept here are rounded coarsely, because a predictor may be confidential too.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, unknown
from bayessynth.gamlss.formula import Variable
from bayessynth.method import Floats, Ints
from bayessynth.table import MISSING_LEVEL


def is_number(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def is_factor(variable: Variable, X: pd.DataFrame) -> bool:
    return variable.function == "factor" or not (variable.function or is_number(column_of(variable, X)))


def column_of(variable: Variable, X: pd.DataFrame) -> pd.Series:
    if variable.column not in X.columns:
        raise unknown("predictor", variable.column, X.columns)
    return X[variable.column]


def numbers(variable: Variable, X: pd.DataFrame) -> Floats:
    """The variable's values: NaN where missing, and -inf below the domain of log or sqrt."""
    column = column_of(variable, X)
    if variable.function == "missing":
        return np.where(column.isna(), 1.0, 0.0)
    if not is_number(column) and column.notna().any():
        raise BayessynthError(
            f"{variable} needs numbers, and the column {variable.column!r} holds categories."
        )
    values: Floats = column.to_numpy(float, na_value=np.nan) / variable.unit
    if variable.function == "zero":
        return np.where(values == 0, 1.0, 0.0)
    function = {"log": np.log, "sqrt": np.sqrt, "asinh": np.arcsinh}.get(variable.function, np.positive)
    with np.errstate(all="ignore"):
        result = function(values)
    return np.where(np.isnan(result) & ~np.isnan(values), -np.inf, result)


def labels(variable: Variable, X: pd.DataFrame) -> tuple[Ints, list[str]]:
    """Each row's position among the levels that occur, and those levels as text."""
    column = column_of(variable, X)
    codes, levels = pd.factorize(column, sort=True)
    names = [f"{level:.15g}" if is_number(column) else str(level) for level in levels]
    if (codes < 0).any():
        return np.where(codes < 0, len(names), codes), [*names, MISSING_LEVEL]
    return codes, names


def positions(variable: Variable, X: pd.DataFrame, levels: tuple[str, ...]) -> tuple[Ints, int]:
    """Each row's position in `levels`, with unseen levels numbered on from there, and how many those are."""
    codes, names = labels(variable, X)
    order = {name: position for position, name in enumerate(levels)}
    found = np.array([order.setdefault(name, len(order)) for name in names], dtype=np.intp)
    return found[codes], len(order) - len(levels)


def coarse(centre: float, spread: float) -> tuple[float, float]:
    """A centre and a spread rounded so far that they tell nothing about one record."""
    spread = float(2 ** (np.round(2 * np.log2(spread) - 0.5) / 2 + 0.25))
    return float((np.floor(4 * centre / spread) + 0.5) * spread / 4), spread


@dataclass(frozen=True)
class Number:
    """A standardised number. It is held within `low` and `high`, and counts as average where missing."""

    variable: Variable
    centre: float
    spread: float
    low: float
    high: float

    @classmethod
    def learn(cls, variable: Variable, X: pd.DataFrame, reach: float = 0.0) -> "Number":
        """`reach` is the share of the fitted range by which new rows may go beyond it."""
        values = numbers(variable, X)
        values = values[np.isfinite(values)]
        if len(values) == 0 or np.ptp(values) <= 1e-12 * np.abs(values).max():
            return cls(variable, 0.0, 1.0, 0.0, 0.0)  # a constant says nothing, so it has no effect
        centre, spread = coarse(values.mean(), values.std())
        if variable.function in ("zero", "missing"):
            spread = 1.0
        low, high = outward((values - centre) / spread)
        return cls(variable, centre, spread, low - reach * (high - low), high + reach * (high - low))

    @property
    def coding(self) -> list[tuple[str, float, float]]:
        """The name, centre and spread of each column."""
        return [(str(self.variable), self.centre, self.spread)] if self.low < self.high else []

    def standardised(self, X: pd.DataFrame) -> Floats:
        values = (numbers(self.variable, X) - self.centre) / self.spread
        return np.nan_to_num(np.clip(values, self.low, self.high))

    def columns(self, X: pd.DataFrame) -> Floats:
        return self.standardised(X)[None][: len(self.coding)]


def outward(standardised: Floats) -> tuple[float, float]:
    """The range of standardised values, widened to the next half."""
    return float(np.ceil(2 * standardised.min() - 1) / 2), float(np.floor(2 * standardised.max() + 1) / 2)


@dataclass(frozen=True)
class Factor:
    """Centred contrasts with the first level. An unseen level counts as the average of the others."""

    variable: Variable
    levels: tuple[str, ...]
    shares: Floats

    @classmethod
    def learn(cls, variable: Variable, X: pd.DataFrame) -> "Factor":
        codes, levels = labels(variable, X)
        return cls(variable, tuple(levels), np.round(np.bincount(codes) / len(codes), 2))

    @property
    def coding(self) -> list[tuple[str, float, float]]:
        pairs = zip(self.levels[1:], self.shares[1:], strict=True)
        return [(f"{self.variable}[{level}]", float(share), 1.0) for level, share in pairs]

    def columns(self, X: pd.DataFrame) -> Floats:
        codes, unseen = positions(self.variable, X, self.levels)
        contrasts = (np.eye(len(self.levels)) - self.shares[:, None])[1:]
        return np.pad(contrasts, ((0, 0), (0, unseen)))[:, codes]

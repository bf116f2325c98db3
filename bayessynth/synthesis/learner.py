"""Fitting one method to one set of rows, so that no level of a predictor singles out a firm."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import FittedGamlss
from bayessynth.method import FittedMethod, FittedQuantiles, Method, QuantileFunction
from bayessynth.synthesis.rows import Draw, Rows, count_firms
from bayessynth.synthesis.seeds import stream_for

log = logging.getLogger("bayessynth")

FEWEST_IN_LEVEL = 3
POOLED = "(rare)"


@dataclass(frozen=True)
class Model:
    """A fitted method, with the predictors that it takes and the levels that were pooled."""

    label: str
    fitted: FittedMethod
    predictors: tuple[str, ...]
    pooled: dict[str, dict[str, str]]

    def quantiles(self, rows: Rows, draw: Draw) -> QuantileFunction:
        return cast(FittedQuantiles, self.fitted).quantiles(self._prepare(rows), draw.shared(self.label))

    def draw(self, rows: Rows, draw: Draw) -> NDArray[Any]:
        values = np.asarray(self.fitted.draw(self._prepare(rows), draw.rng))
        if values.shape != (len(rows),):
            raise BayessynthError(
                f"The method for {self.label} drew an array of shape {values.shape} for {len(rows)} rows."
            )
        return values

    def _prepare(self, rows: Rows) -> pd.DataFrame:
        return _relabel(rows.X[list(self.predictors)], self.pooled)


@dataclass(frozen=True)
class Learner:
    """Fits every model of one synthesis, and collects what the custodian should be told.

    A model's randomness follows its label. A GAMLSS in `reuse` is not sampled again.
    """

    seed: int
    reuse: Mapping[str, FittedGamlss]
    suffix: str = ""
    notes: list[str] = field(default_factory=list)

    def rng(self, label: str) -> np.random.Generator:
        return stream_for(self.seed, label)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def fit(self, label: str, method: Method, y: pd.Series, rows: Rows) -> Model:
        label += self.suffix
        pooled = {
            str(name): merged
            for name, column in rows.X.select_dtypes("category").items()
            if (merged := _rare_levels(column, rows))
        }
        X, y = _relabel(rows.X, pooled), y.set_axis(rows.X.index)
        if rows.units is not None:
            X.attrs["rows_a_unit"] = int(np.bincount(rows.units).max())
        survey = {"weights": rows.weights / rows.weights.mean()} if np.ptp(rows.weights) else {}
        if label in self.reuse:
            fitted: FittedMethod = self.reuse[label].with_data(y, X, **survey)
        else:
            fitted = method.fit(y, X, self.rng(label), **survey)
        if isinstance(fitted, FittedGamlss) and fitted.retreated:
            self.note(f"{label}: the GAMLSS was hard to sample. {fitted.diagnostics.note}")
        return Model(label, fitted, tuple(X.columns), pooled)


def _rare_levels(column: pd.Series, rows: Rows) -> dict[str, str]:
    """Levels of one or two firms, each with the level that it joins."""
    levels = column.cat.categories
    firms = count_firms(np.asarray(column.cat.codes, np.intp), rows.units, len(levels))
    rare = (firms > 0) & (firms < FEWEST_IN_LEVEL)
    return dict.fromkeys(
        levels[rare], POOLED if firms[rare].sum() >= FEWEST_IN_LEVEL else levels[int(firms.argmax())]
    )


def _relabel(X: pd.DataFrame, pooled: dict[str, dict[str, str]]) -> pd.DataFrame:
    X = X.copy(deep=False)
    for name, merged in pooled.items():
        codes, levels = pd.factorize(pd.Index([merged.get(level, level) for level in X[name].cat.categories]))
        X[name] = pd.Categorical.from_codes(codes[X[name].cat.codes], levels)
    return X

"""Drawing a class for each row, with the classes in their real proportions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.method import ColumnSettings, Floats, Ints, Method, QuantileFunction
from bayessynth.synthesis.learner import Learner, Model
from bayessynth.synthesis.rows import Draw, Rows, stratified_uniforms

ROUNDS = 30
ROUND_BUDGET = 300_000  # proposals; a large table is near its shares from the start


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    shares: Floats
    model: Model | None  # none when there is only one class
    calibrated: bool

    @classmethod
    def fit(cls, label: str, method: Method, y: pd.Series, rows: Rows, learner: Learner) -> Self:
        names = tuple(y.cat.categories)
        shares = shares_of(np.asarray(y.cat.codes, np.intp), rows.weights, len(names))
        model = learner.fit(label, method, y, rows) if np.count_nonzero(shares) > 1 else None
        calibrated = (
            isinstance(method, ColumnSettings) and method.calibrate and method.steady and not method.raw
        )
        return cls(names, shares, model, calibrated)

    def draw(self, rows: Rows, draw: Draw, shares: Floats | None = None) -> Ints:
        """Positions in `names`. `shares` replaces those of the whole table."""
        if self.model is None or not len(rows):
            return np.full(len(rows), self.shares.argmax())
        if not self.calibrated:
            labels = self.model.draw(rows, draw)
            drawn = pd.Index(self.names).get_indexer(pd.Index(labels))
            if (drawn < 0).any():
                raise BayessynthError(
                    f"The method for {self.model.label} drew {labels[drawn < 0][0]!r}: no such level."
                )
            return drawn
        quantiles = self.model.quantiles(rows, draw)
        drawn = quantiles(stratified_uniforms(quantiles(np.full(len(rows), 0.5)), draw.rng)).astype(np.intp)
        if draw.whole:
            _match_shares(drawn, quantiles, self.shares if shares is None else shares, rows.weights, draw.rng)
        return drawn


def shares_of(classes: Ints, weights: Floats, count: int) -> Floats:
    return np.asarray(np.bincount(classes, weights, count) / weights.sum())


def _match_shares(
    drawn: Ints, quantiles: QuantileFunction, shares: Floats, weights: Floats, rng: np.random.Generator
) -> None:
    """Moves rows from classes with too many to classes with too few, in place.

    A row moves only to a class that it has just drawn, so it never gets one that its leaf rules out.
    The commonest class always has room, and so links classes that share no leaf.
    """
    for _ in range(int(np.clip(ROUND_BUDGET // len(drawn), 2, ROUNDS))):
        surplus = np.bincount(drawn, weights, len(shares)) - shares * weights.sum()
        over = surplus[drawn] > weights / 2
        if not over.any():
            return
        proposed = quantiles(rng.random(len(drawn))).astype(np.intp)
        lack = np.where(np.arange(len(shares)) == shares.argmax(), np.inf, -surplus)
        movers = rng.permutation(np.flatnonzero(over & (proposed != drawn) & (lack[proposed] > weights / 2)))
        for classes, room in ((drawn, surplus), (proposed, lack)):
            movers = movers[np.argsort(classes[movers], kind="stable")]
            before = np.cumsum(weights[movers]) - weights[movers]
            before -= before[np.searchsorted(classes[movers], classes[movers])]
            movers = rng.permutation(movers[before + weights[movers] / 2 < room[classes[movers]]])
        drawn[movers] = proposed[movers]

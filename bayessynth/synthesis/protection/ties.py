"""Calibration of a column's rank correlations with its numeric predictors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.method import Floats
from bayessynth.synthesis.rows import Rows
from bayessynth.transform import weighted_ranks

ROWS_A_PREDICTOR = 100  # so that no slope rests on a few records
MOST_PREDICTORS = 10
MOST_ROWS = 50_000
STEPS = 5


@dataclass(frozen=True)
class Ties:
    """A small shift of each row's draw, linear in its predictors' ranks.

    Trees flatten a trend, and a family that does not fit can bend one. The shift takes up what is left.
    """

    knots: dict[str, Floats]  # for each predictor, rows of values and of their centred ranks
    slopes: Floats

    @classmethod
    def fit(cls, real: Floats, drawn: Floats, rows: Rows, rng: np.random.Generator) -> Self:
        """`drawn` holds several copies of the rows, on the modelling scale."""
        some = rng.permutation(len(rows))[:MOST_ROWS]
        real, drawn, rows = real[some], drawn[:, some], rows.take(some)
        most = min(len(rows) // ROWS_A_PREDICTOR, MOST_PREDICTORS)
        knots = {str(name): _knots(column) for name, column in rows.X.select_dtypes(float).items() if most}
        if not knots:
            return cls({}, np.empty(0))
        ranks, root = _ranks(knots, rows.X), np.sqrt(rows.weights / rows.weights.sum())
        wanted = _shares(real[None], rows.weights)
        worst = np.argsort(-np.abs((wanted - _shares(drawn, rows.weights)) * root**2 @ ranks))[:most]
        ranks, names = ranks[:, worst], list(knots)
        solver = np.linalg.pinv(ranks * root[:, None], rcond=0.03)
        # Newton's steps. A shift of about twice the interquartile range crosses all ranks.
        slopes = np.zeros(len(worst))
        for _ in range(STEPS):
            shifted = drawn + ranks @ slopes
            reach = 2 * np.ptp(np.quantile(shifted, [0.25, 0.75]))
            slopes += reach * solver @ (root * (wanted - _shares(shifted, rows.weights)))
        return cls({names[each]: knots[names[each]] for each in worst}, slopes)

    def shift(self, rows: Rows) -> Floats:
        return _ranks(self.knots, rows.X) @ self.slopes if self.knots else np.zeros(len(rows))


def _knots(column: pd.Series) -> Floats:
    """Means of twentieths, since a predictor may be confidential too."""
    values = np.sort(column.dropna().to_numpy())
    if len(values) < ROWS_A_PREDICTOR:
        return np.zeros((2, 1))
    blocks = np.array_split(values, min(20, len(values) // 20))
    means, which = np.unique([block.mean() for block in blocks], return_inverse=True)
    ranks = (np.arange(len(blocks)) + 0.5) / len(blocks) - 0.5
    return np.array([means, np.bincount(which, ranks) / np.bincount(which)])


def _ranks(knots: dict[str, Floats], X: pd.DataFrame) -> Floats:
    return np.nan_to_num(np.column_stack([np.interp(X[name], *each) for name, each in knots.items()]))


def _shares(copies: Floats, weights: Floats) -> Floats:
    """For each row, the weighted share of values below its own, averaged over the copies."""
    ranks = weighted_ranks(copies.ravel(), np.tile(weights, len(copies)))
    return np.asarray(ranks.reshape(copies.shape).mean(axis=0))

"""Donor CART on the same table, from which the sign-off takes its default limits.

It is the established method, so a release should be as faithful and give less away. It is fixed
here, apart from the package's own CART, so that a change to a method cannot move the limits.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayessynth.evaluation.amounts import AROUND, known, mean
from bayessynth.evaluation.encoding import Encoded
from bayessynth.evaluation.grouping import cell_numbers
from bayessynth.evaluation.holdout import Z, random_half
from bayessynth.evaluation.risk import Intruder
from bayessynth.evaluation.utility import marginal_gaps
from bayessynth.method import Floats, Mask

LEAF = 5
MAX_CLASSES = 50


class Yardstick:
    """`rows` is the length of a fully synthetic copy, or None for a draw for each real record."""

    def __init__(self, intruder: Intruder, predictors: Sequence[str], rows: int | None) -> None:
        self._intruder, self._predictors, self._rows = intruder, predictors, rows
        self._real, self._target = intruder.setting.real, intruder.target

    def _copies(self, fitted: Mask) -> list[Encoded]:
        real, rng = self._real, np.random.default_rng(0)
        leaves = self._leaves(fitted)
        order = np.flatnonzero(fitted)[np.argsort(leaves[fitted], kind="stable")]
        first, last = np.searchsorted(leaves[order], leaves), np.searchsorted(leaves[order], leaves, "right")
        copies = []
        for _ in range(int(np.clip(200_000 // len(real), 3, 20))):  # a long table needs few copies
            rows = slice(None) if self._rows is None else rng.integers(len(real), size=self._rows)
            columns = {name: real[name][rows] for name in self._predictors}
            columns[self._target] = real[self._target][order[rng.integers(first[rows], last[rows])]]
            copies.append(
                Encoded(columns, real.weights[rows] * real.weights.sum() / real.weights[rows].sum())
            )
        return copies

    def _leaves(self, fitted: Mask) -> Floats:
        from sklearn.tree import DecisionTreeRegressor

        real, labels = self._real, self._intruder.setting.encoder.labels
        if self._target in labels:  # squared error on the commonest classes' indicators is Gini's
            classes = cell_numbers([real[self._target]], len(real))
            response = 1.0 * (classes[:, None] == np.argsort(-np.bincount(classes))[:MAX_CLASSES])
        else:
            response = real[self._target][:, None]
        rows = fitted & ~np.isnan(response[:, 0])
        rows = rows if rows.any() else fitted
        response = np.nan_to_num(response)

        def feature(name: str) -> Floats:
            if name not in labels:
                return real[name]
            cells = cell_numbers([real[name]], len(real))
            return (np.bincount(cells, response[:, 0] * rows) / np.maximum(np.bincount(cells, rows), 1))[
                cells
            ]

        features = np.column_stack([feature(name) for name in self._predictors]).clip(-1e38, 1e38)
        tree = DecisionTreeRegressor(min_samples_leaf=LEAF, random_state=0).fit(
            features[rows], response[rows]
        )
        return np.asarray(tree.apply(features), float)

    def _near(self, copies: Sequence[Encoded]) -> Floats:
        """Each record's share of near values: in its own row, or else among the rows with its keys."""
        intruder = self._intruder
        if self._rows is None and intruder.amounts:
            near = [intruder.amounts.near(each) for each in intruder.draws(copies)]
        else:
            aligned = self._rows is None
            scores = (intruder.value_scores(copy, intruder.keys(copy), aligned)[0] for copy in copies)
            near = [each["near" if aligned else "near_keys"] for each in scores]
        return np.asarray(np.mean(near, axis=0))

    @cached_property
    def figures(self) -> dict[str, float]:
        """Shares, under the names of the thresholds."""
        copies = self._copies(np.ones(len(self._real), bool))
        near = self._near(copies)
        rate, count = mean(near), len(known(near)) or 1
        # With coarse keys donor CART is as safe as anything, and one copy's noise would decide.
        figures = {"near": rate + Z * np.sqrt(rate * (1 - rate) / count)}
        if amounts := self._intruder.amounts:
            gaps = [marginal_gaps(self._intruder.setting, copy, self._target) for copy in copies]
            figures["ks"] = float(np.median([each["KS"] for each in gaps]))
            figures["total"] = float(np.abs([each["total_error"] for each in gaps]).max()) / 100
            figures["largest"] = mean(amounts.among_largest(near))
            if self._rows is None:
                scores = amounts.over_copies(self._intruder.draws(copies))
                # A good model may beat donor CART at these, so the limit is halfway from it to certainty.
                figures |= {name: (1 + mean(scores[name])) / 2 for name in AROUND}
        return figures

    @cached_property
    def own_near(self) -> float:
        inside = random_half(len(self._real), 0)
        near = self._near(self._copies(inside))
        return mean(near[inside]) - mean(near[~inside])

"""One tree, grown by scikit-learn and kept as plain arrays so that it saves without pickle."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayessynth.method import Floats, Ints

# Splits are searched on at most this many rows. Every row still fills the leaves.
SEARCH_ROWS = 20_000


@dataclass(frozen=True)
class Features:
    """Predictors as a matrix with one row per predictor. A category is its level's number."""

    values: Floats
    level_counts: tuple[int, ...]  # 0 for a numeric predictor

    @classmethod
    def of(cls, X: pd.DataFrame, levels: dict[str, tuple[str, ...] | None]) -> Self:
        """The last number of each category stands for a missing or unseen level."""
        values = np.empty((len(levels), len(X)))
        numeric = np.array([known is None for known in levels.values()], bool)
        values[numeric] = X[list(compress(levels, numeric))].to_numpy(float, na_value=np.nan).T
        for row, (name, known) in enumerate(levels.items()):
            if known is not None:
                column = X[name].astype("category").cat
                numbers = np.append(pd.Index(known).get_indexer(column.categories.astype(str)), -1)
                values[row] = (numbers % (len(known) + 1))[column.codes]
        return cls(values, tuple(0 if known is None else len(known) + 1 for known in levels.values()))

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Ints) -> "Features":
        return Features(self.values[:, rows], self.level_counts)

    def scored(self, level_scores: Floats) -> Floats:
        """The matrix with each level replaced by its score; the scores are laid end to end."""
        values = self.values.copy()
        start = 0
        for row, count in enumerate(self.level_counts):
            if count:
                values[row] = level_scores[start + values[row].astype(np.intp)]
                start += count
        return values


@dataclass(frozen=True)
class Tree:
    """A row goes right when its feature is above the threshold, so missing values go left."""

    level_scores: Floats
    feature: Ints  # negative at a leaf
    threshold: Floats
    children: Ints  # (nodes, 2)

    @classmethod
    def grow(
        cls, features: Features, target: Floats | Ints, weights: Floats, min_leaf: int, seed: int
    ) -> Self:
        """A classification tree for an integer target, and a regression tree for a float one."""
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        scores = [
            _level_scores(row.astype(np.intp), count, target, weights)
            for row, count in zip(features.values, features.level_counts, strict=True)
            if count
        ]
        level_scores = np.concatenate([np.empty(0), *scores])
        if not features.level_counts:
            return cls(level_scores, np.array([-1]), np.zeros(1), np.zeros((1, 2), np.intp))

        rows = np.random.default_rng(seed).permutation(len(features))[:SEARCH_ROWS]
        values = features.take(rows).scored(level_scores)
        values[np.isnan(values)] = -np.inf
        # Ranks, because scikit-learn works in float32 and would merge large neighbouring values.
        distinct, ranks = zip(*(np.unique(row, return_inverse=True) for row in values), strict=True)
        grower = DecisionTreeRegressor if target.dtype.kind == "f" else DecisionTreeClassifier
        grown = (
            grower(min_samples_leaf=min_leaf, random_state=seed)
            .fit(
                np.array(ranks, np.float32).T, _for_splitting(target[rows]), weights[rows], check_input=False
            )
            .tree_
        )
        starts = np.cumsum([0, *map(len, distinct)])
        below = np.where(grown.feature < 0, 0, starts[grown.feature] + grown.threshold.astype(np.intp))
        ladder = np.concatenate([*distinct, [0.0]])
        children = np.column_stack([grown.children_left, grown.children_right])
        return cls(level_scores, grown.feature.copy(), (ladder[below] + ladder[below + 1]) / 2, children)

    def __len__(self) -> int:
        return len(self.feature)

    def apply(self, features: Features) -> Ints:
        """The node in which each row ends."""
        values = features.scored(self.level_scores).ravel()
        children = self.children.ravel()
        ends = np.zeros(len(features), np.intp)
        rows, nodes = np.arange(len(features)), ends.copy()
        while len(rows):
            feature = self.feature[nodes]
            if (arrived := feature < 0).any():
                ends[rows[arrived]] = nodes[arrived]
                rows, nodes, feature = rows[~arrived], nodes[~arrived], feature[~arrived]
            nodes = children[2 * nodes + (values[feature * len(features) + rows] > self.threshold[nodes])]
        return ends


def _for_splitting(target: Floats | Ints) -> NDArray[np.generic]:
    # scikit-learn calls a node pure below a fixed variance, whatever the units.
    return (target - target.mean()) / (target.std() or 1) if target.dtype.kind == "f" else target


def _level_scores(levels: Ints, count: int, target: Floats | Ints, weights: Floats) -> Floats:
    """Puts a category's levels on a line, so that levels with like targets are neighbours.

    A level's score is its mean target, or for classes its place on the first principal axis of the
    class shares. Scores are centred: a level with no rows sits in the middle.
    """
    mass = np.maximum(np.bincount(levels, weights, count), 1e-12)
    if target.dtype.kind == "f":
        return np.bincount(levels, weights * (target - np.average(target, weights=weights)), count) / mass
    from scipy.sparse import coo_array

    table = coo_array((weights, (levels, target)), shape=(count, int(target.max()) + 1)).tocsr()
    by_class = table.T.tocsr()
    axis = np.sin(np.arange(1, table.shape[1] + 1))
    for _ in range(12):  # power iteration; a rough axis orders the levels well enough
        scores = table @ axis / mass
        scores = np.where(mass > 1e-12, scores - np.average(scores, weights=mass), 0)
        axis = by_class @ scores
        axis /= np.linalg.norm(axis) or 1
    return np.asarray(scores)

"""The CART method: its settings and what it fits."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayessynth.cart.folds import Folds
from bayessynth.cart.leaves import Donors, Smoothed
from bayessynth.cart.tree import Features, Tree
from bayessynth.errors import BayessynthError, check_whole
from bayessynth.method import ColumnSettings, Floats, Ints, QuantileFunction
from bayessynth.transform import Transform, choose_transform


@dataclass(frozen=True, kw_only=True)
class Cart(ColumnSettings):
    """Draws from the leaves of trees.

    By default a row's tree has not seen that row, and amounts come from a smooth curve through the
    leaf. With `raw=True` it is the published method: one tree, and a real value from the leaf.

    min_leaf  the fewest records in a leaf
    proper    grow the trees anew for each copy, on a Bayesian bootstrap of the records
    """

    min_leaf: int = 5
    proper: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("min_leaf", self.min_leaf, least=1 if self.raw else 5)

    @property
    def steady(self) -> bool:
        return not self.proper

    def fit(
        self, y: pd.Series, X: pd.DataFrame, rng: np.random.Generator, weights: Floats | None = None
    ) -> "FittedCart":
        levels: dict[str, tuple[str, ...] | None] = dict.fromkeys(X.columns)
        levels |= {str(name): _levels(column) for name, column in X.select_dtypes(exclude="number").items()}
        classes, transform = _levels(y), Transform("none")
        target: Floats | Ints
        if classes is None:
            values = y.to_numpy(float)
            if not self.raw:
                if self.transform == "log" and values.min() <= 0:
                    raise BayessynthError(f"transform='log' needs positive values, and {y.name} has others.")
                transform = choose_transform(values, self.transform)
            target = transform.forward(values)
        else:
            target = np.asarray(y.astype("category").cat.codes, np.intp)
        features = Features.of(X, levels)
        kept = np.flatnonzero(X.columns.isin(X.attrs.get("kept", ())))
        folds = (
            None
            if self.raw or not levels
            else Folds.plan(features.values, kept, X.attrs.get("rows_a_unit", 1), rng)
        )
        records = Records(features, target, np.ones(len(y)) if weights is None else weights, folds)
        source = records if self.proper else records.grow(self, rng)
        return FittedCart(self, levels, classes, transform, source)


@dataclass(frozen=True)
class Forest:
    """One tree for each fold. Their nodes are numbered one tree after another."""

    folds: Folds | None
    trees: tuple[Tree, ...]
    leaves: Donors | Smoothed

    def apply(self, features: Features) -> Ints:
        leaf = np.zeros(len(features), np.intp)
        folds = self.folds.of(features.values) if self.folds else leaf.copy()
        start = 0
        for fold, tree in enumerate(self.trees):
            rows = np.flatnonzero(folds == fold)
            leaf[rows] = start + tree.apply(features.take(rows))
            start += len(tree)
        return leaf


@dataclass(frozen=True)
class Records:
    """What trees are grown from."""

    features: Features
    target: Floats | Ints
    weights: Floats
    folds: Folds | None

    def grow(self, settings: Cart, rng: np.random.Generator) -> Forest:
        everyone = np.arange(len(self.target))
        teachers = (
            [everyone[mask] for mask in self.folds.teachers(self.features, self.target)]
            if self.folds
            else [everyone]
        )

        def grow_tree(rows: Ints, seed: int) -> tuple[Tree, Ints, Ints]:
            min_leaf = settings.min_leaf
            if len(rows) < min_leaf:  # nearly every record fell into one fold: pool them, unsplit
                rows, min_leaf = everyone, len(everyone)
            features = self.features.take(rows)
            tree = Tree.grow(features, self.target[rows], self.weights[rows], min_leaf, seed)
            return tree, rows, tree.apply(features)

        with ThreadPoolExecutor() as threads:
            grown = threads.map(grow_tree, teachers, rng.integers(2**31, size=len(teachers)).tolist())
            trees, rows, nodes = zip(*grown, strict=True)
        starts = np.cumsum([0, *map(len, trees)])
        leaf = np.concatenate([start + each for start, each in zip(starts, nodes, strict=False)])
        donors = np.concatenate(rows)
        kind = Smoothed if self.target.dtype.kind == "f" and not settings.raw else Donors
        return Forest(
            self.folds, trees, kind.fill(leaf, self.target[donors].astype(float), self.weights[donors])
        )

    def bootstrap(self, rng: np.random.Generator) -> "Records":
        return replace(self, weights=self.weights * (rng.standard_exponential(len(self.weights)) + 1e-6))


@dataclass(frozen=True)
class FittedCart:
    settings: Cart
    levels: dict[str, tuple[str, ...] | None]
    classes: tuple[str, ...] | None
    transform: Transform
    source: Forest | Records  # a proper fit keeps its records, to grow from for each copy

    def quantiles(self, X: pd.DataFrame, rng: np.random.Generator) -> QuantileFunction:
        """For a categorical target the quantiles are positions in `classes`."""
        source = self.source
        forest = source if isinstance(source, Forest) else source.bootstrap(rng).grow(self.settings, rng)
        leaf = forest.apply(Features.of(X, self.levels))
        return lambda probabilities: self.transform.inverse(forest.leaves.quantile(leaf, probabilities))

    def draw(self, X: pd.DataFrame, rng: np.random.Generator) -> NDArray[Any]:
        values = self.quantiles(X, rng)(rng.random(len(X)))
        return values if self.classes is None else np.array(self.classes, object)[values.astype(np.intp)]


def _levels(column: pd.Series) -> tuple[str, ...] | None:
    if pd.api.types.is_numeric_dtype(column):
        return None
    return tuple(column.astype("category").cat.categories.astype(str))

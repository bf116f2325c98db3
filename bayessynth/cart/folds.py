"""Cross-fitting: which tree draws for a row, and which trees may learn from it."""

from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_array

from bayessynth.cart.tree import Features
from bayessynth.method import Floats, Ints, Mask

# Records with the same predictors form a cell, and a cell falls into one fold. From FEW records up
# they hide among each other well enough to teach their own tree a smoothed amount. A class is copied
# exactly, so there a cell of under MANY teaches its own tree only if that tree would be lost without it.
FEW, MANY = 10, 100

type Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Folds:
    """A row's fold is a hash of its predictors, so it follows the row into any table, in any order.

    Kept columns alone decide where they single a row out, because its other predictors will be
    synthetic when it is drawn for.
    """

    count: int
    salt: int
    kept: Ints
    crowded_kept: Hashes
    rows_a_unit: int

    @classmethod
    def plan(cls, values: Floats, kept: Ints, rows_a_unit: int, rng: np.random.Generator) -> Self:
        salt = int(rng.integers(2**32))
        cells, sizes = np.unique(_hashes(values[kept], salt), return_counts=True)
        # With plenty of data, half of it grows as good a tree, at a quarter of the cost.
        count = 5 if values.shape[1] <= 20_000 and values.size <= 200_000 else 2
        return cls(count, salt, kept, cells[sizes >= FEW * rows_a_unit], rows_a_unit)

    def of(self, values: Floats) -> Ints:
        by_kept = _hashes(values[self.kept], self.salt)
        hashes = np.where(np.isin(by_kept, self.crowded_kept), _hashes(values, self.salt), by_kept)
        return (hashes % np.uint64(self.count)).astype(np.intp)

    def teachers(self, features: Features, target: Floats | Ints) -> list[Mask]:
        """For each fold, the rows that its tree may learn from."""
        size = _group_sizes(_hashes(features.values, self.salt))
        enough = FEW if target.dtype.kind == "f" else np.clip(len(size) / 40, 3 * FEW, MANY)
        needed = size >= enough * self.rows_a_unit
        if (middling := (size >= FEW * self.rows_a_unit) & ~needed).any():
            for row, levels in zip(features.values, features.level_counts, strict=True):
                # Much of a level cannot be spared. A number has its neighbours to speak for it.
                needed |= middling & (size >= (0.25 if levels else 0.75) * _group_sizes(row))
        if target.dtype.kind == "i" and self.rows_a_unit == 1:
            for row in compress(features.values, features.level_counts):
                needed |= _classified(row.astype(np.intp), target)
        folds = self.of(features.values)
        return [needed | (folds != fold) for fold in range(self.count)]


def _classified(levels: Ints, classes: NDArray[Any]) -> Mask:
    """The rows whose class follows from their level, as a section does from an activity code.

    Such a table tells as much about a record outside the fit as about one in it.
    """
    sizes = np.bincount(levels)
    some = np.zeros(len(sizes), np.intp)
    some[levels] = classes
    pure = np.bincount(levels, classes != some[levels]) == 0
    by_chance = np.bincount(classes).max() > 0.75 * len(classes)
    return np.asarray(pure[levels] & (pure[sizes > 2].sum() > 0.9 * (sizes > 2).sum() and not by_chance))


def _group_sizes(keys: Floats | Hashes) -> Ints:
    groups = pd.factorize(keys, use_na_sentinel=False)[0]
    return np.bincount(groups)[groups]


def _hashes(values: Floats, salt: int) -> Hashes:
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)  # one NaN, and one zero
    salts = hash_array(np.arange(salt, salt + len(values)))[:, None]
    return np.asarray(hash_array((bits ^ salts).ravel()).reshape(values.shape).sum(axis=0, dtype=np.uint64))

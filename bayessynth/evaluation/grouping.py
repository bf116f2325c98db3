"""Numbers into groups, and rows into the cells of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.evaluation.encoding import Encoded
from bayessynth.method import Floats, Ints

type Groups = int | Sequence[float]


def quantile_breaks(values: Floats, count: int, codes: Sequence[float] = ()) -> Floats:
    """synthpop's breaks: distinct quantiles, or equal widths if these give under three categories."""
    ordinary = values[~np.isnan(values) & ~np.isin(values, codes)]
    breaks = np.unique(np.quantile(ordinary, np.linspace(0, 1, count + 1)))
    if len(breaks) - 1 + len(codes) < 3:
        return np.linspace(breaks[0], breaks[-1], count + 1)
    return breaks


@dataclass(frozen=True)
class Grouping:
    """Intervals [a, b) between cuts. Each code, and the missing value, is a group of its own."""

    cuts: Floats | None = None  # None matches exactly
    codes: tuple[float, ...] = ()

    @classmethod
    def of(cls, name: str, real: Floats, groups: Groups, codes: Sequence[float] = ()) -> Self:
        if not isinstance(groups, int | np.integer):
            breaks = _checked_breaks(name, groups)
            return cls(np.append(breaks[:-1], np.nextafter(breaks[-1], np.inf)), tuple(codes))
        if groups < 0 or groups == 1:
            raise BayessynthError(f"{name!r} needs 2 or more groups, or 0 to match exactly, not {groups}.")
        distinct, counts = np.unique(real[~np.isnan(real) & ~np.isin(real, codes)], return_counts=True)
        if groups == 0 or not len(distinct):
            return cls()
        if len(distinct) <= groups:
            return cls((distinct[1:] + distinct[:-1]) / 2, tuple(codes))
        if groups > 2 and counts.max() > counts.sum() / 2:  # mostly zeros: the quantiles would all be 0
            return cls.of(name, real, groups, (*codes, distinct[counts.argmax()]))
        # The outer groups are open, so that a synthetic value beyond the real range still counts.
        return cls(quantile_breaks(real, int(groups), codes)[1:-1], tuple(codes))

    def __call__(self, values: Floats) -> Floats:
        if self.cuts is None:
            return values
        groups = np.where(np.isnan(values), np.nan, np.searchsorted(self.cuts, values, side="right"))
        for position, code in enumerate(self.codes):
            groups[values == code] = -1 - position
        return groups


def _checked_breaks(name: str, groups: Sequence[float]) -> Floats:
    try:
        breaks = np.asarray(groups, float)
    except (TypeError, ValueError):
        breaks = np.empty(0)
    if breaks.ndim != 1 or len(breaks) < 2 or not (np.diff(breaks) > 0).all():
        raise BayessynthError(f"The groups of {name!r} are a count or increasing breaks, not {groups!r}.")
    return breaks


def cell_numbers(columns: Iterable[Floats | Ints], rows: int) -> Ints:
    """A number from 0 for each distinct row of the columns. Missing matches missing."""
    cells, size = np.zeros(rows, np.intp), 1
    for values in columns:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        cells, size = cells * len(distinct) + codes, size * len(distinct)
        if size > rows:  # renumbered only when the product of the columns' sizes could overflow
            cells, occupied = pd.factorize(cells)
            size = len(occupied)
    return np.asarray((np.cumsum(np.bincount(cells, minlength=size) > 0) - 1)[cells])


def shared_cells(
    real: Encoded, copy: Encoded, names: Iterable[str], groupings: Mapping[str, Grouping]
) -> tuple[Ints, Ints]:
    """The cells of the real rows and of the synthetic rows, numbered alike."""
    stacked = (groupings.get(name, Grouping())(np.append(real[name], copy[name])) for name in names)
    cells = cell_numbers(stacked, len(real) + len(copy))
    return cells[: len(real)], cells[len(real) :]


def cell_counts(real: Ints, copy: Ints) -> tuple[Ints, Ints]:
    """How many real and how many synthetic rows each cell holds."""
    size = max(real.max(), copy.max()) + 1
    return np.bincount(real, minlength=size), np.bincount(copy, minlength=size)

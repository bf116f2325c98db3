"""The states that a record can be in: missing, one fixed value, or an ordinary amount of some sign."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.cart import Cart
from bayessynth.errors import BayessynthError
from bayessynth.method import ColumnSettings, Floats, Ints, Mask, Method
from bayessynth.synthesis.forms import Form, labels
from bayessynth.synthesis.learner import Learner
from bayessynth.synthesis.protection.margin import FEWEST_VALUES
from bayessynth.synthesis.protection.tail import FEWEST
from bayessynth.synthesis.rows import count_firms
from bayessynth.table import MISSING_LEVEL, Kind
from bayessynth.transform import choose_transform

ORDINARY, NEGATIVE, ABSENT, FIRST_FIXED = range(4)
SIGNS = {ORDINARY: 1, NEGATIVE: -1}

# A smaller heap is left to calibration. One this large would wreck a continuous model.
HEAP_SHARE = 0.05


@dataclass(frozen=True)
class States:
    """In a category every level is a fixed value, so one mechanism serves all kinds of column.

    Without `by_sign`, negatives are ordinary amounts like any other. Without `has_amounts`, too few
    records are left to protect a model of them, and each joins the nearest fixed value.
    """

    fixed: Floats
    names: tuple[str, ...]
    by_sign: bool
    has_amounts: bool

    @classmethod
    def find(cls, values: Floats, units: Ints | None, form: Form, method: Method, learner: Learner) -> Self:
        """Counts are of firms: in a panel, one firm's twelve equal months are no heap."""
        if (levels := form.levels) is not None:
            return cls(np.arange(float(len(levels))), levels, False, False)
        present = ~np.isnan(values)
        values, units = values[present], None if units is None else units[present]
        distinct, which = np.unique(values, return_inverse=True)
        counts = count_firms(which, units, len(distinct))

        def firms(chosen: Mask) -> int:
            return int(count_firms(chosen[which].astype(np.intp), units, 2)[1])

        fixed, by_sign = np.isin(distinct, getattr(method, "codes", ())), False
        if isinstance(method, ColumnSettings) and not gives_donors(method) and method.support != "count":
            fixed |= (counts >= FEWEST) & (_heaped(np.bincount(which), method) | (distinct == 0))
            rest = values[~fixed[which] & (values != 0)]
            if len(rest) >= FEWEST_VALUES and form.kind != Kind.DATE:
                by_sign = _models_sizes(rest, method)
                fixed |= by_sign & (distinct == 0)
        signs = [distinct > 0, distinct < 0] if by_sign else [True]
        if max(firms(~fixed & sign) for sign in signs) >= FEWEST_VALUES:
            return cls(distinct[fixed], tuple(labels(pd.Index(distinct[fixed]))), by_sign, True)
        fixed |= counts >= FEWEST
        return cls._only(distinct[fixed], firms(~fixed), form, learner)

    @classmethod
    def _only(cls, fixed: Floats, left: int, form: Form, learner: Learner) -> Self:
        if not len(fixed):
            raise BayessynthError(
                f"{form.name} has values for {left} records, too few to hide among each other: "
                f"it needs {FEWEST_VALUES} of one sign. Leave the column out."
            )
        if left:
            learner.note(
                f"{form.name}: the amounts of {left} records are too few to model safely, and each "
                "joins the nearest common value. Protection wins over fidelity."
            )
        return cls(fixed, tuple(labels(pd.Index(fixed))), False, False)

    @property
    def labels(self) -> tuple[str, ...]:
        # A level that is itself called "(missing)" stays apart from the state.
        names = ("(amount)", "(negative)", MISSING_LEVEL)
        return (*(name + "*" * (name in self.names) for name in names), *self.names)

    def of(self, values: Floats) -> Ints:
        states = np.where(self.by_sign & (values < 0), NEGATIVE, ORDINARY)
        if len(self.fixed):
            nearest = np.searchsorted((self.fixed[1:] + self.fixed[:-1]) / 2, values)
            fixed = (self.fixed[nearest] == values) | (not self.has_amounts)
            states = np.where(fixed, FIRST_FIXED + nearest, states)
        return np.where(np.isnan(values), ABSENT, states)

    def values(self, states: Ints) -> Floats:
        """The fixed values, and NaN for the rest."""
        return np.append(np.full(FIRST_FIXED, np.nan), self.fixed)[states]

    def round(self, amounts: Floats, form: Form) -> Floats:
        """To the column's decimals. Where zero is a state, no amount is rounded into it."""
        if form.decimals is None:
            return amounts
        rounded = np.round(amounts, form.decimals) + 0.0
        if self.by_sign or 0 in self.fixed:
            return np.where(rounded == 0, np.copysign(10.0**-form.decimals, amounts), rounded)
        return rounded


def gives_donors(method: object) -> bool:
    return isinstance(method, Cart) and method.raw


def state_method(method: Method, form: Form) -> Method:
    """A category's own method draws its states; an amount's are drawn by a tree."""
    if form.levels is not None or isinstance(method, Cart):
        return method
    return Cart(calibrate=isinstance(method, ColumnSettings) and method.calibrate and not method.raw)


def _heaped(counts: Ints, settings: ColumnSettings) -> Mask:
    """A tree takes any common value as a class. A regression would be biased by losing the common
    values of a rounding grid, so for it a heap must also tower over its neighbours."""
    common = counts >= HEAP_SHARE * counts.sum()
    if isinstance(settings, Cart):
        return common
    padded = np.pad(counts, 1)
    return common & (counts > 4 * np.maximum(padded[:-2], padded[2:]))


def _models_sizes(values: Floats, settings: ColumnSettings) -> bool:
    """Whether to model the size of an amount apart from its sign."""
    if settings.max_near is not None or settings.support == "positive":
        return True
    if settings.transform != "auto":
        return settings.transform == "log"
    negative = np.mean(values < 0)
    if min(negative, 1 - negative) < HEAP_SHARE:  # a few of the other sign are no part of the main shape
        return True
    return choose_transform(values).name != "none"

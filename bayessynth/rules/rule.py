"""A rule, and the three kinds of statement that rules are made of.

A comparison with a missing value is neither true nor false: it triggers no rule and breaks none.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeGuard

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.rules.values import DAY, EPOCH, Array, Mask, Scale, Values, encode, length, missing

FLOAT_NOISE = 2e-15  # relative; lets 0.1 + 0.2 equal 0.3


def as_number(literal: str) -> float:
    """What a literal means in a column of numbers, dates or booleans. NaN if nothing."""
    try:
        if re.match(r"\d{4}-\d\d-\d\d", literal):
            return (pd.Timestamp(literal).tz_localize(None) - EPOCH) / DAY
        return float({"true": "1", "false": "0"}.get(literal.lower(), literal))
    except ValueError:
        return np.nan


@dataclass(frozen=True)
class Linear:
    """sum(coefficient * column) + constant, compared with zero by "=", "!=", "<=" or "<".

    `subject` is the column that stands alone on one side, as a total does. `slack` is how far
    rounding the subject can leave an equation with a fractional coefficient from zero.
    """

    terms: dict[str, float]
    constant: float
    comparison: str
    subject: str | None = None
    slack: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.terms)

    def products(self, values: Values) -> Array:
        products = [weight * values[name] for name, weight in self.terms.items()]
        return np.array([*products, np.full(length(values), self.constant)])

    def gap(self, values: Values) -> Array:
        return np.asarray(self.products(values).sum(axis=0))

    def is_true(self, values: Values) -> Mask:
        products = self.products(values)
        gap, size = products.sum(axis=0), np.abs(products).sum(axis=0)
        # Floats add whole numbers exactly, so a large total gets no allowance for being off by one.
        exact = (products == np.round(products)).all(axis=0) & (size <= 2.0**53)
        allowed = self.slack + np.where(exact, 0.0, FLOAT_NOISE * size)
        if self.comparison in ("=", "!="):
            return np.asarray(np.abs(gap) <= allowed if self.comparison == "=" else np.abs(gap) > allowed)
        return np.asarray(gap <= allowed if self.comparison == "<=" else gap < -allowed)

    def flipped(self, comparison: str) -> "Linear":
        return Linear({name: -weight for name, weight in self.terms.items()}, -self.constant, comparison)

    def negated(self) -> "Linear":
        if self.comparison in ("=", "!="):
            return replace(self, comparison="!=" if self.comparison == "=" else "=")
        return self.flipped("<" if self.comparison == "<=" else "<=")


@dataclass(frozen=True)
class Among:
    """A column is one of some values, or with `wanted` false, none of them."""

    column: str
    literals: tuple[str, ...]
    wanted: bool = True

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @cached_property
    def numbers(self) -> list[float]:
        return [as_number(literal) for literal in self.literals]

    def listed(self, like: Array) -> Array:
        return np.array(self.literals if like.dtype == object else self.numbers, dtype=like.dtype)

    def is_true(self, values: Values) -> Mask:
        column = values[self.column]
        found = np.any([column == each for each in self.listed(column)], axis=0)
        return np.asarray((found == self.wanted) & ~missing(column))

    def negated(self) -> "Among":
        return replace(self, wanted=not self.wanted)


@dataclass(frozen=True)
class Missing:
    """A column is missing, or with `wanted` false, present."""

    column: str
    wanted: bool = True

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def is_true(self, values: Values) -> Mask:
        return np.asarray(missing(values[self.column]) == self.wanted)

    def negated(self) -> "Missing":
        return replace(self, wanted=not self.wanted)


type Statement = Linear | Among | Missing


def columns_of(parts: Iterable["Statement | Rule"]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for part in parts for name in part.columns))


def is_equation(statement: Statement) -> TypeGuard[Linear]:
    return isinstance(statement, Linear) and statement.comparison == "="


def is_assignment(statement: Statement) -> bool:
    """Whether the statement leaves its column one possible value."""
    if isinstance(statement, Among):
        return statement.wanted and len(statement.literals) == 1
    return isinstance(statement, Missing) and statement.wanted


@dataclass(frozen=True)
class Rule:
    """Wherever all the conditions are true, no demand may be false."""

    text: str
    conditions: tuple[Statement, ...]
    demands: tuple[Statement, ...]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_of(self.conditions + self.demands)

    @cached_property
    def _faults(self) -> list[Statement]:
        return [demand.negated() for demand in self.demands]

    def broken(self, frame: pd.DataFrame) -> Mask:
        """The rows of a table that break the rule."""
        scales = {name: Scale.of(frame[name]) for name in self.columns}
        return self.for_scales(scales).fails(encode(frame, scales))

    def applies(self, values: Values) -> Mask:
        rows = np.ones(length(values), dtype=bool)
        for condition in self.conditions:
            rows &= condition.is_true(values)
        return rows

    def fails(self, values: Values) -> Mask:
        return self.applies(values) & np.any([fault.is_true(values) for fault in self._faults], axis=0)

    def for_scales(self, scales: Mapping[str, Scale]) -> Self:
        """The rule as it applies to columns written on these scales."""

        def adapt(statement: Statement) -> Statement:
            if not isinstance(statement, Linear):
                return statement
            for name in statement.terms:
                if scales[name].form == "label":
                    raise self.error(f"{name!r} holds text, so compare it with ==, != or in [...]")
            fractional = any(weight % 1 for weight in statement.terms.values())
            if statement.subject and fractional and statement.comparison in ("=", "!="):
                return replace(statement, slack=scales[statement.subject].step / 2)
            return statement

        conditions, demands = (tuple(map(adapt, each)) for each in (self.conditions, self.demands))
        return replace(self, conditions=conditions, demands=demands)

    def error(self, problem: str) -> BayessynthError:
        return BayessynthError(f"In the rule {self.text!r}: {problem}.")


def any_fails(rules: Iterable[Rule], values: Values) -> Mask:
    rows = np.zeros(length(values), dtype=bool)
    for rule in rules:
        rows |= rule.fails(values)
    return rows


def quoted(rules: Iterable[Rule]) -> str:
    return "; ".join(repr(rule.text) for rule in rules)

"""Arithmetic on whole columns: totals from their parts, and parts scaled to fit a total."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayessynth.rules.rule import Linear, Rule, is_equation
from bayessynth.rules.values import Array, Scale, Values


@dataclass(frozen=True)
class Total:
    """A column computed from others. With `skips_gaps` it adds up the parts that are present."""

    formula: Linear
    skips_gaps: bool

    def compute(self, values: Values) -> Array:
        products = self.formula.products(values)
        gaps = np.isnan(products[:-1])
        absent = gaps.all(axis=0) if self.skips_gaps else gaps.any(axis=0)
        return np.where(absent, np.nan, np.nansum(products, axis=0))


def equations(rules: Iterable[Rule]) -> list[tuple[Rule, Linear]]:
    """The equations that hold in every row."""
    demands = ((rule, each) for rule in rules if not rule.conditions for each in rule.demands)
    return [(rule, each) for rule, each in demands if is_equation(each)]


def find_totals(
    rules: Iterable[Rule], real: Values, targets: Sequence[str], scales: Mapping[str, Scale]
) -> dict[str, Total]:
    """The targets that some equation defines."""
    totals: dict[str, Total] = {}
    for _, equation in equations(rules):
        name = equation.subject
        if name is None or name not in targets or name in totals:
            continue
        own = equation.terms[name]
        parts = {part: -weight / own for part, weight in equation.terms.items() if part != name}
        formula = Linear(parts, -equation.constant / own, "=")
        too_coarse = not equation.slack and any(scales[part].step < scales[name].step for part in parts)
        if not parts or too_coarse or name in in_parts(formula, totals).terms:
            continue
        gaps = np.isnan([real[part] for part in parts])
        incomplete = real[name][gaps.any(axis=0) & ~gaps.all(axis=0)]
        totals[name] = Total(formula, bool(2 * np.isnan(incomplete).sum() < len(incomplete)))
    return totals


def in_parts(statement: Linear, totals: Mapping[str, Total]) -> Linear:
    """The statement with each total written out as its parts. Terms that cancel stay, with weight 0."""
    terms: dict[str, float] = {}
    constant = statement.constant
    for name, weight in statement.terms.items():
        inner = in_parts(totals[name].formula, totals) if name in totals else Linear({name: 1.0}, 0.0, "=")
        constant += weight * inner.constant
        for part, share in inner.terms.items():
            terms[part] = terms.get(part, 0.0) + weight * share
    return replace(statement, terms=terms, constant=constant)


def scale_to(terms: Array, wanted: Array) -> Array:
    """Terms (down the first axis) that add up to `wanted`, with zeros and signs as they were.

    Positive terms are multiplied by one factor and negative ones divided by it.
    """
    up, down = np.maximum(terms, 0).sum(axis=0), np.maximum(-terms, 0).sum(axis=0)
    root = np.sqrt(wanted**2 + 4 * up * down)
    with np.errstate(divide="ignore", invalid="ignore"):
        factors = np.where(terms > 0, (root + wanted) / (2 * up), (root - wanted) / (2 * down))
        return np.where(terms == 0, 0.0, terms * factors)


def balance(equation: Linear, values: Values, free: Mapping[str, Scale]) -> Values:
    """New values of the free columns, in their drawn proportions, that satisfy the equation."""
    names = [name for name, weight in equation.terms.items() if weight and name in free]
    if not names:
        return {}
    names.sort(key=lambda name: -free[name].step)
    weights = np.array([[equation.terms[name]] for name in names])
    drawn = np.array([values[name] for name in names])
    wanted = -equation.gap(values | dict.fromkeys(names, np.zeros(drawn.shape[1])))
    terms = np.nan_to_num(weights * drawn)
    # A missing part can make up a shortfall, but the parts present should not exceed their total.
    excess = np.abs(terms.sum(axis=0)) > np.abs(wanted)
    one_sided = (terms * wanted >= 0).all(axis=0)
    rows = ~np.isnan(wanted) & (~np.isnan(drawn).any(axis=0) | excess & one_sided)
    exact = scale_to(terms, np.nan_to_num(wanted)) / weights
    rounded, carry = np.zeros_like(exact), np.zeros(len(wanted))
    for at, name in enumerate(names):  # each part takes up the rounding of those before it
        value = free[name].round(exact[at] + carry / weights[at])
        rounded[at] = np.where(value * exact[at] > 0, value, 0.0)
        carry += weights[at] * (exact[at] - rounded[at])
    left = wanted - (weights * rounded).sum(axis=0)  # float error, which shows in very large amounts
    largest = np.abs(rounded).argmax(axis=0)
    balanced = {}
    for at, name in enumerate(names):
        absorbs = (largest == at) & (np.abs(left) < np.abs(rounded[at]) / 1000)
        value = free[name].round(rounded[at] + np.where(absorbs, left / weights[at], 0.0))
        balanced[name] = np.where(rows & ~np.isnan(drawn[at]), value, drawn[at])
    return balanced


def clip(bound: Linear, values: Values, name: str, scale: Scale) -> Array:
    """The column's values, moved just far enough to satisfy an inequality."""
    edge = scale.round(values[name] - bound.gap(values) / bound.terms[name])
    inside = scale.round(edge - np.sign(bound.terms[name]) * scale.step)
    edge = np.where(bound.is_true(values | {name: edge}), edge, inside)
    return np.where(bound.negated().is_true(values), edge, values[name])

"""The least change to one row that makes some linear statements true, at the columns' decimals."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayessynth.rules.rule import Linear, columns_of
from bayessynth.rules.values import Array, Scale, Values

# A solver works to about seven digits, so a large gap is closed in several passes, the last in whole steps.
PASSES = 8
WHOLE_STEPS_BELOW = 1e5


def nearest(row: Values, statements: Sequence[Linear], free: Mapping[str, Scale]) -> Values | None:
    """Move the `free` columns. Zeros and signs are given up only if nothing else will do."""
    if all(each.is_true(row)[0] for each in statements):
        return row
    scales = {name: free[name] for name in columns_of(statements) if name in free}
    if not scales:
        return None
    start = np.array([row[name][0] for name in scales])
    floor, ceiling = np.where(start >= 0, 0, -np.inf), np.where(start > 0, np.inf, 0)
    anywhere = np.full(len(start), np.inf)
    limits = [(floor, ceiling), (floor, np.where(start == 0, np.inf, ceiling)), (-anywhere, anywhere)]
    attempts = (_refine(row, statements, scales, low, high) for low, high in limits)
    return next((moved for moved in attempts if moved is not None), None)


def _refine(
    row: Values,
    statements: Sequence[Linear],
    scales: Mapping[str, Scale],
    floor: Array,
    ceiling: Array,
) -> Values | None:
    from scipy.optimize import milp

    matrix = np.array([[each.terms.get(name, 0.0) for name in scales] for each in statements])
    steps = np.array([scale.step for scale in scales.values()])
    finest = steps[steps > 0].min(initial=np.inf)
    for _ in range(PASSES):
        false = np.array([not each.is_true(row)[0] for each in statements])
        if not false.any():
            return row
        now = np.array([row[name][0] for name in scales])
        low, high = np.array([_room(each, row, finest) for each in statements]).T
        worst = np.maximum(low, -high)[false].max()
        whole = (steps > 0) & (worst < WHOLE_STEPS_BELOW * finest)
        unit = finest if whole.any() else worst
        units = np.where(whole, steps, unit)
        # Each column has a variable for its rise and one for its fall. Large values move first.
        sizes = np.abs(now) + unit
        cost = (1 + np.log(sizes.max() / sizes)) * units / unit
        scaled = matrix * units / unit
        reach = np.maximum(np.r_[(ceiling - now) / units, (now - floor) / units], 0)
        found = milp(
            np.tile(cost, 2),
            constraints=(np.hstack([scaled, -scaled]), low / unit, high / unit),
            bounds=(0, np.where(np.tile(whole, 2), np.round(reach), reach)),
            integrality=np.tile(whole, 2),
            options={"node_limit": 1000},
        )
        if found.x is None:
            return None
        moved = now + units * np.subtract(*np.split(found.x, 2))
        row = row | {name: scale.round(moved[[at]]) for at, (name, scale) in enumerate(scales.items())}
    return None


def _room(statement: Linear, row: Values, finest: float) -> tuple[float, float]:
    """The least and the most that may be added to the statement's sum."""
    gap = float(statement.gap(row)[0])
    if statement.comparison == "=":
        return -gap - statement.slack, -gap + statement.slack
    if statement.comparison == "<=":
        return -np.inf, -gap
    size = float(np.abs(statement.products(row)).sum())
    return -np.inf, -gap - (1e-3 * finest if np.isfinite(finest) else 1e-9 * max(size, 1.0))

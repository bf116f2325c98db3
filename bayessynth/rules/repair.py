"""Makes linked rules hold, by the gentlest means that works: arithmetic, redrawing, clipping, search."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayessynth.errors import BayessynthError
from bayessynth.rules.rule import Among, Linear, Rule, Statement, any_fails, columns_of, is_assignment, quoted
from bayessynth.rules.search import Search, levels_of
from bayessynth.rules.sums import Total, balance, clip, in_parts
from bayessynth.rules.values import Array, Mask, Scale, Values, length, missing, put, take

REDRAWS = 24
BALANCING_ROUNDS = 20  # for a column in two sums, where fitting one sum disturbs the other


def assignments(rules: Sequence[Rule], column: str, earlier: Collection[str]) -> list[tuple[Rule, Statement]]:
    """The skip rules that fix a column from earlier ones, each with its assignment."""
    return [
        (rule, demand)
        for rule in rules
        for demand in rule.demands
        if is_assignment(demand)
        and rule.conditions
        and demand.columns == (column,)
        and all(name in earlier for name in columns_of(rule.conditions))
    ]


@dataclass(frozen=True)
class Repair:
    """`free` has the synthetic columns, in visit order. All other columns stay as they are."""

    rules: Sequence[Rule]
    free: Mapping[str, Scale]
    totals: Mapping[str, Total]
    labelled: Collection[str]
    optional: Collection[str]

    @cached_property
    def _amounts(self) -> dict[str, Scale]:
        fixed = {*self.totals, *self.labelled}
        return {name: scale for name, scale in self.free.items() if name not in fixed}

    @cached_property
    def _linear(self) -> list[tuple[Rule, Linear]]:
        """The linear demands in terms of drawn columns, less those that computing the totals meets."""
        found = []
        for rule in self.rules:
            for demand in rule.demands:
                if isinstance(demand, Among) and is_assignment(demand) and demand.column in self.totals:
                    demand = Linear({demand.column: 1.0}, -demand.numbers[0], "=")
                if isinstance(demand, Linear):
                    found.append((rule, in_parts(demand, self.totals)))
        return [(rule, demand) for rule, demand in found if any(demand.terms.values())]

    def settle(self, values: Values) -> Values:
        """Do what needs no randomness: skip rules, totals, and scaling parts to their sums."""
        values = self._compute(values)
        sums = [(rule, each) for rule, each in self._linear if each.comparison == "="]
        rows = np.arange(length(values))
        for _ in range(BALANCING_ROUNDS if len(sums) > 1 else len(sums)):
            some = take(values, rows)
            for rule, equation in sums:
                unmet = np.flatnonzero(rule.applies(some) & ~equation.is_true(some))
                put(some, unmet, balance(equation, take(some, unmet), self._amounts))
            some = self._compute(some)
            put(values, rows, some)
            rows = rows[any_fails((rule for rule, _ in sums), some)]
            if not len(rows):
                break
        return values

    def _compute(self, values: Values) -> Values:
        values = {name: column.copy() for name, column in values.items()}
        earlier = set(values) - set(self.free)
        for name, scale in self.free.items():
            if name in self.totals:
                values[name] = scale.round(self.totals[name].compute(values))
            for rule, demand in assignments(self.rules, name, earlier):
                value = demand.listed(values[name])[0] if isinstance(demand, Among) else None
                values[name][rule.applies(values)] = value
            earlier.add(name)
        return values

    def redraw(self, drawn: Values, column: str, fresh: Callable[[Mask], Array], allowed: Mask) -> Values:
        """Settle the rows, with new draws of one column, or at last its nearest bound, where they fail."""
        values = self.settle(drawn)
        first = drawn[column]
        # A part that is zero stays zero when only a rule about its total is broken.
        blamed = (first != 0) | any_fails((rule for rule in self.rules if column in rule.columns), values)
        pending = allowed & blamed & any_fails(self.rules, values)

        def offer(candidates: Array, acceptable: Mask) -> None:
            rows = np.flatnonzero(pending)
            trial = self.settle(take(drawn, rows) | {column: candidates})
            good = acceptable & ~any_fails(self.rules, trial)
            put(values, rows[good], take(trial, good))
            pending[rows[good]] = False

        for attempt in range(REDRAWS):
            if not pending.any():
                return values
            candidates = fresh(pending.copy())
            # Gaps and zeros pass most rules, so accepting them readily would inflate their shares.
            easy = missing(candidates) | (candidates == 0) & (attempt < REDRAWS // 2)
            offer(candidates, ~easy)
        if column in self._amounts:
            some = take(values, pending)
            for rule, bound in self._linear:
                if "<" in bound.comparison and bound.terms.get(column):
                    clipped = clip(bound, some, column, self.free[column])
                    some[column] = np.where(rule.applies(some), clipped, some[column])
            offer(some[column], some[column] * first[pending] >= 0)  # a change of sign is left to the search
        return values

    def search(self, values: Values) -> Search:
        names = (name for name in self.free if name in self.labelled)
        levels = {name: levels_of(name, values[name], self.rules) for name in names}
        return Search(self.rules, self.free, levels, self.optional)

    def finish(self, values: Values, rows: Array | None = None) -> None:
        """Mend the rows that still fail, one by one and in place, with the least change."""
        rows = np.flatnonzero(any_fails(self.rules, values)) if rows is None else rows
        if not len(rows):
            return
        search = self.search(values)
        for at in rows[:, None]:
            row = take(values, at)
            if (mended := search.solve(row)) is None:
                culprits = search.culprits(row)
                kept = ", ".join(repr(name) for name in columns_of(culprits) if name not in self.free)
                raise BayessynthError(
                    f"No synthetic values can satisfy {quoted(culprits)} in row {at[0] + 1}"
                    + (f", given its kept {kept}" if kept else "")
                    + ". Correct the data, loosen the rule, or synthesise more of its columns."
                )
            put(values, at, mended)

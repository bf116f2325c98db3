"""Finds values for one row under which every rule holds, or shows that there are none.

This one search repairs the rows that redrawing leaves broken, and detects contradictions.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from bayessynth.rules.nearest import nearest
from bayessynth.rules.rule import Among, Linear, Missing, Rule, Statement
from bayessynth.rules.values import Array, Scale, Values, missing

MAX_BRANCHES = 2000

type Choices = tuple[Statement, ...]


@dataclass(frozen=True)
class Search:
    """`free` columns may change. Those with `levels` take one of them, and `optional` ones may go missing."""

    rules: Sequence[Rule]
    free: Mapping[str, Scale]
    levels: Mapping[str, Array]
    optional: Collection[str] = ()

    def solve(self, row: Values, assumed: Choices = ()) -> Values | None:
        if self.optional and (complete := replace(self, optional=()).solve(row, assumed)):
            return complete
        return next(filter(None, islice(self._branches(row, assumed), MAX_BRANCHES)), None)

    def culprits(self, row: Values, assumed: Choices = ()) -> list[Rule]:
        """Of rules that cannot hold together, a set with none to spare."""
        needed = list(self.rules)
        for rule in self.rules:
            others = [each for each in needed if each is not rule]
            if replace(self, rules=others).solve(row, assumed) is None:
                needed = others
        return needed

    def _branches(self, row: Values, chosen: Choices) -> Iterator[Values | None]:
        """Depth first: meet the choices so far, then try each way to mend something still broken."""
        moved = self._meet(row, chosen)
        ways = [] if moved is None else self._ways(moved, chosen)
        if ways is None:
            yield moved
            return
        yield None
        for way in ways:
            if any(statement not in chosen for statement in way):
                yield from self._branches(row, chosen + way)

    def _ways(self, row: Values, chosen: Choices) -> list[Choices] | None:
        # Latest first: an alternative that is still false has to be split before its parent is looked at.
        for statement in reversed(chosen):
            if statement.negated().is_true(row)[0]:
                return [(each,) for each in _alternatives(statement, row)]
        for rule in self.rules:
            if rule.fails(row)[0]:
                escapes = [each.negated() for each in rule.conditions]
                escapes += [Missing(name) for name in rule.columns if name in self.optional]
                return [rule.demands, *((each,) for each in escapes)]
        return None

    def _meet(self, row: Values, chosen: Choices) -> Values | None:
        row = dict(row)
        for statement in chosen:
            if isinstance(statement, Missing) and statement.column in self.free:
                name = statement.column
                if not statement.is_true(row)[0]:
                    filler = self.levels.get(name, np.zeros(1))[:1]
                    row[name] = np.array([None], row[name].dtype) if statement.wanted else filler
        for name, levels in self.levels.items():
            about = [each for each in chosen if each.columns == (name,)]
            if any(each.negated().is_true(row)[0] for each in about) and not missing(row[name])[0]:
                allowed = levels[np.all([each.is_true({name: levels}) for each in about], axis=0)]
                if not len(allowed):
                    return None
                row[name] = allowed[:1]
        linear = [
            each
            for each in chosen
            if isinstance(each, Linear) and each.comparison != "!=" and not np.isnan(each.gap(row)[0])
        ]
        return nearest(row, linear, {name: self.free[name] for name in self.free if name not in self.levels})


def _alternatives(statement: Statement, row: Values) -> list[Linear]:
    """The linear statements, any one of which mends a false statement about numbers."""
    if isinstance(statement, Linear):
        return [replace(statement, comparison="<"), statement.flipped("<")] * (statement.comparison == "!=")
    if isinstance(statement, Missing) or row[statement.column].dtype == object:
        return []
    now = float(row[statement.column][0])
    if not statement.wanted:
        return [Linear({statement.column: 1.0}, -now, "!=")]
    numbers = sorted(statement.numbers, key=lambda number: abs(number - now))
    return [Linear({statement.column: 1.0}, -number, "=") for number in numbers]


def levels_of(name: str, column: Array, rules: Sequence[Rule]) -> Array:
    """The labels that a repair may use: those in the column, commonest first, then those in the rules."""
    statements = (each for rule in rules for each in rule.conditions + rule.demands)
    named = [each.listed(column) for each in statements if isinstance(each, Among) and each.column == name]
    seen = pd.Series(column).value_counts().index.to_numpy(column.dtype)
    return np.concatenate([seen, *named]) if len(seen) or named else np.array([None], column.dtype)

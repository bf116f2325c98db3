"""What every copy starts from: the kept columns, the weights, and which rows belong to one unit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.method import Floats, Ints
from bayessynth.synthesis.forms import quantities
from bayessynth.synthesis.identifiers import Pseudonyms, groups_of, locate_periods, periods_of
from bayessynth.synthesis.plan import Plan
from bayessynth.synthesis.sheet import Sheet
from bayessynth.table import Kind, match_columns


@dataclass(frozen=True)
class Skeleton:
    """Holds no real identifier, unless one is kept, and no value of a synthesised column."""

    kept: pd.DataFrame
    row_numbers: Ints
    weights: Floats
    pseudonyms: dict[str, Pseudonyms]
    groups: dict[str, Ints]  # for each replaced column of a unit, which rows share a value
    calendar: tuple[str, ...]
    units: Ints | None
    periods: Ints | None

    @classmethod
    def of(cls, table: pd.DataFrame, plan: Plan, fitted: "Skeleton | None" = None) -> Self:
        kept = table[list(plan.keep)].reset_index(drop=True)
        kept.attrs = {}
        # Plain row numbers let a copy line up with its table. Any other index may be an identifier.
        index, reach = table.index, 10 * max(len(table), len(fitted.weights) if fitted else 0)
        numbered = plan.keep and index.name is None and index.dtype.kind == "i" and index.max() < reach
        weights = np.ones(len(table))
        if plan.weights in table and plan.weights not in plan.targets:
            weights = quantities(table[str(plan.weights)], Kind.AMOUNT)
        calendar: tuple[str, ...] = ()
        units = periods = None
        if plan.period:
            calendar = fitted.calendar if fitted else periods_of(table[plan.period])
            units = groups_of(table, list(plan.unit))
            periods = locate_periods(table[plan.period], calendar, units)
        return cls(
            kept,
            table.index.to_numpy(np.intp) if numbered else np.arange(len(table)),
            weights,
            fitted.pseudonyms if fitted else {name: Pseudonyms.fit(table[name]) for name in plan.replaced},
            {name: groups_of(table, [name]) for name in plan.replaced if name in plan.unit},
            calendar,
            units,
            periods,
        )

    def for_given(self, given: pd.DataFrame, plan: Plan) -> "Skeleton":
        if not isinstance(given, pd.DataFrame) or not len(given):
            raise BayessynthError("given must be a DataFrame with at least one row.")
        try:
            names = {match_columns(name, given.columns)[0]: name for name in (*plan.keep, *plan.unit)}
        except BayessynthError as error:
            raise BayessynthError(f"given must hold every kept column. {error}") from None
        return Skeleton.of(given.rename(columns=names), plan, self)

    def resized(self, rows: int) -> "Skeleton":
        return replace(
            self, kept=pd.DataFrame(index=range(rows)), row_numbers=np.arange(rows), weights=np.ones(rows)
        )

    def sheet(self, plan: Plan, drawing: bool = False) -> Sheet:
        # Fully synthetic rows without weights stand for the population, so each counts once.
        weights = np.ones(len(self.weights)) if drawing and not plan.keep else self.weights
        sheet = Sheet(plan, weights, self.units, self.periods)
        sheet.write(self.kept)
        return sheet

    def finish(self, drawn: dict[str, pd.Series], plan: Plan, rng: np.random.Generator) -> pd.DataFrame:
        """The copy, in the real table's column order."""
        each_row = np.arange(len(self.weights))
        owners = each_row if self.units is None else self.units
        new = {
            name: maker.draw(self.groups.get(name, owners), rng) for name, maker in self.pseudonyms.items()
        }
        columns = {str(name): column for name, column in self.kept.items()} | drawn | new
        copy = pd.DataFrame({name: columns[name] for name in plan.released})
        return copy if (self.row_numbers == each_row).all() else copy.set_axis(self.row_numbers)

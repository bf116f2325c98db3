"""A table as the loop works on it: the real one while fitting, a copy while it is being drawn."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.method import Floats, Ints, Mask
from bayessynth.synthesis.forms import predictors, quantities
from bayessynth.synthesis.plan import Plan
from bayessynth.synthesis.rows import Rows
from bayessynth.table import Kind


class Sheet:
    """Columns as rules see them, each turned into predictors once, when first needed."""

    def __init__(self, plan: Plan, weights: Floats, units: Ints | None, periods: Ints | None) -> None:
        self.plan, self.weights, self.units, self.periods = plan, weights, units, periods
        self.columns: dict[str, pd.Series] = {}
        self._predictors: dict[str, dict[str, Any]] = {}

    def __len__(self) -> int:
        return len(self.weights)

    def write(self, columns: Mapping[str, pd.Series] | pd.DataFrame) -> None:
        for name, column in columns.items():
            self.columns[str(name)] = column.rename(str(name))
            self._predictors.pop(str(name), None)

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        present = {name: self.columns[name] for name in names if name in self.columns}
        return pd.DataFrame(present, pd.RangeIndex(len(self)), copy=False)

    def ruled(self) -> pd.DataFrame:
        return self.frame(self.plan.rulebook.scales)

    def free_rows(self, names: tuple[str, ...]) -> Mask:
        """The rows that no skip rule decides. A wide panel draws whole paths all the same."""
        if len(names) > 1 or not self.plan.rulebook.rules:
            return np.ones(len(self), bool)
        return self.plan.rulebook.free_rows(names[0], self.ruled())

    def rows(self, names: tuple[str, ...], later_sweep: bool) -> Rows:
        """What the step that draws `names` learns from, or draws for."""
        plan = self.plan
        wanted = plan.predictors(names, later_sweep)
        for name in wanted:
            if name not in self._predictors:
                codes = getattr(plan.methods.get(name), "codes", ())
                self._predictors[name] = predictors(self.columns[name], plan.kinds[name], codes)
        columns = {label: values for name in wanted for label, values in self._predictors[name].items()}
        X = pd.DataFrame(columns, pd.RangeIndex(len(self)))
        X.attrs["kept"] = plan.traits
        weights = self.weights
        if plan.weights in plan.targets:  # a synthetic weight counts only for the columns after it
            counts = plan.targets.index(plan.weights) < plan.targets.index(names[0])
            weights = quantities(self.columns[plan.weights], Kind.AMOUNT) if counts else np.ones(len(self))
        return Rows(X, weights, self.units, self.periods)

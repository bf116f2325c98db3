"""Units and periods of a long panel, and the new values that replace identifiers."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.method import Ints
from bayessynth.synthesis.forms import labels

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
PERIOD_IN_NAME = re.compile(
    rf"\d+|(?<![a-z])(?:{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?(?![a-z])"
)


@dataclass(frozen=True)
class Pseudonyms:
    """New identifiers in random order. Whole numbers stay numbers, with a digit more than any real one."""

    first_number: int | None

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        numeric = column.dtype.kind in "iu" and column.notna().any() and abs(int(column.max())) < 10**17
        return cls(10 ** len(str(abs(int(column.max())))) if numeric else None)

    def draw(self, groups: Ints, rng: np.random.Generator) -> pd.Series:
        """One new identifier for each group."""
        numbers = rng.permutation(int(groups.max()) + 1)[groups] + 1
        if self.first_number is not None:
            return pd.Series(self.first_number + numbers)
        return "synthetic-" + pd.Series(numbers).astype(str).str.zfill(len(str(numbers.max())))


def groups_of(table: pd.DataFrame, names: list[str]) -> Ints:
    """A number from 0 for each distinct row of these columns, in order of appearance."""
    return np.asarray(table.groupby(names, sort=False, dropna=False).ngroup(), np.intp)


def periods_of(column: pd.Series) -> tuple[str, ...]:
    """The distinct periods, earliest first."""
    if column.isna().any():
        raise BayessynthError(f"The period {column.name} is missing in row {column.isna().argmax() + 1}.")
    distinct = column.drop_duplicates()
    if pd.api.types.is_string_dtype(distinct) and not isinstance(distinct.dtype, pd.CategoricalDtype):
        names = labels(distinct)
        keys = {_time_key(name): name for name in names}
        # Where the names do not say, the file's own order is the best guide.
        return tuple(keys[key] for key in sorted(keys)) if len(keys) == len(names) else tuple(names)
    return tuple(labels(distinct.sort_values()))


def _time_key(period: str) -> tuple[int, ...]:
    """The numbers in a name such as "m2", "Q1 2021", "31/01/2021" or "Jan 2021", the largest unit first."""
    words = PERIOD_IN_NAME.findall(period.lower())
    numbers = [int(word) if word.isdigit() else MONTHS.index(word[:3]) + 1 for word in words]
    year_last = len(words) > 1 and words[-1].isdigit() and (len(words[-1]) == 4 or not words[-2].isdigit())
    return tuple(numbers[::-1] if year_last else numbers)


def locate_periods(column: pd.Series, periods: tuple[str, ...], units: Ints) -> Ints:
    positions, distinct = pd.factorize(column, use_na_sentinel=False)
    numbers = pd.Index(periods).get_indexer(pd.Index(labels(distinct)))[positions]
    if (numbers < 0).any():
        raise BayessynthError(f"The fit has no period {column.iloc[numbers.argmin()]} in {column.name}.")
    if (twice := pd.Index(units * len(periods) + numbers).duplicated()).any():
        raise BayessynthError(
            f"Row {twice.argmax() + 1} repeats a unit in one {column.name}. "
            "Add a column to unit= that tells them apart."
        )
    return numbers

"""Real and synthetic frames as arrays that can be compared, whichever tool wrote them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from bayessynth.errors import BayessynthError
from bayessynth.method import Floats
from bayessynth.table import NUMBERS, Kind
from bayessynth.transform import weighted_ranks


@dataclass(frozen=True)
class Encoded:
    """A table of floats: a label is its number, a date its day, and a missing value NaN."""

    columns: Mapping[str, Floats]
    weights: Floats
    _ranks: dict[str, Floats] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]

    def replace(self, name: str, values: Floats) -> "Encoded":
        return Encoded({**self.columns, name: values}, self.weights)

    def ranks(self, name: str) -> Floats:
        """Weighted percentile ranks, with ties at their middle."""
        if name not in self._ranks:
            known = ~np.isnan(self[name])
            self._ranks[name] = np.full(len(self), np.nan)
            self._ranks[name][known] = weighted_ranks(self[name][known], self.weights[known])
        return self._ranks[name]


@dataclass(frozen=True)
class Encoder:
    """The original's kinds and labels, by which every other frame is read."""

    kinds: Mapping[str, Kind]
    labels: Mapping[str, pd.Index]
    weights: str | None

    @classmethod
    def of(cls, original: pd.DataFrame, kinds: Mapping[str, Kind], weights: str | None) -> Self:
        labels = {
            name: pd.Index(np.asarray(original[name].dropna().unique()))
            for name, kind in kinds.items()
            if kind not in (*NUMBERS, Kind.DATE)
        }
        return cls(kinds, labels, weights)

    def is_quantity(self, name: str) -> bool:
        return self.kinds[name] in NUMBERS

    def encode(self, frame: pd.DataFrame, source: str) -> Encoded:
        columns = {name: self._column(name, frame[name], source) for name in self.kinds if name in frame}
        if self.weights not in columns:
            return Encoded(columns, np.ones(len(frame)))
        weights = columns[str(self.weights)]
        if not (weights >= 0).all() or not weights.any():
            raise BayessynthError(f"The weights {self.weights!r} of {source} are missing, negative or all 0.")
        return Encoded(columns, weights)

    def _column(self, name: str, values: pd.Series, source: str) -> Floats:
        if name in self.labels:
            return _label_numbers(values, self.labels[name])
        try:
            numbers = _days(values) if self.kinds[name] is Kind.DATE else pd.to_numeric(values)
            floats: Floats = numbers.to_numpy(float, na_value=np.nan)
        except (ValueError, TypeError) as error:
            kind = "dates" if self.kinds[name] is Kind.DATE else "numbers"
            raise BayessynthError(f"Column {name!r} of {source} should hold {kind}: {error}") from None
        if np.isinf(floats).any():
            raise BayessynthError(f"Column {name!r} of {source} has infinite values.")
        return floats


def _days(values: pd.Series) -> pd.Series:
    return (pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def _label_numbers(values: pd.Series, labels: pd.Index) -> Floats:
    """Each value's position among the labels. New labels are numbered after them."""
    codes, uniques = pd.factorize(values)
    found = pd.Index(np.asarray(uniques))
    known, seen = _comparable(labels, found)
    first = np.flatnonzero(~known.duplicated())
    position = known[first].get_indexer(seen)
    numbers = np.where(position >= 0, np.append(first, -1)[position], len(labels) + np.arange(len(found)))
    return np.append(numbers, np.nan)[codes]


def _comparable(first: pd.Index, second: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Another tool may have written the code 0111 as 111. A missed match would hide a risk."""
    if first.dtype == second.dtype:
        return first, second
    if any(is_datetime64_any_dtype(each) for each in (first, second)):
        return pd.to_datetime(first, errors="coerce"), pd.to_datetime(second, errors="coerce")
    if any(is_numeric_dtype(each) and not is_bool_dtype(each) for each in (first, second)):
        one, other = (pd.to_numeric(each.to_series(), errors="coerce") for each in (first, second))
        return pd.Index(one.astype(float)), pd.Index(other.astype(float))
    return first.astype(str), second.astype(str)

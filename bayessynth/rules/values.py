"""Columns as the plain arrays that rules work on: floats for all but labels, with dates in days."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayessynth.table import decimals

type Array = NDArray[Any]
type Mask = NDArray[np.bool_]
type Values = dict[str, Array]

EPOCH = pd.Timestamp("1970-01-01")
DAY = pd.Timedelta(days=1)
_FORMS = {
    "boolean": ("boolean",),
    "date": ("date", "datetime", "datetime64"),
    "number": ("decimal", "empty", "floating", "integer", "mixed-integer-float"),
}


@dataclass(frozen=True)
class Scale:
    """How a column is written: as a number, date, boolean or label, and to how many decimals."""

    form: str
    decimals: int | None = None

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        present = column.dropna()
        if isinstance(column.dtype, pd.CategoricalDtype):
            present = present.astype(column.dtype.categories.dtype)
        inferred = pd.api.types.infer_dtype(present)
        form = next((form for form, names in _FORMS.items() if inferred in names), "label")
        if form == "label":
            distinct = pd.Series(present.unique(), dtype=str)
            if distinct.empty or not distinct.str.fullmatch(r"\d{4}-\d\d-\d\d").all():
                return cls(form)
            if pd.to_datetime(distinct, format="ISO8601", errors="coerce").isna().any():
                return cls(form)
            form = "date"
        places = decimals(pd.Series(cls(form).encode(present))) if len(present) else 0
        return cls(form, None if form == "date" and places else places)

    @property
    def step(self) -> float:
        """The gap between neighbouring values, which is 0 at full precision."""
        return 0.0 if self.decimals is None else 10.0**-self.decimals

    def round(self, numbers: Array) -> Array:
        return numbers if self.decimals is None else np.round(numbers, self.decimals) + 0.0

    def encode(self, values: Any) -> Array:
        column: pd.Series = pd.Series(values)
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        if self.form == "label":
            return np.where(column.isna(), np.array(None), column.astype(str).to_numpy(object))
        if self.form == "date":
            column = (pd.to_datetime(column).dt.tz_localize(None) - EPOCH) / DAY
        return column.to_numpy(float, na_value=np.nan, copy=True)

    def decode(self, values: Array) -> pd.Series:
        if self.form == "date":
            return pd.Series(pd.to_datetime(np.round(values * 86_400_000), unit="ms"))
        dtype = {"boolean": "boolean", "label": "str", "number": "float64"}[self.form]
        return pd.Series(values, dtype=pd.api.types.pandas_dtype(dtype))

    def write(self, values: Array, column: pd.Series) -> pd.Series:
        """The column with these values, in its own dtype as far as that can hold them."""
        if not differ(values, self.encode(column)).any():
            return column
        new = self.decode(values).set_axis(column.index)
        if isinstance(column.dtype, pd.CategoricalDtype):
            known = column.dtype.categories
            levels = [*known, *(level for level in new.dropna().unique() if level not in known)]
            return new.astype(object).astype(pd.CategoricalDtype(levels, column.dtype.ordered))
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            new = new.dt.tz_localize(column.dtype.tz, ambiguous="NaT", nonexistent="shift_forward")
        whole = column.dtype.kind in "iub" and new.notna().all()
        return new.astype(column.dtype) if whole or column.dtype.kind == "M" else new


def encode(frame: pd.DataFrame, scales: Mapping[str, Scale]) -> Values:
    return {name: scale.encode(frame[name]) for name, scale in scales.items()}


def missing(values: Array) -> Mask:
    return np.asarray(pd.isna(values))


def differ(first: Array, second: Array) -> Mask:
    return np.asarray((first != second) & ~(missing(first) & missing(second)))


def take(values: Values, rows: Array) -> Values:
    return {name: column[rows] for name, column in values.items()}


def put(values: Values, rows: Array, new: Values) -> None:
    for name, column in new.items():
        values[name][rows] = column


def length(values: Values) -> int:
    return len(next(iter(values.values())))

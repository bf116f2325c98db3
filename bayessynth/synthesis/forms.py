"""A column's type, and the way between it and the plain numbers that the loop works on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayessynth.errors import BayessynthError
from bayessynth.method import Floats
from bayessynth.synthesis.protection.tail import FEWEST
from bayessynth.table import MAX_LEVELS, MISSING_LEVEL, NUMBERS, Kind, decimals

QUANTITIES = (*NUMBERS, Kind.DATE)
EPOCH = np.datetime64("1970-01-01", "us")
LARGEST_EXACT = 2**53


@dataclass(frozen=True)
class Form:
    """Labels become their position in `known`, and dates become days or seconds.

    `known` also carries the column's dtype. For numbers it holds only the integers that a copy may
    repeat and a float cannot hold exactly.
    """

    name: str
    kind: Kind
    known: pd.DataFrame
    decimals: int | None = 0
    tick: str = "D"

    @classmethod
    def of(cls, column: pd.Series, kind: Kind, donors: bool) -> Self:
        name = str(column.name)
        if isinstance(column.dtype, pd.SparseDtype):
            column = pd.Series(np.asarray(column))
        if kind not in QUANTITIES:
            levels = column.dropna().drop_duplicates()
            if len(levels) > MAX_LEVELS:
                raise BayessynthError(f"{name} has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}.")
            return cls(name, kind, _bare(levels.iloc[np.unique(labels(levels), return_index=True)[1]]))
        known = column.iloc[:0]
        if kind == Kind.DATE:
            daily = (quantities(column, kind) % 1 == 0) | column.isna().to_numpy()
            return cls(name, kind, _bare(known), tick="D" if daily.all() else "s")
        if column.dtype.kind in "iu":
            counts = column[column.abs().ge(LARGEST_EXACT).fillna(False)].value_counts()
            known = pd.Series(counts.index[counts >= (1 if donors else FEWEST)], dtype=column.dtype)
        numbers = quantities(column, kind)
        return cls(
            name, kind, _bare(known), decimals(numbers.astype("f4") if column.dtype == "f4" else numbers)
        )

    @property
    def levels(self) -> tuple[str, ...] | None:
        return None if self.kind in QUANTITIES else tuple(labels(self.known["value"]))

    def encode(self, column: pd.Series) -> Floats:
        if self.kind in QUANTITIES:
            return quantities(column, self.kind, self.tick)
        which, values = pd.factorize(column)
        return np.append(pd.Index(labels(self.known["value"])).get_indexer(pd.Index(labels(values))), np.nan)[
            which
        ]

    def decode(self, values: Floats) -> pd.Series:
        """As rules see the column: real labels, naive dates, and floats."""
        if self.kind == Kind.DATE:
            return pd.Series(EPOCH + np.round(values).astype(f"timedelta64[{self.tick}]"))
        if self.kind in QUANTITIES:
            return pd.Series(values)
        positions = np.nan_to_num(values, nan=-1).astype(np.intp)
        return pd.Series(self.known["value"].array.take(positions, allow_fill=True))

    def restore(self, column: pd.Series) -> pd.Series:
        """A decoded column in the dtype that the real one had."""
        known = self.known["value"]
        dtype: Any = known.dtype
        if self.kind == Kind.DATE:
            if zone := getattr(dtype, "tz", None):
                column = column.dt.tz_localize(zone, ambiguous=False, nonexistent="shift_forward")
            return column.astype(dtype) if dtype.kind == "M" else column.dt.date
        if dtype.kind in "iub" and column.isna().any():
            dtype = known.convert_dtypes().dtype
        if self.kind not in QUANTITIES:
            return column.astype(dtype)
        if dtype.kind not in "iu":
            return column.astype(dtype if dtype.kind == "f" else float)
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        restored = column.clip(limits.min, np.nextafter(float(limits.max), 0)).round().astype(dtype)
        exact = pd.Series(known.array, known.to_numpy(float))
        exact = exact[~exact.index.duplicated()]
        matched = column.isin(exact.index)
        restored[matched] = exact.loc[column[matched]].array
        return restored


def quantities(column: pd.Series, kind: Kind, tick: str = "D") -> Floats:
    try:
        if kind == Kind.DATE:
            moments = pd.to_datetime(column).dt.tz_localize(None).to_numpy("datetime64[us]")
            return np.asarray((moments - EPOCH) / np.timedelta64(1, tick))  # type: ignore[call-overload]
        numbers = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise BayessynthError(f"{column.name} cannot be read as {kind} values: {error}") from None
    if (infinite := np.flatnonzero(np.isinf(numbers))).size:
        raise BayessynthError(
            f"{column.name} is infinite in row {infinite[0] + 1}. Correct it or leave it empty."
        )
    return numbers


def predictors(column: pd.Series, kind: Kind, codes: tuple[float, ...] = ()) -> dict[str, Any]:
    """The column as methods see it. Declared codes leave the number and form a category beside it."""
    name = str(column.name)
    if kind not in QUANTITIES:
        return {name: _categorical(column)}
    numbers = quantities(column, kind)
    if not codes:
        return {name: numbers}
    coded = np.isin(numbers, codes)
    return {
        name: np.where(coded, np.nan, numbers),
        f"{name}.code": _categorical(pd.Series(numbers).where(coded)),
    }


def as_numbers(column: pd.Series, kind: Kind) -> Floats:
    """Any column as floats: a label is its place in the alphabet."""
    return quantities(column, kind) if kind in QUANTITIES else _categorical(column).codes.astype(float)


def labels(values: pd.Series | pd.Index) -> NDArray[Any]:
    """Values as text. A code reads alike whether gaps have made its column float or not."""
    whole = (
        int(value) if isinstance(value, float) and value.is_integer() else value for value in values.tolist()
    )
    return np.array([str(value) for value in whole], object)


def _categorical(column: pd.Series) -> pd.Categorical:
    positions, values = pd.factorize(column)
    names = labels(values)
    names[names == MISSING_LEVEL] += "*"
    names = np.append(names, [MISSING_LEVEL] if (positions < 0).any() else [])
    levels, merged = np.unique(names, return_inverse=True)
    return pd.Categorical.from_codes(merged[positions], pd.Index(levels, dtype=str))


def _bare(values: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"value": pd.Series(values.array, dtype=values.dtype)})

"""Numbers as offices write them: 1,234.5 and 1 234,5, (12) and 12-, with or without € or %."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.table.text.grid import cell_error

EXACT_IN_FLOAT = 2**53
INFINITE = "is infinite. Correct it or leave it blank."
OTHER_MARK = {".": ",", ",": "."}

_SAMPLE = 1000
_SPACES = " \u00a0\u202f\u2009'’"
_UNIT = r"[€$£%]|EUR|Eur|eur|USD|GBP"


def _pattern(mark: str) -> str:
    groups = rf"|[1-9][0-9]{{0,2}}([{OTHER_MARK[mark]}{_SPACES}][0-9]{{3}})+"
    return rf"[-+]?(([0-9]+{groups})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"


@dataclass(frozen=True)
class Numerals:
    """A column's cells, which of them are numbers, and the decimal mark if they show one."""

    cells: pd.Series
    fits: pd.Series
    mark: str | None
    plain: pd.Series | None = None  # the values, where a plain cast gave them all

    @classmethod
    def scan(cls, cells: pd.Series) -> Self:
        # Most columns need no pattern matching beyond their first rows.
        if len(cells) > _SAMPLE and (head := cls.scan(cells.head(_SAMPLE))).fits.all():
            with suppress(ValueError):
                settled = head.mark == "." or not cells.str.contains(".", regex=False).any()
                if settled and np.isfinite(plain := _cast(cells, head.mark)).all():
                    return cls(cells, cells.notna(), head.mark, plain)
        if not cells.str.fullmatch(f"{_pattern('.')}|{_pattern(',')}").all():
            cells = _undress(cells)
        points, commas = (cells.str.fullmatch(_pattern(mark)) for mark in ".,")
        if points.sum() < commas.sum():
            return cls(cells, commas, ",")
        return cls(cells, points, "." if points.sum() > commas.sum() or (points != commas).any() else None)

    def read(self, mark: str) -> pd.Series:
        """The values of the cells that are numbers."""
        if self.plain is not None:
            return self.plain
        grouping = rf"^\+|[{OTHER_MARK[mark]}{_SPACES}]"
        return _cast(self.cells[self.fits].str.replace(grouping, "", regex=True), mark)

    def settle(self, delimiter: str | None) -> str | None:
        """The mark for a column such as 1.234, when the rest of the file gives no sign."""
        if self.plain is not None:
            return None
        marked = self.fits & self.cells.str.contains("[.,]")
        if not marked.any():
            return None
        seen = "." if "." in self.cells[marked].iloc[0] else ","
        if delimiter == "," or (seen, delimiter) == (".", "\t"):
            return "."
        # 950 beside 12.500: a writer of decimals would put 950.000, or else 12.5.
        bare = self.cells[~marked]
        if bare.str.fullmatch(r"-?[1-9][0-9]{0,2}").any() and self.cells[marked].str.endswith("0").any():
            return OTHER_MARK[seen]
        if (seen, delimiter) == (",", ";"):
            return ","
        raise cell_error(
            self.cells,
            marked,
            f"is ambiguous, as {seen!r} may mark decimals or thousands. "
            "State the decimal mark: --decimal point or --decimal comma (decimal= in Python).",
        )


def _cast(digits: pd.Series, mark: str | None) -> pd.Series:
    """Floats, or integers where floats would lose digits."""
    digits = digits.str.replace(",", ".") if mark == "," else digits
    values = digits.astype("float64[pyarrow]").astype(np.float64)
    if EXACT_IN_FLOAT <= values.abs().max() < 2**63 and digits.str.fullmatch(r"-?[0-9]+").all():
        return digits.astype("int64[pyarrow]").astype("Int64")
    return values


def _undress(cells: pd.Series) -> pd.Series:
    """Without the column's one unit, and with every minus sign plain and in front."""
    priced = cells[cells.str.contains(_UNIT)]
    if len(priced) and priced.str.replace(f".*?({_UNIT}).*", r"\1", regex=True).nunique() == 1:
        cells = cells.str.replace(f"[{_SPACES}]*({_UNIT})[{_SPACES}]*", "", regex=True)
    cells = cells.str.replace("^[−–]", "-", regex=True)
    return cells.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace("^(.+)-$", r"-\1", regex=True)


def decimal_mark(name: str | None) -> str | None:
    marks = {None: None, ".": ".", "point": ".", ",": ",", "comma": ","}
    if name not in marks:
        raise BayessynthError(f"The decimal mark is 'point' or 'comma', not {name!r}.")
    return marks[name]


def narrow(values: pd.Series) -> pd.Series:
    """One type for the same numbers from any format: integers if whole and complete, else floats."""
    if values.isna().any():
        exact = values.dtype.kind in "iu" and values.abs().max() >= EXACT_IN_FLOAT
        return values if exact else values.astype(np.float64)
    whole = values.dtype.kind == "i" or ((values.abs() < EXACT_IN_FLOAT) & (values == values.round())).all()
    return values.astype(np.int64) if whole else values

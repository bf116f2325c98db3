"""Deciding whether a column of text holds numbers, dates or labels."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayessynth.table.dialect import Dialect, Hints
from bayessynth.table.kinds import LABELS, Kind, kind_of, named_as
from bayessynth.table.text.dates import read_dates
from bayessynth.table.text.grid import cell_error
from bayessynth.table.text.numbers import INFINITE, Numerals, narrow

# Missing among numbers and dates only: among labels, NA is Namibia.
_MISSING = ["NA", "N/A", "n/a", "na", "NaN", "nan", "NaT", "NULL", "null", "None", "#N/A", "<NA>"]
_MISSING += [".", "..", "...", "…", ":", "-", "–", "—"]
_DOTTED_CODE = r"[0-9]{1,2}(\.[0-9]{1,2}){0,3}"


def parse_columns(
    table: pd.DataFrame, names: list[str], kinds: Mapping[str, Kind], dialect: Dialect, hints: Hints
) -> tuple[pd.DataFrame, Dialect]:
    """Types the named text columns, and adds the spellings found to the dialect."""
    parsed, date_formats, numerals = {}, dict(dialect.date_formats), {}
    for name in names:
        kind = kinds.get(name)
        if kind in LABELS:
            continue
        cells = table[name].dropna()
        if (gaps := cells.isin(_MISSING)).any():
            cells = cells[~gaps]
        if cells.empty:
            if not (gaps.any() and named_as(name) is Kind.CODE):
                parsed[name] = pd.Series(np.nan, table.index)
        elif kind in (None, Kind.DATE) and (dates := read_dates(cells, hints.date_format, kind is Kind.DATE)):
            parsed[name], date_formats[name] = dates
        elif kind or _may_be_numbers(cells):
            scanned = Numerals.scan(cells)
            if kind or 2 * scanned.fits.sum() >= len(cells):
                numerals[name] = scanned
            elif _spoilt_amounts(cells):
                raise _word_error(cells, cells.index[~scanned.fits], None)

    # Columns that could be dotted codes, such as 62.01, do not vouch for the decimal point.
    shown = {
        each.mark for each in numerals.values() if each.mark and not _all_match(each.cells, _DOTTED_CODE)
    }
    common = hints.decimal or (next(iter(shown)) if len(shown) == 1 else None)
    delimiter = None if dialect.suffix == ".xlsx" else dialect.delimiter
    marks = []
    for name, scanned in numerals.items():
        mark = scanned.mark or common or scanned.settle(delimiter)
        values = scanned.read(mark or ".")
        if name not in kinds and _are_labels(scanned.cells, values, foreign=(mark, common) == (".", ",")):
            continue
        if len(values) < len(scanned.cells):
            raise _word_error(table[name], scanned.cells.index.difference(values.index), mark)
        parsed[name] = narrow(values.reindex(table.index))
        marks += [mark] if mark else []

    decimal = common or next(iter(marks), "," if delimiter == ";" else ".")
    columns = {name: parsed.get(name, table[name]) for name in table.columns}
    return pd.DataFrame(columns, table.index), replace(dialect, decimal=decimal, date_formats=date_formats)


def _may_be_numbers(cells: pd.Series) -> bool:
    """Rules out, cheaply, words and numbers whose leading zeros matter."""
    if 2 * cells.iloc[:: len(cells) // 1000 + 1].str.contains("[0-9]").mean() < 0.8:
        return False
    return named_as(cells.name) is Kind.AMOUNT or not cells.str.match("0[0-9]").any()


def _spoilt_amounts(cells: pd.Series) -> bool:
    """Sums of money in a spelling that is not understood, which would pass for an identifier."""
    money = named_as(cells.name) is Kind.AMOUNT and kind_of(cells) is Kind.IDENTIFIER
    return money and bool(cells.str.match("[^A-Za-z]*[0-9]").mean() > 0.5)


def _are_labels(cells: pd.Series, values: pd.Series, foreign: bool) -> bool:
    """Whether cells that mostly read as numbers are codes. `foreign`: points among decimal commas."""
    if values.abs().max() >= 2**63 and _all_match(cells, "[0-9]+"):
        return True
    if named_as(cells.name) is not Kind.AMOUNT and _all_match(cells, _DOTTED_CODE):
        respelt = cells.nunique() > values.nunique()  # 62.10 beside 62.1, or 62.01.1
        if respelt or foreign:
            return True
    kind, words = kind_of(values), len(cells) - len(values)
    if kind is Kind.COUNT:  # a scale with an open end: 0, 1, 2, 3+
        return words > cells.drop(values.index).nunique() and values.nunique() <= 10 if words else False
    return kind is Kind.CODE or (kind is Kind.IDENTIFIER and words > 0)


def _all_match(cells: pd.Series, pattern: str) -> bool:
    return bool(cells.head(100).str.fullmatch(pattern).all() and cells.str.fullmatch(pattern).all())


def _word_error(cells: pd.Series, rows: pd.Index, mark: str | None) -> Exception:
    if (infinite := cells.str.fullmatch(r"[-+]?(inf|infinity|∞)", case=False)).any():
        return cell_error(cells, infinite, INFINITE)
    spelling = {".": " with a decimal point", ",": " with a decimal comma", None: ""}[mark]
    return cell_error(
        cells,
        pd.Series(cells.index.isin(rows), cells.index),
        f"is not a number{spelling}. Correct it or leave it blank. "
        f"If the column holds labels, say --kind '{cells.name}=code' (kinds= in Python).",
    )

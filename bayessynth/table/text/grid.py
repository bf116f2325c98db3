"""Finding the table in a grid of cells. Row numbers count from 1, as in a spreadsheet."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from bayessynth.errors import BayessynthError

HEAD_ROWS = 200  # the header is looked for in these

_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_PERIOD = re.compile(r"\d{1,2}|(19|20)\d\d([.,]?\d\d)?")  # a number that may well name a column
_TOTAL = re.compile(r"((grand )?totals?|(iš )?viso):?", re.IGNORECASE)
_NOTE = r"((sources?|notes?|šaltini(s|ai)|pastab(a|os)) ?[:.]|\*+ ?\w)"


def cell_error(cells: pd.Series, at_fault: pd.Series, cause: str) -> BayessynthError:
    """The error for the first cell at fault, in a column whose index holds row numbers."""
    faults = cells[at_fault]
    others = f" ({len(faults):,} rows like it)" if len(faults) > 1 else ""
    value = str(faults.iloc[0])[:60]
    return BayessynthError(f"Row {faults.index[0]}, column {cells.name!r}{others}: {value!r} {cause}")


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The position of the column names: the first full row, below any titles and notes."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    written = [number for number, places in enumerate(filled) if places]
    if not written:
        raise BayessynthError("The file is empty.")
    width = Counter(len(rows[number]) for number in reversed(written)).most_common(1)[0][0]
    used = set().union(*(filled[number] for number in written if len(rows[number]) == width))
    needed = used - {0} or used  # R and pandas leave their index unnamed
    header = next((number for number in written if filled[number] >= needed), written[-1])
    if _numbers(rows[header]) or not any(map(_numbers, rows[header:])):
        # Names with a gap are still the header, and are refused for the gap.
        above = [n for n in written if n < header and 2 * len(filled[n]) > len(used)]
        header = next((n for n in reversed(above) if not _numbers(rows[n])), header)
    if 4 * sum(not _PERIOD.fullmatch(cell) for cell in _numbers(rows[header])) >= len(used):
        raise BayessynthError(f"Row {header + 1} holds values, but the table must start with column names.")
    return header


def _numbers(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if _NUMBER.fullmatch(cell.strip())]


def name_columns(body: pd.DataFrame, header: Sequence[str], header_row: int) -> pd.DataFrame:
    """The rows below the header, without blank rows or unnamed blank columns. Blank cells are NA."""
    filled = body.notna()
    places: dict[str, int] = {}
    for place, cell in enumerate(header):
        name = " ".join(cell.split())
        if not name and not filled.iloc[:, place].any():
            continue
        if not name and place > 0:
            raise BayessynthError(f"Row {header_row}, column {place + 1}: the column has values but no name.")
        if (name := name or "row_id") in places:
            raise BayessynthError(
                f"Row {header_row}: columns {places[name] + 1} and {place + 1} are both named {name!r}."
            )
        places[name] = place
    table = body.iloc[:, list(places.values())].set_axis(list(places), axis="columns")
    if not (written := filled.any(axis="columns")).all():
        table = table[written]
    if len(table) > 1:
        _refuse_footnotes(table)
        _refuse_total(table)
    return table


def _refuse_footnotes(table: pd.DataFrame) -> None:
    """Last rows with a lone first cell, which starts as notes do, or has several words below a blank row."""
    foot = table.tail(HEAD_ROWS)
    lone = foot.iloc[:, 1:].isna().all(axis="columns")[::-1].cummin()[::-1]
    if lone.all():
        return
    cells = foot.iloc[:, 0].astype(str)
    apart = foot.index.to_series().diff() > 1
    if (notes := lone & (cells.str.match(_NOTE, case=False) | (apart & cells.str.contains(" ")))).any():
        raise cell_error(cells, notes, "is a footnote, not a record. Delete the notes below the table.")


def _refuse_total(table: pd.DataFrame) -> None:
    last = table.iloc[-1].dropna()
    column, label = table[last.index[0]], last.iloc[0]
    if _TOTAL.fullmatch(str(label)) and (column == label).sum() == 1:
        raise cell_error(column, column == label, "marks a total, which is not a record. Delete that row.")


def valueless(frame: pd.DataFrame) -> tuple[list[int], int]:
    """The records that would read back as blank rows, and a column in which "NA" keeps them."""
    typed = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind in "iufM"]
    return (frame.index[frame.isna().all(axis="columns")].tolist(), typed[0]) if typed else ([], 0)

"""Excel and OpenDocument workbooks. All are written as xlsx."""

import io
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from bayessynth.errors import BayessynthError, unknown
from bayessynth.table.dialect import Dialect, Hints
from bayessynth.table.limits import check_sheet
from bayessynth.table.text.dates import plain_format
from bayessynth.table.text.grid import HEAD_ROWS, find_header, name_columns, valueless
from bayessynth.table.text.numbers import narrow

_MAX_CELL_TEXT = 32_767
_FIRST_DATE = datetime(1900, 3, 1)


def read(path: Path, hints: Hints) -> tuple[pd.DataFrame, Dialect]:
    with CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book:
        sheet = _choose_sheet(book, hints.sheet)
        cells = book.get_sheet_by_name(sheet, load_merged_cells=path.suffix.lower() != ".ods")
        rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
    head = [[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    position = find_header(head)
    for (top, left), (bottom, _) in cells.merged_cell_ranges or ():
        if position < top < bottom:
            raise BayessynthError(
                f"Row {top + 1}, column {left + 1}: a cell is merged across records. Give each its own value."
            )
    numbers = range(position + 2, len(rows) + 1)
    columns = {
        place: _column([row[place] for row in rows[position + 1 :]]).set_axis(numbers)
        for place in range(len(head[position]))
    }
    table = name_columns(pd.DataFrame(columns), head[position], position + 1)
    for name in table.select_dtypes(float):
        table[name] = narrow(table[name])
    return table, Dialect(".xlsx", sheet=sheet)


def _choose_sheet(book: CalamineWorkbook, name: str | None) -> str:
    """The named sheet, or the fullest visible one: others tend to be covers and notes."""
    if name is not None and len(book.sheet_names) > 1:
        if name not in book.sheet_names:
            raise unknown("sheet", name, book.sheet_names)
        return name
    visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    if len(visible) == 1:
        return visible[0]
    sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in visible)
    return max(sheets, key=lambda sheet: sheet.height * sheet.width).name


def _column(cells: Sequence[Any]) -> pd.Series:
    """Numbers, dates or booleans if all the cells are, or else text to be typed like a CSV file's."""
    values = pd.Series([None if cell == "" else cell for cell in cells], dtype=object)
    types = set(map(type, values.dropna()))
    if types <= {int, float}:
        return values.astype(float)
    if types <= {date, datetime}:
        return values.astype("datetime64[us]")
    if types == {bool}:
        return values.astype("boolean" if values.hasnans else "bool")
    return pd.Series([_text(cell) or None for cell in cells], dtype="str")


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        # A fourth decimal keeps 1.234 from being read as thousands.
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.4f}" if str(cell)[-4:-3] == "." else str(cell)
    return unicodedata.normalize("NFC", str(cell)).strip()


def write(frame: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    check_sheet(len(frame))
    with xlsxwriter.Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same table gives the same bytes
        sheet = book.add_worksheet(dialect.sheet[:31])
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(frame.columns):
            sheet.set_column(place, place, max(12, len(str(name)) + 2))
            sheet.write_string(0, place, str(name))
            _write_column(book, sheet, place, frame[name].dropna())
        rows, place = valueless(frame)
        for row in rows:
            sheet.write_string(row + 1, place, "NA")
    path.write_bytes(packed.getvalue())


def _write_column(book: Any, sheet: Any, place: int, column: pd.Series) -> None:
    """Each cell is written as its type, so that no text becomes a formula or a link."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(column.cat.categories.dtype)
    kind, style = column.dtype.kind, None
    if kind == "M" and column.dt.tz is None and column.min() >= _FIRST_DATE:
        timed = "%H" in plain_format(column)
        put, style = sheet.write_datetime, book.add_format({"num_format": "yyyy-mm-dd" + timed * " hh:mm:ss"})
        sheet.set_column(place, place, 20)
    elif kind == "b":
        put = sheet.write_boolean
    elif kind == "f" or (kind in "iu" and not (column.abs() >= 10**15).any()):  # a sheet keeps 15 digits
        put = sheet.write_number
    else:
        put, column = sheet.write_string, column.astype(str)
        if (column.str.len() > _MAX_CELL_TEXT).any():
            raise BayessynthError(f"Column {column.name!r} has text too long for a cell. Use CSV or Parquet.")
    for row, value in zip(column.index.tolist(), column.tolist(), strict=True):
        put(row + 1, place, value, style)

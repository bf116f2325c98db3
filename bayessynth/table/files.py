"""Reading and writing a table in the format that its file's extension names."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.table.columns import respelt
from bayessynth.table.dialect import Dialect, Hints
from bayessynth.table.kinds import LABELS, Kind, resolve_kinds
from bayessynth.table.limits import check_size
from bayessynth.table.text.dates import check_date_format
from bayessynth.table.text.grid import cell_error
from bayessynth.table.text.numbers import INFINITE, decimal_mark
from bayessynth.table.text.parse import parse_columns
from bayessynth.table.whole import PathLike, whole_file

# Any other extension is delimited text.
_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".dta", ".sav", ".zsav", ".sas7bdat", ".xpt"), "statistical"),
}
_WRITTEN = (".xlsx", ".parquet", ".dta", ".sav")


def read_table(
    path: PathLike,
    kinds: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Reads CSV, TSV, a workbook, Parquet, Stata, SPSS or SAS, as the office saved it.

    `kinds` maps a column or glob to a kind, such as {"activity": "code"}. The other options are
    found from the file, and needed only when a message asks for one. The frame's `attrs` remember
    the file's dialect, for `write_table`.
    """
    check_date_format(date_format)
    hints = Hints(encoding, decimal_mark(decimal), date_format, sheet)
    with _reading(path) as file:
        table, dialect = _cells(file, hints)
        return _typed(table, dialect, resolve_kinds(kinds, list(table.columns)), hints)


def read_like(path: PathLike, kinds: Mapping[str, Kind], attrs: Mapping[Any, Any]) -> pd.DataFrame:
    """Reads a relative of another table, such as a synthetic copy, given that table's kinds and attrs.

    Alone it might be read differently: a copy that happens to lack 0111 would have numbers for codes.
    """
    like = Dialect.of(attrs)
    stated = Hints(**attrs.get("hints", {}))
    same_format = Path(path).suffix.lower() == like.suffix
    with _reading(path) as file:
        table, dialect = _cells(file, stated if same_format else Hints())
        table = table.rename(columns=respelt(table.columns, kinds))
        alike = same_format and dialect.delimiter == like.delimiter
        spellings = set(like.date_formats.values())
        hints = Hints(
            decimal=like.decimal if alike else None,
            date_format=spellings.pop() if len(spellings) == 1 else stated.date_format,
        )
        # An identifier may be numbers or text, and shows which by itself.
        shared = {name: kind for name, kind in kinds.items() if name in table and kind is not Kind.IDENTIFIER}
        return _typed(table, dialect, shared, hints)


@contextmanager
def _reading(path: PathLike) -> Iterator[Path]:
    try:
        yield Path(path).expanduser()
    except BayessynthError as error:
        raise BayessynthError(f"{path}: {error}") from None


def _cells(path: Path, hints: Hints) -> tuple[pd.DataFrame, Dialect]:
    reader = _format(path)
    try:
        path.open("rb").close()
        table, dialect = reader.read(path, hints)
    except BayessynthError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise BayessynthError(f"Cannot read it: {getattr(error, 'strerror', None) or error}.") from error
    if table.empty:
        raise BayessynthError("The table has no rows below its column names.")
    check_size(*table.shape)
    return table, dialect


def _typed(table: pd.DataFrame, dialect: Dialect, kinds: Mapping[str, Kind], hints: Hints) -> pd.DataFrame:
    to_parse = [name for name in table.columns if not dialect.typed and table[name].dtype == "str"]
    for name, kind in kinds.items():
        if kind not in LABELS and table[name].dtype.kind not in ("M" if kind is Kind.DATE else "iuf"):
            table[name] = table[name].convert_dtypes().astype(str)
            to_parse.append(name)
    table, dialect = parse_columns(table, list(dict.fromkeys(to_parse)), kinds, dialect, hints)
    for _, column in table.items():
        if column.dtype.kind == "f" and (infinite := np.isinf(column)).any():
            raise cell_error(column, infinite, INFINITE)

    table = table.reset_index(drop=True)
    table.attrs = dialect.to_attrs() | {
        "kinds": {name: str(kind) for name, kind in kinds.items()},
        "hints": {name: value for name, value in asdict(hints).items() if value},
    }
    return table


def write_table(frame: pd.DataFrame, path: PathLike, dialect: Dialect | None = None) -> None:
    """Writes the frame whole or not at all, by default in the dialect of the file that it came from."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in _FORMATS and suffix not in _WRITTEN:
        raise BayessynthError(f"Cannot write {suffix} files. Choose from: .csv, .tsv, {', '.join(_WRITTEN)}.")
    dialect = dialect or Dialect.of(frame.attrs)
    if suffix != dialect.suffix:
        dialect = Dialect(
            suffix,
            delimiter="\t" if suffix == ".tsv" else ",",
            column_labels=dialect.column_labels,
            value_labels=dialect.value_labels,
        )
    with whole_file(path) as draft:
        _format(path).write(frame.reset_index(drop=True), draft, dialect)


def _format(path: Path) -> ModuleType:
    # Loaded on use, as each needs a library of its own.
    return import_module(f"bayessynth.table.formats.{_FORMATS.get(path.suffix.lower(), 'delimited')}")

"""CSV and TSV files."""

import csv
import io
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from bayessynth.errors import BayessynthError
from bayessynth.table.columns import decimals
from bayessynth.table.dialect import Dialect, Hints
from bayessynth.table.limits import check_size
from bayessynth.table.text.dates import plain_format
from bayessynth.table.text.grid import HEAD_ROWS, find_header, name_columns, valueless

# With more code pages to choose from, a file with few accented letters is often misjudged.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1257")
_DELIMITERS = "\t;|,"  # a comma last, as it also marks decimals

# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
# Text that already has apostrophes there gets one more, so that reading can undo it.
_FORMULA = r"'*\s*[-=+@]"
_HARMLESS = r"[-+]?[0-9]*[.,]?[0-9]*"
# Where the list separator is not the file's, the middle of a cell can become the start of one.
_SPLIT, _SPLIT_FORMULA = r"([,;\t\r\n])", r"('*[ \"]*=)"


def read(path: Path, hints: Hints) -> tuple[pd.DataFrame, Dialect]:
    text, encoding = _decode(path.read_bytes(), hints.encoding)
    newline = "\r\n" if "\r\n" in text[:100_000] else "\n"
    declared = re.match(r"sep=(.)(?=[\r\n])", text)  # Excel's own way to name the delimiter
    text = text[declared.end() :] if declared else text
    delimiter = declared[1] if declared else _find_delimiter(text)
    head = _head(text, delimiter)
    position = find_header(head)
    check_size(text.count("\n") - HEAD_ROWS, len(head[position]))
    if f'{delimiter} "' in text and head != _head(text, delimiter, strict_quotes=True):
        text = _close_up(text, delimiter)
    body = _cells(text, delimiter, position + 1, len(head[position]))
    header = pd.Series(head[position], dtype="str")
    if "'" in text:
        body, header = body.apply(_unguard), _unguard(header)
    suffix = path.suffix.lower() if path.suffix.lower() in (".tsv", ".tab", ".txt") else ".csv"
    dialect = Dialect(suffix, encoding, delimiter, newline=newline)
    return name_columns(body, list(header), position + 1), dialect


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    encoding = (
        encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise BayessynthError("This is not a text file. If it is a table, give it its format's extension.")
    try:
        return unicodedata.normalize("NFC", data.decode(encoding).removeprefix("\ufeff")), encoding.lower()
    except (UnicodeError, LookupError) as error:
        raise BayessynthError(f"The text is not {encoding} ({error}). State its --encoding.") from None


def _head(text: str, delimiter: str, strict_quotes: bool = False) -> list[list[str]]:
    lines = io.StringIO(text[:4_000_000], newline="")
    rows: list[list[str]] = []
    with suppress(csv.Error):  # an endless field, which reading the whole file will name
        rows.extend(
            islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=not strict_quotes), HEAD_ROWS)
        )
    return [[cell.strip() for cell in row] for row in rows]


def _find_delimiter(text: str) -> str:
    """The one that cuts the most rows into equally many fields."""

    def agreement(delimiter: str) -> int:
        widths = Counter(len(row) for row in _head(text, delimiter) if any(row))
        single = widths.pop(1, 0)
        most = max(widths.values(), default=0)
        return most if 4 * most > single else 0

    lines = text[:100_000].strip().splitlines()[:HEAD_ROWS]
    if "," in "".join(lines[1:]) and re.fullmatch(r"[^,;\t|]+(\n[-0-9 .]*(,[0-9]+)?)+", "\n".join(lines)):
        return ";"  # one column, with decimal commas
    best = max(_DELIMITERS, key=agreement)
    return best if agreement(best) else ","


def _close_up(text: str, delimiter: str) -> str:
    """Without the spaces before opening quotes, which Arrow would take for text."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    csv.writer(closed := io.StringIO(), delimiter=delimiter).writerows(rows)
    return closed.getvalue()


def _cells(text: str, delimiter: str, header_row: int, width: int) -> pd.DataFrame:
    """The stripped cells below the header, with blank ones missing."""
    skipped, ragged = [], []

    def other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.number > header_row and row.text.strip(f'{delimiter} \t"\x1a'):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    names = [str(place) for place in range(width)]
    data = (text + "\n\n").encode()  # an unclosed quote then shows, as a last row that is not blank
    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Rows are numbered only when read on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=other_width,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise BayessynthError(
            f"Row {row.number} has {row.actual_columns} fields, but the header has {width}: "
            f"{row.text[:80]!r}. Look for a stray or missing {delimiter!r} or quote, or a footnote."
        ) from None
    body.index = np.delete(np.arange(1, len(body) + len(skipped) + 1), np.array(skipped, int) - 1)
    if body.iloc[-1, -1]:
        raise BayessynthError(f"Row {body.index[-1]}, column {width}: a quote opens and never closes.")
    body = body.iloc[body.index.searchsorted(header_row + 1) : -2 if text.endswith("\n") else -1]
    return pd.DataFrame({name: _blank_as_missing(body[name]) for name in names})


def _blank_as_missing(cells: pd.Series) -> pd.Series:
    cells = cells.str.strip()
    return cells.mask(cells == "")


def write(frame: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    columns = [_spell(frame[name], dialect).fillna("") for name in frame.columns]
    rows, place = valueless(frame)
    columns[place].iloc[rows] = "NA"
    cells = [pa.array(column, pa.large_string()) for column in columns]
    lines = pyarrow.compute.binary_join_element_wise(*cells, pa.scalar(dialect.delimiter, pa.large_string()))
    header = dialect.delimiter.join(_quote(_guard(pd.Series(frame.columns).astype(str)), dialect.delimiter))
    text = dialect.newline.join([header, *lines.to_pylist(), ""])
    try:
        path.write_bytes(text.encode("utf-8" if dialect.encoding == "ascii" else dialect.encoding))
    except UnicodeEncodeError as error:
        raise BayessynthError(f"{text[error.start]!r} cannot be written in {dialect.encoding}.") from None


def _spell(column: pd.Series, dialect: Dialect) -> pd.Series:
    if column.dtype.kind == "M":
        text = column.dt.strftime(dialect.date_formats.get(str(column.name)) or plain_format(column))
    elif column.dtype.kind == "f":
        text = _spell_floats(column).str.replace(".", dialect.decimal)
    elif column.dtype.kind in "iu":
        text = column.astype(str)
    else:
        text = _guard(column.astype(str))
    return _quote(text.astype(str), dialect.delimiter)


def _spell_floats(column: pd.Series) -> pd.Series:
    """With the column's own number of decimals, where that changes no value."""
    values = column.dropna()
    places = decimals(values)
    if (
        places is None
        or values.abs().max() >= 10.0 ** (15 - places)
        or (values.round(places) != values).any()
    ):
        return column.astype(str)
    return pd.Series(pa.array(column).cast(pa.decimal128(18, places)).cast(pa.string()), dtype="str")


def _quote(text: pd.Series, delimiter: str) -> pd.Series:
    special = text.str.contains(f'["\r\n\t;{delimiter}]')
    return text.mask(special, '"' + text.str.replace('"', '""') + '"') if special.any() else text


def _guard(text: pd.Series) -> pd.Series:
    text = text.str.replace(_SPLIT + _SPLIT_FORMULA, r"\1'\2", regex=True)
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS), "'" + text)


def _unguard(text: pd.Series) -> pd.Series:
    if not text.str.contains("'", regex=False).any():
        return text
    text = text.str.replace(f"^'({_FORMULA})", r"\1", regex=True)
    return text.str.replace(f"{_SPLIT}'{_SPLIT_FORMULA}", r"\1\2", regex=True)

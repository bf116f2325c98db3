"""Stata, SPSS and SAS files, with their labels. SAS files are only read."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from bayessynth.errors import BayessynthError
from bayessynth.table.dialect import Dialect, Hints
from bayessynth.table.limits import check_size
from bayessynth.table.text.dates import plain_format
from bayessynth.table.text.numbers import EXACT_IN_FLOAT, narrow

_READERS = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_WRITTEN_AS = {".dta": ".dta", ".sav": ".sav", ".zsav": ".sav"}

type Labels = dict[Any, str]


def read(path: Path, hints: Hints) -> tuple[pd.DataFrame, Dialect]:
    reader = _READERS[path.suffix.lower()]
    _, about = reader(path, metadataonly=True, encoding=hints.encoding)
    check_size(about.number_rows or 0, about.number_columns)
    frame, about = reader(path, encoding=hints.encoding)
    # Stata's lettered missing values have labels too, but are read as plain missing values.
    value_labels = {
        name: {code: label for code, label in labels.items() if _same_type(code, about, name)}
        for name, labels in about.variable_value_labels.items()
    }
    for name in frame.columns:
        column = _column(frame[name], single=about.readstat_variable_types[name] == "float")
        frame[name] = _label(
            column, value_labels.get(name, {}), about.variable_measure.get(name) == "ordinal"
        )
    dialect = Dialect(
        _WRITTEN_AS.get(path.suffix.lower(), ".csv"),
        typed=True,
        period_formats={
            name: shown
            for name, shown in about.original_variable_types.items()
            if re.match("%-?t[wmqhy]", shown or "")
        },
        column_labels={name: label for name, label in about.column_names_to_labels.items() if label},
        value_labels={name: list(labels.items()) for name, labels in value_labels.items()},
    )
    return frame.set_axis(frame.index + 1), dialect


def _same_type(code: object, about: Any, name: str) -> bool:
    return isinstance(code, str) is (about.readstat_variable_types[name] == "string")


def _column(column: pd.Series, single: bool) -> pd.Series:
    held = pd.api.types.infer_dtype(column)
    if held in ("date", "datetime", "datetime64"):
        return column.astype("datetime64[us]")
    if held in ("string", "time"):
        text = column.astype(str).str.strip()
        return text.mask(text == "")
    if single:  # 1781.53, not 1781.530029296875
        column = column.astype(np.float32).astype(str)
    return narrow(column.astype(np.float64))


def _label(column: pd.Series, labels: Labels, ordered: bool) -> pd.Series:
    """A category if every value has a label of its own. An amount with a labelled -8 stays an amount."""
    used = {code: labels.get(code) for code in sorted(column.dropna().unique())} if labels else {}
    if not used or None in used.values() or len(set(used.values())) < len(used):
        return column
    return column.map(used).astype(pd.CategoricalDtype(list(used.values()), ordered))


def write(frame: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    columns, value_labels = {}, {}
    for name in frame.columns:
        columns[name], labels = _encode(frame[name], dict(dialect.value_labels.get(name, ())))
        if labels:
            value_labels[name] = labels
    options: dict[str, Any] = {
        "column_labels": [dialect.column_labels.get(name) for name in frame.columns],
        "variable_value_labels": value_labels,
    }
    try:
        if path.suffix.lower() == ".dta":
            formats = {name: shown for name, shown in dialect.period_formats.items() if name in frame}
            pyreadstat.write_dta(pd.DataFrame(columns), path, version=14, variable_format=formats, **options)
        else:
            ordinal = {
                name: "ordinal" for name in frame.columns if getattr(frame[name].dtype, "ordered", False)
            }
            pyreadstat.write_sav(pd.DataFrame(columns), path, variable_measure=ordinal, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise BayessynthError(f"The table cannot be written as {path.suffix}: {error}") from None
    _stop_clock(path)


def _encode(column: pd.Series, known: Labels) -> tuple[pd.Series, Labels]:
    """Values that the format can hold, and the labels of those in use: an unused one may name a record."""
    if column.dtype.kind == "M":
        return (column if "%H" in plain_format(column) else column.dt.date), {}
    if column.dtype.kind in "iu" and (column.abs() >= EXACT_IN_FLOAT).any():
        return column.astype(str).fillna(""), {}
    used = set(column.dropna().unique()) if known or isinstance(column.dtype, pd.CategoricalDtype) else set()
    if column.dtype.kind in "iufb":
        return column.astype(np.float64), {code: label for code, label in known.items() if code in used}
    if used <= known.keys():
        return column.astype(str).fillna(""), {code: label for code, label in known.items() if code in used}
    codes = {label: code for code, label in known.items() if label in used}
    lettered = any(isinstance(code, str) for code in known)
    levels = [level for level in column.astype("category").cat.categories if level in used - codes.keys()]
    for number, level in enumerate(levels, 1 if lettered else int(max(known, default=0)) + 1):
        codes[level] = str(level) if lettered else number
    coded = column.astype(object).map(codes)
    coded = coded.astype(str).fillna("") if lettered else coded.astype(np.float64)
    return coded, {code: str(label) for label, code in codes.items()}


def _stop_clock(path: Path) -> None:
    """Sets the time in the header to a fixed one, so that the same table gives the same bytes."""
    with path.open("rb+") as file:
        head = re.sub(rb"[ \d]\d \w{3} \d{4} \d\d:\d\d", b"01 Jan 2000 00:00", file.read(200), count=1)
        head = re.sub(rb"\d\d \w{3} \d{4}:\d\d:\d\d", b"01 Jan 0000:00:00", head, count=1)
        file.seek(0)
        file.write(head)

"""Dates in the usual spellings. One column has one spelling."""

import re
from contextlib import suppress
from datetime import datetime

import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.table.text.grid import cell_error

_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y %m %d", "%d.%m.%Y", "%Y-%m"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_ISO_TIMES = ("T%H:%M", "T%H:%M:%S", "T%H:%M:%SZ", "T%H:%M:%S.%f", "T%H:%M:%S.%fZ")
_FORMATS = (*(day + time for day in _DAYS for time in _TIMES), *("%Y-%m-%d" + time for time in _ISO_TIMES))
_DATELIKE = re.compile(r"(19|20)\d\d-\d\d$|(\d{1,4}|[A-Za-z]{3,9})([-/. ]\w+[-/., ]+|[A-Za-z]{3})\d\d")


def read_dates(cells: pd.Series, stated_format: str | None, required: bool) -> tuple[pd.Series, str] | None:
    """The dates and their format, or None for a column that holds something else."""
    samples = [cell for cell in cells.iloc[:: len(cells) // 5 + 1] if required or _DATELIKE.match(cell)]
    formats = [*_FORMATS, "%Y%m%d"] if required else _FORMATS
    formats = [each for each in formats if any(_spells(each, cell) for cell in samples)]
    if stated_format and any(_spells(stated_format, cell) for cell in samples):
        formats = [stated_format]
    readings = {each: pd.to_datetime(cells, format=each, errors="coerce") for each in formats}
    best = max(readings, key=lambda each: readings[each].count(), default=None)
    if best is None and required:
        raise cell_error(cells, cells.notna(), "is not a date. State its spelling with --date-format.")
    if best is None or (2 * readings[best].count() <= len(cells) and not required):
        return None
    dates = readings[best]
    if dates.isna().any():
        example = cells[dates.notna()].iloc[0]
        raise cell_error(
            cells, dates.isna(), f"is not a date like {example!r}. Correct it or leave it blank."
        )
    for other, rival in readings.items():
        if rival.notna().all() and (rival != dates).any():
            raise cell_error(
                cells,
                rival != dates,
                "is ambiguous, as the day or the month may come first. "
                f"State which: --date-format {best!r} or {other!r} (date_format= in Python).",
            )
    return dates.dt.as_unit("us"), best


def check_date_format(spelling: str | None) -> None:
    if spelling is not None and not (
        "%" in spelling and _spells(spelling, f"{datetime(2001, 2, 3):{spelling}}")
    ):
        raise BayessynthError(f"A date format is written like '%d/%m/%Y', not {spelling!r}.")


def _spells(spelling: str, cell: str) -> bool:
    with suppress(ValueError, re.error):
        return bool(datetime.strptime(cell, spelling))
    return False


def plain_format(dates: pd.Series) -> str:
    """The shortest ISO format that loses nothing of these dates."""
    dates = dates.dropna()
    if (dates == dates.dt.normalize()).all():
        return "%Y-%m-%d"
    return "%Y-%m-%d %H:%M:%S" + (".%f" if dates.dt.microsecond.any() else "")

"""Finding the columns that a user names, and the precision in which a column is recorded."""

import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import ArrayLike

from bayessynth.errors import BayessynthError, unknown

MAX_DECIMALS = 8


def match_columns(names_or_globs: str | Iterable[str], columns: Iterable[str]) -> list[str]:
    """The columns meant, each once, in the order asked for. Case and outer spaces do not matter."""
    columns = list(columns)
    wanted = [names_or_globs] if isinstance(names_or_globs, str) else names_or_globs
    return list(dict.fromkeys(column for name in wanted for column in _match(name, columns)))


def _match(name: str, columns: list[str]) -> list[str]:
    if name in columns:
        return [name]
    alike = [column for column in columns if _fold(column) == _fold(name)]
    if len(alike) > 1:
        raise BayessynthError(f"{name!r} could be column {' or '.join(map(repr, alike))}: type it exactly.")
    if found := alike or [column for column in columns if fnmatchcase(_fold(column), _fold(name))]:
        return found
    raise unknown("column", name, columns)


def respelt(columns: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each column that is a known one in other letter case, the known spelling."""
    columns, known = list(columns), list(known)
    absent = {_fold(name): name for name in known if name not in columns}
    return {name: absent.pop(_fold(name)) for name in columns if name not in known and _fold(name) in absent}


def _fold(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def decimals(values: ArrayLike) -> int | None:
    """The fewest decimal places that hold every value, or None for full precision."""
    numbers = np.asarray(values)
    if numbers.dtype != np.float32:
        numbers = numbers.astype(np.float64)
    numbers = numbers[np.isfinite(numbers)]
    # Allows for the error of a sum such as 0.1 + 0.2, and of single precision.
    slack = np.abs(numbers) * np.finfo(numbers.dtype).eps * (1 if numbers.dtype == np.float32 else 4)
    exact = numbers.astype(np.float64)
    for places in range(MAX_DECIMALS + 1):
        unmet = np.abs(exact - np.round(exact, places)) > slack
        if not unmet.any():
            return places
        exact, slack = exact[unmet], slack[unmet]
    return None

"""The one exception that users see, and the wording that messages share."""

import difflib
from collections.abc import Iterable, Sequence
from numbers import Integral


class BayessynthError(Exception):
    """Something the user can put right. The message names the cause."""


def unknown(what: str, name: object, known: Iterable[object]) -> BayessynthError:
    """The error for a name that is not among the known ones, with the nearest as a suggestion."""
    names = {str(each).casefold(): str(each) for each in known}
    if nearest := difflib.get_close_matches(str(name).casefold(), names, n=1):
        return BayessynthError(f"Unknown {what} {name!r}. Did you mean {names[nearest[0]]!r}?")
    choices = ", ".join(list(names.values())[:20]) + (", ..." if len(names) > 20 else "")
    return BayessynthError(f"Unknown {what} {name!r}. Choose from: {choices or 'none available'}.")


def check_whole(name: str, value: object, most: int | None = None, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least or (most and int(value) > most):
        limit = f"to {most:,}" if most else "up"
        raise BayessynthError(f"{name} must be a whole number from {least} {limit}, not {value!r}.")


def listed(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")

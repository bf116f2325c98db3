"""The one exception that users see."""

import difflib
from collections.abc import Iterable


class BayessynthError(Exception):
    """Something the user can put right. The message names the cause."""


def unknown(what: str, name: object, known: Iterable[object]) -> BayessynthError:
    """The error for a name that is not among the known ones, with the nearest as a suggestion."""
    names = {str(each).casefold(): str(each) for each in known}
    if nearest := difflib.get_close_matches(str(name).casefold(), names, n=1):
        return BayessynthError(f"Unknown {what} {name!r}. Did you mean {names[nearest[0]]!r}?")
    listed = ", ".join(list(names.values())[:20]) + (", ..." if len(names) > 20 else "")
    return BayessynthError(f"Unknown {what} {name!r}. Choose from: {listed or 'none available'}.")

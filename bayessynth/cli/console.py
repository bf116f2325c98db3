"""Results go to standard output; progress and mistakes to standard error."""

import io
import logging
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

log = logging.getLogger("bayessynth")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # text from a file must not steer the terminal


def show(*blocks: object) -> None:
    print(_CONTROL.sub("?", "\n\n".join(map(str, blocks))))


def complain(message: str) -> None:
    print(_CONTROL.sub("?", message), file=sys.stderr)


def listed(label: str, names: Iterable[str]) -> str:
    return textwrap.fill(", ".join(names), 100, initial_indent=f"  {label:<12}", subsequent_indent=" " * 14)


def tolerate_any_text() -> None:
    """A terminal that lacks a letter shows its escape, and the command goes on."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


@contextmanager
def progress(quiet: bool) -> Iterator[None]:
    handler, level, propagate = _Progress(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate

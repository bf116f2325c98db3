"""The release folder: the copies and a public note, and never anything confidential."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.synthesis.files.note import HEADING, public_note
from bayessynth.synthesis.synthesizer import Synthesizer
from bayessynth.table import Dialect, check_writable, whole_folder, write_table
from bayessynth.table.limits import check_sheet
from bayessynth.table.whole import DRAFT_PREFIX, PathLike

NOTE = "README.txt"
_COPY = re.compile(r"synthetic_(\d+)\.\w+")
_LITTER = (DRAFT_PREFIX, ".DS_Store", "Thumbs.db", "desktop.ini")


def write_release(
    folder: PathLike,
    fitted: Synthesizer,
    copies: Sequence[pd.DataFrame],
    *,
    format: str | None = None,
    raw: bool = False,
    overwrite: bool = False,
) -> list[Path]:
    """Writes synthetic_1.csv, ... and the note, all or nothing, and returns the copies' paths.

    The copies take the format and dialect of the fit's input, unless `format` names another.
    A raw fit needs `raw=True`. An earlier release is replaced, as a whole, only with `overwrite`.
    """
    check_consent(fitted.raw, raw)
    check_release_folder(folder, overwrite)
    dialect = Dialect.of(fitted.source)
    suffix = f".{format}" if format else dialect.suffix
    names = [f"synthetic_{number}{suffix}" for number in range(1, len(copies) + 1)]
    with whole_folder(folder, replacing=("synthetic_*", f"{DRAFT_PREFIX}*")) as draft:
        for name, copy in zip(names, copies, strict=True):
            write_table(copy, draft / name, dialect)
        (draft / NOTE).write_text(public_note(fitted, names, len(copies[0])), encoding="utf-8")
    return [Path(folder, name) for name in names]


def check_consent(unprotected: bool, raw: bool) -> None:
    if unprotected and not raw:
        raise BayessynthError(
            "These settings ask for raw draws, which are unprotected and can expose real values. "
            "To release them all the same, add --raw (raw=True in Python)."
        )


def check_release_folder(folder: PathLike, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses a folder that holds anything but an earlier release that may be replaced."""
    folder = Path(folder)
    if folder.is_file():
        raise BayessynthError(f"{folder} is a file, and a release needs a folder.")
    check_writable(folder)
    for each in inputs:
        if each.resolve().is_relative_to(folder.resolve()):
            raise BayessynthError(f"The input {each} is in {folder}. A release needs a folder of its own.")
    held = sorted(each.name for each in folder.glob("*") if not each.name.startswith(_LITTER))
    ours = {each.name for each in copies_in(folder)} | {NOTE} if _is_release(folder) else set()
    if others := [name for name in held if name not in ours]:
        raise BayessynthError(
            f"{folder} holds {others[0]}, which is no part of a release. Choose a new or empty folder."
        )
    if held and not overwrite:
        raise BayessynthError(
            f"{folder} holds an earlier release. Choose another folder, or add --overwrite."
        )


def check_confidential_file(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses to put a report, a spec or a saved fit in a release, over an input, or over a file unasked."""
    if release := next(filter(_is_release, path.resolve().parents), None):
        raise BayessynthError(f"{release} is a public release, and {path.name} must stay out of it.")
    if path.is_dir():
        raise BayessynthError(f"{path} is a folder. Name a file to write.")
    check_writable(path)
    if path.exists() and any(each.exists() and each.samefile(path) for each in inputs):
        raise BayessynthError(f"{path} is an input, and is never overwritten. Choose another name.")
    if path.exists() and not overwrite:
        raise BayessynthError(f"{path} exists already. Choose another name, or add --overwrite.")


def check_format(columns: Sequence[str], rows: int, format: str) -> None:
    """Finds out before fitting whether another format can hold these column names and so many rows."""
    if format == "xlsx":
        check_sheet(rows)
    with tempfile.TemporaryDirectory() as folder:
        write_table(pd.DataFrame(0.0, [0], list(columns)), Path(folder, f"trial.{format}"))


def copies_in(folder: Path) -> list[Path]:
    numbered = [(int(found[1]), each) for each in folder.glob("*") if (found := _COPY.fullmatch(each.name))]
    return [each for _, each in sorted(numbered) if each.is_file()]


def _is_release(folder: Path) -> bool:
    try:
        return (folder / NOTE).read_bytes().startswith(HEADING.encode())
    except OSError:
        return False

"""The release folder: the copies and a public note, and never anything confidential."""

import re
import tempfile
import textwrap
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.synthesis.synthesizer import Synthesizer
from bayessynth.table import Dialect, check_writable, whole_folder, write_table
from bayessynth.table.limits import check_sheet
from bayessynth.table.whole import DRAFT_PREFIX, PathLike

NOTE = "README.txt"
_HEADING = "SYNTHETIC DATA"
_COPY = re.compile(r"synthetic_(\d+)\.\w+")
_LITTER = (DRAFT_PREFIX, ".DS_Store", "Thumbs.db", "desktop.ini")
_RULES = {
    "protected": ("protected partial synthesis", "(v + s) k/n + b/m"),
    "partial": ("partial synthesis", "v k/n + b/m"),
    "full": ("full synthesis or a single copy", "v (k/n + 1/m)"),
    "proper": ("proper full synthesis", "v (k/n + (1 + k/n)/m)"),
}
_SYMBOLS = {
    "v": "the mean of the copies' squared standard errors",
    "s": "the standard deviation of those squared errors",
    "b": "the variance of the estimates between copies",
}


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
        return (folder / NOTE).read_bytes().startswith(_HEADING.encode())
    except OSError:
        return False


def public_note(fitted: Synthesizer, names: Sequence[str], rows: int) -> str:
    """What users of a release must know. It has no seed, no estimate and no figure from the real values."""
    by_method: dict[str, list[str]] = {}
    for name in fitted.targets:
        method = fitted.plan.methods.get(name)
        label = "computed from other columns" if method is None else f"by {type(method).__name__.upper()}"
        by_method.setdefault(f"Synthetic, {label}", []).append(name)
    roles = {**by_method, "Real, as in the original": fitted.keep, "New identifiers": fitted.plan.replaced}
    files = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
    paragraphs = [
        _HEADING,
        "These data are synthetic. The synthetic columns were drawn from a statistical model: they are not "
        "what any firm or person reported, and must not be used to judge one.",
        "WARNING: these are raw draws, made for research. They are not protected, can contain real values, "
        "and can give totals far from the real ones." * fitted.raw,
        f"Files: {files}, with {rows:,} rows{' each' * (len(names) > 1)}. The original has {fitted.rows:,}.",
        *(f"{role}: {', '.join(columns)}." for role, columns in roles.items() if columns),
        _how_to_weight(fitted),
        *_how_to_combine(fitted, len(names), rows),
        f"Made with bayessynth {version('bayessynth')}.",
    ]
    blocks = (each if each.startswith(" ") else textwrap.fill(each, 90) for each in paragraphs if each)
    return "\n\n".join(blocks) + "\n"


def _how_to_weight(fitted: Synthesizer) -> str:
    if fitted.weights is None:
        return ""
    if fitted.weights not in fitted.left_out:
        return f"Weight estimates by {fitted.weights}."
    if fitted.partial:
        return "The survey's weights are not in these files. Unweighted estimates describe the sample only."
    return "The rows are self-weighting: they stand for the population, and need no weights."


def _how_to_combine(fitted: Synthesizer, m: int, rows: int) -> list[str]:
    if fitted.partial and m > 1:
        rule = "partial" if fitted.raw else "protected"
    else:
        rule = "proper" if fitted.raw and fitted.gamlss and not fitted.partial else "full"
    name, variance = _RULES[rule]
    symbols = "".join(
        f"{letter} is {meaning}, " for letter, meaning in _SYMBOLS.items() if letter in variance
    )
    return [
        "Analyse each copy on its own; do not stack them. Report the mean of the copies' estimates. "
        f"Its variance follows the combining rule for {name}:",
        f"    T = {variance}",
        f"where {symbols}m = {m}, k = {rows} and n = {fitted.rows}. In Python:",
        f'    bayessynth.pool(estimates, variances, rule="{rule}", n={fitted.rows}, k={rows})',
    ]

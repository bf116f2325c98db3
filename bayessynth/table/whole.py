"""Outputs that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayessynth.errors import BayessynthError

type PathLike = str | os.PathLike[str]

DRAFT_PREFIX = ".bayessynth-"


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` only if the block ends well."""
    target = Path(path).expanduser().resolve()
    if os.path.exists(target) and not target.is_file():
        raise BayessynthError(f"Cannot write {path}: that is a folder, a device or a pipe.")
    with _workspace(target.parent, path) as workspace:
        draft = workspace / target.name
        yield draft
        _flush(draft)
        draft.replace(target)


@contextmanager
def whole_folder(path: PathLike, replacing: Iterable[str] = ("*",)) -> Iterator[Path]:
    """Yields an empty folder, whose files go to `path` only if the block ends well.

    They take the place of their namesakes there, and of all that matches a glob in `replacing`.
    """
    target = Path(path).expanduser().resolve()
    if target.is_file():
        raise BayessynthError(f"Cannot make the folder {path}: a file has that name.")
    # An existing folder stays where it is: it may be a mount point, or the shell's own.
    exists = target.exists()
    with _workspace(target if exists else target.parent, path) as workspace:
        (draft := workspace / "new").mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        if not exists:
            draft.rename(target)
            return
        (earlier := workspace / "earlier").mkdir()
        new = sorted(draft.iterdir())
        old = {each for glob in replacing for each in target.glob(glob)} | {
            target / each.name for each in new
        }
        _move_all(
            [(each, earlier / each.name) for each in sorted(old - {workspace}) if os.path.lexists(each)]
            + [(each, target / each.name) for each in new]
        )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All of the moves, or none."""
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.rename(source)
        raise


def check_writable(path: PathLike) -> None:
    """Fails now, not after the slow work, if nothing can be written at `path`."""
    target = Path(path).expanduser().resolve()
    nearest = next(each for each in (target, *target.parents) if os.path.exists(each))
    with _workspace(nearest.parent if nearest == target and not target.is_dir() else nearest, path):
        pass


@contextmanager
def _workspace(parent: Path, path: PathLike) -> Iterator[Path]:
    """A private folder near the target, as a rename is atomic only within one file system."""
    try:
        if not parent.exists():
            parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=parent) as workspace:
            yield Path(workspace)
    except OSError as error:
        raise BayessynthError(f"Cannot write {path}: {error.strerror or error}.") from error


def _flush(file: Path) -> None:
    # Some file systems report a full disk only now.
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())

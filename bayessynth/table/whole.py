"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayessynth.errors import BayessynthError

type PathLike = str | os.PathLike[str]


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` only if the block ends well."""
    with _workspace(path) as (target, workspace):
        draft = workspace / target.name
        yield draft
        _flush(draft)
        draft.replace(target)


@contextmanager
def whole_folder(path: PathLike) -> Iterator[Path]:
    """Yields an empty folder, which replaces `path` and all it holds only if the block ends well."""
    with _workspace(path) as (target, workspace):
        draft, earlier = workspace / "new", workspace / "earlier"
        if target.is_file():
            raise BayessynthError(f"Cannot make the folder {path}: a file has that name.")
        draft.mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        try:
            if target.exists():
                shutil.copymode(target, draft)
                target.rename(earlier)
            draft.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)


@contextmanager
def _workspace(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """A private folder beside the target, as a rename is atomic only within one file system."""
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".bayessynth-", dir=target.parent) as workspace:
            yield target, Path(workspace)
    except OSError as error:
        raise BayessynthError(f"Cannot write {path}: {error.strerror or error}.") from error


def _flush(file: Path) -> None:
    # Some file systems report a full disk only now.
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())

"""A study as a TOML file. Like a spec, it names only the built-in methods and never runs code."""

from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from bayessynth.errors import BayessynthError
from bayessynth.method import Method
from bayessynth.study.design import Case, Study
from bayessynth.synthesis.files.spec import METHODS, Names, Section, Spec, check_settings
from bayessynth.table import example_firms


class _TableEntry(Spec):
    path: str | None = None
    target: Names = []  # noqa: RUF012  (pydantic copies defaults)


class _StudyFile(Section):
    tables: dict[str, _TableEntry]
    methods: dict[str, dict[str, Any]]
    replicates: int = Study.replicates
    m: int = Study.m
    seed: int = Study.seed


def read_study(path: str | PathLike[str]) -> Study:
    """The study in a file. Its tables' paths are relative to that file."""
    file = _StudyFile.from_file(path)
    try:
        methods: dict[str, Method | None] = dict.fromkeys(file.methods)
        vary = {}
        for name, entry in file.methods.items():
            if not entry:  # the defaults
                continue
            settings = dict(entry)
            grid = vary[name] = settings.pop("vary", {})
            if "method" not in settings:
                raise BayessynthError(f"methods.{name} needs a method: one of {', '.join(METHODS)}.")
            if not isinstance(grid, dict) or not all(isinstance(values, list) for values in grid.values()):
                raise BayessynthError(f"methods.{name}.vary holds lists, as in vary.min_leaf = [5, 30].")
            check_settings(f"methods.{name}", settings)
            for values in product(*grid.values()):
                check_settings(f"methods.{name}.vary", settings | dict(zip(grid, values, strict=True)))
            methods[name] = METHODS[settings.pop("method")](**settings)
        tables = {name: _case(name, entry, Path(path).parent) for name, entry in file.tables.items()}
        return Study(tables, methods, vary, file.replicates, file.m, file.seed)
    except BayessynthError as error:
        raise BayessynthError(f"In {path}: {error}") from None


def _case(name: str, entry: _TableEntry, folder: Path) -> Case:
    if misplaced := entry.model_fields_set & {"m", "seed"}:
        raise BayessynthError(f"tables.{name}: {min(misplaced)} is the whole study's, so put it at the top.")
    table = example_firms() if entry.path is None else entry.read(folder / entry.path)
    return Case(table, entry.target, spec=entry)

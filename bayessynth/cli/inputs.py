"""From options to a spec and tables."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from bayessynth.cli.console import listed, log
from bayessynth.errors import BayessynthError
from bayessynth.synthesis.files.release import copies_in
from bayessynth.synthesis.files.spec import Spec, read_spec
from bayessynth.table import Dialect, Kind, infer_kinds, read_like


def inputs(options: Namespace) -> list[Path]:
    """Every file that the command reads."""
    given = [each for name, each in vars(options).items() if name != "out"] + vars(options).get(
        "synthetic", []
    )
    return [each for each in given if isinstance(each, Path)]


def read_spec_and_options(options: Namespace) -> Spec:
    """The spec, or the default one, with what the command line says laid over it."""

    def stated(*names: str) -> dict[str, object]:
        return {name: value for name in names if (value := getattr(options, name, None)) is not None}

    spec = read_spec(getattr(options, "spec", None)).model_dump()
    spec |= stated("weights", "unit", "period", "by", "m", "rows", "seed")
    spec["rules"] += getattr(options, "rules", None) or []
    spec["kinds"] |= dict(getattr(options, "kind", None) or ())
    spec["file"] |= stated("encoding", "decimal", "date_format", "sheet")
    spec["evaluation"] |= stated("keys")
    return Spec.of(spec)


def read(path: Path, spec: Spec) -> pd.DataFrame:
    """Reads the real table, and shows how it was understood."""
    table = spec.read(path)
    kinds = infer_kinds(table)
    found = filter(None, [f"{len(table):,} rows", Dialect.of(table.attrs).remarks()])
    log.info("Read %s: %s", path, ", ".join(found))
    for kind in Kind:
        if names := [name for name in kinds if kinds[name] is kind]:
            log.info("%s", listed(kind, names))
    log.info("  To change a kind: --kind COLUMN=KIND")
    return table


def read_releases(
    paths: list[Path], holdout: Path | None, original: pd.DataFrame
) -> tuple[dict[str, list[pd.DataFrame]], pd.DataFrame | None]:
    """Each folder is a release under its own name, and all the files together are one more."""
    files = {str(path): copies_in(path) for path in paths if path.is_dir()}
    if empty := [name for name in files if not files[name]]:
        raise BayessynthError(f"{empty[0]} holds no synthetic_1.csv or the like. Name the files themselves.")
    if loose := [path for path in paths if not path.is_dir()]:
        files["synthetic files" if "synthetic" in files else "synthetic"] = loose
    kinds = infer_kinds(original)
    releases = {
        name: [read_like(path, kinds, original.attrs) for path in each] for name, each in files.items()
    }
    return releases, read_like(holdout, kinds, original.attrs) if holdout else None

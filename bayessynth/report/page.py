"""Puts the report together and writes it."""

import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from os import PathLike

import jinja2

from bayessynth.errors import BayessynthError, listed
from bayessynth.evaluation import Evaluation
from bayessynth.report.blocks import Cell, Section, Table
from bayessynth.report.evidence import evaluation_sections
from bayessynth.report.models import model_sections, model_verdicts, reviews
from bayessynth.report.verdict import release_verdicts
from bayessynth.synthesis import Synthesizer
from bayessynth.table import whole_file

CHECKED_MODELS = 3  # beside an evaluation; a report on the fits alone checks them all
PACKAGES = ("bayessynth", "pymc", "nutpie", "arviz", "scikit-learn", "pandas", "numpy")


def write_report(
    path: str | PathLike[str],
    result: Evaluation | None = None,
    fits: Mapping[str, Synthesizer] | Synthesizer | None = None,
    *,
    source: str = "",
) -> None:
    """Writes one self-contained HTML file, readable by its owner only. It shows real values.

    result  the evaluation, or None for a report on the fits alone
    fits    the fit behind each name, which adds the model and its diagnostics
    source  what the data are, such as a file's name
    """
    if not isinstance(result, Evaluation | None):
        raise BayessynthError(f"A report takes what bs.evaluate returns, not a {type(result).__name__}.")
    named = {"the release": fits} if isinstance(fits, Synthesizer) else fits or {}
    if not isinstance(named, Mapping) or not all(isinstance(fit, Synthesizer) for fit in named.values()):
        raise BayessynthError("fits maps each name to what bs.fit returned.")
    if result is None and not named:
        raise BayessynthError("A report needs an evaluation, a fit, or both.")
    with whole_file(path) as draft:
        draft.touch(0o600)
        draft.write_text(_page(result, named, source), encoding="utf-8")


def _page(result: Evaluation | None, fits: Mapping[str, Synthesizer], source: str) -> str:
    found = reviews(fits, CHECKED_MODELS if result else None)
    targets = (
        result.setting.targets
        if result
        else tuple(dict.fromkeys(t for f in fits.values() for t in f.targets))
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayessynth.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title="Synthetic data report" if result else "Model diagnostics",
        subject=listed(targets),
        source=source,
        verdicts=release_verdicts(result) if result else [],
        model_verdicts=model_verdicts(found),
        sections=[
            *(evaluation_sections(result, fits) if result else []),
            *model_sections(fits, found),
            _provenance(result, fits, source),
        ],
    )


def _provenance(result: Evaluation | None, fits: Mapping[str, Synthesizer], source: str) -> Section:
    facts = [("Written", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"), ("Data", source)]
    if result:
        facts += [
            ("Real records", f"{len(result.setting.real):,}"),
            ("Keys", listed(result.setting.keys, 50)),
        ]
        for name, release in result.releases.items():
            kept = f"{len(release.kept)} columns unchanged" if release.aligned else "fully synthetic"
            facts.append((name, f"m = {len(release.copies)}, {len(release.copies[0]):,} rows, {kept}"))
    for name, fit in fits.items():
        facts.append(
            (f"Fit of {name}", f"seed {fit.seed}, {fit.rows:,} rows, data fingerprint {fit.fingerprint[:16]}")
        )
    software = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in PACKAGES)]
    rows = [[Cell(name), Cell(value)] for name, value in (*facts, ("Software", ", ".join(software))) if value]
    return Section("Provenance", [Table("", [], rows, prose=True)])

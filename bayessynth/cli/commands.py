"""What each command calls and prints. All checks come before the slow work."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import bayessynth as bs
from bayessynth import comparison
from bayessynth.cli.console import log, show
from bayessynth.cli.inputs import inputs, read, read_releases, read_spec_and_options
from bayessynth.errors import BayessynthError
from bayessynth.gamlss import Diagnostics
from bayessynth.synthesis import Synthesizer
from bayessynth.synthesis.files import release
from bayessynth.synthesis.files.spec import Spec
from bayessynth.synthesis.files.starter import starter_spec
from bayessynth.synthesis.seeds import seed_or_fresh
from bayessynth.table import read_like, whole_file, whole_folder, write_table

DEMO_TABLE, DEMO_SEED = "firms.csv", 1
DEMO_SOURCE = "A simulated survey of 3,732 service firms. No real firm is behind any row."


def demo(options: Namespace) -> None:
    spec, firms = read_spec_and_options(options), bs.example_firms()
    earlier = options.out / comparison.RESULTS
    again = earlier.is_file() and DEMO_SOURCE.encode() in earlier.read_bytes()  # an earlier demo is no loss
    _check_comparison(options, options.overwrite or again, DEMO_TABLE)
    show(f"{DEMO_SOURCE}\n")
    seed, m = DEMO_SEED if spec.seed is None else spec.seed, spec.m or options.default_m
    keep = ["activity", "legal_form", "employees"]
    result = comparison.compare(firms, spec, target=["revenue"], keep=keep, m=m, seed=seed)
    _finish_comparison(replace(result, source=DEMO_SOURCE), options.out, {DEMO_TABLE: firms})


def compare(options: Namespace) -> None:
    _check_comparison(options, options.overwrite)
    spec = read_spec_and_options(options)
    table = read(options.file, spec)
    result = comparison.compare(
        table,
        _with_groups(spec, options.groups, table, options.target, options.keep),
        target=options.target,
        keep=options.keep,
        m=spec.m or options.default_m,
        seed=_seed(spec),
        holdout=not options.no_holdout,
    )
    _finish_comparison(replace(result, source=options.file.name), options.out, {})


def _check_comparison(options: Namespace, overwrite: bool, *others: str) -> None:
    for name in (comparison.REPORT, comparison.RESULTS, *others):
        release.check_confidential_file(options.out / name, overwrite, inputs(options))


def _finish_comparison(result: comparison.Comparison, out: Path, tables: dict[str, pd.DataFrame]) -> None:
    log.info("Writing the report")
    with whole_folder(out, replacing=()) as draft:
        result.write(draft)
        for name, table in tables.items():
            write_table(table, draft / name)
    written = ", ".join(str(out / name) for name in (comparison.REPORT, comparison.RESULTS, *tables))
    show(result, f"Wrote {written}")


def synthesize(options: Namespace) -> None:
    release.check_release_folder(options.out, options.overwrite, inputs(options))
    spec = read_spec_and_options(options)
    table = read(options.file, spec)
    arguments = _fit_arguments(options, spec, table)
    release.check_consent(any(each.raw for each in arguments["methods"].values()), options.raw)
    if spec.rows and (arguments["keep"] or spec.period):
        raise BayessynthError("--rows is for full synthesis: kept columns fix the number of rows.")
    if options.format:
        release.check_format(
            [*arguments["keep"], *arguments["methods"]], spec.rows or len(table), options.format
        )
    seed = _seed(spec)
    _release(options, spec, bs.fit(table, seed=seed, **arguments), seed, None)


def fit(options: Namespace) -> None:
    release.check_confidential_file(options.out, options.overwrite, inputs(options))
    spec = read_spec_and_options(options)
    table = read(options.file, spec)
    fitted = bs.fit(table, **_fit_arguments(options, spec, table), seed=_seed(spec))
    fitted.save(options.out)
    show(fitted, f"Wrote {options.out}, which is confidential.")


def sample(options: Namespace) -> None:
    release.check_release_folder(options.out, options.overwrite, inputs(options))
    spec, fitted = read_spec_and_options(options), _load(options.fit)
    release.check_consent(fitted.raw, options.raw)
    if options.raw and not fitted.raw:
        raise BayessynthError("This fit is protected. For raw draws, make one with 'bayessynth fit --raw'.")
    given = read_like(options.given, fitted.kinds, fitted.source) if options.given else None
    _release(options, spec, fitted, _seed(spec), given)


def _fit_arguments(options: Namespace, spec: Spec, table: pd.DataFrame) -> dict[str, Any]:
    arguments = spec.fit_arguments(table, target=options.target, keep=options.keep, method=options.method)
    methods = arguments["methods"]
    if options.scheduler:
        if not spec.by:
            raise BayessynthError("--scheduler shares out strata: name their columns with --by.")
        arguments["executor"] = options.scheduler
    if options.raw and not any(each.raw for each in methods.values()):
        arguments["methods"] = {name: replace(each, raw=True) for name, each in methods.items()}
    return arguments


def _release(
    options: Namespace, spec: Spec, fitted: Synthesizer, seed: int, given: pd.DataFrame | None
) -> None:
    copies = fitted.sample(spec.m or options.default_m, seed=seed, rows=spec.rows, given=given)
    paths = release.write_release(
        options.out, fitted, copies, format=options.format, raw=options.raw, overwrite=options.overwrite
    )
    written = paths[0].name + (f" to {paths[-1].name}" if len(paths) > 1 else "")
    show(fitted, f"Wrote {written} and {release.NOTE} in {options.out}")


def evaluate(options: Namespace) -> int:
    if options.out:
        release.check_confidential_file(options.out, options.overwrite, inputs(options))
    if not options.spec and not (options.keys and options.target):
        raise BayessynthError("Name what an intruder knows with --keys, and what is sensitive with --target.")
    spec = read_spec_and_options(options)
    original = read(options.file, spec)
    spec = _with_groups(spec, options.groups, original, options.target, options.keys)
    scoring = spec.evaluate_arguments(
        original, spec.fit_arguments(original, target=options.target, keep=options.keys)
    )
    scoring["target"] = options.target or scoring["target"]
    releases, holdout = read_releases(options.synthetic, options.holdout, original)
    result = bs.evaluate(original, releases, holdout=holdout, **scoring)
    if options.out:
        bs.write_report(options.out, result, source=options.file.name)
        log.info("Wrote %s, which is confidential.", options.out)
    show(json.dumps(result.to_dict(), indent=1, allow_nan=False) if options.json else result)
    return result.exit_status


def _with_groups(
    spec: Spec, groups: int | None, table: pd.DataFrame, target: list[str] | None, keep: list[str] | None
) -> Spec:
    """The spec, with --groups applied to each numeric column that is synthesised."""
    if groups is None:
        return spec
    drawn = spec.fit_arguments(table, target=target, keep=keep, method="gamlss")["methods"]
    numeric = {name: groups for name, method in drawn.items() if isinstance(method, bs.Gamlss)}
    scoring = spec.evaluation.model_copy(update={"groups": (spec.evaluation.groups or {}) | numeric})
    return spec.model_copy(update={"evaluation": scoring})


def init(options: Namespace) -> None:
    release.check_confidential_file(options.out, options.overwrite, inputs(options))
    text = starter_spec(read(options.file, read_spec_and_options(options)))
    with whole_file(options.out) as draft:
        draft.write_text(text, encoding="utf-8")
    show(f"Wrote {options.out}. Edit it, then pass it to --spec.")


def diagnose(options: Namespace) -> int:
    from bayessynth.gamlss.checks import Checks, run_checks

    if options.out:
        release.check_confidential_file(options.out, options.overwrite, inputs(options))
    fitted = _load(options.fit)
    if not fitted.gamlss:
        raise BayessynthError(f"{options.fit} has no GAMLSS, and so no posterior to check.")
    verdicts: dict[str, Checks | Diagnostics]
    if options.file:
        fitted = fitted.with_data(read_like(options.file, fitted.kinds, fitted.source))
        verdicts = {label: run_checks(each) for label, each in fitted.gamlss.items()}
        show(fitted, *(f"Checks of {label}\n{checks}" for label, checks in verdicts.items()))
    else:
        verdicts = {label: each.diagnostics for label, each in fitted.gamlss.items()}
        show(fitted, "Only convergence was checked. For the other checks, name the real table after the fit.")
    if options.out:
        bs.write_report(options.out, None, fitted, source=(options.file or options.fit).name)
        log.info("Wrote %s, which is confidential.", options.out)
    return int(not all(each.ok for each in verdicts.values()))


def study(options: Namespace) -> int:
    from bayessynth.study import read_study, run_study

    out = options.out or Path(f"{options.study.stem}-results")
    release.check_confidential_file(out / "results.csv", True, inputs(options))
    results = run_study(read_study(options.study), out, workers=options.workers, scheduler=options.scheduler)
    show(results, f"The results are in {out}, which is confidential.")
    return int(len(results.failures) > 0)


def _load(path: Path) -> Synthesizer:
    if not isinstance(fitted := bs.load(path), Synthesizer):
        raise BayessynthError(f"{path} does not hold a whole fit.")
    return fitted


def _seed(spec: Spec) -> int:
    seed = seed_or_fresh(spec.seed)
    if spec.seed is None:
        log.info("Seed %d. It repeats this run: keep it confidential.", seed)
    return seed

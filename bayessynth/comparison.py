"""The published study on any table: GAMLSS against CART, each raw and protected, from one fit each."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.evaluation import Evaluation, Holdout, evaluate, random_half
from bayessynth.gamlss import Gamlss
from bayessynth.method import Mask
from bayessynth.synthesis import Synthesizer, fit
from bayessynth.synthesis.files.spec import Spec
from bayessynth.table import Kind, infer_kinds

REPORT, RESULTS = "report.html", "results.json"

log = logging.getLogger("bayessynth")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Confidential. `fits` and the evaluation go by name: "GAMLSS", "GAMLSS raw", "CART" and "CART raw"."""

    evaluation: Evaluation
    fits: dict[str, Synthesizer]
    m: int
    seed: int
    notes: tuple[str, ...]
    source: str = ""

    def __str__(self) -> str:
        return "\n\n".join(map(str, [next(iter(self.fits.values())), self.evaluation, *self.notes]))

    def to_dict(self) -> dict[str, Any]:
        measures = self.evaluation.to_dict()
        return {
            "version": version("bayessynth"),
            "source": self.source,
            "m": self.m,
            "seed": self.seed,
            **measures,
            "notes": [*self.notes, *measures["notes"]],
            "fits": {name: _described(fitted) for name, fitted in self.fits.items() if not fitted.raw},
        }

    def write(self, folder: Path) -> None:
        """Puts the report and the results in a folder, readable by their owner only."""
        from bayessynth.report import write_report

        write_report(folder / REPORT, self.evaluation, self.fits, source=self.source)
        results = json.dumps(self.to_dict(), indent=1, ensure_ascii=False, allow_nan=False)
        (folder / RESULTS).touch(0o600)
        (folder / RESULTS).write_text(results + "\n", encoding="utf-8")


def compare(
    table: pd.DataFrame,
    spec: Spec,
    *,
    target: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    m: int = 5,
    seed: int,
    holdout: bool = True,
) -> Comparison:
    """Fits each method, scores its raw and its protected copies, and refits it on half the rows as a control.

    The protected copies are those that `synthesize` gives with the same settings and seed.
    """
    sides = _sides(table, spec, target, keep)
    scoring = spec.evaluate_arguments(table, next(iter(sides.values())))
    _rehearse(table, next(iter(sides.values())), scoring)

    fits: dict[str, Synthesizer] = {}
    controls: dict[str, Holdout] = {}
    notes = []
    for name, arguments in sides.items():
        log.info("Fitting %s", name)
        fits |= _both_draws(name, fit(table, seed=seed, **arguments))
    copies = {name: each.sample(m, seed=seed) for name, each in fits.items()}
    for name in sides if holdout else ():
        log.info("Refitting %s on half of the records, as a control", name)
        try:
            controls |= _controls(name, table, fits[name], sides[name], m, seed)
        except BayessynthError as error:
            notes.append(f"{name} has no holdout, since it could not be fitted to half the records. {error}")
    log.info("Scoring the copies")
    return Comparison(
        evaluate(table, copies, holdout=controls or None, **scoring), fits, m, seed, tuple(notes)
    )


def _sides(
    table: pd.DataFrame, spec: Spec, target: Sequence[str] | None, keep: Sequence[str] | None
) -> dict[str, dict[str, Any]]:
    """The keywords of `fit` for each method. Categories go to CART on both sides."""
    usual, gamlss, cart = (
        spec.fit_arguments(table, target=target, keep=keep, method=each) for each in (None, "gamlss", "cart")
    )
    kinds = infer_kinds(table, spec.kinds)
    if amounts := [name for name in gamlss["methods"] if kinds[name] is Kind.AMOUNT]:
        gamlss["methods"] = usual["methods"] | {name: gamlss["methods"][name] for name in amounts}
    sides = {"GAMLSS": gamlss, "CART": cart}
    if not any(isinstance(each, Gamlss) for each in gamlss["methods"].values()):
        del sides["GAMLSS"]
    for arguments in sides.values():
        arguments["methods"] = {name: replace(each, raw=False) for name, each in arguments["methods"].items()}
    return sides


def _rehearse(table: pd.DataFrame, arguments: Mapping[str, Any], scoring: Mapping[str, Any]) -> None:
    """Scores a few real rows against themselves, so that a mistake shows before the fits."""
    released = [*arguments["keep"], *arguments["methods"]]
    if absent := [name for name in (*scoring["keys"], *scoring["target"]) if name not in released]:
        raise BayessynthError(f"{absent[0]} is neither kept nor synthesised, so it cannot be scored.")
    if scoring["keys"] == scoring["target"]:
        raise BayessynthError(
            "Risk is measured from what an intruder knows: keep a column, or synthesise two."
        )
    filled = table[scoring["target"]].notna()
    few = table[(filled & (filled.cumsum() <= 50)).any(axis="columns") | (np.arange(len(table)) < 50)]
    evaluate(few, few, **{**scoring, "kinds": infer_kinds(table, scoring["kinds"])})


def _both_draws(name: str, fitted: Synthesizer) -> dict[str, Synthesizer]:
    return {name: fitted, f"{name} raw": fitted.as_raw()}


def _controls(
    name: str, table: pd.DataFrame, whole: Synthesizer, arguments: Mapping[str, Any], m: int, seed: int
) -> dict[str, Holdout]:
    inside = _half(table, whole.plan.unit, seed)
    settings: dict[str, Any] = {**arguments, "kinds": whole.kinds, "totals": None}
    half = fit(table[inside], seed=seed, **settings)
    given = table[list(dict.fromkeys([*whole.keep, *whole.plan.unit]))] if whole.partial else None
    return {
        label: Holdout(table, inside, each.sample(m, seed=seed + 1, given=given))
        for label, each in _both_draws(name, half).items()
    }


def _half(table: pd.DataFrame, unit: Sequence[str], seed: int) -> Mask:
    """Half of the records. In a long panel, all of a unit's rows fall on one side."""
    owner = table.groupby(list(unit), dropna=False).ngroup().to_numpy() if unit else np.arange(len(table))
    return random_half(int(owner.max()) + 1, seed)[owner]


def _described(fitted: Synthesizer) -> dict[str, Any]:
    models = {
        label: {
            "formulas": dict(each.formulas),
            "converged": each.diagnostics.ok,
            "verdict": str(each.diagnostics),
        }
        for label, each in fitted.gamlss.items()
    }
    return {"left_out": fitted.left_out, "notes": fitted.notes, "gamlss": models}

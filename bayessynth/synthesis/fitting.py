"""The two ways in: `fit`, and `synthesize`, which also samples."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from bayessynth.errors import BayessynthError, check_whole
from bayessynth.synthesis.plan import Methods, Names, Plan
from bayessynth.synthesis.seeds import seed_or_fresh
from bayessynth.synthesis.strata import fit_strata
from bayessynth.synthesis.synthesizer import Copies, Synthesizer
from bayessynth.synthesis.totals import Totals
from bayessynth.table import MAX_COPIES


def fit(
    table: pd.DataFrame,
    methods: Methods,
    *,
    keep: Names = (),
    rules: Names = (),
    weights: str | None = None,
    unit: Names | None = None,
    period: str | None = None,
    kinds: Mapping[str, str] | None = None,
    totals: Mapping[str, Sequence[str]] | None = None,
    sweeps: int = 1,
    by: Names = (),
    executor: Executor | str | None = None,
    seed: int | None = None,
) -> Synthesizer:
    """Fits a method to each column to be synthesised. A column that is not named is left out.

    methods   column or glob -> settings, in visit order. None, or a plain list of names, gives
              Gamlss() for amounts and Cart() for the rest
    keep      columns released as they are; without any, the synthesis is full
    rules     edit rules that must hold in every synthetic row
    weights   the column of survey weights
    unit      with `period`, the columns that identify a row of a long panel
    kinds     column -> kind, where the inferred one is wrong
    totals    column -> domain columns whose totals each copy keeps exactly
    sweeps    passes of the loop; after the first, each column is drawn from all the others
    by        kept columns whose strata are fitted apart and in parallel
    executor  where strata run: local processes by default, an executor, or a Dask scheduler's address
    """
    seed = seed_or_fresh(seed)
    plan = Plan.make(table, methods, keep, rules, weights, unit, period, kinds, sweeps)
    exact = _totals(table, plan, totals)
    if by:
        return fit_strata(table, plan, exact, seed, by, executor)
    return Synthesizer.fit(table, plan, exact, seed, {})


def synthesize(
    table: pd.DataFrame,
    methods: Methods,
    *,
    m: int = 1,
    rows: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> Copies:
    """Fits, then draws `m` copies. `options` are those of `fit`."""
    check_whole("m", m, MAX_COPIES)
    return fit(table, methods, seed=seed, **options).sample(m, seed=seed, rows=rows)


def _totals(table: pd.DataFrame, plan: Plan, totals: Mapping[str, Sequence[str]] | None) -> Totals:
    weights = plan.weights if totals else None
    if weights and weights not in plan.released:
        raise BayessynthError(
            f"Weighted totals need the weights in the release: keep or synthesise {weights}."
        )
    codes = {name: getattr(method, "codes", ()) for name, method in plan.methods.items()}
    return Totals.build(table[plan.released], totals, weights, plan.rulebook, unit=plan.unit, codes=codes)

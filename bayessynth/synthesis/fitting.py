"""The two ways in: `fit`, and `synthesize`, which also samples."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bayessynth.synthesis.plan import Methods, Names, Plan, check_whole
from bayessynth.synthesis.synthesizer import Copies, Synthesizer, check_seed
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
    """
    check_seed(seed)
    plan = Plan.make(table, methods, keep or (), rules or (), weights, unit, period, kinds, sweeps)
    codes = {name: getattr(method, "codes", ()) for name, method in plan.methods.items()}
    exact = Totals.build(table[plan.released], totals, plan.weights, plan.rulebook, unit=plan.unit, codes=codes)
    return Synthesizer.fit(table, plan, exact, secrets.randbits(63) if seed is None else int(seed), {})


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

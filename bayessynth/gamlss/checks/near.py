"""Each record's risk of a near match, and how much of that it owes to having been in the file."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.gamlss.checks.loo import DRAWS, leave_out
from bayessynth.gamlss.checks.sample import spaced_draws
from bayessynth.gamlss.diagnostics import MAX_PARETO_K
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.method import Floats

UNRELIABLE = "unknown: too influential"


def near_match(
    fitted: FittedGamlss, percent: float = 5, *, rows: Iterable[int] | None = None, refits: int = 0
) -> pd.DataFrame:
    """The probability that a raw draw lands within `percent` of a record's own value, by table row.

    `posterior` is under the fit and `left_out` under one without the record; the largest excess is first.
    `basis` says how `left_out` was found. Where importance sampling is unreliable it is missing, and the
    record comes before all others, except that the `refits` most exposed ones get a fit of their own.
    `rows` limits the work to those table rows. Zeros, heaps and gaps are not the GAMLSS's, and have no row.
    """
    if not 0 < percent < 100:
        raise BayessynthError(f"percent must be above 0 and below 100, not {percent!r}.")
    data = fitted.observed
    wanted = np.arange(len(data.y)) if rows is None else np.flatnonzero(data.X.index.isin(list(rows)))
    found = np.empty((len(data.y), 3))
    for part in leave_out(fitted, wanted):
        near = _near(fitted, part.distribution, data.y[part.rows], percent)
        found[part.rows] = np.transpose([near.mean(0), (near * part.weights).sum(0), part.pareto_k])
    table = pd.DataFrame(found[wanted], wanted, ["posterior", "left_out", "pareto_k"])
    table.insert(0, "value", data.y[wanted])
    table["basis"] = "importance sampling"
    unreliable = table["posterior"][table["pareto_k"] > MAX_PARETO_K]
    table.loc[unreliable.index, ["left_out", "basis"]] = np.nan, UNRELIABLE
    for row in unreliable.nlargest(refits).index:
        table.loc[row, ["left_out", "basis"]] = _refit(fitted, row, percent), "refit"
    order = (table["posterior"] - table["left_out"]).sort_values(ascending=False, na_position="first").index
    return table.loc[order].set_axis(data.X.index[order]).rename_axis("row")


def _near(fitted: FittedGamlss, distribution: Family, y: Floats, percent: float) -> Floats:
    low, high = (fitted.transform.forward(y + sign * np.abs(y) * percent / 100) for sign in (-1, 1))
    if distribution.support == "count":
        low = np.ceil(low) - 1
    return distribution.cdf(high) - distribution.cdf(low)


def _refit(fitted: FittedGamlss, row: int, percent: float) -> float:
    data, rng = fitted.observed, np.random.default_rng(row)
    fixed: dict[str, Any] = {"family": fitted.family, "transform": fitted.transform.name, **fitted.formulas}
    settings = replace(fitted.settings, **fixed)
    others = np.arange(len(data.y)) != row
    refit = settings.fit(pd.Series(data.y[others], name="refit"), data.X[others], rng, data.weights[others])
    distribution = refit.distribution(data.X.iloc[[row]], spaced_draws(refit, DRAWS), rng)
    return float(_near(refit, distribution, data.y[[row]], percent).mean())

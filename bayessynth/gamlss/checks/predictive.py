"""Statistics of the real table beside those of tables simulated from the prior and from the posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayessynth.gamlss import families
from bayessynth.gamlss.checks.sample import (
    checked_rows,
    chunks,
    once_per_fit,
    spaced_draws,
    weighted_quantiles,
)
from bayessynth.gamlss.design import Design
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.method import Floats

REPLICATES = 200
PRIOR_ROWS = 500
QUARTILES = {"lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75}
QUANTILES = {"1st percentile": 0.01, **QUARTILES, "99th percentile": 0.99}


@dataclass(frozen=True)
class Predictive:
    """Statistics in the column's own units. The frames have a row for each simulated table."""

    observed: pd.Series
    posterior: pd.DataFrame
    prior: pd.DataFrame  # of a few rows, so quartiles only
    examples: Floats  # a few of the posterior's tables


@once_per_fit
def predictive_statistics(fitted: FittedGamlss) -> Predictive:
    """Of the checked rows, with their weights."""
    data, rows, rng = fitted.observed, checked_rows(fitted), np.random.default_rng(0)
    X, weights, posterior = data.X.iloc[rows], data.weights[rows], []
    for draws in chunks(spaced_draws(fitted, REPLICATES), len(rows)):
        tables = fitted.transform.inverse(fitted.distribution(X, draws).rvs(random_state=rng))
        posterior.append(_statistics(tables, weights))

    few, family = rng.permutation(len(rows))[:PRIOR_ROWS], families.named(fitted.family)
    predictors = fitted.design.predictors(X.iloc[few], prior_draws(fitted.design, REPLICATES, rng), None)
    # A wide prior must neither overflow a log link nor round it to zero.
    values = {
        name: each.inverse_link(predictors[name].clip(-30, 30) if each.link == "log" else predictors[name])
        for name, each in family.parameters.items()
    }
    prior = _statistics(fitted.transform.inverse(family(**values).rvs(random_state=rng)), weights[few])
    observed = _statistics(data.y[None, rows], weights).iloc[0]
    return Predictive(observed, pd.concat(posterior, ignore_index=True), prior[list(QUARTILES)], tables[:20])


def prior_draws(design: Design, count: int, rng: np.random.Generator) -> Floats:
    """Coefficients and then scales, as in `FittedGamlss.draws`."""
    scales = np.abs(rng.standard_normal((count, len(design.penalised)))) * design.prior_sd[design.fixed :]
    sd = np.array([design.coefficient_sd(each) for each in scales])
    return np.hstack([rng.normal(design.prior_mean, sd), scales])


def _statistics(tables: Floats, weights: Floats) -> pd.DataFrame:
    tables = np.nan_to_num(tables).clip(-1e100, 1e100)  # a heavy tail can overflow
    quantiles = weighted_quantiles(tables, list(QUANTILES.values()), weights)
    return pd.DataFrame(quantiles, columns=list(QUANTILES)).assign(
        total=tables @ weights, maximum=tables.max(axis=1)
    )

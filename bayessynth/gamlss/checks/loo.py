"""Each row's predictive distribution had it not been fitted, by Pareto-smoothed importance sampling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from bayessynth.gamlss.checks.sample import checked_rows, chunks, once_per_fit, spaced_draws
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.gamlss.response import FINEST
from bayessynth.method import Floats, Ints

DRAWS = 1000
SMALL_COUNT = 100  # from here on, a density is as good as constant over one unit
RESAMPLED = 50  # draws at which a row's distribution function is taken, as it costs more than its density


@dataclass(frozen=True)
class LeftOut:
    """Some rows under many posterior draws, and the weights that undo each row's own influence."""

    rows: Ints
    distribution: Family  # arrays have the shape (draws, rows)
    weights: Floats
    pareto_k: Floats

    def resampled(self) -> Family:
        """Each row's distribution under equally likely draws from its own leave-one-out posterior."""
        levels = (np.arange(RESAMPLED) + 0.5) / RESAMPLED
        chosen = np.transpose([np.searchsorted(each, levels) for each in self.weights.cumsum(axis=0).T])
        values = {name: np.take_along_axis(v, chosen, 0) for name, v in self.distribution.values.items()}
        return type(self.distribution)(**values)


def leave_out(fitted: FittedGamlss, rows: Ints) -> Iterator[LeftOut]:
    from arviz_stats.base import array_stats

    data, draws = fitted.observed, spaced_draws(fitted, DRAWS)
    for chunk in chunks(rows, len(draws)):
        distribution = fitted.distribution(data.X.iloc[chunk], draws)
        log_density = distribution.logpdf(data.scores[chunk])
        # A row entered the likelihood raised to its weight. One without weight has nothing to undo.
        fitted_in = data.weights[chunk] > 0
        log_weights, pareto_k = np.full(log_density.shape, -np.log(len(draws))), np.zeros(len(chunk))
        if fitted_in.any():
            with np.errstate(all="ignore"):  # a hopeless row underflows, and gets an infinite k
                smoothed, k = array_stats.psislw((log_density * data.weights[chunk]).T[fitted_in])
            log_weights[:, fitted_in], pareto_k[fitted_in] = smoothed.T, np.where(np.isnan(k), np.inf, k)
        yield LeftOut(chunk, distribution, np.exp(log_weights), pareto_k)


@once_per_fit
def leave_one_out(fitted: FittedGamlss) -> pd.DataFrame:
    """For each checked row: its weight, elpd on the original scale, Pareto k, PIT and quantile residual."""
    data, rng, parts = fitted.observed, np.random.default_rng(0), []
    real = replace(data, resolution=FINEST).scores  # a retreat's blur would hide misfit
    for part in leave_out(fitted, checked_rows(fitted)):
        scores, resampled = real[part.rows], part.resampled()
        pit = resampled.cdf(scores).mean(axis=0)
        if resampled.support == "count":  # a random place within the step, or no PIT could be uniform
            pit -= rng.random(len(pit)) * np.exp(resampled.logpdf(scores)).mean(axis=0)
        columns = {
            "weight": data.weights[part.rows],
            "elpd": _elpd(fitted, part, resampled),
            "pareto_k": part.pareto_k,
            "pit": pit.clip(0, 1),
            "residual": special.ndtri(pit.clip(1e-15, 1 - 1e-15)),
        }
        parts.append(pd.DataFrame(columns, index=data.X.index[part.rows]))
    return pd.concat(parts)


def _elpd(fitted: FittedGamlss, part: LeftOut, resampled: Family) -> Floats:
    """At the real values and not the fit's blurred ones, so that every model is judged on the same data."""
    transform, y = fitted.transform, fitted.observed.y[part.rows]
    log_density = part.distribution.logpdf(transform.forward(y)) + transform.log_jacobian(y)
    elpd: Floats = special.logsumexp(log_density, b=part.weights, axis=0)
    if resampled.support == "count" or (fitted.observed.y % 1).any():
        return elpd
    # To compete with a family for counts, a density must give the probability of rounding to the value.
    mass = (resampled.cdf(transform.forward(y + 0.5)) - resampled.cdf(transform.forward(y - 0.5))).mean(
        axis=0
    )
    return np.log(mass, out=elpd, where=(np.abs(y) < SMALL_COUNT) & (mass > 1e-12))

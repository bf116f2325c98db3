"""Simulation-based calibration (Talts et al., 2018) of NUTS on an ST3 with a smooth and a group term.

    uv run python benchmarks/sbc.py [--replicates 500] [--rows 200]

Parameters are drawn from the prior, a table from them, and the posterior from the table. If the sampler is
right, the true value's rank among the posterior draws is uniform. The exit status is 1 if it is not.
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd
from scipy import stats

from bayessynth.gamlss.checks.predictive import prior_draws
from bayessynth.gamlss.design import build_design
from bayessynth.gamlss.families import ST3
from bayessynth.gamlss.inference import infer
from bayessynth.gamlss.posterior import coordinates
from bayessynth.gamlss.response import Observations
from bayessynth.transform import Transform

FORMULAS = {"mu": "s(x) + re(g)", "sigma": "x + re(g)", "nu": "1", "tau": "1"}
# A fit takes its priors' centre and spread from the data. Calibration needs them fixed beforehand.
CENTRE_AND_SPREAD = (0.0, 1.0)
KEPT, BINS, LEVEL = 99, 10, 0.05


class Unblurred(Observations):
    """A fit adds slight noise to break ties. Here there are none, and y must follow the model exactly."""

    @property
    def scores(self):
        return self.y


def distribution(design, X, draws):
    predictors = design.predictors(X, draws, None)
    return ST3(**{name: each.inverse_link(predictors[name]) for name, each in ST3.parameters.items()})


def quantities(design, X, y, draws):
    """Every coefficient and scale, and the log likelihood, which would expose a posterior that ignores y."""
    names = [name for labels in coordinates(design).values() for name in labels]
    return pd.DataFrame(draws, columns=names).assign(
        **{"log likelihood": distribution(design, X, draws).logpdf(y).sum(axis=1)}
    )


def replicate(design, X, rng):
    truth = prior_draws(design, 1, rng)
    y = distribution(design, X, truth).rvs(random_state=rng)[0]
    data = Unblurred(y, X, np.ones(len(y)), Transform("none"), ST3.support)
    result = infer(ST3, design, data, "nuts", 20_000, patient=True, rng=rng)
    draws = result.draws.reshape(-1, truth.size)
    thinned = draws[np.linspace(0, len(draws) - 1, KEPT).astype(int)]
    return (
        quantities(design, X, y, thinned) < quantities(design, X, y, truth).iloc[0]
    ).sum(), result.diagnostics.ok


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    groups = rng.choice(list("abcdefgh"), arguments.rows, p=np.arange(1, 9) / 36)
    X = pd.DataFrame({"x": rng.uniform(-2, 2, arguments.rows), "g": pd.Categorical(groups)})
    design = build_design(ST3, FORMULAS, X, CENTRE_AND_SPREAD, {})
    # Fits that did not converge stay in: dropping them would select on the data.
    results = [replicate(design, X, each) for each in rng.spawn(arguments.replicates)]
    ranks = pd.DataFrame([ranks for ranks, _ in results])

    table = (ranks * BINS // (KEPT + 1)).apply(lambda bins: np.bincount(bins, minlength=BINS)).T
    p_values = stats.chisquare(table, axis=1).pvalue
    covered = ranks.ge(5) & ranks.le(KEPT - 5)
    print(table.assign(p=p_values, covered_by_90=covered.mean()).round(3).to_string())
    uniform = p_values.min() > LEVEL / len(table)
    print(
        f"\n{len(ranks)} replicates, {sum(ok for _, ok in results)} converged. "
        f"Of {len(table)} quantities, {(p_values < LEVEL).sum()} have p < {LEVEL}; the smallest p is "
        f"{p_values.min():.4f} (Bonferroni limit {LEVEL / len(table):.4f}). 90% intervals cover "
        f"{covered.to_numpy().mean():.1%}. The ranks are {'' if uniform else 'NOT '}uniform."
    )
    print(f"{time.process_time():.0f} CPU s")
    return int(not uniform)


if __name__ == "__main__":
    sys.exit(main())

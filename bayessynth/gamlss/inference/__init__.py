"""From a design and its data to posterior draws.

likelihood      the table, packed for the compiled loops
approximation   a Gaussian approximation of the posterior
target          the posterior in coordinates in which that approximation is a standard normal
laplace, nuts   draws from the target, by importance sampling or by NUTS
"""

from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayessynth.gamlss.design import Design
from bayessynth.gamlss.diagnostics import Diagnostics
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.inference.approximation import approximate
from bayessynth.gamlss.inference.laplace import importance_sample
from bayessynth.gamlss.inference.likelihood import Likelihood
from bayessynth.gamlss.inference.nuts import sample
from bayessynth.gamlss.inference.target import Target
from bayessynth.gamlss.response import Observations
from bayessynth.method import Floats

LAPLACE_FROM = 10_000  # rows


def infer(
    family: type[Family],
    design: Design,
    data: Observations,
    method: str,
    budget: int,
    rng: np.random.Generator,
) -> tuple[Floats, dict[str, Any], Diagnostics]:
    """Draws of shape (chains, draws, coefficients and scales), the sampler's statistics and the verdict."""
    likelihood = Likelihood(family, design, data)
    with threadpool_limits(1, "blas"):  # or the last digits, and so the draws, would depend on the cores
        target = Target(likelihood, design, approximate(likelihood, design, rng))
    note = ""
    if method == "laplace" or (method == "auto" and len(data.y) >= LAPLACE_FROM):
        draws, verdict = importance_sample(target, budget, rng)
        if verdict.ok:
            return draws, {}, verdict
        note = (
            f"The Laplace approximation failed its check (Pareto k {verdict.pareto_k:.2f}, "
            f"importance ESS {verdict.min_ess:.0f} of {verdict.draws:,}), so NUTS was used."
        )
    draws, statistics, verdict = sample(target, budget, rng)
    return draws, statistics, replace(verdict, note=note)

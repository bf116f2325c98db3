"""From a design and its data to posterior draws.

likelihood      the table, packed for the compiled loops
approximation   a Gaussian approximation of the posterior
target          the posterior in coordinates in which that approximation is a standard normal
laplace, nuts   draws from the target, by importance sampling or by NUTS
"""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from bayessynth.gamlss.design import Design
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.inference.approximation import approximate
from bayessynth.gamlss.inference.laplace import importance_sample
from bayessynth.gamlss.inference.likelihood import Likelihood
from bayessynth.gamlss.inference.nuts import sample
from bayessynth.gamlss.inference.target import Result, Target
from bayessynth.gamlss.response import Observations

LAPLACE_FROM = 10_000  # rows


def infer(
    family: type[Family],
    design: Design,
    data: Observations,
    method: str,
    budget: int,
    patient: bool,
    rng: np.random.Generator,
) -> Result | None:
    """Unless `patient`, it gives up early on a hard posterior, with None if it finds no top at all."""
    likelihood = Likelihood(family, design, data)
    with threadpool_limits(1, "blas"):  # or the last digits, and so the draws, would depend on the cores
        approximation = approximate(likelihood, design, rng)
        if not (approximation.settled or patient):
            return None
        target = Target(likelihood, design, approximation)
    if method == "nuts" or (method == "auto" and len(data.y) < LAPLACE_FROM):
        return sample(target, budget, patient, rng)
    result = importance_sample(target, budget, rng)
    if (check := result.diagnostics).ok:
        return result
    result = sample(target, budget, patient, rng)
    note = (
        f"The Laplace approximation failed its check (Pareto k {check.pareto_k:.2f}, "
        f"importance ESS {check.min_ess:.0f}), so NUTS was used."
    )
    return replace(result, diagnostics=result.diagnostics.noting(note))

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
from bayessynth.gamlss.diagnostics import FEWEST_DRAWS
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.inference.approximation import approximate
from bayessynth.gamlss.inference.laplace import importance_sample
from bayessynth.gamlss.inference.likelihood import Likelihood
from bayessynth.gamlss.inference.nuts import sample
from bayessynth.gamlss.inference.target import Result, Target
from bayessynth.gamlss.response import RESOLUTIONS, Observations

LAPLACE_FROM = 10_000  # rows
PATIENCE = 4000  # draws in each chain before a coarser resolution is tried


def infer(
    family: type[Family],
    design: Design,
    data: Observations,
    method: str,
    budget: int,
    rng: np.random.Generator,
) -> tuple[Result, float]:
    """The last attempt's result, and the resolution of the response that it used.

    Accounting identities and sharp limits give posteriors with spikes or cliffs that no sampler
    crosses. They are smoothed away by blurring the response, no further than is needed.
    """
    for resolution in RESOLUTIONS:
        last = resolution == RESOLUTIONS[-1] or family.support == "count"
        likelihood = Likelihood(family, design, replace(data, resolution=resolution))
        with threadpool_limits(1, "blas"):  # or the last digits, and so the draws, would depend on the cores
            approximation = approximate(likelihood, design, rng)
        if not (approximation.settled or last):
            continue
        laplace = method == "laplace" or (method == "auto" and len(data.y) >= LAPLACE_FROM)
        target = Target(likelihood, design, approximation)
        result = _draw(target, laplace, budget if last else min(budget, PATIENCE), last, rng)
        budget -= result.spent
        if result.diagnostics.ok or last or budget < FEWEST_DRAWS:
            break
    if resolution != RESOLUTIONS[0]:
        result = _noted(result, f"To be sampled, the response was blurred by {resolution:.0%} of its spread.")
    return result, resolution


def _draw(target: Target, laplace: bool, budget: int, patient: bool, rng: np.random.Generator) -> Result:
    if not laplace:
        return sample(target, budget, patient, rng)
    result = importance_sample(target, budget, rng)
    if (check := result.diagnostics).ok:
        return result
    return _noted(
        sample(target, budget, patient, rng),
        f"The Laplace approximation failed its check (Pareto k {check.pareto_k:.2f}, "
        f"importance ESS {check.min_ess:.0f} of {check.draws:,}), so NUTS was used.",
    )


def _noted(result: Result, note: str) -> Result:
    diagnostics = replace(result.diagnostics, note=f"{result.diagnostics.note} {note}".strip())
    return replace(result, diagnostics=diagnostics)

"""Draws from the Gaussian approximation, checked and corrected by importance sampling."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from arviz_stats.base import array_stats

from bayessynth.gamlss.diagnostics import MIN_ESS, Diagnostics
from bayessynth.gamlss.inference.target import Result, Target

METHOD = "Laplace approximation with importance sampling"
BATCH = 2000
MOST_PROPOSALS = 10_000  # beyond this, NUTS is no dearer
KEPT = 2000


def importance_sample(target: Target, budget: int, rng: np.random.Generator) -> Result:
    """Proposes until the weights pass their check, or plainly will not."""
    positions, log_ratios = np.empty((0, target.dimensions)), np.empty(0)
    most = min(MOST_PROPOSALS, 4 * budget)
    while True:
        batch, log_proposal = target.propose(min(BATCH, most), rng)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            log_target = [value for value, _ in pool.map(target.log_density, batch)]
        positions, log_ratios = (
            np.vstack([positions, batch]),
            np.append(log_ratios, log_target - log_proposal),
        )
        # ArviZ smooths the ratios of leave-one-out, which are the negatives of what it is given.
        log_weights, pareto_k = array_stats.psislw(-(log_ratios - log_ratios.max()).clip(-700))
        weights = np.exp(log_weights)
        # Systematic resampling repeats a draw no more often than its weight demands.
        chosen = np.searchsorted(np.cumsum(weights)[:-1], (np.arange(KEPT) + rng.random()) / KEPT)
        ess = float(min(1 / (weights @ weights), KEPT**2 / (np.bincount(chosen) ** 2).sum()))
        verdict = Diagnostics(METHOD, KEPT, ess, ess, pareto_k=float(pareto_k))
        if verdict.ok or len(weights) >= most or not ess / len(weights) * most >= MIN_ESS:
            break
    draws = [target.draw_at(positions[index]) for index in rng.permutation(chosen)]
    return Result(np.array([draws]), {}, verdict)

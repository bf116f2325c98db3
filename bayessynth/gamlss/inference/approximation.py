"""A Gaussian approximation of the posterior, by Newton's method.

The steps first climb towards the mode. With many small groups the mode is a poor centre, since it
takes each group's location as known and so understates sigma. Later steps therefore average the
gradient and the Hessian over the approximation itself (variational Laplace). Each step also moves
the scales of the penalised terms towards their marginal posterior means.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayessynth.errors import BayessynthError
from bayessynth.gamlss.design import Design
from bayessynth.gamlss.inference.likelihood import Likelihood
from bayessynth.method import Floats

SCALE_GRID = np.geomspace(1e-6, 30, 1500)  # cell edges, in units of a scale's prior
_MIDPOINTS = (SCALE_GRID[1:] + SCALE_GRID[:-1]) / 2
PAIRS = 8  # of opposite points over which a step is averaged
STEPS = 60
MANY_LEVELS = 400  # so many are nearly independent, and their principal axes are dear


@dataclass(frozen=True)
class Approximation:
    """Coefficients are normal given the scales, and each scale has its own distribution on SCALE_GRID."""

    mean: Floats
    precision: Floats  # at `scales`
    scales: Floats
    scale_masses: Floats
    settled: bool  # whether the steps ended near the top


def approximate(likelihood: Likelihood, design: Design, rng: np.random.Generator) -> Approximation:
    mean, scale_priors = design.prior_mean, design.prior_sd[design.fixed :]
    scales, found = scale_priors / 4, None
    noise = rng.standard_normal((PAIRS, design.size))
    noise = np.vstack([noise, -noise]) / np.sqrt((noise**2).mean(axis=0))
    offsets, blend = np.zeros((1, design.size)), 1.0
    for _ in range(STEPS):
        prior_precision = design.coefficient_sd(scales) ** -2
        value, gradient, information = likelihood.quadratic(mean + offsets, blend)
        precision = information + np.diag(prior_precision)
        root = upper_root(precision)
        if root is None or not np.isfinite(value):
            offsets, blend = offsets / (2 if blend == 1 else 1), min(1.0, 3 * blend + 0.1)
            continue
        inverse = linalg.lapack.dtrtri(root)[0]  # covariance = inverse.T @ inverse
        whitened = inverse @ (gradient - prior_precision * (mean - design.prior_mean))
        step, gain = whitened @ inverse, float(whitened @ whitened)
        length = _step_length(likelihood, design, prior_precision, mean, offsets, step, value)
        mean = mean + length * step
        blend = blend / 2 if length >= 1 or gain < 1 else min(1.0, 2 * blend + 0.05)
        masses = _scale_masses(design, mean, inverse, scales)
        found = Approximation(mean, precision, scales, masses, gain < 5)
        change = np.log(masses @ _MIDPOINTS * scale_priors / scales).clip(-1, 1)
        if len(offsets) > 1 and gain < 0.3 and blend < 0.01 and np.abs(change).max(initial=0) < 0.05:
            break
        if len(offsets) > 1 or gain < design.size:  # near enough to the mode
            scales = scales * np.exp(0.8 * change)
            offsets = noise @ inverse if len(offsets) == 1 else (offsets + noise @ inverse) / 2
            blend = blend / 3 if gain < 3 else blend
    if found is None:
        raise BayessynthError("The likelihood is not finite at the priors' centre: try another family.")
    return found


def upper_root(precision: Floats) -> Floats | None:
    """The upper triangle with root @ root.T = precision, or None if there is none."""
    factor, failed = linalg.lapack.dpotrf(precision[::-1, ::-1], lower=True)
    return None if failed or not np.isfinite(factor).all() else np.asfortranarray(factor[::-1, ::-1])


def _step_length(
    likelihood: Likelihood,
    design: Design,
    prior_precision: Floats,
    mean: Floats,
    offsets: Floats,
    step: Floats,
    value: float,
) -> float:
    """Halves the step until it climbs, or doubles it for as long as it climbs higher."""

    def log_prior(point: Floats) -> float:
        return float(-prior_precision @ (point - design.prior_mean) ** 2 / 2)

    def height(length: float) -> float:
        return likelihood.value(mean + length * step + offsets) + log_prior(mean + length * step)

    length, start = 1.0, value + log_prior(mean)
    while not (reached := height(length)) >= start:
        length /= 2
        if length < 1e-6:
            return 0.0
    while 1 <= length < 16 and reached > start + 1 and (further := height(2 * length)) > reached:
        length, reached = 2 * length, further
    return length


def _scale_masses(design: Design, mean: Floats, inverse: Floats, scales: Floats) -> Floats:
    """Each scale's posterior with the coefficients integrated out and the other scales held."""
    masses = np.empty((len(scales), len(_MIDPOINTS)))
    for row, index in enumerate(design.penalised):
        span = design.spans[index]
        part = inverse[: span.stop, span]
        if part.shape[1] > MANY_LEVELS:
            variances, centre = (part**2).sum(axis=0), mean[span]
        else:
            variances, axes = np.linalg.eigh(part.T @ part)
            centre = mean[span] @ axes
        variances = variances.clip(1e-14 * variances.max())
        # Along each axis, the data alone have this precision, and pull this hard away from zero.
        precision, pull = (1 / variances - scales[row] ** -2).clip(0), centre / variances
        squares = (_MIDPOINTS[:, None] * design.prior_sd[design.fixed + row]) ** 2
        widening = 1 + squares * precision
        pull = np.where(precision > 0, pull, 0)
        log_mass = ((pull**2 * squares / widening - np.log(widening)).sum(axis=1) - _MIDPOINTS**2) / 2
        masses[row] = np.exp(log_mass - log_mass.max()) * np.diff(SCALE_GRID)
    return masses / masses.sum(axis=1, keepdims=True)

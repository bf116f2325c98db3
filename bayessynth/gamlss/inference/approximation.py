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
PAIRS = 8  # of opposite points over which a step is averaged
STEPS = 60


@dataclass(frozen=True)
class Approximation:
    """Coefficients are normal given the scales, and each scale has its own distribution on SCALE_GRID."""

    mean: Floats
    root: Floats  # upper triangular, with precision = root @ root.T at `scales`
    sd: Floats
    scales: Floats
    scale_masses: Floats


def approximate(likelihood: Likelihood, design: Design, rng: np.random.Generator) -> Approximation:
    mean, scales = design.prior_mean, design.prior_sd[design.fixed :] / 4
    noise = rng.standard_normal((PAIRS, design.size))
    noise /= np.sqrt((noise**2).mean(axis=0))
    offsets, blend, averaging = np.zeros((1, design.size)), 1.0, False
    found = None
    for _ in range(STEPS):
        prior_precision = design.coefficient_sd(scales) ** -2
        value, gradient, information = likelihood.quadratic(mean + offsets, blend)
        root = _root(information + np.diag(prior_precision))
        if root is None or not np.isfinite(value):
            offsets, blend = offsets / (2 if blend == 1 else 1), min(1.0, 4 * blend + 0.1)
            continue
        inverse = linalg.lapack.dtrtri(root)[0]  # covariance = inverse.T @ inverse
        whitened = inverse @ (gradient - prior_precision * (mean - design.prior_mean))
        step, gain = whitened @ inverse, whitened @ whitened
        length = _step_length(likelihood, design, prior_precision, mean, offsets, step, value, gain)
        mean = mean + length * step
        masses = _scale_masses(design, mean, inverse, scales)
        found = Approximation(mean, root, np.sqrt((inverse**2).sum(axis=0)), scales, masses)
        blend = blend / 3 if length == 1 else min(1.0, 2 * blend + 0.05) if gain > 1 else blend / 3
        near = gain < design.size
        change = np.log(masses @ _MIDPOINTS * design.prior_sd[design.fixed :] / scales).clip(-1, 1) * (
            near or averaging
        )
        DEBUG and print(
            _, averaging, f"{value:.1f} gain {gain:.2f} len {length} blend {blend:.3f}", scales.round(3)
        )
        if averaging and gain < 0.3 and blend < 0.02 and np.abs(change).max(initial=0) < 0.05:
            break
        scales = scales * np.exp(0.8 * change)
        averaging = averaging or near
        if averaging:
            half = noise @ inverse
            offsets = (
                np.vstack([half, -half]) if len(offsets) == 1 else (offsets + np.vstack([half, -half])) / 2
            )
    if found is None:
        raise BayessynthError(
            "The likelihood is not finite at the priors' centre: try another family or transform."
        )
    return found


DEBUG = False
_MIDPOINTS = (SCALE_GRID[1:] + SCALE_GRID[:-1]) / 2


def _root(precision: Floats) -> Floats | None:
    """The Cholesky factor taken from the last coefficient backwards, or None if there is none."""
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
    gain: float,
) -> float:
    """Halves the step until it brings a fair share of the promised gain."""

    def log_prior(point: Floats) -> float:
        return float(-prior_precision @ (point - design.prior_mean) ** 2 / 2)

    for length in 0.5 ** np.arange(20):
        point = mean + length * step
        if (
            likelihood.value(point + offsets) + log_prior(point)
            >= value + log_prior(mean) + 0.1 * length * gain
        ):
            return float(length)
    return 0.0


def _scale_masses(design: Design, mean: Floats, inverse: Floats, scales: Floats) -> Floats:
    """Each scale's posterior with the coefficients integrated out and the other scales held."""
    masses = np.empty((len(scales), len(_MIDPOINTS)))
    for row, index in enumerate(design.penalised):
        span = design.spans[index]
        part = inverse[: span.stop, span]
        variances, axes = np.linalg.eigh(part.T @ part)
        variances = variances.clip(1e-14 * variances.max())
        # Along each axis, the data alone have this precision, and pull this hard away from zero.
        precision, pull = (1 / variances - scales[row] ** -2).clip(0), mean[span] @ axes / variances
        squares = (_MIDPOINTS[:, None] * design.prior_sd[design.fixed + row]) ** 2
        widening = 1 + squares * precision
        pull = np.where(precision > 0, pull, 0)
        log_mass = ((pull**2 * squares / widening - np.log(widening)).sum(axis=1) - _MIDPOINTS**2) / 2
        masses[row] = np.exp(log_mass - log_mass.max()) * np.diff(SCALE_GRID)
    return masses / masses.sum(axis=1, keepdims=True)

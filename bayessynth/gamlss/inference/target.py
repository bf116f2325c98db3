"""The posterior in coordinates that make it nearly a standard normal.

The coefficients are taken one component at a time. Given the earlier ones, a component with prior sd s
is roughly normal, with variance v = 1 / (h + 1/s²) and mean v * pull. Here h is the precision that the
data give it, and the pull is linear in the earlier components; both come from the Gaussian approximation.
The sampler moves the standardised residual. That whitens the posterior, and as s changes it centres each
component just as far as the data inform it, so that no term has a funnel.

h is taken as free of the scales, which holds best in this order: first each small penalised term along
its principal axes, then the unpenalised coefficients, then the levels of the large groups.

A scale is unit * softplus(position), since on the log scale its upper tail is a wall at which NUTS
diverges. The whole map is one to one and its Jacobian is included, so the posterior is exact however
poor the approximation.
"""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from bayessynth.gamlss.design import Design
from bayessynth.gamlss.diagnostics import Diagnostics
from bayessynth.gamlss.inference.approximation import SCALE_GRID, Approximation, upper_root
from bayessynth.gamlss.inference.likelihood import Likelihood
from bayessynth.gamlss.terms import Smooth
from bayessynth.method import Floats, Ints

SMALL_TERM = 20  # coefficients
WEAKEST_LINK = 0.003  # in standard deviations; weaker ones are not worth their time


@dataclass(frozen=True)
class Result:
    """What a sampler makes of a target."""

    draws: Floats  # (chains, draws, coefficients and scales)
    statistics: dict[str, Any]
    diagnostics: Diagnostics
    spent: int = 0  # of the budget of draws in each chain


class Target:
    def __init__(self, likelihood: Likelihood, design: Design, approximation: Approximation) -> None:
        self.likelihood, self.design, self.approximation = likelihood, design, approximation
        self.dimensions = design.size + len(design.penalised)
        axes, width_of = _components(design, approximation.precision)
        root = upper_root(_turn(axes, _turn(axes, approximation.precision).T))
        assert root is not None
        diagonal, below = np.diag(root), np.tril(root.T, -1)
        sd = np.sqrt((linalg.lapack.dtrtri(root)[0] ** 2).sum(axis=0))
        links = sparse.csr_array(below * (np.abs(below) * sd > WEAKEST_LINK) * diagonal[:, None])
        widths = np.zeros(self.dimensions)
        widths[: design.fixed], widths[design.size :] = design.prior_sd[: design.fixed], approximation.scales
        precision = (diagonal**2 - widths[width_of] ** -2).clip(0)
        mean = _turn(axes, approximation.mean - design.prior_mean)
        self.arrays = {
            "prior_mean": design.prior_mean,
            "width_of": width_of,
            "unit": 2 * approximation.scales,
            "precision": precision,
            "offset": (precision + widths[width_of] ** -2) * mean + links @ mean,
            "starts": links.indptr.astype(np.uint64),
            "earlier": links.indices.astype(np.uint16),
            "links": links.data,
            "axes": axes,
        }
        self.record = likelihood.pack(self.arrays | {"n_links": links.nnz, "n_turned": len(axes)})

    def log_density(self, position: Floats) -> tuple[float, Floats]:
        """The log posterior up to a constant, and its gradient. It releases the interpreter lock."""
        gradient, value = np.empty(self.dimensions), np.empty(1)
        failed = self._call(self.likelihood.loops.log_density.address, 1, position, gradient, value)
        return -np.inf if failed else float(value[0]), gradient

    def draw_at(self, position: Floats) -> Floats:
        """The coefficients and scales."""
        draw = np.empty(self.dimensions)
        self._call(self.likelihood.loops.expand.address, 2, position, draw)
        return draw

    def propose(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Positions drawn from the approximation, and their log densities under it up to a constant."""
        positions = rng.standard_normal((count, self.dimensions))
        log_density = -(positions[:, : self.design.size] ** 2).sum(axis=1) / 2
        for scale, masses in enumerate(self.approximation.scale_masses):
            width = self.design.prior_sd[self.design.fixed + scale]
            sizes = SCALE_GRID * width / self.arrays["unit"][scale]
            edges = sizes + np.log(-np.expm1(-sizes))  # the inverse of softplus
            cells = rng.choice(len(masses), count, p=masses)
            positions[:, self.design.size + scale] = rng.uniform(edges[cells], edges[cells + 1])
            log_density += np.log(masses[cells] / np.diff(edges)[cells])
        return positions, log_density

    def _call(self, address: int, sizes: int, *arrays: Floats) -> int:
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_size_t] * (sizes + len(arrays) + 1))
        addresses = [array.ctypes.data for array in (*arrays, self.record)]
        return int(signature(address)(*[self.dimensions] * sizes, *addresses))


def _components(design: Design, precision: Floats) -> tuple[Floats, Ints]:
    """The first components, as rows of weights on the first coefficients. The rest are single coefficients.

    Also the place of each component's prior sd: below `design.fixed` in the priors, else in a draw.
    """
    terms = [(design.components[index], design.spans[index]) for index in design.penalised]
    spans = [span for term, span in terms if isinstance(term.term, Smooth) or term.size <= SMALL_TERM]
    turned = spans[-1].stop if spans else design.fixed
    order = np.r_[design.fixed : turned, : design.fixed, turned : design.size]
    root, axes = upper_root(precision[np.ix_(order, order)]), np.eye(turned)[order[:turned]]
    assert root is not None
    for span in spans:
        rows = slice(span.start - design.fixed, span.stop - design.fixed)
        axes[rows, span] = np.linalg.svd(root[rows, rows])[0].T
    return axes, np.append(np.arange(design.fixed), design.size + design.scale_of)[order].astype(np.int64)


def _turn(axes: Floats, values: Floats) -> Floats:
    return np.concatenate([axes @ values[: len(axes)], values[len(axes) :]])

"""The custodian's dial: a cap on the chance that a draw lands near any one value."""

import numpy as np
from scipy.special import ndtr

from bayessynth.method import Floats, QuantileFunction

GRID = np.concatenate([[0], ndtr(np.linspace(-2.5, 2.5, 31)), [1]])


def capped(quantiles: QuantileFunction, uniforms: Floats, probability: float, percent: float) -> Floats:
    """Draws of positive amounts, none with more than `probability` within `percent` of any value.

    Such a window has one width on the log scale. So it is enough that each row's log quantile
    function is nowhere flatter than that width over the probability. Only flatter stretches are
    steepened, and the row is then rescaled to keep its mean. No row's own value is consulted.
    """
    window = np.log((100 + percent) / (100 - percent))
    steps = np.diff(GRID)[:, None]
    grid = quantiles(np.broadcast_to(GRID[:, None], (len(GRID), len(uniforms))))
    rises = np.maximum(np.diff(np.log(grid), axis=0), steps * window / probability)
    logs = np.vstack([np.zeros(len(uniforms)), np.cumsum(rises, axis=0)])
    shift = np.log(np.trapezoid(grid, GRID, axis=0) / np.trapezoid(np.exp(logs), GRID, axis=0))
    cell, row = np.searchsorted(GRID[1:-1], uniforms, "right"), np.arange(len(uniforms))
    along = (uniforms - GRID[cell]) / steps[cell, 0]
    return np.asarray(np.exp(shift + logs[cell, row] + along * rises[cell, row]))

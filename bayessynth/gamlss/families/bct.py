"""The Box-Cox t distribution of Rigby and Stasinopoulos."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LEVEL, SCALE, Family, Parameter, shape
from bayessynth.gamlss.families.student import t_log_density, t_quantile


class BCT(Family):
    """((y / mu)^nu - 1) / (nu sigma) is a t with tau degrees of freedom, cut off where y would be negative.

    mu, roughly the median, has a log link as in gamlss's BCTo, so that no predictor can make it negative.
    """

    support = "positive"
    parameters: ClassVar[dict[str, Parameter]] = {
        "mu": LEVEL,
        "sigma": SCALE,
        "nu": shape("identity", 0.0, 0.3),
        "tau": shape("log", 2.0, 0.5),
    }

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        slope = nu * (np.log(y) - np.log(mu)) - np.log(y) - np.log(sigma)
        cut = _t_tail(1 / np.maximum((sigma * nu) ** 2, 1e-100), tau)
        return t_log_density(_box_cox(y, mu, nu) / sigma, tau) + slope - np.log1p(-cut)

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return _below(special.boxcox(y / mu, nu) / sigma, sigma, nu, tau)

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return _below(-special.boxcox(y / mu, nu) / sigma, sigma, -nu, tau)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        cut = special.stdtr(tau, -1 / np.abs(sigma * nu))
        side = np.where(p < 0.5, 1, -1)  # each half is found from its own tail, which keeps the digits
        z = side * t_quantile(np.minimum(p, 1 - p) * (1 - cut) + cut * (side * nu > 0), tau)
        # Rounding can step over the cut, and a heavy tail can leave the range of floats.
        power = np.where(nu == 0, sigma * z, np.log1p(np.maximum(sigma * nu * z, -1)) / nu)
        return np.where(p == 1, np.inf, mu * np.exp(np.minimum(power, 600)))


def _below(z: Any, sigma: Any, nu: Any, tau: Any) -> Any:
    cut = special.stdtr(tau, -1 / np.abs(sigma * nu))
    return np.clip((special.stdtr(tau, z) - cut * (nu > 0)) / (1 - cut), 0, 1)


def _box_cox(y: Any, mu: Any, nu: Any) -> Any:
    """SciPy's boxcox in a form that can be traced, with the right derivative at nu = 0."""
    log_ratio = np.log(y) - np.log(mu)
    power = nu * log_ratio
    small = abs(power) < 1e-5
    safe = np.where(small, 1.0, power)
    return log_ratio * np.where(small, 1 + power / 2 + power**2 / 6, np.expm1(safe) / safe)


def _t_tail(square: Any, df: Any) -> Any:
    """P(T > sqrt(square)) to within 1e-10, at a small part of the cost of an incomplete beta function.

    A recurrence adds 20 degrees of freedom, and from there Hill's (1970) normalising series is that exact.
    """
    log_inverse = np.log1p(square / df)
    x, series = np.exp(-log_inverse), 1.0
    for step in range(8, -1, -1):
        series = 1 + series * x * (df + 2 * step + 1) / (df + 2 * step + 2)
    first = np.exp(-df / 2 * log_inverse - special.betaln(0.5, df / 2)) * np.sqrt(square / (square + df)) / df
    w, b = np.minimum((df + 19.5) * log_inverse, 100), 48 * (df + 19.5) ** 2
    correction = w + 3 - (((0.4 * w + 3.3) * w + 24) * w + 85.5) / (0.8 * w**2 + 100 + b)
    return first * series + special.ndtr(-np.sqrt(w) * (1 + correction / b))

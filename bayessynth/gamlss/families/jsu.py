"""Johnson's SU distribution, in terms of its mean and standard deviation."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LOCATION, SCALE, Family, Parameter, shape
from bayessynth.gamlss.families.no import normal_log_density


class JSU(Family):
    """Mean mu and standard deviation sigma. A positive nu skews it right; a small tau makes tails heavy."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "mu": LOCATION,
        "sigma": SCALE,
        "nu": shape("identity", 0.0, 0.5),
        "tau": shape("log", 0.7, 0.3),
    }

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        mean, sd = _moments(nu, tau)
        z = mean + sd * (y - mu) / sigma
        slope = np.log(tau) + np.log(sd) - np.log(sigma) - np.log1p(z**2) / 2
        return normal_log_density(tau * np.arcsinh(z) - nu) + slope

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        mean, sd = _moments(nu, tau)
        return special.ndtr(tau * np.arcsinh(mean + sd * (y - mu) / sigma) - nu)

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return JSU.lower_tail(-y, -mu, sigma, -nu, tau)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        mean, sd = _moments(nu, tau)
        return mu + sigma * (np.sinh((special.ndtri(p) + nu) / tau) - mean) / sd


def _moments(nu: Any, tau: Any) -> tuple[Any, Any]:
    """The mean and standard deviation of sinh((Z + nu) / tau) for a standard normal Z."""
    excess, skew = np.expm1(1 / tau**2), np.sinh(nu / tau)
    return np.sqrt(1 + excess) * skew, np.sqrt(excess * ((1 + excess) * (0.5 + skew**2) + 0.5))

"""The sinh-arcsinh distribution of Jones and Pewsey, in its original form."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LOCATION, SCALE, Family, Parameter, shape
from bayessynth.gamlss.families.no import normal_log_density


class SHASHo(Family):
    """Normal at nu = 0 and tau = 1. A positive nu skews it right; tails are heavier below tau = 1."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "mu": LOCATION,
        "sigma": SCALE,
        "nu": shape("identity", 0.0, 0.3),
        "tau": shape("log", -0.2, 0.2),
    }

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        z = (y - mu) / sigma
        normal = np.sinh(tau * np.arcsinh(z) - nu)
        slope = np.log(tau) - np.log(sigma) + np.log((1 + normal**2) / (1 + z**2)) / 2
        return normal_log_density(normal) + slope

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return special.ndtr(np.sinh(tau * np.arcsinh((y - mu) / sigma) - nu))

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return SHASHo.lower_tail(-y, -mu, sigma, -nu, tau)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return mu + sigma * np.sinh((np.arcsinh(special.ndtri(p)) + nu) / tau)

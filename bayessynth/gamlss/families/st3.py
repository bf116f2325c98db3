"""The skew t of Fernández and Steel. (PyMC's SkewStudentT is another distribution, gamlss's ST5.)"""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LOCATION, SCALE, Family, Parameter, shape
from bayessynth.gamlss.families.student import t_log_density, t_quantile


class ST3(Family):
    """A t with tau degrees of freedom and mode mu, stretched by nu on the right and 1/nu on the left."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "mu": LOCATION,
        "sigma": SCALE,
        "nu": shape("log", 0.0, 0.3),
        "tau": shape("log", 2.0, 0.5),
    }

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        z = (y - mu) / sigma
        return np.log(2 / (nu + 1 / nu)) - np.log(sigma) + t_log_density(np.where(z < 0, z * nu, z / nu), tau)

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        z = (y - mu) / sigma
        beyond = 2 * special.stdtr(tau, np.where(z < 0, z * nu, -z / nu))
        return np.where(z < 0, beyond, 1 + nu**2 * (1 - beyond)) / (1 + nu**2)

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return ST3.lower_tail(-y, -mu, sigma, 1 / nu, tau)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        left = p * (1 + nu**2) < 1
        beyond = np.where(left, p, (1 - p) / nu**2) * (1 + nu**2)
        return mu + sigma * np.where(left, 1 / nu, -nu) * t_quantile(beyond / 2, tau)

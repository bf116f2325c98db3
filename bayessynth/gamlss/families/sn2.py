"""The two-piece normal distribution: ST3 without the heavy tails."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LOCATION, SCALE, Family, Parameter, shape
from bayessynth.gamlss.families.no import normal_log_density


class SN2(Family):
    """A normal with mode mu, stretched by nu on the right and 1/nu on the left."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "mu": LOCATION,
        "sigma": SCALE,
        "nu": shape("log", 0.0, 0.3),
    }

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        z = (y - mu) / sigma
        return np.log(2 / (nu + 1 / nu)) - np.log(sigma) + normal_log_density(np.where(z < 0, z * nu, z / nu))

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        z = (y - mu) / sigma
        beyond = 2 * special.ndtr(np.where(z < 0, z * nu, -z / nu))
        return np.where(z < 0, beyond, 1 + nu**2 * (1 - beyond)) / (1 + nu**2)

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        return SN2.lower_tail(-y, -mu, sigma, 1 / nu)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        left = p * (1 + nu**2) < 1
        beyond = np.where(left, p, (1 - p) / nu**2) * (1 + nu**2)
        return mu + sigma * np.where(left, 1 / nu, -nu) * special.ndtri(beyond / 2)

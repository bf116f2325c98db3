"""Student's t with a location and a scale."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LOCATION, SCALE, Family, Parameter, shape
from bayessynth.gamlss.families.student import t_log_density, t_quantile


class TF(Family):
    """Symmetric about mu, with scale sigma and nu degrees of freedom."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "mu": LOCATION,
        "sigma": SCALE,
        "nu": shape("log", 2.0, 0.5),
    }

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        return t_log_density((y - mu) / sigma, nu) - np.log(sigma)

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        return special.stdtr(nu, (y - mu) / sigma)

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        return special.stdtr(nu, (mu - y) / sigma)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any, nu: Any) -> Any:
        return mu + sigma * t_quantile(p, nu)

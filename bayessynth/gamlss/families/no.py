"""The normal distribution."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LOCATION, SCALE, Family, Parameter


def normal_log_density(z: Any) -> Any:
    return -(z**2 + np.log(2 * np.pi)) / 2


class NO(Family):
    """Normal with mean mu and standard deviation sigma."""

    parameters: ClassVar[dict[str, Parameter]] = {"mu": LOCATION, "sigma": SCALE}

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any) -> Any:
        return normal_log_density((y - mu) / sigma) - np.log(sigma)

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any) -> Any:
        return special.ndtr((y - mu) / sigma)

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any) -> Any:
        return special.ndtr((mu - y) / sigma)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any) -> Any:
        return mu + sigma * special.ndtri(p)

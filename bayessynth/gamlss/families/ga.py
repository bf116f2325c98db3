"""The gamma distribution."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LEVEL, SCALE, Family, Parameter


class GA(Family):
    """Mean mu and coefficient of variation sigma."""

    support = "positive"
    parameters: ClassVar[dict[str, Parameter]] = {"mu": LEVEL, "sigma": SCALE}

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any) -> Any:
        k = 1 / sigma**2
        return k * (np.log(y) - np.log(mu) - 2 * np.log(sigma) - y / mu) - np.log(y) - special.gammaln(k)

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any) -> Any:
        return special.gammainc(sigma**-2, y / (mu * sigma**2))

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any) -> Any:
        return special.gammaincc(sigma**-2, y / (mu * sigma**2))

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any) -> Any:
        return mu * sigma**2 * special.gammaincinv(sigma**-2, p)

"""The negative binomial distribution, for counts."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LEVEL, Family, Parameter, shape


class NBI(Family):
    """Mean mu and variance mu + sigma mu²."""

    support = "count"
    parameters: ClassVar[dict[str, Parameter]] = {"mu": LEVEL, "sigma": shape("log", -1.0, 1.0)}

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any) -> Any:
        k = 1 / sigma
        ways = -special.betaln(y + 1, k) - np.log(y + k)
        return ways + y * (np.log(mu) + np.log(sigma)) - (y + k) * np.log1p(mu * sigma)

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any) -> Any:
        return special.betainc(1 / sigma, y + 1, 1 / (1 + mu * sigma))

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any) -> Any:
        return special.betainc(y + 1, 1 / sigma, mu * sigma / (1 + mu * sigma))

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any) -> Any:
        from scipy.stats import nbinom

        return np.maximum(nbinom.ppf(p, 1 / sigma, 1 / (1 + mu * sigma)), 0)

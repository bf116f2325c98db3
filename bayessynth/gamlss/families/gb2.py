"""The generalised beta distribution of the second kind, a standard model of incomes."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayessynth.gamlss.families.family import LEVEL, Family, Parameter, shape


class GB2(Family):
    """(y / mu)^sigma is beta prime (nu, tau). The upper tail is Pareto with index sigma tau."""

    support = "positive"
    parameters: ClassVar[dict[str, Parameter]] = {
        "mu": LEVEL,
        "sigma": Parameter("log", lambda centre, spread: (1.0 - float(np.log(spread)), 0.7)),
        "nu": shape("log", 0.0, 0.3),
        "tau": shape("log", 0.0, 0.3),
    }

    @staticmethod
    def log_density(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        z = sigma * (np.log(y) - np.log(mu))
        return np.log(sigma) - np.log(y) + nu * z - (nu + tau) * np.logaddexp(0, z) - special.betaln(nu, tau)

    @staticmethod
    def lower_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        z = sigma * np.log(y / mu)
        left = z < 0  # each half comes from its own tail, which keeps the digits
        beyond = special.betainc(np.where(left, nu, tau), np.where(left, tau, nu), special.expit(-abs(z)))
        return np.where(left, beyond, 1 - beyond)

    @staticmethod
    def upper_tail(y: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        return GB2.lower_tail(y, mu, -sigma, tau, nu)

    @staticmethod
    def quantile(p: Any, mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
        left = p < special.betainc(nu, tau, 0.5)
        share = special.betaincinv(np.where(left, nu, tau), np.where(left, tau, nu), np.where(left, p, 1 - p))
        return mu * np.exp(np.where(left, 1, -1) * special.logit(share) / sigma)

"""What a family declares, and what it gets in return."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from bayessynth.errors import BayessynthError, unknown
from bayessynth.method import Floats

PARAMETERS = ("mu", "sigma", "nu", "tau")


@dataclass(frozen=True)
class Parameter:
    """A parameter's link, and where its priors lie on the scale of that link.

    `prior` maps the response's rough centre and spread (of its logarithm, if the family is not on
    the real line) to a typical value of the predictor and the size of a large effect on it.
    """

    link: Literal["identity", "log"]
    prior: Callable[[float, float], tuple[float, float]]

    def inverse_link(self, predictor: Any) -> Any:
        return np.exp(predictor) if self.link == "log" else predictor


LOCATION = Parameter("identity", lambda centre, spread: (centre, 2 * spread))
LEVEL = Parameter("log", LOCATION.prior)  # the location of positive values or counts
SCALE = Parameter("log", lambda centre, spread: (float(np.log(spread)) - 0.5, 1.0))


def shape(link: Literal["identity", "log"], typical: float, width: float) -> Parameter:
    """A parameter that has no unit. `typical` and `width` are on the scale of the link."""
    return Parameter(link, lambda centre, spread: (typical, width))


class Family:
    """A distribution with SciPy's methods, such as `ST3(mu=0, sigma=1, nu=1, tau=5).cdf(2)`.

    A subclass declares `parameters` and four static functions, each of a value (for `quantile`, a
    probability) and then the parameters. Its class name becomes a valid `Gamlss(family=...)`.

    `log_density` is the only statement of the density. It runs on arrays, and is also traced to give
    the PyMC likelihood and the compiled gradient, so it may use only operators, `np.where` and the
    NumPy and SciPy functions in `kernels/expression.py`. It sees only values inside the support.
    """

    parameters: ClassVar[dict[str, Parameter]]
    support: ClassVar[Literal["real", "positive", "count"]] = "real"
    log_density: ClassVar[Callable[..., Any]]
    lower_tail: ClassVar[Callable[..., Any]]
    upper_tail: ClassVar[Callable[..., Any]]
    quantile: ClassVar[Callable[..., Any]]

    def __init_subclass__(cls) -> None:
        FAMILIES[cls.__name__] = cls

    def __init__(self, **values: ArrayLike) -> None:
        name = type(self).__name__
        if values.keys() != self.parameters.keys():
            raise BayessynthError(f"{name} takes the parameters {', '.join(self.parameters)}.")
        self.values = {each: np.asarray(values[each], dtype=float) for each in self.parameters}
        for each, parameter in self.parameters.items():
            if parameter.link == "log" and (self.values[each] <= 0).any():
                raise BayessynthError(f"The parameter {each} of {name} must be positive.")

    @classmethod
    def supports(cls, y: Floats) -> Any:
        """Which of the values the family can give."""
        if cls.support == "count":
            return (y >= 0) & (y == np.floor(y))
        return y > 0 if cls.support == "positive" else np.isfinite(y)

    def logpdf(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=float)
        return self._evaluate(type(self).log_density, x, self.supports(x), -np.inf)

    def cdf(self, x: ArrayLike) -> Floats:
        return self._tail(type(self).lower_tail, x, 0.0)

    def sf(self, x: ArrayLike) -> Floats:
        return self._tail(type(self).upper_tail, x, 1.0)

    def ppf(self, q: ArrayLike) -> Floats:
        q = np.asarray(q, dtype=float)
        return self._evaluate(type(self).quantile, q, (q >= 0) & (q <= 1), np.nan)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Floats:
        if size is None:
            size = np.broadcast_shapes(*(value.shape for value in self.values.values()))
        return self.ppf(np.random.default_rng(random_state).uniform(2.0**-53, 1, size))

    def _tail(self, function: Callable[..., Any], x: ArrayLike, below_support: float) -> Floats:
        x = np.floor(x) if self.support == "count" else np.asarray(x, dtype=float)
        return self._evaluate(
            function, x, self.supports(x) | (x == np.inf) | (self.support == "real"), below_support
        )

    def _evaluate(self, function: Callable[..., Any], x: Floats, inside: Any, outside: float) -> Floats:
        with np.errstate(all="ignore"):  # np.where computes the side that it does not take
            result = function(x, *self.values.values())
        return np.where(inside | np.isnan(x), result, outside)[()]


FAMILIES: dict[str, type[Family]] = {}


def named(name: str) -> type[Family]:
    if name not in FAMILIES:
        raise unknown("family", name, FAMILIES)
    return FAMILIES[name]

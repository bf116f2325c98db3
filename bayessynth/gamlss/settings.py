"""The settings of a GAMLSS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, check_whole, unknown
from bayessynth.gamlss import families
from bayessynth.gamlss.choice import choose
from bayessynth.gamlss.design import Priors, check_terms, match_priors
from bayessynth.gamlss.diagnostics import FEWEST_DRAWS
from bayessynth.gamlss.families.family import PARAMETERS
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.gamlss.formula import parse
from bayessynth.method import ColumnSettings, Floats

INFERENCE = ("auto", "nuts", "laplace")


@dataclass(frozen=True, kw_only=True)
class Gamlss(ColumnSettings):
    """A Bayesian GAMLSS for one column. Every setting is optional; see also `ColumnSettings`.

    mu, sigma, nu, tau   formulas such as "s(log(employees)) + re(activity)"; automatic if left out
    family               the name of a class in `families`, or "auto" to choose one and the transform by LOO
    priors               by parameter and term, as {"mu": {"log(employees)": (1, 0.1), "re(activity)": 0.3}}:
                         a normal's mean and sd in the covariate's own units, or a half-normal's scale
    inference            "nuts"; "laplace", which falls back to NUTS if its check fails; or "auto", by size
    max_draws            the sampling budget: draws in each chain after which an unconverged fit is an error
    """

    mu: str | None = None
    sigma: str | None = None
    nu: str | None = None
    tau: str | None = None
    family: str = "ST3"
    priors: Priors = field(default_factory=dict, hash=False)
    inference: str = "auto"
    max_draws: int = 20_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inference not in INFERENCE:
            raise unknown("inference", self.inference, INFERENCE)
        check_whole("max_draws", self.max_draws, least=FEWEST_DRAWS)
        object.__setattr__(self, "priors", _read_priors(self.priors))
        if self.family == "auto" and self.priors:
            raise BayessynthError('A prior means something else in each family: name one in place of "auto".')
        parameters = PARAMETERS if self.family == "auto" else families.named(self.family).parameters
        for name in (*self.formulas, *self.priors):
            if name not in parameters:
                raise unknown(f"parameter of {self.family}", name, parameters)
        for name, formula in self.formulas.items():
            match_priors(name, self.priors.get(name, {}), parse(formula))

    @property
    def formulas(self) -> dict[str, str]:
        """The formulas that were given."""
        return {name: getattr(self, name) for name in PARAMETERS if getattr(self, name) is not None}

    @property
    def support(self) -> str:
        return "real" if self.family == "auto" else families.named(self.family).support

    def check(self, X: pd.DataFrame) -> None:
        """Refuses formulas that do not suit the predictors, at little cost."""
        for formula in self.formulas.values():
            check_terms(parse(formula), X)

    def fit(
        self, y: pd.Series, X: pd.DataFrame, rng: np.random.Generator, weights: Floats | None = None
    ) -> FittedGamlss:
        self.check(X)
        from bayessynth.gamlss import fitting  # it loads Numba and nutpie

        return (choose if self.family == "auto" else fitting.fit)(self, y, X, rng, weights)


def _read_priors(priors: Any) -> Priors:
    if not isinstance(priors, Mapping) or not all(isinstance(terms, Mapping) for terms in priors.values()):
        raise BayessynthError('priors go by parameter and then term, such as {"mu": {"re(activity)": 0.3}}.')
    return {
        parameter: {str(label): _read_prior(label, prior) for label, prior in terms.items()}
        for parameter, terms in priors.items()
    }


def _read_prior(label: str, prior: Any) -> float | tuple[float, float]:
    match prior:
        case int() | float() if 0 < prior < np.inf:
            return float(prior)
        case (int() | float() as mean, int() | float() as sd) if np.isfinite(mean) and 0 < sd < np.inf:
            return float(mean), float(sd)
    raise BayessynthError(f"The prior of {label} is a positive sd or a pair (mean, sd), not {prior!r}.")

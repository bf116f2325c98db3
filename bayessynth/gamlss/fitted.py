"""A fitted GAMLSS: its posterior, and what can be drawn and read from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayessynth.errors import BayessynthError, unknown
from bayessynth.gamlss import families
from bayessynth.gamlss.design import Design
from bayessynth.gamlss.diagnostics import Diagnostics
from bayessynth.gamlss.posterior import coefficient_table, from_tree
from bayessynth.gamlss.response import FINEST, Observations, observe
from bayessynth.method import CONFIDENTIAL, Floats, QuantileFunction
from bayessynth.transform import Transform

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree

    from bayessynth.gamlss.choice import Choice
    from bayessynth.gamlss.settings import Gamlss


@dataclass(frozen=True, eq=False, repr=False)
class FittedGamlss:
    """`formulas` are those that were fitted, so `Gamlss(**fitted.formulas)` is a start for editing."""

    settings: "Gamlss"
    family: str
    transform: Transform
    resolution: float
    formulas: dict[str, str]
    design: Design
    posterior: "DataTree"
    diagnostics: Diagnostics
    data: Observations | None = field(default=None, metadata=CONFIDENTIAL)
    choice: "Choice | None" = None  # the ranking behind family="auto"

    def draw(self, X: pd.DataFrame, rng: np.random.Generator) -> Floats:
        """The posterior predictive of the rows, under one posterior draw."""
        return self.quantiles(X, rng)(rng.uniform(2.0**-53, 1, len(X)))

    def quantiles(self, X: pd.DataFrame, rng: np.random.Generator) -> QuantileFunction:
        """The rows' quantile functions in y's units. Each call takes a posterior draw of its own."""
        rows = self.distribution(X, rng.integers(len(self.draws)), rng)
        return lambda probabilities: self.transform.inverse(rows.ppf(probabilities))

    def distribution(
        self, X: pd.DataFrame, draws: ArrayLike, rng: np.random.Generator | None = None
    ) -> families.Family:
        """The rows' distributions on the modelling scale, under the posterior draws with these numbers.

        Its `.values` holds the parameters, each of shape (*draws.shape, rows). Without `rng`, an
        unseen level of a group has no effect.
        """
        family, chosen = families.named(self.family), np.asarray(draws)
        predictors = self.design.predictors(X, self.draws[chosen.ravel()], rng)
        values = {name: each.inverse_link(predictors[name]) for name, each in family.parameters.items()}
        return family(**{name: value.reshape(*chosen.shape, len(X)) for name, value in values.items()})

    def effect(self, parameter: str, term: str, X: pd.DataFrame, draws: ArrayLike) -> Floats:
        """What one of `terms` adds to a parameter's predictor, of shape (len(draws), rows).

        A smooth includes its straight line. X needs only the term's own columns.
        """
        labels = {c.label: i for i, c in enumerate(self.design.components) if c.parameter == parameter}
        if term not in labels:
            raise unknown(f"term of {parameter}", term, labels)
        chosen = self.draws[np.ravel(draws)]
        parts = [labels[term], *(i for label, i in labels.items() if _is_smooth_of(term, label))]
        return np.sum([self.design.effect(index, X, chosen, None) for index in parts], axis=0)

    @property
    def terms(self) -> dict[str, list[str]]:
        """Each parameter's terms, without the intercept and the straight lines of smooths."""
        components = self.design.components
        labels = {name: [c.label for c in components if c.parameter == name][1:] for name in self.formulas}
        return {
            name: [label for label in own if not any(_is_smooth_of(other, label) for other in own)]
            for name, own in labels.items()
        }

    @property
    def retreated(self) -> bool:
        """Whether the model as first stated could not be sampled. `diagnostics` says what was given up."""
        return self.resolution > FINEST

    @cached_property
    def draws(self) -> Floats:
        """The posterior as one array with a row for each draw, chain after chain."""
        return from_tree(self.design, self.posterior)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Means, sds and 95% intervals on the scale of each link, in the covariates' own units."""
        return coefficient_table(self.design, self.draws)

    @property
    def observed(self) -> Observations:
        if self.data is None:
            raise BayessynthError(
                "A saved fit holds no real data. Give them back with .with_data(...) first."
            )
        return self.data

    @cached_property
    def model(self) -> "pm.Model":
        """The PyMC model of which `posterior` is the posterior. It holds the real data."""
        data = self.observed
        from bayessynth.gamlss.model import build_model

        return build_model(families.named(self.family), self.design, data)

    def with_data(self, y: pd.Series, X: pd.DataFrame, weights: Floats | None = None) -> "FittedGamlss":
        """The same fit with its real data, which `model` and the checks need."""
        data = observe(y, X, weights, families.named(self.family), self.transform)
        return replace(self, data=replace(data, resolution=self.resolution))

    def __getstate__(self) -> dict[str, Any]:
        """A PyMC model cannot be sent to another process, and is cheap to build again."""
        return {name: value for name, value in vars(self).items() if name != "model"}

    def __repr__(self) -> str:
        arguments = {**self.formulas, "family": self.family, "transform": self.transform.name}
        lines = [f"    {name}={value!r}," for name, value in arguments.items()]
        if self.settings.priors:
            lines.append(f"    priors={self.settings.priors!r},")
        chosen = [self.choice.summary] if self.choice else []
        return "\n".join(["Gamlss(", *lines, ")", *chosen, str(self.diagnostics)])

    def _repr_html_(self) -> str:
        table = self.coefficients.to_html(index=False, float_format="{:.3g}".format)
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>{table}'


def _is_smooth_of(term: str, line: str) -> bool:
    return term == f"s({line})" or term.startswith(f"s({line}, k=")

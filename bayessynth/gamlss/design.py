"""The terms of all parameters with their priors, laid out along one vector of coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, unknown
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.formula import Term, Variable, parse
from bayessynth.gamlss.terms import Group, Linear, Smooth
from bayessynth.gamlss.variables import column_of, is_factor, numbers, positions
from bayessynth.method import Floats, Ints

type Priors = Mapping[str, Mapping[str, float | tuple[float, float]]]

MAX_COEFFICIENTS = 5000
FEWEST_RECORDS = 10  # no unpooled effect is added for fewer
LOCATION_REACH = 0.25  # mu's lines go on for this share of the fitted range; other parameters' stop at it


@dataclass(frozen=True)
class Component:
    """One term of one parameter.

    A linear term's coefficients are normal with `mean` and `sd`. Those of a smooth or a group are
    normal about zero, with a standard deviation that is half-normal with scale `sd`.
    """

    parameter: str
    label: str
    term: Linear | Smooth | Group
    mean: Floats
    sd: Floats

    @property
    def size(self) -> int:
        return len(self.mean)


@dataclass(frozen=True)
class Design:
    """Components in the order linear, smooth, group. A draw holds their coefficients, then their scales."""

    parameters: tuple[str, ...]
    components: tuple[Component, ...]

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([component.size for component in self.components])
        return [slice(int(end) - c.size, int(end)) for c, end in zip(self.components, ends, strict=True)]

    @cached_property
    def penalised(self) -> list[int]:
        """Which components have a scale."""
        return [i for i, component in enumerate(self.components) if not isinstance(component.term, Linear)]

    @cached_property
    def size(self) -> int:
        return len(self.prior_mean)

    @cached_property
    def fixed(self) -> int:
        """The number of unpenalised coefficients."""
        return self.spans[self.penalised[0]].start if self.penalised else self.size

    @cached_property
    def prior_mean(self) -> Floats:
        return np.concatenate([component.mean for component in self.components])

    @cached_property
    def prior_sd(self) -> Floats:
        """The priors' widths: one for each unpenalised coefficient, then one for each scale."""
        return np.concatenate([c.sd if isinstance(c.term, Linear) else c.sd[:1] for c in self.components])

    @cached_property
    def scale_of(self) -> Ints:
        """Which scale each penalised coefficient has."""
        sizes = np.array([self.components[i].size for i in self.penalised], dtype=np.intp)
        return np.repeat(np.arange(len(sizes)), sizes)

    def coefficient_sd(self, scales: Floats) -> Floats:
        return np.concatenate([self.prior_sd[: self.fixed], scales[self.scale_of]])

    def effect(self, index: int, X: pd.DataFrame, draws: Floats, rng: np.random.Generator | None) -> Floats:
        term, coefficients = self.components[index].term, draws[:, self.spans[index]]
        if isinstance(term, Group):
            return term.effect(X, coefficients, draws[:, self.size + self.penalised.index(index)], rng)
        return term.effect(X, coefficients)

    def predictors(
        self, X: pd.DataFrame, draws: Floats, rng: np.random.Generator | None
    ) -> dict[str, Floats]:
        """Each parameter on the scale of its link, of shape (draws, rows)."""
        sums = {parameter: np.zeros((len(draws), len(X))) for parameter in self.parameters}
        for index, component in enumerate(self.components):
            sums[component.parameter] += self.effect(index, X, draws, rng)
        return sums

    def matrices(self, X: pd.DataFrame) -> tuple[Floats, Ints, Ints]:
        """The columns of the linear and smooth terms, the coefficient that each group term gives each
        row, and the parameter to which each of those columns and group terms belongs."""
        columns, members, owners = [], [], []
        for component, span in zip(self.components, self.spans, strict=True):
            term, owner = component.term, self.parameters.index(component.parameter)
            if isinstance(term, Group):
                members.append(span.start + positions(term.variable, X, term.levels)[0])
                owners.append(owner)
            else:
                columns.append(term.effect(X, np.eye(component.size)))
                owners += [owner] * component.size
        return np.vstack(columns), np.array(members, dtype=np.intp).reshape(-1, len(X)), np.array(owners)


def check_terms(terms: tuple[Term, ...], X: pd.DataFrame) -> None:
    """Refuses terms that do not suit the columns."""
    for term in terms:
        for variable in term.variables:
            column_of(variable, X)
            if term.kind == "re" or (is_factor(variable, X) and not term.kind):
                continue
            if count := np.isinf(numbers(variable, X)).sum():
                raise BayessynthError(
                    f"{variable} is not a finite number in {count} rows. For a column with zeros or "
                    f"negative values, write {Variable(variable.column, 'asinh')}."
                )


def build_design(
    family: type[Family],
    formulas: Mapping[str, str],
    X: pd.DataFrame,
    size: tuple[float, float],
    priors: Priors,
) -> Design:
    """`size` is the response's rough centre and spread, which set the default priors."""
    components = []
    for name, parameter in family.parameters.items():
        typical, width = parameter.prior(*size)
        terms = _with_missing(parse(formulas[name]), X)
        chosen = match_priors(name, priors.get(name, {}), terms)
        components += [_component(name, term, X, typical, width, chosen.get(term)) for term in terms]
    # Large groups go last, where they cost the sampler least.
    components.sort(key=lambda c: (not isinstance(c.term, Linear), isinstance(c.term, Group) * c.size))
    design = Design(tuple(family.parameters), tuple(c for c in components if c.size))
    if design.size > MAX_COEFFICIENTS:
        largest = max(components, key=lambda component: component.size)
        raise BayessynthError(
            f"The model has {design.size:,} coefficients and the limit is {MAX_COEFFICIENTS:,}. "
            f"Drop or coarsen {largest.label} in {largest.parameter}, which has {largest.size:,}."
        )
    return design


def match_priors(
    parameter: str, priors: Mapping[str, float | tuple[float, float]], terms: tuple[Term, ...]
) -> dict[Term, tuple[float, float]]:
    """The mean and sd that the user gave to each term."""
    known = {str(term).replace(" ", ""): term for term in terms}
    matched = {}
    for label, prior in priors.items():
        if (term := known.get(label.replace(" ", ""))) is None:
            raise unknown(f"term of {parameter} in priors:", label, map(str, terms))
        if term.kind and isinstance(prior, tuple):
            raise BayessynthError(f"The prior of {label} is one number, the scale of its standard deviation.")
        matched[term] = prior if isinstance(prior, tuple) else (0.0, prior)
    return matched


def _with_missing(terms: tuple[Term, ...], X: pd.DataFrame) -> tuple[Term, ...]:
    """Gives the rows where a number is missing a level of their own."""
    variables = [v for term in terms if not term.kind for v in term.variables if not is_factor(v, X)]
    gaps = [v.column for v in variables if X[v.column].isna().sum() >= FEWEST_RECORDS]
    return tuple(dict.fromkeys([*terms, *(Term((Variable(column, "missing"),)) for column in gaps)]))


def _component(
    parameter: str,
    term: Term,
    X: pd.DataFrame,
    typical: float,
    width: float,
    prior: tuple[float, float] | None,
) -> Component:
    learnt: Linear | Smooth | Group
    if term.kind:
        learnt = Smooth.learn(term, X) if term.kind == "s" else Group.learn(term, X)
        default, units = (0.0, width / 2), np.ones(len(learnt.names))
    else:
        learnt = Linear.learn(term, X, LOCATION_REACH if parameter == "mu" else 0.0)
        default = (0.0, width) if term.variables else (typical, 2 * width)
        units = learnt.units if prior else np.ones(len(learnt.names))
    mean, sd = prior or default
    return Component(parameter, str(term), learnt, mean * units, sd * units)

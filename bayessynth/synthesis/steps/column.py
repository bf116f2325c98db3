"""One synthesised column: first each record's state, then the amounts of those that need one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import Diagnostics, FittedGamlss, Gamlss
from bayessynth.method import Floats, Method
from bayessynth.synthesis.forms import Form
from bayessynth.synthesis.learner import Learner, Model
from bayessynth.synthesis.protection.classes import Classes
from bayessynth.synthesis.protection.margin import FEWEST_VALUES, Margin
from bayessynth.synthesis.protection.sizes import Sizes
from bayessynth.synthesis.rows import Draw, Rows
from bayessynth.synthesis.steps.states import NEGATIVE, ORDINARY, SIGNS, States, state_method

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree


class Step:
    """What `fitted.columns[name]` offers. A step draws one column, or all those of a wide panel."""

    forms: tuple[Form, ...]
    classes: Classes

    @property
    def amounts(self) -> tuple[Sizes, ...]:
        """The models of amounts, the main one first."""
        raise NotImplementedError

    def draw(self, rows: Rows, draw: Draw) -> Floats:
        """Values of shape (columns, rows)."""
        raise NotImplementedError

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(form.name for form in self.forms)

    @property
    def models(self) -> tuple[Model, ...]:
        return (*(sizes.model for sizes in self.amounts), *filter(None, [self.classes.model]))

    @property
    def gamlss(self) -> FittedGamlss:
        if self.models and isinstance(fitted := self.models[0].fitted, FittedGamlss):
            return fitted
        raise BayessynthError(f"{self.names[0]} has no GAMLSS, and so no posterior.")

    @property
    def model(self) -> "pm.Model":
        return self.gamlss.model

    @property
    def posterior(self) -> "DataTree":
        return self.gamlss.posterior

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.gamlss.coefficients

    @property
    def diagnostics(self) -> Diagnostics:
        return self.gamlss.diagnostics

    def __str__(self) -> str:
        shown = [
            f"{model.label}: {model.fitted if isinstance(model.fitted, FittedGamlss) else _describe(model)}"
            for model in self.models
        ]
        return "\n".join(shown) or f"{self.names[0]}: one value throughout"

    __repr__ = __str__


@dataclass(frozen=True, repr=False)
class Column(Step):
    forms: tuple[Form, ...]
    states: States
    classes: Classes
    # By state. The sign with more records comes first, and lends its model if the other has too few.
    signs: tuple[int, ...]
    sizes: tuple[Sizes, ...]

    @classmethod
    def fit(cls, form: Form, method: Method, values: Floats, rows: Rows, learner: Learner) -> Self:
        name = form.name
        states = States.find(values, None, form, method, learner)
        state = states.of(values)
        y = pd.Series(pd.Categorical.from_codes(state, pd.Index(states.labels)), name=name)
        if form.levels is not None and not np.isnan(values).any():
            y = y.cat.remove_categories(states.labels[: -len(states.names)])
        label = f"{name} (state)" if states.has_amounts else name
        classes = Classes.fit(label, state_method(method, form), y, rows, learner)

        counts = np.bincount(state, minlength=2)
        signs = sorted(
            (each for each in SIGNS if counts[each] >= FEWEST_VALUES), key=lambda each: -counts[each]
        )
        sizes = []
        for each in signs:
            label = name if each == signs[0] else f"{name} ({'negative' if each == NEGATIVE else 'positive'})"
            y = pd.Series(SIGNS[each] * values[state == each], name=name)
            sizes.append(Sizes.fit(label, method, y, rows.take(state == each), learner))
            if each == signs[0] and (protection := sizes[0].protection):
                note_lost_total(name, protection.margin, y.to_numpy(), rows.weights[state == each], learner)
        if signs and isinstance(method, Gamlss) and (modelled := counts[signs[0]]) < len(values):
            learner.note(
                f"{name}: the main GAMLSS is fitted to {modelled:,} of {len(values):,} rows. The others are "
                "missing, zero, coded, heaped or of the other sign."
            )
        if states.has_amounts and 0 < (few := min(counts[ORDINARY], counts[NEGATIVE])) < FEWEST_VALUES:
            learner.note(f"{name}: {few} values of the rarer sign borrow their size from the main model.")
        return cls((form,), states, classes, tuple(signs), tuple(sizes))

    @property
    def amounts(self) -> tuple[Sizes, ...]:
        return self.sizes

    def draw(self, rows: Rows, draw: Draw) -> Floats:
        # A category without gaps was fitted on its levels alone, which are the last of the states.
        state = self.classes.draw(rows, draw) + len(self.states.labels) - len(self.classes.names)
        values = self.states.values(state)
        for each, sign in SIGNS.items():
            if not (chosen := state == each).any():
                continue
            if each in self.signs:
                sizes = self.sizes[self.signs.index(each)].draw(rows.take(chosen), draw)
            else:
                sizes = self._borrowed(rows.take(chosen), draw)
            values[chosen] = self.states.round(sign * sizes, self.forms[0])
        return values[None]

    def _borrowed(self, rows: Rows, draw: Draw) -> Floats:
        """Sizes from the main model, short of its tail: one giant of the wrong sign would sink a total."""
        sizes = self.sizes[0].draw(rows, draw.partial())
        if protection := self.sizes[0].protection:
            return np.minimum(sizes, protection.margin.upper.threshold * draw.rng.uniform(0.5, 1, len(rows)))
        return sizes


def note_lost_total(name: str, margin: Margin, values: Floats, weights: Floats, learner: Learner) -> None:
    if abs(gap := margin.mean_size() / np.average(np.abs(values), weights=weights) - 1) > 0.1:
        learner.note(
            f"{name}: the released total will be about {abs(gap):.0%} too {'high' if gap > 0 else 'low'}, "
            "because it hides the most extreme records. Protection wins over fidelity."
        )


def _describe(model: Model) -> str:
    method = type(getattr(model.fitted, "settings", model.fitted)).__name__
    scale = getattr(getattr(model.fitted, "transform", None), "name", "none")
    shown = ", ".join(model.predictors[:8]) + (", ..." if len(model.predictors) > 8 else "")
    return f"{method}{'' if scale == 'none' else f' on the {scale} scale'}, from {shown or 'no predictors'}"

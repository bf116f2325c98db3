"""Paths through time: a model of where a unit starts, and one of how it changes, for all periods."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
import pandas as pd

from bayessynth.cart import Cart
from bayessynth.gamlss import Gamlss
from bayessynth.method import ColumnSettings, Floats, Ints, Mask, Method
from bayessynth.synthesis.forms import Form
from bayessynth.synthesis.learner import Learner
from bayessynth.synthesis.protection.classes import Classes, shares_of
from bayessynth.synthesis.protection.margin import FEWEST_VALUES, Margin
from bayessynth.synthesis.protection.sizes import Sizes, calibrate, ranks
from bayessynth.synthesis.rows import Draw, Rows
from bayessynth.synthesis.steps.column import Step, note_lost_total
from bayessynth.synthesis.steps.history import History
from bayessynth.synthesis.steps.states import ABSENT, NEGATIVE, ORDINARY, SIGNS, States, state_method
from bayessynth.transform import Transform, choose_transform


@dataclass(frozen=True)
class Period:
    """What one period of a whole copy is held to: its states' shares, and a margin for each sign."""

    shares: Floats
    margins: tuple[Margin | None, ...]


@dataclass(frozen=True, repr=False)
class Panel(Step):
    """One column of a long table, or several of a wide one. "As last time" is one more state."""

    forms: tuple[Form, ...]
    states: States
    scale: Transform
    drivers: tuple[str, ...]  # numeric predictors that move within a unit
    classes: Classes
    start: Sizes | None
    change: Sizes | None
    periods: tuple[Period, ...]

    @classmethod
    def fit(
        cls, forms: tuple[Form, ...], method: Method, values: Floats, rows: Rows, learner: Learner
    ) -> Self:
        name = forms[0].name if len(forms) == 1 else f"{forms[0].name}..{forms[-1].name}"
        values, rows = values.ravel(), _long(rows, forms)
        states = States.find(values, rows.units, replace(forms[0], name=name), method, learner)
        sizes = _sizes(values, states.of(values))
        amounts = ~np.isnan(sizes)
        scale = Transform("none")
        if amounts.any():
            # Only a method that models the logarithm is sure to draw positive sizes.
            stated = method.transform if isinstance(method, ColumnSettings) else "asinh"
            scale = choose_transform(sizes[amounts], "log" if states.by_sign else stated)
        scores = scale.forward(sizes)

        numeric = rows.X.select_dtypes(float)
        drivers = tuple(numeric.columns[(numeric.groupby(rows.units).nunique() > 1).any()])
        history = History(_count(rows.units), _labels(states), drivers)
        repeatable = amounts | (forms[0].levels is not None)
        past, state, last_score = _walk(history, rows, states, values, scores, repeatable)

        y = pd.Series(pd.Categorical.from_codes(state, pd.Index(_labels(states))), name=name)
        classes = Classes.fit(f"{name} (state)", state_method(method, forms[0]), y, past, learner)
        start = change = None
        new = np.isin(state, list(SIGNS))
        if new.any():
            first = new & np.isnan(last_score)
            start = Sizes.fit(name, method, pd.Series(sizes[first], name=name), rows.take(first), learner)
            if (later := new & ~first).sum() >= FEWEST_VALUES:
                y = pd.Series((scores - last_score)[later], name=f"change in {name}")
                change = Sizes.fit(f"{name} (change)", _for_changes(method), y, past.take(later), learner)

        periods = []
        for _, at, _ in _periods(rows, every=True):
            margins = []
            for each in SIGNS:
                chosen = at[state[at] == each]
                protected = start and start.protection and len(chosen) >= FEWEST_VALUES
                margins.append(Margin.fit(sizes[chosen], rows.weights[chosen]) if protected else None)
            periods.append(Period(shares_of(state[at], rows.weights[at], len(classes.names)), tuple(margins)))
        if start and start.protection:
            note_lost_total(name, start.protection.margin, sizes[first], rows.weights[first], learner)
        return cls(forms, states, scale, drivers, classes, start, change, tuple(periods))

    @property
    def amounts(self) -> tuple[Sizes, ...]:
        return tuple(filter(None, (self.start, self.change)))

    def draw(self, rows: Rows, draw: Draw) -> Floats:
        rows = _long(rows, self.forms)
        history = History(_count(rows.units), _labels(self.states), self.drivers)
        drawn = np.empty(len(rows))
        for number, at, units in _periods(rows):
            period = self.periods[min(number, len(self.periods) - 1)]
            now = history.describe(rows.take(at), units)
            state = self._states(now, history.value[units], period, draw)
            repeated = state == len(self.states.labels)
            values = np.where(
                repeated, history.value[units], self.states.values(np.where(repeated, ABSENT, state))
            )
            form = self.forms[min(number, len(self.forms) - 1)]
            scores = np.where(repeated, history.score[units], np.nan)
            corrections = np.zeros(len(at))
            for each, sign in SIGNS.items():
                if (chosen := state == each).any():
                    some = now.take(chosen)
                    scores[chosen] = self._scores(some, history.score[units[chosen]], draw)
                    sizes = self._protect(
                        self.scale.inverse(scores[chosen]), some, period.margins[each], draw
                    )
                    corrections[chosen] = self.scale.forward(sizes) - scores[chosen]
                    values[chosen] = self.states.round(sign * sizes, form)
            history.advance(
                now, units, state if self.states.has_amounts else self.states.of(values), values, scores
            )
            history.shift(units, corrections)
            drawn[at] = values
        return drawn.reshape(len(self.forms), -1)

    def _states(self, rows: Rows, last_values: Floats, period: Period, draw: Draw) -> Ints:
        state = self.classes.draw(rows, draw, period.shares)
        # A leaf may mix units with and without something to repeat.
        last = self.states.of(last_values)
        repeatable = np.isin(last, list(SIGNS)) if self.states.has_amounts else last != ABSENT
        commonest = self.classes.shares[:-1].argmax()
        return np.where((state == len(self.states.labels)) & ~repeatable, commonest, state)

    def _scores(self, rows: Rows, last_scores: Floats, draw: Draw) -> Floats:
        later: Mask = ~np.isnan(last_scores) & (self.change is not None)
        scores = last_scores.copy()
        scores[~later] = self.scale.forward(self.amounts[0].draw(rows.take(~later), draw.partial()))
        if self.change:
            scores[later] += self.change.draw(rows.take(later), draw.partial())
        return scores

    def _protect(self, sizes: Floats, rows: Rows, margin: Margin | None, draw: Draw) -> Floats:
        protection = self.amounts[0].protection
        if protection is None:
            return sizes
        if protection.settings.max_near is not None:
            # Ranks or bounds would undo the cap. One common factor keeps later totals from drifting.
            if margin and draw.whole and rows.X["past.level"].notna().any():
                return sizes * margin.mean_size() / float(np.average(sizes, weights=rows.weights))
            return sizes
        if margin and ranks(protection.settings, rows, draw):
            return calibrate(sizes, margin, rows, draw)
        return (margin or protection.margin).bound(sizes, draw.shared("tail"))


def _walk(
    history: History, rows: Rows, states: States, values: Floats, scores: Floats, repeatable: Mask
) -> tuple[Rows, Ints, Floats]:
    """Follows the real paths. Gives each row its past, its state with repeats marked, and its last score."""
    plain = states.of(values)
    state, last_score, described, order = plain.copy(), np.empty(len(rows)), [], []
    for _, at, units in _periods(rows):
        now = history.describe(rows.take(at), units)
        last_score[at] = history.score[units]
        state[at[repeatable[at] & (values[at] == history.value[units])]] = len(states.labels)
        history.advance(now, units, (state if states.has_amounts else plain)[at], values[at], scores[at])
        described.append(now.X)
        order.append(at)
    return replace(rows, X=pd.concat(described).iloc[np.argsort(np.concatenate(order))]), state, last_score


def _long(rows: Rows, forms: tuple[Form, ...]) -> Rows:
    """A wide panel's rows, once for each of its columns."""
    if len(forms) == 1:
        return rows
    periods, units = np.divmod(np.arange(len(forms) * len(rows)), len(rows))
    stacked = rows.take(units)
    period = pd.Categorical.from_codes(periods, pd.Index([form.name for form in forms]))
    return Rows(stacked.X.assign(**{"panel.period": period}), stacked.weights, units, periods)


def _periods(rows: Rows, every: bool = False) -> Iterator[tuple[int, Ints, Ints]]:
    """Each period's number, its rows and their units, in order of time."""
    units, periods = cast(Ints, rows.units), cast(Ints, rows.periods)
    order = np.argsort(periods, kind="stable")
    for number, at in enumerate(np.split(order, np.cumsum(np.bincount(periods))[:-1])):
        if every or len(at):
            yield number, at, units[at]


def _count(units: Ints | None) -> int:
    return int(cast(Ints, units).max()) + 1


def _labels(states: States) -> tuple[str, ...]:
    return (*states.labels, "(as last time)")


def _sizes(values: Floats, state: Ints) -> Floats:
    return np.select([state == ORDINARY, state == NEGATIVE], [values, -values], np.nan)


def _for_changes(method: Method) -> Method:
    """Formulas, family and cap were chosen for levels. Changes get the defaults."""
    if isinstance(method, Gamlss):
        return Gamlss(transform="none", raw=method.raw)
    if isinstance(method, Cart):
        return replace(method, transform="none", max_near=None)
    return method

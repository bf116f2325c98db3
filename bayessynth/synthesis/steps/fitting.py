"""Fitting the steps of the loop: one for each column, or for each panel."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from bayessynth.cart import Cart
from bayessynth.method import ColumnSettings
from bayessynth.synthesis.forms import Form
from bayessynth.synthesis.learner import Learner, log
from bayessynth.synthesis.sheet import Sheet
from bayessynth.synthesis.steps.column import Column, Step
from bayessynth.synthesis.steps.panel import Panel
from bayessynth.table import NUMBERS, Kind


def fit_steps(
    sheet: Sheet, groups: list[tuple[str, ...]], forms: dict[str, Form], learner: Learner
) -> tuple[tuple[Step, ...], tuple[Step, ...]]:
    """The steps of the first sweep, and those of the later ones, in which each column sees all others."""
    plan = sheet.plan
    for names in groups:  # every mistake surfaces before the first slow fit
        method, X = plan.methods[names[0]], sheet.rows(names, False).X
        if isinstance(method, ColumnSettings):
            method.check(X)
    first = _fit_sweep(sheet, groups, forms, False, learner)
    if plan.sweeps == 1:
        return tuple(first.values()), ()
    changed = [names for names in groups if plan.predictors(names, True) != plan.predictors(names, False)]
    later = _fit_sweep(sheet, changed, forms, True, replace(learner, suffix=" (later sweeps)"))
    return tuple(first.values()), tuple((first | later).values())


def _fit_sweep(
    sheet: Sheet, groups: list[tuple[str, ...]], forms: dict[str, Form], later_sweep: bool, learner: Learner
) -> dict[tuple[str, ...], Step]:
    """Every step learns from the real table, so none waits for another."""
    learners = [replace(learner, notes=[]) for _ in groups]  # notes keep their order, whoever ends first
    jobs = (repeat(sheet), groups, repeat(forms), repeat(later_sweep), learners)
    # A GAMLSS uses every core by itself, and a user's method may not be safe in threads.
    if all(isinstance(method, Cart) for method in sheet.plan.methods.values()):
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            steps = list(threads.map(_fit_step, *jobs))
    else:
        steps = list(map(_fit_step, *jobs))
    for note in chain.from_iterable(each.notes for each in learners):
        learner.note(note)
    return dict(zip(groups, steps, strict=True))


def _fit_step(
    sheet: Sheet, names: tuple[str, ...], forms: dict[str, Form], later_sweep: bool, learner: Learner
) -> Step:
    plan, method = sheet.plan, sheet.plan.methods[names[0]]
    if not learner.reuse:
        log.info("Fitting %s with %s", "..".join(dict.fromkeys([names[0], names[-1]])), type(method).__name__)
    values = np.array([forms[name].encode(sheet.columns[name]) for name in names])
    fitted = sheet.free_rows(names)
    if getattr(method, "nonpositive", None) == "drop" and plan.kinds[names[0]] in NUMBERS:
        dropped = ((values <= 0) & ~np.isin(values, getattr(method, "codes", ()))).any(axis=0) & fitted
        learner.note(
            f"{', '.join(names)}: {dropped.sum()} rows with a non-positive value were dropped from the fit."
        )
        fitted &= ~dropped
    values, rows = values[:, fitted], sheet.rows(names, later_sweep).take(fitted)
    if plan.unit or len(names) > 1:
        step: Step = Panel.fit(tuple(forms[name] for name in names), method, values, rows, learner)
    else:
        step = Column.fit(forms[names[0]], method, values[0], rows, learner)
    if len(names) > 1:
        learner.note(f"{names[0]} to {names[-1]} are drawn together, as {len(names)} periods of one panel.")
    for sizes in step.amounts[:1]:
        if (
            getattr(method, "transform", None) == "auto"
            and sizes.protection
            and plan.kinds[names[0]] == Kind.AMOUNT
        ):
            scale = sizes.protection.scale.name
            learner.note(f"{sizes.model.label}: transform='auto' chose {scale!r}.")
    return step

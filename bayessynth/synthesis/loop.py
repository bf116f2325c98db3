"""The one FCS loop: draw each column from the others, and make the rules hold as it goes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from bayessynth.method import Mask
from bayessynth.synthesis.forms import as_numbers
from bayessynth.synthesis.rows import Draw, Rows
from bayessynth.synthesis.sheet import Sheet
from bayessynth.synthesis.steps.column import Step


def sweep(sheet: Sheet, steps: Sequence[Step], later: bool, whole: bool, rng: np.random.Generator) -> None:
    """Draws every target once, into the sheet."""
    rulebook = sheet.plan.rulebook
    step_of = {name: step for step in steps for name in step.names}
    drawn: dict[str, tuple[Step, Rows, Draw]] = {}
    for name in rulebook.order:
        step = step_of.get(name)
        if step and name not in drawn:
            rows, free = sheet.rows(step.names, later), sheet.free_rows(step.names)
            draw = Draw(rng, int(rng.integers(2**62)), whole)
            values = np.full((len(step.names), len(sheet)), np.nan)
            if free.any():
                values[:, free] = step.draw(rows.take(free), draw)
            sheet.write({form.name: form.decode(each) for form, each in zip(step.forms, values, strict=True)})
            drawn |= dict.fromkeys(step.names, (step, rows, draw))
        if rulebook.rules:
            enforced = rulebook.enforce(sheet.ruled(), name, partial(_redraw, name, drawn))
            sheet.write(enforced.drop(columns=list(sheet.plan.keep), errors="ignore"))


def _redraw(name: str, drawn: dict[str, tuple[Step, Rows, Draw]], which: Mask) -> pd.Series:
    step, rows, draw = drawn[name]
    position = step.names.index(name)
    return step.forms[position].decode(step.draw(rows.take(which), draw.partial())[position])


def association(sheet: Sheet) -> dict[str, float]:
    """For each modelled column, its mean absolute rank correlation with the other released ones.

    Calibration fixes each column's own distribution, so only its ties to the others can drift.
    """
    kinds = sheet.plan.kinds
    ranks = pd.DataFrame(
        {name: as_numbers(column, kinds[name]) for name, column in sheet.columns.items()}
    ).rank()
    ties = ranks.corr().abs().mask(np.eye(len(ranks.columns), dtype=bool)).mean().fillna(0)
    return {name: float(ties[name]) for name in sheet.plan.methods}

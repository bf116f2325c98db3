"""A fitted synthesis, and the copies that it draws."""

import hashlib
import html
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, check_whole
from bayessynth.gamlss import FittedGamlss
from bayessynth.method import CONFIDENTIAL, ColumnSettings
from bayessynth.synthesis.files import saved
from bayessynth.synthesis.forms import Form, as_numbers
from bayessynth.synthesis.learner import Learner
from bayessynth.synthesis.loop import association, sweep
from bayessynth.synthesis.plan import Plan
from bayessynth.synthesis.seeds import seed_or_fresh
from bayessynth.synthesis.skeleton import Skeleton
from bayessynth.synthesis.steps.column import Step
from bayessynth.synthesis.steps.fitting import fit_steps
from bayessynth.synthesis.steps.states import gives_donors
from bayessynth.synthesis.totals import Totals
from bayessynth.table import MAX_COPIES, MAX_ROWS, Kind


class Copies(list[pd.DataFrame]):
    """Synthetic tables. With several sweeps, `trace` shows when each column became stable."""

    trace: pd.DataFrame | None = None


@dataclass(frozen=True, repr=False)
class Synthesizer:
    """Confidential: it holds the kept columns, the seed and the fitted models."""

    plan: Plan
    skeleton: Skeleton
    forms: dict[str, Form]
    steps: tuple[Step, ...]
    later_steps: tuple[Step, ...]
    totals: Totals
    notes: tuple[str, ...]
    source: dict[str, Any]
    seed: int
    fingerprint: str
    table: pd.DataFrame | None = field(default=None, metadata=CONFIDENTIAL)

    @classmethod
    def fit(
        cls, table: pd.DataFrame, plan: Plan, totals: Totals, seed: int, reuse: Mapping[str, FittedGamlss]
    ) -> Self:
        source, skeleton = {str(key): value for key, value in table.attrs.items()}, Skeleton.of(table, plan)
        table = table.reset_index(drop=True)
        table.attrs = {}
        forms = {
            name: Form.of(table[name], plan.kinds[name], gives_donors(plan.methods.get(name)))
            for name in plan.targets
        }
        sheet = skeleton.sheet(plan)
        sheet.write(table[list(plan.targets)])
        learner = Learner(seed, reuse, notes=plan.notes())
        if periods := skeleton.calendar:
            learner.note(
                f"{plan.period} runs {', '.join(periods[:4])}{f', ..., {periods[-1]}' * (len(periods) > 4)}."
            )
        steps, later_steps = fit_steps(sheet, plan.steps(table), forms, learner)
        notes = (*learner.notes, *totals.notes)
        return cls(
            plan,
            skeleton,
            forms,
            steps,
            later_steps,
            totals,
            notes,
            source,
            seed,
            _fingerprint(table, plan),
            table,
        )

    def sample(
        self,
        m: int = 1,
        *,
        seed: int | None = None,
        given: pd.DataFrame | None = None,
        rows: int | None = None,
    ) -> Copies:
        """Draws `m` copies, each under its own posterior draw.

        `given` holds the kept columns of other rows to draw for. `rows` sets the size of a fully
        synthetic copy. Without a seed, the operating system supplies one.
        """
        check_whole("m", m, MAX_COPIES)
        seed = seed_or_fresh(seed)
        skeleton = self.skeleton
        if rows is not None:
            check_whole("rows", rows, MAX_ROWS)
            if self.partial or given is not None:
                raise BayessynthError(
                    "rows= is for full synthesis. With kept columns, pass other rows as given=."
                )
            skeleton = skeleton.resized(rows)
        elif given is not None:
            skeleton = skeleton.for_given(given, self.plan)
        copies, traces = Copies(), []
        for number, rng in enumerate(np.random.default_rng(seed).spawn(m), 1):
            copy, trace = self._copy(skeleton, given is None, rng)
            copies.append(copy)
            traces += [{"copy": number, **line} for line in trace]
        if traces:
            copies.trace = _judged(pd.DataFrame(traces), len(copies[0]))
        return copies

    def _copy(
        self, skeleton: Skeleton, whole: bool, rng: np.random.Generator
    ) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
        plan, trace = self.plan, []
        sheet = skeleton.sheet(plan, drawing=True)
        for number in range(1, plan.sweeps + 1):
            sweep(sheet, self.later_steps if number > 1 else self.steps, number > 1, whole, rng)
            if plan.sweeps > 1:
                trace += [
                    {"sweep": number, "column": name, "association": value}
                    for name, value in association(sheet).items()
                ]
        frame = sheet.frame(sheet.columns)
        if whole:
            frame = self.totals.apply(frame)
        drawn = {name: form.restore(frame[name]) for name, form in self.forms.items()}
        return skeleton.finish(drawn, plan, rng), trace

    def as_raw(self) -> "Synthesizer":
        """The same fit with the published, unprotected draws. No posterior is sampled again."""
        methods = {
            name: replace(method, raw=True, max_near=None) if isinstance(method, ColumnSettings) else method
            for name, method in self.plan.methods.items()
        }
        if self.table is None:
            raise BayessynthError("A loaded fit holds no real data: call with_data(table) first.")
        plan = replace(self.plan, methods=methods)
        # The cap can change which records a model learns from, and then its posterior is of no use.
        capped = any(getattr(method, "max_near", None) for method in self.plan.methods.values())
        raw = Synthesizer.fit(self.table, plan, self.totals, self.seed, {} if capped else self.gamlss)
        return replace(raw, skeleton=self.skeleton, source=self.source)

    def with_data(self, table: pd.DataFrame) -> "Synthesizer":
        """A loaded fit with its real data back, for diagnostics. No posterior is sampled again."""
        if (
            not set(self.plan.released) <= set(table.columns)
            or _fingerprint(table, self.plan) != self.fingerprint
            or not np.array_equal(Skeleton.of(table, self.plan).weights, self.skeleton.weights)
        ):
            raise BayessynthError("This is not the table that the fit was made from: its values differ.")
        return Synthesizer.fit(table, self.plan, self.totals, self.seed, self.gamlss)

    def save(self, path: str | PathLike[str]) -> None:
        saved.save(self, path)

    @property
    def columns(self) -> dict[str, Step]:
        return {name: step for step in self.steps for name in step.names}

    @property
    def gamlss(self) -> dict[str, FittedGamlss]:
        """Every GAMLSS in the fit, by label."""
        models = (model for step in (*self.steps, *self.later_steps) for model in step.models)
        return {model.label: model.fitted for model in models if isinstance(model.fitted, FittedGamlss)}

    @property
    def keep(self) -> tuple[str, ...]:
        return self.plan.keep

    @property
    def targets(self) -> tuple[str, ...]:
        return self.plan.targets

    @property
    def left_out(self) -> tuple[str, ...]:
        released = set(self.plan.released)
        return tuple(name for name in self.plan.columns if name not in released)

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.plan.kinds

    @property
    def rows(self) -> int:
        return len(self.skeleton.weights)

    @property
    def weights(self) -> str | None:
        return self.plan.weights

    @property
    def partial(self) -> bool:
        return bool(self.keep)

    @property
    def raw(self) -> bool:
        return any(getattr(method, "raw", False) for method in self.plan.methods.values())

    def __str__(self) -> str:
        roles = {
            "Kept": self.keep,
            "Synthesised": self.targets,
            "Replaced": self.plan.replaced,
            "Left out": self.left_out,
        }
        return "\n".join([
            f"{'Partial' if self.partial else 'Full'} synthesis of {self.rows:,} rows"
            + (", with raw and unprotected draws" if self.raw else ""),
            *(f"{role}: {', '.join(names)}" for role, names in roles.items() if names),
            *map(str, self.steps),
            *self.notes,
        ])  # fmt: skip

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(str(self))}</pre>'


def _judged(trace: pd.DataFrame, rows: int) -> pd.DataFrame:
    """A column is stable when its association moves no more than two samples of this size would differ."""
    change = trace.groupby(["copy", "column"])["association"].diff()
    return trace.assign(change=change, stable=change.abs() <= 2 * np.sqrt(2 / rows))


def _fingerprint(table: pd.DataFrame, plan: Plan) -> str:
    digest = hashlib.sha256()
    for name in (*plan.keep, *plan.targets):
        digest.update(as_numbers(table[name], plan.kinds[name]).tobytes())
    return digest.hexdigest()

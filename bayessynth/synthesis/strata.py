"""A large register fitted stratum by stratum, in parallel, behind the interface of one fit."""

import logging
from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import FittedGamlss
from bayessynth.method import Ints
from bayessynth.synthesis.forms import labels
from bayessynth.synthesis.parallel import executor_for, submitted
from bayessynth.synthesis.plan import Names, Plan
from bayessynth.synthesis.seeds import seed_for, seed_or_fresh
from bayessynth.synthesis.skeleton import Skeleton
from bayessynth.synthesis.steps.column import Step
from bayessynth.synthesis.synthesizer import Copies, Synthesizer
from bayessynth.synthesis.totals import Totals
from bayessynth.table import MISSING_LEVEL, match_columns

SMALLEST_STRATUM = 200  # records; fewer would leave the tails and the calibration little to stand on
FEWEST_VALUES = 50  # in each synthesised column
POOLED = "(small strata)"

log = logging.getLogger("bayessynth")


@dataclass(frozen=True, repr=False, kw_only=True)
class Strata(Synthesizer):
    """`strata` has a fit for each label of `by`, and `pooled` the labels that share one."""

    by: tuple[str, ...]
    strata: dict[str, Synthesizer]
    pooled: tuple[str, ...]

    def sample(
        self,
        m: int = 1,
        *,
        seed: int | None = None,
        given: pd.DataFrame | None = None,
        rows: int | None = None,
    ) -> Copies:
        seed = seed_or_fresh(seed)
        skeleton = self.skeleton if given is None else self.skeleton.for_given(given, self.plan)
        members = self._members(skeleton.kept)
        drawn = {
            label: self.strata[label].sample(
                m, seed=seed_for(seed, label), given=None if given is None else given.iloc[at], rows=rows
            )
            for label, at in members.items()
        }
        back = np.argsort(np.concatenate(list(members.values())))
        copies = Copies()
        for pieces, rng in zip(
            zip(*drawn.values(), strict=True), np.random.default_rng(seed).spawn(m), strict=True
        ):
            frame = pd.concat(pieces).iloc[back].reset_index(drop=True)
            frame = self.totals.apply(frame) if given is None else frame
            # Identifiers are replaced again, as those of two strata would collide.
            copies.append(skeleton.finish({name: frame[name] for name in self.targets}, self.plan, rng))
        if traces := {label: each.trace for label, each in drawn.items() if each.trace is not None}:
            copies.trace = pd.concat(traces, names=["stratum"]).reset_index(0).reset_index(drop=True)
        return copies

    def _members(self, table: pd.DataFrame) -> dict[str, Ints]:
        members = _rows_by_stratum(_labels(table, self.by), set(self.strata))
        if POOLED in members and not self.pooled:
            label = _labels(table, self.by).iloc[members[POOLED][0]]
            raise BayessynthError(f"The fit has no stratum {label!r} in {', '.join(self.by)}.")
        return members

    def as_raw(self) -> "Strata":
        strata = {label: each.as_raw() for label, each in self.strata.items()}
        return replace(self, strata=strata, plan=next(iter(strata.values())).plan)

    def with_data(self, table: pd.DataFrame) -> "Strata":
        if not set(self.by) <= set(table.columns) or len(table) != self.rows:
            raise BayessynthError("This is not the table that the fit was made from: its shape differs.")
        strata = {
            label: self.strata[label].with_data(table.iloc[at]) for label, at in self._members(table).items()
        }
        return replace(self, strata=strata, table=table.reset_index(drop=True))

    @property
    def columns(self) -> dict[str, Step]:
        """By column and stratum, as in "revenue [north]"."""
        return {
            f"{name} [{label}]": step
            for label, each in self.strata.items()
            for name, step in each.columns.items()
        }

    @property
    def gamlss(self) -> dict[str, FittedGamlss]:
        return {
            f"{name} [{label}]": fit
            for label, each in self.strata.items()
            for name, fit in each.gamlss.items()
        }


def fit_strata(
    table: pd.DataFrame, plan: Plan, totals: Totals, seed: int, by: Names, executor: Executor | str | None
) -> Strata:
    """One plan serves every stratum, and totals are judged and met on the whole table."""
    columns = tuple(match_columns(by, table.columns))
    if stray := [name for name in columns if name not in plan.keep]:
        raise BayessynthError(f"by={stray[0]!r} releases that column as it is, so it must be kept too.")
    skeleton, label_of = Skeleton.of(table, plan), _labels(table, columns)
    records = pd.Series(np.arange(len(table)) if skeleton.units is None else skeleton.units)
    if (label_of.groupby(records).nunique() > 1).any():
        raise BayessynthError(
            f"Some units move between strata of {', '.join(columns)}, which would split them."
        )
    pooled = _small(label_of, records, table[list(plan.methods)].notna().reset_index(drop=True))
    members = _rows_by_stratum(label_of, set(label_of) - set(pooled))
    no_totals = replace(totals, benchmarks=(), notes=())
    released = table[list(dict.fromkeys([*plan.released, *filter(None, [plan.weights])]))]
    jobs = {
        label: partial(Synthesizer.fit, released.iloc[at], plan, no_totals, seed_for(seed, label), {})
        for label, at in members.items()
    }
    fitted = {}
    with executor_for(executor) as pool, submitted(pool, jobs) as ended:
        for label, future in ended:
            try:
                fitted[label] = future.result()
            except BayessynthError as error:
                raise BayessynthError(f"In the stratum {label}: {error}") from None
            log.info("Fitted stratum %s (%d of %d)", label, len(fitted), len(jobs))
    strata = {label: fitted[label] for label in members}
    shared = plan.notes()
    notes = [f"Fitted in {len(strata):,} strata by {', '.join(columns)}.", *shared, *totals.notes]
    if pooled:
        notes.append(f"{len(pooled):,} strata share one fit, as some have too few records or values.")
    notes += [
        f"[{label}] {note}" for label, each in strata.items() for note in each.notes if note not in shared
    ]
    first = next(iter(strata.values()))
    whole: dict[str, Any] = {field.name: getattr(first, field.name) for field in fields(first)} | {
        "skeleton": skeleton,
        "steps": (),
        "later_steps": (),
        "totals": totals,
        "notes": tuple(notes),
        "source": dict(table.attrs),
        "seed": seed,
        "table": table.reset_index(drop=True),
    }
    return Strata(**whole, by=columns, strata=strata, pooled=pooled)


def _small(label_of: pd.Series, records: pd.Series, present: pd.DataFrame) -> tuple[str, ...]:
    """The strata too small to fit alone, and as many of the next smallest as their pool needs."""
    sizes = records.groupby(label_of).nunique()
    # Counts as shares of what a fit needs.
    enough = np.c_[sizes / SMALLEST_STRATUM, present.groupby(label_of).sum() / FEWEST_VALUES]
    alone = enough.min(axis=1) >= 1
    order = np.lexsort((sizes, alone))
    short = int((enough[order].cumsum(axis=0).min(axis=1) < 1).sum())
    return () if alone.all() else tuple(sizes.index[order[: max((~alone).sum(), short + 1)]])


def _labels(table: pd.DataFrame, by: tuple[str, ...]) -> pd.Series:
    columns = (np.where(table[name].isna(), MISSING_LEVEL, labels(table[name])) for name in by)
    return pd.Series([", ".join(row) for row in zip(*columns, strict=True)])


def _rows_by_stratum(label_of: pd.Series, separate: set[str]) -> dict[str, Ints]:
    homes = label_of.where(label_of.isin(separate), POOLED)
    return {str(label): np.asarray(at) for label, at in homes.groupby(homes).indices.items()}

"""Makes a copy reproduce real totals by domain, for the cells that are safe to publish."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.method import Floats, Ints, Mask
from bayessynth.rules import Rulebook
from bayessynth.rules.values import Scale, encode
from bayessynth.synthesis.identifiers import groups_of
from bayessynth.table import match_columns

MIN_CONTRIBUTORS = 10
P_PERCENT = 25  # all but the two largest must add up to this share of the largest
ROUNDS = 100


@dataclass(frozen=True)
class Benchmark:
    """One column's publishable totals. `cells` has the domain's values, a row for each total."""

    column: str
    scale: Scale
    codes: tuple[float, ...]
    domain: dict[str, Scale]
    cells: pd.DataFrame
    totals: Floats

    def cell_of(self, frame: pd.DataFrame) -> Ints:
        """Each row's place among the totals, or -1."""
        both = pd.concat([self.cells, _keys(frame, self.domain)], ignore_index=True)
        found = groups_of(both, list(both.columns))[len(self.cells) :]
        return np.where(found < len(self.cells), found, -1)


@dataclass(frozen=True)
class Totals:
    benchmarks: tuple[Benchmark, ...]
    rows: int
    weights: str | None
    rulebook: Rulebook
    notes: tuple[str, ...]

    @classmethod
    def build(
        cls,
        table: pd.DataFrame,
        totals: Mapping[str, Sequence[str]] | None,
        weights: str | None,
        rulebook: Rulebook,
        *,
        unit: Sequence[str] = (),
        codes: Mapping[str, Sequence[float]] | None = None,
    ) -> Self:
        """`totals` maps a column or glob to its domain's columns. A `unit`'s rows are one contributor."""
        domains = _domains(table, totals or {}, weights, rulebook)
        codes = codes or {}
        weight = _weight(table, weights)
        owner = groups_of(table, list(unit)) if unit else np.arange(len(table))

        def contributions(name: str) -> Floats:
            return weight * _amounts(table, name, codes.get(name, ()), rulebook)

        benchmarks, notes = [], []
        for name, by in domains.items():
            tied = rulebook.summed_with(name)
            known = [each for each in tied if each in domains or each not in rulebook.order]
            if any(set(domains.get(each, by)) != set(by) for each in known):
                raise BayessynthError(
                    f"totals: rules tie {name!r} to columns with totals for other domains, and the "
                    "differences could expose small cells. Give them all the same domain."
                )
            if name in rulebook.totals and set(rulebook.totals[name].formula.terms) <= set(known):
                continue  # follows from its parts
            # With two terms of a sum known, subtraction gives totals of the others, so they must be safe too.
            exposed = [each for each in tied if each in rulebook.order] if len(known) > 1 else [name]
            domain = {each: Scale.of(table[each]) for each in by}
            keys = _keys(table, domain)
            cell = groups_of(keys, list(keys.columns))
            safe = _publishable(cell, owner, [contributions(each) for each in exposed])
            cells = keys.iloc[np.unique(cell, return_index=True)[1][safe]].reset_index(drop=True)
            sums = np.bincount(cell, contributions(name))[safe]
            scale = Scale.of(table[name])
            benchmarks.append(Benchmark(name, scale, tuple(codes.get(name, ())), domain, cells, sums))
            notes.append(
                f"{name}: totals{' by ' if by else ''}{', '.join(by)} are exact in {safe.sum():,} of "
                f"{len(safe):,} cells. A cell stays synthetic if it has under {MIN_CONTRIBUTORS} "
                f"contributors, fails the p% rule at p = {P_PERCENT}, or hides one that does."
            )
        return cls(tuple(benchmarks), len(table), weights, rulebook, tuple(notes))

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.benchmarks and len(frame) != self.rows:
            raise BayessynthError(f"Exact totals are those of {self.rows:,} rows, so leave out rows=.")
        held: list[str] = []
        for benchmark in self.benchmarks:
            held.append(benchmark.column)
            frame = self._reach(benchmark, frame, held)
        return frame

    def _reach(self, benchmark: Benchmark, frame: pd.DataFrame, held: Sequence[str]) -> pd.DataFrame:
        """Spread each cell's gap over its rows by size. A row that a rule stops then takes less."""
        name, scale = benchmark.column, benchmark.scale
        cell = benchmark.cell_of(frame) + 1  # cell 0 gathers the rows that have no total to meet
        wanted = np.r_[0.0, benchmark.totals]
        weight = _weight(frame, self.weights) * (cell > 0)
        half_step = np.zeros(len(wanted))
        np.maximum.at(half_step, cell, weight * scale.step / 2)
        willing = (weight > 0).astype(float)

        def by_cell(values: Floats) -> Floats:
            return np.bincount(cell, weight * values, len(wanted)).astype(float)

        for _ in range(ROUNDS):
            amounts = _amounts(frame, name, benchmark.codes, self.rulebook)
            gap = wanted - by_cell(amounts)
            gap[np.abs(gap) <= np.maximum(half_step, 1e-14 * by_cell(np.abs(amounts)) * (not scale.step))] = 0
            if not gap.any():
                return frame
            share = willing * np.abs(amounts)
            room = by_cell(share)
            change = share * np.divide(gap, room, out=np.zeros_like(gap), where=room > 0)[cell]
            change = np.where(change * amounts < -(amounts**2) / 2, -amounts / 2, change)  # signs stay
            # Rounding the running sum, not each change, keeps many small changes from vanishing.
            running = pd.Series(scale.round(pd.Series(change).groupby(cell).cumsum().to_numpy()))
            change = (running - running.groupby(cell).shift(fill_value=0)).to_numpy()
            old = scale.encode(frame[name])
            new = scale.round(old + change)
            _, stopped = self.rulebook.settle(frame.assign(**{name: new}), held)
            willing[stopped] /= 4
            moved = scale.write(np.where(stopped, old, new), frame[name])
            frame, _ = self.rulebook.settle(frame.assign(**{name: moved}), held)
        raise BayessynthError(
            f"totals: {name!r} cannot reach its real total in {np.count_nonzero(gap):,} cells within the "
            "rules and the other totals. Use a coarser domain, or ask for fewer totals."
        )


def _domains(
    table: pd.DataFrame, totals: Mapping[str, Sequence[str]], weights: str | None, rulebook: Rulebook
) -> dict[str, list[str]]:
    """Each column's domain, in visit order."""
    if not isinstance(totals, Mapping):
        raise BayessynthError('totals maps a column to its domain, as in {"revenue": ["activity"]}.')
    domains: dict[str, list[str]] = {}
    for pattern, by in totals.items():
        for name in match_columns(pattern, table.columns):
            if name not in rulebook.order or name == weights or Scale.of(table[name]).form != "number":
                raise BayessynthError(f"totals: {name!r} is not a synthesised amount.")
            if name in domains:
                raise BayessynthError(f"totals: {name!r} is given twice. A column can have one domain.")
            domains[name] = match_columns(by, table.columns)
    if clash := [each for by in domains.values() for each in by if each in domains]:
        raise BayessynthError(f"totals: {clash[0]!r} cannot both have totals and define a domain.")
    return {name: domains[name] for name in rulebook.order if name in domains}


def _keys(frame: pd.DataFrame, domain: Mapping[str, Scale]) -> pd.DataFrame:
    if absent := [name for name in domain if name not in frame]:
        raise BayessynthError(f"totals: the domain column {absent[0]!r} is neither kept nor synthesised.")
    return pd.DataFrame(encode(frame, domain) or {"all": np.zeros(len(frame))}).astype(str)


def _weight(frame: pd.DataFrame, weights: str | None) -> Floats:
    return np.ones(len(frame)) if weights is None else frame[weights].to_numpy(float, na_value=0.0)


def _amounts(frame: pd.DataFrame, name: str, codes: Sequence[float], rulebook: Rulebook) -> Floats:
    """The column, with 0 for what is no amount: a gap, a code, or a skip rule's value."""
    values = frame[name].to_numpy(float, na_value=0.0)
    return np.where(rulebook.free_rows(name, frame) & ~np.isin(values, codes), values, 0.0)


def _safe(cell: Ints, owner: Ints, columns: Sequence[Floats]) -> Mask:
    """For each cell, whether every column passes the minimum count and the p% rule."""
    safe = np.ones(cell.max() + 1, dtype=bool)
    for contributions in columns:
        sizes = pd.Series(contributions).groupby([cell, owner]).sum().abs().sort_values(ascending=False)
        cells = sizes.index.get_level_values(0)
        rank = sizes.groupby(cells).cumcount()
        largest, rest, count = (
            np.bincount(cells, each) for each in (sizes * (rank == 0), sizes * (rank > 1), sizes > 0)
        )
        safe &= (count >= MIN_CONTRIBUTORS) & (rest >= largest * P_PERCENT / 100)
    return safe


def _publishable(cell: Ints, owner: Ints, columns: Sequence[Floats]) -> Mask:
    """The safe cells, less the smallest ones needed to hide the others from anyone with the grand total."""
    safe = _safe(cell, owner, columns)
    by_size = np.argsort(np.bincount(cell, np.abs(columns).sum(axis=0)), kind="stable")
    spare = by_size[safe[by_size]]
    hiding = 0
    while safe.any() and not safe.all():
        rest = ~safe[cell]
        if _safe(np.zeros(rest.sum(), np.intp), owner[rest], [each[rest] for each in columns])[0]:
            break
        hiding += 1 + hiding // 10  # larger strides keep a register with thousands of cells quick
        safe[spare[:hiding]] = False
    return safe

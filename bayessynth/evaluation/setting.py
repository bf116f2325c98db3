"""What is being evaluated: the real table, the releases and the intruder's knowledge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.evaluation.disclosure import Exclusions
from bayessynth.evaluation.encoding import Encoded, Encoder
from bayessynth.evaluation.grouping import Grouping, cell_numbers
from bayessynth.method import Floats, Ints, Mask
from bayessynth.table import Kind

MAX_CONTEXT = 20  # columns that a target is compared with, so that a wide table stays quick


@dataclass(frozen=True)
class Release:
    """The copies of one method. `kept` are the columns that every copy has unchanged, row for row."""

    frames: tuple[pd.DataFrame, ...]
    copies: tuple[Encoded, ...]
    columns: tuple[str, ...]
    kept: tuple[str, ...]

    @classmethod
    def of(cls, frames: Sequence[pd.DataFrame], real: Encoded, encoder: Encoder, source: str) -> Self:
        copies = [encoder.encode(frame, source) for frame in frames]
        columns = tuple(name for name in real.columns if all(name in copy.columns for copy in copies))
        kept = tuple(
            name
            for name in columns
            if all(np.array_equal(real[name], copy[name], equal_nan=True) for copy in copies)
        )
        if not any(_tells_rows_apart(real[name], encoder.kinds[name]) for name in kept):
            kept = ()
        return cls(tuple(frames), tuple(_weighted(copy, real, encoder) for copy in copies), columns, kept)

    @property
    def aligned(self) -> bool:
        """Whether row i of a copy is record i of the original, as in partial synthesis."""
        return bool(self.kept)

    def relinked(self, real: Encoded, setting: "Setting") -> Self:
        """If the rows were only reordered, the copies back in the original's order, as an intruder would.

        Rows are linked on the keys and on every other column that moved with them. Ties stay as they come.
        """
        if self.aligned or any(len(copy) != len(real) for copy in self.copies):
            return self
        linked: list[str] = []
        cells = [np.zeros(2 * len(real), np.int64) for _ in self.copies]
        for name in dict.fromkeys((*setting.keys, *(n for n in self.columns if n not in setting.targets))):
            finer = []
            for each, copy in zip(cells, self.copies, strict=True):
                finer.append(cell_numbers([each, np.append(real[name], copy[name])], len(each)))
                if not np.array_equal(*np.sort(finer[-1].reshape(2, -1))):
                    break
            else:
                cells = finer
                linked.append(name)
            if name in setting.keys and name not in linked:
                return self
        copies = []
        for each, copy in zip(cells, self.copies, strict=True):
            records, rows = np.argsort(each.reshape(2, -1), kind="stable")
            rows = rows[np.argsort(records)]
            copies.append(Encoded({name: copy[name][rows] for name in self.columns}, copy.weights[rows]))
        return replace(self, copies=tuple(copies), kept=tuple(linked))


def _tells_rows_apart(values: Floats, kind: Kind) -> bool:
    """A constant or a row counter is the same in any two files of one length."""
    counter = kind is Kind.IDENTIFIER and bool((np.diff(values) == 1).all())
    return len(pd.unique(values)) > 1 and not counter


def _weighted(copy: Encoded, real: Encoded, encoder: Encoder) -> Encoded:
    """A copy of another length is scaled to the same population, so that its totals compare."""
    if len(copy) != len(real):
        return Encoded(copy.columns, copy.weights * real.weights.sum() / copy.weights.sum())
    return copy if encoder.weights in copy.columns else Encoded(copy.columns, real.weights)


@dataclass(frozen=True)
class Setting:
    frame: pd.DataFrame
    real: Encoded
    encoder: Encoder
    keys: tuple[str, ...]
    targets: tuple[str, ...]
    groupings: Mapping[str, Grouping]
    codes: Mapping[str, Sequence[float]]
    percent: float
    exclusions: Exclusions
    unit: tuple[str, ...]
    period: str | None

    @cached_property
    def units(self) -> Ints:
        """Each row's firm, as a number from 0. Outside a long panel, each row is its own."""
        if self.unit and all(name in self.real.columns for name in self.unit):
            return cell_numbers((self.real[name] for name in self.unit), len(self.real))
        return np.arange(len(self.real))

    def context(self, release: Release) -> tuple[str, ...]:
        """The columns that a target's relations are checked against: the keys, then other kept ones."""
        others = [
            name
            for name in release.kept
            if name not in (*self.keys, *self.targets, self.encoder.weights)
            and self.encoder.kinds[name] is not Kind.IDENTIFIER
        ]
        return (*self.keys, *others[: max(MAX_CONTEXT - len(self.keys), 0)])

    def amounts(self, table: Encoded, target: str) -> Floats:
        """The target's values, with declared codes such as -8 as missing."""
        codes = self.codes.get(target)
        return np.where(np.isin(table[target], codes), np.nan, table[target]) if codes else table[target]

    def table_groupings(self, names: Sequence[str], groups: int = 5) -> dict[str, Grouping]:
        """Groups for utility tables: as for disclosure, but no number is matched exactly."""
        return {
            name: self.groupings[name]
            if name in self.groupings and self.groupings[name].cuts is not None
            else Grouping.of(name, self.real[name], groups, self.codes.get(name, ()))
            for name in names
            if name not in self.encoder.labels
        }

    def excluded(self, table: Encoded, target: str) -> Mask:
        rows = np.isnan(table[target]) & self.exclusions.missing_target
        for key in self.keys if self.exclusions.missing_keys else ():
            rows |= np.isnan(table[key])
        for values in (*({target: level} for level in self.exclusions.levels), *self.exclusions.pairs):
            wanted = self.encoder.encode(pd.DataFrame([values]), "the exclusions")
            rows |= np.all([table[name] == wanted[name][0] for name in values], axis=0)
        return rows

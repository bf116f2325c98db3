"""Would a record be less exposed had it not been in the file? Fitted records against those left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayessynth.evaluation.amounts import known, mean
from bayessynth.evaluation.encoding import Encoded, Encoder
from bayessynth.evaluation.grouping import cell_counts, cell_numbers, shared_cells
from bayessynth.evaluation.risk import Intruder, Scores
from bayessynth.evaluation.setting import Release, Setting
from bayessynth.method import Floats, Ints, Mask

Z = 1.959963984540054
MIN_RECORDS = 10  # on each side of a comparison


@dataclass(frozen=True)
class Holdout:
    """Copies from a fit that saw only part of a real table.

    table   real rows
    fitted  True for the rows that the fit saw
    copies  drawn for all rows of the table (best), for the fitted ones, or fully synthetic
    """

    table: pd.DataFrame
    fitted: ArrayLike
    copies: Sequence[pd.DataFrame] | pd.DataFrame


def random_half(rows: int, seed: int | None = None) -> Mask:
    """A mask of half the rows, to refit on."""
    return np.random.default_rng(seed).permutation(rows) < rows // 2


@dataclass(frozen=True)
class Trial:
    """A holdout, encoded. `own_rows` says that the copies hold a row for each fitted record only."""

    setting: Setting
    fitted: Mask
    release: Release
    own_rows: bool

    @classmethod
    def of(cls, table: pd.DataFrame, fitted: Mask, frames: Sequence[pd.DataFrame], like: Setting) -> "Trial":
        kinds = {name: kind for name, kind in like.encoder.kinds.items() if name in table}
        encoder = Encoder.of(table, kinds, None)
        setting = replace(like, frame=table, real=encoder.encode(table, "the holdout"), encoder=encoder)
        own_rows = len(frames[0]) == fitted.sum()
        rows = encoder.encode(table[fitted], "the holdout") if own_rows else setting.real
        release = Release.of(frames, rows, encoder, "the holdout's copies").relinked(rows, setting)
        return cls(setting, fitted, release, own_rows and release.aligned)

    def scores(self, target: str) -> Scores:
        """Scores that a fitted and a left-out record share in expectation, unless the fit leaks."""
        intruder, copies = Intruder(self.setting, target), self.release.copies
        if self.own_rows:
            scores = self._twin_scores(intruder)
        else:
            scores = intruder.risk(copies, self.release.aligned).records
            # Ranks in the whole table say nothing of a fit on part of it.
            scores = {name: each for name, each in scores.items() if name not in ("top", "near_rank")}
        if amounts := intruder.amounts:
            released = intruder.draws(copies)
            donors = amounts.counted[self.fitted].sum()  # so that the fitted mean is a share of values
            scores["real_value"] = donors * amounts.released_mass(np.concatenate(released))
            if self.release.aligned and not self.own_rows:
                scores["membership"] = -np.array([amounts.error(each) for each in released]).min(axis=0)
            else:
                scores["membership"] = -amounts.distance(np.concatenate(released))
        else:
            scores["membership"] = scores["near" if self.release.aligned else "near_keys"]
        if not self.release.aligned:
            scores["real_row"] = np.mean([self._reproduced(copy) for copy in copies], axis=0)
        return scores

    def _reproduced(self, copy: Encoded) -> Floats:
        """Whether each record that is unique in the table is a row of the copy."""
        real, synthetic = shared_cells(self.setting.real, copy, self.release.columns, {})
        real_counts, counts = cell_counts(real, synthetic)
        return np.where(real_counts[real] == 1, counts[real] > 0, np.nan)

    def _twin_scores(self, intruder: Intruder) -> Scores:
        """Nothing was drawn for a left-out record, so it borrows the draws of a fitted twin.

        Only records with a twin count, on both sides: that keeps the two sides alike. The fitted
        records without one are the easiest to identify, so `near_unique` holds them against the same side.
        """
        real, target = self.setting.real, intruder.target
        shared = [name for name in self.setting.context(self.release) if name in self.release.kept]
        cells = cell_numbers((real[name] for name in shared), len(real))
        row, has_twin = _twins(cells, self.fitted)
        drawn = [each[row] for each in intruder.draws(self.release.copies)]
        if amounts := intruder.amounts:
            scores = amounts.over_copies(drawn)
        else:
            scores = {"near": np.mean([each == real[target] for each in drawn], axis=0)}
        unique = {"near_unique": np.where(has_twin != self.fitted, scores["near"], np.nan)}
        return {name: np.where(has_twin, each, np.nan) for name, each in scores.items()} | unique


def _twins(cells: Ints, fitted: Mask) -> tuple[Ints, Mask]:
    """Each record's row in the copies (its own, or a random twin's), and whether it has a fitted twin."""
    counts = np.bincount(cells[fitted], minlength=cells.max() + 1)
    order, starts = np.argsort(cells[fitted], kind="stable"), np.cumsum(counts) - counts
    picks = starts[cells] + np.random.default_rng(0).integers(np.maximum(counts[cells], 1))
    borrowed = order[np.minimum(picks, len(order) - 1)]
    return np.where(fitted, np.cumsum(fitted) - 1, borrowed), counts[cells] > fitted


def standard_error(scores: Floats, units: Ints) -> float:
    """Of the mean of the known scores. The rows of one unit need not be independent."""
    rows = ~np.isnan(scores)
    count = np.count_nonzero(np.bincount(units[rows]))
    if count < 2:
        return np.nan
    totals = np.bincount(units[rows], scores[rows] - mean(scores))
    return float(np.sqrt(totals @ totals * count / (count - 1)) / rows.sum())


def _placements(values: Floats, among: Floats) -> Floats:
    """The share of `among` below each value. Its mean is the area under the ROC curve (DeLong)."""
    ordered = np.sort(known(among))
    below = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
    return np.where(np.isnan(values), np.nan, below / len(ordered))


def holdout_controls(trials: Sequence[Trial], target: str) -> dict[str, dict[str, float]]:
    """For each measure, in percent: its value for fitted and left-out records, and the excess."""
    scored = [trial.scores(target) for trial in trials]
    seen = np.concatenate([trial.fitted for trial in trials])
    units = np.concatenate([trial.setting.units for trial in trials])
    controls = {}
    for name in (name for name in scored[0] if all(name in each for each in scored)):
        scores = np.concatenate([each[name] for each in scored])
        inside, outside = scores[seen], scores[~seen]
        if min(len(known(inside)), len(known(outside))) < (2 if name.endswith("largest") else MIN_RECORDS):
            continue
        if name == "membership":
            inside, outside = _placements(inside, outside), _placements(outside, inside)
        fitted, left_out = mean(inside), 0.5 if name == "membership" else mean(outside)
        margin = Z * np.hypot(standard_error(inside, units[seen]), standard_error(outside, units[~seen]))
        excess = fitted - left_out
        row = {"fitted": fitted, "holdout": left_out, "excess": excess}
        row |= {"excess_low": excess - margin, "excess_high": excess + margin}
        controls[name] = {column: 100 * value for column, value in row.items()}
    return controls

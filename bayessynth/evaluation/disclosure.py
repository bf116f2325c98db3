"""Disclosure through keys, under synthpop's names and in percent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from bayessynth.evaluation.grouping import cell_counts, cell_numbers
from bayessynth.method import Floats, Ints, Mask


@dataclass(frozen=True, kw_only=True)
class Exclusions:
    """Disclosures that do not count, because they tell an intruder nothing new.

    levels          values of the target (synthpop's not.targetlev)
    pairs           combinations of values, such as [{"legal_form": "AB", "exporter": "yes"}]
    missing_target  records with a missing target (usetargetNA = FALSE)
    missing_keys    records with a missing key (usekeysNA = FALSE)
    cells_over      cells of more records than this (denom_lim)
    """

    levels: Sequence[Any] = ()
    pairs: Sequence[Mapping[str, Any]] = ()
    missing_target: bool = False
    missing_keys: bool = False
    cells_over: int | None = None


def ratio(numerator: SupportsFloat, denominator: SupportsFloat) -> float:
    return float(numerator) / float(denominator) if denominator else np.nan


class KeyTable:
    """Counts of real (d) and synthetic (s) rows in the occupied cells of keys (q) by target (t).

    Every argument holds the real rows, then the synthetic ones.
    """

    def __init__(self, keys: Ints, target: Floats, real_rows: int, excluded: Mask, limit: int | None) -> None:
        cells = cell_numbers([keys, target], len(keys))
        self._real_cells, self._real_target = cells[:real_rows], target[:real_rows]
        self._d, self._s = cell_counts(cells[:real_rows], cells[real_rows:])
        self._key = np.empty(len(self._d), np.intp)
        self._key[cells] = keys
        self._counted = np.bincount(cells, excluded) == 0
        self._limit = np.inf if limit is None else limit
        self._d_q, self._s_q = self._margin(self._d), self._margin(self._s)
        # Certainty is decided before anything is excluded.
        self._sure_d = (self._d == self._d_q) & (self._d > 0)
        self._sure_s = (self._s == self._s_q) & (self._s > 0)

    def _margin(self, counts: NDArray[Any]) -> Floats:
        return np.bincount(self._key, counts).astype(float)[self._key]

    def _reduced(self, counts: Ints) -> Ints:
        return np.where(self._counted & (counts <= self._limit), counts, 0)

    def _shares(self, counts: Ints) -> Floats:
        return counts / np.maximum(self._margin(counts), 1)

    def measures(self) -> dict[str, float]:
        real, synthetic = self._d.sum(), self._s.sum()
        d, s = self._reduced(self._d), self._reduced(self._s)
        d_q, s_q = self._margin(d), self._margin(s)
        found, guessed = self._s_q > 0, self._margin(self._sure_s) > 0
        disclosed = d * self._sure_s
        confident = s * self._sure_s * (d_q > 0)
        target_shares = np.bincount(cell_numbers([self._real_target], int(real))) / real
        shares = {
            "UiO": d[d_q == 1].sum() / real,
            "UiS": s[s_q == 1].sum() / synthetic,
            "UiOiS": d[(d_q == 1) & found].sum() / real,
            "repU": d[(d_q == 1) & (s_q == 1)].sum() / real,
            "Dorig": d[self._sure_d].sum() / real,
            "Dsyn": s[self._sure_s].sum() / synthetic,
            "iS": d[found].sum() / real,
            "DiS": d[guessed].sum() / real,
            "DiSCO": disclosed.sum() / real,
            "DiSDiO": disclosed[self._sure_d].sum() / real,
            "baseCAPd": target_shares @ target_shares,
            "CAPd": self._shares(d) @ d / real,
            "CAPs": self._shares(s) @ s / synthetic,
            "DCAP": self._shares(s) @ d / real,
            "TCAP": ratio(disclosed.sum(), d[s_q > 0].sum()),
            "TCAP_Little": ratio(disclosed.sum(), d[guessed].sum()),
            "TCAP_Taub": ratio(confident @ self._shares(d), confident.sum()),
        }
        return {name: 100 * float(share) for name, share in shares.items()} | {
            "max_denom": float(disclosed.max()),
            "mean_denom": ratio(disclosed.sum(), np.count_nonzero(disclosed)),
        }

    def scores(self) -> dict[str, Floats]:
        """What each real record adds to three of the measures. NaN is outside the denominator."""
        counted, s = self._reduced(self._d) > 0, self._reduced(self._s)
        disclosed = (self._sure_s & counted).astype(float)
        by_cell = {
            "DiSCO": disclosed,
            "TCAP": np.where(counted & (self._margin(s) > 0), disclosed, np.nan),
            "DCAP": self._shares(s) * counted,
        }
        return {name: values[self._real_cells] for name, values in by_cell.items()}

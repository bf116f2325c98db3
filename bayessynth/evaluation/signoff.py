"""The sign-off: each line holds one measure against its limit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayessynth.evaluation.amounts import AROUND, LARGEST, Amounts, known, mean
from bayessynth.evaluation.chance import most_by_chance, own_values
from bayessynth.evaluation.holdout import Z
from bayessynth.evaluation.risk import Intruder
from bayessynth.evaluation.setting import Release
from bayessynth.evaluation.thresholds import Thresholds
from bayessynth.evaluation.utility import Utility, correlation
from bayessynth.evaluation.yardstick import Yardstick
from bayessynth.method import Floats, Mask

PASS, FAIL, NOT_ASSESSED = "pass", "fail", "not assessed"
PLAIN_NUMBERS = ("ks", "rank", "domain", "tables")  # the other lines read as percentages

QUESTIONS = {
    "ks": "Distance from the real distribution (KS)",
    "total": "Largest error of a copy's total",
    "rank": "Largest gap in rank correlation",
    "domain": "Shift of the domains' percentile ranks",
    "tables": "Largest S_pMSE of the target's tables",
    "rules": "Rows that break a rule",
    "near": "Records with a value near their own",
    "largest": f"The same among the {LARGEST} largest",
    "around": "Roughly near, or near once copies are pooled",
    "returned": "Rare values returned to their own record",
    "top": "Largest values released within 1%",
    "real_value": "Real values released, beyond chance",
    "own_near": "Near values, beyond a holdout's",
    "own_copy": "Real values, beyond a holdout's",
    "own_row": "Whole real rows, beyond a holdout's",
}
SHUFFLED = (
    "The values are unrelated to the records, as in a shuffle, so none can be traced. "
    "Someone who knows a record's rank can still read off its value."
)
EXTREMES = "This is among the largest records and those with the minimum or maximum."
UNIQUE = (
    "Records with unique kept columns have no twin in the holdout, and get near values more often than "
    "it does. That may be a leak: draw copies for the holdout's rows too."
)


@dataclass(frozen=True)
class Line:
    line: str
    aspect: str
    value: float
    limit: float
    status: str
    remark: str = ""


def verdict(statuses: Iterable[str]) -> str:
    found = set(statuses)
    return next((status for status in (FAIL, NOT_ASSESSED) if status in found), PASS)


def judge(line: str, aspect: str, value: float, limit: float) -> Line:
    if np.isnan(value) or np.isnan(limit):
        return Line(line, aspect, value, limit, NOT_ASSESSED, "No record has a value to measure this on.")
    return Line(line, aspect, value, limit, PASS if value <= limit + 1e-12 else FAIL)


def _judge_excess(line: str, excess: float, low: float, limit: float) -> Line:
    """An excess over the limit fails, unless its interval reaches zero: then the data cannot tell."""
    judged = judge(line, "risk", excess, limit)
    if judged.status == FAIL and low <= 0:
        return replace(
            judged, status=NOT_ASSESSED, remark="Over the limit, but within chance for so few records."
        )
    return judged


def _worst(first: Line, *others: Line) -> Line:
    """Of several tests of one line, the first that fails, or else the main one."""
    return next((line for line in (first, *others) if line.status == FAIL), first)


def _worst_copy(line: str, shares: Floats, rate: float, trials: int, chance: float = 0.0) -> Line:
    """A mean dilutes one leaking copy, so each is held to what luck adds to `rate` in so many copies."""
    worst = int(np.argmax(np.nan_to_num(shares)))
    limit = most_by_chance(rate + chance, trials, len(shares)) - chance
    return replace(judge(line, "risk", shares[worst] - chance, limit), remark=f"This is copy {worst + 1}.")


@dataclass(frozen=True)
class Evidence:
    """What is known of one target in one release. Its measures are percentages; lines are shares."""

    intruder: Intruder
    release: Release
    utility: Utility
    risk: pd.DataFrame
    controls: dict[str, dict[str, float]] | None  # None without a holdout
    donor: Yardstick
    limits: Thresholds

    def lines(self) -> list[Line]:
        useful = list(self._utility_lines())
        values = list(self._value_lines())
        lost = any(line.status == FAIL and line.line in ("rank", "domain") for line in useful)
        # The allowance needs a failed utility line, so real values never pass the sign-off as a whole.
        if lost and self._unrelated():
            values = [replace(v, status=PASS, remark=SHUFFLED) if v.status == FAIL else v for v in values]
        return [*useful, *self._record_lines(), *values]

    def _limit(self, line: str, floor: float = 0.0) -> float:
        given = getattr(self.limits, line)
        return float(np.fmax(floor, self.donor.figures[line]) if given is None else given)

    def _utility_lines(self) -> Iterator[Line]:
        copies = self.utility.copies
        if self.intruder.amounts:
            yield judge("ks", "utility", copies["KS"].median(), self._limit("ks"))
            yield judge(
                "total",
                "utility",
                np.abs(copies["total_error"].to_numpy()).max() / 100,
                self._limit("total", 0.05),
            )
        else:
            worst = copies[["S_pMSE", "S_pMSE_2way"]].mean().max()
            yield judge("tables", "utility", worst, self.limits.tables)
        for line in ("rank", "domain"):
            if f"{line}_gap" in self.utility.gaps:
                yield judge(line, "utility", self.utility.gaps[f"{line}_gap"], self._limit(line))

    def _record_lines(self) -> Iterator[Line]:
        """Can a record's value be found? With no row of its own, it is looked up by its keys."""
        near, amounts = "near" if self.release.aligned else "near_keys", self.intruder.amounts
        firms = self._firms(amounts.counted if amounts else slice(None))
        yield self._share_line("near", near, self._limit("near"), firms)
        if amounts and amounts.largest.any():
            limit = self._limit("largest", 0.3)
            yield self._share_line("largest", f"{near}_largest", limit, self._firms(amounts.largest))
        if amounts and self.release.aligned:
            given = self.limits.around
            limits = {name: self.donor.figures[name] if given is None else given for name in AROUND}
            yield _worst(*(self._share_line("around", *each, firms) for each in limits.items()))
            yield self._returned_line(amounts)
        yield self._own_near_line(near)
        if not self.release.aligned:
            yield self._holdout_line("own_row", "real_row", self.limits.own_row)

    def _firms(self, rows: Mask | slice) -> int:
        return len(np.unique(self.intruder.setting.units[rows]))

    def _share_line(self, line: str, measure: str, limit: float, trials: int) -> Line:
        shares = self.risk[measure].to_numpy() / 100
        return _worst(judge(line, "risk", mean(shares), limit), _worst_copy(line, shares, limit, trials))

    def _returned_line(self, amounts: Amounts) -> Line:
        """Own values among all rare ones, and among the extremes, where a single one can be too many."""
        draws, given, lines = self.intruder.draws(self.release.copies), self.limits.returned, []
        for rows, remark in ((amounts.rare, ""), (amounts.rare & amounts.extreme, EXTREMES)):
            count = int(rows.sum()) or 1
            shares, chance = own_values(amounts, rows, draws) / count
            rate = mean(chance) if given is None else given
            limit = most_by_chance(rate, count * len(draws), 1) if given is None else given
            lines.append(replace(judge("returned", "risk", mean(shares), limit), remark=remark))
            lines.append(_worst_copy("returned", shares, max(rate, chance[np.argmax(shares)]), count))
        return _worst(*lines)

    def _own_near_line(self, near: str) -> Line:
        limit = self.limits.own_near
        if limit is None:
            limit = np.fmax(0.01, self.donor.own_near / 5) if self.controls else np.nan
        line = self._holdout_line("own_near", near, float(limit))
        # These are noisier, and there are several, so their whole interval must be over twice the limit.
        clear = {
            name: Line("own_near", "risk", control["excess"] / 100, 2 * limit, FAIL, f"This is {name}.")
            for name, control in (self.controls or {}).items()
            if name in (*AROUND, "near_unique") and control["excess_low"] / 100 > 2 * limit
        }
        if (unique := clear.pop("near_unique", None)) and line.status == PASS:
            line = replace(unique, status=NOT_ASSESSED, remark=UNIQUE)  # they may just be easier to predict
        return _worst(line, *clear.values())

    def _value_lines(self) -> Iterator[Line]:
        """Are real values in the file, on whichever row?"""
        if not (amounts := self.intruder.amounts):
            return
        # Where the largest values lie close together, as heights do, any faithful file matches them.
        # A smooth fit has half the error variance of a new sample, so it is allowed two samples' luck.
        limit = max(0.3, 1 - (1 - amounts.chance_top()) ** 2) if self.limits.top is None else self.limits.top
        yield self._share_line(
            "top", "top", limit, amounts.top_count // 2
        )  # neighbouring ranks match together
        chance = mean(self.risk["real_by_chance"].to_numpy()) / 100
        shares = self.risk["real_value"].fillna(0).to_numpy() / 100
        excess = mean(shares) - chance
        # Records share a value in pairs, which doubles the variance; the copy adds its own.
        count = int(amounts.counted.sum()) or 1
        error = np.sqrt(3 * (chance * (1 - chance) + 1 / count) / count)
        yield _worst(
            _judge_excess("real_value", excess, excess - Z * error, self.limits.real_value),
            _worst_copy("real_value", shares, self.limits.real_value, count // 3, chance),
        )
        yield self._holdout_line("own_copy", "real_value", self.limits.own_copy)

    def _holdout_line(self, line: str, measure: str, limit: float) -> Line:
        if self.controls is None:
            return Line(
                line,
                "risk",
                np.nan,
                limit,
                NOT_ASSESSED,
                "Needs a holdout: real records that were left out of the fit.",
            )
        if measure not in self.controls:
            remark = "Too few holdout records can be compared. Draw copies for the holdout's rows too."
            return Line(line, "risk", np.nan, limit, NOT_ASSESSED, remark)
        control = self.controls[measure]
        return _judge_excess(line, control["excess"] / 100, control["excess_low"] / 100, limit)

    def _unrelated(self) -> bool:
        """Whether the released values follow the real ones no more than a shuffle would."""
        if not self.release.aligned:
            return False
        real, target = self.intruder.setting.real, self.intruder.target
        ranks, equal = real.ranks(target), np.ones(len(real))
        links = np.array([correlation(ranks, copy.ranks(target), equal) for copy in self.release.copies])
        return bool(abs(mean(links)) < min(4 / np.sqrt(len(known(ranks))), 0.2))

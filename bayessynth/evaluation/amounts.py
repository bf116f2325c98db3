"""How near an intruder comes to a record's amount. Each score is per real record, NaN if not counted."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayessynth.evaluation.disclosure import ratio
from bayessynth.method import Floats, Ints, Mask
from bayessynth.table import decimals

SAME = 1e-6  # relative; a real value stays itself after a trip through float32 or seven digits
LARGEST = 20  # records scored as "the largest"
TOP = 50  # values compared rank by rank
RARE = 3  # records that may share a value which still points to them
HEAP = 10  # a value that so many records share is a category, and no secret
WIDTHS = {"near": 1, "near_wide": 2, "near_wider": 4}  # multiples of the tolerance
AROUND = ("near_wide", "near_wider", "near_pooled", "near_mean")  # what noise just outside `near` shows in


def known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def mean(values: Floats) -> float:
    """The mean of the known values, and NaN without a warning if there is none."""
    return ratio(np.nansum(values), np.count_nonzero(~np.isnan(values)))


def count_within(ordered: Floats, centres: Floats, tolerance: float) -> Ints:
    """How many of the ordered values lie within a relative tolerance of each centre."""
    margin = tolerance * np.abs(centres)
    return np.searchsorted(ordered, centres + margin, "right") - np.searchsorted(ordered, centres - margin)


def median_guess(draws: Sequence[Floats]) -> Floats:
    """Each record's median over the copies."""
    values = np.sort(draws, axis=0)
    count, rows = (~np.isnan(values)).sum(axis=0), np.arange(values.shape[1])
    return np.asarray(values[(count - 1) // 2, rows] / 2 + values[count // 2, rows] / 2)


class Amounts:
    """The real values of a target, prepared once for every copy that is held against them."""

    def __init__(self, values: Floats, percent: float) -> None:
        self.values = values
        self.tolerance = percent / 100
        self.counted: Mask = ~np.isnan(values) & (values != 0)
        self._order = np.argsort(values, kind="stable")[: len(known(values))]
        self._ordered = values[self._order]
        self.top_count = int(np.clip(len(self._order) // 10, 1, TOP))

    @cached_property
    def sharing(self) -> Floats:
        """How many records have each record's value, itself included."""
        return self._by_record(count_within(self._ordered, self._ordered, SAME).astype(float))

    @cached_property
    def largest(self) -> Mask:
        sizes = np.where(self.counted, np.abs(self.values), 0)
        return self.counted & (sizes >= float(np.sort(sizes)[-LARGEST:][0])) & (self.sharing < HEAP)

    @cached_property
    def rare(self) -> Mask:
        return self.sharing <= RARE

    @cached_property
    def extreme(self) -> Mask:
        """The largest records, and those with the minimum or the maximum."""
        return self.largest | np.isin(self.values, np.append(self._ordered[:1], self._ordered[-1:]))

    @cached_property
    def _unit(self) -> float | None:
        places = decimals(self._ordered)
        return None if places is None else 10.0**-places

    def _by_record(self, in_order: Floats) -> Floats:
        scores = np.full(len(self.values), np.nan)
        scores[self._order] = in_order
        return np.where(self.counted, scores, np.nan)

    def error(self, guesses: Floats) -> Floats:
        """The relative error of one guess for each record. A missing guess is infinitely wrong."""
        errors = np.abs(guesses - self.values) / np.where(self.counted, np.abs(self.values), np.nan)
        return np.where(self.counted & np.isnan(guesses), np.inf, errors)

    def near(self, guesses: Floats, tolerance: float | None = None) -> Floats:
        return np.where(self.counted, self.error(guesses) < (tolerance or self.tolerance), np.nan)

    def nearness(self, released: Floats) -> dict[str, Floats]:
        """Whether each record's own row has its value, or one near it at each width."""
        errors = self.error(released)
        widths = {"own_value": SAME} | {name: times * self.tolerance for name, times in WIDTHS.items()}
        return {name: np.where(self.counted, errors < width, np.nan) for name, width in widths.items()}

    def pooled(self, draws: Sequence[Floats]) -> dict[str, Floats]:
        """Whether the median of a record's draws is near, and whether their mean is."""
        counts = (~np.isnan(draws)).sum(axis=0)
        average = np.nansum(draws, axis=0) / np.where(counts, counts, np.nan)
        return {"near_pooled": self.near(median_guess(draws)), "near_mean": self.near(average)}

    def over_copies(self, draws: Sequence[Floats]) -> dict[str, Floats]:
        """`nearness` averaged over the copies, and `pooled`."""
        sums: dict[str, Floats] = {}
        for released in draws:
            for name, each in self.nearness(released).items():
                sums[name] = sums.get(name, 0.0) + each
        return {name: each / len(draws) for name, each in sums.items()} | self.pooled(draws)

    def among_largest(self, scores: Floats) -> Floats:
        return np.where(self.largest, scores, np.nan)

    def by_rank(self, released: Floats) -> Floats:
        """The guess of someone who knows each record's rank from the top, and reads off that value."""
        ordered = np.sort(known(released))[-len(self._order) :]
        return self._by_record(np.append(np.full(len(self._order) - len(ordered), np.nan), ordered))

    def top(self, by_rank: Floats) -> Floats:
        """Whether each of the largest values is within 1% of the released value of its rank."""
        rows = self._order[-self.top_count :]
        scores = np.full(len(self.values), np.nan)
        scores[rows] = (self.near(by_rank, 0.01)[rows] == 1) & (self.sharing[rows] < HEAP)
        return scores

    def chance_top(self) -> float:
        """`top` of a new sample, judged by dealing the largest records into two samples at random."""
        rows, rng = self._order[-4 * self.top_count :], np.random.default_rng(0)
        places = rng.permuted(np.tile(np.arange(len(rows))[len(rows) % 2 :], (50, 1)), axis=1)
        real, other = (rows[np.sort(half)[:, -self.top_count :]] for half in np.split(places, 2, axis=1))
        close = np.abs(self.values[other] - self.values[real]) < 0.01 * np.abs(self.values[real])
        return ratio(np.sum(close & (self.sharing[real] < HEAP)), close.size)

    def real_share(self, released: Floats) -> float:
        """The share of released values, zeros aside, that are some record's real value."""
        amounts = np.sort(known(released[released != 0]))
        return ratio(np.count_nonzero(count_within(self._ordered, amounts, SAME)), len(amounts))

    def chance_share(self, released: Floats) -> float:
        """`real_share` without a leak: how often a record's value is another's too (Good-Turing).

        A table can have been made free of repeats, so decoys count if they hit more often: the released
        values, moved by a few units of the last decimal.
        """
        repeated = ratio(np.count_nonzero(self.sharing > 1), self.counted.sum())
        if self._unit is None:
            return repeated
        amounts = known(released[released != 0])
        steps = self._unit * np.ceil(3 * SAME * np.abs(amounts) / self._unit)  # clear of the value itself
        decoys = amounts + steps * np.resize([-3, -2, -1, 1, 2, 3], len(amounts))
        return float(np.fmax(repeated, self.real_share(decoys)))

    def released_mass(self, released: Floats) -> Floats:
        """The share of released values that equal each record's, split among records that have it.

        Only rare values count: how often a common one occurs is the distribution, which is published.
        """
        ordered = np.sort(known(released[released != 0]))
        matches = count_within(ordered, self._ordered, SAME) / max(len(ordered), 1)
        return self._by_record(matches) * self.rare / self.sharing

    def distance(self, released: Floats) -> Floats:
        """The relative distance from each record's value to the nearest released one."""
        ordered = np.concatenate([[-np.inf], np.sort(known(released)), [np.inf]])
        above = np.searchsorted(ordered, self._ordered)
        gaps = np.minimum(ordered[above] - self._ordered, self._ordered - ordered[above - 1])
        return self._by_record(gaps) / np.abs(self.values)

    def matches(self, keys: Ints, released_keys: Ints, released: Floats) -> Floats:
        """How many released rows have a record's keys and a value near its own."""
        order = np.argsort(released)
        ordered, width = released[order], len(released) + 1
        # One integer orders the released rows by key and then by value, so two searches count a window.
        rows = np.sort(released_keys[order] * width + np.arange(len(released)))
        margin, start = self.tolerance * np.abs(self._ordered), keys[self._order] * width
        low = start + np.searchsorted(ordered, self._ordered - margin, "right")
        high = start + np.searchsorted(ordered, self._ordered + margin)
        return self._by_record((np.searchsorted(rows, high) - np.searchsorted(rows, low)).astype(float))


def match_rates(matches: Floats, own: Floats) -> dict[str, float]:
    """Reiter and Mitra's rates for an intruder who looks for each record among its `matches`.

    `own` is 1 where the record's own row is one of them.
    """
    records, single = np.count_nonzero(~np.isnan(matches)), matches == 1
    return {
        "expected_match": 100 * ratio(np.nansum(own / np.maximum(matches, 1)), records),
        "true_match": 100 * ratio(own[single].sum(), records),
        "false_match": 100 * ratio((1 - own[single]).sum(), single.sum()),
    }

"""A column's distribution, in the protected form that a release may follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayessynth.method import Floats, Ints
from bayessynth.synthesis.protection.tail import FEWEST, UNSEEN, Tail

TAIL = 50  # records at each end that a smooth tail stands in for
FEWEST_VALUES = FEWEST + 2 * UNSEEN  # what one knot and two tails need


@dataclass(frozen=True)
class Margin:
    """A quantile function through means of ten or more sorted values, with a smooth tail at each end.

    A value that ten or more records share is a flat stretch, so heaps survive.
    """

    records: int
    positions: Floats
    knots: Floats
    lower: Tail
    upper: Tail

    @classmethod
    def fit(cls, values: Floats, weights: Floats) -> Self:
        order = np.argsort(values, kind="stable")
        values, weights, n = values[order], weights[order], len(values)
        edges = np.append(0, np.cumsum(weights)) / weights.sum()
        _, first, sizes = np.unique(values, return_index=True, return_counts=True)
        heap_starts, heap_stops = first[sizes >= FEWEST], (first + sizes)[sizes >= FEWEST]

        size = int(np.clip(np.sqrt(n) / 2, FEWEST, 3 * FEWEST))  # a long column loses nothing by long blocks
        reach = min(TAIL, max(n // 8, FEWEST + UNSEEN), n // 2) - size // 2
        starts, stops = _blocks(
            np.clip(np.append(0, heap_stops), reach, n - reach),
            np.clip(np.append(heap_starts, n), reach, n - reach),
            size,
        )
        # reduceat sums between successive indices; every other sum is a block.
        bounds = np.column_stack([starts, stops]).ravel()
        means = np.add.reduceat(values * weights, bounds)[::2] / np.add.reduceat(weights, bounds)[::2]

        ranks = np.concatenate([(starts + stops) // 2, heap_starts, heap_stops])
        # The middle by rank and not by weight, so that a tail has the weight of the records it stands for.
        middles = (edges[(starts + stops) // 2] + edges[(starts + stops + 1) // 2]) / 2
        positions = np.concatenate([middles, edges[heap_starts], edges[heap_stops]])
        knots = np.concatenate([means, values[heap_starts], values[heap_starts]])
        order = np.lexsort((positions, knots))
        ranks, positions, knots = ranks[order], positions[order], knots[order]
        lower = Tail.fit(values, weights, int(ranks[0]), float(knots[0]), -1)
        upper = Tail.fit(values[::-1], weights[::-1], n - int(ranks[-1]), float(knots[-1]), 1)
        return cls(n, positions, knots, lower, upper)

    def quantile(self, positions: Floats, rng: np.random.Generator | None = None) -> Floats:
        """The values at positions from 0 to 1. With `rng`, the tails carry fresh noise."""
        low, high = (tail.draw(rng) if rng else tail.expected() for tail in (self.lower, self.upper))
        below = self.lower.ranks / self.lower.count * self.positions[0]
        above = 1 - self.upper.ranks / self.upper.count * (1 - self.positions[-1])
        at = np.concatenate([below, self.positions, above[::-1]])
        return np.asarray(np.interp(positions, at, np.concatenate([low, self.knots, high[::-1]])))

    def mean_size(self) -> float:
        return float(np.abs(self.quantile(np.arange(0.5, self.records, dtype=float) / self.records)).mean())

    def bound(self, values: Floats, rng: np.random.Generator) -> Floats:
        low, high = self.quantile(np.array([0.0, 1.0]), rng)
        return np.clip(values, low, high)

    def place(self, values: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
        """Where each value stands among them all, from 0 to 1, with ties broken at random."""
        shuffled = rng.permutation(len(values))
        order = shuffled[np.argsort(values[shuffled], kind="stable")]
        # Jitter keeps copies from sharing one list of values. A short copy needs the whole width of
        # each rank to reach the tail; in a full one that would only shake the total.
        reach = np.clip(1.5 - len(values) / self.records, 0.5, 1) / 2
        positions = np.empty(len(values))
        positions[order] = np.cumsum(weights[order]) - weights[order] * rng.uniform(
            0.5 - reach, 0.5 + reach, len(values)
        )
        return np.asarray(positions / weights.sum())


def _blocks(starts: Ints, stops: Ints, size: int) -> tuple[Ints, Ints]:
    """Cuts each run of ranks into even blocks of about `size`. A run of under ten gives none."""
    counts = np.maximum((stops - starts) // size, stops - starts >= FEWEST)
    run = np.repeat(np.arange(len(counts)), counts)
    number = np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
    start, length, count = starts[run], (stops - starts)[run], counts[run]
    return start + number * length // count, start + (number + 1) * length // count

"""A smooth stand-in for the most extreme records of a column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayessynth.method import Floats

UNSEEN = 2  # the most extreme records, whose values never enter
FEWEST = 10  # records that every fitted number rests on
SHAPES = np.linspace(-0.975, 0.975, 40)  # below 1, so that the curve has a finite mean


@dataclass(frozen=True)
class Tail:
    """A generalised Pareto curve that starts at `threshold` and runs in `direction` (1 or -1).

    A tail that runs towards zero is fitted to logarithms, so that it never changes sign.
    """

    threshold: float
    direction: int
    logarithmic: bool
    count: int
    scale: float
    shape: float

    @classmethod
    def fit(cls, values: Floats, weights: Floats, count: int, threshold: float, direction: int) -> Self:
        """`values` run inwards from the extreme, and the first `count` lie beyond the threshold."""
        size = max(count, FEWEST + UNSEEN)
        if count < size and np.count_nonzero(values == threshold) >= FEWEST:
            return cls(threshold, direction, False, count, 0.0, 1.0)  # a handful beyond a heap joins it
        values, weights = values[UNSEEN:size], weights[:size]
        # Depth is the share of the tail that lies further out; past the threshold it exceeds 1.
        depth = ((np.cumsum(weights) - weights / 2) / weights[:count].sum())[UNSEEN:]
        weights = weights[UNSEEN:]
        logarithmic = bool((direction * np.append(values, threshold) < 0).all())
        if logarithmic:
            excess, offset = np.log(threshold / values), np.inf
        else:
            excess, offset = direction * (values - threshold), abs(threshold)

        # Each shape gets the scale that returns the records' total. Errors are relative, so that
        # the largest record does not choose the shape alone.
        curves = _pareto(depth, SHAPES[:, None])
        excess, curves = np.abs(excess), np.abs(curves)
        fitted = curves * (excess @ weights / (curves @ weights))[:, None]
        offset = min(offset, 10 * excess.mean()) + excess.mean() / 10
        best = int(np.argmin(np.log((offset + fitted) / (offset + excess)) ** 2 @ weights))
        typical = float(np.median(excess / np.maximum(curves[best], 1e-12)))
        if typical > 0:  # no single record lifts the curve far above what the others support
            excess = np.minimum(excess, 3 * (offset + typical * curves[best]))
        scale = float(excess @ weights / (curves[best] @ weights))
        return cls(threshold, direction, logarithmic, count, scale, float(SHAPES[best]))

    def depths(self) -> Floats:
        return (np.arange(self.count) + 0.5) / self.count

    def expected(self) -> Floats:
        """The curve without noise, one value a record, from the extreme inwards."""
        return self._values(self.scale * _pareto(self.depths(), self.shape))

    def draw(self, rng: np.random.Generator) -> Floats:
        """The curve with fresh noise in its shape, in each value and in its total."""
        if not self.count:
            return np.empty(0)
        ranks = np.arange(self.count) + 0.5
        shaken = np.sort(ranks + rng.uniform(-0.5, 0.5, self.count) * np.sqrt(ranks))
        depth = np.clip(shaken, 0.3, self.count - 0.1) / self.count
        excess = _pareto(depth, self.shape + rng.uniform(-0.2, 0.2))
        total = _pareto(self.depths(), self.shape).sum() * rng.uniform(0.88, 1.12)
        return self._values(self.scale * excess * total / excess.sum())

    def _values(self, excess: Floats) -> Floats:
        return (
            self.threshold * np.exp(-excess) if self.logarithmic else self.threshold + self.direction * excess
        )


def _pareto(depth: Floats, shape: float | Floats) -> Floats:
    return np.asarray(np.expm1(-shape * np.log(depth)) / shape)

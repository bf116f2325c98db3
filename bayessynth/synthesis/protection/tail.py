"""A smooth stand-in for the most extreme records of a column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayessynth.method import Floats

UNSEEN = 2  # the most extreme records, whose values never enter
FEWEST = 10  # records that every fitted number rests on
SHAPES = np.linspace(-0.975, 1.475, 50)
USUAL_SHAPE = 0.3  # fifty records say little about a shape, so it is drawn gently towards this
STEEPEST = 0.7  # of the guess at the unseen records: a steeper one often puts a total far too high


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
    noise: float  # in its mean value, as a share

    @classmethod
    def fit(cls, values: Floats, weights: Floats, count: int, threshold: float, direction: int) -> Self:
        """`values` run inwards from the extreme, and the first `count` lie beyond the threshold."""
        size = max(count, FEWEST + UNSEEN)
        if count < size and np.count_nonzero(values == threshold) >= FEWEST:
            return cls(threshold, direction, False, count, 0.0, 1.0, 0.0)  # a handful beyond a heap joins it
        # A tail that is much of the total gets less noise, so that the total stays close.
        mass = (np.abs(values) * weights)[UNSEEN:-UNSEEN]
        noise = float(np.clip(0.01 * mass.sum() / mass[:count].sum(), 0.03, 0.08).round(2))
        weights = weights[:size] / weights[:count].mean()
        depth = _depth(np.cumsum(weights) - weights / 2, count)[UNSEEN:]
        values, weights = values[UNSEEN:size], weights[UNSEEN:]
        logarithmic = bool((direction * np.append(values, threshold) < 0).all())
        # A very short column is fitted to records on both sides of the threshold.
        excess = np.abs(np.log(threshold / values) if logarithmic else values - threshold)
        curves = np.abs(_pareto(depth, SHAPES[:, None]))

        # Each shape gets the scale that returns the records' total. Errors are relative, and count
        # most at the outer records, since the curve is carried on from there.
        fitted = curves * (excess @ weights / (curves @ weights))[:, None]
        offset = min(np.inf if logarithmic else abs(threshold), 10 * excess.mean()) + excess.mean() / 10
        misfit = np.log((offset + fitted) / (offset + excess)) ** 2 @ (weights / depth)
        best = int(np.argmin(np.log(misfit + 1e-12) + 2 * (SHAPES - USUAL_SHAPE) ** 2))
        # No single record lifts the curve far above what the others support.
        typical = np.median(excess / np.maximum(curves[best], 1e-12))
        scale = np.minimum(excess, 4 * (offset + typical * curves[best])) @ weights / (curves[best] @ weights)
        return cls(threshold, direction, logarithmic, count, float(scale), float(SHAPES[best]), noise)

    @property
    def ranks(self) -> Floats:
        return np.arange(0.5, self.count, dtype=float)

    def expected(self) -> Floats:
        """The curve without noise, one value a record, from the extreme inwards."""
        return self._values(self._excess(self.ranks))

    def draw(self, rng: np.random.Generator) -> Floats:
        """The curve with fresh noise in each value, in its shape and in its total.

        The noise in shape and total is never near zero: the curve itself is the best guess of the truth.
        """
        if not self.scale:
            return self.expected()
        tilt, stretch = rng.choice([-1, 1], 2) * rng.uniform(0.6, 1, 2)
        shaken = np.sort(self.ranks + rng.uniform(-0.4, 0.4, self.count) * np.sqrt(self.ranks))
        excess = self._excess(np.clip(shaken, 0.3, self.count), 0.3 * tilt)
        mean = self._excess(self.ranks).mean()
        size = 1 if self.logarithmic else abs(self.threshold) + mean
        return self._values(excess / excess.mean() * (mean + stretch * min(self.noise * size, 0.4 * mean)))

    def _excess(self, ranks: Floats, tilt: float = 0.0) -> Floats:
        depth = _depth(ranks, self.count)
        excess = self.scale * _pareto(depth, self.shape + tilt)
        if self.scale and not self.logarithmic:
            base, rise = abs(self.threshold), (depth[UNSEEN] / depth[:UNSEEN]) ** (STEEPEST + tilt)
            excess[:UNSEEN] = np.minimum(excess[:UNSEEN], (base + excess[UNSEEN]) * rise - base)
        return excess

    def _values(self, excess: Floats) -> Floats:
        if self.logarithmic:
            return self.threshold * np.exp(-excess)
        return self.threshold + self.direction * excess


def _depth(ranks: Floats, count: int) -> Floats:
    """The median share of the tail that lies beyond a record (Benard's plotting position)."""
    return (ranks + 0.2) / (count + 0.4)


def _pareto(depth: Floats, shape: float | Floats) -> Floats:
    return np.asarray(np.expm1(-shape * np.log(depth)) / shape)

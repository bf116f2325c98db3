"""The distribution in each leaf, as a quantile function. All leaves lie along one sorted axis."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from bayessynth.method import Floats, Ints

REACH = 6.0  # normal scores run from -REACH to REACH within a leaf


@dataclass(frozen=True)
class Donors:
    """A leaf gives one of its real values."""

    ends: Floats  # leaf number plus the leaf's cumulative share
    values: Floats

    @classmethod
    def fill(cls, leaf: Ints, values: Floats, weights: Floats) -> Self:
        leaf, values, _, share = _sorted_within(leaf, values, weights)
        last = np.append((np.diff(leaf) != 0) | (np.diff(values) != 0), True)
        return cls((leaf + share)[last], values[last])

    def quantile(self, leaf: Ints, probabilities: Floats) -> Floats:
        return self.values[np.searchsorted(self.ends, leaf + np.clip(probabilities, 1e-8, 1 - 1e-8))]


@dataclass(frozen=True)
class Smoothed:
    """A leaf gives a value from a smooth curve through means of its sorted values.

    The curve is piecewise linear in the normal score. A small leaf has two knots, which makes it a
    normal distribution; a large one has enough to keep its skew and its modes.
    """

    knots: Floats
    values: Floats

    @classmethod
    def fill(cls, leaf: Ints, values: Floats, weights: Floats) -> Self:
        leaf, values, weights, share = _sorted_within(leaf, values, weights)
        size, mass = np.bincount(leaf)[leaf], np.bincount(leaf, weights)[leaf]
        rank = np.arange(len(leaf)) - np.searchsorted(leaf, leaf)
        block = rank * np.clip(size // 10, 2, 32) // size
        starts = np.flatnonzero(np.diff(leaf * 32 + block, prepend=-1))
        normal = np.clip(ndtri(share - weights / mass / 2), 1 - REACH, REACH - 1)
        z, mean = (
            np.add.reduceat(x * weights, starts) / np.add.reduceat(weights, starts) for x in (normal, values)
        )
        leaf = leaf[starts]
        # Each leaf's outer segments run on to the ends of its stretch of the axis.
        first, last = (np.flatnonzero(np.diff(leaf, **{side: -1})) for side in ("prepend", "append"))
        outer, inner = np.concatenate([first, last]), np.concatenate([first + 1, last - 1])
        end = np.repeat([-REACH, REACH], len(first))
        slope = (mean[outer] - mean[inner]) / (z[outer] - z[inner])
        knots = _axis(np.append(leaf, leaf[outer]), np.append(z, end))
        order = np.argsort(knots)
        return cls(knots[order], np.append(mean, mean[outer] + slope * (end - z[outer]))[order])

    def quantile(self, leaf: Ints, probabilities: Floats) -> Floats:
        return np.interp(_axis(leaf, np.clip(ndtri(probabilities), -REACH, REACH)), self.knots, self.values)


def _axis(leaf: Ints, normal: Floats) -> Floats:
    return np.asarray(leaf * 3 * REACH + normal)


def _sorted_within(leaf: Ints, values: Floats, weights: Floats) -> tuple[Ints, Floats, Floats, Floats]:
    """The records sorted by leaf and value, and the cumulative share of its leaf that each ends."""
    order = np.lexsort((values, leaf))
    leaf, values, weights = leaf[order], values[order], weights[order]
    mass = np.bincount(leaf, weights)
    share = (np.cumsum(weights) - (np.cumsum(mass) - mass)[leaf]) / mass[leaf]
    share[np.diff(leaf, append=-1) != 0] = 1
    return leaf, values, weights, np.clip(share, 0, 1)

"""What is handed to each step of the loop: the rows, and the copy being drawn."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayessynth.method import Floats, Ints, Mask
from bayessynth.synthesis.seeds import stream_for

BLOCK = 20  # rows among which uniforms are spread evenly


@dataclass(frozen=True)
class Rows:
    """Predictors and survey weights, and in a panel each row's unit and period as numbers from 0.

    X is indexed by the table's row numbers, so a fit can say which record a result belongs to.
    """

    X: pd.DataFrame
    weights: Floats
    units: Ints | None = None
    periods: Ints | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, which: Mask | Ints) -> "Rows":
        if which.dtype == bool and which.all():
            return self
        units, periods = (None if each is None else each[which] for each in (self.units, self.periods))
        return Rows(self.X.iloc[which], self.weights[which], units, periods)


@dataclass(frozen=True)
class Draw:
    """One step's randomness in one copy.

    `whole` says that the rows stand for the whole table, so they can be held to its distribution.
    """

    rng: np.random.Generator
    seed: int
    whole: bool

    def partial(self) -> "Draw":
        return replace(self, whole=False)

    def shared(self, purpose: str) -> np.random.Generator:
        """The same stream at every call: a copy has one posterior draw and one tail, however often asked."""
        return stream_for(self.seed, purpose)


def count_firms(groups: Ints, units: Ints | None, count: int) -> Ints:
    """How many firms are in each of `count` groups. In a panel, a unit's rows count once."""
    if units is not None:
        groups = pd.unique(units * count + groups) % count
    return np.bincount(groups, minlength=count)


def stratified_uniforms(location: Floats, rng: np.random.Generator) -> Floats:
    """Uniform for each row, but spread evenly within each block of rows of similar location."""
    n = len(location)
    shuffled = rng.permutation(n)
    order = shuffled[np.argsort(location[shuffled], kind="stable")]
    blocks, spare = divmod(n, BLOCK)
    strata = rng.permuted(np.tile(np.arange(BLOCK), (blocks, 1)), axis=1).ravel()
    uniforms = np.empty(n)
    # The odd rows are those of lowest location, which matter least to a total.
    uniforms[order[:spare]] = (rng.permutation(spare) + rng.random(spare)) / max(spare, 1)
    uniforms[order[spare:]] = (strata + rng.random(n - spare)) / BLOCK
    return uniforms

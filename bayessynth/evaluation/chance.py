"""What luck alone can score, so that a strict line does not fail a release that leaks nothing."""

from collections.abc import Sequence

import numpy as np

from bayessynth.evaluation.amounts import SAME, Amounts, count_within, known
from bayessynth.method import Floats, Mask

FALSE_ALARM = 1e-4  # for each test; a sign-off makes a dozen for each target
WINDOW = 0.05  # relative; a model's draws are taken to be evenly spread this close to a value


def most_by_chance(rate: float, trials: int, copies: int) -> float:
    """The share of hits that none of the copies exceeds, bar a false alarm, if each trial has this rate."""
    from scipy.special import bdtr

    if not (trials and rate < 1):
        return 1.0
    expected = rate * trials
    hits = np.arange(int(expected), min(int(expected + 10 * np.sqrt(expected)) + 20, trials) + 1)
    return float(hits[np.argmax(bdtr(hits, trials, rate) >= 1 - FALSE_ALARM / copies)] / trials)


def own_values(amounts: Amounts, rows: Mask, draws: Sequence[Floats]) -> Floats:
    """For each copy, how many of these records get their own value back, and how many would by chance.

    Chance is the most of three: a near draw that is rounded onto the value, a shuffle of the copy, and
    as many hits as the next real values above and below get, which needs no regular rounding.
    """
    values, levels = amounts.values[rows], np.unique(known(amounts.values))
    size, place = np.abs(values), np.searchsorted(levels, values)
    padded = np.concatenate([[np.nan], levels, [np.nan]])
    neighbours = padded[[place, place + 2]]
    counts = []
    for released in draws:
        ordered, own = np.sort(known(released)), released[rows]
        step = np.diff(np.unique(ordered)).min(initial=np.inf)
        gaps = np.abs(own - values) / size
        hits = gaps < SAME
        rounded = np.minimum(np.maximum(step / size, 2 * SAME) / (2 * WINDOW), 1) @ (gaps < WINDOW)
        shuffled = count_within(ordered, values[~hits], SAME).sum() / len(released)
        beside = np.sum(np.abs(own - neighbours) < SAME * size) / 2
        counts.append((hits.sum(), max(rounded, shuffled, beside)))
    return np.array(counts, float).T

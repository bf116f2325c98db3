"""How faithful one target is: its distribution, and its relations with the other columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayessynth.evaluation.amounts import known
from bayessynth.evaluation.disclosure import ratio
from bayessynth.evaluation.encoding import Encoded
from bayessynth.evaluation.setting import Release, Setting
from bayessynth.evaluation.tables import table_utility
from bayessynth.method import Floats

QUANTILES = {"P1": 0.01, "Q1": 0.25, "median": 0.5, "Q3": 0.75, "P90": 0.9, "P99": 0.99}
MIN_DOMAIN = 30


@dataclass(frozen=True)
class Utility:
    """`copies` has a row per copy. `gaps` are those of the copies' mean, free of one copy's noise."""

    copies: pd.DataFrame
    gaps: dict[str, float]


def describe(values: Floats, weights: Floats) -> dict[str, float]:
    """Weighted quantiles, mean and total, and the percentage of the total in the top 1% and 10%."""
    order = np.argsort(values)[: len(known(values))]
    missing = {"missing": 100 * (1 - ratio(weights[order].sum(), weights.sum()))}
    values, weights = values[order], weights[order]
    if not weights.any():
        return missing
    if np.ptp(weights) == 0:
        quantiles = np.quantile(values, list(QUANTILES.values()))
    else:
        quantiles = np.quantile(values, list(QUANTILES.values()), weights=weights, method="inverted_cdf")
    population, sizes = np.append(0, np.cumsum(weights)), np.append(0, np.cumsum(weights * np.abs(values)))
    below = np.interp([0.99 * population[-1], 0.9 * population[-1]], population, sizes)
    return dict(zip(QUANTILES, quantiles.tolist(), strict=True)) | {
        "mean": float(values @ weights / population[-1]),
        "total": float(values @ weights),
        "top1_share": 100 * (1 - ratio(below[0], sizes[-1])),
        "top10_share": 100 * (1 - ratio(below[1], sizes[-1])),
        "zeros": float(100 * weights[values == 0].sum() / weights.sum()),
        **missing,
    }


def deviation(copies: pd.DataFrame) -> pd.Series:
    """Each column's standard deviation. It is scaled first, as a raw draw can be too large to square."""
    scale = copies.abs().max().replace(0, 1)
    return (copies / scale).std() * scale


def kolmogorov_smirnov(real: Floats, released: Floats) -> dict[str, float]:
    """The two-sample distance, and its p-value under the limiting law as in R."""
    from scipy.special import kolmogorov

    a, b = np.sort(known(real)), np.sort(known(released))
    if not len(b):
        return {"KS": 1.0, "KS_p": 0.0}
    both = np.append(a, b)
    distance = np.abs(
        np.searchsorted(a, both, "right") / len(a) - np.searchsorted(b, both, "right") / len(b)
    ).max()
    return {"KS": float(distance), "KS_p": float(kolmogorov(distance * np.sqrt(len(a) * len(b) / len(both))))}


def marginal_gaps(setting: Setting, copy: Encoded, target: str) -> dict[str, float]:
    """KS, and the percentage error of the sum of absolute values, in which losses cannot cancel."""
    real, released = setting.amounts(setting.real, target), setting.amounts(copy, target)
    size, released_size = (
        np.nansum(np.abs(real) * setting.real.weights),
        np.nansum(np.abs(released) * copy.weights),
    )
    return kolmogorov_smirnov(real, released) | {"total_error": 100 * ratio(released_size - size, size)}


def correlation(a: Floats, b: Floats, weights: Floats) -> float:
    rows = ~np.isnan(a + b)
    a, b, weights = a[rows], b[rows], weights[rows]
    if not weights.any() or np.ptp(a) == 0 or np.ptp(b) == 0:
        return np.nan
    a, b = a - np.average(a, weights=weights), b - np.average(b, weights=weights)
    return ratio(weights @ (a * b), np.sqrt((weights @ a**2) * (weights @ b**2)))


def spearman(table: Encoded, first: str, second: str) -> float:
    return correlation(table.ranks(first), table.ranks(second), table.weights)


def level_sums(levels: Floats, values: Floats, size: int) -> Floats:
    """Sums by the original's levels. The last place is the missing level; new levels are left out."""
    places = np.where(np.isnan(levels), size, np.where(levels < size, levels, size + 1)).astype(np.intp)
    return np.bincount(places, np.nan_to_num(values), size + 2)[:-1].astype(float)


def level_means(levels: Floats, values: Floats, weights: Floats, size: int) -> Floats:
    counted = level_sums(levels, weights * ~np.isnan(values), size)
    return level_sums(levels, values * weights, size) / np.where(counted > 0, counted, np.nan)


def _rank_gaps(real: Encoded, copies: Sequence[Encoded], target: str, name: str) -> Floats:
    """The error of the rank correlation with a number: in each copy, then in their mean."""
    gaps = np.nan_to_num([spearman(copy, target, name) for copy in copies]) - spearman(real, target, name)
    return np.abs(np.append(gaps, gaps.mean()))


def _domain_gaps(real: Encoded, copies: Sequence[Encoded], target: str, name: str, size: int) -> Floats:
    """The root mean square shift of the levels' mean percentile ranks: likewise."""
    counts = level_sums(real[name], 1.0 * ~np.isnan(real[target]), size)
    large = counts >= MIN_DOMAIN
    if large.sum() < 2:
        return np.full(len(copies) + 1, np.nan)
    ranks = np.array([level_means(t[name], t.ranks(target), t.weights, size)[large] for t in (real, *copies)])
    shifts = np.nan_to_num(ranks[1:], nan=0.5) - ranks[0]
    return np.sqrt(np.average(np.vstack([shifts, shifts.mean(axis=0)]) ** 2, weights=counts[large], axis=1))


def utility(setting: Setting, release: Release, target: str) -> Utility:
    real, copies, labels = setting.real, release.copies, setting.encoder.labels
    context = setting.context(release)
    groupings = setting.table_groupings([*context, target])
    rows = []
    for copy in copies:
        row = {}
        if setting.encoder.is_quantity(target):
            row = marginal_gaps(setting, copy, target) | describe(setting.amounts(copy, target), copy.weights)
        one_way = table_utility(real, copy, [target], groupings)
        two_way = [table_utility(real, copy, [name, target], groupings)["S_pMSE"] for name in context]
        row |= {name: one_way[name] for name in ("pMSE", "S_pMSE", "SPECKS", "PO50")}
        rows.append(row | {"S_pMSE_2way": float(np.fmax.reduce(two_way))})
    frame, gaps = pd.DataFrame(rows), {}
    if target not in labels:
        by_column = {
            "rank_gap": [_rank_gaps(real, copies, target, name) for name in context if name not in labels],
            "domain_gap": [
                _domain_gaps(real, copies, target, n, len(labels[n])) for n in context if n in labels
            ],
        }
        for measure, each in by_column.items():
            if not np.isnan(each).all():
                worst = np.fmax.reduce(each)
                frame[measure], gaps[measure] = worst[:-1], float(worst[-1])
    return Utility(frame, gaps)

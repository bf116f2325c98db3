"""Formulas for the parameters that the user leaves open."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from bayessynth.gamlss.design import FEWEST_RECORDS
from bayessynth.gamlss.formula import Term, Variable
from bayessynth.gamlss.variables import is_number, labels, numbers
from bayessynth.method import Floats, Ints
from bayessynth.transform import choose_transform

WELL_FILLED = 30  # records in every level of a factor that is not pooled
MOST_FIXED_LEVELS = 8
MOST_LEVELS = 2500  # of all group terms of mu together
ROWS_PER_SMOOTH = 100
ALWAYS_IN_MU, ALWAYS_IN_SIGMA = 10, 3  # predictors; further ones have to earn their place
RANKING_ROWS = 20_000


@dataclass(frozen=True)
class _Candidate:
    variable: Variable
    bins: Ints  # each row's level, or its class of values
    levels: int = 0  # of a factor that needs pooling
    curved: bool = False  # a number with enough distinct values for a smooth
    indicators: tuple[Variable, ...] = ()


def automatic_formulas(scores: Floats, X: pd.DataFrame) -> dict[str, str]:
    """Nearly every predictor in mu, the most telling ones in sigma, and the best one in nu and tau."""
    rows = len(scores)
    candidates = [c for name in X.columns if (c := _candidate(Variable(str(name)), X))]
    normal_scores = special.ndtri(pd.Series(scores).rank().to_numpy() / (rows + 1))
    wanted = {*X.attrs.get("kept", ()), *X.select_dtypes("number")}  # a slope costs little
    location, residuals = _rank(candidates, normal_scores, min(30, max(2, rows // 10)), ALWAYS_IN_MU, wanted)
    scale, _ = _rank(location, np.abs(residuals), min(6, max(1, rows // 50)), ALWAYS_IN_SIGMA)
    shape = sorted(location, key=lambda candidate: (candidate.levels > 0, not candidate.curved))[:1]
    smooths = rows // ROWS_PER_SMOOTH
    # Sizes often add up, which on the log scale makes each matter less where another is large.
    sizes = [candidate.variable for candidate in location if candidate.curved][: min(3, smooths)]
    products = [str(Term(pair)) for pair in combinations(sizes, 2)]
    return {
        "mu": " + ".join([_formula(location, min(5, smooths), MOST_LEVELS, indicators=True), *products]),
        "sigma": _formula(scale, min(2, smooths // 3), MOST_LEVELS // 3, indicators=True),
        "nu": _formula(shape, 0, MOST_LEVELS // 3, indicators=False),
        "tau": _formula(shape, 0, MOST_LEVELS // 3, indicators=False),
    }


def _candidate(plain: Variable, X: pd.DataFrame) -> _Candidate | None:
    if not is_number(X[plain.column]):
        codes, levels = labels(plain, X)
        pooled = len(levels) > MOST_FIXED_LEVELS or np.bincount(codes).min() < WELL_FILLED
        return (
            _Candidate(plain, codes, levels=len(levels) if pooled else 0)
            if 1 < len(levels) < len(X)
            else None
        )
    values = numbers(plain, X)
    present = values[np.isfinite(values)]
    counts = np.unique(present, return_counts=True)[1]
    missing = [Variable(plain.column, "missing")] * _both_filled(np.isnan(values).sum(), len(values))
    if len(present) - counts.max(initial=0) < min(FEWEST_RECORDS, len(values) / 4):
        return _Candidate(missing[0], np.isnan(values).astype(np.intp)) if missing else None
    varied = len(counts) >= 5
    transform = choose_transform(present, "auto" if varied else "none")
    variable = plain if transform.name == "none" else Variable(plain.column, transform.name, transform.unit)
    zeros = (present == 0).sum()
    inflated = varied and zeros > 3 * len(present) / len(counts) and _both_filled(zeros, len(present))
    bins = np.searchsorted(np.quantile(present, np.linspace(0, 1, 17)[1:]), values)
    return _Candidate(
        variable, bins, 0, varied, (*[Variable(plain.column, "zero")] * int(inflated), *missing)
    )


def _both_filled(count: int, total: int) -> int:
    return int(min(count, total - count) >= FEWEST_RECORDS)


def _rank(
    candidates: list[_Candidate], target: Floats, most: int, always: int, wanted: Collection[str] = ()
) -> tuple[list[_Candidate], Floats]:
    """Forward selection: next comes the candidate whose bins explain most of what is left.

    After the first `always`, one that explains no more than chance stays only if its column is wanted.
    """
    rows = slice(None, None, len(target) // RANKING_ROWS + 1)
    left, ranked, residuals = list(candidates), list[_Candidate](), target - target.mean()

    def evidence(candidate: _Candidate) -> tuple[float, float]:
        """The chi-square beyond its expectation, and its standard deviation by chance."""
        counts, sums = np.bincount(candidate.bins[rows]), np.bincount(candidate.bins[rows], residuals[rows])
        freedom = np.count_nonzero(counts) - 1
        chi_square = (sums**2 / counts.clip(1)).sum() / (residuals[rows].var() + 1e-12)
        return float(chi_square - freedom), float(np.sqrt(2 * freedom))

    while left and len(ranked) < most:
        best = left.pop(int(np.argmax([evidence(candidate)[0] for candidate in left])))
        excess, by_chance = evidence(best)
        if len(ranked) < always or excess > 2 * by_chance or best.variable.column in wanted:
            means = np.bincount(best.bins, residuals) / (np.bincount(best.bins) + 2)
            residuals = residuals - means[best.bins]
            ranked.append(best)
    return ranked, residuals


def _formula(ranked: list[_Candidate], smooths: int, levels: int, indicators: bool) -> str:
    terms = []
    for candidate in ranked:
        if candidate.levels > levels:
            continue
        kind = "re" if candidate.levels else "s" if candidate.curved and smooths > 0 else ""
        smooths -= kind == "s"
        levels -= candidate.levels
        terms += [str(Term((candidate.variable,), kind)), *map(str, candidate.indicators * indicators)]
    return " + ".join(terms) or "1"

"""Inference from several synthetic copies."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, unknown
from bayessynth.evaluation.utility import deviation

RULES = ("protected", "partial", "full", "proper", "sample")


def pool(
    estimates: Iterable[Any],
    variances: Iterable[Any] | None = None,
    *,
    rule: str = "protected",
    n: int | None = None,
    k: int | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Combine one analysis over m copies: a row per term with estimate, se, df, low, high and p.

    estimates   for each copy a statsmodels result, or a number, array, dict or Series
    variances   likewise, the squared standard errors; not needed with statsmodels results
    rule        with v the mean variance and b the variance of the estimates between copies:
                "protected"  (v + s) k/n + b/m, where s is the standard deviation of the variances;
                             for our default releases with kept columns
                "partial"    v k/n + b/m, Reiter's rule, for other releases with kept columns
                "full"       v (k/n + 1/m), for full synthesis or a single copy
                "proper"     v (k/n + (1 + k/n)/m), for full synthesis from raw posterior draws
                "sample"     v k/n, what the original sample would have given
    n, k        the rows of the original and of a copy, if they differ
    """
    q, v = _tables(estimates, variances)
    ratio = _size_ratio(n, k)
    # Protected copies hold their totals steady, so b misses the doubt about the largest values. That
    # doubt shows in the variances, which move between copies when a few large values drive them.
    sampling = v.mean() + deviation(v) if rule == "protected" else v.mean()
    return _intervals(q, sampling * ratio, ratio, rule, level)


def interval_overlap(
    original: Any,
    estimates: Iterable[Any],
    *,
    variances: Any = None,
    rule: str = "sample",
    n: int | None = None,
    k: int | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """How far each term's synthetic interval covers the original's: 1 is fully, below 0 is a gap.

    `original` is a statsmodels result, or estimates with their `variances`. As in synthpop, both
    intervals are normal and rest on the original's variances.
    """
    from scipy.special import ndtri

    real, real_variances = (
        t.iloc[0] for t in _tables([original], None if variances is None else [variances])
    )
    q = _by_copy([getattr(each, "params", each) for each in estimates], "estimates")
    if set(q.columns) != set(real.index):
        raise BayessynthError("The original and the copies must have the same terms.")
    pooled = _intervals(q[real.index], real_variances, _size_ratio(n, k), rule, level)
    z, se = ndtri(0.5 + level / 2), real_variances**0.5
    high = np.minimum(real + z * se, pooled.estimate + z * pooled.se)
    low = np.maximum(real - z * se, pooled.estimate - z * pooled.se)
    return pd.DataFrame(
        {
            "original": real,
            "synthetic": pooled.estimate,
            "std_diff": (pooled.estimate - real) / se,
            "overlap": (high - low) * (1 / se + 1 / pooled.se) / (4 * z),
        }
    )


def _size_ratio(n: int | None, k: int | None) -> float:
    if n is None and k is None:
        return 1.0
    if n is None or k is None or n <= 0 or k <= 0:
        raise BayessynthError("Give both n, the rows of the original, and k, the rows of a copy, or neither.")
    return k / n


def _by_copy(values: Iterable[Any], what: str) -> pd.DataFrame:
    try:
        table = values if isinstance(values, pd.DataFrame) else pd.DataFrame([pd.Series(v) for v in values])
        table = table.astype(float).reset_index(drop=True)
    except (TypeError, ValueError):
        raise BayessynthError(f"The {what} must be numbers, with one entry for each copy.") from None
    if table.empty:
        raise BayessynthError(f"There are no {what} to pool.")
    if lacking := list(table.columns[~np.isfinite(table.to_numpy()).all(axis=0)]):
        raise BayessynthError(f"The {what} of term {lacking[0]!r} are missing or infinite in some copies.")
    return table


def _tables(estimates: Iterable[Any], variances: Iterable[Any] | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    if variances is None:
        try:
            estimates, variances = zip(*((fit.params, fit.bse**2) for fit in estimates), strict=True)
        except (AttributeError, TypeError, ValueError):
            raise BayessynthError(
                "Give a statsmodels result for each copy, or estimates and variances."
            ) from None
    q, v = _by_copy(estimates, "estimates"), _by_copy(variances, "variances")
    if q.shape == v.shape and isinstance(v.columns, pd.RangeIndex):
        v = v.set_axis(q.columns, axis=1)
    if q.shape != v.shape or set(q.columns) != set(v.columns):
        raise BayessynthError("The estimates and the variances must have the same copies and terms.")
    if (v < 0).any(axis=None):
        raise BayessynthError("A variance cannot be negative.")
    return q, v[q.columns]


def _intervals(q: pd.DataFrame, sampling: pd.Series, ratio: float, rule: str, level: float) -> pd.DataFrame:
    """`sampling` is the variance that the original sample's estimate has, and `ratio` is k/n."""
    from scipy.special import stdtr, stdtrit

    m = len(q)
    if rule not in RULES:
        raise unknown("combining rule", rule, RULES)
    if not 0 < level < 1:
        raise BayessynthError(f"level is a probability such as 0.95, not {level!r}.")
    between = rule in ("protected", "partial")
    if between and m < 2:
        raise BayessynthError(f'The {rule} rule needs two or more copies. For one copy, use rule="full".')
    df = pd.Series(np.inf, q.columns)
    if between:
        added = q.var() / m
        df = ((m - 1) * (1 + sampling / added) ** 2).fillna(np.inf)  # Reiter (2003)
    else:
        added = sampling / ratio / m * {"full": 1, "proper": 1 + ratio, "sample": 0}[rule]
    estimate, se = q.mean(), (sampling + added) ** 0.5
    margin = se * stdtrit(df, 0.5 + level / 2)
    columns = {"estimate": estimate, "se": se, "df": df, "low": estimate - margin, "high": estimate + margin}
    return pd.DataFrame(columns | {"p": 2 * stdtr(df, -(estimate / se).abs())}).rename_axis("term")

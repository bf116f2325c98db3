"""The shape of the normalised quantile residuals, which the true model makes standard normal everywhere."""

import numpy as np
import pandas as pd
from scipy import special

from bayessynth.gamlss.checks.loo import leave_one_out
from bayessynth.gamlss.checks.sample import checked_rows, effective_rows, once_per_fit
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.gamlss.variables import is_number
from bayessynth.method import Floats
from bayessynth.table import MISSING_LEVEL

RANGES = 4
FEWEST_IN_RANGE = 30
FALSE_ALARMS = 0.01  # the chance that the true model fails in any of the ranges judged together

# For each moment: a standard normal's value, the largest harmless gap, and the standard error at one row.
MOMENTS = pd.DataFrame(
    {"normal": [0, 1, 0, 0], "harmless": [0.15, 0.12, 0.4, 0.8], "error": np.sqrt([1, 0.5, 6, 24])},
    index=["mean", "sd", "skewness", "kurtosis"],
)


def ranges(column: pd.Series) -> dict[str, np.ndarray]:
    """The rows in each quarter of a number or at each level of a category, where there are enough."""
    if is_number(column) and column.nunique() > RANGES:
        cuts = column.quantile(np.arange(1, RANGES) / RANGES, interpolation="lower")
        quarter = pd.Series(np.searchsorted(cuts, column)).where(column.notna().to_numpy())
        groups = quarter.groupby(quarter).indices.values()
    else:
        groups = column.groupby(column.to_numpy()).indices.values()
    found = {_label(column.iloc[rows]): np.asarray(rows) for rows in groups}
    found.setdefault(MISSING_LEVEL, np.flatnonzero(column.isna()))
    return {label: rows for label, rows in found.items() if FEWEST_IN_RANGE <= len(rows) < len(column)}


def _label(values: pd.Series) -> str:
    if not is_number(values):
        return str(values.iloc[0])
    ends = (f"{end:,.0f}" if abs(end) >= 1e4 else f"{end:.5g}" for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))


@once_per_fit
def residual_shapes(fitted: FittedGamlss) -> pd.DataFrame:
    """The residuals' moments: first over all rows, then in each range of each predictor, used or not.

    `misfit` names the moment at fault where the departure is both beyond chance and large enough to matter.
    """
    left_out, X = leave_one_out(fitted), fitted.observed.X.iloc[checked_rows(fitted)]
    pit, residual, weight = (left_out[name].to_numpy() for name in ("pit", "residual", "weight"))
    parts = {("", "all rows"): np.arange(len(X))}
    parts |= {(str(name), label): rows for name in X for label, rows in ranges(X[name]).items()}
    table = pd.DataFrame(
        [(*key, len(rows), *_shape(pit[rows], residual[rows], weight[rows])) for key, rows in parts.items()],
        columns=["predictor", "range", "rows", "p_value", *MOMENTS.index],
    )
    gaps = (table[MOMENTS.index] - MOMENTS["normal"]).abs()
    clearest = (gaps / MOMENTS["error"]).where(gaps > MOMENTS["harmless"], 0)
    judged_together = np.where(table.index == 0, 1, len(table) - 1)
    fails = (table["p_value"] * judged_together < FALSE_ALARMS) & (clearest.max(axis=1) > 0)
    return table.assign(misfit=clearest.idxmax(axis=1).where(fails, ""))


def _shape(pit: Floats, residuals: Floats, weights: Floats) -> tuple[float, ...]:
    """The p-value of Neyman's smooth test, and the four moments.

    The test's scores are bounded, so that it keeps its level in small ranges, as one of kurtosis would not.
    """
    shares, degrees = weights / weights.sum(), np.arange(1, 5)
    scores = special.eval_legendre(degrees[:, None], 2 * pit - 1) @ shares
    p_value = special.chdtrc(len(degrees), effective_rows(weights) * (2 * degrees + 1) @ scores**2)
    bounded = residuals.clip(-5, 5)  # no single record decides
    centred = bounded - bounded @ shares
    sd = max(np.sqrt(centred**2 @ shares), 1e-12)
    return p_value, bounded @ shares, sd, (centred / sd) ** 3 @ shares, (centred / sd) ** 4 @ shares - 3

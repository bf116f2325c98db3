"""The leave-one-out quantile residuals, as a whole and by predictor."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from bayessynth.gamlss import FittedGamlss
from bayessynth.gamlss.checks import leave_one_out, residual_shapes
from bayessynth.gamlss.checks.residuals import RANGES, ranges
from bayessynth.gamlss.checks.sample import checked_rows, effective_rows, spaced_draws
from bayessynth.gamlss.checks.verdicts import pit_gaps
from bayessynth.gamlss.diagnostics import MAX_PARETO_K
from bayessynth.gamlss.formula import Variable
from bayessynth.gamlss.variables import column_of
from bayessynth.method import Floats
from bayessynth.report.model_figures.canvas import BLUE, ORANGE, SKY, amount_scale, caption, scale_axis
from bayessynth.report.style import GREY, INK, PALE, label, panels, plain

MOST_PREDICTORS = 4


def residuals(fitted: FittedGamlss) -> Figure:
    """The residuals against the fitted median, their density, and their worm plot."""
    table, scale = leave_one_out(fitted), amount_scale(fitted)
    z, weights = table["residual"].to_numpy(), table["weight"].to_numpy()
    rows = fitted.distribution(fitted.observed.X.iloc[checked_rows(fitted)], spaced_draws(fitted, 20))
    medians = fitted.transform.inverse(rows.ppf(0.5).mean(axis=0))
    figure, (scatter, density, worm) = panels(3, 3.2)
    scatter.plot(medians, z, ".", color=BLUE, markersize=3, alpha=0.35, markeredgewidth=0)
    if medians.min() > 0 or scale.name != "log":
        scale_axis(scatter, "x", scale, medians)
    label(scatter, "Against the fit", "Fitted median", "Quantile residual")
    density.hist(z, int(np.clip(np.sqrt(len(z)), 5, 50)), weights=weights, density=True, color=SKY)
    normal = np.linspace(-4, 4, 200)
    density.plot(normal, np.exp(-(normal**2) / 2) / np.sqrt(2 * np.pi), color=INK)
    label(density, "Density", "Quantile residual")
    _worm(worm, z, weights, BLUE)
    label(worm, "Worm plot", "Normal quantile", "Deviation")
    return figure


def worms(fitted: FittedGamlss, predictor: str | None = None) -> Figure | None:
    """Worm plots in the worst four ranges of the worst predictors, or in all ranges of the one named."""
    X, table = fitted.observed.X.iloc[checked_rows(fitted)], leave_one_out(fitted)
    shapes = residual_shapes(fitted).iloc[1:].assign(passed=lambda each: each["misfit"] == "")
    shapes = shapes.sort_values(["passed", "p_value"])
    if predictor is None:
        groups = [each.head(RANGES).sort_index() for _, each in shapes.groupby("predictor", sort=False)]
        groups = groups[:MOST_PREDICTORS]
    else:
        column_of(Variable(predictor), X)
        own = shapes[shapes["predictor"] == predictor].sort_index()
        groups = [own.iloc[start : start + RANGES] for start in range(0, len(own), RANGES)]
    if not groups:
        return None
    figure, axes = panels(RANGES, 0.4 + 1.9 * len(groups), len(groups))
    for line, group in enumerate(groups):
        name, own_axes = group["predictor"].iloc[0], axes[line * RANGES : (line + 1) * RANGES]
        members = ranges(X[name])
        for each, part, passed in zip(own_axes, group["range"], group["passed"], strict=False):
            rows = table.iloc[members[part]]
            _worm(each, rows["residual"].to_numpy(), rows["weight"].to_numpy(), BLUE if passed else ORANGE)
            caption(each, plain(part, 26))
        own_axes[0].set_ylabel(plain(name, 22), fontsize=9.5, fontweight="bold", color=INK)
        for spare in own_axes[len(group) :]:
            spare.remove()
    figure.supxlabel("Normal quantile, against the residuals' deviation from it", fontsize=9.5, color=INK)
    return figure


def loo(fitted: FittedGamlss) -> Figure:
    """The LOO-PIT's distance from uniform, and each record's Pareto k."""
    figure, (calibration, influence) = panels(2, 3.0)
    pit, gaps, limit = pit_gaps(fitted)
    calibration.plot(pit, gaps, color=BLUE)
    for line in -limit, limit:
        calibration.axhline(line, color=GREY, linestyle="--")
    label(calibration, "LOO-PIT", "Probability of a smaller value", "ECDF less uniform")
    k = leave_one_out(fitted)["pareto_k"].clip(upper=3)
    for chosen, colour, size in (k <= MAX_PARETO_K, BLUE, 3), (k > MAX_PARETO_K, ORANGE, 9):
        influence.plot(k.index[chosen], k[chosen], ".", color=colour, markersize=size, markeredgewidth=0)
    influence.axhline(MAX_PARETO_K, color=GREY, linestyle="--")
    label(influence, "Influence", "Row of the table", "Pareto k")
    return figure


def _worm(axes: Axes, z: Floats, weights: Floats, colour: str) -> None:
    """A normal quantile plot with the diagonal taken out (van Buuren and Fredriks, 2001)."""
    order, rows = np.argsort(z), effective_rows(weights)
    expected = special.ndtri((weights[order].cumsum() - weights[order] / 2) / weights.sum())
    x = np.linspace(-1, 1, 101) * (np.abs(expected).max() + 0.3)
    band = 1.96 * np.sqrt(2 * np.pi * special.ndtr(x) * special.ndtr(-x) / rows) * np.exp(x**2 / 2)
    axes.fill_between(x, -band, band, color=PALE, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(expected, z[order] - expected, ".", color=colour, markersize=4, markeredgewidth=0)
    reach = max(12 / np.sqrt(rows), 1.1 * np.abs(z[order] - expected).max())
    axes.set(xlim=(x[0], x[-1]), ylim=(-reach, reach))

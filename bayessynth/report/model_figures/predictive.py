"""The real table among those that the posterior and the priors would give."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from bayessynth.gamlss import FittedGamlss
from bayessynth.gamlss.checks import predictive_statistics, prior_sensitivity
from bayessynth.gamlss.checks.predictive import QUARTILES
from bayessynth.gamlss.checks.sample import checked_rows
from bayessynth.gamlss.checks.sensitivity import SENSITIVE
from bayessynth.method import Floats
from bayessynth.report.model_figures.canvas import BLUE, ORANGE, SKY, amount_scale, scale_axis
from bayessynth.report.style import GREY, INK, compact, label, panels, plain

STATISTICS = ("1st percentile", "median", "99th percentile", "total", "maximum")
MOST_PRIORS = 12


def predictive(fitted: FittedGamlss) -> Figure:
    """Densities of simulated tables, and where the real percentiles, total and maximum fall among theirs."""
    statistics, scale, rows = predictive_statistics(fitted), amount_scale(fitted), checked_rows(fitted)
    y, weights = fitted.observed.y[rows], fitted.observed.weights[rows]
    figure, (density, *axes) = panels(3, 5.0, 2)
    scores = scale.forward(y)
    edges = np.linspace(scores.min() - np.ptp(scores) / 10, scores.max() + np.ptp(scores) / 10, 201)
    middles = scale.inverse((edges[1:] + edges[:-1]) / 2)
    spread = np.ptp(np.quantile(scores, [0.25, 0.75])) / (edges[1] - edges[0])  # in bins
    bandwidth = max(1.5, 0.7 * spread * len(y) ** -0.2)
    for table in *statistics.examples, y:
        counts = np.histogram(table, scale.inverse(edges), weights=weights)[0]
        colour, width = (INK, 1.5) if table is y else (SKY, 0.5)
        density.plot(middles, gaussian_filter1d(counts, bandwidth), color=colour, linewidth=width)
    scale_axis(density, "x", scale, middles)
    density.set_yticks([])
    label(density, "Density")
    for each, name in zip(axes, STATISTICS, strict=True):
        _histogram(each, statistics.posterior[name].to_numpy(), statistics.observed[name])
        label(each, name.capitalize())
    return figure


def priors(fitted: FittedGamlss) -> Figure:
    """The prior predictive quartiles, and the coefficients that are most sensitive to the priors."""
    statistics, scale = predictive_statistics(fitted), amount_scale(fitted)
    figure, (allowed, sensitivity) = panels(2, 3.4)
    names, lowest = list(QUARTILES), 1e-100 if scale.name == "log" else -np.inf
    ends = scale.forward(statistics.prior.quantile([0.05, 0.25, 0.75, 0.95]).to_numpy().clip(lowest))
    allowed.hlines(names, ends[0], ends[3], color=SKY, label="90% of tables")
    allowed.hlines(names, ends[1], ends[2], color=BLUE, linewidth=5, label="50%")
    real = scale.forward(statistics.observed[names].to_numpy())
    allowed.plot(real, names, "o", color=INK, markeredgecolor="white", label="real")
    allowed.set_ylim(-0.8, len(names) - 0.5)
    allowed.legend(frameon=False, fontsize=8, ncols=3, loc="lower center", handlelength=1, columnspacing=1)
    label(
        allowed, "Prior predictive", "Value" if scale.name == "none" else f"Value on the {scale.name} scale"
    )

    table = prior_sensitivity(fitted).sort_values(["dominant", "sensitivity"]).tail(MOST_PRIORS)
    sensitivity.barh(
        range(len(table)),
        table["sensitivity"],
        color=np.where(table["dominant"], ORANGE, BLUE),
        tick_label=[plain(text, 34) for text in table["parameter"] + ": " + table["term"]],
    )
    sensitivity.axvline(SENSITIVE, color=GREY, linestyle="--")
    label(sensitivity, "Prior sensitivity", "Change under power scaling")
    return figure


def _histogram(axes: Axes, simulated: Floats, real: float) -> None:
    """The outer bars also hold the wildest tables, which would otherwise squeeze the rest into one."""
    first, third = np.quantile(simulated, [0.25, 0.75])
    reach = 3 * (third - first) or np.inf
    low, high = max(first - reach, simulated.min()), min(third + reach, simulated.max())
    axes.hist(simulated.clip(low, high), 24, color=SKY)
    axes.axvline(real, color=INK, linewidth=2)
    axes.set_yticks([])
    axes.locator_params("x", nbins=4)
    if high - low > abs(high) / 30:
        axes.xaxis.set_major_formatter(compact)

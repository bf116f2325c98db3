"""The utility-risk plot: a panel for each table and target, a point for each method and setting."""

import pandas as pd
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bayessynth.errors import unknown
from bayessynth.report.style import COLOURS, MARKERS, NotebookFigure

ACROSS = 3
MAX_PANELS = 36
AXIS_LABELS = {"KS": "Kolmogorov-Smirnov distance", "near": "Records with a near match, %", "DCAP": "DCAP, %"}


def tradeoff(summary: pd.DataFrame, utility: str | None, risk: str | None) -> Figure:
    for measure in (utility, risk):
        if measure is not None and measure not in set(summary["measure"]):
            raise unknown("measure", measure, summary["measure"])
    panels = list(summary.groupby(["table", "target"], sort=False))[:MAX_PANELS]
    methods = list(summary["method"].unique())
    across, down = max(min(len(panels), ACROSS), 1), max(-(-len(panels) // ACROSS), 1)
    with rc_context({"text.parse_math": False, "font.size": 9}):
        figure = NotebookFigure(figsize=(max(4 * across, 6), 3.3 * down + 0.9), layout="constrained")
        legend: dict[str, Artist] = {}
        for number, ((table, target), scores) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, number)
            axes.set_title(f"{table}: {target}")
            measured = set(scores["measure"])
            near_everywhere = (
                scores.loc[scores["measure"] == "near", "method"].nunique() == scores["method"].nunique()
            )
            x = risk or ("near" if near_everywhere else "DCAP")
            y = utility or ("KS" if "KS" in measured else "S_pMSE")
            _panel(axes, scores, x, y, methods)
            legend |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
        figure.suptitle("Lower left is closer and safer. Bars span two Monte Carlo errors each way.")
        if legend:
            figure.legend(
                list(legend.values()),
                list(legend),
                loc="outside lower center",
                ncols=2 * across + 1,
                frameon=False,
            )
    return figure


def _panel(axes: Axes, scores: pd.DataFrame, x: str, y: str, methods: list[str]) -> None:
    points = scores[scores["measure"] == x].merge(scores[scores["measure"] == y], on=["method", "setting"])
    for method, own in points.groupby("method", sort=False):
        at = methods.index(str(method))
        axes.errorbar(
            own["mean_x"], own["mean_y"], 2 * own["mcse_y"].fillna(0), 2 * own["mcse_x"].fillna(0),
            label=method, marker=MARKERS[at % len(MARKERS)], color=COLOURS[at % len(COLOURS)], linewidth=1,
            markerfacecolor="none", markersize=7, markeredgewidth=1.3,  # hollow, as methods often coincide
            clip_on=False,
        )  # fmt: skip
        for setting, *place in own[["setting", "mean_x", "mean_y"]].to_numpy():
            axes.annotate(setting, (place[0], place[1]), (4, 4), textcoords="offset points", fontsize=7)
    if points["mean_y"].max() > 10 * points["mean_y"].min() > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.update_datalim([(0, 0)])
    axes.margins(0.12)
    axes.set(xlabel=AXIS_LABELS.get(x, x), ylabel=AXIS_LABELS.get(y, y))
    axes.set_xlim(left=0)
    if axes.get_yscale() == "linear" and not (points["mean_y"] < 0).any():
        axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)

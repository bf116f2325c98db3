"""The figures of an evaluation."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, MaxNLocator
from scipy.ndimage import gaussian_filter1d

from bayessynth.evaluation import Evaluation
from bayessynth.method import Floats
from bayessynth.report.style import GOOD, GREY, INK, PALE, compact_ticks, label, looks, panels, plain

SHOWN_COPIES = 5
SHOWN_DOMAINS = 15
TAIL = 200
DASHES = ("-", "-.", "--", ":")


def evaluation_figures(result: Evaluation, target: str | None = None) -> dict[str, Figure]:
    """The report's figures of one target, by default the first, under their titles."""
    target = result.target(target)
    figures = {"Utility and risk": utility_risk(result, target)}
    if target in result.amount_targets:
        figures["Distribution"] = distribution(result, target)
        if len(result.domains):
            figures["Domains"] = domains(result, target)
        figures["Risk by size and by groups"] = risk_profile(result, target)
    return figures


def _legend(figure: Figure, axes: Axes) -> None:
    handles, texts = axes.get_legend_handles_labels()
    figure.legend(
        handles, texts, loc="outside lower center", ncols=min(len(texts), 6), frameon=False, fontsize=9
    )


def _near(result: Evaluation, name: str) -> str:
    return "near" if result.releases[name].aligned else "near_keys"


def _near_text(result: Evaluation, target: str) -> str:
    if not any(release.aligned for release in result.releases.values()):
        return "Records whose keys lead to a near value (%)"
    if target in result.amount_targets:
        return f"Records with a value within {result.setting.percent:g}% of their own (%)"
    return "Records with their own value (%)"


def utility_risk(result: Evaluation, target: str) -> Figure:
    figure, (trade, control) = panels(2, max(3.9, 1.5 + 0.3 * len(result.releases)))
    amount = target in result.amount_targets
    measure, line = ("KS", "ks") if amount else ("S_pMSE_2way", "tables")
    for name, (colour, marker) in looks(result.releases).items():
        copies = result.part(result.copies, name, target)
        x, y = copies[_near(result, name)], copies[measure]
        trade.plot(x, y, marker, color=colour, markersize=4, alpha=0.45, markeredgewidth=0)
        # Hollow, as the means of two methods can fall on one spot.
        trade.plot(
            x.mean(), y.mean(), marker, color=colour, fillstyle="none", ms=12, mew=2, label=plain(name)
        )
    limits = pd.DataFrame(
        [result.part(result.signoff, name, target)["limit"] for name in result.releases]
    ).min()
    corner = np.nan_to_num([100 * limits["near"], limits[line]])
    trade.add_patch(Rectangle((0, 0), *corner, color=GOOD, zorder=0, label="within both limits"))
    trade.set_xlim(0, 1.12 * max(trade.dataLim.x1, 1e-3))
    trade.set_ylim(0, 1.12 * max(trade.dataLim.y1, 1e-3))
    distance = "Distance from the real distribution (KS)" if amount else "Largest two-way S_pMSE"
    label(trade, "Closer and safer is down and left", _near_text(result, target), distance)
    _controls(control, result, target)
    _legend(figure, trade)
    return figure


def _controls(axes: Axes, result: Evaluation, target: str) -> None:
    """Each release's near values beside what shuffled values and left-out records score."""
    colours = [colour for colour, _ in looks(result.releases).values()]
    rows = pd.DataFrame(
        [result.part(result.controls, n, target).loc[_near(result, n)] for n in result.releases]
    )
    places = np.arange(len(rows))
    axes.barh(places, rows["release"], 0.55, color=colours)
    axes.hlines(places, rows["release_low"], rows["release_high"], color=INK, linewidth=1)
    axes.plot(
        rows["shuffled"], places, "|", color=INK, markersize=16, markeredgewidth=1.5, label="shuffled values"
    )
    if "holdout" in rows:
        axes.plot(rows["holdout"], places, "o", color="w", markeredgecolor=INK, label="left out of the fit")
    axes.set_yticks(places, [plain(name, 18) for name in result.releases])
    axes.set_ylim(len(rows) - 0.5, -0.5 - 0.13 * (len(rows) + 1))
    axes.grid(axis="y", visible=False)
    axes.legend(loc="upper left", ncols=2, frameon=False, fontsize=9, handletextpad=0.2, borderaxespad=0.1)
    label(axes, "Risk beside its controls", _near_text(result, target))


def distribution(result: Evaluation, target: str) -> Figure:
    """The study's log-density figure, and the upper tail that a density hides."""
    figure, (density, tail) = panels(2)
    setting = result.setting
    real = setting.amounts(setting.real, target)
    positive = real[real > 0]
    logarithmic = bool(len(positive) > np.sum(real < 0) + 1 and positive.max() > 20 * positive.min())

    def scaled(values: Floats) -> Floats:
        return np.log10(np.where(values > 0, values, np.nan)) if logarithmic else values

    scores = scaled(real)[~np.isnan(scaled(real))]
    low, high = np.quantile(scores, [0.001, 0.999])
    width = 0.9 * (scores.std() or 1) * len(scores) ** -0.2
    edges = np.linspace(low - 3 * width, high + 3 * width, 401)
    step, centres = edges[1] - edges[0], (edges[1:] + edges[:-1]) / 2

    def curve(values: Floats, weights: Floats) -> Floats:
        rows = ~np.isnan(scaled(values))
        counts = np.histogram(scaled(values)[rows], edges, weights=weights[rows])[0]
        return np.asarray(
            gaussian_filter1d(counts / (weights[rows].sum() or 1), width / step, mode="constant") / step
        )

    x = 10**centres if logarithmic else centres
    density.fill_between(x, curve(real, setting.real.weights), color=PALE, edgecolor=GREY, label="real")
    largest = _largest(real, logarithmic)
    tail.plot(np.arange(1, len(largest) + 1), largest, "o", color=INK, markersize=3, zorder=3)
    # Faithful releases lie on one another, and dashes let each show through.
    for (name, (colour, _)), dashes in zip(looks(result.releases).items(), cycle(DASHES)):
        copies = [
            (setting.amounts(c, target), c.weights) for c in result.releases[name].copies[:SHOWN_COPIES]
        ]
        density.plot(
            x, np.mean([curve(*copy) for copy in copies], axis=0), color=colour, ls=dashes, label=plain(name)
        )
        for values, _ in copies:
            drawn = _largest(values, logarithmic)
            tail.plot(np.arange(1, len(drawn) + 1), drawn, color=colour, ls=dashes, lw=0.9, alpha=0.8)
    tail.set_xscale("log")
    if logarithmic:
        density.set_xscale("log")
        tail.set_yscale("log")
        tail.set_ylim(top=min(tail.get_ylim()[1], 1000 * largest[0]), bottom=largest[-1] / 1.5)
        for axis in (density.xaxis, tail.yaxis):
            if np.ptp(np.log10(axis.get_view_interval())) < 2.5:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in (density.xaxis, tail.xaxis, tail.yaxis):
        compact_ticks(axis)
    density.set_ylim(bottom=0)
    scale = " (positive values, log scale)" if logarithmic else ""
    label(density, "Density", plain(target) + scale)
    label(tail, "The largest values: real dots, a line per copy", "Rank from the top", plain(target))
    _legend(figure, density)
    return figure


def _largest(values: Floats, positive: bool) -> Floats:
    return np.sort(values[values > (0 if positive else -np.inf)])[::-1][:TAIL]


def domains(result: Evaluation, target: str) -> Figure:
    """Errors of the totals in the largest domains, for the two columns with the most levels."""
    tables = {name: result.part(result.domains, name, target) for name in result.releases}
    first = next((table for table in tables.values() if len(table)), result.domains[:0])
    columns = first.groupby("column").size().nlargest(2) if len(first) else pd.Series()
    figure, axes = panels(max(len(columns), 1), 1.5 + 0.27 * min(max(columns, default=1), SHOWN_DOMAINS))
    for each, column in zip(axes, columns.index, strict=False):
        real = first.xs(column)[:SHOWN_DOMAINS]
        places = np.arange(len(real))
        for number, (name, (colour, marker)) in enumerate(looks(tables).items()):
            if column not in tables[name].index:
                continue
            cells = tables[name].xs(column).reindex(real.index)
            spread = (100 * cells["total_sd"] / cells["total_real"].abs().replace(0, np.nan)).fillna(0)
            y = places + 0.6 * ((number + 0.5) / len(tables) - 0.5)
            each.hlines(y, cells["error"] - spread, cells["error"] + spread, color=colour, lw=0.9)
            each.plot(
                cells["error"].clip(-100, 100), y, marker, color=colour, markersize=4, label=plain(name)
            )
        marks = [plain(level, 22) + " *" * bool(rules) for level, rules in real["sensitive"].items()]
        each.set_yticks(places, marks)
        reach = min(max(np.abs(each.get_xlim())), 104)
        each.set(ylim=(len(real) - 0.5, -0.5), xlim=(-reach, reach))
        each.axvline(0, color=INK, lw=0.8)
        label(each, f"By {plain(column)}", "Error of the total (%), ± 1 sd, cut at 100")
    if len(columns):
        _legend(figure, axes[0])
    return figure


def risk_profile(result: Evaluation, target: str) -> Figure:
    figure, (size, groups) = panels(2)
    real = result.setting.amounts(result.setting.real, target)
    tenth = np.ceil(10 * pd.Series(np.where(real != 0, real, np.nan)).rank(pct=True))
    for name, (colour, marker) in looks(result.releases).items():
        near = pd.Series(100 * result.record_scores(name, target)[_near(result, name)]).groupby(tenth).mean()
        size.plot(near.index, near, marker=marker, color=colour, markersize=4, lw=1.4, label=plain(name))
        table = result.part(result.tcap_by_groups, name, target)
        groups.plot(table.index, table["TCAP"], marker=marker, color=colour, markersize=4, lw=1.4)
        groups.plot(table.index, table["TCAP_shuffled"], ":", color=GREY, lw=1)
    size.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    groups.set_xscale("log")
    groups.set_xticks(table.index, table.index.astype(str))
    groups.minorticks_off()
    for each in (size, groups):
        each.set_ylim(0, 1.08 * each.get_ylim()[1])
    label(
        size, "Near values by size", f"Tenth of records, by {plain(target)}", "Records with a near value (%)"
    )
    label(groups, "TCAP by grouping; dotted for shuffled values", "Groups of the target", "TCAP (%)")
    _legend(figure, size)
    return figure

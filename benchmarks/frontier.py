"""The utility-risk frontier on three real tables.

    uv run python benchmarks/frontier.py [FIGURE]

Prints a Markdown table and draws docs/images/frontier.png. Every point is a mean over 20 copies.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

import bayessynth as bs
from bayessynth.report.style import COLOURS, GREY, compact_ticks, label, panels

DATA = Path("../shared/data")
TABLES = {
    "Sodra": ("sodra_services.csv", "contrib_m06", ["activity", "legal_form", "municipality", "employees"]),
    "EIA": ("eia.csv", "INDREVENUE", ["STATE", "MONTH", "RESSALES"]),
    "Tarragona": ("tarragona.csv", "SALES", ["LABOR.COSTS", "FIXED.ASSETS"]),
}
LEAVES, CAPS = (5, 10, 20, 50), (0.08, 0.05, 0.03)
SERIES = {  # the start of a release's name -> its legend, colour and marker
    "donor CART": ("Donor CART, leaves of 5 to 50", COLOURS[3], "s"),
    "raw GAMLSS": ("Raw GAMLSS", GREY, "D"),
    "default CART": ("Default CART", COLOURS[2], "^"),
    "default GAMLSS": ("Default GAMLSS", COLOURS[0], "o"),
    "GAMLSS, max_near": ("GAMLSS, max_near 0.08 to 0.03", COLOURS[1], "v"),
}


def score(file: str, target: str, keep: list[str]) -> pd.DataFrame:
    table = bs.read_table(DATA / file)[[*keep, target]]
    methods = {f"donor CART, leaf {leaf}": bs.Cart(raw=True, min_leaf=leaf) for leaf in LEAVES}
    methods |= {"raw GAMLSS": bs.Gamlss(raw=True), "default CART": bs.Cart(), "default GAMLSS": bs.Gamlss()}
    methods |= {f"GAMLSS, max_near {cap}": bs.Gamlss(max_near=cap) for cap in CAPS}
    releases = {
        name: bs.synthesize(table, {target: method}, keep=keep, m=20, seed=1)
        for name, method in methods.items()
    }
    result = bs.evaluate(table, releases, keys=keep, target=target)
    worst = [
        max(abs(copy[target].sum() / table[target].sum() - 1) for copy in each) for each in releases.values()
    ]
    return pd.DataFrame({
        "KS": result.utility["KS"],
        "rank gap": result.utility["rank_gap"],
        "worst total, %": 100 * np.array(worst),
        "near, %": result.risk["near"],
        "real values, %": result.risk["real_value"],
    })  # fmt: skip


def draw(scores: dict[str, pd.DataFrame], path: str) -> None:
    figure, axes = panels(len(scores), height=6.2, rows=2)
    measures = {"KS": "KS distance", "rank gap": "Gap in rank correlation"}
    cells = [(measure, name) for measure in measures for name in scores]
    for each, (measure, name) in zip(axes, cells, strict=True):
        for start, (legend, colour, marker) in SERIES.items():
            points = scores[name][scores[name].index.str.startswith(start)]
            each.plot(points[measure], points["near, %"], marker=marker, color=colour, label=legend, lw=1)
        each.set(xscale="log", ylim=(0, None))
        each.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        compact_ticks(each.xaxis)
        label(each, name if measure == "KS" else "", measures[measure], "Within 5% of own value, %")
    handles, legends = axes[0].get_legend_handles_labels()
    figure.legend(handles, legends, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("Risk against error: lower and further left is better", x=0.01, ha="left")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    scores = {name: score(*case) for name, case in TABLES.items()}
    draw(scores, sys.argv[1] if len(sys.argv) > 1 else "docs/images/frontier.png")
    rows = pd.concat(scores)
    print("| Table | Release |", " | ".join(rows.columns), "|\n" + "|---" * (len(rows.columns) + 2) + "|")
    for (table, release), (ks, gap, total, near, real) in rows.iterrows():
        print(f"| {table} | {release} | {ks:.4f} | {gap:.3f} | {total:,.1f} | {near:.1f} | {real:.1f} |")

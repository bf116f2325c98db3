"""Holds default releases of real tables against the project's targets.

    uv run python benchmarks/releases.py [CHECK ...]

Prints a Markdown table, and exits 1 if a figure misses its limit. Means are over 20 copies.
"""

import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import bayessynth as bs

DATA = Path("../shared/data")
COPIES = 20
MONTHS = [f"contrib_m{month:02}" for month in range(1, 13)]
FIRM = ["activity", "legal_form", "municipality", "employees"]
COLUMNS = {
    "Sodra": ("sodra_services.csv", "contrib_m06", FIRM),
    "Tarragona": ("tarragona.csv", "SALES", ["LABOR.COSTS", "FIXED.ASSETS"]),
}

type Figures = Iterator[
    tuple[str, float, float]
]  # what was measured, its value, and the largest size allowed


def read(file: str) -> pd.DataFrame:
    return bs.read_table(DATA / file)


def halves(table: pd.DataFrame) -> list[np.ndarray]:
    inside = np.random.default_rng(0).permutation(len(table)) < len(table) // 2
    return [inside, ~inside]


def tails() -> Figures:
    for name, (file, target, keep) in COLUMNS.items():
        table = read(file)
        real = table[target].to_numpy(float)
        giant = table.assign(**{target: np.where(real == real.max(), 100 * real, real)})
        largest = table.nlargest(len(table) // 10, keep[-1] if name == "Sodra" else keep[0])
        for method in (bs.Gamlss(), bs.Cart()):
            what = f"{name}, {type(method).__name__}"
            fitted, moved = (bs.fit(each, {target: method}, keep=keep, seed=1) for each in (table, giant))
            drawn = np.array([copy[target] for copy in fitted.sample(1000, seed=2)])
            yield (
                f"{what}: worst total of 1,000 copies",
                np.abs(drawn.sum(axis=1) / real.sum() - 1).max(),
                0.25,
            )
            given = np.mean([copy[target].sum() for copy in fitted.sample(COPIES, seed=2, given=largest)])
            yield f"{what}: total of the largest tenth, drawn alone", given / largest[target].sum() - 1, 0.15
            maxima = [
                np.median([c[target].max() for c in each.sample(COPIES, seed=3)]) for each in (fitted, moved)
            ]
            yield (
                f"{what}: move of the maximum when the largest grows 100 times",
                maxima[1] / maxima[0] - 1,
                0.25,
            )
            if name == "Sodra":
                guessed = np.abs(np.sort(drawn)[:, -10:] / np.sort(real)[-10:] - 1) < 0.05
                yield f"{what}: ten largest guessed within 5% from their rank", guessed.mean(), 0.18


def _paths(table: pd.DataFrame) -> pd.Series:
    logs = np.log(table[MONTHS].where(table[MONTHS] > 0))
    changes, correlations, gaps = (
        logs.diff(axis=1).stack().dropna(),
        logs.corr().to_numpy(),
        table[MONTHS].isna(),
    )
    return pd.Series({
        "change": changes.abs().median(),
        "lag-1 correlation": np.diag(correlations, 1).mean(),
        "lag-11 correlation": correlations[0, 11],
        "share of repeats": (changes == 0).mean(),
        "share of gaps": gaps.to_numpy().mean(),
        "share of firms never present": gaps.all(axis=1).mean(),
        "share of firms always present": (~gaps).all(axis=1).mean(),
        "entries and exits a firm": gaps.astype(int).diff(axis=1).abs().sum(axis=1).mean(),
    })  # fmt: skip


def months() -> Figures:
    table = read("sodra_services.csv")
    copies = bs.synthesize(table, "contrib_m*", keep=FIRM, m=COPIES, seed=1)
    ours, real = sum(map(_paths, copies)) / COPIES, _paths(table)
    yield "Sodra months: median absolute log change, relative gap", ours["change"] / real["change"] - 1, 0.25
    for measure, limit in (
        ("lag-1 correlation", 0.02),
        ("lag-11 correlation", 0.02),
        ("share of repeats", 0.01),
    ):
        yield f"Sodra months: gap in {measure}", ours[measure] - real[measure], limit
    distances = [stats.ks_2samp(copy[MONTHS], table[MONTHS], method="asymp").statistic for copy in copies]
    yield "Sodra months: KS of the worst month", np.mean(distances, axis=0).max(), 0.02
    excess = []
    for inside in halves(table):
        copies = bs.fit(table[inside], "contrib_m*", keep=FIRM, seed=1).sample(COPIES, seed=2, given=table)
        near = np.mean(
            [(c[MONTHS].sum(axis=1) / table[MONTHS].sum(axis=1) - 1).abs() < 0.05 for c in copies], axis=0
        )
        excess.append(near[inside].mean() - near[~inside].mean())
    yield "Sodra months: yearly mean guessed within 5%, in the fit less left out", np.mean(excess), 0.01


def gaps() -> Figures:
    table = read("sodra_all.csv")
    copies = bs.synthesize(table, "contrib_m*", keep=FIRM, m=COPIES, seed=1)
    for measure, gap in (sum(map(_paths, copies)) / COPIES - _paths(table)).iloc[4:].items():
        yield f"Sodra with gaps: gap in {measure}", gap, 0.02


def accounts() -> Figures:
    table, parts = read("eia.csv"), ["RESREVENUE", "COMREVENUE", "INDREVENUE", "OTHREVENUE"]
    panel = {"keep": ["STATE"], "unit": ["UTILITYID", "STATE"], "period": "MONTH"}
    rules = ["TOTREVENUE = " + " + ".join(parts)]
    rows = pd.concat(bs.synthesize(table, ["TOTREVENUE", *parts], rules=rules, m=COPIES, seed=1, **panel))
    yield "EIA, long: rows that break the sum", (rows["TOTREVENUE"] != rows[parts].sum(axis=1)).sum(), 0
    zeros = (rows[parts] == 0).mean() - (table[parts] == 0).mean()
    yield "EIA, long: worst gap in a part's share of zeros", zeros.abs().max(), 0.01


def _groups(column: pd.Series, real: pd.Series) -> np.ndarray:
    if real.dtype.kind in "if" and real.nunique() > 5:
        breaks = np.unique(real.quantile(np.linspace(0, 1, 6)))[1:-1]
        return np.where(column.isna(), 5, np.searchsorted(breaks, column, "right"))
    return pd.Index(real.unique()).get_indexer(column) + 1


def survey() -> Figures:
    table = read("sd2011.csv")
    copies = bs.synthesize(table, dict.fromkeys(table, bs.Cart()), m=COPIES, seed=1)
    real, *drawn = ({name: _groups(each[name], table[name]) for name in table} for each in (table, *copies))
    scores = []
    for first, second in combinations(table, 2):
        o, *counts = (np.bincount(each[first] * 40 + each[second], minlength=1600) for each in (real, *drawn))
        s = np.array(counts)
        scores.append(
            np.mean((2 * (s - o) ** 2 / np.maximum(s + o, 1)).sum(axis=1) / ((s + o > 0).sum(axis=1) - 1))
        )
    yield "SD2011, 35 columns: median two-way S_pMSE", np.median(scores), 2
    yield "SD2011, 35 columns: worst two-way S_pMSE", max(scores), 10
    for width in (6, 10):
        part, excess = table.iloc[:, :width], []
        for inside in halves(part):
            copies = bs.synthesize(part[inside], list(part), m=COPIES, seed=1)
            released = [pd.util.hash_pandas_object(copy, index=False) for copy in copies]
            for sign, half in ((1, part[inside]), (-1, part[~inside])):
                unique = pd.util.hash_pandas_object(half.drop_duplicates(keep=False), index=False)
                excess.append(sign * np.mean([unique.isin(each).mean() for each in released]))
        yield f"SD2011, {width} columns: unique rows hit, fitted half less holdout", sum(excess) / 2, 0.02


def weights() -> Figures:
    table = read("casc_census.csv")
    incomes = list(table.columns.drop("AFNLWGT"))
    options = {"keep": ["AFNLWGT"], "weights": "AFNLWGT", "rules": ["PTOTVAL = PEARNVAL + POTHVAL"]}
    rows = pd.concat(bs.synthesize(table, incomes, m=COPIES, seed=1, **options))
    ours, real = (each["AFNLWGT"].astype(float) @ each[incomes] for each in (rows, table))
    yield "Census: worst weighted total", (ours / COPIES / real - 1).abs().max(), 0.03


CHECKS = {check.__name__: check for check in (tails, months, gaps, accounts, survey, weights)}

if __name__ == "__main__":
    print("| Measure | Result | Limit |\n|---|---|---|")
    missed = False
    for name in sys.argv[1:] or CHECKS:
        for what, value, limit in CHECKS[name]():
            print(
                f"| {what} | {value:.4f}{'' if abs(value) <= limit else ' (missed)'} | {limit} |", flush=True
            )
            missed |= not abs(value) <= limit
    sys.exit(int(missed))

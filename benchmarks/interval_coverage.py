"""How often pooled 95% intervals from a release cover the population's value.

    uv run python benchmarks/interval_coverage.py [--tail heavy|lognormal] [--samples 1000] [--nuts 100]

Each sample of 1,000 firms is synthesised five times by each method, with its keys kept. The GAMLSS
is fitted by the Laplace approximation, and by NUTS as well on the first samples. Exits 1 if the
default GAMLSS release's coverage is more than 3 points from the real samples'. The raw domain mean
may cover more often than that, since the real samples' own intervals for it are far too short.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pandas as pd

import bayessynth as bs

FIRMS, COPIES, POPULATION = 1_000, 5, 1_000_000
KEEP = ["activity", "legal_form", "employees"]
DOMAIN = "C"
Z = 1.959964
TOLERANCE = 3.0


@cache
def population(tail: str) -> pd.DataFrame:
    """Heavy-tailed revenues, whose noise is skewed, narrows with size, and is not of the fitted family."""
    rng = np.random.default_rng(0)
    activity = rng.choice(8, POPULATION, p=[0.25, 0.2, 0.15, 0.12, 0.1, 0.08, 0.06, 0.04])
    form = rng.choice(3, POPULATION, p=[0.75, 0.2, 0.05])
    size = rng.normal(0, 1.3, POPULATION)
    if tail == "heavy":  # a Pareto tail: a few giants, whom most samples miss, hold much of the total
        size = np.minimum(0.6 * size + rng.exponential(0.7, POPULATION) - 0.7, 9)
    employees = np.ceil(np.exp(1.5 + np.array([0, -0.7, 1.0])[form] + size))
    centre = 8.3 + 0.97 * np.log(employees) + np.array([0, 0.5, -0.4, 0.9, -0.7, 0.2, 0.4, -0.2])[activity]
    noise = rng.normal(0, 0.9, POPULATION) - rng.exponential(0.6, POPULATION)
    return pd.DataFrame(
        {
            "activity": np.array(list("ABCDEFGH"))[activity],
            "legal_form": np.array(["private", "small", "public"])[form],
            "employees": employees.astype(int),
            "revenue": np.exp(centre + noise * 1.15 * employees**-0.08).round(2).clip(0.01),
        }
    )


def mean(values: np.ndarray) -> tuple[float, float]:
    return values.mean(), values.var(ddof=1) / len(values)


def slope(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Least squares, with a variance that allows for unequal spread."""
    x, y = x - x.mean(), y - y.mean()
    estimate = x @ y / (x @ x)
    return estimate, np.sum((x * (y - estimate * x)) ** 2) / (x @ x) ** 2


def percentile(values: np.ndarray, p: float) -> tuple[float, float]:
    """With Woodruff's variance."""
    margin = Z * np.sqrt(p * (1 - p) / len(values))
    low, estimate, high = np.quantile(values, [p - margin, p, p + margin])
    return estimate, ((high - low) / (2 * Z)) ** 2


def analyse(firms: pd.DataFrame) -> pd.DataFrame:
    revenue = firms.revenue.to_numpy(float).clip(max=1e50)  # the variance of a raw draw can overflow
    domain = (firms.activity == DOMAIN).to_numpy()
    results = {
        "log mean": mean(np.log(revenue)),
        "log domain mean": mean(np.log(revenue[domain])),
        "slope": slope(np.log(firms.employees.to_numpy(float)), np.log(revenue)),
        "90th percentile": percentile(revenue, 0.9),
        "mean": mean(revenue),
        "domain mean": mean(revenue[domain]),
    }
    return pd.DataFrame(results, ["estimate", "variance"])


def pooled(copies: list[pd.DataFrame], rule: str) -> pd.DataFrame:
    results = [analyse(copy) for copy in copies]
    return bs.pool(
        [each.loc["estimate"] for each in results], [each.loc["variance"] for each in results], rule=rule
    )


def one_sample(number: int, tail: str, nuts: int) -> pd.DataFrame:
    firms = population(tail).sample(FIRMS, replace=True, random_state=number).reset_index(drop=True)
    methods = {"GAMLSS": bs.Gamlss(inference="laplace"), "CART": bs.Cart()}
    if number < nuts:
        methods["GAMLSS by NUTS"] = bs.Gamlss(inference="nuts")
    intervals = {"real sample": pooled([firms], "sample")}
    for name, method in methods.items():
        fitted = bs.fit(firms, {"revenue": method}, keep=KEEP, seed=number)
        protected, raw = (each.sample(COPIES, seed=number) for each in (fitted, fitted.as_raw()))
        intervals[name] = pooled(protected, "protected")
        intervals[f"{name}, partial rule"] = pooled(protected, "partial")
        intervals[f"{name} raw"] = pooled(raw, "partial")
    return pd.concat(intervals, names=["release"]).reset_index().assign(sample=number)


def summarise(intervals: pd.DataFrame, tail: str) -> dict[str, pd.DataFrame]:
    truth = intervals.term.map(analyse(population(tail)).loc["estimate"])
    rows = intervals.assign(
        covers=100.0 * ((intervals.low <= truth) & (truth <= intervals.high)),
        width=intervals.high - intervals.low,
    )
    real = rows[rows.release == "real sample"].set_index(["sample", "term"])
    rows = rows.join(real[["covers", "width", "estimate", "se"]].add_prefix("real_"), on=["sample", "term"])
    rows["gap"], rows["width"] = rows.covers - rows.real_covers, rows.width / rows.real_width
    rows["shift"] = (rows.estimate - rows.real_estimate) / rows.real_se

    def table(column: str, statistic: str) -> pd.DataFrame:
        return rows.pivot_table(column, "release", "term", statistic, sort=False)

    return {
        "Coverage (%)": table("covers", "mean"),
        "Gap to the real samples (points)": table("gap", "mean"),
        "Standard error of the gap": table("gap", "sem"),
        "Median width, relative to the real sample's": table("width", "median"),
        "Median shift from the real estimate, in its standard errors": table("shift", "median"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tail", choices=["heavy", "lognormal"], default="heavy", help="of firm sizes")
    parser.add_argument("--samples", type=int, default=1_000)
    parser.add_argument("--nuts", type=int, default=100, help="samples that are fitted by NUTS too")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--csv", help="a file for every interval")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.workers) as workers:
        intervals = pd.concat(
            workers.map(partial(one_sample, tail=options.tail, nuts=options.nuts), range(options.samples))
        )
    if options.csv:
        intervals.to_csv(options.csv, index=False)
    tables = summarise(intervals[~intervals.release.str.contains("NUTS")], options.tail)
    if options.nuts:
        subset = summarise(intervals[intervals["sample"] < options.nuts], options.tail)
        tables |= {f"First {options.nuts} samples. {title}": subset[title] for title in list(subset)[::3]}
    for title, table in tables.items():
        print(title, table.round(2).to_string(index_names=False), sep="\n", end="\n\n")
    gaps = tables["Gap to the real samples (points)"].loc["GAMLSS"]
    return int(gaps.min() < -TOLERANCE or gaps.drop("domain mean").max() > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())

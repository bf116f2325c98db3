"""Whether LOO finds the family that made a table, how often the checks fail, and the ranking on Sodra.

uv run python benchmarks/choice.py families [--replicates 3]
uv run python benchmarks/choice.py checks [--replicates 50]
uv run python benchmarks/choice.py sodra
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bayessynth as bs
from bayessynth.gamlss.checks import run_checks

SODRA = Path(__file__).parents[2] / "shared" / "data" / "sodra_services.csv"
ROWS = 1000
FORMULAS = {"mu": "x", "sigma": "x", "nu": "1", "tau": "1"}
# Each generator under its name in the ranking, with its intercepts on the scale of the links.
GENERATORS = {
    "NO on log": (5, -0.5),
    "TF on log": (5, -0.7, 1.4),
    "SN2 on log": (5, -0.7, 0.4),
    "ST3 on log": (5, -0.9, -0.4, 1.4),
    "JSU on log": (5, -0.5, -0.8, 0.3),
    "SHASHo on log": (5, -1.0, 0.3, -0.3),
    "ST3": (5, -0.5, 0.4, 1.4),
    "BCT": (5, -1.0, 0.4, 1.6),
    "GB2": (5, 1.0, 0.3, -0.2),
    "GA": (5, -0.5),
    "NBI": (1.5, -0.7),
}


def simulate(name, rng):
    family, x = bs.families.named(name.split()[0]), rng.normal(size=ROWS)
    mu, sigma, *shapes = GENERATORS[name]
    links = zip(family.parameters.items(), [mu + 0.5 * x, sigma + 0.25 * x, *shapes], strict=True)
    y = family(**{key: each.inverse_link(eta) for (key, each), eta in links}).rvs(random_state=rng)
    return pd.Series(np.exp(y) if name.endswith("log") else y, name="y"), pd.DataFrame({"x": x})


def families(replicates, rng):
    rows = []
    for name in list(GENERATORS) * (replicates or 3):
        table = bs.Gamlss(family="auto", **FORMULAS).fit(*simulate(name, rng), rng).choice.table
        behind, error = table.reindex([name])[["behind", "behind_se"]].iloc[0]
        rows.append({"truth": name, "chosen": table.index[0], "behind": behind, "behind_se": error})
    result = pd.DataFrame(rows).sort_values("truth", kind="stable")
    print(result.round(2).to_string(index=False))
    within = [(result["behind"] <= errors * result["behind_se"]).sum() for errors in (0, 1, 2)]
    print(
        "Of {} tables the truth is first in {}, within one standard error in {} and two in {}.".format(
            len(result), *within
        )
    )


def checks(replicates, rng):
    models = {
        "true model": {},
        "normal family": {"family": "NO", "nu": None, "tau": None},
        "no predictor in sigma": {"sigma": "1"},
        "dominating prior": {"priors": {"mu": {"x": (0.3, 0.02)}}},
    }
    rows = []
    for _ in range(replicates or 50):
        y, X = simulate("ST3 on log", rng)
        for name, changes in models.items():
            found = run_checks(bs.Gamlss(transform="log", **FORMULAS | changes).fit(y, X, rng))
            rows.append({"model": name, "any": not found.ok} | {check.name: not check.ok for check in found})
    print("Tables that fail:", pd.DataFrame(rows).groupby("model", sort=False).sum().T.to_string(), sep="\n")


def sodra(_, rng):
    keep, settings = ["activity", "legal_form", "municipality", "employees"], bs.Gamlss(family="auto")
    fitted = bs.fit(bs.read_table(SODRA), {"contrib_m06": settings}, keep=keep, seed=1)
    print(fitted.columns["contrib_m06"].gamlss.choice)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (families, checks, sodra)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--replicates", type=int)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.replicates, np.random.default_rng(1))
    print(f"{time.process_time():.0f} CPU s")

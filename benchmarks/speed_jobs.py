"""The pieces of work that speed.py times. Each runs in a new process and prints one line of JSON.

python benchmarks/speed_jobs.py JOB [ARGUMENT ...]
"""

import contextlib
import hashlib
import importlib
import io
import json
import logging
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bayessynth as bs

SHARED = Path(__file__).parents[2] / "shared"
KEEP = ["activity", "legal_form", "employees"]
MODEL = {
    "mu": "s(log(employees)) + re(activity) + legal_form",
    "sigma": "log(employees) + re(activity)",
    "nu": "log(employees)",
    "tau": "log(employees)",
    "transform": "log",
}
# Imported before the clock starts. The compiled kernels are not: loading them counts as compiling.
IMPORTS = ["bayessynth.gamlss.fitting", "bayessynth.synthesis", "bayessynth.cart", "bayessynth.evaluation",
           "scipy.interpolate", "sklearn.tree"]  # fmt: skip


def firms_file(rows):
    return SHARED / "data" / f"simulated_firms_{rows}.csv"


def sodra():
    return pd.read_csv(SHARED / "data" / "sodra_services.csv")


def register(rows):
    """The large simulated table, resampled with fresh noise in revenue."""
    rng = np.random.default_rng(0)
    firms = pd.read_csv(firms_file(37320)).sample(rows, replace=True, random_state=rng, ignore_index=True)
    return firms.assign(revenue=(firms["revenue"] * rng.lognormal(0, 0.1, rows)).round(2))


def mixed_table(rows=100_000):
    """Five categories, two counts and three amounts, all related."""
    rng, table = np.random.default_rng(1), register(rows)
    size, sector = np.log(table["employees"]), pd.factorize(table["activity"])[0]

    def category(prefix, score, levels):
        return prefix + pd.qcut(score + rng.normal(size=rows), levels, labels=False).astype(str)

    return table.assign(
        region=category("R", np.sin(sector) + size / 4, 10),
        exporter=category("E", size + np.cos(sector), 2),
        rating=category("C", np.arcsinh(table["revenue"]) / 2 - size / 2, 5),
        age=rng.poisson(5 + 3 * size),
        wages=(table["employees"] * rng.lognormal(7 + np.cos(sector) / 4, 0.3)).round(2),
        assets=(table["revenue"].abs() ** 0.8 * rng.lognormal(3, 0.7, rows)).round(2),
    )


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def fit_model(rows, seed, inference="auto"):
    firms = pd.read_csv(firms_file(rows)).query("revenue > 0")
    settings, rng = bs.Gamlss(**MODEL, inference=inference), np.random.default_rng(int(seed))
    return timed(lambda: settings.fit(firms["revenue"], firms[KEEP], rng))


def st3(rows, seed):
    messages = io.StringIO()
    logging.basicConfig(level="INFO", stream=messages)
    fitted, seconds = fit_model(rows, seed)
    return {
        "seconds": seconds,
        "method": fitted.diagnostics.method.split()[0],
        "min_ess": fitted.diagnostics.min_ess,
        "announced": "Compiling" in messages.getvalue(),
        "digest": hashlib.sha256(fitted.draws.tobytes()).hexdigest(),
    }


def agreement(seed):
    quick, exact = (fit_model(37320, seed, inference)[0] for inference in ("auto", "nuts"))
    return {
        "method": quick.diagnostics.method.split()[0],
        "means": np.abs((quick.draws.mean(0) - exact.draws.mean(0)) / exact.draws.std(0)).max(),
        "spreads": np.abs(quick.draws.std(0) / exact.draws.std(0) - 1).max(),
    }


def through_pymc(seed):
    """The same model compiled from its PyMC graph, as `pm.sample` would do it."""
    import nutpie
    import pymc  # noqa: F401

    fitted = fit_model(3732, seed)[0]
    return {"seconds": timed(lambda: nutpie.compile_pymc_model(fitted.model))[1]}


def first_draw(seed):
    """The automatic model of another table, until the first chain is started."""
    import nutpie
    from numba.core.event import install_recorder

    table, started, sample = sodra().query("contrib_m06 > 0"), [], nutpie.sample

    def watched(*arguments, **options):
        started.append(time.perf_counter())
        return sample(*arguments, **options)

    nutpie.sample, start = watched, time.perf_counter()
    with install_recorder("numba:run_pass") as passes:
        bs.Gamlss().fit(
            table["contrib_m06"], table[[*KEEP, "municipality"]], np.random.default_rng(int(seed))
        )
    return {"seconds": started[0] - start, "compiler_passes": len(passes.buffer)}


def million(seed):
    table = register(1_000_000)
    work = timed(
        lambda: list(bs.synthesize(table, {"revenue": bs.Gamlss(**MODEL)}, keep=KEEP, m=5, seed=int(seed)))
    )
    return {"seconds": work[1]}


def months(columns, seed):
    table = sodra()
    return {
        "seconds": timed(lambda: list(bs.synthesize(table, [columns], keep=KEEP, m=5, seed=int(seed))))[1]
    }


def table_utility(table, copy):
    result = bs.evaluate(table, {"copy": copy}, keys=KEEP, target="revenue")
    return result.tables(ways=2)["S_pMSE"].median()


def cart(seed):
    table = mixed_table()
    copy, seconds = timed(lambda: bs.synthesize(table, dict.fromkeys(table, bs.Cart()), seed=int(seed))[0])
    risk = timed(lambda: bs.evaluate(table, {"copy": copy}, keys=[*KEEP, "region"], target="revenue").risk)
    return {"seconds": seconds, "S_pMSE": table_utility(table, copy), "risk_seconds": risk[1]}


def peer_cart(name, seed):
    import peers

    table = mixed_table()
    copy, seconds = peers.synthesize(name, table, int(seed))
    return {"seconds": seconds, "S_pMSE": table_utility(table, copy)}


def compare(rows, seed):
    from bayessynth.cli import main

    for module in ("bayessynth.comparison", "bayessynth.report"):
        importlib.import_module(module)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        command = ["compare", str(firms_file(rows)), "--target", "revenue", "--keep", *KEEP, "--seed", seed]
        _, seconds = timed(lambda: main([*command, "--out", f"{folder}/out"]))
        assert Path(folder, "out", "report.html").exists()
    return {"seconds": seconds}


JOBS = [st3, agreement, through_pymc, first_draw, million, months, cart, peer_cart, compare]

if __name__ == "__main__":
    for module in IMPORTS:
        importlib.import_module(module)
    figures = {job.__name__: job for job in JOBS}[sys.argv[1]](*sys.argv[2:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps(figures | {"gigabytes": peak / 1e9}))

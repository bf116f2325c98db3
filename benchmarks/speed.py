"""Times bayessynth beside its peers, and prints the table of docs/speed.md.

    uv run python benchmarks/speed.py [ROW ...]

Every run is a new process with a warm cache; compiling counts and imports do not. A figure is the median
of three seeds, or one run where that took over half a minute. R's gamlss and bamlss need Rscript on the
PATH, and peers/__init__.py says where the Python peers live. A peer that is missing is reported as skipped.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import median

import peers
from speed_jobs import SHARED, firms_file

HERE = Path(__file__).parent
LONG_RUN = 30  # seconds
NOT_INSTALLED = 3  # the exit status of peers/fit.R


def run(*command, environment=None):
    print("running", *(Path(str(part)).name for part in command[1:]), file=sys.stderr, flush=True)
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if done.returncode == NOT_INSTALLED:
        return None
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    return json.loads(done.stdout.splitlines()[-1])


@cache
def medians(*command, always_three=False):
    """Each number's median over seeds, with the other figures of seed 1."""
    first = run(*command, 1)
    if first is None or (first.get("seconds", LONG_RUN) >= LONG_RUN and not always_three):
        return first
    runs = [first, run(*command, 2), run(*command, 3)]
    return first | {key: median(each[key] for each in runs) for key in first if isinstance(first[key], float)}


def ours(*job):
    return medians(sys.executable, HERE / "speed_jobs.py", *job)


def in_r(package, rows):
    return shutil.which("Rscript") and medians("Rscript", HERE / "peers" / "fit.R", package, firms_file(rows))


def against(work, target, own, peer, name, factor, key="seconds", also=True):
    """A row that is met if we are at least `factor` times as fast as the peer."""
    if not peer:
        return work, target, own["text"], f"{name}: skipped", "skipped"
    ratio = peer[key] / own["seconds"]
    return (
        work,
        target,
        own["text"],
        f"{name}: {peer[key]:.1f} s, {ratio:.1f} times ours",
        ratio >= factor and also,
    )


def st3(rows):
    fit = ours("st3", rows)
    return fit | {"text": f"{fit['seconds']:.2f} s ({fit['method']}, ESS {fit['min_ess']:.0f})"}


def plain():
    peer = medians(sys.executable, SHARED / "plain_pymc.py", firms_file(3732), always_three=True)
    name = "plain PyMC to ESS 400"
    yield against("ST3 fit, 3,732 rows", "5 times as fast", st3(3732), peer, name, 5, "seconds_to_400")
    yield against("ST3 fit, 3,732 rows", "20 times as fast", st3(3732), peer, name, 20, "seconds_to_400")


def small():
    yield against(
        "ST3 fit, 3,732 rows", "no slower; aim: twice as fast", st3(3732), in_r("gamlss", 3732), "R gamlss", 1
    )


def bamlss():
    peer = in_r("bamlss", 3732)
    name = f"R bamlss, one chain, ESS {peer['min_ess']:.0f}" if peer else "R bamlss"
    yield against("ST3 fit, 3,732 rows", "faster", st3(3732), peer, name, 1)


def large():
    yield against("ST3 fit, 37,320 rows", "4 times as fast", st3(37320), in_r("gamlss", 37320), "R gamlss", 4)


def laplace():
    gaps = ours("agreement")
    text = f"at worst {gaps['means']:.2f} sd and {gaps['spreads']:.0%}"
    met = gaps["method"] == "Laplace" and gaps["means"] <= 0.2 and gaps["spreads"] <= 0.15
    yield "Laplace against NUTS, 37,320 rows", "means within 0.2 sd, spreads within 15%", text, "", met


def other():
    wait, graph = ours("first_draw"), ours("through_pymc")
    text = f"{wait['seconds']:.2f} s, {wait['compiler_passes']} compiler passes"
    peer = f"compiling `column.model` for nutpie: {graph['seconds']:.1f} s"
    met = wait["seconds"] <= 2 and wait["compiler_passes"] == 0
    yield "Other formulas and table (Sodra)", "no compiling; first draw within 2 s", text, peer, met


def cold():
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        first = run(sys.executable, HERE / "speed_jobs.py", "st3", 3732, 1, environment=environment)
    extra, same = first["seconds"] - st3(3732)["seconds"], first["digest"] == st3(3732)["digest"]
    text = f"{extra:.1f} s more, {'with' if first['announced'] else 'no'} message"
    text += ", same draws" if same else ", other draws"
    yield (
        "First run after installing",
        "at most 15 s more, with a message",
        text,
        "",
        extra <= 15 and first["announced"],
    )


def million():
    own = ours("million")
    own = own | {"text": f"{own['seconds']:.0f} s, {own['gigabytes']:.2f} GB"}
    work, target = "1,000,000 rows, fit and five copies", "at most twice the time; under 2 GB"
    yield against(
        work, target, own, in_r("gamlss", 37320), "R gamlss on 37,320 rows", 0.5, also=own["gigabytes"] < 2
    )


def panel():
    one, twelve = (ours("months", columns)["seconds"] for columns in ("contrib_m06", "contrib_m*"))
    text = f"{twelve:.1f} s, {twelve / one:.1f} times"
    yield (
        "Twelve months of Sodra, five copies",
        "at most 6 times one month",
        text,
        f"one month: {one:.1f} s",
        twelve <= 6 * one,
    )


def cart():
    own = ours("cart")
    own = own | {"text": f"{own['seconds']:.1f} s, median two-way S_pMSE {own['S_pMSE']:.2f}"}
    work, target = "CART, 100,000 rows by 10 columns", "3 times as fast, at equal or better utility"
    for name in ("synthpop-py", "python-synthpop"):
        peer = peers.installed(name) and ours("peer_cart", name)
        label = f"{name}, S_pMSE {peer['S_pMSE']:.2f}" if peer else name
        yield against(work, target, own, peer, label, 3, also=bool(peer) and own["S_pMSE"] <= peer["S_pMSE"])


def risk():
    own = ours("cart")
    text, peer = f"{own['risk_seconds']:.1f} s", f"our CART: {own['seconds']:.1f} s"
    yield (
        "Risk measures, 100,000 rows",
        "no slower than CART",
        text,
        peer,
        own["risk_seconds"] <= own["seconds"],
    )


def compare():
    few, many = (ours("compare", rows) for rows in (3732, 37320))
    text, peer = (f"{each['seconds']:.0f} s, {each['gigabytes']:.2f} GB" for each in (many, few))
    met = all(many[key] <= 12 * few[key] for key in ("seconds", "gigabytes"))
    yield "`compare`, 37,320 rows", "at most 12 times the time and memory", text, f"3,732 rows: {peer}", met


def imports():
    loaded = set()
    for arguments in (["--help"], ["compare", "--no-such-option"]):
        command = [sys.executable, "-X", "importtime", "-m", "bayessynth", *arguments]
        lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
        loaded |= {line.rpartition("|")[2].strip() for line in lines}
    assert "bayessynth.cli" in loaded
    heavy = sorted(loaded & {"pymc", "arviz", "sklearn"})
    text = ", ".join(heavy) or "none imported"
    yield "`--help`, and a mistake in the arguments", "no PyMC, ArviZ or scikit-learn", text, "", not heavy


ROWS = [plain, small, bamlss, large, laplace, other, cold, million, panel, cart, risk, compare, imports]


def main():
    rows = {row.__name__: row for row in ROWS}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", choices=rows, metavar="ROW", help=f"any of: {', '.join(rows)}")
    chosen = parser.parse_args().rows or rows
    if not SHARED.exists():
        sys.exit(f"The benchmark's tables are expected in {SHARED}.")
    run(sys.executable, HERE / "speed_jobs.py", "st3", 3732, 0)  # warms the cache
    print("| Work | Target | bayessynth | Beside | Met |\n|---|---|---|---|---|", flush=True)
    for name in chosen:
        try:
            for *cells, met in rows[name]():
                print("|", " | ".join([*cells, {True: "yes", False: "no"}.get(met, met)]), "|", flush=True)
        except RuntimeError as error:  # one failure should not cost the other rows
            print(f"| {name} | | {error} | | failed |", flush=True)


if __name__ == "__main__":
    main()

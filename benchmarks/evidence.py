"""The project's evidence, as two studies: the defaults, the published draws and two peers on real tables.

    uv run python benchmarks/evidence.py OUT

The tables are read from ../shared/data. A peer that is not installed is skipped: see docs/evidence.md.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from peers import installed, interpreter

import bayessynth as bs
from bayessynth.synthesis.files.spec import Spec
from bayessynth.table import decimals

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "shared" / "data"
TABLES = {
    "Sodra": ("sodra_services.csv", "contrib_m06", ["activity", "legal_form", "municipality", "employees"]),
    "EIA": ("eia.csv", "INDREVENUE", ["STATE", "MONTH", "RESSALES"]),
    "Tarragona": ("tarragona.csv", "SALES", ["LABOR.COSTS", "FIXED.ASSETS"]),
    "Forbes": ("forbes2000.csv", "profits", ["country", "category", "assets"]),
    "CPS": ("cps1988.csv", "wage", ["education", "experience", "ethnicity", "region", "parttime"]),
}
COLUMNS = {
    "KS": ("KS", 4),
    "worst_total_error": ("Worst total, %", 1),
    "rank_gap": ("Rank gap", 3),
    "S_pMSE_2way": ("Two-way S_pMSE", 1),
    "near": ("Near, %", 1),
    "repU": ("repU, %", 1),
    "near_rank": ("By rank, %", 0),
    "real_value": ("Real values, %", 1),
}


@dataclass(frozen=True)
class Peer:
    name: str

    def synthesize(self, table, target, keep, m, seed):
        table = table[[*keep, *target]]
        text = list(table.select_dtypes(exclude="number"))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            table.to_csv(path, index=False)
            job = {
                "peer": self.name,
                "path": str(path),
                "text": text,
                "keep": keep,
                "m": m,
                "seed": seed % 2**31,
            }
            command = [interpreter(self.name), HERE / "evidence_worker.py", json.dumps(job)]
            done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
            if done.returncode:
                raise RuntimeError(done.stderr.strip().splitlines()[-1])
            copies = pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])
        # synthpop-py returns single precision, which would split heaps and count against its KS unfairly.
        places = {name: decimals(table[name]) for name in table if name not in text}
        copies = copies.round({name: each for name, each in places.items() if each is not None})
        return [copy.reset_index(drop=True) for _, copy in copies.groupby(copies.index // len(table))]


def studies():
    partial, full = {}, {}
    for name, (file, target, keep) in TABLES.items():
        table = bs.read_table(DATA / file)[[*keep, target]]
        partial[name] = bs.Case(table, target, keep)
        full[name] = bs.Case(
            table, list(table), spec=Spec.of({"evaluation": {"keys": keep, "target": target}})
        )
    ours = {"GAMLSS": bs.Gamlss(), "CART": bs.Cart()}
    raw = {f"{name} raw": replace(method, raw=True) for name, method in ours.items()}
    peers = {name: Peer(name) for name in ("synthpop-py", "sdv") if installed(name)}
    keeping = {name: peer for name, peer in peers.items() if name != "sdv"}
    return {
        "partial": bs.Study(partial, ours | raw | keeping, replicates=3, m=5, seed=1),
        "full": bs.Study(full, {"Defaults": None, "CART": bs.Cart()} | peers, replicates=3, m=5, seed=1),
    }


def markdown(results):
    summary = results.summary[results.summary["measure"].isin(COLUMNS)]
    shown = [measure for measure in COLUMNS if measure in set(summary["measure"])]
    if "near" in shown:
        shown.remove("repU")  # with kept keys it is the same for every method
    lines = [
        ["Table", "Method", *(COLUMNS[measure][0] for measure in shown)],
        ["---"] * 2 + ["--:"] * len(shown),
    ]
    for arm, scores in summary.groupby(["table", "method"], sort=False):
        cells = {
            row.measure: f"{row.mean:,.{COLUMNS[row.measure][1]}f} ({row.mcse:,.{COLUMNS[row.measure][1]}f})"
            for row in scores.itertuples()
        }
        lines.append([*arm, *(cells.get(measure, "") for measure in shown)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    for name, study in studies().items():
        results = bs.run_study(study, Path(sys.argv[1]) / name)
        print(f"\n{name} synthesis\n\n{markdown(results)}")
        if len(results.failures):
            print(results.failures.to_string(index=False))

"""Runs other Python synthesisers, each in an environment of its own, since their names and versions clash.

The environments lie in ../peers beside the checkout, or in the folder named by BAYESSYNTH_PEERS:

    uv venv ../peers/synthpop-py
    uv pip install --python ../peers/synthpop-py synthpop-py
"""

import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent


def interpreter(name):
    folder = Path(os.environ.get("BAYESSYNTH_PEERS", HERE.parents[2] / "peers"))
    return folder / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def installed(name):
    return interpreter(name).exists()


def synthesize(name, table, seed, timeout=None):
    """One fully synthetic copy with the peer's defaults, and its seconds without imports and files."""
    text = list(table.select_dtypes(exclude="number"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.to_csv(path, index=False)
        command = [interpreter(name), HERE / "worker.py", name, path, str(seed), *text]
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
        if done.returncode:
            raise RuntimeError(f"{name} failed: {done.stderr.strip().splitlines()[-1]}")
        copy = pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])
    return copy[table.columns], float(done.stdout.split()[-1])

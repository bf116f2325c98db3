"""Runs inside a peer's environment: replaces a CSV file by a synthetic copy and prints the seconds.

python worker.py PEER FILE SEED TEXT_COLUMN...
"""

import sys
import time

import numpy as np
import pandas as pd


def synthpop_py():
    from synthpop import Synthesiser

    return lambda table, seed: Synthesiser(random_seed=seed).fit(table).generate()


def python_synthpop():
    from synthpop import CARTMethod, MissingDataHandler

    def synthesize(table, seed):
        np.random.seed(seed)  # noqa: NPY002 (the peer draws from NumPy's global generator)
        numbers = table.select_dtypes("number")
        kinds = {name: "numerical" if name in numbers else "categorical" for name in table}
        if table.isna().any(axis=None):
            gaps = MissingDataHandler()
            table = gaps.apply_imputation(table, gaps.detect_missingness(table))
        # Its own DataProcessor fails on ten or more levels, so categories are coded here.
        coded = {name: pd.factorize(table[name], sort=True) for name in table if name not in numbers}
        cart = CARTMethod(kinds, minibucket=5, random_state=seed)
        cart.fit(table.assign(**{name: codes for name, (codes, _) in coded.items()}))
        copy = cart.sample(len(table))
        return copy.assign(**{name: levels[copy[name].astype(int)] for name, (_, levels) in coded.items()})

    return synthesize


PEERS = {"synthpop-py": synthpop_py, "python-synthpop": python_synthpop}

if __name__ == "__main__":
    peer, path, seed, *text = sys.argv[1:]
    synthesize = PEERS[peer]()
    table = pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])
    start = time.perf_counter()
    copy = synthesize(table, int(seed))
    print(time.perf_counter() - start)
    copy.to_csv(path, index=False)

"""Runs in a peer's environment for evidence.py: replaces a CSV file by m copies, one below another."""

import json
import sys

import pandas as pd


def synthpop_py(table, keep, m, seed):
    from synthpop import Synthesiser
    from synthpop.methods.copy_synth import CopyMethod

    model = Synthesiser(random_seed=seed, special_syn_method={name: CopyMethod() for name in keep}).fit(table)
    return [model.generate(random_seed=seed + number) for number in range(m)]


def sdv(table, keep, m, seed):
    from sdv.metadata import Metadata
    from sdv.single_table import GaussianCopulaSynthesizer

    # Stated, since detection can take a place name for personal data and fill it with made-up text.
    numbers = table.select_dtypes("number")
    columns = {name: {"sdtype": "numerical" if name in numbers else "categorical"} for name in table}
    model = GaussianCopulaSynthesizer(Metadata.load_from_dict({"tables": {"table": {"columns": columns}}}))
    model.fit({"table": table})
    model._set_random_state(
        seed
    )  # it has no public seed, and would repeat the same copies in every replicate
    return [model.sample(len(table))["table"] for _ in range(m)]


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    real = pd.read_csv(
        job["path"], dtype=dict.fromkeys(job["text"], str), keep_default_na=False, na_values=[""]
    )
    copies = {"synthpop-py": synthpop_py, "sdv": sdv}[job["peer"]](real, job["keep"], job["m"], job["seed"])
    pd.concat(copies).to_csv(job["path"], index=False)

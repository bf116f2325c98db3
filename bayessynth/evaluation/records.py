"""The risk of each real record, worst first."""

import numpy as np
import pandas as pd

from bayessynth.evaluation.amounts import median_guess
from bayessynth.evaluation.risk import Intruder, Scores
from bayessynth.evaluation.setting import Release, Setting


def record_risks(setting: Setting, release: Release, target: str, scores: Scores) -> pd.DataFrame:
    """The records' keys and real values, under the original's index, then their risks in percent.

    A key that has the name of a measure keeps it, and the measure gets the suffix `_risk`.
    """
    intruder, copies = Intruder(setting, target), release.copies
    keys = intruder.keys(copies[0])[0]
    risks = pd.DataFrame({"row": np.arange(1, len(keys) + 1), "same_keys": np.bincount(keys)[keys]})
    for name in ("near", "own_value", "near_keys", "DCAP"):
        if name in scores:
            risks[name] = 100 * scores[name]
    size = -risks["same_keys"].to_numpy(float)
    if amounts := intruder.amounts:
        size = np.abs(amounts.values)
        risks.insert(1, "rank", pd.Series(amounts.values).rank(method="min", ascending=False).astype("Int64"))
        by_rank = [amounts.error(amounts.by_rank(setting.amounts(copy, target))) for copy in copies]
        risks["rank_error"] = 100 * np.median(by_rank, axis=0)
        if release.aligned:
            risks["pooled_error"] = 100 * amounts.error(median_guess(intruder.draws(copies)))
    exposure = risks["near" if release.aligned else "near_keys"].fillna(-1)
    order = np.lexsort([-np.nan_to_num(size), -exposure.to_numpy()])
    real = setting.frame[[*setting.keys, target]].reset_index(drop=True)
    risks = risks.rename(columns={name: f"{name}_risk" for name in real})
    return real.join(risks).set_axis(setting.frame.index).iloc[order]

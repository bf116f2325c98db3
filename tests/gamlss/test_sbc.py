import runpy
from pathlib import Path

import numpy as np
import pandas as pd


def test_the_truth_lies_inside_most_posteriors_of_a_short_calibration_run():
    sbc = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "sbc.py"))
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"x": rng.uniform(-2, 2, 100), "g": pd.Categorical(rng.choice(list("abcde"), 100))})
    design = sbc["build_design"](sbc["ST3"], sbc["FORMULAS"], X, sbc["CENTRE_AND_SPREAD"], {})
    ranks = np.array([sbc["replicate"](design, X, each)[0] for each in rng.spawn(10)])
    assert 0.8 < np.mean((ranks >= 5) & (ranks < 95)) < 0.98

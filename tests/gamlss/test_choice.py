import logging

import numpy as np
import pandas as pd
import pytest

import bayessynth as bs
from bayessynth.gamlss import choice

SIMPLE = {"mu": "x", "sigma": "1", "nu": "1", "tau": "1"}


def test_auto_finds_the_family_says_so_and_saves_the_ranking(tmp_path, caplog):
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    table = pd.DataFrame({"x": x, "y": np.exp(5 + 0.3 * x + 0.15 * rng.standard_t(3, 400))})
    with caplog.at_level(logging.INFO, "bayessynth"):
        fitted = bs.fit(table, {"y": bs.Gamlss(family="auto", **SIMPLE)}, keep=["x"], seed=1)
    model = fitted.columns["y"].gamlss
    ranking = model.choice.table
    assert ranking.index[0].split()[0] == model.family
    assert ranking.loc["TF on log", "behind"] <= ranking.loc["TF on log", "behind_se"]
    assert (ranking["behind"] > 2 * ranking["behind_se"])[["NO on log", "ST3"]].all()
    assert model.choice.summary in caplog.text
    assert model.choice.summary in str(model)
    fitted.save(tmp_path / "fit.bayessynth")
    loaded = bs.load(tmp_path / "fit.bayessynth")
    assert loaded.columns["y"].gamlss.choice.table.equals(ranking)
    assert loaded.sample(seed=1)[0].equals(fitted.sample(seed=1)[0])


def test_counts_choose_nbi_on_a_sample_and_fit_it_to_all_rows(monkeypatch):
    monkeypatch.setattr(choice, "MOST_ROWS", 300)
    monkeypatch.setattr(choice, "ON_ANY_SCALE", ("NO",))
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"x": rng.normal(size=500)})
    y = pd.Series(rng.negative_binomial(2, 2 / (2 + np.exp(0.5 + X["x"]))), dtype=float, name="y")
    fitted = bs.Gamlss(family="auto", **SIMPLE).fit(y, X, rng)
    assert (fitted.family, fitted.choice.rows, len(fitted.observed.y)) == ("NBI", 300, 500)


def test_what_cannot_be_compared_is_refused():
    rng = np.random.default_rng(1)
    X, y = pd.DataFrame({"x": rng.normal(size=50)}), pd.Series(rng.normal(size=50), name="y")
    fits = {str(n): bs.Gamlss(family="NO").fit(y[:n], X[:n], rng) for n in (40, 50)}
    with pytest.raises(bs.BayessynthError, match="different rows"):
        choice.rank_fits(fits)
    with pytest.raises(bs.BayessynthError, match=r"No family could be fitted.*logarithm"):
        bs.Gamlss(family="auto", transform="log").fit(y, X, rng)
    with pytest.raises(bs.BayessynthError, match="prior"):
        bs.Gamlss(family="auto", mu="x", priors={"mu": {"x": 1}})

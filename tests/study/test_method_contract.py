"""What every method owes the loop. To check a method of your own, add it to METHODS."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessynth as bs
from bayessynth.method import FittedMethod, Method

N = 400


def method_from_the_manual():
    page = (Path(__file__).parents[2] / "docs" / "study.md").read_text(encoding="utf-8")
    (block,) = (each for each in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "def draw" in each)
    names = {"__name__": __name__}
    exec(block, names)
    return names["Residuals"]()


METHODS = {
    "gamlss": bs.Gamlss,
    "cart": bs.Cart,
    "raw cart": lambda: bs.Cart(raw=True),
    "proper cart": lambda: bs.Cart(proper=True),
    "the manual's": method_from_the_manual,
}


def rng(seed=0):
    return np.random.default_rng(seed)


def data(seed):
    draw = rng(seed)
    X = pd.DataFrame({"size": draw.normal(size=N), "group": pd.Categorical(draw.choice(list("abc"), N))})
    y = pd.Series(np.exp(5 + X["size"] + (X.group == "b") + 0.3 * draw.normal(size=N)), name="y")
    X.loc[:9, "size"] = np.nan
    return y, X


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return METHODS[request.param]()


@pytest.fixture(scope="module")
def fitted(method):
    y, X = data(1)
    fitted = method.fit(y, X, rng())
    assert y.equals(data(1)[0])
    assert X.equals(data(1)[1])
    return fitted


def test_it_satisfies_the_protocols(method, fitted):
    assert isinstance(method, Method)
    assert isinstance(fitted, FittedMethod)


def test_draws_for_new_rows_follow_the_truth(fitted):
    y, X = data(2)
    drawn = fitted.draw(X, rng())
    assert drawn.shape == (N,)
    assert stats.ks_2samp(drawn, y).statistic < 0.12
    assert stats.spearmanr(drawn, y).statistic > 0.75


def test_all_randomness_comes_from_the_generator(method, fitted):
    y, X = data(1)
    np.testing.assert_array_equal(fitted.draw(X, rng()), method.fit(y, X, rng()).draw(X, rng()))
    assert (fitted.draw(X, rng(1)) != fitted.draw(X, rng(2))).mean() > 0.5


def test_levels_are_matched_by_label_and_a_new_one_is_no_error(fitted):
    _, X = data(2)
    reordered = X.assign(group=X.group.cat.reorder_categories(list("cab")))
    np.testing.assert_array_equal(fitted.draw(X, rng()), fitted.draw(reordered, rng()))
    assert np.isfinite(fitted.draw(X.head(1).assign(group=pd.Categorical(["new"])), rng())).all()


def test_it_needs_no_predictors_and_heeds_weights(method):
    y, X = data(1)
    weights = np.where(y > y.median(), 1.8, 0.2)
    drawn = method.fit(y, X[[]], rng(), weights=weights).draw(X[[]], rng())
    assert (drawn > y.median()).mean() == pytest.approx(0.9, abs=0.1)


def test_it_runs_in_the_loop(method):
    y, X = data(1)
    first, second = bs.synthesize(X.assign(y=y), {"y": method}, keep=list(X), m=2, seed=1)
    assert first.y.notna().all()
    assert not first.y.equals(second.y)

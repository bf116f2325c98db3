import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

import bayessynth as bs
from bayessynth.cart.leaves import Donors, Smoothed
from bayessynth.cart.tree import Features, Tree


def firms(n, seed=0):
    rng = np.random.default_rng(seed)
    size = rng.lognormal(2, 1, n)
    sector = rng.choice(list("abcdef"), n)
    revenue = np.round(size * 1000 * rng.lognormal((sector == "a") * 1.0, 0.4), 2)
    return pd.DataFrame({"size": size, "sector": sector, "revenue": revenue})


def test_a_tree_cuts_the_rows_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 3)), columns=list("abc"))
    y = (X["a"] + np.sin(3 * X["b"]) + rng.normal(size=500)).to_numpy()
    features = Features.of(X, dict.fromkeys(X))
    ours = Tree.grow(features, y, np.ones(500), 20, 0).apply(features)
    theirs = DecisionTreeRegressor(min_samples_leaf=20).fit(X, y).apply(X)
    assert (pd.factorize(ours)[0] == pd.factorize(theirs)[0]).all()


def test_neighbouring_large_predictors_and_missing_ones_can_be_split():
    x = np.tile([2.0**40, 2.0**40 + 1, np.nan], 40)
    y = pd.Series(np.tile([1.0, 2.0, 3.0], 40))
    X, rng = pd.DataFrame({"x": x}), np.random.default_rng(0)
    assert (bs.Cart(raw=True).fit(y, X, rng).draw(X, rng) == y).all()


def test_donors_are_drawn_in_proportion_to_their_weights():
    donors = Donors.fill(np.array([3, 3, 1, 1]), np.array([20.0, 10, 5, 6]), np.array([3.0, 1, 1, 1]))
    drawn = donors.quantile(np.array([3, 3, 3, 3, 1, 1]), np.array([0, 0.24, 0.26, 1, 0, 1]))
    assert drawn.tolist() == [10, 10, 20, 20, 5, 6]


def test_a_large_smooth_leaf_keeps_two_modes():
    rng = np.random.default_rng(0)
    values = rng.normal(rng.choice([-3, 3], 4000), 1)
    leaf = np.zeros(4000, np.intp)
    drawn = Smoothed.fill(leaf, values, np.ones(4000)).quantile(leaf, rng.random(4000))
    assert stats.kstest(drawn, lambda x: (stats.norm.cdf(x, -3) + stats.norm.cdf(x, 3)) / 2).statistic < 0.03


def test_raw_cart_gives_real_values_and_the_default_gives_none():
    table = firms(1000)
    fitted = bs.fit(table, {"revenue": bs.Cart()}, keep=["size", "sector"], seed=1)
    assert fitted.as_raw().sample(seed=1)[0]["revenue"].isin(table["revenue"]).all()
    assert fitted.sample(seed=1)[0]["revenue"].isin(table["revenue"]).mean() < 0.003


@pytest.mark.parametrize(("raw", "least", "most"), [(False, -0.01, 0.01), (True, 0.1, 1)])
def test_being_in_the_fit_gives_no_better_guess(raw, least, most):
    table = firms(6000)
    inside = np.arange(6000) < 3000
    fitted = bs.fit(table[inside], {"revenue": bs.Cart(raw=raw)}, keep=["size", "sector"], seed=1)
    shuffled = table.sample(frac=1, random_state=0)  # a fold that followed the position would now leak
    copies = fitted.sample(20, seed=2, given=shuffled)
    near = sum((copy["revenue"] / table["revenue"] - 1).abs() < 0.05 for copy in copies) / 20
    assert least < near[inside].mean() - near[~inside].mean() < most


def test_a_later_column_does_not_find_its_own_record_through_kept_ones():
    table = firms(4000)
    table["cost"] = table["size"] * np.random.default_rng(1).lognormal(0, 1, 4000)
    inside = np.arange(4000) < 2000
    fitted = bs.fit(table[inside], dict.fromkeys(["revenue", "cost"], bs.Cart()), keep=["size"], seed=1)
    near = (
        sum((c["cost"] / table["cost"] - 1).abs() < 0.1 for c in fitted.sample(20, seed=2, given=table)) / 20
    )
    assert abs(near[inside].mean() - near[~inside].mean()) < 0.01


def test_a_code_with_300_levels_as_predictor_and_as_target():
    rng = np.random.default_rng(0)
    code = rng.integers(300, size=6000)
    group = rng.permutation(300) % 7
    table = pd.DataFrame(
        {"code": [f"c{each}" for each in code], "group": [f"g{group[each]}" for each in code]}
    )
    truth = table.drop_duplicates().set_index("code")["group"]
    for target, kept in (("group", "code"), ("code", "group")):
        [copy] = bs.synthesize(table, [target], keep=[kept], seed=1)
        assert (copy["code"].map(truth) == copy["group"]).mean() > 0.97
        assert copy["code"].nunique() > 290


def test_a_rare_class_keeps_its_dependence():
    rng = np.random.default_rng(0)
    x = rng.random(5000)
    table = pd.DataFrame({"x": x, "y": np.where((x > 0.9) & (rng.random(5000) < 0.15), "rare", "common")})
    [copy] = bs.synthesize(table, ["y"], keep=["x"], seed=1)
    rare = copy["y"] == "rare"
    assert abs(rare.sum() - (table["y"] == "rare").sum()) <= 3
    assert (copy.loc[rare, "x"] > 0.89).all()


def test_proper_copies_vary_as_samples_do():
    table = pd.DataFrame({"y": np.random.default_rng(0).normal(100, 10, 400)})

    def spread(**settings):
        return np.std(
            [c["y"].mean() for c in bs.synthesize(table, {"y": bs.Cart(**settings)}, m=200, seed=1)]
        )

    error = 10 / np.sqrt(400)
    assert spread(raw=True) == pytest.approx(error, rel=0.2)
    assert spread(raw=True, proper=True) == pytest.approx(np.sqrt(2) * error, rel=0.2)
    assert spread(proper=True) == pytest.approx(error, rel=0.2)  # stratified, so the bootstrap's part alone


def test_small_levels_keep_the_class_that_follows_from_them():
    code = np.repeat(np.arange(200), 6)
    table = pd.DataFrame(
        {"code": [f"c{each}" for each in code], "section": [f"s{each % 9}" for each in code]}
    )
    [copy] = bs.synthesize(table, ["section"], keep=["code"], seed=1)
    assert (copy["section"] == table["section"]).all()

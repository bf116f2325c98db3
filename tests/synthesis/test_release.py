"""What the default draw promises for one column, by either method."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessynth as bs

KEEP = ["sector", "employees"]
both_methods = pytest.mark.parametrize("method", [bs.Gamlss, bs.Cart])


def firms(n=1200, seed=0):
    rng = np.random.default_rng(seed)
    employees = np.ceil(rng.lognormal(1.5, 1.1, n)).astype(int)
    sector = rng.choice(list("abcde"), n)
    revenue = np.round(2000 * employees * np.exp((sector == "a") + 0.5 * rng.standard_t(6, n)), 2)
    return pd.DataFrame({"sector": sector, "employees": employees, "revenue": revenue})


def revenues(table, method, m=20, **options):
    copies = bs.fit(table, {"revenue": method}, keep=KEEP, seed=1).sample(m, seed=2, **options)
    return np.array([copy["revenue"].to_numpy(float) for copy in copies])


@both_methods
def test_a_release_is_faithful_and_holds_no_real_amount(method):
    table = firms()
    real, drawn = table["revenue"].to_numpy(), revenues(table, method(), m=100)
    assert max(stats.ks_2samp(copy, real, method="asymp").statistic for copy in drawn[:10]) < 0.015
    assert np.abs(drawn.sum(axis=1) / real.sum() - 1).max() < 0.1
    assert np.isin(drawn, real).mean() < 0.002
    assert not np.isin([real.min(), real.max()], drawn).any()
    assert (np.round(drawn, 2) == drawn).all()
    ties = [stats.spearmanr(each, table["employees"]).statistic for each in (real, *drawn[:20])]
    assert np.mean(ties[1:]) == pytest.approx(ties[0], abs=0.02)


@both_methods
def test_a_giant_does_not_show_in_the_release(method):
    table = firms()
    giant = table.assign(
        revenue=table["revenue"].mask(lambda each: each == each.max(), lambda each: each * 100)
    )
    before, after = (np.median(revenues(each, method()).max(axis=1)) for each in (table, giant))
    assert after == pytest.approx(before, rel=0.25)
    assert "Protection wins" in str(bs.fit(giant, {"revenue": bs.Cart()}, keep=KEEP, seed=1))


@both_methods
def test_given_rows_keep_their_own_level(method):
    table = firms(3000)
    largest = table.nlargest(300, "employees")
    drawn = revenues(table, method(), given=largest[KEEP])
    assert drawn.sum(axis=1).mean() == pytest.approx(largest["revenue"].sum(), rel=0.15)


@both_methods
def test_mostly_zeros_with_a_long_tail(method):
    table = firms(4000)
    chance = np.where(table["sector"] == "b", 0.004, 0.137)
    table["revenue"] *= np.random.default_rng(1).random(4000) < chance
    real, drawn = table["revenue"].to_numpy(), revenues(table, method())
    assert (real == 0).mean() == pytest.approx(0.89, abs=0.01)
    assert np.abs((drawn == 0).mean(axis=1) - (real == 0).mean()).max() < 0.002
    assert np.quantile(drawn, 0.995) == pytest.approx(np.quantile(real, 0.995), rel=0.15)
    quiet = drawn[:, table["sector"] == "b"]
    assert (quiet == 0).mean() > 0.97
    assert quiet.max() < 3 * real.max()


@both_methods
def test_states_depend_on_covariates_and_few_negatives_are_not_copied(method):
    table = firms(2000)
    rng = np.random.default_rng(1)
    table.loc[(table["sector"] == "c") & (rng.random(2000) < 0.5), "revenue"] = np.nan
    table.loc[(table["sector"] == "d") & (rng.random(2000) < 0.5), "revenue"] = -8
    losses = table.index[table["sector"] == "e"][:4]
    table.loc[losses, "revenue"] *= -1
    drawn = revenues(table, method(codes=[-8]))
    assert np.isnan(drawn[:, table["sector"] == "c"]).mean() == pytest.approx(0.5, abs=0.06)
    assert np.isnan(drawn[:, table["sector"] != "c"]).mean() < 0.005
    assert (drawn[:, table["sector"] == "d"] == -8).mean() == pytest.approx(0.5, abs=0.06)
    negatives = drawn[(drawn < 0) & (drawn != -8)]
    assert 2 <= len(negatives) / 20 <= 6
    assert not np.isin(negatives, table["revenue"]).any()


@both_methods
def test_heaps_survive(method):
    table = firms()
    table.loc[table["revenue"].between(5000, 8000), "revenue"] = 6000  # large enough to be a state
    table.loc[table["revenue"].between(20_000, 22_000), "revenue"] = 21_000  # left to calibration
    drawn = revenues(table, method(), m=3)
    for heap in (6000, 21_000):
        assert (drawn == heap).sum() / 3 == pytest.approx((table["revenue"] == heap).sum(), abs=2)


@both_methods
def test_the_dial_caps_every_records_chance_of_a_near_match(method):
    table = firms(600)
    table["revenue"] = np.round(
        1000 * table["employees"] * np.random.default_rng(1).lognormal(0, 0.1, 600), 2
    )
    real = table["revenue"].to_numpy()
    free, held = (
        np.abs(revenues(table, method(max_near=cap), m=200) / real - 1) < 0.05 for cap in (None, 0.05)
    )
    assert free.mean() > 0.15
    assert held.mean() < 0.052
    assert held.sum(axis=0).max() <= stats.binom.ppf(1 - 1e-5, 200, 0.05)


def test_without_calibration_draws_stay_bounded_even_far_outside_the_data():
    table = firms()
    far = pd.DataFrame({"sector": ["a", "unseen", None], "employees": [10**9, 0, np.nan]})
    for method in (bs.Gamlss(calibrate=False), bs.Gamlss()):
        drawn = revenues(table, method, m=50, given=far)
        assert ((drawn > 0) & (drawn < 5 * table["revenue"].max())).all()


def test_auto_transform_says_what_it_chose():
    table = firms()
    level = table.assign(revenue=np.random.default_rng(0).normal(1, 3, len(table)))
    for each, scale in ((table, "log"), (level, "none")):
        assert f"chose {scale!r}" in str(bs.fit(each, {"revenue": bs.Cart()}, keep=KEEP, seed=1))


def test_the_published_gamlss_drops_and_counts_non_positive_rows():
    table = firms(400)
    table.loc[:2, "revenue"] = [0, -5, -7]
    method = bs.Gamlss(raw=True, transform="log", nonpositive="drop")
    fitted = bs.fit(table, {"revenue": method}, keep=KEEP, seed=1)
    assert "3 rows with a non-positive value" in str(fitted)
    assert all((copy["revenue"] > 0).all() for copy in fitted.sample(5, seed=1))


def test_raw_draws_come_from_the_same_posterior():
    fitted = bs.fit(firms(400), {"revenue": bs.Gamlss()}, keep=KEEP, seed=1)
    raw = fitted.as_raw()
    assert (raw.raw, fitted.raw) == (True, False)
    assert raw.columns["revenue"].posterior is fitted.columns["revenue"].posterior


def test_identifiers_and_tiny_levels_predict_nothing():
    table = firms(600).assign(name=[f"firm {number}" for number in range(600)])
    table.loc[:1, ["sector", "revenue"]] = "lonely", 9e8
    table.loc[2:3, "sector"] = "alone", "single"
    fitted = bs.fit(table, {"revenue": bs.Gamlss()}, keep=["name", *KEEP], seed=1)
    terms = " ".join(fitted.columns["revenue"].coefficients["term"])
    assert "sector" in terms
    assert not any(word in terms for word in ("name", "lonely", "alone", "single"))


@pytest.mark.parametrize(
    "method", [bs.Gamlss(mu="sector", sigma="1", nu="1", tau="1"), bs.Cart(min_leaf=300)]
)
def test_rank_correlations_survive_a_model_that_flattens_them(method):
    table = firms()
    real = stats.spearmanr(table["revenue"], table["employees"]).statistic
    for options in ({}, {"given": table}):
        ties = [
            stats.spearmanr(copy, table["employees"]).statistic for copy in revenues(table, method, **options)
        ]
        assert np.mean(ties) == pytest.approx(real, abs=0.04)


def test_a_rounding_grid_stays_in_the_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    table = pd.DataFrame({"x": x, "sales": 1000 * np.ceil(np.exp(2 + 0.5 * x + rng.normal(0, 0.5, 3000)))})
    fitted = bs.fit(table, {"sales": bs.Gamlss(mu="x", sigma="1", nu="1", tau="1")}, keep=["x"], seed=1)
    slope = fitted.columns["sales"].coefficients.query("parameter == 'mu' and term == 'x'")["mean"].item()
    assert slope == pytest.approx(np.polyfit(x, np.log(table["sales"]), 1)[0], abs=0.02)
    [copy] = fitted.sample(seed=1)
    assert stats.ks_2samp(copy["sales"], table["sales"], method="asymp").statistic < 0.01

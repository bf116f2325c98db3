import numpy as np
import pandas as pd
import pytest

import bayessynth as bs
from bayessynth.synthesis.identifiers import periods_of

MONTHS = [f"sales_m{month:02}" for month in range(1, 13)]


def wide(n=1000, seed=0):
    """A level, a season, a slow drift, passing noise, repeats, and firms that enter and leave."""
    rng = np.random.default_rng(seed)
    employees = np.ceil(rng.lognormal(1.5, 1, n))
    level = np.log(employees * 2000) + rng.normal(0, 0.7, n)
    season = 0.3 * (np.arange(12) == 11)
    logs = (
        level[:, None] + season + rng.normal(0, 0.05, (n, 12)).cumsum(axis=1) + rng.normal(0, 0.12, (n, 12))
    )
    values = np.exp(logs).round(2)
    for month in range(1, 12):
        values[:, month] = np.where(rng.random(n) < 0.08, values[:, month - 1], values[:, month])
    edge = rng.integers(1, 12, n)[:, None]
    fate = rng.choice(3, n, p=[0.8, 0.1, 0.1])[:, None]
    values[((fate == 1) & (np.arange(12) < edge)) | ((fate == 2) & (np.arange(12) >= edge))] = np.nan
    return pd.DataFrame(values, columns=MONTHS).assign(firm=np.arange(n) + 100, employees=employees)


def profile(table):
    logs = np.log(table[MONTHS])
    changes, correlations = logs.diff(axis=1).stack().dropna(), logs.corr().to_numpy()
    return pd.Series({
        "change": changes.abs().median(),
        "lag 1": np.diag(correlations, 1).mean(),
        "lag 11": correlations[0, 11],
        "repeats": (changes == 0).mean(),
        "december": (logs[MONTHS[11]] - logs[MONTHS[10]]).median(),
        "complete": logs.notna().all(axis=1).mean(),
        "entries and exits": logs.isna().astype(int).diff(axis=1).abs().sum(axis=1).mean(),
    })  # fmt: skip


def assert_alike(copies, real):
    ours, truth = sum(map(profile, copies)) / len(copies), profile(real)
    sizes = ["change", "december"]
    assert ours[sizes].to_numpy() == pytest.approx(truth[sizes].to_numpy(), rel=0.15)
    assert (ours - truth).drop(sizes).abs().max() < 0.02, ours - truth
    assert ours["repeats"] == pytest.approx(truth["repeats"], abs=0.01)


@pytest.mark.parametrize("method", [bs.Gamlss, bs.Cart])
def test_a_wide_panel_keeps_level_season_change_repeats_and_gaps(method):
    real = wide()
    fitted = bs.fit(real, {"sales_m*": method()}, keep=["employees"], seed=1)
    assert len(fitted.gamlss) == (2 if method is bs.Gamlss else 0)
    assert_alike(fitted.sample(4, seed=1), real)
    assert_alike(fitted.sample(4, seed=1, given=real), real)


def test_a_long_panel_does_too_and_replaces_its_identifiers():
    real = wide()
    long = real.melt(["firm", "employees"], var_name="month", value_name="sales").sample(
        frac=1, random_state=0
    )
    copies = bs.synthesize(
        long, {"sales": bs.Cart()}, keep=["firm", "employees"], unit="firm", period="month", m=4, seed=1
    )
    assert not copies[0]["firm"].isin(real["firm"]).any()
    assert (copies[0].groupby("firm")["employees"].nunique() == 1).all()
    assert_alike([copy.pivot_table("sales", "firm", "month") for copy in copies], real)


def test_a_path_does_not_use_the_firms_own_level():
    real = wide(3000).dropna()
    inside = np.arange(len(real)) % 2 == 0
    fitted = bs.fit(real[inside], {"sales_m*": bs.Cart()}, keep=["employees"], seed=1)
    errors = [
        copy[MONTHS].mean(axis=1) / real[MONTHS].mean(axis=1) - 1
        for copy in fitted.sample(10, seed=1, given=real)
    ]
    near = (np.abs(errors) < 0.05).mean(axis=0)
    assert abs(near[inside].mean() - near[~inside].mean()) < 0.01


def test_a_category_stays_with_its_unit():
    rng = np.random.default_rng(0)
    long = pd.DataFrame({
        "firm": np.repeat(np.arange(300), 4),
        "year": np.tile(np.arange(2020, 2024), 300),
        "sector": np.repeat(rng.choice(list("abcdefgh"), 300), 4),
    })  # fmt: skip
    [copy] = bs.synthesize(long, ["sector"], unit="firm", period="year", seed=1)
    assert (copy.groupby("firm")["sector"].nunique() == 1).all()
    assert copy["sector"].value_counts().to_dict() == long["sector"].value_counts().to_dict()
    with pytest.raises(bs.BayessynthError, match="Row 1201 repeats a unit"):
        bs.fit(pd.concat([long, long[:1]]), ["sector"], unit="firm", period="year")


def test_numbered_columns_that_are_unrelated_are_no_panel():
    table = pd.DataFrame(np.random.default_rng(0).lognormal(5, 1, (200, 3)), columns=["x1", "x2", "x3"])
    assert len(bs.fit(table, {"x*": bs.Cart()}, seed=1).steps) == 3


def skeleton(firms, periods):
    return pd.DataFrame({"firm": np.repeat(np.arange(firms), len(periods)), "period": list(periods) * firms})


def test_one_firms_repeated_amount_is_no_heap():
    long = skeleton(200, range(12))
    long["fee"] = np.where(long["firm"] == 7, 48213.77, 0)
    copies = bs.synthesize(long, {"fee": bs.Cart()}, unit="firm", period="period", m=3, seed=1)
    assert all((copy["fee"] == 0).all() for copy in copies)


def test_a_firms_other_months_do_not_teach_its_tree():
    rng, long = np.random.default_rng(0), skeleton(300, range(12))
    long["noise"] = rng.random(300)[long["firm"]]
    long["late"] = rng.random(3600) < rng.choice([0.1, 0.9], 300)[long["firm"]]
    copies = bs.synthesize(long, ["late"], keep=["noise"], unit="firm", period="period", m=5, seed=1)
    shares = [each["late"].groupby(long["firm"]).mean() for each in (long, pd.concat(copies))]
    assert abs(shares[0].corr(shares[1])) < 0.15


def test_a_second_identifier_is_replaced_too():
    long = skeleton(200, range(6))
    long = long.assign(vat="LT" + long["firm"].astype(str), late=long["firm"] % 2 == 0)
    [copy] = bs.synthesize(long, ["vat", "late"], unit="firm", period="period", seed=1)
    assert not copy["vat"].isin(long["vat"]).any()
    assert (copy.groupby("firm")["vat"].nunique() == 1).all()


@pytest.mark.parametrize(
    "periods",
    [
        ("Nov 2020", "December 2020", "Jan 2021"),
        ("Nov-20", "Dec-20", "Jan-21"),
        ("Q3 2020", "Q4 2020", "Q1 2021"),
        ("30/11/2020", "01/12/2020", "01/01/2021"),
        ("2020M9", "2020M10", "2021M1"),
    ],
)
def test_text_periods_are_put_in_order_of_time(periods):
    assert periods_of(pd.Series(periods[::-1])) == periods


def test_the_dial_keeps_a_panels_later_totals():
    real = wide(400)
    for copy in bs.synthesize(real, {"sales_m*": bs.Cart(max_near=0.05)}, keep=["employees"], m=3, seed=1):
        assert copy[MONTHS[11]].sum() == pytest.approx(real[MONTHS[11]].sum(), rel=0.15)


def test_raw_untransformed_draws_below_zero_do_not_become_gaps():
    real = wide(200).dropna()
    method = bs.Gamlss(mu="1", sigma="1", family="NO", transform="none", raw=True)
    [copy] = bs.synthesize(real, dict.fromkeys(MONTHS[:3], method), keep=["employees"], seed=1)
    assert (copy[MONTHS[0]] < 0).any()
    assert copy.notna().all(axis=None)

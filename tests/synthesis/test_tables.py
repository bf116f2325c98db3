"""Whole tables: types, many columns, weights and sweeps."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import bayessynth as bs


def by_cart(table, **options):
    kept = options.get("keep", ())
    return bs.synthesize(table, {name: bs.Cart() for name in table if name not in kept}, seed=1, **options)


@pytest.fixture(scope="module")
def mixed():
    rng, n = np.random.default_rng(0), 600
    level = rng.integers(3, size=n)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=n) + 400 * level, "D")
    gaps = rng.random(n) < 0.2
    return pd.DataFrame({
        "grade": pd.Categorical.from_codes(level, ["low", "middle", "high"], ordered=True),
        "exporter": level + rng.random(n) > 1.5,
        "audited": pd.array(level > 0, "boolean").copy(),
        "region": pd.Series(rng.choice(["NA", "LT", "(missing)"], n)).mask(gaps),
        "founded": days.where(~gaps),
        "filed": days.tz_localize("Europe/Vilnius") + pd.to_timedelta(rng.integers(86400, size=n), "s"),
        "closed": days.date,
        "staff": pd.array(rng.poisson(3 + 10 * level), "Int16"),
        "share": rng.random(n).round(3).astype("float32"),
        "assets": np.where(level == 0, 2**60 + 1, rng.integers(2**58, 2**62, n)),
        "constant": 4,
        "refused": np.where(gaps, -7, np.nan),
    })  # fmt: skip


def test_every_kind_of_column_comes_back_in_its_own_type(mixed):
    [copy] = by_cart(mixed, rows=900)
    assert len(copy) == 900
    pd.testing.assert_series_equal(copy.dtypes, mixed.dtypes)
    assert copy.isna().mean().to_numpy() == pytest.approx(mixed.isna().mean().to_numpy(), abs=0.01)
    assert set(copy["region"].dropna()) == {"NA", "LT", "(missing)"}
    assert isinstance(copy["closed"][0], datetime.date)
    assert (copy["founded"].dropna().dt.normalize() == copy["founded"].dropna()).all()
    assert (copy["constant"] == 4).all()
    assert set(copy["refused"].dropna()) == {-7}
    assert (copy["assets"] == 2**60 + 1).mean() == pytest.approx((mixed["grade"] == "low").mean(), abs=0.01)
    assert (copy["audited"] == (copy["grade"] > "low")).mean() > 0.98
    assert (copy["founded"].isna() == copy["region"].isna()).mean() > 0.98
    assert copy.groupby("grade")["founded"].mean().is_monotonic_increasing


def test_raw_donors_keep_every_digit(mixed):
    [copy] = bs.synthesize(mixed, {"assets": bs.Cart(raw=True)}, keep=["grade"], seed=1)
    assert set(copy["assets"]) <= set(mixed["assets"])


def test_kept_columns_are_untouched_and_others_are_left_out(mixed):
    table = mixed.iloc[::-2]
    fitted = bs.fit(table, ["staff"], keep=["assets", "filed"], seed=1)
    [copy] = fitted.sample(seed=1)
    assert list(copy) == ["filed", "staff", "assets"]
    pd.testing.assert_frame_equal(copy[["assets", "filed"]], table[["assets", "filed"]])
    assert "Left out: grade, exporter" in str(fitted)


def test_identifiers_never_come_back(mixed):
    table = mixed[["grade", "staff"]].assign(
        firm_id=np.arange(5000, 5600), name=[f"n{i}" for i in range(600)]
    )
    [copy] = bs.synthesize(table, list(table), seed=1)
    for name in ("firm_id", "name"):
        assert copy[name].is_unique
        assert not copy[name].isin(table[name]).any()
    [copy] = bs.synthesize(table.set_index("firm_id"), ["staff"], keep=["grade"], seed=1)
    assert copy.index.equals(pd.RangeIndex(600))


def test_a_seed_repeats_and_copies_differ(mixed):
    first, second = by_cart(mixed, m=2)
    pd.testing.assert_frame_equal(first, by_cart(mixed)[0])
    assert not first.equals(second)


def test_305_small_integer_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(4, size=(150, 305)), columns=[f"v{i}" for i in range(305)])
    [copy] = by_cart(table)
    assert (copy.mean() - table.mean()).abs().max() < 0.1


@pytest.mark.parametrize("keep", [["weight"], []])
def test_weighted_totals_survive(keep):
    rng = np.random.default_rng(0)
    income = rng.lognormal(10, 0.8, 1500)
    table = pd.DataFrame({"income": income, "weight": 1e6 / income * rng.lognormal(0, 0.5, 1500)})
    copies = by_cart(table, keep=keep, weights="weight", m=10)
    total = np.mean([copy["income"] @ copy["weight"] for copy in copies])
    assert total == pytest.approx(table["income"] @ table["weight"], rel=0.02)
    # Without its weights a fully synthetic file stands for the population.
    [plain] = bs.synthesize(table, {"income": bs.Cart()}, weights="weight", seed=1)
    assert plain["income"].mean() == pytest.approx(np.average(income, weights=table["weight"]), rel=0.02)


def test_sweeps_keep_the_joint_distribution_and_trace_it():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=1500)
    table = pd.DataFrame({name: shared + rng.normal(0, 0.5, 1500) for name in "ab"})
    methods = {"a": bs.Cart(predictors=["b"]), "b": bs.Cart(predictors=[])}
    with pytest.raises(bs.BayessynthError, match="b cannot predict a"):
        bs.fit(table, methods)
    copies = bs.synthesize(table, dict.fromkeys("ab", bs.Cart()), sweeps=4, seed=1)
    assert copies[0]["a"].corr(copies[0]["b"]) == pytest.approx(0.8, abs=0.05)
    assert copies.trace["sweep"].unique().tolist() == [1, 2, 3, 4]
    assert copies.trace.query("sweep == 4")["stable"].all()


def test_rules_hold_through_the_loop():
    rng = np.random.default_rng(0)
    parts = pd.DataFrame(rng.lognormal(6, 1, (500, 2)).round(2), columns=["home", "export"])
    table = parts.assign(trades=rng.choice(["yes", "no"], 500))
    table.loc[table["trades"] == "no", "export"] = 0
    table = table.assign(total=table["home"] + table["export"])[["total", "export", "home", "trades"]]
    rules = ["total = home + export", 'if trades == "no" then export = 0', "home <= 3000"]
    for sweeps in (1, 2):
        for copy in by_cart(table, rules=rules, m=2, sweeps=sweeps):
            assert np.allclose(copy["total"], copy["home"] + copy["export"], rtol=0, atol=1e-6)
            assert ((copy["export"] == 0) == (copy["trades"] == "no")).all()
            assert copy["home"].max() <= 3000


@pytest.mark.parametrize("columns", [6, 10])
def test_full_synthesis_does_not_hand_back_unique_rows(real_table, columns):
    table = real_table("sd2011.csv").iloc[:, :columns].sample(frac=1, random_state=0)
    halves, excess = (table[:2500], table[2500:]), []
    for fitted, holdout in (halves, halves[::-1]):
        copies = [pd.util.hash_pandas_object(copy, index=False) for copy in by_cart(fitted, m=5)]
        uniques = [
            pd.util.hash_pandas_object(half.drop_duplicates(keep=False), index=False)
            for half in (fitted, holdout)
        ]
        inside, outside = (np.mean([rows.isin(copy).mean() for copy in copies]) for rows in uniques)
        excess.append(inside - outside)
    assert np.mean(excess) <= 0.02


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"methods": ["staf"]}, "Did you mean 'staff'"),
        (None, {"methods": []}, "no column to synthesise"),
        (None, {"keep": ["staff"]}, "both kept and synthesised"),
        (None, {"methods": {"grade": bs.Gamlss()}}, "a GAMLSS models numbers"),
        (None, {"methods": {"staff": bs.Cart}}, "such as Gamlss"),
        (None, {"unit": "grade"}, "both unit= and period="),
        (None, {"weights": "refused"}, "positive number"),
        (None, {"seed": -1}, "seed must be"),
        (None, {"m": 10**6}, "m must be"),
        (None, {"keep": ["grade"], "rows": 50}, "full synthesis"),
        (lambda table: table[:5], {}, "too few rows"),
        (lambda table: table.assign(staff=np.nan), {}, "every row is missing"),
        (lambda table: table.assign(staff=[1.5] * 599 + [np.inf]), {}, "infinite in row 600"),
        (lambda table: table.assign(staff=[1.5, 2.5, 7.1] + [np.nan] * 597), {}, "values for 3 records"),
    ],
)
def test_mistakes_name_their_cause(mixed, change, options, message):
    with pytest.raises(bs.BayessynthError, match=message):
        bs.synthesize(change(mixed) if change else mixed, **({"methods": ["staff"]} | options))


def test_amounts_are_never_drawn_as_labels():
    amounts = np.random.default_rng(0).lognormal(8, 1, 400).round(2) * (np.arange(400) % 3 == 0)
    [copy] = bs.synthesize(
        pd.DataFrame({"fee": [Decimal(str(each)) for each in amounts]}), {"fee": bs.Cart()}, seed=1
    )
    assert set(copy["fee"]) & set(amounts) == {0}
    with pytest.raises(bs.BayessynthError, match=r"stored as text, with '\.\.' among them"):
        bs.fit(pd.DataFrame({"fee": ["..", *amounts.astype(str)]}), ["fee"])


def test_a_registry_number_in_the_index_stays_behind(mixed):
    [copy] = bs.synthesize(mixed.set_axis(np.arange(600) + 300_000_000), ["staff"], keep=["grade"], seed=1)
    assert copy.index.equals(pd.RangeIndex(600))


def test_short_copies_reach_the_tail():
    table = pd.DataFrame({"fee": np.random.default_rng(0).lognormal(5, 1.5, 3000)})
    copies = by_cart(table, rows=20, m=400)
    assert pd.concat(copies)["fee"].mean() == pytest.approx(table["fee"].mean(), rel=0.08)


def test_dropping_non_positive_values_spares_labels_and_codes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"form": rng.choice([*"abc"], 300), "fee": np.r_[[-8] * 50, [0] * 50, rng.lognormal(5, 1, 200)]}
    )
    [copy] = bs.synthesize(table, dict.fromkeys(table, bs.Cart(nonpositive="drop", codes=[-8])), seed=1)
    assert set(copy["form"]) == {*"abc"}
    assert set(copy.loc[copy["fee"] <= 0, "fee"]) == {-8}


def test_mixed_and_sparse_columns():
    table = pd.DataFrame(
        {"size": pd.Series([1, "1", "x"] * 20, dtype=object), "flag": pd.arrays.SparseArray([0, 0, 3] * 20)}
    )
    [copy] = by_cart(table)
    assert ((copy["size"] == "x") == (copy["flag"] == 3)).all()


def test_strata_use_weights_that_are_not_released():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"region": rng.choice([*"ab"], 800), "income": rng.lognormal(10, 0.8, 800)})
    table["weight"] = 1e6 / table["income"]
    with ThreadPoolExecutor(1) as executor:
        options = {"keep": ["region"], "weights": "weight", "by": "region", "executor": executor}
        [copy] = bs.synthesize(table, {"income": bs.Cart()}, seed=1, **options)
    assert copy["income"] @ table["weight"] == pytest.approx(table["income"] @ table["weight"], rel=0.03)


def test_with_data_refuses_other_weights(mixed):
    table = mixed.assign(weight=np.linspace(1, 9, 600))
    fitted = bs.fit(table, ["staff"], keep=["grade"], weights="weight", seed=1)
    assert fitted.with_data(table).sample(seed=1)[0].equals(fitted.sample(seed=1)[0])
    for other in (table.drop(columns="weight"), table.assign(weight=2.0)):
        with pytest.raises(bs.BayessynthError, match="not the table"):
            fitted.with_data(other)

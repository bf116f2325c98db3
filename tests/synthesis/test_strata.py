from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bayessynth as bs

SIZES = {"north": 400, "south": 300, "west": 210, "isle": 30, "cape": 5}
LEVELS = {"north": 5, "south": 8, "west": 11, "isle": 11, "cape": 11}


@pytest.fixture(scope="module")
def register():
    rng = np.random.default_rng(0)
    region = pd.Series(rng.permutation(np.repeat(list(SIZES), list(SIZES.values()))))
    staff = rng.integers(1, 30, len(region))
    revenue = np.round(staff * np.exp(region.map(LEVELS) + rng.normal(0, 0.3, len(region))))
    return pd.DataFrame(
        {"firm_id": np.arange(len(region)), "region": region, "staff": staff, "revenue": revenue}
    )


def fit(table, **options):
    with ThreadPoolExecutor(2) as threads:
        options = {"keep": ["region", "staff"], "by": "region", "executor": threads, "seed": 1} | options
        return bs.fit(table, {"firm_id": None, "revenue": bs.Cart()}, **options)


@pytest.fixture(scope="module")
def fitted(register):
    return fit(register)


def test_rows_stay_in_place_and_small_strata_are_pooled(register, fitted):
    assert (set(fitted.strata), set(fitted.pooled)) == (
        {"north", "south", "(small strata)"},
        {"cape", "isle", "west"},
    )
    (copy,) = fitted.sample(seed=2)
    pd.testing.assert_frame_equal(copy[["region", "staff"]], register[["region", "staff"]])
    assert np.corrcoef(np.log(copy.revenue), np.log(register.revenue))[0, 1] > 0.95
    assert copy.firm_id.is_unique
    assert not set(copy.firm_id) & set(register.firm_id)
    assert "3 strata by region" in str(fitted)


def test_processes_give_the_same_copies_as_threads(register, fitted):
    assert fit(register, executor=None).sample(seed=2)[0].equals(fitted.sample(seed=2)[0])


def test_a_stratums_draws_do_not_depend_on_the_others(register, fitted):
    rest = fit(register[register.region != "north"]).sample(seed=2)[0].query("region == 'south'")
    assert rest.revenue.equals(fitted.sample(seed=2)[0].query("region == 'south'").revenue)


def test_saving_raw_draws_and_given_rows(register, fitted, tmp_path):
    fitted.save(tmp_path / "fit")
    loaded = bs.load(tmp_path / "fit")
    assert loaded.table is None
    assert loaded.sample(2, seed=2)[1].equals(fitted.sample(2, seed=2)[1])
    raw = loaded.with_data(register).as_raw()
    assert raw.raw
    assert raw.sample(seed=2)[0].revenue.isin(register.revenue).all()
    (copy,) = loaded.sample(seed=2, given=pd.DataFrame({"region": ["new", "north"], "staff": 10}))
    assert copy.revenue[0] > 50 * copy.revenue[1]


def test_rules_and_totals_span_the_strata(register):
    rules = ['if region == "north" then revenue <= 5000']
    (copy,) = fit(register, rules=rules, totals={"revenue": []}).sample(seed=2)
    assert copy.query("region == 'north'").revenue.max() <= 5000
    assert copy.revenue.sum() == register.revenue.sum()


def test_a_stratum_without_values_joins_the_pool(register):
    gappy = register.assign(revenue=register.revenue.where(register.region != "south"))
    fitted = fit(gappy)
    assert "south" in fitted.pooled
    assert fitted.sample(seed=2)[0].revenue[gappy.region == "south"].isna().mean() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [({"keep": ["staff"]}, "must be kept"), ({"by": "regoin"}, "'region'"), ({"executor": 4}, "executor is")],
)
def test_mistakes_are_named(register, options, message):
    with pytest.raises(bs.BayessynthError, match=message):
        fit(register, **options)

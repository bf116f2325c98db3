import numpy as np
import pandas as pd
import pytest

from bayessynth import BayessynthError
from bayessynth.table import Kind, decimals, example_firms, infer_kinds, match_columns

ROWS = 2000
NACE = [471100, 471900, 561000, 620100, 620200, 682000, 692000, 702200, 494100, 11100]

COLUMNS = {
    # name: (kind, values)
    "x1": ("code", lambda rng: rng.choice(NACE, ROWS, p=[0.11] * 9 + [0.01])),
    "x2": ("identifier", lambda rng: rng.permutation(ROWS) + 1),
    "x3": ("identifier", lambda rng: np.sort(rng.choice(5 * ROWS, ROWS, replace=False))),
    "x4": ("identifier", lambda rng: rng.choice(200_000_000, ROWS, replace=False) + 110_000_000),
    "x5": ("amount", lambda rng: np.sort(np.unique(rng.lognormal(14, 1.5, 2 * ROWS).astype(int))[:ROWS] * 7)),
    "x6": ("amount", lambda rng: rng.choice([10000, 12500, 20000, 25000, 50000, 90000], ROWS)),
    "x7": ("amount", lambda rng: rng.integers(200, 900, ROWS) * 100),
    "x8": ("amount", lambda rng: rng.choice(7000, ROWS, replace=False)),
    "x9": ("amount", lambda rng: (rng.random(ROWS) < 0.03) * rng.integers(100, 90000, ROWS)),
    "x10": ("count", lambda rng: rng.integers(1950, 2025, ROWS)),
    "x11": ("count", lambda rng: np.where(rng.random(ROWS) < 0.3, -8, rng.poisson(10, ROWS))),
    "x12": ("amount", lambda rng: rng.normal(0, 40, ROWS).astype(int)),
    "x13": ("identifier", lambda rng: [f"Firm {number}" for number in range(ROWS)]),
    "x14": ("category", lambda rng: rng.random(ROWS) < 0.5),
    "x15": ("date", lambda rng: pd.date_range("2020-01-01", periods=ROWS).date),
    "activity": ("code", lambda rng: rng.choice([47, 56, 62], ROWS)),
    "nace_rev2": ("code", lambda rng: rng.choice([47.11, 56.1, 62.01], ROWS)),
    "Veiklos kodas": ("code", lambda rng: rng.integers(1, 30, ROWS)),
    "region_id": ("code", lambda rng: np.arange(ROWS) % 60),
    "activity_code": ("code", lambda rng: rng.zipf(1.2, ROWS) % 400 + 1000),
    "FIRMID": ("identifier", lambda rng: np.arange(ROWS) // 12),
    "Įmonės kodas": ("identifier", lambda rng: rng.integers(0, 80, ROWS)),
    "x19": ("amount", lambda rng: np.repeat(rng.lognormal(9, 2, 500).round(), 4)),
    "x20": ("code", lambda rng: np.tile([f"M{number}" for number in range(120)], 200)),
    "firmId": ("identifier", lambda rng: rng.choice(10**6, ROWS, replace=False)),
    "TAXPAID": ("amount", lambda rng: rng.integers(0, 10**5, ROWS)),
    "industry_sales": ("amount", lambda rng: rng.integers(0, 200, ROWS)),
    "no_employees": ("count", lambda rng: np.ceil(rng.lognormal(2, 1.3, ROWS))),
    "income_class": ("count", lambda rng: rng.integers(1, 6, ROWS)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_gets_its_kind(name):
    kind, values = COLUMNS[name]
    assert infer_kinds(pd.DataFrame({name: values(np.random.default_rng(1))})) == {name: kind}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("sodra_services.csv", {"firm": "identifier", "activity": "code", "employees": "count"}),
        ("eia.csv", {"UTILITYID": "identifier", "STATE": "category", "MONTH": "count", "TOTSALES": "amount"}),
        ("casc_census.csv", {"AFNLWGT": "amount", "EMCONTRB": "amount"}),
        ("tarragona.csv", {"PAID.UP.CAPITAL": "amount", "SALES": "amount"}),
        ("sd2011.csv", {"age": "count", "ymarr": "count", "income": "amount"}),
    ],
)
def test_kinds_of_real_tables(real_table, file, expected):
    assert expected.items() <= infer_kinds(real_table(file)).items()


def test_overrides_take_globs_and_are_checked():
    firms = example_firms()
    assert infer_kinds(firms, {"REVENUE_M*": "count"})["revenue_m03"] is Kind.COUNT
    with pytest.raises(BayessynthError, match="Did you mean 'amount'"):
        infer_kinds(firms, {"revenue": "amuont"})


def test_columns_are_matched_in_any_case_and_by_glob():
    columns = ["Įmonė", "m1", "m2", "a[1]", "X", "x"]
    assert match_columns(["m2", "įMONĖ ", "M*", "A[1]", "x"], columns) == ["m2", "Įmonė", "m1", "a[1]", "x"]
    with pytest.raises(BayessynthError, match="Did you mean 'Įmonė'"):
        match_columns("imonė", columns)
    with pytest.raises(BayessynthError, match="type it exactly"):
        match_columns("ab", ["Ab", "aB"])


@pytest.mark.parametrize(
    ("values", "places"),
    [
        ([1, 20], 0),
        ([0.1 + 0.2, np.nan], 1),
        ([1781.53, 2.5], 2),
        (np.float32([1781.53]), 2),
        ([np.pi], None),
    ],
)
def test_decimals(values, places):
    assert decimals(values) == places


def test_the_example_has_the_shape_of_the_published_survey():
    firms = example_firms()
    months = firms.filter(like="revenue_m")
    assert months.shape == (3732, 12)
    assert firms.equals(example_firms())
    assert (months < 0).sum().between(0, 8).all()
    assert 0 < (firms.revenue < 0).sum() <= 8
    assert 0.17 < (~firms.duplicated(["activity", "legal_form", "employees"], keep=False)).mean() < 0.19
    assert np.log(months.abs()).corr().min().min() > 0.9
    assert 0.02 < (np.diff(months) == 0).mean() < 0.1


@pytest.mark.parametrize(
    "values",
    [
        np.tile(np.random.default_rng(1).choice(9000, 500, replace=False) + 410_000, 4),
        np.arange(1800) // 9 + 1,
        [f"Firm {number // 5}" for number in range(2000)],
    ],
)
def test_evenly_repeated_values_are_firms_only_beside_a_period(values):
    table = pd.DataFrame({"x": values})
    assert infer_kinds(table)["x"] != "identifier"
    assert infer_kinds(table.assign(year=2000 + table.groupby("x").cumcount()))["x"] == "identifier"

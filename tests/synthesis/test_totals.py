import numpy as np
import pandas as pd
import pytest

from bayessynth import BayessynthError
from bayessynth.rules import Rulebook
from bayessynth.synthesis.totals import Totals

SIZES = {"big": 300, "mid": 80, "small": 30, "few": 4}


def firms(seed):
    rng = np.random.default_rng(seed)
    n = sum(SIZES.values())
    table = pd.DataFrame(
        np.round(rng.lognormal(6, 0.8, (n, 2)), 2) * (rng.random((n, 2)) > 0.1), columns=["a", "b"]
    )
    weights = np.random.default_rng(0).uniform(1, 20, n)
    return table.assign(
        t=(table.a + table.b).round(2), g=np.repeat(list(SIZES), list(SIZES.values())), w=weights
    )


def build(real, totals, rules=(), weights=None, targets="abt", **options):
    book = Rulebook.build(rules, real, list(targets), [name for name in real if name not in list(targets)])
    return Totals.build(real, totals, weights, book, **options)


def exact_cells(real, copy, column):
    gaps = (copy[column].groupby(copy.g).sum() - real[column].groupby(real.g).sum()).abs()
    return set(gaps.index[gaps < 1e-6])


def test_safe_cells_are_exact_and_a_small_one_takes_the_next_smallest_with_it():
    real, drawn = firms(1), firms(2)
    totals = build(real, {"a": ["g"]})
    copy = totals.apply(drawn)
    assert exact_cells(real, copy, "a") == {"big", "mid"}
    hidden = real.g.isin(["small", "few"])
    pd.testing.assert_frame_equal(copy[hidden], drawn[hidden])
    assert ((copy.a == 0) == (drawn.a == 0)).all()
    assert copy.a.round(2).equals(copy.a)
    assert "exact in 2 of 4 cells" in totals.notes[0]
    assert len(totals.benchmarks[0].totals) == 2


def test_a_dominated_cell_is_not_published_nor_left_to_subtraction():
    real = firms(1).query("g != 'few'").copy()
    real.loc[real.index[real.g == "mid"][0], "a"] = 4 * real.a[real.g == "mid"].sum()
    assert exact_cells(real, build(real, {"a": ["g"]}).apply(firms(2).query("g != 'few'")), "a") == {"big"}
    real.loc[real.index[real.g == "mid"][0], "a"] = 1e9
    assert not len(build(real, {"a": ["g"]}).benchmarks[0].totals)


def test_a_firms_months_count_as_one_contributor():
    real = firms(1).assign(firm=lambda table: table.index // 12)
    assert exact_cells(real, build(real, {"a": ["g"]}, unit=["firm"]).apply(firms(2)), "a") == {"big"}


def test_weighted_grand_total_is_met_to_the_last_decimal():
    real = firms(1)
    copy = build(real, {"a": []}, weights="w").apply(firms(2))
    assert abs(copy.a @ copy.w - real.a @ real.w) <= 0.005 * 20


@pytest.mark.parametrize("asked", ["t", "a", "ab", "at", "abt"])
def test_rules_still_hold(asked):
    real, drawn = firms(1), firms(2)
    for table, cap in ((real, 1500), (drawn, 700)):
        table["a"] = table.a.clip(upper=cap)
        table["t"] = (table.a + table.b).round(2)
    copy = build(real, {name: ["g"] for name in asked}, ["t = a + b", "0 <= a <= 1500"]).apply(drawn)
    assert all(exact_cells(real, copy, name) == {"big", "mid"} for name in asked)
    assert (copy.a + copy.b).round(2).equals(copy.t)
    assert copy.a.between(0, 1500).all()
    assert ((copy[["a", "b"]] == 0) == (drawn[["a", "b"]] == 0)).all(axis=None)


def test_a_part_reaches_its_total_inside_a_kept_sum():
    real = firms(1)
    a = (real.t * np.random.default_rng(5).uniform(0.1, 0.5, len(real))).round(2)
    copy = build(real, {"a": ["g"]}, ["t = a + b"], targets="ab").apply(
        real.assign(a=a, b=(real.t - a).round(2))
    )
    assert exact_cells(real, copy, "a") == {"big", "mid"}
    assert (copy.a + copy.b).round(2).equals(real.t)
    assert (copy.b >= 0).all()


def test_a_part_that_subtraction_would_expose_protects_its_cell():
    real = firms(1)
    real.loc[real.index[real.g == "mid"][1:], "b"] = 0
    real["t"] = (real.a + real.b).round(2)
    copy = build(real, {"t": ["g"], "a": ["g"]}, ["t = a + b"]).apply(firms(2))
    assert exact_cells(real, copy, "t") == {"big"}


def test_codes_and_gaps_are_left_alone():
    real, drawn = firms(1), firms(2)
    real.loc[::7, "a"], drawn.loc[::5, "a"], drawn.loc[1::5, "a"] = -8, -8, np.nan
    copy = build(real, {"a": []}, codes={"a": [-8]}).apply(drawn)
    assert (copy.a[::5] == -8).all()
    assert copy.a[1::5].isna().all()
    assert copy.a[copy.a > 0].sum() == pytest.approx(real.a[real.a > 0].sum(), abs=1e-6)


@pytest.mark.parametrize(
    ("totals", "message"),
    [
        ({"w": ["g"]}, "not a synthesised amount"),
        ({"a": ["gg"]}, "Did you mean 'g'"),
        ({"a": ["g"], "t": []}, "same domain"),
        ({"a": ["g"], "A": []}, "twice"),
        (["a"], "maps a column"),
    ],
)
def test_mistakes_are_named(totals, message):
    with pytest.raises(BayessynthError, match=message):
        build(firms(1), totals, ["t = a + b"])


def test_a_total_that_the_rules_forbid_is_an_error():
    with pytest.raises(BayessynthError, match="cannot reach"):
        build(firms(1), {"a": []}, ["a <= 10"]).apply(firms(2).assign(a=5.0))


def test_a_copy_of_another_size_is_not_forced_to_the_real_totals():
    with pytest.raises(BayessynthError, match="rows="):
        build(firms(1), {"a": []}).apply(firms(2).head(100))

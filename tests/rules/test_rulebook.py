"""The rulebook under a careless synthesiser, which draws each column with no regard for the rest."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayessynth import BayessynthError
from bayessynth.rules import Rulebook, parse_rules

N = 200


def parts(names, seed=0, size=1000.0, places=0, rows=N):
    rng = np.random.default_rng(seed)
    amounts = np.round(size * rng.lognormal(0, 1, (rows, len(names))), places)
    return pd.DataFrame(amounts * (rng.random(amounts.shape) > 0.25), columns=list(names))


def synthesise(table, rules, keep=(), seed=1):
    """Returns the copy, and each column as it was first drawn."""
    rng = np.random.default_rng(seed)
    book = Rulebook.build(rules, table, [name for name in table if name not in keep], list(keep))
    frame, first = table[list(keep)], pd.DataFrame(index=table.index)
    for name in book.order:

        def draw(rows, name=name):
            return table[name].sample(int(rows.sum()), replace=True, random_state=rng).to_numpy()

        if name not in book.derived:
            free = book.free_rows(name, frame)
            first[name] = pd.Series(draw(free), index=frame.index[free])
            frame = frame.assign(**{name: first[name]})
        frame = book.enforce(frame, name, draw)
    assert not [rule.text for rule in book.rules if rule.broken(frame).any()]
    pd.testing.assert_frame_equal(frame[list(keep)], table[list(keep)])
    return frame, first


def units(values, places=0):
    """Exact integers, so that the checks owe nothing to the package's own tolerance."""
    assert (np.round(values, places) == values).all(axis=None)
    return (values * 10**places).round().astype("int64")


def test_no_rules_change_nothing():
    copy, first = synthesise(parts("ab"), [])
    pd.testing.assert_frame_equal(copy, first)


def test_totals_are_derived_after_their_parts_which_stay_as_drawn():
    table = parts("abc", places=2).eval("s = a + b").eval("t = s + c")[list("tsabc")]
    rules = ["t = s + c", "a + b = s"]
    book = Rulebook.build(rules, table, list(table), [])
    assert (book.order, book.derived) == (tuple("absct"), ("s", "t"))
    copy, first = synthesise(table, rules)
    pd.testing.assert_frame_equal(copy[list("abc")], first)
    assert (units(copy.t, 2) == units(first, 2).sum(axis=1)).all()


@pytest.mark.parametrize(("size", "places"), [(2, 0), (1e3, 2), (1e10, 2), (1e14, 0)])
def test_parts_are_scaled_to_a_kept_total_and_their_zeros_stay(size, places):
    table = parts("abcd", size=size, places=places)
    table["t"] = table.sum(axis=1).round(places)
    copy, first = synthesise(table, ["t = a + b + c + d"], keep=["t"])
    assert (units(copy[list("abcd")], places).sum(axis=1) == units(table.t, places)).all()
    assert (copy >= 0).all(axis=None)
    some = first.sum(axis=1) > 0
    assert (copy[list("abcd")][some & (first == 0).any(axis=1)][first == 0].fillna(0) == 0).all(axis=None)
    expected = first[some].div(first[some].sum(axis=1), axis=0).mul(table.t[some], axis=0)
    assert np.abs(copy[list("abcd")][some] - expected).max(axis=None) <= 2 * 10.0**-places


def test_a_kept_difference_keeps_both_sides_positive():
    table = (parts(["sales", "costs"]) + 1).eval("profit = sales - costs")
    copy, _ = synthesise(table, ["profit = sales - costs"], keep=["profit"])
    assert (copy[["sales", "costs"]] >= 0).all(axis=None)


def test_a_bound_is_met_by_redrawing_and_leaves_no_heap():
    table = parts("a", rows=2000) + 1
    copy, _ = synthesise(table, ["a <= 1500.5"])
    assert copy.a.max() <= 1500
    assert (copy.a == 1500).mean() < 0.005


def test_redrawing_does_not_inflate_gaps_or_zeros():
    table = parts("a", rows=2000).mask(lambda frame: frame.index.to_numpy()[:, None] % 5 == 0)
    copy, first = synthesise(table, ["a <= 1500"])
    assert copy.a.isna().sum() == first.a.isna().sum()
    assert (copy.a == 0).sum() <= (first.a == 0).sum() + 2


def test_an_unreachable_bound_is_clipped_to_the_columns_decimals():
    copy, _ = synthesise(parts("a", places=1) + 10, ["a < 5"])
    assert (copy.a == 4.9).all()


def test_a_bound_on_a_total_leaves_zero_parts_alone():
    table = parts("abc").eval("t = a + b + c")
    copy, first = synthesise(table, ["t = a + b + c", "2000 <= t <= 4000"])
    assert copy.t.between(2000, 4000).all()
    assert (copy[list("abc")] >= 0).all(axis=None)
    some = first.sum(axis=1) > 0
    assert not ((first == 0) & (copy[list("abc")] != 0))[some].any(axis=None)


@pytest.mark.parametrize("skips_gaps", [False, True])
def test_a_total_follows_the_real_treatment_of_missing_parts(skips_gaps):
    table = parts("ab").mask(np.random.default_rng(3).random((N, 2)) < 0.3)
    table["t"] = table.sum(axis=1, min_count=1 if skips_gaps else 2)
    copy, _ = synthesise(table, ["t = a + b"])
    assert copy.t.equals(copy[["a", "b"]].sum(axis=1, min_count=1 if skips_gaps else 2))


def test_parts_beside_a_gap_do_not_exceed_a_kept_total():
    table = parts("abc").eval("t = a + b + c")
    table.loc[::3, "b"] = np.nan
    copy, _ = synthesise(table, ["t = a + b + c"], keep=["t"])
    assert (copy[list("abc")].sum(axis=1) <= copy.t).all()


@pytest.mark.parametrize(
    "rules",
    [
        ["a = 0.21 * b"],
        ["t = a + b"],
        ["2 * a + 2 * b = t"],
        ["a < b", "b < t", "t < a + 3"],
        ["a != b", "a not in [0]", "t in [1, 2]"],
        ["x = a + b", "x <= 3 * t", "x > 0"],
        ["x + y = 1", "x > 0", "y > 0"],
        ["if a > 1000 then t = a + b", "if a <= 1000 then t = 0"],
        ["t = a + b", "if x > 1 then t = 0"],
    ],
)
def test_mixed_precision(rules):
    table = parts("ab", places=2, rows=40).assign(t=parts("t", 1, rows=40).t)
    table[["x", "y"]] = np.random.default_rng(0).lognormal(size=(40, 2))
    copy, _ = synthesise(table, rules)
    assert copy[["a", "b"]].round(2).equals(copy[["a", "b"]])
    assert copy.t.round().equals(copy.t)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    keep=st.sets(st.sampled_from(["top", "left", "right", "all", "a"]), max_size=3),
    extra=st.sets(st.sampled_from(["a >= 0", "b >= 0", "d >= 0", "a <= b + c", "top <= all", "d < all"])),
    size=st.sampled_from([3, 1e4, 1e13]),
    places=st.sampled_from([0, 1]),
)
def test_a_two_way_table_of_sums_holds_exactly(keep, extra, size, places):
    table = parts("abcd", size=size / 10**places, places=places, rows=25)
    table["c"] += table.a + 1
    sums = {"top": "ab", "low": "cd", "left": "ac", "right": "bd", "all": "abcd"}
    table = table.assign(**{name: table[list(of)].sum(axis=1) for name, of in sums.items()}).round(places)
    rules = ["top = a + b", "low = c + d", "left = a + c", "right = b + d", "all = top + low"]
    rules += ["all = left + right", *sorted(extra)]
    margins = len(keep & {"left", "right", "all"})
    if (
        margins == 2
        or ("a" in keep and keep & {"top", "left"})
        or ("all" in keep and "top" in keep)
        or ("a" in keep and margins == 3)
    ):
        with pytest.raises(BayessynthError, match="at its real value"):
            synthesise(table, rules, sorted(keep))
        return
    copy = units(synthesise(table, rules, sorted(keep))[0], places)
    for name, of in sums.items():
        assert (copy[name] == copy[list(of)].sum(axis=1)).all()
    assert all(copy.eval(rule).all() for rule in extra)


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    smoke = rng.choice(["NO", "YES"], N)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, N), unit="D")
    return pd.DataFrame(
        {
            "nociga": np.where(smoke == "NO", -8.0, rng.integers(1, 40, N)),
            "brand": pd.Series(rng.choice(["A", "B", "C"], N)).where(smoke == "YES"),
            "quit": (smoke == "YES") & (rng.random(N) < 0.5),
            "smoke": pd.Categorical(smoke),
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(1, 20, N), unit="D"),
        }
    )


SKIPS = [
    'if smoke == "NO" then nociga = -8 and brand is missing and quit = false',
    'if smoke == "YES" then nociga > 0 and brand is not missing',
]


def test_skip_rules_fix_their_rows_and_reorder_the_visit(survey):
    book = Rulebook.build(SKIPS, survey, list(survey), [])
    assert book.order[0] == "smoke"
    assert (book.free_rows("nociga", survey) == (survey.smoke == "YES")).all()
    assert book.free_rows("smoke", survey).all()
    copy, _ = synthesise(survey, SKIPS)
    assert ((copy.nociga == -8) == (copy.smoke == "NO")).all()
    assert (copy.brand.isna() == (copy.smoke == "NO")).all()
    assert not copy.quit[copy.smoke == "NO"].any()


def test_a_kept_answer_decides_its_synthetic_filter(survey):
    copy, _ = synthesise(survey, SKIPS, keep=["nociga"])
    assert (copy.smoke == survey.smoke).all()


def test_an_earlier_label_gives_way_when_no_later_value_can_fit():
    table = pd.DataFrame({"cap": [5.0, 50.0] * 20, "form": ["small", "large"] * 20, "x": [3.0, 30.0] * 20})
    copy, _ = synthesise(table, ['if form == "large" then x >= 10', "x <= cap"], keep=["cap"])
    assert (copy.form[table.cap == 5] == "small").all()


def test_dates(survey):
    copy, _ = synthesise(survey, ["start < end <= start + 30", "start >= 2020-03-01"])
    assert (copy.end - copy.start).dt.days.between(1, 30).all()
    assert copy.start.min() >= pd.Timestamp("2020-03-01")
    assert (copy.end == copy.end.dt.normalize()).all()


def test_real_breaks_are_counted():
    table = parts("ab").eval("t = a + b")
    table.loc[:6, "t"] += 1
    assert Rulebook.build(["t = a + b", "a >= 0"], table, list(table), []).broken == {
        "t = a + b": 7,
        "a >= 0": 0,
    }


@pytest.mark.parametrize(
    ("culprits", "keep"),
    [
        (["a > 5", "a < 3"], ""),
        (["5 < a < 6"], ""),
        (["t = a + b", "a >= 10", "b >= 10", "t <= 15"], ""),
        (["t = a + b", "t = a + b + 1"], ""),
        (['if g == "x" then a = 1', 'if g == "x" then a = 2'], ""),
        (['if g == "x" then a = 1', 'if g in ["x", "y"] then a is missing'], "g"),
        (['if g == "x" then a = 1', "if b > 10 then a = 2"], ""),
        (['if g == "x" then a = -8', "a >= 0"], ""),
        (["t = a + b", "a >= 500", "b >= 0"], "t"),
        (["a <= b"], "ab"),
        (["t = a + b"], "ta"),
        (["t = a + b"], "ab"),
        (["a <= b", "a >= b"], "b"),
    ],
)
def test_impossible_or_revealing_rules_are_refused_by_name(culprits, keep):
    table = parts("abc").eval("t = a + b").assign(g=["x", "y"] * (N // 2))
    with pytest.raises(BayessynthError) as refusal:
        Rulebook.build([*culprits, "c <= t + 99999"], table, [n for n in table if n not in keep], list(keep))
    assert all(repr(text) in str(refusal.value) for text in culprits)
    assert "99999" not in str(refusal.value)


@pytest.mark.parametrize(
    "rules",
    [
        ["a >= 18", "if a < 16 then b = 0"],
        ["if a > 500 then a = 500"],
        ['if g == "x" then a = 1', 'if g == "y" then a = 2'],
        ["if a == 0 then b = 0", "if b == 0 then a = 0"],
    ],
)
def test_rules_that_only_look_contradictory_are_met(rules):
    copy, _ = synthesise(parts("ab").assign(g=["x", "y"] * (N // 2)), rules)
    assert copy.notna().all(axis=None)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('if smoke == "No" then nociga = -8', "Did you mean 'NO'"),
        ('if smoke == "NO" then nociga = "none"', "holds numbers"),
        ('if smoke == "NO" then nociga = 0.5', "more decimals"),
        ("start <= end", "'end' is neither kept nor synthesised"),
    ],
)
def test_mistakes_that_need_the_table_to_be_seen(survey, rule, message):
    with pytest.raises(BayessynthError, match=message):
        Rulebook.build([rule], survey, ["smoke", "nociga"], ["start"])


def test_given_rows_that_leave_no_room_are_refused():
    book = Rulebook.build(["0 <= a <= cap"], parts("a").eval("cap = a + 1"), ["a"], ["cap"])
    with pytest.raises(BayessynthError, match="row 2, given its kept 'cap'"):
        book.enforce(pd.DataFrame({"cap": [5.0, -1.0], "a": 1.0}), "a", lambda rows: np.ones(rows.sum()))


FORMS = [
    "{} = {} + {}",
    "{} = 2 * {} - {}",
    "{} + {} > {} + {k}",
    "{} <= {}",
    "{} < {k}",
    "{} >= {k}",
    "{} = {k}",
]
FORMS += ["{} != {k}", "{} in [1, {k}]", "{} is not missing", 'g = "x"', 'g in ["x", "y"]']
STATEMENTS = st.builds(
    lambda form, names, k: form.format(*names, k=k),
    st.sampled_from(FORMS),
    st.permutations("abc"),
    st.integers(0, 5),
)
SKIP_RULES = st.builds("if {} then {}".format, STATEMENTS, STATEMENTS | st.just("a is missing"))
EVERY_ROW = pd.DataFrame(product(*[np.arange(-4.0, 11)] * 3, "xyz"), columns=list("abcg"))


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.lists(STATEMENTS | SKIP_RULES, min_size=1, max_size=5), st.sampled_from(["", "a", "g"]), st.booleans()
)
def test_any_rules_are_met_or_refused_in_advance_and_never_called_contradictory_wrongly(rules, keep, gaps):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 8, (12, 3)) * 1.0, columns=list("abc"))
    table = table.mask(rng.random(table.shape) < 0.15 * gaps).assign(g=list("xyz") * 4)
    try:
        Rulebook.build(rules, table, [name for name in table if name != keep], list(keep))
    except BayessynthError as error:
        contradiction = "cannot hold together" in str(error)
    else:
        contradiction = False
        synthesise(table, rules, keep)
    if contradiction:
        assert np.any([rule.broken(EVERY_ROW) for rule in parse_rules(rules, table)], axis=0).all()

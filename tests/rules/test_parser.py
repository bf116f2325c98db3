import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayessynth import BayessynthError
from bayessynth.rules import parse_rules

TABLE = pd.DataFrame(
    {
        "a": [1.0, 2.0, np.nan, -8.0],
        "b": [1.0, 3.0, 5.0, 0.1],
        "NET.PROFIT": [2.0, 6.0, 1.0, -7.9],
        "other income": pd.array([0, 5, None, 101], dtype="Int64"),
        "rūko": pd.Categorical(["NO", "YES", "NO", None]),
        "code": ["0111", "62.10", "62.1", "0111"],
        "open": [True, False, True, False],
        "start": pd.to_datetime(["2020-01-01", "2020-06-01", None, "2021-01-01"]),
        "end": ["2020-01-31", "2020-05-01", "2020-01-01", "2021-03-01"],
    }
)


def broken_rows(text, table=TABLE):
    (rule,) = parse_rules([text], table.columns)
    assert rule.text == text
    return np.flatnonzero(rule.broken(table)).tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("NET.PROFIT = a + b", [1]),
        ("net.profit - (A + B) == 0", [1]),
        ("NET.PROFIT = sum(a, b*)", [1]),
        ("a < b", [0]),
        ("a != b", [0]),
        ("2 * a >= b * 2 - 4 / 2", [3]),
        ("0 <= `other income` <= 100", [3]),
        ("a >= 0 and b > 1", [0, 3]),
        ('if rūko == "NO" then a = 1', [2]),
        ("IF rūko != 'NO' THEN a IS MISSING", [1]),
        ('if rūko in ["NO", "YES"] and b > 1 then a is not missing', [2]),
        ("if a is missing then b = 4", [2]),
        ("a not in [-8, 2]", [1, 3]),
        ("if code == 62.10 then b = 0", [1]),
        ("if open == true then b <= 1", [2]),
        ("start <= end", [1]),
        ("end <= start + 30", [3]),
        ("start >= 2020-06-01", [0]),
        ('if start == "2021-01-01" then a > 0', [3]),
    ],
)
def test_rows_that_break_a_rule(text, rows):
    assert broken_rows(text) == rows


def test_float_noise_is_no_break_but_one_unit_of_a_huge_total_is():
    table = pd.DataFrame({"a": [0.1, 2e15, 2e15], "b": [0.2, 1e15, 1e15], "t": [0.3, 3e15, 3e15 + 1]})
    assert broken_rows("t = a + b", table) == [2]


def test_a_fractional_coefficient_holds_to_the_last_decimal():
    table = pd.DataFrame({"net": [10.01, 10.01], "vat": [2.10, 2.11]})
    assert broken_rows("vat = 0.21 * net", table) == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NET.PROFT > 0", "Did you mean 'NET.PROFIT'"),
        ("a * b > 0", "linear"),
        ("a / 0 > 1", "zero"),
        ("a + b", "expected a comparison"),
        ("a b > 0", "backticks"),
        ("a > 0 or b > 0", "two rules"),
        ("if a > 0 b = 1", "expected 'then'"),
        ("1 < 2", "no column"),
        ("a = sum(a, b)", "both sides"),
        ("a < 1e999", "too large"),
        ("a > 2020-13-45", "a date"),
        ("code > 1", "holds text"),
        ("(" * 500 + "a" + ")" * 500 + " > 0", "nests"),
        ("", "found the end"),
        (5, "is text"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(BayessynthError, match=message):
        broken_rows(text)


def test_a_rule_runs_no_code(tmp_path):
    with pytest.raises(BayessynthError):
        broken_rows(f"a > __import__('os').mkdir({str(tmp_path / 'made')!r})")
    assert not list(tmp_path.iterdir())


WORDS = """if then and is not in missing a b code start open sum( ( ) [ ] , + - * / = == != < <= >= 0 1.5
    "NO" 2020-01-01 true ` " . 1e400 nan""".split()  # noqa: SIM905


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=20))
def test_any_text_gives_a_rule_or_an_error_that_quotes_it(text):
    try:
        outcome = set(broken_rows(text)) <= {0, 1, 2, 3}
    except BayessynthError as error:
        outcome = repr(text) in str(error)
    assert outcome


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.integers(-9, 9).filter(bool), min_size=3, max_size=3), st.sampled_from(["<", "<=", "=", ">"])
)
def test_linear_rules_agree_with_integer_arithmetic(numbers, sign):
    table = pd.DataFrame(np.random.default_rng(0).integers(-3, 4, (200, 2)), columns=["x", "y"])
    left, right = numbers[0] * table.x + numbers[2], numbers[1] * table.y
    holds = {"<": left < right, "<=": left <= right, "=": left == right, ">": left > right}[sign]
    text = f"{numbers[0]} * x + {numbers[2]} {sign} y * {numbers[1]}"
    assert broken_rows(text, table) == np.flatnonzero(~holds).tolist()


def test_a_name_with_a_space_is_told_to_take_backticks():
    with pytest.raises(BayessynthError, match="Write `other income` in backticks"):
        parse_rules(["Other income >= 0"], TABLE.columns)

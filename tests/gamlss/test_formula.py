import contextlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import Gamlss
from bayessynth.gamlss.formula import FUNCTIONS, Term, Variable, parse

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
columns = st.text(max_size=8)
variables = st.builds(Variable, columns) | st.builds(
    Variable, columns, st.sampled_from(FUNCTIONS), st.sampled_from([1.0, 0.001, 1e-7, 250.0, 1e20])
)
terms = st.one_of(
    st.lists(variables, min_size=1, max_size=3, unique=True).map(lambda each: Term(tuple(each))),
    st.builds(Term, st.tuples(variables), st.just("s"), st.integers(4, 40)),
    st.builds(Term, st.tuples(st.builds(Variable, columns)), st.just("re")),
)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1", []),
        ("~ a + b + a", ["a", "b"]),
        ("a * b", ["a", "b", "a:b"]),
        ("a:b + b:a", ["a", "b", "a:b"]),
        ("(a + b) * c", ["a", "b", "c", "a:c", "b:c"]),
        ("s(log(x), k=6) + re(g)", ["log(x)", "s(log(x), k=6)", "re(g)"]),
        ("LABOR.COSTS + `net sales` + įmonė", ["LABOR.COSTS", "`net sales`", "įmonė"]),
        ("s + re + log", ["s", "re", "log"]),
    ],
)
def test_terms_of_a_formula(formula, expected):
    assert [str(term) for term in parse(formula)] == ["Intercept", *expected]


@pytest.mark.parametrize(
    "formula",
    [
        "",
        "a b",
        "a +",
        "a)",
        "(a",
        "y ~ a",
        "(1|g)",
        "a - 1",
        "s(x):g",
        "s(x, k=2)",
        "`a",
        "lg(x)",
        "(" * 999,
    ],
)
def test_mistakes_are_refused_on_construction(formula):
    with pytest.raises(BayessynthError, match="formula"):
        Gamlss(mu=formula)


def test_code_in_a_formula_does_not_run(tmp_path):
    with pytest.raises(BayessynthError):
        Gamlss(mu=f"log(__import__('os').mkdir({str(tmp_path / 'made')!r}))")
    assert not any(tmp_path.iterdir())


@seeded
@given(terms)
def test_a_printed_term_reads_back_whatever_its_columns_are_called(term):
    assert parse(str(term))[-1] == term


@seeded
@given(st.lists(terms, min_size=1, max_size=4))
def test_repeating_terms_changes_nothing(chosen):
    formula = " + ".join(map(str, chosen))
    assert parse(f"{formula} + {formula}") == parse(formula)


@seeded
@given(
    st.lists(st.sampled_from([*"ab1+*:(),=/` ²٣", "s(", "re(", "log(", "k", "1e999"]) | columns).map("".join)
)
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(BayessynthError):
        assert parse(text)[0] == Term()


@pytest.mark.parametrize(
    ("formula", "message"),
    [("employes", "Did you mean 'employees'"), ("log(employees)", "asinh"), ("s(form)", "holds categories")],
)
def test_check_refuses_formulas_that_do_not_suit_the_columns(formula, message):
    X = pd.DataFrame({"employees": np.arange(3.0), "form": pd.Categorical(list("aab"))})
    with pytest.raises(BayessynthError, match=message):
        Gamlss(sigma=formula).check(X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"family": "st3"}, "Did you mean 'ST3'"),
        ({"family": "NO", "tau": "x"}, "parameter of NO"),
        ({"inference": "vi"}, "inference"),
        ({"max_draws": 0}, "max_draws"),
        ({"mu": 1}, "formula is text"),
        ({"priors": {"mu": 1}}, "by parameter and then term"),
        ({"priors": {"mu": {"x": -1}}}, "positive sd"),
        ({"mu": "x", "priors": {"mu": {"z": 1}}}, "term of mu"),
        ({"mu": "re(g)", "priors": {"mu": {"re(g)": (0, 1)}}}, "one number"),
    ],
)
def test_wrong_settings_name_their_cause(arguments, message):
    with pytest.raises(BayessynthError, match=message):
        Gamlss(**arguments)


def test_settings_load_no_heavy_library():
    code = "import sys, bayessynth.gamlss as g; g.Gamlss(mu='s(x)'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pymc", "pytensor", "arviz", "numba", "nutpie"} & set(loaded.split())

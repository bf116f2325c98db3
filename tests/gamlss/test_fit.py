"""What a fit gives, on ordinary tables and on awkward ones."""

import os
import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import Gamlss
from bayessynth.gamlss.inference import nuts
from bayessynth.synthesis.files.saved import load, save

CONSTANT = {"sigma": "1", "nu": "1", "tau": "1", "transform": "none"}

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def fit(y, X, weights=None, **settings):
    return Gamlss(**settings).fit(pd.Series(y, name="y"), pd.DataFrame(X), np.random.default_rng(1), weights)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    staff, code = rng.lognormal(2, 1, 800), rng.integers(40, size=800)
    X = pd.DataFrame({"staff": staff, "code": code.astype(str), "form": rng.choice(["AB", "<b>"], 800)})
    y = pd.Series(staff * np.exp(5 + rng.normal(0, 0.7, 40)[code] + rng.normal(0, 0.3, 800)), name="y")
    return y, X, fit(y, X)


def test_the_automatic_model_suits_the_columns_and_can_be_copied(survey):
    y, X, fitted = survey
    assert set(fitted.terms["mu"]) == {"s(log(staff))", "re(code)", "form"}
    assert all(fitted.terms.values())
    assert fitted.transform.name == "log"
    np.testing.assert_array_equal(fit(y, X, **fitted.formulas).draws, fitted.draws)
    assert f"mu={fitted.formulas['mu']!r}" in str(fitted)
    assert "<b>" not in fitted._repr_html_()


def test_an_unseen_level_gets_one_draw_from_the_group_distribution(survey, rng):
    fitted = survey[2]
    new = pd.DataFrame({"staff": 7.0, "code": np.repeat(np.arange(2000), 2).astype(str), "form": "other"})
    mu = fitted.distribution(new.assign(code="new " + new["code"]), 0, rng).values["mu"]
    np.testing.assert_array_equal(mu[::2], mu[1::2])
    assert mu.std() == pytest.approx(
        fitted.posterior["posterior"]["scale"].sel(term="mu: re(code)")[0, 0].item(), rel=0.06
    )


def test_levels_are_matched_by_label(survey):
    _, X, fitted = survey
    shuffled = X.astype({"code": pd.CategoricalDtype(["other", *X["code"].unique()])}).iloc[:20]
    np.testing.assert_allclose(
        fitted.distribution(shuffled, 3).ppf(0.3), fitted.distribution(X, 3).ppf(0.3)[:20]
    )


def test_rows_far_outside_the_fitted_range_stay_tame(survey, rng):
    y, X, fitted = survey
    new = X.iloc[[0] * 5].assign(staff=[1e9, 1e300, 0, -5, np.nan])
    medians = fitted.quantiles(new, rng)(np.full(5, 0.5))
    assert medians[0] == medians[1]
    assert ((y.min() / 30 < medians) & (medians < 30 * y.max())).all()


def test_a_saved_fit_draws_alike_and_holds_no_real_value(survey, tmp_path):
    y, X, fitted = survey
    save(fitted, tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    np.testing.assert_array_equal(*(each.draw(X, np.random.default_rng(2)) for each in (fitted, loaded)))
    with pytest.raises(BayessynthError, match="with_data"):
        _ = loaded.model
    np.testing.assert_array_equal(loaded.with_data(y, X).observed.scores, fitted.observed.scores)
    held = pickle.dumps(loaded)
    real = np.concatenate([y, np.log(y), X["staff"], np.log(X["staff"])])
    for order, start in product("<>", range(8)):  # arrays and pickled floats, at any offset
        words = np.frombuffer(held, f"{order}u8", (len(held) - start) // 8, start)
        assert not pd.Series(words.astype("u8")).isin(real.view("u8")).any()


def test_coefficients_are_in_the_covariates_own_units(rng):
    X = pd.DataFrame({"year": rng.uniform(1990, 2020, 600), "g": rng.choice(["a", "b"], 600)})
    b = (X["g"] == "b").to_numpy(float)
    y = 0.3 * X["year"] + b * (0.1 * X["year"] - 195) + rng.normal(size=600)
    ours = fit(y, X, mu="year * g", sigma="1", family="NO", transform="none").coefficients[:4]
    assert list(ours["term"]) == ["Intercept", "year", "g[b]", "year:g[b]"]
    least_squares = np.linalg.lstsq(np.column_stack([np.ones(600), X["year"], b, b * X["year"]]), y)[0]
    assert (np.abs(ours["mean"] - least_squares) < 0.1 * ours["sd"]).all()


def test_default_priors_are_free_of_units(rng):
    x = rng.normal(size=40)
    y = x + rng.normal(size=40)
    small, large = (fit(y * k, {"x": x / k}, mu="x", **CONSTANT).coefficients.loc[1] for k in (1, 1e5))
    assert large["mean"] / 1e10 == pytest.approx(small["mean"], abs=0.15 * small["sd"])


def test_a_prior_can_be_overridden_in_own_units(rng):
    X = {"x": rng.normal(500, 100, 200), "g": rng.choice(list("abcdef"), 200)}
    priors = {"mu": {"x": (0.002, 1e-6), "re(g)": 1e-4}}
    table = fit(rng.normal(size=200), X, mu="x + re(g)", priors=priors, **CONSTANT).coefficients.set_index(
        "term"
    )
    assert table.loc["x", ["mean", "sd"]].tolist() == pytest.approx([0.002, 1e-6], rel=0.1)
    assert table.loc["sd of re(g)", "mean"] == pytest.approx(1e-4 * np.sqrt(2 / np.pi), rel=0.1)


def test_a_smooth_recovers_a_curve(rng):
    x = rng.uniform(-3, 3, 1000)
    fitted = fit(np.sin(x) + rng.normal(0, 0.3, 1000), {"x": x}, mu="s(x)", **CONSTANT)
    curve = fitted.effect("mu", "s(x)", pd.DataFrame({"x": x}), np.arange(500)).mean(axis=0)
    assert np.std(curve - np.sin(x)) < 0.04


def test_weights_act_as_repeated_rows(rng):
    y, weights = rng.normal(size=500), np.ones(500)
    weights[y > 0] = 3
    table = fit(y, pd.DataFrame(index=range(500)), weights, family="NO", transform="none").coefficients
    assert table.loc[0, "mean"] == pytest.approx(np.average(y, weights=weights), abs=0.005)


def awkward_tables():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 500))
    code, inflated = rng.integers(300, size=500), np.where(b < 0, 0, np.exp(3 * a))
    wide = pd.DataFrame(rng.normal(size=(500, 30))).add_prefix("v")
    return {
        "fourteen rows": (a[:14] + noise[:14] / 4, {"a": a[:14]}),
        "no predictors": (noise, pd.DataFrame(index=range(500))),
        "a sum and its parts": (a + b + noise, {"a": a, "b": b, "sum": a + b, "one": 1.0, "none": np.nan}),
        "missing predictors": (np.where(b > 1, 3, a) + noise, {"a": np.where(b > 1, np.nan, a)}),
        "300 levels": (rng.normal(size=300)[code] + a + noise, {"a": a, "code": code.astype(str)}),
        "30 predictors": (wide.sum(axis=1) + noise, wide),
        "zeros in a predictor": (np.where(b < 0, 2, a) + noise / 2, {"a": inflated}),
        "a signed skewed predictor": (a + noise / 2, {"a": np.sinh(4 * a)}),
        "rounded": (np.round(2 * a + noise), {"a": a}),
        "an exact function": (3 * a + 1, {"a": a}),
        "exact in most rows": (a + np.where(b > 0.5, np.abs(noise), 0), {"a": a}),
        "tau below one": (a + rng.standard_t(0.6, 500), {"a": a}),
    }


@pytest.mark.parametrize("name", awkward_tables())
def test_defaults_converge_and_keep_quartiles_and_rank_correlations(name, rng):
    y, X = awkward_tables()[name]
    y, X = pd.Series(y), pd.DataFrame(X)
    fitted = fit(y, X, transform="none")
    copies = [pd.Series(fitted.draw(X, rng)) for _ in range(40)]
    slack = np.sqrt(500 / len(y))
    assert np.abs([np.mean(np.less(copies, y.quantile(p))) - p for p in (0.25, 0.75)]).max() < 0.1 * slack
    for column in X.select_dtypes("number").loc[:, X.nunique() > 1]:
        ours = np.mean([X[column].corr(copy, method="spearman") for copy in copies])
        assert ours == pytest.approx(X[column].corr(y, method="spearman"), abs=0.06 * slack)


def test_a_fit_that_had_to_retreat_says_so(rng):
    x = rng.uniform(-3, 3, 500)
    fitted = fit(np.where(x > 0, np.sin(3 * x), 0.0) + x, {"x": x}, transform="none")
    assert fitted.diagnostics.ok
    assert f"blurred by {fitted.resolution:.0%}" in str(fitted.diagnostics)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([1.0, -1, 2], {"transform": "log"}, "without a logarithm"),
        ([1.0, np.nan, 2], {}, "missing"),
        (list("abc"), {}, "use Cart"),
        ([1.0, 0.5, 2], {"family": "NBI"}, "whole numbers"),
        ([1.0, 3, 2], {"weights": [1, -1, 1]}, "Weights"),
    ],
)
def test_unusable_data_are_refused(y, settings, message):
    with pytest.raises(BayessynthError, match=message):
        fit(y, {"x": [1.0, 2, 3]}, **settings)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs to confine a process to one core")
def test_a_seed_gives_the_same_bytes_on_a_cold_cache_and_on_one_core(tmp_path):
    code = """if True:
        import hashlib, logging, os, sys
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
        import numpy as np, bayessynth as bs
        logging.basicConfig(level="INFO")
        firms = bs.example_firms().query("revenue > 0").head(500)
        fitted = bs.Gamlss().fit(firms["revenue"], firms[["activity", "employees"]], np.random.default_rng(1))
        print(hashlib.sha256(fitted.draws.tobytes()).hexdigest())
    """
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    cold, warm = (
        subprocess.run(
            [sys.executable, "-c", code, cores], env=environment, capture_output=True, text=True, check=True
        )
        for cores in "21"
    )
    assert cold.stdout == warm.stdout
    assert "first run only" in cold.stderr
    assert "first run" not in warm.stderr


def test_a_chain_never_starts_where_there_is_no_density():
    class Cliff:
        def log_density(self, position):
            return (0.0 if np.abs(position).max() < 1 else -np.inf), position

    assert np.abs(nuts._start(Cliff(), np.array([40.0, -3.0]))).max() < 1

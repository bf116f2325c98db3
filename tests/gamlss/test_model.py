"""The fit is the posterior of the PyMC model that it exposes, and agrees with independent answers."""

import json
from dataclasses import replace
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import Gamlss
from bayessynth.gamlss.diagnostics import judge_chains
from bayessynth.gamlss.families import ST3
from bayessynth.gamlss.inference import Likelihood, Target, approximate
from bayessynth.gamlss.posterior import standardise

REFERENCE = Path(__file__).parents[1] / "reference"
SETTINGS = Gamlss(mu="s(log(x)) + re(g) + f", sigma="log(x) + re(g)", nu="f", tau="log(x)", transform="log")

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def firms(rows):
    rng = np.random.default_rng(0)
    size, group = rng.normal(2, 1, rows), rng.integers(12, size=rows)
    X = pd.DataFrame({"x": np.exp(size), "g": group.astype(str), "f": rng.choice(["a", "b"], rows)})
    truth = ST3(mu=size + np.sin(size) + np.cos(group) / 2, sigma=np.exp(-size / 4), nu=1.3, tau=6)
    return pd.Series(np.exp(truth.rvs(random_state=rng)), name="y"), X


@pytest.fixture(scope="module")
def fitted():
    weights = np.random.default_rng(1).uniform(0.5, 1.5, 300)
    return SETTINGS.fit(*firms(300), np.random.default_rng(1), weights)


def test_posterior_means_agree_with_r():
    table = pd.read_csv(REFERENCE / "st3_fit_data.csv")
    settings = Gamlss(**dict.fromkeys(ST3.parameters, "x1 + x2 + g"), transform="none")
    ours = settings.fit(table["y"], table.drop(columns="y"), np.random.default_rng(1)).coefficients
    theirs = pd.DataFrame(json.loads((REFERENCE / "st3_fit.json").read_text())["coefficients"])
    assert list(ours["term"]) == ["Intercept", "x1", "x2", "g[b]", "g[c]"] * 4
    limit = np.where(theirs["parameter"].isin(["mu", "sigma"]), 0.5, 1)
    assert ((ours["mean"] - theirs["estimate"]).abs() < limit * theirs["se"]).all()
    assert (ours["sd"] / theirs["se"]).between(0.75, 1.15).all()


def test_the_sampler_sees_the_density_and_gradient_of_the_pymc_model(fitted):
    design, rng = fitted.design, np.random.default_rng(2)
    likelihood = Likelihood(ST3, design, fitted.observed)
    target = Target(likelihood, design, approximate(likelihood, design, rng))
    variables = [fitted.model[name] for name in ("beta", "z", "scale")]
    logp, dlogp = fitted.model.compile_logp(), fitted.model.compile_dlogp(variables)

    def values(position):
        draw = standardise(design, target.draw_at(position))
        return np.append(draw[: design.size], np.log(draw[design.size :]))

    def jacobian(position):
        return np.array([values(position + h) - values(position - h) for h in 1e-5 * unit]) / 2e-5

    def log_determinant(position):
        return np.linalg.slogdet(jacobian(position))[1]

    unit, gaps = np.eye(target.dimensions), []
    for position in 1.5 * rng.standard_normal((4, target.dimensions)):
        parts = np.split(values(position), [design.fixed, design.size])
        point = dict(zip(["beta", "z", "scale_log__"], parts, strict=True))
        ours, gradient = target.log_density(position)
        gaps.append(ours - logp(point) - log_determinant(position))
        stretch = [
            (log_determinant(position + h) - log_determinant(position - h)) / 2e-2 for h in 1e-2 * unit
        ]
        np.testing.assert_allclose(gradient, jacobian(position) @ dlogp(point) + stretch, atol=1e-3)
    assert np.ptp(gaps) < 1e-4


def test_raw_draws_have_the_distribution_of_pymc_s_posterior_predictive(fitted):
    thinned = fitted.posterior.isel(draw=slice(0, 150))
    predicted = pm.sample_posterior_predictive(thinned, fitted.model, random_seed=3, progressbar=False)
    theirs = predicted["posterior_predictive"]["y"].to_numpy().reshape(600, -1)
    rng = np.random.default_rng(4)
    ours = np.log([fitted.draw(fitted.observed.X, rng) for _ in range(600)])
    by_row = stats.ks_2samp(ours, theirs, method="asymp").pvalue
    assert by_row.min() > 1e-5
    assert np.mean(by_row < 0.05) < 0.1
    # A whole copy moves up or down this much only if each copy has its own posterior draw.
    shifts = [np.mean(draws > np.median(theirs, axis=0), axis=1).std() for draws in (ours, theirs)]
    assert shifts[0] == pytest.approx(shifts[1], rel=0.12)
    assert shifts[0] > 1.15 * np.sqrt(0.25 / 300)


def test_pymc_computes_the_log_likelihood_and_priors(fitted):
    tree, data = fitted.posterior.isel(chain=[0], draw=slice(0, 5)).copy(), fitted.observed
    pm.compute_log_likelihood(tree, model=fitted.model, progressbar=False)
    pm.stats.compute_log_prior(tree, model=fitted.model, progressbar=False)
    expected = data.weights * fitted.distribution(data.X, np.arange(5)).logpdf(data.scores)
    np.testing.assert_allclose(tree["log_likelihood"]["y"][0], expected, rtol=1e-8, atol=1e-10)
    np.testing.assert_allclose(tree["log_prior"]["z"], stats.norm.logpdf(tree["posterior"]["z"]))
    prior = pm.sample_prior_predictive(50, fitted.model, random_seed=5)["prior_predictive"]["y"]
    assert prior.quantile(0.1) < np.median(data.scores) < prior.quantile(0.9)


def test_the_verdict_has_arviz_s_figures(fitted):
    def worst(figures, choose):
        return choose(np.concatenate([each.to_numpy() for each in figures.data_vars.values()]))

    verdict = fitted.diagnostics
    assert verdict.ok
    assert verdict.max_rhat == pytest.approx(worst(az.rhat(fitted.posterior), max), abs=2e-4)
    assert verdict.bulk_ess == pytest.approx(worst(az.ess(fitted.posterior), min), rel=0.02)
    tail = az.ess(fitted.posterior, method="tail", prob=(0.05, 0.95))
    assert verdict.tail_ess == pytest.approx(worst(tail, min), rel=0.03)


def test_the_verdict_fails_chains_that_disagree_or_diverge():
    draws = np.random.default_rng(0).standard_normal((4, 500, 2))
    assert judge_chains(draws, ["a", "b"], 0).ok
    assert not judge_chains(draws, ["a", "b"], 1).ok
    draws[0, :, 1] += 0.6
    assert "Not converged" in str(verdict := judge_chains(draws, ["a", "b"], 0))
    assert verdict.worst == "b"


def test_a_spent_budget_is_an_error_that_says_what_to_change():
    with pytest.raises(BayessynthError, match=r"did not converge.*Raise max_draws"):
        replace(SETTINGS, max_draws=30).fit(*firms(300), np.random.default_rng(1))


def test_laplace_is_chosen_for_a_large_table_and_agrees_with_nuts():
    y, X = firms(10_000)
    quick, exact = (
        replace(SETTINGS, inference=how).fit(y, X, np.random.default_rng(1)) for how in ("auto", "nuts")
    )
    assert "Laplace" in quick.diagnostics.method
    assert exact.diagnostics.method == "NUTS"
    assert np.abs((quick.draws.mean(0) - exact.draws.mean(0)) / exact.draws.std(0)).max() < 0.2
    assert np.abs(quick.draws.std(0) / exact.draws.std(0) - 1).max() < 0.15


def test_laplace_falls_back_to_nuts_when_its_check_fails():
    y, X = firms(200)
    X["g"] = (np.arange(200) // 2).astype(str)
    settings = Gamlss(mu="log(x) + re(g)", sigma="re(g)", nu="re(g)", tau="1", inference="laplace")
    verdict = settings.fit(y, X, np.random.default_rng(1)).diagnostics
    assert verdict.method == "NUTS"
    assert "failed its check" in verdict.note

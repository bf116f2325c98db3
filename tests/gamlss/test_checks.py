import warnings
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayessynth as bs
from bayessynth.gamlss.checks import leave_one_out, near_match, prior_sensitivity, run_checks, sample
from bayessynth.gamlss.checks.loo import DRAWS
from bayessynth.gamlss.choice import rank_fits
from bayessynth.gamlss.diagnostics import judge_chains

TRUE = {"mu": "x + re(g)", "sigma": "x", "nu": "1", "tau": "1", "transform": "log"}
NORMAL = {"family": "NO", "nu": None, "tau": None}


def firms(rows=800, seed=1):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=rows), rng.integers(6, size=rows)
    truth = bs.families.ST3(mu=5 + 0.5 * x + 0.2 * g, sigma=np.exp(-0.9 + 0.4 * x), nu=0.65, tau=4)
    X = pd.DataFrame({"x": x, "g": pd.Categorical(g.astype(str))}, index=2 * np.arange(rows))
    return pd.Series(np.exp(truth.rvs(random_state=rng)), X.index, name="y"), X


def fit(y, X, weights=None, **changes):
    return bs.Gamlss(**TRUE | changes).fit(y, X, np.random.default_rng(1), weights)


def failures(fitted):
    return {check.name: check for check in run_checks(fitted) if not check.ok}


@pytest.fixture(scope="module")
def true_fit():
    return fit(*firms())


@pytest.fixture(scope="module")
def normal_fit():
    return fit(*firms(), **NORMAL)


def test_the_true_model_passes_every_check(true_fit):
    checks = run_checks(true_fit)
    assert checks.ok, checks
    assert len(checks) == 10
    assert not any(check.advice for check in checks)


def test_a_normal_family_fails_on_skewed_heavy_tails(normal_fit):
    failed = failures(normal_fit)
    assert {"Quantile residuals", "LOO-PIT"} <= failed.keys()
    assert 'family="auto"' in failed["Quantile residuals"].advice


def test_a_missing_scale_predictor_is_named():
    advice = failures(fit(*firms(), sigma="1"))["Residuals by predictor"].advice
    assert "Add x to the formula of sigma" in advice


@pytest.mark.parametrize("prior", [(0.3, 0.02), (0.5, 0.001)], ids=["in conflict", "at the truth"])
def test_a_dominating_prior_is_named(prior):
    assert "x in mu" in failures(fit(*firms(), priors={"mu": {"x": prior}}))["Prior sensitivity"].verdict


def test_a_wide_prior_of_the_user_passes():
    assert not prior_sensitivity(fit(*firms(), priors={"mu": {"x": (0, 2)}}))["dominant"].any()


def test_priors_that_rule_out_the_data_fail():
    y, X = firms(100)
    priors = {"mu": {"Intercept": (-20, 0.1)}, "sigma": {"Intercept": (0, 0.01)}}
    failed = failures(fit(y, X, **NORMAL, mu="1", sigma="1", priors=priors))
    assert {"Prior predictive", "Predicted quantiles", "Predicted total and maximum"} <= failed.keys()


def test_draws_whose_total_explodes_fail():
    y, X = firms(300)
    priors = {"tau": {"Intercept": (-0.3, 0.01)}}
    assert "Predicted total and maximum" in failures(fit(y, X, priors=priors))


def test_a_short_chain_is_refused_and_flagged(true_fit):
    with pytest.raises(bs.BayessynthError, match="did not converge"):
        fit(*firms(), max_draws=30)
    short = true_fit.posterior.isel(draw=slice(30))
    beta = short["posterior"]["beta"]
    verdict = judge_chains(beta.to_numpy(), list(beta["coefficient"].to_numpy()), 0)
    assert (
        "max_draws" in failures(replace(true_fit, posterior=short, diagnostics=verdict))["Convergence"].advice
    )


def test_a_laplace_fit_of_a_sampled_table_passes(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 600)
    checks = run_checks(fit(*firms(2000), mu="x + g", inference="laplace"))
    assert checks.ok, checks
    assert "Laplace" in str(checks)
    assert "600 sampled rows" in str(checks)


def test_a_sample_that_favours_large_values_passes_with_its_weights():
    y, X = firms(2400)
    chance = np.where(y > y.median(), 0.6, 0.15)
    taken = np.random.default_rng(1).random(len(y)) < chance
    weights = 1 / chance[taken]
    weights[0] = 0
    fitted = fit(y[taken], X[taken], weights)
    assert not failures(fitted)
    assert stats.kstest(leave_one_out(fitted)["pit"], "uniform").pvalue < 1e-6  # so the weights mattered
    unfitted = near_match(fitted, rows=y.index[taken][:1]).iloc[0]
    assert unfitted["left_out"] == pytest.approx(unfitted["posterior"])


def test_counts_pass_and_have_the_mass_of_their_own_value():
    X, rng = firms(600)[1], np.random.default_rng(1)
    y = pd.Series(rng.negative_binomial(2, 2 / (2 + np.exp(0.5 * X["x"]))), X.index, float, name="y")
    fitted = fit(y, X, family="NBI", mu="x", sigma="1", nu=None, tau=None)
    assert not failures(fitted)
    near = near_match(fitted, rows=y.index[:20]).sort_index()
    mass = np.exp(leave_one_out(fitted)["elpd"][near.index])
    assert near["left_out"].to_numpy() == pytest.approx(mass.to_numpy())


def test_loo_equals_arviz_with_the_jacobian(true_fit, normal_fit):
    results = {}
    for name, fitted in {"ST3": true_fit, "NO": normal_fit}.items():
        data, draws = fitted.observed, sample.spaced_draws(fitted, DRAWS)
        density = fitted.distribution(data.X, draws).logpdf(np.log(data.y)) - np.log(data.y)
        group = xr.Dataset({"y": (("chain", "draw", "row"), density[None])})
        with warnings.catch_warnings(action="ignore"):
            tree = xr.DataTree.from_dict({"posterior": group, "log_likelihood": group})
            results[name] = az.loo(tree, pointwise=True, reff=1.0)
    table = rank_fits({"NO": normal_fit, "ST3": true_fit}).table
    assert list(table.index) == ["ST3", "NO"]
    for name, result in results.items():
        assert table.loc[name, ["elpd", "se"]].tolist() == pytest.approx([result.elpd, result.se], abs=0.2)
    gap = results["ST3"].elpd_i - results["NO"].elpd_i
    assert table.loc["NO", "behind_se"] == pytest.approx(float(gap.std()) * np.sqrt(gap.size), rel=0.02)


def test_near_match_follows_the_closed_form_of_a_normal_sample():
    y = pd.Series(np.random.default_rng(1).normal(10, 1, 30), 100 + np.arange(30), name="y")
    near = near_match(fit(y, pd.DataFrame(index=y.index), **NORMAL, mu="1", sigma="1", transform="none"))

    def exact(values, own):
        predictive = stats.t(len(values) - 1, values.mean(), values.std() * np.sqrt(1 + 1 / len(values)))
        return predictive.cdf(1.05 * own) - predictive.cdf(0.95 * own)

    assert near["value"].equals(y[near.index].rename("value").rename_axis("row"))
    assert near["posterior"].tolist() == pytest.approx([exact(y, y[row]) for row in near.index], abs=0.008)
    excess = [exact(y, y[row]) - exact(y.drop(row), y[row]) for row in near.index]
    assert (near["posterior"] - near["left_out"]).tolist() == pytest.approx(excess, abs=0.004)


def test_a_record_alone_in_its_group_is_marked_or_refitted():
    y, X = firms(150)
    X["g"] = X["g"].cat.add_categories("alone").mask(X.index == 10, "alone")
    y[10] *= 1e4
    fitted = fit(y, X, **NORMAL)
    marked, refitted = near_match(fitted).iloc[0], near_match(fitted, rows=[10, 9999], refits=1).loc[10]
    assert marked.name == 10
    assert np.isnan(marked["left_out"])
    assert marked["basis"].startswith("unknown")
    assert refitted["basis"] == "refit"
    assert refitted["left_out"] < refitted["posterior"] / 100
    assert near_match(fitted, rows=[]).empty


def test_a_model_of_single_records_is_flagged():
    y, X = firms(60)
    X["g"] = pd.Categorical((np.arange(60) // 2).astype(str))
    assert "Influential records" in failures(fit(y, X, **NORMAL, mu="g", sigma="1"))


def test_a_fit_without_its_data_says_so(true_fit):
    with pytest.raises(bs.BayessynthError, match="with_data"):
        run_checks(replace(true_fit, data=None))

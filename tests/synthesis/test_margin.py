import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayessynth.synthesis.protection.cap import capped
from bayessynth.synthesis.protection.margin import Margin
from bayessynth.synthesis.rows import stratified_uniforms


def margin_of(values, weights=None):
    return Margin.fit(np.asarray(values, float), np.ones(len(values)) if weights is None else weights)


def midpoints(n):
    return (np.arange(n) + 0.5) / n


def test_the_two_most_extreme_records_at_each_end_never_enter():
    values = np.sort(np.random.default_rng(0).lognormal(8, 2, 800))
    moved = values * np.r_[0.001, 0.01, np.ones(796), 50, 100]
    assert (margin_of(values).quantile(midpoints(800)) == margin_of(moved).quantile(midpoints(800))).all()


def test_the_tail_follows_a_known_pareto_curve():
    truth = stats.genpareto(0.5, loc=100, scale=80).ppf((np.arange(1, 2001) - 0.3) / 2000.4)
    assert margin_of(truth).quantile(midpoints(2000))[-50:] == pytest.approx(truth[-50:], rel=0.05)


def test_a_heap_keeps_its_share_and_a_handful_beyond_it_is_hidden():
    values = np.r_[np.random.default_rng(0).uniform(0, 90, 950), np.full(45, 100.0), 1e3, 2e3, 3e3, 4e3, 5e3]
    released = margin_of(values).quantile(midpoints(1000), np.random.default_rng(1))
    assert released.max() == 100
    assert (released == 100).sum() == 50


def test_weights_shape_the_margin():
    values = np.random.default_rng(0).random(4000)
    released = margin_of(values, weights=values).quantile(midpoints(4000))
    assert stats.kstest(released, stats.beta(2, 1).cdf).statistic < 0.02


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(14, 300), st.integers(0, 3), st.sampled_from([-5.0, 0.0, 3.0]), st.integers(0, 1000))
def test_any_margin_is_finite_and_in_order(n, decimals, shift, seed):
    rng = np.random.default_rng(seed)
    values = np.round(rng.lognormal(0, rng.uniform(0.01, 3), n), decimals) + shift
    released = margin_of(values, rng.lognormal(0, 1, n)).quantile(np.linspace(0, 1, 500), rng)
    assert np.isfinite(released).all()
    assert (np.diff(released) >= -1e-9 * np.abs(released).max()).all()
    assert values.min() <= 0 or released.min() > 0


def test_stratified_uniforms_fill_each_block_and_stay_uniform_for_a_row():
    rng = np.random.default_rng(0)
    draws = np.array([stratified_uniforms(np.arange(45.0), rng) for _ in range(2000)])
    assert sorted((draws[0, 25:] * 20).astype(int)) == list(range(20))
    assert min(stats.kstest(draws[:, row], "uniform").pvalue for row in (0, 10, 44)) > 0.01


@pytest.mark.parametrize("spread", [0.001, 0.3])
def test_the_cap_holds_for_every_window_and_keeps_the_mean(spread):
    def quantiles(u):
        return 500 * np.exp(spread * stats.norm.ppf(0.002 + 0.996 * u))

    drawn = capped(quantiles, midpoints(20_000), 0.06, 5)
    centres = np.geomspace(drawn[0], drawn[-1], 500)
    inside = np.searchsorted(drawn, centres * 1.05) - np.searchsorted(drawn, centres * 0.95)
    assert inside.max() / 20_000 == pytest.approx(0.06, abs=2e-4)
    assert drawn.mean() == pytest.approx(quantiles(midpoints(20_000)).mean(), rel=0.005)

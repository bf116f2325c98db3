from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayessynth as bs
from bayessynth.gamlss.families.bct import _t_tail
from bayessynth.gamlss.kernels.likelihood import BLOCK, WIDTH, compiled, source

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "reference/distributions.csv")
METHODS = {"logpdf": "logpdf", "cdf": "cdf", "sf": "sf", "quantile": "ppf"}

# Intercepts on the scale of each link.
TRUTH = {
    "NO": (5, -0.5),
    "TF": (5, -0.5, 1.4),
    "SN2": (5, -0.5, 0.4),
    "ST3": (5, -0.5, 0.4, 1.6),
    "JSU": (5, -0.5, 0.8, 0.5),
    "SHASHo": (5, -0.5, 0.3, -0.3),
    "BCT": (5, -1.0, 0.4, 1.6),
    "GB2": (5, 1.0, 0.3, -0.2),
    "GA": (5, -0.5),
    "NBI": (2, -0.7),
}


def distribution(name, predictors):
    family = bs.families.named(name)
    links = zip(family.parameters.items(), predictors, strict=False)
    return family(**{key: parameter.inverse_link(eta) for (key, parameter), eta in links})


@pytest.mark.parametrize("function", METHODS)
@pytest.mark.parametrize("name", TRUTH)
def test_matches_gamlss(name, function):
    rows = REFERENCE[(REFERENCE.family == name) & (REFERENCE.fn == function)]
    family = getattr(bs.families, name)
    found = getattr(family(**rows[list(family.parameters)]), METHODS[function])(rows.x)
    floor = {"logpdf": 1, "quantile": rows.sigma * (family.support == "real")}.get(function, 0)
    assert len(rows) > 10
    assert (abs(found - rows.value) <= 1e-8 * np.maximum(abs(rows.value), floor)).all()


@pytest.mark.parametrize("name", TRUTH)
def test_the_ends_of_the_support(name):
    d = distribution(name, TRUTH[name])
    assert d.cdf([-np.inf, np.inf]) == pytest.approx([0, 1])
    assert d.sf([-np.inf, np.inf]) == pytest.approx([1, 0])
    assert d.ppf([0, 1]) == pytest.approx([-np.inf if d.support == "real" else 0, np.inf])
    assert (d.logpdf(-1) == -np.inf) == (d.support != "real")


@pytest.mark.parametrize("name", TRUTH)
def test_the_compiled_gradient_matches_finite_differences(name):
    rng = np.random.default_rng(1)
    predictors = np.zeros((WIDTH, BLOCK))
    predictors[: len(TRUTH[name])] = np.array(TRUTH[name])[:, None]
    predictors += rng.normal(0, 0.4, predictors.shape)
    predictors[2, 0] = 0  # where the Box-Cox transform turns into the logarithm
    y, out = distribution(name, predictors).rvs(random_state=rng), np.empty((WIDTH + 1, BLOCK))
    function = compiled(source(bs.families.named(name))).ctypes
    function(*(a.ctypes.data_as(t) for a, t in zip((y, predictors, out), function.argtypes, strict=True)))
    assert out[WIDTH] == pytest.approx(distribution(name, predictors).logpdf(y), abs=1e-9)
    for index, step in enumerate(1e-6 * np.eye(WIDTH)[:, :, None]):
        up, down = (distribution(name, predictors + sign * step).logpdf(y) for sign in (1, -1))
        assert out[index] == pytest.approx((up - down) / 2e-6, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", TRUTH)
def test_recovers_known_parameters_and_synthesises(name):
    rng = np.random.default_rng(2)
    x, (mu, sigma, *shapes) = rng.normal(size=1500), TRUTH[name]
    truth = distribution(name, [mu + 0.5 * x, sigma + 0.2 * x, *shapes])
    table = pd.DataFrame({"x": x, "y": truth.rvs(random_state=rng)})
    formulas = dict(zip(truth.parameters, ["x", "x", "1", "1"], strict=False))
    fitted = bs.fit(table, {"y": bs.Gamlss(family=name, transform="none", **formulas)}, keep=["x"], seed=1)
    found = fitted.columns["y"].coefficients
    assert (abs(found["mean"] - [mu, 0.5, sigma, 0.2, *shapes]) < 3.5 * found["sd"]).all()
    assert found["sd"].max() < 0.3
    (copy,) = fitted.sample(seed=1)
    assert truth.supports(copy.y.to_numpy(float)).all()
    assert np.quantile(truth.cdf(copy.y), [0.25, 0.75]) == pytest.approx([0.25, 0.75], abs=0.08)


def test_the_fast_t_tail_matches_scipy():
    t, df = np.meshgrid(np.geomspace(1e-3, 1e8, 300), np.geomspace(0.1, 1e4, 50))
    assert _t_tail(t**2, df) == pytest.approx(special.stdtr(df, -t), abs=1e-10)

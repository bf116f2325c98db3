import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import bayessynth as bs
from bayessynth.report.model_figures import CAPTIONS, centiles, effects, model_figures, worms
from bayessynth.report.style import png

PRICE, KIND = r"$\price{$", "_kind"

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(1)
    x, kind = rng.uniform(-2, 2, 2400), rng.choice([r"$\a{$", "_b", "c"], 2400)
    y = pd.Series(np.exp(rng.normal(3 + np.sin(2 * x), 0.3)), name="y")
    X = pd.DataFrame({PRICE: np.where(rng.random(2400) < 0.06, np.nan, x), KIND: pd.Categorical(kind)})
    mu = f"s(`{PRICE}`) + `{PRICE}`:{KIND}"
    return bs.Gamlss(family="NO", mu=mu, sigma=f"re({KIND}) + missing(`{PRICE}`)", transform="log").fit(
        y, X, rng
    )


def test_every_figure_renders_names_that_look_like_formulas(fitted):
    before, figures = pyplot.get_fignums(), model_figures(fitted)
    assert figures.keys() == CAPTIONS.keys()
    for figure in *figures.values(), centiles(fitted, KIND), worms(fitted, KIND):
        assert png(figure).startswith(b"\x89PNG")
    assert pyplot.get_fignums() == before


def test_the_centile_curves_are_the_true_ones(fitted):
    curves = centiles(fitted).axes[0].lines
    for curve, z in (curves[1], -1.645), (curves[3], 0), (curves[5], 1.645):
        x, y = curve.get_data()
        assert np.abs(np.log(y) - (3 + np.sin(2 * x) + 0.3 * z)).mean() < 0.06


def test_a_smooth_is_drawn_with_its_true_shape(fitted):
    (panel,) = (axes for axes in effects(fitted, "mu").axes if axes.get_title("left").startswith("mu: s("))
    x, effect = panel.lines[0].get_data()
    assert np.std(effect - np.sin(2 * x)) < 0.06


@pytest.mark.parametrize("family", ["NBI", "TF"])
def test_a_small_weighted_laplace_fit_without_predictors_has_the_figures_that_apply(family):
    rng = np.random.default_rng(1)
    y = pd.Series(rng.poisson(3, 25) if family == "NBI" else rng.normal(size=25), dtype=float, name="y")
    settings = bs.Gamlss(family=family, inference="laplace")
    figures = model_figures(settings.fit(y, pd.DataFrame(index=y.index), rng, rng.uniform(1, 2, 25)))
    assert list(figures) == ["Quantile residuals", "Leave one out", "Posterior predictive", "Priors"]
    assert all(png(figure) for figure in figures.values())


@pytest.mark.parametrize("figure", [centiles, effects, worms])
def test_an_unknown_name_is_refused(fitted, figure):
    with pytest.raises(bs.BayessynthError, match="Unknown"):
        figure(fitted, "nothing")

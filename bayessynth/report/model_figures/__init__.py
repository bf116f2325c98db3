"""The figures of a fitted GAMLSS. Each function takes the fit, and gives None if it has nothing to show."""

from collections.abc import Callable

from matplotlib.figure import Figure

from bayessynth.gamlss import FittedGamlss
from bayessynth.report.model_figures.curves import centiles, effects
from bayessynth.report.model_figures.predictive import predictive, priors
from bayessynth.report.model_figures.residuals import loo, residuals, worms
from bayessynth.report.model_figures.sampling import chains, convergence

__all__ = [
    "CAPTIONS",
    "centiles",
    "chains",
    "convergence",
    "effects",
    "loo",
    "model_figures",
    "predictive",
    "priors",
    "residuals",
    "worms",
]

_FIGURES: dict[str, tuple[Callable[[FittedGamlss], Figure | None], str]] = {
    "Centiles": (
        centiles,
        "The model's centiles over the real records. The other predictors vary as they do among records "
        "nearby. One record in ten should lie outside the 5th and 95th.",
    ),
    "Effects": (
        effects,
        "What each term adds to each parameter, on the scale of its link and relative to the average "
        "record: the posterior mean with its 95% band.",
    ),
    "Quantile residuals": (
        residuals,
        "Under the true model these are standard normal, so the worm stays inside its 95% band.",
    ),
    "Worm plots": (
        worms,
        "A worm above or below zero points to mu, a tilted one to sigma, a U to the skewness and an S to "
        "the tails. Each row is a predictor, the worst first, and orange marks a misfit.",
    ),
    "Leave one out": (
        loo,
        "Each record judged by the fit without it. The curve should stay between the dashed lines. A record "
        "with Pareto k above 0.7 sways the fit.",
    ),
    "Posterior predictive": (
        predictive,
        "Tables of raw draws (blue) beside the real one (black), which should look like one of them.",
    ),
    "Priors": (
        priors,
        "The priors alone should allow the real quantiles. A sensitivity above 0.05 means that a "
        "coefficient leans on the priors; orange marks a prior that overrides the data.",
    ),
    "Chains": (
        chains,
        "The three variables that mix most slowly. Traces should overlap, and rank curves keep to the band.",
    ),
    "Convergence": (
        convergence,
        "R-hat and effective sample sizes of the coefficients and scales, with their limits. The two energy "
        "curves should be alike.",
    ),
}
CAPTIONS = {title: caption for title, (_, caption) in _FIGURES.items()}


def model_figures(fitted: FittedGamlss) -> dict[str, Figure]:
    """Every figure that applies to the fit, by title. CAPTIONS says how to read each."""
    return {title: figure for title, (draw, _) in _FIGURES.items() if (figure := draw(fitted)) is not None}

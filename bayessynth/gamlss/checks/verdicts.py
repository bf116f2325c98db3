"""Each check as a pass or a fail. A misfit must be both beyond chance and large enough to matter."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from bayessynth.errors import listed
from bayessynth.gamlss.checks.loo import leave_one_out
from bayessynth.gamlss.checks.predictive import QUANTILES, QUARTILES, predictive_statistics
from bayessynth.gamlss.checks.residuals import residual_shapes
from bayessynth.gamlss.checks.sample import checked_rows, effective_rows
from bayessynth.gamlss.checks.sensitivity import SENSITIVE, prior_sensitivity
from bayessynth.gamlss.diagnostics import MAX_PARETO_K
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.method import Floats

MIN_BFMI = 0.3
HARMLESS_PIT_GAP = 0.025
HARMLESS_ERROR = 0.05  # of a predictive statistic, relative to the real one
WILD = 10  # times the real values' total size
INFLUENTIAL_SHARE = 0.01

OTHER_FAMILY = 'Try family="auto", which compares families and transforms.'


@dataclass(frozen=True)
class Check:
    """`verdict` gives the figures, and `advice` says what to try. It is empty if the check passed."""

    name: str
    ok: bool
    verdict: str
    advice: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "ok", bool(self.ok))
        object.__setattr__(self, "advice", "" if self.ok else self.advice)

    def __str__(self) -> str:
        return f"{'pass' if self.ok else 'FAIL'}  {self.name}. {self.verdict} {self.advice}".rstrip()


class Checks(tuple[Check, ...]):
    @property
    def ok(self) -> bool:
        return all(check.ok for check in self)

    def __repr__(self) -> str:
        return "\n".join(map(str, self))

    def _repr_html_(self) -> str:
        return pd.DataFrame(map(asdict, self)).to_html(index=False)


def run_checks(fitted: FittedGamlss) -> Checks:
    """Every check that applies to the fit: of the sampling, then of the priors, then of the model."""
    checks = (
        _convergence,
        _energy,
        _prior_predictive,
        _sensitivity,
        _residuals,
        _worms,
        _pit,
        _quantiles,
        _totals,
        _influence,
    )
    return Checks(result for check in checks if (result := check(fitted)))


def _convergence(fitted: FittedGamlss) -> Check:
    advice = "Raise max_draws, or simplify the formulas of sigma, nu and tau."
    return Check("Convergence", fitted.diagnostics.ok, str(fitted.diagnostics), advice)


def _energy(fitted: FittedGamlss) -> Check | None:
    from arviz_stats.base import array_stats

    if "sample_stats" not in fitted.posterior:
        return None
    bfmi = array_stats.bfmi(fitted.posterior["sample_stats"]["energy"].to_numpy()).min()
    verdict = f"The lowest E-BFMI of a chain is {bfmi:.2f} (at least {MIN_BFMI})."
    advice = (
        "The chains may miss the posterior's tails. Drop terms that few rows inform, or narrow their priors."
    )
    return Check("Energy", bfmi >= MIN_BFMI, verdict, advice)


def _prior_predictive(fitted: FittedGamlss) -> Check:
    statistics = predictive_statistics(fitted)
    missed = _missed(statistics.observed[list(QUARTILES)], statistics.prior)
    verdict = _versus(statistics.observed[missed or ["median"]], statistics.prior, "The priors alone give")
    advice = (
        "Widen or remove your priors. They are on the modelling scale, and through each parameter's link."
    )
    return Check("Prior predictive", not missed, verdict, advice)


def _sensitivity(fitted: FittedGamlss) -> Check:
    table = prior_sensitivity(fitted).sort_values("sensitivity", ascending=False)
    labels = table["term"] + " in " + table["parameter"]
    if (dominant := table["dominant"]).any():
        worst = table["sensitivity"][dominant].max()
        verdict = (
            f"The prior drives {_listed(labels[dominant])}: sensitivity {worst:.2f} (at most {SENSITIVE})."
        )
    else:
        verdict = "No prior overrides the data."
        if len(leaning := labels[table["sensitivity"] > SENSITIVE]):
            verdict += f" The default priors help to settle {_listed(leaning)}."
    advice = "Widen that prior with priors=, unless it stands for knowledge that should outweigh this table."
    return Check("Prior sensitivity", not dominant.any(), verdict, advice)


def _residuals(fitted: FittedGamlss) -> Check:
    shape = residual_shapes(fitted).iloc[0]
    verdict = (
        f"Mean {shape['mean']:z.2f}, sd {shape['sd']:.2f}, skewness {shape['skewness']:z.2f} and excess "
        f"kurtosis {shape['kurtosis']:z.2f} in {_rows(fitted)}; the true model gives about 0, 1, 0 and 0."
    )
    return Check("Quantile residuals", not shape["misfit"], verdict, OTHER_FAMILY)


def _worms(fitted: FittedGamlss) -> Check | None:
    table = residual_shapes(fitted).iloc[1:]
    if table.empty:
        return None
    name, failed = "Residuals by predictor", table[table["misfit"] != ""].sort_values("p_value")
    if failed.empty:
        return Check(name, True, f"No misfit in {len(table)} ranges of {_listed(table['predictor'])}.", "")
    worst = failed.iloc[0]
    moment, predictor = worst["misfit"], worst["predictor"]
    verdict = (
        f"Misfit in {len(failed)} of {len(table)} ranges, of {_listed(failed['predictor'])}. Where "
        f"{predictor} is {worst['range']}, the residuals' {moment} is {worst[moment]:.2f}."
    )
    parameter = {"mean": "mu", "sd": "sigma", "skewness": "nu", "kurtosis": "tau"}[moment]
    if len(fitted.formulas) < 4 and parameter in ("nu", "tau"):
        return Check(name, False, verdict, OTHER_FAMILY)
    advice = f"Add {predictor} to the formula of {parameter}, or give it more freedom there with s() or re()."
    return Check(name, False, verdict, advice)


def pit_gaps(fitted: FittedGamlss) -> tuple[Floats, Floats, float]:
    """The sorted PIT values, how far their distribution function lies above the uniform, and the limit."""
    table = leave_one_out(fitted).sort_values("pit")
    pit, weights = table["pit"].to_numpy(), table["weight"].to_numpy()
    by_chance = 1.63 / np.sqrt(effective_rows(weights))  # Kolmogorov's 99% point
    return pit, (weights.cumsum() - weights / 2) / weights.sum() - pit, max(by_chance, HARMLESS_PIT_GAP)


def _pit(fitted: FittedGamlss) -> Check:
    _, gaps, limit = pit_gaps(fitted)
    gap = np.abs(gaps).max()
    verdict = f"Leave-one-out centiles are off by up to {100 * gap:.1f} points (at most {100 * limit:.1f})."
    return Check("LOO-PIT", gap <= limit, verdict, OTHER_FAMILY)


def _quantiles(fitted: FittedGamlss) -> Check:
    statistics = predictive_statistics(fitted)
    missed = _missed(statistics.observed[list(QUANTILES)], statistics.posterior)
    shown = statistics.observed[missed or ["median", "99th percentile"]]
    advice = f"{OTHER_FAMILY} A calibrated release corrects the column's quantiles, but raw draws do not."
    return Check("Predicted quantiles", not missed, _versus(shown, statistics.posterior), advice)


def _totals(fitted: FittedGamlss) -> Check:
    statistics = predictive_statistics(fitted)
    shown = statistics.observed[["total", "maximum"]]
    verdict = _versus(shown, statistics.posterior, f"For {_rows(fitted)}, raw draws give")
    # Totals that range over many powers of ten would cover any real one.
    data, rows = fitted.observed, checked_rows(fitted)
    wild = statistics.posterior["total"].abs().median() > WILD * np.abs(data.y[rows]) @ data.weights[rows]
    advice = f"The tails do not fit: do not release raw draws. {OTHER_FAMILY}"
    ok = not (wild or _missed(shown, statistics.posterior))
    return Check("Predicted total and maximum", ok, verdict, advice)


def _influence(fitted: FittedGamlss) -> Check:
    k = leave_one_out(fitted)["pareto_k"]
    count, allowed = (k > MAX_PARETO_K).sum(), max(3, int(INFLUENTIAL_SHARE * len(k)))
    verdict = f"Pareto k is above {MAX_PARETO_K} in {count} of {_rows(fitted)} (at most {allowed})."
    advice = (
        "Single records sway the fit, so it may reveal them, and leave-one-out figures are too hopeful. "
        "Pool small groups with re(), drop terms, or take a family with heavier tails."
    )
    return Check("Influential records", count <= allowed, verdict, advice)


def _missed(observed: pd.Series, simulated: pd.DataFrame) -> list[str]:
    """The statistics that lie beyond those of all simulated tables, and not close to their median."""
    simulated = simulated[observed.index]
    beyond = (observed < simulated.min()) | (observed > simulated.max())
    return list(
        observed.index[beyond & ((simulated.median() - observed).abs() > HARMLESS_ERROR * observed.abs())]
    )


def _versus(observed: pd.Series, simulated: pd.DataFrame, source: str = "Raw draws give") -> str:
    parts = []
    for name in observed.index:
        low, high = map(_figure, simulated[name].quantile([0.025, 0.975]))
        parts.append(
            f"a{'n' * name.startswith('u')} {name} of {low} to {high} (real: {_figure(observed[name])})"
        )
    return f"{source} {' and '.join(parts)}, in 95% of tables."


def _figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}"


def _rows(fitted: FittedGamlss) -> str:
    checked = len(leave_one_out(fitted))
    return f"{checked:,} {'sampled ' * int(checked < np.count_nonzero(fitted.observed.weights))}rows"


def _listed(names: pd.Series) -> str:
    return listed(list(names.unique()), 3)

"""How far the priors move the posterior, by ArviZ's power scaling (Kallioinen et al., 2024)."""

import numpy as np
import pandas as pd

from bayessynth.gamlss.checks.sample import once_per_fit
from bayessynth.gamlss.design import match_priors
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.gamlss.formula import parse
from bayessynth.gamlss.terms import Linear

POWERS = (0.99, 1.01)
SENSITIVE = 0.05  # ArviZ's threshold
CONFLICT = 3.0  # prior standard deviations


@once_per_fit
def prior_sensitivity(fitted: FittedGamlss) -> pd.DataFrame:
    """A row for each unpenalised coefficient and each scale, whose priors are the ones that can be set.

    `shift` and `width` are the posterior's mean and sd in units of the prior. The default priors are there
    to steady what the data leave open, so one is `dominant` only if the data contradict it. A prior of the
    user's is `dominant` whenever it moves the result.
    """
    from arviz_stats.base import array_stats

    design = fitted.design
    given = {
        (parameter, str(term))
        for parameter, priors in fitted.settings.priors.items()
        if parameter in fitted.formulas
        for term in match_priors(parameter, priors, parse(fitted.formulas[parameter]))
    }
    table = pd.DataFrame(
        [
            (c.parameter, name, (c.parameter, c.label) in given)
            for c in design.components
            for name in (c.term.names if isinstance(c.term, Linear) else [f"sd of {c.label}"])
        ],
        columns=["parameter", "term", "given"],
    )
    centred = (
        fitted.draws[:, : design.fixed] - design.prior_mean[: design.fixed],
        fitted.draws[:, design.size :],
    )
    z = (np.hstack(centred) / design.prior_sd).T
    log_prior = -(z**2).sum(axis=0) / 2
    lower, upper = (np.exp(array_stats.power_scale_lw(log_prior, alpha=power)) for power in POWERS)
    table["sensitivity"] = [
        float(array_stats.power_scale_sense(each[None], lower[None], upper[None], *POWERS)) for each in z
    ]
    table["shift"], table["width"] = z.mean(axis=1), z.std(axis=1)
    contradicted = table["shift"].abs() > CONFLICT
    return table.assign(dominant=(table["sensitivity"] > SENSITIVE) & (table["given"] | contradicted))

"""Whether a fitted GAMLSS can be trusted. All of it uses raw draws, and needs the real data.

sample          the rows and draws that a check looks at
loo             each row's predictive distribution had it not been fitted
residuals       the shape of the quantile residuals, overall and by covariate
predictive      statistics of tables simulated from the prior and from the posterior
sensitivity     how far the priors move the posterior
verdicts        each of these as a pass or a fail, with what to try
near            each record's risk of a near match
"""

from bayessynth.gamlss.checks.loo import leave_one_out
from bayessynth.gamlss.checks.near import near_match
from bayessynth.gamlss.checks.predictive import predictive_statistics
from bayessynth.gamlss.checks.residuals import residual_shapes
from bayessynth.gamlss.checks.sensitivity import prior_sensitivity
from bayessynth.gamlss.checks.verdicts import Check, Checks, run_checks

__all__ = [
    "Check",
    "Checks",
    "leave_one_out",
    "near_match",
    "predictive_statistics",
    "prior_sensitivity",
    "residual_shapes",
    "run_checks",
]

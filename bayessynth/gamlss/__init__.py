"""The Bayesian GAMLSS: each parameter of a family has its own additive predictor.

PyMC, ArviZ and Numba are imported only when a fit or a model needs them.
"""

from bayessynth.gamlss import families
from bayessynth.gamlss.diagnostics import Diagnostics
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.gamlss.settings import Gamlss

__all__ = ["Diagnostics", "FittedGamlss", "Gamlss", "families"]

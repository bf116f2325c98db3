"""Response distributions, under gamlss's names and parameters."""

from bayessynth.gamlss.families.family import LOCATION, SCALE, Family, Parameter, named, shape
from bayessynth.gamlss.families.st3 import ST3

__all__ = ["LOCATION", "SCALE", "ST3", "Family", "Parameter", "named", "shape"]

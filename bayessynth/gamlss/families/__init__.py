"""Response distributions, under gamlss's names and parameters."""

from bayessynth.gamlss.families.bct import BCT
from bayessynth.gamlss.families.family import LEVEL, LOCATION, SCALE, Family, Parameter, named, shape
from bayessynth.gamlss.families.ga import GA
from bayessynth.gamlss.families.gb2 import GB2
from bayessynth.gamlss.families.jsu import JSU
from bayessynth.gamlss.families.nbi import NBI
from bayessynth.gamlss.families.no import NO
from bayessynth.gamlss.families.shasho import SHASHo
from bayessynth.gamlss.families.sn2 import SN2
from bayessynth.gamlss.families.st3 import ST3
from bayessynth.gamlss.families.tf import TF

__all__ = [
    "BCT",
    "GA",
    "GB2",
    "JSU",
    "LEVEL",
    "LOCATION",
    "NBI",
    "NO",
    "SCALE",
    "SN2",
    "ST3",
    "TF",
    "Family",
    "Parameter",
    "SHASHo",
    "named",
    "shape",
]

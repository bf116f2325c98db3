"""The one loop that turns methods into a release: states, calibration, panels, rules and saved fits."""

from bayessynth.synthesis.files.saved import load
from bayessynth.synthesis.fitting import fit, synthesize
from bayessynth.synthesis.synthesizer import Copies, Synthesizer

__all__ = ["Copies", "Synthesizer", "fit", "load", "synthesize"]

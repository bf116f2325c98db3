"""A research bench: tables by methods by settings by replicates, into one tidy table."""

from bayessynth.study.design import Case, Study, Tool
from bayessynth.study.file import read_study
from bayessynth.study.results import Results
from bayessynth.study.running import run_study

__all__ = ["Case", "Results", "Study", "Tool", "read_study", "run_study"]

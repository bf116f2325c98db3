"""Utility, disclosure risk and pooled inference. It takes plain frames, so it scores any tool's output."""

from bayessynth.evaluation.disclosure import Exclusions
from bayessynth.evaluation.holdout import Holdout, random_half
from bayessynth.evaluation.inputs import evaluate
from bayessynth.evaluation.pooling import interval_overlap, pool
from bayessynth.evaluation.result import Evaluation
from bayessynth.evaluation.thresholds import Thresholds

__all__ = [
    "Evaluation",
    "Exclusions",
    "Holdout",
    "Thresholds",
    "evaluate",
    "interval_overlap",
    "pool",
    "random_half",
]

"""The scales on which an amount is modelled and compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TRANSFORMS = ("log", "asinh", "none")


@dataclass(frozen=True)
class Transform:
    """An increasing map of amounts. `unit` is where asinh turns from linear to logarithmic."""

    name: str
    unit: float = 1.0

    def forward(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.name == "log":
            return np.log(values)
        return np.arcsinh(values / self.unit) if self.name == "asinh" else values

    def inverse(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.name == "none":
            return scores
        scores = np.clip(scores, -600, 600)  # a raw log-t draw can overflow
        return np.exp(scores) if self.name == "log" else self.unit * np.sinh(scores)

    def log_jacobian(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """What a log density of the scores needs added to be one of the values."""
        if self.name == "log":
            return -np.log(values)
        return -np.log(np.hypot(values, self.unit)) if self.name == "asinh" else np.zeros_like(values)


def choose_transform(values: NDArray[np.float64], name: str = "auto") -> Transform:
    """The named transform, or for "auto" the one under which the values look most normal."""
    sizes = np.sort(np.abs(values[values != 0]))
    # A power of ten, so that the unit is no record's value.
    unit = 10.0 ** np.floor(np.log10(sizes[len(sizes) // 4])) if len(sizes) else 1.0
    options = {each: Transform(each, float(unit) if each == "asinh" else 1.0) for each in TRANSFORMS}
    if name != "auto":
        return options[name]
    trim = min(2, len(values) // 10)  # no single extreme record decides
    inner = np.sort(values)[trim : len(values) - trim]
    if np.ptp(inner) == 0:
        return options["none"]

    def normality(transform: Transform) -> float:
        return float(transform.log_jacobian(inner).mean() - np.log(transform.forward(inner).std()))

    names = ("log", "none") if values.min() > 0 else ("asinh", "none")
    return max((options[each] for each in names), key=normality)


def weighted_ranks(values: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of the weight below each value, with ties at their middle."""
    _, position = np.unique(values, return_inverse=True)
    mass = np.bincount(position, weights)
    return np.asarray((np.cumsum(mass) - mass / 2)[position] / mass.sum())

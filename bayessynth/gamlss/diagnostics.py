"""The verdict on a fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, special

from bayessynth.method import Floats

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_PARETO_K = 0.7
FEWEST_DRAWS = 10  # in a chain that can be judged


@dataclass(frozen=True)
class Diagnostics:
    """How far the draws can be trusted. Each figure is the worst over all of the model's variables.

    The Laplace approximation has independent draws, so no R-hat (it is NaN) and no divergences. Its
    `pareto_k` and ESS are those of the importance weights.
    """

    method: str
    draws: int
    bulk_ess: float
    tail_ess: float
    max_rhat: float = float("nan")
    divergences: int = 0
    pareto_k: float | None = None
    worst: str = ""  # the variable with the smallest ESS
    note: str = ""

    @property
    def min_ess(self) -> float:
        return min(self.bulk_ess, self.tail_ess)

    @property
    def ok(self) -> bool:
        agrees = self.max_rhat <= MAX_RHAT if self.pareto_k is None else self.pareto_k <= MAX_PARETO_K
        return agrees and self.min_ess >= MIN_ESS and self.divergences == 0

    def noting(self, sentence: str) -> "Diagnostics":
        return replace(self, note=f"{self.note} {sentence}".strip())

    def __str__(self) -> str:
        if self.pareto_k is None:
            figures = (
                f"R-hat {self.max_rhat:.3f} (at most {MAX_RHAT}), bulk ESS {self.bulk_ess:.0f} and tail ESS "
                f"{self.tail_ess:.0f} (at least {MIN_ESS}), {self.divergences} divergences"
            )
        else:
            figures = (
                f"Pareto k {self.pareto_k:.2f} (at most {MAX_PARETO_K}), "
                f"importance ESS {self.min_ess:.0f} (at least {MIN_ESS})"
            )
        slowest = f"The slowest to mix is {self.worst}." if self.worst and not self.ok else ""
        verdict = (
            f"{'Converged' if self.ok else 'Not converged'}: {self.method}, {self.draws:,} draws, {figures}."
        )
        return " ".join(filter(None, [verdict, slowest, self.note]))


def judge_chains(draws: Floats, names: list[str], divergences: int) -> Diagnostics:
    """The verdict on NUTS draws of shape (chains, draws, variables).

    These are ArviZ's rank-normalised R-hat and ESS (Vehtari et al., 2021), computed for many
    variables at once: one by one they take longer than the sampling.
    """
    chains, length, _ = draws.shape
    half = length // 2
    split = np.concatenate([draws[:, :half], draws[:, length - half :]]).transpose(2, 0, 1)
    batches = np.array_split(split, split.size // 500_000 + 1)
    rhat, bulk, tail = np.hstack([_figures(np.ascontiguousarray(batch)) for batch in batches if len(batch)])
    worst = names[int(np.minimum(bulk, tail).argmin())]
    return Diagnostics(
        "NUTS",
        chains * length,
        float(bulk.min()),
        float(tail.min()),
        float(rhat.max()),
        divergences,
        worst=worst,
    )


def _figures(x: Floats) -> Floats:
    """R-hat, bulk ESS and tail ESS from an array of shape (variables, chains, draws)."""
    scores = _normal_scores(x)
    folded = _normal_scores(np.abs(x - np.median(x, axis=(1, 2), keepdims=True)))
    tails = [_ess((scores <= cut).astype(np.float32)) for cut in special.ndtri([0.05, 0.95])]
    return np.array([np.maximum(_rhat(scores), _rhat(folded)), _ess(scores), np.minimum(*tails)])


def _normal_scores(x: Floats) -> Floats:
    flat = x.reshape(len(x), -1)
    size = flat.shape[1]
    scores = np.empty(flat.shape, dtype=np.float32)
    np.put_along_axis(
        scores, flat.argsort(axis=1), special.ndtri((np.arange(size) + 0.625) / (size + 0.25)), 1
    )
    return scores.reshape(x.shape)  # type: ignore[return-value]


def _rhat(x: Floats) -> Floats:
    between, within = x.mean(axis=2).var(axis=1, ddof=1), x.var(axis=2, ddof=1).mean(axis=1)
    return np.asarray(np.sqrt(1 - 1 / x.shape[2] + between / within))


def _ess(x: Floats) -> Floats:
    _, chains, length = x.shape
    means = x.mean(axis=2, keepdims=True)
    size = fft.next_fast_len(2 * length, real=True)
    power = (np.abs(fft.rfft(x - means, size)) ** 2).mean(axis=1)
    covariance = fft.irfft(power, size)[:, : length - length % 2] / length
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    correlation[:, 0] = 1
    # Geyer's sequence: sums of neighbouring lags, made decreasing and cut at the first that is negative.
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1).clip(min=0)
    last = np.take_along_axis(correlation[:, ::2], (pairs > 0).argmin(axis=1)[:, None], 1)[:, 0]
    time = 2 * pairs.sum(axis=1) - 1 + last.clip(min=0)
    return np.asarray(chains * length / np.maximum(time, 1 / np.log10(chains * length)))

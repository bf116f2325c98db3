"""Ordinary amounts: a method's draw, bounded, stratified and calibrated to the protected margin."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayessynth.method import ColumnSettings, FittedQuantiles, Floats, Method, QuantileFunction
from bayessynth.synthesis.learner import Learner, Model
from bayessynth.synthesis.protection.cap import capped
from bayessynth.synthesis.protection.margin import Margin
from bayessynth.synthesis.protection.ties import Ties
from bayessynth.synthesis.rows import Draw, Rows, stratified_uniforms
from bayessynth.transform import Transform

BOUND = 0.002  # a log-t has no finite mean, so its far ends are never drawn
FEWEST_TO_RANK = 10


@dataclass(frozen=True)
class FixedMap:
    """Where a drawn value stands among the method's draws for the whole table. Holds no real value."""

    drawn: Floats
    positions: Floats

    @classmethod
    def fit(cls, copies: Floats, weights: Floats) -> Self:
        drawn = copies.ravel()
        order = np.argsort(drawn)
        weights = np.tile(weights, len(copies))[order]
        edge = logit(0.5 / len(drawn))
        positions = expit(np.linspace(edge, -edge, 1000))  # finest in the tails
        return cls(
            np.interp(positions, (np.cumsum(weights) - weights / 2) / weights.sum(), drawn[order]), positions
        )

    def locate(self, values: Floats, rng: np.random.Generator) -> Floats:
        """A value that many draws share gets a random position within their stretch."""
        last = np.interp(values, self.drawn, self.positions)
        first = np.interp(-values, -self.drawn[::-1], self.positions[::-1])
        return first + (last - first) * rng.random(values.shape[-1])


@dataclass(frozen=True)
class Protection:
    """Draws are ranked as scores: on the modelling scale, and shifted by `ties`."""

    settings: ColumnSettings
    scale: Transform
    ties: Ties
    fixed: FixedMap
    margin: Margin

    @classmethod
    def fit(
        cls, settings: ColumnSettings, model: Model, y: Floats, rows: Rows, rng: np.random.Generator
    ) -> Self:
        scale = cast(FittedQuantiles, model.fitted).transform
        seeds = rng.integers(2**62, size=np.clip(50_000 // len(rows), 1, 20)).tolist()
        copies = [_bounded(model.quantiles(rows, Draw(rng, seed, True)), len(rows), rng) for seed in seeds]
        scores = scale.forward(np.array(copies))
        # Between equal counts even the smallest shift would decide the whole order.
        ties = Ties({}, np.empty(0)) if settings.support == "count" else Ties.fit(y, scores, rows, rng)
        fixed = FixedMap.fit(scores + ties.shift(rows), rows.weights)
        return cls(settings, scale, ties, fixed, Margin.fit(y, rows.weights))

    def draw(self, quantiles: QuantileFunction, rows: Rows, draw: Draw) -> Floats:
        settings, shift = self.settings, self.ties.shift(rows)

        def release(values: Floats) -> Floats:
            if not settings.calibrate:
                return self.margin.bound(values, draw.shared("tail"))
            positions = self.fixed.locate(self.scale.forward(values) + shift, draw.rng)
            return self.margin.quantile(positions, draw.shared("tail"))

        if settings.max_near is not None:
            # Ranking a whole copy could undo the cap, so each row goes through the fixed map alone.
            uniforms = _uniforms(quantiles, len(rows), draw.rng)
            return capped(
                lambda u: release(quantiles(_inside(u))), uniforms, settings.max_near, settings.near_percent
            )
        values = _bounded(quantiles, len(rows), draw.rng)
        if ranks(settings, rows, draw):
            return calibrate(self.scale.forward(values) + shift, self.margin, rows, draw)
        return release(values)


@dataclass(frozen=True)
class Sizes:
    """A model of amounts. Raw settings and users' own methods go without protection."""

    model: Model
    protection: Protection | None

    @classmethod
    def fit(cls, label: str, method: Method, y: pd.Series, rows: Rows, learner: Learner) -> Self:
        model = learner.fit(label, method, y, rows)
        if not isinstance(method, ColumnSettings) or method.raw:
            return cls(model, None)
        return cls(model, Protection.fit(method, model, y.to_numpy(float), rows, learner.rng(f"{label} map")))

    def draw(self, rows: Rows, draw: Draw) -> Floats:
        if not len(rows):
            return np.empty(0)
        if self.protection:
            return self.protection.draw(self.model.quantiles(rows, draw), rows, draw)
        if hasattr(self.model.fitted, "quantiles"):
            return self.model.quantiles(rows, draw)(draw.rng.random(len(rows)))
        return self.model.draw(rows, draw).astype(float)


def ranks(settings: ColumnSettings, rows: Rows, draw: Draw) -> bool:
    """Whether these rows get a map of their own, by their ranks."""
    wanted = settings.calibrate and settings.steady and settings.max_near is None
    return wanted and draw.whole and len(rows) >= FEWEST_TO_RANK


def calibrate(values: Floats, margin: Margin, rows: Rows, draw: Draw) -> Floats:
    return margin.quantile(margin.place(values, rows.weights, draw.rng), draw.shared("tail"))


def _bounded(quantiles: QuantileFunction, n: int, rng: np.random.Generator) -> Floats:
    return quantiles(_inside(_uniforms(quantiles, n, rng)))


def _uniforms(quantiles: QuantileFunction, n: int, rng: np.random.Generator) -> Floats:
    return stratified_uniforms(quantiles(np.full(n, 0.5)), rng)


def _inside(uniforms: Floats) -> Floats:
    return BOUND + (1 - 2 * BOUND) * uniforms

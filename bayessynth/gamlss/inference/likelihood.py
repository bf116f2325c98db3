"""The table, packed for the compiled loops."""

from typing import Any

import numpy as np

from bayessynth.gamlss.design import Design
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.kernels.likelihood import BLOCK, compiled, source
from bayessynth.gamlss.response import Observations
from bayessynth.method import Floats

CHUNK = 400 * BLOCK  # rows that are held in double precision at one time


class Likelihood:
    """The weighted log likelihood of the coefficients."""

    def __init__(self, family: type[Family], design: Design, data: Observations) -> None:
        function = compiled(source(family))  # before the loops, since it announces the first run's wait
        from bayessynth.gamlss.kernels import loops

        self.loops = loops
        count = len(data.scores)
        rows = np.arange(count + -count % BLOCK) % count
        self.arrays: dict[str, Any] = {}
        for start in range(0, len(rows), CHUNK):
            columns, members, owners = design.matrices(data.X.iloc[rows[start : start + CHUNK]])
            for name, matrix, dtype in ("columns", columns, np.float32), ("members", members, np.uint16):
                blocks = matrix.reshape(len(matrix), matrix.shape[1] // BLOCK, BLOCK).swapaxes(0, 1)
                if start == 0:
                    self.arrays[name] = np.empty((len(rows) // BLOCK, len(matrix), BLOCK), dtype)
                self.arrays[name][start // BLOCK : (start + CHUNK) // BLOCK] = blocks
        self.arrays |= {
            "y": data.scores[rows],
            "weights": np.pad(data.weights, (0, len(rows) - count)),
            "owners": owners.astype(np.uint64),
            "prior_sd": design.prior_sd,
        }
        self.counts = {
            "family": function.address,
            "blocks": len(rows) // BLOCK,
            "n_columns": len(columns),
            "n_groups": len(members),
            "size": design.size,
            "fixed": design.fixed,
            "n_scales": len(design.penalised),
        }
        self.record = self.pack({})

    def pack(self, more: dict[str, Any]) -> Any:
        """The record that the loops read. The caller keeps the arrays in `more` alive."""
        record = np.zeros(1, self.loops.LAYOUT)
        for name, value in (self.counts | self.arrays | more).items():
            record[name] = value.ctypes.data if isinstance(value, np.ndarray) else value
        return record

    def value(self, points: Floats) -> float:
        """The mean over points, of shape (points, coefficients)."""
        return self._expand(points, 0.0, np.empty((0, 0)))[0]

    def quadratic(self, points: Floats, blend: float) -> tuple[float, Floats, Floats]:
        """The mean value, gradient and negative Hessian over points."""
        lower = np.zeros((points.shape[1], points.shape[1]))
        value, gradient = self._expand(points, blend, lower)
        return value, gradient, (lower + np.tril(lower, -1).T) / len(points)

    def _expand(self, points: Floats, blend: float, information: Floats) -> tuple[float, Floats]:
        gradient = np.zeros(points.shape[1])
        value = self.loops.expand_likelihood(
            self.record, np.ascontiguousarray(points), blend, gradient, information
        )
        return value / len(points), gradient / len(points)

"""What is known of each unit's past, as predictors of its next period."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayessynth.method import Floats, Ints
from bayessynth.synthesis.rows import Rows


class History:
    """Walks through real paths when fitting and through synthetic ones when drawing.

    So a synthetic path depends on its own past only, never on the firm's real level. Scores are
    sizes on the modelling scale. The running mean is what keeps distant periods correlated.
    """

    def __init__(self, units: int, state_labels: tuple[str, ...], drivers: tuple[str, ...]) -> None:
        self.state_labels = pd.Index([*state_labels, "(first)"])
        self.state = np.full(units, len(state_labels))
        self.value, self.score, self.change = np.full((3, units), np.nan)
        self.scores, self.score_sum, self.changes, self.change_sum, self.repeats = np.zeros((5, units))
        self.drivers = {name: np.full(units, np.nan) for name in drivers}

    def describe(self, rows: Rows, units: Ints) -> Rows:
        with np.errstate(invalid="ignore", divide="ignore"):  # no past gives a missing predictor
            level = self.score_sum[units] / self.scores[units]
            volatility = np.log(self.change_sum[units] / self.changes[units])
            past = {
                "past.state": pd.Categorical.from_codes(self.state[units], self.state_labels),
                "past.level": level,
                "past.gap": self.score[units] - level,
                "past.change": self.change[units],
                "past.volatility": np.where(np.isfinite(volatility), volatility, np.nan),
                "past.repeats": self.repeats[units] / np.maximum(self.scores[units], 1),
            }
        for name, last in self.drivers.items():
            now, before = rows.X[name].to_numpy(), last[units]
            # The symmetric growth rate: like a log change, but defined at zero and bounded.
            past[f"{name}.change"] = 2 * (now - before) / np.maximum(np.abs(now) + np.abs(before), 1e-300)
        X = rows.X.assign(**past)
        return replace(rows, X=X)

    def advance(self, rows: Rows, units: Ints, states: Ints, values: Floats, scores: Floats) -> None:
        """`scores` is missing where a record holds no ordinary amount."""
        change = scores - self.score[units]
        seen, moved = ~np.isnan(scores), np.nan_to_num(change) != 0
        self.repeats[units] += seen & (values == self.value[units])
        self.scores[units] += seen
        self.score_sum[units] += np.nan_to_num(scores)
        self.changes[units] += moved
        self.change_sum[units] += np.abs(np.nan_to_num(change))
        self.change[units] = np.nan_to_num(change)
        self.score[units[seen]] = scores[seen]
        self.state[units], self.value[units] = states, values
        for name, last in self.drivers.items():
            last[units] = rows.X[name].to_numpy()

    def shift(self, units: Ints, by: Floats) -> None:
        """Moves whole paths. What calibration does to a value is no change for the next period to undo."""
        self.score[units] += by
        self.score_sum[units] += by * self.scores[units]

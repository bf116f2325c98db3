"""Every risk measure of one target, for each copy and for each real record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayessynth.evaluation.amounts import Amounts, match_rates, mean
from bayessynth.evaluation.disclosure import KeyTable
from bayessynth.evaluation.encoding import Encoded
from bayessynth.evaluation.grouping import Grouping, cell_counts, cell_numbers, shared_cells
from bayessynth.evaluation.setting import Setting
from bayessynth.method import Floats, Ints

type Scores = dict[str, Floats]


@dataclass(frozen=True)
class Risk:
    """`copies` has a row of percentages per copy. `records` has each record's scores, averaged over them."""

    copies: pd.DataFrame
    records: Scores


class Intruder:
    """Attacks on one target of the real table."""

    def __init__(self, setting: Setting, target: str) -> None:
        self.setting, self.target = setting, target
        self.amounts = None
        if setting.encoder.is_quantity(target):
            self.amounts = Amounts(setting.amounts(setting.real, target), setting.percent)

    def keys(self, copy: Encoded) -> tuple[Ints, Ints]:
        return shared_cells(self.setting.real, copy, self.setting.keys, self.setting.groupings)

    def key_table(self, copy: Encoded, keys: tuple[Ints, Ints], grouping: Grouping | None = None) -> KeyTable:
        setting, target = self.setting, self.target
        grouping = grouping or setting.groupings.get(target, Grouping())
        return KeyTable(
            np.append(*keys),
            grouping(np.append(setting.real[target], copy[target])),
            len(setting.real),
            np.append(setting.excluded(setting.real, target), setting.excluded(copy, target)),
            setting.exclusions.cells_over,
        )

    def risk(self, copies: Sequence[Encoded], aligned: bool) -> Risk:
        rows = []
        sums: Scores = {}
        counts: Scores = {}
        for copy in copies:
            keys = self.keys(copy)
            table = self.key_table(copy, keys)
            scores, measures = self.value_scores(copy, keys, aligned)
            rows.append(
                table.measures() | {name: 100 * mean(each) for name, each in scores.items()} | measures
            )
            for name, each in (table.scores() | scores).items():
                sums[name] = sums.get(name, 0.0) + np.nan_to_num(each)
                counts[name] = counts.get(name, 0.0) + ~np.isnan(each)
        records = {name: sums[name] / np.where(counts[name], counts[name], np.nan) for name in sums}
        pooled = {}
        if aligned and self.amounts:
            guesses = self.amounts.pooled(self.draws(copies))
            records |= guesses
            pooled = {name: 100 * mean(each) for name, each in guesses.items()}
        return Risk(pd.DataFrame([row | pooled for row in rows]), records)

    def draws(self, copies: Sequence[Encoded]) -> list[Floats]:
        return [self.setting.amounts(copy, self.target) for copy in copies]

    def value_scores(
        self, copy: Encoded, keys: tuple[Ints, Ints], aligned: bool
    ) -> tuple[Scores, dict[str, float]]:
        """Scores per record, and the measures that are no mean of such scores."""
        scores, matches = self._amount_scores(copy, keys, aligned) or self._label_scores(copy, keys, aligned)
        measures = {}
        if self.amounts:
            released = self.setting.amounts(copy, self.target)
            measures["real_value"] = 100 * self.amounts.real_share(released)
            measures["real_by_chance"] = 100 * self.amounts.chance_share(released)
        if aligned:
            measures |= match_rates(matches, scores["near"] * (keys[0] == keys[1]))
        return scores, measures

    def _amount_scores(
        self, copy: Encoded, keys: tuple[Ints, Ints], aligned: bool
    ) -> tuple[Scores, Floats] | None:
        if not (amounts := self.amounts):
            return None
        released = self.setting.amounts(copy, self.target)
        matches, by_rank = amounts.matches(*keys, released), amounts.by_rank(released)
        scores: Scores = {}
        if aligned:
            scores = amounts.nearness(released)
            scores["near_largest"] = amounts.among_largest(scores["near"])
        scores["near_keys"] = matches / np.maximum(cell_counts(*keys)[1][keys[0]], 1)
        scores["near_keys_largest"] = amounts.among_largest(scores["near_keys"])
        scores["near_rank"] = amounts.among_largest(amounts.near(by_rank))
        scores["top"] = amounts.top(by_rank)
        return scores, matches

    def _label_scores(self, copy: Encoded, keys: tuple[Ints, Ints], aligned: bool) -> tuple[Scores, Floats]:
        """A label or a date is near only to itself."""
        real = self.setting.real
        values = cell_numbers([np.append(real[self.target], copy[self.target])], len(real) + len(copy))
        cells = cell_numbers([np.append(*keys), values], len(values))
        matches = cell_counts(cells[: len(real)], cells[len(real) :])[1][cells[: len(real)]].astype(float)
        scores = {"near": (values[: len(real)] == values[len(real) :]).astype(float)} if aligned else {}
        return scores | {"near_keys": matches / np.maximum(cell_counts(*keys)[1][keys[0]], 1)}, matches

    def shuffled(self, copies: Sequence[Encoded]) -> list[Encoded]:
        """The control that knows the target's distribution and nothing about any record."""
        rng = np.random.default_rng(1_000_003)  # not a seed that someone's own shuffle would have
        return [copy.replace(self.target, rng.permutation(copy[self.target])) for copy in copies]

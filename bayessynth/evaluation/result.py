"""The result of an evaluation. Costlier measures are worked out when they are first asked for."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any, Self

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, unknown
from bayessynth.evaluation import business, display
from bayessynth.evaluation.grouping import Grouping, cell_counts, shared_cells
from bayessynth.evaluation.holdout import Trial
from bayessynth.evaluation.propensity import propensity_utility
from bayessynth.evaluation.records import record_risks
from bayessynth.evaluation.risk import Intruder, Scores
from bayessynth.evaluation.scoring import Score, score_target
from bayessynth.evaluation.setting import Release, Setting
from bayessynth.evaluation.signoff import FAIL, NOT_ASSESSED, PASS, QUESTIONS, judge, verdict
from bayessynth.evaluation.tables import table_utility
from bayessynth.evaluation.thresholds import Thresholds
from bayessynth.evaluation.utility import describe, deviation
from bayessynth.table import Kind, match_columns

GROUP_COUNTS = (3, 5, 7, 10, 20, 50, 100)
MAX_TABLES = 2_000
EXIT_STATUS = {PASS: 0, FAIL: 1, NOT_ASSESSED: 3}
IN_JSON = (
    *("summary", "utility", "risk", "spread", "controls", "signoff"),
    *("tcap_by_groups", "domains", "correlations", "changes", "violations"),
)


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Frames are indexed by name, and also by target if there are several. It holds real data."""

    setting: Setting
    releases: Mapping[str, Release]
    thresholds: Thresholds
    violations: pd.DataFrame
    _scores: Mapping[tuple[str, str], Score]

    @classmethod
    def measure(
        cls,
        setting: Setting,
        releases: Mapping[str, Release],
        trials: Mapping[str, Sequence[Trial]],
        limits: Thresholds,
        rules: Sequence[str],
    ) -> Self:
        broken = _stack({name: business.violations(setting, each, rules) for name, each in releases.items()})
        scores = {
            (name, target): score
            for target in setting.targets
            for name, score in score_target(setting, target, releases, trials, limits)
        }
        return cls(setting, releases, limits, broken, scores)

    @property
    def amount_targets(self) -> list[str]:
        return list(filter(self.setting.encoder.is_quantity, self.setting.targets))

    def _each(self, table: Callable[[str, str], pd.DataFrame], amounts_only: bool = False) -> pd.DataFrame:
        targets = self.amount_targets if amounts_only else self.setting.targets
        if len(self.setting.targets) == 1:
            return _stack({name: table(name, target) for name in self.releases for target in targets})
        tables = {(name, target): table(name, target) for name in self.releases for target in targets}
        return _stack(tables, ["name", "target"])

    def part(self, frame: pd.DataFrame, name: str, target: str) -> pd.DataFrame:
        """The rows of one name and target in one of these frames, however many targets there are."""
        key = (name,) if len(self.setting.targets) == 1 else (name, target)
        if frame.empty:
            return frame
        rows = np.all([frame.index.get_level_values(level) == each for level, each in enumerate(key)], axis=0)
        return frame[rows].droplevel(list(range(len(key)))) if frame.index.nlevels > len(key) else frame[rows]

    def _means(self, part: str) -> pd.DataFrame:
        return self._each(lambda *key: getattr(self._scores[key], part).mean().to_frame().T).droplevel(-1)

    @cached_property
    def utility(self) -> pd.DataFrame:
        """Means over the copies."""
        return self._means("utility")

    @cached_property
    def risk(self) -> pd.DataFrame:
        """Means over the copies, in percent. Row-wise measures are missing for a fully synthetic file."""
        return self._means("risk")

    def _by_copy(self, name: str, target: str) -> pd.DataFrame:
        score = self._scores[name, target]
        return score.utility.join(score.risk).rename(index=lambda row: row + 1).rename_axis("copy")

    @cached_property
    def copies(self) -> pd.DataFrame:
        """Every measure of `utility` and `risk`, for each copy."""
        return self._each(self._by_copy)

    @cached_property
    def spread(self) -> pd.DataFrame:
        """Every measure's mean, standard deviation and range over the copies."""

        def table(name: str, target: str) -> pd.DataFrame:
            each = self._by_copy(name, target).rename_axis(columns="measure")
            return pd.DataFrame(
                {"mean": each.mean(), "sd": deviation(each), "min": each.min(), "max": each.max()}
            )

        return self._each(table)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Quantiles, mean, total and top shares: the original's, then each release's."""
        real, rows = self.setting.real, {}
        for target in self.amount_targets:
            original = pd.Series(describe(self.setting.amounts(real, target), real.weights))
            rows["(original)", target] = original
            for name in self.releases:
                rows[name, target] = self._scores[name, target].utility.mean().reindex(original.index)
        if not rows:
            return pd.DataFrame()
        frame = pd.DataFrame(rows).T.rename_axis(["name", "target"])
        return frame.droplevel("target") if len(self.setting.targets) == 1 else frame

    @cached_property
    def controls(self) -> pd.DataFrame:
        """Each risk beside shuffled values and, with a holdout, beside records left out of the fit."""
        return self._each(lambda *key: self._scores[key].controls)

    @cached_property
    def signoff(self) -> pd.DataFrame:
        """A row per line, with its value and limit as shares, and its status."""

        def table(name: str, target: str) -> pd.DataFrame:
            lines = list(self._scores[name, target].lines)
            if len(self.violations) and target == self.setting.targets[0]:
                broken = self.violations["synthetic"][name].max() / 100
                lines.insert(0, judge("rules", "utility", broken, self.thresholds.rules))
            frame = pd.DataFrame(lines).set_index("line")
            frame.insert(1, "question", frame.index.map(QUESTIONS))
            return frame

        return self._each(table)

    @property
    def verdicts(self) -> dict[str, str]:
        """For each name: "fail" if a line fails, else "not assessed" if one is, else "pass"."""
        return {name: verdict(self.signoff["status"][name]) for name in self.releases}

    @property
    def exit_status(self) -> int:
        """0 if every line passes, 1 if one fails, and 3 if none fails but one is not assessed."""
        return EXIT_STATUS[verdict(self.verdicts.values())]

    @property
    def notes(self) -> list[str]:
        return display.notes(self.setting, self.releases)

    @cached_property
    def tcap_by_groups(self) -> pd.DataFrame:
        """TCAP and DCAP for several counts of groups, each beside shuffled values."""

        def table(name: str, target: str) -> pd.DataFrame:
            intruder, copies = Intruder(self.setting, target), self.releases[name].copies
            real, codes = self.setting.real[target], self.setting.codes.get(target, ())
            groupings = {count: Grouping.of(target, real, count, codes) for count in GROUP_COUNTS}
            rows = []
            for copy, shuffled in zip(copies, intruder.shuffled(copies), strict=True):
                keys = intruder.keys(copy)
                for count, grouping in groupings.items():
                    own, control = (
                        intruder.key_table(c, keys, grouping).measures() for c in (copy, shuffled)
                    )
                    rows.append((count, own["TCAP"], control["TCAP"], own["DCAP"], control["DCAP"]))
            columns = ["groups", "TCAP", "TCAP_shuffled", "DCAP", "DCAP_shuffled"]
            by_count = pd.DataFrame(rows, columns=columns).groupby("groups")
            return by_count.mean().join(by_count[["TCAP", "DCAP"]].std().add_suffix("_sd"))

        return self._each(table, amounts_only=True)

    @cached_property
    def domains(self) -> pd.DataFrame:
        """Totals and means by domain, with the cell rules that each real total fails."""
        return self._each(
            lambda name, target: business.domains(self.setting, self.releases[name], target, self.thresholds),
            amounts_only=True,
        )

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Rank correlations of each target with the other numeric columns."""
        return self._each(
            lambda name, target: business.correlations(self.setting, self.releases[name], target),
            amounts_only=True,
        )

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Change between periods, in a long panel or in columns such as revenue_m01 to revenue_m12."""
        return _stack({n: business.changes(self.setting, each) for n, each in self.releases.items()})

    def release(self, name: str | None = None) -> Release:
        if name is not None and name not in self.releases:
            raise unknown("name", name, self.releases)
        return self.releases[next(iter(self.releases)) if name is None else name]

    def target(self, name: str | None = None) -> str:
        return self.setting.targets[0] if name is None else match_columns([name], self.setting.targets)[0]

    def records(self, name: str | None = None, target: str | None = None) -> pd.DataFrame:
        """The risk of each real record, worst first. By default, of the first release and target."""
        name, target = next(iter(self.releases)) if name is None else name, self.target(target)
        return record_risks(self.setting, self.release(name), target, self.record_scores(name, target))

    def record_scores(self, name: str, target: str) -> Scores:
        """Each record's chance of each disclosure, in the original's order."""
        return self._scores[name, target].records

    def _columns(self, release: Release, columns: Sequence[str] | None) -> list[str]:
        if columns is not None:
            return match_columns([columns] if isinstance(columns, str) else columns, release.columns)
        return [name for name in release.columns if self.setting.encoder.kinds[name] is not Kind.IDENTIFIER]

    def tables(self, ways: int = 2, columns: Sequence[str] | None = None, groups: int = 5) -> pd.DataFrame:
        """synthpop's table utility for every table of so many ways, for each copy."""

        def table(release: Release) -> pd.DataFrame:
            names = self._columns(release, columns)
            if not 1 <= ways <= len(names):
                raise BayessynthError(f"ways must be from 1 to the {len(names)} columns, not {ways!r}.")
            if (count := comb(len(names), ways)) > MAX_TABLES:
                raise BayessynthError(f"That is {count:,} tables, over {MAX_TABLES:,}. Name fewer columns.")
            groupings = self.setting.table_groupings(names, groups)
            rows = {
                (":".join(map(str, each)), number): table_utility(self.setting.real, copy, each, groupings)
                for each in combinations(names, ways)
                for number, copy in enumerate(release.copies, 1)
            }
            return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["table", "copy"])

        return _stack({name: table(release) for name, release in self.releases.items()})

    def propensity(
        self, model: str = "logit", columns: Sequence[str] | None = None, interactions: bool = False
    ) -> pd.DataFrame:
        """synthpop's propensity utility by "logit" or "tree", for each copy."""

        def table(release: Release) -> pd.DataFrame:
            names = self._columns(release, columns)
            rows = [propensity_utility(self.setting, c, names, model, interactions) for c in release.copies]
            return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="copy"))

        return _stack({name: table(release) for name, release in self.releases.items()})

    def replicated_uniques(
        self, name: str | None = None, columns: Sequence[str] | None = None
    ) -> list[pd.DataFrame]:
        """For each copy, its rows that are unique on the columns both there and in the original."""
        release, found = self.release(name), []
        for frame, copy in zip(release.frames, release.copies, strict=True):
            cells = shared_cells(self.setting.real, copy, self._columns(release, columns), {})
            real_counts, counts = cell_counts(*cells)
            found.append(frame[((real_counts == 1) & (counts == 1))[cells[1]]])
        return found

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with each frame as a list of rows. Like the report, it is confidential."""
        frames: dict[str, pd.DataFrame] = {name: getattr(self, name) for name in IN_JSON}
        return {
            "confidential": True,
            "rows": len(self.setting.real),
            "keys": list(self.setting.keys),
            "targets": list(self.setting.targets),
            "percent": self.setting.percent,
            "verdicts": self.verdicts,
            "notes": self.notes,
            **{name: display.rows(frame) for name, frame in frames.items()},
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, ensure_ascii=False, allow_nan=False)

    def headline(self) -> dict[str, pd.DataFrame]:
        """The study's two tables and the sign-off, as text cells under their titles."""
        return display.headline(self.summary, self.utility, self.risk, self.signoff, self.verdicts)

    def __repr__(self) -> str:
        return display.as_text(self.headline(), [*display.remarks(self.signoff), *self.notes])

    def _repr_html_(self) -> str:
        return display.as_html(self.headline(), [*display.remarks(self.signoff), *self.notes])


def _stack(frames: Mapping[Any, pd.DataFrame], names: Sequence[str] = ("name",)) -> pd.DataFrame:
    filled = {key: frame for key, frame in frames.items() if len(frame)}
    return pd.concat(filled, names=list(names)) if filled else pd.DataFrame()

"""Runs the standard measures on one target, for every release."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayessynth.evaluation.holdout import Trial, Z, holdout_controls, standard_error
from bayessynth.evaluation.risk import Intruder, Risk, Scores
from bayessynth.evaluation.setting import Release, Setting
from bayessynth.evaluation.signoff import Evidence, Line
from bayessynth.evaluation.thresholds import Thresholds
from bayessynth.evaluation.utility import utility
from bayessynth.evaluation.yardstick import Yardstick
from bayessynth.method import Ints


@dataclass(frozen=True)
class Score:
    utility: pd.DataFrame
    risk: pd.DataFrame
    records: Scores
    controls: pd.DataFrame
    lines: Sequence[Line]


def score_target(
    setting: Setting,
    target: str,
    releases: Mapping[str, Release],
    trials: Mapping[str, Sequence[Trial]],
    limits: Thresholds,
) -> Iterator[tuple[str, Score]]:
    intruder = Intruder(setting, target)
    yardsticks: dict[object, Yardstick] = {}  # releases of one design share theirs
    for name, release in releases.items():
        linked = release.relinked(setting.real, setting)
        design = setting.context(linked), None if linked.aligned else len(release.copies[0])
        donor = yardsticks.setdefault(design, Yardstick(intruder, *design))
        useful = utility(setting, release, target)
        risk = intruder.risk(release.copies, release.aligned)
        shuffled = intruder.risk(intruder.shuffled(release.copies), release.aligned)
        left_out = holdout_controls(trials[name], target) if name in trials else None
        traced = risk if linked is release else intruder.risk(linked.copies, aligned=True)
        lines = Evidence(intruder, linked, useful, traced.copies, left_out, donor, limits).lines()
        controls = [
            _intervals(risk, "release", setting.units),
            _intervals(shuffled, "shuffled", setting.units),
        ]
        controls.append(pd.DataFrame.from_dict(left_out or {}, orient="index"))
        yield (
            name,
            Score(
                useful.copies,
                risk.copies,
                risk.records,
                pd.concat(controls, axis=1).rename_axis("measure"),
                lines,
            ),
        )


def _intervals(risk: Risk, label: str, units: Ints) -> pd.DataFrame:
    """Each risk with a 95% interval: over records where it is a mean of theirs, else over copies."""
    others = [
        name for name in ("real_value", "expected_match", "true_match", "false_match") if name in risk.copies
    ]
    errors = {name: 100 * standard_error(scores, units) for name, scores in risk.records.items()}
    margin = Z * pd.Series(errors | risk.copies[others].sem().to_dict())
    value = risk.copies[margin.index].mean()
    low, high = np.clip(value - margin, 0, 100), np.clip(value + margin, 0, 100)
    return pd.DataFrame({label: value, f"{label}_low": low, f"{label}_high": high})

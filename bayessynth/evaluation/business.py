"""The figures that business statistics publish, from the real table and from each copy."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayessynth.evaluation.encoding import Encoded
from bayessynth.evaluation.setting import MAX_CONTEXT, Release, Setting
from bayessynth.evaluation.thresholds import Thresholds
from bayessynth.evaluation.utility import correlation, describe, deviation, level_means, level_sums, spearman
from bayessynth.method import Floats
from bayessynth.table import MISSING_LEVEL, Kind

MIN_CELL = 3


def _beside(real: ArrayLike, copies: ArrayLike, index: pd.Index, prefix: str = "") -> pd.DataFrame:
    """Real figures beside their mean and standard deviation over the copies."""
    drawn = pd.DataFrame(np.asarray(copies, float), columns=index)
    columns = {
        "real": pd.Series(np.asarray(real, float), index),
        "synthetic": drawn.mean(),
        "sd": deviation(drawn),
    }
    return pd.DataFrame(columns).add_prefix(prefix)


def domains(setting: Setting, release: Release, target: str, limits: Thresholds) -> pd.DataFrame:
    """Totals and means for each level of each categorical key or kept column."""
    real, frames = setting.real, {}
    for name in setting.context(release):
        if name not in setting.encoder.labels or setting.encoder.kinds[name] is Kind.IDENTIFIER:
            continue
        levels = pd.Index([*setting.encoder.labels[name].astype(str), MISSING_LEVEL], name="level")
        size = len(levels) - 1
        tables = [(t[name], setting.amounts(t, target), t.weights) for t in (real, *release.copies)]
        totals = [level_sums(level, values * weights, size) for level, values, weights in tables]
        means = [level_means(*table, size) for table in tables]
        frame = _beside(totals[0], totals[1:], levels, "total_").join(
            _beside(means[0], means[1:], levels, "mean_")
        )
        frame.insert(0, "records", level_sums(real[name], 1.0 * ~np.isnan(tables[0][1]), size).astype(int))
        frame["error"] = (
            100 * (frame.total_synthetic - frame.total_real) / frame.total_real.abs().replace(0, np.nan)
        )
        frame["sensitive"] = _sensitive(*tables[0], size, limits)
        frames[name] = frame[frame.records > 0].sort_values("total_real", ascending=False)
    return pd.concat(frames, names=["column"]) if frames else pd.DataFrame()


def _sensitive(levels: Floats, values: Floats, weights: Floats, size: int, limits: Thresholds) -> list[str]:
    """Which cell rules each real total fails. A weight adds to the total, not to the contributor."""
    sizes = pd.Series(np.nan_to_num(np.abs(values)))
    place = sizes.groupby(levels, dropna=False).rank(method="first", ascending=False).to_numpy()
    first, second = (level_sums(levels, sizes.to_numpy() * (place == rank), size) for rank in (1, 2))
    total = level_sums(levels, np.abs(values) * weights, size)
    failed = {
        "few records": level_sums(levels, 1.0 * ~np.isnan(values), size) < MIN_CELL,
        "p%": total - first - second < limits.p_percent / 100 * first,
        "dominance": first + second > limits.dominance * total,
    }
    return [", ".join(rule for rule, cells in failed.items() if cells[cell]) for cell in range(size + 1)]


def correlations(setting: Setting, release: Release, target: str) -> pd.DataFrame:
    """Spearman's correlation of the target with the other numeric columns."""
    numeric = [
        name
        for name in dict.fromkeys((*setting.keys, *release.columns))
        if name != target and name not in setting.encoder.labels
    ][:MAX_CONTEXT]
    real, *copies = ([spearman(t, target, name) for name in numeric] for t in (setting.real, *release.copies))
    return _beside(real, copies, pd.Index(numeric, name="column"))


def _numbered_series(setting: Setting, release: Release) -> Iterator[tuple[str, list[str]]]:
    """Columns whose names differ only in a closing number, such as revenue_m01 to revenue_m12."""
    series: dict[str, dict[int, str]] = {}
    for name in filter(setting.encoder.is_quantity, release.columns):
        if match := re.fullmatch(r"(.*?)(\d+)", str(name)):
            series.setdefault(match[1], {})[int(match[2])] = name
    for stem, names in series.items():
        if len(names) > 1 and set(names.values()) & set(setting.targets):
            yield f"{stem}*", [names[number] for number in sorted(names)]


def _wide_steps(setting: Setting, table: Encoded, names: Sequence[str]) -> Floats:
    steps = [
        (setting.amounts(table, a), setting.amounts(table, b), table.weights) for a, b in pairwise(names)
    ]
    return np.concatenate(steps, axis=1)


def _long_steps(setting: Setting, table: Encoded, target: str, period: str) -> Floats:
    time = table[period]
    if period in setting.encoder.labels:  # labels are numbered as they come, not in order
        order = setting.frame[period].dropna().drop_duplicates().reset_index(drop=True).sort_values().index
        time = pd.Series(np.arange(len(order)), order.astype(float)).reindex(time).to_numpy(float)
    rows = np.lexsort([time, *(table[name] for name in setting.unit)])
    same = np.all([np.diff(table[name][rows]) == 0 for name in setting.unit], axis=0)
    values = setting.amounts(table, target)[rows]
    return np.array([values[:-1], values[1:], table.weights[rows][1:]])[:, same]


def _change(steps: Floats) -> list[float]:
    before, after, weights = steps[:, (steps[0] > 0) & (steps[1] > 0)]
    if not weights.any():
        return [np.nan] * 4
    sizes = describe(np.abs(np.log(after / before)), weights)
    return [
        sizes["median"],
        sizes["P90"],
        sizes["zeros"],
        correlation(np.log(before), np.log(after), weights),
    ]


def changes(setting: Setting, release: Release) -> pd.DataFrame:
    """Change from one period to the next, among pairs of positive values."""
    tables = (setting.real, *release.copies)
    figures = {
        stem: [_change(_wide_steps(setting, table, names)) for table in tables]
        for stem, names in _numbered_series(setting, release)
    }
    if (period := setting.period) is not None:
        for target in filter(setting.encoder.is_quantity, setting.targets):
            figures[target] = [_change(_long_steps(setting, table, target, period)) for table in tables]
    index = pd.Index(["median_log_change", "P90_log_change", "unchanged", "log_correlation"], name="measure")
    frames = {name: _beside(real, copies, index) for name, (real, *copies) in figures.items()}
    return pd.concat(frames, names=["series"]) if frames else pd.DataFrame()


def violations(setting: Setting, release: Release, texts: Sequence[str]) -> pd.DataFrame:
    """The percentage of rows that break each rule."""
    if not texts:
        return pd.DataFrame()
    from bayessynth.rules import parse_rules

    rules = parse_rules(texts, release.columns)
    real, *copies = (
        [100 * np.mean(rule.broken(frame)) for rule in rules] for frame in (setting.frame, *release.frames)
    )
    return _beside(real, copies, pd.Index([rule.text for rule in rules], name="rule"))

"""`evaluate`: checks what the user gave, then measures it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, unknown
from bayessynth.evaluation.disclosure import Exclusions
from bayessynth.evaluation.encoding import Encoder
from bayessynth.evaluation.grouping import Grouping, Groups
from bayessynth.evaluation.holdout import Holdout, Trial
from bayessynth.evaluation.result import Evaluation
from bayessynth.evaluation.setting import Release, Setting
from bayessynth.evaluation.thresholds import Thresholds
from bayessynth.table import Kind, infer_kinds, match_columns

type Frames = pd.DataFrame | Sequence[pd.DataFrame]
type Names = str | Sequence[str]

DEFAULT_GROUPS = 10


def evaluate(
    original: pd.DataFrame,
    synthetic: Mapping[str, Frames] | Frames,
    *,
    keys: Names,
    target: Names,
    groups: Mapping[str, Groups] | None = None,
    codes: Mapping[str, Sequence[float]] | None = None,
    holdout: pd.DataFrame | Mapping[str, Holdout | Sequence[Holdout]] | None = None,
    weights: str | None = None,
    rules: Sequence[str] = (),
    thresholds: Thresholds | Mapping[str, float] | None = None,
    kinds: Mapping[str, Kind | str] | None = None,
    unit: Names | None = None,
    period: str | None = None,
    percent: float = 5.0,
    exclude: Exclusions | None = None,
) -> Evaluation:
    """Measure the utility and the disclosure risk of synthetic copies, and sign them off.

    synthetic   for each name, one copy or a sequence of copies
    keys        the columns that an intruder knows
    target      the sensitive column, or several
    groups      for a numeric column, a count of quantile groups, a list of breaks, or 0 to match
                exactly; by default a target has ten groups and a key is matched exactly
    codes       for a numeric column, numbers that are labels, such as -8
    holdout     real rows that were left out of the fit, or for each name a `Holdout`
    weights     the column of survey weights
    rules       edit rules, whose violations are counted
    thresholds  limits of the sign-off that differ from the defaults
    kinds       column kinds that differ from the inferred ones
    unit, period  the columns of a long panel, for changes between periods
    percent     how close a value must be to count as near
    exclude     disclosures through keys that do not count
    """
    _check_frame(original, "The original", ())
    named = synthetic if isinstance(synthetic, Mapping) else {"synthetic": synthetic}
    if not named:
        raise BayessynthError("There is nothing to evaluate: give at least one synthetic table.")
    if not 0 < percent < 100:
        raise BayessynthError(f"percent must be between 0 and 100, not {percent!r}.")
    if (unit is None) != (period is None):
        raise BayessynthError("A long panel needs both unit and period.")

    def columns(names: Names | None) -> tuple[str, ...]:
        listed = [names] if isinstance(names, str) else list(() if names is None else names)
        return tuple(match_columns(listed, list(original.columns))) if listed else ()

    def by_column[T](options: Mapping[str, T] | None) -> dict[str, T]:
        if not isinstance(options, Mapping | None):
            raise BayessynthError(f'groups and codes are given by column, as in {{"revenue": {options!r}}}.')
        return {name: value for pattern, value in (options or {}).items() for name in columns(pattern)}

    keys, targets, units, periods = columns(keys), columns(target), columns(unit), columns(period)
    weight = next(iter(columns(weights)), None)
    limits, exclusions = Thresholds.of(thresholds), exclude or Exclusions()
    _check_roles(original, keys, targets)
    for name in (name for pair in exclusions.pairs for name in pair if name not in (*keys, *targets)):
        raise unknown("key or target in the exclusions", name, (*keys, *targets))
    needed = (*keys, *targets, *units, *periods)
    frames = {str(name): _copies(each, repr(name), needed) for name, each in named.items()}

    used = {*columns(weights), *(name for copies in frames.values() for name in copies[0].columns)}
    inferred = {name: kind for name, kind in infer_kinds(original, kinds).items() if name in used}
    encoder = Encoder.of(original, inferred | ({weight: Kind.AMOUNT} if weight else {}), weight)
    real = encoder.encode(original, "the original")
    special = {name: tuple(values) for name, values in by_column(codes).items()}
    wanted: dict[str, Groups] = {name: DEFAULT_GROUPS for name in targets if name not in encoder.labels}
    groupings = {}
    for name, each in (wanted | by_column(groups)).items():
        if name in encoder.labels and not np.array_equal(each, 0):
            raise BayessynthError(
                f"{name!r} is read as {encoder.kinds[name]}, and only numbers can be grouped."
            )
        if name in real.columns:
            groupings[name] = Grouping.of(name, real[name], each, special.get(name, ()))

    setting = Setting(
        original,
        real,
        encoder,
        keys,
        targets,
        groupings,
        special,
        percent,
        exclusions,
        units,
        next(iter(periods), None),
    )
    releases = {name: Release.of(copies, real, encoder, repr(name)) for name, copies in frames.items()}
    for name, release in releases.items():
        _check_release(setting, release, name)
    trials = _trials(setting, releases, holdout)
    rules = [rules] if isinstance(rules, str) else rules
    return Evaluation.measure(setting, releases, trials, limits, rules)


def _check_frame(frame: object, source: str, needed: Iterable[str]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise BayessynthError(f"{source} must be a DataFrame, not {type(frame).__name__}.")
    if frame.empty:
        raise BayessynthError(f"{source} has no rows.")
    if frame.columns.has_duplicates:
        raise BayessynthError(
            f"{source} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}."
        )
    if absent := [name for name in needed if name not in frame]:
        raise BayessynthError(f"{source} lacks the column {absent[0]!r}.")


def _check_roles(original: pd.DataFrame, keys: Sequence[str], targets: Sequence[str]) -> None:
    if not keys or not targets:
        raise BayessynthError("Name at least one key, which an intruder knows, and one target.")
    for name in targets:
        if name in keys:
            raise BayessynthError(f"{name!r} cannot be both a key and a target.")
        if original[name].isna().all():
            raise BayessynthError(f"The target {name!r} has no values in the original.")


def _copies(given: Frames, name: str, needed: Sequence[str]) -> list[pd.DataFrame]:
    several = isinstance(given, Iterable) and not isinstance(given, pd.DataFrame | str)
    copies: list[pd.DataFrame] = list(given) if several else [given]  # type: ignore[arg-type, list-item]
    if not copies:
        raise BayessynthError(f"{name} has no copies.")
    for number, copy in enumerate(copies, 1):
        _check_frame(copy, f"Copy {number} of {name}", needed)
    return copies


def _check_release(setting: Setting, release: Release, name: str) -> None:
    weights = setting.encoder.weights
    if weights and weights not in release.columns and not release.aligned:
        raise BayessynthError(f"{name!r} lacks the weights {weights!r}, and its rows are not the original's.")
    for column in (*setting.keys, *setting.targets):
        labels = setting.encoder.labels.get(column, ())
        if len(labels) and not any((copy[column] < len(labels)).any() for copy in release.copies):
            raise BayessynthError(
                f"Column {column!r} of {name!r} shares no value with the original, so its risk would read "
                f"as zero. Is it coded differently, or is it a number that was read as "
                f"{setting.encoder.kinds[column]}?"
            )


def _trials(
    setting: Setting,
    releases: Mapping[str, Release],
    holdout: pd.DataFrame | Mapping[str, Holdout | Sequence[Holdout]] | None,
) -> dict[str, list[Trial]]:
    needed = (*setting.keys, *setting.targets)
    if holdout is None:
        return {}
    if isinstance(holdout, pd.DataFrame):
        _check_frame(holdout, "The holdout", needed)
        table = pd.concat([setting.frame, holdout], join="inner", ignore_index=True)
        fitted = np.arange(len(table)) < len(setting.frame)
        holdout = {name: Holdout(table, fitted, release.frames) for name, release in releases.items()}
    if not isinstance(holdout, Mapping):
        raise BayessynthError("holdout is a DataFrame of real rows, or a Holdout for each name in a dict.")
    trials: dict[str, list[Trial]] = {}
    for name, given in holdout.items():
        if str(name) not in releases:
            raise unknown("name in holdout", name, releases)
        for each in given if isinstance(given, Sequence) else [given]:
            if not isinstance(each, Holdout):
                raise BayessynthError(
                    f"The holdout of {name!r} must be a Holdout, not {type(each).__name__}."
                )
            _check_frame(each.table, f"The holdout of {name!r}", needed)
            mask = np.asarray(each.fitted)
            if mask.dtype != bool or mask.shape != (len(each.table),) or mask.all() or not mask.any():
                raise BayessynthError("Holdout.fitted needs True or False for each row, and some of each.")
            copies = _copies(each.copies, f"the holdout of {name!r}", needed)
            trials.setdefault(str(name), []).append(Trial.of(each.table, mask, copies, setting))
    return trials

"""Refuses rules that cannot be met, or that would publish a confidential column, before any fitting."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError, unknown
from bayessynth.rules.repair import Repair
from bayessynth.rules.rule import Among, Linear, Rule, any_fails, columns_of, is_assignment, quoted
from bayessynth.rules.search import Search, levels_of
from bayessynth.rules.sums import equations
from bayessynth.rules.values import Scale, Values


def check_literals(rule: Rule, real: Values, scales: Mapping[str, Scale]) -> None:
    """A misspelt label would otherwise switch its rule off without a word."""
    for statement in rule.conditions + rule.demands:
        if not isinstance(statement, Among):
            continue
        name, scale = statement.column, scales[statement.column]
        if scale.form == "label":
            labels = pd.Series(real[name]).dropna().unique()
            if len(labels) and not set(labels) & set(statement.literals):
                raise rule.error(str(unknown(f"value of {name}", statement.literals[0], labels)).rstrip("."))
            continue
        for literal, number in zip(statement.literals, statement.numbers, strict=True):
            if not np.isfinite(number):
                raise rule.error(f"{name!r} holds {scale.form}s, and {literal!r} is not one")
            if (
                statement in rule.demands
                and is_assignment(statement)
                and scale.round(np.array(number)) != number
            ):
                raise rule.error(f"{literal} has more decimals than the values of {name!r}")


def check_consistent(rules: Sequence[Rule], real: Values, scales: Mapping[str, Scale]) -> None:
    """The rules must hold together, and also whenever a skip rule, or a real row's set of them, applies."""
    names = columns_of(rules)
    levels = {name: levels_of(name, real[name], rules) for name in names if scales[name].form == "label"}
    search = Search(rules, {name: scales[name] for name in names}, levels)
    blank = {name: levels.get(name, np.zeros(1))[:1] for name in names}
    if (start := search.solve(blank)) is None:
        raise BayessynthError(f"These rules cannot hold together: {quoted(search.culprits(blank))}.")
    skips = [rule for rule in rules if rule.conditions]
    if not skips:
        return
    # A real row that breaks no rule is itself proof that its skip rules agree.
    in_real_rows = np.array([rule.applies(real) for rule in skips]).T[any_fails(rules, real)]
    for pattern in np.unique(np.vstack([np.eye(len(skips), dtype=bool), in_real_rows]), axis=0):
        applying = [rule for rule, applies in zip(skips, pattern, strict=True) if applies]
        assumed = tuple(condition for rule in applying for condition in rule.conditions)
        others = replace(search, rules=[rule for rule in rules if rule not in applying])
        conflict = search.solve(start, assumed) is None and others.solve(start, assumed) is not None
        if conflict and len(culprits := search.culprits(start, assumed)) > 1:
            raise BayessynthError(f"These rules conflict where their conditions are met: {quoted(culprits)}.")


def check_kept(repair: Repair, real: Values) -> None:
    """Every row's kept values must leave room for synthetic ones. Mends a copy of the real rows to see."""
    kept = [name for name in real if name not in repair.free]
    for rule in repair.rules:
        if set(rule.columns) <= set(kept) and len(rows := np.flatnonzero(rule.fails(real))):
            raise rule.error(
                f"its columns are all kept, and {len(rows):,} real rows break it (the first is row "
                f"{rows[0] + 1}). Correct the data, drop the rule, or synthesise one of its columns"
            )
    if kept and repair.free:
        values = repair.settle(real)
        doubtful = any_fails(repair.rules, real) & any_fails(repair.rules, values)
        cases = pd.DataFrame({name: real[name] for name in kept}).groupby(kept, dropna=False).ngroup()
        unproven = cases[doubtful & ~cases.isin(cases[~doubtful])].drop_duplicates()
        repair.finish(values, unproven.index.to_numpy())


def check_not_revealed(rules: Sequence[Rule], keep: Collection[str]) -> None:
    """Equations that fix a target from kept columns alone would release its real values."""
    found = equations(rules)
    bounds = [(rule, each) for rule in rules if not rule.conditions for each in rule.demands]
    opposites = [
        each.flipped("<=") for _, each in bounds if isinstance(each, Linear) and each.comparison == "<="
    ]
    found += [
        (rule, each)
        for rule, each in bounds
        if isinstance(each, Linear) and replace(each, subject=None) in opposites
    ]
    names = columns_of(each for _, each in found)
    targets = [name for name in names if name not in keep]
    if not targets or len(targets) == len(names):
        return
    matrix = np.array([[each.terms.get(name, 0.0) for name in targets] for _, each in found])
    inverse = np.linalg.pinv(matrix)
    for name, recipe, determined in zip(targets, inverse, np.diag(inverse @ matrix), strict=True):
        if determined > 1 - 1e-9:
            used = [rule for (rule, _), weight in zip(found, recipe, strict=True) if abs(weight) > 1e-9]
            raise BayessynthError(
                f"The kept columns and {quoted(used)} fix {name!r} at its real value, so it cannot be "
                "synthetic. Synthesise another column of the sum too, or leave one out with its rule."
            )

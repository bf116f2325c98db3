"""The rules of one synthesis: what they ask of the visit order, and of each column as it is drawn."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayessynth.rules.conflicts import check_consistent, check_kept, check_literals, check_not_revealed
from bayessynth.rules.parser import parse_rules
from bayessynth.rules.repair import Repair, assignments
from bayessynth.rules.rule import Rule, any_fails, columns_of, is_equation
from bayessynth.rules.sums import Total, find_totals
from bayessynth.rules.values import Mask, Scale, Values, differ, encode
from bayessynth.table import Kind, infer_kinds


@dataclass(frozen=True)
class Rulebook:
    """Holds no value of the real table, so no repair can hand one back.

    order     the targets, with totals after their parts and conditions before what they decide
    broken    for each rule, the number of real rows that break it
    labelled  targets whose values are labels, even if written as numbers
    optional  targets that have missing values
    """

    rules: tuple[Rule, ...]
    order: tuple[str, ...]
    broken: dict[str, int]
    scales: dict[str, Scale]
    totals: dict[str, Total]
    labelled: tuple[str, ...]
    optional: tuple[str, ...]

    @classmethod
    def build(
        cls,
        texts: Iterable[str],
        table: pd.DataFrame,
        targets: Sequence[str],
        keep: Sequence[str],
        kinds: Mapping[str, Kind] | None = None,
    ) -> Self:
        """Read the rules, and refuse them unless they can hold in every synthetic row."""
        rules = parse_rules(texts, table.columns)
        for rule in rules:
            for name in rule.columns:
                if name not in targets and name not in keep:
                    raise rule.error(f"{name!r} is neither kept nor synthesised")
        scales = {name: Scale.of(table[name]) for name in columns_of(rules)}
        rules = tuple(rule.for_scales(scales) for rule in rules)
        real = encode(table, scales)
        for rule in rules:
            check_literals(rule, real, scales)
        totals = find_totals(rules, real, targets, scales)
        ruled = [name for name in targets if name in scales]
        if kinds is None:
            kinds = infer_kinds(table[ruled]) if ruled else {}
        statements = (each for rule in rules for each in rule.conditions + rule.demands)
        added_up = columns_of(each for each in statements if len(each.columns) > 1)
        codes = {name for name in ruled if kinds[name] in (Kind.CODE, Kind.CATEGORY)} - set(added_up)
        book = cls(
            rules=rules,
            order=_visit_order(targets, rules, totals),
            broken={rule.text: int(rule.fails(real).sum()) for rule in rules},
            scales=scales,
            totals=totals,
            labelled=tuple(name for name in ruled if name in codes or scales[name].form == "label"),
            optional=tuple(name for name in ruled if table[name].isna().any()),
        )
        for group in _linked(rules, scales):
            check_consistent(group, real, scales)
        check_not_revealed(rules, keep)
        for group in _linked(rules, targets):
            check_kept(book._repair(group), {name: real[name] for name in columns_of(group)})
        return book

    @property
    def derived(self) -> tuple[str, ...]:
        """The targets that are computed from a sum, and never modelled."""
        return tuple(name for name in self.order if name in self.totals)

    def summed_with(self, column: str) -> tuple[str, ...]:
        """The column, and all that equations tie to it."""
        sums = [rule for rule in self.rules if any(map(is_equation, rule.demands))]
        groups = (columns_of(group) for group in _linked(sums, self.order))
        return next((names for names in groups if column in names), (column,))

    def free_rows(self, column: str, frame: pd.DataFrame) -> Mask:
        """The rows in which no skip rule fixes the column."""
        later = self.order[self.order.index(column) :]
        free = np.ones(len(frame), dtype=bool)
        for rule, _ in assignments(self.rules, column, set(self.scales) - set(later)):
            free &= ~rule.applies(self._encode(frame, columns_of(rule.conditions)))
        return free

    def enforce(self, frame: pd.DataFrame, column: str, redraw: Callable[[Mask], Any]) -> pd.DataFrame:
        """Make the rules hold among the columns up to this one, which has just been drawn or is derived."""
        later = set(self.order[self.order.index(column) + 1 :])
        # A total counts as soon as its last part is drawn, so that a bound on it can redraw that part.
        unknown = set(later)
        for name in self.derived:
            if not unknown & set(self.totals[name].formula.terms):
                unknown.discard(name)
        ready = [rule for rule in self.rules if not unknown & set(rule.columns)]
        for group in _linked(ready, self.order):
            repair = self._repair(group)
            if column not in repair.free and (repair.free or column != self.order[0]):
                continue  # rules about kept columns alone are checked once, since given rows may break them
            drawn = self._encode(frame, [name for name in columns_of(group) if name not in repair.totals])
            if column in repair.free and column not in self.totals:
                fresh, free = self.scales[column].encode, self.free_rows(column, frame)
                values = repair.redraw(drawn, column, lambda rows: fresh(redraw(rows)), free)  # noqa: B023
            else:
                values = repair.settle(drawn)
            repair.finish(values)
            changed = (
                name for name in values if name not in drawn or differ(values[name], drawn[name]).any()
            )
            frame = self._write(frame, {name: values[name] for name in changed if name not in later})
        return frame

    def settle(self, frame: pd.DataFrame, held: Collection[str]) -> tuple[pd.DataFrame, Mask]:
        """A finished copy with its sums refitted around the held columns, and the rows that break a rule."""
        broken = np.zeros(len(frame), dtype=bool)
        for group in _linked(self.rules, self.order):
            repair = self._repair(group, held)
            values = repair.settle(self._encode(frame, columns_of(group)))
            broken |= any_fails(group, values)
            frame = self._write(frame, {name: values[name] for name in repair.free})
        return frame, broken

    def _repair(self, rules: Sequence[Rule], held: Collection[str] = ()) -> Repair:
        named = set(columns_of(rules)) - set(held)
        free = {name: self.scales[name] for name in self.order if name in named}
        totals = {name: total for name, total in self.totals.items() if name in free}
        return Repair(rules, free, totals, self.labelled, [name for name in self.optional if name in free])

    def _encode(self, frame: pd.DataFrame, names: Iterable[str]) -> Values:
        return encode(frame, {name: self.scales[name] for name in names})

    def _write(self, frame: pd.DataFrame, values: Values) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        for name, column in values.items():
            scale = self.scales[name]
            if name in frame:
                frame[name] = scale.write(column, frame[name])
            else:
                frame = pd.concat([frame, scale.decode(column).set_axis(frame.index).rename(name)], axis=1)
        return frame


def _linked(rules: Sequence[Rule], through: Collection[str]) -> list[list[Rule]]:
    """The rules in groups that share none of these columns, and so can be met one group at a time."""
    groups: list[tuple[set[str], list[int]]] = []
    for at, rule in enumerate(rules):
        names, members = {name for name in rule.columns if name in through}, [at]
        for group in [group for group in groups if group[0] & names]:
            groups.remove(group)
            names, members = names | group[0], members + group[1]
        groups.append((names, members))
    return [[rules[at] for at in sorted(members)] for _, members in groups]


def _visit_order(
    targets: Sequence[str], rules: Sequence[Rule], totals: Mapping[str, Total]
) -> tuple[str, ...]:
    needs = {
        name: set(totals[name].formula.terms if name in totals else ()) & set(targets) for name in targets
    }

    def ancestors(name: str) -> set[str]:
        found, frontier = {name}, {name}
        while frontier := {earlier for each in frontier for earlier in needs[each]} - found:
            found |= frontier
        return found

    for rule in rules:
        for condition in (name for name in columns_of(rule.conditions) if name in needs):
            circular = ancestors(condition)  # such a rule is met by redrawing its last column instead
            for decided in columns_of(rule.demands):
                if decided in needs and decided not in circular:
                    needs[decided].add(condition)
    order: dict[str, None] = {}
    while len(order) < len(targets):
        order[next(name for name in targets if name not in order and needs[name] <= order.keys())] = None
    return tuple(order)

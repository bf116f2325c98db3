"""What the user asked for, checked against the table before any slow work."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
import pandas as pd

from bayessynth.cart import Cart
from bayessynth.errors import BayessynthError, check_whole
from bayessynth.gamlss import Gamlss
from bayessynth.method import ColumnSettings, Method
from bayessynth.rules import Rulebook
from bayessynth.synthesis.forms import QUANTITIES, quantities
from bayessynth.synthesis.identifiers import PERIOD_IN_NAME
from bayessynth.table import NUMBERS, Kind, check_size, infer_kinds, match_columns

FEWEST_ROWS = 20
MAX_SWEEPS = 100

type Names = str | Sequence[str]
type Methods = Mapping[str, Method | None] | Names


@dataclass(frozen=True)
class Plan:
    """`methods` holds the modelled columns in visit order; `replaced` the identifiers that get new values."""

    columns: tuple[str, ...]
    kinds: dict[str, Kind]
    keep: tuple[str, ...]
    traits: tuple[str, ...]  # the kept columns that stay with a unit from period to period
    methods: dict[str, Method]
    replaced: tuple[str, ...]
    rulebook: Rulebook
    weights: str | None
    unit: tuple[str, ...]
    period: str | None
    sweeps: int

    @classmethod
    def make(
        cls,
        table: pd.DataFrame,
        methods: Methods,
        keep: Names | None,
        rules: Names,
        weights: str | None,
        unit: Names | None,
        period: str | None,
        kinds: Mapping[str, str] | None,
        sweeps: int,
    ) -> Self:
        _check_table(table)
        check_whole("sweeps", sweeps, MAX_SWEEPS)
        asked = _asked(methods, table.columns)
        kept = match_columns(() if keep is None else keep, table.columns)
        units = match_columns(() if unit is None else unit, table.columns)
        weights, period = _one("weights", weights, table), _one("period", period, table)
        if bool(units) != bool(period):
            raise BayessynthError("A long panel needs both unit= and period=.")
        if period:
            kept = list(dict.fromkeys([*kept, period]))
        if both := [name for name in asked if name in kept]:
            raise BayessynthError(f"{both[0]} cannot be both kept and synthesised.")
        kind_of = _kinds(table, kinds, units)
        stated = {*match_columns(kinds or (), table.columns), *table.attrs.get("kinds", ())}
        for name in asked:
            if kind_of[name] not in QUANTITIES and name not in stated:
                _refuse_amounts_as_text(table[name])
        replaced = _identifying(table, units, kept)
        replaced += [name for name in asked if kind_of[name] == Kind.IDENTIFIER and name not in replaced]
        kept = [name for name in kept if name not in replaced]

        # Weights go first, so that every other column can be calibrated under them.
        targets = sorted((name for name in asked if name not in replaced), key=lambda name: name != weights)
        if not targets:
            raise BayessynthError(
                "There is no column to synthesise."
                + (f" {replaced[0]} looks like an identifier: if it is not, state its kind." if asked else "")
            )
        chosen = {name: _method(table[name], kind_of[name], asked[name]) for name in targets}
        texts = [rules] if isinstance(rules, str) else rules or ()
        rulebook = Rulebook.build(texts, table, targets, kept, kind_of)
        modelled = {name: chosen[name] for name in rulebook.order if name not in rulebook.derived}
        if weights and not (quantities(table[weights], Kind.AMOUNT) > 0).all():
            raise BayessynthError(f"Every weight in {weights} must be a positive number, with none missing.")
        return cls(
            columns=tuple(table.columns),
            kinds=kind_of,
            keep=tuple(kept),
            traits=_traits(table, kept, units),
            methods=modelled,
            replaced=tuple(replaced),
            rulebook=rulebook,
            weights=weights,
            unit=tuple(units),
            period=period,
            sweeps=sweeps,
        )

    @property
    def targets(self) -> tuple[str, ...]:
        return self.rulebook.order

    @property
    def released(self) -> list[str]:
        released = {*self.keep, *self.targets, *self.replaced}
        return [name for name in self.columns if name in released]

    def notes(self) -> list[str]:
        kept = [name for name in self.keep if self.kinds[name] == Kind.IDENTIFIER]
        return [
            *(
                f"{name} looks like an identifier. It is released because it is kept, but predicts nothing."
                for name in kept
            ),
            *(f"{count:,} real rows break the rule {text}" for text, count in self.rulebook.broken.items()),
        ]

    def predictors(self, names: Sequence[str], later_sweep: bool) -> list[str]:
        """Kept and earlier columns, and after the first sweep the later ones too."""
        earlier = self.targets[: self.targets.index(names[0])]
        others = [name for name in self.methods if name not in names]
        available = [*self.keep, *(others if later_sweep else earlier)]
        chosen = getattr(self.methods[names[0]], "predictors", None)
        if chosen is None:
            return [name for name in available if self.kinds[name] != Kind.IDENTIFIER]
        chosen = match_columns(chosen, self.columns)
        allowed = {*self.keep, *earlier, *(others if self.sweeps > 1 else ())}
        if stray := [name for name in chosen if name not in allowed]:
            raise BayessynthError(f"{stray[0]} cannot predict {names[0]}: keep it, or synthesise it earlier.")
        return [name for name in available if name in chosen]

    def steps(self, table: pd.DataFrame) -> list[tuple[str, ...]]:
        """The modelled columns one by one, but for wide panels, which are drawn together.

        A wide panel is three or more amounts in a row, with one method, whose names differ only in a
        number or a month, and which rank the records alike.
        """
        steps: list[tuple[str, ...]] = []
        for _, run in groupby(
            self.methods, lambda name: (PERIOD_IN_NAME.sub("#", name.lower()), self.methods[name])
        ):
            names = tuple(run)
            amounts = sum(self.kinds[name] == Kind.AMOUNT for name in names) > len(names) / 2
            numbers = all(self.kinds[name] in NUMBERS for name in names)
            panel = len(names) >= 3 and amounts and numbers and not self.unit and _persistent(table, names)
            steps += [names] if panel else [(name,) for name in names]
        return steps


def _check_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise BayessynthError(f"The table must be a DataFrame, not {type(table).__name__}: see read_table.")
    check_size(*table.shape)
    if unnamed := [name for name in table.columns if not isinstance(name, str)]:
        raise BayessynthError(f"Column names must be text, and {unnamed[0]!r} is not.")
    if table.columns.has_duplicates:
        raise BayessynthError(f"Two columns are called {table.columns[table.columns.duplicated()][0]}.")
    if len(table) < FEWEST_ROWS:
        raise BayessynthError(f"The table has too few rows: {len(table)}, and synthesis needs {FEWEST_ROWS}.")


def _asked(methods: Methods, columns: Iterable[str]) -> dict[str, Method | None]:
    if isinstance(methods, str):
        methods = [methods]
    if not isinstance(methods, Iterable):
        raise BayessynthError("Name the columns to synthesise, as in {'revenue': Gamlss()}.")
    pairs = methods.items() if isinstance(methods, Mapping) else ((name, None) for name in methods)
    return {name: method for pattern, method in pairs for name in match_columns(pattern, columns)}


def _one(role: str, name: str | None, table: pd.DataFrame) -> str | None:
    if name is None:
        return None
    if not isinstance(name, str) or len(found := match_columns(name, table.columns)) > 1:
        raise BayessynthError(f"{role} must be the name of one column.")
    return found[0]


def _kinds(table: pd.DataFrame, stated: Mapping[str, str] | None, units: list[str]) -> dict[str, Kind]:
    """In a long panel an identifier repeats, so labels are also judged on one row for each unit."""
    kinds = infer_kinds(table, stated)
    if units:
        for name, kind in infer_kinds(table.drop_duplicates(units), stated).items():
            if kind == Kind.IDENTIFIER and kinds[name] not in QUANTITIES:
                kinds[name] = kind
    return kinds


def _refuse_amounts_as_text(column: pd.Series) -> None:
    """Drawn as labels, such amounts would be released exactly."""
    counts = column.value_counts()
    if column.dtype.kind != "O" or len(counts) <= FEWEST_ROWS or (counts == 1).mean() < 0.5:
        return
    numbers = pd.to_numeric(pd.Series(counts.index.astype(str)), errors="coerce")
    if numbers.notna().mean() > 0.8 and Kind.AMOUNT in infer_kinds(numbers.to_frame(column.name)).values():
        word = f", with {counts.index[int(numbers.isna().argmax())]!r} among them" * numbers.hasnans
        raise BayessynthError(
            f"{column.name} looks like amounts stored as text{word}. Convert it, or state its kind."
        )


def _traits(table: pd.DataFrame, kept: list[str], units: list[str]) -> tuple[str, ...]:
    if not units:
        return tuple(kept)
    by_unit = table.groupby(units, dropna=False)
    return tuple(name for name in kept if (by_unit[name].nunique() > 1).mean() < 0.05)


def _identifying(table: pd.DataFrame, units: list[str], kept: list[str]) -> list[str]:
    """The unit's columns, but for kept ones that many units share, such as a state."""
    count = len(table[units].drop_duplicates()) if units else 0
    return [name for name in units if name not in kept or table[name].nunique() > count / 2]


def _method(column: pd.Series, kind: Kind, method: Method | None) -> Method:
    name = column.name
    if column.isna().all():
        raise BayessynthError(f"{name} has no values: every row is missing.")
    if method is None:
        return Gamlss() if kind == Kind.AMOUNT else Cart()
    if isinstance(method, type) or not isinstance(method, Method):
        raise BayessynthError(
            f"The method for {name} must be settings such as Gamlss() or Cart(), not {method!r}."
        )
    if isinstance(method, Gamlss) and kind not in QUANTITIES:
        raise BayessynthError(
            f"{name} is a {kind}, and a GAMLSS models numbers. Use Cart(), or state its kind."
        )
    if isinstance(method, ColumnSettings) and method.max_near is not None and kind not in NUMBERS:
        raise BayessynthError(f"max_near applies to amounts, and {name} is a {kind}.")
    return method


def _persistent(table: pd.DataFrame, names: tuple[str, ...]) -> bool:
    ranks = pd.DataFrame({name: quantities(table[name], Kind.AMOUNT) for name in names}).rank()
    with np.errstate(invalid="ignore", divide="ignore"):
        return bool(np.median(np.nan_to_num(np.diag(ranks.corr(), 1))) > 0.5)

"""The TOML spec: everything that `fit` takes, in a file that people read and copy. It never runs code."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self, get_type_hints

import pandas as pd
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from bayessynth.cart import Cart
from bayessynth.errors import BayessynthError, unknown
from bayessynth.gamlss import Gamlss
from bayessynth.synthesis.forms import QUANTITIES
from bayessynth.synthesis.plan import MAX_SWEEPS
from bayessynth.table import MAX_COPIES, MAX_ROWS, Kind, infer_kinds, match_columns, read_table

METHODS: dict[str, type[Gamlss] | type[Cart]] = {"gamlss": Gamlss, "cart": Cart}

type Settings = dict[str, Any]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    """A TOML table whose mistakes are reported by key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", key, cls.model_fields)))
        return given

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise _located(error) from None

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        try:
            return cls.of(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise BayessynthError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise BayessynthError(f"{path} is not UTF-8 text, which TOML must be.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise BayessynthError(f"{path} is not valid TOML: {error}.") from None
        except BayessynthError as error:
            raise BayessynthError(f"In {path}: {error}") from None


class FileHints(Section):
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None


class Scoring(Section):
    keys: Names | None = None
    target: Names | None = None
    groups: dict[str, Any] | None = None
    percent: float = Field(default=5.0, gt=0, le=50)


class Spec(Section):
    """`defaults` and each entry of `columns` hold a `method` and that method's settings."""

    keep: Names = []
    leave_out: Names = []
    rules: Names = []
    weights: str | None = None
    unit: Names | None = None
    period: str | None = None
    by: Names = []
    sweeps: int = Field(default=1, ge=1, le=MAX_SWEEPS)
    m: int | None = Field(default=None, ge=1, le=MAX_COPIES)
    rows: int | None = Field(default=None, ge=1, le=MAX_ROWS)
    seed: int | None = Field(default=None, ge=0)
    defaults: dict[str, Any] = {}
    columns: dict[str, dict[str, Any]] = {}
    kinds: dict[str, str] = {}
    totals: dict[str, Names] = {}
    file: FileHints = FileHints()
    evaluation: Scoring = Scoring()
    thresholds: dict[str, float] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_settings("defaults", self.defaults)
        for name, own in self.columns.items():
            check_settings(f"columns.{name}", own, self.defaults)
        for name, kind in self.kinds.items():
            if kind.lower() not in Kind:
                raise BayessynthError(f"kinds.{name}: {unknown('kind', kind, Kind)}")
        return self

    def read(self, path: str | PathLike[str]) -> pd.DataFrame:
        """The table in a file, read with this spec's kinds and hints."""
        return read_table(path, self.kinds or None, **self.file.model_dump())

    def fit_arguments(
        self,
        table: pd.DataFrame,
        *,
        target: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        method: str | None = None,
    ) -> dict[str, Any]:
        """The keywords of `fit`, but for the seed. `target`, `keep` and `method` override the spec's own."""
        if method is not None and method not in METHODS:
            raise unknown("method", method, METHODS)
        target = [target] if isinstance(target, str) else target
        kept = match_columns(keep or (), table.columns)
        targets = _targets("target", target or (), table, [*kept, *self._unlisted(table, keep)])
        if not keep:
            kept = [name for name in _match("keep", self.keep, table) if name not in targets]
        if not target:
            listed = _targets("columns", self.columns, table, [*kept, *self._unlisted(table, keep)])
            targets = [name for name in listed if not (keep and name in kept)]
        if not targets:
            raise BayessynthError("Name a column to synthesise, with --target or under [columns] in a spec.")
        kinds = infer_kinds(table, self.kinds)
        settings = {name: dict(self.defaults) for name in targets}
        # Globs first, so that a column's own entry has the last word.
        for pattern in sorted(self.columns, key=lambda pattern: not _is_glob(pattern, table)):
            own = self.columns[pattern]
            if len(suited := _suited(own)) == 1:  # a formula or min_leaf says which method is meant
                own = own | {"method": suited[0]}
            for name in set(_match("columns", [pattern], table)) & set(targets):
                settings[name] |= own
                if suited == ["gamlss"] and not _is_glob(pattern, table) and kinds[name] not in QUANTITIES:
                    raise BayessynthError(f"columns.{pattern}: a GAMLSS cannot model a {kinds[name]}.")
        return {
            "methods": {name: _method(name, settings[name], kinds[name], method) for name in targets},
            "keep": kept,
            **({"by": self.by} if self.by else {}),
            **self.model_dump(include={"rules", "weights", "unit", "period", "kinds", "totals", "sweeps"}),
        }

    def evaluate_arguments(self, table: pd.DataFrame, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of `evaluate` for a release that was made with these `fit_arguments`."""
        kinds = infer_kinds(table, self.kinds)
        replaced = match_columns(self.unit or (), table.columns)
        methods: Mapping[str, Any] = arguments["methods"]
        drawn = [name for name in methods if kinds[name] != Kind.IDENTIFIER and name not in replaced]
        amounts = [name for name in drawn if kinds[name] == Kind.AMOUNT and name != self.weights]
        targets = _match("evaluation.target", self.evaluation.target or amounts or drawn[-1:], table)
        keys = [name for name in arguments["keep"] if kinds[name] != Kind.IDENTIFIER]
        keys = keys or [name for name in drawn if name not in targets][:4]
        if not (keys or self.evaluation.keys):  # only amounts, all synthetic: an intruder knows the first
            keys, targets = targets[:1], targets[1:] or targets
        return {
            "keys": _match("evaluation.keys", self.evaluation.keys or keys, table),
            "target": targets,
            "codes": {name: list(each.codes) for name, each in methods.items() if getattr(each, "codes", ())},
            **self.evaluation.model_dump(include={"groups", "percent"}),
            **self.model_dump(include={"rules", "weights", "unit", "period", "kinds", "thresholds"}),
        }

    def _unlisted(self, table: pd.DataFrame, keep: Sequence[str] | None) -> list[str]:
        """The columns that a glob does not reach, beside those kept on the command line."""
        kept = [] if keep else _match("keep", self.keep, table)
        period = _match("period", [self.period] if self.period else [], table)
        return [*kept, *period, *_match("leave_out", self.leave_out, table)]


def read_spec(path: str | PathLike[str] | None) -> Spec:
    """The spec in a TOML file, or without a file the one that leaves everything at its default."""
    return Spec() if path is None else Spec.from_file(path)


def check_settings(key: str, own: Settings, defaults: Settings | None = None) -> None:
    """Refuses a method's settings, by key, unless some method takes them all."""
    method = own.get("method")
    if method is not None and method not in list(METHODS):
        raise BayessynthError(f"{key}.method: {unknown('method', method, METHODS)}")
    candidates = [method] if method else list(METHODS)
    types = {name: kind for each in candidates for name, kind in _setting_types(each).items()}
    for name, value in own.items():
        if name != "method" and name not in types:
            dotted = isinstance(value, dict) and key.startswith("columns")
            hint = ' Quote a name that has dots, as in [columns."NET.PROFIT"].' if dotted else ""
            what = f"{method} setting" if method else "setting"
            raise BayessynthError(f"{key}: {unknown(what, name, ['method', *types])}{hint}")
        if name not in ("method", "priors"):  # Gamlss reads the nested tables of priors itself
            try:
                TypeAdapter(types[name]).validate_python(value, strict=True)
            except ValidationError as error:
                raise _located(error, f"{key}.{name}") from None
    suited = _suited(own)
    if defaults is not None and not suited:
        raise BayessynthError(f"{key}: these settings mix those of gamlss and cart.")
    for each in suited or candidates:
        _construct(key, each, (defaults or {}) | own)


@cache
def _setting_types(method: str) -> dict[str, Any]:
    return get_type_hints(METHODS[method])


def _suited(settings: Settings) -> list[str]:
    """The method that the settings name, or else those that take them all."""
    if "method" in settings:
        return [settings["method"]]
    return [each for each in METHODS if settings.keys() <= _setting_types(each).keys()]


def _method(name: str, settings: Settings, kind: Kind, forced: str | None) -> Gamlss | Cart:
    suited = [forced] if forced else _suited(settings)
    chosen = suited[0] if len(suited) == 1 else "gamlss" if kind == Kind.AMOUNT else "cart"
    return _construct(f"columns.{name}", chosen if kind in QUANTITIES else "cart", settings)


def _construct(key: str, method: str, settings: Settings) -> Gamlss | Cart:
    """Settings of the other method are passed over, so that one spec serves both sides of a comparison."""
    try:
        return METHODS[method](**{name: settings[name] for name in settings.keys() & _setting_types(method)})
    except BayessynthError as error:
        raise BayessynthError(f"{key}: {error}") from None


def _located(error: ValidationError, key: str = "") -> BayessynthError:
    first = error.errors()[0]
    key = key or ".".join(map(str, first["loc"]))
    if first["type"] == "value_error":
        problem = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        problem = "This key is required."
    else:
        problem = f"{first['msg']}, not {first['input']!r}."
    return BayessynthError(f"{key}: {problem}" if key else problem)


def _match(key: str, patterns: Iterable[str], table: pd.DataFrame) -> list[str]:
    try:
        return match_columns(patterns, table.columns)
    except BayessynthError as error:
        raise BayessynthError(f"{key}: {error}") from None


def _is_glob(pattern: str, table: pd.DataFrame) -> bool:
    return pattern not in table.columns and any(sign in pattern for sign in "*?[")


def _targets(key: str, patterns: Iterable[str], table: pd.DataFrame, skipped: Sequence[str]) -> list[str]:
    found = [
        name
        for pattern in patterns
        for name in _match(key, [pattern], table)
        if not (name in skipped and _is_glob(pattern, table))
    ]
    return list(dict.fromkeys(found))

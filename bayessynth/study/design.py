"""What a study compares, and the independent runs that it comes to."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import product
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from bayessynth.errors import BayessynthError, check_whole, unknown
from bayessynth.evaluation import Thresholds, evaluate
from bayessynth.method import Method
from bayessynth.synthesis import synthesize
from bayessynth.synthesis.files.spec import METHODS, Spec
from bayessynth.synthesis.plan import Names, Plan
from bayessynth.synthesis.seeds import seed_for
from bayessynth.table import MAX_COPIES

MAX_REPLICATES = 100_000


@runtime_checkable
class Tool(Protocol):
    """Another program that makes whole copies, to be scored beside the methods."""

    def synthesize(
        self, table: pd.DataFrame, target: list[str], keep: list[str], m: int, seed: int
    ) -> Sequence[pd.DataFrame]: ...


@dataclass(frozen=True, eq=False)
class Case:
    """A table, and what to synthesise in it. `spec` adds rules, weights and the like."""

    table: pd.DataFrame
    target: Names = ()
    keep: Names = ()
    spec: Spec = field(default_factory=Spec)

    def arguments(self, method: Method | Tool | None = None) -> dict[str, Any]:
        """The keywords of `fit`, with this method for every column that it suits."""
        name = next((name for name, kind in METHODS.items() if type(method) is kind), None)
        spec = self.spec
        if name:
            usual = vars(METHODS[name]())
            changed = {key: value for key, value in vars(method).items() if value != usual[key]}
            spec = spec.model_copy(update={"defaults": spec.defaults | changed})
        arguments = spec.fit_arguments(self.table, target=self.target, keep=self.keep, method=name)
        if isinstance(method, Method) and not name:
            arguments["methods"] = dict.fromkeys(arguments["methods"], method)
        return arguments

    def check(self) -> None:
        """Refuses at once what would fail in every run."""
        arguments = self.arguments()
        Plan.make(self.table, **{key: each for key, each in arguments.items() if key not in ("totals", "by")})
        self.spec.evaluate_arguments(self.table, arguments)
        Thresholds.of(self.spec.thresholds)

    @cached_property
    def digest(self) -> str:
        cells = pd.util.hash_pandas_object(self.table).to_numpy().tobytes()
        described = (self.table.dtypes.to_dict(), self.table.attrs, self.target, self.keep, self.spec)
        return hashlib.sha256(cells + repr(described).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class Run:
    """One fit, its copies and their scores."""

    labels: dict[str, str | int]
    case: Case
    method: Method | Tool | None
    m: int
    seed: int

    @cached_property
    def digest(self) -> str:
        """Changes with anything that the scores depend on, so that a resumed study reuses nothing stale."""
        kind = type(self.method)
        method = (
            repr(self.method)
            if is_dataclass(kind)
            else (kind.__qualname__, getattr(self.method, "__dict__", {}))
        )
        described = (version("bayessynth"), self.labels, self.case.digest, method, self.m, self.seed)
        return hashlib.sha256(repr(described).encode()).hexdigest()[:32]

    def __call__(self) -> dict[str, Any]:
        table, spec, arguments = self.case.table, self.case.spec, self.case.arguments(self.method)
        start = time.perf_counter()
        if isinstance(self.method, Tool):
            target, keep = list(arguments["methods"]), arguments["keep"]
            copies = self.method.synthesize(table.copy(), target, keep, self.m, self.seed)
        else:
            with ThreadPoolExecutor(1) as in_turn:  # the study is parallel already, so strata are not
                options: dict[str, Any] = arguments | ({"executor": in_turn} if spec.by else {})
                copies = synthesize(table, **options, m=self.m, rows=spec.rows, seed=self.seed)
        seconds = time.perf_counter() - start
        scoring = spec.evaluate_arguments(table, arguments)
        by_copy = evaluate(table, {"": copies}, **scoring).copies
        scores = {}
        for target in scoring["target"]:
            each = by_copy if len(scoring["target"]) == 1 else by_copy.xs(target, level="target")
            means = each.mean()
            if "total_error" in each:  # a mean would let errors of either sign cancel
                means["worst_total_error"] = each["total_error"].abs().max()
            scores[target] = means.dropna().to_dict()
        return {"seconds": seconds, "scores": scores}


@dataclass(frozen=True, eq=False)
class Study:
    """Every table with every method, at every setting in `vary`, `replicates` times over.

    A method of None stands for the defaults: a GAMLSS for amounts and CART for the rest.

    vary  for a method's name, the values to try of its settings, as {"CART": {"min_leaf": [5, 30]}}
    m     the copies of each fit, over which its scores are averaged
    """

    tables: Mapping[str, Case]
    methods: Mapping[str, Method | Tool | None]
    vary: Mapping[str, Mapping[str, Sequence[Any]]] = field(default_factory=dict)
    replicates: int = 5
    m: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("replicates", self.replicates, MAX_REPLICATES)
        check_whole("m", self.m, MAX_COPIES)
        check_whole("seed", self.seed, least=0)
        for role, named in (("tables", self.tables), ("methods", self.methods)):
            if not isinstance(named, Mapping) or not named:
                raise BayessynthError(f"A study needs {role}: at least one, each under a name.")
        for name, case in self.tables.items():
            if not isinstance(case, Case) or not isinstance(case.table, pd.DataFrame):
                raise BayessynthError(f"tables.{name} must be a Case(frame, target, keep).")
            try:
                case.check()
            except BayessynthError as error:
                raise BayessynthError(f"tables.{name}: {error}") from None
        for name, method in self.methods.items():
            if isinstance(method, type) or not isinstance(method, Method | Tool | None):
                raise BayessynthError(f"methods.{name} must be settings such as Cart(), not {method!r}.")
        for name in self.vary:
            if name not in self.methods:
                raise unknown("method in vary", name, self.methods)
            self._settings(name)

    def _settings(self, name: str) -> dict[str, Method | Tool | None]:
        method: Any = self.methods[name]
        grid = self.vary.get(name, {})
        for key, values in grid.items():
            if key not in (known := [each.name for each in fields(method)] if is_dataclass(method) else []):
                raise unknown(f"setting of {name} in vary", key, known)
            if isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise BayessynthError(f"vary: {key} of {name} needs a list of values, not {values!r}.")
        choices = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
        return {
            ", ".join(f"{key}={value}" for key, value in choice.items()): replace(method, **choice)
            if choice
            else method
            for choice in choices
        }

    def runs(self) -> Iterator[Run]:
        for (table, case), name in product(self.tables.items(), self.methods):
            for (setting, method), number in product(
                self._settings(name).items(), range(1, self.replicates + 1)
            ):
                labels: dict[str, str | int] = {
                    "table": table,
                    "method": name,
                    "setting": setting,
                    "replicate": number,
                }
                yield Run(labels, case, method, self.m, seed_for(self.seed, table, number))

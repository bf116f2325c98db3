"""Fitted objects as JSON plus raw bytes, and back. Only bayessynth's own dataclasses are ever built."""

import dataclasses
import re
from collections.abc import Mapping
from datetime import date, datetime
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from xarray import DataTree

from bayessynth.errors import BayessynthError

PACKAGE = Path(__file__).parents[2]
_COLLECTIONS = {"tuple": tuple, "list": list}
_DATES: dict[str, Any] = {"timestamp": pd.Timestamp, "datetime": datetime, "date": date}


class Encoder:
    """Each value becomes itself or [tag, ...]. Arrays share one buffer, so thousands cost little."""

    def __init__(self) -> None:
        self.buffer = bytearray()
        self.trees: dict[str, DataTree] = {}
        self.objects: list[Any] = []  # each once, and after those it refers to
        self._places: dict[int, int] = {}

    def encode(self, value: Any, name: str = "fit") -> Any:
        """`name`, the nearest label or key above a posterior, names its group in the file."""
        if isinstance(value, Enum):
            return ["enum", _own_name(type(value)), value.value]
        if isinstance(value, np.generic):
            return ["scalar", self.encode(np.array(value))]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return ["objects", value.shape, [self.encode(each) for each in value.flat]]
            return ["array", value.dtype.str, value.shape, self._store(value.tobytes())]
        if isinstance(value, pd.DataFrame):
            return ["frame", self._frame(value), self.encode(value.attrs)]
        if isinstance(value, DataTree) or dataclasses.is_dataclass(value):
            if id(value) not in self._places:
                self.objects.append(self._object(value, name))
                self._places[id(value)] = len(self.objects) - 1
            return ["ref", self._places[id(value)]]
        if isinstance(value, Mapping):
            return ["dict", [[self.encode(key), self.encode(each, str(key))] for key, each in value.items()]]
        tag = type(value).__name__.lower()
        if _COLLECTIONS.get(tag) is type(value):
            return [tag, [self.encode(each, name) for each in value]]
        if isinstance(value, date) and tag in _DATES:
            return [tag, value.isoformat()]
        raise _unsavable(type(value))

    def _store(self, data: bytes) -> tuple[int, int]:
        self.buffer += data
        return len(self.buffer) - len(data), len(self.buffer)

    def _object(self, value: Any, name: str) -> Any:
        if isinstance(value, DataTree):
            stem = re.sub(r"\W+", "_", name).strip("_") or "fit"
            names = (stem, *(f"{stem}_{number}" for number in range(2, len(self.trees) + 2)))
            group = next(each for each in names if each not in self.trees)
            self.trees[group] = value
            return ["tree", group]
        kind, name = _own_name(type(value)), str(getattr(value, "label", name))
        saved = (field.name for field in dataclasses.fields(value) if field.metadata.get("saved", True))
        return ["object", kind, {field: self.encode(getattr(value, field), name) for field in saved}]

    def _frame(self, frame: pd.DataFrame) -> Any:
        # Arrow keeps every pandas dtype but object, whose values go one by one.
        plain = frame.set_axis([str(at) for at in range(frame.shape[1])], axis=1)
        plain.attrs = {}
        loose = {name: self.encode(plain[name].to_numpy()) for name in plain if plain[name].dtype == object}
        table = pa.Table.from_pandas(plain.assign(**{str(name): False for name in loose}))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, table.schema) as writer:
            # As a batch, since a table without rows would be written without its categories.
            writer.write_batch(
                pa.record_batch([each.combine_chunks() for each in table.columns], table.schema)
            )
        return [
            self._store(sink.getvalue().to_pybytes()),
            len(frame),
            loose,
            self.encode(list(frame.columns)),
        ]


class Decoder:
    def __init__(self, objects: list[Any], buffer: bytes, trees: Mapping[str, DataTree]) -> None:
        self._buffer, self._trees = memoryview(buffer), trees
        self._objects: list[Any] = []
        for each in objects:
            self._objects.append(self.decode(each))

    def decode(self, node: Any) -> Any:
        match node:
            case None | bool() | int() | float() | str():
                return node
            case ["ref", place]:
                return self._objects[place]
            case ["array", dtype, shape, [start, end]]:
                return np.frombuffer(self._buffer[start:end], np.dtype(dtype)).reshape(shape).copy()
            case ["objects", shape, values]:
                return np.fromiter(map(self.decode, values), object).reshape(shape)
            case ["scalar", array]:
                return self.decode(array)[()]
            case ["dict", pairs]:
                return {self.decode(key): self.decode(each) for key, each in pairs}
            case ["enum", name, value]:
                return next(kind for kind in _own_classes(name) if issubclass(kind, Enum))(value)
            case ["object", name, fields]:
                return _build(name, {field: self.decode(each) for field, each in fields.items()})
            case ["tree", group]:
                return self._trees[group].copy()
            case ["frame", [[start, end], rows, loose, columns], attrs]:
                frame = pa.ipc.open_file(self._buffer[start:end]).read_all().to_pandas()
                frame = frame if len(frame) == rows else pd.DataFrame(index=range(rows))
                for name, values in loose.items():
                    frame[name] = pd.Series(self.decode(values), index=frame.index, dtype=object)
                frame.columns, frame.attrs = self.decode(columns), self.decode(attrs)
                return frame
            case [tag, items] if tag in _COLLECTIONS:
                return _COLLECTIONS[tag](map(self.decode, items))
            case [tag, text] if tag in _DATES:
                return _DATES[tag].fromisoformat(text)
        raise ValueError("an entry of unknown kind")


def _unsavable(kind: type) -> BayessynthError:
    return BayessynthError(
        f"This fit cannot be saved, because it holds a {kind.__name__}. A saved fit holds no code, "
        "so only bayessynth's own methods can be saved. Sample from this fit while it is in memory."
    )


def _own_name(kind: type) -> str:
    if kind.__module__.split(".")[0] != PACKAGE.name:
        raise _unsavable(kind)
    return kind.__name__


@cache
def _homes() -> dict[str, list[str]]:
    """The modules that define each class name. Reading the source spares importing them all."""
    homes: dict[str, list[str]] = {}
    for file in sorted(PACKAGE.rglob("*.py")):
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        for name in re.findall(r"^class (\w+)", file.read_text(encoding="utf-8"), re.MULTILINE):
            homes.setdefault(name, []).append(module)
    return homes


@cache
def _own_classes(name: str) -> list[type]:
    return [getattr(import_module(module), name) for module in _homes().get(name, ())]


def _build(name: str, saved: dict[str, Any]) -> Any:
    """A class is known by its name and fields, so it may move, and gain fields that have defaults."""
    for kind in filter(dataclasses.is_dataclass, _own_classes(name)):
        fields = dataclasses.fields(kind)
        values = {
            field.name: saved[field.name] if field.name in saved else _default(field) for field in fields
        }
        if saved.keys() <= values.keys() and all(each is not dataclasses.MISSING for each in values.values()):
            instance = object.__new__(kind)
            for field, value in values.items():
                object.__setattr__(instance, field, value)
            return instance
    raise LookupError(f"a {name} that this version does not know")


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()

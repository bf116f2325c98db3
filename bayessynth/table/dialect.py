"""How a file was written, so that a release can be written the same way."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Hints:
    """What a user can state where a file leaves room for doubt."""

    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Dialect:
    suffix: str = ".csv"
    encoding: str = "utf-8"
    delimiter: str = ","
    decimal: str = "."
    newline: str = "\n"
    sheet: str = "Sheet1"
    typed: bool = False  # the format says which columns are text
    date_formats: dict[str, str] = field(default_factory=dict)
    period_formats: dict[str, str] = field(default_factory=dict)  # Stata's, which show 240 as 2020q1
    column_labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, list[tuple[float | str, str]]] = field(default_factory=dict)

    @classmethod
    def of(cls, attrs: Mapping[Any, Any]) -> Self:
        """The dialect in a frame's `attrs`, or plain CSV for a frame that came from no file."""
        return cls(**json.loads(attrs.get("dialect", "{}")))

    def remarks(self) -> str:
        """What was found out about the file, for a user to check."""
        if self.typed:
            return ""
        if self.suffix == ".xlsx":
            return f"sheet {self.sheet!r}"
        return f"{self.encoding}, {self.delimiter!r} between fields, decimal {self.decimal!r}"

    def to_attrs(self) -> dict[str, Any]:
        # One string, because pandas deep-copies attrs in every operation.
        return {"dialect": json.dumps(asdict(self))}

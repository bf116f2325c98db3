"""The parts that a page is made of. They hold plain text, which only the template turns into HTML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayessynth.evaluation.display import BLANK, number
from bayessynth.report.style import data_url


@dataclass(frozen=True)
class Text:
    """`style` is "paragraph", "heading", "subheading", "code" or "note". `fold` is a title to hide under."""

    kind: ClassVar[str] = "text"
    text: str
    style: str = "paragraph"
    fold: str = ""


@dataclass(frozen=True)
class Picture:
    kind: ClassVar[str] = "picture"
    title: str
    url: str
    caption: str = ""

    @classmethod
    def of(cls, title: str, figure: Figure, caption: str = "") -> "Picture":
        return cls(title, data_url(figure), caption)


@dataclass(frozen=True)
class Cell:
    """`status` is that of a sign-off line or a check. `small` goes under the text."""

    text: str
    status: str = ""
    small: str = ""


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name the row. A folded table opens on a click, and on paper."""

    kind: ClassVar[str] = "table"
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    labels: int = 1
    caption: str = ""
    folded: bool = False
    prose: bool = False  # cells hold sentences, not numbers

    @classmethod
    def of(
        cls,
        title: str,
        frame: pd.DataFrame,
        caption: str = "",
        folded: bool = False,
        most: int = 60,
        show: Callable[[float], str] = number,
    ) -> "Table":
        def cell(value: Any) -> Cell:
            if isinstance(value, Cell):
                return value
            if pd.isna(value):
                return Cell(BLANK)
            return Cell(show(float(value)) if isinstance(value, float | np.floating) else str(value))

        if len(frame) > most:
            caption = f"{caption} The first {most} of {len(frame):,} rows.".strip()
        shown = frame[:most]
        names = [[str(part) for part in (key if isinstance(key, tuple) else [key])] for key in shown.index]
        rows = [
            [*map(Cell, name), *map(cell, row)]
            for name, row in zip(names, shown.itertuples(index=False), strict=True)
        ]
        header = [*(str(name or "") for name in frame.index.names), *map(str, frame.columns)]
        return cls(title, header, rows, frame.index.nlevels, caption, folded)


type Block = Text | Picture | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Verdict:
    name: str
    status: str
    summary: str
    reasons: Sequence[str] = ()

"""What all figures share: their look, safe labels, and their form inside the page."""

import base64
import io
import warnings
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

INK, GREY, PALE, GOOD = "#1d2733", "#6b7684", "#dfe4ea", "#e3f3e6"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#5d3a9b", "#8c6d31")
MARKERS = "osD^vPXh"
DPI = 150


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot never saw it."""

    def _repr_png_(self) -> bytes:
        return png(self)


def panels(columns: int = 1, height: float = 3.6, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = NotebookFigure(figsize=(9.6, height), layout="constrained")
    axes: list[Axes] = list(figure.subplots(rows, columns, squeeze=False).flat)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.spines[["left", "bottom"]].set_color(GREY)
        each.tick_params(color=GREY, labelcolor=INK, labelsize=9)
        each.grid(color=PALE, linewidth=0.6)
        each.set_axisbelow(True)
    return figure, axes


def label(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold", color=INK)
    axes.set_xlabel(x, fontsize=9.5, color=INK)
    axes.set_ylabel(y, fontsize=9.5, color=INK)


def plain(text: object, length: int = 28) -> str:
    """A user's text as a short label that matplotlib will neither read as a formula nor hide."""
    shown = " ".join(str(text).split())
    shown = shown if len(shown) <= length else shown[: length - 1] + "…"
    return (" " + shown if shown.startswith("_") else shown).replace("$", r"\$")


def compact(value: float, _: object = None) -> str:
    """1,500,000 as 1.5M."""
    for size, suffix in ((1e12, "T"), (1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def compact_ticks(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(compact))
    axis.set_minor_formatter(NullFormatter())


def looks(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each name."""
    return {name: (COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)]) for i, name in enumerate(names)}


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box. The tables beside the figure have it right.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="png", dpi=DPI, metadata={"Software": None})
    return buffer.getvalue()


def data_url(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(png(figure)).decode()

"""What the model's figures share."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, NullLocator

from bayessynth.gamlss import FittedGamlss
from bayessynth.method import Floats
from bayessynth.report.style import COLOURS, INK, compact_ticks, panels
from bayessynth.transform import Transform, choose_transform

BLUE, SKY, ORANGE = COLOURS[:3]


def grid(count: int, columns: int, row_height: float) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = ceil(count / columns)
    figure, axes = panels(columns, rows * row_height, rows)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def caption(axes: Axes, title: str) -> None:
    """The title of a small panel."""
    axes.set_title(title, loc="left", fontsize=9, color=INK)


def amount_scale(fitted: FittedGamlss) -> Transform:
    """The scale on which the column is shown."""
    return choose_transform(fitted.observed.y) if fitted.transform.name == "none" else fitted.transform


def scale_axis(axes: Axes, which: str, scale: Transform, values: Floats) -> None:
    """Spaces the "x" or "y" axis by the transform, with ticks in the values' own units."""
    axis, set_scale = (axes.xaxis, axes.set_xscale) if which == "x" else (axes.yaxis, axes.set_yscale)
    if scale.name == "log":
        set_scale("log")
        few = np.ptp(np.log10(values)) < 2
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if few else (1,), numticks=7))
    elif scale.name == "asinh" and np.ptp(scores := scale.forward(values)) > 3:  # less is nearly linear
        set_scale("asinh", linear_width=scale.unit)
        powers = scale.unit * 10.0 ** np.arange(0, np.abs(scores).max() / 2, np.ptp(scores) // 14 + 1)
        powers = powers[int(np.ptp(scores) > 8) :]  # on a long axis the first would touch zero
        axis.set_major_locator(FixedLocator([*-powers, 0, *powers]))
        axis.set_minor_locator(NullLocator())
    if np.abs(values).max() > 2 * np.abs(values).min():  # or short labels would all read the same
        compact_ticks(axis)

"""How well NUTS mixed, by ArviZ. The Laplace approximation has no chains, and so none of these."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayessynth.gamlss import FittedGamlss
from bayessynth.gamlss.diagnostics import MAX_RHAT, MIN_ESS
from bayessynth.gamlss.posterior import DIMS
from bayessynth.method import Floats
from bayessynth.report.model_figures.canvas import BLUE, ORANGE, SKY, caption
from bayessynth.report.style import COLOURS, GREY, label, panels, plain

SLOWEST = 3


def chains(fitted: FittedGamlss) -> Figure | None:
    """Trace and rank plots of the variables with the smallest effective sample size."""
    import arviz_plots
    from arviz_stats.base import array_stats

    if "sample_stats" not in fitted.posterior:
        return None
    names, draws = _variables(fitted)
    slowest = {f"v{index}": index for index in array_stats.ess(draws).argsort()[:SLOWEST]}
    posterior = xr.Dataset({key: (("chain", "draw"), draws[index]) for key, index in slowest.items()})
    tree = xr.DataTree.from_dict(
        {"posterior": posterior.assign_coords(fitted.posterior["sample_stats"].coords)}
    )
    figure, axes = panels(len(slowest), 4.6, 2)
    traces, ranks = axes[: len(slowest)], axes[len(slowest) :]
    colours = COLOURS[0], COLOURS[2], COLOURS[4], COLOURS[5]
    band = {"ecdf_pit": {"n_simulations": 200}}
    for plot, row, visuals in (
        (arviz_plots.plot_trace, traces, {"trace": {"width": 0.4, "alpha": 0.7}, "ticklabels": False}),
        (
            partial(arviz_plots.plot_rank, method="envelope", thin=True, stats=band),
            ranks,
            {"remove_axis": False},
        ),
    ):
        look = {"aes": {"color": ["chain"]}, "color": colours * len(posterior["chain"])}
        _on_axes(plot, tree, dict(zip(slowest, row, strict=True)), look, {"title": False, **visuals})
    for index, trace, rank in zip(slowest.values(), traces, ranks, strict=True):
        label(trace, "", "Draw")
        label(rank, "", "Rank among all chains", "ECDF less uniform" if rank is ranks[0] else "")
        caption(trace, plain(names[index], 40))
    return figure


def convergence(fitted: FittedGamlss) -> Figure | None:
    """R-hat, effective sample sizes and the energy plot."""
    from arviz_stats.base import array_stats

    if "sample_stats" not in fitted.posterior:
        return None
    draws = _variables(fitted)[1]
    figure, (rhat, ess, energy) = panels(3, 3.0)
    order = np.arange(1, len(draws) + 1)
    rhat.plot(order, np.sort(array_stats.rhat(draws))[::-1], "o", color=BLUE, markersize=3)
    rhat.axhline(MAX_RHAT, color=GREY, linestyle="--")
    label(rhat, "R-hat", "Variables, worst first")
    for method, colour, probability in ("bulk", BLUE, None), ("tail", SKY, (0.05, 0.95)):
        sizes = np.sort(array_stats.ess(draws, method=method, prob=probability))
        ess.plot(order, sizes, "o", color=colour, markersize=3, label=method)
    ess.axhline(MIN_ESS, color=GREY, linestyle="--")
    ess.set_ylim(bottom=0)
    label(ess, "Effective sample size", "Variables, worst first")
    levels = fitted.posterior["sample_stats"]["energy"].to_numpy()
    for name, colour, values in (
        ("marginal", BLUE, levels - levels.mean()),
        ("transition", ORANGE, np.diff(levels)),
    ):
        energy.plot(*array_stats.kde(values.ravel())[:2], color=colour, label=name)
    energy.set_yticks([])
    label(energy, "Energy", f"Lowest E-BFMI {array_stats.bfmi(levels).min():.2f}")
    for each in ess, energy:
        each.legend(frameon=False, fontsize=9, loc="upper left", handlelength=1)
    for each in rhat, ess:
        each.locator_params("x", integer=True)
    return figure


def _variables(fitted: FittedGamlss) -> tuple[list[str], Floats]:
    """The unpenalised coefficients and the scales, as (variables, chains, draws)."""
    posterior = fitted.posterior["posterior"]
    present = [name for name in ("beta", "scale") if name in posterior]
    names = [
        f"{each}{', sd' * (name == 'scale')}" for name in present for each in posterior[DIMS[name]].to_numpy()
    ]
    return names, np.concatenate([posterior[name].to_numpy() for name in present], -1).transpose(2, 0, 1)


def _on_axes(
    plot: Callable[..., Any],
    tree: xr.DataTree,
    axes: Mapping[str, Axes],
    look: Mapping[str, Any],
    visuals: Mapping[str, Any],
) -> None:
    """Has ArviZ draw each variable on given axes, which keeps the figure out of pyplot's global state."""
    from arviz_plots import PlotCollection

    targets = xr.Dataset({name: xr.DataArray(np.array(each, dtype=object)) for name, each in axes.items()})
    root = xr.Dataset({"figure": np.array(next(iter(axes.values())).figure, dtype=object)})
    canvas = xr.DataTree.from_dict({"/": root, "plot": targets})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ's own use of xarray
        collection = PlotCollection(tree["posterior"].dataset, canvas, backend="matplotlib", **look)
        plot(tree, plot_collection=collection, visuals=visuals)

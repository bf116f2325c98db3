"""Posterior draws in three forms: an array, an ArviZ tree under the model's names, and a table."""

from collections import defaultdict
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayessynth.gamlss.design import Design
from bayessynth.gamlss.terms import Linear
from bayessynth.method import Floats

if TYPE_CHECKING:
    from xarray import DataTree

# The model's variables: unpenalised coefficients, penalised ones in units of their scale, and the scales.
DIMS = {"beta": "coefficient", "z": "effect", "scale": "term"}


def coordinates(design: Design) -> dict[str, list[str]]:
    """The labels along each of DIMS, leaving out a dimension that has none."""
    names = [f"{c.parameter}: {name}" for c in design.components for name in c.term.names]
    scales = [f"{design.components[i].parameter}: {design.components[i].label}" for i in design.penalised]
    labels = names[: design.fixed], names[design.fixed :], scales
    return {dim: each for dim, each in zip(DIMS.values(), labels, strict=True) if each}


def standardise(design: Design, draws: Floats) -> Floats:
    """Draws of coefficients and scales as draws of the model's variables, in the order of DIMS."""
    beta, effects, scales = np.split(draws, [design.fixed, design.size], axis=-1)
    return np.concatenate([beta, effects / scales[..., design.scale_of], scales], axis=-1)


def to_tree(design: Design, draws: Floats, statistics: dict[str, Any]) -> "DataTree":
    """`draws` has the shape (chains, draws, coefficients and scales)."""
    import xarray as xr

    values = np.split(standardise(design, draws), [design.fixed, design.size], axis=-1)
    sample = {"chain": np.arange(draws.shape[0]), "draw": np.arange(draws.shape[1])}
    variables = {name: ((*sample, DIMS[name]), v) for name, v in zip(DIMS, values, strict=True) if v.size}
    groups = {"posterior": xr.Dataset(variables, sample | coordinates(design))}
    if statistics:
        groups["sample_stats"] = xr.Dataset(
            {name: (tuple(sample), v) for name, v in statistics.items()}, sample
        )
    return xr.DataTree.from_dict(groups)


def from_tree(design: Design, tree: "DataTree") -> Floats:
    """The draws of all chains, of shape (draws, coefficients and scales)."""
    group = tree["posterior"]
    draws = np.concatenate([group[name].to_numpy() for name in DIMS if name in group], axis=-1)
    draws[..., design.fixed : design.size] *= draws[..., design.size + design.scale_of]
    return draws.reshape(-1, draws.shape[-1])


def coefficient_table(design: Design, draws: Floats) -> pd.DataFrame:
    """Linear coefficients in the covariates' own units, and the sd of each smooth and group term."""
    rows: dict[tuple[str, frozenset[str]], Any] = defaultdict(float)
    labels = {}
    for index, (component, span) in enumerate(zip(design.components, design.spans, strict=True)):
        parameter, term = component.parameter, component.term
        if not isinstance(term, Linear):
            key = parameter, frozenset([f"sd of {component.label}"])
            rows[key], labels[key] = draws[:, design.size + design.penalised.index(index)], min(key[1])
            continue
        for name, coding, values in zip(
            term.names, term.codings, (draws[:, span] / term.units).T, strict=True
        ):
            labels[parameter, frozenset(part for part, _, _ in coding)] = name
            # Multiplying out (x - centre) moves part of a coefficient to the terms of lower order.
            for choice in product(*([(part, 1.0), ("", -centre)] for part, centre, _ in coding)):
                key = parameter, frozenset(part for part, _ in choice if part)
                rows[key] = rows[key] + values * prod(factor for _, factor in choice)
    keys = sorted(labels, key=lambda key: design.parameters.index(key[0]))
    table = np.array([rows[key] for key in keys])
    lower, upper = np.quantile(table, [0.025, 0.975], axis=1)
    names = {"parameter": [key[0] for key in keys], "term": [labels[key] for key in keys]}
    return pd.DataFrame({**names, "mean": table.mean(1), "sd": table.std(1), "lower": lower, "upper": upper})

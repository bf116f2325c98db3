"""The GAMLSS as a PyMC model."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

from bayessynth.gamlss.design import Design
from bayessynth.gamlss.families import Family
from bayessynth.gamlss.kernels.expression import Expression, fold
from bayessynth.gamlss.posterior import DIMS, coordinates
from bayessynth.gamlss.response import Observations

_TENSOR_NAMES = {"multiply": "mul", "less": "lt", "less_equal": "le", "equal": "eq"}


def build_model(family: type[Family], design: Design, data: Observations) -> pm.Model:
    """The observed variable is "y", on the modelling scale. Weights multiply its log density."""
    columns, members, owners = design.matrices(data.X)
    column_owners, member_owners = np.split(owners, [len(columns)])
    with pm.Model(coords={**coordinates(design), "row": np.arange(len(data.scores))}) as model:
        fixed = slice(design.fixed)
        coefficients = pm.Normal("beta", design.prior_mean[fixed], design.prior_sd[fixed], dims=DIMS["beta"])
        if design.penalised:
            scale = pm.HalfNormal("scale", design.prior_sd[design.fixed :], dims=DIMS["scale"])
            z = pm.Normal("z", dims=DIMS["z"])
            coefficients = pt.concatenate([coefficients, z * scale[design.scale_of]])
        parameters = []
        for index, parameter in enumerate(family.parameters.values()):
            own = np.flatnonzero(column_owners == index)
            groups = (coefficients[levels] for levels in members[member_owners == index])
            predictor = sum(groups, pt.dot(columns[own].T, coefficients[own]))
            parameters.append(_on_tensors(parameter.inverse_link, predictor))
        pm.CustomDist(
            "y",
            data.weights,
            *parameters,
            logp=partial(_logp, family),
            dist=partial(_random, family),
            observed=data.scores,
            dims="row",
        )
    return model


def _logp(family: type[Family], y: Any, weights: Any, *parameters: Any) -> Any:
    return weights * _on_tensors(family.log_density, y, *parameters)


def _random(family: type[Family], weights: Any, *parameters_and_size: Any) -> Any:
    *parameters, size = parameters_and_size
    return _Quantile(family)(pm.Uniform.dist(pt.zeros_like(weights), 1.0, size=size), *parameters)


class _Quantile(Op):  # type: ignore[misc]
    """A family's quantile function, left to SciPy."""

    __props__ = ("family",)

    def __init__(self, family: type[Family]) -> None:
        self.family = family

    def make_node(self, *inputs: Any) -> Any:
        return Apply(self, list(inputs), [inputs[0].type()])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        probabilities, *values = inputs
        outputs[0][0] = self.family(**dict(zip(self.family.parameters, values, strict=True))).ppf(
            probabilities
        )


def _call_python(op: _Quantile, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # one call for all rows: the warning about speed is idle
        return generate_fallback_impl(op, **options)


numba_funcify.register(_Quantile, _call_python)


def _on_tensors(function: Any, *tensors: Any) -> Any:
    """Applies a function written for NumPy to PyTensor variables."""
    inputs = [Expression("input") for _ in tensors]

    def translate(node: Expression, arguments: list[Any]) -> Any:
        exact = [np.float64(a) if isinstance(a, float) else a for a in arguments]
        return getattr(pt, _TENSOR_NAMES.get(node.name, node.name))(*exact)

    return fold(function(*inputs), translate, dict(zip(map(id, inputs), tensors, strict=True)))

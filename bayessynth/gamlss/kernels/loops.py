"""The loops over rows and coefficients. The table, the design and the family all arrive as data.

nutpie hands its callback one pointer, so the arrays travel as a record of addresses (`LAYOUT`).
Rows are stored in blocks, and the last block is filled up with rows of weight zero.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, cfunc, types
from numba.extending import intrinsic

from bayessynth.gamlss.kernels.elementary import jit
from bayessynth.gamlss.kernels.likelihood import BLOCK, WIDTH

_COUNTS = ["family", "blocks", "n_columns", "n_groups", "size", "fixed", "n_scales", "n_turned", "n_links"]
_ROWS = ["y", "weights", "columns", "members", "owners"]
_PRIORS = ["prior_mean", "prior_sd", "width_of", "unit"]
_TRANSPORT = ["precision", "offset", "starts", "earlier", "links", "axes"]
LAYOUT = np.dtype([(name, np.int64) for name in _COUNTS + _ROWS + _PRIORS + _TRANSPORT])

_ANY_ORDER = {"contract", "reassoc", "nsz"}  # lets sums be vectorised
_OPTIONS = {"error_model": "numpy", "fastmath": _ANY_ORDER}
# Inlined, or a fresh process and a cached one would run different copies and differ in the last digit.
inner = jit(forceinline=True, no_cpython_wrapper=True, fastmath=_ANY_ORDER)
_VECTOR, _RECORD = types.CPointer(types.float64), types.voidptr


def _pointer(context: Any, address: Any) -> Any:
    return types.voidptr(types.int64), lambda _, builder, __, values: builder.inttoptr(
        values[0], ir.IntType(8).as_pointer()
    )


def _call(context: Any, function: Any, y: Any, predictors: Any, out: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> None:
        address = ir.IntType(8).as_pointer()
        target = builder.inttoptr(values[0], ir.FunctionType(ir.VoidType(), [address] * 3).as_pointer())
        builder.call(target, [builder.inttoptr(value, address) for value in values[1:]])

    return types.void(*[types.int64] * 4), generate


pointer, call = intrinsic(_pointer), intrinsic(_call)


@inner
def _vector(address: int, size: int) -> Any:
    return carray(pointer(address), size, np.float64)


@inner
def _block(data: Any, block: int) -> Any:
    columns = carray(pointer(data.columns), (data.blocks, data.n_columns, BLOCK), np.float32)
    members = carray(pointer(data.members), (data.blocks, data.n_groups, BLOCK), np.uint16)
    weights = carray(pointer(data.weights), (data.blocks, BLOCK), np.float64)
    owners = carray(pointer(data.owners), data.n_columns + data.n_groups, np.uint64)
    return columns[block], members[block], weights[block], owners


@inner
def _score(data: Any, block: int, predictors: Any, out: Any) -> None:
    call(data.family, data.y + 8 * BLOCK * block, predictors.ctypes.data, out.ctypes.data)


@inner
def _add_block(
    data: Any, block: int, coefficients: Any, gradient: Any, predictors: Any, scores: Any
) -> float:
    """Adds one block's gradient, and returns its log likelihood."""
    columns, members, weights, owners = _block(data, block)
    for parameter in range(WIDTH):
        for row in range(BLOCK):
            predictors[parameter, row] = 0.0
    for column in range(data.n_columns):
        owner, coefficient = owners[column], coefficients[column]
        for row in range(BLOCK):
            predictors[owner, row] += coefficient * columns[column, row]
    for group in range(data.n_groups):
        owner = owners[data.n_columns + group]
        for row in range(BLOCK):
            predictors[owner, row] += coefficients[members[group, row]]
    _score(data, block, predictors, scores)
    for column in range(data.n_columns):
        owner, total = owners[column], 0.0
        for row in range(BLOCK):
            total += weights[row] * scores[owner, row] * columns[column, row]
        gradient[column] += total
    group_owners = owners[data.n_columns :]
    for row in range(BLOCK):  # rows outside, so that additions to one level need not wait for each other
        for group in range(data.n_groups):
            gradient[members[group, row]] += weights[row] * scores[group_owners[group], row]
    total = 0.0
    for row in range(BLOCK):
        total += weights[row] * scores[WIDTH, row]
    return total


@inner
def _add_outer(data: Any, block: int, curvature: Any, information: Any) -> None:
    """Adds to the lower triangle of X' W X, where W is each row's curvature between two predictors."""
    columns, members, _, owners = _block(data, block)
    for first in range(data.n_columns):
        for second in range(first + 1):
            a, b, total = owners[first], owners[second], 0.0
            for row in range(BLOCK):
                total += curvature[a, b, row] * columns[first, row] * columns[second, row]
            information[first, second] += total
    for group in range(data.n_groups):
        a = owners[data.n_columns + group]
        for row in range(BLOCK):
            level = members[group, row]
            for column in range(data.n_columns):
                information[level, column] += curvature[a, owners[column], row] * columns[column, row]
            for other in range(group + 1):
                information[level, members[other, row]] += curvature[a, owners[data.n_columns + other], row]


@jit(cache=True, nogil=True, fastmath=_ANY_ORDER)
def expand_likelihood(record: Any, points: Any, blend: float, gradient: Any, information: Any) -> float:
    """Sums the log likelihood and its gradient over points, and its negative Hessian if there is room for it.

    A share `blend` of the Hessian is replaced by the outer product of the scores, which is never indefinite.
    """
    data, total = record[0], 0.0
    predictors, scores, moved = (
        np.empty((WIDTH, BLOCK)),
        np.empty((WIDTH + 1, BLOCK)),
        np.empty((WIDTH + 1, BLOCK)),
    )
    curvature = np.empty((WIDTH, WIDTH, BLOCK))
    for block in range(data.blocks):
        weights = _block(data, block)[2]
        curvature.fill(0.0)
        for point in range(len(points)):
            total += _add_block(data, block, points[point], gradient, predictors, scores)
            for a in range(WIDTH if len(information) else 0):
                step = 1e-7 * _vector(data.prior_sd, 1)[0] if a == 0 else 1e-6
                for row in range(BLOCK):
                    predictors[a, row] += step
                _score(data, block, predictors, moved)
                for row in range(BLOCK):
                    predictors[a, row] -= step
                for b in range(WIDTH):
                    for row in range(BLOCK):
                        observed, outer = (
                            (scores[b, row] - moved[b, row]) / step,
                            scores[a, row] * scores[b, row],
                        )
                        curvature[a, b, row] += weights[row] * (observed + blend * (outer - observed))
        if len(information):
            _add_outer(data, block, curvature, information)
    return total


@inner
def _links(data: Any) -> Any:
    starts = carray(pointer(data.starts), data.size + 1, np.uint64)
    earlier = carray(pointer(data.earlier), data.n_links, np.uint16)
    return starts, earlier, _vector(data.links, data.n_links)


@inner
def _transport(data: Any, position: Any, draw: Any) -> Any:
    """Fills in the coefficients and scales at the sampler's position: see `inference/target.py`.

    Returns the steps on the way, in four rows: each component's prior sd, sd, pull and value.
    """
    steps, (starts, earlier, links) = np.empty((4, data.size)), _links(data)
    prior_mean, prior_sd = _vector(data.prior_mean, data.size), _vector(data.prior_sd, data.fixed)
    precision, offset = _vector(data.precision, data.size), _vector(data.offset, data.size)
    width_of, unit = carray(pointer(data.width_of), data.size, np.int64), _vector(data.unit, data.n_scales)
    for scale in range(data.n_scales):
        draw[data.size + scale] = unit[scale] * math.log1p(math.exp(position[data.size + scale]))
    for index in range(data.size):
        prior = prior_sd[width_of[index]] if width_of[index] < data.fixed else draw[width_of[index]]
        sd, pull = prior / math.sqrt(1 + precision[index] * prior * prior), offset[index]
        for link in range(starts[index], starts[index + 1]):
            pull -= links[link] * steps[3, earlier[link]]
        steps[0, index], steps[1, index], steps[2, index] = prior, sd, pull
        steps[3, index] = sd * (sd * pull + position[index])
        draw[index] = prior_mean[index] + (steps[3, index] if index >= data.n_turned else 0.0)
    axes = carray(pointer(data.axes), (data.n_turned, data.n_turned), np.float64)
    for index in range(data.n_turned):
        value = steps[3, index]
        for coefficient in range(data.n_turned):
            draw[coefficient] += axes[index, coefficient] * value
    return steps


def _expand(dimensions: int, size: int, position: Any, out: Any, record: Any) -> int:
    data = carray(record, 1, LAYOUT)[0]
    _transport(data, carray(position, data.size + data.n_scales), carray(out, data.size + data.n_scales))
    return 0


def _log_density(dimensions: int, position_at: Any, gradient_at: Any, out: Any, record: Any) -> int:
    data = carray(record, 1, LAYOUT)[0]
    position = carray(position_at, data.size + data.n_scales)
    gradient, draw, by_draw = (
        carray(gradient_at, len(position)),
        np.empty(len(position)),
        np.empty(len(position)),
    )
    steps = _transport(data, position, draw)
    by_draw.fill(0.0)
    predictors, scores, total = np.empty((WIDTH, BLOCK)), np.empty((WIDTH + 1, BLOCK)), 0.0
    for block in range(data.blocks):
        total += _add_block(data, block, draw, by_draw, predictors, scores)

    # Carry the gradient back through the transport, adding the priors and the Jacobian on the way.
    axes = carray(pointer(data.axes), (data.n_turned, data.n_turned), np.float64)
    for index in range(len(gradient)):
        slope = by_draw[index]
        if index < data.n_turned:
            slope = 0.0
            for coefficient in range(data.n_turned):
                slope += axes[index, coefficient] * by_draw[coefficient]
        gradient[index] = slope
    starts, earlier, links = _links(data)
    precision, width_of = (
        _vector(data.precision, data.size),
        carray(pointer(data.width_of), data.size, np.int64),
    )
    for index in range(data.size - 1, -1, -1):
        prior, sd, pull = steps[0, index], steps[1, index], steps[2, index]
        z, shrink = steps[3, index] / prior, sd / prior
        total += math.log(shrink) - z * z / 2
        slope = gradient[index] - z / prior
        gradient[index] = slope * sd
        for link in range(starts[index], starts[index + 1]):
            gradient[earlier[link]] -= links[link] * (slope * sd * sd)
        if width_of[index] >= data.fixed:
            through_sd = slope * (2 * sd * pull + position[index]) * shrink * shrink * shrink
            gradient[width_of[index]] += through_sd + z * z / prior - precision[index] * sd * shrink
    prior_sd, unit = _vector(data.prior_sd, data.fixed + data.n_scales), _vector(data.unit, data.n_scales)
    for scale in range(data.n_scales):
        index, width = data.size + scale, prior_sd[data.fixed + scale]
        z, logistic = draw[index] / width, 1 / (1 + math.exp(-position[index]))
        total += math.log(logistic) - z * z / 2
        gradient[index] = (gradient[index] - z / width) * unit[scale] * logistic + 1 - logistic

    out[0] = total
    for index in range(len(gradient)):
        total += gradient[index]
    return 0 if math.isfinite(total) else 3  # nutpie's code for a point to be rejected


_SIZE = types.uint64
expand = cfunc(types.int64(_SIZE, _SIZE, _VECTOR, _VECTOR, _RECORD), cache=True, **_OPTIONS)(_expand)
log_density = cfunc(types.int64(_SIZE, _VECTOR, _VECTOR, _VECTOR, _RECORD), cache=True, **_OPTIONS)(
    _log_density
)

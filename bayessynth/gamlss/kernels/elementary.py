"""Elementary functions without branches or library calls, so that a loop over rows is vectorised.

Calling the C library costs several times as much, since it takes one number at a time.
"""

import math
from typing import Any, Protocol

import numpy as np
from numba import njit


class _Decorator(Protocol):
    def __call__[F](self, function: F, /) -> F: ...


def jit(**options: Any) -> _Decorator:
    """Numba's decorator, with IEEE arithmetic in place of Python's exceptions."""
    return njit(error_model="numpy", no_cfunc_wrapper=True, **options)  # type: ignore[no-any-return]


inlined = jit(forceinline=True, no_cpython_wrapper=True, fastmath={"contract"})

_LOG_2, _LOG_2_HIGH, _LOG_2_LOW = math.log(2), 0.6931471803691238, 1.9082149292705877e-10
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXPM1_SERIES = tuple(1 / math.factorial(power) for power in range(12, 0, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_STIRLING_SERIES = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_DIGAMMA_SERIES = (-691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)

erfc = math.erfc  # rare enough to be left to the library


@inlined
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    total = 0.0
    for index in range(len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inlined
def exp(x: float) -> Any:
    x = min(max(x, -700.0), 700.0)
    twos = np.floor(x * (1 / _LOG_2) + 0.5)
    rest = x - twos * _LOG_2_HIGH - twos * _LOG_2_LOW
    power = np.int64((np.int32(twos) + 1023) << 52).view(np.float64)
    return power + power * rest * _polynomial(rest, _EXPM1_SERIES)


@inlined
def expm1(x: float) -> Any:
    small, large = x * _polynomial(x, _EXPM1_SERIES), exp(x) - 1
    return small if abs(x) < 0.3 else large


@inlined
def log(x: float) -> Any:
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    result = np.int32(twos) * _LOG_2 + ratio * _polynomial(ratio * ratio, _ATANH_SERIES)
    return result if (x > 0) & (x < np.inf) else np.nan


@inlined
def log1p(x: float) -> Any:
    rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) * (1 / rounded)


@inlined
def _rising(x: float) -> tuple[float, float]:
    """x (x + 1) ... (x + 5) and its derivative, which move an argument to where the series are exact."""
    pair = x * (x + 5)
    return pair * (pair + 4) * (pair + 6), (2 * x + 5) * ((3 * pair + 20) * pair + 24)


@inlined
def gammaln(x: float) -> Any:
    far = x + 6
    inverse = 1 / far
    series = inverse * _polynomial(inverse * inverse, _STIRLING_SERIES)
    return (far - 0.5) * log(far) - far + 0.9189385332046727 + series - log(_rising(x)[0])


@inlined
def psi(x: float) -> Any:
    far = x + 6
    inverse = 1 / far
    product, slope = _rising(x)
    square = inverse * inverse
    return log(far) - 0.5 * inverse - square * _polynomial(square, _DIGAMMA_SERIES) - slope / product

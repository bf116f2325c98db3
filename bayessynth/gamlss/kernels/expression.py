"""Traces NumPy code into an expression, which can be differentiated and translated."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import special

from bayessynth.errors import BayessynthError

# For each primitive, its partial derivatives as functions of its value and its arguments.
PARTIALS: dict[str, tuple[Callable[..., Any], ...]] = {
    "add": (lambda f, a, b: 1.0, lambda f, a, b: 1.0),
    "multiply": (lambda f, a, b: b, lambda f, a, b: a),
    "reciprocal": (lambda f, a: -f * f,),
    "sqrt": (lambda f, a: 0.5 / f,),
    "exp": (lambda f, a: f,),
    "expm1": (lambda f, a: f + 1,),
    "log": (lambda f, a: 1 / a,),
    "log1p": (lambda f, a: 1 / (1 + a),),
    "erfc": (lambda f, a: -2 / np.sqrt(np.pi) * np.exp(-a * a),),
    "gammaln": (lambda f, a: special.psi(a),),
}
UNDIFFERENTIATED = ("less", "less_equal", "equal", "where", "psi")

# The other functions that a density may use, in terms of the primitives.
COMPOSED: dict[str, Callable[..., Any]] = {
    "negative": lambda a: -1.0 * a,
    "subtract": lambda a, b: a + -b,
    "divide": lambda a, b: a * np.reciprocal(b),
    "square": lambda a: a * a,
    "power": lambda a, b: a * a if isinstance(b, float) and b == 2 else np.exp(b * np.log(a)),
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "absolute": lambda a: np.where(a < 0, -a, a),
    "maximum": lambda a, b: np.where(a < b, b, a),
    "minimum": lambda a, b: np.where(a < b, a, b),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    "sinh": lambda a: (np.exp(a) - np.exp(-a)) / 2,
    "cosh": lambda a: (np.exp(a) + np.exp(-a)) / 2,
    "arcsinh": lambda a: np.where(a < 0, -1.0, 1.0) * np.log(abs(a) + np.hypot(a, 1)),
    "betaln": lambda a, b: special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b),
    "xlogy": lambda a, b: a * np.log(b),
    "ndtr": lambda a: special.erfc(-a / np.sqrt(2)) / 2,
}


class Expression(NDArrayOperatorsMixin):
    """A primitive applied to expressions and numbers. One without arguments is an input."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self.name, self.arguments = name, arguments

    def __bool__(self) -> bool:
        raise BayessynthError("A family's log_density cannot branch with `if`: use np.where.")

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return _apply(function.__name__, *arguments)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
        return _apply(ufunc.__name__, *arguments)


def _apply(name: str, *given: Any) -> Any:
    arguments = [a if isinstance(a, Expression) else float(a) for a in given]
    if name in COMPOSED:
        return COMPOSED[name](*arguments)
    if name not in (*PARTIALS, *UNDIFFERENTIATED):
        allowed = ", ".join(sorted([*PARTIALS, *COMPOSED, "where"]))
        raise BayessynthError(f"A family's log_density cannot use {name}. It can use: {allowed}.")
    first = arguments[0]
    if name == "log" and isinstance(first, Expression) and first.name == "exp":
        return first.arguments[0]
    return Expression(name, *arguments)


def fold(expression: Any, combine: Callable[[Expression, list[Any]], Any], done: dict[int, Any]) -> Any:
    """Combines results from the inputs upwards, visiting each node once. Numbers stay as they are."""
    if not isinstance(expression, Expression):
        return expression
    if id(expression) not in done:
        done[id(expression)] = combine(expression, [fold(a, combine, done) for a in expression.arguments])
    return done[id(expression)]


def derivative(expression: Expression, variable: Expression) -> Any:
    """Forward differentiation, in which the side that `where` does not take can do no harm."""

    def chain_rule(node: Expression, results: list[Any]) -> Any:
        if node is variable:
            return 1.0
        slopes = [
            r if isinstance(a, Expression) else None for a, r in zip(node.arguments, results, strict=True)
        ]
        if node.name == "where" and any(slope is not None for slope in slopes[1:]):
            return np.where(node.arguments[0], *(0.0 if slope is None else slope for slope in slopes[1:]))
        pairs = zip(PARTIALS.get(node.name, ()), slopes, strict=False)
        parts = [partial(node, *node.arguments) * slope for partial, slope in pairs if slope is not None]
        return sum(parts[1:], parts[0]) if parts else None  # None: the node does not depend on the variable

    slope = fold(expression, chain_rule, {})
    return 0.0 if slope is None else slope

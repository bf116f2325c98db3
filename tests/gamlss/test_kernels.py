import numba
import numpy as np
import pytest
from scipy import special

from bayessynth.errors import BayessynthError
from bayessynth.gamlss.kernels import elementary
from bayessynth.gamlss.kernels.expression import COMPOSED, PARTIALS, Expression, derivative, fold

POSITIVE = np.geomspace(1e-30, 1e30, 2001)
SIGNED = np.concatenate([np.linspace(-600, 600, 2001), np.geomspace(1e-12, 1, 200)])


def ufunc(name):
    return getattr(np, name, None) or getattr(special, name)


@pytest.mark.parametrize(
    ("name", "x"),
    [("exp", SIGNED), ("expm1", SIGNED), *((name, POSITIVE) for name in ("log", "log1p", "gammaln", "psi"))],
)
def test_vectorisable_functions_agree_with_the_library(name, x):
    function = getattr(elementary, name)
    compiled = numba.njit(lambda value: function(value))
    near_zero = 1e-11 if name in ("gammaln", "psi") else 0
    np.testing.assert_allclose([compiled(value) for value in x], ufunc(name)(x), rtol=1e-12, atol=near_zero)


@pytest.mark.parametrize("name", [name for name in (*PARTIALS, *COMPOSED) if "greater" not in name])
def test_every_allowed_function_is_traced_and_differentiated_correctly(name):
    def function(x):
        return ufunc(name)(*[x, 2 - x * x][: ufunc(name).nin])

    def value(expression, at):
        return fold(expression, lambda node, arguments: ufunc(node.name)(*arguments), {id(x): at})

    x, at = Expression("x"), np.array([0.3, 0.9, 1.2])
    np.testing.assert_allclose(value(function(x), at), function(at), rtol=1e-12)
    slope = (function(at + 1e-6) - function(at - 1e-6)) / 2e-6
    np.testing.assert_allclose(value(derivative(function(x), x), at), slope, rtol=1e-6)


@pytest.mark.parametrize(("density", "message"), [(np.sin, "cannot use sin"), (lambda x: x or 1, "np.where")])
def test_a_density_that_cannot_be_traced_says_why(density, message):
    with pytest.raises(BayessynthError, match=message):
        density(Expression("x"))

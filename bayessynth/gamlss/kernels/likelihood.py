"""Compiles a family's log density and its derivatives for one block of rows."""

import hashlib
import importlib.util
import logging
import os
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from bayessynth.gamlss.families import Family
from bayessynth.gamlss.kernels import elementary
from bayessynth.gamlss.kernels.expression import Expression, derivative, fold

BLOCK = 128  # rows; a block's numbers stay in the processor's fastest cache
WIDTH = 4  # parameters; a family with fewer leaves the rest at zero

_SYNTAX = {
    "add": "{} + {}",
    "multiply": "{} * {}",
    "reciprocal": "1.0 / {}",
    "sqrt": "math.sqrt({})",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "where": "{1} if {0} else {2}",
}
_MODULE = """\
import math
from math import inf
from numba import cfunc
from bayessynth.gamlss.kernels import elementary

POINTERS = "void(CPointer(f8), CPointer(f8), CPointer(f8))"

@cfunc(POINTERS, cache=True, error_model="numpy", fastmath={{"contract"}})
def block(y, predictors, out):
    for row in range({rows}):
        {body}
"""


def source(family: type[Family]) -> str:
    """Code that fills `out` with the derivative by each predictor, and then the log density."""
    predictors = [Expression(f"predictors[{index * BLOCK} + row]") for index in range(WIDTH)]
    links = zip(family.parameters.values(), predictors, strict=False)
    density = family.log_density(Expression("y[row]"), *(each.inverse_link(eta) for each, eta in links))
    names: dict[str, str] = {}

    def assign(node: Expression, arguments: list[Any]) -> str:
        call = f"elementary.{node.name}({', '.join(map(str, arguments))})" if arguments else node.name
        code = _SYNTAX[node.name].format(*arguments) if node.name in _SYNTAX else call
        return names.setdefault(code, f"v{len(names)}")

    outputs = [*(derivative(density, eta) for eta in predictors), density]
    done: dict[int, Any] = {}
    stores = [f"out[{i * BLOCK} + row] = {fold(output, assign, done)}" for i, output in enumerate(outputs)]
    lines = [*(f"{name} = {code}" for code, name in names.items()), *stores]
    return _MODULE.format(rows=BLOCK, body="\n        ".join(lines))


@cache
def compiled(code: str) -> Any:
    """The function in a family's source. Numba keeps only code that comes from a file, so it goes to one."""
    digest = hashlib.sha256(code.encode() + Path(elementary.__file__).read_bytes()).hexdigest()[:16]
    path = _cache_folder() / f"bayessynth_family_{digest}.py"
    if not path.exists():
        logging.getLogger("bayessynth").info(
            "Compiling the likelihood for this computer. This takes some seconds, on the first run only.",
        )
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(code)
        os.replace(file.name, path)  # whole or absent, should another process be looking
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.block


@cache
def _cache_folder() -> Path:
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("bayessynth"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # a read-only home folder costs a compilation in each process
        return Path(tempfile.mkdtemp(prefix="bayessynth-"))
    return folder

"""Synthetic business microdata from a Bayesian GAMLSS, with CART beside it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayessynth.cart import Cart
    from bayessynth.errors import BayessynthError
    from bayessynth.evaluation import evaluate, pool
    from bayessynth.gamlss import Gamlss, families
    from bayessynth.report import write_report
    from bayessynth.study import Case, Study, run_study
    from bayessynth.synthesis import fit, load, synthesize
    from bayessynth.table import example_firms, read_table

__all__ = [
    "BayessynthError",
    "Cart",
    "Case",
    "Gamlss",
    "Study",
    "evaluate",
    "example_firms",
    "families",
    "fit",
    "load",
    "pool",
    "read_table",
    "run_study",
    "synthesize",
    "write_report",
]

# Names load on first use, so that `--help` does not wait for PyMC or scikit-learn.
_HOMES = {
    "BayessynthError": "errors",
    "Cart": "cart",
    "Case": "study",
    "Gamlss": "gamlss",
    "Study": "study",
    "evaluate": "evaluation",
    "example_firms": "table",
    "families": "gamlss",
    "fit": "synthesis",
    "load": "synthesis",
    "pool": "evaluation",
    "read_table": "table",
    "run_study": "study",
    "synthesize": "synthesis",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayessynth' has no attribute {name!r}")
    return getattr(import_module(f"bayessynth.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""NUTS through nutpie, continued until the verdict passes or the budget ends."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import nutpie
import pyarrow
from nutpie.compile_pymc import CompiledPyMCModel
from rich.console import Console
from rich.progress import Progress

from bayessynth.gamlss.diagnostics import FEWEST_DRAWS, judge_chains
from bayessynth.gamlss.inference.target import Result, Target
from bayessynth.gamlss.posterior import coordinates, standardise
from bayessynth.method import Floats

CHAINS = 4
TUNE = 150
FIRST_DRAWS = 750
ACCEPTANCE = (0.8, 0.9, 0.96, 0.99)  # each is tried when the one before it diverged
STATISTICS = ("diverging", "energy", "step_size", "n_steps", "depth")
MAX_DEPTH = 7  # a whitened posterior needs 3 or 4
HOPELESS = 1 / 1000  # effective draws per gradient; a good run has about 1 / 20


def sample(target: Target, budget: int, patient: bool, rng: np.random.Generator) -> Result:
    """Unless `patient`, it stops as soon as the chains are plainly stuck."""
    names = [name for labels in coordinates(target.design).values() for name in labels]
    positions = np.array([_start(target, position) for position in target.propose(CHAINS, rng)[0]])
    kept: dict[str, Any] = {}
    spent, caution, length = 0, 0, FIRST_DRAWS
    while True:
        length = min(length, budget - spent)
        spent += length
        run, positions = _run(target, positions, length, ACCEPTANCE[min(caution, len(ACCEPTANCE) - 1)], rng)
        kept = {name: np.concatenate([kept[name], run[name]], axis=1) for name in run} if kept else run
        verdict = judge_chains(standardise(target.design, kept["draw"]), names, int(kept["diverging"].sum()))
        caution += verdict.divergences > 0
        stuck = caution >= len(ACCEPTANCE) or not verdict.min_ess >= HOPELESS * kept["n_steps"].sum()
        if verdict.ok or budget - spent < FEWEST_DRAWS or (stuck and not patient):
            return Result(kept.pop("draw"), kept, verdict, spent)
        logging.getLogger("bayessynth").debug("Sampling further. %s", verdict)
        if verdict.divergences:  # such chains may have missed part of the posterior, so none of it stays
            kept = {}
        else:
            length = kept["draw"].shape[1] // 2


def _start(target: Target, position: Floats) -> Floats:
    """A poor approximation can propose a point of no density. Its centre, the origin, always has some."""
    for _ in range(30):
        if np.isfinite(target.log_density(position)[0]):
            break
        position = position / 2
    return position


def _run(
    target: Target, starts: Floats, length: int, acceptance: float, rng: np.random.Generator
) -> tuple[dict[str, Any], Floats]:
    """Takes each chain on from its start. Returns its draws and statistics, and where it stopped."""
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter)
    ) as bar:

        def reporter(chain: int) -> Callable[[Any], None]:
            task = bar.add_task(f"Sampling chain {chain + 1}", total=TUNE + length)
            return lambda chains: bar.update(task, completed=chains[0].finished_draws)

        samplers = [
            nutpie.sample(
                _for_nutpie(target, start),
                chains=1,
                cores=1,
                tune=TUNE,
                draws=length,
                maxdepth=MAX_DEPTH,
                target_accept=acceptance,
                seed=int(rng.integers(1, 2**63)),
                store_unconstrained=True,
                progress_bar=False,
                progress_callback=None if bar.disable else reporter(chain),
                return_raw_trace=True,
                blocking=False,
            )
            for chain, start in enumerate(starts)
        ]
        try:
            traces = [sampler.wait().get_arrow_trace() for sampler in samplers]
        except BaseException:  # Ctrl-C too: a chain that outlives the interpreter crashes it
            for sampler in samplers:
                with suppress(Exception):
                    sampler.cancel()
            raise

    def vectors(column: Any) -> Floats:
        return np.asarray(pyarrow.array(column).flatten()).reshape(-1, target.dimensions)[-length:]

    run = {
        name: np.array([np.asarray(stats[name])[-length:] for _, (stats,) in traces]) for name in STATISTICS
    }
    run["draw"] = np.array([vectors(draws["draw_vector"]) for (draws,), _ in traces])
    return run, np.array([vectors(stats["unconstrained_draw"])[-1] for _, (stats,) in traces])


def _for_nutpie(target: Target, start: Floats) -> Any:
    """What `nutpie.compile_pymc_model` would return, but from code that is compiled already."""
    size, loops = target.dimensions, target.likelihood.loops
    return CompiledPyMCModel(
        compiled_logp_func=loops.log_density,
        compiled_expand_func=loops.expand,
        user_data=target.record,
        initial_point_func=lambda seed: start.copy(),
        shape_info=(["draw_vector"], None, [(size,)]),
        n_expanded=size,
        _n_dim=size,
        _shapes={"draw_vector": (size,)},
        _coords={},
        dims={},
        shared_data={"target": target},  # keeps the arrays alive while a chain runs
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
    )

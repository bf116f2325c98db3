"""The steps of a fit, and what it gives up when the posterior cannot be sampled."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import families
from bayessynth.gamlss.automatic import automatic_formulas
from bayessynth.gamlss.design import build_design
from bayessynth.gamlss.diagnostics import FEWEST_DRAWS
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.gamlss.inference import infer
from bayessynth.gamlss.posterior import to_tree
from bayessynth.gamlss.response import FINEST, amounts, observe
from bayessynth.method import Floats
from bayessynth.transform import choose_transform

if TYPE_CHECKING:
    from bayessynth.gamlss.settings import Gamlss

# Accounting identities, sharp limits and clusters within groups give posteriors with spikes, cliffs
# and separate modes, which no sampler crosses. Each further attempt blurs the response more (in units
# of its spread), and the last two make these parameters constant unless the user gave their formulas.
ATTEMPTS = ((FINEST, ()), (0.02, ()), (0.08, ("nu", "tau")), (0.25, ("sigma", "nu", "tau")))
PATIENCE = 4000  # draws in each chain of any attempt but the last


def fit(
    settings: "Gamlss", y: pd.Series, X: pd.DataFrame, rng: np.random.Generator, weights: Floats | None
) -> FittedGamlss:
    family = families.named(settings.family)
    # A family for positive values or counts describes the amounts themselves.
    transform = choose_transform(amounts(y), settings.transform if family.support == "real" else "none")
    data = observe(y, X, weights, family, transform)
    unset = [name for name in family.parameters if name not in settings.formulas]
    wanted = (automatic_formulas(data.scores, X) if unset else {}) | settings.formulas
    budget = settings.max_draws
    for attempt, (resolution, constant) in enumerate(ATTEMPTS, 1):
        last = attempt == len(ATTEMPTS)
        dropped = [name for name in constant if name in unset and name not in settings.priors]
        formulas = {name: "1" if name in dropped else wanted[name] for name in family.parameters}
        design = build_design(family, formulas, X, data.size, settings.priors)
        blurred = replace(data, resolution=resolution)
        result = infer(
            family, design, blurred, settings.inference, min(budget, budget if last else PATIENCE), last, rng
        )
        if result is None:
            continue
        verdict, budget = result.diagnostics, budget - result.spent
        if verdict.ok or budget < FEWEST_DRAWS:
            break
    assert result is not None  # the last attempt always samples
    if not verdict.ok:
        raise BayessynthError(
            f"The GAMLSS for {y.name!r} did not converge with max_draws={settings.max_draws}. {verdict} "
            "Raise max_draws, simplify the formulas (sigma, nu and tau first), try another transform "
            f"or family, or use Cart for this column. The formulas were {formulas}."
        )
    if attempt > 1:
        changes = [f"the response was blurred by {resolution:.0%} of its spread"] * (
            family.support != "count"
        )
        changes += [f"{name} was made constant" for name in dropped]
        note = f"It took {attempt} attempts{': ' * bool(changes)}{', '.join(changes)}."
        verdict = verdict.noting(note)
        logging.getLogger("bayessynth").info("The GAMLSS for %s was hard to sample. %s", y.name, note)
    posterior = to_tree(design, result.draws, result.statistics)
    return FittedGamlss(
        settings, settings.family, transform, resolution, formulas, design, posterior, verdict, blurred
    )

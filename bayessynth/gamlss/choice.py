"""Choice among families and transforms, by PSIS-LOO on the original scale."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayessynth.errors import BayessynthError
from bayessynth.gamlss import families
from bayessynth.gamlss.checks import leave_one_out
from bayessynth.gamlss.checks.sample import MOST_ROWS
from bayessynth.gamlss.diagnostics import MAX_PARETO_K
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.gamlss.response import amounts
from bayessynth.method import Floats
from bayessynth.transform import TRANSFORMS

if TYPE_CHECKING:
    from bayessynth.gamlss.settings import Gamlss

log = logging.getLogger("bayessynth")

ON_ANY_SCALE = ("ST3", "NO", "TF", "SN2", "JSU", "SHASHo")
ON_OWN_SCALE = ("BCT", "GB2", "GA", "NBI")
CANDIDATE_DRAWS = 3000  # a candidate that needs more is left out


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """Models ranked on the same rows, best first.

    In `table`, `elpd` is the sum of the rows' leave-one-out log densities and `behind` is its distance from
    the best, each with a standard error. `high_k` counts the rows whose Pareto k is above 0.7.
    """

    table: pd.DataFrame
    rows: int
    failed: dict[str, str] = field(default_factory=dict)  # the reason, for each model without a fit

    @property
    def summary(self) -> str:
        (best, first), *others = self.table.iterrows()
        sentences = [f"{best} predicts best of {len(self.table)} models, by PSIS-LOO on {self.rows:,} rows."]
        if close := [str(name) for name, row in others if row["behind"] <= 2 * row["behind_se"]]:
            sentences.append(f"Within two standard errors: {', '.join(close)}.")
        if first["high_k"]:
            sentences.append(f"Its figure is unreliable in {first['high_k']:.0f} of them.")
        if self.failed:
            sentences.append(f"Could not be fitted: {', '.join(self.failed)}.")
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.table.round(1).to_string()}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.summary)}</p>{self.table.round(1).to_html()}"


def rank_fits(fits: Mapping[str, FittedGamlss]) -> Choice:
    """Ranks fits of the same rows. They may differ in family, transform, formulas and priors."""
    if not fits:
        raise BayessynthError("There are no fits to rank.")
    (first_name, first), *others = ((name, fit.observed) for name, fit in fits.items())
    for name, data in others:
        if not (np.array_equal(data.y, first.y) and np.allclose(data.weights, first.weights)):
            raise BayessynthError(
                f"{first_name} and {name} were fitted to different rows or weights, so LOO cannot compare "
                "them. Rank them on a table without zeros, negative values and heaps."
            )
    pointwise = [leave_one_out(fit) for fit in fits.values()]
    weights, elpd = pointwise[0]["weight"].to_numpy(), np.array([each["elpd"] for each in pointwise])
    gaps = elpd[(elpd @ weights).argmax()] - elpd

    def error(values: Floats) -> Any:
        return np.linalg.norm(weights * (values - np.average(values, 1, weights, keepdims=True)), axis=1)

    columns = {
        "elpd": elpd @ weights,
        "se": error(elpd),
        "behind": gaps @ weights,
        "behind_se": error(gaps),
        "high_k": [(each["pareto_k"] > MAX_PARETO_K).sum() for each in pointwise],
        "max_k": [each["pareto_k"].max() for each in pointwise],
    }
    return Choice(pd.DataFrame(columns, pd.Index(list(fits))).sort_values("behind"), len(weights))


def choose(
    settings: "Gamlss", y: pd.Series, X: pd.DataFrame, rng: np.random.Generator, weights: Floats | None
) -> FittedGamlss:
    """ST3 picks the transform. The other families then compete on it, or on their own scale.

    The candidates of a large table are fitted to a sample of it, and only the winner to all rows.
    """
    values = amounts(y)
    rows = np.sort(rng.permutation(len(values))[:MOST_ROWS])
    sampled_weights = None if weights is None else np.asarray(weights)[rows]
    fits: dict[str, FittedGamlss] = {}
    failed: dict[str, str] = {}

    def enter(family: str, transform: str) -> None:
        name = family if family in ON_OWN_SCALE or transform == "none" else f"{family} on {transform}"
        log.info("%s: trying %s", y.name, name)
        unused = dict.fromkeys(settings.formulas.keys() - families.named(family).parameters.keys())
        changes: dict[str, Any] = {"max_draws": min(settings.max_draws, CANDIDATE_DRAWS), **unused}
        candidate = replace(settings, family=family, transform=transform, **changes)
        try:
            fits[name] = candidate.fit(y.iloc[rows], X.iloc[rows], rng.spawn(1)[0], sampled_weights)
        except BayessynthError as error:
            failed[name] = str(error)

    free = settings.transform == "auto"
    transforms = [t for t in TRANSFORMS if t != "log" or values.min() > 0] if free else [settings.transform]
    for transform in transforms:
        enter(ON_ANY_SCALE[0], transform)
    scale = fits[rank_fits(fits).table.index[0]].transform.name if fits else transforms[0]
    for family in ON_ANY_SCALE[1:]:
        enter(family, scale)
    for family in ON_OWN_SCALE:
        if free and families.named(family).supports(values).all():
            enter(family, "none")
    if not fits:
        raise BayessynthError(f"No family could be fitted. With ST3: {next(iter(failed.values()))}")

    choice = replace(rank_fits(fits), failed=failed)
    log.info("%s: %s", y.name, choice.summary)
    best = fits[choice.table.index[0]]
    chosen = replace(best.settings, max_draws=settings.max_draws)
    if len(rows) < len(values):
        best = chosen.fit(y, X, rng, weights)
    return replace(best, settings=chosen, choice=choice)

"""A study's scores as tidy tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from bayessynth.table import whole_file, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUN = ["table", "method", "setting", "replicate"]
ARM = ["table", "target", "method", "setting"]
HEADLINE = ["KS", "S_pMSE", "worst_total_error", "near", "real_value", "TCAP"]


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """`scores` has a row for each run, target and measure. `runs` has each run's seconds, or its error."""

    scores: pd.DataFrame
    runs: pd.DataFrame

    @classmethod
    def of(cls, outcomes: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> Self:
        scores = [
            {**labels, "target": target, "measure": measure, "value": value}
            for labels, outcome in outcomes
            for target, measures in outcome.get("scores", {}).items()
            for measure, value in measures.items()
        ]
        return cls(
            pd.DataFrame(scores, columns=[*ARM, "replicate", "measure", "value"]).astype({"value": float}),
            pd.DataFrame(
                [{**labels, **outcome} for labels, outcome in outcomes], columns=[*RUN, "seconds", "error"]
            ),
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each measure's mean over the replicates that finished, and its Monte Carlo standard error."""
        values = self.scores.groupby([*ARM, "measure"], sort=False)["value"]
        return values.agg(mean="mean", mcse="sem", replicates="count").reset_index()

    @property
    def failures(self) -> pd.DataFrame:
        return self.runs.dropna(subset="error").drop(columns="seconds")

    def headline(self, measures: Sequence[str] = HEADLINE) -> pd.DataFrame:
        """A column for each measure, as text: the mean, and its Monte Carlo error in brackets."""
        rows: dict[tuple[str, ...], dict[str, str]] = {}
        for *arm, measure, mean, mcse, _ in self.summary.to_numpy():
            if measure in measures:
                error = "" if pd.isna(mcse) else f" ({_figure(mcse, 2)})"
                rows.setdefault(tuple(arm), {})[measure] = _figure(mean, 3) + error
        index = pd.MultiIndex.from_tuples(list(rows), names=ARM)
        return pd.DataFrame(list(rows.values()), index, list(measures)).dropna(axis=1, how="all").fillna("")

    def plot(self, utility: str | None = None, risk: str | None = None) -> "Figure":
        """Loss of utility against risk. By default KS against near matches, or else S_pMSE against DCAP."""
        from bayessynth.study.plot import tradeoff

        return tradeoff(self.summary, utility, risk)

    def write(self, folder: str | PathLike[str]) -> None:
        for name, frame in {"results": self.scores, "summary": self.summary, "runs": self.runs}.items():
            write_table(frame, Path(folder) / f"{name}.csv")
        with whole_file(Path(folder) / "tradeoff.png") as draft:
            self.plot().savefig(draft, dpi=150)

    def __repr__(self) -> str:
        lines = ["Means over replicates (Monte Carlo error). Risks and the total's error are in percent."]
        lines = [*lines, self.headline().to_string()] if len(self.scores) else []
        failed = self.failures.groupby([*RUN[:3], "error"], sort=False, as_index=False).size()
        for *arm, error, count in failed.to_numpy():
            lines.append(
                f"Failed in {count} replicate{'s' * (count > 1)}: {', '.join(filter(None, arm))}: {error}"
            )
        return "\n".join(lines)


def _figure(number: float, digits: int) -> str:
    return f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e9 else f"{round(number, 12):.{digits}g}"

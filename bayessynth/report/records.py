"""The report's tables of single records: the most exposed, and the largest."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bayessynth.evaluation import Evaluation
from bayessynth.evaluation.display import fixed
from bayessynth.gamlss import FittedGamlss
from bayessynth.gamlss.checks import near_match
from bayessynth.report.blocks import Block, Table, Text
from bayessynth.synthesis import Synthesizer

SHOWN = 10
INTRODUCTION = (
    "Records are numbered by their row in the original. near is the share of copies that came near the "
    "real value, and the errors are those of an intruder who knows the record's rank or pools the "
    "copies. All are percentages. With few copies, some records come near by chance."
)
MODEL_CAPTION = (
    "posterior is the probability that the model's raw draw is near, and left_out what it would be had the "
    "record not been in the file. It is unknown for a record that sways the fit too much for importance "
    "sampling, and missing for a value that the GAMLSS does not draw, such as zero."
)


def record_tables(result: Evaluation, target: str, fits: Mapping[str, Synthesizer]) -> Iterator[Block]:
    yield Text(INTRODUCTION)
    for position, name in enumerate(result.releases):
        records = result.records(name, target)
        chosen = {"the most exposed": records[:SHOWN]}
        if target in result.amount_targets:
            chosen["the largest"] = records.nlargest(SHOWN, target)
        fitted = fits[name].gamlss.get(target) if name in fits else None
        for title, rows in chosen.items():
            table, caption = _formatted(rows, len(result.setting.keys) + 1, result.releases[name].aligned), ""
            if fitted and fitted.data:
                risks = _model_risks(result, target, fitted, table.index)
                table, caption = pd.concat([table, risks], axis=1), MODEL_CAPTION
            yield Table.of(
                f"{name}: {title}", table, caption, position > 0, show=lambda value: fixed(value, 1)
            )


def _formatted(records: pd.DataFrame, real_columns: int, aligned: bool) -> pd.DataFrame:
    """Real values in full, then the risks, by row number."""
    real, risks = records.iloc[:, :real_columns].astype(object), records.iloc[:, real_columns + 1 :]
    real = real.map(
        lambda value: f"{value:.15g}" if isinstance(value, float) else str(value), na_action="ignore"
    )
    risks = risks.drop(columns=["own_value", "near_keys", "DCAP"] if aligned else [], errors="ignore")
    rows = pd.Index(records.iloc[:, real_columns], name="row")
    return pd.concat([real.set_axis(rows), risks.set_axis(rows)], axis=1)


def _model_risks(result: Evaluation, target: str, fitted: FittedGamlss, rows: pd.Index) -> pd.DataFrame:
    found = near_match(fitted, result.setting.percent, rows=rows - 1)
    # A fit on another table has other records under these numbers.
    found = found[np.isclose(found["value"], np.abs(result.setting.real[target][found.index]))]
    risks = 100 * found.loc[~found.index.duplicated(), ["posterior", "left_out"]]
    return risks.astype(object).where(risks.notna(), "unknown").reindex(rows - 1).set_axis(rows)

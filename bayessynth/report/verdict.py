"""The first screen: each release's verdict, in words for someone who is no statistician."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayessynth.errors import listed
from bayessynth.evaluation import Evaluation, display
from bayessynth.evaluation.signoff import FAIL, NOT_ASSESSED, PASS
from bayessynth.report.blocks import Cell, Table, Verdict

FAULTS = {
    "ks": "Its values are spread differently from the real ones: the distance is {value}",
    "total": "A copy's total is off by {value}",
    "rank": "Its relation to another number has changed, by {value} in rank correlation",
    "domain": "Differences between groups of records have changed, by {value} in rank",
    "tables": "Its tables differ from the real ones {value} times as much as chance explains",
    "rules": "{value} of its rows break a rule",
    "near": "{value} of the records get a value close to their real one",
    "largest": "{value} of the largest records get a value close to their real one",
    "around": "{value} of the records can be placed roughly, or closely by pooling the copies",
    "returned": "{value} of the records with a rare value get exactly that value back",
    "top": "{value} of the largest real values can be read off within 1%",
    "real_value": "It hands out real values: {value} of its values, beyond chance",
    "own_near": "Being in the file makes a close value more likely, by {value} of the records",
    "own_copy": "{value} of its values are copied from the records that it was made from",
    "own_row": "{value} of the unique real rows come back whole, beyond chance",
}
MOST_REASONS = 3


def release_verdicts(result: Evaluation) -> list[Verdict]:
    lines = display.worst_lines(result.signoff)
    # Risk first, and the line that is furthest over its limit.
    lines = lines.assign(slack=lines["limit"] / lines["value"]).sort_values(["aspect", "slack"])
    verdicts = []
    for name, status in result.verdicts.items():
        open_lines = lines[(lines["name"] == name) & (lines["status"] == status)].to_dict("records")
        reasons = _reasons(status, open_lines)
        if status == PASS and (kept := result.releases[name].kept):
            reasons = [f"The tests do not cover the columns that are released unchanged: {listed(kept)}."]
        verdicts.append(Verdict(name, status, _summary(status, open_lines), reasons))
    return verdicts


def _summary(status: str, lines: Sequence[dict[Any, Any]]) -> str:
    if status == PASS:
        return "Fit to release: it is close to the real data and passes every test of disclosure."
    if status == NOT_ASSESSED:
        return "Not yet signed off: no test fails, but some could not be made."
    aspects = {line["aspect"] for line in lines}
    if aspects == {"utility"}:
        return "No test of disclosure fails, but it is too far from the real data."
    return "Do not release: it gives too much away" + (
        ", and is too far from the real data." if len(aspects) > 1 else "."
    )


def _reasons(status: str, lines: Sequence[dict[Any, Any]]) -> list[str]:
    if status == NOT_ASSESSED:
        return list(dict.fromkeys(line["remark"] for line in lines))
    reasons = []
    for line in lines[:MOST_REASONS] if status == FAIL else ():
        value, limit = (display.line_value(line["line"], line[each]) for each in ("value", "limit"))
        where = f"{line['target']}: " if "target" in line else ""
        reasons.append(f"{where}{FAULTS[line['line']].format(value=value)} (limit {limit}).")
    if status == FAIL and len(lines) > MOST_REASONS:
        reasons.append(f"The sign-off below shows {len(lines) - MOST_REASONS} more.")
    return reasons


def signoff_table(result: Evaluation) -> Table:
    lines = display.worst_lines(result.signoff)
    rows = []
    for key, group in lines.groupby("line", sort=False):
        line = str(key)
        cells = dict.fromkeys(result.releases, Cell(display.BLANK))
        for each in group.to_dict("records"):
            value = "" if pd.isna(each["value"]) else display.line_value(line, each["value"])
            cells[each["name"]] = Cell(
                value, each["status"], each.get("target", "") if each["status"] == FAIL else ""
            )
        question = Cell(group["question"].iloc[0], small=f"{group['aspect'].iloc[0]}: {line}")
        rows.append([question, Cell(display.limit_range(line, group["limit"])), *cells.values()])
    several = "Each line shows its worst target. " if len(result.setting.targets) > 1 else ""
    return Table(
        "", ["", "Limit", *result.releases], rows, caption=several + " ".join(display.remarks(result.signoff))
    )

"""An evaluation in words and formatted tables, for the terminal, the notebook and the report."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessynth.evaluation.setting import Release, Setting
from bayessynth.evaluation.signoff import FAIL, NOT_ASSESSED, PLAIN_NUMBERS, QUESTIONS

BLANK = "–"
RISKS = (
    "repU",
    "TCAP",
    "DCAP",
    "own_value",
    "real_value",
    "real_by_chance",
    "near",
    "near_largest",
    "near_keys",
)


def number(value: float, digits: int = 4) -> str:
    """So many significant digits, or all the digits before the point."""
    if pd.isna(value):
        return BLANK
    if value != 0 and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.1e}"
    decimals = 0 if value == 0 else max(digits - 1 - int(np.floor(np.log10(abs(value)))), 0)
    return f"{value:,.{decimals}f}"


def fixed(value: float, decimals: int = 2) -> str:
    return BLANK if pd.isna(value) else number(value) if abs(value) >= 1e6 else f"{value:z,.{decimals}f}"


def line_value(line: str, value: float) -> str:
    if line in PLAIN_NUMBERS or pd.isna(value):
        return fixed(value, 1 if line == "tables" else 4)
    places = 3 if line == "returned" else 1  # there, one record is enough to fail
    return f"{fixed(100 * value, places)}%" if abs(value) < 100 else "over 10,000%"


def rows(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """A frame as JSON's rows, in which a value that is not finite is null."""
    flat = frame.reset_index().replace([np.inf, -np.inf], np.nan)
    return flat.astype(object).where(flat.notna(), None).to_dict("records")


def notes(setting: Setting, releases: Mapping[str, Release]) -> list[str]:
    found = []
    if kept := [name for name, release in releases.items() if set(setting.keys) <= set(release.kept)]:
        where = "" if len(kept) == len(releases) else f" in {', '.join(kept)}"
        found.append(
            f"The keys are kept{where}, so repU is the original's share of unique keys and cannot differ "
            "between methods."
        )
    if full := [name for name, release in releases.items() if not release.aligned]:
        found.append(
            f"The rows of {', '.join(full)} are not the original's row for row, so there are no row-wise "
            "measures: a record's value is looked up by its keys."
        )
    for target in setting.targets:
        grouping = setting.groupings.get(target)
        if grouping and grouping.cuts is not None and len(setting.targets) == 1:
            count = len(pd.Series(grouping(setting.real[target])).dropna().unique())
            found.append(f"TCAP and DCAP take {target} in {count} groups, the same for every method.")
    if any(map(setting.encoder.is_quantity, setting.targets)):
        found.append(f"A near value is within {setting.percent:g}% of the record's own.")
    if setting.encoder.weights:
        found.append(f"Totals, means, quantiles and ranks are weighted by {setting.encoder.weights}.")
    return found


def remarks(signoff: pd.DataFrame) -> list[str]:
    """Each distinct remark of the sign-off, after the lines and names that it is about."""
    flat = signoff.reset_index().query("remark != ''")
    return [
        f"{', '.join(lines['line'].unique())} ({', '.join(lines['name'].unique())}): {remark}"
        for remark, lines in flat.groupby("remark", sort=False)
    ]


def worst_lines(signoff: pd.DataFrame) -> pd.DataFrame:
    """One row for each name and line: of several targets, the one that does worst."""
    flat = signoff.reset_index()
    badness = flat["status"].map({FAIL: 2, NOT_ASSESSED: 1}).fillna(0)
    ranked = flat.assign(badness=badness, over=flat["value"] - flat["limit"]).sort_values(["badness", "over"])
    worst = ranked.drop_duplicates(["name", "line"], keep="last").sort_index()
    return worst.sort_values("line", key=lambda lines: lines.map(list(QUESTIONS).index), kind="stable")


def _signoff_grid(signoff: pd.DataFrame, verdicts: Mapping[str, str]) -> pd.DataFrame:
    cells: dict[str, dict[str, str]] = {name: {} for name in verdicts}
    limits: dict[str, list[float]] = {}
    for row in worst_lines(signoff).to_dict("records"):
        status = row["status"].upper() if row["status"] == FAIL else row["status"]
        value = "" if pd.isna(row["value"]) else line_value(row["line"], row["value"])
        cells[row["name"]][row["line"]] = f"{value} {status}".strip()
        limits.setdefault(row["line"], []).append(row["limit"])
    grid = pd.DataFrame(cells).reindex(list(limits)).fillna(BLANK)
    grid.insert(0, "limit", [limit_range(*each) for each in limits.items()], allow_duplicates=True)
    grid.loc["verdict"] = ["", *(each.upper() if each == FAIL else each for each in verdicts.values())]
    return grid


def headline(
    summary: pd.DataFrame,
    utility: pd.DataFrame,
    risk: pd.DataFrame,
    signoff: pd.DataFrame,
    verdicts: Mapping[str, str],
) -> dict[str, pd.DataFrame]:
    parts = []
    if len(summary):
        parts.append(summary[["Q1", "median", "Q3", "mean", "total"]].map(number))
        parts.append(utility[["KS", "KS_p"]].map(lambda value: fixed(value, 4)))
    parts.append(utility[["S_pMSE"]].map(fixed))
    risks = [name for name in RISKS if name in risk and (name != "near_keys" or _lacks_near(risk))]
    several = " (each line's worst target)" if utility.index.nlevels > 1 else ""
    return {
        "Utility (means over copies)": pd.concat(parts, axis=1).fillna(BLANK),
        "Disclosure risk (%, means over copies)": risk[risks].map(fixed),
        f"Sign-off{several}": _signoff_grid(signoff, verdicts),
    }


def _lacks_near(risk: pd.DataFrame) -> bool:
    return "near" not in risk or bool(risk["near"].isna().any())


def as_text(tables: Mapping[str, pd.DataFrame], sentences: Sequence[str]) -> str:
    blocks = [f"{title}\n{table.to_string(index_names=False)}" for title, table in tables.items()]
    wrapped = (textwrap.fill(each, 100, initial_indent="- ", subsequent_indent="  ") for each in sentences)
    return "\n\n".join([*blocks, "\n".join(wrapped)]).rstrip()


def as_html(tables: Mapping[str, pd.DataFrame], sentences: Sequence[str]) -> str:
    blocks = [
        f"<h4>{title}</h4>{table.to_html(index_names=False, border=0)}" for title, table in tables.items()
    ]
    items = "".join(f"<li>{html.escape(each)}</li>" for each in sentences)
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}<ul>{items}</ul></div>'


def limit_range(line: str, limits: Iterable[float]) -> str:
    """A line's limit, which can differ between releases and targets."""
    known = pd.Series(list(limits), dtype=float)
    return " to ".join(dict.fromkeys(line_value(line, each) for each in (known.min(), known.max())))

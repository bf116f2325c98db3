"""A commented spec to start from. It synthesises everything, so that nothing real is released unasked."""

import json
import re

import numpy as np
import pandas as pd

from bayessynth.method import Floats
from bayessynth.rules.parser import written
from bayessynth.table import NUMBERS, Kind, decimals, infer_kinds
from bayessynth.table.kinds import period_of

SAMPLED_ROWS = 1500
LEAST_SHARE = 0.9  # of the rows in which a suggested sum holds, to within rounding

_TEMPLATE = """\
# A starter spec. As it stands, every column is synthesised, but for those left out below.

# Columns to release as they are. Keep only what is public already.
keep = []
{keep_hint}
# Columns that are neither kept nor synthesised.
leave_out = [
{left_out}]

# Rules hold in every synthetic row. Other forms: "0 <= share <= 100", 'if smokes == "no" then packs = 0'.
rules = [
{rules}]

# m = 5                  # copies
# weights = {weights}     # the column of survey weights
# unit = [{unit}]        # with period, for a panel that has a row for each firm and period
# period = {period}

# The columns to synthesise, in visit order; "*" is all that remain. Amounts get a GAMLSS, the rest CART.
[columns."*"]

# A column can have settings of its own:
# [columns.{example}]
# method = "cart"
# codes = [-8]           # numbers that are labels, not amounts

# How each column was understood. To correct one, remove its # and choose from: {kind_names}.
[kinds]
{kinds}"""


def starter_spec(table: pd.DataFrame) -> str:
    kinds = infer_kinds(table)
    reasons = {name: "looks like an identifier" for name in kinds if kinds[name] == Kind.IDENTIFIER}
    reasons |= {name: "has no values" for name in kinds if table[name].isna().all()}
    used = [name for name in kinds if name not in reasons]
    labels = [name for name in used if kinds[name] in (Kind.CODE, Kind.CATEGORY)]
    numbers = [name for name in used if kinds[name] in NUMBERS]
    weights = (name for name in numbers if re.search("wgt|svoris|(sampl|design|survey).*weight", name, re.I))
    stated = table.attrs.get("kinds", {})
    unit, period = _panel(table, [name for name in kinds if kinds[name] == Kind.IDENTIFIER])
    return _TEMPLATE.format(
        keep_hint=f"# For example: keep = [{', '.join(map(_quoted, labels[:4]))}]\n" if labels else "",
        left_out="".join(f"    {_quoted(name)},  # {reason}\n" for name, reason in reasons.items()),
        rules="".join(
            f"    {_quoted(rule)},  # holds, to within rounding, in {share:.1%} of the rows\n"
            for rule, share in find_sums(table[numbers]).items()
        ),
        weights=_quoted(next(weights, "weight")),
        unit=_quoted(unit),
        period=_quoted(period),
        example=_quoted(numbers[-1] if numbers else "income"),
        kind_names=", ".join(Kind),
        kinds="".join(
            f'{"" if name in stated else "# "}{_quoted(name)} = "{kinds[name]}"\n' for name in kinds
        ),
    )


def _panel(table: pd.DataFrame, identifiers: list[str]) -> tuple[str, str]:
    """A repeated identifier and its period, or else example names."""
    panels = ((unit, period) for unit in identifiers if (period := period_of(table, unit)))
    return next(panels, ("firm", "month"))


def find_sums(table: pd.DataFrame) -> dict[str, float]:
    """Rules such as "t = a + b - c" that nearly all rows obey, each with its share of the rows."""
    values = np.nan_to_num(table.to_numpy(float, na_value=0.0), posinf=0, neginf=0)
    sample = values[:: max(len(values) // SAMPLED_ROWS, 1)]
    sample = sample / np.maximum(np.abs(sample).max(axis=1, keepdims=True, initial=0), 1e-300)
    found: dict[str, float] = {}
    independent: list[int] = []
    # Small to large, so that a total comes after its parts, and the parts tried are never collinear.
    for at in np.argsort(np.abs(sample).sum(axis=0), kind="stable"):
        total, rows = values[:, at], values[:, at] != 0
        signs = _whole_coefficients(sample[:, independent], sample[:, at])
        parts = {part: sign for part, sign in zip(independent, signs, strict=True) if sign}
        share = 0.0
        if parts and rows.sum() >= 10 and np.abs(signs).max() == 1:
            gap = np.abs(total - values[:, list(parts)] @ list(parts.values()))
            places = decimals(total)
            rounding = 0.0 if places is None else 10.0**-places * (len(parts) + 1) / 2
            # Among small numbers, an allowance for rounding would pass anything.
            share = float(
                (gap <= np.minimum(rounding, np.abs(total) / 20) + 1e-9 * np.abs(total))[rows].mean()
            )
        if share < (LEAST_SHARE if len(parts) > 1 else 1):
            independent.append(int(at))
        elif len(parts) > 1:
            ordered = sorted(parts, key=lambda part: (-parts[part], part))
            terms = " ".join(
                f"{'+' if parts[part] > 0 else '-'} {written(table.columns[part])}" for part in ordered
            )
            found[f"{written(table.columns[at])} = {terms.removeprefix('+ ')}"] = share
    return found


def _whole_coefficients(parts: Floats, total: Floats) -> Floats:
    """Least absolute deviations, by reweighting, so that a few faulty rows do not hide a sum."""
    weights, coefficients = np.ones(len(total)), np.zeros(parts.shape[1])
    for _ in range(12 if 0 < parts.shape[1] < len(total) else 0):
        weighted = parts.T * weights
        gram = weighted @ parts
        coefficients = np.linalg.solve(gram + np.diag(1e-12 * np.diag(gram) + 1e-300), weighted @ total)
        residuals = np.abs(total - parts @ coefficients)
        if np.median(residuals) > 0.25 * np.abs(total).mean():  # nowhere near a sum
            break
        weights = 1 / np.maximum(residuals, 1e-7)
    return np.round(coefficients)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")

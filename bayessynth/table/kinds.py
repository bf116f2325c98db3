"""What each column holds, judged from its type, its values and its name."""

import re
import unicodedata
from collections.abc import Mapping
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayessynth.errors import unknown
from bayessynth.table.columns import match_columns
from bayessynth.table.limits import MAX_LEVELS


class Kind(StrEnum):
    IDENTIFIER = "identifier"  # names a record: never a predictor
    CODE = "code"  # a label written with digits, such as 0111 or N4600
    CATEGORY = "category"  # a label in words, a boolean or an ordered category
    AMOUNT = "amount"  # money, or any other measured quantity
    COUNT = "count"  # small whole numbers: employees, ages, years
    DATE = "date"


LABELS = (Kind.IDENTIFIER, Kind.CODE, Kind.CATEGORY)
NUMBERS = (Kind.AMOUNT, Kind.COUNT)
MISSING_LEVEL = "(missing)"  # what a gap is called among labels

# Searched in a name's lower-case words, joined by spaces. English, then Lithuanian.
_KEY_NAME = re.compile(
    r"^id\b|\b(id|uu?id|guid|identifier|(post|zip)?code|kodas)$"
    r"|(?<![abku])(?<!val|sol|lip|rap|hum|cov)(?<!gr|ac|br|ro)id$"  # UTILITYID, but not PAID or valid
    r"|^(firm|company|enterprise|establishment|respondent|ein|siren|siret|imone)( no| nr| number)?$"
)
_CLASS_NAME = re.compile(
    r"\b(nace|naics|isic|sic|isco|nuts|fips|zip|evrk)\b"
    r"|^(main |economic )?(activity|industry|sector|occupation|region|municipality|county|district|state"
    r"|country|stratum|legal form|veikla|savivaldybe|apskritis)$"
)
_AMOUNT_NAME = re.compile(
    r"revenue|sales|turnover|income|profit|wage|salar|price|cost|capital|asset|debt|amount|expen|wgt"
    r"|\b(rev|tax|vat|pay|paid|fee|rent|eur|usd)\b|pajam|pelnas|apyvart|islaid|sanaud|\bsuma\b|\bkaina\b"
)
_UNIT_NAME = re.compile(
    r"^(firm|company|enterprise|establishment|respondent|household|person|imones?)"
    r"( ?(id|code|kodas|name|no|nr|number))?$|^(id|hhid|ein|siren|siret)$"
)
_CODE_TEXT = r"[A-Za-z]{0,3}\d[\d.]*[A-Za-z]?"


def infer_kinds(frame: pd.DataFrame, overrides: Mapping[str, str] | None = None) -> dict[str, Kind]:
    """The kind of every column. `overrides` maps a name or glob to a kind.

    The overrides that were given to `read_table` travel with the frame, and apply too.
    """
    stated = {name: Kind(kind) for name, kind in frame.attrs.get("kinds", {}).items()}
    stated |= resolve_kinds(overrides, list(frame.columns))
    return {name: stated.get(name) or _kind_in(frame, name) for name in frame.columns}


def resolve_kinds(overrides: Mapping[str, str] | None, columns: list[str]) -> dict[str, Kind]:
    """A user's overrides, checked, under the columns' own names."""
    resolved: dict[str, Kind] = {}
    for name, kind in (overrides or {}).items():
        if str(kind).lower() not in Kind:
            raise unknown("kind", kind, Kind)
        resolved |= dict.fromkeys(match_columns(name, columns), Kind(kind.lower()))
    return resolved


def period_of(frame: pd.DataFrame, unit: str) -> str | None:
    """A column with few values that tells apart the rows of nearly every `unit`."""
    usual = frame[unit].value_counts().median()
    for name in frame.columns if usual > 1 else ():
        if name != unit and frame[name].nunique() <= 2 * usual:
            clashing = frame.loc[frame.duplicated([unit, name]), unit].nunique()
            if clashing < 0.2 * frame[unit].nunique():
                return name
    return None


def _kind_in(frame: pd.DataFrame, name: str) -> Kind:
    """The firms of a long panel are identifiers. As mere labels, they would be released as they are."""
    kind = kind_of(frame[name])
    if kind in (Kind.IDENTIFIER, Kind.DATE) or named_as(name) in (Kind.AMOUNT, Kind.CODE):
        return kind
    values = frame[name].dropna().infer_objects()
    named = kind in LABELS and _UNIT_NAME.search(_words(name)) and values.nunique() >= 20
    return Kind.IDENTIFIER if named or (_evenly_repeated(values, kind) and period_of(frame, name)) else kind


def kind_of(column: pd.Series) -> Kind:
    values = column.dropna().infer_objects()
    if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind == "b":
        return Kind.IDENTIFIER if _near_unique(values.nunique(), len(values)) else Kind.CATEGORY
    if values.dtype.kind == "M" or pd.api.types.infer_dtype(values) == "date":
        return Kind.DATE
    if values.dtype.kind in "iuf" or pd.api.types.infer_dtype(values) == "decimal":
        return _kind_of_numbers(values.to_numpy(np.float64), named_as(values.name))
    levels = pd.Series(values.unique()).astype(str)
    if _near_unique(len(levels), len(values)):
        return Kind.IDENTIFIER
    return Kind.CODE if levels.str.fullmatch(_CODE_TEXT).mean() > 0.5 else Kind.CATEGORY


def named_as(name: object) -> Kind | None:
    """What a column's name suggests: an identifier, a code, an amount, or nothing."""
    words = _words(name)
    if _KEY_NAME.search(words):
        return Kind.IDENTIFIER
    if _AMOUNT_NAME.search(words.replace("nace rev", "nace")):
        return Kind.AMOUNT
    return Kind.CODE if _CLASS_NAME.search(words) else None


def _words(name: object) -> str:
    plain = unicodedata.normalize("NFKD", str(name)).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", plain)).lower()


def _evenly_repeated(values: pd.Series, kind: Kind) -> bool:
    """Whether labels or serial numbers have many levels, most of them with the same few rows."""
    numbers = values.dtype.kind in "iuf" and not values.empty
    if kind not in LABELS and not (numbers and _handed_out(values.to_numpy(np.float64))):
        return False
    sizes = values.value_counts().to_numpy()
    sizes = sizes[sizes > 0]
    if len(sizes) <= 100:
        return False
    usual = np.bincount(sizes).argmax()
    return bool(1 < usual < len(sizes) and np.mean(sizes == usual) > 0.5)


def _handed_out(numbers: NDArray[np.float64]) -> bool:
    """Whether numbers are whole, and either of one width or counted off from the start."""
    low, high = numbers.min(), numbers.max()
    if low < 0 or high >= 1e18 or (numbers != np.round(numbers)).any():
        return False
    one_width = low >= 1e3 and _digits(low) == _digits(high)
    return bool(one_width or (low == 1 and (np.diff(numbers) >= 0).all()))


def _kind_of_numbers(numbers: NDArray[np.float64], named: Kind | None) -> Kind:
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return Kind.AMOUNT
    levels = np.unique(numbers)
    whole = bool((levels == np.round(levels)).all())
    near_unique = _near_unique(len(levels), len(numbers))
    money = named is Kind.AMOUNT
    if named is Kind.IDENTIFIER and (whole or not near_unique):
        return Kind.IDENTIFIER if near_unique else Kind.CODE
    if named is Kind.CODE and not near_unique:
        return Kind.CODE
    if not whole or (money and len(levels) > 20):
        return Kind.AMOUNT
    if not money and levels[0] >= 0:
        if len(levels) == len(numbers) and _serial(numbers, levels):
            return Kind.IDENTIFIER
        if _classification(numbers, levels):
            return Kind.CODE
    sizes = np.abs(numbers[numbers != 0])
    small = not len(sizes) or np.quantile(sizes, 0.9) <= 250
    years = len(sizes) > 0 and np.mean((sizes >= 1800) & (sizes <= 2100)) > 0.5 and sizes.max() <= 2100
    return Kind.COUNT if (small or years) and (levels < 0).sum() <= 10 else Kind.AMOUNT


def _near_unique(levels: int, rows: int) -> bool:
    return levels > MAX_LEVELS or levels >= max(10, 0.9 * rows) or levels > max(100, rows / 2)


def _serial(numbers: NDArray[np.float64], levels: NDArray[np.float64]) -> bool:
    """Whether whole numbers without a repeat were handed out, not measured."""
    if len(levels) < 20:
        return False
    low, high = np.quantile(levels, [0.25, 0.75])
    repeats_due = len(levels) ** 2 / (8 * (high - low))  # the birthday problem, in the middle half
    consecutive = np.ptp(levels) < 1.5 * len(levels)
    counted_off = repeats_due > 5 and (numbers == levels).all()
    registered = levels[0] >= 1e7 and _digits(levels[0]) == _digits(levels[-1])
    return bool(consecutive or counted_off or registered)


def _classification(numbers: NDArray[np.float64], levels: NDArray[np.float64]) -> bool:
    """Whether whole numbers look like 471100: of one width, often repeated, and scattered.

    Rounded amounts and years repeat too, but they fill the grid that they lie on.
    """
    if not 5 <= len(levels) <= len(numbers) / 5 or not 1e3 <= levels[-1] < 1e15:
        return False
    full_width = 10.0 ** (_digits(levels[-1]) - 1)
    if levels[0] < full_width / 10 or np.mean(numbers >= full_width) < 0.9:  # allows a lost leading zero
        return False
    gaps = np.diff(levels).astype(np.int64)
    scattered = len(levels) < 0.2 * gaps.sum() / np.gcd.reduce(gaps)
    heaped = np.mean(numbers % 500 == 0) > 0.8
    return bool(scattered and not heaped and not 1800 <= np.median(numbers) <= 2100)


def _digits(number: float) -> int:
    return len(str(int(number)))

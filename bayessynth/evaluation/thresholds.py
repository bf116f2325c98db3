"""The limits of the sign-off."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real

from bayessynth.errors import BayessynthError, unknown


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Shares, so 0.05 is 5%. None takes the limit from the table, mostly from donor CART on it.

    ks          median Kolmogorov-Smirnov distance; donor CART's
    total       largest error of a copy's total; 5% or donor CART's, whichever is more
    rank        largest gap in rank correlation with a numeric column
    domain      root mean square shift in the percentile ranks of domains
    tables      largest S_pMSE of a categorical target's tables
    rules       rows that break a rule
    near        records with a released value near their own; donor CART's
    largest     the same among the 20 largest; 30% or donor CART's, whichever is more
    around      the same at wider margins and for pooled copies; halfway from donor CART's to 100%
    returned    records with a rare value that get it back; what chance explains
    top         largest values within 1% of the released value of their rank; 30%, or more in dense data
    real_value  released values that are real ones, beyond chance
    own_near    `near` for fitted records less that for a holdout; 1% or a fifth of donor CART's
    own_copy    released values that are a fitted record's, less those that are a holdout's
    own_row     unique fitted rows that are released whole, less those of a holdout

    Two more mark sensitive domain totals: `p_percent`, and `dominance`, the share of the two largest.
    """

    ks: float | None = None
    total: float | None = None
    rank: float = 0.04
    domain: float = 0.04
    tables: float = 10.0
    rules: float = 0.0
    near: float | None = None
    largest: float | None = None
    around: float | None = None
    returned: float | None = None
    top: float | None = None
    real_value: float = 0.02
    own_near: float | None = None
    own_copy: float = 0.02
    own_row: float = 0.02
    p_percent: float = 10.0
    dominance: float = 0.85

    def __post_init__(self) -> None:
        for field in fields(self):
            value: object = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            share = field.name not in ("total", "tables", "p_percent")
            if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
                raise BayessynthError(f"The threshold {field.name!r} is a number from 0, not {value!r}.")
            if share and float(value) > 1:
                raise BayessynthError(f"The threshold {field.name!r} is a share (5% is 0.05), not {value!r}.")

    @classmethod
    def of(cls, given: "Thresholds | Mapping[str, float] | None") -> "Thresholds":
        if isinstance(given, Thresholds):
            return given
        names = [field.name for field in fields(cls)]
        for name in given or {}:
            if name not in names:
                raise unknown("threshold", name, names)
        return cls(**(given or {}))

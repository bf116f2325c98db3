"""A simulated monthly survey of service firms, in the shape of the published study's."""

import numpy as np
import pandas as pd

FIRMS = 3732
SEED = 2024

# NACE division: share of firms, log revenue per employee, size of the summer peak.
_ACTIVITIES = {
    "H49": (13, 8.6, 0.03), "H52": (5, 9.0, 0.03), "H53": (1, 7.9, -0.10), "I55": (3, 7.7, 0.35),
    "I56": (11, 7.6, 0.15), "J58": (2, 8.2, -0.08), "J61": (1, 8.9, 0.00), "J62": (9, 8.6, -0.03),
    "J63": (2, 8.5, 0.00), "L68": (9, 8.7, 0.02), "M69": (8, 7.9, -0.06), "M70": (7, 8.4, -0.05),
    "M71": (7, 8.1, 0.06), "M73": (5, 8.6, -0.08), "M74": (3, 8.0, 0.00), "N77": (3, 9.0, 0.12),
    "N78": (2, 7.7, 0.08), "N79": (2, 8.8, 0.40), "N81": (4, 7.2, 0.05), "N82": (3, 8.1, 0.00),
}  # fmt: skip
# Legal form: share of firms, mean log of employees, shift in log revenue.
_LEGAL_FORMS = {"UAB": (76, 2.25, 0.0), "MB": (14, 0.7, -0.2), "IĮ": (7, 1.0, -0.45), "AB": (3, 3.8, 0.2)}


def example_firms() -> pd.DataFrame:
    """3,732 simulated firms, the same on every call. No real firm is behind any row.

    `revenue_m01` to `revenue_m12` are a year's monthly revenues in euros: seasonal, strongly
    correlated, now and then repeated or negative. `revenue` is one further month, the next January.
    """
    rng = np.random.default_rng(SEED)
    activity, productivity, summer = _draw_levels(_ACTIVITIES, rng)
    legal_form, size, shift = _draw_levels(_LEGAL_FORMS, rng)
    employees = np.ceil(np.exp(size + 1.2 * rng.standard_normal(FIRMS)) - 0.3).clip(1).astype(np.int64)

    # Small firms vary more, and more firms fall far below their peers than rise far above them.
    spread = 0.38 + 0.35 / np.sqrt(employees)
    luck = np.abs(rng.standard_t(7, FIRMS)) * np.where(rng.random(FIRMS) < 0.58, -1.18, 0.85)
    level = productivity + shift + 0.97 * np.log(employees) + spread * luck

    wobble = 0.1 * spread * rng.standard_t(4, FIRMS)
    on_contract = rng.random(FIRMS) < 0.1  # these often bill the same sum as last month
    months: list[np.ndarray] = []
    for month in range(1, 14):
        wobble = 0.7 * wobble + 0.11 * spread * rng.standard_t(4, FIRMS)
        season = -summer * np.cos(2 * np.pi * (month - 1) / 12) + 0.08 * (month == 12) + 0.004 * month
        revenue = np.ceil(np.exp(level + season + wobble)).astype(np.int64)
        if months:
            revenue = np.where(on_contract & (rng.random(FIRMS) < 0.5), months[-1], revenue)
        months.append(revenue)

    negatives = [*rng.integers(0, 9, 12), 5]
    for revenue, count in zip(months, negatives, strict=True):
        refunds = rng.choice(FIRMS, count, replace=False)
        revenue[refunds] = -np.ceil(revenue[refunds] * rng.uniform(0.02, 0.3, count))

    return pd.DataFrame(
        {"activity": activity, "legal_form": legal_form, "employees": employees, "revenue": months[12]}
        | {f"revenue_m{month:02}": months[month - 1] for month in range(1, 13)}
    )


def _draw_levels(
    levels: dict[str, tuple[int, float, float]], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A label for each firm, and that label's two effects."""
    shares, first, second = np.array(list(levels.values())).T
    drawn = rng.choice(len(levels), FIRMS, p=shares / shares.sum())
    return np.array(list(levels))[drawn], first[drawn], second[drawn]

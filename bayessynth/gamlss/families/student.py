"""Student's t, the core of several families."""

from typing import Any

import numpy as np
from scipy import special


def t_log_density(z: Any, df: Any) -> Any:
    return -special.betaln(0.5, df / 2) - np.log(df) / 2 - (df + 1) / 2 * np.log1p(z**2 / df)


def t_quantile(p: Any, df: Any) -> Any:
    return np.where(p == 0, -np.inf, special.stdtrit(df, p))  # SciPy gives +inf at zero

"""Utility by propensity: how well a model tells synthetic rows from real ones."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayessynth.errors import BayessynthError, unknown
from bayessynth.evaluation.disclosure import ratio
from bayessynth.evaluation.encoding import Encoded
from bayessynth.evaluation.grouping import cell_numbers
from bayessynth.evaluation.setting import Setting
from bayessynth.evaluation.tables import separation
from bayessynth.method import Floats, Ints

MAX_PARAMETERS = 400
PERMUTATIONS = 20


def propensity_utility(
    setting: Setting, copy: Encoded, names: Sequence[str], model: str, interactions: bool
) -> dict[str, float]:
    if model not in ("logit", "tree"):
        raise unknown("propensity model", model, ("logit", "tree"))
    synthetic = np.repeat([0, 1], [len(setting.real), len(copy)])
    stacked = {name: np.append(setting.real[name], copy[name]) for name in names}
    share, extra = synthetic.mean(), {}
    if model == "logit":
        propensity, df = _logit(_design(setting, stacked, interactions), synthetic)
        null, extra = df * share * (1 - share) ** 2 / len(synthetic), {"df": float(df)}
    else:
        rng = np.random.default_rng(0)
        propensity = _tree(setting, stacked, synthetic)
        permuted = (_tree(setting, stacked, rng.permutation(synthetic)) for _ in range(PERMUTATIONS))
        # Permuted labels vary twice as much as a synthesis does, whose original is fixed.
        null = np.mean([np.mean((each - share) ** 2) for each in permuted]) / 2
    measures = separation(propensity, 1 - synthetic, synthetic)
    correct = float(np.mean((propensity > 0.5) == synthetic))
    return measures | {"S_pMSE": ratio(measures["pMSE"], null), "PO50": 100 * correct - 50} | extra


def _design(setting: Setting, stacked: dict[str, Floats], interactions: bool) -> Floats:
    """Dummies for labels. A missing or coded number becomes 0 plus an indicator."""
    factors, numbers = [], []
    for name, values in stacked.items():
        if name in setting.encoder.labels:
            factors.append(cell_numbers([values], len(values)))
            continue
        special = np.isnan(values) | np.isin(values, setting.codes.get(name, ()))
        numbers.append(np.where(special, 0, values)[:, None])
        factors.append(cell_numbers([special.astype(float), np.where(special, values, 0)], len(values)))
    widths = [1] * len(numbers) + [int(cells.max()) for cells in factors]
    size = 1 + sum(widths) + interactions * sum(a * b for a, b in combinations(widths, 2))
    if size > MAX_PARAMETERS:
        raise BayessynthError(
            f"The logit would have {size:,} parameters, and the limit is {MAX_PARAMETERS}. "
            'Name fewer columns, leave out interactions or use model="tree".'
        )
    blocks = numbers + [np.eye(cells.max() + 1)[cells, 1:] for cells in factors]
    if interactions:
        blocks += [np.einsum("ia,ib->iab", a, b).reshape(len(a), -1) for a, b in combinations(blocks, 2)]
    return np.column_stack([np.ones(len(factors[0])), *blocks])


def _logit(design: Floats, synthetic: Ints) -> tuple[Floats, int]:
    """Unpenalised fitted probabilities by Newton's method, and the estimable slopes."""
    from scipy.special import expit

    distinct = cell_numbers(design.T, len(design))  # equal rows must get exactly equal probabilities
    counts, hits = np.bincount(distinct), np.bincount(distinct, synthetic)
    rows = design[np.unique(distinct, return_index=True)[1]]
    basis, sizes, _ = np.linalg.svd(rows / np.maximum(np.abs(rows).max(axis=0), 1e-300), full_matrices=False)
    basis = basis[:, sizes > 1e-10 * sizes[0]]
    logits = np.zeros(len(rows))
    for _ in range(30):
        p = expit(logits)
        gradient = basis.T @ (hits - counts * p)
        step = np.linalg.lstsq(basis.T * (counts * p * (1 - p)) @ basis, gradient)[0]
        logits += basis @ step
        if gradient @ step < 1e-12:
            break
    return expit(logits)[distinct], basis.shape[1] - 1


def _tree(setting: Setting, stacked: dict[str, Floats], synthetic: Ints) -> Floats:
    from sklearn.tree import DecisionTreeClassifier

    def feature(name: str, values: Floats) -> Floats:
        if name not in setting.encoder.labels:
            return values
        cells = cell_numbers([values], len(values))  # ordered by their share of synthetic rows
        return (np.bincount(cells, synthetic) / np.bincount(cells))[cells]

    features = np.column_stack([feature(name, values) for name, values in stacked.items()])
    impurity = 2 * synthetic.mean() * (1 - synthetic.mean())
    tree = DecisionTreeClassifier(min_samples_leaf=5, max_depth=30, ccp_alpha=1e-3 * impurity, random_state=0)
    return np.asarray(
        tree.fit(features.clip(-1e38, 1e38), synthetic).predict_proba(features.clip(-1e38, 1e38))[:, 1]
    )

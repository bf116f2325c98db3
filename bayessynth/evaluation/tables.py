"""Utility from a table of real and synthetic counts, under synthpop's names."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayessynth.evaluation.disclosure import ratio
from bayessynth.evaluation.encoding import Encoded
from bayessynth.evaluation.grouping import Grouping, cell_counts, shared_cells
from bayessynth.method import Floats, Ints


def separation(propensity: Floats, real: Ints, synthetic: Ints) -> dict[str, float]:
    """How well propensities tell the files apart, given the real and synthetic rows that have each."""
    share = synthetic.sum() / (real.sum() + synthetic.sum())
    _, tier = np.unique(propensity, return_inverse=True)
    o, s = np.bincount(tier, real), np.bincount(tier, synthetic)
    return {
        "pMSE": float(np.average((propensity - share) ** 2, weights=real + synthetic)),
        "SPECKS": float(np.abs(np.cumsum(o) / o.sum() - np.cumsum(s) / s.sum()).max()),
        "U": float(s @ (np.cumsum(o) - o / 2)),
    }


def table_utility(
    real: Encoded, copy: Encoded, names: Sequence[str], groupings: Mapping[str, Grouping]
) -> dict[str, float]:
    o, s = cell_counts(*shared_cells(real, copy, names, groupings))
    total, df = len(real) + len(copy), len(o) - 1
    expected, variance = o * len(copy) / len(real), (o + s) * len(copy) / total
    p, q, both = o / len(real), s / len(copy), (o > 0) & (s > 0)
    vw = ((s - expected) ** 2 / variance).sum()
    ft = 4 * ((np.sqrt(s) - np.sqrt(expected)) ** 2).sum()
    jsd = sum(each[each > 0] @ np.log2((2 * each / (p + q))[each > 0]) for each in (p, q)) / 2
    g = 2 * s[both] @ np.log(s[both] / s[both].sum() / (o[both] / o[both].sum()))
    weighted = np.sqrt(np.pi / 2) * (np.abs(s - expected) / np.sqrt(variance)).sum()
    measures = separation(s / (o + s), o, s) | {
        "S_pMSE": ratio(vw, df),
        "df": df,
        "PO50": 100 * np.where(q > p, s, o).sum() / total - 50,
        "VW": vw,
        "S_VW": ratio(vw, df),
        "FT": ft,
        "S_FT": ratio(ft, df),
        "JSD": jsd,
        "S_JSD": ratio(2 * total * jsd, df * np.log(2)),
        "G": g,
        "dfG": both.sum() - 1,
        "S_G": ratio(g, both.sum() - 1),
        "MabsDD": np.abs(s - expected).sum() / len(copy),
        "WMabsDD": weighted,
        "S_WMabsDD": ratio(weighted, df),
        "dBhatt": np.sqrt(max(1 - np.sqrt(p * q).sum(), 0)),
    }
    return {name: float(value) for name, value in measures.items()}

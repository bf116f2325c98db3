import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessynth as bs


def test_the_partial_rule_by_hand():
    pooled = bs.pool([1.0, 2.0, 3.0], [0.5, 1.0, 1.5], rule="partial").iloc[0]
    assert (pooled.estimate, pooled.se**2, pooled.df) == pytest.approx((2, 1 + 1 / 3, 32))
    assert (pooled.low, pooled.high) == pytest.approx(stats.t.interval(0.95, 32, 2, pooled.se))


def test_the_protected_rule_adds_the_spread_of_the_variances():
    assert bs.pool([1.0, 2.0, 3.0], [0.5, 1.0, 1.5]).se.item() ** 2 == pytest.approx(1 + 0.5 + 1 / 3)


def test_terms_are_matched_by_name():
    pooled = bs.pool([{"a": 1, "b": 5}, pd.Series({"b": 5, "a": 1})], [{"b": 4, "a": 1}] * 2)
    assert pooled.se.to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize(("rule", "proper"), [("partial", True), ("proper", True), ("full", False)])
def test_intervals_cover_a_known_mean_when_k_differs_from_n(rule, proper):
    rng, (samples, m, n, k) = np.random.default_rng(0), (4000, 3, 200, 500)
    means = rng.normal(0, n**-0.5, samples) + proper * rng.normal(0, n**-0.5, (m, samples))
    estimates = means + rng.normal(0, k**-0.5, (m, samples))
    pooled = bs.pool(estimates, np.full((m, samples), 1 / k), rule=rule, n=n, k=k)
    assert np.mean((pooled.low < 0) & (pooled.high > 0)) == pytest.approx(0.95, abs=0.012)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1.0], [1.0]), {}, "two or more copies"),
        (([1.0, 2.0],), {}, "statsmodels result"),
        (([1.0, 2.0], [1.0]), {}, "same copies and terms"),
        (([1.0, 2.0], [1.0, -1.0]), {}, "negative"),
        (([{"a": 1, "b": 1}, {"a": 1}], [1.0, 1.0]), {}, "term 'b'"),
        (([1.0, 2.0], [1.0, 1.0]), {"rule": "partal"}, "Did you mean 'partial'"),
        (([1.0, 2.0], [1.0, 1.0]), {"k": 10}, "both n"),
        (([1.0, 2.0], [1.0, 1.0]), {"level": 95}, "probability"),
    ],
)
def test_mistakes(arguments, options, message):
    with pytest.raises(bs.BayessynthError, match=message):
        bs.pool(*arguments, **options)

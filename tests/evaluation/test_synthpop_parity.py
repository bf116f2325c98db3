"""The measures against synthpop's own output, in tests/reference."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bayessynth as bs
from bayessynth.evaluation import Exclusions, interval_overlap
from bayessynth.evaluation.grouping import quantile_breaks

REFERENCE = Path(__file__).parents[1] / "reference"
CASES = {
    name: json.loads((REFERENCE / f"{name}.json").read_text())
    for name in ("partial_m3", "full_m1", "full_na", "full_proper_m3")
}
KEYS = ["activity", "legal_form", "employees"]


@cache
def frames(case):
    files = [CASES[case]["original"], *CASES[case]["synthetic"]]
    return [pd.read_csv(REFERENCE / file) for file in files]


def entries(section):
    return [
        pytest.param(case, entry, id=f"{case}-{number}")
        for case, content in CASES.items()
        for number, entry in enumerate(content.get(section, []))
    ]


def evaluated(case, grouping=None, keys=KEYS, target="revenue", **options):
    original, *copies = frames(case)
    groups = {"revenue": 0} | {name: each["breaks"] for name, each in (grouping or {}).items()}
    codes = CASES[case]["special_values"]
    return bs.evaluate(
        original, {"R": copies}, keys=keys, target=target, groups=groups, codes=codes, **options
    )


def assert_matches(found, expected, rel=1e-12):
    expected = {name: np.nan if value is None else value for name, value in expected.items()}
    assert {name: found[name] for name in expected} == pytest.approx(
        expected, rel=rel, abs=1e-13, nan_ok=True
    )


@pytest.mark.parametrize(("case", "entry"), entries("disclosure"))
def test_disclosure(case, entry):
    options = entry["options"]
    exclude = Exclusions(
        levels=[options["not.targetlev"]] if "not.targetlev" in options else [],
        missing_target=not options.get("usetargetNA", True),
        missing_keys=not options.get("usekeysNA", True),
        cells_over=options.get("denom_lim"),
    )
    result = evaluated(case, entry["grouping"], entry["keys"], entry["target"], exclude=exclude)
    for number, expected in enumerate(entry["expected"], 1):
        assert_matches(result.copies.loc["R", number], expected)
    assert result.risk.loc["R", "TCAP"] == pytest.approx(np.mean([e["TCAP"] for e in entry["expected"]]))


@pytest.mark.parametrize("case", CASES)
def test_break_points(case):
    content, pooled = CASES[case], pd.concat(frames(case))
    for entry in (*content["disclosure"], *content["utility_tab"], content["utility_tables"]):
        for name, each in entry["grouping"].items():
            breaks = quantile_breaks(pooled[name].to_numpy(float), each["ngroups"], each["special_values"])
            assert breaks == pytest.approx(each["breaks"], rel=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_several_targets(case):
    entry = CASES[case]["multi_disclosure"]
    result = evaluated(case, CASES[case]["disclosure"][1]["grouping"], target=list(entry["ngroups_targets"]))
    for each in entry["targets"]:
        expected = {"Dorig": each["Dorig"], "DiSCO": each["mean_DiSCO"], "UiO": entry["UiO"]}
        assert_matches(result.risk.loc["R", each["target"]], expected)
        assert result.copies.loc[("R", each["target"], 1), "repU"] == pytest.approx(
            entry["repU_first_synthesis"]
        )


@pytest.mark.parametrize(("case", "entry"), entries("replicated_uniques"))
def test_replicated_uniques(case, entry):
    original, *copies = (frame.assign(one="a") for frame in frames(case))
    result = bs.evaluate(original, copies, keys=entry["keys"], target="one")
    found = result.replicated_uniques(columns=entry["keys"])
    for rows, (_, risk), expected in zip(found, result.copies.iterrows(), entry["expected"], strict=True):
        assert list(rows.index + 1) == list(np.atleast_1d(expected["replicated_unique_rows_1based"]))
        assert risk.repU * len(original) / 100 == pytest.approx(expected["replicated_uniques"])
        assert risk.UiO * len(original) / 100 == pytest.approx(expected["original_uniques"])
        assert risk.UiS * len(copies[0]) / 100 == pytest.approx(expected["synthetic_uniques"])
    # With the files' roles swapped, UiOiS counts the synthetic uniques that the original has.
    swapped = bs.evaluate(copies[0], original, keys=entry["keys"], target="one").risk.UiOiS.item()
    assert swapped * len(copies[0]) / 100 == pytest.approx(
        entry["expected"][0]["synthetic_uniques_in_original"]
    )


@pytest.mark.parametrize(("case", "entry"), entries("utility_tab"))
def test_table_utility(case, entry):
    found = evaluated(case, entry["grouping"]).tables(len(entry["vars"]), entry["vars"])
    for (_, row), expected in zip(found.iterrows(), entry["expected"], strict=True):
        assert_matches(row, {name: value for name, value in expected.items() if name != "nempty"}, rel=1e-10)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("ways", "section"), [(1, "oneway"), (2, "twoway")])
def test_all_tables(case, ways, section):
    entry = CASES[case]["utility_tables"]
    means = evaluated(case, entry["grouping"]).tables(ways).groupby("table").mean()
    assert len(means) == len(entry[section])
    for expected in entry[section]:
        assert_matches(
            means.loc[expected["vars"]], {k: v for k, v in expected.items() if k != "vars"}, rel=1e-10
        )


@pytest.mark.parametrize(("case", "entry"), entries("utility_gen"))
def test_logit_propensity(case, entry):
    found = evaluated(case).propensity("logit", entry["vars"], interactions=entry["maxorder"] == 1)
    for (_, row), expected in zip(found.iterrows(), entry["expected"], strict=True):
        assert_matches(
            row, {name: expected[name] for name in ("pMSE", "S_pMSE", "df", "SPECKS", "PO50")}, 1e-4
        )
        assert abs(row.U - expected["U"]) <= 5


def test_tree_propensity_is_of_rparts_size_and_sees_a_lost_relation():
    expected = CASES["partial_m3"]["utility_gen_cart_informative_only"]["expected"][0]["pMSE"]
    original, copy, *_ = frames("partial_m3")
    shuffled = copy.assign(revenue=np.random.default_rng(0).permutation(copy.revenue))
    result = bs.evaluate(original, {"R": copy, "shuffled": shuffled}, keys=KEYS, target="revenue")
    found = result.propensity("tree").droplevel("copy")
    assert expected / 3 < found.pMSE["R"] < expected * 3
    assert found.S_pMSE["shuffled"] > 2 * found.S_pMSE["R"]


@pytest.mark.parametrize("case", CASES)
def test_kolmogorov_smirnov(case):
    original, *copies = frames(case)
    found = bs.evaluate(original, copies, keys=KEYS, target="revenue").copies
    assert list(found.KS) == pytest.approx([each["D"] for each in CASES[case]["ks_revenue"]], rel=1e-12)
    assert list(found.KS_p) == pytest.approx(
        [each["p_asymptotic"] for each in CASES[case]["ks_revenue"]], abs=1e-4
    )


@pytest.mark.parametrize(("case", "entry"), entries("inference"))
def test_pooling_and_overlap(case, entry):
    sizes = {"n": CASES[case]["n"], "k": CASES[case]["k"]}
    estimates, variances = entry["per_synthesis_estimates"], entry["per_synthesis_variances"]
    real = pd.DataFrame(entry["original_fit"])
    population = "partial" if entry["incomplete"] else "proper" if entry["proper"] else "full"
    for rule, kind in (("sample", "sample"), (population, "population")):
        pooled = bs.pool(estimates, variances, rule=rule, **sizes)
        expected = pd.DataFrame(entry[f"summary_{kind}_inference"])
        assert pooled[["estimate", "se"]].to_numpy() == pytest.approx(
            expected[["estimate", "se"]].to_numpy(), rel=1e-12
        )
        found = interval_overlap(real.estimate, estimates, variances=real.se**2, rule=rule, **sizes)
        assert list(found.overlap) == pytest.approx(
            entry[f"compare_{kind}_inference"]["ci_overlap"], rel=1e-11
        )
        assert list(found.std_diff) == pytest.approx(
            entry[f"compare_{kind}_inference"]["std_coef_diff"], rel=1e-11
        )


def test_pooling_straight_from_statsmodels():
    entry = CASES["partial_m3"]["inference"][1]
    real, *fits = (
        smf.ols("np.log(revenue) ~ np.log(employees)", frame).fit() for frame in frames("partial_m3")
    )
    pooled = bs.pool(fits, rule="partial")
    assert list(pooled.index) == ["Intercept", "np.log(employees)"]
    assert list(pooled.se) == pytest.approx([each["se"] for each in entry["summary_population_inference"]])
    assert list(interval_overlap(real, fits).overlap) == pytest.approx(
        entry["compare_sample_inference"]["ci_overlap"]
    )

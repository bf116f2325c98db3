"""The measures beyond synthpop's, against hand-worked cases and plain loops."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessynth as bs
from bayessynth.evaluation import Holdout, Thresholds


@pytest.fixture(scope="module")
def firms():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "sector": rng.choice(["a", "b", "c", None], 400),
            "staff": rng.integers(1, 9, 400),
            "weight": rng.integers(1, 4, 400),
            "revenue": rng.lognormal(6, 1, 400).round(2)
            * rng.choice([1, -1, 0, np.nan], 400, p=[0.85, 0.05, 0.05, 0.05]),
        }
    )
    return table, [
        table.assign(revenue=(table.revenue * rng.lognormal(0, 0.1, 400)).round(2)) for _ in range(3)
    ]


def evaluated(table, copies, **options):
    return bs.evaluate(table, {"x": copies}, **{"keys": ["sector", "staff"], "target": "revenue"} | options)


def test_amount_risks_equal_a_loop_over_records(firms):
    table, copies = firms
    risk = evaluated(table, copies).copies.loc["x", 1]
    real, drawn = table.revenue.to_numpy(), copies[0].revenue.to_numpy()
    keys = (table.sector.fillna("-") + table.staff.astype(str)).to_numpy()
    rows = np.flatnonzero(np.nan_to_num(real))
    near = np.array([np.abs(drawn / real[i] - 1) < 0.05 for i in rows])
    same_keys = keys[rows, None] == keys
    own, matches = near[np.arange(len(rows)), rows], (near & same_keys).sum(axis=1)
    largest = np.argsort(np.abs(real[rows]))[-20:]
    median = np.median([copy.revenue for copy in copies], axis=0)
    by_rank = np.sort(drawn)[np.argsort(np.argsort(real))]
    expected = {
        "near": own.mean(),
        "near_largest": own[largest].mean(),
        "near_keys": (matches / same_keys.sum(axis=1)).mean(),
        "near_pooled": np.mean(np.abs(median[rows] / real[rows] - 1) < 0.05),
        "near_rank": np.mean(np.abs(by_rank[rows] / real[rows] - 1)[largest] < 0.05),
        "own_value": np.mean(drawn[rows] == real[rows]),
        "real_value": np.isin(drawn[rows], real).mean(),
        "expected_match": np.sum(1 / matches[own]) / len(rows),
        "true_match": np.mean(own & (matches == 1)),
        "false_match": np.mean(~own[matches == 1]),
    }
    assert (risk[list(expected)] / 100).to_dict() == pytest.approx(expected)


def test_the_three_tcaps_by_hand():
    real = pd.DataFrame({"key": list("aaabbcd"), "t": list("xxyxyxx")})
    copy = pd.DataFrame({"key": list("abbccce"), "t": list("xxyyyyx")})
    risk = bs.evaluate(real, copy, keys="key", target="t").risk.iloc[0]
    # Keys a and c are certain in the copy. Only a's guess is right, for two of its three records.
    assert list(risk[["TCAP", "TCAP_Little", "TCAP_Taub"]]) == pytest.approx(
        [200 / 6, 200 / 4, 100 * 2 / 3 / 4]
    )


def test_groups_come_from_the_original_alone(firms):
    table, copies = firms
    alone = evaluated(table, copies).risk.loc["x"]
    wild = table.assign(revenue=table.revenue * 1000)
    beside = bs.evaluate(table, {"x": copies, "wild": wild}, keys=["sector", "staff"], target="revenue")
    pd.testing.assert_series_equal(beside.risk.loc["x"], alone)
    breaks = [-np.inf, *table.revenue.quantile(np.arange(1, 10) / 10), 1e9]
    assert evaluated(table, copies, groups={"revenue": breaks}).risk.DCAP["x"] == pytest.approx(alone.DCAP)
    assert pytest.approx(alone.TCAP) == beside.tcap_by_groups.loc["x", 10].TCAP
    assert "cannot differ between methods" in str(beside).replace("\n  ", " ")


def test_a_column_of_mostly_zeros_still_has_groups(firms):
    table = firms[0].assign(revenue=lambda t: t.revenue.where(t.index < 40, 0))
    assert "in 11 groups" in " ".join(evaluated(table, table).notes)


def test_weights_count_like_repeated_rows(firms):
    table, copies = firms
    weighted = evaluated(table, copies, weights="weight")
    original, *repeated = (frame.loc[frame.index.repeat(frame.weight)] for frame in (table, *copies))
    plain = evaluated(original, repeated)
    columns = ["mean", "total", "top1_share", "top10_share", "zeros", "missing"]
    pd.testing.assert_frame_equal(weighted.summary[columns], plain.summary[columns])
    pd.testing.assert_frame_equal(weighted.domains.filter(like="_"), plain.domains.filter(like="_"))
    both = original.dropna(subset="revenue")
    expected = stats.spearmanr(both.revenue, both.staff).statistic
    assert weighted.correlations.real["x", "staff"] == pytest.approx(expected, abs=1e-3)
    assert weighted.summary.P90["(original)"] == np.quantile(both.revenue, 0.9, method="inverted_cdf")


def test_a_shorter_copy_is_scaled_to_the_same_total(firms):
    table = firms[0]
    assert evaluated(pd.concat([table, table]), table).utility.total_error["x"] == pytest.approx(0, abs=1e-9)


def test_domains_mark_cells_that_fail_a_rule():
    cells = {"few": [5.5, 5], "p": [100, 50, 4, 4], "dominated": [50, 40, 6, 6], "safe": [9, 9, 9, 9]}
    table = pd.DataFrame(
        [(k, v) for k, values in cells.items() for v in values], columns=["sector", "revenue"]
    )
    copies = [table.assign(revenue=table.revenue * factor) for factor in (1, 1.2)]
    domains = evaluated(table, copies, keys="sector").domains.loc["x", "sector"]
    assert domains.sensitive.to_dict() == {
        "p": "p%, dominance",
        "dominated": "dominance",
        "safe": "",
        "few": "few records, p%, dominance",
    }
    assert list(domains.loc["safe", ["total_real", "total_sd", "error"]]) == pytest.approx(
        [36, 7.2 / 2**0.5, 10]
    )


def test_change_between_months_is_the_same_wide_and_long():
    rng = np.random.default_rng(0)
    months = np.exp(rng.normal(5, 1, (300, 1)) + rng.normal(0, 0.05, (300, 11)).cumsum(axis=1))
    wide = pd.DataFrame(months, columns=range(1, 12)).assign(
        sector=rng.choice(["a", "b"], 300), firm=range(300)
    )
    long = wide.melt(["firm", "sector"], var_name="month", value_name="revenue").sample(
        frac=1, random_state=0
    )
    long = long.astype({"month": int})
    wide = wide.rename(columns={month: f"m{month}" for month in range(1, 12)})
    expected = np.median(np.abs(np.diff(np.log(months))))
    for result in (
        evaluated(wide, wide, keys="sector", target="m3"),
        evaluated(long, long, keys="sector", unit="firm", period="month"),
        evaluated(long, long, keys="sector", unit="firm", period="month", kinds={"month": "code"}),
    ):
        assert result.changes.real.xs("median_log_change", level="measure").item() == pytest.approx(expected)


def test_rule_violations_are_counted_and_fail(firms):
    table, copies = firms
    result = evaluated(table, copies, rules=["revenue >= 0"])
    assert result.violations.real.item() == pytest.approx(100 * (table.revenue < 0).mean())
    assert result.signoff.loc["x", "rules"].status == "fail"


def test_records_come_worst_first(firms):
    table = firms[0].set_axis([f"firm {i}" for i in range(400)])
    exposed = table.revenue.nlargest(30).index[[25, 3]]
    records = evaluated(
        table, table.assign(revenue=table.revenue * np.where(table.index.isin(exposed), 1, 2))
    ).records()
    assert list(records.index[:2]) == list(exposed[::-1])
    assert list(records["near"][:3]) == [100, 100, 0]
    assert list(records["rank"][:3]) == [4, 26, 1]


def test_spread_and_json(firms):
    table, copies = firms
    result = evaluated(table, [*copies, table.assign(revenue=np.nan)], target=["revenue", "weight"])
    distances = [stats.ks_2samp(table.revenue.dropna(), copy.revenue.dropna()).statistic for copy in copies]
    assert result.spread.loc["x", "revenue", "KS"]["sd"] == pytest.approx(np.std([*distances, 1], ddof=1))
    written = json.loads(result.to_json())
    assert [row["target"] for row in written["risk"]] == ["revenue", "weight"]
    assert written["risk"][0]["TCAP"] == result.risk.TCAP["x", "revenue"]


@pytest.mark.parametrize(
    "retype",
    [lambda code: code.astype(int), lambda code: code.astype(float), lambda code: code.astype("category")],
)
def test_codes_match_however_another_tool_typed_them(firms, retype):
    table = firms[0].assign(sector=firms[0].staff.map("{:04d}".format))
    risk = evaluated(table, table.assign(sector=retype(table.sector))).risk.loc["x"]
    assert (risk.iS, risk.near) == (100, 100)


def test_a_row_counter_does_not_align_a_fully_synthetic_file(firms):
    table = firms[0].assign(id=range(400), year=2024)
    copy = table.sample(frac=1, random_state=0).assign(id=range(400))
    assert "near" not in evaluated(table, copy).risk


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "revenu"}, "Did you mean 'revenue'"),
        ({"keys": []}, "at least one key"),
        ({"keys": ["revenue"]}, "both a key and a target"),
        ({"groups": {"revenue": 1}}, "2 or more groups"),
        ({"groups": {"revenue": [3, 2]}}, "increasing breaks"),
        ({"groups": {"sector": 3}}, "only numbers"),
        ({"groups": 7}, "by column"),
        ({"thresholds": {"tpo": 0.1}}, "Did you mean 'top'"),
        ({"thresholds": {"top": 30}}, "is a share"),
        ({"weights": "revenue"}, "missing, negative"),
        ({"unit": "sector"}, "both unit and period"),
        ({"holdout": pd.DataFrame({"staff": [1]})}, "lacks the column 'sector'"),
        ({"holdout": {"y": None}}, "name in holdout"),
    ],
)
def test_mistakes_in_the_arguments(firms, options, message):
    with pytest.raises(bs.BayessynthError, match=message):
        evaluated(*firms, **options)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: [], "no copies"),
        (lambda table: table[:0], "no rows"),
        (lambda table: "copy.csv", "must be a DataFrame"),
        (lambda table: table.drop(columns="staff"), "lacks the column 'staff'"),
        (lambda table: table.assign(revenue="high"), "should hold numbers"),
        (lambda table: table.assign(revenue=np.inf), "infinite"),
        (lambda table: table.assign(sector=table.sector.str.upper()), "shares no value"),
    ],
)
def test_mistakes_in_a_copy(firms, spoil, message):
    with pytest.raises(bs.BayessynthError, match=message):
        evaluated(firms[0], spoil(firms[0]))


def test_a_holdout_needs_both_sides(firms):
    table, copies = firms
    with pytest.raises(bs.BayessynthError, match="some of each"):
        evaluated(table, copies, holdout={"x": Holdout(table, np.ones(400, bool), copies)})


def test_thresholds_replace_the_defaults(firms):
    assert evaluated(*firms, thresholds=Thresholds(near=0.9)).signoff.loc["x", "near"].status == "pass"
    assert evaluated(*firms).signoff.loc["x", "near"].status == "fail"

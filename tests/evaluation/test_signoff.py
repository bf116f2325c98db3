"""Planted leaks must fail, and a release that knows only the population must pass."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import bayessynth as bs
from bayessynth.evaluation import Holdout, random_half

KEYS = ["activity", "legal_form", "employees"]


def simulate(rows, seed, keys=None):
    """Firms from a known population. With `keys`, fresh revenues for the same firms."""
    rng = np.random.default_rng(seed)
    if keys is None:
        keys = pd.DataFrame(
            {
                "activity": rng.choice(list("ABCDEFGH"), rows),
                "legal_form": rng.choice(["UAB", "MB", "AB"], rows, p=[0.7, 0.2, 0.1]),
                "employees": np.ceil(rng.lognormal(1.5, 1.1, rows)).astype(int),
            }
        )
    centre = 8 + np.log(keys.employees) + keys.activity.map(lambda letter: ord(letter) % 4 / 2)
    return keys[KEYS].assign(revenue=np.exp(centre + rng.normal(0, 0.6, rows)).round(2))


def design(table):
    return pd.get_dummies(table[KEYS].assign(employees=np.log1p(table.employees)), dtype=float).to_numpy()


def donor(table, rng, fitted=None):
    fitted = np.ones(len(table), bool) if fitted is None else fitted
    X, y = design(table), table.revenue.to_numpy()
    leaves = DecisionTreeRegressor(min_samples_leaf=5, random_state=0).fit(X[fitted], y[fitted]).apply(X)
    values = np.empty(len(table))
    for leaf in np.unique(leaves):
        values[leaves == leaf] = rng.choice(y[fitted & (leaves == leaf)], (leaves == leaf).sum())
    return values


def largest_left_exact(table, rng):
    values = table.revenue.to_numpy().copy()
    others = np.argsort(values)[:-20]
    values[others] = rng.permutation(values[others])
    return values


def dealt_by_regression(table, rng):
    X, y = design(table), table.revenue.to_numpy()
    prediction = X @ np.linalg.lstsq(X, np.arcsinh(y))[0] + rng.normal(0, 0.3, len(y))
    return (np.sort(y) * rng.normal(1, 0.001, len(y)))[prediction.argsort().argsort()]


LEAKS = {
    "real file": (lambda table, rng: table.revenue, "near"),
    "1% noise": (lambda table, rng: table.revenue * rng.normal(1, 0.01, len(table)), "near"),
    "20 largest exact": (largest_left_exact, "largest"),
    "dealt by a regression": (dealt_by_regression, "top"),
    "donor CART": (donor, "real_value"),
    "float32 donors": (lambda table, rng: donor(table, rng).astype(np.float32).astype(float), "real_value"),
}


@pytest.fixture(scope="module", params=["simulated", "Sodra"])
def firms(request, real_table):
    if request.param == "simulated":
        return simulate(3000, 0)
    return real_table("sodra_services.csv").rename(columns={"contrib_m06": "revenue"})[[*KEYS, "revenue"]]


def evaluated(table, copies, **options):
    return bs.evaluate(table, {"x": copies}, keys=KEYS, target="revenue", **options)


@pytest.mark.parametrize("m", [1, 5])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_planted_leak_fails_without_a_holdout(firms, leak, m):
    plant, line = LEAKS[leak]
    rng = np.random.default_rng(1)
    result = evaluated(firms, [firms.assign(revenue=plant(firms, rng)) for _ in range(m)])
    assert result.signoff.loc["x", line].status == "fail"
    assert (result.verdicts, result.exit_status) == ({"x": "fail"}, 1)


@pytest.mark.parametrize("leak", LEAKS)
def test_reordering_the_rows_hides_no_leak(firms, leak):
    copy = firms.assign(revenue=LEAKS[leak][0](firms, np.random.default_rng(1))).sample(
        frac=1, random_state=0
    )
    result = evaluated(firms, copy)
    assert "fail" in set(result.signoff.query("aspect == 'risk'").status)
    assert not {"near", "own_value", "near_pooled", "true_match"} & set(result.risk)


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffle_passes_on_risk_and_fails_on_utility(firms, seed):
    rng, inside = np.random.default_rng(seed), random_half(len(firms), seed)
    refit = [firms.assign(revenue=rng.choice(firms.revenue[inside], len(firms))) for _ in range(5)]
    shuffled = firms.assign(revenue=rng.permutation(firms.revenue))
    lines = evaluated(firms, shuffled, holdout={"x": Holdout(firms, inside, refit)}).signoff.loc["x"]
    assert set(lines.query("aspect == 'risk'").status) == {"pass"}
    assert lines.status["rank"] == "fail"
    assert "rank can still read off" in lines.remark["top"]


def test_a_shuffle_that_loses_nothing_does_not_pass_with_real_values():
    table = simulate(2000, 0).assign(revenue=simulate(2000, 1).revenue)
    copies = [
        table.assign(revenue=np.random.default_rng(seed).permutation(table.revenue)) for seed in range(20)
    ]
    lines = evaluated(table, copies).signoff.loc["x"]
    assert set(lines.query("aspect == 'utility'").status) == {"pass"}
    assert lines.status["real_value"] == "fail"


def test_the_population_passes_on_risk_but_only_with_a_holdout():
    table = simulate(3000, 0)
    copies = [simulate(3000, seed, table) for seed in range(1, 6)]
    lenient = {"ks": 0.05, "total": 0.3}
    without = evaluated(table, copies, thresholds=lenient)
    assert list(without.signoff.loc["x"].query("status != 'pass'").index) == ["own_near", "own_copy"]
    assert (without.verdicts["x"], without.exit_status) == ("not assessed", 3)
    for holdout in (simulate(1500, 9), {"x": Holdout(table, random_half(3000, 0), copies)}):
        result = evaluated(table, copies, thresholds=lenient, holdout=holdout)
        assert (result.verdicts["x"], result.exit_status) == ("pass", 0)
        controls = result.controls.loc["x"]
        assert abs(controls.excess["near"]) < controls.excess_high["near"] - controls.excess_low["near"] < 2
        assert controls.fitted["membership"] == pytest.approx(50, abs=3)
        assert controls.shuffled_high["near"] < controls.release_low["near"]


@pytest.mark.parametrize("given", ["rows left out", "a refit", "both halves"])
def test_a_holdout_shows_what_donor_cart_leaks(given):
    table, rng, inside = simulate(4000, 0), np.random.default_rng(0), random_half(4000, 0)

    def refit(rows):
        return Holdout(table, rows, [table.assign(revenue=donor(table, rng, rows)) for _ in range(5)])

    half = refit(inside)
    holdout = {
        "rows left out": table[~inside],
        "a refit": {"x": half},
        "both halves": {"x": [half, refit(~inside)]},
    }
    result = evaluated(table[inside], [copy[inside] for copy in half.copies], holdout=holdout[given])
    lines = result.signoff.loc["x"]
    assert list(lines.status[["own_near", "own_copy"]]) == ["fail", "fail"]
    assert lines.value["own_copy"] == pytest.approx(1, abs=0.01)
    assert result.controls.loc["x"].fitted["membership"] > 55


def test_noise_that_only_a_holdout_can_tell_from_a_good_model():
    table, rng = simulate(4000, 0), np.random.default_rng(0)
    copies = [table.assign(revenue=table.revenue * rng.lognormal(0, 0.3, 4000)) for _ in range(5)]
    assert evaluated(table, copies, holdout=simulate(4000, 1)).signoff.loc["x", "own_near"].status == "fail"


def test_a_holdout_without_twins_is_not_assessed():
    table, holdout = (
        simulate(500, s).assign(employees=np.random.default_rng(s).lognormal(size=500)) for s in (0, 1)
    )
    line = evaluated(table, simulate(500, 2, table), holdout=holdout).signoff.loc["x", "own_near"]
    assert line.status == "not assessed"


def test_chance_matches_in_rounded_data_are_no_leak():
    table, *copies = (
        frame.assign(revenue=frame.revenue.round(-2))
        for frame in (simulate(3000, seed, simulate(3000, 99)) for seed in range(6))
    )
    result = evaluated(table, copies)
    assert result.risk.real_value["x"] > 50
    assert result.signoff.loc["x", "real_value"].value == pytest.approx(0, abs=0.03)  # 3 sd


def test_full_synthesis_that_resamples_rows_fails_on_whole_rows():
    table, holdout = simulate(2000, 0), simulate(2000, 1)
    named = {"bootstrap": table.sample(1500, replace=True, random_state=0), "population": simulate(1500, 2)}
    status = bs.evaluate(table, named, keys=KEYS, target="revenue", holdout=holdout).signoff.status
    assert (status["bootstrap", "own_row"], status["population", "own_row"]) == ("fail", "pass")


def test_a_categorical_target_that_is_returned_unchanged_fails():
    table = simulate(2000, 0)
    fresh = table.assign(legal_form=simulate(2000, 1).legal_form)
    result = bs.evaluate(
        table, {"same": table, "fresh": fresh}, keys=["activity", "employees"], target="legal_form"
    )
    assert result.verdicts == {"same": "fail", "fresh": "not assessed"}


def test_largest_values_that_lie_close_together_match_by_chance():
    table, *copies = (simulate(3000, seed, simulate(3000, 99)) for seed in range(4))
    table, *copies = (frame.assign(revenue=100 + 3 * np.log(frame.revenue)) for frame in (table, *copies))
    line = evaluated(table, copies).signoff.loc["x", "top"]
    assert (line.value > 0.5, line.status) == (True, "pass")


def test_the_default_release_of_sodra_passes(real_table):
    table = real_table("sodra_services.csv").rename(columns={"contrib_m06": "revenue"})
    inside = random_half(len(table), 0)
    whole, half = (
        bs.fit(rows, {"revenue": bs.Gamlss()}, keep=KEYS, seed=1) for rows in (table, table[inside])
    )
    holdout = Holdout(table, inside, half.sample(5, seed=2, given=table[KEYS]))
    assert evaluated(table, whole.sample(5, seed=2), holdout={"x": holdout}).verdicts == {"x": "pass"}


def test_a_table_made_free_of_repeats_still_has_chance_matches():
    table, *copies = (simulate(4000, seed, simulate(4000, 99)) for seed in range(6))
    table, *copies = (frame.assign(revenue=(frame.revenue / 10).round()) for frame in (table, *copies))
    kept = ~table.revenue.duplicated()
    named = {"population": [copy[kept] for copy in copies], "real": table[kept]}
    result = bs.evaluate(table[kept], named, keys=KEYS, target="revenue")
    assert result.risk.real_value["population"] > 20
    assert list(result.signoff.status.xs("real_value", level="line")) == ["pass", "fail"]


def population(m, rows=3000):
    table = simulate(rows, 0)
    return table, [simulate(rows, seed, table) for seed in range(1, m + 1)]


def leaking(copy, table, rows, noise=0.0):
    values = table.revenue * np.random.default_rng(0).normal(1, noise, len(table))
    return copy.assign(revenue=copy.revenue.mask(copy.index.isin(rows), values))


def status(table, copies, line, **options):
    return evaluated(table, copies, **options).signoff.loc["x", line].status


def test_a_leak_among_records_without_a_twin_does_not_pass():
    table, copies = population(5)
    unique = table.index[~table.duplicated(KEYS, keep=False)][:150]
    leaky = [leaking(copy, table, unique, 0.003) for copy in copies]
    found = [status(table, each, "own_near", holdout=simulate(3000, 9)) for each in (copies, leaky)]
    assert found == ["pass", "not assessed"]


@pytest.mark.parametrize(
    ("line", "rows", "noise"),
    [("near", 3000, 0.01), ("largest", 20, 0.01), ("top", 3000, 0.001), ("real_value", 600, 0)],
)
def test_one_leaking_copy_is_not_diluted(line, rows, noise):
    table, copies = population(15)
    copies[2] = leaking(copies[2], table, table.revenue.nlargest(rows).index, noise)
    judged = evaluated(table, copies).signoff.loc["x", line]
    assert (judged.status, judged.remark) == ("fail", "This is copy 3.")


def test_the_luckiest_of_many_copies_is_no_leak():
    lines = evaluated(*population(300, rows=400)).signoff.loc["x"]
    assert "fail" not in set(lines.query("aspect == 'risk'").status)


@pytest.mark.parametrize("m", [1, 5])
@pytest.mark.parametrize("who", ["four largest", "maximum", "55 at random"])
def test_a_few_own_values_fail(who, m):
    table, copies = population(m)
    rows = {
        "four largest": table.revenue.nlargest(4).index,
        "maximum": [table.revenue.idxmax()],
        "55 at random": table.sample(55, random_state=0).index,
    }
    assert status(table, [leaking(copy, table, rows[who]) for copy in copies], "returned") == "fail"


@pytest.mark.parametrize("m", [1, 20])
@pytest.mark.parametrize(
    "coarsen",
    [lambda v: (v / 20_000).round(), lambda v: v.round(-3), lambda v: v.map("{:.2g}".format).astype(float)],
    ids=["small integers", "thousands", "two digits"],
)
def test_own_values_by_chance_in_coarse_data_pass(coarsen, m):
    table, copies = population(m)
    table, *copies = (frame.assign(revenue=coarsen(frame.revenue)) for frame in (table, *copies))
    assert status(table, copies, "returned") == "pass"


def test_noise_just_outside_near_fails():
    table, rng = simulate(3000, 0), np.random.default_rng(0)
    factors = 1 + rng.choice([-1, 1], (5, 3000)) * rng.uniform(0.055, 0.1, (5, 3000))
    copies = [table.assign(revenue=table.revenue * each) for each in factors]
    result = evaluated(table, copies, holdout=simulate(3000, 9))
    assert list(result.signoff.loc["x"].status[["near", "around", "own_near"]]) == ["pass", "fail", "fail"]
    assert result.risk.near_mean["x"] == pytest.approx(100 * np.mean(abs(factors.mean(axis=0) - 1) < 0.05))


def test_noise_that_cancels_in_the_mean_fails():
    table = simulate(3000, 0)
    copies = [table.assign(revenue=table.revenue * factor) for factor in (0.7, 0.7, 1.6)]
    assert status(table, copies, "around") == "fail"


def test_reordered_rows_are_linked_on_columns_that_are_no_keys():
    table, copies = population(5)
    small = table.revenue.nsmallest(2950).index
    named = {"population": copies, "leak": [leaking(copy, table, small, 0.003) for copy in copies]}
    named = {name: [c.sample(frac=1, random_state=i) for i, c in enumerate(cs)] for name, cs in named.items()}
    result = bs.evaluate(table, named, keys="legal_form", target="revenue", holdout=simulate(3000, 9))
    for line in ("near", "own_near"):
        assert list(result.signoff.status.xs(line, level="line")) == ["pass", "fail"]

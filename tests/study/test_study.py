import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessynth as bs
from bayessynth.study import read_study

KEEP = ["activity", "legal_form", "employees"]


@pytest.fixture(scope="module")
def study():
    case = bs.Case(bs.example_firms().head(300)[[*KEEP, "revenue"]], "revenue", KEEP)
    methods = {"smooth": bs.Cart(), "donor": bs.Cart(raw=True)}
    return bs.Study({"firms": case}, methods, {"donor": {"min_leaf": [1, 30]}}, replicates=3, m=2, seed=1)


def run(study, out=None):
    with ThreadPoolExecutor(1) as executor:
        return bs.run_study(study, out, executor=executor)


@pytest.fixture(scope="module")
def results(study):
    return run(study)


def tool(act):
    """A tool that does something and then doubles the target. Local, so that workers get it by value."""

    class Doubler:
        def synthesize(self, table, target, keep, m, seed):
            act()
            return [table.assign(**{target[0]: 2 * table[target[0]]})] * m

    return Doubler()


def test_scores_are_tidy_with_monte_carlo_errors(results):
    near = results.scores.query("measure == 'near'")
    assert near.setting.tolist() == [""] * 3 + ["min_leaf=1"] * 3 + ["min_leaf=30"] * 3
    summary = results.summary.query("measure == 'near'")
    values = near.value.to_numpy().reshape(3, 3)
    np.testing.assert_allclose(summary["mean"], values.mean(axis=1))
    np.testing.assert_allclose(summary.mcse, values.std(axis=1, ddof=1) / np.sqrt(3))
    assert (summary.mcse > 0).all()
    assert values[1].min() > 5 * values[2].max()  # a leaf of one hands back a firm's own value
    assert "min_leaf=30" in str(results)


def test_another_tools_copies_are_scored_alike(study):
    scores = run(replace(study, methods={"x": tool(lambda: None)}, vary={})).summary.set_index("measure")[
        "mean"
    ]
    real = study.tables["firms"].table.revenue
    assert scores["KS"] == pytest.approx(stats.ks_2samp(real, 2 * real).statistic)
    assert (scores["worst_total_error"], scores["near"]) == (pytest.approx(100), 0)


def test_a_runs_scores_do_not_depend_on_the_rest_of_the_study(study, results):
    alone = run(replace(study, methods={"smooth": bs.Cart()}, vary={}, replicates=2)).scores
    assert alone.equals(results.scores.query("method == 'smooth' and replicate <= 2"))


def test_processes_agree_and_outlive_a_worker_that_dies(study, results):
    methods = {"fatal": tool(lambda: os._exit(1)), **study.methods}
    on_processes = bs.run_study(replace(study, methods=methods, replicates=1), workers=2)
    assert on_processes.scores.equals(results.scores.query("replicate == 1").reset_index(drop=True))
    assert on_processes.failures.method.tolist() == ["fatal"]


def test_dask_agrees_and_outlives_a_worker_that_dies(study, results, tmp_path):
    distributed = pytest.importorskip("distributed")
    marker = tmp_path / "died"

    def die_once():
        if not marker.exists():
            marker.touch()
            os._exit(1)

    methods = {"frail": tool(die_once), "broken": tool(lambda: 1 / 0), **study.methods}
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        on_dask = bs.run_study(replace(study, methods=methods), scheduler=cluster.scheduler_address)
    assert marker.exists()
    assert on_dask.scores.query("method != 'frail'").reset_index(drop=True).equals(results.scores)
    assert on_dask.failures.method.tolist() == ["broken"] * 3


def test_a_failure_is_recorded_and_tried_again_on_resuming(study, tmp_path):
    calls = []

    def fail_at_first():
        calls.append(1)
        if len(calls) == 1:
            raise bs.BayessynthError("did not converge")

    flaky = replace(study, methods={"=flaky": tool(fail_at_first)}, vary={})
    first = run(flaky, tmp_path)
    assert (len(first.failures), set(first.summary.replicates)) == (1, {2})
    assert "did not converge" in str(first)
    assert "did not converge" in (tmp_path / "runs.csv").read_text()
    assert ",=flaky" not in (tmp_path / "results.csv").read_text()
    assert (len(run(flaky, tmp_path).failures), len(calls)) == (0, 4)


def test_an_interrupted_study_resumes_and_reuses_nothing_stale(study, results, tmp_path, caplog):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(
            replace(study, methods={"smooth": bs.Cart(), "stop": tool(interrupt)}, vary={}),
            tmp_path,
        )
    kept = sorted((tmp_path / "study_runs").iterdir())
    assert len(kept) == 3
    kept[0].write_text("{")
    with caplog.at_level("INFO", "bayessynth"):
        assert run(study, tmp_path).scores.equals(results.scores)
    assert "2 of 9 runs are done" in caplog.text
    assert pd.read_csv(tmp_path / "results.csv").value.tolist() == pytest.approx(
        results.scores.value.tolist()
    )
    assert (tmp_path / "tradeoff.png").read_bytes().startswith(b"\x89PNG")

    case = study.tables["firms"]
    edited = replace(case, table=case.table.assign(revenue=case.table.revenue + 1))
    changes = [
        {"m": 3},
        {"seed": 2},
        {"tables": {"firms": edited}},
        {"methods": {"smooth": bs.Cart(min_leaf=9)}, "vary": {}},
    ]
    digests = {next(replace(study, **change).runs()).digest for change in [{}, *changes]}
    assert len(digests) == 5


def test_a_study_in_which_everything_fails_still_reports(study, tmp_path):
    results = run(replace(study, methods={"x": tool(lambda: 1 / 0)}, vary={}), tmp_path)
    assert str(results) == "Failed in 3 replicates: firms, x: ZeroDivisionError: division by zero"


def test_a_folder_with_other_files_is_left_alone(study, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(bs.BayessynthError, match="other files"):
        run(study, tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_the_plot_shows_the_summary(results):
    (axes,) = results.plot().axes
    means = results.summary.query("method == 'donor'").pivot(
        index="setting", columns="measure", values="mean"
    )
    np.testing.assert_allclose(axes.containers[1].lines[0].get_xydata(), means[["near", "KS"]])


def test_a_users_method_can_be_varied(study):
    @dataclass(frozen=True)
    class Constant:
        value: float = 1.0

        def fit(self, y, X, rng):
            return self

        def draw(self, X, rng):
            return np.full(len(X), self.value)

    varied = replace(study, methods={"mine": Constant()}, vary={"mine": {"value": [10, 20]}}, replicates=1)
    assert run(varied).summary.query("measure == 'median'")["mean"].tolist() == [10, 20]


FILE = """
replicates = 3
m = 2
seed = 1
[tables.firms]
path = "firms.csv"
target = "revenue"
keep = ["activity", "legal_form", "employees"]
[methods.smooth]
method = "cart"
[methods.donor]
method = "cart"
raw = true
vary.min_leaf = [1, 30]
"""


def from_text(text, study, folder):
    study.tables["firms"].table.to_csv(folder / "firms.csv", index=False)
    (folder / "study.toml").write_text(text)
    return read_study(folder / "study.toml")


def test_a_file_gives_the_same_study(study, results, tmp_path):
    pd.testing.assert_frame_equal(run(from_text(FILE, study, tmp_path)).scores, results.scores)


def test_an_empty_entry_means_the_defaults_by_kind(study, tmp_path):
    first = next(from_text(FILE.replace('smooth]\nmethod = "cart"', "defaults]"), study, tmp_path).runs())
    assert first.case.arguments(first.method)["methods"] == {"revenue": bs.Gamlss()}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates = 3", "replicate = 3", "Did you mean 'replicates'"),
        ("replicates = 3", "replicates = 0", "replicates must be"),
        ('"revenue"', '"revenu"', "tables.firms: target: .*Did you mean 'revenue'"),
        ("target =", "targt =", "tables.firms: .*Did you mean 'target'"),
        ("firms.csv", "absent.csv", "absent.csv"),
        ('"cart"\nraw', '"my.module:Method"\nraw', "methods.donor.method"),
        ('method = "cart"\nraw', "raw", "methods.donor needs a method"),
        ("[1, 30]", "[1, 0]", "methods.donor.vary: min_leaf"),
        ("[1, 30]", "5", "holds lists"),
        ("[methods.smooth]", "thresholds.kss = 0.1\n[methods.smooth]", "tables.firms: .*'ks'"),
        (
            "[methods.smooth]",
            "rules = ['revenue < 0 < revenue']\n[methods.smooth]",
            "tables.firms: .*cannot hold",
        ),
    ],
)
def test_mistakes_are_refused_before_any_run(study, tmp_path, old, new, message):
    with pytest.raises(bs.BayessynthError, match=message):
        from_text(FILE.replace(old, new), study, tmp_path)

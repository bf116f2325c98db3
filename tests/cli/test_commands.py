import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayessynth as bs

MODELS = Path(__file__).parents[2] / "models"
ROLES = "--target revenue --keep activity legal_form employees"
SCORING = "--keys activity legal_form employees --target revenue"


def by_name(rows):
    return {row["name"]: row for row in rows}


def test_compare_scores_four_rows_from_a_published_spec(firms, run):
    line = f"compare firms.csv {ROLES} --spec {MODELS}/paper_gamlss.toml -m 2 --seed 1 --out results"
    printed = run(line).out
    results = json.loads(Path("results/results.json").read_text())
    risk = by_name(results["risk"])
    assert list(risk) == ["GAMLSS", "GAMLSS raw", "CART", "CART raw"]
    assert risk["CART raw"]["real_value"] == 100
    assert risk["CART"]["real_value"] < 10
    assert "not assessed" not in {row["status"] for row in results["signoff"]}
    assert results["verdicts"]["CART raw"] == "fail"
    assert results["fits"]["GAMLSS"]["gamlss"]["revenue"]["converged"]
    assert all(part in printed for part in ("KS_p", "TCAP", "Sign-off", "cannot differ"))
    assert {file.name: file.stat().st_mode & 0o777 for file in Path("results").iterdir()} == {
        "report.html": 0o600,
        "results.json": 0o600,
    }
    assert "--overwrite" in run(line, 2).err


def test_compare_scores_the_copies_that_synthesize_releases(firms, run):
    roles = "--target legal_form --keep activity employees -m 2 --seed 3"
    run(f"compare firms.csv {roles} --no-holdout --out .")
    run(f"synthesize firms.csv {roles} --out CART")
    printed = run("evaluate firms.csv CART --keys activity employees --target legal_form --json", 3).out
    compared = json.loads(Path("results.json").read_text())
    assert by_name(json.loads(printed)["risk"])["CART"] == by_name(compared["risk"])["CART"]


def test_evaluate_reports_its_verdict_in_the_exit_status(firms, run):
    survey = bs.example_firms().iloc[:, :4]
    survey[::2].to_csv("real.csv", index=False)
    survey[1::2].to_csv("holdout.csv", index=False)
    Path("lenient.toml").write_text("[thresholds]\ntotal = 1.0")
    run(f"synthesize real.csv {ROLES} --method cart -m 2 --seed 1 --out release")
    copies = f"release/synthetic_1.csv release/synthetic_2.csv {SCORING} --spec lenient.toml"
    assert "not assessed" in run(f"evaluate real.csv {copies}", 3).out
    passed = run(f"evaluate real.csv {copies} --holdout holdout.csv --json")
    assert json.loads(passed.out)["verdicts"] == {"synthetic": "pass"}
    assert "FAIL" in run(f"evaluate real.csv real.csv {SCORING} --out report.html", 1).out
    assert Path("report.html").stat().st_size > 10_000


def test_a_copy_is_read_with_the_kinds_of_the_original(firms, run):
    real = pd.DataFrame({"x": ["0111"] + ["111", "112", "113"] * 20, "y": np.arange(61) * 1.5 + 1000})
    real.to_csv("real.csv", index=False)
    real[1:].rename(columns=str.upper).to_csv("copy.csv", index=False, sep=";", decimal=",")
    printed = run("evaluate real.csv copy.csv --keys x --target y --groups 0 --json", 1).out
    copy = real[1:].reset_index(drop=True)
    expected = bs.evaluate(real, copy, keys="x", target="y", groups={"y": 0}).risk.DCAP.item()
    assert json.loads(printed)["risk"][0]["DCAP"] == pytest.approx(expected)


def test_init_writes_a_spec_that_runs(firms, run):
    run("init firms.csv --kind employees=amount")
    assert '\n"employees" = "amount"' in Path("spec.toml").read_text()
    run("synthesize firms.csv --spec spec.toml --method cart --out release")
    assert list(pd.read_csv("release/synthetic_1.csv")) == list(firms)
    assert "--overwrite" in run("init firms.csv", 2).err


def test_globs_rules_and_kinds_reach_the_fit(firms, run):
    printed = run(
        "synthesize firms.csv --target 'revenue_m*' --keep activity --keep employees --method cart "
        "--rule 'revenue_m01 <= 50000' --kind employees=code --out release"
    )
    copy = pd.read_csv("release/synthetic_1.csv")
    assert list(copy) == ["activity", "employees", "revenue_m01", "revenue_m02", "revenue_m03"]
    assert copy.revenue_m01.max() <= 50000
    assert "code        activity, employees" in printed.err


def test_diagnose_flags_a_wrong_family_once_it_has_the_data(firms, run):
    Path("normal.toml").write_text('[defaults]\nfamily = "NO"\ntransform = "none"\nmu = "1"\nsigma = "1"')
    run(f"fit firms.csv {ROLES} --spec normal.toml --seed 1 --out fit")
    assert "Only convergence was checked" in run("diagnose fit --out converged.html").out
    assert "FAIL  Quantile residuals" in run("diagnose fit firms.csv --out checked.html", 1).out
    assert Path("checked.html").stat().st_size > Path("converged.html").stat().st_size
    firms[::-1].to_csv("other.csv", index=False)
    assert "not the table" in run("diagnose fit other.csv", 2).err


def test_a_study_runs_and_resumes(firms, run):
    Path("study.toml").write_text(
        'replicates = 2\nm = 1\n[tables.firms]\npath = "firms.csv"\ntarget = "revenue"\nkeep = ["activity"]\n'
        '[methods.trees]\nmethod = "cart"\n'
    )
    assert "trees" in run("study study.toml --workers 1").out
    assert "Resuming: 2 of 2" in run("study study.toml --workers 1").err

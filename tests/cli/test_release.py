import errno
from pathlib import Path

import pandas as pd
import pytest

import bayessynth as bs
from bayessynth.synthesis.files import release
from bayessynth.table import write_table

MODEL = "--target revenue --keep activity legal_form employees --method cart"
SYNTHESIZE = f"synthesize firms.csv {MODEL} --out release"


def contents(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
    }


def test_a_release_is_the_copies_and_a_note(firms, run):
    printed = run(f"{SYNTHESIZE} -m 2".replace("revenue", "REVENUE"))
    assert sorted(contents("release")) == ["README.txt", "synthetic_1.csv", "synthetic_2.csv"]
    first, second = (pd.read_csv(f"release/synthetic_{number}.csv") for number in (1, 2))
    assert list(first) == ["activity", "legal_form", "employees", "revenue"]
    assert first.iloc[:, :3].equals(firms.iloc[:, :3])
    assert (first.revenue != second.revenue).mean() > 0.9
    assert "Left out: revenue_m01, revenue_m02, revenue_m03" in printed.out
    assert "code        activity" in printed.err
    note = Path("release/README.txt").read_text()
    assert "These data are synthetic" in note
    assert 'rule="protected", n=400, k=400' in note


def test_full_synthesis_names_its_own_rule(firms, run):
    run("synthesize firms.csv --target legal_form revenue --method cart --rows 90 --out release")
    assert len(pd.read_csv("release/synthetic_1.csv")) == 90
    assert 'rule="full", n=400, k=90' in Path("release/README.txt").read_text()


def test_without_a_seed_runs_differ_and_the_printed_one_repeats_a_run(firms, run):
    seed = run(SYNTHESIZE).err.split("Seed ")[1].split(".")[0]
    run(f"{SYNTHESIZE}2")
    run(f"{SYNTHESIZE}3 --seed {seed}")
    assert contents("release") == contents("release3") != contents("release2")


def test_an_office_file_gives_the_same_release_in_its_own_dialect(firms, run):
    text = "Įmonių pajamos\r\n\r\n" + firms.to_csv(index=False, sep=";", lineterminator="\r\n")
    Path("office.csv").write_bytes(text.encode("cp1257"))
    run(f"{SYNTHESIZE} --seed 1")
    run(f"synthesize office.csv {MODEL} --seed 1 --out office")
    clean = contents("release")["synthetic_1.csv"].decode()
    assert contents("office")["synthetic_1.csv"] == clean.replace(",", ";").replace("\n", "\r\n").encode(
        "cp1257"
    )


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav"])
def test_every_format_gives_the_same_release(firms, run, suffix):
    write_table(firms, f"firms.{suffix}")
    run(f"{SYNTHESIZE} --seed 1")
    run(f"synthesize firms.{suffix} {MODEL} --seed 1 --out own")
    run(f"synthesize firms.{suffix} {MODEL} --seed 1 --out text --format csv")
    assert bs.read_table(f"own/synthetic_1.{suffix}").equals(bs.read_table("release/synthetic_1.csv"))
    assert contents("text") == contents("release")


def test_a_raw_release_needs_consent_and_says_so(firms, run):
    Path("raw.toml").write_text("[defaults]\nraw = true")
    assert "add --raw" in run(f"{SYNTHESIZE} --spec raw.toml", 2).err
    run(f"fit firms.csv {MODEL} --spec raw.toml --out fit")
    assert "add --raw" in run("sample fit --out release", 2).err
    assert not Path("release").exists()
    run(f"{SYNTHESIZE} --raw")
    assert pd.read_csv("release/synthetic_1.csv").revenue.isin(firms.revenue).all()
    assert "WARNING" in Path("release/README.txt").read_text()


def test_a_saved_fit_gives_the_release_that_synthesize_does(firms, run):
    run(f"{SYNTHESIZE} --seed 4 -m 2")
    run(f"fit firms.csv {MODEL} --seed 4 --out fit")
    run("sample fit --seed 4 -m 2 --out later")
    assert contents("later") == contents("release")
    firms.iloc[:7, :3].rename(columns=str.upper).to_csv("others.csv", index=False)
    run("sample fit --given others.csv --out given")
    assert pd.read_csv("given/synthetic_1.csv").employees.tolist() == firms.employees[:7].tolist()


def test_an_earlier_release_is_replaced_only_on_request_and_wholly(firms, run):
    run(f"{SYNTHESIZE} -m 3")
    earlier = contents("release")
    assert "--overwrite" in run(SYNTHESIZE, 2).err
    assert contents("release") == earlier
    run(f"{SYNTHESIZE} --overwrite --format tsv")
    assert sorted(contents("release")) == ["README.txt", "synthetic_1.tsv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"synthesize firms.csv {MODEL} --out .", "needs a folder of its own"),
        (f"synthesize firms.csv {MODEL} --out firms.csv", "is a file"),
        (f"synthesize firms.csv {MODEL} --out firms.csv/inner", "Cannot write"),
        (f"synthesize firms.csv {MODEL} --out notes", "no part of a release"),
        (f"synthesize release/synthetic_1.csv {MODEL} --out release", "needs a folder of its own"),
        (f"fit firms.csv {MODEL} --out firms.csv", "is an input"),
        (f"fit firms.csv {MODEL} --out release/private/fit", "public release"),
        ("compare firms.csv --target revenue --keep activity --out release", "public release"),
        ("init firms.csv --out firms.csv", "is an input"),
    ],
)
def test_not_even_overwrite_loses_a_file_or_leaks_one(firms, run, line, message):
    run(SYNTHESIZE)
    Path("notes").mkdir()
    Path("notes/README.txt").write_text("Mine")
    before = contents(".")
    assert message in run(f"{line} --overwrite", 2).err
    assert contents(".") == before


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [(KeyboardInterrupt(), 130, "Interrupted"), (OSError(errno.ENOSPC, "No space left"), 2, "No space left")],
)
def test_a_failure_midway_leaves_the_earlier_release(firms, run, monkeypatch, failure, status, message):
    def write_one_copy(frame, path, dialect):
        if path.stem == "synthetic_2":
            raise failure
        write_table(frame, path, dialect)

    run(f"{SYNTHESIZE} -m 2")
    before = contents(".")
    monkeypatch.setattr(release, "write_table", write_one_copy)
    assert message in run(f"{SYNTHESIZE} -m 2 --overwrite", status).err
    assert message in run(f"{SYNTHESIZE}2 -m 2", status).err
    assert contents(".") == before
    assert not Path("release2").exists()


@pytest.mark.parametrize(
    ("keep", "advice"),
    [
        ("--keep employees", "Weight estimates by employees"),
        ("--keep activity", "not in these files"),
        ("", "self-weighting"),
    ],
)
def test_the_note_names_the_weights_only_if_they_are_released(firms, run, keep, advice):
    run(f"synthesize firms.csv --target revenue {keep} --weights employees --method cart --out o")
    note = Path("o/README.txt").read_text()
    assert advice in note
    assert ("employees" in note) == ("employees" in keep)

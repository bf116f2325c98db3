import csv
import errno
import itertools
import os
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bayessynth import BayessynthError
from bayessynth.table import Dialect, read_table, whole_file, whole_folder, write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".dta", ".sav"]
FORMULAS = ["=1+1", "+A1", "-A1*2", "@SUM(A1)", "'=quoted", "a;=B2", "{=A1}", "http://example.org", "-8"]

texts = st.text("aŠė =+-@'\",;|\t\n", max_size=6).map(lambda text: (text + "x").strip())
records = st.fixed_dictionaries(
    {
        "label": texts,
        "code": st.sampled_from(["0111", "62.10", "62.1", "NA"]),
        "whole": st.integers(-(2**62), 2**62),
        "revenue": st.none() | st.integers(-(10**12), 10**12).map(lambda cents: cents / 100),
        "day": st.dates(date(1950, 1, 1), date(2090, 1, 1)),
    }
)
dialects = st.builds(
    Dialect,
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    newline=st.sampled_from(["\n", "\r\n"]),
    date_formats=st.sampled_from([{}, {"day": "%d.%m.%Y"}]),
)


def table(rows):
    first = {"label": "x", "code": "0111", "whole": 1, "revenue": 0.25, "day": date(2020, 1, 31)}
    return pd.DataFrame([first, *rows]).astype({"day": "datetime64[us]"})


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(rows=st.lists(records, max_size=6), dialect=dialects)
def test_what_is_written_is_read_back(tmp_path_factory, suffix, rows, dialect):
    path = tmp_path_factory.mktemp("round") / f"table{suffix}"
    write_table(table(rows), path, dialect)
    assert_frame_equal(read_table(path, kinds={"whole": "amount"}), table(rows), check_exact=True)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_text_files_keep_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("digits") / "table.csv"
    write_table(pd.DataFrame({"revenue": values}), path)
    assert read_table(path).revenue.tolist() == values


@pytest.mark.parametrize("encoding", ["cp1257", "utf-8-sig", "utf-16"])
def test_a_file_is_written_as_it_came(tmp_path, encoding):
    text = "veikla;miestas;data;pajamos\r\n0111;Šiauliai;31.01.2024;1,25\r\n62.10;Panevėžys;29.02.2024;\r\n"
    (tmp_path / "in.csv").write_bytes(text.encode(encoding))
    write_table(read_table(tmp_path / "in.csv"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == text.encode(encoding)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_record_without_values_is_kept(tmp_path, suffix):
    frame = pd.DataFrame({"revenue": [1.5, np.nan, 2.5, np.nan]})
    write_table(frame, tmp_path / f"table{suffix}")
    assert_frame_equal(read_table(tmp_path / f"table{suffix}"), frame)


def test_no_text_becomes_a_formula_in_a_text_file(tmp_path):
    frame = pd.DataFrame({"=name": FORMULAS, "loss": -1.5})
    write_table(frame, tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text().splitlines()
    assert {row[1] for row in csv.reader(lines[1:])} == {"-1.5"}
    for delimiter in ",;":
        cells = {cell for row in csv.reader(lines, delimiter=delimiter) for cell in row}
        assert {cell for cell in cells if cell[0] in "=+-@"} <= {"-1.5", "-8", "-8,-1.5"}
    assert_frame_equal(read_table(tmp_path / "table.csv"), frame)


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(pd.DataFrame({"=name": FORMULAS, "loss": -1.5}), tmp_path / "table.xlsx")
    names, losses = openpyxl.load_workbook(tmp_path / "table.xlsx").active.columns
    assert [cell.value for cell in names] == ["=name", *FORMULAS]
    assert {(cell.data_type, cell.hyperlink) for cell in names} == {("s", None)}
    assert {cell.value for cell in losses[1:]} == {-1.5}


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_labels_survive_and_unused_ones_are_dropped(tmp_path, kind):
    source = pd.DataFrame({"form": [2.0, 5.0, 7.0], "income": [10.5, -8.0, 3.0]})
    labels = {"form": {2: "UAB", 5: "IĮ", 7: "Only Ltd"}, "income": {-8: "refused"}}
    getattr(pyreadstat, f"write_{kind}")(
        source, tmp_path / f"in.{kind}", column_labels=["Legal form", None], variable_value_labels=labels
    )
    frame = read_table(tmp_path / f"in.{kind}")
    assert frame.to_dict("list") == {"form": ["UAB", "IĮ", "Only Ltd"], "income": [10.5, -8, 3]}

    frame["form"] = ["UAB", "IĮ", "other"]
    write_table(frame, tmp_path / f"out.{kind}")
    written, about = getattr(pyreadstat, f"read_{kind}")(tmp_path / f"out.{kind}")
    assert written.form.tolist() == [2, 5, 8]
    assert about.variable_value_labels == {"form": {2: "UAB", 5: "IĮ", 8: "other"}, "income": {-8: "refused"}}
    assert about.column_labels == ["Legal form", None]


def test_stata_periods_stay_periods(tmp_path):
    starts = pd.to_datetime(["2020-01-01", "2021-07-01"])
    source = pd.DataFrame({"month": starts, "quarter": starts})
    source.to_stata(tmp_path / "in.dta", convert_dates={"month": "tm", "quarter": "tq"}, write_index=False)
    write_table(read_table(tmp_path / "in.dta"), tmp_path / "out.dta")
    assert_frame_equal(pd.read_stata(tmp_path / "out.dta"), pd.read_stata(tmp_path / "in.dta"))


def test_single_precision_keeps_its_decimals(tmp_path):
    pd.DataFrame({"x": np.float32([1781.53, np.nan])}).to_stata(tmp_path / "in.dta", write_index=False)
    assert read_table(tmp_path / "in.dta").x[0] == 1781.53


def test_sas_is_read_and_gives_csv(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"code": ["0111", "NA"], "x": [1.5, 2.0]}), tmp_path / "in.xpt")
    frame = read_table(tmp_path / "in.xpt")
    assert frame.to_dict("list") == {"code": ["0111", "NA"], "x": [1.5, 2.0]}
    assert Dialect.of(frame.attrs).suffix == ".csv"
    with pytest.raises(BayessynthError, match=r"Cannot write \.xpt"):
        write_table(frame, tmp_path / "out.xpt")


def test_parquet_keeps_types_and_carries_nothing_else(tmp_path):
    source = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, None], "Int64"),
            "size": pd.Categorical(["S", "L"], ["S", "L", "secret"], ordered=True),
            "day": [date(2024, 1, 31), None],
        }
    )
    source.to_parquet(tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet")
    written = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert written.to_pylist()[0] == {"id": 2**60 + 1, "size": "S", "day": date(2024, 1, 31)}
    assert written.schema.metadata is None
    assert list(read_table(tmp_path / "out.parquet")["size"].cat.categories) == ["S", "L"]


def test_the_same_table_gives_the_same_bytes_later(tmp_path):
    def write_all():
        for suffix in SUFFIXES:
            write_table(table([]), tmp_path / f"table{suffix}")
        return {file.name: file.read_bytes() for file in tmp_path.iterdir()}

    first = write_all()
    time.sleep(2)  # the resolution of a zip file's clock
    assert write_all() == first
    assert b"01 Jan 2000 00:00" in first["table.dta"]  # whose clock shows only minutes


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), BayessynthError)],
)
def test_a_failure_leaves_earlier_results_intact(tmp_path, failure, raised):
    def fail(whole, path, inside):
        with whole(path) as draft:
            (draft / inside).write_text("half")
            raise failure

    with whole_folder(tmp_path / "out") as folder:
        (folder / "a.txt").write_text("earlier")
    with pytest.raises(raised):
        fail(whole_folder, tmp_path / "out", "a.txt")
    with pytest.raises(raised):
        fail(whole_file, tmp_path / "out" / "a.txt", "")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.txt", "out"]
    assert (tmp_path / "out" / "a.txt").read_text() == "earlier"


@pytest.mark.parametrize("step", range(4))
def test_an_interruption_while_files_are_swapped_is_undone(tmp_path, monkeypatch, step):
    def write(names, text):
        with whole_folder(tmp_path) as folder:
            for name in names:
                (folder / name).write_text(text)

    calls = itertools.count()

    def rename(source, destination):
        os.rename(source, destination)
        if next(calls) == step:
            raise KeyboardInterrupt

    write("ab", "earlier")
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(KeyboardInterrupt):
        write("bc", "later")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == dict.fromkeys("ab", "earlier")
    write("bc", "later")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == dict.fromkeys("bc", "later")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_writer_hides_that_it_ran_out_of_room(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    frame, path = pd.DataFrame({"x": np.random.default_rng(1).random(2000)}), tmp_path / f"table{suffix}"
    write_table(frame, path)
    earlier, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    script = (
        "import resource, sys; from bayessynth.table import read_table, write_table;"
        "frame = read_table(sys.argv[1]);"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({len(earlier) - 100}, {limits[1]}));"
        "write_table(frame, sys.argv[1])"
    )
    ended = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "BayessynthError" in ended.stderr
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(BayessynthError, match="a device or a pipe"):
        write_table(table([]), tmp_path / "pipe")

import shlex
import warnings
from types import SimpleNamespace

import pytest

import bayessynth as bs
from bayessynth.cli import main


@pytest.fixture
def firms(tmp_path, monkeypatch):
    """A small survey, saved as firms.csv in an otherwise empty working folder."""
    monkeypatch.chdir(tmp_path)
    table = bs.example_firms().iloc[:400, :7]
    table.to_csv("firms.csv", index=False)
    return table


@pytest.fixture
def run(capsys):
    """Runs a command line in this process. A warning from any library is an error."""

    def run(line, status=0):
        with warnings.catch_warnings(action="error"):
            found = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err)

    return run

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bayessynth as bs

ROLES = "--target revenue --keep activity employees"
SPECS = {
    "formula": '[defaults]\nmu = "log(employes)"',
    "code": "[defaults]\nmu = \"__import__('os').mkdir('ran')\"",
    "key": "sweps = 2",
    "syntax": "keep = [",
    "limit": "[thresholds]\ntotl = 0.1",
}
MISTAKES = {
    "": "required: COMMAND",
    "sinthesize": "invalid choice",
    f"synthesize firms.csv {ROLES}": "required: --out",
    f"synthesize firms.csv {ROLES} --out o -m 0": "from 1 up",
    f"synthesize firms.csv {ROLES} --out o -m 5000": "1000",
    f"synthesize firms.csv {ROLES} --out o --seed x": "from 0 up",
    f"synthesize firms.csv {ROLES} --out o --rows 50": "full synthesis",
    f"synthesize firms.csv {ROLES} --out o --kind activity": "activity=code",
    f"synthesize firms.csv {ROLES} --out o --kind activity=cod": "Did you mean 'code'",
    f"synthesize firms.csv {ROLES} --out o --rule 'revenu > 0'": "Did you mean 'revenue'",
    f"synthesize firms.csv {ROLES} --out o --spec formula.toml": "Did you mean 'employees'",
    f"synthesize firms.csv {ROLES} --out o --spec code.toml": "formula",
    f"synthesize firms.csv {ROLES} --out o --spec key.toml": "Did you mean 'sweeps'",
    f"synthesize firms.csv {ROLES} --out o --spec syntax.toml": "not valid TOML",
    f"synthesize none.csv {ROLES} --out o": "No such file",
    f"synthesize few.csv {ROLES} --out o": "too few rows",
    f"synthesize blank.csv {ROLES} --out o": "no values",
    f"synthesize infinite.csv {ROLES} --out o": "is infinite",
    "synthesize spaced.csv --target 'net revenue' --out o --format dta": "cannot be written as .dta",
    "synthesize firms.csv --target revenue --rows 2000000 --format xlsx --out o": "A sheet holds",
    "synthesize firms.csv --target revenue --keep activity --by legal_form --out o": "legal_form",
    "synthesize firms.csv --target revenu --out o": "Did you mean 'revenue'",
    "synthesize firms.csv --keep activity --out o": "--target",
    "synthesize firms.csv --target revenue --keep revenue --out o": "both kept and synthesised",
    f"compare firms.csv {ROLES} --out o --spec limit.toml": "Did you mean 'total'",
    f"compare firms.csv {ROLES} --out o --keys legal_form": "neither kept nor synthesised",
    f"compare blank.csv {ROLES} --out o": "no values",
    "compare firms.csv --target revenue --out o": "keep a column",
    "evaluate firms.csv firms.csv --target revenue": "--keys",
    "evaluate firms.csv spaced.csv --keys activity --target revenue": "lacks the column 'revenue'",
    "evaluate firms.csv . --keys activity --target revenue": "holds no synthetic_1.csv",
    "sample firms.csv --out o": "not a saved bayessynth fit",
    "diagnose none.bayessynth": "Cannot read",
    "study key.toml": "Unknown key",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_gives_one_message_before_any_fit(firms, run, monkeypatch, line):
    for name, text in SPECS.items():
        Path(f"{name}.toml").write_text(text)
    firms.head(5).to_csv("few.csv", index=False)
    firms.assign(revenue=np.nan).to_csv("blank.csv", index=False)
    firms.assign(revenue=firms.revenue.where(firms.index != 9, np.inf)).to_csv("infinite.csv", index=False)
    firms.rename(columns={"revenue": "net revenue"}).to_csv("spaced.csv", index=False)
    before = set(Path().iterdir())
    for method in (bs.Gamlss, bs.Cart):
        monkeypatch.setattr(method, "fit", lambda *_, **__: pytest.fail("a fit was begun"))

    printed = run(f"{line} --quiet" if line else line, 2)
    assert printed.out == ""
    assert printed.err.count("\n") == 1
    assert MISTAKES[line] in printed.err
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("line", "status", "also_absent"),
    [
        ("--help", 0, {"pandas"}),
        ("compare --help", 0, {"pandas"}),
        ("synthesize firms.csv --bogus", 2, {"pandas"}),
        ("compare firms.csv --target revenu --keep activity --out o", 2, set()),
    ],
)
def test_help_and_mistakes_import_nothing_slow(firms, line, status, also_absent):
    command = [sys.executable, "-X", "importtime", "-m", "bayessynth", *line.split()]
    ended = subprocess.run(command, capture_output=True, text=True)
    imported = {each.rpartition("|")[2].strip() for each in ended.stderr.splitlines()}
    assert ended.returncode == status
    assert "argparse" in imported
    assert not imported & {"pymc", "arviz", "sklearn", "numba", "matplotlib", *also_absent}

"""Runs the code of the README and the manual, a page at a time, in a folder of its own.

The folder starts with models/ and firms.csv. A toml block that opens with "# NAME.toml" is saved
under that name. Of a shell block, only the bayessynth commands run.
"""

import re
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

import bayessynth as bs
from bayessynth.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
VERDICTS = {"evaluate": (0, 1, 3), "diagnose": (0, 1)}


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        # The real tables are not part of the project, and a cluster is not ours to call.
        if re.match("(uv run )?bayessynth ", line) and not re.search(r"\.\./shared|--scheduler", line):
            words = shlex.split(line.removeprefix("uv run ").partition(" > ")[0], comments=True)[1:]
            if "--help" not in words:
                yield [str(each) for word in words for each in sorted(Path().glob(word)) or [word]]


def has_code(page):
    return any(
        language == "python" or (language == "sh" and any(commands(block)))
        for language, block in BLOCK.findall(page.read_text(encoding="utf-8"))
    )


@pytest.mark.parametrize("page", list(filter(has_code, PAGES)), ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    shutil.copytree(ROOT / "models", "models")
    bs.example_firms().to_csv("firms.csv", index=False)
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(block, page.name, "exec"), vars(module))
        elif language == "toml" and (named := re.match(r"# (\S+\.toml)\b", block)):
            Path(named[1]).write_text(block, encoding="utf-8")
        elif language == "sh":
            for words in commands(block):
                assert main(words) in VERDICTS.get(words[0], (0,)), shlex.join(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

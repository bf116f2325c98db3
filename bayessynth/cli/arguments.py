"""The commands and their options. Nothing slow is imported here."""

import argparse
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from bayessynth.errors import BayessynthError

FORMATS = ("csv", "tsv", "xlsx", "parquet", "dta", "sav")
_COLUMNS: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}

type Options = Callable[[argparse.ArgumentParser], None]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BayessynthError(f"{message}. See '{self.prog} --help'.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="bayessynth",
        description="Synthetic business microdata from a Bayesian GAMLSS, with CART beside it.",
        epilog="Start with 'bayessynth demo'. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"bayessynth {version('bayessynth')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *parts: Options) -> None:
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for part in parts:
            part(own)
        own.add_argument("-q", "--quiet", action="store_true", help="show no progress")

    confidential = "folder for report.html and results.json, which are confidential"
    release = _out("DIR", "folder for the copies and their public note")
    command(
        "demo", "Compare the methods on a simulated survey of firms.",
        _copies(5), _seed, _out("DIR", "folder for the report and the survey", "bayessynth-demo"),
    )  # fmt: skip
    command(
        "compare", "Compare GAMLSS with CART, raw and protected, and write a report.",
        _table, _model, _copies(5), _seed, _compare, _out("DIR", confidential),
    )  # fmt: skip
    command(
        "synthesize", "Write a release: synthetic copies of a table, and a note for their users.",
        _table, _model, _method, _copies(1), _seed, _release, release,
    )  # fmt: skip
    command(
        "evaluate", "Score synthetic files from any tool. Exits with 0 (pass), 1 (fail) or 3 (not assessed).",
        _evaluate, _survey, _reading,
    )  # fmt: skip
    command(
        "init", "Write a commented starter spec for a table.",
        _table, _out("TOML", "the spec to write", "spec.toml"),
    )  # fmt: skip
    command(
        "fit", "Fit the models and save them, to sample from later.",
        _table, _model, _method, _seed, _out("FIT", "the saved fit, which is confidential"),
    )  # fmt: skip
    command("sample", "Write a release from a saved fit.", _sample, _copies(1), _seed, _release, release)
    command("diagnose", "Check the posterior of a saved fit. Exits with 1 if a check fails.", _diagnose)
    command("study", "Run a study of tables by methods by replicates, or resume it.", _study)
    return parser


def _table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, xlsx, Parquet, Stata, SPSS or SAS")
    _reading(parser)


def _reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading, where the file is misjudged or leaves room for doubt"
    ).add_argument
    kinds = "identifier, code, category, amount, count or date"
    add("--kind", nargs="+", action="extend", type=_pair, metavar="COL=KIND", help=kinds)
    add("--encoding", metavar="NAME", help="such as cp1250")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")


def _model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", **_COLUMNS, help="columns to synthesise, in order; globs such as 'm*' work"
    )
    parser.add_argument("--keep", **_COLUMNS, help="columns to release as they are; others are left out")
    _survey(parser)


def _survey(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spec", type=Path, metavar="TOML", help="settings; options given here win")
    add = parser.add_argument_group("surveys").add_argument
    add("--rule", dest="rules", nargs="+", action="extend", metavar="RULE", help="such as 'total = a + b'")
    add("--weights", metavar="COL", help="the column of survey weights")
    add("--unit", **_COLUMNS, help="with --period, what identifies a row of a long panel")
    add("--period", metavar="COL")


def _method(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method", type=str.lower, choices=("gamlss", "cart"), help="default: gamlss for amounts, else cart"
    )
    _raw(parser, "the published draws, which can expose real values: those the spec asks for, or else all")
    parser.add_argument("--by", **_COLUMNS, help="kept columns whose strata are fitted apart, in parallel")
    _scheduler(parser)


def _raw(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--raw", action="store_true", help=meaning)


def _copies(default: int) -> Options:
    def add(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("-m", type=_whole(1), metavar="N", help=f"number of copies (default: {default})")
        parser.set_defaults(default_m=default)

    return add


def _seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_whole(0), metavar="N", help="repeats a run; keep it confidential")


def _out(metavar: str, meaning: str, default: str | None = None) -> Options:
    def add(parser: argparse.ArgumentParser) -> None:
        described = meaning + (f" (default: {default})" if default else "")
        parser.add_argument(
            "--out", type=Path, metavar=metavar, default=default, required=not default, help=described
        )
        _overwrite(parser)

    return add


def _overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace earlier results, but never an input"
    )


def _release(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=_whole(1), metavar="N", help="rows in a fully synthetic copy")
    parser.add_argument("--format", type=str.lower, choices=FORMATS, help="default: the input's")


def _compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keys", **_COLUMNS, help="what an intruder knows (default: the kept columns)")
    _groups(parser)
    parser.add_argument("--no-holdout", action="store_true", help="skip the refit on half of the rows")


def _groups(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--groups", type=_whole(0), metavar="N", help="groups of a numeric target (default: 10; 0 is exact)"
    )


def _evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="ORIGINAL", help="the real table")
    add(
        "synthetic",
        type=Path,
        nargs="+",
        metavar="SYNTHETIC",
        help="copies of one release, or release folders",
    )
    add("--keys", **_COLUMNS, help="what an intruder knows")
    add("--target", **_COLUMNS, help="the sensitive columns")
    add("--holdout", type=Path, metavar="FILE", help="real rows that were left out of the fit")
    _groups(parser)
    add("--json", action="store_true", help="print every measure as JSON")
    _report(parser)


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="HTML", help="also write a report, which is confidential")
    _overwrite(parser)


def _sample(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fit", type=Path, metavar="FIT", help="a file that 'bayessynth fit' saved")
    parser.add_argument(
        "--given", type=Path, metavar="FILE", help="the kept columns of other rows to draw for"
    )
    _raw(parser, "consent to a release from a raw fit, which can expose real values")


def _diagnose(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fit", type=Path, metavar="FIT", help="a file that 'bayessynth fit' saved")
    parser.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="the real table, for checks beyond convergence"
    )
    _report(parser)


def _study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="TOML", help="the study's design")
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="where it keeps its runs and resumes (default: NAME-results)")
    add("--workers", type=_whole(1), metavar="N", help="local processes (default: one for each core)")
    _scheduler(parser)


def _scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the fits on this Dask cluster")


def _whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"needs a whole number from {least} up, not {text!r}")
        return int(text)

    return parse


def _pair(text: str) -> tuple[str, str]:
    name, equals, kind = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write it as in activity=code, not {text!r}")
    return name, kind

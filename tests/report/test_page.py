"""The report as a reader meets it: in a browser, offline, with hostile text in the data."""

import re
import shutil
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayessynth as bs
from bayessynth.evaluation import Holdout, random_half
from bayessynth.report import evaluation_figures

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = "<img src=x onerror=console.error(1)>"
FORMULA = r"$\nosuch{$ 收入"
TARGET = f"pajamos {FORMULA} <b>"
KEYS = [SCRIPT, "employees"]
NAMES = (f"_{FORMULA}", IMAGE)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def firms():
    table = bs.example_firms()[:600]
    levels = np.array([IMAGE, FORMULA, "{{ 7 * 191 }}", "Ž" * 300])[pd.factorize(table.activity)[0] % 4]
    return pd.DataFrame({SCRIPT: levels, "employees": table.employees, TARGET: table.revenue})


@pytest.fixture(scope="module")
def fits(firms):
    methods = bs.Gamlss(), bs.Cart(raw=True)
    return {
        name: bs.fit(firms, {TARGET: each}, keep=KEYS, seed=1)
        for name, each in zip(NAMES, methods, strict=True)
    }


@pytest.fixture(scope="module")
def result(firms, fits):
    inside = random_half(len(firms), 0)
    half = bs.fit(firms[inside], {TARGET: bs.Cart(raw=True)}, keep=KEYS, seed=1)
    holdout = {IMAGE: Holdout(firms, inside, half.sample(3, seed=1, given=firms[KEYS]))}
    copies = {name: fit.sample(3, seed=2) for name, fit in fits.items()}
    return bs.evaluate(firms, copies, keys=KEYS, target=TARGET, holdout=holdout)


@pytest.fixture(scope="module")
def report(result, fits, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    bs.write_report(path, result, fits, source=SCRIPT)
    return path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("Chromium is not installed")
        opened = playwright.chromium.launch(executable_path=program)
        yield opened
        opened.close()


def headings(path):
    return re.findall(r'<section id="part-\d+">\s*<h2>(.*?)</h2>', path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("width", [1280, 390])
def test_in_a_browser(browser, report, width):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    errors, requests = [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(
        "document.images.length >= 4 && [...document.images].every(each => each.naturalWidth)"
    )
    assert page.title().startswith("Confidential")
    assert page.locator("script").count() == 0
    text = page.inner_text("body")
    assert all(each in text for each in (SCRIPT, IMAGE, TARGET, "{{ 7 * 191 }}"))
    assert page.locator("article").first.bounding_box()["y"] < 400


def test_folded_tables_are_printed(browser, report):
    page = browser.new_page(offline=True)
    page.goto(report.as_uri())
    table = page.locator("details table").first
    assert not table.evaluate("each => each.checkVisibility()")
    page.emulate_media(media="print")
    assert table.evaluate("each => each.checkVisibility()")


def test_the_order_of_the_page_and_its_verdicts(report):
    assert headings(report) == [
        *("Sign-off", "Comparison", "Distributions", "Domains", "Risk and controls", "Risk per record"),
        *("Model", "Diagnostics", "Provenance"),
    ]
    first_screen = report.read_text(encoding="utf-8").split("<section")[0]
    assert "Do not release: it gives too much away" in first_screen
    assert "Fit to release" not in first_screen  # the GAMLSS has no holdout
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


def test_a_report_on_a_fit_alone(fits, tmp_path):
    fits[NAMES[0]].save(tmp_path / "fit")
    bs.write_report(tmp_path / "report.html", None, bs.load(tmp_path / "fit"))
    assert headings(tmp_path / "report.html") == ["Model", "Provenance"]
    assert "~ ST3(μ, σ, ν, τ)" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_figures_and_results_in_a_notebook(result):
    figures = evaluation_figures(result)
    assert figures["Distribution"]._repr_png_().startswith(b"\x89PNG")
    mean = figures["Utility and risk"].axes[0].lines[1].get_xydata()[0]
    assert mean == pytest.approx([result.risk.near.iloc[0], result.utility.KS.iloc[0]])
    assert "&lt;img" in result._repr_html_()
    assert "<img" not in result._repr_html_()


def test_several_targets_of_mixed_kinds_and_designs(tmp_path):
    table = bs.example_firms()[:300]
    wild = table.assign(
        revenue_m01=table.revenue_m01 * np.where(table.index == 3, 1e250, 1), revenue_m02=np.nan
    )
    named = {"full": [table.sample(200, random_state=seed) for seed in (0, 1)], "wild": [wild, table]}
    targets = ["legal_form", "revenue_m01", "revenue_m02", "employees"]
    result = bs.evaluate(table, named, keys="activity", target=targets, rules=["revenue_m01 >= 0"])
    bs.write_report(tmp_path / "report.html", result)
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(each in text for each in ("worst target", "Change from one period", "break a rule"))
    assert not re.search(r">(nan|None|&lt;NA&gt;)\b", text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None,), "needs an evaluation"),
        (({},), "what bs.evaluate returns"),
        ((None, {"a": 1}), "what bs.fit"),
    ],
)
def test_mistakes(arguments, message, tmp_path):
    with pytest.raises(bs.BayessynthError, match=message):
        bs.write_report(tmp_path / "report.html", *arguments)

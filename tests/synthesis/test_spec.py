import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayessynth as bs
from bayessynth.rules import parse_rules
from bayessynth.synthesis.files.spec import Spec, read_spec
from bayessynth.synthesis.files.starter import find_sums, starter_spec

MODELS = Path(__file__).parents[2] / "models"
KEEP = ["activity", "legal_form", "employees"]
N = 300


@pytest.fixture(scope="module")
def firms():
    return bs.example_firms().head(N)


@pytest.fixture
def spec_of(tmp_path):
    def read(text):
        (tmp_path / "spec.toml").write_text(text, encoding="utf-8-sig")
        return read_spec(tmp_path / "spec.toml")

    return read


def accounts():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"activity": rng.choice(list("ABC"), N), "employees": rng.poisson(3, N)})
    for name, size in {"sales": 9, "other_income": 6, "wages": 7, "materials": 8}.items():
        table[name] = np.round(rng.lognormal(size, 0.7, N) * (1 + table.employees))
    table["wages"] *= table.employees > 0
    table["exports"] = np.round(table.sales * rng.random(N) * (rng.random(N) < 0.4))
    return table.eval("revenue = sales + other_income\ncosts = wages + materials\nprofit = revenue - costs")


def survey():
    rng = np.random.default_rng(0)
    employed = rng.random(N) < 0.6
    return pd.DataFrame(
        {
            "region": rng.choice(["north", "south"], N),
            "sex": rng.choice(["F", "M"], N),
            "weight": rng.uniform(50, 200, N).round(1),
            "age": rng.integers(18, 80, N),
            "employed": np.where(employed, "yes", "no"),
            "hours": employed * rng.integers(10, 50, N),
            "income": np.where(rng.random(N) < 0.1, -8, rng.lognormal(7 + employed, 0.5).round()),
        }
    )


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_model_makes_a_release_that_can_be_scored(path, firms):
    spec = read_spec(path)
    special = {"accounts": accounts(), "weighted_survey": survey(), "monthly_panel": firms}
    table = special.get(path.stem, firms[[*KEEP, "revenue"]])
    flags = {} if spec.columns else {"target": ["revenue"], "keep": KEEP}
    assert spec.fit_arguments(table, **flags)["methods"]
    # CART stands in for the GAMLSS, which has its own tests and would take most of the time.
    arguments = spec.fit_arguments(table, **flags, method="cart")
    (copy,) = bs.synthesize(table, **arguments, seed=1)
    assert set(copy) == {*arguments["keep"], *arguments["methods"]}
    assert not any(rule.broken(copy).any() for rule in parse_rules(spec.rules, table.columns))
    assert (
        bs.evaluate(table, {"copy": copy}, **spec.evaluate_arguments(table, arguments)).utility.KS.max() < 0.2
    )


def test_the_papers_specs_give_the_papers_settings(firms):
    def methods(name):
        return read_spec(MODELS / name).fit_arguments(firms, target=["legal_form", "revenue"])["methods"]

    assert methods("paper_gamlss.toml")["revenue"] == bs.Gamlss(raw=True, transform="log", nonpositive="drop")
    assert isinstance(methods("paper_gamlss.toml")["legal_form"], bs.Cart)
    assert set(methods("paper_cart.toml").values()) == {bs.Cart(raw=True)}


def test_a_spec_says_everything_that_fit_takes(firms):
    arguments = Spec(by="activity").fit_arguments(firms, target=["revenue"])
    assert {*arguments, "table", "seed", "executor"} == set(inspect.signature(bs.fit).parameters)
    assert arguments["methods"] == {"revenue": bs.Gamlss()}


LAYERED = """
keep = ["activity", "EMPLOYEES"]
leave_out = "revenue_m1*"
[defaults]
calibrate = false
[columns.revenue]
mu = "log(employees)"
priors.mu."log(employees)" = [1, 0.1]
[columns.revenue_m02]
min_leaf = 20
[columns."*"]
calibrate = true
"""


def test_own_settings_beat_globs_which_beat_defaults(spec_of, firms):
    methods = spec_of(LAYERED.replace("min_leaf = 20", "min_leaf = 20\ncalibrate = false")).fit_arguments(
        firms
    )
    methods = methods["methods"]
    assert list(methods)[:4] == ["revenue", "revenue_m02", "legal_form", "revenue_m01"]
    assert "revenue_m10" not in methods
    assert methods["revenue"] == bs.Gamlss(mu="log(employees)", priors={"mu": {"log(employees)": (1, 0.1)}})
    assert methods["revenue_m02"] == bs.Cart(min_leaf=20, calibrate=False)
    assert (methods["legal_form"], methods["revenue_m01"]) == (bs.Cart(), bs.Gamlss())


def test_flags_override_the_spec(spec_of, firms):
    spec = spec_of(LAYERED)
    arguments = spec.fit_arguments(firms, target=["employees", "revenue_m02"])
    assert (arguments["keep"], list(arguments["methods"])) == (["activity"], ["employees", "revenue_m02"])
    assert arguments["methods"]["revenue_m02"].min_leaf == 20
    arguments = spec.fit_arguments(firms, keep=["revenue"], method="gamlss")
    assert (arguments["keep"], "revenue" in arguments["methods"]) == (["revenue"], False)
    assert (arguments["methods"]["revenue_m02"], arguments["methods"]["activity"]) == (bs.Gamlss(), bs.Cart())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kep = []", "Unknown key 'kep'. Did you mean 'keep'"),
        ("keep = [1]", "keep.0: .*string"),
        ("keep = ['activty']\n[columns.revenue]", "keep: .*Did you mean 'activity'"),
        ("sweeps = 0", "sweeps: .*1"),
        ("m = '5'", "m: .*integer"),
        ("keep = [", "not valid TOML"),
        ("[file]\nshet = 'a'", "file: .*Did you mean 'sheet'"),
        ("[kinds]\nrevenue = 'money'", "kinds.revenue: Unknown kind"),
        ("[thresholds]\nks = 'low'", "thresholds.ks"),
        ("[columns.revenu]", "columns: .*Did you mean 'revenue'"),
        ("[columns.revenue]\nmethod = 'os.system'", "columns.revenue.method: Unknown method"),
        ("[columns.revenue]\nmethod = ['cart']", "columns.revenue.method"),
        ("[columns.revenue]\nfamly = 'ST3'", "columns.revenue: .*Did you mean 'family'"),
        ("[columns.revenue]\nraw = 'no'", "columns.revenue.raw: .*boolean"),
        ("[columns.revenue]\nmu = 's(employees'", "columns.revenue: "),
        ("[columns.revenue]\nmethod = 'cart'\nmu = '1'", "columns.revenue: Unknown cart setting 'mu'"),
        ("[columns.revenue]\nmin_leaf = 9\nmu = '1'", "columns.revenue: .*mix"),
        ("[columns.activity]\nmethod = 'gamlss'", "columns.activity: a GAMLSS cannot"),
        ("[columns.NET.PROFIT]", "Quote a name that has dots"),
        ("[defaults]\ntransform = 'lg'", "defaults: .*Did you mean 'log'"),
        ("", "Name a column"),
    ],
)
def test_mistakes_name_their_key(spec_of, firms, text, message):
    with pytest.raises(bs.BayessynthError, match=message):
        spec_of(text).fit_arguments(firms)


def test_sums_are_found_despite_faulty_rows_and_only_where_they_exist(firms):
    table = accounts().drop(columns="activity").rename(columns={"other_income": "other income"})
    table.loc[:8, "revenue"] *= 1000
    found = find_sums(table.drop(columns="profit"))
    assert found == {"costs = wages + materials": 1.0, "revenue = sales + `other income`": 0.97}
    assert len(find_sums(table)) == 3
    assert not find_sums(firms.filter(like="revenue_m"))
    assert not find_sums(pd.DataFrame(np.random.default_rng(0).integers(0, 3, (N, 30))).add_prefix("q"))


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("eia.csv", "TOTREVENUE = RESREVENUE + COMREVENUE + INDREVENUE + OTHREVENUE"),
        ("casc_census.csv", "PTOTVAL = POTHVAL + PEARNVAL"),
    ],
)
def test_known_sums_of_real_tables_are_suggested(real_table, name, rule):
    assert f'"{rule}"' in starter_spec(real_table(name))


def test_a_starter_loads_and_runs_whatever_the_names(spec_of):
    odd = {"activity": 'veikla "ž"\n[x]', "wages": "if", "materials": "a.b [EUR]"}
    table = accounts().rename(columns=odd).assign(firm_id=np.arange(N), empty=np.nan)
    spec = spec_of(starter_spec(table))
    assert (spec.keep, spec.leave_out, len(spec.rules)) == ([], ["firm_id", "empty"], 3)
    (copy,) = bs.synthesize(table, **spec.fit_arguments(table, method="cart"), seed=1)
    assert list(copy) == list(table)[:-2]
    assert (copy.profit == copy.revenue - copy["if"] - copy["a.b [EUR]"]).all()


def test_a_starter_releases_no_real_firm_code_of_a_long_panel(spec_of):
    rng = np.random.default_rng(0)
    codes = np.repeat(rng.choice(9000, 150, replace=False) + 410_000, 3)
    table = pd.DataFrame(
        {"fcode": codes, "sales": rng.lognormal(9, 1, 450), "year": [2021, 2022, 2023] * 150}
    )
    text = starter_spec(table)
    assert spec_of(text).leave_out == ["fcode"]

    panel = spec_of(text.replace("# unit", "unit").replace("# period", "period"))
    (copy,) = bs.synthesize(table, **panel.fit_arguments(table, method="cart"), seed=1)
    assert copy.groupby("fcode").year.nunique().tolist() == [3] * 150
    assert not copy.fcode.isin(codes).any()

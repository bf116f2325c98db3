import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bayessynth import BayessynthError
from bayessynth.table import MAX_COLUMNS, example_firms, infer_kinds, read_table

CLEAN = """įmonė,veikla,miestas,šalis,įkurta,darbuotojai,pajamos
1,0111,Šiauliai,LT,2020-01-15,3,1234.50
2,62.10,Vilnius,NA,2019-03-02,12,-250.75
3,62.1,Panevėžys,LT,2018-11-30,1500,1234567.89
4,0111,Kėdainiai,LV,2021-07-04,7,
"""
EXPECTED = pd.DataFrame(
    {
        "įmonė": [1, 2, 3, 4],
        "veikla": ["0111", "62.10", "62.1", "0111"],
        "miestas": ["Šiauliai", "Vilnius", "Panevėžys", "Kėdainiai"],
        "šalis": ["LT", "NA", "LT", "LV"],
        "įkurta": pd.to_datetime(["2020-01-15", "2019-03-02", "2018-11-30", "2021-07-04"]),
        "darbuotojai": [3, 12, 1500, 7],
        "pajamos": [1234.5, -250.75, 1234567.89, np.nan],
    }
).astype({"įmonė": str})
SEMICOLONS = CLEAN.replace(",", ";")


def respell(text, old, new):
    for one, other in zip(old, new, strict=True):
        text = text.replace(one, other)
    return text


def amounts(text, *spellings):
    return respell(text, ["1234.50", "-250.75", "1234567.89", "1500"], spellings)


def dates(spelling):
    days = EXPECTED["įkurta"].dt
    return respell(SEMICOLONS, days.strftime("%Y-%m-%d"), days.strftime(spelling))


FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal comma": amounts(SEMICOLONS, "1234,5", "-250,75", "1234567,89", "1500"),
    "thousands points": amounts(SEMICOLONS, "1.234,5", "-250,75", "1.234.567,89", "1.500"),
    "thousands spaces": amounts(SEMICOLONS, "1 234,5", "−250,75", "1\u00a0234\u00a0567,89", "1 500"),
    "thousands commas": amounts(CLEAN, '"1,234.5"', "(250.75)", '"1,234,567.89"', '"1,500"'),
    "currency": amounts(CLEAN, "1234.5 €", "250.75- €", "1234567.89 €", "1500.0"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1257": SEMICOLONS.encode("cp1257"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed letters": unicodedata.normalize("NFD", CLEAN),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Įmonių pajamos, 2023\n\n" + SEMICOLONS,
    "padded title": "Įmonių pajamos;;;;;;\nData;2024-01-05;;;;;\n;;;;;;\n" + SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("\n2", "\n\n  \n,,,,,,\n2") + "\n,,\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("Vilnius", '"Vilnius"'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "missing as a word": CLEAN.replace(",7,", ",7,n/a"),
    **{each: dates(each) for each in ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y.%m.%d", "%d %b %Y")},
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_an_office_file_reads_like_a_clean_one(read, form):
    assert_frame_equal(read(FORMS[form]), EXPECTED)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n62.10\n62.1\n47.11\n", ["62.10", "62.1", "47.11"]),
        ("x;y\n62.01;1,5\n47.11;2\n", ["62.01", "47.11"]),
        ("activity\n471100\n620100\n", ["471100", "620100"]),
        ("country,y\nNA,1\nNA,2\n", ["NA", "NA"]),
        ("x\n0\n1\n3+\n1\n3+\n", ["0", "1", "3+", "1", "3+"]),
        ("pajamos\n1,5\n2,25\n", [1.5, 2.25]),
        ("x;y\n12,5%;1\n7 %;2\n", [12.5, 7]),
        ("revenue\n000120\n004500\n", [120, 4500]),
        ("x,y\n1.234,1\n2.345,2\n", [1.234, 2.345]),
        ("x;y\n1,234;1\n2,345;2\n", [1.234, 2.345]),
        ("x;y\n12.500;1\n950;2\n", [12500, 950]),
        ("x,y\n9007199254740993,1\n,2\n", [9007199254740993, pd.NA]),
        ("x\n123456789012345678901234\n5\n", ["123456789012345678901234", "5"]),
        ("firm,2022,2023\nA,1,2\nB,3,4\n", ["A", "B"]),
        ('"","x"\n"a",2\n"b",3\n', ["a", "b"]),
    ],
)
def test_first_column(read, text, values):
    assert read(text).iloc[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("Vilnius", "Vilnius, LT"), "Row 3 has 8 fields, but the header has 7"),
        ("Title\n\n" + CLEAN.replace(",7,", ",7"), "Row 7 has 6 fields"),
        ("a,b\n1,2,5\n3,4,5\n6,7,5\n", "Row 2 has 3 fields"),
        (CLEAN.replace("\n2", "\n\n \n2").replace("-250.75", "apie 250"), "Row 5, column 'pajamos': 'apie"),
        (CLEAN.replace(",12,", ",many,"), "Row 3, column 'darbuotojai': 'many' is not a number"),
        (CLEAN.replace("-250.75", "inf"), "Row 3, column 'pajamos': 'inf' is infinite"),
        (CLEAN.replace("-250.75", "1e999"), "Row 3, column 'pajamos': 'inf' is infinite"),
        (SEMICOLONS.replace("-250.75", "-250,75"), "Row 3, .* not a number with a decimal point"),
        (CLEAN.replace("šalis", "miestas"), "Row 1: columns 3 and 4 are both named 'miestas'"),
        (CLEAN.replace("šalis", ""), "Row 1, column 4: the column has values but no name"),
        (CLEAN.replace("2019-03-02", "2019-02-30"), "Row 3, column 'įkurta': '2019-02-30' is not a date"),
        (CLEAN.split("\n", 1)[1], "Row 1 holds values"),
        (CLEAN + "Iš viso,,,,,1522,1235551.64\n", "Row 6, .* marks a total"),
        (CLEAN + "Šaltinis: tyrimas,,,,,,\n", "Row 6, .* is a footnote"),
        (CLEAN + ",,,,,,\nFigures are provisional,,,,,,\n2024,,,,,,\n", "Row 7, .* is a footnote"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Row 3, column 2: a quote opens and never closes"),
        ("a;b\n1.234;x\n5.678;y\n", "Row 2, column 'a'.* is ambiguous.*--decimal"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "Row 2, column 'a'.* is ambiguous.*--date-format"),
        ("a,,c\nx,y,z\nu,v,w\n", "Row 1, column 2: the column has values but no name"),
        (
            "sales\n" + "".join(f"{each} Lt\n" for each in range(1, 20)),
            "Row 2, column 'sales'.* not a number",
        ),
        ("a,b\n", "no rows"),
        ("", "empty"),
        (bytes(range(256)) * 4, "not a text file"),
        (",".join(f"c{number}" for number in range(MAX_COLUMNS + 1)), "the limit is 5,000"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(BayessynthError, match=message):
        read(content)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".dta", ".sav", ".sas7bdat", ".xpt"])
def test_a_damaged_file_is_refused(read, suffix):
    with pytest.raises(BayessynthError, match=f"table{suffix}: Cannot read it"):
        read(b"not what it claims", "table" + suffix)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(BayessynthError, match="No such file"):
        read_table(tmp_path / "none.csv")


def test_options_settle_what_a_file_leaves_open(read):
    text = "a;b;c;d\n1.234;01/02/2024;007;20240131\n5.678;03/04/2024;012;20240229\n"
    table = read(text, decimal="comma", date_format="%d/%m/%Y", kinds={"C": "amount", "d": "date"})
    assert table.iloc[0].tolist() == [1234, pd.Timestamp("2024-02-01"), 7, pd.Timestamp("2024-01-31")]
    assert infer_kinds(table)["c"] == "amount"
    assert read("a\n1.50\n2.25\n", kinds={"a": "code"}).a.tolist() == ["1.50", "2.25"]
    assert read("forma\nIĮ\n".encode("cp775"), encoding="cp775").forma[0] == "IĮ"


def test_a_workbook_with_a_cover_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Duomenys")
    rows = EXPECTED.astype(object).where(EXPECTED.notna(), None).to_numpy().tolist()
    rows[1][-1] = " -250.75 "  # a number typed as text
    for row in [["Įmonės"], [], list(EXPECTED), *rows[:2], [], *rows[2:]]:
        sheet.append([None, *row])
    book.save(tmp_path / "book.xlsx")
    assert_frame_equal(read_table(tmp_path / "book.xlsx"), EXPECTED)

    sheet["H7"] = "nėra"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(BayessynthError, match="Row 7, column 'pajamos': 'nėra'"):
        read_table(tmp_path / "book.xlsx")
    sheet["H7"] = "#DIV/0!"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(BayessynthError, match="Row 7, column 'pajamos': '#DIV/0!'"):
        read_table(tmp_path / "book.xlsx")
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(BayessynthError, match="Row 4, column 3: a cell is merged"):
        read_table(tmp_path / "book.xlsx")
    with pytest.raises(BayessynthError, match="Did you mean 'Duomenys'"):
        read_table(tmp_path / "book.xlsx", sheet="duomenis")


@pytest.mark.parametrize(
    ("usual", "late", "value"),
    [
        ("1,5", "1.234,5", 1234.5),
        ("15", "2,5", 2.5),
        ("1.5", "1 234.5", 1234.5),
        ("15", "2.5", 2.5),
        ("15", "7", 7),
    ],
)
def test_a_spelling_that_first_shows_far_down(read, usual, late, value):
    table = read("sales;y\n" + f"{usual};a\n" * 1500 + f"{late};a\n")
    assert table.sales.iloc[[0, -1]].tolist() == [float(usual.replace(",", ".")), value]


def test_few_lithuanian_letters_are_enough(read):
    firms = example_firms()
    assert_frame_equal(read(firms.to_csv(index=False, sep=";").encode("cp1257")), firms)


def test_a_last_firm_that_gave_no_answers_is_no_footnote(tmp_path):
    (tmp_path / "firms.csv").write_text("name,sales\nFirst Ltd,10\nSecond Ltd,20\nThird Ltd,\n")
    assert read_table(tmp_path / "firms.csv").name.tolist() == ["First Ltd", "Second Ltd", "Third Ltd"]

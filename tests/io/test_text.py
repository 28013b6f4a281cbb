"""Text tables, as people really save them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayesdict.io import read_dataset
from tests.io.samples import BODY, CELLS, CSV, HEADER, LINES, X, assert_clean, csv_of

EUROPEAN = CSV.replace(",", ";").replace(".", ",")
TABS = CSV.replace(",", "\t")
SAME_AS_CLEAN = {
    "clean": CSV,
    "tabs": TABS,
    "doubled tabs": TABS.replace("\t71", "\t\t71"),
    "doubled and trailing tabs": TABS.replace("\t71", "\t\t71").replace("\n", "\t\n"),
    "aligned": "  " + CSV.replace(",", "   ").replace("\n", " \n  "),
    "markdown": "".join(
        f"| {line.strip().replace(',', ' | ')} |\n" for line in [HEADER, "---,---,---,---", *LINES]
    ),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\u00a0234,5"),
    "thousands commas": CSV.replace("1234.5", '"1,234.5"'),
    "minus sign": CSV.replace("-", "−"),
    "accountant's minus": CSV.replace("-1.8", "(1.8)"),
    "sep line": "sep=:\n" + CSV.replace(",", ":"),
    "padded quotes": CSV.replace(",71,", ', "71" ,'),
    "bom and crlf": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CSV.replace("\n", "\r"),
    "utf-16": TABS.encode("utf-16"),
    "utf-16 with no mark": CSV.encode("utf-16-be"),
    "utf-32": CSV.encode("utf-32"),
    "title": "Trial results, spring\n\n" + CSV,
    "padded metadata": "Trial,,,\nRows:,6,,\nBy:,Ann,,\n,,,\n" + CSV,
    "group names": "body,body,life,\n" + CSV,
    "units": HEADER + "m,kg,years,\n" + BODY,
    "Orange's types and roles": HEADER + "continuous,continuous,continuous,a b\n,,,class\n" + BODY,
    "Orange's initials": HEADER + "c,c,c,d\n,,,c\n" + BODY,
    "comments": "# made, by, hand\n" + CSV.replace("1.5,", "# checked\n1.5,"),
    "commented header": "# " + CSV.replace(",", " "),
    "blank rows": "\n" + CSV.replace("b\n", "b\n \n,,,\n"),
    "repeated header": HEADER + "".join(LINES[:3]) + HEADER + "".join(LINES[3:]),
    "totals and footnote": CSV + "Total,1601,240,\nMean,266.8,40,\n\nSource: the clinic\n",
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "R's row names": HEADER + "".join(f'"{i + 3}",{line}' for i, line in enumerate(LINES)),
    "pandas' index": "," + HEADER + "".join(f"{i * i % 7},{line}" for i, line in enumerate(LINES)),
    "samples in columns": "".join(",".join(map(str, r)) + "\n" for r in zip(*CELLS, strict=True)),
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_a_variant_gives_the_clean_result(read, variant):
    assert_clean(read(SAME_AS_CLEAN[variant]))


@pytest.mark.parametrize("above", ["", "Trial results\n", "# a comment\n"])
def test_no_header(read, above):
    assert_clean(read(above + BODY), names=None)


@pytest.mark.parametrize("names", ["0,1,2,3", "2019,2020,2021,class", "9400,9410,9420,kind"])
def test_a_header_of_numbers_is_not_a_sample(read, names):
    assert_clean(read(names + "\n" + BODY), names=names.split(",")[:3])


def test_a_first_sample_that_happens_to_rise_is_kept(read):
    assert read("1,2,3,a\n3,1,5,b\n2,2,1,a\n").X[0].tolist() == [1, 2, 3]


def test_a_row_that_may_be_a_header_needs_the_flag(read):
    text = "10,20,30,40,50\n12,3,55,7,61\n4,28,9,47,2\n"
    with pytest.raises(ValueError, match=r"line 1 may be names or data.*--header 1"):
        read(text, label=False)
    assert len(read(text, label=False, header=0).X) == 3
    assert read(text, label=False, header=1).feature_names == ["10", "20", "30", "40", "50"]


@pytest.mark.parametrize("header", [True, False])
def test_rows_that_are_mostly_missing_are_data(read, rng, header):
    values = np.where(rng.random((40, 10)) < 0.8, np.nan, rng.normal(size=(40, 10)))
    text = csv_of(header, **{f"v{j}": values[:, j] for j in range(10)}, label=["a", "b"] * 20)
    data = read(text.replace("nan", ""))
    assert_array_equal(data.X, values)


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "?", "NaN", "null", "#DIV/0!", "-", "None"])
def test_spellings_of_missing(read, mark):
    data = read(CSV.replace("71", mark))
    assert_array_equal(data.X, np.where(X == 71, np.nan, X))
    assert "1 missing value" in data.summary


def test_the_callers_own_missing_values(read):
    data = read(CSV.replace("71", "-999.0").replace("28", "lost"), missing=["-999", "lost"])
    assert np.argwhere(np.isnan(data.X)).tolist() == [[1, 1], [2, 2]]


def test_units_and_yes_or_no(read):
    text = csv_of(p=["5%", "7.5%"], q=["$3", "-$4"], r=["2 kg", "3kg"], s=["Yes", "no"])
    assert read(text, label=False).X.tolist() == [[5, 3, 2, 1], [7.5, -4, 3, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("71", "about 71"), r"line 3, column 'weight' holds 'about 71'.*--missing"),
        (CSV.replace("71", "about 71").replace("90", "over 90"), "holds 'about 71'"),
        (CSV.replace("71", "7O"), "holds '7O'"),
        (CSV.replace("71", "71 g"), "line 3, column 'weight' holds '71 g'"),
        (CSV.replace("71", "7_1"), "holds '7_1'"),
        (CSV.replace("71", "7²"), "holds '7²'"),
        (CSV.replace("71", '"7,1"'), "holds '7,1'"),
        (CSV.replace("71", "1e999"), "line 3, column 'weight' holds '1e999', which is not finite"),
        (BODY.replace("1234.5", "x"), "line 1, column 2 holds 'x'"),
        (CSV.replace("71,", ""), "line 3 the row has 3 cells where the table has 4"),
        (CSV.replace("71,", "7,1,"), "line 3 the row has 5 cells"),
        (CSV.replace("71,", "7,1,").replace("\n", ",\n"), "line 3 the row has 6 cells"),
        (CSV[:-9], "line 7 the row has 2 cells"),
        (BODY[12:], "line 1 the row has 2 cells"),
        (CSV.replace(",b\n", ',"b\n', 1), "Line 3 has a stray quote"),
        ("height,class\n" + BODY, "line 1 there are 2 names, over rows of 4 cells"),
        (CSV.replace("age,", ""), "line 1 there are 3 names"),
        (HEADER, "no rows of data"),
        (" \n", "empty"),
        (b"Rar!" + bytes(99), "Unpack it first"),
        (pickle.dumps(CELLS), "pickle"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), r"old \.xls"),
        (bytes(range(256)), "neither text nor"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(("mark", "as_point", "as_comma"), [(",", 1234, 1.234), (".", 1.234, 1234)])
def test_a_mark_that_proves_nothing_needs_the_flag(read, mark, as_point, as_comma):
    text = f"p;q\n1{mark}234;5\n987;6\n"
    with pytest.raises(ValueError, match="--decimal"):
        read(text, label=False)
    assert read(text, label=False, decimal=".").X[0, 0] == as_point
    assert read(text, label=False, decimal=",").X[0, 0] == as_comma
    assert read(text + "1;2,5\n", label=False).X[0, 0] == as_comma


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "UTF-8"),
        ("cp1252", "Windows-1252"),
        ("utf-16", "UTF-16"),
        ("utf-16-le", "UTF-16-LE"),
    ],
)
def test_the_encoding_is_found_and_named(read, encoding, name):
    data = read(CSV.replace("height", "Größe").encode(encoding))
    assert data.feature_names[0] == "Größe"
    assert f"read as {name} (--encoding)" in data.summary


@pytest.mark.parametrize("name", ["price €", "≥5", "Δt", "été"])
def test_utf8_full_of_symbols_is_still_utf8(read, name):
    assert read(f"p\tlabel\n1\t{name}\n2\t{name}\n5\t{name}\n").y.tolist() == [name] * 3


def test_another_encoding_needs_the_flag(read):
    russian = CSV.replace("height", "рост").encode("cp1251")
    assert "read as Windows-1252 (--encoding)" in read(russian).summary
    assert read(russian, encoding="cp1251").feature_names[0] == "рост"
    with pytest.raises(ValueError, match=r"not in UTF-8.*--encoding"):
        read(russian, encoding="utf-8")


def test_a_column_with_the_other_decimal_mark_is_not_empty(read):
    with pytest.raises(ValueError, match="column 'q' holds '1,5'"):
        read("p;q\n0.5;1,5\n2.5;3,5\n", label=False, decimal=".")


def test_samples_in_columns_with_no_names(read):
    text = "\n".join(" ".join(map(str, row)) for row in [*X.T, [1, 2, 1, 2, 2, 1]])
    assert_clean(read(text, samples="columns"), names=None, y=[1, 2, 1, 2, 2, 1])


def test_dashes_for_units_are_no_sample_without_a_label_either(read):
    assert_array_equal(read(HEADER + "-,-,-,\n" + BODY, label=False).X, X)


def test_letters_that_resemble_oranges_header_stay_data(read):
    data = read("first,second,label\nc,t,c\nc,c,c\na,g,t\n", include=["first", "second"])
    assert data.y.tolist() == ["c", "c", "t"]


def test_a_person_named_max_is_not_a_total(read):
    text = csv_of(name=["Ann", "Bo", "Max"], p=[0.5, 1.5, 2.5], label=["a", "b", "a"])
    assert read(text).ids.tolist() == ["Ann", "Bo", "Max"]


def test_a_class_named_average_is_not_a_total(read):
    text = csv_of(label=["average", "good", "average"], p=[0.5, 1.5, 2.5])
    assert read(text).y.tolist() == ["average", "good", "average"]


@pytest.mark.parametrize(
    "option",
    [{"samples": "up"}, {"decimal": ";"}, {"header": 99}, {"separator": "ab"}, {"encoding": "x"}],
    ids=str,
)
def test_a_bad_option_is_named(read, option):
    with pytest.raises(ValueError, match=f"--{next(iter(option))}"):
        read(CSV, **option)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_dataset(tmp_path / "absent.csv")
    with pytest.raises(OSError, match="folder"):
        read_dataset(tmp_path)


def test_a_doubled_quote_does_not_end_its_cell(read):
    data = read('x;label\n0.5;"5"" ;pipe" \n1.5;"bolt" \n')
    assert data.y.tolist() == ['5" ;pipe', "bolt"]

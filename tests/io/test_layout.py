"""No line is lost unsaid, and where the layout is in doubt the flag that is named works."""

import numpy as np
import pytest

from tests.io.samples import BODY, CSV, HEADER, LINES, assert_clean, csv_of, model, xlsx

GENES = "gene,s,t,u,v\nclass,a,b,a,b\nAB1,0.5,1.5,2.5,1\nCD2,2.5,0.5,1.5,3\nEF3,1,1,4,2\n"
PAIRS = "".join(
    f"p{i},{i * 37 % 11},{'ab'[i % 2]},{i * 5 % 7},{'ab'[i % 3 > 0]}\n" for i in range(20)
)


@pytest.fixture(params=["text", "sheet"])
def read_either(read, request):
    def read_sheet(text, **options):
        return read(xlsx(data=[line.split(",") for line in text.splitlines()]), **options)

    return read if request.param == "text" else read_sheet


@pytest.mark.parametrize("name", ["MAX", "Sum", "SD", "Subtotal", "#7"])
def test_a_line_that_is_only_named_like_a_total_or_a_comment_is_data(read_either, name):
    assert read_either(f"{GENES}{name},0.25,7,1,9\n").feature_names[3:] == [name]
    assert read_either(f"id,p,q\nu,1.5,2\nv,3,4\n{name},2,9\n", label=False).ids[-1] == name


@pytest.mark.parametrize("line", ["MAX,2.5,1.5,4,3", "Total,4,3,8,6", "mean,1.33,1,2.7,2"])
def test_a_true_total_is_skipped_and_named(read_either, line):
    data = read_either(f"Genes\n{GENES}{line}\n")
    assert data.feature_names == ["AB1", "CD2", "EF3"]
    assert "skipped lines 1, 7 " in data.summary.replace("rows", "lines")


def test_subtotals_and_a_short_total(read):
    halves = "".join(LINES[:3]), "".join(LINES[3:])
    text = f"{HEADER}{halves[0]}Subtotal,1385.75,104,\n{halves[1]}Subtotal,215.25,136,\nSum,1601\n"
    assert_clean(read(text))


def test_every_skipped_line_is_named(read):
    summary = read("# a\n# b\n" + HEADER + BODY.replace("\n", "\n# c\n") * 2).summary
    assert f"lines 1-2, {', '.join(map(str, range(5, 28, 2)))} (not data)" in summary


def test_numbers_that_are_taken_for_names_are_pointed_out(read):
    assert "took line 1 for the names (--header)" in read("9400,9410,9420,kind\n" + BODY).summary
    assert "--header" not in read(CSV).summary


@pytest.mark.parametrize(
    "above", ["", "Plate 7\n", "run,3,x,3,x\n", "probe,left,mark,right,mark\n"], ids=repr
)
def test_a_header_of_numbers_and_words_is_not_a_sample(read_either, above):
    text, line = above + "probe,1,flag,2,flag\n" + PAIRS, 1 + bool(above)
    with pytest.raises(ValueError, match=f"'flag'.*--header {line} if they are names"):
        read_either(text, label=-1)
    data = read_either(text, label=-1, header=line)
    assert (len(data.y), set(data.y)) == (20, {"a", "b"})


def test_a_rare_class_may_come_first(read):
    columns = {"p": np.arange(23) % 7 / 4, "label": ["rare"] + ["a", "b"] * 11}
    assert len(read(csv_of(**columns)).X) == 23
    assert len(read(csv_of(False, **columns), header=0).X) == 23


def test_a_repeated_gene(read):
    text = GENES + "EF3,5,6,7,8\n"
    names = read(text, label="class").feature_names
    assert names == ["AB1", "CD2", "EF3", "EF3 (2)"]
    assert read(text, label=False, like=model(names)).X[0].tolist() == [0.5, 2.5, 1, 5]
    with pytest.raises(ValueError, match="--samples columns"):
        read(text + "EF3,5,6,7,8\n" * 9, label="class")
    assert read(text + "EF3,5,6,7,8\n" * 9, label="class", samples="columns").X.shape == (4, 13)


def test_a_name_in_the_other_line_of_a_header(read_either):
    text = "Body,,Life,Home\nheight,weight,age,Response\n" + BODY
    with pytest.raises(ValueError, match=r"'Home' is in the skipped \w+ 1.*--header 1"):
        read_either(text, label="Home")
    assert_clean(read_either(text, label="Home", header=1), names=["Body", "column 2", "Life"])


@pytest.mark.parametrize("remark", ["na", "a kinase"])
def test_a_gct_file(read, remark):
    text = f"#1.2\n2,3\nName,Description,s,t,u\ng,{remark},0.5,1,2\nh,{remark},3,4.5,5\n"
    data = read(text.replace(",", "\t"), label=False, samples="columns")
    assert data.X.tolist() == [[0.5, 3], [1, 4.5], [2, 5]]
    assert "skipped lines 1-2" in data.summary


@pytest.mark.parametrize("header", [True, False])
def test_the_only_candidate_is_the_label(read, header):
    data = read(csv_of(header, kind=[1, 2] * 3, p=[0.5, 0.1, 3] * 2, q=[2.5, 0.3, 1] * 2))
    assert (data.y.tolist(), data.X.shape) == ([1, 2] * 3, (6, 2))
    assert "for the label, as no other holds classes (--label)" in data.summary


@pytest.mark.parametrize("names", ["uvwxyz", "uvwxyy"])
def test_nominal_names_are_no_features(read, names):
    header = "@attribute beast {u,v,w,x,y,z}\n@attribute p real\n@attribute class {a,b}\n@data\n"
    data = read(header + csv_of(False, beast=names, p=[0.5, 1.5] * 3, label="ababab"))
    assert data.feature_names == ["p"]


@pytest.mark.parametrize("names", ["1100.0;1102.50", "1100,0;1102,5", "1.1e3;1102.5"])
def test_a_number_is_one_name_however_it_is_spelt(read, names):
    data = read(f"{names}\n1;2\n", label=False, like=model(["1102.5", "1100"]), header=1)
    assert data.X.tolist() == [[2, 1]]


def test_a_models_names_are_found_in_another_spelling(read):
    data = read("1100.0,1102.0\n0.5,2\n", label=False, like=model(["1100", "1102"]))
    assert data.X.tolist() == [[0.5, 2]]


def test_a_sample_that_holds_a_models_names_by_chance_is_kept(read):
    data = read("9,4,6,1\n3,2,1,0\n5,5,2,7\n", label=False, like=model(list("0123")))
    assert len(data.X) == 3


def test_the_flags_named_for_a_table_on_its_side_work(read):
    lines = [line.split(",") for line in ("id,p,class,q,mark\nu,1,x,2,x\n" + PAIRS).splitlines()]
    text = "".join(",".join(column) + "\n" for column in zip(*lines, strict=True))
    with pytest.raises(ValueError, match=r"or else --samples columns --header 1"):
        read(text)
    assert len(read(text, samples="columns", header=1).X) == 21

"""Which columns become the label, the ids and the features."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.io.samples import CSV, assert_clean, csv_of

P = [0.5, 2.5, 1.5, 0.25, 4.5, 3.5] * 2
AB = ["a", "b", "b"] * 4
FLAGS = [1, 0, 0] * 4
NOT_FLAGS = [0, 1, 1] * 4
OTHER = [1, 2] * 6


@pytest.mark.parametrize("key", ["class", " CLASS ", 3, -1, "4", "-1", np.int64(3), ["class"]])
def test_ways_to_name_a_column(read, key):
    assert_clean(read(CSV, label=key))


@pytest.mark.parametrize("key", ["kind", 4, "0", "5", -5])
def test_an_absent_column_lists_those_there_are(read, key):
    with pytest.raises(ValueError, match=r"--label names the column .*'height', 'weight'"):
        read(CSV, label=key)


@pytest.mark.parametrize(
    "columns",
    [
        {"Class Label": AB, "p": P, "status": OTHER},
        {"diagnosis": AB, "p": P, "q": OTHER},
        {"status": AB, "q": OTHER, "p": P},
        {"x": P, "y": OTHER, "kind": AB},
        {"p": P, "kind": AB, "id": range(12)},
        {"p": P, "is_a": FLAGS, "is_b": NOT_FLAGS},
        {"class_a": FLAGS, "class_b": NOT_FLAGS, "p": P},
    ],
    ids=" ".join,
)
def test_the_label_is_found(read, columns):
    data = read(csv_of(**columns))
    assert data.y.tolist() == AB
    assert not any(column in (FLAGS, NOT_FLAGS) for column in data.X.T.tolist())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv_of(label=AB, p=P, target=OTHER), "any of 'label', 'target'"),
        (csv_of(type=AB, p=P, alive=OTHER), "any of 'type', 'alive'"),
        (csv_of(False, kind=AB, p=P, q=OTHER), "any of column 1, column 3"),
        (csv_of(False, kind=FLAGS, p=[0] * 12, q=OTHER), "any of column 1, column 3"),
        (csv_of(kind=FLAGS, pixel1=[0] * 12, pixel2=OTHER), "any of 'kind', 'pixel2'"),
        (csv_of(kind=AB, q=OTHER, p=P), "could hold classes: 'kind', 'q'"),
        (csv_of(q=OTHER, target=np.arange(12) / 8), "line 3, column 'target' holds '0.125'"),
        (csv_of(p=P, u=FLAGS, v=[*NOT_FLAGS[:-1], 0]), "some rows have no 1"),
    ],
    ids=range(8),
)
def test_a_doubtful_label_needs_the_flag(read, text, message):
    with pytest.raises(ValueError, match=f"{message}.*--label|--label.*{message}"):
        read(text)


def test_a_label_found_by_its_place_is_pointed_out(read):
    assert "took the last column" in read(csv_of(p=P, kind=AB)).summary
    assert read(csv_of(False, flag=FLAGS, p=P, q=OTHER)).y.tolist() == OTHER


def test_the_label_cannot_be_the_groups(read):
    with pytest.raises(ValueError, match="both the label and the groups"):
        read(csv_of(label=AB, p=P, q=OTHER), groups="label")


def test_similar_classes_are_pointed_out(read):
    data = read(csv_of(p=P, label=["ill", "ILL", "ill.", "well"] * 3))
    assert data.summary.endswith("similar classes 'ILL', 'ill', 'ill.'")


@pytest.mark.parametrize("classes", [["Na", "K"], ["007", "7"], ["1.1", "1.10"]])
def test_classes_that_look_like_gaps_or_numbers(read, classes):
    assert read(csv_of(p=P, label=classes * 6)).y.tolist() == classes * 6


def test_copies_of_the_label_never_reach_the_features(read):
    data = read(csv_of(p=P, target=FLAGS, species=AB, u=FLAGS, v=NOT_FLAGS), label="species")
    assert data.feature_names == ["p"]
    assert "'target', 'u', 'v' (copy of the label)" in data.summary


def test_one_hot_columns_given_by_name(read):
    text = csv_of(a=FLAGS, b=NOT_FLAGS, p=P, c=FLAGS)
    assert read(text, label=["a", "b"]).y.tolist() == AB
    with pytest.raises(ValueError, match="line 2, more than one of 'a', 'c' is 1"):
        read(text, label=["a", "c"])


@pytest.mark.parametrize(
    "classes", [["none", "mild"], ["-", "+"], ["A", "a"], ["no", "yes"], ["none", "2"], [-1, 1]]
)
def test_classes_are_kept_as_written(read, classes):
    assert read(csv_of(p=P, label=classes * 6)).y.tolist() == classes * 6


def test_unlabelled_rows_are_left_out_and_counted(read):
    data = read(csv_of(id=range(12), p=P, label=[1, "", "NA", *["2.0"] * 9]))
    assert data.y.tolist() == [1] + [2] * 9
    assert data.X[:2, 0].tolist() == [P[0], P[3]]
    assert data.ids[:2].tolist() == ["0", "3"]
    assert "2 samples with no label, the first at line 3" in data.summary


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patientID", [7, 7, 3] * 4),
        ("Sample code number", [7, 7, 3] * 4),
        ("PATNO", [7, 7, 3] * 4),
        ("No.", [5 * i % 61 for i in range(12)]),
        ("Lfd", [5 * i % 12 + 100 for i in range(12)]),
        ("who", [f"s{i}" for i in range(12)]),
        (None, range(1, 13)),
        (None, [i * i for i in range(12)]),
        (None, [842302 + 7919 * (5 * i % 13) for i in range(12)]),
    ],
)
def test_an_id_is_not_a_feature(read, name, values):
    data = read(csv_of(name is not None, **{name or "": values}, p=P, label=AB))
    assert data.X.T.tolist() == [P]
    assert data.ids.tolist() == [str(value) for value in values]
    assert data.id_name == (name or "id")


def test_ids_with_unknown_names(read):
    rising, padded = [i * i for i in range(24)], [f"{i * 37 % 101:04}" for i in range(24)]
    assert read(csv_of(who=rising, p=P * 2, tag=padded, label=AB * 2)).feature_names == ["p"]


def test_what_may_be_an_id_or_a_price_is_used_and_pointed_out(read):
    shuffled = [1000 + i * 37 % 101 for i in range(24)]
    text = csv_of(kunde=shuffled, p=P * 2, label=AB * 2)
    assert read(text).feature_names == ["kunde", "p"]
    assert "used 'kunde', whose integers all differ (--exclude" in read(text).summary
    assert "differ" not in read(text, include="kunde").summary
    assert "differ" not in read(text, exclude="kunde").summary
    assert "differ" not in read(csv_of(p=shuffled, q=shuffled[::-1], label=AB * 2)).summary


def test_commas_part_names_unless_they_are_in_one(read):
    text = csv_of(**{'"p,q"': P}, p=P, q=OTHER, r=P, label=AB)
    assert read(text, features=["p,q", "r, q"]).feature_names == ["p,q", "r", "q"]


@pytest.mark.parametrize(
    ("name", "values"), [("ID", P), ("index", OTHER), ("acid", OTHER), ("age", range(20, 44, 2))]
)
def test_a_measurement_is_not_an_id(read, name, values):
    assert read(csv_of(**{name: values}, p=P, label=AB)).feature_names == [name, "p"]


def test_include_exclude_and_groups(read):
    text = csv_of(id=range(12), sex=["M", "F", ""] * 4, p=P, q=OTHER, site=FLAGS, label=AB)
    data = read(text, include=["id", "sex"], exclude="q", groups="site")
    assert data.feature_names == ["id", "sex=F", "sex=M", "p"]
    assert_array_equal(data.X[:3, 1:3], [[0, 1], [1, 0], [np.nan, np.nan]])
    assert data.groups.tolist() == FLAGS
    assert {name: v.tolist() for name, v in data.others.items()} == {"q": OTHER, "site": FLAGS}
    assert data.summary == (
        "12 samples × 4 features, 2 classes in 'label'; 8 missing values; "
        "one-hot encoded 'sex'; left out 'q' (excluded), 'site' (groups)"
    )
    assert read(text, features=["q", "p"]).feature_names == ["q", "p"]
    with pytest.raises(ValueError, match="line 4, the group in 'sex' is missing"):
        read(text, groups="sex")
    with pytest.raises(ValueError, match="both the label and a feature"):
        read(text, label="q", features=["p", "q"])


@pytest.mark.parametrize(
    ("answers", "numbers"),
    [
        (["yes", "none", "none"], [1, 0, 0]),
        (["None", "Yes", ""], [0, 1, np.nan]),
        (["-", "Y", "nil"], [0, 1, 0]),
        (["yes", "no", "unknown"], [1, 0, np.nan]),
        (["2", "none", "5"], [2, np.nan, 5]),
    ],
)
def test_a_word_for_no(read, answers, numbers):
    assert_array_equal(read(csv_of(p=P, phone=answers * 4, label=AB)).X[:, 1], numbers * 4)


@pytest.mark.parametrize("answers", [["unknown", "yes"], ["mild", "none"], ["none", "unknown"]])
def test_a_word_for_a_gap_is_a_category_among_text(read, answers):
    data = read(csv_of(p=P, pain=answers * 6, label=AB), include="pain")
    assert data.feature_names == ["p", *(f"pain={answer}" for answer in answers)]
    assert data.X[:2, 1:].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "codes", [["PC 17599", "A/5 21171"], ["85123A", "C5363"], ["V57", "V57"], ["0213-100", "1/204"]]
)
def test_codes_that_are_mostly_digits_are_text(read, codes):
    data = read(csv_of(p=P, ticket=[*range(3400, 3470, 7), *codes], label=AB))
    assert data.feature_names == ["p"]
    assert "left out 'ticket' (text)" in data.summary


def test_all_the_text_can_be_included(read):
    text = csv_of(
        id=list("abcdefghijkl"),
        doors=["2", "4", "4", "5more"] * 3,
        shape=["x", "k"] * 6,
        smell=["n", "n", "a", "a"] * 3,
        colour=["w", "u"] * 6,
        species=["u", "v", "v"] * 4,
        label=AB,
    )
    data = read(text, include="all", exclude="colour")
    assert " ".join(data.feature_names) == (
        "doors=2 doors=4 doors=5more shape=k shape=x smell=a smell=n"
    )
    assert data.X[0].tolist() == [1, 0, 0, 0, 1, 0, 1]
    assert (data.y.tolist(), data.id_name) == (AB, "id")
    with pytest.raises(ValueError, match="--include all"):
        read(text, exclude="doors")


def test_the_summary_names_the_flag_only_if_most_columns_are_text(read):
    assert "--include all" in read(csv_of(p=P, u=AB[::-1], v=AB[::-1], label=AB)).summary
    assert "--include all" not in read(csv_of(p=P, q=P, v=AB[::-1], label=AB)).summary


def test_a_column_named_all_is_just_that_column(read):
    data = read(csv_of(p=P, All=["u", "v"] * 6, other=["w", "x"] * 6, label=AB), include="all")
    assert data.feature_names == ["p", "All=u", "All=v"]


def test_repeated_names_are_numbered(read):
    assert read(CSV.replace("age", "height")).feature_names == ["height", "weight", "height (2)"]

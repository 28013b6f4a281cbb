"""Text that is split all at once gives the rows that the csv module does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdict.io.delimited import _split
from bayesdict.io.plain import split_plain
from bayesdict.io.rows import Rows
from bayesdict.io.text import lines_of

PIECES = ["1.5", "é€", "x" * 70, '"a b"', '" "', '""', '"', " ", "\t", "\u3000", *",,,;\n\n"]


def contents(rows):
    by_row = [rows[row] for row in range(len(rows))]
    for position in range(max(rows.lengths)):
        column = [cells[position] if position < len(cells) else "" for cells in by_row]
        assert rows.column(position, np.arange(len(rows))).tolist() == column
    return by_row, rows.lines.tolist(), rows.marks_from(0)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(",;\t"))
def test_the_two_ways_to_split_agree(pieces, separator):
    text = "".join(pieces) + "\nend"
    if (rows := split_plain(text, separator)) is not None:
        by_module = Rows.of(_split(lines_of(text), separator), "line", separator)
        assert contents(rows) == contents(by_module)


@pytest.mark.parametrize("text", ["a,b\n1,2\n", '"a","b"\n"x y",2', "a, b\n\n 1 ,\t2"])
def test_usual_files_are_split_all_at_once(text):
    rows = split_plain(text, ",")
    assert (rows[0], rows[1][1]) == (["a", "b"], "2")

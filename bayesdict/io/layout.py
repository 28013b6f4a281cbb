"""From rows to columns: which rows are data, and which way the samples run."""

import numpy as np

from bayesdict.core.arrays import Integers
from bayesdict.io.cells import any_number, find_decimal, parse_column
from bayesdict.io.header import Head, find_header, refuse_names_among_data
from bayesdict.io.limits import check_table
from bayesdict.io.messages import counted, in_runs, quoted
from bayesdict.io.names import LIKELY, SURE, label_tier, loose, made_distinct
from bayesdict.io.request import Request
from bayesdict.io.rows import COMMENT_MARKS, Rows, is_comment
from bayesdict.io.table import Table
from bayesdict.io.totals import without_totals


def tabulate(rows: Rows, request: Request) -> Table:
    """The table that these rows hold."""
    notes: list[str] = []
    if request.samples == "columns" or (request.samples is None and _is_on_its_side(rows, request)):
        rows = _transposed(rows, request, notes)
        notes.append("samples are columns (--samples)")
    head, names, after_names = find_header(rows, request)
    width = len(names) if names else head.width
    first = after_names
    if names and head.is_types_and_roles(first):
        first += 2
        notes.append("Orange's types and roles not applied (--label, --exclude)")
    while names and first < min(after_names + 3, len(rows)) and head.is_units(first):
        first += 1
    kept = _data_rows(head, names, width, first, notes)
    if not len(kept):
        raise ValueError("It has no rows of data. If its one row is data, give --header 0.")
    check_table(len(kept), width)

    header = [after_names - 1] if names else []
    skipped = np.delete(np.arange(len(rows)), np.append(kept, header).astype(int))
    if request.header is None:
        _refuse_names_elsewhere(rows, names or [], skipped[skipped < kept[0]], request)
        refuse_names_among_data(head, kept, rows.lines[header[0]] if names else 0)
    if not names:
        notes.append("no header")
    elif request.header is None and not head.count_where_numeric(names)[1]:
        notes.append(f"took {rows.place(header[0])} for the names (--header)")
    notes += _skipping(rows, skipped)

    cells = [rows.column(position, kept) for position in range(width)]
    marks = rows.marks_from(kept[0])
    decimal = request.decimal or "."
    if not request.decimal and ("," in marks or rows.separator == ";"):
        decimal = find_decimal(cells, suspect_points=rows.separator == ";")
    request = request._replace(decimal=decimal)
    if decimal == ",":
        notes.append("decimal commas")
    columns = []
    for position, name in enumerate(made_distinct(names or [""] * width)):
        if name or (cells[position] != "").any() or (not names and position < width - 1):
            columns.append(parse_column(name, position, cells[position], request, marks=marks))
    return Table(columns, len(kept), lambda row: rows.place(kept[row]), notes)


def _skipping(rows: Rows, skipped: Integers) -> list[str]:
    """The note that names every skipped line, if there are any."""
    noun = rows.noun + "s" * (len(skipped) > 1)
    return [f"skipped {noun} {in_runs(rows.lines[skipped])} (not data)"] if len(skipped) else []


def _refuse_names_elsewhere(
    rows: Rows, names: list[str], above: Integers, request: Request
) -> None:
    """Stop if a name that is asked for is not in the header, but in a skipped line or column 1."""
    keys = [*request.label, *request.groups, *request.features, *request.include, *request.exclude]
    asked = [key for key in keys if isinstance(key, str) and any_number(key) is None]
    absent = {loose(name): name for name in asked + request.model_names if name != "all"}
    for name in made_distinct(names):
        absent.pop(loose(name), None)
    if not absent:
        return
    places = {
        f"the skipped {rows.place(row)}. Give {rows.header_flag(rows.lines[row])}": rows[row]
        for row in above.tolist()
        if len(rows[row]) >= rows.width() - 1
        and not (loose(rows[row][0]) in absent and _repeats(rows[row]))  # a row of classes
    }
    if asked and rows.noun != "column":
        firsts = rows.column(0, np.arange(len(rows))).tolist()
        places["the first column. Give --samples columns"] = firsts
    for place, cells in places.items():
        if found := [absent[name] for name in map(loose, cells) if name in absent]:
            raise ValueError(f"The name {quoted(found[0])} is in {place} if the names are there.")


def _data_rows(
    head: Head, names: list[str] | None, width: int, first: int, notes: list[str]
) -> Integers:
    """The rows from ``first`` on, less comments, repeated headers, totals and footnotes."""
    rows = head.rows
    end = len(rows)
    while end > first + 1 and _is_footnote(head, end - 1):
        end -= 1
    candidates = np.arange(first, end)
    is_odd = (rows.lengths[candidates] != width) | rows.begin_with(COMMENT_MARKS, candidates)
    if names:
        is_odd |= rows.column(0, candidates) == names[0]
    # A separator at the end of most lines need not be on all of them.
    filled = [names or [], *(rows[row] for row in head.regular if row >= first)]
    least = max((j + 1 for cells in filled for j, cell in enumerate(cells) if cell), default=width)
    heading = [name for name in names or [] if name]

    ragged = []
    keep = np.ones(len(candidates), dtype=bool)
    for row in candidates[is_odd].tolist():
        cells = rows[row]
        values = [cell for cell in cells if cell]
        # A row of the table's width may be the sample "#7".
        n_numbers, n_words = head.count_where_numeric(head.cells(row))
        is_prose = len(values) == 1 or (n_words > 0 and not n_numbers)
        is_misfit = len(cells) != width and (rows.separator is not None or not n_numbers)
        is_remark = is_comment(cells) and (is_misfit or is_prose)
        is_long = len(cells) > width and any(cells[least:])
        is_short = len(cells) < least and rows.separator is not None
        if is_remark or values == heading:
            keep[row - first] = False
        elif rows.separator == "\t" and len(cells) > width >= len(values) == least:
            # Doubled tabs, typed to line the columns up.
            rows.drop_empty_cells(row)
        elif is_long or is_short:
            ragged.append(row)
    data = without_totals(rows, candidates[keep], notes)
    # A line of totals often lacks its last cells.
    if len(faulty := data[np.isin(data, ragged)]):
        raise _ragged(rows, int(faulty[0]), width)
    return data


def _is_footnote(head: Head, row: int) -> bool:
    rows = head.rows
    cells = rows[row]
    values = [cell for cell in cells if cell]
    if head.count(cells)[0] and not values[0].endswith(":"):
        return False
    is_prose = len(" ".join(values).split()) >= 3 or ":" in values[0] or rows.follows_gap(row)
    return bool(head.numeric) and is_prose and (len(values) == 1 or not head.fits(row))


def _ragged(rows: Rows, row: int, width: int) -> ValueError:
    text = quoted((rows.separator or ",").join(rows[row]))
    return ValueError(
        f"At {rows.place(row)} the row has {counted(rows.lengths[row], 'cell')} where the table "
        f"has {width}: {text}. Correct it, or give --separator or --header if the table was "
        "misjudged."
    )


def _is_on_its_side(rows: Rows, request: Request) -> bool:
    """Whether the first column holds the model's features, or names a row of classes."""
    full = np.flatnonzero(rows.lengths >= max(rows.width(), 2))
    if any(any_number(name) is not None for name in rows.column(0, full[1:20]).tolist()):
        return False
    firsts = rows.column(0, full).tolist()
    if request.header is not None or 3 * len(set(firsts)) < 2 * len(firsts):
        return False
    if len(request.model_names) > 1:
        return request.loose_model_names <= set(map(loose, made_distinct(firsts)))
    given = {loose(key) for key in request.label if isinstance(key, str)}
    return any(
        (loose(name) in given or label_tier(name) in (SURE, LIKELY)) and _repeats(rows[row])
        for row, name in zip(full.tolist(), firsts, strict=True)
        if len(name) > 1
    )


def _repeats(row: list[str]) -> bool:
    values = [cell for cell in row[1:] if cell]
    return 0 < len(set(values)) <= 2 * len(values) / 3


def _transposed(rows: Rows, request: Request, notes: list[str]) -> Rows:
    head = Head(rows, request.missing)
    # A title has one cell, and a line such as the matrix's shape has few.
    wide = (row for row in head.span if head.fits(row) or 2 * rows.lengths[row] > head.width)
    first = next((row for row in wide if sum(map(bool, rows[row])) > 1), 0)
    top = head.names(first)
    if top is None:
        raise _ragged(rows, first, head.width)
    kept = _data_rows(head, None, head.width, first + 1, notes)
    check_table(head.width, len(kept))
    notes += _skipping(rows, np.setdiff1d(np.arange(len(rows)), np.r_[first, kept]))
    columns = ((j + 1, [top[j], *rows.column(j, kept).tolist()]) for j in range(head.width))
    return Rows.of(columns, "column", rows.separator)

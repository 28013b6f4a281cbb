"""What cells mean, in every format: numbers as people write them, yes and no, text, and gaps."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from bayesdict.io.messages import quoted
from bayesdict.io.names import loose
from bayesdict.io.request import Request
from bayesdict.io.table import TEXT, Column

MISSING = re.compile(
    r"|\?|(?-i:NA|na|NaT)|n\.a\.?|n/a|-?nan|null|<na>|\\n|"
    r"#(n/a|na|nv|div/0!|value!|ref!|num!|name\?|null!)",
    re.IGNORECASE,
)
# Missing among numbers, but a fair name for a class.
MAYBE_MISSING = re.compile(r"none|missing|unknown|nil|na|nat|[-–—.]|--", re.IGNORECASE)
NO_AND_YES = [("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("falsch", "wahr")]
# Where "yes" is the only other answer, these mean no.
NOTHING = {"none", "nil", "-", "--", "–", "—"}
# Such as "PC 17599", "85123A" or "02134-1001", but not the remark "about 71".
CODE = re.compile(r"(?![a-z]{2,}\.? )(?=.*\d)(?=.*[^\W\d_]|.*\d[-/]\d{3})[\w/.# -]+")
POWERS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
UNIT = r"[%‰$€£¥]|°[CF]?|[kmμn]?[gmlLs]|cm|[kM]?Hz|dB|ppm|lbs?|min|yrs?|mmHg"
DECORATED = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>[$€£¥]?) ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,]|[ '’](?=[0-9]))*+)(?P<exponent>[eEdD][-+]?[0-9]+)?"
    rf"(?P<last_sign>-?)(?P<unit>{UNIT}| (?:{UNIT}|[^\W\d_][\w/]{{0,7}}))?"
)
DIGITS = {
    mark: re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}([{other} '’][0-9]{{3}})+)([{mark}][0-9]*)?")
    for mark, other in (".,", ",.")
}
# What may make float() misread a cell. A caller may know that its cells lack some of them.
MARKS = "_,."
# A later cell that contradicts these is reported as a dirty cell.
N_DECIMAL_WITNESSES = 20_000


def parse_number(cell: str, decimal: str) -> tuple[float, str] | None:
    """A cell's number and unit, or None if it is not a number under this decimal mark.

    >>> parse_number("(1.234,5 €)", ",")
    (-1234.5, '€')
    """
    # float() would read the code 1_2 as 12.
    if "_" not in cell and (decimal == "." or "." not in cell):
        try:
            return float(cell.replace(decimal, ".")), ""
        except ValueError:
            pass
    if not cell.isascii():
        # Full-width digits become plain, but the power 10² must not become 102.
        cell = "".join(c if c in POWERS else unicodedata.normalize("NFKC", c) for c in cell)
        cell = re.sub("[−–]", "-", cell)
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    parts = DECORATED.fullmatch(cell)
    if not parts or not DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    sign = parts["sign"] + parts["inner_sign"] + parts["last_sign"]
    if len(sign) > 1:
        return None
    digits = re.sub(f"[^0-9{decimal}]", "", parts["digits"]).replace(decimal, ".")
    exponent = (parts["exponent"] or "e0")[1:]
    return float(f"{sign}{digits}e{exponent}"), parts["currency"] + (parts["unit"] or "").strip()


def is_blank(cell: str) -> bool:
    """Whether a cell among numbers would be a missing value."""
    return bool(MISSING.fullmatch(cell) or MAYBE_MISSING.fullmatch(cell))


def any_number(cell: str) -> float | None:
    """A cell's number under either decimal mark: enough to tell data from headings."""
    parsed = parse_number(cell, ".") or parse_number(cell, ",")
    return parsed[0] if parsed and not math.isnan(parsed[0]) else None


def find_decimal(columns: list[np.ndarray], suspect_points: bool) -> str:
    """The decimal mark that most cells prove. 1,5 proves a comma; 1,234 proves nothing."""
    has_commas = any((np.strings.find(cells, ",") >= 0).any() for cells in columns)
    if not has_commas and not suspect_points:
        return "."
    proofs: Counter[str] = Counter()
    doubtful = ""
    for cells in columns:
        marked = cells[(np.strings.find(cells, ",") >= 0) | (np.strings.find(cells, ".") >= 0)]
        for cell in marked[: 5 + N_DECIMAL_WITNESSES // len(columns)].tolist():
            marks = [mark for mark in ".," if parse_number(cell, mark)]
            if len(marks) == 1:
                proofs[marks[0]] += 1
            if marks and (suspect_points or "," in cell):
                doubtful = doubtful or cell
    if doubtful and proofs["."] == proofs[","]:
        raise ValueError(
            f"It does not show whether the mark in {quoted(doubtful)} sets off decimals or "
            "thousands. Give the decimal mark: --decimal . or --decimal ,"
        )
    return "," if proofs[","] > proofs["."] else "."


def parse_column(
    name: str,
    position: int,
    cells: np.ndarray,
    request: Request,
    declared: list[str] | None = None,
    marks: str = MARKS,
) -> Column:
    """A column of stored numbers or of text. A file may declare it text, with these categories."""
    decimal, missing = request.decimal or ".", request.missing
    column = Column(name, position, categories=declared)
    if declared is None:
        is_category = loose(f"{name}=NA") in request.loose_model_names
        column.numbers = plain_numbers(cells, decimal, marks, [""] if is_category else ["", "NA"])
    if column.numbers is None:
        gaps = {cell for cell in set(cells.tolist()) if MISSING.fullmatch(cell)}
        # "NA" is a category if the file or the model says so.
        gaps = {gap for gap in gaps if f"{name}={gap}" not in request.model_names}
        gaps = gaps.difference(declared or []) | missing
        column.written = np.array(["" if cell in gaps else cell for cell in cells.tolist()], TEXT)
        if declared is None:
            _read_text(column, decimal, request)
    if column.numbers is not None:
        for number, _ in filter(None, (parse_number(mark, decimal) for mark in missing)):
            column.numbers[column.numbers == number] = np.nan
        if column.written is None and cells.dtype == TEXT:
            is_gap = np.isnan(column.numbers)
            column.written = cells.copy() if is_gap.any() else cells
            column.written[is_gap] = ""
    return column


def plain_numbers(
    cells: np.ndarray, decimal: str, marks: str = MARKS, gaps: Iterable[str] = ("",)
) -> np.ndarray | None:
    """The numbers, if NumPy can read all but the gaps. It is much faster than ``parse_number``."""
    if cells.dtype != TEXT:
        return cells
    spoilers = {*marks} & ({"_"} if decimal == "." else {"_", "."})
    if any((np.strings.find(cells, mark) >= 0).any() for mark in spoilers):
        return None
    plain = cells if decimal == "." else np.strings.replace(cells, ",", ".")
    with suppress(ValueError), np.errstate(over="ignore"):
        return plain.astype(float)
    is_filled = np.logical_and.reduce([plain != gap for gap in gaps])
    numbers = np.full(cells.shape, np.nan)
    with suppress(ValueError), np.errstate(over="ignore"):
        np.copyto(numbers, plain, casting="unsafe", where=is_filled)
        return numbers
    return None


def _read_text(column: Column, decimal: str, request: Request) -> None:
    """Give a column its numbers if it holds yes and no, or if most of its values are numbers."""
    texts = column.text.tolist()
    counts = Counter(text for text in texts if not is_blank(text))
    blanks = set(texts) - counts.keys() - {""}
    number_of, column.worded = _read_values(counts, decimal)
    column.worded |= any(map(str.isalpha, blanks))
    # Gaps beside one answer or none would leave a constant column, so they are answers too.
    answers = {number_of.get(text) if text.isalpha() else None for text in counts}
    is_known_numeric = loose(column.name) in request.loose_model_names
    is_flag = answers == {1} or (not answers and loose(column.name) in request.model_flags)
    if is_flag and NOTHING.issuperset(map(str.lower, blanks)):
        number_of |= dict.fromkeys(blanks, 0.0)
    elif answers in ({0}, {1}, set()) and len(answers) + len(blanks) > 1 and not is_known_numeric:
        return
    if dirty := counts.keys() - number_of.keys():
        column.first_dirty = next(row for row, text in enumerate(texts) if text in dirty)
    # A number with another mark or unit is a fault in a numeric column, and no sign of text.
    words = [text for text in dirty if any_number(text) is None]
    n_words = sum(counts[text] for text in words)
    n_codes = sum(counts[text] for text in words if CODE.fullmatch(text))
    if 2 * n_words <= counts.total() and n_codes <= max(1, n_words / 2):
        column.numbers = np.array([number_of.get(text, np.nan) for text in texts])


def _read_values(counts: Counter[str], decimal: str) -> tuple[dict[str, float], bool]:
    """The number of each text that has one, and whether they are worded."""
    spellings = {text.lower() for text in counts}
    for pair in NO_AND_YES:
        if spellings and spellings <= set(pair):
            return {text: float(pair.index(text.lower())) for text in counts}, True
    parsed = {text: found for text in counts if (found := parse_number(text, decimal))}
    units = Counter(parsed[text][1] for text in counts.elements() if text in parsed)
    # 300 g among kilograms is not 300, so only the usual unit counts.
    usual = max(units, key=units.__getitem__, default="")
    return {text: number for text, (number, unit) in parsed.items() if unit == usual}, bool(usual)


def meaning(category: str) -> object:
    """What the spellings of a category share: 1.5 and 1,50, or a day and its midnight."""
    category = loose(category).removesuffix("00:00:00")
    return parse_number(category.replace(",", "."), ".") or category

"""Summaries of a model that nobody described: a few numbers from each field, and from each pair.

Any function of state and data may serve, since a right step keeps the distribution of them all.
The one exception is the numbering of a restaurant's tables, which each sampler does in its own
way. So labels that are only names are read as a partition, and their tables through them.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from math import prod

import numpy as np

from bayesdict.core.arrays import Flags, Floats
from bayesdict.verify.fields import ABSENT, Fields, padded

Named = Iterator[tuple[str, Floats]]
MOST_ENTRIES = 9
MOST_COLUMNS = 3
MOST_PAIRS = 24
MOST_LABELS = 40
# A number this small beside the others in its array is what rounding left of a zero.
ROUNDING = 1e-11


def is_data(name: str) -> bool:
    """Whether a field belongs to the data."""
    return name == "data" or name.startswith("data.")


class Layout:
    """The kind of each field, as some exact draws show it.

    A field that is the same in them all is a setting or a counter. It is left out, unless ``kept``.
    """

    def __init__(self, draws: Sequence[Fields], kept: bool = False) -> None:
        self.shapes: dict[str, tuple[int, ...]] = {}  #: The largest. A number has one entry.
        self.fixed: set[str] = set()  #: The fields whose shape never changes.
        for name in {name: 0 for fields in draws for name in fields}:
            table = padded(draws, name)
            varies = not np.array_equal(table[1:], table[:-1], equal_nan=True)
            if table.size and (varies or (kept and not is_data(name))):
                self.shapes[name] = table.shape[1:] or (1,)
                if ABSENT not in table:
                    self.fixed.add(name)
        tables = self.tables(draws)
        self.labels = [name for name, table in tables.items() if _are_labels(table)]
        self.partitions = [z for z in self.labels if not is_data(z) and _are_partitions(tables[z])]
        self.lookups = list(self._lookups(tables))
        self.unordered = {*self.partitions} | {
            a for a, z, *_ in self.lookups if z in self.partitions
        }
        # What is kept for each table, such as its size, is in that order too.
        self.labels = [z for z in self.labels if z in self.partitions or z not in self.unordered]
        self.lookups = [each for each in self.lookups if each[1] in self.labels]
        arrays = self.arrays(tables)
        self.sizes = {name: _fixed_sizes(array) for name, array in arrays.items()}
        self.positive = {name for name, array in arrays.items() if not (array <= 0).any()}
        aligned = [
            (a, b)
            for a, b in combinations([*self.partitions, *arrays], 2)
            if _same_rows(*({**tables, **arrays}[name] for name in (a, b)))
        ]
        # Those that tie the state to the data come first.
        aligned.sort(key=lambda pair: is_data(pair[0]) == is_data(pair[1]))
        self.pairs = aligned[:MOST_PAIRS]

    def tables(self, records: Sequence[Fields]) -> Fields:
        """Each field with a row for each record. What is absent or not finite becomes NaN."""
        tables = {}
        for name, shape in self.shapes.items():
            table = padded(records, name)
            if name in self.fixed and table[0].size != prod(shape):
                blank = np.full(prod(shape), ABSENT)
                found = (each.get(name, blank).ravel() for each in records)
                table = np.array([x if x.size == blank.size else blank for x in found])
            if name in self.fixed:
                table = table.reshape(-1, *shape)
            elif table.ndim != 1 + len(shape) or not table.size:
                table = np.full((len(records), *shape), ABSENT)
            tables[name] = np.where(np.isfinite(table) & (table != ABSENT), table, np.nan)
        return tables

    def _lookups(self, tables: Fields) -> Iterator[tuple[str, str, int, int]]:
        """Each (table, labels, axis, first label) for which ``table[labels]`` makes sense."""
        for z, (name, table) in product(self.labels, tables.items()):
            for axis, first in product(range(1, table.ndim), (0, 1)):
                labels = _flat(tables[z]) - first
                length = table.shape[axis]
                is_outside = np.nanmin(labels) < 0 or np.nanmax(labels) >= length
                if name in (z, *self.partitions) or is_outside:
                    continue
                if z in self.partitions:
                    filled = _flat(np.moveaxis(np.nan_to_num(table) != 0, axis, 1), 2).any(axis=2)
                    used = (labels[:, :, None] == np.arange(length)).any(axis=1)
                    fits = not is_data(name) and not (filled & ~used).any()
                else:
                    fits = np.nanmin(labels) == 0 and np.nanmax(labels) == length - 1
                if fits:
                    yield name, z, axis, first
                    break

    def arrays(self, tables: Fields) -> Fields:
        """The fields, and each table as its labels look it up, in which no numbering shows."""
        arrays = {name: table for name, table in tables.items() if name not in self.unordered}
        for name, z, axis, first in self.lookups:
            table = np.moveaxis(tables[name], axis, 1)
            labels = _flat(tables[z]) - first
            known = (labels >= 0) & (labels < table.shape[1])
            table = np.concatenate([table, np.full((len(table), 1, *table.shape[2:]), np.nan)], 1)
            rows = np.where(known, labels, -1).astype(int)
            arrays[f"{name}[{z}]"] = table[np.arange(len(table))[:, None], rows]
        for z in self.partitions:
            sizes = _together(tables[z]).sum(axis=2)
            arrays[f"cluster size[{z}]"] = np.where(sizes > 0, sizes, np.nan)
        return arrays

    def summarise(self, tables: Fields) -> tuple[Fields, dict[str, str]]:
        """Every summary, with the plainest first; and the array that each of those comes from."""
        arrays = self.arrays(tables)
        summaries: Fields = {}
        sources: dict[str, str] = {}
        for name in sorted(arrays, key=is_data):
            own = dict(_of_array(name, arrays[name], self.sizes[name], name in self.positive))
            summaries |= own
            sources |= dict.fromkeys(own, name)
        for z in self.labels:
            summaries |= _of_labels(z, tables[z], z in self.partitions or None not in self.sizes[z])
        both = tables | arrays
        for a, b in self.pairs:
            for z, other in (a, b), (b, a):
                if z in self.labels:
                    is_label = other in self.labels
                    summaries |= _within_clusters(z, both[z], other, both[other], is_label)
            if a in arrays and b in arrays:
                summaries |= _of_pair(a, both[a], self.sizes[a], b, both[b], self.sizes[b])
        return summaries, sources

    def distances(self, start: Fields, end: Fields) -> Fields:
        """How far each array of the state went, on average over its entries."""
        distances = {}
        starts = self.arrays(start)
        ends = self.arrays(end)
        starts |= {z: _together(start[z]).astype(float) for z in self.partitions}
        ends |= {z: _together(end[z]).astype(float) for z in self.partitions}
        for name in starts:
            if not is_data(name) and (name in self.partitions or None not in self.sizes[name][1:]):
                a, b = map(_flat, _cropped(starts[name], ends[name]))
                gaps = np.abs(a - b)
                distances[name] = _mean(gaps * (gaps > 100 * ROUNDING * _mean(np.abs(a))[:, None]))
        return distances


def _flat(array: Floats, n_kept: int = 1) -> Floats:
    return array.reshape(*array.shape[:n_kept], prod(array.shape[n_kept:]))


def _mean(array: Floats, axis: int = 1) -> Floats:
    """The mean of what is there, with no trace of rounding where it should be 0."""
    total = array.sum(axis)
    count = array.shape[axis]
    if np.isnan(total).any():
        absent = np.isnan(array)
        array = np.where(absent, 0, array)
        count -= absent.sum(axis)
        total = array.sum(axis)
    return total * (np.abs(total) > ROUNDING * np.abs(array).sum(axis)) / count


def _cropped(*arrays: Floats) -> list[Floats]:
    common = tuple(slice(min(each)) for each in zip(*(x.shape for x in arrays), strict=True))
    return [each[common] for each in arrays]


def _fixed_sizes(array: Floats) -> tuple[int | None, ...]:
    """The length of each axis after the first, or None where it changes."""
    there = ~np.isnan(array)
    slices = (_flat(np.moveaxis(there, axis, 1), 2) for axis in range(1, array.ndim))
    return tuple(each.shape[1] if each.any(axis=2).all() else None for each in slices)


def _same_rows(a: Floats, b: Floats) -> bool:
    if not len(a[0]) == len(b[0]) > 1:
        return False
    # Gaps in the data leave its rows in place, so only the last row that is there counts.
    ends = [np.isnan(_flat(x, 2)[:, ::-1]).all(axis=2).argmin(axis=1) for x in (a, b)]
    return bool(np.mean(ends[0] == ends[1]) > 0.7)


def _are_labels(table: Floats) -> bool:
    values = table[~np.isnan(table)]
    return table[0].size > 1 and values.size > 0 and bool(np.all(values % 1 == 0))


def _are_partitions(table: Floats) -> bool:
    """Whether the labels are a restaurant's: of changing number, and never with one left out."""
    z = np.sort(_flat(table), axis=1)
    steps = np.nan_to_num(np.diff(z))
    first = np.unique(z[:, 0][~np.isnan(z[:, 0])])
    counts = np.bincount((steps > 0).sum(axis=1))
    if len(first) > 1 or steps.max() > 1:
        return False
    highest = np.fmax.accumulate(_flat(table), axis=1)
    by_appearance = not (np.diff(highest) > 1).any() and (highest[:, 0] == first).all()
    if by_appearance:
        return len(counts) > 1
    return len(counts) > 2 and counts.max() < 0.9 * len(z)


def _together(labels: Floats) -> Flags:
    z = _flat(labels)[:, :MOST_LABELS]
    return z[:, :, None] == z[:, None, :]


def _spaced(length: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, length - 1, min(length, most)).round().astype(int)).tolist()


def _column(array: Floats, number: int) -> Floats:
    """Each row's value in one column, which a step may have lost."""
    array = _flat(array, 2)
    return array[:, :, number] if number < array.shape[2] else np.full(array.shape[:2], np.nan)


def _n_columns(sizes: tuple) -> int:
    return 0 if None in sizes[1:] else prod(sizes[1:])


def _of_array(name: str, array: Floats, sizes: tuple, positive: bool) -> Named:
    values = _flat(array)
    if sizes == (1,) * len(sizes):
        yield name, values[:, 0]
        return
    largest = np.fmax.reduce(np.abs(values), axis=1, initial=0)[:, None]
    values = values * (np.abs(values) > ROUNDING * largest)
    if None in sizes:
        yield f"size({name})", (~np.isnan(values)).sum(axis=1).astype(float)
    else:
        for number in _spaced(prod(sizes), MOST_ENTRIES):
            index = ", ".join(map(str, np.unravel_index(number, sizes)))
            yield f"{name}[{index}]", _column(values[:, None], number)[:, 0]
    mean = _mean(values)
    yield f"mean({name})", mean
    yield f"mean({name}²)", _mean(values**2)
    deviation = np.sqrt(_mean((values - mean[:, None]) ** 2))
    yield f"sd({name})", deviation * (deviation > ROUNDING * largest[:, 0])
    if positive:
        yield f"mean(log {name})", _mean(np.log(np.maximum(values, ROUNDING * largest)))
    if sizes[0] and sizes[0] > 2:
        yield f"roughness({name})", _mean(_flat(np.diff(array, axis=1)) ** 2)
    if _n_columns(sizes) > 1:
        for number in _spaced(_n_columns(sizes), MOST_COLUMNS):
            yield f"mean({name}[:, {number}])", _mean(_column(array, number))


def _of_labels(name: str, labels: Floats, is_ordered: bool) -> Named:
    sizes = _together(labels).sum(axis=2)
    yield f"distinct values({name})", np.sum((sizes > 0) / sizes.clip(1), axis=1).round()
    yield f"lone values({name})", np.sum(sizes == 1, axis=1).astype(float)
    yield f"equal pairs({name})", sizes.sum(axis=1) / 2
    if is_ordered:
        yield f"equal neighbours({name})", np.sum(_flat(np.diff(labels)) == 0, axis=1).astype(float)


def _within_clusters(z: str, labels: Floats, name: str, array: Floats, is_label: bool) -> Named:
    """How much closer the rows of one cluster lie than any two rows do."""
    if labels.ndim == array.ndim == 3:
        labels, array = map(_flat, _cropped(labels, array))
    n = min(labels.shape[1], array.shape[1], MOST_LABELS)
    rows = _flat(array, 2)[:, :n, :MOST_ENTRIES]
    gaps = np.abs(rows[:, :, None] - rows[:, None, :])
    gaps = np.fmax.reduce(np.sign(gaps) if is_label else gaps, axis=3)
    closer = _mean(_flat(gaps))[:, None, None] - gaps
    pairs = _together(_column(labels, 0)[:, :n]) & ~np.eye(n, dtype=bool)
    closeness = _mean(_flat(closer * pairs)) / _mean(_flat(gaps))
    yield f"closeness({name} within {z})", np.nan_to_num(closeness.round(9))


def _of_pair(a: str, x: Floats, x_sizes: tuple, b: str, y: Floats, y_sizes: tuple) -> Named:
    columns: list[tuple]
    if x_sizes == y_sizes:
        columns = [(a, b, *map(_flat, _cropped(x, y)))]
        yield f"mean(({a} − {b})²)", _mean(np.subtract(*columns[0][2:]) ** 2)
    else:
        numbers = (_spaced(_n_columns(sizes), MOST_COLUMNS) for sizes in (x_sizes, y_sizes))
        columns = [
            (
                f"{a}[:, {i}]" if x_sizes[1:] else a,
                f"{b}[:, {j}]" if y_sizes[1:] else b,
                *_cropped(_column(x, i), _column(y, j)),
            )
            for i, j in islice(product(*numbers), MOST_COLUMNS)
        ]
    for first, second, u, v in columns:
        yield f"mean({first} · {second})", _mean(u * v)
        yield f"corr({first}, {second})", _correlation(u, v)
        yield f"corr(|{first}|, |{second}|)", _correlation(np.abs(u), np.abs(v))


def _correlation(u: Floats, v: Floats) -> Floats:
    centred = [x - _mean(x)[:, None] for x in (u, v)]
    a, b = (c * (np.abs(c) > ROUNDING * np.abs(x)) for c, x in zip(centred, (u, v), strict=True))
    return np.nan_to_num(_mean(a * b) / np.sqrt(_mean(a**2) * _mean(b**2))).round(9)

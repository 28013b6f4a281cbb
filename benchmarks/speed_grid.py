"""The time and memory of everything that a user calls, and what ten times the data does to them."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import grid_cells
import numpy as np
from grid_cells import Cells, Size
from protocols import print_header, print_row
from timing import cost

from bayesdict import registry

MOST_GROWTH = 15
GAPS = 0.1
TABLE = "rows", "columns", "classes"
#: The cells of each subject, and the dimensions in which they can grow.
SUBJECTS: dict[str, tuple[Callable[[Size, Path], Cells], tuple[str, ...]]] = {
    **{name: (partial(grid_cells.estimator_cells, name), TABLE) for name in registry.ESTIMATORS},
    "read_dataset": (grid_cells.reader_cells, TABLE),
    "verify": (grid_cells.check_cells, ("rows", "columns")),
    "table-commands": (grid_cells.table_command_cells, TABLE),
    "picture-commands": (grid_cells.picture_command_cells, ("rows",)),
    "other-commands": (grid_cells.fixed_command_cells, ()),
}


def measure(subject: str, size: Size) -> dict[str, np.ndarray]:
    """For each cell, our seconds and bytes above the yardstick's."""
    cells, _ = SUBJECTS[subject]
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        jobs = cells(size, Path(folder))
        return {name: np.array([cost(ours), cost(yardstick)]) for name, ours, yardstick in jobs}


def report(name: str, usual: np.ndarray, grown: dict[str, np.ndarray]) -> None:
    """One line. Each pair of figures is for time and for memory."""
    (seconds, peak), yardstick = usual
    growths = []
    for dimension in TABLE:
        if dimension not in grown:
            growths.append("")
            continue
        growth = grown[dimension][0] / usual[0]
        mark = " !" if growth.max() > MOST_GROWTH else ""
        against = grown[dimension][0, 0] / grown[dimension][1, 0]
        growths.append(f"{growth[0]:.1f}, {growth[1]:.1f}{mark} ({against:.2g})")
    ratios = f"{seconds / yardstick[0]:.2g}, {peak / yardstick[1]:.2g}"
    print_row(name, f"{1e3 * seconds:.1f}, {peak / 1e6:.1f}", ratios, *growths)


def grid(subject: str, size: Size) -> None:
    """One subject's lines, without gaps and with them."""
    _, dimensions = SUBJECTS[subject]
    grown_by = (f"{dimension} × 10 (time ÷ yardstick)" for dimension in TABLE)
    print_header(f"{subject}, from {size[:3]}", "ms, MB", "÷ yardstick", *grown_by)
    for base in (size, size._replace(gaps=GAPS)) if dimensions else (size,):
        usual = measure(subject, base)
        larger = {name: base._replace(**{name: 10 * getattr(base, name)}) for name in dimensions}
        grown = {name: measure(subject, each) for name, each in larger.items()}
        for cell in usual:
            name = f"{cell}, with gaps" if base.gaps else cell
            found = {dimension: each[cell] for dimension, each in grown.items() if cell in each}
            report(name, usual[cell], found)


PARTS = {name: lambda arguments, name=name: grid(name, Size(*arguments.size)) for name in SUBJECTS}

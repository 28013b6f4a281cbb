"""Time the marking of a class, and confirm each mark. Usage: python benchmarks/marking.py

Each of sixty students hands in all of JBDC's conditionals, as a file, a notebook or a folder. A
third make a mistake, and three hang or exit. It needs a system with ``resource``, so not Windows.
"""

import csv
import inspect
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bayesdict.verify.catalogue import MODELS
from bayesdict.verify.template import code_cell

N_STUDENTS = 60
NAMES = list(MODELS["jbdc"].identities)
RIGHT = inspect.getsource(MODELS["jbdc"].reference)
# Each costs one function's mark.
MISTAKES = [
    ("np.sum((z * t) ** 2)", "np.sum(t**2)"),
    ("prior.c + s.size / 2", "prior.d + s.size / 2"),
    ("np.sum(t**2) / 2)", "np.sum(t**2))"),
    ("prior.a / n_atoms + count", "prior.a + count + 0.1"),
]
ACCIDENTS = {
    7: ("\nwhile True: pass", 0),
    31: ("\ndef label_precision(*_):\n    while True: pass", 1),
    43: ("\nimport os; os._exit(0)", 0),
}
PLOT = "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"


def hand_in(folder: Path, student: int) -> int:
    """Write one submission, and return the number of marks that it should lose."""
    accident, lost = ACCIDENTS.get(student, ("", 0))
    source, path = RIGHT + accident, folder / f"student {student:02}"
    if not accident and student // 3 % 3 == 0:
        source, lost = source.replace(*MISTAKES[student % len(MISTAKES)]), 1
    if student % 3 == 0:
        cells = map(code_cell, ["!pip list", PLOT, *source.split("\n\n\n")])
        path.with_suffix(".ipynb").write_text(json.dumps({"cells": list(cells)}))
    elif student % 3 == 1:
        path.with_suffix(".py").write_text(source, encoding="utf-8")
    else:
        path.mkdir()
        (path / "helpers.py").write_text("import numpy as np")
        source = source.replace("import numpy as np", "from helpers import np")
        (path / "answers.py").write_text(source, encoding="utf-8")
    return lost


def timed(*arguments: str | Path) -> tuple[float, float]:
    """The seconds of the clock and of the CPU that one ``bayesdict check`` takes."""

    def now() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = now()
    subprocess.run([sys.executable, "-m", "bayesdict", "check", *arguments], capture_output=True)
    return now()[0] - start[0], now()[1] - start[1]


def main() -> None:
    """Print the times of the class and of one student alone."""
    with TemporaryDirectory() as home:
        (folder := Path(home, "class")).mkdir()
        due = [len(NAMES) - hand_in(folder, student) for student in range(N_STUDENTS)]
        gradebook = Path(home, "marks.csv")
        clock, cpu = timed(folder, "--require", *NAMES, "--gradebook", gradebook)
        rows = csv.DictReader(gradebook.read_text(encoding="utf-8-sig").splitlines())
        given = [sum(int(row[name]) for name in NAMES) for row in rows]
        _, alone = timed(folder / "student 04.py", "--require", *NAMES)
    n_right = sum(a == b for a, b in zip(given, due, strict=True))
    print(f"{N_STUDENTS} submissions of {len(NAMES)} functions: {clock:.0f} s, CPU {cpu:.0f} s")
    print(f"One alone: CPU {alone:.1f} s, so the class costs {cpu / alone:.1f} times one student")
    print(f"Marks as they should be: {n_right} of {N_STUDENTS}")


if __name__ == "__main__":
    main()

"""Time the marking of a class, and confirm each mark. Usage: python benchmarks/marking.py

Each of sixty students hands in all of JBDC's conditionals, as a file, a notebook or a folder. A
third make a mistake, and three hang or exit. Then sixty hand in a Moodle zip, for a key that
asks for two conditionals and a sweep. It needs a system with ``resource``, so not Windows.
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
from zipfile import ZipFile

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
KEY = Path(__file__).parents[1] / "docs" / "course" / "keys" / "rates.py"
HOMEWORK = """from bayesdict.core import Gamma
def b_given_rest(state, data): return Gamma({shape}, 1 + state["rates"].sum())
def rates_given_rest(state, data): return Gamma(3 + data, state["b"] + 2)
def sweep(state, data, rng):
    state["b"] = rng.gamma({shape}) / (1 + state["rates"].sum())
    state["rates"] = rng.gamma(3 + data) / (state["b"] + 2)
"""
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


def by_a_key() -> None:
    """Print the time from the export to the reports. Every third student forgets the prior."""
    is_wrong = [student % 3 == 0 for student in range(N_STUDENTS)]
    with TemporaryDirectory() as home:
        export, gradebook, reports = (Path(home, x) for x in ("all.zip", "marks.csv", "reports"))
        with ZipFile(export, "w") as archive:
            for student, wrong in enumerate(is_wrong):
                name = f"Student_{student:02}_assignsubmission_file_/homework.py"
                archive.writestr(name, HOMEWORK.format(shape=12 if wrong else 14))
        clock, cpu = timed(export, "--key", KEY, "--gradebook", gradebook, "--feedback", reports)
        _, *rows = csv.reader(gradebook.read_text(encoding="utf-8-sig").splitlines())
    due = ["010" if wrong else "111" for wrong in is_wrong]
    n_right = sum("".join(row[2:]) == marks for row, marks in zip(rows, due, strict=True))
    print(f"By a key: {clock:.0f} s, CPU {cpu:.0f} s; marks as they should be: {n_right}")


if __name__ == "__main__":
    main()
    by_a_key()

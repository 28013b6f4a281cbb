"""Marking files, notebooks and folders as a lecturer receives them."""

import csv
import io
import json
import os
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

import nbformat
import psutil
import pytest

from bayesdict.cli import main
from bayesdict.cli.gradebook import write_gradebook
from bayesdict.verify import grade_file
from bayesdict.verify.grading.finding import find_submissions

ATOM = """
def dictionary_atom(z, s, r, lambda_y, prior):
    w = z * s
    p = prior.lambda_phi + lambda_y * w @ w
    return lambda_y * w @ r / p, p
"""
NOISE = (
    "def data_precision(r, prior):\n    return prior.e + r.size / 2, prior.f + (r**2).sum() / 2\n"
)
BOTH = ATOM + NOISE
HALF = "import helpers\n" + BOTH.replace("sum() / 2", "sum() * helpers.HALF")
WITH_TWO = BOTH.replace("/ 2", "/ TWO")
REQUIRED = ["dictionary_atom", "data_precision"]


def noise_that(does):
    return f"\nimport os{ATOM}\ndef data_precision(r, prior):\n    {does}\n"


def notebook(*sources):
    cells = [nbformat.v4.new_markdown_cell(NOISE), *map(nbformat.v4.new_code_cell, sources)]
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


# Each submission: its content or its files, its marks, and words from its report.
CLASS = {
    "right.py": (BOTH, "11", ""),
    "Núñez, José.py": (ATOM, "10", "required, but not found"),
    "unwritten.py": (noise_that("raise NotImplementedError"), "10", "required, but not written"),
    "empty.py": ("", "00", "required, but not found"),
    "syntax.py": (BOTH + "def broken(:", "00", "does not load: SyntaxError"),
    "asks.py": (BOTH + "input()", "11", "nobody can answer input()"),
    "exits.py": (BOTH + "import os; os._exit(0)", "11", "ended its process, with the exit code 0"),
    "hangs.py": (BOTH + "while True: print(1)", "11", "no answer within 2 seconds"),
    "stray.py": ("import numpy\nnumpy.loadtxt('mine.txt')" + BOTH, "11", "FileNotFound"),
    "colab.py": (
        "# Commented out IPython magic to ensure Python compatibility.\n# %%time"
        + ATOM.replace("\n", "\n# ")
        + f"\n\n{NOISE}",
        "11",
        "",
    ),
    "main.ipynb": (
        notebook('if __name__ == "__main__":\n    TWO = 2', WITH_TWO),
        "11",
        "",
    ),
    "subfolder.ipynb": (
        notebook("%%writefile src/two.py\nTWO = 2", "from src.two import TWO", WITH_TWO),
        "11",
        "",
    ),
    "one hangs.py": (noise_that("sum(range(10**15))"), "10", "no answer within 2 seconds"),
    "one exits.py": (noise_that("os._exit(3)"), "10", "with the exit code 3"),
    "interrupts.py": (noise_that("raise KeyboardInterrupt"), "10", "KeyboardInterrupt at line 9"),
    "lambda.py": (noise_that("return lambda: 1"), "10", "returned 1 values"),
    "meddles.py": ("import numpy\nnumpy.allclose = None\n" + BOTH, "00", "code 1"),
    "thread.py": (BOTH + "import threading as t\nt.Timer(999, print).start()", "11", ""),
    "plots.py": (BOTH + "import matplotlib.pyplot as p\np.show()", "11", ""),
    "itself.py": (BOTH + "from bayesdict import verify\nverify.grade_file(__file__)", "11", ""),
    "borrows.py": (
        "from bayesdict.jbdc.conditionals import data_precision as f" + noise_that("f(r, prior)"),
        "10",
        "it calls bayesdict's own data_precision",
    ),
    "NOTEPAD.PY": (f"# José\n{BOTH}".replace("\n", "\r\n").encode("utf-8-sig"), "11", ""),
    "ansi.py": (f"{BOTH}assert 'José'[3] == chr(233)".encode("cp1252"), "11", ""),
    "powershell.py": (f"# λ\n{BOTH}".replace("\n", "\r\n").encode("utf-16"), "11", ""),
    "declared.py": (f"# coding: gbk\n{BOTH}assert ord('王') == 29579".encode("gbk"), "11", ""),
    "word.py": (b"PK\x03\x04\x00\x00\x81\x8d\xff", "00", "it is not text"),
    "a": ({"mine.py": HALF, "helpers.py": "HALF = 0.5", ".ipynb_checkpoints/x.py": BOTH}, "11", ""),
    "b": ({"mine.py": HALF, "helpers.py": "HALF = 1"}, "10", "a missing ½"),
    "c": ({"mine.py": "from helpers import *", "helpers.py": BOTH}, "11", ""),
    "in two files": ({"1/ex.py": ATOM, "2/ex.ipynb": notebook(NOISE), "try.py": "1 / 0"}, "11", ""),
    "two helpers": (
        {"1/a.py": "import helpers" + ATOM, "1/helpers.py": "HALF = 1"}
        | {"2/b.py": HALF.replace(ATOM, ""), "2/helpers.py": "HALF = 0.5"},
        "11",
        "",
    ),
    "data": ({"a.py": BOTH + "open('data.csv').close()", "data.csv": "1"}, "11", ""),
    "only a report": ({"report.pdf": "%PDF"}, "00", "holds no .py or .ipynb file"),
    "magics.ipynb": (
        notebook(
            "%matplotlib inline\n!touch touched\nfiles = !ls\n%pip install nothing\nlen?",
            "%%bash\ntouch touched",
            "%time two = 2\nif two:\n    %load_ext autoreload\ndisplay(two)",
            "\n%%time\n" + ATOM,
            "%%capture out\n" + NOISE.replace("/ 2", "/ two"),
        ),
        "11",
        "",
    ),
    "raises.ipynb": (notebook("import absent\n" + ATOM, "def (", "input()", NOISE), "11", "cell 2"),
    "mends.ipynb": (notebook(noise_that("pass"), f"\n%%time\n{NOISE}1/0"), "11", "5 of cell 3"),
    "stops.ipynb": (notebook(ATOM + "import os; os._exit(1)", NOISE + "exit()"), "11", "code 1"),
    "writes.ipynb": (notebook("%%writefile helpers.py\nHALF = 0.5", HALF), "11", ""),
    "runs.ipynb": (notebook("%%writefile right.py\n" + ATOM, "%run -i right", NOISE), "11", ""),
    "hands in.ipynb": (notebook("%%writefile w.py\n" + BOTH, "!bayesdict check w.py"), "11", ""),
    "from colab.py": ("!pip install nothing\n" + BOTH, "11", ""),
    "exported.py": (f"{ATOM}get_ipython().run_cell_magic('time', '', {NOISE!r})", "11", ""),
    "markdown.ipynb": (notebook(ATOM), "10", "required, but not found"),
    "cut.ipynb": (notebook(BOTH)[:99], "00", "no Jupyter notebook"),
}  # fmt: skip


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    home = tmp_path_factory.mktemp("marking")
    for name, (content, _, _) in CLASS.items():
        files = content if isinstance(content, dict) else {"": content}
        write(home / "class" / name, files)
    before = snapshot(home / "class")
    options = ["--gradebook", "marks.csv", "--no-reference", "--time-limit", "2", "--json"]
    with chdir(home), redirect_stdout(io.StringIO()) as out:
        code = main(["check", "class", "--require", *REQUIRED, *options])
    assert snapshot(home / "class") == before
    return code, json.loads(out.getvalue()), rows_of(home / "marks.csv")


@pytest.mark.slow
def test_each_submission_costs_only_its_own_marks(marked):
    code, report, (header, *rows) = marked
    assert (code, report["passed"], header) == (1, False, ["submission", "score", *REQUIRED])
    paths = {os.path.join("class", name): each for name, each in CLASS.items()}
    assert {row[0]: "".join(row[2:]) for row in rows} == {k: v[1] for k, v in paths.items()}
    for row, entry in zip(rows, report["submissions"], strict=True):
        _, marks, words = paths[entry["submission"]]
        assert float(row[1]) == entry["score"] == marks.count("1") / 2
        assert words in json.dumps(entry["results"], ensure_ascii=False), entry
        assert words or [each["status"] for each in entry["results"]] == ["pass", "pass"], entry


@pytest.mark.slow
def test_a_loop_over_grade_file_keeps_helpers_apart_and_leaves_no_process(tmp_path):
    child = "import subprocess, sys\nc = [sys.executable, '-c', 'import time; time.sleep(99)']\n"
    child += f"open({str(tmp_path / 'pid')!r}, 'w').write(str(subprocess.Popen(c).pid))\n"
    write(tmp_path / "a", {"mine.py": HALF, "helpers.py": "HALF = 0.5"})
    write(tmp_path / "b", {"mine.py": child + HALF, "helpers.py": "HALF = 1"})
    first, second = (grade_file(tmp_path / name / "mine.py") for name in "ab")
    assert [each.status for each in first + second] == ["pass", "pass", "pass", "fail"]
    assert second[1].evidence["input"]["prior"].e > 0
    time.sleep(0.2)
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.slow
def test_a_sweep_can_be_required(tmp_path, capsys):
    ours = "from bayesdict.jbdc.sweep import sweep as ours\n"
    bodies = {"borrows": "ours(s, d, p, noise)", "hangs": "while True: pass"}
    bodies |= {"wrong": "s.lambda_y *= 2"}
    for name, body in bodies.items():
        write(tmp_path, {f"{name}.py": f"{ours}def sweep(s, d, p, noise):\n    {body}"})
    options = "--require", "sweep", "--no-reference", "--time-limit", "2"
    assert main(["check", str(tmp_path), *options]) == 1
    lines = capsys.readouterr().out.splitlines()[1:6:2]
    for line, words in zip(lines, ["own sweep", "within 2 seconds", "lambda_y"], strict=True):
        assert words in line


@pytest.mark.slow
def test_json_stays_clean_when_their_code_prints(tmp_path, capfd):
    write(tmp_path, {"mine.py": "import os; print('hello'); os.write(1, b'again')" + ATOM})
    assert main(["check", str(tmp_path / "mine.py"), "--json"]) == 0
    out, err = capfd.readouterr()
    assert json.loads(out)["results"][0]["equation"] == "jbdc-phi"
    assert err.split() == ["hello", "again"]


@pytest.mark.slow
def test_without_require_the_class_is_held_to_what_anyone_wrote(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"a.py": BOTH, "b.py": ATOM, "c.py": "x = 1"})
    assert main(["check", "d.ipynb", "--template", "--model", "m2dpm"]) == 0
    nbformat.validate(nbformat.read("d.ipynb", nbformat.NO_CONVERT))
    assert main(["check", "./b.py", "a.py", "c.py", "d.ipynb", "--gradebook", "marks.csv"]) == 1
    assert [row[:2] for row in rows_of(Path("marks.csv"))[1:]] == [
        ["./b.py", "0.5"],
        ["a.py", "1.0"],
        ["c.py", "0.0"],
        ["d.ipynb", "0.0"],
    ]
    out = capsys.readouterr().out
    assert "c.py: it implements none of the documented functions" in out
    assert "d.ipynb: it implements none of the documented functions" in out
    assert "passed over" not in out


@pytest.mark.parametrize(
    ("files", "given", "found"),
    [
        ("c/a.py c/b.ipynb c/helpers.py c/._a.py c/__MACOSX/a.py", "c", "c/a.py c/b.ipynb"),
        ("c/a/x.py c/a/helpers.py c/b/x.py c/b/plot.py", "c", "c/a c/b"),
        ("c/a/x.py c/a/helpers.py c/b/x.py c/b/plot.py", "c/b/ c/a", "c/b/ c/a"),
        ("c/a/x.py c/a/helpers.py", "c/a", "c/a"),
        ("c/a/x.py", "c", "c/a"),
        ("c/a/v1.py c/a/v2.py c/b/x.py", "c", "c/a/v1.py c/a/v2.py c/b"),
        ("c/a.py c/b.py d/a/x.py d/b/x.py", "c d", "c/a.py c/b.py d/a d/b"),
        ("c/a/x.py c/a/env/pyvenv.cfg c/a/env/y.py", "c", "c/a"),
        ("c/a.py c/plot.py", "c c", "c/a.py c/plot.py"),
    ],
)
def test_which_paths_are_submissions(files, given, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in files.split():
        is_an_answer = Path(name).stem not in ("helpers", "plot")
        write(tmp_path, {name: notebook(HALF) if "ipynb" in name else HALF * is_an_answer})
    paths = [each.path.replace(os.sep, "/") for each in find_submissions(given.split())]
    assert paths == found.split()


def test_a_file_that_is_left_out_is_named(tmp_path):
    write(tmp_path, {"a.py": BOTH, "b.py": BOTH, "c.zip": ""})
    with pytest.warns(UserWarning, match="c.zip is not graded"):
        assert len(find_submissions([str(tmp_path)])) == 2


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1.py", "+a", "-b", "@c", " =d", "'e", "007", "1e5", "1/2", "Mar-1", "TRUE", "3 pm"]
    plain = ["007.py", "class/007", "Ng, É.py", 'a"b;c\nd', "may", "s123", "王"]
    write_gradebook(tmp_path / "m.csv", ["f"], {n: [1] for n in [*risky, *plain, "\udce9"]})
    names = [row[0] for row in rows_of(tmp_path / "m.csv")[1:]]
    assert names == [*(f"'{name}" for name in risky), *plain, r"\udce9"]
    assert (tmp_path / "m.csv").read_bytes().startswith(b"\xef\xbb\xbfsubmission,score,f\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.py", "absent.py"),
        ("c/a/x.py absent", "absent"),
        ("empty", "holds no .py or .ipynb file"),
        ("c --require data_precison", "Did you mean data_precision?"),
        ("c --gradebook c/a/x.py", "would overwrite"),
        ("c --gradebook c/a/helpers.py", "must end in .csv"),
        ("c --gradebook c/a/data.csv", "would overwrite a file of the submission"),
        ("c --gradebook absent/marks.csv", "does not exist"),
        ("c/a/x.py --template", "exists already"),
        ("x.py y.py --template", "writes one file"),
    ],
)
def test_a_lecturers_mistake_is_an_error_and_no_grade(arguments, message, tmp_path, capsys):
    write(tmp_path, {"c/a/x.py": HALF, "c/a/helpers.py": "", "c/a/data.csv": "1"})
    (tmp_path / "empty").mkdir()
    before = snapshot(tmp_path)
    with chdir(tmp_path):
        assert main(["check", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert snapshot(tmp_path) == before

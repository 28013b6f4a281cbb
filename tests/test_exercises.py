"""The course's solutions are right, and its starters leave the work undone."""

import ast
import doctest
import io
import json
import re
import runpy
import shlex
import subprocess
import zipfile
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bayesdict.cli import main
from bayesdict.diagnostics import diagnose

COURSE = Path(__file__).parents[1] / "docs" / "course"
EXERCISES = (COURSE / "exercises.rst").read_text(encoding="utf-8")
SOLUTIONS = (COURSE / "solutions.rst").read_text(encoding="utf-8")
CODING, RUNNING = (
    [f"ex{int(number):02}" for number in re.findall(rf"^(\d+)\. .* \({kind}\)$", EXERCISES, re.M)]
    for kind in ("code", "run")
)


def signatures(path):
    body = ast.parse(path.read_text(encoding="utf-8")).body
    return {each.name: ast.unparse(each.args) for each in body if isinstance(each, ast.FunctionDef)}


@pytest.fixture(scope="module")
def grades():
    """Whether each file passed, and each function's status. One call grades them all."""
    paths = [str(path) for name in CODING for path in (COURSE / "code").glob(f"{name}_*.py")]
    with redirect_stdout(io.StringIO()) as printed:
        main(["check", *paths, "--json"])
    return {
        Path(each["submission"]): (
            each["passed"],
            {result["name"]: result["status"] for result in each["results"]},
        )
        for each in json.loads(printed.getvalue())["submissions"]
    }


@pytest.mark.parametrize("name", CODING)
def test_a_solution_passes_with_every_function_that_its_starter_asks_for(name, grades):
    starter, solution = (COURSE / "code" / f"{name}_{kind}.py" for kind in ("starter", "solution"))
    assert signatures(solution) == signatures(starter)
    assert grades[solution] == (True, dict.fromkeys(signatures(starter), "pass"))


@pytest.mark.parametrize("name", CODING)
def test_a_starter_loads_and_none_of_its_functions_passes(name, grades):
    starter = COURSE / "code" / f"{name}_starter.py"
    passed, statuses = grades[starter]
    assert not passed
    assert {statuses[function] for function in signatures(starter)} <= {"fail", "skipped"}


def test_the_pencil_answers_agree_with_their_numerical_checks():
    failed, attempted = doctest.testfile(
        str(COURSE / "solutions.rst"), module_relative=False, encoding="utf-8"
    )
    assert attempted > 0
    assert failed == 0


def test_every_exercise_has_a_solution_that_is_checked_or_graded():
    numbers = re.findall(r"^\.\. _exercise-(\d+):", EXERCISES, re.MULTILINE)
    _, *parts = re.split(r"^\.\. _solution-(\d+):", SOLUTIONS, flags=re.MULTILINE)
    assert parts[::2] == numbers
    for number, text in zip(numbers, parts[1::2], strict=True):
        name = f"ex{int(number):02}"
        assert (f"code/{name}_solution.py" if name in CODING + RUNNING else "\n>>> ") in text
    files = {path.name[:4] for path in (COURSE / "code").glob("*.py")}
    assert files == set(re.findall(r"<code/(ex\d+)_starter", EXERCISES)) == {*CODING, *RUNNING}


@pytest.mark.parametrize("name", RUNNING)
def test_a_starter_to_run_is_its_solution_with_the_answers_left_out(name):
    starter, solution = (COURSE / "code" / f"{name}_{kind}.py" for kind in ("starter", "solution"))
    given, solved = (
        {ast.unparse(each) for each in ast.parse(path.read_text(encoding="utf-8")).body[1:]}
        for path in (starter, solution)
    )
    assert signatures(solution) == signatures(starter)
    assert all(each.endswith("raise NotImplementedError") for each in given - solved)
    assert not any("MENDED" in each for each in given)
    with pytest.raises(NotImplementedError):
        runpy.run_path(str(starter), run_name="__main__")


def solution_of(number):
    return SimpleNamespace(**runpy.run_path(str(COURSE / "code" / f"ex{number}_solution.py")))


def second_half(trace):
    return trace[:, trace.shape[1] // 2 :]


@pytest.mark.slow
def test_only_the_effective_size_gives_honest_intervals_and_only_if_it_is_large():
    coverage, rng = solution_of(19).coverage, np.random.default_rng(0)
    size, naive, honest = coverage(0.9, rng)
    assert size == pytest.approx(1000 * (1 - 0.9**2) / (1 + 0.9**2), rel=0.1)
    # An interval √(1000 / 105) times too short covers 47%. The standard errors are 3.5% and 1.5%.
    assert naive == pytest.approx(0.47, abs=0.12)
    assert honest == pytest.approx(0.95, abs=0.05)
    size, _, honest = coverage(0.999, rng)
    assert 3 < size < 10
    assert honest < 0.6


@pytest.mark.slow
def test_the_diagnosis_sees_two_of_the_sick_chains_and_all_four_can_be_mended():
    solution = solution_of(20)
    sick, mended = (
        {name: solution.run(*case) for name, case in cases.items()}
        for cases in (solution.CASES, solution.MENDED)
    )
    assert [diagnose({"x": x}).mixed for x in sick.values()] == [False, False, True, True]
    assert all(diagnose({"x": x}).mixed for x in mended.values())
    assert np.mean(np.diff(sick["A"]) != 0) > 0.9
    assert np.mean(np.diff(sick["B"]) != 0) < 0.01
    for chains, mean_of_c, mean_of_d in (sick, 6, 2), (mended, 0, 3):
        assert second_half(chains["C"]).mean() == pytest.approx(mean_of_c, abs=1)
        assert np.exp(second_half(chains["D"])).mean() == pytest.approx(mean_of_d, abs=0.2)


@pytest.mark.slow
def test_the_prior_and_not_the_chain_sets_the_wrong_noise_level():
    solution = solution_of(21)
    for prior, noise in (solution.PRIOR, 0.07), (solution.MENDED, 0.02):
        trace = solution.traces(solution.Y, prior, 4, 400)
        r_hat = diagnose(trace).r_hat
        assert max(r_hat["noise"], r_hat["fitted_mean"]) < 1.05 < r_hat["atom_entry"]
        assert second_half(trace["noise"]).mean() == pytest.approx(noise, rel=0.1)


@pytest.mark.slow
def test_chains_from_one_start_agree_with_and_without_split_merge_but_on_different_answers():
    for split_merge, n_clusters in (0, 1), (20, 2):
        trace = solution_of(22).traces(split_merge, 4, 1000)
        assert diagnose(trace).mixed
        assert np.all(second_half(trace["clusters"]) == n_clusters)


@pytest.mark.skipif(not (COURSE.parents[1] / ".git").exists(), reason="it needs a clone")
def test_the_zip_that_a_class_is_given_holds_the_package_and_no_solution(tmp_path):
    page = (COURSE.parent / "install.rst").read_text(encoding="utf-8")
    command = shlex.split(re.search("``(git archive .*?)``", page)[1])
    command[command.index("bayesdict.zip")] = tmp_path / "given.zip"
    subprocess.run(command, cwd=COURSE.parents[1], check=True)
    with zipfile.ZipFile(tmp_path / "given.zip") as given:
        names = given.namelist()
    assert {"pyproject.toml", "bayesdict/__init__.py"} <= set(names)
    assert not [name for name in names if re.search("solution|exercise|course/keys", name)]

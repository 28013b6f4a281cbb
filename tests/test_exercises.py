"""The course's solutions are right, and its starters leave the work undone."""

import ast
import doctest
import json
import re
from pathlib import Path

import pytest

from bayesdict.cli import main

COURSE = Path(__file__).parents[1] / "docs" / "course"
EXERCISES = (COURSE / "exercises.rst").read_text(encoding="utf-8")
SOLUTIONS = (COURSE / "solutions.rst").read_text(encoding="utf-8")
CODING = re.findall(r"<code/(ex\d+)_starter\.py>", EXERCISES)


def signatures(path):
    body = ast.parse(path.read_text(encoding="utf-8")).body
    return {each.name: ast.unparse(each.args) for each in body if isinstance(each, ast.FunctionDef)}


def grade(path, capsys):
    code = main(["check", str(path), "--json"])
    results = json.loads(capsys.readouterr().out)["results"]
    return code, {result["name"]: result["status"] for result in results}


@pytest.mark.parametrize("name", CODING)
def test_a_solution_passes_with_every_function_that_its_starter_asks_for(name, capsys):
    starter, solution = (COURSE / "code" / f"{name}_{kind}.py" for kind in ("starter", "solution"))
    assert signatures(solution) == signatures(starter)
    assert grade(solution, capsys) == (0, dict.fromkeys(signatures(starter), "pass"))


@pytest.mark.parametrize("name", CODING)
def test_a_starter_loads_and_none_of_its_functions_passes(name, capsys):
    starter = COURSE / "code" / f"{name}_starter.py"
    code, statuses = grade(starter, capsys)
    assert code == 1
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
        assert (f"code/{name}_solution.py" if name in CODING else "\n>>> ") in text
    assert {path.name[:4] for path in (COURSE / "code").glob("*.py")} == set(CODING)

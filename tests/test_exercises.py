"""The course's solutions are right, and its starters leave the work undone."""

import ast
import doctest
import io
import json
import re
import runpy
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bayesdict.cli import main
from bayesdict.diagnostics import diagnose
from bayesdict.verify.grading.keys import Key

COURSE = Path(__file__).parents[1] / "docs" / "course"
EXERCISES = (COURSE / "exercises.rst").read_text(encoding="utf-8")
SOLUTIONS = (COURSE / "solutions.rst").read_text(encoding="utf-8")
PRACTICE, RUNNING, HOMEWORK = (
    [f"ex{int(number):02}" for number in re.findall(rf"^(\d+)\. .* \({kind}\)$", EXERCISES, re.M)]
    for kind in ("practice", "run", "homework")
)
WITH_FILES = PRACTICE + RUNNING + HOMEWORK


def signatures(path):
    body = ast.parse(path.read_text(encoding="utf-8")).body
    return {each.name: ast.unparse(each.args) for each in body if isinstance(each, ast.FunctionDef)}


@pytest.fixture(scope="module")
def grades():
    """Whether each file passed, and each function's status. One call grades them all."""
    paths = [str(path) for name in PRACTICE for path in (COURSE / "code").glob(f"{name}_*.py")]
    with redirect_stdout(io.StringIO()) as printed:
        main(["check", *paths, "--json"])
    return {
        Path(each["submission"]): (
            each["passed"],
            {result["name"]: result["status"] for result in each["results"]},
        )
        for each in json.loads(printed.getvalue())["submissions"]
    }


@pytest.mark.parametrize("name", PRACTICE)
def test_a_solution_passes_with_every_function_that_its_starter_asks_for(name, grades):
    starter, solution = (COURSE / "code" / f"{name}_{kind}.py" for kind in ("starter", "solution"))
    assert signatures(solution) == signatures(starter)
    assert grades[solution] == (True, dict.fromkeys(signatures(starter), "pass"))


@pytest.mark.parametrize("name", PRACTICE)
def test_a_starter_loads_and_none_of_its_functions_passes(name, grades):
    starter = COURSE / "code" / f"{name}_starter.py"
    passed, statuses = grades[starter]
    assert not passed
    assert {statuses[function] for function in signatures(starter)} <= {"fail", "skipped"}


@pytest.mark.parametrize("page", ["solutions.rst", "exam.rst"])
def test_the_pencil_answers_agree_with_their_numerical_checks(page):
    failed, attempted = doctest.testfile(str(COURSE / page), False, encoding="utf-8")
    assert attempted > 0
    assert failed == 0


def test_every_exercise_has_a_solution_that_is_checked_or_graded():
    numbers = re.findall(r"^\.\. _exercise-(\d+):", EXERCISES, re.MULTILINE)
    _, *parts = re.split(r"^\.\. _solution-(\d+):", SOLUTIONS, flags=re.MULTILINE)
    assert parts[::2] == numbers
    for number, text in zip(numbers, parts[1::2], strict=True):
        name = f"ex{int(number):02}"
        assert (f"code/{name}_solution.py" if name in WITH_FILES else "\n>>> ") in text
    files = {path.name[:4] for path in (COURSE / "code").glob("*.py")}
    assert files == set(re.findall(r"<code/(ex\d+)_starter", EXERCISES)) == set(WITH_FILES)


@pytest.mark.parametrize("name", RUNNING + HOMEWORK)
def test_a_starter_to_run_is_its_solution_with_the_answers_left_out(name):
    starter, solution = (COURSE / "code" / f"{name}_{kind}.py" for kind in ("starter", "solution"))
    given, solved = (
        {ast.unparse(each) for each in ast.parse(path.read_text(encoding="utf-8")).body[1:]}
        for path in (starter, solution)
    )
    asked = {name: each for name, each in signatures(solution).items() if "inputs_" not in name}
    assert asked == signatures(starter)
    assert all(each.endswith("raise NotImplementedError") for each in given - solved)
    assert not any("MENDED" in each for each in given)
    with pytest.raises(NotImplementedError):
        runpy.run_path(str(starter), run_name="__main__")


def solution_of(number):
    return SimpleNamespace(**runpy.run_path(str(COURSE / "code" / f"ex{number:02}_solution.py")))


def second_half(trace):
    return trace[:, trace.shape[1] // 2 :]


@pytest.mark.slow
def test_only_the_effective_size_gives_honest_intervals_and_only_if_it_is_large():
    coverage, rng = solution_of(5).coverage, np.random.default_rng(0)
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
    solution = solution_of(6)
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
        trace = solution_of(28).traces(split_merge, 4, 1000)
        assert diagnose(trace).mixed
        assert np.all(second_half(trace["clusters"]) == n_clusters)


def marks(name, source):
    exec(compile(source, "mine.py", "exec"), scope := {"__name__": "mine"})
    results = Key(COURSE / "code" / f"{name}_solution.py").grade(scope, [])
    return {each.name: each.status for each in results}


def source_of(name, kind="solution"):
    return (COURSE / "code" / f"{name}_{kind}.py").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", HOMEWORK)
def test_a_homeworks_starter_earns_no_mark_and_asks_for_all_that_is_marked(name):
    starter = source_of(name, "starter")
    earned = marks(name, starter)
    assert set(earned.values()) == {"fail"}
    assert len(earned) == starter.count("raise NotImplementedError")


@pytest.mark.slow
@pytest.mark.parametrize("name", HOMEWORK)
def test_a_homeworks_solution_earns_every_mark(name):
    assert set(marks(name, source_of(name)).values()) == {"pass"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "right", "slip"),
    [
        ("ex03", 'group_mean(x[z == k], state["lam"]', "group_mean(x[z == k], 1.0"),
        ("ex07", "+ len(x) / 2,", "+ len(x),"),
        ("ex08", "(i, x, z, **prior)", "(i, x, z, **prior | {'alpha': 7.2})"),
        ("ex10", "labels, **prior)", "labels, **prior | {'alpha': 1})"),
    ],
)
def test_a_slip_in_a_homeworks_sweep_loses_that_mark_alone(name, right, slip):
    earned = marks(name, source_of(name).replace(right, slip))
    assert [function for function in earned if earned[function] != "pass"] == ["sweep"]


@pytest.mark.slow
def test_a_row_that_counts_itself_is_too_slight_for_the_sweeps_check_but_loses_a_mark():
    earned = marks("ex08", source_of("ex08").replace("np.delete(x, i), np.delete(z, i)", "x, z"))
    assert earned == {"predictive": "pass", "assignment": "fail", "sweep": "pass"}


@pytest.mark.slow
def test_the_mixtures_chains_agree_but_for_the_order_of_their_means():
    chains = [solution_of(7).petal_lengths(np.random.default_rng(seed)) for seed in range(4)]
    means = np.mean(chains, axis=1)
    assert np.sort(means) == pytest.approx(np.tile([1.5, 4.4, 5.7], (4, 1)), abs=0.1)
    assert len({tuple(order) for order in means.argsort()}) > 1


@pytest.mark.slow
def test_the_mixtures_density_integrates_to_one_and_beats_its_controls(rng):
    solution = solution_of(10)
    lengths = solution.load_iris().data[:, 2]
    draws = solution.partitions(lengths[::2], rng)
    grid = np.linspace(-8, 16, 500)
    (curve,) = solution.densities(grid, lengths[::2], draws[:1])
    assert np.trapezoid(curve, grid) == pytest.approx(1)
    scores = solution.held_out_scores(lengths[::2], lengths[1::2], draws)
    assert list(scores.values()) == pytest.approx([-1.5, -1.5, -1.7, -2.0], abs=0.05)


def test_the_pitman_yor_formulas_agree_with_an_enumeration():
    solution = solution_of(11)
    five = [np.array(sizes) for sizes in ([3], [2, 1], [2, 1], [2, 1], [1, 1, 1])]
    chances = np.exp([solution.log_partition(sizes, 2, 0.5) for sizes in five])
    assert chances.sum() == pytest.approx(1)
    assert chances @ list(map(len, five)) == pytest.approx(solution.expected_clusters(3, 2, 0.5))
    seated = solution.seating(np.array([1, 1]), 2, 0.5).probabilities
    assert seated == pytest.approx(chances[2:] / chances[2:].sum())

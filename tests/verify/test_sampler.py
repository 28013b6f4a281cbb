"""check_sampler on small samplers of every shape, right and wrong."""

import io
import random
import sys
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pytest
from matplotlib.figure import Figure

from bayesdict.verify import check_sampler, sampler, status_line
from bayesdict.verify.paired import log_wealth

SD = 0.5**0.5


@pytest.fixture(autouse=True)
def _less_effort(monkeypatch):
    monkeypatch.setattr(sampler, "USUAL_EFFORT", 1024)


def simulate(rng):
    a, b = rng.normal(size=2)
    return {"a": a, "b": b}, rng.normal([a, b])


def draw(name, bias=0.0, sd=SD):
    def step(state, y, rng):
        state[name] = rng.normal(y["ab".index(name)] / 2 + bias, sd)

    return step


def test_the_wrong_step_alone_is_blamed_with_what_moved_and_how_far():
    report = check_sampler(simulate, {"a": draw("a"), "b": draw("b", bias=-0.5)})
    assert (report.status, report.blamed, bool(report)) == ("fail", ["b"], False)
    right, wrong = report.steps["a"].evidence, report.steps["b"].evidence
    assert (wrong["quantity"], wrong["shift"]) == ("b", pytest.approx(-0.5, abs=0.15))
    assert wrong["n_replicates"] <= 512 < right["n_replicates"]
    assert 0.05 < right["visible_shift"] < 0.2
    with pytest.raises(AssertionError, match=r"(?s)wrong: b \(.*b +FAIL +b fell by 0\.\d+ sd"):
        report.assert_passed()
    ax = report.plot(Figure().subplots())
    reaches = [np.abs(dots.get_offsets()[:, 0]).max() for dots in ax.collections]
    assert reaches[0] < 4 < 5 < reaches[1]


@pytest.mark.slow
def test_the_shift_that_a_pass_calls_visible_is_seen():
    visible = check_sampler(simulate, {"a": draw("a")}).steps["a"].evidence["visible_shift"]
    reports = [check_sampler(simulate, {"a": draw("a", visible)}, seed=s) for s in range(6)]
    assert sum(each.status == "fail" for each in reports) >= 5


def test_a_borderline_error_gets_more_replicates():
    report = check_sampler(simulate, {"a": draw("a", bias=0.12)})
    assert report.status == "fail"
    assert report.steps["a"].evidence["n_replicates"] > 1024


@pytest.mark.parametrize("chance", [0.5, 0.02], ids=["symmetric", "skewed"])
def test_wealth_seldom_grows_on_fair_bets_however_often_we_look(chance, rng):
    differences = np.where(rng.random((256, 2000)) < chance, -1, chance / (1 - chance))
    best = np.max([log_wealth(differences[:n]) for n in (16, 32, 64, 128, 256)], axis=0)
    assert np.mean(best > np.log(20)) <= 0.05
    assert np.mean(log_wealth((differences + 0.4) / 1.4) > np.log(20)) > 0.9


@pytest.mark.parametrize("turn", [0.3, 0.002])
def test_a_step_need_not_be_reversible(turn):
    steps = {"turn": lambda x, data, rng: (x + turn * rng.uniform(0.9, 1.1)) % 1}
    assert check_sampler(lambda rng: (rng.random(), None), steps).status == "pass"


@pytest.mark.parametrize(("sd", "status"), [(1, "pass"), (1.5, "fail")])
def test_a_vague_prior_hides_nothing(sd, status):
    def vague(rng):
        return {"x": (x := rng.normal(0, 1e4))}, rng.normal(x)

    assert check_sampler(vague, {"x": lambda s, y, rng: {"x": rng.normal(y, sd)}}).status == status


def metropolis(size, target=lambda x, y: -(x**2) / 2 - (y - x) ** 2 / 2):
    def step(state, y, rng):
        new = state["a"] + size * random.gauss(0, 1)
        if np.log(np.random.rand()) < target(new, y[0]) - target(state["a"], y[0]):  # noqa: NPY002
            state["a"] = new

    return step


@pytest.mark.parametrize(
    ("step", "status"),
    [
        (metropolis(0.1), "pass"),
        (metropolis(0.1, lambda x, y: -((y - x) ** 2) / 2), "fail"),
        (metropolis(1e-4), "inconclusive"),
    ],
)
def test_small_moves_are_repeated(step, status):
    report = check_sampler(simulate, {"walk": step})
    assert report.status == status
    assert report.steps["walk"].evidence["repeats"] > 4


def test_the_global_generators_are_seeded_and_put_back():
    def run():
        return (
            check_sampler(simulate, {"walk": metropolis(2, lambda x, y: 0)}).steps["walk"].evidence
        )

    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first = run()
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    random.random(), np.random.rand()  # noqa: NPY002
    assert run() == first


@dataclass(slots=True)
class Table:
    mean: float
    size: int = 0


def restaurant(rng):
    state = {"z": [], "tables": {}}
    for _ in range(4):
        state["z"].append(seat(state, 1.0, None, rng))
    return state, [rng.normal(state["tables"][k].mean) for k in state["z"]]


def seat(state, alpha, y, rng):
    """A new table takes a number that no table has had, so the numbers mean nothing."""
    tables = state["tables"]
    weights = [
        t.size * (1 if y is None else np.exp(-((y - t.mean) ** 2) / 2)) for t in tables.values()
    ]
    weights.append(alpha * (1 if y is None else SD * np.exp(-(y**2) / 4)))
    k = [*tables, max(tables, default=-1) + 1][
        np.argmax(np.log(weights) + rng.gumbel(size=len(weights)))
    ]
    tables.setdefault(k, Table(rng.normal() if y is None else rng.normal(y / 2, SD))).size += 1
    return k


@pytest.mark.parametrize(("alpha", "status"), [(1, "pass"), (2, "fail")])
def test_tables_may_come_and_go_under_any_numbers(alpha, status):
    def reseat(state, y, rng):
        for i, k in enumerate(state["z"]):
            state["tables"][k].size -= 1
            if not state["tables"][k].size:
                del state["tables"][k]
            state["z"][i] = seat(state, alpha, y[i], rng)

    assert check_sampler(restaurant, {"z": reseat}).status == status


def vector(rng):
    return {"x": (x := rng.normal(size=20))}, rng.normal(x)


def redraw(spoil):
    def step(state, y, rng):
        state["x"] = spoil(rng.normal(y / 2, SD), state["x"], y, rng)

    return step


@pytest.mark.parametrize(
    ("spoil", "status", "words"),
    [
        (lambda x, old, y, rng: x.astype("f4"), "pass", "no shift above"),
        (lambda x, old, y, rng: rng.normal(size=20), "fail", "data"),
        (lambda x, old, y, rng: x * (1e9 if rng.random() < 0.02 else 1), "fail", "outliers"),
        (lambda x, old, y, rng: np.append(x[:-1], old[-1]), "inconclusive", "ever changed x[19]"),
        (lambda x, old, y, rng: old, "inconclusive", "it changed nothing"),
        (lambda x, old, y, rng: np.subtract(y, x, out=y) * 0 + x, "fail", "data"),
        (lambda x, old, y, rng: x[:, None] + y, "fail", "shape (20, 20) in x, where (20,) is due"),
        (lambda x, old, y, rng: None, "fail", "no number in x"),
        (lambda x, old, y, rng: np.sqrt(x), "fail", "it gave nan in x, where a finite number is"),
        (lambda x, old, y, rng: x[20], "fail", "it raised IndexError in <lambda>, line"),
    ],
)
def test_each_kind_of_fault_in_an_array(spoil, status, words):
    report = check_sampler(vector, {"the x step": redraw(spoil)})
    assert report.status == status
    named = report.crashed if "raised" in words else report.blamed
    assert named == report.blamed + report.crashed == ["the x step"] * (status == "fail")
    assert words in str(report)


def test_a_failing_state_prints_its_fields():
    report = check_sampler(lambda rng: (Table(rng.normal()), None), {"oops": lambda *_: 1 / 0})
    assert report.summary == "crashed: oops"
    assert "FAIL oops: it raised ZeroDivisionError" in str(report)
    assert "mean = " in str(report)
    assert "0x" not in str(report)


def test_steps_that_are_wrong_only_in_order():
    def draw_a(state, y, rng):
        draw("a")(state, y, rng)
        state["cache"] = state["a"]

    def draw_b(state, y, rng):
        draw("b", bias=state.pop("cache", 0))(state, y, rng)

    report = check_sampler(simulate, {"a": draw_a, "b": draw_b})
    assert (report.status, report.blamed) == ("fail", [])
    assert [each.status for each in report.steps.values()] == ["pass", "pass", "fail"]


def test_a_step_that_a_later_one_repairs_passes_on_that_condition():
    report = check_sampler(simulate, {"forget": draw("a", bias=3), "redraw": draw("a")})
    assert report.status == "pass"
    assert "forget only if followed by redraw" in report.summary


def test_a_list_of_states_is_not_mistaken_for_a_list_of_their_sums():
    def step(tables, data, rng):
        tables[0].mean = rng.normal()
        return [{"total": 1e9}]

    assert check_sampler(lambda rng: ([Table(rng.normal())], None), {"all": step}).status == "pass"


def test_a_pass_names_what_no_step_changes():
    assert check_sampler(simulate, {"a": draw("a")}).summary.endswith("none changes b")


def test_the_log_joint_sees_what_the_other_summaries_leave_out():
    def log_joint(state, y):
        return -(state["b"] ** 2) / 2 - (y[1] - state["b"]) ** 2 / 2

    steps = {"both": lambda s, y, rng: [draw("a")(s, y, rng), draw("b", sd=1.2)(s, y, rng)]}
    assert check_sampler(simulate, steps, summaries=lambda s, y: {"a": s["a"]})
    report = check_sampler(simulate, steps, log_joint, lambda s, y: {"a": s["a"]})
    assert "the log joint fell" in report.steps["both"].summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simulate": lambda rng: {"a": 1}}, r"must return \(state, data\); got dict"),
        ({"simulate": lambda rng: ({"a": 1}, rng.random())}, "must draw the state from its prior"),
        ({"steps": [draw("a")]}, "steps must map names to functions"),
        ({"steps": {}}, "steps must map names to functions"),
        ({"summaries": lambda s, y: [s["a"]]}, "dict of named numbers or arrays.*got list"),
        ({"summaries": lambda s, y: {"a": "high"}}, "The summary a must be a number or an array"),
        ({"summaries": lambda s, y: {"a": np.log(s["a"])}}, "nan in the summary a"),
        ({"log_joint": lambda s, y: y}, r"one number; got ndarray of the shape \(2,\)"),
        ({"log_joint": lambda s, y: -np.inf}, "log_joint must be finite"),
        ({"false_alarm": 5}, "false_alarm must be between 0 and 1"),
        (
            {"simulate": lambda rng: (reduce(lambda x, _: {"x": x}, range(5000), 1.0), None)},
            "nested at most 150 deep",
        ),
        ({"effort": 0}, "effort must be a multiple"),
        ({"log_prior_ratio": lambda s: np.nan}, "must return one finite number"),
        ({"simulate": lambda rng: (1 / 0, None)}, "simulate overflows.*log_prior_ratio"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        check_sampler(**{"simulate": simulate, "steps": {"a": draw("a")}} | options)


def test_progress_is_shown_on_a_terminal_and_then_erased(monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(status_line, "QUIET_SECONDS", 0)
    check_sampler(simulate, {"the a step": draw("a")})
    *shown, last, end = terminal.getvalue().split("\r")
    assert "".join(shown).strip()
    assert (last + end).isspace()

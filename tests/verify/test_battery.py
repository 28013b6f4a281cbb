"""Whole sweeps are graded, as functions and through files; ours pass and planted bugs fail."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from bayesdict import isvm, jbdc
from bayesdict.cli import main
from bayesdict.verify import battery, planted_bug, vectors
from bayesdict.verify.catalogue import BATTERIES, MODELS
from bayesdict.verify.models.isvm.enumeration import enumerate_posterior
from bayesdict.verify.result import plain
from bayesdict.verify.sampling import fresh_noise


def with_rng(sweep, *options):
    return lambda state, data, prior, rng: sweep(state, data, prior, fresh_noise(rng), *options)


OURS = {
    "jbdc-printed": jbdc.sweep.sweep,
    "jbdc-collapsed": with_rng(jbdc.sweep.sweep, "collapsed"),
    "gibbs-isvm": with_rng(isvm.sweep.sweep, True, 1),
}
MODEL = {name: model for model in MODELS.values() for name in model.batteries}


@pytest.mark.parametrize("name", OURS)
def test_a_sweeps_scheme_is_found(name):
    assert battery.battery_for(OURS[name], MODEL[name]) == name


@pytest.mark.slow
@pytest.mark.parametrize("name", OURS)
def test_our_sweeps_pass_their_batteries(name):
    """Checks :eq:`jbdc-scan`, :eq:`isvm-scan`."""
    battery.grade_sweep(OURS[name], MODEL[name]).assert_passed()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bug", "model"), [("a row's residual ignores", "jbdc"), ("a stale ω", "gibbs-isvm")]
)
def test_a_planted_bug_fails(bug, model):
    assert battery.grade_sweep(planted_bug(bug).sweep, MODELS[model]).status == "fail"


def test_a_sweep_that_raises_or_does_nothing_does_not_pass():
    typo = battery.grade_sweep(
        lambda state, data, prior, rng: state.mu + state.ete, MODELS["gibbs-isvm"]
    )
    assert "gibbs-isvm, restless: it raised AttributeError" in typo.summary
    assert "never changed phi" in battery.grade_sweep(lambda *_: None, MODELS["jbdc"]).summary


@pytest.mark.slow
def test_the_mixtures_draws_are_exact(rng):
    """With a gate that tells nothing, the partitions' chances are those of the enumeration."""
    prior, simulate, _ = BATTERIES["gibbs-isvm"].problems["multiclass"]
    state, data = simulate(rng)
    state.variance = 1e8
    exact = enumerate_posterior(state, data, prior)
    counts = np.bincount([len(simulate(rng)[0].mu) - 1 for _ in range(3000)])
    due = np.bincount(exact.partitions.max(axis=1), exact.probabilities.mean(axis=0))
    assert counts / 3000 == pytest.approx(due, abs=4 * 0.5 / 3000**0.5)


def swept(name, folder, sweep):
    """What a program in another language would write."""
    rng, results = np.random.default_rng(1), {}
    for key, problem in json.loads((folder / "battery.json").read_text())["problems"].items():
        prior, simulate, _ = BATTERIES[name].problems[key]
        examples, results[key] = simulate(rng), []
        for case in problem["cases"]:
            state, data = map(battery._like, examples, (case["state"], case["data"]))
            results[key].append({})
            for turn in "first", "second":
                battery.as_step(sweep, prior)(state, data, rng)
                results[key][-1][turn] = plain(state)
    return results


@pytest.mark.slow
@pytest.mark.parametrize(("name", "field"), [("jbdc-printed", "lambda_y"), ("gibbs-isvm", "eta")])
def test_a_program_is_graded_through_files(name, field, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(battery, "N_CASES", 250)
    command = ["vectors", str(tmp_path), "--battery", name]
    assert main(command) == 0
    results = swept(name, tmp_path, OURS[name])
    savemat(tmp_path / "results.mat", vectors._for_matlab(results))
    assert main([*command, "--grade", str(tmp_path / "results.mat")]) == 0

    first, second, *_ = results.values()
    for answer in first:
        for state in answer.values():
            state[field] = np.multiply(state[field], 5).tolist()
    second[2]["second"][field] = [[1, 2, 3]] * 3
    (tmp_path / "results.json").write_text(json.dumps(results))
    assert main([*command, "--grade", str(tmp_path / "results.json")]) == 1
    printed = capsys.readouterr().out
    assert f"case 3: {field} has the shape (3, 3)" in printed
    assert " 2 wrong" in printed


def test_an_unknown_battery_is_a_clear_error(tmp_path, capsys):
    assert main(["vectors", str(tmp_path), "--battery", "jbdc"]) == 2
    assert "jbdc-printed" in capsys.readouterr().err

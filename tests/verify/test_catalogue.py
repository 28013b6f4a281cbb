"""Our own models' checks pass right code, and the registry alone decides which there are."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from bayesdict import isvm, jbdc
from bayesdict.cli import main
from bayesdict.core import build
from bayesdict.verify import catalogue
from bayesdict.verify.catalogue import MODEL_OF, MODELS, check_function
from bayesdict.verify.models.isvm import sweeps
from tests.test_equations import public_functions

TWINNED = [name for name, model in MODELS.items() if model.compiled]
# Run by a fresh interpreter, so that nothing else has imported a model.
A_NEW_MODEL = """
import sys
from bayesdict.verify import Result, check_calibration, check_conditional, check_descent
from bayesdict.verify import check_invariance, planting

OURS = [f"bayesdict.{name}" for name in ("jbdc", "isvm", "m2dpm", "variational", "baselines")]
assert not {*OURS, "sklearn"} & set(sys.modules), "the general kit imported a model"

from bayesdict.cli import main

template = ["check", "mine.py", "--template", "--model", "toy"]
commands = ["verify"], ["verify", "--mutants"], template, ["check", "toy.py"], ["vectors"]
assert not any([main(command) for command in commands])
"""
# Run by every interpreter at its start, since submissions are graded in a process of their own.
ITS_ENTRY = """
from bayesdict import registry

registry.CHECKS.clear()
registry.CHECKS["toy"] = "toy_checks"
"""
TOY = '''
def double(x):
    """:eq:`toy-double`"""
    return 2 * x
'''
TOY_CHECKS = """
import toy
from bayesdict.verify.models import Model
from bayesdict.verify.planting import gives

bugs = {"double": {"it triples": gives(lambda x: 3 * x)}}
identities = {"double": lambda function, case, rng: (function(case[0]), case[0] + case[0])}
MODELS = {"toy": Model(toy, lambda seed: [], None, bugs, toy, identities, lambda seed: [(1.5,)])}
"""


def test_the_kit_imports_no_model_and_a_new_one_needs_only_a_registry_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "sitecustomize.py").write_text(ITS_ENTRY)
    (tmp_path / "toy.py").write_text(TOY)
    (tmp_path / "toy_checks.py").write_text(TOY_CHECKS)
    command = [sys.executable, "-c", A_NEW_MODEL]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "1 of 1 bugs caught" in done.stdout
    assert done.stdout.count("1 right, 0 wrong") == 2
    for written in "mine.py", "vectors.json":
        assert "toy-double" in (tmp_path / written).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", TWINNED)
def test_every_public_conditional_has_an_identity_under_a_name_of_its_own(name):
    model = MODELS[name]
    assert set(model.identities) == set(public_functions(model.compiled))
    assert all(MODEL_OF[function] is model for function in model.identities)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
@pytest.mark.parametrize("twin", ["compiled", "reference"])
@pytest.mark.parametrize("name", MODEL_OF)
def test_each_function_meets_its_identity(name, twin, seed):
    check_function(name, getattr(getattr(MODEL_OF[name], twin), name), seed=seed).assert_passed()


def scaled(value, factor):
    """Every number of a function's result, times the factor."""
    if not isinstance(value, tuple):
        return factor * value
    parts = [factor * each for each in value]
    return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)


@pytest.mark.parametrize("factor", [1.05, np.nan])
@pytest.mark.parametrize("name", MODEL_OF)
def test_no_identity_takes_its_answer_from_a_twin(name, factor, monkeypatch):
    right = catalogue.reference_of(name)

    def wrong(*arguments):
        return scaled(right(*arguments), factor)

    wrong.__doc__, wrong.__wrapped__ = right.__doc__, right
    for twin in MODEL_OF[name].reference, MODEL_OF[name].compiled:
        monkeypatch.setattr(twin, name, wrong)
    with np.errstate(all="ignore"):
        assert not check_function(name, wrong)


def test_a_proposal_with_the_right_hessian_fails_short_of_the_minimum(monkeypatch):
    monkeypatch.setattr(isvm.reference, "NEWTON_TOLERANCE", np.inf)
    evidence = check_function("classifier_proposal", isvm.reference.classifier_proposal).evidence
    assert evidence["got"][:-1] == pytest.approx(evidence["expected"][:-1])
    assert evidence["got"][-1] > evidence["expected"][-1]


@pytest.mark.parametrize("name", ["gibbs-isvm", "m2dpm", "variational-isvm"])
def test_the_quick_checks_of_a_whole_algorithm_raise_no_alarm(name):
    for result in MODELS[name].check_installed(0):
        result.assert_passed()


@pytest.mark.slow
def test_the_right_samplers_raise_no_alarm(capsys):
    assert main(["verify", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    passed = [each for each in results if each["status"] == "pass"]
    assert {each["name"] for each in passed} >= set(MODEL_OF)
    assert {each["equation"] for each in passed if each["name"] not in MODEL_OF} >= {
        *("jbdc-scan", "isvm-scan", "isvm-split-merge", "m2dpm-round", "variational-round"),
        *("dpmnl-hamiltonian", "dpmnl-slice"),
    }


@pytest.mark.slow
def test_without_a_compiler_gibbs_steps_are_checked_and_split_merge_is_skipped(monkeypatch):
    monkeypatch.setattr(build, "is_compiled", lambda: False)
    monkeypatch.setattr(sweeps, "sweep", isvm.reference)
    monkeypatch.setattr(
        sweeps, "CHAINS", [("gaussian", "isvm-scan"), ("gaussian", "isvm-split-merge")]
    )
    assert [result.status for result in sweeps.check_installed(0)] == ["pass", "skipped"]


def test_verify_fails_and_names_the_equation_when_our_code_is_wrong(monkeypatch, capsys):
    monkeypatch.setattr(catalogue, "MODELS", {})
    monkeypatch.setattr(catalogue, "MODEL_OF", {"data_precision": MODELS["jbdc"]})
    wrong = jbdc.reference.dictionary_weight_precision
    monkeypatch.setattr(jbdc.conditionals, "data_precision", wrong)
    assert main(["verify"]) == 1
    assert "FAIL data_precision (equation jbdc-lambda-y)" in capsys.readouterr().out

import json
import re
from itertools import islice
from pathlib import Path

import pytest

from bayesdict import jbdc
from bayesdict.cli import main
from bayesdict.verify import hunt, suite
from bayesdict.verify.catalogue import MODEL_OF, MODELS, check_function
from bayesdict.verify.mutants import MUTANTS, planted_bug
from tests.test_equations import public_functions


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_public_conditional_has_an_identity(model):
    assert set(model.identities) == set(public_functions(model.compiled))


@pytest.mark.parametrize("twin", ["compiled", "reference"])
@pytest.mark.parametrize("name", MODEL_OF)
def test_each_function_meets_its_identity(name, twin):
    for seed in range(3):
        check_function(
            name, getattr(getattr(MODEL_OF[name], twin), name), seed=seed
        ).assert_passed()


def as_parameter(mutant):
    """A bug in a sweep shows only in a long run of the plain sampler."""
    marks = () if mutant.target in mutant.functions else pytest.mark.slow
    return pytest.param(mutant, id=f"{mutant.target}: {mutant.mistake}", marks=marks)


@pytest.mark.parametrize("mutant", [as_parameter(mutant) for mutant in MUTANTS])
def test_each_planted_bug_is_caught_and_blamed_on_its_own_function(mutant):
    catch = hunt.hunt(mutant)
    assert catch.caught, [failure.name for failure in catch.failures]


def test_the_right_samplers_raise_no_alarm(capsys):
    assert main(["verify", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    passed = [each for each in results if each["status"] == "pass"]
    assert {each["name"] for each in passed} >= set(MODEL_OF)
    assert {each["equation"] for each in passed if each["name"] not in MODEL_OF} >= {
        *("jbdc-scan", "isvm-scan", "isvm-split-merge", "m2dpm-round", "variational-round"),
        *("dpmnl-hamiltonian", "dpmnl-slice"),
    }


def test_verify_fails_and_names_the_equation_when_our_code_is_wrong(monkeypatch, capsys):
    monkeypatch.setattr(
        jbdc.conditionals, "data_precision", jbdc.reference.dictionary_weight_precision
    )
    monkeypatch.setattr(suite, "run_all", lambda seed, run=suite.run_all: islice(run(seed), 13))
    assert main(["verify"]) == 1
    assert "FAIL data_precision (equation jbdc-lambda-y)" in capsys.readouterr().out


@pytest.mark.parametrize(("edit", "code"), [(" != k", 1), (" >= 0", 0)])
def test_the_mutants_command_fails_if_a_bug_is_missed(edit, code, monkeypatch, capsys):
    monkeypatch.setattr(hunt, "MUTANTS", [MUTANTS[0]._replace(edits=(" != k", edit))])
    assert main(["verify", "--mutants"]) == code
    assert f"{1 - code} of 1 bugs caught" in capsys.readouterr().out


def test_each_bug_that_the_errata_name_is_planted():
    errata = (Path(__file__).parents[2] / "docs" / "verify" / "errata.rst").read_text("utf-8")
    named = re.findall(r'^     - "([^"]+)"', errata, re.MULTILINE)
    assert len(named) >= 18
    assert all(map(planted_bug, named))

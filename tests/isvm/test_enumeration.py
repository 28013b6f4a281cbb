"""The compiled chain against the exact posterior, and the honesty of that check's p-values."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesdict.core import Gamma
from bayesdict.isvm import model
from bayesdict.verify.models.isvm import enumeration
from bayesdict.verify.models.isvm.cases import MIXTURES, tiny_mixture
from bayesdict.verify.models.isvm.sweeps import STEPS, compiled_enumeration

NAMES = [name for name in MIXTURES if name != "three rows"]
# Each is a problem, and the equation of the steps to run on it.
ALONE = ("isvm-scan", "isvm-collapsed-z", "isvm-label-ratio")
CHAINS = [(name, equation) for name in NAMES for equation in ALONE]
CHAINS += [("variance", "isvm-split-merge"), ("three classes", "isvm-split-merge")]
CHAINS += [("variance", "isvm-collapsed-scan"), ("three classes", "isvm-collapsed-scan")]
FALSE_ALARM = 1e-4  # The chance that a right sampler fails on any of the chains.


def test_enumeration_reproduces_the_known_fixture():
    exact = enumeration.enumerate_posterior(*tiny_mixture("gaussian"))
    by_count = np.bincount(exact.partitions.max(axis=1), exact.probabilities.mean(axis=0))
    assert len(exact.partitions) == 52
    assert_allclose(by_count, [0.0018, 0.1911, 0.4822, 0.2809, 0.0440], atol=1e-4)
    assert exact.scores.mean() == pytest.approx(2.498, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "equation"), CHAINS)
def test_each_step_and_move_matches_exact_enumeration_alone_and_together(name, equation):
    """Checks :eq:`isvm-scan`, :eq:`isvm-collapsed-scan` and :eq:`isvm-target`."""
    state, data, prior = tiny_mixture(name)
    if name == "variance":
        prior = replace(prior, alpha=Gamma(2, 1.5))
    options = {"n_sweeps": 500_000, "false_alarm": FALSE_ALARM / len(CHAINS)}
    result = compiled_enumeration((state, data, prior), STEPS[equation], **options)
    result.assert_passed()
    # A chain that hardly moved would pass on the width of its errors.
    assert result.evidence["total_variation"] < 0.01
    assert result.evidence["errors"]["score"] < 0.005


def test_the_cheap_move_stays_exact_when_it_is_thinned_and_its_neighbours_run_out(monkeypatch):
    """Five rows would never meet either limit."""
    monkeypatch.setattr(model, "ROWS_DEALT", 2)
    state, data, prior = tiny_mixture()
    data.neighbours = data.neighbours[:, :2].copy()
    steps = STEPS["isvm-label-ratio"]
    compiled_enumeration((state, data, prior), steps, n_sweeps=40_000).assert_passed()


def test_changing_a_tiny_mixture_leaves_the_next_one_alone():
    tiny_mixture()[1].X[:] = 0
    assert tiny_mixture()[1].X.all()


def test_rows_that_never_meet_in_a_short_chain_raise_no_alarm():
    state, data, prior = tiny_mixture("three rows")
    data.X[:, 0] = -6, 0, 6  # The outer two share a cluster about once in 10⁸ sweeps.
    compiled_enumeration((state, data, prior), STEPS["isvm-scan"], n_sweeps=1000).assert_passed()


def test_a_chain_more_precise_than_the_integration_raises_no_alarm(monkeypatch):
    monkeypatch.setattr(enumeration, "N_POINTS", 64)
    compiled_enumeration(tiny_mixture("three classes"), STEPS["isvm-scan"]).assert_passed()

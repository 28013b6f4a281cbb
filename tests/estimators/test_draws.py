"""``draws_``: the kept draws of every sampler, in the units of X."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from bayesdict import BetaProcessDictionary, GibbsISVMClassifier, JBDCClassifier, load, save
from bayesdict.baselines import DPMNLClassifier
from tests.saved.cases import CASES, training_data

SAVED = Path(__file__).parents[1] / "saved"
SAMPLERS = [case for case, model in CASES.items() if hasattr(model, "n_sweeps")]


@pytest.fixture
def table(rng):
    """Two groups near a plane, in columns of very different units, with a constant one."""
    y = np.arange(60) % 2
    X = (rng.normal(size=(60, 2)) + 4 * y[:, None]) @ rng.normal(size=(2, 6))
    X = (X + rng.normal(0, 0.2, X.shape)) * [1e-3, 1, 1, 50, 1e4, 0] + [0, 5, -9, 1e3, 0, 7]
    return X, y


def dense(array):
    return [each.toarray() for each in array.flat] if array.dtype == object else array


@pytest.mark.parametrize("case", SAMPLERS)
def test_every_sampler_has_the_same_draws_after_loading(case, tmp_path):
    model = clone(CASES[case])
    with pytest.raises(NotFittedError):
        _ = model.draws_
    save(model.fit(*training_data(case)), tmp_path / "compact", resumable=False)
    draws, loaded = model.draws_, load(tmp_path / "compact").draws_
    assert draws["sweep"].tolist() == [list(chain.draws) for chain in model._chains]
    assert list(draws) == list(loaded)
    for name, array in draws.items():
        assert array.shape[:2] == draws["sweep"].shape
        assert_array_equal(dense(array), dense(loaded[name]))


@pytest.mark.parametrize("path", sorted(SAVED.glob("format-1/*.compact")), ids=lambda p: p.name)
def test_an_old_file_has_its_draws(path):
    assert load(path).draws_["sweep"].tolist() == [[3, 4], [3, 4]]


@pytest.mark.parametrize("kind", [JBDCClassifier, BetaProcessDictionary])
def test_each_draw_rebuilds_the_rows_to_within_its_own_noise(kind, table):
    X, y = table
    options = {"scheme": "collapsed", "n_chains": 3, "scaling": "columns", "random_state": 0}
    # Given atoms get no warm-up, so the chains keep different numbers of them.
    model = kind(30, 50, dict_init=X[:30] - X.mean(axis=0), **options).fit(X, y)
    draws = model.draws_
    assert kind is JBDCClassifier or np.ptp(draws["n_atoms"]) > 0, "some draws must need padding"
    traced = np.take_along_axis(model.trace_["atoms_in_use"], draws["sweep"], axis=1)
    assert_array_equal(draws["n_atoms"], traced)
    assert ("classifier_atoms" in draws) == (kind is JBDCClassifier)
    for place in np.ndindex(traced.shape):
        errors = X - model.mean_ - draws["codes"][place] @ draws["components"][place]
        assert_array_equal(errors[:, -1], 0)
        assert np.std(errors[:, :-1] / draws["noise_std"][place][:-1]) == pytest.approx(1, abs=0.3)
        assert not draws["components"][place][traced[place] :].any()


def test_a_mixture_predicts_what_its_draws_say(table):
    X, y = table[0][:, :-1], table[1]
    model = DPMNLClassifier(12, family="gaussian", alpha=5, held_out_trial=False, random_state=0)
    model.fit(X, y)
    draws, total = model.draws_, 0
    assert np.ptp(draws["n_clusters"]) > 0, "some draws must need padding"
    for place in np.ndindex(draws["sweep"].shape):
        draw = {name: array[place] for name, array in draws.items()}
        offsets = (X[:, None] - draw["cluster_centers"]) / draw["noise_std"]
        gate = draw["cluster_sizes"] * softmax(-np.sum(offsets**2, axis=2) / 2, axis=1)
        scores = X @ draw["cluster_coef"][:, 0].T + draw["cluster_intercept"][:, 0]
        total += np.average((1 + np.tanh(scores / 2)) / 2, axis=1, weights=gate)
    assert_allclose(total / draws["sweep"].size, model.predict_proba(X)[:, 1], atol=1e-9)


def test_the_start_is_the_one_draw_of_no_sweeps_and_editing_it_changes_nothing(table):
    model = GibbsISVMClassifier(n_sweeps=0, n_chains=1, random_state=0).fit(*table)
    assert model.draws_["sweep"].tolist() == [[0]]
    model.draws_["cluster_sizes"][:] = 0
    for name in "cluster_sizes", "cluster_centers", "cluster_coef", "cluster_intercept":
        assert_array_equal(model.draws_[name][0, 0], getattr(model, f"{name}_"))

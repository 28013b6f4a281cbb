import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from bayesdict import GibbsISVMClassifier, load, save
from bayesdict.baselines import DPMNLClassifier
from bayesdict.diagnostics import diagnose
from bayesdict.isvm import summarise_clusters
from tests.problems import blobs

CLUSTERS = "cluster_sizes", "cluster_centers", "cluster_coef", "cluster_intercept"
# Rows with no clusters, so that the draws differ.
X = np.random.default_rng(0).normal(size=(40, 3))
y = np.arange(40) % 2


@pytest.fixture(params=[GibbsISVMClassifier, DPMNLClassifier])
def model(request):
    settings = {"n_sweeps": 20, "n_chains": 3, "alpha": 5, "held_out_trial": False}
    return request.param(**settings, random_state=0).fit(X, y)


def test_the_cluster_attributes_are_the_draw_nearest_to_all_chains_draws(model):
    draws = model.draws_
    together = draws["labels"][..., None] == draws["labels"][..., None, :]
    losses = np.abs(together - together.mean(axis=(0, 1))).sum(axis=(2, 3))
    best = np.unravel_index(losses.argmin(), losses.shape)
    assert losses[best] < losses[0, -1]
    assert_array_equal(model.labels_, draws["labels"][best])
    assert model.n_clusters_ == draws["n_clusters"][best]
    for name in CLUSTERS:
        assert_array_equal(getattr(model, f"{name}_"), draws[name][best][: model.n_clusters_])
    assert_array_equal(model._fitted.shown.z, model.labels_)  # It serves predict_cluster.


def test_the_posterior_of_the_number_of_clusters_pools_the_second_halves(model):
    counts = model.trace_["n_clusters"][:, 11:]
    assert model.n_clusters_posterior_ == {k: np.mean(counts == k) for k in np.unique(counts)}


def test_a_compact_file_keeps_the_partitions_at_a_byte_for_each_row(model, tmp_path):
    save(model, tmp_path / "model", resumable=False)
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.draws_["labels"], model.draws_["labels"])
    assert loaded.n_clusters_posterior_ == model.n_clusters_posterior_
    assert {draw.z.nbytes for draw in loaded._fitted.mixtures} == {len(X)}
    with pytest.warns(ConvergenceWarning, match="warm_start=False"):
        summarise_clusters(loaded, {})


def test_a_partition_that_belies_its_sizes_is_refused(model, tmp_path):
    model._fitted.mixtures[0].z[0] = 200
    with pytest.raises(ValueError, match="have the sizes of its z"):
        save(model, tmp_path / "model")


def test_draws_saved_without_z_are_passed_over(model):
    for chain in model._chains:
        chain.draws = {sweep: draw._replace(z=None) for sweep, draw in chain.draws.items()}
    model.set_params(warm_start=True, n_sweeps=0).fit(X, y)
    assert_array_equal(model.labels_, model._chains[0].state.z)
    model.set_params(n_sweeps=1).fit(X, y)
    assert any(np.array_equal(model.labels_, chain.state.z) for chain in model._chains)
    assert "labels" not in model.draws_
    assert "labels" in model.set_params(n_sweeps=21).fit(X, y).draws_


def test_the_summary_warns_until_its_advice_has_made_the_chains_mix():
    X, y = blobs(n_rows=12, n_features=3)
    model = GibbsISVMClassifier(n_sweeps=40, held_out_trial=False, random_state=0).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="4 chains did not mix"):
        summarise_clusters(model, {})
    for _ in range(4):
        with warnings.catch_warnings(record=True, action="always") as caught:
            summarise_clusters(model, {})
        if not caught:
            break
        wanted = diagnose(model).sweeps_wanted
        more = re.search(r"warm_start=True, n_sweeps=(\d+)", str(caught[0].message))[1]
        model.set_params(warm_start=True, n_sweeps=int(more)).fit(X, y)
        assert model.trace_["log_joint"].shape[1] == wanted + 1
    assert not caught
    assert diagnose(model).mixed

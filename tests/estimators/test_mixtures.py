"""What all mixtures of SVMs promise."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, homogeneity_score, log_loss

from bayesdict import (
    GibbsISVMClassifier,
    M2DPMClassifier,
    VariationalISVMClassifier,
    datasets,
    isvm,
    m2dpm,
)
from bayesdict.isvm import summarise_clusters
from bayesdict.isvm.families import FAMILIES
from tests.problems import blobs

MIXTURES = {
    "gibbs": GibbsISVMClassifier(n_sweeps=60, n_chains=1, random_state=0),
    "m2dpm": M2DPMClassifier(n_starts=3, random_state=0),
    "variational": VariationalISVMClassifier(n_starts=3, random_state=0),
}


@pytest.fixture(params=MIXTURES)
def model(request):
    return clone(MIXTURES[request.param])


def opposite_rules(family, rng, n=600):
    """Two clusters that read the last column in opposite ways, so that no line beats a coin."""
    cluster = np.arange(n) % 2
    high = np.column_stack([cluster] * 8 + [1 - cluster] * 8 + [rng.integers(2, size=n)])
    X = {
        "gaussian": rng.normal(high * ([4] * 16 + [0])),
        "poisson": rng.poisson(0.5 + 6 * high),
        "multinomial": rng.poisson(0.5 + 6 * high),
        "bernoulli": rng.random(high.shape) < 0.03 + 0.94 * high,
        "exponential": rng.exponential(1 + high * ([30] * 16 + [0])),
    }[family].astype(float)
    return X, (X[:, -1] > X[:, -1].mean()) ^ cluster, cluster


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_learns_a_rule_for_each_cluster(model, family, rng):
    X, y, _ = opposite_rules(family, rng)
    model.set_params(family=family, scaling="common" if family == "gaussian" else "columns")
    assert model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.8


def test_the_clusters_are_exposed_in_the_units_of_x(model, rng):
    X, y, cluster = opposite_rules("gaussian", rng)
    X = 1000 + 50 * X
    model.set_params(scaling="common").fit(X, y)
    assert homogeneity_score(cluster, model.labels_) > 0.95
    assert adjusted_rand_score(model.predict_cluster(X), model.labels_) > 0.95
    assert_array_equal(
        model.cluster_sizes_, np.bincount(model.labels_, minlength=model.n_clusters_)
    )
    k = model.cluster_sizes_.argmax()
    rows = model.labels_ == k
    assert_allclose(model.cluster_centers_[k], X[rows].mean(axis=0), atol=12)
    scores = X[rows] @ model.cluster_coef_[k, 0] + model.cluster_intercept_[k, 0]
    assert np.mean((scores > 0) == y[rows]) > 0.9


@pytest.mark.parametrize("gate", ["soft", "hard"])
def test_probabilities_follow_the_documented_formula(gate):
    """Checks :eq:`isvm-prediction`."""
    X, y = blobs()
    model = M2DPMClassifier(n_starts=0, gate=gate, scaling="none", gate_weight=0.05, penalty=1)
    model.set_params(held_out_trial=False)
    x = np.array([4.0, 3, 0, 0])
    ours = model.fit(X, y).predict_proba([x])[0]
    distances = np.sum((x - model.cluster_centers_) ** 2, axis=1) / 2
    soft = softmax(np.log(model.cluster_sizes_) - 0.05 * distances)
    losses = [
        [isvm.reference.hinge_loss(scores, label, 1) for label in range(3)]
        for scores in model.cluster_coef_ @ x + model.cluster_intercept_
    ]
    weights = soft if gate == "soft" else distances == distances.min()
    assert 0.05 < soft.max() < 0.95
    assert_allclose(ours, weights @ softmax(-0.5 * np.array(losses), axis=1))


def test_m2dpm_reports_the_objective_of_the_fit_that_it_stores():
    X, y = blobs()
    model = M2DPMClassifier(scaling="none", random_state=0).fit(X, y)
    eta = np.dstack([model.cluster_coef_, model.cluster_intercept_ / 2])
    state = m2dpm.State(model.labels_, model.cluster_centers_, eta, None)
    data = isvm.Data(X, y, np.column_stack([X, np.full(len(X), 2)]))
    assert m2dpm.objective(state, data, model.settings_) == pytest.approx(model.objective_)


@pytest.mark.parametrize("model", ["m2dpm", "variational"], indirect=True)
def test_a_descent_depends_on_neither_jobs_nor_backend(model):
    X, y = blobs(n_rows=20)
    expected = clone(model).fit(X, y).predict_proba(X)
    parallel = clone(model).set_params(n_jobs=2).fit(X, y)
    plain = clone(model).set_params(backend="reference").fit(X, y)
    assert_array_equal(parallel.predict_proba(X), expected)
    assert_allclose(plain.predict_proba(X), expected, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["m2dpm", "variational"], indirect=True)
def test_a_descent_is_the_same_in_other_processes(model):
    X, y = blobs(n_rows=20)
    expected = clone(model).fit(X, y).predict_proba(X)
    with parallel_config("multiprocessing"):  # Unlike loky, it cannot send a closure.
        model.set_params(n_jobs=2).fit(X, y)
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize(("penalty", "n_clusters"), [(1e-9, 60), (np.inf, 1)])
def test_extreme_penalties_finish(penalty, n_clusters):
    X, y = blobs()
    model = M2DPMClassifier(penalty=penalty, nu=100, random_state=0).fit(X, y)
    assert model.n_clusters_ == n_clusters
    assert np.isfinite(model.objective_)
    assert np.isfinite(model.predict_proba(X)).all()


def test_rows_exactly_on_the_margin(model):
    X, y = np.tile([[-1.0], [1.0]], (20, 1)), np.tile([0, 1], 20)
    assert model.set_params(c=50, nu=10).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("family", ["poisson", "bernoulli", "exponential", "multinomial"])
def test_a_column_or_row_of_zeros_is_fine(model, family, rng):
    X = rng.integers(2, size=(30, 3)) * [1, 1, 0] * (np.arange(30) > 0)[:, None]
    model.set_params(family=family).fit(X, np.arange(30) % 3)
    assert_allclose(model.predict_proba([[1, 0, 1], [0, 0, 0]]).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("family", "value"),
    [("poisson", -1), ("poisson", 0.5), ("multinomial", -2), ("bernoulli", 2), ("exponential", -1)],
)
def test_a_value_outside_the_family_names_its_column(model, family, value):
    good = pd.DataFrame({"a": [0.0, 1, 1, 0], "visits": [1.0, 0, 1, 0]})
    bad = good.assign(visits=[1, 0, value, 0])
    message = f"{value} in row 2, column 'visits', but the {family} family"
    with pytest.raises(ValueError, match=message):
        model.set_params(family=family).fit(bad, [0, 1, 0, 1])
    with pytest.raises(ValueError, match=message):
        model.fit(good, [0, 1, 0, 1]).predict(bad)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        *[("gibbs", each, 0) for each in ("c", "nu", "alpha", "variance", "family", "scaling")],
        *[("m2dpm", each, 0) for each in ("c", "nu", "penalty", "gate_weight", "max_iter", "gate")],
        *[("variational", each, 0) for each in ("c", "nu", "alpha", "variance", "backend")],
        *[("variational", each, 0) for each in ("n_starts", "max_clusters", "max_iter", "n_jobs")],
        ("variational", "tol", -1),
        ("gibbs", "split_merge", -1),
        ("m2dpm", "n_starts", -1),
        ("m2dpm", "tol", np.nan),
    ],
)
def test_a_bad_setting_is_named(name, parameter, value):
    with pytest.raises(ValueError, match=f"^{parameter} must be"):
        clone(MIXTURES[name]).set_params(**{parameter: value}).fit(*blobs())


def test_alpha_and_the_variance_move_only_when_they_are_learned():
    learned = clone(MIXTURES["gibbs"]).set_params(learn_alpha=True).fit(*blobs()).trace_
    fixed = clone(MIXTURES["gibbs"]).set_params(alpha=2, variance=0.3).fit(*blobs()).trace_
    assert np.diff(learned["alpha"]).all()
    assert np.diff(learned["variance"]).all()
    assert set(fixed["alpha"][0]) == {2}
    assert set(fixed["variance"][0]) == {0.3}


@pytest.mark.filterwarnings("ignore:Another run may find other clusters")
def test_side_columns_are_summarised_for_each_cluster(model):
    X, y = blobs()
    z = model.fit(X, y).labels_
    first, age = z == z[0], np.where(np.arange(60) % 7, np.arange(60.0), np.nan)
    side = pd.DataFrame({"age": age, "site": np.where(first, "north", "south")}, range(60, 0, -1))
    side.iloc[0, 1] = "west"
    side["stage"] = pd.array([None if absent else 2 for absent in first], "Int64")
    table = summarise_clusters(model, side)
    assert_array_equal(table["rows"], np.bincount(z))
    assert list(table.loc[z[0], ["age mean", "age sd", "age missing"]]) == pytest.approx(
        [np.nanmean(age[first]), np.nanstd(age[first], ddof=1), np.isnan(age[first]).sum()]
    )
    assert table.loc[z[0], "site mode"] == "north"
    assert table.loc[z[0], "site share"] == pytest.approx(1 - 1 / first.sum())
    assert_array_equal(table["stage mean"], np.where(table.index == z[0], np.nan, 2))
    assert table.equals(summarise_clusters(model, {name: list(side[name]) for name in side}))


def test_a_summary_names_what_it_cannot_use():
    model = clone(MIXTURES["m2dpm"])
    with pytest.raises(NotFittedError):
        summarise_clusters(model, {})
    model.fit(*blobs())
    for arguments, message in [
        ((model, {"age": [1, 2]}), "'age' needs a value for each of the 60"),
        ((model, np.zeros((60, 2))), "must be a DataFrame or a dict"),
        ((model, pd.DataFrame(np.zeros((60, 2)), columns=["a", "a"])), "Two columns are named 'a'"),
        (("model", {}), "must be a mixture"),
    ]:
        with pytest.raises(ValueError, match=message):
            summarise_clusters(*arguments)


@pytest.mark.parametrize(
    ("make", "variance", "bayes"),
    [(datasets.make_synth_1, 1 / 4, 0.74), (datasets.make_synth_2, 1 / 12, 0.66)],
)
def test_the_generators_have_their_stated_form(make, variance, bayes):
    problems = [make(1000, seed) for seed in range(40)]
    X, y, clusters, probabilities = (np.concatenate(part) for part in zip(*problems, strict=True))
    assert clusters.max() <= 9
    assert np.mean((X - clusters[:, None] - 1) ** 2) == pytest.approx(variance, rel=0.02)
    assert np.mean((probabilities > 0.5) == y) == pytest.approx(bayes, abs=0.02)


def test_the_cluster_count_problem_follows_the_restaurant():
    counts = [datasets.make_cluster_count_problem(100, s).clusters.max() + 1 for s in range(400)]
    assert np.mean(counts) == pytest.approx(np.sum(1.5 / (1.5 + np.arange(100))), abs=0.45)


def many_classes(rng, n_classes, n_features, correlated):
    y, means = np.repeat(np.arange(n_classes), 10), rng.normal(size=(n_classes, n_features))
    mixing = 1.6 * rng.normal(size=(n_features, n_features)) / np.sqrt(n_features)
    noise = rng.normal(size=(2, len(y), n_features))
    return *(means[y] + (noise @ mixing if correlated else 1.2 * noise)), y


@pytest.mark.parametrize("correlated", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_with_100_classes_m2dpm_is_no_worse_than_one_fit_and_is_sure(correlated, rng):
    X, X_test, y = many_classes(rng, 100, 50, correlated)
    model = M2DPMClassifier(random_state=0).fit(X, y)
    one_fit = clone(model).set_params(n_starts=0, held_out_trial=False).fit(X, y)
    assert model.score(X_test, y) >= one_fit.score(X_test, y)
    assert log_loss(y, model.predict_proba(X_test)) < 1


def test_with_many_classes_the_variational_probabilities_are_not_flat(rng):
    X, X_test, y = many_classes(rng, 15, 20, correlated=False)
    model = VariationalISVMClassifier(n_starts=1, random_state=0).fit(X, y)
    assert log_loss(y, model.predict_proba(X_test)) < 1


@pytest.mark.parametrize("gate", ["soft", "hard"])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_draws_predict_alike_together_and_one_cluster_at_a_time(gate, n_classes, rng, monkeypatch):
    X, y = rng.normal(size=(80, 3)), np.arange(80) % n_classes
    settings = {"gate": gate, "n_starts": 3, "held_out_trial": False, "random_state": 0}
    model = M2DPMClassifier(**settings).fit(X, y)
    together = model.predict_proba(X)
    monkeypatch.setattr("bayesdict.isvm.predict.BLOCK_NUMBERS", 0)
    np.testing.assert_allclose(model.predict_proba(X), together)


def test_many_clusters_and_classes_are_predicted_in_little_memory(rng):
    X, y = rng.normal(size=(4300, 4)), np.arange(4300) % 100
    settings = {"penalty": 1.0, "n_starts": 0, "max_iter": 2, "held_out_trial": False}
    model = M2DPMClassifier(gate="hard", random_state=0, **settings).fit(X[:300], y[:300])
    assert model.n_clusters_ > 50
    tracemalloc.start()
    model.predict_proba(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * len(X) * 100 * model.n_clusters_ / 4

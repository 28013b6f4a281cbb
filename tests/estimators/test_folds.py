"""Which rows belong together, and folds that keep them so."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine, make_blobs
from sklearn.model_selection import GroupKFold, cross_validate

from bayesdict import BetaProcessClassifier, JBDCClassifier, M2DPMClassifier
from bayesdict.estimators.coverage import uneven_columns, unshown_columns
from bayesdict.estimators.folds import INTERPOLATED, deal_folds, group_rows, inner_folds
from bayesdict.estimators.repeats import CHANCE
from bayesdict.estimators.scaling import choose_scaling
from bayesdict.jbdc import NoDictionaryControl

TAKE_GROUPS = [
    BetaProcessClassifier(n_sweeps=2, n_chains=1, whitening=1, noise_cap=30, random_state=0),
    JBDCClassifier(n_sweeps=4, random_state=0),
    NoDictionaryControl(random_state=0),
]


def test_equal_rows_and_given_groups_are_joined():
    X = np.array([[0.0, np.nan], [1, 2], [-0.0, np.nan], [3, 4], [5, 6], [7, 8]])
    labels = np.arange(6)
    assert group_rows(X, None, labels).tolist() == [0, 1, 0, 2, 3, 4]
    assert group_rows(X, list("abcdcd"), labels).tolist() == [0, 1, 0, 2, 0, 2]


@pytest.mark.parametrize(
    ("groups", "message"), [([1, 2], "each of the 3 rows"), (["a", None, "b"], "no value in row 1")]
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        group_rows(np.eye(3), groups)


@pytest.mark.parametrize(
    ("n_subjects", "n_copies", "n_features", "noise"),
    [(48, 6, 30, 0.3), (30, 25, 10, 0.05), (60, 2, 500, 0.3), (600, 4, 20, 0.05)],
)
def test_noisy_replicates_are_found(n_subjects, n_copies, n_features, noise, rng):
    subjects = np.repeat(np.arange(n_subjects), n_copies)
    X = rng.normal(size=(n_subjects, n_features))[subjects]
    X += noise * rng.normal(size=X.shape)
    units = np.geomspace(1, 1000, n_features)
    groups = group_rows(X * units, None, subjects % 2)
    assert len(set(zip(subjects, groups, strict=True))) == n_subjects
    assert len(set(groups)) >= (1 - CHANCE) * n_subjects  # Some subjects are close by chance.


@pytest.mark.parametrize("n_features", [1, 2, 50])
@pytest.mark.parametrize(("n_clusters", "n_classes"), [(8, 2), (100, 100)])
def test_tight_classes_and_clusters_are_no_repeats(n_features, n_clusters, n_classes):
    X, clusters = make_blobs(600, n_features, centers=n_clusters, cluster_std=0.1, random_state=0)
    assert len(set(group_rows(X, None, clusters % n_classes))) > 0.9 * len(X)


@pytest.mark.parametrize("n_rows", [90, 300])
@pytest.mark.parametrize("class_shift", [0, 2.5])
def test_batches_that_the_classes_share_are_no_repeats(n_rows, class_shift, rng):
    labels = rng.integers(3, size=n_rows)
    X = rng.normal(8 * rng.normal(size=(6, 10))[rng.integers(6, size=n_rows)])
    X[:, :3] += class_shift * np.eye(3)[labels]
    assert len(set(group_rows(X, None, labels))) > 0.9 * n_rows


@pytest.mark.parametrize(("n_real", "n_made"), [(8, 100), (60, 20), (200, 1500)])
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_no_fold_uses_a_row_that_was_made_from_two_others(n_real, n_made, precision, rng):
    X = rng.normal(size=(2 * n_real, 12))
    first = rng.integers(n_real, size=n_made)
    second = (first + rng.integers(1, 4, size=n_made)) % n_real
    made = X[first] + rng.uniform(0.01, 0.99, (n_made, 1)) * (X[second] - X[first])
    X = np.r_[X, made, made[:5]].astype(precision).astype(float)
    labels = np.repeat([0, 1, 0], [n_real, n_real, n_made + 5])
    for training, held in inner_folds(labels, group_rows(X, None, labels), rng):
        assert_array_equal(training ^ held, np.arange(len(X)) < 2 * n_real)


@pytest.mark.parametrize("kind", ["ratings", "a plane", "a number and categories", "scattered"])
def test_rows_that_line_up_by_chance_are_kept(kind, rng):
    X = {
        "ratings": rng.integers(5, size=(500, 5)).astype(float),
        "a plane": rng.normal(size=(500, 2)) @ rng.normal(size=(2, 10)),
        "a number and categories": np.c_[rng.random(500), np.eye(6)[rng.integers(6, size=500)]],
        "scattered": rng.normal(size=(500, 5)),
    }[kind]
    assert INTERPOLATED not in group_rows(X)


def test_a_mixtures_plan_counts_the_groups_that_it_held_out(rng):
    X, y = rng.normal(size=(40, 5)), np.arange(40) % 2
    model = M2DPMClassifier(n_starts=1, random_state=0)
    assert "40 held-out rows (" in dict(model.fit(X, y).plan_.choices)["predictor"].reason
    model.fit(X, y, groups=np.arange(40) // 4)
    assert "40 held-out rows in 10 groups" in dict(model.plan_.choices)["predictor"].reason


def test_rows_of_a_few_categories_are_equal_by_chance(rng):
    X = rng.integers(2, size=(200, 3)).astype(float)
    assert_array_equal(group_rows(X), np.arange(200))


def test_groups_stay_whole_and_a_rare_class_reaches_every_fold(rng):
    for _ in range(20):
        groups = rng.permutation(np.repeat(np.arange(40), rng.integers(1, 12, size=40)))
        labels = np.where(groups < 5, 2, groups % 2)
        fold = deal_folds(labels, groups, 5, rng)
        assert len(set(zip(groups, fold, strict=True))) == 40
        assert len(set(zip(labels, fold, strict=True))) == 15


def test_a_group_with_all_of_a_class_is_never_held_out(rng):
    groups = np.repeat(np.arange(10), 4)
    labels = np.r_[2, np.arange(39) % 2]
    folds = inner_folds(labels, groups, rng)
    assert_array_equal(np.sum([fold.held for fold in folds], axis=0), groups > 0)


@pytest.mark.parametrize("model", TAKE_GROUPS, ids=lambda model: type(model).__name__)
def test_routed_groups_keep_a_model_unsure_of_meaningless_labels(model, rng):
    """Each subject has a label at random, and rows too unlike to pass for repeats."""
    subjects = np.repeat(np.arange(32), 5)
    X = rng.normal(size=(32, 60))[subjects] + rng.normal(size=(160, 60))
    y = subjects % 2

    def log_loss(wants_groups):
        with sklearn.config_context(enable_metadata_routing=True):
            asking = clone(model).set_fit_request(groups=wants_groups)
            options = {"cv": GroupKFold(3), "params": {"groups": subjects}}
            scores = cross_validate(asking, X, y, scoring="neg_log_loss", **options)
        return -scores["test_score"].mean()

    assert log_loss(True) < 0.9 < log_loss(False)


@pytest.mark.parametrize(("n_classes", "share"), [(2, 0.5), (40, 0.8), (200, 0.05)])
def test_gaps_at_random_cost_no_column(n_classes, share, rng):
    X = np.where(rng.random((200, 50)) < share, np.nan, 1.0)
    assert not unshown_columns(X, np.arange(200) % n_classes).any()


def test_nor_does_a_class_with_many_gaps_everywhere(rng):
    labels = np.arange(400) % 2
    X = np.where(rng.random((400, 20)) < 0.75 * labels[:, None], np.nan, 1.0)
    assert uneven_columns(X, labels).all()
    assert not unshown_columns(X, labels).any()


@pytest.mark.parametrize(("load", "column"), [(load_breast_cancer, 3), (load_wine, 12)])
def test_no_scaling_wins_through_the_pattern_of_the_gaps(load, column):
    X, y = load(return_X_y=True)
    X[y == 0, column] = np.nan
    assert choose_scaling("auto", X, y).value == "columns"

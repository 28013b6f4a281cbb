from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from bayesdict import (
    BetaProcessDictionary,
    GibbsISVMClassifier,
    JBDCClassifier,
    M2DPMClassifier,
    VariationalISVMClassifier,
    plots,
)
from bayesdict.datasets import make_local_rules
from bayesdict.verify import Result
from tests.problems import blobs


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def model():
    X, y = blobs()
    return JBDCClassifier(6, 5, n_chains=2, random_state=0).fit(X, np.array(["a", "b", "c"])[y])


def test_atoms_are_tiled_each_on_its_own_scale(ax):
    atoms = [[1, 2, 3, 4, 5, -10], [0, 0, 0, 0, 0, 3]]
    canvas = plots.plot_atoms(atoms, (2, 3), ax).images[0].get_array()
    assert_array_equal(canvas[1:3, 1:4], [[0.1, 0.2, 0.3], [0.4, 0.5, -1]])
    assert_array_equal(canvas[1:3, 5:8], [[0, 0, 0], [0, 0, 1]])


def test_atoms_that_are_not_square_need_a_shape():
    with pytest.raises(ValueError, match=r"shape=\(height, width\)"):
        plots.plot_atoms(np.ones((2, 6)))


def test_class_usage_names_the_classes(model, ax):
    plots.plot_class_usage(model, ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b", "c"]
    assert ax.images[0].get_array().sum() == pytest.approx(model.class_usage_.sum())


def test_a_trace_has_one_line_for_each_chain(model, ax):
    lines = plots.plot_trace(model.trace_, "lambda_y", ax=ax).lines
    assert_array_equal([line.get_ydata() for line in lines], model.trace_["lambda_y"][:, 1:])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_clusters_and_regions_show_every_row(n_classes, rng):
    X = rng.normal(size=(90, 2))
    y = np.digitize(X[:, 0], [0, 0.7][: n_classes - 1])
    mixture = M2DPMClassifier(n_starts=0, penalty=np.inf, random_state=0).fit(X, y)
    left, right = Figure().subplots(1, 2)
    plots.plot_clusters(mixture, X, y, left)
    plots.plot_decision_regions(mixture, X, y, right)
    assert sum(len(line.get_xdata()) for line in left.lines) == 90 + mixture.n_clusters_
    assert sum(len(line.get_xdata()) for line in right.lines) == 90
    if n_classes == 2:
        boundary = left.collections[0].get_paths()[1].vertices
        scores = boundary @ mixture.cluster_coef_[0, 0] + mixture.cluster_intercept_[0, 0]
        assert np.abs(scores).max() < 1e-9


def test_atoms_can_stand_in_one_row(ax):
    canvas = plots.plot_atoms(np.ones((5, 4)), ax=ax, n_columns=5).images[0].get_array()
    assert canvas.shape == (4, 16)


def test_a_dictionary_without_labels_has_atoms_usage_and_traces():
    model = BetaProcessDictionary(6, 10, random_state=0).fit(blobs()[0])
    atoms, usage, trace = Figure().subplots(1, 3)
    plots.plot_atoms(model.components_, (1, model.n_features_in_), atoms)
    assert atoms.images[0].get_array().count() == model.components_.size
    heights = [bar.get_height() for bar in plots.plot_class_usage(model, usage).patches]
    assert heights == sorted(model.usage_, reverse=True)
    line = plots.plot_trace(model.trace_, "atoms_in_use", ax=trace).lines[0]
    assert line.get_ydata()[-1] == model.n_atoms_


@pytest.mark.parametrize(
    "mixture",
    [GibbsISVMClassifier(n_sweeps=20, n_chains=1), VariationalISVMClassifier(n_starts=2)],
    ids=["gibbs", "variational"],
)
def test_each_cluster_gets_its_own_boundary_and_each_region_its_class(mixture):
    X, y, *_ = make_local_rules(120, random_state=0)
    mixture.set_params(random_state=0).fit(X, y)
    left, right = Figure().subplots(1, 2)
    boundaries = [
        each.get_paths()[1].vertices
        for each in plots.plot_clusters(mixture, X, y, left).collections
    ]
    assert sum(len(points) > 0 for points in boundaries) >= 4
    for points in filter(len, boundaries):
        k = np.bincount(mixture.predict_cluster(points)).argmax()
        scores = points @ mixture.cluster_coef_[k, 0] + mixture.cluster_intercept_[k, 0]
        assert np.abs(scores).max() < 1e-9
    image = plots.plot_decision_regions(mixture, X, y, right).images[0]
    x0, x1, y0, y1 = image.get_extent()
    shades = image.get_array()[::20, ::20, :3].reshape(-1, 3)
    points = [
        (a, b) for b in np.linspace(y0, y1, 200)[::20] for a in np.linspace(x0, x1, 200)[::20]
    ]
    assert_allclose(shades, [to_rgb(plots.COLOURS[c]) for c in mixture.predict(points)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", [plots.plot_clusters, plots.plot_decision_regions])
def test_a_tables_names_label_the_plane_as_plain_text(plot, ax):
    X, y, *_ = make_local_rules(60, random_state=0)
    table, names = pd.DataFrame(X, columns=["$a_^$", "age"]), np.array(["$_^$", "b"])[y]
    plot(M2DPMClassifier(n_starts=0, random_state=0).fit(table, names), table, names, ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$a_^$", "age")
    ax.figure.draw_without_rendering()


def test_co_clustering_ignores_the_numbering_and_gathers_like_rows(ax):
    partitions = [[0, 1, 0, 1], [7, 3, 7, 3], [1, 0, 1, 2], [0, 0, 0, 0]]
    shares = plots.plot_co_clustering(partitions, ax).images[0].get_array()
    expected = np.array([[4, 4, 1, 1], [4, 4, 1, 1], [1, 1, 4, 3], [1, 1, 3, 4]]) / 4
    assert any(np.array_equal(shares, each) for each in (expected, expected[::-1, ::-1]))


def test_co_clustering_takes_a_model_and_pools_its_chains(ax):
    model = GibbsISVMClassifier(n_sweeps=6, alpha=9, held_out_trial=False, random_state=0)
    labels = model.fit(*blobs()).draws_["labels"]
    shares = plots.plot_co_clustering(model, ax).images[0].get_array()
    expected = np.mean(labels[..., None] == labels[..., None, :], axis=(0, 1))
    assert_allclose(np.sort(shares, axis=None), np.sort(expected, axis=None))


def test_co_clustering_samples_from_all_of_many_rows(ax):
    shares = plots.plot_co_clustering([np.arange(100_000) // 50_000], ax).images[0].get_array()
    assert shares.shape == (500, 500)
    assert shares.mean() == pytest.approx(0.5, abs=0.02)
    assert ax.get_xlabel() == "500 of 100,000 rows, reordered"


def test_confusion_is_shaded_by_true_class_and_shows_counts(ax):
    plots.plot_confusion([[3, 1, 0], [0, 8, 2], [0, 0, 0]], ["cat", "dog", "$_^$"], ax)
    assert_array_equal(ax.images[0].get_array(), [[0.75, 0.25, 0], [0, 0.8, 0.2], [0, 0, 0]])
    assert {text.get_position(): text.get_text() for text in ax.texts}[2, 1] == "2"
    assert [label.get_text() for label in ax.get_yticklabels()] == ["cat", "dog", "$_^$"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("predicted class", "true class")
    ax.figure.draw_without_rendering()


def test_confusion_with_many_classes_thins_its_text(ax):
    plots.plot_confusion(np.eye(100), range(100), ax)
    assert not ax.texts
    assert [label.get_text() for label in ax.get_xticklabels()] == [*map(str, range(0, 100, 4))]


def test_invariance_picks_out_the_summary_that_moved(ax, rng):
    direct = {"still": rng.normal(size=200), "moved": rng.normal(size=200)}
    swept = {"still": direct["still"], "moved": direct["moved"] + 1}
    plots.plot_invariance(Result("", "fail", "", evidence={"direct": direct, "swept": swept}), ax)
    assert [text.get_text() for text in ax.get_legend().texts] == ["furthest: moved"]
    assert_array_equal(*ax.lines[0].get_data())
    assert np.subtract(*ax.lines[1].get_data()).max() > 0.3


def test_ranks_show_the_least_uniform_summary(ax):
    counts = {"flat": np.array([20, 20, 20]), "piled": np.array([50, 6, 4])}
    evidence = {"p_values": {"flat": 1, "piled": 1e-9}, "rank_counts": counts}
    plots.plot_ranks(Result("", "fail", "", evidence=evidence), ax=ax)
    assert [bar.get_height() for bar in ax.containers[0]] == [50, 6, 4]


def test_without_axes_a_plot_makes_its_own():
    ax = plots.plot_co_clustering([[0, 0, 1]])
    assert ax is pyplot.gcf().axes[0]
    pyplot.close(ax.figure)


def test_wrong_arguments_are_explained(model):
    X, y, *_ = make_local_rules(40, random_state=0)
    mixture = M2DPMClassifier(n_starts=0, random_state=0).fit(X, y)
    counts = M2DPMClassifier("poisson", n_starts=0, random_state=0).fit(np.abs(X).round(), y)
    for message, plot, *arguments in [
        ("needs a JBDCClassifier or", plots.plot_class_usage, mixture),
        ("needs a mixture", plots.plot_clusters, model, X, y),
        ("trace must be a sampler's trace_", plots.plot_trace, model),
        ("name must be one of 'log_joint'", plots.plot_trace, model.trace_, "phi"),
        ("X has 40 rows, but y", plots.plot_decision_regions, mixture, X, y[1:]),
        ("poisson family does not cover", plots.plot_clusters, counts, X, y),
        ("two or more rows", plots.plot_co_clustering, [[0], [0]]),
        ("needs a GibbsISVMClassifier or", plots.plot_co_clustering, mixture),
        ("counts", plots.plot_confusion, np.eye(3), ["a", "b"]),
    ]:
        with pytest.raises(ValueError, match=message):
            plot(*arguments)
    with pytest.raises(NotFittedError):
        plots.plot_class_usage(BetaProcessDictionary())


def test_control_characters_in_a_label_leave_the_svg_valid(tmp_path):
    ax = plots.plot_confusion([[1, 0], [0, 1]], ["red\x1b[0m", "bell\x07\ufffe"])
    ax.figure.savefig(tmp_path / "confusion.svg")
    ElementTree.parse(tmp_path / "confusion.svg")
    assert ax.get_yticklabels()[0].get_text() == r"red\x1b[0m"

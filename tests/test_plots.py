import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from bayesdict import JBDCClassifier, M2DPMClassifier, plots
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

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from bayesdict import JBDCClassifier, plots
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

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.svm import LinearSVC

from bayesdict import isvm, m2dpm
from bayesdict.isvm.families import Gaussian
from bayesdict.m2dpm import descent, reference, updates
from bayesdict.verify import check_function, check_small_variance_limit, m2dpm_cases
from bayesdict.verify.catalogue import MODELS
from bayesdict.verify.models.m2dpm import STEPS, as_m2dpm, m2dpm_descent
from tests.isvm.cases import mixtures
from tests.m2dpm.cases import arguments
from tests.strategies import generators, moderate

both_twins = pytest.mark.parametrize("module", [updates, reference], ids=["cython", "python"])


@st.composite
def problems(draw, penalties=moderate, **choices):
    return as_m2dpm(draw(mixtures(**choices)), draw(moderate), draw(penalties))


@pytest.mark.parametrize("steps", [descent, reference], ids=["cython", "python"])
@given(problems(moderate | st.just(np.inf)))
def test_no_step_raises_the_objective(steps, problem):
    """Checks :eq:`m2dpm-round` and :eq:`m2dpm-objective`."""
    m2dpm_descent(steps, [problem]).assert_passed()


@given(problems(families=["gaussian", "exponential"]), st.sampled_from(STEPS))
def test_the_twins_take_the_same_step(problem, name):
    state, data, settings = problem
    plain = state.copy()
    getattr(descent, name)(state, data, settings)
    getattr(reference, name)(plain, data, settings)
    assert_array_equal(state.z, plain.z)
    for part in "mu", "eta", "duals":
        assert_allclose(getattr(state, part), getattr(plain, part), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", MODELS["m2dpm"].identities)
@given(st.data())
def test_cython_equals_its_twin(name, data):
    values = data.draw(arguments(name))
    compiled, plain = getattr(updates, name)(*values), getattr(reference, name)(*values)
    if name == "newborn":
        assert compiled[1] == pytest.approx(plain[1], rel=1e-9)
        compiled, plain = compiled[0], plain[0]
    # A row on the margin has the weight 1/SMALLEST_OMEGA, which multiplies the rounding.
    tolerance = 1e-6 if name == "reweighted_classifier" else 1e-9
    assert_allclose(compiled, plain, rtol=tolerance, atol=tolerance, strict=True)


@both_twins
@pytest.mark.parametrize("name", MODELS["m2dpm"].identities)
@given(st.data())
def test_each_update_agrees_with_the_objective(module, name, data):
    problem = data.draw(problems(**MODELS["m2dpm"].domains.get(name, {})))
    check_function(name, getattr(module, name), [problem]).assert_passed()


@both_twins
@given(problems(classes=[2]))
def test_reweighting_descends_without_its_guard(module, problem):
    state, data, settings = problem
    cluster = data.U, data.labels, settings
    better = module.reweighted_classifier(state.eta[0], *cluster)
    assert module.classifier_cost(better, *cluster) < module.classifier_cost(state.eta[0], *cluster)


@both_twins
@given(st.integers(3, 6), st.floats(0.2, 5), st.floats(0.1, 3), generators)
def test_a_rows_duals_equal_a_generic_optimisers(module, n_classes, q, c, rng):
    old, scores = rng.normal(size=(2, n_classes))
    own = np.arange(n_classes) == 1
    G = scores + ~own - q * old
    best = minimize(
        lambda a: (q * a @ a / 2 + a @ G, q * a + G),
        np.zeros(n_classes),
        jac=True,
        bounds=[(None, 2 * c * is_own) for is_own in own],
        constraints={"type": "eq", "fun": np.sum},
        tol=1e-13,
    )
    ours = module.row_duals(old, scores, q, 1, m2dpm.Settings(Gaussian([0.0]), c=c))
    assert_allclose(ours, best.x, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_cluster_is_scikit_learns_linear_svm(n_classes, rng):
    labels = np.arange(60) % n_classes
    data = isvm.Data(rng.normal(size=(60, 3)) + np.eye(3)[labels], labels)
    settings = m2dpm.Settings(Gaussian(np.zeros(3)), c=0.25, nu=1, penalty=np.inf)
    kind = {"loss": "hinge"} if n_classes == 2 else {"multi_class": "crammer_singer"}
    svm = LinearSVC(C=0.5, fit_intercept=False, tol=1e-9, max_iter=10**6, random_state=0, **kind)
    state = m2dpm.minimise(data, settings, max_iter=1).state
    for _ in range(300):
        descent.update_classifiers(state, data, settings)
    assert_allclose(state.eta[0], svm.fit(data.U, labels).coef_, atol=1e-3)


@given(problems(families=["gaussian"], classes=[2]))
def test_gibbs_assignments_tend_to_m2dpms_as_the_variance_vanishes(problem):
    functions = isvm.conditionals.assignment, updates.assignment_costs
    check_small_variance_limit(*functions, [problem]).assert_passed()


def test_a_centre_of_nan_is_no_minimum():
    cases = m2dpm_cases(families=["gaussian"])
    assert not check_function("cluster_centre", lambda family, count, total: total * np.nan, cases)


def test_rows_outside_the_familys_range_are_refused():
    data = isvm.Data([[0.0], [2.0]], [0, 1])
    with pytest.raises(ValueError, match="strictly between 0 and inf"):
        m2dpm.minimise(data, m2dpm.Settings(isvm.families.Poisson([1.0])))


def test_a_wide_prior_and_sorted_labels_do_not_leave_the_classifier_blank(rng):
    labels = np.repeat(np.arange(20), 12)
    X = rng.normal(rng.normal(size=(20, 8))[labels])
    data = isvm.Data(X, labels, np.column_stack([X, np.full(240, 3)]))
    settings = m2dpm.Settings(isvm.families.Gaussian.for_data(X), nu=0.7)
    eta = m2dpm.minimise(data, settings, reassign=False).state.eta[0]
    assert np.mean((data.U @ eta.T).argmax(axis=1) == labels) > 0.5

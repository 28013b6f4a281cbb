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
from tests.isvm.cases import means_of, mixtures
from tests.strategies import generators, moderate

both_twins = pytest.mark.parametrize("module", [updates, reference], ids=["cython", "python"])
STEPS = ["update_centres", "update_classifiers", "update_assignments"]


@st.composite
def problems(draw, penalties=moderate, **choices):
    state, data, prior = draw(mixtures(**choices))
    family = prior.family
    data.X = 0.99 * data.X + 0.01 * family.column_means(data.X)
    weights = draw(moderate), draw(penalties)
    settings = m2dpm.Settings(family, prior.c, prior.nu, prior.margin, *weights)
    duals = np.zeros((len(data.X), data.n_classes))
    return m2dpm.State(state.z, state.mu, state.eta, duals), data, settings


@pytest.mark.parametrize("steps", [descent, reference], ids=["cython", "python"])
@given(problems(moderate | st.just(np.inf)))
def test_no_step_raises_the_objective(steps, problem):
    before = m2dpm.objective(*problem)
    for name in STEPS * 3:
        getattr(steps, name)(*problem)
        after = m2dpm.objective(*problem)
        assert after <= before * (1 + 1e-12), name
        before = after


@given(problems(families=["gaussian", "exponential"]), st.sampled_from(STEPS))
def test_the_twins_take_the_same_step(problem, name):
    state, data, settings = problem
    plain = state.copy()
    getattr(descent, name)(state, data, settings)
    getattr(reference, name)(plain, data, settings)
    assert_array_equal(state.z, plain.z)
    for part in "mu", "eta", "duals":
        assert_allclose(getattr(state, part), getattr(plain, part), rtol=1e-6, atol=1e-8)


@both_twins
@given(problems(), generators)
def test_no_other_centre_is_better(module, problem, rng):
    _, data, settings = problem
    family, X = settings.family, data.X
    centre = module.cluster_centre(family, len(X), X.sum(axis=0))
    nearby = 0.999 * centre + 0.001 * means_of(family.name, centre.shape, rng)
    assert family.divergence(X, centre).sum() <= family.divergence(X, nearby).sum() + 1e-13


@both_twins
@given(problems(), generators)
def test_the_classifier_cost_is_the_objectives_share(module, problem, rng):
    state, data, settings = problem
    rows, costs, objectives = state.z == 0, [], []
    values = rng.normal(size=(2, *state.eta.shape[1:]))
    for state.eta[0] in values:
        costs.append(
            module.classifier_cost(state.eta[0], data.U[rows], data.labels[rows], settings)
        )
        objectives.append(m2dpm.objective(*problem))
    assert_allclose(np.diff(costs), np.diff(objectives), atol=1e-9)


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


@both_twins
@given(problems(), generators)
def test_no_classifier_serves_one_row_better_than_the_newborn(module, problem, rng):
    _, data, settings = problem
    eta, cost = module.newborn(data.U[0], data.labels[0], data.n_classes, settings)
    row = data.U[:1], data.labels[:1], settings
    assert cost == pytest.approx(settings.penalty + module.classifier_cost(eta, *row))
    for other in 0.99 * eta, 1.01 * eta, eta + 1e-3 * rng.normal(size=eta.shape):
        assert module.classifier_cost(other, *row) >= cost - settings.penalty - 1e-12


@both_twins
@given(problems())
def test_assignment_costs_differ_as_the_objective_does(module, problem):
    state, data, settings = problem
    x, u, label, K = data.X[0], data.U[0], data.labels[0], len(state.mu)
    costs = module.assignment_costs(x, u, label, state.mu, state.eta, settings)
    objectives = []
    for state.z[0] in range(K):
        objectives.append(m2dpm.objective(*problem))
    eta = module.newborn(u, label, data.n_classes, settings)[0]
    state.z[0] = state.add(module.cluster_centre(settings.family, 1, x), eta)
    assert_allclose(np.diff(costs), np.diff([*objectives, m2dpm.objective(*problem)]), atol=1e-8)


@given(problems(families=["gaussian"], classes=[2]))
def test_gibbs_assignments_tend_to_m2dpms_as_the_variance_vanishes(problem):
    state, data, settings = problem
    row, s = (data.X[0], data.U[0], data.labels[0]), settings.gate_weight
    costs = updates.assignment_costs(*row, state.mu, state.eta, settings)
    errors = []
    for beta in 10, 1000, 1e5:
        prior = isvm.Prior(
            settings.family, beta * settings.c, settings.nu / beta**0.5, settings.margin
        )
        law = isvm.conditionals.assignment(
            *row, state.sizes, state.mu, state.eta, 1, 1 / (beta * s), prior
        )
        law.log_weights[-1] -= beta * settings.penalty  # α = e^(−βλ), which no float can hold.
        gaps = -law.log_weights / beta - costs
        errors.append(np.ptp(gaps))
    assert errors[-1] < min(0.01, errors[0])
    if np.diff(np.sort(costs))[0] > 0.02:
        assert law.probabilities[costs.argmin()] > 0.999


def test_rows_outside_the_familys_range_are_refused():
    data = isvm.Data([[0.0], [2.0]], [0, 1])
    with pytest.raises(ValueError, match="strictly between 0 and inf"):
        m2dpm.minimise(data, m2dpm.Settings(isvm.families.Poisson([1.0])))

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax, xlogy
from scipy.stats import sem
from sklearn.svm import LinearSVC

from bayesdict import isvm, variational
from bayesdict.isvm.families import FAMILIES, Gaussian
from bayesdict.variational import descent, reference, updates
from bayesdict.variational.model import averaged_hinge_losses
from bayesdict.verify import check_function
from bayesdict.verify.catalogue import MODELS
from bayesdict.verify.models.isvm.cases import isvm_case
from bayesdict.verify.models.variational import STEPS, as_variational, variational_descent
from bayesdict.verify.states import replaced
from tests.isvm.cases import mixtures
from tests.strategies import generators, sizes
from tests.variational.cases import arguments


@st.composite
def problems(draw, **choices):
    return as_variational(draw(mixtures(**choices)), draw(sizes), draw(generators))


def small_problem(rng, family="gaussian", n_classes=2):
    return as_variational(isvm_case(family, 6, 2, n_classes, rng), 3, rng)


@given(problems())
def test_no_step_raises_the_objective(problem):
    """Checks :eq:`variational-round`."""
    variational_descent(descent, [problem]).assert_passed()


@given(problems(), st.sampled_from(STEPS))
def test_the_twins_take_the_same_step(problem, name):
    state, data, prior = problem
    plain = state.copy()
    getattr(descent, name)(state, data, prior)
    getattr(reference, name)(plain, data, prior)
    for part, value in vars(state).items():
        assert_allclose(value, getattr(plain, part), rtol=1e-6, atol=1e-8, err_msg=part)


@pytest.mark.parametrize("name", MODELS["variational-isvm"].identities)
@given(st.data())
def test_cython_equals_its_twin(name, data):
    values = data.draw(arguments(name))
    compiled, plain = getattr(updates, name)(*values), getattr(reference, name)(*values)
    assert type(compiled) is type(plain)
    # The responsibilities come from a search, and the twins use different root finders.
    tolerance = 1e-6 if name == "responsibilities" else 1e-9
    assert_allclose(compiled, plain, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("name", MODELS["variational-isvm"].identities)
@settings(max_examples=25)
@given(st.data())
def test_each_update_agrees_with_the_objective(name, data):
    problem = data.draw(problems(**MODELS["variational-isvm"].domains.get(name, {})))
    check_function(name, getattr(updates, name), [problem]).assert_passed()


@pytest.mark.parametrize(
    ("step", "variable", "family"),
    [
        (descent.update_sticks, "sticks", "gaussian"),
        (descent.update_variance, "variance", "gaussian"),
        *[(descent.update_means, "factors", family) for family in FAMILIES],
    ],
)
def test_a_smooth_step_equals_a_generic_optimisers(step, variable, family, rng):
    state, data, prior = small_problem(rng, family)
    data.X, shape = np.abs(data.X), np.shape(getattr(state, variable))  # So every mean is positive.

    def objective(logs):
        changed = replaced(state, variable, ..., np.exp(logs).reshape(shape))
        return variational.objective(changed, data, prior)

    best = minimize(objective, np.zeros(np.prod(shape, dtype=int)))
    step(state, data, prior)
    assert variational.objective(state, data, prior) == pytest.approx(best.fun, abs=1e-6)


def minimise_with_hinges(smooth, shortfalls, start, c):
    """Minimise smooth(x) + 2c Σ max(shortfalls(x)), with a slack for each row's maximum."""
    slacks, size = shortfalls(start).max(axis=1), len(start)
    return minimize(
        lambda x: smooth(x[:size]) + 2 * c * x[size:].sum(),
        np.append(start, slacks),
        constraints={"type": "ineq", "fun": lambda x: (x[size:] - shortfalls(x[:size]).T).ravel()},
        tol=1e-13,
        options={"maxiter": 500},
    ).x[:size]


def shortfalls_of(scores, labels, margin):
    own = np.atleast_1d(labels)[:, None] == np.arange(scores.shape[1])
    return scores + margin * ~own - scores[own][:, None]


@pytest.mark.parametrize("module", [updates, reference], ids=["cython", "python"])
@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_a_rows_responsibilities_equal_a_generic_optimisers(module, n_classes, rng):
    """Checks :eq:`variational-row` and :eq:`variational-move`."""
    prior, at_a_kink = isvm.Prior(Gaussian([0.0]), c=2), 0
    for _ in range(10):
        g, scores = rng.normal(size=4), 2 * rng.normal(size=(4, n_classes))
        best = minimise_with_hinges(
            lambda x, g=g: np.sum(xlogy(softmax(x), softmax(x)) - softmax(x) * g),
            lambda x, scores=scores: shortfalls_of(softmax(x)[None] @ scores, 1, 1),
            g,
            prior.c,
        )
        ours = module.responsibilities(g, scores, 1, prior)
        assert_allclose(ours, softmax(best), atol=1e-4)
        at_a_kink += np.ptp(np.sort(shortfalls_of(ours[None] @ scores, 1, 1)[0])[-2:]) < 1e-8
    assert at_a_kink


@pytest.mark.parametrize("module", [updates, reference])
@pytest.mark.parametrize("seed", [33, 92, 108])
def test_responsibilities_settle_where_moves_between_pairs_zigzag(module, seed):
    """Each seed has a row that 500 moves between pairs of classes leave unsettled."""
    check_function("responsibilities", module.responsibilities, seed=seed).assert_passed()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_step_tends_to_a_generic_optimisers(n_classes, rng):
    state, data, prior = small_problem(rng, n_classes=n_classes)

    def shortfalls(x):
        rows = zip(state.r, data.U, strict=True)
        scores = [reference.averaged_scores(r, u, x.reshape(state.eta.shape)) for r, u in rows]
        return shortfalls_of(np.array(scores), data.labels, prior.margin)

    start = np.zeros(state.eta.size)
    best = minimise_with_hinges(lambda x: x @ x / (2 * prior.nu**2), shortfalls, start, prior.c)
    for _ in range(300):
        descent.update_classifiers(state, data, prior)
    assert_allclose(state.eta.ravel(), best, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_cluster_is_scikit_learns_linear_svm(n_classes, rng):
    labels = np.arange(80) % n_classes
    data = isvm.Data(rng.normal(size=(80, 3)) + np.eye(3)[labels], labels)
    loss = {"loss": "hinge"} if n_classes == 2 else {"multi_class": "crammer_singer"}
    svm = LinearSVC(C=2, fit_intercept=False, tol=1e-9, max_iter=10**6, random_state=0, **loss)
    prior = isvm.Prior(Gaussian(np.zeros(3)), c=0.25, nu=2)
    state = variational.minimise(data, prior, 0 * labels, max_clusters=1).state
    for _ in range(300):
        descent.update_classifiers(state, data, prior)
    assert_allclose(state.eta[0], svm.fit(data.U, labels).coef_, atol=1e-3)


@given(problems(), generators)
def test_the_averaged_hinge_never_exceeds_the_expected_hinge(problem, rng):
    state, data, prior = problem
    # Opposite pairs of draws have exactly the mean m, so the bound holds with no sampling error.
    noise, expected = prior.nu * rng.normal(size=state.eta.shape), 0
    for k, r in enumerate(state.r.T):
        for eta in state.eta + noise, state.eta - noise:
            alone = isvm.State(np.full(len(r), k), None, eta)
            expected += r / 2 * isvm.model.hinge_losses(alone, data, prior.margin)
    assert np.all(averaged_hinge_losses(state, data, prior.margin) <= expected + 1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_objective_is_its_definition_averaged_over_draws_from_q(family, rng):
    """Checks :eq:`variational-objective` and :eq:`variational-kl`."""
    state, data, prior = small_problem(rng, family)
    state.factors += 2  # Away from the shapes at which ln q has heavy tails.
    prior, sticks = replace(prior, variance=None), variational.model.Beta(*state.sticks.T + 1)
    state.sticks += 1
    laws = [variational.expectations.law_of(prior.family, each) for each in state.factors]
    draws = []
    for _ in range(4000):
        v, mu = sticks.draw(rng), np.array([law.draw(rng) for law in laws])
        log_pi = np.log(np.append(v, 1) * np.append(1, np.cumprod(1 - v)))
        log_p = log_pi + prior.family.log_likelihood(data.X, mu, state.variance)
        total = np.sum(state.r * (np.log(state.r) - log_p))
        total += sticks.logpdf(v) - sticks._replace(a=1, b=state.alpha).logpdf(v)
        for law, mu_k in zip(laws, mu, strict=True):
            total += law.logpdf(mu_k) - prior.family.prior().logpdf(mu_k)
        draws.append(total)
    ours = variational.model.clustering_cost(state, data, prior)
    assert ours == pytest.approx(np.mean(draws), abs=4 * sem(draws))


def test_arrays_that_do_not_fit_are_refused_before_compiled_code_reads_them(rng):
    state, data, prior = small_problem(rng)
    for part in "r", "sticks", "factors", "duals":
        with pytest.raises(ValueError, match=f"state.{part} must be"):
            descent.update_means(replace(state, **{part: getattr(state, part)[1:]}), data, prior)
    with pytest.raises(ValueError, match="r must have shape"):
        updates.averaged_scores(state.r[0, 1:], data.U[0], state.eta)
    with pytest.raises(ValueError, match="label must be"):
        updates.responsibilities(np.zeros(3), np.zeros((3, 2)), 2, prior)
    with pytest.raises(ValueError, match="start must hold integers from 0 to 1"):
        variational.minimise(data, prior, np.arange(6), max_clusters=2)

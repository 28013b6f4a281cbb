from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from scipy.special import logsumexp

from bayesdict import isvm
from bayesdict.core import MultivariateNormal, Normal, theorem_1
from bayesdict.isvm import conditionals, reference
from bayesdict.isvm.families import Gaussian
from bayesdict.isvm.laws import GammaMixture, ReciprocalInverseGaussian
from bayesdict.isvm.model import class_scores, hinge_losses
from tests.isvm.cases import means_of, mixtures
from tests.strategies import generators, moderate, precisions

both_twins = pytest.mark.parametrize("module", [conditionals, reference], ids=["cython", "python"])
UNIT = isvm.Prior(Gaussian([0.0]), c=1)


def assert_same_differences(ours, joints):
    assert_allclose(np.diff(ours), np.diff(joints), rtol=1e-10, atol=1e-8)


def integral(function, *knots):
    return sum(quad(function, *ends, epsabs=0, epsrel=1e-11)[0] for ends in pairwise(knots))


def binary_problems(module, state, data, prior, j):
    """Each row's sign, margin and slack for class j."""
    scores = np.array([class_scores(u, state.eta[k]) for u, k in zip(data.U, state.z, strict=True)])
    pairs = zip(scores, data.labels, strict=True)
    signs, margins = np.transpose([module.binary_problem(j, f, y, prior.margin) for f, y in pairs])
    return signs, margins, margins - signs * scores[:, j]


@both_twins
@given(mixtures(), generators)
def test_mu_matches_the_augmented_joint(module, mixture, rng):
    state, data, prior = mixture
    rows, omega = data.X[state.z == 0], rng.uniform(0.1, 3, len(data.X))
    law = module.cluster_mean(prior.family, len(rows), rows.sum(axis=0), state.variance)
    values, joints = means_of(prior.family.name, (3, rows.shape[1]), rng), []
    for state.mu[0] in values:
        joints.append(isvm.augmented_log_joint(state, data, prior, omega))
    assert_same_differences([law.logpdf(value) for value in values], joints)


@both_twins
@given(mixtures(), generators)
def test_omega_matches_the_augmented_joint(module, mixture, rng):
    state, data, prior = mixture
    j, omega = data.n_classes - 1, rng.uniform(0.1, 3, len(data.X))
    law = module.augmentation(binary_problems(module, *mixture, j)[2][0], prior)
    values, joints = rng.uniform(0.1, 3, 3), []
    for omega[0] in values:
        joints.append(isvm.augmented_log_joint(state, data, prior, omega, j))
    assert_same_differences([law.logpdf(value) for value in values], joints)


@both_twins
@given(mixtures(), generators)
def test_eta_matches_the_augmented_joint(module, mixture, rng):
    state, data, prior = mixture
    row, omega, own = rng.integers(data.n_scores), rng.uniform(0.1, 3, len(data.X)), state.z == 0
    j = row + data.n_classes - data.n_scores
    signs, margins, _ = binary_problems(module, *mixture, j)
    law = module.cluster_classifier(data.U[own], signs[own], margins[own], omega[own], prior)
    values, joints = rng.normal(size=(3, data.U.shape[1])), []
    for state.eta[0, row] in values:
        joints.append(isvm.augmented_log_joint(state, data, prior, omega, j))
    assert_same_differences([law.logpdf(value) for value in values], joints)


@both_twins
@given(mixtures(families=["gaussian"], scales=precisions))
def test_the_gaussian_mu_is_theorem_1(module, mixture):
    state, data, prior = mixture
    (n, d), family = data.X.shape, prior.family
    belief, stack = MultivariateNormal(family.A, np.diag(1 / family.B)), np.tile(np.eye(d), (n, 1))
    expected = theorem_1(belief, stack, 0, np.eye(n * d) / state.variance, data.X.ravel())
    law = module.cluster_mean(family, n, data.X.sum(axis=0), state.variance)
    assert_allclose(law.mean, expected.mean, rtol=1e-9)
    assert_allclose(np.diag(law.precision), expected.precision, rtol=1e-12)


@both_twins
@given(mixtures(classes=[2], scales=precisions), precisions, generators)
def test_eta_is_theorem_1(module, mixture, typical_omega, rng):
    """Given ω, each row measures c y η·u as ω + cℓ, with variance ω."""
    _, data, prior = mixture
    (n, width), y, c = data.U.shape, 2.0 * data.labels - 1, prior.c
    omega = typical_omega * rng.uniform(0.5, 2, n)
    belief = MultivariateNormal(np.zeros(width), np.eye(width) / prior.nu**2)
    design, measured = c * y[:, None] * data.U, omega + c * prior.margin
    expected = theorem_1(belief, design, 0, np.diag(1 / omega), measured)
    law = module.cluster_classifier(data.U, y, np.full(n, prior.margin), omega, prior)
    assert_allclose(law.precision, expected.precision, rtol=1e-9)
    # A solve is only as exact as its matrix is well conditioned.
    rounding = 1e-14 * np.linalg.cond(expected.precision) * np.abs(expected.mean).max()
    assert_allclose(law.mean, expected.mean, rtol=1e-9, atol=rounding)


@both_twins
@given(mixtures(families=["gaussian"]), generators)
def test_the_variance_matches_the_joint(module, mixture, rng):
    state, data, prior = mixture
    law, values = module.gate_variance(data.X - state.mu[state.z], prior), rng.uniform(0.1, 3, 3)
    joints = [isvm.log_joint(replace(state, variance=value), data, prior) for value in values]
    assert_same_differences([law.logpdf(value) for value in values], joints)


@both_twins
@given(mixtures(), generators)
def test_alpha_and_its_auxiliary_match_the_joint(module, mixture, rng):
    """p(α | t) ∝ p(α) p(t | α), where p(α) is the target's."""
    state, data, prior = mixture
    n, t, values = len(data.X), rng.uniform(0.05, 0.95), rng.uniform(0.1, 3, 3)
    law = module.concentration(t, len(state.mu), n, prior)
    joints = [
        isvm.log_joint(replace(state, alpha=alpha), data, prior)
        + module.concentration_auxiliary(alpha, n).logpdf(t)
        for alpha in values
    ]
    assert_same_differences([law.logpdf(value) for value in values], joints)


def seat(module, state, data, prior, offers):
    """The conditional of the last row's z, after taking that row out of the state."""
    home, state.z[-1] = state.z[-1], -1
    if state.sizes[home] == 0:
        state.remove(home)
    clusters = state.sizes, state.mu, state.eta, state.alpha, state.variance
    return module.assignment(data.X[-1], data.U[-1], data.labels[-1], *clusters, prior, offers)


@both_twins
@given(mixtures(), generators)
def test_z_and_the_newborn_match_the_target_without_omega(module, mixture, rng):
    """The target in a new cluster is its weight times the density of the parameters it draws."""
    state, data, prior = mixture
    x, u, y = data.X[-1], data.U[-1], 2 * data.labels[-1] - 1
    mu, eta = means_of(prior.family.name, x.shape, rng), rng.normal(size=state.eta.shape[1:])
    offers = None if data.n_classes == 2 else np.array([eta @ u, rng.normal(size=len(eta))])
    weights, K = seat(module, state, data, prior, offers).log_weights, len(state.mu)
    weights[K] += module.cluster_mean(prior.family, 1, x, state.variance).logpdf(mu)
    weights[K] += Normal(0, prior.nu**-2).logpdf(eta)
    if offers is None:
        t = y * eta[0] @ u
        prior_of_score = Normal(0, 1 / (prior.nu**2 * (u @ u)))
        weights[K] += module.newborn_score(u @ u, prior).logpdf(t) - prior_of_score.logpdf(t)
    else:
        weights[K] += np.log(len(offers))
    joints = []
    for state.z[-1] in range(K):
        joints.append(isvm.log_joint(state, data, prior))
    state.z[-1] = state.add(mu, eta)
    assert_same_differences(weights[: K + 1], [*joints, isvm.log_joint(state, data, prior)])


@both_twins
@given(mixtures())
def test_the_hinge_loss_equals_the_models(module, mixture):
    state, data, prior = mixture
    scores, label = class_scores(data.U[0], state.eta[state.z[0]]), data.labels[0]
    loss = module.hinge_loss(scores, label, prior.margin)
    assert loss == pytest.approx(hinge_losses(state, data, prior.margin)[0], abs=1e-12)
    if data.n_classes == 2:
        assert loss == pytest.approx(max(0, prior.margin - (2 * label - 1) * scores[1]), abs=1e-12)


@both_twins
@given(mixtures(), generators)
def test_the_newborn_has_its_scores_and_is_otherwise_the_prior_draw(module, mixture, rng):
    e, u = mixture[0].eta[0], mixture[1].U[0]
    scores = rng.normal(size=len(e))
    eta = module.newborn_classifier(scores, u, e)
    assert_allclose(eta @ u, scores, atol=1e-9)
    assert_allclose((eta - e) @ (np.eye(len(u)) - np.outer(u, u) / (u @ u)), 0, atol=1e-9)
    assert_allclose(module.newborn_classifier(scores, 0 * u, e), e)


@given(mixtures())
def test_the_twins_make_the_same_proposal(mixture):
    _, data, prior = mixture
    arguments = data.U, data.labels, data.n_classes, prior
    ours, plain = (twin.classifier_proposal(*arguments) for twin in (conditionals, reference))
    assert_allclose(ours.mean, plain.mean, atol=1e-8)
    assert_allclose(ours.precision, plain.precision, rtol=1e-6, atol=1e-6)


def test_the_proposal_is_close_to_the_posterior_of_a_large_cluster(rng):
    U = np.column_stack([rng.normal(size=2000), np.ones(2000)])
    y, prior = np.sign(2 * U[:, 0] + rng.logistic(size=2000)), replace(UNIT, c=0.25, nu=3)
    law = conditionals.classifier_proposal(U, (y > 0).astype(int), 2, prior)
    draws = np.array([law.draw(rng) for _ in range(1000)])
    losses = np.maximum(0, 1 - y * (draws @ U.T)).sum(axis=1)
    log_weights = -np.sum(draws**2, axis=1) / 18 - losses / 2 - [law.logpdf(e) for e in draws]
    assert np.exp(2 * logsumexp(log_weights) - logsumexp(2 * log_weights)) > 500


@pytest.mark.parametrize("slack", [-3, -0.2, 0, 0.2, 3])
def test_the_polson_scott_identity(slack):
    c = 0.7

    def integrand(root):  # ω = root², which removes the pole at 0.
        return 2 * np.exp(-((root**2 + c * slack) ** 2) / (2 * root**2)) / np.sqrt(2 * np.pi)

    assert integral(integrand, 0, 1, 20) == pytest.approx(np.exp(-2 * c * max(slack, 0)), rel=1e-9)
    law = conditionals.augmentation(slack, replace(UNIT, c=c))
    assert integral(lambda r: 2 * r * np.exp(law.logpdf(r**2)), 0, 1, 20) == pytest.approx(1)


@both_twins
@given(moderate, st.floats(0.2, 3), st.floats(0.01, 9))
def test_the_new_cluster_weight_equals_quadrature(module, c, nu, q):
    m = nu * np.sqrt(q)

    def integrand(t):
        return np.exp(-((t / m) ** 2) / 2 - 2 * c * max(0, 1 - t)) / (m * np.sqrt(2 * np.pi))

    g = integral(integrand, *sorted([-15 * m, 0, min(2 * c * m**2, 0.999), 1, 1 + 15 * m]))
    assert module.new_cluster_weight(q, replace(UNIT, c=c, nu=nu)) == pytest.approx(np.log(g))


@both_twins
def test_the_new_cluster_weight_at_its_extremes(module):
    assert np.exp(module.new_cluster_weight(1, UNIT)) == pytest.approx(0.3173105)
    assert module.new_cluster_weight(0, UNIT) == pytest.approx(
        module.new_cluster_weight(1e-20, UNIT)
    )
    assert module.new_cluster_weight(1e12, UNIT) == pytest.approx(np.log(0.5), abs=1e-5)


@pytest.mark.parametrize("a", [0, 1e-17, 1e-9, 0.3, 40])
def test_omega_is_drawn_right_down_to_a_slack_of_zero(a, rng):
    draws = np.array([ReciprocalInverseGaussian(a).draw(rng) for _ in range(10_000)])
    law = stats.chi2(1) if a < 1e-6 else stats.recipinvgauss(1 / a)
    assert 0 < draws.min() <= draws.max() < np.inf
    assert stats.kstest(draws, law.cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    ("law", "grid"),
    [
        (conditionals.newborn_score(1.5, UNIT), np.linspace(-6, 8, 3001)),
        (conditionals.newborn_score(1.0, replace(UNIT, c=40)), np.linspace(0, 7, 3001)),
        (GammaMixture(1.5, 2.0, 0.4), np.linspace(1e-9, 12, 3001)),
    ],
    ids=["newborn score", "newborn score far in a tail", "alpha"],
)
def test_draws_follow_the_density(law, grid, rng):
    density = np.exp([law.logpdf(point) for point in grid])
    cdf = (np.cumsum(density) - density / 2) * (grid[1] - grid[0])
    draws = [law.draw(rng) for _ in range(5000)]
    assert stats.kstest(draws, lambda t: np.interp(t, grid, cdf)).pvalue > 1e-4


V2, V3, M23 = np.ones(2), np.ones(3), np.ones((2, 3))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("divergence", (UNIT.family, V2, V2), "family has 1 columns"),
        ("cluster_mean", (UNIT.family, -1, [1.0]), "count must be"),
        ("hinge_loss", (V2, 2, 1.0), "label must be an integer from 0 to 1"),
        ("cluster_classifier", (M23, V2, V2, 0 * V2, UNIT), "omega must hold positive"),
        ("cluster_classifier", (M23, V3, V2, V2, UNIT), "signs must have shape"),
        ("gate_variance", (M23, UNIT), "variance is fixed"),
        ("assignment", ([1.0], V3, 0, [1, 1], [[0], [0]], M23, 1, 1, UNIT), "eta must have shape"),
        ("classifier_proposal", (M23, [0, 5], 2, UNIT), "labels must hold integers from 0 to 1"),
    ],
)
def test_bad_arguments_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(conditionals, name)(*arguments)

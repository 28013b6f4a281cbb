import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from scipy.special import logsumexp

from bayesdict import jbdc
from bayesdict.jbdc import conditionals
from bayesdict.jbdc.trace import sums_of, traced_log_joint
from bayesdict.verify.states import replaced
from tests.jbdc.cases import call, problems


@given(problems())
def test_log_joint_equals_a_sum_of_scipy_densities(problem):
    """Checks :eq:`jbdc-joint`."""
    state, data, prior, *_ = problem
    K, c = state.n_atoms, data.labels
    terms = [
        stats.norm.logpdf(state.phi, 0, prior.lambda_phi**-0.5),
        stats.norm.logpdf(state.psi, 0, prior.lambda_psi**-0.5),
        stats.beta.logpdf(state.pi, prior.a / K, prior.b * (K - 1) / K),
        stats.bernoulli.logpmf(state.z, state.pi[c]),
        stats.norm.logpdf(state.s, 0, state.lambda_s[c, None] ** -0.5),
        stats.norm.logpdf(state.t, 0, state.lambda_t[c, None] ** -0.5),
        stats.gamma.logpdf([state.lambda_s, state.lambda_t], prior.c, scale=1 / prior.d),
        stats.gamma.logpdf([state.lambda_y, state.lambda_h], prior.e, scale=1 / prior.f),
        stats.norm.logpdf(data.Y, (state.z * state.s) @ state.phi, state.lambda_y**-0.5),
        stats.norm.logpdf(data.H, (state.z * state.t) @ state.psi, state.lambda_h**-0.5),
    ]
    assert jbdc.log_joint(state, data, prior) == pytest.approx(sum(map(np.sum, terms)), abs=1e-9)


def integrate_out_the_weights(state, data, prior, i, k):
    """ln ∫∫ p ds_ik dt_ik by the trapezoid rule, which is exact to rounding for a smooth bump."""
    grid, step = np.linspace(-9, 9, 73, retstep=True)
    joints = [
        jbdc.log_joint(replaced(replaced(state, "s", (i, k), s), "t", (i, k), t), data, prior)
        for s in grid
        for t in grid
    ]
    return logsumexp(joints) + 2 * np.log(step)


def test_the_collapsed_joint_and_log_odds_equal_quadrature(rng):
    """Checks :eq:`jbdc-collapsed-joint` and :eq:`jbdc-collapsed-z`."""
    prior = jbdc.Prior(2, 2, 30, 20, 30, 20, 2, 3)
    on, data = jbdc.simulate([0, 1], 2, 2, prior, rng)
    on.z[:] = True
    off = replaced(on, "z", (1, 0), False)
    log_on, log_off = (integrate_out_the_weights(state, data, prior, 1, 0) for state in (on, off))

    assert jbdc.collapsed_log_joint(off, data, prior) == pytest.approx(log_off, abs=1e-8)
    coin = call(conditionals, "collapsed_inclusion", on, data, prior, 1, 0)
    assert coin.log_odds == pytest.approx(log_on - log_off, abs=1e-8)


@given(problems())
def test_the_traced_joint_is_the_collapsed_joint_without_pi(problem):
    """Checks :eq:`jbdc-traced-joint`."""
    state, data, prior, *_ = problem
    K, counts = state.n_atoms, np.eye(data.n_classes)[data.labels].T @ state.z
    unused = data.class_sizes[:, None] - counts
    # p(rest) = p(rest, π) / p(π | rest), at any π.
    posterior = stats.beta.logpdf(state.pi, prior.a / K + counts, prior.b * (K - 1) / K + unused)
    expected = jbdc.collapsed_log_joint(state, data, prior) - posterior.sum()
    traced = traced_log_joint(state, data, prior, sums_of(state, data))
    assert traced == pytest.approx(expected, abs=1e-9)


@given(problems())
def test_flipping_the_sign_of_a_classifier_atom_changes_nothing(problem):
    state, data, prior, _, k = problem
    flipped = state.copy()
    flipped.psi[k] *= -1
    flipped.t[:, k] *= -1
    assert jbdc.log_joint(flipped, data, prior) == jbdc.log_joint(state, data, prior)


@pytest.mark.parametrize("prior", [jbdc.Prior(a=1e-45, b=1e-45), jbdc.Prior(1, 1, *[1e-6] * 4)])
def test_simulating_from_extreme_priors_is_finite(prior, rng):
    state, data = jbdc.simulate([0, 0, 1], 3, 4, prior, rng)
    assert np.isfinite(jbdc.log_joint(state, data, prior))


@pytest.mark.parametrize("value", [0, -1, np.inf, np.nan, "1", None])
@pytest.mark.parametrize("name", ["a", "f", "lambda_psi"])
def test_a_prior_that_is_not_positive_is_named(name, value):
    with pytest.raises(ValueError, match=f"prior's {name} must be a positive number"):
        jbdc.Prior(**{name: value})


def test_one_atom_is_refused(rng):
    with pytest.raises(ValueError, match="n_atoms must be at least 2"):
        jbdc.simulate([0, 1], 3, 1, jbdc.Prior(), rng)

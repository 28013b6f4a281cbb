"""Wide rows never leave their first cluster, so a chain must start from a probable partition."""

import numpy as np
import pytest
from hypothesis import given

from bayesdict import GibbsISVMClassifier, isvm
from bayesdict.baselines import DPMNLClassifier
from bayesdict.isvm.model import unlabelled_log_joint
from bayesdict.isvm.wide import partition_weight
from tests.isvm.cases import mixtures


@given(mixtures())
def test_a_partitions_weight_is_the_joint_with_the_means_integrated_out(mixture):
    """Checks :eq:`isvm-start`, by Bayes' rule: p(z, X) = p(z, X, μ) / p(μ | z, X) at any μ."""
    state, data, prior = mixture
    eta, n, constants = np.zeros((0, *state.eta.shape[1:])), len(state.z), []
    for z in state.z, np.zeros(n, dtype=np.intp), np.arange(n):
        mu, blocks = state.mu[[0] * (z.max() + 1)], [data.X[z == k] for k in range(z.max() + 1)]
        laws = [prior.family.posterior(len(X), X.sum(axis=0), state.variance) for X in blocks]
        joint = unlabelled_log_joint(
            isvm.State(z, mu, eta, state.alpha, state.variance), data, prior
        )
        weight = partition_weight(z, data.X, prior.family, state.alpha, state.variance)
        constants.append(joint - sum(law.logpdf(mu[0]) for law in laws) - weight)
    assert constants == pytest.approx([constants[0]] * 3, abs=1e-6)


def wide_rows(n_groups, n_columns, rng):
    """Groups that lie far apart, and read the same columns in opposite ways."""
    y, group = np.arange(300) % 2, np.arange(300) // 2 % n_groups
    rule = np.outer((-1.0) ** (y + group), rng.normal(0, 0.12, n_columns))
    return rng.normal(size=(n_groups, n_columns))[group] + rng.normal(rule), y


@pytest.mark.parametrize("n_groups", [1, 2])
def test_a_wide_chain_has_the_rows_own_clusters_and_classifies_new_rows(n_groups, rng):
    X, y = wide_rows(n_groups, 4000, rng)
    model = GibbsISVMClassifier(random_state=0).fit(X[:60], y[:60])
    assert np.all(model.trace_["n_clusters"] == n_groups)
    assert model.score(X[60:], y[60:]) > 0.9


def test_dpmnl_starts_in_the_same_way(rng):
    X, y = wide_rows(2, 100, rng)
    model = DPMNLClassifier(n_sweeps=1, n_chains=2, random_state=0).fit(X[:40], y[:40])
    assert np.all(model.trace_["n_clusters"][:, 0] == 2)

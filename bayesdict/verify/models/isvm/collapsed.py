"""What the steps and ratios with μ integrated out must satisfy.

The oracle is the joint again. By Bayes' rule p(z, x) = p(z, x, μ) / p(μ | z, x), at any μ.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from bayesdict import isvm
from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import MultivariateNormal, Normal
from bayesdict.isvm import reference
from bayesdict.isvm.model import hinge_losses, unlabelled_log_joint
from bayesdict.verify.models import Pair, positive, signed
from bayesdict.verify.models.isvm.cases import ISVMCase, means_of


def totals_of(state: isvm.State, data: isvm.Data) -> Floats:
    """The sum of each cluster's rows."""
    return (state.z == np.arange(len(state.mu))[:, None]) @ data.X


def collapsed_joint(state: isvm.State, data: isvm.Data, prior: isvm.Prior) -> float:
    """The target with every μ integrated out."""
    total = isvm.log_joint(state, data, prior)
    for mu, count, sums in zip(state.mu, state.sizes, totals_of(state, data), strict=True):
        total -= prior.family.posterior(count, sums, state.variance).logpdf(mu)
    return total


def _label_factors(state: isvm.State, data: isvm.Data, prior: isvm.Prior) -> float:
    return isvm.log_joint(state, data, prior) - unlabelled_log_joint(state, data, prior)


def _gate_joint(state: isvm.State, data: isvm.Data, prior: isvm.Prior) -> float:
    """The collapsed joint of z and x alone."""
    classifiers = Normal(0, prior.nu**-2).logpdf(state.eta) + _label_factors(state, data, prior)
    return collapsed_joint(state, data, prior) - classifiers


def _clustered(case: ISVMCase, z: np.ndarray, rng: Generator) -> isvm.State:
    """The case's state with this partition, and fresh parameters."""
    state, _, prior = case
    mu = means_of(prior.family.name, (z.max() + 1, state.mu.shape[1]), rng)
    eta = signed(rng, len(mu), *state.eta.shape[1:])
    return replace(state, z=z.astype(np.intp), mu=mu, eta=eta)


def _split_and_merged(case: ISVMCase, rng: Generator) -> tuple[isvm.State, isvm.State]:
    z = np.append([0, 1], rng.integers(2, size=len(case[0].z) - 2))
    return _clustered(case, z, rng), _clustered(case, 0 * z, rng)


def _losses(state: isvm.State, data: isvm.Data, prior: isvm.Prior) -> Floats:
    """Each cluster's total loss."""
    return np.bincount(state.z, hinge_losses(state, data, prior.margin)).astype(float)


def _marginal(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """Terms of a single row cancel between all the rows together and all of them apart."""
    state, data, prior = case
    n = len(data.X)
    got = function(prior.family, n, data.X.sum(axis=0), state.variance)
    got -= sum(function(prior.family, 1, x, state.variance) for x in data.X)
    together = _gate_joint(_clustered(case, np.zeros(n, dtype=int), rng), data, prior)
    apart = _gate_joint(_clustered(case, np.arange(n), rng), data, prior)
    seating = np.log(np.arange(1, n) / state.alpha).sum()
    return got, together - apart - seating


def _variance(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    state, data, prior = case
    totals = totals_of(state, data)
    squares = np.sum((data.X - (totals / state.sizes[:, None])[state.z]) ** 2)
    values = positive(rng, 3)
    got = [function(value, state.sizes, totals, squares, prior) for value in values]
    joints = [collapsed_joint(replace(state, variance=value), data, prior) for value in values]
    return np.diff(got), np.diff(joints)


def _allocation(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """Its odds are the collapsed joint's, for one more row in either half."""
    _, data, prior = case
    split, _ = _split_and_merged(case, rng)
    longer = data._subset(np.append(np.arange(len(data.X)), 0))
    options = [replace(split, z=np.append(split.z, side)) for side in (0, 1)]
    losses = np.array([hinge_losses(each, longer, prior.margin)[-1] for each in options])
    law = function(data.X[0], split.sizes, totals_of(split, data), losses, split.variance, prior)
    first, second = (collapsed_joint(each, longer, prior) for each in options)
    return law.log_odds, second - first


def _gate_ratio(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    state, data, prior = case
    split, merged = _split_and_merged(case, rng)
    log_q = -positive(rng)
    totals = totals_of(split, data)
    got = function(prior.family, split.sizes, totals, log_q, state.alpha, state.variance)
    return got, _gate_joint(split, data, prior) - _gate_joint(merged, data, prior) - log_q


def _label_ratio(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """It is the mean, over the candidates, of the labels' part in the ratio of the targets."""
    _, data, prior = case
    split, _ = _split_and_merged(case, rng)
    kept = split.eta[0]
    merged = replace(split, eta=np.array([kept, kept]))
    splits = [replace(split, eta=np.array([kept, signed(rng, *kept.shape)])) for _ in range(3)]
    losses = np.array([_losses(each, data, prior)[1] for each in splits])
    log_factors = [_label_factors(each, data, prior) for each in splits]
    expected = logsumexp(log_factors) - np.log(3) - _label_factors(merged, data, prior)
    return function(losses, _losses(merged, data, prior)[1], prior), expected


def _proposal_for(eta: Floats, rng: Generator) -> MultivariateNormal:
    """Any normal will do."""
    root = np.tril(signed(rng, eta.size, eta.size))
    return MultivariateNormal(signed(rng, eta.size), root @ root.T + np.eye(eta.size))


def _block_weight(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    _, data, prior = case
    _, merged = _split_and_merged(case, rng)
    eta = merged.eta.ravel()
    proposal = _proposal_for(eta, rng)
    got = function(eta, _losses(merged, data, prior)[0], *proposal, prior)
    target = collapsed_joint(merged, data, prior) - _gate_joint(merged, data, prior)
    return got, target - proposal.logpdf(eta)


def _informed_ratio(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """It is the ratio of the targets, times that of the reverse and the forward proposal."""
    _, data, prior = case
    split, merged = _split_and_merged(case, rng)
    log_q = -positive(rng)
    log_weights = []
    log_proposals = []
    for state in split, merged:
        for eta, loss in zip(state.eta, _losses(state, data, prior), strict=True):
            proposal = _proposal_for(eta, rng)
            log_weights.append(reference.block_weight(eta.ravel(), loss, *proposal, prior))
            log_proposals.append(proposal.logpdf(eta.ravel()))
    log_gate_ratio = _gate_joint(split, data, prior) - _gate_joint(merged, data, prior) - log_q
    targets = collapsed_joint(split, data, prior) - collapsed_joint(merged, data, prior)
    proposals = log_proposals[2] - log_proposals[0] - log_proposals[1] - log_q
    return function(log_gate_ratio, np.array(log_weights)), targets + proposals


IDENTITIES: dict[str, Callable] = {
    "log_marginal": _marginal,
    "collapsed_variance": _variance,
    "allocation": _allocation,
    "gate_ratio": _gate_ratio,
    "label_ratio": _label_ratio,
    "block_weight": _block_weight,
    "informed_ratio": _informed_ratio,
}

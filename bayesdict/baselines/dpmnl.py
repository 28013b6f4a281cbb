"""The sampler of dpMNL, in NumPy. It borrows the infinite SVM's state, data and prior."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import log_expit, log_softmax, softmax

from bayesdict.core.arrays import Floats
from bayesdict.core.chain import Chain
from bayesdict.core.checks import check_memory
from bayesdict.core.distributions import Dirichlet, cholesky
from bayesdict.core.noise import Noise
from bayesdict.core.progress import abandonable, pulse
from bayesdict.isvm.model import Data, Prior, State, own_scores, unlabelled_log_joint
from bayesdict.isvm.predict import Mixture
from bayesdict.isvm.reference import gate_variance
from bayesdict.isvm.start import blank_parameters, first_partition

SWEEP, START = 0, 2  # Noise blocks.
LEAPFROGS, WARM_UP_PASSES = 8, 10


def log_probabilities(scores: Floats) -> Floats:
    """The logit's ln P(y | η, u) for each row of scores and each class: :eq:`dpmnl-logit`."""
    if scores.shape[1] == 1:  # With two classes, that of class 0 is held at 0.
        return log_expit(scores * [-1, 1])
    return log_softmax(scores, axis=1)


def log_joint(state: State, data: Data, prior: Prior) -> float:
    """The logarithm of the target, with the factors of :eq:`dpmnl-logit`."""
    scores, own = own_scores(state, data)
    return unlabelled_log_joint(state, data, prior) + float(log_softmax(scores, axis=1)[own].sum())


def draw_gates(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    """Draw every μ, and then σ² if it is learned, as Gibbs-iSVM does."""
    totals = (state.z == np.arange(len(state.mu))[:, None]) @ data.X
    state.mu = prior.family.posterior(state.sizes[:, None], totals, state.variance).draw(rng)
    if prior.variance:
        state.variance = float(gate_variance(data.X - state.mu[state.z], prior).draw(rng))


def draw_classifiers(state: State, data: Data, prior: Prior, rng: Generator) -> float:
    """One Hamiltonian move for each η, and the share of them accepted: :eq:`dpmnl-hamiltonian`."""
    (K, n_scores, width), n = state.eta.shape, len(data.U)
    # Each row sits in the columns of its own cluster, so that one product scores them all.
    columns = (width * state.z[:, None] + np.arange(width)).ravel()
    design = csr_array((data.U.ravel(), columns, width * np.arange(n + 1)), (n, K * width))
    transposed, own = design.T, data.labels[:, None] == np.arange(data.n_classes)
    mass = np.eye(width) / prior.nu**2 + (transposed @ data.U).reshape(K, width, width) / 4
    root = np.array([cholesky(each) for each in mass])
    whitener = np.linalg.inv(root)
    inverse_mass = whitener.mT @ whitener

    def log_chances(eta: Floats) -> Floats:
        pulse()
        return log_probabilities(design @ eta.reshape(K * width, n_scores))

    def force(eta: Floats) -> Floats:
        errors = (own - np.exp(log_chances(eta)))[:, -n_scores:]
        return (transposed @ errors).reshape(eta.shape) - eta / prior.nu**2

    def energy(eta: Floats, momentum: Floats) -> Floats:
        squares = np.sum(eta**2 / prior.nu**2 + momentum * (inverse_mass @ momentum), axis=(1, 2))
        return squares / 2 - np.bincount(state.z, log_chances(eta)[own])

    eta = state.eta.mT  # A column for each class, which the matrices above multiply.
    momentum = root @ rng.standard_normal(eta.shape)
    before = energy(eta, momentum)
    step = rng.uniform(0.5, 1.5, (K, 1, 1)) * (n_scores * width) ** -0.25
    momentum += step / 2 * force(eta)
    for kick in [step] * (LEAPFROGS - 1) + [step / 2]:
        eta = eta + step * (inverse_mass @ momentum)
        momentum += kick * force(eta)
    accepted = rng.standard_exponential(K) > energy(eta, momentum) - before
    state.eta[accepted] = eta.mT[accepted]
    return float(accepted.mean())


def draw_assignments(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    """Draw every z at once, by slicing the clusters' weights: :eq:`dpmnl-slice`."""
    *weights, left = Dirichlet(np.append(state.sizes, float(state.alpha))).draw(rng)
    slices = np.take(weights, state.z) * (1 - rng.random(len(state.z)))
    lowest = slices.min()
    while left >= lowest:
        weights.append(left * rng.beta(1, state.alpha))
        left -= weights[-1]
    n_new, family = len(weights) - len(state.mu), prior.family
    new_mu = family.posterior(0, np.zeros((n_new, data.X.shape[1]))).draw(rng)
    new_eta = prior.nu * rng.standard_normal((n_new, *state.eta.shape[1:]))
    mu, eta = np.concatenate([state.mu, new_mu]), np.concatenate([state.eta, new_eta])
    log_weights = family.affinity(data.X, mu) / state.variance
    allowed = slices[:, None] <= weights
    rows = allowed.nonzero()[0]
    chances = log_probabilities(np.tensordot(data.U, eta, (1, 2))[allowed])
    log_weights[allowed] += chances[np.arange(len(rows)), data.labels[rows]]
    log_weights[~allowed] = -np.inf
    running = softmax(log_weights, axis=1).cumsum(axis=1)
    z = np.argmax(running > rng.random((len(slices), 1)) * running[:, -1:], axis=1)
    occupied, state.z = np.unique(z, return_inverse=True)
    state.mu, state.eta = mu[occupied], eta[occupied]


def sweep(state: State, data: Data, prior: Prior, rng: Generator, reassign: bool = True) -> float:
    """Advance a Gaussian mixture in place, and return the share of its η moves accepted."""
    draw_gates(state, data, prior, rng)
    accepted = draw_classifiers(state, data, prior, rng)
    if reassign:
        draw_assignments(state, data, prior, rng)
    return accepted


class DPMNLChain(Chain[Mixture]):
    """A chain that begins at a k-means partition of its own, with classifiers that suit it."""

    def __init__(
        self, data: Data, prior: Prior, alpha: float, variance: float, noise: Noise, n_draws: int
    ) -> None:
        super().__init__(noise, n_draws)
        self.data, self.prior, rng = data, prior, noise.stream(START)
        z = first_partition(data, prior.family, alpha, variance, rng)
        (n, width), K = data.U.shape, z.max() + 1
        n_sticks = K + math.ceil(alpha * math.log(n))
        check_memory(
            32 * (K * width**2 + n_sticks * n * data.n_classes),
            f"dpMNL on {n:,} rows and {width - 1:,} columns, with alpha={alpha:g},",
            "Use fewer rows or a lower alpha, or reduce the columns first, with PCA for example.",
        )
        self.state = State(z, *blank_parameters(z, data, prior.family), alpha, variance)
        for _ in range(WARM_UP_PASSES):
            accepted = sweep(self.state, data, prior, rng, reassign=False)
        self._record(self._traced(accepted))

    def _sweep(self, noise: Noise, n_threads: int) -> dict[str, Any]:
        state = self.state.copy()  # So that Ctrl-C need not wait for a long sweep to end.
        with abandonable():
            accepted = sweep(state, self.data, self.prior, noise.stream(SWEEP))
        self.state = state
        return self._traced(accepted)

    def _traced(self, accepted: float) -> dict[str, Any]:
        return {
            "log_joint": log_joint(self.state, self.data, self.prior),
            "n_clusters": len(self.state.mu),
            "variance": self.state.variance,
            "accepted": accepted,
        }

    def _draw(self) -> Mixture:
        return Mixture.of(self.state, 1 / self.state.variance)

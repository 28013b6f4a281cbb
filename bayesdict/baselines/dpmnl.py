"""The sampler of dpMNL, in NumPy. It adds a learned ν to the infinite SVM's state and prior."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csc_array, csr_array
from scipy.special import log_expit, log_softmax, softmax

from bayesdict import isvm
from bayesdict.baselines.leapfrog import leapfrog
from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.build import steps_of
from bayesdict.core.distributions import Dirichlet, InverseGamma, cholesky
from bayesdict.isvm.model import Data, own_scores, unlabelled_log_joint
from bayesdict.isvm.reference import concentration, concentration_auxiliary, gate_variance

LEAPFROG_STEPS = 8
# The spreads of ln t in a sweep's proposals to stretch the weights. More rows need smaller ones.
STRETCHES = (1.0, 0.3, 0.1, 0.03)


@dataclass(frozen=True)
class Prior(isvm.Prior):
    """The fixed parts of dpMNL. Its ``nu`` is only a first value: the state has the current one."""

    c: float = 0.5  #: So that the split-merge move's e^(−2c × loss) is the logit's probability.
    weight_variance: InverseGamma | None = None  #: The prior of ν². With None, ν stays fixed.

    is_logit: ClassVar[bool] = True


@dataclass(eq=False)
class State(isvm.State):
    """Every unknown of dpMNL."""

    nu: float = 1.0  #: ν, the prior standard deviation of each entry of η.


def log_probabilities(scores: Floats) -> Floats:
    """The logit's ln P(y | η, u) for each row of scores and each class: :eq:`dpmnl-logit`."""
    if scores.shape[1] == 1:  # With two classes, that of class 0 is held at 0.
        return log_expit(scores * [-1, 1])
    return log_softmax(scores, axis=1)


def log_joint(state: State, data: Data, prior: Prior) -> float:
    """The logarithm of the target, with the factors of :eq:`dpmnl-logit`."""
    scores, own = own_scores(state, data)
    total = unlabelled_log_joint(state, data, replace(prior, nu=state.nu))
    if prior.weight_variance:
        total += prior.weight_variance.logpdf(state.nu**2)
    return total + _log_likelihood(scores, own)


def _log_likelihood(scores: Floats, own: Flags) -> float:
    return float(log_softmax(scores, axis=1)[own].sum())


def draw_gates(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    """Draw every μ, and then σ² if it is learned, as Gibbs-iSVM does."""
    members = state.z == np.arange(len(state.mu))[:, None]
    totals = members @ data.X
    state.mu = prior.family.posterior(state.sizes[:, None], totals, state.variance).draw(rng)
    if prior.variance:
        residuals = data.X - state.mu[state.z]
        state.variance = float(gate_variance(residuals, prior).draw(rng))


class Hamiltonian(NamedTuple):
    """The energy of every cluster's weights and momenta, for fixed assignments.

    Both are arrays of clusters × width × scores, so that a cluster's matrices multiply them.
    """

    z: Integers
    nu: float
    own: Flags  #: [j = y_i], rows × classes.
    design: csr_array  #: Each row in the columns of its own cluster, so one product scores all.
    transposed: csc_array
    mass_root: Floats
    inverse_mass: Floats

    @classmethod
    def of(cls, z: Integers, n_clusters: int, data: Data, nu: float) -> "Hamiltonian":
        """Find each cluster's mass matrix M: :eq:`dpmnl-hamiltonian`."""
        n, width = data.U.shape
        own = data.labels[:, None] == np.arange(data.n_classes)
        columns = (width * z[:, None] + np.arange(width)).ravel()
        row_starts = width * np.arange(n + 1)
        design = csr_array((data.U.ravel(), columns, row_starts), (n, n_clusters * width))
        transposed = design.T
        gram = (transposed @ data.U).reshape(n_clusters, width, width)
        mass = np.eye(width) / nu**2 + gram / 4
        root = np.array([cholesky(each) for each in mass])
        inverse_root = np.linalg.inv(root)
        return cls(z, nu, own, design, transposed, root, inverse_root.mT @ inverse_root)

    def energy(self, eta: Floats, momentum: Floats) -> Floats:
        """H for each cluster: :eq:`dpmnl-hamiltonian`."""
        log_prior = -np.sum(eta**2, axis=(1, 2)) / (2 * self.nu**2)
        log_likelihood = np.bincount(self.z, self._log_probabilities(eta)[self.own])
        kinetic = np.sum(momentum * self.velocity(momentum), axis=(1, 2)) / 2
        return kinetic - log_prior - log_likelihood

    def force(self, eta: Floats) -> Floats:
        """The negative gradient of H by the weights: :eq:`dpmnl-hamiltonian`."""
        errors: Floats = self.own - np.exp(self._log_probabilities(eta))
        errors = errors[:, -eta.shape[2] :]  # Of two classes, class 0 has no weights.
        return (self.transposed @ errors).reshape(eta.shape) - eta / self.nu**2

    def velocity(self, momentum: Floats) -> Floats:
        """M⁻¹v, the gradient of H by the momenta."""
        return self.inverse_mass @ momentum

    def _log_probabilities(self, eta: Floats) -> Floats:
        return log_probabilities(self.design @ eta.reshape(-1, eta.shape[2]))


def draw_classifiers(state: State, data: Data, rng: Generator) -> float:
    """One Hamiltonian move for each η, and the share of them accepted: :eq:`dpmnl-hamiltonian`."""
    K, n_scores, width = state.eta.shape
    H = Hamiltonian.of(state.z, K, data, state.nu)
    eta = state.eta.mT
    momentum = H.mass_root @ rng.standard_normal(eta.shape)
    step = rng.uniform(0.5, 1.5, (K, 1, 1)) * (n_scores * width) ** -0.25
    before = H.energy(eta, momentum)
    eta, momentum = leapfrog(eta, momentum, H.velocity, H.force, step, LEAPFROG_STEPS)
    after = H.energy(eta, momentum)
    # A standard exponential exceeds the rise with the chance min(1, e^(before − after)).
    accepted = rng.standard_exponential(K) > after - before
    state.eta[accepted] = eta.mT[accepted]
    return float(accepted.mean())


def weight_variance(eta: Floats, law: InverseGamma) -> InverseGamma:
    """Conditional of ν², whose prior is ``law``: :eq:`dpmnl-nu`."""
    return InverseGamma(law.shape + eta.size / 2, law.rate + np.sum(eta**2) / 2)


def log_stretch_ratio(t: float, nu: float, scores: Floats, own: Flags, law: InverseGamma) -> float:
    """ln R for multiplying ν and every η by t: :eq:`dpmnl-stretch`."""
    labels = _log_likelihood(t * scores, own) - _log_likelihood(scores, own)
    return labels - 2 * law.shape * np.log(t) + law.rate / nu**2 * (1 - t**-2)


def draw_scale(state: State, data: Data, law: InverseGamma, rng: Generator) -> None:
    """Draw ν given the weights, and then stretch them together: :eq:`dpmnl-stretch`."""
    state.nu = float(np.sqrt(weight_variance(state.eta, law).draw(rng)))
    scores, own = own_scores(state, data)
    for spread in STRETCHES:
        t = rng.lognormal(0, spread)
        if rng.standard_exponential() > -log_stretch_ratio(t, state.nu, scores, own, law):
            state.nu *= t
            state.eta *= t
            scores *= t


def draw_concentration(state: State, prior: Prior, rng: Generator) -> None:
    """Draw α as Gibbs-iSVM does: :eq:`isvm-alpha`."""
    n = len(state.z)
    xi = float(concentration_auxiliary(state.alpha, n).draw(rng))
    state.alpha = float(concentration(xi, len(state.mu), n, prior).draw(rng))


def split_and_merge(state: State, data: Data, prior: Prior, rng: Generator, n: int) -> int:
    """Make n of Gibbs-iSVM's cheap proposals with the logit's φ, and count those accepted."""
    move = steps_of("isvm.sweep", "cython").split_and_merge
    return move(state, data, replace(prior, nu=state.nu), rng, n)


def draw_assignments(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    """Draw every z at once, by slicing the clusters' weights: :eq:`dpmnl-slice`."""
    n, d = data.X.shape
    # The weights of the occupied clusters, and what is left for the empty ones.
    *weights, left = Dirichlet(np.append(state.sizes, float(state.alpha))).draw(rng)
    slices = np.take(weights, state.z) * (1 - rng.random(n))
    # Break off empty clusters until no further one could reach any slice.
    lowest = slices.min()
    while left >= lowest:
        weights.append(left * rng.beta(1, state.alpha))
        left -= weights[-1]
    n_new = len(weights) - len(state.mu)
    new_mu = prior.family.posterior(0, np.zeros((n_new, d))).draw(rng)
    new_eta = state.nu * rng.standard_normal((n_new, *state.eta.shape[1:]))
    mu = np.concatenate([state.mu, new_mu])
    eta = np.concatenate([state.eta, new_eta])
    # Each row weighs the clusters that its slice allows.
    allowed = slices[:, None] <= weights
    rows, _ = allowed.nonzero()
    scores = np.tensordot(data.U, eta, (1, 2))[allowed]
    log_weights = -prior.family.energy(data.X, mu) / state.variance
    log_weights[allowed] += log_probabilities(scores)[np.arange(len(rows)), data.labels[rows]]
    log_weights[~allowed] = -np.inf
    # Draw by inverting each row's cumulative probabilities, and drop the empty clusters.
    cumulative = softmax(log_weights, axis=1).cumsum(axis=1)
    z = np.argmax(cumulative > rng.random((n, 1)) * cumulative[:, -1:], axis=1)
    occupied, state.z = np.unique(z, return_inverse=True)
    state.mu = mu[occupied]
    state.eta = eta[occupied]


def sweep(state: State, data: Data, prior: Prior, rng: Generator, reassign: bool = True) -> float:
    """Draw every unknown once, in place, and return the share of the η moves accepted."""
    draw_gates(state, data, prior, rng)
    accepted = draw_classifiers(state, data, rng)
    if prior.weight_variance:
        draw_scale(state, data, prior.weight_variance, rng)
    if prior.alpha:
        draw_concentration(state, prior, rng)
    if reassign:
        draw_assignments(state, data, prior, rng)
    return accepted

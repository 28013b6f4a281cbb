"""The shared λ_y and the class score, compiled. :mod:`bayesdict.bpfa.reference` has the twins.

The score's twin solves with Σ afresh at each step. Here S and Q are updated: :eq:`bpfa-update`.
"""

from collections.abc import Sequence

import numpy as np

from bayesdict.core.checks import as_floats, check_not_negative, check_positive
from bayesdict.core.distributions import Gamma, TruncatedGamma
from bayesdict.jbdc.model import Prior

cimport cython
from libc.math cimport INFINITY, M_PI, log, sqrt
from libc.string cimport memcpy

from bayesdict.core.vectors cimport dot_all_pairs


def shared_data_precision(residuals: Sequence[np.ndarray], prior: Prior) -> Gamma | TruncatedGamma:
    """Conditional of the λ_y that all classes share: :eq:`bpfa-lambda-y`.

    ``residuals`` has an n_c × L matrix for each class, with NaN in the gaps.
    """
    residuals = [as_floats("Each class's residuals", each, None, None) for each in residuals]
    n_observed = [np.count_nonzero(~np.isnan(each)) for each in residuals]
    squares = [np.nansum(each**2) for each in residuals]
    law = shared_data_precision_law(n_observed, squares, prior.e, prior.f)
    return Gamma(law.shape, law.rate).below(prior.max_lambda_y)


def atom_gain(logit_pi: float, S: float, Q: float, lambda_s: float) -> float:
    """What ln p(x, A | c) gains when atom k joins A: :eq:`bpfa-gain`.

    With Σ the covariance of x under A, ``S`` is φ_kᵀΣ⁻¹φ_k and ``Q`` is φ_kᵀΣ⁻¹x.
    """
    S = check_not_negative("S", S)
    lambda_s = check_positive("lambda_s", lambda_s)
    return atom_gain_of(logit_pi, S, Q, lambda_s)


def class_score(
    X: np.ndarray, phi: np.ndarray, logit_pi: np.ndarray, lambda_s: float, lambda_y: float,
    unseen: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's lower bound on ln p(x | c), and its support: :eq:`bpfa-score`, :eq:`bpfa-gaps`.

    ``X`` is N × L, and ``phi`` holds the class's K atoms. From an empty support, the atom that
    gains most is added until none gains. The results are N scores, and N × K flags.

    ``unseen`` is N × m × L: for each row, m orthonormal directions in which it was not observed.
    """
    X = as_floats("X", X, None, None)
    N, L = X.shape
    phi = as_floats("phi", phi, None, L)
    logit_pi = as_floats("logit_pi", logit_pi, len(phi))
    lambda_s = check_positive("lambda_s", lambda_s)
    lambda_y = check_positive("lambda_y", lambda_y)
    if unseen is None:
        unseen = np.empty((N, 0, L))
    else:
        unseen = as_floats("unseen", unseen, N, None, L)
        coordinates = unseen @ X[:, :, None]
        X = X - (coordinates.mT @ unseen)[:, 0]
    n_seen = L - unseen.shape[1]
    # ln p(x, A | c) of the empty support: noise alone, and every atom off.
    scores = np.einsum("il,il->i", X, X) * (-lambda_y / 2)
    scores += n_seen * log(lambda_y / (2 * M_PI)) / 2 - np.logaddexp(0, logit_pi).sum()
    supports = np.zeros((N, len(phi)), dtype=bool)
    if N and len(phi):
        search = _Search(phi, logit_pi, lambda_s, lambda_y, unseen.shape[1])
        search.add_gains(X @ phi.T, unseen, scores, supports.view(np.uint8))
    return scores, supports


@cython.final
@cython.auto_pickle(False)
cdef class _Search:
    """The buffers of the greedy search under one dictionary."""

    cdef Py_ssize_t n_atoms, width
    cdef double lambda_s, lambda_y
    cdef const double[:, ::1] phi       # (K, L)
    cdef const double[::1] logit_pi     # (K,)
    cdef double[::1] first_S            # (K,) λ_y φ_k · φ_k
    cdef double[:, ::1] gram            # (K, K) ΦΦᵀ, each row filled when first wanted
    cdef unsigned char[::1] is_filled   # (K,)
    cdef const Py_ssize_t[::1] steps    # (m + K,) 0, 1, 2, …
    # These hold one row at a time.
    cdef double[::1] S, open_logits     # (K,) the logits are −∞ for the atoms in the support
    cdef double[:, ::1] v               # (m + K, K) of each unseen direction, then of each step
    cdef double[::1] overlaps           # (m + K,) their entries for the newest atom

    def __init__(self, phi, logit_pi, double lambda_s, double lambda_y, Py_ssize_t m):
        K = len(phi)
        self.n_atoms, self.width = phi.shape
        self.phi = phi
        self.logit_pi = logit_pi
        self.lambda_s = lambda_s
        self.lambda_y = lambda_y
        self.first_S = lambda_y * np.einsum("kl,kl->k", phi, phi)
        self.gram = np.empty((K, K))
        self.is_filled = np.zeros(K, dtype=np.uint8)
        self.steps = np.arange(m + K)
        self.S = np.empty(K)
        self.open_logits = np.empty(K)
        self.v = np.empty((m + K, K))
        self.overlaps = np.empty(m + K)

    def add_gains(
        self,
        double[:, ::1] projections,      # IN/OUT (N, K) φ_k · x, used up as Q
        const double[:, :, ::1] unseen,  # IN (N, m, L)
        double[::1] scores,              # IN/OUT (N,) from those of the empty support
        unsigned char[:, ::1] supports,  # OUT (N, K) from 0
    ):
        cdef Py_ssize_t i, k, step, best, K = self.n_atoms, m = unseen.shape[1]
        cdef double* Q
        if self.width == 0:
            return
        with nogil:
            for i in range(scores.shape[0]):
                Q = &projections[i, 0]
                for k in range(K):
                    Q[k] *= self.lambda_y
                memcpy(&self.S[0], &self.first_S[0], K * sizeof(double))
                memcpy(&self.open_logits[0], &self.logit_pi[0], K * sizeof(double))
                if m:
                    self.marginalize(&unseen[i, 0, 0], m)
                for step in range(m, m + K):
                    best = self.best_atom(Q, &scores[i])
                    if best < 0:
                        break
                    supports[i, best] = True
                    self.add_atom(best, step, Q)

    cdef void marginalize(self, const double* directions, Py_ssize_t m) noexcept nogil:
        """An unseen direction acts as an atom that is always on, with λ_s = 0: :eq:`bpfa-gaps`."""
        cdef Py_ssize_t j, k, K = self.n_atoms
        cdef double root = sqrt(self.lambda_y)
        cdef double* S = &self.S[0]
        cdef double* v
        dot_all_pairs(&self.v[0, 0], directions, m, &self.phi[0, 0], K, self.width)
        for j in range(m):
            v = &self.v[j, 0]
            for k in range(K):
                v[k] *= root
                S[k] -= v[k] * v[k]

    cdef Py_ssize_t best_atom(self, const double* Q, double* score) noexcept nogil:
        """The atom that gains most, or −1 if none gains. Its gain is added to the score."""
        cdef Py_ssize_t k, best = -1
        cdef double gain, best_gain = 0, lambda_s = self.lambda_s
        cdef const double* S = &self.S[0]
        cdef const double* logits = &self.open_logits[0]
        for k in range(self.n_atoms):
            # The logarithm only lowers a gain, so most atoms are ruled out without it.
            if Q[k] * Q[k] > 2 * (lambda_s + S[k]) * (best_gain - logits[k]):
                gain = atom_gain_of(logits[k], S[k], Q[k], lambda_s)
                if gain > best_gain:
                    best = k
                    best_gain = gain
        score[0] += best_gain
        return best

    cdef void add_atom(self, Py_ssize_t j, Py_ssize_t step, double* Q) noexcept nogil:
        """Put atom j in the support."""
        cdef Py_ssize_t K = self.n_atoms
        if not self.is_filled[j]:
            dot_all_pairs(&self.gram[j, 0], &self.phi[j, 0], 1, &self.phi[0, 0], K, self.width)
            self.is_filled[j] = True
        self.open_logits[j] = -INFINITY
        update_factors(
            j, step, K, self.lambda_s, self.lambda_y, &self.gram[j, 0], &self.steps[0],
            &self.overlaps[0], &self.v[0, 0], &self.S[0], Q,
        )

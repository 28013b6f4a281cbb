"""The greedy search behind ``class_score``, set up once for any number of dictionaries.

Its callers check the arguments.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, M_PI, log, sqrt
from libc.string cimport memcpy, memset

from bayesdict.bpfa.conditionals cimport atom_gain_of, update_factors
from bayesdict.core.draws cimport log_add_exp
from bayesdict.core.linalg cimport dot_rows
from bayesdict.core.vectors cimport dot_all_pairs, sum_of_squares


@cython.final
@cython.auto_pickle(False)
cdef class Search:
    """Some rows, and the buffers to search for them under dictionaries of at most so many atoms."""

    cdef const double[:, ::1] X          # (N, L) with nothing along the unseen directions
    cdef const double[::1] squares       # (N,) x · x
    cdef const double[:, :, ::1] unseen  # (N, m, L)
    cdef const Py_ssize_t[::1] steps     # (m + K,) 0, 1, 2, …
    cdef int width
    # These hold one dictionary at a time.
    cdef int n_atoms
    cdef double lambda_s, lambda_y
    cdef const double* phi               # (K, L)
    cdef double[::1] projections         # (N, K) φ_k · x, used up as Q
    cdef double[::1] first_S             # (K,) λ_y φ_k · φ_k
    cdef double[:, ::1] gram             # (K, K) ΦΦᵀ, each row filled when first wanted
    cdef unsigned char[::1] is_filled    # (K,)
    # These hold one row at a time.
    cdef double[::1] S, open_logits      # (K,) the logits are −∞ for the atoms in the support
    cdef double[::1] v                   # (m + K, K) of each unseen direction, then of each step
    cdef double[::1] overlaps            # (m + K,) their entries for the newest atom

    def __init__(self, X, unseen, Py_ssize_t K):
        m = unseen.shape[1]
        if m:
            coordinates = unseen @ X[:, :, None]
            X = X - (coordinates.mT @ unseen)[:, 0]
        self.X = X
        self.squares = np.einsum("il,il->i", X, X)
        self.unseen = unseen
        self.steps = np.arange(m + K)
        self.width = X.shape[1]
        self.projections = np.empty(len(X) * K)
        self.first_S = np.empty(K)
        self.gram = np.empty((K, K))
        self.is_filled = np.empty(K, dtype=np.uint8)
        self.S = np.empty(K)
        self.open_logits = np.empty(K)
        self.v = np.empty((m + K) * K)
        self.overlaps = np.empty(m + K)

    def scores(self, dictionaries, unsigned char[:, ::1] supports=None):
        """Each dictionary's score of each row, :eq:`bpfa-score`.

        For one dictionary, ``supports`` may be N × K zeros, in which each row's atoms are marked.
        """
        cdef Py_ssize_t number = 0
        result = np.empty((len(dictionaries), self.X.shape[0]))
        cdef double[:, ::1] scores = result
        for phi, logit_pi, lambda_s, lambda_y in dictionaries:
            self.lambda_s = lambda_s
            self.lambda_y = lambda_y
            self.score_rows(phi, logit_pi, &scores[number, 0], supports)
            number += 1
        return result

    cdef score_rows(
        self, const double[:, ::1] phi, const double[::1] logit_pi, double* scores,
        unsigned char[:, ::1] supports,
    ):
        cdef Py_ssize_t i, k, N = self.X.shape[0], K = phi.shape[0], m = self.unseen.shape[1]
        if K > self.S.shape[0] or K != logit_pi.shape[0] or phi.shape[1] != self.width:
            raise ValueError("The dictionary does not fit the rows.")
        cdef double lambda_y = self.lambda_y
        cdef unsigned char* support = NULL
        # ln p(x, A | c) of the empty support: noise alone, and every atom off.
        cdef double shared = (self.width - m) * log(lambda_y / (2 * M_PI)) / 2
        for k in range(K):
            shared -= log_add_exp(0, logit_pi[k])
        for i in range(N):
            scores[i] = shared - lambda_y * self.squares[i] / 2
        if N == 0 or K == 0 or self.width == 0:
            return
        self.phi = &phi[0, 0]
        self.n_atoms = K
        with nogil:
            memset(&self.is_filled[0], 0, K)
            for k in range(K):
                self.first_S[k] = lambda_y * sum_of_squares(&phi[k, 0], self.width)
            self.project(&self.projections[0], &self.X[0, 0], N)
            for i in range(N):
                if supports is not None:
                    support = &supports[i, 0]
                self.add_gains(i, &logit_pi[0], &scores[i], support)

    cdef void project(self, double* out, const double* rows, int n_rows) noexcept nogil:
        """out[i, k] = rows[i] · φ_k. For one row, a matrix product would first copy all of Φ."""
        if n_rows > 1:
            dot_all_pairs(out, rows, n_rows, self.phi, self.n_atoms, self.width)
        else:
            dot_rows(out, self.phi, self.n_atoms, rows, self.width)

    cdef void add_gains(
        self, Py_ssize_t i, const double* logit_pi, double* score, unsigned char* support
    ) noexcept nogil:
        """Add atoms to row i's support for as long as one gains."""
        cdef Py_ssize_t k, step, best, K = self.n_atoms, m = self.unseen.shape[1]
        cdef double* Q = &self.projections[i * K]
        for k in range(K):
            Q[k] *= self.lambda_y
        memcpy(&self.S[0], &self.first_S[0], K * sizeof(double))
        memcpy(&self.open_logits[0], logit_pi, K * sizeof(double))
        if m:
            self.marginalize(&self.unseen[i, 0, 0], m)
        for step in range(m, m + K):
            best = self.best_atom(Q, score)
            if best < 0:
                break
            if support:
                support[best] = True
            self.add_atom(best, step, Q)

    cdef void marginalize(self, const double* directions, Py_ssize_t m) noexcept nogil:
        """An unseen direction acts as an atom that is always on, with λ_s = 0: :eq:`bpfa-gaps`."""
        cdef Py_ssize_t j, k, K = self.n_atoms
        cdef double root = sqrt(self.lambda_y)
        cdef double* S = &self.S[0]
        cdef double* v
        self.project(&self.v[0], directions, m)
        for j in range(m):
            v = &self.v[j * K]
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
            self.project(&self.gram[j, 0], self.phi + j * self.width, 1)
            self.is_filled[j] = True
        self.open_logits[j] = -INFINITY
        update_factors(
            j, step, K, self.lambda_s, self.lambda_y, &self.gram[j, 0], &self.steps[0],
            &self.overlaps[0], &self.v[0], &self.S[0], Q,
        )

"""The compiled Gibbs sweep of the infinite SVM: the order of its steps.

The formulas are in the .pxd files, and the loops that feed them in ``_kernel``.
"""

from bayesdict.core.checks import check_count, check_positive
from bayesdict.core.noise import Noise
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.model import Data, Prior, State

cimport cython
from numpy.random cimport bitgen_t

from bayesdict.core.draws cimport BetaLaw, GammaLaw, draw_beta, draw_gamma, stream_of
from bayesdict.isvm._kernel.assignments cimport AssignmentStep
from bayesdict.isvm._kernel.classifier cimport ClassifierStep
from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm._kernel.split_merge cimport Move
from bayesdict.isvm.conditionals cimport (
    GammaMixtureLaw,
    concentration_auxiliary_law,
    concentration_law,
    draw_gamma_mixture,
    gate_variance_law,
)


def sweep(
    state: State, data: Data, prior: Prior, noise: Noise, reassign: bool = True,
    n_split_merge: int = 0,
) -> int:
    """Draw every unknown once, in place, in the order of :eq:`isvm-scan`.

    Without ``reassign``, only the ``n_split_merge`` proposals can change z. Returns how many of
    them were accepted.
    """
    with serial_blas():
        return Sweeper(state, data, prior).run(noise.stream(0), reassign, n_split_merge)


@cython.final
cdef class Sweeper:
    """A state's checked workspace. Tests that need a million tiny sweeps keep one and rerun it."""

    cdef object state, prior
    cdef double alpha
    cdef Clusters clusters
    cdef ClassifierStep classifiers
    cdef AssignmentStep assignments
    cdef Move move

    def __init__(self, state, data, prior):
        self.state = state
        self.prior = prior
        self.alpha = check_positive("state.alpha", state.alpha)
        variance = check_positive("state.variance", state.variance)
        self.clusters = Clusters(state, data, prior, variance)
        self.classifiers = ClassifierStep(self.clusters, prior)
        self.assignments = AssignmentStep(self.clusters)

    def run(self, generator, bint reassign, n_split_merge):
        cdef bitgen_t* rng = stream_of(generator)
        cdef Py_ssize_t accepted = 0
        cdef Py_ssize_t n_proposals = check_count("n_split_merge", n_split_merge, 0)
        if self.clusters.n_rows < 2:
            n_proposals = 0
        if n_proposals and self.move is None:
            self.move = Move(self.clusters, self.prior)
        try:
            with nogil:
                self.clusters.draw_means(rng)
                self.classifiers.draw_all(rng)
            if self.prior.variance:
                self.draw_variance(self.prior.variance.shape, self.prior.variance.rate, rng)
            if self.prior.alpha:
                self.draw_concentration(self.prior.alpha.shape, self.prior.alpha.rate, rng)
            with nogil:
                if reassign:
                    self.assignments.draw_all(self.alpha, rng)
                for _ in range(n_proposals):
                    accepted += self.move.split_or_merge(self.alpha, rng)
        finally:
            self.clusters.write_to(self.state)
            self.state.alpha = self.alpha
            self.state.variance = self.clusters.gate.variance
        return accepted

    cdef void draw_variance(self, double shape, double rate, bitgen_t* rng) noexcept:
        cdef Clusters clusters = self.clusters
        cdef Py_ssize_t i
        cdef Py_ssize_t n_cells = clusters.n_rows * clusters.gate.width
        cdef double squares = 0
        for i in range(clusters.n_rows):
            squares += 2 * clusters.energy_at(clusters.z[i], &clusters.X[i, 0])
        cdef GammaLaw law = gate_variance_law(n_cells, squares, shape, rate)
        clusters.gate.variance = 1 / draw_gamma(law, rng)

    cdef void draw_concentration(self, double A, double B, bitgen_t* rng) noexcept:
        cdef Py_ssize_t n = self.clusters.n_rows
        cdef BetaLaw auxiliary = concentration_auxiliary_law(self.alpha, n)
        cdef double xi = draw_beta(auxiliary, rng)
        cdef GammaMixtureLaw law = concentration_law(xi, self.clusters.count, n, A, B)
        self.alpha = draw_gamma_mixture(law, rng)

"""The compiled Gibbs sweep of the infinite SVM: the order of its steps.

The formulas are in the .pxd files, and the loops that feed them in ``_kernel``.
"""

import numpy as np

from bayesdict.core.checks import check_choice, check_count, check_positive
from bayesdict.core.noise import Noise
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.model import SCHEMES, SLICE_WIDTH, Data, Prior, State

cimport cython
from libc.math cimport exp, log
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport random_standard_exponential

from bayesdict.core.draws cimport BetaLaw, GammaLaw, draw_beta, draw_gamma, draw_uniform, stream_of
from bayesdict.isvm._kernel.assignments cimport AssignmentStep
from bayesdict.isvm._kernel.classifier cimport ClassifierStep
from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm._kernel.deal cimport Deal
from bayesdict.isvm._kernel.informed cimport InformedMove
from bayesdict.isvm._kernel.split_merge cimport CheapMove
from bayesdict.isvm.conditionals cimport (
    GammaMixtureLaw,
    collapsed_variance_of,
    concentration_auxiliary_law,
    concentration_law,
    draw_gamma_mixture,
    gate_variance_law,
)


def sweep(
    state: State, data: Data, prior: Prior, noise: Noise, reassign: bool = True,
    n_split_merge: int = 0, n_informed: int = 0, scheme: str = "printed",
) -> int:
    """Draw every unknown once, in place: :eq:`isvm-scan`, :eq:`isvm-collapsed-scan`.

    It ends with ``n_split_merge`` cheap proposals and ``n_informed`` informed ones, and returns how
    many were accepted. Without ``reassign``, only they can change z.
    """
    with serial_blas():
        sweeper = Sweeper(state, data, prior, scheme)
        return sweeper.run(noise.stream(0), reassign, n_split_merge, n_informed)


def split_and_merge(
    state: State, data: Data, prior: Prior, rng: np.random.Generator, n_split_merge: int
) -> int:
    """Make only cheap proposals, :eq:`isvm-gate-ratio`, and then draw every μ. dpMNL uses it."""
    cdef Sweeper sweeper = Sweeper(state, data, prior)
    cdef Py_ssize_t accepted = 0
    check_count("n_split_merge", n_split_merge, 0)
    if len(data.X) > 1:
        accepted = sweeper.split_and_merge(n_split_merge, 0, stream_of(rng))
    sweeper.clusters.draw_means(stream_of(rng))
    sweeper.clusters.write_to(state)
    return accepted


@cython.final
cdef class Sweeper:
    """A state's checked workspace. Tests that need a million tiny sweeps keep one and rerun it."""

    cdef object state, data, prior
    cdef bint is_collapsed
    cdef double alpha
    cdef Clusters clusters
    cdef ClassifierStep classifiers
    cdef AssignmentStep assignments
    cdef Deal deal
    cdef CheapMove cheap_move
    cdef InformedMove informed_move

    def __init__(self, state, data, prior, scheme="printed"):
        check_choice("scheme", scheme, SCHEMES)
        self.state = state
        self.data = data
        self.prior = prior
        self.is_collapsed = scheme == "collapsed"
        self.alpha = check_positive("state.alpha", state.alpha)
        variance = check_positive("state.variance", state.variance)
        self.clusters = Clusters(state, data, prior, variance)
        self.classifiers = ClassifierStep(self.clusters, prior)
        self.assignments = AssignmentStep(self.clusters, self.is_collapsed)

    def run(self, generator, bint reassign, n_split_merge=0, n_informed=0):
        cdef bitgen_t* rng = stream_of(generator)
        cdef Py_ssize_t accepted = 0
        check_count("n_split_merge", n_split_merge, 0)
        check_count("n_informed", n_informed, 0)
        cdef bint has_moves = n_split_merge + n_informed > 0 and self.clusters.n_rows > 1
        try:
            with nogil:
                if self.is_collapsed:
                    self.clusters.sum_rows()
                else:
                    self.clusters.draw_means(rng)
                self.classifiers.draw_all(rng)
            if self.prior.variance and self.is_collapsed:
                self.slice_variance(self.prior.variance.shape, self.prior.variance.rate, rng)
            elif self.prior.variance:
                self.draw_variance(self.prior.variance.shape, self.prior.variance.rate, rng)
            if self.prior.alpha:
                self.draw_concentration(self.prior.alpha.shape, self.prior.alpha.rate, rng)
            if reassign:
                with nogil:
                    self.assignments.draw_all(self.alpha, rng)
            if has_moves:
                accepted = self.split_and_merge(n_split_merge, n_informed, rng)
            if self.is_collapsed or has_moves:  # These had μ integrated out.
                self.clusters.draw_means(rng)
        finally:
            self.clusters.write_to(self.state)
            self.state.alpha = self.alpha
            self.state.variance = self.clusters.gate.variance
        return accepted

    cdef Py_ssize_t split_and_merge(
        self, Py_ssize_t n_cheap, Py_ssize_t n_informed, bitgen_t* rng
    ) except -1:
        cdef Py_ssize_t accepted = 0
        if self.deal is None:
            self.deal = Deal(self.clusters)
        if n_cheap and self.cheap_move is None:
            self.cheap_move = CheapMove(self.deal, self.data.neighbours)
        if n_informed and self.informed_move is None:
            self.informed_move = InformedMove(self.deal, self.prior)
        with nogil:
            self.clusters.sum_rows()
            self.deal.shuffle(rng)
            for _ in range(n_cheap):
                accepted += self.cheap_move.propose(self.alpha, rng)
            for _ in range(n_informed):
                accepted += self.informed_move.propose(self.alpha, rng)
        return accepted

    cdef void slice_variance(self, double shape, double rate, bitgen_t* rng) noexcept:
        """One step of the slice sampler on ln σ², which leaves its result in the gate."""
        cdef GammaLaw prior = GammaLaw(shape, rate)
        cdef double squares = self.clusters.within_squares()
        cdef double now = log(self.clusters.gate.variance)
        cdef double level = self.try_variance(now, squares, prior)
        level -= random_standard_exponential(rng)
        cdef double low = now - SLICE_WIDTH * draw_uniform(rng)
        cdef double high = low + SLICE_WIDTH
        while self.try_variance(low, squares, prior) > level:
            low -= SLICE_WIDTH
        while self.try_variance(high, squares, prior) > level:
            high += SLICE_WIDTH
        cdef double tried = low + (high - low) * draw_uniform(rng)
        while self.try_variance(tried, squares, prior) < level:
            if tried < now:
                low = tried
            else:
                high = tried
            tried = low + (high - low) * draw_uniform(rng)

    cdef double try_variance(self, double log_variance, double squares, GammaLaw prior) noexcept:
        """Set σ², and return the log-density of its logarithm."""
        cdef Clusters clusters = self.clusters
        clusters.gate.variance = exp(log_variance)
        return log_variance + collapsed_variance_of(
            &clusters.gate, &clusters.sizes[0], &clusters.totals[0, 0], clusters.count, squares,
            prior,
        )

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

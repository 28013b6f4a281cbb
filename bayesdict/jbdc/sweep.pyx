"""The compiled Gibbs sweep: loops, residuals and threads. The formulas are in conditionals.pxd.

The model has two halves of one form, y ≈ (z s) Φ and h ≈ (z t) Ψ. A `Channel` is either half.
"""

from functools import partial

import numpy as np

from bayesdict.core.checks import check_choice, check_count
from bayesdict.core.noise import Noise, row_chunks
from bayesdict.core.threads import serial_blas, thread_map
from bayesdict.jbdc.model import ATOMS, CODES, HYPERPARAMETERS, SCHEMES, Data, Prior, State
from bayesdict.jbdc.trace import Sums

cimport cython
from libc.string cimport memcpy
from numpy.random cimport bitgen_t

from bayesdict.core.draws cimport (
    draw_bernoulli,
    draw_gamma,
    draw_logit_beta,
    draw_normal,
    stream_of,
)
from bayesdict.core.linalg cimport add_rows, add_scaled, dot, dot_all_pairs, upper_gram
from bayesdict.jbdc.conditionals cimport (
    Parabola,
    atom_law,
    collapsed_evidence,
    evidence,
    precision_law,
    usage_law,
    value_at,
    weight_law,
)

# Below this many entries of z, starting threads costs more than it saves.
SMALLEST_THREADED = 50_000


def sweep(
    state: State, data: Data, prior: Prior, noise: Noise, scheme: str = "printed",
    n_threads: int = 1,
) -> Sums:
    """Draw every unknown once, in place, in the order of :eq:`jbdc-scan`.

    The result depends on ``noise`` and not on ``n_threads``.
    """
    check_choice("scheme", scheme, SCHEMES)
    state.check(data)
    if check_count("n_threads", n_threads, 1) > 1 and state.z.size < SMALLEST_THREADED:
        n_threads = 1
    cdef Sweep work = Sweep(state, data, prior, scheme == "collapsed")
    with serial_blas():
        thread_map(partial(work.sum_over_rows, n_threads), range(n_threads), n_threads)
        work.draw_atoms(noise.stream(ATOMS))
        chunks = list(enumerate(row_chunks(len(data.Y))))
        thread_map(partial(work.draw_codes, noise), chunks, n_threads)
        return work.draw_hyperparameters(state, data, prior, noise.stream(HYPERPARAMETERS))


cdef inline Py_ssize_t find_active(
    const unsigned char* z, Py_ssize_t n_atoms, Py_ssize_t* picks
) noexcept nogil:
    cdef Py_ssize_t k, count = 0
    for k in range(n_atoms):
        picks[count] = k
        count += z[k] != 0
    return count


@cython.final
cdef class Channel:
    cdef const double[:, ::1] rows          # Y
    cdef double[:, ::1] atoms               # Φ
    cdef double[:, ::1] weights             # s
    cdef double[::1] lambda_weight          # λ_s of each class
    cdef double lambda_atom, lambda_noise   # λ_φ, λ_y
    cdef Py_ssize_t n_atoms, width
    # With W = z s: WᵀY, and a K × K matrix that holds WᵀW for the atoms, then ΦΦᵀ for the codes.
    cdef double[:, ::1] weighted_rows, gram
    cdef double[::1] energies               # φ_k · φ_k
    cdef Parabola[:, ::1] parabolas         # the collapsed evidence of each class and atom
    # For each row, filled by its chunk and added up in row order whatever the threads did.
    cdef double[::1] residual_squares, active_squares, all_squares

    def __init__(self, rows, atoms, weights, lambda_weight, lambda_atom, lambda_noise):
        self.rows, self.atoms, self.weights = rows, atoms, weights
        self.lambda_weight, self.lambda_atom = lambda_weight, lambda_atom
        self.lambda_noise = lambda_noise
        self.n_atoms, self.width = atoms.shape
        self.weighted_rows = np.zeros(atoms.shape)
        self.gram = np.zeros((self.n_atoms, self.n_atoms))
        self.energies = np.empty(self.n_atoms)
        self.parabolas = np.empty((len(lambda_weight), self.n_atoms), dtype="f8, f8")
        self.residual_squares, self.active_squares, self.all_squares = np.empty((3, len(rows)))

    cdef void add_to_sums(
        self, Py_ssize_t i, Py_ssize_t k, const Py_ssize_t* picks, Py_ssize_t count
    ) noexcept nogil:
        """Add row i to row k of WᵀY and of WᵀW."""
        cdef Py_ssize_t j
        cdef double weight = self.weights[i, k]
        add_scaled(&self.weighted_rows[k, 0], self.width, &self.rows[i, 0], weight)
        for j in range(count):
            self.gram[k, picks[j]] += weight * self.weights[i, picks[j]]

    cdef void draw_atoms(self, Py_ssize_t* picks, double* overlaps, bitgen_t* rng) noexcept nogil:
        """Σ_i z s r_ik is row k of WᵀY less the other atoms, weighted by row k of WᵀW."""
        cdef Py_ssize_t j, k, feature, count
        cdef double* total
        cdef double squares
        for k in range(self.n_atoms):
            count = 0
            for j in range(self.n_atoms):
                if self.gram[k, j] != 0 and j != k:
                    picks[count], overlaps[count] = j, -self.gram[k, j]
                    count += 1
            total, squares = &self.weighted_rows[k, 0], self.gram[k, k]
            add_rows(total, self.width, &self.atoms[0, 0], self.width, picks, overlaps, count)
            for feature in range(self.width):
                self.atoms[k, feature] = draw_normal(
                    atom_law(squares, total[feature], self.lambda_atom, self.lambda_noise), rng
                )

    cdef void prepare_for_codes(self, bint collapsed) noexcept nogil:
        cdef Py_ssize_t c, k
        upper_gram(&self.gram[0, 0], &self.atoms[0, 0], self.n_atoms, self.width)
        for k in range(self.n_atoms):
            self.energies[k] = self.gram[k, k]
        if collapsed:
            for c in range(self.lambda_weight.shape[0]):
                for k in range(self.n_atoms):
                    self.parabolas[c, k] = collapsed_evidence(
                        self.energies[k], self.lambda_weight[c], self.lambda_noise
                    )

    cdef double residual(
        self, double* out, Py_ssize_t i, const Py_ssize_t* picks, Py_ssize_t count, double* scratch
    ) noexcept nogil:
        """Write row i less its active atoms to `out`, and return Σ (z s)²."""
        cdef Py_ssize_t j
        cdef double squares = 0
        for j in range(count):
            scratch[j] = -self.weights[i, picks[j]]
            squares += scratch[j] * scratch[j]
        memcpy(out, &self.rows[i, 0], self.width * sizeof(double))
        add_rows(out, self.width, &self.atoms[0, 0], self.width, picks, scratch, count)
        return squares

    cdef void project(
        self, double* out, const unsigned char[:, ::1] z, Py_ssize_t first, Py_ssize_t last,
        double* residuals, Py_ssize_t* picks, double* scratch,
    ) noexcept nogil:
        """out[i − first, k] = φ_k · r_ik for a chunk of rows, in one matrix product."""
        cdef Py_ssize_t i, k, count, K = self.n_atoms
        for i in range(first, last):
            count = find_active(&z[i, 0], K, picks)
            self.residual(residuals + (i - first) * self.width, i, picks, count, scratch)
        dot_all_pairs(out, residuals, last - first, &self.atoms[0, 0], K, self.width)
        for i in range(first, last):
            for k in range(K):
                if z[i, k]:
                    out[(i - first) * K + k] += self.weights[i, k] * self.energies[k]

    cdef inline void draw_weight(
        self, Py_ssize_t i, Py_ssize_t k, Py_ssize_t c, bint was_active, bint active,
        bint collapsed, double* projections, bitgen_t* rng,
    ) noexcept nogil:
        """Draw s_ik, and pass its change on to the projections of the atoms still to come."""
        cdef double new = 0, old = self.weights[i, k]
        if active or not collapsed:
            new = draw_normal(
                weight_law(
                    active, self.energies[k], projections[k], self.lambda_weight[c],
                    self.lambda_noise,
                ),
                rng,
            )
        self.weights[i, k] = new
        if active or was_active:
            add_scaled(
                projections + k + 1, self.n_atoms - k - 1, &self.gram[k, k] + 1,
                was_active * old - active * new,
            )

    cdef void sum_row(
        self, Py_ssize_t i, const Py_ssize_t* picks, Py_ssize_t count, double* residual,
        double* scratch,
    ) noexcept nogil:
        self.active_squares[i] = self.residual(residual, i, picks, count, scratch)
        self.residual_squares[i] = dot(residual, residual, self.width)
        self.all_squares[i] = dot(&self.weights[i, 0], &self.weights[i, 0], self.n_atoms)

    cdef draw_weight_precisions(self, labels, n_weights, prior, bitgen_t* rng):
        """Draw λ_s for each class, and return Σ (z s)² for each class."""
        cdef Py_ssize_t c, n_classes = self.lambda_weight.shape[0]
        cdef double shape = prior.c, rate = prior.d
        cdef const double[::1] squares = np.bincount(labels, self.all_squares, n_classes)
        for c in range(n_classes):
            self.lambda_weight[c] = draw_gamma(
                precision_law(n_weights[c], squares[c], shape, rate), rng
            )
        return np.bincount(labels, self.active_squares, n_classes)

    cdef double draw_noise_precision(self, prior, bitgen_t* rng):
        """Draw λ_y, and return the sum of the squared residuals."""
        cdef double squares = np.sum(self.residual_squares)
        self.lambda_noise = draw_gamma(
            precision_law(self.rows.shape[0] * self.width, squares, prior.e, prior.f), rng
        )
        return squares


@cython.final
cdef class Sweep:
    cdef Channel y, h
    cdef unsigned char[:, ::1] z
    cdef double[:, ::1] logit_pi
    cdef const Py_ssize_t[::1] labels
    cdef Py_ssize_t n_atoms
    cdef bint collapsed

    def __init__(self, state, data, prior, collapsed):
        self.y = Channel(
            data.Y, state.phi, state.s, state.lambda_s, prior.lambda_phi, state.lambda_y
        )
        self.h = Channel(
            data.H, state.psi, state.t, state.lambda_t, prior.lambda_psi, state.lambda_h
        )
        self.z, self.logit_pi, self.labels = state.z.view(np.uint8), state.logit_pi, data.labels
        self.n_atoms, self.collapsed = state.n_atoms, collapsed
        if len(data.labels) != len(data.Y) or len(data.H) != len(data.Y):
            raise ValueError("data.Y, data.H and data.labels must have the same number of rows.")
        if len(data.class_sizes) != data.n_classes:
            raise ValueError(f"data.labels must be integers from 0 to {data.n_classes - 1}.")

    def sum_over_rows(self, Py_ssize_t n_parts, Py_ssize_t part):
        """WᵀY and WᵀW for one share of the atoms. Each sum runs in row order in one thread."""
        cdef Py_ssize_t i, j, count
        cdef Py_ssize_t low = self.n_atoms * part // n_parts
        cdef Py_ssize_t high = self.n_atoms * (part + 1) // n_parts
        cdef Py_ssize_t[::1] picks = np.empty(self.n_atoms, dtype=np.intp)
        with nogil:
            for i in range(self.z.shape[0]):
                count = find_active(&self.z[i, 0], self.n_atoms, &picks[0])
                for j in range(count):
                    if low <= picks[j] < high:
                        self.y.add_to_sums(i, picks[j], &picks[0], count)
                        self.h.add_to_sums(i, picks[j], &picks[0], count)

    def draw_atoms(self, generator):
        cdef bitgen_t* rng = stream_of(generator)
        cdef Py_ssize_t[::1] picks = np.empty(self.n_atoms, dtype=np.intp)
        cdef double[::1] overlaps = np.empty(self.n_atoms)
        with nogil:
            self.y.draw_atoms(&picks[0], &overlaps[0], rng)
            self.h.draw_atoms(&picks[0], &overlaps[0], rng)
            self.y.prepare_for_codes(self.collapsed)
            self.h.prepare_for_codes(self.collapsed)

    def draw_codes(self, noise, numbered_chunk):
        number, rows = numbered_chunk
        generator = noise.stream(CODES, number)
        cdef bitgen_t* rng = stream_of(generator)
        cdef Py_ssize_t i, count, first = rows.start, last = rows.stop, K = self.n_atoms
        cdef double[:, ::1] phi_r = np.empty((last - first, K))
        cdef double[:, ::1] psi_q = np.empty((last - first, K))
        cdef double[::1] residuals = np.empty((last - first) * max(self.y.width, self.h.width))
        cdef double[::1] scratch = np.empty(K)
        cdef Py_ssize_t[::1] picks = np.empty(K, dtype=np.intp)
        with nogil:
            self.y.project(&phi_r[0, 0], self.z, first, last, &residuals[0], &picks[0], &scratch[0])
            self.h.project(&psi_q[0, 0], self.z, first, last, &residuals[0], &picks[0], &scratch[0])
            for i in range(first, last):
                self.draw_code(i, &phi_r[i - first, 0], &psi_q[i - first, 0], rng)
                count = find_active(&self.z[i, 0], K, &picks[0])
                self.y.sum_row(i, &picks[0], count, &residuals[0], &scratch[0])
                self.h.sum_row(i, &picks[0], count, &residuals[0], &scratch[0])

    cdef void draw_code(
        self, Py_ssize_t i, double* phi_r, double* psi_q, bitgen_t* rng
    ) noexcept nogil:
        cdef Py_ssize_t k, c = self.labels[i]
        cdef double log_odds
        cdef bint was_active, active
        for k in range(self.n_atoms):
            log_odds = self.logit_pi[c, k]
            if self.collapsed:
                log_odds += value_at(self.y.parabolas[c, k], phi_r[k])
                log_odds += value_at(self.h.parabolas[c, k], psi_q[k])
            else:
                log_odds += evidence(
                    self.y.weights[i, k], self.y.energies[k], phi_r[k], self.y.lambda_noise
                )
                log_odds += evidence(
                    self.h.weights[i, k], self.h.energies[k], psi_q[k], self.h.lambda_noise
                )
            was_active, active = self.z[i, k] != 0, draw_bernoulli(log_odds, rng)
            self.z[i, k] = active
            self.y.draw_weight(i, k, c, was_active, active, self.collapsed, phi_r, rng)
            self.h.draw_weight(i, k, c, was_active, active, self.collapsed, psi_q, rng)

    def draw_hyperparameters(self, state, data, prior, generator):
        cdef bitgen_t* rng = stream_of(generator)
        counts, sizes = np.zeros(state.logit_pi.shape, dtype=np.intp), data.class_sizes
        self.draw_usage(counts, sizes, prior.a, prior.b, rng)
        # The collapsed scheme holds inactive weights at 0, so only their number differs.
        n_weights = counts.sum(axis=1) if self.collapsed else sizes * self.n_atoms
        s_squares = self.y.draw_weight_precisions(data.labels, n_weights, prior, rng)
        t_squares = self.h.draw_weight_precisions(data.labels, n_weights, prior, rng)
        y_squares = self.y.draw_noise_precision(prior, rng)
        h_squares = self.h.draw_noise_precision(prior, rng)
        state.lambda_y, state.lambda_h = self.y.lambda_noise, self.h.lambda_noise
        return Sums(counts, s_squares, t_squares, y_squares, h_squares)

    cdef void draw_usage(
        self, Py_ssize_t[:, ::1] counts, const Py_ssize_t[::1] sizes, double a, double b,
        bitgen_t* rng,
    ) noexcept:
        cdef Py_ssize_t i, c, k, K = self.n_atoms
        with nogil:
            for i in range(self.z.shape[0]):
                c = self.labels[i]
                for k in range(K):
                    counts[c, k] += self.z[i, k]
            for c in range(counts.shape[0]):
                for k in range(K):
                    self.logit_pi[c, k] = draw_logit_beta(
                        usage_law(counts[c, k], sizes[c], K, a, b), rng
                    )

"""The compiled Gibbs sweep: loops, residuals and threads. The formulas are in conditionals.pxd.

The model has two halves of one form, y ≈ (z s) Φ and h ≈ (z t) Ψ; channel.pxd handles either half,
codes.pxd one row, and gaps.pxd the same two jobs where cells are missing.
"""

from functools import partial

import numpy as np

from bayesdict.core.checks import check_choice, check_count, check_layout
from bayesdict.core.distributions import Gamma
from bayesdict.core.noise import CHUNK_ROWS, Noise, row_chunks
from bayesdict.core.threads import serial_blas, thread_map
from bayesdict.jbdc.model import COINS, SCHEMES, SHARED, WEIGHTS, Data, Prior, State
from bayesdict.jbdc.trace import Sums

cimport cython
from numpy.random cimport bitgen_t

from bayesdict.core.draws cimport GammaLaw, draw_gamma, draw_logit_beta, fill_uniform, stream_of
from bayesdict.core.linalg cimport dot_all_pairs, find_set, prefetch
from bayesdict.jbdc.channel cimport (
    ACTIVE_WEIGHTS,
    GOVERNED_WEIGHTS,
    RESIDUALS,
    Channel,
    add_weighted_row,
    draw_all_atoms,
    measure_atoms,
    measure_row,
    restore_own_atoms,
    tabulate,
    write_residual,
)
from bayesdict.jbdc.codes cimport (
    Row,
    best_log_odds,
    draw_collapsed,
    draw_printed,
    draw_printed_lazily,
    length_of,
)
from bayesdict.jbdc.conditionals cimport Parabola, precision_law, usage_law
from bayesdict.jbdc.gaps cimport draw_masked_atom, draw_masked_row, observed_energies

# Below this share of candidates, single inner products cost less than the matrix product.
LAZY_BELOW = 0.125
# Below this many entries of z, starting threads costs more than it saves.
SMALLEST_THREADED = 50_000


def sweep(
    state: State, data: Data, prior: Prior, noise: Noise, scheme: str = "printed",
    n_threads: int = 1,
) -> Sums:
    """Draw every unknown once, in place, in the order of :eq:`jbdc-scan`.

    The result depends on ``noise`` and not on ``n_threads``. The collapsed scheme never reads an
    inactive weight, and sets a weight to 0 when it turns inactive.
    """
    cdef Sweep work = Sweep(state, data, prior, scheme, n_threads)
    with serial_blas():
        generator = noise.stream(SHARED)
        work.draw_atoms(generator)
        work.draw_codes(noise)
        return work.draw_hyperparameters(state, prior, generator)


def draw_codes(state: State, data: Data, noise: Noise, scheme: str, n_threads: int) -> None:
    """The middle of a sweep alone: draw z and its weights, with the dictionary held fixed."""
    with serial_blas():
        Sweep(state, data, Prior(), scheme, n_threads).draw_codes(noise)


@cython.final
cdef class Sweep:
    cdef Channel y, h
    cdef list buffers  # Keeps alive what the channels point to.
    cdef unsigned char[:, ::1] z, shared  # shared[j, k]: does any row use both atoms?
    cdef double[:, ::1] logit_pi
    cdef const Py_ssize_t[::1] labels
    cdef object class_sizes
    cdef Py_ssize_t n_atoms, n_threads
    cdef bint collapsed, lazy
    cdef double* squared_atoms  # Only with gaps.

    def __init__(self, state, data, prior, scheme, n_threads):
        check_choice("scheme", scheme, SCHEMES)
        state.check(data)
        check_count("n_threads", n_threads, 1)
        self.n_threads = min(n_threads, 1024) if state.z.size >= SMALLEST_THREADED else 1
        self.class_sizes, self.buffers = data.class_sizes, []
        if len(data.labels) != len(data.Y) or len(data.H) != len(data.Y):
            raise ValueError("data.Y, data.H and data.labels must have the same number of rows.")
        if len(self.class_sizes) != data.n_classes:
            raise ValueError(f"data.labels must be integers from 0 to {data.n_classes - 1}.")
        self.z, self.logit_pi, self.labels = state.z.view(np.uint8), state.logit_pi, data.labels
        self.n_atoms, self.collapsed = state.n_atoms, scheme == "collapsed"
        self.shared = np.zeros((self.n_atoms, self.n_atoms), dtype=np.uint8)
        self.y = self.channel(
            data.Y, state.phi, state.s, state.lambda_s, prior.lambda_phi, state.lambda_y
        )
        self.h = self.channel(
            data.H, state.psi, state.t, state.lambda_t, prior.lambda_psi, state.lambda_h
        )
        cdef const unsigned char[:, ::1] observed
        if data.observed is not None:
            check_layout("data.observed", data.observed, np.bool_, *data.Y.shape)
            observed = data.observed.view(np.uint8)
            self.buffers.append(data.observed)
            self.y.observed, self.y.n_observed = &observed[0, 0], data.n_observed

    cdef Channel channel(
        self, const double[:, ::1] rows, double[:, ::1] atoms, double[:, ::1] weights,
        double[::1] lambda_weight, double lambda_atom, double lambda_noise,
    ) except *:
        cdef Py_ssize_t N = rows.shape[0], L = rows.shape[1]
        cdef Py_ssize_t K = self.n_atoms, C = lambda_weight.shape[0]
        self.buffers += rows.base, atoms.base, weights.base, lambda_weight.base
        return Channel(
            n_rows=N, width=L, n_atoms=K, n_classes=C, n_observed=N * L, observed=NULL,
            rows=&rows[0, 0], atoms=&atoms[0, 0],
            weights=&weights[0, 0], lambda_weight=&lambda_weight[0], lambda_atom=lambda_atom,
            lambda_noise=lambda_noise, weighted_rows=self.keep(np.zeros(K * L + 8)),
            gram=self.keep(np.empty(K * K + 8)), energies=self.keep(np.empty(K + 8)),
            lengths=self.keep(np.empty(K + 8)),
            parabolas=<Parabola*> self.keep(np.empty(2 * C * K + 8)),
            row_sums=self.keep(np.zeros(3 * N + 8)),
        )

    cdef double* keep(self, double[::1] array) except NULL:
        self.buffers.append(array.base)
        return aligned(&array[0])

    cdef inline Py_ssize_t list_active(
        self, Py_ssize_t i, Py_ssize_t* picks, bint fetch_y, bint fetch_t
    ) noexcept nogil:
        """List row i's atoms one turn early, and start loading what will be read of the row."""
        cdef Py_ssize_t j, count = find_set(&self.z[i, 0], self.n_atoms, picks)
        for j in range(count):
            prefetch(self.y.weights + i * self.n_atoms + picks[j])
            if fetch_t and self.h.width:
                prefetch(self.h.weights + i * self.n_atoms + picks[j])
        for j in range(0, self.y.width if fetch_y else 0, 8):
            prefetch(self.y.rows + i * self.y.width + j)
        return count

    def sum_over_rows(self, Py_ssize_t n_parts, Py_ssize_t part):
        """One share of WᵀY and WᵀW. Each entry is summed in row order, by one thread.

        Even parts take WᵀY and odd parts the rest, so that only half the threads read Y.
        """
        cdef Py_ssize_t i, j, count, N = self.y.n_rows, K = self.n_atoms
        cdef bint with_rows = part % 2 == 0 and self.y.observed == NULL
        cdef bint with_rest = part % 2 == 1 or n_parts == 1
        cdef Py_ssize_t n_shares = (n_parts + 1 - part % 2) // 2, share = part // 2
        cdef Py_ssize_t[:, ::1] lists = np.empty((2, K), dtype=np.intp)
        cdef Py_ssize_t* picks
        cdef Py_ssize_t next_count = self.list_active(0, &lists[0, 0], with_rows, with_rest)
        with nogil:
            for i in range(N):
                picks, count = &lists[i % 2, 0], next_count
                if i + 1 < N:
                    next_count = self.list_active(i + 1, &lists[1 - i % 2, 0], with_rows, with_rest)
                for j in range(count):
                    if n_shares > 1 and picks[j] % n_shares != share:
                        continue
                    if with_rows:
                        add_weighted_row(&self.y, i, picks[j])
                    if with_rest:
                        if self.h.width:
                            add_weighted_row(&self.h, i, picks[j])
                        self.add_overlaps(i, picks + j, count - j)

    cdef inline void add_overlaps(
        self, Py_ssize_t i, Py_ssize_t* picks, Py_ssize_t count
    ) noexcept nogil:
        """Add row i to both channels' WᵀW, in the row of the first pick, from the diagonal on."""
        cdef Py_ssize_t j, m, k = picks[0], K = self.n_atoms
        cdef const double* s = self.y.weights + i * K
        cdef const double* t = self.h.weights + i * K
        cdef double* ss = self.y.gram + k * K
        cdef double* tt = self.h.gram + k * K
        cdef unsigned char* shared = &self.shared[k, 0]
        cdef bint labelled = self.h.width > 0
        cdef double s_k = s[k], t_k = t[k] if labelled else 0
        for m in range(count):
            j = picks[m]
            if not shared[j]:  # Zeroed on first use, because most entries are never used.
                shared[j], ss[j], tt[j] = True, 0, 0
            ss[j] += s_k * s[j]
            if labelled:
                tt[j] += t_k * t[j]

    def draw_atoms(self, generator):
        cdef bitgen_t* rng = stream_of(generator)
        cdef Py_ssize_t[::1] picks = np.empty(self.n_atoms, dtype=np.intp)
        cdef double[::1] scratch = np.empty(self.n_atoms + 2 * max(self.y.width, self.h.width))
        cdef Py_ssize_t j, k, n = self.n_threads
        if self.y.observed != NULL:
            self.draw_masked_atoms(rng)
            if self.h.width == 0:
                return
        thread_map(partial(self.sum_over_rows, n), range(n), n)
        with nogil:
            for k in range(self.n_atoms):
                for j in range(find_set(&self.shared[k, k], self.n_atoms - k, &picks[0])):
                    self.shared[k + picks[j], k] = True
            if self.y.observed == NULL:
                draw_all_atoms(&self.y, &self.shared[0, 0], &picks[0], &scratch[0], rng)
            draw_all_atoms(&self.h, &self.shared[0, 0], &picks[0], &scratch[0], rng)

    cdef draw_masked_atoms(self, bitgen_t* rng):
        """With gaps WᵀW would differ from feature to feature, so keep the residuals instead."""
        cdef Py_ssize_t i, j, k, count, N = self.y.n_rows, K = self.n_atoms, L = self.y.width
        cdef double[:, ::1] residuals = np.empty((N, L))
        cdef double[::1] scratch = np.empty(K + 5 * L)
        cdef Py_ssize_t[::1] picks = np.empty(K, dtype=np.intp), ends = np.zeros(K + 1, np.intp)
        with nogil:
            for i in range(N):
                for j in range(find_set(&self.z[i, 0], K, &picks[0])):
                    ends[picks[j] + 1] += 1
        # Atom k's rows and weights will lie between ends[k − 1] and ends[k].
        ends = np.cumsum(ends)
        cdef Py_ssize_t[::1] users = np.empty(ends[K] + 1, dtype=np.intp)
        cdef double[::1] weights = np.empty(ends[K] + 1)
        with nogil:
            for i in range(N):
                count = find_set(&self.z[i, 0], K, &picks[0])
                write_residual(&self.y, &residuals[i, 0], i, &picks[0], count, &scratch[0])
                for j in range(count):
                    users[ends[picks[j]]], weights[ends[picks[j]]] = i, -scratch[j]
                    ends[picks[j]] += 1
            for k in range(K):
                j = ends[k - 1] if k else 0
                draw_masked_atom(
                    &self.y, k, &users[j], &weights[j], ends[k] - j, &residuals[0, 0], &scratch[0],
                    rng,
                )

    def draw_codes(self, noise):
        self.prepare_for_codes()
        chunks = [enumerate(row_chunks(self.y.n_rows))] * self.n_threads
        thread_map(partial(self.draw_chunks, noise), chunks, self.n_threads)

    def draw_chunks(self, noise, chunks):
        """Take numbered chunks from an iterator that the threads share, until none is left."""
        cdef Py_ssize_t first, n, most = min(self.y.n_rows, CHUNK_ROWS), K = self.n_atoms
        cdef double[::1] block = np.empty(most * (2 * K + self.y.width + self.h.width) + 5 * K + 8)
        cdef Py_ssize_t[:, ::1] picks = np.empty((most, K), dtype=np.intp)
        cdef Py_ssize_t[::1] counts = np.empty(most, dtype=np.intp)
        cdef bitgen_t* coins
        cdef bitgen_t* rng
        for number, rows in chunks:
            generators = noise.stream(COINS, number), noise.stream(WEIGHTS, number)
            coins, rng = stream_of(generators[0]), stream_of(generators[1])
            first, n = rows.start, len(rows)
            with nogil:
                self.draw_chunk(first, n, aligned(&block[0]), picks, counts, coins, rng)

    cdef void draw_chunk(
        self, Py_ssize_t first, Py_ssize_t n, double* block, Py_ssize_t[:, ::1] picks,
        Py_ssize_t[::1] counts, bitgen_t* coins, bitgen_t* rng,
    ) noexcept nogil:
        """Form the residuals of these n rows, project them on the atoms, and draw each row."""
        cdef Py_ssize_t j, i, count, K = self.n_atoms, L = self.y.width, C = self.h.width
        cdef double* phi_r = block
        cdef double* psi_q = phi_r + n * K
        cdef double* r = psi_q + n * K
        cdef double* q = r + n * L
        cdef double* scratch = q + n * C
        cdef bint masked = self.y.observed != NULL
        cdef Row row
        if masked:  # These rows take their projections one at a time, so the room is free.
            observed_energies(&self.y, phi_r, first, n, self.squared_atoms, r)
        counts[0] = self.list_active(first, &picks[0, 0], True, True)
        for j in range(n):
            if j + 1 < n:
                counts[j + 1] = self.list_active(first + j + 1, &picks[j + 1, 0], True, True)
            write_residual(&self.y, r + j * L, first + j, &picks[j, 0], counts[j], scratch)
            if C:
                write_residual(&self.h, q + j * C, first + j, &picks[j, 0], counts[j], scratch)
        if not (self.lazy or masked):
            dot_all_pairs(phi_r, r, n, self.y.atoms, K, L)
            if C:
                dot_all_pairs(psi_q, q, n, self.h.atoms, K, C)
        for j in range(n):
            i, row = first + j, self.row(first + j)
            if j + 1 < n:
                self.list_active(i + 1, &picks[j + 1, 0], True, True)
            fill_uniform(scratch, K, coins)
            if masked:
                draw_masked_row(
                    self.y, self.h, row, self.collapsed, self.y.observed + i * L, phi_r + j * K,
                    r + j * L, q + j * C, scratch, rng,
                )
            elif self.lazy:
                draw_printed_lazily(self.y, self.h, row, r + j * L, q + j * C, scratch, rng)
            else:
                restore_own_atoms(&self.y, phi_r + j * K, i, &picks[j, 0], counts[j])
                if C:
                    restore_own_atoms(&self.h, psi_q + j * K, i, &picks[j, 0], counts[j])
                if self.collapsed:
                    draw_collapsed(
                        &self.y, &self.h, row, phi_r + j * K, psi_q + j * K, scratch, rng
                    )
                else:
                    draw_printed(self.y, self.h, row, phi_r + j * K, psi_q + j * K, scratch, rng)
            count = find_set(row.z, K, &picks[0, 0])
            measure_row(&self.y, i, &picks[0, 0], count, self.collapsed, r, scratch)
            measure_row(&self.h, i, &picks[0, 0], count, self.collapsed, q, scratch)

    cdef inline Row row(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t c = self.labels[i], K = self.n_atoms
        return Row(
            c, &self.logit_pi[c, 0], &self.z[i, 0], self.y.weights + i * K, self.h.weights + i * K
        )

    def prepare_for_codes(self):
        """Choose the cheaper route to the projections. Both routes make the same draws."""
        measure_atoms(&self.y)
        measure_atoms(&self.h)
        cdef Py_ssize_t j, size = self.n_atoms * self.y.width
        if self.y.observed != NULL:
            self.squared_atoms = self.keep(np.empty(size + 8))
            for j in range(size):
                self.squared_atoms[j] = self.y.atoms[j] ** 2
            return
        self.lazy = self.h.width and not self.collapsed and self.share_of_candidates() < LAZY_BELOW
        with nogil:
            if not self.lazy:
                tabulate(&self.y, self.collapsed)
                tabulate(&self.h, self.collapsed)

    cdef double share_of_candidates(self) except -1:
        """The share of z that the lazy route would have to look at closely, in a few rows."""
        cdef Py_ssize_t i, j, k, count, found = 0, n = min(self.y.n_rows, 8), K = self.n_atoms
        cdef Py_ssize_t[::1] picks = np.empty(K, dtype=np.intp)
        cdef double[::1] scratch = np.empty(K + self.y.width + self.h.width)
        cdef double* residual = &scratch[K]
        cdef double r_length, q_length
        cdef Row row
        for j in range(n):
            i = j * self.y.n_rows // n
            row, count = self.row(i), find_set(&self.z[i, 0], K, &picks[0])
            write_residual(&self.y, residual, i, &picks[0], count, &scratch[0])
            r_length = length_of(residual, self.y.width)
            write_residual(&self.h, residual, i, &picks[0], count, &scratch[0])
            q_length = length_of(residual, self.h.width)
            for k in range(K):
                found += row.z[k] or best_log_odds(
                    &self.y, &self.h, row, k, r_length, q_length
                ) > -2
        return found / <double> (n * K)

    def draw_hyperparameters(self, state, prior, generator):
        cdef bitgen_t* rng = stream_of(generator)
        counts = np.zeros(state.logit_pi.shape, dtype=np.intp)
        self.draw_usage(counts, self.class_sizes, prior.a, prior.b, rng)
        n_weights = counts.sum(axis=1) if self.collapsed else self.class_sizes * self.n_atoms
        s_squares = self.draw_weight_precisions(&self.y, n_weights, prior.c, prior.d, rng)
        t_squares, y_squares, h_squares = 0 * s_squares, misfit(&self.y), misfit(&self.h)
        if self.h.width:
            t_squares = self.draw_weight_precisions(&self.h, n_weights, prior.c, prior.d, rng)
        cdef GammaLaw law = precision_law(self.y.n_observed, y_squares, prior.e, prior.f)
        if prior.max_lambda_y is None:
            state.lambda_y = draw_gamma(law, rng)
        else:
            state.lambda_y = Gamma(law.shape, law.rate).below(prior.max_lambda_y).draw(generator)
        if self.h.width:
            law = precision_law(self.h.n_observed, h_squares, prior.e, prior.f)
            state.lambda_h = draw_gamma(law, rng)
        return Sums(counts, s_squares, t_squares, y_squares, h_squares)

    cdef draw_usage(
        self, Py_ssize_t[:, ::1] counts, const Py_ssize_t[::1] sizes, double a, double b,
        bitgen_t* rng,
    ):
        cdef Py_ssize_t i, c, k, K = self.n_atoms
        cdef Py_ssize_t[::1] picks = np.empty(K, dtype=np.intp)
        with nogil:
            for i in range(self.z.shape[0]):
                for k in range(find_set(&self.z[i, 0], K, &picks[0])):
                    counts[self.labels[i], picks[k]] += 1
            for c in range(counts.shape[0]):
                for k in range(K):
                    self.logit_pi[c, k] = draw_logit_beta(
                        usage_law(counts[c, k], sizes[c], K, a, b), rng
                    )

    cdef draw_weight_precisions(
        self, Channel* half, const Py_ssize_t[::1] n_weights, double shape, double rate,
        bitgen_t* rng,
    ):
        """Draw λ_s for each class, and return Σ (z s)² for each class."""
        cdef Py_ssize_t i, c
        cdef double[:, ::1] squares = np.zeros((2, half.n_classes))
        for i in range(half.n_rows):
            squares[0, self.labels[i]] += half.row_sums[3 * i + ACTIVE_WEIGHTS]
            squares[1, self.labels[i]] += half.row_sums[3 * i + GOVERNED_WEIGHTS]
        for c in range(half.n_classes):
            half.lambda_weight[c] = draw_gamma(
                precision_law(n_weights[c], squares[1, c], shape, rate), rng
            )
        return squares.base[0]


cdef inline double* aligned(double* start) noexcept nogil:
    """The first cache line of a buffer with 8 numbers to spare. Vector loops run faster there."""
    return start + (64 - <size_t> start % 64) // sizeof(double)


cdef double misfit(Channel* half) noexcept:
    """The sum of the squared residuals."""
    cdef Py_ssize_t i
    cdef double squares = 0
    for i in range(half.n_rows):
        squares += half.row_sums[3 * i + RESIDUALS]
    return squares

"""What a route needs to know of one channel: tables of its atoms, and products with its rows."""

cimport cython
from libc.float cimport FLT_EPSILON
from libc.math cimport fabs, sqrt
from libc.string cimport memset
from scipy.linalg.cython_blas cimport sgemm

from bayesdict.core.draws cimport normal_from
from bayesdict.core.vectors cimport dot_all_pairs, sum_of_squares, upper_gram
from bayesdict.jbdc._kernel.channel cimport write_listed_residual, write_residual
from bayesdict.jbdc._kernel.codes cimport SCREEN_BLOCK
from bayesdict.jbdc.conditionals cimport collapsed_inclusion_term, weight_law


@cython.final
@cython.auto_pickle(False)
cdef class Tables(Buffers):
    """What is worth knowing of one channel's atoms while they stand still. Threads only read it."""

    def __init__(self, Channel y):
        cdef Py_ssize_t k, cell, K = y.support.n_atoms, L = y.width
        self.channel = y
        self.squared_norms = self.floats(K)
        self.lengths = self.floats(K)
        for k in range(K):
            self.squared_norms[k] = sum_of_squares(y.atoms + k * L, L)
            self.lengths[k] = sqrt(self.squared_norms[k])
        if y.observed:
            self.squared_atoms = self.floats(K * L)
            for cell in range(K * L):
                self.squared_atoms[cell] = y.atoms[cell] * y.atoms[cell]

    cdef tabulate_gram(self):
        cdef Py_ssize_t K = self.channel.support.n_atoms
        if self.channel.width:
            self.gram = self.floats(K * K)
            with nogil:
                upper_gram(self.gram, self.channel.atoms, K, self.channel.width)

    cdef tabulate_directions(self):
        cdef Py_ssize_t k, K = self.channel.support.n_atoms, L = self.channel.width
        cdef const double* atoms = self.channel.atoms
        if L:
            self.directions = <float*> self.allocate(K * L * sizeof(float))
            for k in range(K):
                write_direction(self.directions + k * L, atoms + k * L, L, self.lengths[k])

    cdef tabulate_parabolas(self, double* base_log_odds):
        """Keep the curvatures, and add the offsets to `base_log_odds`."""
        cdef Channel y = self.channel
        cdef Py_ssize_t c, k, C = y.support.n_classes, K = y.support.n_atoms
        if y.width and not y.observed:
            self.curvatures = self.floats(C * K + SCREEN_BLOCK, zeroed=True)
            for c in range(C):
                for k in range(K):
                    term = collapsed_inclusion_term(
                        self.squared_norms[k], y.lambda_weight[c], y.lambda_noise
                    )
                    self.curvatures[c * K + k] = term.curvature
                    base_log_odds[c * K + k] += term.offset


@cython.final
@cython.auto_pickle(False)
cdef class Chunk(Buffers):
    """One thread's buffers for one channel of n rows. Row i of the data is row j of the chunk."""

    def __init__(self, Tables tables, Py_ssize_t n):
        self.channel = tables.channel
        self.tables = tables
        self.K = self.channel.support.n_atoms
        self.L = self.channel.width
        self.residuals = self.floats(n * self.L)
        if tables.gram:
            self.projections = self.floats(n * self.K + SCREEN_BLOCK)
            memset(self.projections + n * self.K, 0, SCREEN_BLOCK * sizeof(double))
        if tables.directions:
            self.directions = <float*> self.allocate(n * self.L * sizeof(float))
            self.cosines = <float*> self.allocate(n * self.K * sizeof(float))
            self.projections = self.floats(self.K + SCREEN_BLOCK, zeroed=True)
        self.active_weights = self.floats(self.K)
        self.factors = self.floats(self.K)
        if self.channel.observed:
            self.masks = self.floats(n * self.L)
            self.row_squared_norms = self.floats(n * self.K)

    cdef void prepare(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        """Write the residuals, and make the route's matrix product."""
        cdef Py_ssize_t j
        if self.L == 0:
            return
        for j in range(n):
            self.subtract_atoms(first + j, j)
        if self.tables.gram:
            self.project_residuals(first, n)
        elif self.tables.directions:
            self.measure_cosines(first, n)
        elif self.channel.observed:
            self.measure_row_squared_norms(first, n)

    cdef void subtract_atoms(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        cdef double* residual = self.residuals + j * self.L
        write_listed_residual(self.channel, i, self.factors, residual)
        self.channel.residual_squares[i] = sum_of_squares(residual, self.L)

    cdef void project_residuals(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        """φ_k · r_ik: one product with the full residuals, plus s φ_k · φ_k where z is 1."""
        cdef Py_ssize_t j, a, k
        cdef const Py_ssize_t* starts = self.channel.support.starts + first
        dot_all_pairs(self.projections, self.residuals, n, self.channel.atoms, self.K, self.L)
        for j in range(n):
            for a in range(starts[j], starts[j + 1]):
                k = self.channel.support.active[a]
                self.projections[j * self.K + k] += (
                    self.channel.active_weights[a] * self.tables.squared_norms[k]
                )

    cdef void measure_cosines(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        """One product in single precision, which is twice as fast and serves only for bounds."""
        cdef int j, K = self.K, L = self.L, n_rows = n
        cdef float one = 1, zero = 0
        for j in range(n):
            length = sqrt(self.channel.residual_squares[first + j])
            write_direction(self.directions + j * self.L, self.residuals + j * self.L, L, length)
        sgemm("T", "N", &K, &n_rows, &L, &one, self.tables.directions, &L, self.directions, &L,
              &zero, self.cosines, &K)

    cdef void bound_projections(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        """|φ_k · ε_i| ≤ |φ_k| |ε_i| (|cosine| + twice the most that rounding can have hidden)."""
        cdef Py_ssize_t k
        cdef double length = sqrt(self.channel.residual_squares[i])
        cdef double rounding = (self.L + 2) * <double> FLT_EPSILON
        for k in range(self.K):
            self.projections[k] = (
                self.tables.lengths[k] * length * (fabs(self.cosines[j * self.K + k]) + rounding)
            )

    cdef void measure_row_squared_norms(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        """Σ_l o_il φ_kl², for each row and atom."""
        cdef const unsigned char* observed = self.channel.observed + first * self.L
        cdef double* masks = self.masks
        cdef Py_ssize_t cell
        for cell in range(n * self.L):
            masks[cell] = observed[cell]
        dot_all_pairs(self.row_squared_norms, masks, n, self.tables.squared_atoms, self.K, self.L)

    cdef ChannelRow channel_row(
        self, Py_ssize_t i, Py_ssize_t j, const double* normals, Py_ssize_t stride
    ) noexcept nogil:
        """Row i's share of every buffer that was made."""
        if self.cosines:
            self.bound_projections(i, j)
        cdef Py_ssize_t c = self.channel.support.labels[i], K = self.K, L = self.L
        cdef const unsigned char* observed = self.channel.observed
        cdef const double* squared_norms = self.tables.squared_norms
        if observed:
            observed += i * L
            squared_norms = self.row_squared_norms + j * K
        cdef double* projections = self.projections
        if self.tables.gram:
            projections += j * K
        return ChannelRow(
            width=L,
            lambda_weight=self.channel.lambda_weight[c],
            lambda_noise=self.channel.lambda_noise,
            inactive_sd=normal_from(weight_law(False, 0, 0, self.channel.lambda_weight[c], 0), 1),
            atoms=self.channel.atoms,
            squared_norms=squared_norms,
            lengths=self.tables.lengths,
            gram=self.tables.gram,
            curvatures=row_of(self.tables.curvatures, c, K),
            observed=observed,
            normals=normals,
            stride=stride,
            weights=self.channel.weights + i * K,
            residual=self.residuals + j * L,
            residual_squares=self.channel.residual_squares + i,
            projections=projections,
        )

    cdef void record_squares(
        self, Py_ssize_t i, ChannelRow y, double squares_before, const Py_ssize_t* active,
        Py_ssize_t n_active, bint collapsed,
    ) noexcept nogil:
        """Leave the sums of squares of the row just drawn, while it is in the cache."""
        cdef Py_ssize_t a
        for a in range(n_active):
            self.active_weights[a] = y.weights[active[a]]
        self.channel.active_squares[i] = sum_of_squares(self.active_weights, n_active)
        if not collapsed:
            self.channel.weight_squares[i] = sum_of_squares(y.weights, self.K)
        # A running sum that has lost three digits to cancellation is taken afresh.
        if not y.residual_squares[0] > 1e-3 * squares_before:
            write_residual(
                self.channel, i, active, self.active_weights, n_active, self.factors, y.residual
            )
            y.residual_squares[0] = sum_of_squares(y.residual, y.width)


cdef inline void write_direction(
    float* out, const double* x, Py_ssize_t L, double length
) noexcept nogil:
    """At length 0 it is NaN. So are the bounds then, and they settle nothing."""
    cdef Py_ssize_t j
    cdef double scale = 1 / length
    for j in range(L):
        out[j] = <float> (x[j] * scale)

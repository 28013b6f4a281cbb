# A table or buffer that the route does not need is never made, and its pointer is NULL.

cimport cython

from bayesdict.jbdc._kernel.buffers cimport Buffers
from bayesdict.jbdc._kernel.channel cimport Channel
from bayesdict.jbdc._kernel.codes cimport ChannelRow


@cython.final
cdef class Tables(Buffers):
    cdef Channel channel
    cdef double* squared_norms       # (K,) φ_k · φ_k
    cdef double* lengths        # (K,) |φ_k|
    cdef double* gram           # (K, K) ΦΦᵀ, the upper half
    cdef float* directions      # (K, L) φ_k / |φ_k|, in single precision
    cdef double* squared_atoms  # (K, L) φ_kl²
    cdef double* curvatures     # (C, K) of the collapsed log-odds of each class and atom

    cdef tabulate_gram(self)
    cdef tabulate_directions(self)
    cdef tabulate_parabolas(self, double* base_log_odds)


@cython.final
cdef class Chunk(Buffers):
    cdef Channel channel
    cdef Tables tables
    cdef Py_ssize_t K, L
    cdef double* residuals       # (n, L) each row less all its atoms
    cdef double* projections     # (n, K) φ_k · r_ik; or (K,) bounds on their sizes in one row
    cdef float* directions       # (n, L) of the residuals, in single precision
    cdef float* cosines          # (n, K) between them and the atoms
    cdef double* masks           # (n, L) `observed` as numbers
    cdef double* row_squared_norms    # (n, K) φ_k · φ_k over the observed features
    cdef double* active_weights  # (K,) of one row
    cdef double* factors         # (K,) of one row

    cdef void prepare(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil
    cdef void subtract_atoms(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil
    cdef void project_residuals(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil
    cdef void measure_cosines(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil
    cdef void bound_projections(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil
    cdef void measure_row_squared_norms(self, Py_ssize_t first, Py_ssize_t n) noexcept nogil
    cdef ChannelRow channel_row(
        self, Py_ssize_t i, Py_ssize_t j, const double* normals, Py_ssize_t stride
    ) noexcept nogil
    cdef void record_squares(
        self, Py_ssize_t i, ChannelRow y, double squares_before, const Py_ssize_t* active,
        Py_ssize_t n_active, bint collapsed,
    ) noexcept nogil


cdef inline const double* row_of(const double* table, Py_ssize_t c, Py_ssize_t K) noexcept nogil:
    return table + c * K if table else NULL

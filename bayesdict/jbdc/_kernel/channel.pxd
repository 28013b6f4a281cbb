# The model has two halves of one form, y ≈ (z s) Φ and h ≈ (z t) Ψ, so each step is written once,
# for a channel. Names and shapes are those of y. For h, read H, Ψ, t, λ_t, λ_h and C.

cimport cython
from libc.string cimport memchr, memcpy

from bayesdict.core.vectors cimport add_rows
from bayesdict.jbdc._kernel.buffers cimport Buffers


@cython.final
cdef class Support(Buffers):  # z, which the two channels share. It holds their memory too.
    cdef Py_ssize_t n_rows, n_atoms, n_classes  # N, K and C
    cdef const Py_ssize_t* labels               # (N,)
    cdef Py_ssize_t* class_sizes                # (C,)
    cdef unsigned char* z                       # (N, K)
    cdef double* logit_pi                       # (C, K)
    # The list of the z that were 1 as the sweep began. Row i's are from starts[i] to starts[i + 1].
    cdef Py_ssize_t* starts                     # (N + 1,)
    cdef Py_ssize_t* active                     # (starts[N],) their atoms


@cython.final
cdef class Channel:
    cdef Support support
    cdef Py_ssize_t width                # L. With no label channel, h has width 0.
    cdef const double* rows              # (N, L) Y, with 0 in the gaps
    cdef const unsigned char* observed   # (N, L), or NULL for complete rows
    cdef double* atoms                   # (K, L) Φ
    cdef double* weights                 # (N, K) s
    cdef double* active_weights          # (starts[N],) the s of `support.active`
    cdef double* lambda_weight           # (C,) λ_s
    cdef double lambda_noise             # λ_y
    # Sums of squares that the codes leave for the precisions. Each row has its own, so that the
    # totals are added in row order whatever the threads did.
    cdef double* residual_squares        # (N,)
    cdef double* active_squares          # (N,) Σ_k (z s)²
    cdef double* weight_squares          # (N,) Σ_k s², only in the printed scheme


cdef inline Py_ssize_t* count_classes(
    Buffers buffers, const Py_ssize_t* labels, Py_ssize_t N, Py_ssize_t C
) except NULL:
    """The rows in each class, once every label is known to be one."""
    cdef Py_ssize_t i
    cdef Py_ssize_t* sizes = buffers.integers(C, True)
    for i in range(N):
        if not 0 <= labels[i] < C:
            raise ValueError(f"data.labels must be integers from 0 to {C - 1}.")
        sizes[labels[i]] += 1
    return sizes


cdef inline Py_ssize_t find_set(
    const unsigned char* flags, Py_ssize_t length, Py_ssize_t* places
) noexcept nogil:
    """List the places of the flags that are 1, and return their number."""
    cdef Py_ssize_t count = 0
    found = <const unsigned char*> memchr(flags, 1, length)
    while found:
        places[count] = found - flags
        count += 1
        found = <const unsigned char*> memchr(found + 1, 1, flags + length - (found + 1))
    return count


cdef inline void write_residual(
    Channel y,
    Py_ssize_t i,
    const Py_ssize_t* active,      # IN (n_active,) the atoms that row i uses
    const double* active_weights,  # IN (n_active,) their s
    Py_ssize_t n_active,
    double* factors,               # WORK (n_active,)
    double* residual,              # OUT (L,)
) noexcept nogil:
    """Row i less all its atoms, and 0 in its gaps: :eq:`jbdc-residual` with no atom left out."""
    cdef Py_ssize_t j, L = y.width
    cdef const unsigned char* observed = y.observed
    for j in range(n_active):
        factors[j] = -active_weights[j]
    memcpy(residual, y.rows + i * L, L * sizeof(double))
    add_rows(residual, L, y.atoms, L, active, factors, n_active)
    if observed:
        for j in range(L):
            residual[j] *= <int> observed[i * L + j]


cdef inline void write_listed_residual(
    Channel y, Py_ssize_t i, double* factors, double* residual
) noexcept nogil:
    """The same, with the z and s that the sweep began with."""
    cdef Py_ssize_t first = y.support.starts[i]
    cdef Py_ssize_t n_active = y.support.starts[i + 1] - first
    write_residual(
        y, i, y.support.active + first, y.active_weights + first, n_active, factors, residual
    )

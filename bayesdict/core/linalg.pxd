# Linear algebra on C-ordered arrays, without the GIL. Callers check the shapes.

from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport ddot, dgemm, dsyrk, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf


cdef extern from "vectors.h" nogil:
    void add_rows(double* out, Py_ssize_t length, const double* matrix, Py_ssize_t stride,
                  const Py_ssize_t* picks, const double* weights, Py_ssize_t count)
    void add_scaled(double* out, Py_ssize_t length, const double* x, double weight)
    void add_observed(double* out, Py_ssize_t length, const double* x, double weight,
                      const unsigned char* observed)
    void clear_gaps(double* x, Py_ssize_t length, const unsigned char* observed)
    Py_ssize_t find_set(const unsigned char* flags, Py_ssize_t length, Py_ssize_t* places)
    void prefetch(const void* address)


cdef inline double dot(const double* x, const double* y, int length) noexcept nogil:
    cdef int one = 1
    return ddot(&length, <double*> x, &one, <double*> y, &one)


cdef inline void dot_all_pairs(
    double* out, const double* left, int n_left, const double* right, int n_right, int width
) noexcept nogil:
    """out[i, j] = left[i] · right[j]."""
    cdef double one = 1, zero = 0
    dgemm("T", "N", &n_right, &n_left, &width, &one, <double*> right, &width,
          <double*> left, &width, &zero, out, &n_right)


cdef inline void upper_gram(double* out, const double* rows, int n_rows, int width) noexcept nogil:
    """out[i, j] = rows[i] · rows[j] for j ≥ i; the rest of out is left alone."""
    cdef double one = 1, zero = 0
    dsyrk("L", "T", &n_rows, &width, &one, <double*> rows, &width, &zero, out, &n_rows)


cdef inline double short_dot(const double* x, const double* y, Py_ssize_t length) noexcept nogil:
    """For inner loops over a table's few columns, where calling BLAS costs more than the sum."""
    cdef Py_ssize_t j
    cdef double even = 0, odd = 0
    if length > 32:
        return dot(x, y, length)
    for j in range(0, length - 1, 2):
        even += x[j] * y[j]
        odd += x[j + 1] * y[j + 1]
    return even + odd + (x[length - 1] * y[length - 1] if length & 1 else 0)


cdef inline void add_crossproduct(
    double* out, int stride, const double* left, const double* right, int n_rows, int width
) noexcept nogil:
    """out += leftᵀ right, where out is a width × width block of a matrix with this stride."""
    cdef double one = 1
    dgemm("N", "T", &width, &width, &n_rows, &one, <double*> right, &width,
          <double*> left, &width, &one, out, &stride)


cdef inline void set_scaled_identity(double* out, Py_ssize_t size, double value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size * size):
        out[j] = 0
    for j in range(size):
        out[j * size + j] = value


cdef inline int cholesky(double* root, const double* matrix, int size) except -1 nogil:
    """The upper R with RᵀR = matrix, read from its upper triangle. As distributions.cholesky."""
    cdef int failed, attempt
    cdef Py_ssize_t j
    for attempt in range(4):
        memcpy(root, matrix, <size_t> size * size * sizeof(double))
        for j in range(size if attempt else 0):
            root[j * size + j] *= 1 + 1e-16 * 100.0 ** attempt
        dpotrf("L", &size, root, &size, &failed)
        if not failed:
            return 0
    raise ValueError("A precision matrix is not positive definite; the settings are too extreme.")


cdef inline void solve_root(double* x, const double* root, int size) noexcept nogil:
    """x ← R⁻¹ x."""
    cdef int one = 1
    dtrsv("L", "T", "N", &size, <double*> root, &size, x, &one)


cdef inline void solve(double* x, const double* root, int size) noexcept nogil:
    """x ← (RᵀR)⁻¹ x."""
    cdef int one = 1
    dtrsv("L", "N", "N", &size, <double*> root, &size, x, &one)
    solve_root(x, root, size)

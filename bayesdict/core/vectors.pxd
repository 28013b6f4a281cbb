# Sums and products on C-ordered arrays, without the GIL. Callers check the shapes.

from scipy.linalg.cython_blas cimport ddot, dgemm, dsyrk, dtrsv


cdef extern from "vectors.h" nogil:
    void add_rows(double* out, Py_ssize_t length, const double* matrix, Py_ssize_t stride,
                  const Py_ssize_t* picks, const double* weights, Py_ssize_t count)
    void add_scaled(double* out, Py_ssize_t length, const double* x, double weight)
    void add_observed(double* out, Py_ssize_t length, const double* x, double weight,
                      const unsigned char* observed)


cdef inline double short_dot(const double* x, const double* y, Py_ssize_t length) noexcept nogil:
    """For inner loops over a table's few columns, where calling BLAS costs more than the sum."""
    cdef Py_ssize_t j
    cdef double even = 0, odd = 0
    cdef int one = 1, n = length
    if length > 32:
        return ddot(&n, <double*> x, &one, <double*> y, &one)
    for j in range(0, length - 1, 2):
        even += x[j] * y[j]
        odd += x[j + 1] * y[j + 1]
    if length % 2:
        return even + odd + x[length - 1] * y[length - 1]
    return even + odd


cdef inline double sum_of_squares(const double* x, Py_ssize_t length) noexcept nogil:
    return short_dot(x, x, length)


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


cdef inline void solve_root(double* x, const double* root, int size) noexcept nogil:
    """x ← R⁻¹ x."""
    cdef int one = 1
    dtrsv("L", "T", "N", &size, <double*> root, &size, x, &one)

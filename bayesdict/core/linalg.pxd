# Linear algebra on C-ordered arrays, without the GIL. Callers check the shapes.

from scipy.linalg.cython_blas cimport ddot, dgemm, dsyrk


cdef extern from "vectors.h" nogil:
    void add_rows(double* out, Py_ssize_t length, const double* matrix, Py_ssize_t stride,
                  const Py_ssize_t* picks, const double* weights, Py_ssize_t count)
    void add_scaled(double* out, Py_ssize_t length, const double* x, double weight)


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

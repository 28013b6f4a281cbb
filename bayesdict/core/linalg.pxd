# Symmetric matrices and their Cholesky factors, of which only the upper triangle counts.
# Apart from vectors.pxd, as LAPACK is slow to cimport. BLAS and LAPACK read a matrix by columns,
# so they see the transpose of ours: their "L", the lower triangle, is our upper one.

from libc.math cimport sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dgemv, dsyrk, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf

from bayesdict.core.vectors cimport add_scaled, short_dot, solve_root


cdef inline void dot_rows(
    double* out, const double* rows, int n_rows, const double* x, int width
) noexcept nogil:
    """out[i] = rows[i] · x."""
    cdef int i, step = 1
    cdef double one = 1, zero = 0
    if n_rows > 1 and <Py_ssize_t> n_rows * width > 500:
        dgemv("T", &width, &n_rows, &one, <double*> rows, &width, <double*> x, &step, &zero, out,
              &step)
        return
    for i in range(n_rows):
        out[i] = short_dot(rows + i * width, x, width)


cdef inline void add_rows_weighted(
    double* out, const double* rows, int n_rows, const double* weights, int width
) noexcept nogil:
    """out += Σ weights[i] rows[i]."""
    cdef int step = 1
    cdef double one = 1
    dgemv("N", &width, &n_rows, &one, <double*> rows, &width, <double*> weights, &step, &one, out,
          &step)


cdef inline void add_product(
    double* out, int out_stride, double weight, const double* left, const double* right, int stride,
    int n_rows, int n_left, int n_right,
) noexcept nogil:
    """out += weight leftᵀ right, for the first n_left and n_right columns of each."""
    cdef double one = 1
    dgemm("N", "T", &n_right, &n_left, &n_rows, &weight, <double*> right, &stride,
          <double*> left, &stride, &one, out, &out_stride)


cdef inline void add_weighted_squares(
    double* out, int stride, double factor, const double* weights, const double* rows, int n_rows,
    int width, double* scratch,
) noexcept nogil:
    """out += factor Σ weight u uᵀ, for weights ≥ 0, in a block of a matrix with this stride."""
    cdef Py_ssize_t i, a, height, first = 0
    cdef double root_weight, one = 1
    for i in range(n_rows):
        root_weight = sqrt(weights[i])
        for a in range(width):
            scratch[i * width + a] = root_weight * rows[i * width + a]
    if width > 128:
        dsyrk("L", "N", &width, &n_rows, &factor, scratch, &width, &one, out, &stride)
        return
    # On a small matrix, one product for each band of rows is faster than dsyrk.
    while first < width:
        height = width - first
        if height >= 24:  # The last band takes what would be too thin to stand alone.
            height = 16
        add_product(
            out + first * stride + first, stride, factor, scratch + first, scratch + first, width,
            n_rows, height, width - first,
        )
        first += height


cdef inline void set_scaled_identity(double* out, Py_ssize_t size, double value) noexcept nogil:
    """out = value I."""
    cdef Py_ssize_t j
    memset(out, 0, size * size * sizeof(double))
    for j in range(size):
        out[j * size + j] = value


cdef inline bint factor_in_bands(double* R, Py_ssize_t size) noexcept nogil:
    """Cholesky's method in place, or False. LAPACK's is twice as slow on small matrices."""
    cdef Py_ssize_t i, j, band_start
    cdef Py_ssize_t band = 8 if size < 128 else 16
    cdef double scale
    cdef double* row
    for j in range(size):
        row = R + j * size + j  # From the diagonal on.
        band_start = j - j % band
        if j > 0 and j == band_start:  # One product takes all earlier rows out of this band.
            add_product(row, size, -1, R + j, R + j, size, j, min(band, size - j), size - j)
        for i in range(band_start, j):
            add_scaled(row, size - j, R + i * size + j, -R[i * size + j])
        if not row[0] > 0:  # The pivot is negative, zero or NaN.
            return False
        scale = 1 / sqrt(row[0])
        for i in range(size - j):
            row[i] *= scale
    return True


cdef inline int cholesky(double* root, const double* matrix, int size) except -1 nogil:
    """The upper R with RᵀR = matrix. As distributions.cholesky."""
    cdef int failed, attempt
    cdef Py_ssize_t j
    cdef double jitter
    for attempt in range(4):
        memcpy(root, matrix, <size_t> size * size * sizeof(double))
        if attempt > 0:
            jitter = 1e-16 * 100.0 ** attempt
            for j in range(size):
                root[j * size + j] *= 1 + jitter
        if size <= 256:
            failed = not factor_in_bands(root, size)
        else:
            dpotrf("L", &size, root, &size, &failed)
        if not failed:
            return 0
    raise ValueError("A precision matrix is not positive definite; the settings are too extreme.")


cdef inline void solve(double* x, const double* root, int size) noexcept nogil:
    """x ← (RᵀR)⁻¹ x."""
    cdef int one = 1
    dtrsv("L", "N", "N", &size, <double*> root, &size, x, &one)
    solve_root(x, root, size)

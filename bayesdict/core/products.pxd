# The logarithm of a long product, with few calls of log.

from libc.math cimport log
from scipy.special.cython_special cimport gammaln


cdef struct LogProduct:
    double log_so_far
    double pending


cdef inline void multiply(LogProduct* product, double factor) noexcept nogil:
    product.pending *= factor
    if not 1e-100 < product.pending < 1e100:
        product.log_so_far += log(product.pending)
        product.pending = 1


cdef inline void multiply_rising(LogProduct* product, double a, double x) noexcept nogil:
    """Times Γ(a + x) / Γ(a), which for a whole number x is a (a + 1) … (a + x − 1)."""
    cdef int step
    if 0 <= x <= 16 and x == <int> x:
        for step in range(<int> x):
            multiply(product, a + step)
    else:
        product.log_so_far += gammaln(a + x) - gammaln(a)


cdef inline double log_of(const LogProduct* product) noexcept nogil:
    return product.log_so_far + log(product.pending)

# The distributions of distributions.py as C structs, with the same draws from the same stream.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport exp, fabs, fmax, fmin, log, log1p, sqrt
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport (
    random_standard_exponential,
    random_standard_gamma,
    random_standard_normal,
)

from bayesdict.core.vectors cimport solve_root


cdef extern from "quantiles.h" nogil:
    enum: QUANTILE_BATCH
    double normal_quantile(double u)
    void normal_quantiles(double* out, const double* u, int n)


cdef struct NormalLaw:
    double mean
    double precision


cdef struct BetaLaw:
    double a
    double b


cdef struct GammaLaw:
    double shape
    double rate


cdef inline bitgen_t* stream_of(generator) except NULL:
    """The C side of a NumPy generator, valid while the caller holds the generator."""
    return <bitgen_t*> PyCapsule_GetPointer(generator.bit_generator.capsule, "BitGenerator")


cdef inline double draw_uniform(bitgen_t* rng) noexcept nogil:
    return rng.next_double(rng.state)


cdef inline double normal_from(NormalLaw law, double standard) noexcept nogil:
    # A product with the reciprocal, which a loop with one precision computes only once.
    return law.mean + standard * (1 / sqrt(law.precision))


cdef inline double draw_normal(NormalLaw law, bitgen_t* rng) noexcept nogil:
    return normal_from(law, normal_quantile(draw_uniform(rng)))


cdef inline double log_add_exp(double x, double y) noexcept nogil:
    return fmax(x, y) + log1p(exp(-fabs(x - y)))


cdef inline bint draw_bernoulli(double log_odds, bitgen_t* rng) noexcept nogil:
    return bernoulli_from(log_odds, draw_uniform(rng))


cdef inline bint bernoulli_from(double log_odds, double u) noexcept nogil:
    # With x = −log_odds, e^x > x⁵ / 120. That settles most unlikely draws with no exponential.
    cdef double square = log_odds * log_odds
    if u * square * square * -log_odds > 120:
        return False
    if log_odds < -40:  # Below the least positive uniform draw, and exp could overflow.
        return False
    return u * (1 + exp(-log_odds)) < 1


cdef inline double draw_log_gamma(double shape, bitgen_t* rng) noexcept nogil:
    if shape >= 1:
        return log(random_standard_gamma(rng, shape))
    cdef double log_boosted = log(random_standard_gamma(rng, shape + 1))
    return log_boosted - random_standard_exponential(rng) / shape


cdef inline double draw_logit_beta(BetaLaw law, bitgen_t* rng) noexcept nogil:
    # Two statements, because C leaves the order of two calls in one expression open.
    cdef double log_numerator = draw_log_gamma(law.a, rng)
    return log_numerator - draw_log_gamma(law.b, rng)


cdef inline double draw_gamma(GammaLaw law, bitgen_t* rng) noexcept nogil:
    return fmax(exp(draw_log_gamma(law.shape, rng) - log(law.rate)), 1e-100)


cdef inline double draw_beta(BetaLaw law, bitgen_t* rng) noexcept nogil:
    cdef double pi = 1 / (1 + exp(-draw_logit_beta(law, rng)))
    return fmin(fmax(pi, 1e-100), 1 - 0.5 ** 53)  # As in Beta.draw, both logarithms stay finite.


cdef inline Py_ssize_t categorical_from(
    double* log_weights, Py_ssize_t count, double u
) noexcept nogil:
    """The option that a uniform draw picks. The log-weights become running totals."""
    cdef Py_ssize_t k
    cdef double largest = log_weights[0], total = 0
    for k in range(1, count):
        if log_weights[k] > largest:
            largest = log_weights[k]
    for k in range(count):
        # The total ends above 1, where e^−40 is lost in rounding.
        if log_weights[k] > largest - 40:
            total += exp(log_weights[k] - largest)
        log_weights[k] = total
    total *= u
    for k in range(count - 1):
        if log_weights[k] > total:
            return k
    return count - 1


cdef inline void draw_multivariate_normal(
    double* out, const double* mean, const double* root, int size, bitgen_t* rng
) noexcept nogil:
    """`root` is the Cholesky factor of the precision, as linalg.cholesky leaves it."""
    cdef Py_ssize_t j
    for j in range(size):
        out[j] = random_standard_normal(rng)
    solve_root(out, root, size)
    for j in range(size):
        out[j] += mean[j]

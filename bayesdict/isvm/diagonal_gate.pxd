# The compiled twins of diagonal.py. A row is d values and their squares, and μ is d means and
# their variances.

from libc.math cimport M_PI, fmax, log
from numpy.random cimport bitgen_t
from scipy.special.cython_special cimport gammaln

from bayesdict.core.draws cimport GammaLaw, NormalLaw, draw_gamma, draw_normal
from bayesdict.core.products cimport LogProduct, log_of, multiply


cdef struct DiagonalPrior:
    Py_ssize_t d
    const double* A
    const double* B
    double shape
    double weight


cdef struct NormalInverseGammaLaw:
    double mean
    double weight
    double shape
    double rate


cdef inline double set_diagonal_natural_parameter(
    const DiagonalPrior* prior, const double* mu, double* theta
) noexcept nogil:
    """Write the natural parameter, and return the normaliser: :eq:`isvm-diagonal-likelihood`."""
    cdef Py_ssize_t j
    cdef double variance
    cdef double total = 0
    for j in range(prior.d):
        variance = mu[prior.d + j]
        theta[j] = mu[j] / variance
        theta[prior.d + j] = -0.5 / variance
        total += mu[j] * theta[j] + log(2 * M_PI * variance)
    return total / 2


cdef inline NormalInverseGammaLaw diagonal_mean_law(
    const DiagonalPrior* prior, Py_ssize_t j, double count, const double* total
) noexcept nogil:
    """The conditional of column j's mean and variance: :eq:`isvm-diagonal-mu`."""
    cdef double A = prior.A[j]
    cdef double weight = prior.weight + count
    cdef double mean = (prior.weight * A + total[j]) / weight
    cdef double scatter = total[prior.d + j] + prior.weight * A * A - weight * mean * mean
    cdef double rate = prior.B[j] + fmax(scatter, 0) / 2
    return NormalInverseGammaLaw(mean, weight, prior.shape + count / 2, rate)


cdef inline void set_diagonal_predictive(
    const DiagonalPrior* prior, double* predictive, double count, const double* total
) noexcept nogil:
    """The means, the spreads' reciprocals, and three numbers: :eq:`isvm-diagonal-predictive`."""
    cdef Py_ssize_t j
    cdef Py_ssize_t d = prior.d
    cdef double shape = prior.shape + count / 2
    cdef double widening = 1 + 1 / (prior.weight + count)
    cdef LogProduct spreads = LogProduct(0, 1)
    cdef NormalInverseGammaLaw law
    for j in range(d):
        law = diagonal_mean_law(prior, j, count, total)
        predictive[j] = law.mean
        predictive[d + j] = 1 / (2 * law.rate * widening)
        multiply(&spreads, 2 * M_PI * law.rate * widening)
    predictive[2 * d] = d * (gammaln(shape + 0.5) - gammaln(shape)) - log_of(&spreads) / 2
    predictive[2 * d + 1] = shape + 0.5
    predictive[2 * d + 2] = widening


cdef inline double diagonal_log_predictive(
    const DiagonalPrior* prior, const double* x, const double* predictive
) noexcept nogil:
    """A Student's t in each column: :eq:`isvm-diagonal-predictive`."""
    cdef Py_ssize_t j
    cdef Py_ssize_t d = prior.d
    cdef double widening = predictive[2 * d + 2]
    cdef double gap, floor
    cdef LogProduct tails = LogProduct(0, 1)
    for j in range(d):
        gap = x[j] - predictive[j]
        floor = x[d + j] - x[j] * x[j]
        multiply(&tails, 1 + (gap * gap + floor * widening) * predictive[d + j])
    return predictive[2 * d] - predictive[2 * d + 1] * log_of(&tails)


cdef inline double diagonal_log_marginal(
    const DiagonalPrior* prior, double count, const double* total
) noexcept nogil:
    """ln m(H): :eq:`isvm-diagonal-marginal`."""
    cdef Py_ssize_t j
    cdef double shape = prior.shape + count / 2
    cdef LogProduct rates_before = LogProduct(0, 1)
    cdef LogProduct rates_after = LogProduct(0, 1)
    for j in range(prior.d):
        multiply(&rates_before, prior.B[j])
        multiply(&rates_after, diagonal_mean_law(prior, j, count, total).rate)
    cdef double shared = gammaln(shape) - gammaln(prior.shape) - log(1 + count / prior.weight) / 2
    return prior.d * shared + prior.shape * log_of(&rates_before) - shape * log_of(&rates_after)


cdef inline void draw_diagonal_mean(
    const DiagonalPrior* prior, double* mu, double count, const double* total, bitgen_t* rng
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double* variances = mu + prior.d
    cdef NormalInverseGammaLaw law
    for j in range(prior.d):
        law = diagonal_mean_law(prior, j, count, total)
        variances[j] = 1 / draw_gamma(GammaLaw(law.shape, law.rate), rng)
    for j in range(prior.d):
        law = diagonal_mean_law(prior, j, count, total)
        mu[j] = draw_normal(NormalLaw(law.mean, law.weight / variances[j]), rng)

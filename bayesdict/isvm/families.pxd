# The compiled twins of families.py.
#
# With `surprise` for the terms of −ln p(x | μ) that involve μ, at unit variance,
#     ln p(x | μ) = log_base(x) − surprise / σ²     and     D(x, μ) = surprise − least_surprise(x).
# `prepare` takes the logarithms of μ once, so that a surprise is a single pass over the row.

from libc.math cimport M_PI, exp, fmax, log, log1p
from numpy.random cimport bitgen_t
from scipy.special.cython_special cimport gammaln

from bayesdict.core.draws cimport (
    BetaLaw,
    GammaLaw,
    NormalLaw,
    draw_beta,
    draw_gamma,
    draw_log_gamma,
    draw_normal,
)
from bayesdict.core.vectors cimport short_dot


cdef enum Kind:
    GAUSSIAN, POISSON, BERNOULLI, EXPONENTIAL, MULTINOMIAL


cdef struct Gate:
    Kind kind
    Py_ssize_t width
    const double* A
    const double* B
    double variance


cdef struct Pair:
    double first
    double second


cdef inline double prepare(const Gate* gate, const double* mu, double* slope) noexcept nogil:
    """Write μ's natural parameter to `slope`, and return the offset: :eq:`isvm-likelihood`."""
    cdef Py_ssize_t j
    cdef double offset = 0
    for j in range(gate.width):
        if gate.kind == GAUSSIAN:
            slope[j] = mu[j]
        elif gate.kind == POISSON:
            slope[j], offset = log(mu[j]), offset + mu[j]
        elif gate.kind == BERNOULLI:
            slope[j], offset = log(mu[j]) - log1p(-mu[j]), offset - log1p(-mu[j])
        elif gate.kind == EXPONENTIAL:
            slope[j], offset = -1 / mu[j], offset + log(mu[j])
        else:
            slope[j] = log(mu[j])
    return offset


cdef inline double surprise(
    const Gate* gate, const double* x, const double* slope, double offset
) noexcept nogil:
    """The terms that involve μ: :eq:`isvm-likelihood`, :eq:`isvm-divergence`."""
    if gate.kind == GAUSSIAN:
        return squared_distance(x, slope, gate.width) / 2
    return offset - short_dot(x, slope, gate.width)


cdef inline double squared_distance(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j, block, lane
    cdef double total = 0
    cdef double sums[4]  # Several sums, which the processor can advance at once.
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    for block in range(n // 4):
        for lane in range(4):
            j = 4 * block + lane
            sums[lane] += (x[j] - y[j]) * (x[j] - y[j])
    for j in range(n - n % 4, n):
        total += (x[j] - y[j]) * (x[j] - y[j])
    return total + (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef inline double log_base(const Gate* gate, const double* x) noexcept nogil:
    """The terms that do not: :eq:`isvm-likelihood`."""
    cdef Py_ssize_t j
    cdef double total = 0
    if gate.kind == GAUSSIAN:
        return -gate.width * log(2 * M_PI * gate.variance) / 2
    for j in range(gate.width if gate.kind == POISSON else 0):
        if x[j] > 1:
            total -= gammaln(x[j] + 1)
    return total


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x != 0 else 0


cdef inline double least_surprise(const Gate* gate, const double* x) noexcept nogil:
    """The surprise at the μ that suits x best: :eq:`isvm-divergence`."""
    cdef Py_ssize_t j
    cdef double least = 0, total = 0
    for j in range(0 if gate.kind == GAUSSIAN else gate.width):
        if gate.kind == POISSON:
            least += x[j] - x_log_x(x[j])
        elif gate.kind == BERNOULLI:
            least -= x_log_x(x[j]) + x_log_x(1 - x[j])
        elif gate.kind == EXPONENTIAL:
            least += 1 + log(x[j])
        else:
            least, total = least - x_log_x(x[j]), total + x[j]
    return least + x_log_x(total)


cdef inline Pair mean_law(
    const Gate* gate, Py_ssize_t j, double count, double total
) noexcept nogil:
    """The parameters of the posterior of column j of μ: :eq:`isvm-mu`."""
    cdef double A = gate.A[j], B = gate.B[j], scaled
    if gate.kind == GAUSSIAN:
        scaled = gate.variance + count * B  # The precision times Bσ², which saves divisions.
        return Pair((A * gate.variance + total * B) / scaled, scaled / (B * gate.variance))
    if gate.kind == BERNOULLI:
        return Pair(A + total, B + (count - total))
    if gate.kind == EXPONENTIAL:
        return Pair(A + count, B + total)
    return Pair(A + total, B + count)


cdef inline double log_predictive_of(
    const Gate* gate, const double* x, double count, const double* total
) noexcept nogil:
    """ln p(x) given a cluster's rows: :eq:`isvm-predictive`."""
    cdef Py_ssize_t j
    cdef double result = 0, a, b, last_b = 0, precision = 0, log_spread = 0, a_sum = 0, x_sum = 0
    cdef Pair law
    for j in range(gate.width):
        law = mean_law(gate, j, count, total[j])
        a, b = law.first, law.second
        if gate.kind == GAUSSIAN:
            if b != last_b:  # Columns usually share it, and logarithms are dear.
                last_b, precision = b, 1 / (gate.variance + 1 / b)
                log_spread = log(2 * M_PI / precision)
            result -= (log_spread + (x[j] - a) * (x[j] - a) * precision) / 2
        elif gate.kind == BERNOULLI:
            result += log((a if x[j] else b) / (a + b))
        elif gate.kind == EXPONENTIAL:
            result += log(a) + a * log(b) - (a + 1) * log(b + x[j])
        else:
            result += gammaln(a + x[j]) - gammaln(a) if x[j] else 0
            if gate.kind == POISSON:
                result += a * log(b) - (a + x[j]) * log(b + 1) - gammaln(x[j] + 1)
            a_sum, x_sum = a_sum + a, x_sum + x[j]
    if gate.kind == MULTINOMIAL:
        result += gammaln(a_sum) - gammaln(a_sum + x_sum)
    return result


cdef inline void draw_mean(
    const Gate* gate, double* mu, double count, const double* total, bitgen_t* rng
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double largest = -1e308, shares = 0
    cdef Pair law
    for j in range(gate.width):
        law = mean_law(gate, j, count, total[j])
        if gate.kind == GAUSSIAN:
            mu[j] = draw_normal(NormalLaw(law.first, law.second), rng)
        elif gate.kind == POISSON:
            mu[j] = draw_gamma(GammaLaw(law.first, law.second), rng)
        elif gate.kind == BERNOULLI:
            mu[j] = draw_beta(BetaLaw(law.first, law.second), rng)
        elif gate.kind == EXPONENTIAL:
            mu[j] = 1 / draw_gamma(GammaLaw(law.first, law.second), rng)
        else:
            mu[j] = draw_log_gamma(law.first, rng)
            largest = fmax(largest, mu[j])
    if gate.kind == MULTINOMIAL:
        for j in range(gate.width):
            mu[j] = exp(mu[j] - largest)
            shares += mu[j]
        for j in range(gate.width):
            mu[j] = fmax(mu[j] / shares, 1e-100)

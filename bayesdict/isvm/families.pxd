# The compiled twins of families.py.
#
# The energy is the part of the negative log-likelihood that involves μ, at unit variance. So
#     ln p(x | μ) = log_base(x) − energy / σ²     and     D(x, μ) = energy − least_energy(x).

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


cdef struct Gate:  # A family, with the prior of μ and the present σ².
    Kind kind
    Py_ssize_t width
    const double* A
    const double* B
    double variance


cdef struct Pair:  # The two parameters of a normal, gamma, beta or inverse gamma distribution.
    double first
    double second


cdef inline double set_natural_parameter(
    const Gate* gate, const double* mu, double* theta
) noexcept nogil:
    """Write μ's natural parameter θ, and return its log-normaliser: :eq:`isvm-likelihood`."""
    cdef Py_ssize_t j
    cdef double log_normaliser = 0
    for j in range(gate.width):
        if gate.kind == GAUSSIAN:
            theta[j] = mu[j]  # Its energy is a distance, and needs no normaliser.
        elif gate.kind == POISSON:
            theta[j] = log(mu[j])
            log_normaliser += mu[j]
        elif gate.kind == BERNOULLI:
            theta[j] = log(mu[j]) - log1p(-mu[j])
            log_normaliser -= log1p(-mu[j])
        elif gate.kind == EXPONENTIAL:
            theta[j] = -1 / mu[j]
            log_normaliser += log(mu[j])
        else:
            theta[j] = log(mu[j])
    return log_normaliser


cdef inline double energy(
    const Gate* gate, const double* x, const double* theta, double log_normaliser
) noexcept nogil:
    """The terms of −ln p(x | μ) that involve μ: :eq:`isvm-likelihood`, :eq:`isvm-divergence`."""
    if gate.kind == GAUSSIAN:
        return squared_distance(x, theta, gate.width) / 2
    return log_normaliser - short_dot(x, theta, gate.width)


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
    """The terms of ln p(x | μ) that do not involve μ: :eq:`isvm-likelihood`."""
    cdef Py_ssize_t j
    cdef double total = 0
    if gate.kind == GAUSSIAN:
        return -gate.width * log(2 * M_PI * gate.variance) / 2
    if gate.kind == POISSON:
        for j in range(gate.width):
            if x[j] > 1:
                total -= gammaln(x[j] + 1)
    return total


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x != 0 else 0


cdef inline double least_energy(const Gate* gate, const double* x) noexcept nogil:
    """The energy at the μ that suits x best: :eq:`isvm-divergence`."""
    cdef Py_ssize_t j
    cdef double least = 0
    cdef double row_total = 0
    if gate.kind == GAUSSIAN:
        return 0
    for j in range(gate.width):
        if gate.kind == POISSON:
            least += x[j] - x_log_x(x[j])
        elif gate.kind == BERNOULLI:
            least -= x_log_x(x[j]) + x_log_x(1 - x[j])
        elif gate.kind == EXPONENTIAL:
            least += 1 + log(x[j])
        else:
            least -= x_log_x(x[j])
            row_total += x[j]
    return least + x_log_x(row_total)


cdef inline Pair cluster_mean_law(
    const Gate* gate, Py_ssize_t j, double count, double total
) noexcept nogil:
    """The parameters of the posterior of column j of μ: :eq:`isvm-mu`."""
    cdef double A = gate.A[j]
    cdef double B = gate.B[j]
    cdef double scaled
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
    """ln p(x) given a cluster's rows, with μ integrated out: :eq:`isvm-predictive`."""
    cdef Py_ssize_t j
    cdef double a, b
    cdef double result = 0
    cdef double last_b = 0, precision = 0, log_normaliser = 0  # For the Gaussian.
    cdef double a_sum = 0, x_sum = 0  # For the multinomial.
    cdef Pair law
    for j in range(gate.width):
        law = cluster_mean_law(gate, j, count, total[j])
        a = law.first
        b = law.second
        if gate.kind == GAUSSIAN:
            if b != last_b:  # Columns usually share it, and logarithms are dear.
                last_b = b
                precision = 1 / (gate.variance + 1 / b)
                log_normaliser = log(2 * M_PI / precision)
            result -= (log_normaliser + (x[j] - a) * (x[j] - a) * precision) / 2
        elif gate.kind == BERNOULLI:
            result += log((a if x[j] else b) / (a + b))
        elif gate.kind == EXPONENTIAL:
            result += log(a) + a * log(b) - (a + 1) * log(b + x[j])
        else:
            if x[j]:
                result += gammaln(a + x[j]) - gammaln(a)
            if gate.kind == POISSON:
                result += a * log(b) - (a + x[j]) * log(b + 1) - gammaln(x[j] + 1)
            a_sum += a
            x_sum += x[j]
    if gate.kind == MULTINOMIAL:
        result += gammaln(a_sum) - gammaln(a_sum + x_sum)
    return result


cdef inline void draw_cluster_mean(
    const Gate* gate, double* mu, double count, const double* total, bitgen_t* rng
) noexcept nogil:
    cdef Py_ssize_t j
    cdef Pair law
    for j in range(gate.width):
        law = cluster_mean_law(gate, j, count, total[j])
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
    if gate.kind == MULTINOMIAL:  # A Dirichlet draw is Gamma draws over their sum.
        softmax(mu, gate.width)


cdef inline void softmax(double* logs, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t j
    cdef double largest = logs[0]
    cdef double total = 0
    for j in range(count):
        largest = fmax(largest, logs[j])
    for j in range(count):
        logs[j] = exp(logs[j] - largest)
        total += logs[j]
    for j in range(count):
        logs[j] = fmax(logs[j] / total, 1e-100)

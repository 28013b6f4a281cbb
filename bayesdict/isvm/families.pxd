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
from bayesdict.core.products cimport LogProduct, log_of, multiply, multiply_rising
from bayesdict.core.vectors cimport short_dot
from bayesdict.isvm.diagonal_gate cimport (
    DiagonalPrior,
    diagonal_log_marginal,
    diagonal_log_predictive,
    draw_diagonal_mean,
    set_diagonal_natural_parameter,
    set_diagonal_predictive,
)


cdef enum Kind:
    GAUSSIAN, POISSON, BERNOULLI, EXPONENTIAL, MULTINOMIAL, DIAGONAL


cdef struct Gate:  # A family, with the prior of μ and the present σ².
    Kind kind
    Py_ssize_t width
    const double* A
    const double* B
    double variance
    bint has_one_B
    DiagonalPrior diagonal


cdef struct Pair:  # The two parameters of a normal, gamma, beta or inverse gamma distribution.
    double first
    double second


cdef inline double set_natural_parameter(
    const Gate* gate, const double* mu, double* theta
) noexcept nogil:
    """Write μ's natural parameter θ, and return its log-normaliser: :eq:`isvm-likelihood`."""
    cdef Py_ssize_t j
    cdef double log_normaliser = 0
    if gate.kind == DIAGONAL:
        return set_diagonal_natural_parameter(&gate.diagonal, mu, theta)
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


cdef inline double weighted_squared_distance(
    const double* x, const double* y, const double* weights, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t j, block, lane
    cdef double total = 0
    cdef double sums[4]
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    for block in range(n // 4):
        for lane in range(4):
            j = 4 * block + lane
            sums[lane] += weights[j] * (x[j] - y[j]) * (x[j] - y[j])
    for j in range(n - n % 4, n):
        total += weights[j] * (x[j] - y[j]) * (x[j] - y[j])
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


cdef inline Py_ssize_t predictive_size(const Gate* gate) noexcept nogil:
    """A predictive is kept as two parameters for each column, and one number for the whole row."""
    return 2 * gate.width + 1


cdef inline void set_predictive(
    const Gate* gate, double* predictive, double count, const double* total
) noexcept nogil:
    """The part of :eq:`isvm-predictive` that does not involve x, once for many rows."""
    cdef Py_ssize_t j
    cdef double* first = predictive
    cdef double* second = predictive + gate.width
    cdef double constant = 0
    cdef Pair law
    if gate.kind == GAUSSIAN:
        set_gaussian_predictive(gate, predictive, count, total)
        return
    if gate.kind == DIAGONAL:
        set_diagonal_predictive(&gate.diagonal, predictive, count, total)
        return
    for j in range(gate.width):
        law = cluster_mean_law(gate, j, count, total[j])
        if gate.kind == BERNOULLI:  # The chances of 1 and of 0.
            first[j] = law.first / (law.first + law.second)
            second[j] = law.second / (law.first + law.second)
            continue
        first[j] = law.first
        second[j] = law.second
        if gate.kind == POISSON:
            second[j] = log(law.second + 1)
            constant += law.first * (log(law.second) - second[j])
        elif gate.kind == EXPONENTIAL:
            constant += log(law.first) + law.first * log(law.second)
        else:
            constant += law.first
    predictive[2 * gate.width] = constant


cdef inline void set_gaussian_predictive(
    const Gate* gate, double* predictive, double count, const double* total
) noexcept nogil:
    """Each column's mean and precision, and the log-normaliser: :eq:`isvm-predictive`."""
    cdef Py_ssize_t j, end
    cdef Py_ssize_t start = 0
    cdef const double* A = gate.A
    cdef double* precisions = predictive + gate.width
    cdef double gain, precision
    cdef double constant = 0
    while start < gate.width:
        end = end_of_run(gate, start)
        gain = gate.B[start] / (gate.variance + count * gate.B[start])
        precision = 1 / (gate.variance * (1 + gain))
        constant += (end - start) * log(precision / (2 * M_PI)) / 2
        for j in range(start, end):
            predictive[j] = A[j] + gain * (total[j] - count * A[j])
            precisions[j] = precision
        start = end
    predictive[2 * gate.width] = constant


cdef inline Py_ssize_t end_of_run(const Gate* gate, Py_ssize_t start) noexcept nogil:
    """Columns usually share their B, and then its divisions and logarithms too."""
    return gate.width if gate.has_one_B else start + 1


cdef inline double log_predictive_of(
    const Gate* gate, const double* x, const double* predictive
) noexcept nogil:
    """ln p(x) given a cluster's rows, with μ integrated out: :eq:`isvm-predictive`."""
    cdef Py_ssize_t j
    cdef const double* first = predictive
    cdef const double* second = predictive + gate.width
    cdef double constant = predictive[2 * gate.width]
    if gate.kind == GAUSSIAN:
        return constant - weighted_squared_distance(x, first, second, gate.width) / 2
    if gate.kind == DIAGONAL:
        return diagonal_log_predictive(&gate.diagonal, x, predictive)
    cdef LogProduct above = LogProduct(0, 1)
    cdef LogProduct below = LogProduct(0, 1)
    cdef double row_total = 0
    if gate.kind == BERNOULLI:
        for j in range(gate.width):
            multiply(&above, first[j] if x[j] else second[j])
        return log_of(&above)
    if gate.kind == EXPONENTIAL:
        for j in range(gate.width):
            constant -= (first[j] + 1) * log(second[j] + x[j])
        return constant
    for j in range(gate.width):
        if x[j]:
            multiply_rising(&above, first[j], x[j])
            row_total += x[j]
            if gate.kind == POISSON:
                multiply_rising(&below, 1, x[j])
                constant -= x[j] * second[j]
    if gate.kind == POISSON:
        return constant + log_of(&above) - log_of(&below)
    multiply_rising(&below, constant, row_total)  # The multinomial's constant is Σ a.
    return log_of(&above) - log_of(&below)


cdef inline double log_marginal_of(
    const Gate* gate, double count, const double* total
) noexcept nogil:
    """ln m(H), from the count and the sum of a block's rows: :eq:`isvm-marginal`."""
    cdef Py_ssize_t j
    cdef double A, B
    cdef Pair law
    cdef double result = 0
    cdef double A_sum = 0, total_sum = 0  # For the multinomial.
    cdef LogProduct above = LogProduct(0, 1)
    cdef LogProduct below = LogProduct(0, 1)
    if gate.kind == GAUSSIAN:
        return gaussian_log_marginal(gate, count, total)
    if gate.kind == DIAGONAL:
        return diagonal_log_marginal(&gate.diagonal, count, total)
    for j in range(gate.width):
        A = gate.A[j]
        B = gate.B[j]
        multiply_rising(&above, A, count if gate.kind == EXPONENTIAL else total[j])
        if gate.kind == BERNOULLI:
            multiply_rising(&above, B, count - total[j])
            multiply_rising(&below, A + B, count)
        elif gate.kind == MULTINOMIAL:
            A_sum += A
            total_sum += total[j]
        else:
            law = cluster_mean_law(gate, j, count, total[j])
            result += A * log(B) - law.first * log(law.second)
    if gate.kind == MULTINOMIAL:
        multiply_rising(&below, A_sum, total_sum)
    return result + log_of(&above) - log_of(&below)


cdef inline double gaussian_log_marginal(
    const Gate* gate, double count, const double* total
) noexcept nogil:
    """:eq:`isvm-marginal`"""
    cdef Py_ssize_t j, end
    cdef Py_ssize_t start = 0
    cdef double widening, excess, squares
    cdef double result = 0
    while start < gate.width:
        end = end_of_run(gate, start)
        squares = 0
        for j in range(start, end):
            excess = total[j] - count * gate.A[j]
            squares += excess * excess
        widening = 1 + count * gate.B[start] / gate.variance
        result += gate.B[start] / gate.variance * squares / (gate.variance * widening)
        result -= (end - start) * log(widening)
        start = end
    return result / 2


cdef inline void draw_cluster_mean(
    const Gate* gate, double* mu, double count, const double* total, bitgen_t* rng
) noexcept nogil:
    cdef Py_ssize_t j
    cdef Pair law
    if gate.kind == DIAGONAL:
        draw_diagonal_mean(&gate.diagonal, mu, count, total, rng)
        return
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

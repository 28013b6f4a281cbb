# The one compiled home of each formula of the variational infinite SVM. updates.pyx wraps these
# for Python, and descent.pyx inlines the same bodies. T is the number of clusters, and a cluster's
# `factor` is the two rows of parameters of its q(μ). Each function is named after its twin in
# reference.py: NAME_of returns the twin's result, and set_NAME writes it into an array.

from libc.math cimport INFINITY, exp, fabs, log
from libc.string cimport memset
from scipy.special.cython_special cimport psi

from bayesdict.core.draws cimport GammaLaw
from bayesdict.core.linalg cimport add_weighted_squares, solve
from bayesdict.core.vectors cimport add_scaled, short_dot
from bayesdict.isvm.conditionals cimport Svm, gate_variance_law
from bayesdict.isvm.families cimport (
    BERNOULLI,
    EXPONENTIAL,
    GAUSSIAN,
    MULTINOMIAL,
    POISSON,
    Gate,
    Pair,
    cluster_mean_law,
    energy,
    x_log_x,
)


cdef inline void set_stick_factors(
    double* sticks, const double* counts, Py_ssize_t T, double alpha
) noexcept nogil:
    """:eq:`variational-sticks`"""
    cdef Py_ssize_t k
    cdef double later = 0
    for k in reversed(range(T - 1)):
        later += counts[k + 1]
        sticks[2 * k] = 1 + counts[k]
        sticks[2 * k + 1] = alpha + later


cdef inline void set_expected_log_weights(
    double* out, const double* sticks, Py_ssize_t T
) noexcept nogil:
    """:eq:`variational-weights`"""
    cdef Py_ssize_t k
    cdef double a, b
    cdef double log_left = 0
    for k in range(T - 1):
        a = sticks[2 * k]
        b = sticks[2 * k + 1]
        out[k] = log_left + psi(a) - psi(a + b)
        log_left += psi(b) - psi(a + b)
    out[T - 1] = log_left


cdef inline void set_mean_factor(
    const Gate* gate, double* factor, const double* r, Py_ssize_t stride, const double* X,
    Py_ssize_t n_rows,
) noexcept nogil:
    """Row i's responsibility is r[i * stride]: :eq:`variational-mu`."""
    cdef Py_ssize_t i, j
    cdef Py_ssize_t width = gate.width
    cdef double count = 0
    cdef double* total = factor  # Each total is read just before its place is overwritten.
    cdef Pair law
    memset(total, 0, width * sizeof(double))
    for i in range(n_rows):
        if r[i * stride]:
            count += r[i * stride]
            add_scaled(total, width, X + i * width, r[i * stride])
    for j in range(width):
        law = cluster_mean_law(gate, j, count, total[j])
        factor[j] = law.first
        if gate.kind != MULTINOMIAL:
            factor[width + j] = law.second


cdef inline double prepare_expected_log_likelihood(
    const Gate* gate, const double* factor, double* slope
) noexcept nogil:
    """Set the slope in x, and return the offset, once for all rows: :eq:`variational-likelihood`.

    For the Gaussian family `slope` holds the mean of μ.
    """
    cdef Py_ssize_t j
    cdef double a, b
    cdef double a_sum = 0
    cdef double offset = 0
    for j in range(gate.width):
        a_sum += factor[j]
    for j in range(gate.width):
        a = factor[j]
        b = factor[gate.width + j]
        if gate.kind == GAUSSIAN:
            slope[j] = a
            offset += 1 / (2 * b)
        elif gate.kind == POISSON:
            slope[j] = psi(a) - log(b)
            offset += a / b
        elif gate.kind == BERNOULLI:
            slope[j] = psi(a) - psi(b)
            offset += psi(a + b) - psi(b)
        elif gate.kind == EXPONENTIAL:
            slope[j] = -a / b
            offset += log(b) - psi(a)
        else:
            slope[j] = psi(a) - psi(a_sum)
    return offset


cdef inline double expected_log_likelihood_terms(
    const Gate* gate, const double* x, const double* slope, double offset
) noexcept nogil:
    """The terms that involve q(μ), at unit variance: :eq:`variational-likelihood`."""
    return -(offset + energy(gate, x, slope, 0))


cdef inline double variance_estimate_of(
    const Gate* gate, const double* r, const double* X, const double* factors, Py_ssize_t n_rows,
    Py_ssize_t T, GammaLaw prior, double* slope,
) noexcept nogil:
    """`slope` is scratch space: :eq:`variational-variance`."""
    cdef Py_ssize_t i, k
    cdef Py_ssize_t width = gate.width
    cdef double offset, mean_square
    cdef double squares = 0
    for k in range(T):
        offset = prepare_expected_log_likelihood(gate, factors + 2 * k * width, slope)
        for i in range(n_rows):
            if r[i * T + k]:
                # For the Gaussian family those terms are the mean of −‖x − μ‖²/2.
                mean_square = -2 * expected_log_likelihood_terms(gate, X + i * width, slope, offset)
                squares += r[i * T + k] * mean_square
    cdef GammaLaw law = gate_variance_law(n_rows * width, squares, prior.shape, prior.rate)
    return law.rate / (law.shape + 1)  # The mode of an inverse gamma.


cdef inline void set_averaged_scores(
    const Svm* svm, double* scores, const double* r, Py_ssize_t T, const double* eta,
    const double* u,
) noexcept nogil:
    """:eq:`variational-scores`"""
    cdef Py_ssize_t k, j
    cdef Py_ssize_t first_class = svm.n_classes - svm.n_scores  # Of two, class 0 has no weights.
    cdef const double* weights
    for j in range(svm.n_classes):
        scores[j] = 0
    for k in range(T):
        if r[k] == 0:
            continue
        for j in range(svm.n_scores):
            weights = eta + (k * svm.n_scores + j) * svm.width
            scores[first_class + j] += r[k] * short_dot(weights, u, svm.width)


cdef inline void add_to_classifier_step_hessian(
    const Svm* svm, double* hessian, const double* r, double* U, int n_rows, double kappa
) noexcept nogil:
    """Add some rows' r u uᵀ/κ to I + M_k/κ, and use up `U`: :eq:`variational-classifier`."""
    add_weighted_squares(hessian, svm.width, 1 / kappa, r, U, n_rows, svm.width, U)


cdef inline void add_to_classifier_step_sum(
    const Svm* svm, double* weighted_sum, double r, const double* u, const double* duals
) noexcept nogil:
    """Add one row's r ã u to a cluster's sum of them: :eq:`variational-classifier`."""
    cdef Py_ssize_t j
    cdef Py_ssize_t first_class = svm.n_classes - svm.n_scores
    for j in range(svm.n_scores):
        if duals[first_class + j]:
            add_scaled(weighted_sum + j * svm.width, svm.width, u, r * duals[first_class + j])


cdef inline void set_classifier_step(
    const Svm* svm, double* out, const double* eta, const double* root
) noexcept nogil:
    """Turn `out` from the cluster's sum into its new m_k: :eq:`variational-classifier`.

    `root` is the Cholesky factor of the Hessian.
    """
    cdef Py_ssize_t j
    cdef Py_ssize_t size = svm.n_scores * svm.width
    add_scaled(out, size, eta, -1)
    for j in range(svm.n_scores):
        solve(out + j * svm.width, root, svm.width)
    add_scaled(out, size, eta, 1)


cdef struct Row:
    # One row's problem, and the arrays that solve it.
    Py_ssize_t T
    Py_ssize_t n_classes
    double* log_gates  # IN: g, for each cluster.
    double* shortfalls  # IN: Δ, for each class and then each cluster.
    double* r  # OUT: the responsibilities.
    double* log_r  # ln r, up to a constant.
    double* delta  # δ, the effect of the move in hand on each cluster.
    double* w  # The multipliers, one for each class.
    double* direction  # b, the direction of the move in hand.
    double* recent_moves  # The last change in w, or the sum of the last two.


cdef inline Py_ssize_t workspace_size(Py_ssize_t T, Py_ssize_t n_classes) noexcept nogil:
    return (4 + n_classes) * T + 3 * n_classes


cdef inline Row row_in(double* workspace, Py_ssize_t T, Py_ssize_t n_classes) noexcept nogil:
    cdef double* w = workspace + 4 * T
    return Row(
        T=T,
        n_classes=n_classes,
        log_gates=workspace,
        shortfalls=w + 3 * n_classes,
        r=workspace + T,
        log_r=workspace + 2 * T,
        delta=workspace + 3 * T,
        w=w,
        direction=w + n_classes,
        recent_moves=w + 2 * n_classes,
    )


cdef inline void set_shortfalls(
    const Svm* svm, Row* row, Py_ssize_t k, const double* scores, Py_ssize_t label
) noexcept nogil:
    """Δ for one cluster: :eq:`variational-row`."""
    cdef Py_ssize_t j
    for j in range(row.n_classes):
        row.shortfalls[j * row.T + k] = scores[j] + svm.margin * (j != label) - scores[label]


cdef inline double row_cost(const Svm* svm, const Row* row, const double* r) noexcept nogil:
    """:eq:`variational-row`"""
    cdef Py_ssize_t j, k
    cdef double cost = 0
    cdef double loss = 0
    for k in range(row.T):
        cost += x_log_x(r[k]) - r[k] * row.log_gates[k]
    for j in range(row.n_classes):
        loss = max(loss, short_dot(r, row.shortfalls + j * row.T, row.T))
    return cost + 2 * svm.c * loss


cdef inline double slope_at(Row* row, double t) noexcept nogil:
    """Set r as it is after a move of t, and return the slope there: :eq:`variational-move`."""
    cdef Py_ssize_t k
    cdef double largest = -INFINITY
    cdef double total = 0
    for k in range(row.T):
        row.r[k] = row.log_r[k] - t * row.delta[k]
        largest = max(largest, row.r[k])
    for k in range(row.T):
        # A share under e^−30 is set to 0, so that every other step can skip it.
        row.r[k] = exp(row.r[k] - largest) if row.r[k] >= largest - 30 else 0
        total += row.r[k]
    for k in range(row.T):
        row.r[k] /= total
    return short_dot(row.r, row.delta, row.T)


cdef inline double best_move(Row* row, double limit, double tolerance) noexcept nogil:
    """Newton's method inside a shrinking bracket. It leaves r set: :eq:`variational-move`."""
    cdef Py_ssize_t k
    cdef double curvature
    cdef double low = 0
    cdef double high = limit
    cdef double t = limit
    cdef double slope = slope_at(row, t)
    if slope >= 0:
        return limit
    for _ in range(100):
        curvature = 0
        for k in range(row.T):
            curvature += row.r[k] * (row.delta[k] - slope) * (row.delta[k] - slope)
        t += slope / curvature
        if not low < t < high:  # Newton's step has left the bracket, so bisect.
            t = (low + high) / 2
        slope = slope_at(row, t)
        if fabs(slope) <= tolerance / 10:
            break
        if slope > 0:
            low = t
        else:
            high = t
    return t


cdef inline double move_multipliers(Row* row, double tolerance) noexcept nogil:
    """Move w along the direction as far as pays, and return how far: :eq:`variational-move`."""
    cdef Py_ssize_t j
    cdef double limit = INFINITY
    memset(row.delta, 0, row.T * sizeof(double))
    for j in range(row.n_classes):
        if row.direction[j]:
            add_scaled(row.delta, row.T, row.shortfalls + j * row.T, row.direction[j])
        if row.direction[j] < 0:  # No multiplier may go below 0.
            limit = min(limit, row.w[j] / -row.direction[j])
    cdef double t = best_move(row, limit, tolerance)
    add_scaled(row.log_r, row.T, row.delta, -t)
    for j in range(row.n_classes):
        row.w[j] = max(row.w[j] + t * row.direction[j], 0)
    return t


cdef inline bint choose_direction(Row* row, bint may_repeat, double tolerance) noexcept nogil:
    """Set the next move's direction, or return False if no move pays: :eq:`variational-move`."""
    cdef Py_ssize_t j
    cdef Py_ssize_t up = 0
    cdef Py_ssize_t down = 0
    cdef double mean
    cdef double highest = -INFINITY
    cdef double lowest = INFINITY
    cdef double recent_slope = 0
    cdef double recent_largest = 0
    for j in range(row.n_classes):
        mean = short_dot(row.r, row.shortfalls + j * row.T, row.T)
        if mean > highest:
            up = j
            highest = mean
        if mean < lowest and row.w[j] > 0:
            down = j
            lowest = mean
        recent_slope += mean * row.recent_moves[j]
        recent_largest = max(recent_largest, row.recent_moves[j])
    if highest - lowest <= tolerance:
        return False
    if may_repeat and recent_slope > 0:
        for j in range(row.n_classes):
            row.direction[j] = row.recent_moves[j] / recent_largest
    else:
        memset(row.direction, 0, row.n_classes * sizeof(double))
        row.direction[up] = 1
        row.direction[down] = -1
    return True


cdef inline void set_responsibilities(
    const Svm* svm, Row* row, Py_ssize_t label, int most_moves, double tolerance
) noexcept nogil:
    """:eq:`variational-r`"""
    cdef Py_ssize_t j, k, move
    cdef double t
    # With all of w on the row's own class, r is the softmax of the gates.
    for j in range(row.n_classes):
        row.w[j] = 2 * svm.c if j == label else 0
        row.recent_moves[j] = 0
    for k in range(row.T):
        row.log_r[k] = row.log_gates[k]
        row.delta[k] = 0
    slope_at(row, 0)
    for move in range(most_moves):
        # Pairs can zigzag, so every fourth move follows the sum of the two before it.
        if not choose_direction(row, move % 4 == 3, tolerance):
            break
        t = move_multipliers(row, tolerance)
        for j in range(row.n_classes):
            if move % 4 == 2:
                row.recent_moves[j] += t * row.direction[j]
            else:
                row.recent_moves[j] = t * row.direction[j]

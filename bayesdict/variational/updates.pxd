# The one compiled home of each formula of the variational infinite SVM. updates.pyx wraps these
# for Python, and descent.pyx inlines the same bodies. T is the number of clusters, and a cluster's
# `factor` is the two rows of parameters of its q(μ).

from libc.math cimport INFINITY, exp, fabs, log
from libc.string cimport memset
from scipy.special.cython_special cimport psi

from bayesdict.core.draws cimport GammaLaw
from bayesdict.core.linalg cimport cholesky, set_scaled_identity, solve
from bayesdict.core.pace cimport spend
from bayesdict.core.vectors cimport add_scaled, short_dot
from bayesdict.isvm.conditionals cimport Svm, variance_law
from bayesdict.isvm.families cimport (
    BERNOULLI,
    EXPONENTIAL,
    GAUSSIAN,
    MULTINOMIAL,
    POISSON,
    Gate,
    Pair,
    mean_law,
    surprise,
    x_log_x,
)


cdef inline void set_sticks(
    double* sticks, const double* counts, Py_ssize_t T, double alpha
) noexcept nogil:
    """:eq:`variational-sticks`"""
    cdef Py_ssize_t k
    cdef double later = 0
    for k in reversed(range(T - 1)):
        later += counts[k + 1]
        sticks[2 * k], sticks[2 * k + 1] = 1 + counts[k], alpha + later


cdef inline void set_log_weights(double* out, const double* sticks, Py_ssize_t T) noexcept nogil:
    """:eq:`variational-weights`"""
    cdef Py_ssize_t k
    cdef double a, b, log_left = 0
    for k in range(T - 1):
        a, b = sticks[2 * k], sticks[2 * k + 1]
        out[k] = log_left + psi(a) - psi(a + b)
        log_left += psi(b) - psi(a + b)
    out[T - 1] = log_left


cdef inline void set_factor(
    const Gate* gate, double* factor, const double* r, Py_ssize_t stride, const double* X,
    Py_ssize_t n_rows,
) noexcept nogil:
    """Row i's responsibility is r[i * stride]: :eq:`variational-mu`."""
    cdef Py_ssize_t i, j, width = gate.width
    cdef double count = 0
    cdef double* total = factor  # Each total is read just before its place is overwritten.
    cdef Pair law
    memset(total, 0, width * sizeof(double))
    for i in range(n_rows):
        if r[i * stride]:
            count += r[i * stride]
            add_scaled(total, width, X + i * width, r[i * stride])
    for j in range(width):
        law = mean_law(gate, j, count, total[j])
        factor[j] = law.first
        if gate.kind != MULTINOMIAL:
            factor[width + j] = law.second


cdef inline double prepare_factor(
    const Gate* gate, const double* factor, double* slope
) noexcept nogil:
    """The means of the slope and the offset of `prepare`: :eq:`variational-likelihood`."""
    cdef Py_ssize_t j
    cdef double a, b, a_sum = 0, offset = 0
    for j in range(gate.width):
        a_sum += factor[j]
    for j in range(gate.width):
        a, b = factor[j], factor[gate.width + j]
        if gate.kind == GAUSSIAN:
            slope[j], offset = a, offset + 1 / (2 * b)
        elif gate.kind == POISSON:
            slope[j], offset = psi(a) - log(b), offset + a / b
        elif gate.kind == BERNOULLI:
            slope[j], offset = psi(a) - psi(b), offset + psi(a + b) - psi(b)
        elif gate.kind == EXPONENTIAL:
            slope[j], offset = -a / b, offset + log(b) - psi(a)
        else:
            slope[j] = psi(a) - psi(a_sum)
    return offset


cdef inline double expected_surprise(
    const Gate* gate, const double* x, const double* slope, double offset
) noexcept nogil:
    """The terms that involve q(μ), at unit variance: :eq:`variational-likelihood`."""
    return offset + surprise(gate, x, slope, 0)


cdef inline double best_variance(
    const Gate* gate, const double* r, const double* X, const double* factors, Py_ssize_t n_rows,
    Py_ssize_t T, GammaLaw prior, double* slope,
) noexcept nogil:
    """:eq:`variational-variance`"""
    cdef Py_ssize_t i, k, width = gate.width
    cdef double offset, squares = 0
    for k in range(T):
        offset = prepare_factor(gate, factors + 2 * k * width, slope)
        for i in range(n_rows):
            if r[i * T + k]:
                squares += 2 * r[i * T + k] * expected_surprise(gate, X + i * width, slope, offset)
    cdef GammaLaw law = variance_law(n_rows * width, squares, prior.shape, prior.rate)
    return law.rate / (law.shape + 1)


cdef inline void average_scores(
    const Svm* svm, double* scores, const double* r, Py_ssize_t T, const double* eta,
    const double* u,
) noexcept nogil:
    """:eq:`variational-scores`"""
    cdef Py_ssize_t k, j, width = svm.width, pinned = svm.n_classes - svm.n_scores
    for j in range(svm.n_classes):
        scores[j] = 0
    for k in range(T):
        for j in range(svm.n_scores if r[k] else 0):
            scores[pinned + j] += r[k] * short_dot(eta + (k * svm.n_scores + j) * width, u, width)


cdef inline int set_metric_root(
    double* root, double* metric, Py_ssize_t width, const double* r, Py_ssize_t stride,
    const double* U, Py_ssize_t n_rows, double kappa,
) except -1 nogil:
    """The Cholesky factor of I + M_k/κ: :eq:`variational-classifier`."""
    cdef Py_ssize_t i, a
    cdef const double* u
    cdef double spent = (<double> width) ** 3 / 6
    set_scaled_identity(metric, width, 1)
    for i in range(n_rows):
        u = U + i * width
        for a in range(width if r[i * stride] else 0):
            add_scaled(metric + a * width + a, width - a, u + a, r[i * stride] * u[a] / kappa)
        spend(&spent, width * width if r[i * stride] else 1)
    return cholesky(root, metric, width)


cdef inline void add_pull(
    const Svm* svm, double* pull, double r, const double* u, const double* duals
) noexcept nogil:
    """Add one row's r a u to a cluster's pull: :eq:`variational-classifier`."""
    cdef Py_ssize_t j, pinned = svm.n_classes - svm.n_scores
    for j in range(svm.n_scores if r else 0):
        if duals[pinned + j]:
            add_scaled(pull + j * svm.width, svm.width, u, r * duals[pinned + j])


cdef inline void follow_pull(
    const Svm* svm, const double* eta, double* pull, const double* root
) noexcept nogil:
    """Replace `pull` by m_k after its step: :eq:`variational-classifier`."""
    cdef Py_ssize_t j, size = svm.n_scores * svm.width
    add_scaled(pull, size, eta, -1)
    for j in range(svm.n_scores):
        solve(pull + j * svm.width, root, svm.width)
    add_scaled(pull, size, eta, 1)


cdef struct Row:
    # One row's problem, and room to solve it.
    Py_ssize_t T
    Py_ssize_t n_classes
    double* log_gates  # g, for each cluster.
    double* shortfalls  # Δ, for each class and then each cluster.
    double* r  # The answer.
    double* log_r
    double* gaps
    double* w
    double* direction
    double* drift


cdef inline Py_ssize_t room_for_row(Py_ssize_t T, Py_ssize_t n_classes) noexcept nogil:
    return (4 + n_classes) * T + 3 * n_classes


cdef inline Row row_in(double* room, Py_ssize_t T, Py_ssize_t n_classes) noexcept nogil:
    cdef double* w = room + 4 * T
    return Row(
        T, n_classes, room, w + 3 * n_classes, room + T, room + 2 * T, room + 3 * T,
        w, w + n_classes, w + 2 * n_classes,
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
    cdef double cost = 0, loss = 0
    for k in range(row.T):
        cost += x_log_x(r[k]) - r[k] * row.log_gates[k]
    for j in range(row.n_classes):
        loss = max(loss, short_dot(r, row.shortfalls + j * row.T, row.T))
    return cost + 2 * svm.c * loss


cdef inline double slope_at(Row* row, double t) noexcept nogil:
    """Set r as it is after a move of t, and return the slope there: :eq:`variational-move`."""
    cdef Py_ssize_t k
    cdef double largest = -INFINITY, total = 0
    for k in range(row.T):
        row.r[k] = row.log_r[k] - t * row.gaps[k]
        largest = max(largest, row.r[k])
    for k in range(row.T):
        # A share under e^−30 is set to 0, so that every other step can skip it.
        row.r[k] = exp(row.r[k] - largest) if row.r[k] >= largest - 30 else 0
        total += row.r[k]
    for k in range(row.T):
        row.r[k] /= total
    return short_dot(row.r, row.gaps, row.T)


cdef inline double best_move(Row* row, double most, double balance) noexcept nogil:
    """Newton's method inside a shrinking bracket. It leaves r set: :eq:`variational-move`."""
    cdef Py_ssize_t k
    cdef double t = most, low = 0, high = most, curvature, slope = slope_at(row, most)
    for _ in range(100 if slope < 0 else 0):
        curvature = 0
        for k in range(row.T):
            curvature += row.r[k] * (row.gaps[k] - slope) * (row.gaps[k] - slope)
        t += slope / curvature
        t = t if low < t < high else (low + high) / 2
        slope = slope_at(row, t)
        low, high = (t if slope > 0 else low), (high if slope > 0 else t)
        if fabs(slope) <= balance / 10:
            break
    return t


cdef inline void follow_direction(Row* row, bint adds_to_drift, double balance) noexcept nogil:
    """Move w as far as pays, while no multiplier falls below 0: :eq:`variational-move`."""
    cdef Py_ssize_t j, T = row.T
    cdef double moved, most = INFINITY
    memset(row.gaps, 0, T * sizeof(double))
    for j in range(row.n_classes):
        if row.direction[j]:
            add_scaled(row.gaps, T, row.shortfalls + j * T, row.direction[j])
        if row.direction[j] < 0:
            most = min(most, row.w[j] / -row.direction[j])
    moved = best_move(row, most, balance)
    add_scaled(row.log_r, T, row.gaps, -moved)
    for j in range(row.n_classes):
        row.w[j] = max(row.w[j] + moved * row.direction[j], 0)
        row.drift[j] = moved * row.direction[j] + row.drift[j] * adds_to_drift


cdef inline void solve_responsibilities(
    const Svm* svm, Row* row, Py_ssize_t label, int most_moves, double balance
) noexcept nogil:
    """:eq:`variational-r`"""
    cdef Py_ssize_t j, k, move, up, down, T = row.T
    cdef double mean, highest, lowest, gain, longest
    for j in range(row.n_classes):
        row.w[j], row.drift[j] = 2 * svm.c * (j == label), 0
    for k in range(T):
        row.log_r[k], row.gaps[k] = row.log_gates[k], 0
    slope_at(row, 0)
    for move in range(most_moves):
        up, down, highest, lowest, gain, longest = 0, 0, -INFINITY, INFINITY, 0, 0
        for j in range(row.n_classes):
            mean = short_dot(row.r, row.shortfalls + j * T, T)
            gain, longest = gain + mean * row.drift[j], max(longest, row.drift[j])
            if mean > highest:
                up, highest = j, mean
            if mean < lowest and row.w[j] > 0:
                down, lowest = j, mean
        if highest - lowest <= balance:
            break
        for j in range(row.n_classes):
            if move % 4 == 3 and gain > 0:
                row.direction[j] = row.drift[j] / longest
            else:
                row.direction[j] = <int> (j == up) - <int> (j == down)
        follow_direction(row, move % 4 == 2, balance)

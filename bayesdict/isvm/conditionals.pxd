# The one compiled home of each formula of the infinite SVM. conditionals.pyx wraps these for
# Python; the sweep, the split-merge move and M2DPM inline the same bodies.

from libc.math cimport INFINITY, exp, fabs, fmax, log, log1p, sqrt
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport random_standard_exponential, random_standard_normal
from scipy.special.cython_special cimport log_ndtr, ndtri_exp

from bayesdict.core.draws cimport BetaLaw, GammaLaw, draw_bernoulli, draw_gamma, draw_uniform
from bayesdict.core.linalg cimport (
    add_rows_weighted,
    add_weighted_squares,
    cholesky,
    dot_rows,
    solve,
)
from bayesdict.core.vectors cimport short_dot


cdef struct Svm:
    double c
    double nu
    double margin
    Py_ssize_t n_classes
    Py_ssize_t n_scores  # Rows of η: 1 for two classes, where class 0 always scores 0.
    Py_ssize_t width


cdef inline Svm svm_of(prior, Py_ssize_t n_classes, Py_ssize_t width) except *:
    return Svm(
        prior.c, prior.nu, prior.margin, n_classes, 1 if n_classes == 2 else n_classes, width
    )


cdef inline void score(
    const Svm* svm, double* scores, const double* eta, const double* u
) noexcept nogil:
    scores[0] = 0
    dot_rows(scores + svm.n_classes - svm.n_scores, eta, svm.n_scores, u, svm.width)


cdef inline double best_rival(
    const Svm* svm, const double* scores, Py_ssize_t label, Py_ssize_t left_out
) noexcept nogil:
    """The top score but for one class, with the margin added to wrong classes: :eq:`isvm-hinge`."""
    cdef Py_ssize_t j
    cdef double raised, best = -INFINITY
    for j in range(svm.n_classes):
        raised = scores[j] + svm.margin * (j != label)
        best = raised if j != left_out and raised > best else best
    return best


cdef inline double hinge(const Svm* svm, const double* scores, Py_ssize_t label) noexcept nogil:
    """A row's loss: :eq:`isvm-hinge`."""
    return best_rival(svm, scores, label, -1) - scores[label]


cdef struct Target:
    double sign
    double margin


cdef inline Target one_class_target(
    const Svm* svm, Py_ssize_t j, const double* scores, Py_ssize_t label
) noexcept nogil:
    """A row as the weights of class j see it: :eq:`isvm-one-class`."""
    cdef double rival = best_rival(svm, scores, label, j)
    return Target(1, rival) if label == j else Target(-1, svm.margin - rival)


cdef inline double omega_law(const Svm* svm, double slack) noexcept nogil:
    """The parameter a of ω's conditional: :eq:`isvm-omega`."""
    return svm.c * fabs(slack)


cdef inline double draw_omega(double a, bitgen_t* rng) noexcept nogil:
    """:eq:`isvm-omega-draw`"""
    cdef double normal = random_standard_normal(rng)
    cdef double v = normal * normal
    cdef double w = a + v / 2 + sqrt(a * v + v * v / 4)
    return fmax(w if draw_uniform(rng) * (w + a) <= w else a * a / w, 1e-12)


cdef inline void add_to_classifier_law(
    const Svm* svm, double* precision, double* pull, const double* U, const Target* targets,
    const double* omega, Py_ssize_t count, double* scratch,
) noexcept nogil:
    """Add these rows to Λ, which starts as I/ν², and to Λη̄, from 0: :eq:`isvm-eta`."""
    cdef Py_ssize_t i, width = svm.width
    cdef double c = svm.c
    cdef double* weights = scratch + count * width
    for i in range(count):
        weights[i] = c * c / omega[i]
    add_weighted_squares(precision, width, 1, weights, U, count, width, scratch)
    for i in range(count):
        weights[i] = targets[i].sign * (c + weights[i] * targets[i].margin)
    add_rows_weighted(pull, U, count, weights, width)


cdef inline int set_from_members(
    const Svm* svm, double* eta, const double* U, const double* gram, const Target* targets,
    const double* omega, Py_ssize_t count, const double* normals, double* covariance, double* root,
    double* w,
) except -1 nogil:
    """The draw that these normals make; the last three are scratch: :eq:`isvm-eta-members`."""
    cdef Py_ssize_t i, j, width = svm.width
    cdef double c = svm.c, nu = svm.nu, measured
    for j in range(width):
        eta[j] = nu * normals[j]
    dot_rows(w, U, count, eta, width)
    for i in range(count):
        measured = targets[i].sign * (targets[i].margin + omega[i] / c)
        w[i] = measured - w[i] - sqrt(omega[i]) / c * normals[width + i]
        for j in range(i, count):
            covariance[i * count + j] = gram[i * count + j]
        covariance[i * count + i] += omega[i] / (c * nu) / (c * nu)
    cholesky(root, covariance, count)
    solve(w, root, count)
    add_rows_weighted(eta, U, count, w, width)
    return 0


cdef inline GammaLaw variance_law(
    double count, double squares, double shape, double rate
) noexcept nogil:
    """The conditional of 1/σ²: :eq:`isvm-variance`."""
    return GammaLaw(shape + count / 2, rate + squares / 2)


cdef inline BetaLaw auxiliary_law(double alpha, double n_rows) noexcept nogil:
    """:eq:`isvm-alpha-auxiliary`"""
    return BetaLaw(alpha + 1, n_rows)


cdef struct GammaMixtureLaw:
    double shape
    double rate
    double log_odds


cdef inline GammaMixtureLaw concentration_law(
    double t, double n_clusters, double n_rows, double A, double B
) noexcept nogil:
    """:eq:`isvm-alpha`"""
    cdef double shape = A + (n_clusters - 1), rate = B - log(t)
    return GammaMixtureLaw(shape, rate, log(shape / (n_rows * rate)))


cdef inline double draw_gamma_mixture(GammaMixtureLaw law, bitgen_t* rng) noexcept nogil:
    cdef double shape = law.shape + draw_bernoulli(law.log_odds, rng)
    return draw_gamma(GammaLaw(shape, law.rate), rng)


cdef struct TwoPieceLaw:
    double cut
    double shift
    double sd
    double log_above  # ln g₁
    double log_below  # ln g₂


cdef inline TwoPieceLaw newborn_law(const Svm* svm, double q) noexcept nogil:
    """The score of a cluster of one row: :eq:`isvm-new-weight`, :eq:`isvm-newborn-score`."""
    cdef double c = svm.c, margin = svm.margin, m = svm.nu * sqrt(q)
    cdef double log_g2 = 2 * c * c * m * m - 2 * c * margin + log_ndtr(margin / m - 2 * c * m)
    return TwoPieceLaw(margin, 2 * c * m * m, m, log_ndtr(-margin / m), log_g2)


cdef inline double log_sum(double x, double y) noexcept nogil:
    return fmax(x, y) + log1p(exp(-fabs(x - y)))


cdef inline double log_new_weight(const Svm* svm, double q) noexcept nogil:
    """ln g: :eq:`isvm-new-weight`."""
    if q == 0:
        return -2 * svm.c * svm.margin
    cdef TwoPieceLaw law = newborn_law(svm, q)
    return log_sum(law.log_above, law.log_below)


cdef inline double draw_two_piece(TwoPieceLaw law, bitgen_t* rng) noexcept nogil:
    cdef bint above = draw_bernoulli(law.log_above - law.log_below, rng)
    cdef double mean = 0 if above else law.shift, side = -1 if above else 1
    cdef double log_mass = log_ndtr(side * (law.cut - mean) / law.sd)
    return mean + side * law.sd * ndtri_exp(log_mass - random_standard_exponential(rng))


cdef inline void move_to_score(
    double* e, const double* u, Py_ssize_t width, double wanted
) noexcept nogil:
    """Turn a prior draw into one with the wanted score: :eq:`isvm-newborn`."""
    cdef Py_ssize_t a
    cdef double q = short_dot(u, u, width), shortfall = wanted - short_dot(e, u, width)
    for a in range(width if q > 0 else 0):
        e[a] += shortfall * u[a] / q


cdef inline double log_seat_weight(
    const Svm* svm, double log_size, double log_gate, double loss
) noexcept nogil:
    """One option of z_i: :eq:`isvm-z`, :eq:`isvm-offers`, :eq:`isvm-allocation`."""
    return log_size + log_gate - 2 * svm.c * loss

# The one compiled home of each formula of the infinite SVM. conditionals.pyx wraps these for
# Python; the sweep, the split-merge move and M2DPM inline the same bodies.
#
# Each has the name of its twin in reference.py. NAME_law returns a distribution's parameters,
# NAME_of returns a value, and set_NAME writes an array.

from libc.math cimport INFINITY, exp, fabs, fmax, fmin, log, sqrt
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport random_standard_exponential, random_standard_normal
from scipy.special.cython_special cimport gammaln, log_ndtr, ndtri_exp

from bayesdict.core.draws cimport (
    BetaLaw,
    GammaLaw,
    draw_bernoulli,
    draw_gamma,
    draw_uniform,
    log_add_exp,
)
from bayesdict.core.linalg cimport (
    add_rows_weighted,
    add_weighted_squares,
    cholesky,
    dot_rows,
    solve,
)
from bayesdict.core.vectors cimport short_dot
from bayesdict.isvm.families cimport Gate, log_marginal_of, log_predictive_of


cdef struct Svm:  # What every cluster's classifier shares.
    double c
    double nu
    double margin
    Py_ssize_t n_classes
    Py_ssize_t n_scores  # Rows of η: 1 for two classes, where class 0 always scores 0.
    Py_ssize_t width  # Entries of u.


cdef inline Svm svm_of(prior, Py_ssize_t n_classes, Py_ssize_t width) except *:
    cdef Py_ssize_t n_scores = 1 if n_classes == 2 else n_classes
    return Svm(prior.c, prior.nu, prior.margin, n_classes, n_scores, width)


cdef inline void set_class_scores(
    const Svm* svm, double* scores, const double* eta, const double* u
) noexcept nogil:
    """Every class's score for one row. With two classes, that of class 0 is held at 0."""
    cdef Py_ssize_t first_free = svm.n_classes - svm.n_scores
    scores[0] = 0
    dot_rows(scores + first_free, eta, svm.n_scores, u, svm.width)


cdef inline double best_rival(
    const Svm* svm, const double* scores, Py_ssize_t label, Py_ssize_t left_out
) noexcept nogil:
    """The top score but for one class, with the margin added to wrong classes: :eq:`isvm-hinge`."""
    cdef Py_ssize_t j
    cdef double raised
    cdef double best = -INFINITY
    for j in range(svm.n_classes):
        raised = scores[j] + svm.margin * (j != label)
        if j != left_out and raised > best:
            best = raised
    return best


cdef inline double hinge_loss_of(
    const Svm* svm, const double* scores, Py_ssize_t label
) noexcept nogil:
    """How far the label's score falls short of leading by the margin: :eq:`isvm-hinge`."""
    return best_rival(svm, scores, label, -1) - scores[label]


cdef inline double logit_loss_of(
    const Svm* svm, const double* scores, Py_ssize_t label
) noexcept nogil:
    """dpMNL's loss, the label's negative log-probability: :eq:`dpmnl-logit`."""
    cdef Py_ssize_t j
    cdef double log_total = scores[0]
    for j in range(1, svm.n_classes):
        log_total = log_add_exp(log_total, scores[j])
    return log_total - scores[label]


cdef struct BinaryProblem:
    double sign
    double margin


cdef inline BinaryProblem binary_problem_of(
    const Svm* svm, Py_ssize_t j, const double* scores, Py_ssize_t label
) noexcept nogil:
    """A row's sign and margin as the weights of class j see them: :eq:`isvm-one-class`."""
    cdef double rival = best_rival(svm, scores, label, j)
    if label == j:
        return BinaryProblem(1, rival)
    return BinaryProblem(-1, svm.margin - rival)


cdef inline double augmentation_law(const Svm* svm, double slack) noexcept nogil:
    """The parameter a of ω's conditional: :eq:`isvm-omega`."""
    return svm.c * fabs(slack)


cdef inline double draw_reciprocal_inverse_gaussian(double a, bitgen_t* rng) noexcept nogil:
    """One of the two roots that a χ² draw gives: :eq:`isvm-omega-draw`."""
    cdef double normal = random_standard_normal(rng)
    cdef double v = normal * normal
    cdef double w = a + v / 2 + sqrt(a * v + v * v / 4)
    if draw_uniform(rng) * (w + a) > w:
        w = a * a / w
    return fmax(w, 1e-12)


cdef inline void add_to_cluster_classifier_law(
    const Svm* svm, double* precision, double* natural_mean, const double* U,
    const BinaryProblem* problems, const double* omega, Py_ssize_t count, double* scratch,
) noexcept nogil:
    """Add these rows to Λ, which starts as I/ν², and to Λη̄, from 0: :eq:`isvm-eta`."""
    cdef Py_ssize_t i
    cdef Py_ssize_t width = svm.width
    cdef double c = svm.c
    cdef double* weights = scratch + count * width
    for i in range(count):
        weights[i] = c * c / omega[i]
    add_weighted_squares(precision, width, 1, weights, U, count, width, scratch)
    for i in range(count):
        weights[i] = problems[i].sign * (c + weights[i] * problems[i].margin)
    add_rows_weighted(natural_mean, U, count, weights, width)


cdef inline int set_classifier_from_members(
    const Svm* svm, double* eta, const double* U, const double* gram,
    const BinaryProblem* problems, const double* omega, Py_ssize_t count, const double* normals,
    double* G, double* root, double* gaps,
) except -1 nogil:
    """The draw that these normals make; the last three are scratch: :eq:`isvm-eta-members`."""
    cdef Py_ssize_t i, j
    cdef Py_ssize_t width = svm.width
    cdef double c = svm.c
    cdef double nu = svm.nu
    cdef double measured, imagined
    for j in range(width):
        eta[j] = nu * normals[j]
    dot_rows(gaps, U, count, eta, width)
    for i in range(count):
        measured = problems[i].sign * (problems[i].margin + omega[i] / c)
        imagined = gaps[i] + sqrt(omega[i]) / c * normals[width + i]
        gaps[i] = measured - imagined
        for j in range(i, count):
            G[i * count + j] = gram[i * count + j]
        G[i * count + i] += omega[i] / (c * nu) / (c * nu)
    cholesky(root, G, count)
    solve(gaps, root, count)
    add_rows_weighted(eta, U, count, gaps, width)
    return 0


cdef inline GammaLaw gate_variance_law(
    double n_cells, double squares, double shape, double rate
) noexcept nogil:
    """The conditional of 1/σ², given the residuals' sum of squares: :eq:`isvm-variance`."""
    return GammaLaw(shape + n_cells / 2, rate + squares / 2)


cdef inline BetaLaw concentration_auxiliary_law(double alpha, double n_rows) noexcept nogil:
    """The conditional of the auxiliary ξ that makes α conjugate: :eq:`isvm-alpha-auxiliary`."""
    return BetaLaw(alpha + 1, n_rows)


cdef struct GammaMixtureLaw:
    double shape
    double rate
    double log_odds


cdef inline GammaMixtureLaw concentration_law(
    double xi, double n_clusters, double n_rows, double A, double B
) noexcept nogil:
    """The conditional of α, given the auxiliary ξ: :eq:`isvm-alpha`."""
    cdef double shape = A + (n_clusters - 1)
    cdef double rate = B - log(xi)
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


cdef inline TwoPieceLaw newborn_score_law(const Svm* svm, double q) noexcept nogil:
    """The score of a cluster of one row: :eq:`isvm-new-weight`, :eq:`isvm-newborn-score`."""
    cdef double c = svm.c
    cdef double margin = svm.margin
    cdef double m = svm.nu * sqrt(q)
    cdef double log_g1 = log_ndtr(-margin / m)
    cdef double log_g2 = 2 * c * c * m * m - 2 * c * margin + log_ndtr(margin / m - 2 * c * m)
    return TwoPieceLaw(margin, 2 * c * m * m, m, log_g1, log_g2)


cdef inline double new_cluster_weight_of(const Svm* svm, double q) noexcept nogil:
    """ln g, the label's factor averaged over the prior of η: :eq:`isvm-new-weight`."""
    if q == 0:
        return -2 * svm.c * svm.margin
    cdef TwoPieceLaw law = newborn_score_law(svm, q)
    return log_add_exp(law.log_above, law.log_below)


cdef inline double draw_two_piece_normal(TwoPieceLaw law, bitgen_t* rng) noexcept nogil:
    cdef double mean = law.shift
    cdef double side = 1
    if draw_bernoulli(law.log_above - law.log_below, rng):
        mean = 0
        side = -1
    cdef double log_mass = log_ndtr(side * (law.cut - mean) / law.sd)
    return mean + side * law.sd * ndtri_exp(log_mass - random_standard_exponential(rng))


cdef inline void set_newborn_classifier(
    double* e, const double* u, Py_ssize_t width, double score
) noexcept nogil:
    """Move the prior draw e along u, until it gives this score: :eq:`isvm-newborn`."""
    cdef Py_ssize_t a
    cdef double q = short_dot(u, u, width)
    cdef double shortfall = score - short_dot(e, u, width)
    if q > 0:
        for a in range(width):
            e[a] += shortfall * u[a] / q


cdef inline double log_label_factor(const Svm* svm, double loss) noexcept nogil:
    return -2 * svm.c * loss


cdef inline double assignment_log_weight(
    const Svm* svm, double log_size, double log_gate, double loss
) noexcept nogil:
    """One option of z_i: :eq:`isvm-z`, :eq:`isvm-offers`, :eq:`isvm-collapsed-z`."""
    return log_size + log_gate + log_label_factor(svm, loss)


cdef struct Block:  # A set of rows, as the gate knows it once μ is integrated out.
    double count
    double* total
    double* predictive


cdef inline double collapsed_variance_of(
    const Gate* gate, const Py_ssize_t* sizes, const double* totals, Py_ssize_t n_clusters,
    double squares, GammaLaw prior,
) noexcept nogil:
    """The log-density of the gate's σ², up to a constant: :eq:`isvm-collapsed-variance`."""
    cdef Py_ssize_t j, k
    cdef double B, gap
    cdef double spread = 0, log_spread = 0
    cdef double shape = prior.shape
    cdef double between = 0
    for k in range(n_clusters):
        shape += (sizes[k] - 1) * gate.width / 2.0
        B = 0
        for j in range(gate.width):
            if gate.B[j] != B:  # Columns usually share it, and logarithms are dear.
                B = gate.B[j]
                spread = B + gate.variance / sizes[k]
                log_spread = log(spread)
            gap = totals[k * gate.width + j] / sizes[k] - gate.A[j]
            between -= (log_spread + gap * gap / spread) / 2
    return between - (shape + 1) * log(gate.variance) - (prior.rate + squares / 2) / gate.variance


cdef inline double allocation_law(
    const Gate* gate, const double* x, const Block* first, const Block* second, double label_odds
) noexcept nogil:
    """The log-odds that a row is dealt to the second half: :eq:`isvm-allocation`."""
    cdef double gate_odds = log_predictive_of(gate, x, second.predictive)
    gate_odds -= log_predictive_of(gate, x, first.predictive)
    return log(second.count / first.count) + gate_odds + label_odds


cdef inline double gate_ratio_of(
    const Gate* gate, const Block* first, const Block* second, double log_q, double alpha,
    double* joint_total,
) noexcept nogil:
    """ln R₁. `joint_total` is scratch: :eq:`isvm-gate-ratio`."""
    cdef Py_ssize_t j
    cdef double joint_count = first.count + second.count
    for j in range(gate.width):
        joint_total[j] = first.total[j] + second.total[j]
    cdef double seating = gammaln(first.count) + gammaln(second.count) - gammaln(joint_count)
    cdef double marginals = log_marginal_of(gate, first.count, first.total)
    marginals += log_marginal_of(gate, second.count, second.total)
    marginals -= log_marginal_of(gate, joint_count, joint_total)
    return log(alpha) + seating + marginals - log_q


cdef inline double label_ratio_of(
    const Svm* svm, const double* losses, Py_ssize_t n_candidates, double kept_loss
) noexcept nogil:
    """ln R₂, from a block's total loss under each candidate: :eq:`isvm-label-ratio`."""
    cdef Py_ssize_t m
    cdef double least = losses[0]
    cdef double total = 0
    for m in range(n_candidates):
        least = fmin(least, losses[m])
    for m in range(n_candidates):
        total += exp(log_label_factor(svm, losses[m] - least))
    return log(total / n_candidates) + log_label_factor(svm, least - kept_loss)


cdef inline double block_weight_of(
    const Svm* svm, const double* eta, double loss, const double* mean, const double* root
) noexcept nogil:
    """ln W, under the proposal with this mean and upper Cholesky factor: :eq:`isvm-block`."""
    cdef Py_ssize_t a, b
    cdef Py_ssize_t size = svm.n_scores * svm.width
    cdef double whitened
    cdef double log_prior = -size * log(svm.nu) - short_dot(eta, eta, size) / (2 * svm.nu ** 2)
    cdef double log_proposal = 0
    for a in range(size):
        whitened = 0
        for b in range(a, size):
            whitened += root[a * size + b] * (eta[b] - mean[b])
        log_proposal += log(root[a * size + a]) - whitened * whitened / 2
    return log_prior + log_label_factor(svm, loss) - log_proposal


cdef inline double informed_ratio_of(double log_gate_ratio, const double* weights) noexcept nogil:
    """ln R, from ln W of the two halves and of their union: :eq:`isvm-split-merge`."""
    return log_gate_ratio + weights[0] + weights[1] - weights[2]

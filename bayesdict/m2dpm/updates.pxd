# The one compiled home of each formula of M2DPM. updates.pyx wraps these for Python, and
# descent.pyx inlines the same bodies. Each is named after its twin in reference.py: NAME_of returns
# the twin's result, or one entry of it, and set_NAME writes it into an array.

from libc.math cimport INFINITY, fmax, fmin

from bayesdict.core.vectors cimport short_dot
from bayesdict.isvm._kernel.classifier cimport ClassifierLaw
from bayesdict.isvm.conditionals cimport (
    BinaryProblem,
    Svm,
    augmentation_law,
    hinge_loss_of,
    set_class_scores,
)
from bayesdict.isvm.families cimport MULTINOMIAL, Gate


cdef inline void set_cluster_centre(
    const Gate* gate, double* mu, double count, const double* total
) noexcept nogil:
    """:eq:`m2dpm-centre`"""
    cdef Py_ssize_t j
    if gate.kind == MULTINOMIAL:  # Its μ adds up to 1.
        count = 0
        for j in range(gate.width):
            count += total[j]
    for j in range(gate.width):
        mu[j] = total[j] / count


cdef inline double classifier_cost_of(
    const Svm* svm, const double* eta, const double* U, const Py_ssize_t* labels,
    Py_ssize_t count, double* scores,
) noexcept nogil:
    """`scores` is scratch space: :eq:`m2dpm-classifier-cost`."""
    cdef Py_ssize_t i
    cdef double squared_norm = short_dot(eta, eta, svm.n_scores * svm.width)
    cdef double losses = 0
    for i in range(count):
        set_class_scores(svm, scores, eta, U + i * svm.width)
        losses += hinge_loss_of(svm, scores, labels[i])
    return squared_norm / (2 * svm.nu ** 2) + 2 * svm.c * losses


cdef inline int set_reweighted_classifier(
    const Svm* svm, double* eta, ClassifierLaw law, const Py_ssize_t* labels,
    double smallest_omega, BinaryProblem* problems, double* omega,
) except -1 nogil:
    """`law` holds the cluster's rows, and the last two are scratch space: :eq:`m2dpm-reweight`."""
    cdef Py_ssize_t i
    cdef double y, slack
    for i in range(law.count):
        y = 2 * labels[i] - 1
        problems[i] = BinaryProblem(y, svm.margin)
        slack = svm.margin - y * short_dot(eta, law.U + i * svm.width, svm.width)
        omega[i] = fmax(augmentation_law(svm, slack), smallest_omega)
    return law.draw(eta, problems, omega, NULL)  # With no generator, a draw is the mean.


cdef inline void set_row_duals(
    const Svm* svm, double* out, const double* duals, const double* scores, double q,
    Py_ssize_t label,
) noexcept nogil:
    """:eq:`m2dpm-dual`"""
    cdef double C = 2 * svm.c * svm.nu ** 2
    cdef double* breakpoints = out  # The θ at which each class reaches its cap.
    cdef Py_ssize_t j, n_free
    cdef Py_ssize_t n_free_before = svm.n_classes + 1
    cdef double cap, total
    cdef double theta = -INFINITY
    for j in range(svm.n_classes):
        if j == label:
            breakpoints[j] = scores[j] + (q * C - q * duals[j])
        else:
            breakpoints[j] = scores[j] + (svm.margin - q * duals[j])
    while True:  # Each pass raises θ and caps more classes, until none is added.
        n_free = 0
        total = -q * C
        for j in range(svm.n_classes):
            if breakpoints[j] > theta:
                n_free += 1
                total += breakpoints[j]
        if n_free == 0 or n_free >= n_free_before:
            break
        theta = total / n_free
        n_free_before = n_free
    for j in range(svm.n_classes):
        cap = C if j == label else 0
        out[j] = cap + fmin(0, (theta - breakpoints[j]) / q)


cdef struct Newborn:
    double tau
    double cost


cdef inline Newborn newborn_of(const Svm* svm, double q, double penalty) noexcept nogil:
    """τ and Q(new), for q = u·u: :eq:`m2dpm-newborn`."""
    cdef double tau = 0
    if svm.n_classes > 2:
        q *= svm.n_classes / (svm.n_classes - 1.0)
    if q > 0:
        tau = fmin(2 * svm.c * svm.nu ** 2, svm.margin / q)
    cdef double loss = svm.margin - tau * q
    cdef double squared_norm = tau * tau * q
    return Newborn(tau, penalty + 2 * svm.c * loss + squared_norm / (2 * svm.nu ** 2))


cdef inline void set_newborn(
    const Svm* svm, double* eta, const double* u, Py_ssize_t label, double tau
) noexcept nogil:
    """η*: :eq:`m2dpm-newborn`."""
    cdef Py_ssize_t j, a
    cdef Py_ssize_t first_class = svm.n_classes - svm.n_scores  # Of two, class 0 has no weights.
    cdef double weight
    for j in range(svm.n_scores):
        weight = tau if first_class + j == label else -tau / (svm.n_classes - 1)
        for a in range(svm.width):
            eta[j * svm.width + a] = weight * u[a]


cdef inline double assignment_cost_of(
    const Svm* svm, double gate_weight, double divergence, double loss
) noexcept nogil:
    """Q(k): :eq:`m2dpm-assignment`."""
    return gate_weight * divergence + 2 * svm.c * loss

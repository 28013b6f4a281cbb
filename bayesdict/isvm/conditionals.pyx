"""The infinite SVM's conditionals, compiled.

Each function checks its arguments and calls the formula that the sweep also calls.
:mod:`bayesdict.isvm.reference` has the plain twins. ``scores`` has an entry for every class; with
two classes it is (0, η·u).
"""

import numpy as np

from bayesdict.core.checks import (
    as_floats,
    as_indices,
    as_positive,
    check_count,
    check_index,
    check_positive,
)
from bayesdict.core.distributions import (
    Bernoulli,
    Beta,
    Categorical,
    Dirichlet,
    Gamma,
    InverseGamma,
    MultivariateNormal,
    Normal,
)
from bayesdict.isvm.diagonal import NO_DIVERGENCE
from bayesdict.isvm.families import Family
from bayesdict.isvm.laws import (
    GammaMixture,
    NormalInverseGamma,
    ReciprocalInverseGaussian,
    TwoPieceNormal,
)
from bayesdict.isvm.model import Prior

from bayesdict.isvm._kernel.classifier cimport ClassifierLaw
from bayesdict.isvm._kernel.clusters cimport gate_of
from bayesdict.isvm._kernel.proposal cimport Proposal
from bayesdict.isvm.diagonal_gate cimport diagonal_mean_law
from bayesdict.isvm.families cimport (
    DIAGONAL,
    MULTINOMIAL,
    Gate,
    cluster_mean_law,
    energy,
    least_energy,
    log_base,
    log_marginal_of,
    log_predictive_of,
    predictive_size,
    set_natural_parameter,
    set_predictive,
)


def divergence(family: Family, x: np.ndarray, mu: np.ndarray) -> float:
    """The family's Bregman divergence D(x, μ), for a μ inside its range: :eq:`isvm-divergence`."""
    cdef const double[::1] row = as_floats("x", x, None)
    cdef Gate gate = gate_of(family, row.shape[0], 1)
    if gate.kind == DIAGONAL:
        raise ValueError(NO_DIVERGENCE)
    return _energy(&gate, row, mu) - least_energy(&gate, &row[0])


def cluster_mean(family: Family, count: int, total: np.ndarray, variance: float = 1.0) -> tuple:
    """Conditional of μ_k, given the count and the sum of its rows: :eq:`isvm-mu`."""
    total = as_floats("total", total, None)
    count = check_count("count", count, 0)
    cdef Gate gate = gate_of(family, len(total), check_positive("variance", variance))
    cdef const double[::1] sums = total
    if gate.kind == DIAGONAL:
        laws = [diagonal_mean_law(&gate.diagonal, j, count, &sums[0]) for j in range(len(family.A))]
        means = np.array([law["mean"] for law in laws])
        rates = np.array([law["rate"] for law in laws])
        return NormalInverseGamma(means, laws[0]["weight"], laws[0]["shape"], rates)
    laws = [cluster_mean_law(&gate, j, count, total[j]) for j in range(len(total))]
    first = np.array([law["first"] for law in laws])
    second = np.array([law["second"] for law in laws])
    if gate.kind == MULTINOMIAL:
        return Dirichlet(first)
    conjugate = (Normal, Gamma, Beta, InverseGamma)[<int> gate.kind]
    return conjugate(first, second)


def log_predictive(
    family: Family, x: np.ndarray, count: int, total: np.ndarray, variance: float = 1.0
) -> float:
    """ln p(x) given a cluster's rows, with μ integrated out: :eq:`isvm-predictive`."""
    cdef const double[::1] row = as_floats("x", x, None)
    cdef const double[::1] sums = as_floats("total", total, row.shape[0])
    cdef Gate gate = gate_of(family, row.shape[0], check_positive("variance", variance))
    cdef double[::1] predictive = np.empty(predictive_size(&gate))
    set_predictive(&gate, &predictive[0], check_count("count", count, 0), &sums[0])
    return log_predictive_of(&gate, &row[0], &predictive[0])


def log_marginal(family: Family, count: int, total: np.ndarray, variance: float = 1.0) -> float:
    """ln m(H), from the count and the sum of a block's rows: :eq:`isvm-marginal`."""
    cdef const double[::1] sums = as_floats("total", total, None)
    cdef Gate gate = gate_of(family, sums.shape[0], check_positive("variance", variance))
    return log_marginal_of(&gate, check_count("count", count, 0), &sums[0])


def hinge_loss(scores: np.ndarray, label: int, margin: float) -> float:
    """How far the label's score falls short of leading by the margin: :eq:`isvm-hinge`."""
    cdef const double[::1] f = as_floats("scores", scores, None)
    cdef Svm svm = Svm(0, 0, check_positive("margin", margin), f.shape[0], 0, 0)
    return hinge_loss_of(&svm, &f[0], check_index("label", label, f.shape[0]))


def binary_problem(j: int, scores: np.ndarray, label: int, margin: float) -> tuple[float, float]:
    """A row's sign and margin as the weights of class j see them: :eq:`isvm-one-class`."""
    cdef const double[::1] f = as_floats("scores", scores, None)
    cdef Svm svm = Svm(0, 0, check_positive("margin", margin), f.shape[0], 0, 0)
    j = check_index("j", j, f.shape[0])
    label = check_index("label", label, f.shape[0])
    cdef BinaryProblem problem = binary_problem_of(&svm, j, &f[0], label)
    return problem.sign, problem.margin


def augmentation(slack: float, prior: Prior) -> ReciprocalInverseGaussian:
    """Conditional of ω_i, given the row's slack ζ_i: :eq:`isvm-omega`."""
    cdef Svm svm = svm_of(prior, 2, 0)
    return ReciprocalInverseGaussian(augmentation_law(&svm, slack))


def cluster_classifier(
    U: np.ndarray, signs: np.ndarray, margins: np.ndarray, omega: np.ndarray, prior: Prior
) -> MultivariateNormal:
    """Conditional of η_k, or of one class's part of it: :eq:`isvm-eta`.

    ``U`` holds the cluster's rows. With two classes, ``signs`` is y and every margin is ℓ.
    """
    cdef const double[:, ::1] rows = _rows(U)
    cdef const double[::1] omegas = as_positive("omega", omega, len(rows))
    cdef const double[:, ::1] problems = _binary_problems(signs, margins, len(rows))
    cdef ClassifierLaw law = ClassifierLaw(prior, rows.shape[1], len(rows), 0)
    law.set_rows(&rows[0, 0], len(rows))
    law.condition_on(<const BinaryProblem*> &problems[0, 0], &omegas[0])
    return _multivariate_normal(law.mean, law.matrix)


def classifier_from_members(
    U: np.ndarray, signs: np.ndarray, margins: np.ndarray, omega: np.ndarray, prior: Prior,
    normals: np.ndarray,
) -> np.ndarray:
    """A draw from :func:`cluster_classifier`, cheap for few rows: :eq:`isvm-eta-members`.

    ``normals`` holds standard normal draws: one for each column of ``U``, then one for each row.
    With zeros, the result is the mean.
    """
    cdef const double[:, ::1] rows = _rows(U)
    n = check_count("The rows of U", len(rows), 1)
    width = rows.shape[1]
    cdef const double[::1] omegas = as_positive("omega", omega, n)
    cdef const double[:, ::1] problems = _binary_problems(signs, margins, n)
    cdef double[::1] eta = np.empty(width)
    cdef ClassifierLaw law = ClassifierLaw(prior, width, n, n)
    law.normals = as_floats("normals", normals, width + n).copy()
    law.set_rows(&rows[0, 0], n)
    law.from_members(&eta[0], <const BinaryProblem*> &problems[0, 0], &omegas[0])
    return eta.base


def gate_variance(residuals: np.ndarray, prior: Prior) -> InverseGamma:
    """Conditional of σ², given each row less its cluster's mean: :eq:`isvm-variance`."""
    residuals = as_floats("residuals", residuals, None, None)
    shape, rate = prior.learned("variance")
    squares = np.vdot(residuals, residuals)
    return InverseGamma(**gate_variance_law(residuals.size, squares, shape, rate))


def concentration_auxiliary(alpha: float, n_rows: int) -> Beta:
    """Conditional of the auxiliary ξ that makes α conjugate: :eq:`isvm-alpha-auxiliary`."""
    check_positive("alpha", alpha)
    check_count("n_rows", n_rows, 1)
    return Beta(**concentration_auxiliary_law(alpha, n_rows))


def concentration(t: float, n_clusters: int, n_rows: int, prior: Prior) -> GammaMixture:
    """Conditional of α, given the auxiliary ξ, here ``t``: :eq:`isvm-alpha`."""
    if not 0 < t <= 1:
        raise ValueError(f"t must be above 0 and at most 1; got {t!r}.")
    check_count("n_clusters", n_clusters, 1)
    check_count("n_rows", n_rows, n_clusters)
    A, B = prior.learned("alpha")
    return GammaMixture(**concentration_law(t, n_clusters, n_rows, A, B))


def new_cluster_weight(q: float, prior: Prior) -> float:
    """ln g, the label's factor averaged over the prior of η, for q = u·u: :eq:`isvm-new-weight`."""
    cdef Svm svm = svm_of(prior, 2, 0)
    if q != 0:
        check_positive("q", q)
    return new_cluster_weight_of(&svm, q)


def newborn_score(q: float, prior: Prior) -> TwoPieceNormal:
    """Conditional of y η·u in a cluster of one row, for q = u·u > 0: :eq:`isvm-newborn-score`."""
    cdef Svm svm = svm_of(prior, 2, 0)
    cdef TwoPieceLaw law = newborn_score_law(&svm, check_positive("q", q))
    return TwoPieceNormal(law.cut, law.shift, law.sd, law.log_above - law.log_below)


def newborn_classifier(scores: np.ndarray, u: np.ndarray, e: np.ndarray) -> np.ndarray:
    """The prior draws ``e``, moved along u until they give these scores: :eq:`isvm-newborn`.

    ``e`` is shaped like one cluster's η, and ``scores`` has an entry for each of its rows.
    """
    cdef const double[::1] row = as_floats("u", u, None)
    result = as_floats("e", e, None, row.shape[0]).copy()
    cdef double[:, ::1] eta = result
    cdef Py_ssize_t j
    for j, score in enumerate(as_floats("scores", scores, len(result))):
        set_newborn_classifier(&eta[j, 0], &row[0], row.shape[0], score)
    return result


def assignment(
    x: np.ndarray, u: np.ndarray, label: int, sizes: np.ndarray, mu: np.ndarray, eta: np.ndarray,
    alpha: float, variance: float, prior: Prior, offers: np.ndarray | None = None,
) -> Categorical:
    """Conditional of z_i, with ω integrated out: :eq:`isvm-z`, :eq:`isvm-offers`.

    ``sizes``, ``mu`` and ``eta`` describe the K clusters without row i. Option K is a new cluster.
    With more than two classes, pass M rows of scores as ``offers``; they are options K and up.
    """
    cdef const double[::1] row = as_floats("x", x, None)
    cdef Gate gate = gate_of(prior.family, len(row), check_positive("variance", variance))
    sizes = as_positive("sizes", sizes, None)
    means = as_floats("mu", mu, len(sizes), len(row))
    base = log_base(&gate, &row[0])
    log_gates = [base - _energy(&gate, row, mean) / variance for mean in means]
    return _assignment(row, u, label, sizes, log_gates, eta, alpha, variance, prior, offers)


def collapsed_assignment(
    x: np.ndarray, u: np.ndarray, label: int, sizes: np.ndarray, totals: np.ndarray,
    eta: np.ndarray, alpha: float, variance: float, prior: Prior, offers: np.ndarray | None = None,
) -> Categorical:
    """Conditional of z_i, with μ integrated out too: :eq:`isvm-collapsed-z`.

    It is :func:`assignment`, with the sum of each cluster's other rows in place of its μ.
    """
    x = as_floats("x", x, None)
    sizes = as_positive("sizes", sizes, None)
    totals = as_floats("totals", totals, len(sizes), len(x))
    log_gates = [
        log_predictive(prior.family, x, int(count), total, variance)
        for count, total in zip(sizes, totals)
    ]
    return _assignment(x, u, label, sizes, log_gates, eta, alpha, variance, prior, offers)


def collapsed_variance(
    variance: float, sizes: np.ndarray, totals: np.ndarray, squares: float, prior: Prior
) -> float:
    """The log-density of σ² with μ integrated out, less a constant: :eq:`isvm-collapsed-variance`.

    ``squares`` is the sum of the rows' squared distances from their clusters' averages.
    """
    shape, rate = prior.learned("variance")
    cdef const Py_ssize_t[::1] counts = as_positive("sizes", sizes, None).astype(np.intp)
    cdef const double[:, ::1] sums = as_floats("totals", totals, len(counts), None)
    cdef Gate gate = gate_of(prior.family, sums.shape[1], check_positive("variance", variance))
    return collapsed_variance_of(
        &gate, &counts[0], &sums[0, 0], len(counts), squares, GammaLaw(shape, rate)
    )


def allocation(
    x: np.ndarray, sizes: np.ndarray, totals: np.ndarray, losses: np.ndarray, variance: float,
    prior: Prior,
) -> Bernoulli:
    """Whether a split deals the row ``x`` to its second half: :eq:`isvm-allocation`.

    ``sizes`` and ``totals`` describe the two halves so far. ``losses`` holds the row's loss in
    each, and is 0 in the cheap move.
    """
    cdef const double[::1] row = as_floats("x", x, None)
    cdef Gate gate = gate_of(prior.family, len(row), check_positive("variance", variance))
    cdef Svm svm = svm_of(prior, 2, 0)
    cdef double[:, ::1] sums = as_floats("totals", totals, 2, len(row)).copy()
    cdef double[:, ::1] predictives = np.empty((2, predictive_size(&gate)))
    cdef Block halves[2]
    cdef Py_ssize_t side
    for side, count in enumerate(as_positive("sizes", sizes, 2)):
        halves[side] = Block(count, &sums[side, 0], &predictives[side, 0])
        set_predictive(&gate, &predictives[side, 0], count, &sums[side, 0])
    losses = as_floats("losses", losses, 2)
    label_odds = log_label_factor(&svm, losses[1] - losses[0])
    return Bernoulli(allocation_law(&gate, &row[0], &halves[0], &halves[1], label_odds))


def gate_ratio(
    family: Family, sizes: np.ndarray, totals: np.ndarray, log_q: float, alpha: float,
    variance: float = 1.0,
) -> float:
    """ln R₁, for two halves that were dealt with the chance Q: :eq:`isvm-gate-ratio`."""
    sizes = as_positive("sizes", sizes, 2)
    cdef double[:, ::1] sums = as_floats("totals", totals, 2, None).copy()
    cdef Gate gate = gate_of(family, sums.shape[1], check_positive("variance", variance))
    cdef double[::1] scratch = np.empty(gate.width)
    cdef Block first = Block(sizes[0], &sums[0, 0], NULL)
    cdef Block second = Block(sizes[1], &sums[1, 0], NULL)
    return gate_ratio_of(&gate, &first, &second, log_q, check_positive("alpha", alpha), &scratch[0])


def label_ratio(losses: np.ndarray, kept_loss: float, prior: Prior) -> float:
    """ln R₂, from the smaller half's total loss under each candidate: :eq:`isvm-label-ratio`.

    ``kept_loss`` is its loss under the classifier that the larger half keeps.
    """
    cdef const double[::1] totals = as_floats("losses", losses, None)
    cdef Svm svm = svm_of(prior, 2, 0)
    check_count("The number of candidates", len(totals), 1)
    return label_ratio_of(&svm, &totals[0], len(totals), kept_loss)


def block_weight(
    eta: np.ndarray, loss: float, mean: np.ndarray, precision: np.ndarray, prior: Prior
) -> float:
    """ln W of a block with this flattened η and total loss: :eq:`isvm-block`.

    ``mean`` and ``precision`` are those of the block's :func:`classifier_proposal`.
    """
    cdef const double[::1] weights = as_floats("eta", eta, None)
    size = check_count("The entries of eta", len(weights), 1)
    cdef const double[::1] centre = as_floats("mean", mean, size)
    cdef const double[:, ::1] matrix = as_floats("precision", precision, size, size)
    cdef double[::1] root = np.empty(size * size)
    cdef Svm svm = svm_of(prior, 2, size)
    cholesky(&root[0], &matrix[0, 0], size)
    return block_weight_of(&svm, &weights[0], loss, &centre[0], &root[0])


def informed_ratio(log_gate_ratio: float, log_weights: np.ndarray) -> float:
    """ln R, from ln R₁ and ln W of the two halves and of their union: :eq:`isvm-split-merge`."""
    cdef const double[::1] weights = as_floats("log_weights", log_weights, 3)
    return informed_ratio_of(log_gate_ratio, &weights[0])


def classifier_proposal(
    U: np.ndarray, labels: np.ndarray, n_classes: int, prior: Prior
) -> MultivariateNormal:
    """A Gaussian near the posterior of a cluster's flattened η: :eq:`isvm-proposal`.

    The informed move proposes from it. ``U`` and ``labels`` are the cluster's rows.
    """
    cdef const double[:, ::1] rows = _rows(U)
    n = check_count("The rows of U", len(rows), 1)
    check_count("n_classes", n_classes, 2)
    cdef const Py_ssize_t[::1] classes = as_indices("labels", labels, n, n_classes)
    cdef Proposal proposal = Proposal(prior, n_classes, rows.shape[1], n)
    proposal.fit(&rows[0, 0], &classes[0], n)
    return _multivariate_normal(proposal.mean, proposal.precision)


cdef _assignment(x, u, label, sizes, log_gates, eta, alpha, variance, prior, offers):
    """The options of z_i, given the row's log-density in each cluster."""
    cdef const double[::1] features = as_floats("u", u, None)
    n_classes = 2
    if offers is not None:
        offers = as_floats("offers", offers, None, None)
        n_classes = check_count("The columns of offers", offers.shape[1], 3)
    cdef Svm svm = svm_of(prior, n_classes, len(features))
    cdef const double[:, :, ::1] weights = as_floats(
        "eta", eta, len(sizes), svm.n_scores, svm.width
    )
    cdef double[::1] scores = np.empty(n_classes)
    cdef Py_ssize_t k
    cdef Py_ssize_t y = check_index("label", label, n_classes)
    log_alpha = log(check_positive("alpha", alpha))

    options = []
    for k in range(len(sizes)):
        set_class_scores(&svm, &scores[0], &weights[k, 0, 0], &features[0])
        loss = hinge_loss_of(&svm, &scores[0], y)
        options.append(assignment_log_weight(&svm, log(sizes[k]), log_gates[k], loss))
    log_gate = log_predictive(prior.family, x, 0, np.zeros(len(x)), variance)
    if offers is None:
        q = np.dot(features, features)
        options.append(log_alpha + log_gate + new_cluster_weight_of(&svm, q))
    else:
        log_share = log_alpha - log(len(offers))
        for offer in offers:
            loss = hinge_loss(offer, y, svm.margin)
            options.append(assignment_log_weight(&svm, log_share, log_gate, loss))
    return Categorical(np.array(options))


cdef _rows(U):
    U = as_floats("U", U, None, None)
    check_count("The columns of U", U.shape[1], 1)
    return U


cdef _binary_problems(signs, margins, n):
    return np.column_stack([as_floats("signs", signs, n), as_floats("margins", margins, n)])


cdef double _energy(const Gate* gate, const double[::1] x, mu) except? -1:
    cdef const double[::1] mean = as_floats("mu", mu, gate.width)
    cdef double[::1] theta = np.empty(gate.width)
    cdef double log_normaliser = set_natural_parameter(gate, &mean[0], &theta[0])
    return energy(gate, &x[0], &theta[0], log_normaliser)


cdef _multivariate_normal(mean, flat):
    upper = np.reshape(flat, (len(mean), len(mean)))
    return MultivariateNormal(np.array(mean), np.triu(upper) + np.triu(upper, 1).T)

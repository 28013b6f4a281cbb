"""The infinite SVM's conditionals and Gibbs sweep in plain NumPy: the version to read.

:mod:`bayesdict.isvm.conditionals` has the same functions, compiled.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, log_ndtr, logsumexp, softmax

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.distributions import (
    Bernoulli,
    Beta,
    Categorical,
    InverseGamma,
    MultivariateNormal,
    Normal,
)
from bayesdict.core.noise import Noise
from bayesdict.isvm.families import Family, MeanLaw
from bayesdict.isvm.laws import GammaMixture, ReciprocalInverseGaussian, TwoPieceNormal
from bayesdict.isvm.model import (
    HALVINGS,
    N_OFFERS,
    NEWTON_STEPS,
    NEWTON_TOLERANCE,
    Data,
    Prior,
    State,
    class_scores,
)
from bayesdict.isvm.wide import Span, most_members


def divergence(family: Family, x: Floats, mu: Floats) -> float:
    """The family's Bregman divergence D(x, μ): :eq:`isvm-divergence`."""
    return float(family.divergence(x, mu))


def cluster_mean(family: Family, count: int, total: Floats, variance: float = 1.0) -> MeanLaw:
    """Conditional of μ_k, given the count and the sum of its rows: :eq:`isvm-mu`."""
    return family.posterior(count, total, variance)


def log_predictive(
    family: Family, x: Floats, count: int, total: Floats, variance: float = 1.0
) -> float:
    """ln p(x) given a cluster's rows, with μ integrated out: :eq:`isvm-predictive`."""
    return family.log_predictive(x, count, total, variance)


def hinge_loss(scores: Floats, label: int, margin: float) -> float:
    """How far the label's score falls short of leading by the margin: :eq:`isvm-hinge`."""
    is_wrong = np.arange(len(scores)) != label
    return float(np.max(scores + margin * is_wrong) - scores[label])


def binary_problem(j: int, scores: Floats, label: int, margin: float) -> tuple[float, float]:
    """A row's sign and margin as the weights of class j see them: :eq:`isvm-one-class`."""
    is_wrong = np.arange(len(scores)) != label
    rival = np.delete(scores + margin * is_wrong, j).max()
    if label == j:
        return 1.0, rival
    return -1.0, margin - rival


def augmentation(slack: float, prior: Prior) -> ReciprocalInverseGaussian:
    """Conditional of ω_i, given the row's slack ζ_i: :eq:`isvm-omega`."""
    return ReciprocalInverseGaussian(prior.c * abs(slack))


def cluster_classifier(
    U: Floats, signs: Floats, margins: Floats, omega: Floats, prior: Prior
) -> MultivariateNormal:
    """Conditional of η_k, given its cluster's rows: :eq:`isvm-eta`."""
    c = prior.c
    precision = np.eye(U.shape[1]) / prior.nu**2 + c**2 * (U.T / omega) @ U
    natural_mean = c * (signs * (1 + c * margins / omega)) @ U
    mean = np.linalg.solve(precision, natural_mean).astype(float)
    return MultivariateNormal(mean, precision)


def classifier_from_members(
    U: Floats, signs: Floats, margins: Floats, omega: Floats, prior: Prior, normals: Floats
) -> Floats:
    """A draw from :func:`cluster_classifier`, cheap for few rows: :eq:`isvm-eta-members`."""
    width = U.shape[1]
    measured = signs * (margins + omega / prior.c)
    variances = omega / prior.c**2
    e = prior.nu * normals[:width]
    imagined = U @ e + np.sqrt(variances) * normals[width:]
    G = U @ U.T + np.diag(variances / prior.nu**2)
    return e + U.T @ np.linalg.solve(G, measured - imagined)


def gate_variance(residuals: Floats, prior: Prior) -> InverseGamma:
    """Conditional of σ², given each row less its cluster's mean: :eq:`isvm-variance`."""
    shape, rate = prior.learned("variance")
    return InverseGamma(shape + residuals.size / 2, rate + np.sum(residuals**2) / 2)


def concentration_auxiliary(alpha: float, n_rows: int) -> Beta:
    """Conditional of the auxiliary ξ that makes α conjugate: :eq:`isvm-alpha-auxiliary`."""
    return Beta(alpha + 1, n_rows)


def concentration(t: float, n_clusters: int, n_rows: int, prior: Prior) -> GammaMixture:
    """Conditional of α, given the auxiliary ξ, here ``t``: :eq:`isvm-alpha`."""
    A, B = prior.learned("alpha")
    shape = A + (n_clusters - 1)
    rate = B - np.log(t)
    return GammaMixture(shape, rate, np.log(shape / (n_rows * rate)))


def new_cluster_weight(q: float, prior: Prior) -> float:
    """ln g, the label's factor averaged over the prior of η, for q = u·u: :eq:`isvm-new-weight`."""
    if q == 0:
        return -2 * prior.c * prior.margin
    return float(np.logaddexp(*_log_pieces(q, prior)))


def newborn_score(q: float, prior: Prior) -> TwoPieceNormal:
    """Conditional of y η·u in a cluster of one row, for q = u·u > 0: :eq:`isvm-newborn-score`."""
    m = prior.nu * np.sqrt(q)
    log_g1, log_g2 = _log_pieces(q, prior)
    return TwoPieceNormal(prior.margin, 2 * prior.c * m**2, m, log_g1 - log_g2)


def _log_pieces(q: float, prior: Prior) -> tuple[float, float]:
    c = prior.c
    margin = prior.margin
    m = prior.nu * np.sqrt(q)
    log_g1 = log_ndtr(-margin / m)
    log_g2 = 2 * c**2 * m**2 - 2 * c * margin + log_ndtr(margin / m - 2 * c * m)
    return log_g1, log_g2


def newborn_classifier(scores: Floats, u: Floats, e: Floats) -> Floats:
    """The prior draws ``e``, moved along u until they give these scores: :eq:`isvm-newborn`."""
    if not u.any():
        return e
    return e + np.outer(scores - e @ u, u) / (u @ u)


def assignment(
    x: Floats,
    u: Floats,
    label: int,
    sizes: Integers,
    mu: Floats,
    eta: Floats,
    alpha: float,
    variance: float,
    prior: Prior,
    offers: Floats | None = None,
) -> Categorical:
    """Conditional of z_i, with ω integrated out: :eq:`isvm-z`, :eq:`isvm-offers`."""
    losses = [hinge_loss(class_scores(u, eta_k), label, prior.margin) for eta_k in eta]
    gates = prior.family.log_likelihood(x[None], mu, variance)[0]
    existing = np.log(sizes) + gates - 2 * prior.c * np.array(losses)
    birth = np.log(alpha) + log_predictive(prior.family, x, 0, 0 * x, variance)
    if offers is None:
        log_g = new_cluster_weight(np.sum(u**2), prior)
        return Categorical(np.append(existing, birth + log_g))
    losses = [hinge_loss(scores, label, prior.margin) for scores in offers]
    offered = birth - np.log(len(offers)) - 2 * prior.c * np.array(losses)
    return Categorical(np.append(existing, offered))


def classifier_proposal(
    U: Floats, labels: Integers, n_classes: int, prior: Prior
) -> MultivariateNormal:
    """A Gaussian near the posterior of a cluster's flattened η: :eq:`isvm-proposal`."""
    width = U.shape[1]
    c = prior.c
    tau = len(U) ** -0.25
    own = labels[:, None] == np.arange(n_classes)
    free = slice(1 if n_classes == 2 else 0, None)

    def raised_scores(eta: Floats) -> Floats:
        return class_scores(U, eta.reshape(-1, width)) + prior.margin * ~own

    def cost(eta: Floats) -> float:
        raised = raised_scores(eta)
        smoothed_losses = tau * logsumexp(raised / tau, axis=1) - raised[own]
        return eta @ eta / (2 * prior.nu**2) + 2 * c * smoothed_losses.sum()

    eta = np.zeros(own[0, free].size * width)
    for _ in range(NEWTON_STEPS):
        P = softmax(raised_scores(eta) / tau, axis=1)[:, free]
        gradient = eta / prior.nu**2 + 2 * c * ((P - own[:, free]).T @ U).ravel()
        spread = P[:, :, None] * (np.eye(P.shape[1]) - P[:, None, :])
        curvature = np.einsum("ijl,ia,ib->jalb", spread, U, U).reshape(len(eta), -1)
        precision = np.eye(len(eta)) / prior.nu**2 + 2 * c / tau * curvature
        step = np.linalg.solve(precision, gradient).astype(float)
        if gradient @ step < NEWTON_TOLERANCE:
            break
        for _ in range(HALVINGS):
            if cost(eta - step) <= cost(eta) - gradient @ step / 4:
                break
            step /= 2
        eta = eta - step
    return MultivariateNormal(eta, precision)


def sweep(
    state: State,
    data: Data,
    prior: Prior,
    noise: Noise,
    reassign: bool = True,
    n_split_merge: int = 0,
) -> int:
    """Draw every unknown once, in place, in the order of :eq:`isvm-scan`.

    Returns how many of the ``n_split_merge`` proposals were accepted.
    """
    rng = noise.stream(0)
    n = len(data.X)
    for k in range(len(state.mu)):
        state.mu[k] = _draw_mean(data.X[state.z == k], state, prior, rng)
    _draw_classifiers(state, data, prior, rng)
    if prior.variance:
        state.variance = gate_variance(data.X - state.mu[state.z], prior).draw(rng)
    if prior.alpha:
        t = concentration_auxiliary(state.alpha, n).draw(rng)
        state.alpha = concentration(t, len(state.mu), n, prior).draw(rng)
    if reassign:
        for i in range(n):
            _reassign(state, data, prior, i, rng)
    if n < 2:
        return 0
    return sum(_split_or_merge(state, data, prior, rng) for _ in range(n_split_merge))


def _draw_mean(rows: Floats, state: State, prior: Prior, rng: Generator) -> Floats:
    return cluster_mean(prior.family, len(rows), rows.sum(axis=0), state.variance).draw(rng)


def _draw_classifiers(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    few = most_members(data.U, prior.c, prior.nu)
    for k, eta in enumerate(state.eta):
        U = data.U[state.z == k]
        labels = data.labels[state.z == k]
        signs, margins, omega = np.empty((3, len(U)))
        for row in range(len(eta)):
            j = row if len(eta) > 1 else 1
            for i, scores in enumerate(class_scores(U, eta)):
                signs[i], margins[i] = binary_problem(j, scores, labels[i], prior.margin)
                slack = margins[i] - signs[i] * scores[j]
                omega[i] = augmentation(slack, prior).draw(rng)
            if len(U) <= few:
                normals = rng.standard_normal(sum(U.shape))
                eta[row] = classifier_from_members(U, signs, margins, omega, prior, normals)
            else:
                eta[row] = cluster_classifier(U, signs, margins, omega, prior).draw(rng)


def _reassign(state: State, data: Data, prior: Prior, i: int, rng: Generator) -> None:
    x = data.X[i]
    u = data.U[i]
    label = data.labels[i]
    old = state.z[i]
    offers = None
    if data.n_classes > 2:
        offers = prior.nu * np.sqrt(u @ u) * rng.standard_normal((N_OFFERS, data.n_classes))
    state.z[i] = -1
    if state.sizes[old] == 0:
        if offers is not None:
            offers[0] = state.eta[old] @ u
        state.remove(old)
    clusters = state.sizes, state.mu, state.eta, state.alpha, state.variance
    choice = assignment(x, u, label, *clusters, prior, offers).draw(rng)
    K = len(state.mu)
    if choice >= K:
        mu = _draw_mean(x[None], state, prior, rng)
        if offers is not None:
            scores = offers[choice - K]
        else:
            t = newborn_score(u @ u, prior).draw(rng) if u.any() else 0
            scores = np.array([(2 * label - 1) * t])
        e = prior.nu * rng.standard_normal(state.eta.shape[1:])
        choice = state.add(mu, newborn_classifier(scores, u, e))
    state.z[i] = choice


def _split_or_merge(state: State, data: Data, prior: Prior, rng: Generator) -> bool:
    """One Metropolis–Hastings move: :eq:`isvm-split-merge`."""
    z = state.z
    n = len(z)
    i = int(rng.random() * n)
    j = (i + 1 + int(rng.random() * (n - 1))) % n
    others = np.setdiff1d(np.flatnonzero((z == z[i]) | (z == z[j])), [i, j])
    rows = np.concatenate([[i, j], rng.permutation(others)])
    k_i = z[i]
    k_j = z[j]
    splitting = k_i == k_j

    halves, log_q = _allocate(rows, None if splitting else z[rows] == k_j, state, data, prior, rng)
    # The classifiers that exist are weighed as they are, and the others are proposed.
    known = (None, None, state.eta[k_i]) if splitting else (state.eta[k_i], state.eta[k_j], None)
    (w_i, eta_i), (w_j, eta_j), (w_both, eta_both) = (
        _weigh(block, eta, state, data, prior, rng)
        for block, eta in zip([*halves, rows], known, strict=True)
    )
    log_ratio = np.log(state.alpha) + w_i + w_j - w_both - log_q
    if not -rng.standard_exponential() < (log_ratio if splitting else -log_ratio):
        return False
    if splitting:
        state.mu[k_i], state.eta[k_i] = _draw_mean(data.X[halves[0]], state, prior, rng), eta_i
        z[halves[1]] = state.add(_draw_mean(data.X[halves[1]], state, prior, rng), eta_j)
    else:
        state.mu[k_i], state.eta[k_i] = _draw_mean(data.X[rows], state, prior, rng), eta_both
        z[rows] = k_i
        state.remove(k_j)
    return True


def _allocate(
    rows: Integers, forced: Flags | None, state: State, data: Data, prior: Prior, rng: Generator
) -> tuple[list[Integers], float]:
    """Deal the rows to two halves, or follow a ``forced`` deal: :eq:`isvm-allocation`."""
    halves = [[rows[0]], [rows[1]]]
    log_q = 0.0
    for dealt, i in enumerate(rows[2:], start=2):
        if dealt.bit_count() == 1:
            guesses = [_guess(np.array(half), data, prior) for half in halves]
        log_weights = np.empty(2)
        for side, half in enumerate(halves):
            total = data.X[half].sum(axis=0)
            scores = class_scores(data.U[i], guesses[side])
            log_weights[side] = (
                np.log(len(half))
                + log_predictive(prior.family, data.X[i], len(half), total, state.variance)
                - 2 * prior.c * hinge_loss(scores, data.labels[i], prior.margin)
            )
        coin = Bernoulli(log_weights[1] - log_weights[0])
        side = int(coin.draw(rng) if forced is None else forced[dealt])
        halves[side].append(i)
        log_q += coin.logpdf(side)
    return [np.array(half) for half in halves], log_q


def _weigh(
    rows: Integers, eta: Floats | None, state: State, data: Data, prior: Prior, rng: Generator
) -> tuple[float, Floats]:
    """A block's factor in the target over the proposal density of its η: :eq:`isvm-block`."""
    span, proposal = _proposal(rows, data, prior)
    X = data.X[rows]
    if eta is None:
        drawn = proposal.draw(rng).reshape(data.n_scores, -1)
        eta = span.weights(drawn, prior.nu * rng.standard_normal((len(drawn), span.n_left_out)))
    inside = span.inside(eta).ravel()  # Outside the span the proposal is the prior, and cancels.
    weight = gammaln(len(X)) + Normal(0, prior.nu**-2).logpdf(inside) - proposal.logpdf(inside)
    for seen, i in enumerate(rows):
        weight += log_predictive(prior.family, X[seen], seen, X[:seen].sum(axis=0), state.variance)
        loss = hinge_loss(class_scores(data.U[i], eta), data.labels[i], prior.margin)
        weight -= 2 * prior.c * loss
    return weight, eta


def _proposal(rows: Integers, data: Data, prior: Prior) -> tuple[Span, MultivariateNormal]:
    """A block's span, and the proposal for its weights' coordinates there: :eq:`isvm-span`."""
    span = Span(data.U[rows], data.n_scores)
    return span, classifier_proposal(span.rows, data.labels[rows], data.n_classes, prior)


def _guess(rows: Integers, data: Data, prior: Prior) -> Floats:
    span, proposal = _proposal(rows, data, prior)
    return span.weights(proposal.mean.reshape(data.n_scores, -1))

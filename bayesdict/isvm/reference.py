"""The infinite SVM's conditionals and Gibbs sweep in plain NumPy: the version to read.

:mod:`bayesdict.isvm.conditionals` has the same functions, compiled.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, log_ndtr, logsumexp, softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_choice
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
    N_CANDIDATES,
    N_OFFERS,
    NEWTON_STEPS,
    NEWTON_TOLERANCE,
    ROWS_DEALT,
    SCHEMES,
    SLICE_WIDTH,
    Data,
    Prior,
    State,
    class_scores,
)
from bayesdict.isvm.wide import most_members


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


def log_marginal(family: Family, count: int, total: Floats, variance: float = 1.0) -> float:
    """ln m(H), from the count and the sum of a block's rows: :eq:`isvm-marginal`."""
    return family.log_marginal(count, total, variance)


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
    losses = np.array([hinge_loss(class_scores(u, eta_k), label, prior.margin) for eta_k in eta])
    log_gates = prior.family.log_likelihood(x[None], mu, variance)[0]
    existing = np.log(sizes) + log_gates - 2 * prior.c * losses
    birth = np.log(alpha) + log_predictive(prior.family, x, 0, 0 * x, variance)
    if offers is None:  # The weight of a new cluster adds ln g.
        return Categorical(np.append(existing, birth + new_cluster_weight(np.sum(u**2), prior)))
    losses = np.array([hinge_loss(scores, label, prior.margin) for scores in offers])
    offered = birth - np.log(len(offers)) - 2 * prior.c * losses
    return Categorical(np.append(existing, offered))


def collapsed_assignment(
    x: Floats,
    u: Floats,
    label: int,
    sizes: Integers,
    totals: Floats,
    eta: Floats,
    alpha: float,
    variance: float,
    prior: Prior,
    offers: Floats | None = None,
) -> Categorical:
    """Conditional of z_i, with μ integrated out too: :eq:`isvm-collapsed-z`."""
    log_weights = []
    for count, total, eta_k in zip(sizes, totals, eta, strict=True):
        log_gate = log_predictive(prior.family, x, count, total, variance)
        loss = hinge_loss(class_scores(u, eta_k), label, prior.margin)
        log_weights.append(np.log(count) + log_gate - 2 * prior.c * loss)
    birth = np.log(alpha) + log_predictive(prior.family, x, 0, 0 * x, variance)
    if offers is None:
        log_weights.append(birth + new_cluster_weight(np.sum(u**2), prior))
    else:
        for scores in offers:
            loss = hinge_loss(scores, label, prior.margin)
            log_weights.append(birth - np.log(len(offers)) - 2 * prior.c * loss)
    return Categorical(np.array(log_weights))


def collapsed_variance(
    variance: float, sizes: Integers, totals: Floats, squares: float, prior: Prior
) -> float:
    """ln p(σ² | z, x) with μ integrated out, less a constant: :eq:`isvm-collapsed-variance`."""
    shape, rate = prior.learned("variance")
    n_free = np.sum(sizes - 1) * totals.shape[1]
    within = -(shape + 1 + n_free / 2) * np.log(variance) - (rate + squares / 2) / variance
    gaps = totals / sizes[:, None] - prior.family.A
    spreads = prior.family.B + variance / sizes[:, None]
    between = -np.sum(np.log(spreads) + gaps**2 / spreads) / 2
    return float(within + between)


def allocation(
    x: Floats, sizes: Integers, totals: Floats, losses: Floats, variance: float, prior: Prior
) -> Bernoulli:
    """Whether a split deals the row ``x`` to its second half: :eq:`isvm-allocation`."""
    first, second = (
        np.log(count) + log_predictive(prior.family, x, count, total, variance) - 2 * prior.c * loss
        for count, total, loss in zip(sizes, totals, losses, strict=True)
    )
    return Bernoulli(second - first)


def gate_ratio(
    family: Family,
    sizes: Integers,
    totals: Floats,
    log_q: float,
    alpha: float,
    variance: float = 1.0,
) -> float:
    """ln R₁, for two halves that were dealt with the chance Q: :eq:`isvm-gate-ratio`."""

    def block(count: int, total: Floats) -> float:
        return np.log(alpha) + gammaln(count) + log_marginal(family, count, total, variance)

    split = block(sizes[0], totals[0]) + block(sizes[1], totals[1])
    merged = block(sizes[0] + sizes[1], totals[0] + totals[1])
    return float(split - merged - log_q)


def label_ratio(losses: Floats, kept_loss: float, prior: Prior) -> float:
    """ln R₂, from the smaller half's total loss under each candidate: :eq:`isvm-label-ratio`."""
    log_mean_factor = logsumexp(-2 * prior.c * losses) - np.log(len(losses))
    return float(log_mean_factor + 2 * prior.c * kept_loss)


def block_weight(eta: Floats, loss: float, mean: Floats, precision: Floats, prior: Prior) -> float:
    """ln W of a block with this flattened η and total loss: :eq:`isvm-block`."""
    log_prior = Normal(0, prior.nu**-2).logpdf(eta)
    return log_prior - 2 * prior.c * loss - MultivariateNormal(mean, precision).logpdf(eta)


def informed_ratio(log_gate_ratio: float, log_weights: Floats) -> float:
    """ln R, from ln R₁ and ln W of the two halves and of their union: :eq:`isvm-split-merge`."""
    first, second, union = log_weights
    return float(log_gate_ratio + first + second - union)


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
    n_informed: int = 0,
    scheme: str = "printed",
) -> int:
    """Draw every unknown once, in place: :eq:`isvm-scan`, :eq:`isvm-collapsed-scan`.

    It ends with ``n_split_merge`` cheap proposals and ``n_informed`` informed ones, and returns how
    many were accepted. Without ``reassign``, only they can change z.
    """
    check_choice("scheme", scheme, SCHEMES)
    rng = noise.stream(0)
    n = len(data.X)
    is_collapsed = scheme == "collapsed"
    has_moves = n_split_merge + n_informed > 0 and n > 1
    if not is_collapsed:
        _draw_means(state, data, prior, rng)
    _draw_classifiers(state, data, prior, rng)
    if prior.variance and is_collapsed:
        _slice_variance(state, data, prior, rng)
    elif prior.variance:
        state.variance = gate_variance(data.X - state.mu[state.z], prior).draw(rng)
    if prior.alpha:
        t = concentration_auxiliary(state.alpha, n).draw(rng)
        state.alpha = concentration(t, len(state.mu), n, prior).draw(rng)
    if reassign:
        for i in range(n):
            _reassign(state, data, prior, i, rng, is_collapsed)
    accepted = 0
    if has_moves:
        order = rng.permutation(n)
        for _ in range(n_split_merge):
            accepted += _split_or_merge(state, data, prior, order, rng)
        for _ in range(n_informed):
            accepted += _informed_split_or_merge(state, data, prior, order, rng)
    if is_collapsed or has_moves:  # These had μ integrated out.
        _draw_means(state, data, prior, rng)
    return accepted


def split_and_merge(
    state: State, data: Data, prior: Prior, rng: Generator, n_split_merge: int
) -> int:
    """Make only cheap proposals, :eq:`isvm-gate-ratio`, and then draw every μ. dpMNL uses it."""
    accepted = 0
    if len(data.X) > 1:
        order = rng.permutation(len(data.X))
        for _ in range(n_split_merge):
            accepted += _split_or_merge(state, data, prior, order, rng)
    _draw_means(state, data, prior, rng)
    return accepted


def _totals(state: State, data: Data) -> Floats:
    """The sum of each cluster's rows."""
    return (state.z == np.arange(len(state.mu))[:, None]) @ data.X


def _draw_means(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    for k, total in enumerate(_totals(state, data)):
        state.mu[k] = cluster_mean(prior.family, state.sizes[k], total, state.variance).draw(rng)


def _slice_variance(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    """One step of the slice sampler on ln σ²."""
    totals = _totals(state, data)
    averages = totals / state.sizes[:, None]
    squares = np.sum((data.X - averages[state.z]) ** 2)

    def log_density(log_variance: float) -> float:
        variance = np.exp(log_variance)
        return collapsed_variance(variance, state.sizes, totals, squares, prior) + log_variance

    now = np.log(state.variance)
    level = log_density(now) - rng.standard_exponential()
    low = now - SLICE_WIDTH * rng.random()
    high = low + SLICE_WIDTH
    while log_density(low) > level:
        low -= SLICE_WIDTH
    while log_density(high) > level:
        high += SLICE_WIDTH
    tried = rng.uniform(low, high)
    while log_density(tried) < level:
        if tried < now:
            low = tried
        else:
            high = tried
        tried = rng.uniform(low, high)
    state.variance = float(np.exp(tried))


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


def _reassign(
    state: State, data: Data, prior: Prior, i: int, rng: Generator, is_collapsed: bool
) -> None:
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
    others = state.eta, state.alpha, state.variance, prior, offers
    if is_collapsed:
        law = collapsed_assignment(x, u, label, state.sizes, _totals(state, data), *others)
    else:
        law = assignment(x, u, label, state.sizes, state.mu, *others)
    choice = law.draw(rng)
    K = len(state.mu)
    if choice >= K:
        mu = x  # With μ integrated out, nothing reads it until it is drawn.
        if not is_collapsed:
            mu = cluster_mean(prior.family, 1, x, state.variance).draw(rng)
        if offers is not None:
            scores = offers[choice - K]
        else:
            t = newborn_score(u @ u, prior).draw(rng) if u.any() else 0
            scores = np.array([(2 * label - 1) * t])
        e = prior.nu * rng.standard_normal(state.eta.shape[1:])
        choice = state.add(mu, newborn_classifier(scores, u, e))
    state.z[i] = choice


def _split_or_merge(
    state: State, data: Data, prior: Prior, order: Integers, rng: Generator
) -> bool:
    """The cheap move. Stage one sees the gate alone, and stage two the labels."""
    n = len(order)
    i = int(rng.random() * n)
    rank = int(n ** rng.random())
    j = data.neighbours[i, rank - 1] if rank <= data.neighbours.shape[1] else _other_row(i, n, rng)
    rows = _rows_to_deal(i, j, state.z, order)
    is_split = state.z[i] == state.z[j]
    sign = 1 if is_split else -1
    if rng.random() * len(rows) >= ROWS_DEALT:
        return False

    log_uniform = -rng.standard_exponential()
    halves, log_gate_ratio = _deal(rows, state, data, prior, rng, is_informed=False)
    if not log_uniform < sign * log_gate_ratio:
        return False

    staying, leaving = sorted(halves, key=len, reverse=True)
    kept = state.z[staying[0]]
    candidates = [] if is_split else [state.eta[state.z[leaving[0]]]]
    while len(candidates) < N_CANDIDATES:
        candidates.append(prior.nu * rng.standard_normal(state.eta.shape[1:]))
    losses = np.array([_total_loss(leaving, eta, data, prior) for eta in candidates])
    kept_loss = _total_loss(leaving, state.eta[kept], data, prior)
    if not -rng.standard_exponential() < sign * label_ratio(losses, kept_loss, prior):
        return False

    if is_split:
        chosen = Categorical(-2 * prior.c * losses).draw(rng)
        state.z[leaving] = state.add(state.mu[kept], candidates[chosen])
    else:
        _merge(leaving, kept, state)
    return True


def _informed_split_or_merge(
    state: State, data: Data, prior: Prior, order: Integers, rng: Generator
) -> bool:
    """The informed move, which deals by the labels too, and fits a classifier to each block."""
    i = int(rng.random() * len(order))
    j = _other_row(i, len(order), rng)
    rows = _rows_to_deal(i, j, state.z, order)
    k_i = state.z[i]
    k_j = state.z[j]
    is_split = k_i == k_j
    halves, log_gate_ratio = _deal(rows, state, data, prior, rng, is_informed=True)

    # The classifiers that exist are weighed as they are, and the others are proposed.
    known = [None, None, k_i] if is_split else [k_i, k_j, None]
    classifiers = []
    log_weights = []
    for block, k in zip([*halves, rows], known, strict=True):
        proposal = _proposal(block, data, prior)
        eta = proposal.draw(rng).reshape(data.n_scores, -1) if k is None else state.eta[k].copy()
        loss = _total_loss(block, eta, data, prior)
        classifiers.append(eta)
        log_weights.append(block_weight(eta.ravel(), loss, *proposal, prior))
    log_ratio = informed_ratio(log_gate_ratio, np.array(log_weights))
    if not -rng.standard_exponential() < (log_ratio if is_split else -log_ratio):
        return False

    if is_split:
        state.eta[k_i] = classifiers[0]
        state.z[halves[1]] = state.add(state.mu[k_i], classifiers[1])
    else:
        state.eta[k_i] = classifiers[2]
        _merge(halves[1], k_i, state)
    return True


def _other_row(i: int, n: int, rng: Generator) -> int:
    return (i + 1 + int(rng.random() * (n - 1))) % n


def _rows_to_deal(i: int, j: int, z: Integers, order: Integers) -> list[int]:
    """The two anchors, and then their clusters' other rows in this sweep's order."""
    members = order[(z[order] == z[i]) | (z[order] == z[j])]
    return [i, j, *members[(members != i) & (members != j)]]


def _deal(
    rows: list[int], state: State, data: Data, prior: Prior, rng: Generator, is_informed: bool
) -> tuple[list[list[int]], float]:
    """The two halves and ln R₁. A split deals at random, and a merge follows its two clusters."""
    z = state.z
    halves = [[rows[0]], [rows[1]]]
    sizes = np.array([1, 1])
    totals = data.X[rows[:2]]
    losses = np.zeros(2)
    log_q = 0.0
    for place, i in enumerate(rows[2:], start=2):
        if is_informed:
            if place.bit_count() == 1:  # A power of two.
                guesses = [_proposal(half, data, prior).mean for half in halves]
            losses = np.array([_total_loss([i], eta, data, prior) for eta in guesses])
        coin = allocation(data.X[i], sizes, totals, losses, state.variance, prior)
        is_split = z[rows[0]] == z[rows[1]]
        side = int(coin.draw(rng) if is_split else z[i] == z[rows[1]])
        log_q += coin.logpdf(side)
        halves[side].append(i)
        sizes[side] += 1
        totals[side] += data.X[i]
    return halves, gate_ratio(prior.family, sizes, totals, log_q, state.alpha, state.variance)


def _merge(leaving: list[int], kept: int, state: State) -> None:
    emptied = state.z[leaving[0]]
    state.z[leaving] = kept
    state.remove(emptied)


def _proposal(rows: list[int], data: Data, prior: Prior) -> MultivariateNormal:
    return classifier_proposal(data.U[rows], data.labels[rows], data.n_classes, prior)


def _total_loss(rows: list[int], eta: Floats, data: Data, prior: Prior) -> float:
    scores = class_scores(data.U[rows], eta.reshape(data.n_scores, -1))
    pairs = zip(scores, data.labels[rows], strict=True)
    if prior.is_logit:
        return sum(logsumexp(row_scores) - row_scores[label] for row_scores, label in pairs)
    return sum(hinge_loss(row_scores, label, prior.margin) for row_scores, label in pairs)

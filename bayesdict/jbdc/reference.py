"""JBDC's conditionals and Gibbs sweep in plain NumPy: the version to read.

Nothing is cached, and each line is a line of the derivation. :mod:`bayesdict.jbdc.conditionals`
has the same functions, compiled.
"""

import numpy as np
from numpy.random import Generator

from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.checks import check_choice
from bayesdict.core.distributions import Bernoulli, Beta, Gamma, Normal, TruncatedGamma
from bayesdict.core.noise import Noise, row_chunks
from bayesdict.jbdc.model import COINS, SCHEMES, SHARED, WEIGHTS, Data, Prior, State
from bayesdict.jbdc.trace import Sums, sums_of


def residual_without(k: int, rows: Floats, codes: Floats, atoms: Floats) -> Floats:
    """Each row less its reconstruction from every atom but k: :eq:`jbdc-residual`."""
    others = np.arange(len(atoms)) != k
    return rows - codes[..., others] @ atoms[others]


def dictionary_atom(z: Flags, s: Floats, r: Floats, lambda_y: float, prior: Prior) -> Normal:
    """Conditional of φ_k, given column k of z and s, and r_ik for every row: :eq:`jbdc-phi`."""
    precision = prior.lambda_phi + lambda_y * np.sum((z * s) ** 2)
    return Normal(lambda_y * (z * s) @ r / precision, precision)


def classifier_atom(z: Flags, t: Floats, q: Floats, lambda_h: float, prior: Prior) -> Normal:
    """Conditional of ψ_k, given column k of z and t, and q_ik for every row: :eq:`jbdc-psi`."""
    precision = prior.lambda_psi + lambda_h * np.sum((z * t) ** 2)
    return Normal(lambda_h * (z * t) @ q / precision, precision)


def inclusion(
    logit_pi: float,
    s: float,
    t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
) -> Bernoulli:
    """Conditional of z_ik, whether row i uses atom k: :eq:`jbdc-z`."""
    return Bernoulli(
        logit_pi
        - lambda_y / 2 * (s**2 * (phi @ phi) - 2 * s * (phi @ r))
        - lambda_h / 2 * (t**2 * (psi @ psi) - 2 * t * (psi @ q))
    )


def dictionary_weight(z: bool, phi: Floats, r: Floats, lambda_s: float, lambda_y: float) -> Normal:
    """Conditional of s_ik, which is its prior when z_ik = 0: :eq:`jbdc-s`."""
    precision = lambda_s + lambda_y * z * (phi @ phi)
    return Normal(lambda_y * z * (phi @ r) / precision, precision)


def classifier_weight(z: bool, psi: Floats, q: Floats, lambda_t: float, lambda_h: float) -> Normal:
    """Conditional of t_ik, which is its prior when z_ik = 0: :eq:`jbdc-t`."""
    precision = lambda_t + lambda_h * z * (psi @ psi)
    return Normal(lambda_h * z * (psi @ q) / precision, precision)


def inclusion_probability(count: int, class_size: int, n_atoms: int, prior: Prior) -> Beta:
    """Conditional of π_ck, when ``count`` rows of class c use atom k: :eq:`jbdc-pi`."""
    return Beta(prior.a / n_atoms + count, prior.b * (n_atoms - 1) / n_atoms + (class_size - count))


def dictionary_weight_precision(s: Floats, prior: Prior) -> Gamma:
    """Conditional of λ_s,c, given all the weights of the class's rows: :eq:`jbdc-lambda-s`."""
    return Gamma(prior.c + s.size / 2, prior.d + np.sum(s**2) / 2)


def classifier_weight_precision(t: Floats, prior: Prior) -> Gamma:
    """Conditional of λ_t,c, given all the weights of the class's rows: :eq:`jbdc-lambda-t`."""
    return Gamma(prior.c + t.size / 2, prior.d + np.sum(t**2) / 2)


def data_precision(residuals: Floats, prior: Prior) -> Gamma | TruncatedGamma:
    """Conditional of λ_y, given the N × L residuals of Y: :eq:`jbdc-lambda-y`, :eq:`jbdc-cap`."""
    law = Gamma(prior.e + residuals.size / 2, prior.f + np.sum(residuals**2) / 2)
    return law.below(prior.max_lambda_y)


def label_precision(residuals: Floats, prior: Prior) -> Gamma | TruncatedGamma:
    """Conditional of λ_h, given H's N × C residuals: :eq:`jbdc-lambda-h`, :eq:`jbdc-cap-h`."""
    law = Gamma(prior.e + residuals.size / 2, prior.f + np.sum(residuals**2) / 2)
    return law.below(prior.max_lambda_h)


def collapsed_inclusion(
    logit_pi: float,
    lambda_s: float,
    lambda_t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
) -> Bernoulli:
    """Conditional of z_ik with s_ik and t_ik integrated out: :eq:`jbdc-collapsed-z`."""
    p_s = lambda_s + lambda_y * (phi @ phi)
    p_t = lambda_t + lambda_h * (psi @ psi)
    return Bernoulli(
        logit_pi
        + np.log(lambda_s / p_s) / 2
        + np.log(lambda_t / p_t) / 2
        + (lambda_y * (phi @ r)) ** 2 / (2 * p_s)
        + (lambda_h * (psi @ q)) ** 2 / (2 * p_t)
    )


def collapsed_weight_precision(z: Flags, weights: Floats, prior: Prior) -> Gamma:
    """Conditional of λ_s,c or λ_t,c from the active weights alone: :eq:`jbdc-collapsed-lambda`."""
    return Gamma(prior.c + np.sum(z) / 2, prior.d + np.sum((z * weights) ** 2) / 2)


def masked_dictionary_atom(
    z: Flags, s: Floats, r: Floats, lambda_y: float, prior: Prior, observed: Flags
) -> Normal:
    """Conditional of φ_k with gaps, with a precision for each feature: :eq:`jbdc-masked-phi`."""
    precisions = prior.lambda_phi + lambda_y * (z * s) ** 2 @ observed
    return Normal(lambda_y * (z * s) @ np.where(observed, r, 0) / precisions, precisions)


def masked_inclusion(
    logit_pi: float,
    s: float,
    t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
    observed: Flags,
) -> Bernoulli:
    """Conditional of z_ik for a row with gaps: :eq:`jbdc-masked-z`."""
    return inclusion(logit_pi, s, t, phi[observed], psi, r[observed], q, lambda_y, lambda_h)


def masked_dictionary_weight(
    z: bool, phi: Floats, r: Floats, lambda_s: float, lambda_y: float, observed: Flags
) -> Normal:
    """Conditional of s_ik for a row with gaps: :eq:`jbdc-masked-s`."""
    return dictionary_weight(z, phi[observed], r[observed], lambda_s, lambda_y)


def masked_collapsed_inclusion(
    logit_pi: float,
    lambda_s: float,
    lambda_t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
    observed: Flags,
) -> Bernoulli:
    """Conditional of z_ik without its weights, with gaps: :eq:`jbdc-masked-collapsed-z`."""
    phi = phi[observed]
    r = r[observed]
    return collapsed_inclusion(logit_pi, lambda_s, lambda_t, phi, psi, r, q, lambda_y, lambda_h)


def masked_data_precision(
    residuals: Floats, prior: Prior, observed: Flags
) -> Gamma | TruncatedGamma:
    """Conditional of λ_y from the observed cells alone: :eq:`jbdc-masked-lambda-y`."""
    return data_precision(residuals[observed][:, None], prior)


def sweep(
    state: State,
    data: Data,
    prior: Prior,
    noise: Noise,
    scheme: str = "printed",
    n_threads: int = 1,
) -> Sums:
    """Draw every unknown once, in place, in the order of :eq:`jbdc-scan`.

    ``n_threads`` is ignored; it gives this function the compiled sweep's signature.
    """
    check_choice("scheme", scheme, SCHEMES)
    shared = noise.stream(SHARED)
    _draw_atoms(state, data, prior, shared)
    draw_codes(state, data, noise, scheme)
    _draw_hyperparameters(state, data, prior, scheme, shared)
    return sums_of(state, data)


def _draw_atoms(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    z, s, t = state.z, state.s, state.t
    for k in range(state.n_atoms):
        r = residual_without(k, data.Y, z * s, state.phi)
        if data.observed is None:
            law = dictionary_atom(z[:, k], s[:, k], r, state.lambda_y, prior)
        else:
            law = masked_dictionary_atom(z[:, k], s[:, k], r, state.lambda_y, prior, data.observed)
        state.phi[k] = law.draw(rng)
    for k in range(state.n_atoms):
        q = residual_without(k, data.H, z * t, state.psi)
        law = classifier_atom(z[:, k], t[:, k], q, state.lambda_h, prior)
        state.psi[k] = law.draw(rng)


def draw_codes(state: State, data: Data, noise: Noise, scheme: str, n_threads: int = 1) -> None:
    """The middle of :eq:`jbdc-scan` alone: draw z and its weights, with the dictionary fixed."""
    draw_code = _draw_collapsed_code if scheme == "collapsed" else _draw_printed_code
    for chunk, rows in enumerate(row_chunks(len(data.Y))):
        coins = noise.stream(COINS, chunk)
        rng = noise.stream(WEIGHTS, chunk)
        for i in rows:
            for k in range(state.n_atoms):
                r = residual_without(k, data.Y[i], state.z[i] * state.s[i], state.phi)
                q = residual_without(k, data.H[i], state.z[i] * state.t[i], state.psi)
                draw_code(state, data, i, k, r, q, coins, rng)


def _draw_printed_code(
    state: State, data: Data, i: int, k: int, r: Floats, q: Floats, coins: Generator, rng: Generator
) -> None:
    logit_pi = state.logit_pi[data.labels[i], k]
    s, t = state.s[i, k], state.t[i, k]
    phi, psi = state.phi[k], state.psi[k]
    if data.observed is None:
        law = inclusion(logit_pi, s, t, phi, psi, r, q, state.lambda_y, state.lambda_h)
    else:
        law = masked_inclusion(
            logit_pi, s, t, phi, psi, r, q, state.lambda_y, state.lambda_h, data.observed[i]
        )
    state.z[i, k] = law.draw(coins)
    _draw_weights(state, data, i, k, r, q, rng)


def _draw_collapsed_code(
    state: State, data: Data, i: int, k: int, r: Floats, q: Floats, coins: Generator, rng: Generator
) -> None:
    c = data.labels[i]
    logit_pi = state.logit_pi[c, k]
    phi, psi = state.phi[k], state.psi[k]
    lambda_s, lambda_t = state.lambda_s[c], state.lambda_t[c]
    lambda_y, lambda_h = state.lambda_y, state.lambda_h
    if data.observed is None:
        law = collapsed_inclusion(logit_pi, lambda_s, lambda_t, phi, psi, r, q, lambda_y, lambda_h)
    else:
        law = masked_collapsed_inclusion(
            logit_pi, lambda_s, lambda_t, phi, psi, r, q, lambda_y, lambda_h, data.observed[i]
        )
    state.z[i, k] = law.draw(coins)
    if state.z[i, k]:
        _draw_weights(state, data, i, k, r, q, rng)
    else:
        state.s[i, k] = 0
        if data.label_channel:
            state.t[i, k] = 0


def _draw_weights(
    state: State, data: Data, i: int, k: int, r: Floats, q: Floats, rng: Generator
) -> None:
    z = state.z[i, k]
    c = data.labels[i]
    if data.observed is None:
        law = dictionary_weight(z, state.phi[k], r, state.lambda_s[c], state.lambda_y)
    else:
        law = masked_dictionary_weight(
            z, state.phi[k], r, state.lambda_s[c], state.lambda_y, data.observed[i]
        )
    state.s[i, k] = law.draw(rng)
    if data.label_channel:
        law = classifier_weight(z, state.psi[k], q, state.lambda_t[c], state.lambda_h)
        state.t[i, k] = law.draw(rng)


def _draw_hyperparameters(
    state: State, data: Data, prior: Prior, scheme: str, rng: Generator
) -> None:
    z, s, t = state.z, state.s, state.t
    classes = [data.labels == c for c in range(data.n_classes)]
    for c, rows in enumerate(classes):
        for k in range(state.n_atoms):
            beta = inclusion_probability(z[rows, k].sum(), rows.sum(), state.n_atoms, prior)
            state.logit_pi[c, k] = beta.draw_logit(rng)
    if scheme == "collapsed":
        laws_s = [collapsed_weight_precision(z[rows], s[rows], prior) for rows in classes]
        laws_t = [collapsed_weight_precision(z[rows], t[rows], prior) for rows in classes]
    else:
        laws_s = [dictionary_weight_precision(s[rows], prior) for rows in classes]
        laws_t = [classifier_weight_precision(t[rows], prior) for rows in classes]
    state.lambda_s[:] = [law.draw(rng) for law in laws_s]
    if data.label_channel:
        state.lambda_t[:] = [law.draw(rng) for law in laws_t]
    residuals = data.Y - (z * s) @ state.phi
    if data.observed is None:
        state.lambda_y = data_precision(residuals, prior).draw(rng)
    else:
        state.lambda_y = masked_data_precision(residuals, prior, data.observed).draw(rng)
    if data.label_channel:
        residuals = data.H - (z * t) @ state.psi
        state.lambda_h = label_precision(residuals, prior).draw(rng)

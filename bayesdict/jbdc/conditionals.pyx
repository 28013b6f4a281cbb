"""JBDC's conditionals, compiled.

Each function checks its arguments, reduces them to sufficient statistics, and calls the formula in
conditionals.pxd that the sweep also calls. :mod:`bayesdict.jbdc.reference` has the plain twins.
"""

import numpy as np

from bayesdict.core.checks import as_flags, as_floats, check_count, check_index, check_positive
from bayesdict.core.distributions import Bernoulli, Beta, Gamma, Normal, TruncatedGamma
from bayesdict.jbdc.model import Prior, check_n_atoms

from bayesdict.core.draws cimport BetaLaw, GammaLaw, NormalLaw
from bayesdict.core.vectors cimport add_scaled


def residual_without(k: int, rows: np.ndarray, codes: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Each row less its reconstruction from every atom but k: :eq:`jbdc-residual`.

    With ``Y``, ``z * s`` and ``phi`` this is r; with ``H``, ``z * t`` and ``psi`` it is q.
    ``rows`` and ``codes`` are both matrices, or both vectors for a single row.
    """
    if np.ndim(rows) == 1:
        return residual_without(k, [rows], [codes], atoms)[0]
    result = as_floats("rows", rows, None, None).copy()
    cdef double[:, ::1] r = result
    cdef const double[:, ::1] phi = as_floats("atoms", atoms, None, r.shape[1])
    cdef const double[:, ::1] weights = as_floats("codes", codes, r.shape[0], phi.shape[0])
    cdef Py_ssize_t i, j, left_out = check_index("k", k, phi.shape[0])
    for i in range(r.shape[0]):
        for j in range(phi.shape[0]):
            if j != left_out:
                add_scaled(&r[i, 0], r.shape[1], &phi[j, 0], -weights[i, j])
    return result


def dictionary_atom(
    z: np.ndarray, s: np.ndarray, r: np.ndarray, lambda_y: float, prior: Prior
) -> Normal:
    """Conditional of φ_k: :eq:`jbdc-phi`.

    ``z`` and ``s`` are column k of the codes (N), and ``r`` holds r_ik for every row (N × L).
    """
    weights = _active(z, as_floats("s", s, None))
    r = as_floats("r", r, len(weights), None)
    return _atom(weights, r, prior.lambda_phi, check_positive("lambda_y", lambda_y))


def classifier_atom(
    z: np.ndarray, t: np.ndarray, q: np.ndarray, lambda_h: float, prior: Prior
) -> Normal:
    """Conditional of ψ_k: :eq:`jbdc-psi`.

    ``z`` and ``t`` are column k of the codes (N), and ``q`` holds q_ik for every row (N × C).
    """
    weights = _active(z, as_floats("t", t, None))
    q = as_floats("q", q, len(weights), None)
    return _atom(weights, q, prior.lambda_psi, check_positive("lambda_h", lambda_h))


def inclusion(
    logit_pi: float, s: float, t: float, phi: np.ndarray, psi: np.ndarray, r: np.ndarray,
    q: np.ndarray, lambda_y: float, lambda_h: float,
) -> Bernoulli:
    """Conditional of z_ik, whether row i uses atom k: :eq:`jbdc-z`.

    ``phi`` and ``r`` are φ_k and r_ik (L); ``psi`` and ``q`` are ψ_k and q_ik (C).
    """
    phi_phi, phi_r = _products("phi", phi, "r", r)
    psi_psi, psi_q = _products("psi", psi, "q", q)
    lambda_y = check_positive("lambda_y", lambda_y)
    lambda_h = check_positive("lambda_h", lambda_h)
    return Bernoulli(
        inclusion_law(logit_pi, s, t, phi_phi, psi_psi, phi_r, psi_q, lambda_y, lambda_h)
    )


def dictionary_weight(
    z: bool, phi: np.ndarray, r: np.ndarray, lambda_s: float, lambda_y: float
) -> Normal:
    """Conditional of s_ik, which is its prior when z_ik = 0: :eq:`jbdc-s`."""
    phi_phi, phi_r = _products("phi", phi, "r", r)
    lambda_s = check_positive("lambda_s", lambda_s)
    lambda_y = check_positive("lambda_y", lambda_y)
    return _normal(weight_law(as_flags("z", z), phi_phi, phi_r, lambda_s, lambda_y))


def classifier_weight(
    z: bool, psi: np.ndarray, q: np.ndarray, lambda_t: float, lambda_h: float
) -> Normal:
    """Conditional of t_ik, which is its prior when z_ik = 0: :eq:`jbdc-t`."""
    psi_psi, psi_q = _products("psi", psi, "q", q)
    lambda_t = check_positive("lambda_t", lambda_t)
    lambda_h = check_positive("lambda_h", lambda_h)
    return _normal(weight_law(as_flags("z", z), psi_psi, psi_q, lambda_t, lambda_h))


def inclusion_probability(count: int, class_size: int, n_atoms: int, prior: Prior) -> Beta:
    """Conditional of π_ck, when ``count`` rows of class c use atom k: :eq:`jbdc-pi`."""
    count = check_count("count", count, 0)
    check_count("class_size", class_size, count)
    check_n_atoms(n_atoms)
    cdef BetaLaw law = inclusion_probability_law(count, class_size, n_atoms, prior.a, prior.b)
    return Beta(law.a, law.b)


def dictionary_weight_precision(s: np.ndarray, prior: Prior) -> Gamma:
    """Conditional of λ_s,c, given the class's rows of s (n_c × K): :eq:`jbdc-lambda-s`."""
    s = as_floats("s", s, None, None)
    return _gamma(precision_law(s.size, np.vdot(s, s), prior.c, prior.d))


def classifier_weight_precision(t: np.ndarray, prior: Prior) -> Gamma:
    """Conditional of λ_t,c, given the class's rows of t (n_c × K): :eq:`jbdc-lambda-t`."""
    t = as_floats("t", t, None, None)
    return _gamma(precision_law(t.size, np.vdot(t, t), prior.c, prior.d))


def data_precision(residuals: np.ndarray, prior: Prior) -> Gamma | TruncatedGamma:
    """Conditional of λ_y, given the N × L residuals of Y: :eq:`jbdc-lambda-y`, :eq:`jbdc-cap`."""
    return _noise_precision(residuals, prior).below(prior.max_lambda_y)


def label_precision(residuals: np.ndarray, prior: Prior) -> Gamma | TruncatedGamma:
    """Conditional of λ_h, given H's N × C residuals: :eq:`jbdc-lambda-h`, :eq:`jbdc-cap-h`."""
    return _noise_precision(residuals, prior).below(prior.max_lambda_h)


def collapsed_inclusion(
    logit_pi: float, lambda_s: float, lambda_t: float, phi: np.ndarray, psi: np.ndarray,
    r: np.ndarray, q: np.ndarray, lambda_y: float, lambda_h: float,
) -> Bernoulli:
    """Conditional of z_ik with s_ik and t_ik integrated out: :eq:`jbdc-collapsed-z`."""
    phi_phi, phi_r = _products("phi", phi, "r", r)
    psi_psi, psi_q = _products("psi", psi, "q", q)
    lambda_s = check_positive("lambda_s", lambda_s)
    lambda_y = check_positive("lambda_y", lambda_y)
    lambda_t = check_positive("lambda_t", lambda_t)
    lambda_h = check_positive("lambda_h", lambda_h)
    y_term = collapsed_inclusion_term(phi_phi, lambda_s, lambda_y)
    h_term = collapsed_inclusion_term(psi_psi, lambda_t, lambda_h)
    return Bernoulli(collapsed_inclusion_law(logit_pi, y_term, h_term, phi_r, psi_q))


def collapsed_weight_precision(z: np.ndarray, weights: np.ndarray, prior: Prior) -> Gamma:
    """Conditional of λ_s,c or λ_t,c from the active weights alone: :eq:`jbdc-collapsed-lambda`.

    ``z`` and ``weights`` are the class's rows of z and of s or t (n_c × K).
    """
    active = _active(z, as_floats("weights", weights, None, None))
    return _gamma(precision_law(np.count_nonzero(z), np.vdot(active, active), prior.c, prior.d))


def masked_dictionary_atom(
    z: np.ndarray, s: np.ndarray, r: np.ndarray, lambda_y: float, prior: Prior, observed: np.ndarray
) -> Normal:
    """Conditional of φ_k with gaps, which has a precision for each feature: :eq:`jbdc-masked-phi`.

    ``observed`` is the mask of ``r`` (N × L). What ``r`` holds in the gaps is never read.
    """
    weights = _active(z, as_floats("s", s, None))
    r = as_floats("r", r, len(weights), None)
    observed = as_flags("observed", observed, *r.shape)
    lambda_y = check_positive("lambda_y", lambda_y)
    sums = zip(weights**2 @ observed, weights @ np.where(observed, r, 0))
    laws = [atom_law(squares, total, prior.lambda_phi, lambda_y) for squares, total in sums]
    means = np.array([law["mean"] for law in laws])
    precisions = np.array([law["precision"] for law in laws])
    return Normal(means, precisions)


def masked_inclusion(
    logit_pi: float, s: float, t: float, phi: np.ndarray, psi: np.ndarray, r: np.ndarray,
    q: np.ndarray, lambda_y: float, lambda_h: float, observed: np.ndarray,
) -> Bernoulli:
    """Conditional of z_ik for a row with gaps, whose mask is ``observed``: :eq:`jbdc-masked-z`."""
    phi, r = _observed_parts(phi, r, observed)
    return inclusion(logit_pi, s, t, phi, psi, r, q, lambda_y, lambda_h)


def masked_dictionary_weight(
    z: bool, phi: np.ndarray, r: np.ndarray, lambda_s: float, lambda_y: float, observed: np.ndarray
) -> Normal:
    """Conditional of s_ik for a row with gaps, whose mask is ``observed``: :eq:`jbdc-masked-s`."""
    return dictionary_weight(z, *_observed_parts(phi, r, observed), lambda_s, lambda_y)


def masked_collapsed_inclusion(
    logit_pi: float, lambda_s: float, lambda_t: float, phi: np.ndarray, psi: np.ndarray,
    r: np.ndarray, q: np.ndarray, lambda_y: float, lambda_h: float, observed: np.ndarray,
) -> Bernoulli:
    """Conditional of z_ik without its weights, with gaps: :eq:`jbdc-masked-collapsed-z`."""
    phi, r = _observed_parts(phi, r, observed)
    return collapsed_inclusion(logit_pi, lambda_s, lambda_t, phi, psi, r, q, lambda_y, lambda_h)


def masked_data_precision(
    residuals: np.ndarray, prior: Prior, observed: np.ndarray
) -> Gamma | TruncatedGamma:
    """Conditional of λ_y from the observed cells alone: :eq:`jbdc-masked-lambda-y`."""
    residuals = as_floats("residuals", residuals, None, None)
    observed = as_flags("observed", observed, *residuals.shape)
    return data_precision(residuals[observed][:, None], prior)


cdef _observed_parts(phi, r, observed):
    phi = as_floats("phi", phi, None)
    observed = as_flags("observed", observed, len(phi))
    return phi[observed], as_floats("r", r, len(phi))[observed]


cdef _active(z, weights):
    return as_flags("z", z, *weights.shape) * weights


cdef _products(atom_name, atom, residual_name, residual):
    atom = as_floats(atom_name, atom, None)
    residual = as_floats(residual_name, residual, len(atom))
    return atom @ atom, atom @ residual


cdef _atom(weights, residuals, double lambda_atom, double lambda_noise):
    cdef double squares = weights @ weights
    laws = [atom_law(squares, total, lambda_atom, lambda_noise) for total in weights @ residuals]
    precision = atom_law(squares, 0, lambda_atom, lambda_noise).precision
    return Normal(np.array([law["mean"] for law in laws]), precision)


cdef _noise_precision(residuals, prior):
    residuals = as_floats("residuals", residuals, None, None)
    return _gamma(precision_law(residuals.size, np.vdot(residuals, residuals), prior.e, prior.f))


cdef _normal(NormalLaw law):
    return Normal(law.mean, law.precision)


cdef _gamma(GammaLaw law):
    return Gamma(law.shape, law.rate)

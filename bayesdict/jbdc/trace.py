"""What a chain records after each sweep, computed from sums that the sweep already has."""

from math import lgamma, log
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.distributions import LOG_2PI, Gamma
from bayesdict.core.noise import row_chunks
from bayesdict.jbdc.model import Data, Prior, State

TraceEntry = dict[str, float | Floats]


class Sums(NamedTuple):
    """The sums over rows that the traced log joint needs."""

    counts: Integers  #: The rows of class c that use atom k.
    s_squares: Floats  #: Σ (z s)² in each class.
    t_squares: Floats  #: Σ (z t)² in each class.
    y_squares: float  #: The squared residuals of Y.
    h_squares: float  #: The squared residuals of H.


def sums_of(state: State, data: Data) -> Sums:
    """The sums, straight from a state, a chunk of rows at a time to bound the memory."""
    counts = np.zeros(state.logit_pi.shape, dtype=np.intp)
    s_squares, t_squares = np.zeros((2, data.n_classes))
    y_squares = h_squares = 0.0
    for chunk in row_chunks(len(data.Y)):
        rows = slice(chunk.start, chunk.stop)
        c = data.labels[rows]
        z = state.z[rows]
        zs = z * state.s[rows]
        zt = z * state.t[rows]
        np.add.at(counts, c, z.astype(np.intp))
        np.add.at(s_squares, c, np.sum(zs**2, axis=1))
        seen = True if data.observed is None else data.observed[rows]
        y_squares += np.sum((data.Y[rows] - zs @ state.phi) ** 2, where=seen)
        if data.label_channel:
            np.add.at(t_squares, c, np.sum(zt**2, axis=1))
            h_squares += np.sum((data.H[rows] - zt @ state.psi) ** 2)
    return Sums(counts, s_squares, t_squares, y_squares, h_squares)


def traced_log_joint(state: State, data: Data, prior: Prior, sums: Sums) -> float:
    """The joint with π and the inactive weights integrated out: :eq:`jbdc-traced-joint`."""
    n_active = sums.counts.sum(axis=1)
    total = _log_support(sums.counts, data.class_sizes, prior)
    total += _log_atoms(state.phi, prior.lambda_phi)
    total += _log_weights(n_active, state.lambda_s, sums.s_squares, prior)
    total += _log_noise(data.n_observed, state.lambda_y, sums.y_squares, prior.max_lambda_y, prior)
    if data.label_channel:
        total += _log_atoms(state.psi, prior.lambda_psi)
        total += _log_weights(n_active, state.lambda_t, sums.t_squares, prior)
        total += _log_noise(data.H.size, state.lambda_h, sums.h_squares, prior.max_lambda_h, prior)
    return float(total)


def _log_support(counts: Integers, class_sizes: Integers, prior: Prior) -> float:
    """ln p(z): a Beta-Bernoulli term for each class and atom."""
    K = counts.shape[1]
    a = prior.a / K
    b = prior.b * (K - 1) / K
    # Most counts are 0: take that term for all, then correct the others.
    if_unused = betaln(a, b + class_sizes)
    c, k = counts.nonzero()
    used = betaln(a + counts[c, k], b + (class_sizes[c] - counts[c, k]))
    return K * (if_unused - betaln(a, b)).sum() + (used - if_unused[c]).sum()


def _log_atoms(atoms: Floats, precision: float) -> float:
    return _log_normals(atoms.size, precision, float(np.vdot(atoms, atoms)))


def _log_weights(n_active: Integers, precisions: Floats, squares: Floats, prior: Prior) -> float:
    """The active weights and their precisions."""
    total = 0.0
    for c, precision in enumerate(precisions.tolist()):
        total += _log_normals(int(n_active[c]), precision, float(squares[c]))
        total += _log_gamma_density(precision, prior.c, prior.d)
    return total


def _log_noise(
    n_cells: int, precision: float, squares: float, cap: float | None, prior: Prior
) -> float:
    """The residuals and their precision."""
    total = _log_normals(n_cells, precision, squares) + _log_gamma_density(
        precision, prior.e, prior.f
    )
    if cap is not None:
        total += log_truncation(precision, cap, prior)
    return total


def _log_normals(n: int, precision: float, squares: float) -> float:
    return (n * (log(precision) - LOG_2PI) - precision * squares) / 2


def _log_gamma_density(precision: float, shape: float, rate: float) -> float:
    return shape * log(rate) - lgamma(shape) + (shape - 1) * log(precision) - rate * precision


def log_truncation(precision: float, cap: float, prior: Prior) -> float:
    """What truncating a noise precision's prior at ``cap`` adds to its log-density."""
    whole = Gamma(prior.e, prior.f)
    return whole.below(cap).logpdf(precision) - whole.logpdf(precision)


def traced(state: State, data: Data, prior: Prior, sums: Sums) -> TraceEntry:
    """One entry of ``trace_``."""
    entry: TraceEntry = {
        "log_joint": traced_log_joint(state, data, prior, sums),
        "lambda_y": state.lambda_y,
        "lambda_s": state.lambda_s.copy(),
        "atoms_in_use": int(np.count_nonzero(sums.counts.any(axis=0))),
        "atoms_per_row": sums.counts.sum() / len(data.Y),
    }
    if data.label_channel:
        entry |= {"lambda_h": state.lambda_h, "lambda_t": state.lambda_t.copy()}
    return entry

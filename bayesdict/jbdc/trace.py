"""What a chain records after each sweep, computed from sums that the sweep already has."""

from math import lgamma, log
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.distributions import LOG_2PI, Gamma
from bayesdict.core.noise import row_chunks
from bayesdict.jbdc.model import Data, Prior, State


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
        c, z = data.labels[rows], state.z[rows]
        zs, zt = z * state.s[rows], z * state.t[rows]
        np.add.at(counts, c, z.astype(np.intp))
        np.add.at(s_squares, c, np.sum(zs**2, axis=1))
        np.add.at(t_squares, c, data.label_channel * np.sum(zt**2, axis=1))
        seen = True if data.observed is None else data.observed[rows]
        y_squares += np.sum((data.Y[rows] - zs @ state.phi) ** 2, where=seen)
        h_squares += np.sum((data.H[rows] - zt @ state.psi) ** 2)
    return Sums(counts, s_squares, t_squares, y_squares, h_squares)


def traced_log_joint(state: State, data: Data, prior: Prior, sums: Sums) -> float:
    """The joint with π and the inactive weights integrated out: :eq:`jbdc-traced-joint`."""
    K, sizes = state.n_atoms, data.class_sizes
    n_active, total = sums.counts.sum(axis=1).tolist(), 0.0
    for atoms, precision in (state.phi, prior.lambda_phi), (state.psi, prior.lambda_psi):
        total += _log_normals(atoms.size, precision, np.vdot(atoms, atoms))
    halves = [(data.n_observed, state.lambda_y, sums.y_squares, state.lambda_s, sums.s_squares)]
    if data.label_channel:
        halves += [(data.H.size, state.lambda_h, sums.h_squares, state.lambda_t, sums.t_squares)]
    for n_cells, lambda_noise, misfit, lambdas, weight_squares in halves:
        total += _log_normals(n_cells, lambda_noise, misfit)
        total += _log_gamma(lambda_noise, prior.e, prior.f)
        for n, precision, squares in zip(
            n_active, lambdas.tolist(), weight_squares.tolist(), strict=True
        ):
            total += _log_normals(n, precision, squares) + _log_gamma(precision, prior.c, prior.d)
    total += log_cut(state.lambda_y, prior.max_lambda_y, prior)
    if data.label_channel:
        total += log_cut(state.lambda_h, prior.max_lambda_h, prior)
    a, b = prior.a / K, prior.b * (K - 1) / K
    # Most counts are 0: take that term for all, then correct the others.
    if_unused = betaln(a, b + sizes)
    c, k = sums.counts.nonzero()
    m = sums.counts[c, k]
    total += K * (if_unused - betaln(a, b)).sum()
    return float(total + (betaln(a + m, b + (sizes[c] - m)) - if_unused[c]).sum())


def _log_normals(n: int, precision: float, squares: Any) -> float:
    return (n * (log(precision) - LOG_2PI) - precision * squares) / 2


def _log_gamma(precision: float, shape: float, rate: float) -> float:
    return shape * log(rate) - lgamma(shape) + (shape - 1) * log(precision) - rate * precision


def log_cut(precision: float, cap: float | None, prior: Prior) -> float:
    """What cutting a noise precision's prior off at ``cap`` adds to its log-density."""
    whole = Gamma(prior.e, prior.f)
    return 0.0 if cap is None else whole.below(cap).logpdf(precision) - whole.logpdf(precision)


def traced(state: State, data: Data, prior: Prior, sums: Sums) -> dict[str, Any]:
    """One entry of ``trace_``."""
    entry = {
        "log_joint": traced_log_joint(state, data, prior, sums),
        "lambda_y": state.lambda_y,
        "lambda_s": state.lambda_s.copy(),
        "atoms_in_use": np.count_nonzero(sums.counts.any(axis=0)),
        "atoms_per_row": sums.counts.sum() / len(data.Y),
    }
    if data.label_channel:
        entry |= {"lambda_h": state.lambda_h, "lambda_t": state.lambda_t.copy()}
    return entry

"""The sweep and the class score in plain NumPy: the version to read.

:mod:`bayesdict.bpfa.conditionals` has the shared λ_y and the score's functions, compiled.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space
from scipy.special import log_expit

from bayesdict.bpfa.model import LAMBDA_Y_STREAM, class_noises
from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.distributions import Gamma, Normal, TruncatedGamma
from bayesdict.core.noise import Noise
from bayesdict.jbdc import reference as jbdc
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.trace import Sums


def shared_data_precision(residuals: Sequence[Floats], prior: Prior) -> Gamma | TruncatedGamma:
    """Conditional of λ_y, given each class's residuals, with NaN in gaps: :eq:`bpfa-lambda-y`."""
    r = np.vstack(residuals)
    r = r[~np.isnan(r)]
    law = Gamma(prior.e + r.size / 2, prior.f + np.sum(r**2) / 2)
    return law.below(prior.max_lambda_y)


def atom_gain(logit_pi: float, S: float, Q: float, lambda_s: float) -> float:
    """What ln p(x, A | c) gains when atom k joins A, from S_k and Q_k: :eq:`bpfa-gain`."""
    return logit_pi + Q**2 / (2 * (lambda_s + S)) - np.log1p(S / lambda_s) / 2


def class_score(
    X: Floats,
    phi: Floats,
    logit_pi: Floats,
    lambda_s: float,
    lambda_y: float,
    unseen: Floats | None = None,
) -> tuple[Floats, Flags]:
    """Each row's lower bound on ln p(x | c), and its support: :eq:`bpfa-score`, :eq:`bpfa-gaps`."""
    scores = np.zeros(len(X))
    supports = np.zeros((len(X), len(phi)), dtype=bool)
    for i, x in enumerate(X):
        seen = np.eye(len(x)) if unseen is None else null_space(unseen[i])
        scores[i], supports[i] = _greedy_search(x @ seen, phi @ seen, logit_pi, lambda_s, lambda_y)
    return scores, supports


def _greedy_search(
    x: Floats, phi: Floats, logit_pi: Floats, lambda_s: float, lambda_y: float
) -> tuple[float, Flags]:
    support = np.zeros(len(phi), dtype=bool)
    score = np.sum(log_expit(-logit_pi)) + Normal(0, lambda_y).logpdf(x)
    while not support.all():
        covariance = phi[support].T @ phi[support] / lambda_s + np.eye(len(x)) / lambda_y
        solved = np.linalg.solve(covariance, phi.T).T  # Row k is Σ⁻¹φ_k.
        gains = {
            k: atom_gain(logit_pi[k], solved[k] @ phi[k], solved[k] @ x, lambda_s)
            for k in np.flatnonzero(~support)
        }
        best = max(gains, key=gains.__getitem__)
        if gains[best] <= 0:
            break
        score += gains[best]
        support[best] = True
    return score, support


def sweep(
    states: Sequence[State], data: Sequence[Data], prior: Prior, noise: Noise, n_threads: int = 1
) -> list[Sums]:
    """Draw every unknown once, in place, in the order of :eq:`bpfa-scan`.

    ``n_threads`` is ignored; it gives this function the compiled sweep's signature.
    """
    keys = class_noises(noise, len(states))
    sums = []
    for state, rows, key in zip(states, data, keys, strict=True):
        # This ends with a λ_y from one class alone, which is replaced before anything uses it.
        sums.append(jbdc.sweep(state, rows, prior, key, "collapsed"))
    _draw_lambda_y(states, data, prior, noise)
    return sums


def _draw_lambda_y(
    states: Sequence[State], data: Sequence[Data], prior: Prior, noise: Noise
) -> None:
    residuals = [
        rows.with_nan - (state.z * state.s) @ state.phi
        for state, rows in zip(states, data, strict=True)
    ]
    law = shared_data_precision(residuals, prior)
    lambda_y = law.draw(noise.stream(LAMBDA_Y_STREAM))
    for state in states:
        state.lambda_y = lambda_y

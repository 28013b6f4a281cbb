"""The shared λ_y and the class score, compiled. :mod:`bayesdict.bpfa.reference` has the twins.

The score's twin solves with Σ afresh at each step. Here S and Q are updated: :eq:`bpfa-update`.
"""

from collections.abc import Sequence

import numpy as np

from bayesdict.bpfa.search import Search
from bayesdict.core.checks import as_floats, check_not_negative, check_positive
from bayesdict.core.distributions import Gamma, TruncatedGamma
from bayesdict.jbdc.model import Prior


def shared_data_precision(residuals: Sequence[np.ndarray], prior: Prior) -> Gamma | TruncatedGamma:
    """Conditional of the λ_y that all classes share: :eq:`bpfa-lambda-y`.

    ``residuals`` has an n_c × L matrix for each class, with NaN in the gaps.
    """
    residuals = [as_floats("Each class's residuals", each, None, None) for each in residuals]
    n_observed = [np.count_nonzero(~np.isnan(each)) for each in residuals]
    squares = [np.nansum(each**2) for each in residuals]
    law = shared_data_precision_law(n_observed, squares, prior.e, prior.f)
    return Gamma(law.shape, law.rate).below(prior.max_lambda_y)


def atom_gain(logit_pi: float, S: float, Q: float, lambda_s: float) -> float:
    """What ln p(x, A | c) gains when atom k joins A: :eq:`bpfa-gain`.

    With Σ the covariance of x under A, ``S`` is φ_kᵀΣ⁻¹φ_k and ``Q`` is φ_kᵀΣ⁻¹x.
    """
    S = check_not_negative("S", S)
    lambda_s = check_positive("lambda_s", lambda_s)
    return atom_gain_of(logit_pi, S, Q, lambda_s)


def class_score(
    X: np.ndarray, phi: np.ndarray, logit_pi: np.ndarray, lambda_s: float, lambda_y: float,
    unseen: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's lower bound on ln p(x | c), and its support: :eq:`bpfa-score`, :eq:`bpfa-gaps`.

    ``X`` is N × L, and ``phi`` holds the class's K atoms. From an empty support, the atom that
    gains most is added until none gains. The results are N scores, and N × K flags.

    ``unseen`` is N × m × L: for each row, m orthonormal directions in which it was not observed.
    """
    X = as_floats("X", X, None, None)
    N, L = X.shape
    phi = as_floats("phi", phi, None, L)
    logit_pi = as_floats("logit_pi", logit_pi, len(phi))
    lambda_s = check_positive("lambda_s", lambda_s)
    lambda_y = check_positive("lambda_y", lambda_y)
    if unseen is None:
        unseen = np.empty((N, 0, L))
    search = Search(X, as_floats("unseen", unseen, N, None, L), len(phi))
    supports = np.zeros((N, len(phi)), dtype=bool)
    (scores,) = search.scores([(phi, logit_pi, lambda_s, lambda_y)], supports.view(np.uint8))
    return scores, supports

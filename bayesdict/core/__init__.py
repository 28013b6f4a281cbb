"""What every model shares: distributions, Theorem 1, keyed noise and the chain driver.

Read ``distributions``, ``theorem``, ``noise`` and ``chain`` in that order. The rest serves them.
All of it imports with NumPy and SciPy alone.
"""

from bayesdict.core.distributions import (
    Bernoulli,
    Beta,
    Categorical,
    Dirichlet,
    Gamma,
    InverseGamma,
    MultivariateNormal,
    Normal,
    TruncatedGamma,
)
from bayesdict.core.noise import Noise
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.core.theorem import theorem_1

__all__ = [
    "Bernoulli",
    "Beta",
    "Categorical",
    "Dirichlet",
    "Gamma",
    "InverseGamma",
    "MultivariateNormal",
    "Noise",
    "Normal",
    "TruncatedGamma",
    "orthogonal_matching_pursuit",
    "theorem_1",
]

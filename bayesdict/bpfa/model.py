"""The definition of the class dictionaries. Each class is a JBDC model with no label channel.

A state is a list of JBDC states, one for each class, which all hold the same λ_y. The data are a
list likewise. Tests use this file as their oracle, so it imports no conditional.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.stats import multivariate_normal

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.distributions import Bernoulli, Gamma
from bayesdict.core.noise import Noise
from bayesdict.jbdc import model as jbdc
from bayesdict.jbdc.model import Data, Prior, State

# The noise streams: the seeds of the classes' own sweeps, λ_y, and the start.
CLASS_SEEDS, LAMBDA_Y_STREAM, START = range(3)


def by_class(Y: Floats, labels: Integers) -> list[Data]:
    """The rows of each class, which may have NaN in their gaps."""
    return [Data(Y[labels == c], None) for c in range(labels.max() + 1)]


def class_noises(noise: Noise, n_classes: int) -> list[Noise]:
    """An independent key for each class's sweep."""
    seeds = noise.stream(CLASS_SEEDS).integers(2**63, size=n_classes)
    return [Noise(seed) for seed in seeds]


def log_joint(states: Sequence[State], data: Sequence[Data], prior: Prior) -> float:
    """ln p(data, state) with the inactive weights integrated out: :eq:`bpfa-joint`."""
    of_classes = sum(
        jbdc.collapsed_log_joint(state, rows, prior)
        for state, rows in zip(states, data, strict=True)
    )
    # Every class has counted the prior of λ_y, which is due once.
    noise_prior = Gamma(prior.e, prior.f).below(prior.max_lambda_y)
    return of_classes - (len(states) - 1) * noise_prior.logpdf(states[0].lambda_y)


def log_density_with_support(
    x: Floats, support: Flags, phi: Floats, logit_pi: Floats, lambda_s: float, lambda_y: float
) -> float:
    """ln p(x, A | c) by the dense Gaussian: :eq:`bpfa-support`."""
    covariance = phi[support].T @ phi[support] / lambda_s + np.eye(len(x)) / lambda_y
    return Bernoulli(logit_pi).logpdf(support) + multivariate_normal.logpdf(x, cov=covariance)


def simulate(
    class_sizes: Sequence[int],
    n_features: int,
    n_atoms: Sequence[int],
    prior: Prior,
    rng: Generator,
    observed: Sequence[ArrayLike | None] | None = None,
) -> tuple[list[State], list[Data]]:
    """Draw a state from the prior and data from the state: :eq:`bpfa-model`.

    Inactive weights are 0, as in the collapsed sweep. ``observed`` has a mask for each class.
    """
    states = [
        jbdc.simulate(np.zeros(n, int), n_features, K, prior, rng, label_channel=False)[0]
        for n, K in zip(class_sizes, n_atoms, strict=True)
    ]
    for state in states:
        state.s *= state.z
        state.lambda_y = states[0].lambda_y
    return states, simulate_data(states, rng, observed)


def simulate_data(
    states: Sequence[State], rng: Generator, observed: Sequence[ArrayLike | None] | None = None
) -> list[Data]:
    """Draw the rows given the state: the last line of :eq:`bpfa-model`."""
    masks = observed or [None] * len(states)
    return [
        jbdc.simulate_data(state, np.zeros(len(state.z), np.intp), rng, seen)
        for state, seen in zip(states, masks, strict=True)
    ]

"""Small random mixtures, for every family and for two classes or more."""

import numpy as np
from hypothesis import strategies as st

from bayesdict import isvm
from bayesdict.core import Gamma, InverseGamma
from bayesdict.isvm.families import FAMILIES
from tests.strategies import generators, moderate, sizes


def rows_of(name, shape, rng):
    return {
        "gaussian": rng.normal(size=shape),
        "poisson": rng.poisson(2, shape),
        "bernoulli": rng.integers(2, size=shape),
        "exponential": rng.exponential(2, shape),
        "multinomial": rng.poisson(1, shape),
    }[name].astype(float)


def means_of(name, shape, rng):
    mu = rng.uniform(0.05, 0.95, shape)
    return mu / mu.sum(axis=-1, keepdims=True) if name == "multinomial" else mu


@st.composite
def mixtures(draw, families=tuple(FAMILIES), classes=(2, 3, 4), scales=moderate):
    """A state, data and prior that have nothing to do with one another."""
    name, C = draw(st.sampled_from(families)), draw(st.sampled_from(classes))
    n, d, width, rng = C + draw(sizes), draw(sizes), draw(sizes), draw(generators)
    gaussian = name == "gaussian"
    prior = isvm.Prior(
        FAMILIES[name](rng.uniform(0.2, 3, d), rng.uniform(0.2, 3, d) * draw(scales)),
        c=draw(moderate),
        nu=draw(scales) ** 0.5,
        margin=rng.uniform(0.5, 2),
        alpha=Gamma(draw(moderate), draw(moderate)),
        variance=InverseGamma(draw(moderate), draw(moderate)) if gaussian else None,
    )
    labels = rng.permutation(np.arange(n) % C)
    data = isvm.Data(rows_of(name, (n, d), rng), labels, rng.normal(size=(n, width)))
    z = np.unique(rng.integers(3, size=n), return_inverse=True)[1]
    mu = means_of(name, (z.max() + 1, d), rng)
    eta = rng.normal(size=(len(mu), data.n_scores, width))
    return isvm.State(z, mu, eta, draw(moderate), draw(scales) if gaussian else 1.0), data, prior

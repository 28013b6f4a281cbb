"""Each compiled function against its twin, on arrays whose every entry Hypothesis can shrink."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from bayesdict import isvm
from bayesdict.core import Gamma, InverseGamma
from bayesdict.isvm import conditionals, reference
from bayesdict.isvm.diagonal import SAMPLED_FAMILIES
from bayesdict.isvm.families import FAMILIES
from bayesdict.verify.catalogue import MODELS
from tests.strategies import moderate, sizes

# Sixteenths, so that zeros and ties are common and exact.
reals = st.integers(-64, 64).map(lambda sixteenths: sixteenths / 16)
counts = st.integers(0, 9).map(float)
CELLS = {
    "gaussian": reals,
    "diagonal": reals,
    "poisson": counts,
    "bernoulli": st.sampled_from([0.0, 1.0]),
    "exponential": moderate,
    "multinomial": counts,
}


def arguments_for(name, draw):
    """The function's arguments, each drawn by its name."""
    n, d, width, K = (draw(sizes) for _ in range(4))
    if name in ("allocation", "gate_ratio"):
        K = 2
    n_classes = draw(st.integers(2, 4))
    n_scores = 1 if n_classes == 2 else n_classes
    families = FAMILIES if name == "divergence" else SAMPLED_FAMILIES
    kind = "gaussian" if "variance" in name else draw(st.sampled_from(list(families)))
    is_gaussian = kind == "gaussian"

    def array(elements, *shape):
        return draw(arrays(type(draw(elements)), shape, elements=elements))

    family = families[kind](array(moderate, d), array(moderate, d))
    hinge = [draw(st.floats(0.1, 2)) for _ in range(3)]
    variance = InverseGamma(draw(moderate), draw(moderate)) if is_gaussian else None
    prior = isvm.Prior(family, *hinge, Gamma(draw(moderate), draw(moderate)), variance)
    rows = family.statistics(array(CELLS[kind], n, d))
    count = draw(st.integers(0, n))
    classes = st.integers(0, n_classes - 1)

    def means(*shape):
        mu = array(st.floats(0.01, 0.99), *shape)
        return mu / mu.sum(axis=-1, keepdims=True) if kind == "multinomial" else mu

    makers = {
        "prior": lambda: prior,
        "family": lambda: family,
        "margin": lambda: prior.margin,
        "variance": lambda: draw(moderate) if is_gaussian else 1.0,
        "alpha": lambda: draw(moderate),
        "x": lambda: family.statistics(array(CELLS[kind], d)),
        "count": lambda: count,
        "total": lambda: rows[:count].sum(axis=0),
        "residuals": lambda: rows,
        "mu": lambda: means(d) if name == "divergence" else means(K, family.width),
        "sizes": lambda: array(st.integers(1, 50), K),
        "u": lambda: array(reals, width),
        "U": lambda: array(reals, n, width),
        "eta": lambda: array(
            reals, *((width,) if name == "block_weight" else (K, n_scores, width))
        ),
        "e": lambda: array(reals, n_classes, width),
        "scores": lambda: array(reals, n_classes),
        "offers": lambda: array(reals, 3, n_classes) if n_classes > 2 else None,
        "j": lambda: draw(classes),
        "label": lambda: draw(classes),
        "labels": lambda: array(classes, n),
        "signs": lambda: array(st.sampled_from([-1.0, 1.0]), n),
        "margins": lambda: array(reals, n),
        "omega": lambda: array(moderate, n),
        "normals": lambda: array(reals, width + n),
        "slack": lambda: draw(reals),
        "q": lambda: draw(moderate),
        "t": lambda: draw(st.floats(0.001, 1)),
        "totals": lambda: family.statistics(array(CELLS[kind], K, d)),
        "squares": lambda: draw(moderate),
        "losses": lambda: array(moderate, K),
        "loss": lambda: draw(moderate),
        "kept_loss": lambda: draw(moderate),
        "log_q": lambda: -draw(moderate),
        "log_gate_ratio": lambda: draw(reals),
        "log_weights": lambda: array(reals, 3),
        "mean": lambda: array(reals, width),
        "precision": lambda: np.eye(width) + np.cov(array(reals, width, 3)),
        "n_classes": lambda: n_classes,
        "n_clusters": lambda: K,
        "n_rows": lambda: K + n,
    }
    parameters = inspect.signature(getattr(reference, name)).parameters
    return [makers[parameter]() for parameter in parameters]


@pytest.mark.parametrize("name", MODELS["gibbs-isvm"].identities)
@given(st.data())
def test_cython_equals_its_twin(name, data):
    arguments = arguments_for(name, data.draw)
    compiled = getattr(conditionals, name)(*arguments)
    plain = getattr(reference, name)(*arguments)
    if isinstance(plain, tuple):
        assert type(compiled) is type(plain)
    else:
        compiled, plain = [compiled], [plain]
    for ours, twins in zip(compiled, plain, strict=True):
        assert_allclose(ours, np.asarray(twins), rtol=1e-8, atol=1e-9)

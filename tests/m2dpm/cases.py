"""Arguments for each update, as arrays that Hypothesis can shrink entry by entry."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bayesdict.isvm.families import FAMILIES
from bayesdict.m2dpm import Settings
from tests.strategies import moderate, sizes

class_counts = st.integers(2, 5)


def signed(*shape):
    # Thousandths give exact zeros and ties, and no number so small that its square vanishes.
    return arrays(float, shape, elements=st.integers(-5000, 5000).map(lambda n: n / 1000))


def positive(*shape):
    return arrays(float, shape, elements=st.floats(0.1, 10))


def proportions(*shape):
    """Strictly between 0 and 1, which is inside the range of every family."""
    return arrays(float, shape, elements=st.floats(0.05, 0.95))


def labels(n_classes, *shape):
    return arrays(np.intp, shape, elements=st.integers(0, n_classes - 1))


def n_scores(n_classes):
    return 1 if n_classes == 2 else n_classes


@st.composite
def families(draw, d, names=tuple(FAMILIES)):
    return FAMILIES[draw(st.sampled_from(names))](draw(positive(d)), draw(positive(d)))


def settings(d=1):
    return st.builds(Settings, families(d), *[moderate] * 5)


@st.composite
def arguments(draw, name):
    n, d, width, K, C = draw(st.tuples(sizes, sizes, sizes, sizes, class_counts))
    S, label = n_scores(C), st.integers(0, C - 1)
    strategies = {
        "cluster_centre": (families(d), st.just(n), positive(d)),
        "classifier_cost": (signed(S, width), signed(n, width), labels(C, n), settings()),
        "reweighted_classifier": (signed(1, width), signed(n, width), labels(2, n), settings()),
        "row_duals": (signed(C), signed(C), moderate, label, settings()),
        "newborn": (signed(width), label, st.just(C), settings()),
        "assignment_costs": (
            proportions(d),
            signed(width),
            label,
            proportions(K, d),
            signed(K, S, width),
            settings(d),
        ),
    }
    return draw(st.tuples(*strategies[name]))

"""Arguments for each update, as arrays that Hypothesis can shrink entry by entry."""

from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bayesdict.core.distributions import InverseGamma
from bayesdict.isvm import Prior
from tests.m2dpm.cases import class_counts, families, n_scores, positive, proportions, signed
from tests.strategies import moderate, sizes


def shares(*shape):
    """Responsibilities, with the exact zeros that the compiled loops skip."""
    return arrays(float, shape, elements=st.just(0.0) | st.floats(0.001, 1))


@st.composite
def arguments(draw, name):
    n, d, width, T, C = draw(st.tuples(sizes, sizes, sizes, sizes, class_counts))
    S, family = n_scores(C), draw(families(d))
    variance = moderate if family.name == "gaussian" else st.just(1.0)
    X = signed(n, d) if family.name == "gaussian" else proportions(n, d)
    x = arrays(float, d, elements=st.integers(0, 1 if family.name == "bernoulli" else 5))
    variance_prior = st.builds(InverseGamma, moderate, moderate)
    prior = st.builds(Prior, families(d, ["gaussian"]), *[moderate] * 3, variance=variance_prior)
    strategies = {
        "stick_factors": (shares(T), moderate),
        "expected_log_weights": (positive(T - 1, 2),),
        "mean_factor": (st.just(family), shares(n), X, variance),
        "expected_log_likelihood": (st.just(family), x, positive(2, d), variance),
        "variance_estimate": (shares(n, T), signed(n, d), positive(T, 2, d), prior),
        "averaged_scores": (shares(T), signed(width), signed(T, S, width)),
        "classifier_step": (signed(S, width), shares(n), signed(n, width), signed(n, C), moderate),
        "responsibilities": (signed(T), signed(T, C), st.integers(0, C - 1), prior),
    }
    return draw(st.tuples(*strategies[name]))

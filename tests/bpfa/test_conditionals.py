"""Each compiled function against its twin, and the shared λ_y against the joint density."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from bayesdict.bpfa import conditionals, model, reference
from bayesdict.jbdc import Prior
from tests.strategies import generators, moderate, precisions, sizes

values = st.floats(-10, 10)
priors = st.builds(Prior, e=precisions, f=precisions, max_lambda_y=st.none() | precisions)


@st.composite
def residuals_by_class(draw):
    shapes = st.tuples(sizes, st.just(draw(sizes)))
    with_gaps = arrays(float, shapes, elements=values | st.just(np.nan))
    return draw(st.lists(with_gaps, min_size=1, max_size=3))


@given(residuals_by_class(), priors)
def test_the_shared_precision_equals_its_twin(residuals, prior):
    """:eq:`bpfa-lambda-y`"""
    compiled = conditionals.shared_data_precision(residuals, prior)
    plain = reference.shared_data_precision(residuals, prior)
    assert type(compiled) is type(plain)
    assert_allclose(compiled, plain, rtol=1e-12)


@pytest.mark.parametrize("module", [reference, conditionals], ids=["plain", "compiled"])
@given(st.lists(sizes, min_size=1, max_size=3), sizes, moderate, moderate, generators)
def test_the_shared_precision_changes_as_the_joint_does(module, class_sizes, L, e, f, rng):
    """:eq:`bpfa-lambda-y`"""
    observed = [rng.random((n, L)) < 0.7 for n in class_sizes]
    n_atoms = [2] * len(class_sizes)
    states, data = model.simulate(class_sizes, L, n_atoms, Prior(c=5, e=5), rng, observed)
    prior = Prior(e=e, f=f, max_lambda_y=3)
    residuals = [rows.with_nan - s.s @ s.phi for s, rows in zip(states, data, strict=True)]
    law = module.shared_data_precision(residuals, prior)
    gaps = []
    for lambda_y in 0.4, 1.0, 2.5:
        for state in states:
            state.lambda_y = lambda_y
        gaps.append(model.log_joint(states, data, prior) - law.logpdf(lambda_y))
    assert_allclose(gaps, gaps[0], rtol=1e-9, atol=1e-9)
    assert law.logpdf(3.5) == -np.inf


@given(values, st.just(0.0) | precisions, values, precisions)
def test_the_gain_equals_its_twin(logit_pi, S, Q, lambda_s):
    """:eq:`bpfa-gain`"""
    compiled = conditionals.atom_gain(logit_pi, S, Q, lambda_s)
    assert_allclose(compiled, reference.atom_gain(logit_pi, S, Q, lambda_s), rtol=1e-9, atol=1e-12)


@st.composite
def scoring_problems(draw):
    N, K, n_unseen, rng = draw(sizes), draw(sizes), draw(st.integers(0, 2)), draw(generators)
    L = draw(sizes) + n_unseen
    X = draw(arrays(float, (N, L), elements=values))
    phi = draw(arrays(float, (K, L), elements=st.floats(-3, 3)))
    # Where two gains tie, rounding picks the atom. These logits leave no tie.
    logit_pi = rng.normal(-1, 2, K)
    unseen = np.linalg.qr(rng.normal(size=(N, L, n_unseen))).Q.mT if n_unseen else None
    return X, phi, logit_pi, draw(moderate), draw(moderate), unseen


@given(scoring_problems())
def test_the_score_equals_its_twin(problem):
    """:eq:`bpfa-score`, :eq:`bpfa-gaps`"""
    scores, supports = conditionals.class_score(*problem)
    plain_scores, plain_supports = reference.class_score(*problem)
    assert_array_equal(supports, plain_supports)
    assert_allclose(scores, plain_scores, rtol=1e-7, atol=1e-7)

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from bayesdict import jbdc
from bayesdict.core import MultivariateNormal, theorem_1
from bayesdict.jbdc import conditionals, reference
from bayesdict.verify import check_function
from bayesdict.verify.catalogue import MODELS
from tests.jbdc.cases import call, problems
from tests.strategies import precisions

NAMES = [
    "dictionary_atom",
    "classifier_atom",
    "inclusion",
    "dictionary_weight",
    "classifier_weight",
    "inclusion_probability",
    "dictionary_weight_precision",
    "classifier_weight_precision",
    "data_precision",
    "label_precision",
    "collapsed_inclusion",
    "collapsed_weight_precision",
]
both_twins = pytest.mark.parametrize("module", [conditionals, reference], ids=["cython", "python"])


@both_twins
@pytest.mark.parametrize("name", MODELS["jbdc"].identities)
@given(problems())
def test_log_density_differences_equal_the_joints(module, name, problem):
    check_function(name, getattr(module, name), [problem[:3]]).assert_passed()


@pytest.mark.parametrize("name", NAMES)
@given(problems(precisions))
def test_cython_equals_its_twin(name, problem):
    compiled, plain = call(conditionals, name, *problem), call(reference, name, *problem)
    assert type(compiled) is type(plain)
    for ours, twins in zip(compiled, plain, strict=True):
        assert_allclose(ours, twins, rtol=1e-9, atol=1e-12)


def channel(name, state, data, prior, c):
    """Rows, weights, atoms, and the precisions of atoms, weights and noise."""
    if name.startswith("dictionary"):
        return data.Y, state.s, state.phi, prior.lambda_phi, state.lambda_s[c], state.lambda_y
    return data.H, state.t, state.psi, prior.lambda_psi, state.lambda_t[c], state.lambda_h


def assert_is_theorem_1(law, prior_precision, A, b, noise_precision, y):
    n_observed, n_unknown = A.shape
    prior = MultivariateNormal(np.zeros(n_unknown), prior_precision * np.eye(n_unknown))
    expected = theorem_1(prior, A, b, noise_precision * np.eye(n_observed), y)
    assert_allclose(law.precision * np.eye(n_unknown), expected.precision, rtol=1e-12)
    assert_allclose(law.mean, expected.mean, rtol=1e-9)


@both_twins
@pytest.mark.parametrize("name", ["dictionary_atom", "classifier_atom"])
@given(problems(precisions))
def test_an_atom_is_theorem_1_on_the_stacked_design(module, name, problem):
    """Checks :eq:`jbdc-phi` and :eq:`jbdc-psi`."""
    state, data, prior, i, k = problem
    rows, weights, atoms, lambda_atom, _, lambda_noise = channel(name, state, data, prior, 0)
    codes = state.z * weights
    A = np.vstack([code * np.eye(rows.shape[1]) for code in codes[:, k]])
    b = np.delete(codes, k, axis=1) @ np.delete(atoms, k, axis=0)
    law = call(module, name, state, data, prior, i, k)
    assert_is_theorem_1(law, lambda_atom, A, b.ravel(), lambda_noise, rows.ravel())


@both_twins
@pytest.mark.parametrize("name", ["dictionary_weight", "classifier_weight"])
@given(problems(precisions))
def test_a_weight_is_theorem_1_with_the_atom_as_design(module, name, problem):
    """Checks :eq:`jbdc-s` and :eq:`jbdc-t`."""
    state, data, prior, i, k = problem
    c = data.labels[i]
    rows, weights, atoms, _, lambda_weight, lambda_noise = channel(name, state, data, prior, c)
    A = state.z[i, k] * atoms[k][:, None]
    b = np.delete(state.z[i] * weights[i], k) @ np.delete(atoms, k, axis=0)
    law = call(module, name, *problem)
    assert_is_theorem_1(law, lambda_weight, A, b, lambda_noise, rows[i])


@both_twins
def test_a_vanishing_pi_meets_a_huge_likelihood_ratio_without_nan(module):
    atom = np.ones(3)
    coin = module.inclusion(-1e5, 1.0, 1.0, atom, atom, atom, atom, 1e6, 1e6)
    assert coin.log_odds == -1e5 + 3e6
    assert coin.probability == 1


V2, V3, M23, PRIOR = np.ones(2), np.ones(3), np.ones((2, 3)), jbdc.Prior()


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("residual_without", (2, V3, V2, M23), "k must be an integer from 0 to 1"),
        ("residual_without", (-1, V3, V2, M23), "k must be an integer"),
        ("residual_without", (0, V3, V3, M23), "codes must have shape"),
        ("dictionary_atom", (V3, V2, M23, 1, PRIOR), "z must have shape"),
        ("dictionary_atom", (2 * V2, V2, M23, 1, PRIOR), "z must hold only 0 and 1"),
        ("classifier_atom", (V3, V3, M23, 1, PRIOR), "q must have shape"),
        ("inclusion", (0, 1, 1, V3, V2, V2, V2, 1, 1), "r must have shape"),
        ("dictionary_weight", (1, V3, V3, 0, 1), "lambda_s must be a positive"),
        ("inclusion_probability", (3, 2, 5, PRIOR), "class_size"),
        ("inclusion_probability", (1, 2, 1, PRIOR), "improper"),
        ("data_precision", ([["a"]], PRIOR), "residuals must be an array of real numbers"),
    ],
)
def test_bad_arguments_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(conditionals, name)(*arguments)

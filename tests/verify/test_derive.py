"""``derive`` finds the right conditional, and names no family where there is none."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, gammaln, log_expit

from bayesdict import isvm, jbdc
from bayesdict.verify import check_conditional, derive, isvm_cases, jbdc_cases
from bayesdict.verify.models.jbdc.identities import call_for

SCALE = np.array([[2.0, 0.6], [0.6, 1.0]])
LAWS = {
    "normal": stats.norm(3, 0.2),
    "truncated normal": stats.truncnorm(-1, 2.5, 0.4, 2),
    "multivariate normal": stats.multivariate_normal([1, -2], SCALE),
    "gamma": stats.gamma(0.6, scale=3),
    "inverse gamma": stats.invgamma(4, scale=2.5),
    "inverse Gaussian": stats.invgauss(0.7, scale=2),
    "generalised inverse Gaussian": stats.geninvgauss(0.5, 1.3, scale=0.4),
    "beta": stats.beta(0.4, 7),
    "Dirichlet": stats.dirichlet([0.7, 2, 5]),
    "Bernoulli": stats.bernoulli(0.3),
    "categorical": stats.binom(5, 0.3),
    "Poisson": stats.poisson(4.2),
    "Wishart": stats.wishart(5, SCALE),
    "inverse Wishart": stats.invwishart(6, SCALE),
}


def of_x(log_density, *values):
    return derive(lambda state: log_density(state["x"]), "x", [({"x": x},) for x in values])


@pytest.mark.parametrize("family", LAWS)
def test_each_family_is_found_with_its_density_and_its_draws(family, rng):
    law = LAWS[family]
    log_density = getattr(law, "logpmf", None) or law.logpdf
    values = [np.squeeze(law.rvs(random_state=rng))[()] for _ in range(300)]
    found = of_x(lambda x: log_density(x) + 123, *values[:2])
    assert found.family == family
    derived = found({"x": values[2]})
    assert_allclose(
        [derived.logpdf(x) for x in values[:9]], list(map(log_density, values[:9])), atol=1e-7
    )
    drawn = [log_density(derived.draw(rng)) for _ in values]
    assert stats.mannwhitneyu(drawn, list(map(log_density, values))).pvalue > 1e-4


@pytest.mark.parametrize("precision", 10.0 ** np.arange(-6, 7, 3))
@pytest.mark.parametrize("mean", [0, -2.5, 1e4])
def test_precisions_from_a_millionth_to_a_million(precision, mean):
    law = of_x(lambda x: -precision * (x - mean) ** 2 / 2 - 50, 0.3)({"x": 1.0})
    assert law.precision == pytest.approx(precision, rel=1e-7)
    assert law.mean == pytest.approx(mean, abs=1e-6 * precision**-0.5)
    law = of_x(lambda x: 2 * np.log(x) - precision * x, 0.3)({"x": 1.0})
    assert (law.shape, law.rate) == pytest.approx((3, precision), rel=1e-7)
    matrix = SCALE * np.sqrt(np.outer([precision, 1], [precision, 1]))
    law = of_x(lambda x: -(x - mean) @ matrix @ (x - mean) / 2, np.array([0.3, -1]))
    assert_allclose(law({"x": np.ones(2)}).precision, matrix, rtol=1e-5)


@pytest.mark.parametrize(("lower", "upper"), [(0, 0.7), (0.2, np.inf), (0.2, 3)])
def test_a_truncated_gamma_has_its_ends_found(lower, upper, rng):
    found = of_x(lambda x: 2 * np.log(x) - 3 * x if lower < x < upper else -np.inf, 0.5)
    law = found({"x": 0.6})
    assert found.family == "truncated gamma"
    assert (law.shape, law.rate, law.lower, law.upper) == pytest.approx((3, 3, lower, upper))
    assert all(lower <= law.draw(rng) <= upper for _ in range(50))


def test_a_joint_that_underflows_is_not_taken_for_a_truncated_one():
    assert of_x(lambda x: np.log(stats.norm.pdf(x, 1, 0.5)), 0.3).family == "normal"


NOT_CONJUGATE = {
    "Student": (lambda x: -3 * np.log1p(x**2), 0.3),
    "Laplace, far from its corner": (lambda x: -500 * (x - 9) ** 2 - abs(x), 9.0),
    "a faint quartic": (lambda x: -(x**2) - 1e-9 * x**4, 0.3),
    "a logit": (lambda x: -(x**2) + log_expit(2 * x), 0.3),
    "a Gamma's shape": (lambda x: 3 * x - 4 * gammaln(x) - x if x > 0 else -np.inf, 1.5),
    "half-Cauchy scale": (lambda x: -5 * np.log(x) - 3 / x**2 - np.log1p(x**2), 1.5),
    "two modes": (lambda x: np.logaddexp(-(x**2), -((x - 40) ** 2)), 0.3),
    "no integral": (lambda x: 2 * x, 0.3),
    "a hole": (lambda x: -(x**2) if abs(x) > 0.1 else -np.inf, 0.3),
    "negative binomial": (stats.nbinom(3, 0.4).logpmf, 3),
    "normal entries alone": (lambda x: -np.prod(x**2) - x @ x, np.array([0.3, -1])),
    "coupled flags": (lambda x: float(x[0] & x[1]), np.array([True, False])),
    "tilted shares": (lambda x: np.log(x).sum() + x[0], np.array([0.2, 0.8])),
    "a squared matrix": (lambda x: -np.sum(x**2), SCALE),
}


@pytest.mark.parametrize("name", NOT_CONJUGATE)
def test_no_family_is_named_for_what_is_not_conjugate(name):
    found = of_x(*NOT_CONJUGATE[name])
    assert found.family is None
    with pytest.raises(ValueError, match="no standard family"):
        found({"x": NOT_CONJUGATE[name][1]})


@pytest.mark.parametrize(
    ("variable", "n_indices", "family", "name"),
    [
        ("phi", 1, "normal", "dictionary_atom"),
        ("psi", 1, "normal", "classifier_atom"),
        ("z", 2, "Bernoulli", "inclusion"),
        ("s", 2, "normal", "dictionary_weight"),
        ("t", 2, "normal", "classifier_weight"),
        ("logit_pi", 2, "beta", "inclusion_probability"),
        ("lambda_s", 1, "gamma", "dictionary_weight_precision"),
        ("lambda_t", 1, "gamma", "classifier_weight_precision"),
        ("lambda_y", 0, "gamma", "data_precision"),
        ("lambda_h", 0, "gamma", "label_precision"),
    ],
)
def test_jbdcs_conditionals_come_from_its_joint(variable, n_indices, family, name):
    cases = list(jbdc_cases())
    found = derive(jbdc.log_joint, variable, cases, n_indices)
    assert found.family.removeprefix("truncated ") == family
    _, index, arguments = call_for(name, cases[-1], 0, 1)
    ours = getattr(jbdc.reference, name)(*arguments)
    derived = found(*cases[-1], *np.atleast_1d(index).astype(int)[:n_indices])
    for field, value in ours._asdict().items():
        assert_allclose(getattr(derived, field), value, rtol=1e-6, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "family"),
    {
        "gaussian": "normal",
        "poisson": "gamma",
        "bernoulli": "beta",
        "exponential": "inverse gamma",
        "multinomial": "Dirichlet",
    }.items(),
)
def test_the_infinite_svms_means_come_from_its_joint(name, family):
    cases = list(islice(isvm_cases(families=[name]), 25))
    found = derive(isvm.log_joint, "mu", cases[10:], n_indices=1)
    state, data, prior = cases[-1]
    ours = prior.family.posterior(state.sizes[0], data.X[state.z == 0].sum(axis=0), state.variance)
    assert found.family == family
    for field, value in ours._asdict().items():
        assert_allclose(getattr(found(*cases[-1], 0), field), value, rtol=1e-6)


@pytest.mark.slow
def test_the_infinite_svms_other_conditionals_come_from_its_joints():
    cases = list(islice(isvm_cases(families=["gaussian"], classes=[2]), 25))[10:]
    assert derive(isvm.log_joint, "variance", cases).family == "inverse gamma"
    assert derive(isvm.log_joint, "eta", cases, n_indices=1).family is None
    assert derive(isvm.log_joint, "alpha", cases).family is None

    def augmented(unknowns, state, data, prior):
        state = replace(state, eta=unknowns["eta"])
        return isvm.augmented_log_joint(state, data, prior, unknowns["omega"])

    cases = [({"eta": c[0].eta, "omega": np.full(len(c[0].z), 0.7)}, *c) for c in cases]
    assert derive(augmented, "eta", cases, n_indices=1).family == "multivariate normal"
    assert derive(augmented, "omega", cases, n_indices=1).family == "generalised inverse Gaussian"


def regression(state, y):
    beta, sigma2 = state["beta"], state["sigma2"]
    return {
        "sigma2_prior": -1.5 * np.log(sigma2) - 1 / sigma2,
        "beta_prior": stats.norm.logpdf(beta, 0, sigma2**0.5),
        "likelihood": stats.norm.logpdf(y, np.append(beta, 0), sigma2**0.5),
        "other": -abs(state["other"]) - state["other"] ** 2,
    }


CASES = [({"beta": np.array([1.0, 0.5, -1]), "sigma2": 0.8, "other": 0.1}, np.arange(4.0))]


def test_the_derivation_collects_the_terms():
    lines = [line.split() for line in str(derive(regression, "sigma2", CASES)).splitlines()]
    assert lines[1:7] == [
        ["term", "shape", "rate"],
        ["sigma2_prior", "1.5", "1"],
        ["beta_prior", "1.5", "1.125"],
        ["likelihood", "2", "9.625"],
        ["(the", "family)", "-1", "0"],
        ["total", "4", "11.75"],
    ]
    assert lines[7][-1] == "other."


def test_the_term_that_breaks_conjugacy_is_named():
    def log_joint(state):
        return {"likelihood": -((state["x"] - 1) ** 2), "lasso": -abs(state["x"]), "rest": 3}

    assert str(derive(log_joint, "x", [({"x": 0.3},)])).endswith("broken by `lasso`.")


@pytest.mark.parametrize(
    ("law", "hint"),
    [
        (stats.invgamma(2.5, scale=10.625), "the shape is 4, and yours is 2.5: you lack the term"),
        (stats.invgamma(4, scale=21.375), "you count twice the term `likelihood`"),
        (stats.gamma(4, scale=1 / 11.75), "the right conditional of 1/sigma2"),
        (stats.invgamma(6, scale=11.75), "differ by just a Jacobian"),
        (stats.gamma(2), "the right conditional is inverse gamma, with shape 4, rate 11.75"),
    ],
)
def test_a_failed_check_says_what_is_wrong(law, hint):
    result = check_conditional(regression, lambda *_: law, "sigma2", CASES)
    assert result.status == "fail"
    assert hint in str(result)


def test_a_conditional_of_pi_is_recognised_when_the_state_holds_its_logit():
    def log_joint(state):
        return stats.beta.logpdf(expit(state["x"]), 3, 2)

    result = check_conditional(log_joint, lambda _: stats.beta(3, 2), "x", [({"x": -0.4},)])
    assert "stated for expit(x)" in result.evidence["hint"]


@pytest.mark.parametrize(("factor", "status"), [(1, "pass"), (0, "fail")])
def test_a_collapsed_step_is_checked_with_its_variable_integrated_out(factor, status):
    def log_joint(state, y):
        return -np.sum(state["w"] ** 2 / 4 + (y - state["on"] * state["w"]) ** 2) / 2

    def collapsed(state, y, i):
        return stats.bernoulli(expit((0.8 * y[i] ** 2 - factor * np.log(5)) / 2))

    cases = [({"on": np.array([True, False]), "w": np.array([0.4, -1])}, np.array([1.5, 0.2]))]
    result = check_conditional(log_joint, collapsed, "on", cases, 1, integrated_out="w")
    assert result.status == status
    assert not check_conditional(log_joint, collapsed, "on", cases, 1)


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="It needs SciPy 1.15.")
@pytest.mark.parametrize(("mean", "status"), [(0, "pass"), (0.1, "fail")])
def test_scipys_current_classes_are_read(mean, status):
    law = stats.Normal(mu=mean, sigma=1)
    result = check_conditional(lambda s: -(s["x"] ** 2) / 2, lambda _: law, "x", [({"x": 0.3},)])
    assert result.status == status

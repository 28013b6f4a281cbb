"""Grading functions, in this process. test_marking.py has files, folders and processes."""

import inspect
import re

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_softmax, softmax

from bayesdict.cli import main
from bayesdict.core import MultivariateNormal
from bayesdict.jbdc import Prior
from bayesdict.registry import CHECKS
from bayesdict.verify import Result, grade_file
from bayesdict.verify.catalogue import MODEL_OF, MODELS, reference_of
from bayesdict.verify.grading import same_output, sweeps
from bayesdict.verify.grading.functions import grade_function, grade_scope
from bayesdict.verify.grading.trials import trials_for
from bayesdict.verify.template import template

ATOM = """
def dictionary_atom(z, s, r, lambda_y, prior):
    w = z * s
    p = prior.lambda_phi + lambda_y * w @ w
    return lambda_y * w @ r / p, {}
"""
NOISE = "def data_precision(r, prior):\n    return prior.e + r.size / 2, {}"
COIN = """
def inclusion(logit_pi, s, t, phi, psi, r, q, lambda_y, lambda_h):
    on = logit_pi - (lambda_y * sum((r - s * phi) ** 2) + lambda_h * sum((q - t * psi) ** 2)) / 2
    off = -(lambda_y * r @ r + lambda_h * q @ q) / 2
    return {}
"""


def grade(source, required=(), refuse_reference=False):
    scope = {"__name__": "submission", "np": np, "stats": stats, "expit": expit}
    exec(compile(source, "mine.py", "exec"), scope)
    return grade_scope(scope, 0, required, refuse_reference)


def edited(name, *changes):
    """The grade of our own function after these replacements in its source."""
    source, scope = inspect.getsource(reference_of(name)), dict(reference_of(name).__globals__)
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    exec(source, scope)
    return grade_function(name, scope[name])


def converted(name, convert):
    """The grade of the right answer in another form."""
    return grade_function(name, lambda *given: convert(reference_of(name)(*given)))


@pytest.mark.parametrize("name", CHECKS)
def test_the_reference_gets_full_marks(name):
    results = grade(inspect.getsource(MODELS[name].reference) + "\nsweep = None")
    passed = [each.name for each in results if each.status == "pass"]
    assert passed == list(MODELS[name].identities)


@pytest.mark.parametrize("name", MODEL_OF)
def test_every_expected_answer_is_finite_and_the_compiled_twin_gives_it(name):
    for trial in trials_for(name, 0):
        assert all(np.isfinite(each).all() for each in trial.expected.values())
    grade_function(name, getattr(MODEL_OF[name].compiled, name)).assert_passed()


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        (ATOM.format("1 / p"), "a variance in place of the precision"),
        (ATOM.format("p**-0.5"), "a standard deviation"),
        (NOISE.format("1 / (prior.f + (r**2).sum() / 2)"), "a scale in place of the rate"),
        (NOISE.format("prior.f + (r**2).sum()"), "a missing ½"),
        ("def residual_without(k, Y, W, D): return Y - W @ D", "does not leave the atom out"),
        (ATOM.format("p").replace("z * s", "s"), "a forgotten z"),
        (ATOM.format("p").replace("w @ r", "s @ r"), "a forgotten z in the mean"),
        (ATOM.format("p").replace("w @ w", "s @ s"), "a forgotten z in the precision"),
        (ATOM.format("p + 0.123"), None),
    ],
)
def test_a_classic_mistake_is_named_and_no_other(source, hint):
    (result,) = grade(source)
    assert result.status == "fail"
    assert {"input", "expected", "got"} <= set(result.evidence)
    assert hint in result.evidence["hint"] if hint else "hint" not in result.evidence


@pytest.mark.parametrize(
    ("name", "changes", "hint"),
    [
        ("dictionary_weight", ["z * ", ""], "a forgotten z"),
        ("dictionary_weight", ["z * (phi @ phi)", "(phi @ phi)"], "z is left out of the precision"),
        ("masked_dictionary_atom", ["(z * s)", "s"], "a forgotten z"),
        ("collapsed_weight_precision", ["z * weights", "weights"], "a forgotten z in the rate"),
        ("inclusion", ["- lambda_h / 2", "- 0"], "a missing label term"),
        ("inclusion", ["- lambda_y / 2", "- 0"], "a missing data term"),
        ("masked_collapsed_inclusion", ["y, lambda_h)", "y, 0)"], "a missing label term"),
        ("assignment", ["2 * prior.c", "0"], "a missing label term in the old clusters"),
        ("assignment", [" + new_cluster_weight", " + 0 * new_cluster_weight"], "in the new"),
        ("assignment_costs", ["2 * settings.c", "0"], "a missing label term"),
        ("label_precision", [".e", ".E", ".f", ".e", ".E", ".f"], "swapped .*prior.e and prior.f"),
        ("label_precision", [".e", ".c", ".f", ".d"], "prior.c and prior.d in place of prior.e"),
        ("classifier_weight_precision", [".d", ".f"], "prior.f in place of prior.d"),
        ("inclusion_probability", [".a", ".A", ".b", ".a", ".A", ".b"], "prior.a and prior.b"),
        ("dictionary_weight", ["s + lambda_y", "y + lambda_y"], "lambda_y in place of lambda_s"),
        ("gate_variance", ["shape, rate =", "rate, shape ="], "shape and rate of prior.variance"),
    ],
)
def test_a_forgotten_or_misplaced_term_is_named(name, changes, hint):
    assert re.search(hint, edited(name, *changes).evidence["hint"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (ATOM.format("1 / 0"), "ZeroDivisionError at line 5"),
        (ATOM.format("__import__('sys').exit(3)"), "SystemExit"),
        (ATOM.format("[[p, p]]"), "shape (1, 2)"),
        (ATOM.format("p, p"), "returned 3 values"),
        (ATOM.format("'high'"), "could not convert"),
        (ATOM.format("float('nan')"), "wrong precision"),
        ("def data_precision(r, prior): pass", "returned NoneType, where Gamma(shape, rate)"),
        ("def data_precision(r): pass", "TypeError"),
        ("data_precision = 3", "not callable"),
    ],
)
def test_their_accident_is_a_reported_failure(source, message):
    (result,) = grade(source)
    assert result.status == "fail"
    assert message in str(result)


def scipy_form(law):
    match type(law).__name__:
        case "Normal":
            return stats.norm(law.mean, law.precision**-0.5)
        case "Gamma":
            return stats.gamma(law.shape, scale=1 / law.rate)
        case "InverseGamma":
            return stats.invgamma(a=law.shape, scale=law.rate)
        case "Beta":
            return stats.beta(law.a, b=law.b)
        case "Bernoulli":
            return stats.bernoulli(law.probability)
        case "Dirichlet":
            return stats.dirichlet(law.concentration)
        case "MultivariateNormal":
            return stats.multivariate_normal(law.mean, np.linalg.inv(law.precision))
        case "Categorical":
            return stats.rv_discrete(values=(range(len(law.log_weights)), law.probabilities))
        case "ReciprocalInverseGaussian":
            return stats.recipinvgauss(1 / law.a) if law.a else stats.chi2(1)


def full_matrix(law):
    mean = np.atleast_1d(law.mean)
    return MultivariateNormal(mean, law.precision * np.eye(len(mean)))


OTHER_FORMS = [
    *[
        (name, scipy_form)
        for name in """masked_dictionary_atom dictionary_weight inclusion inclusion_probability
        data_precision cluster_mean augmentation cluster_classifier gate_variance assignment
        """.split()
    ],
    ("dictionary_atom", full_matrix),
    ("dictionary_weight", lambda law: scipy_form(full_matrix(law))),
    ("inclusion", lambda law: stats.binom(1, law.probability)),
    ("data_precision", lambda law: stats.chi2(2 * law.shape, scale=0.5 / law.rate)),
    ("assignment", lambda law: stats.multinomial(1, law.probabilities)),
    ("assignment", lambda law: log_softmax(law.log_weights)),
    ("assignment", lambda law: np.log(softmax(law.log_weights))),
    ("assignment", lambda law: law._replace(log_weights=law.log_weights + 7)),
]


@pytest.mark.parametrize(("name", "form"), OTHER_FORMS)
def test_a_distribution_in_another_form_passes_if_it_is_right_and_only_then(name, form):
    converted(name, form).assert_passed()
    assert not converted(name, lambda law: form(type(law)(*law[:-1], law[-1] * 1.001)))


@pytest.mark.parametrize(
    ("name", "form", "message"),
    [
        ("data_precision", lambda law: stats.gamma(*law), "pass scale by name"),
        ("data_precision", lambda law: stats.gamma(law.shape, 0, law.rate), "a scale in place"),
        ("data_precision", lambda law: stats.norm(*law), "returned norm, which is not the Gamma"),
        ("dictionary_weight", lambda law: stats.norm(law[0], 1 / law[1]), "a variance as SciPy's"),
        ("dictionary_weight", lambda law: stats.norm(*law), "a precision as SciPy's"),
        ("dictionary_weight", lambda law: stats.norm(law[0], -(law[1] ** -0.5)), "wrong precision"),
        ("assignment", lambda law: law.probabilities, "probabilities in place of their logarithms"),
    ],
)
def test_a_slip_in_the_form_is_explained(name, form, message):
    assert message in str(converted(name, form))


def test_only_log_weights_may_be_off_by_a_constant():
    weights = np.array([-3.0, 0.5, -900])
    assert same_output("log_weights", np.array([-4, -0.5, -np.inf]), weights)
    assert not same_output("log_weights", np.array([-np.inf, 0.5, -900]), weights)
    assert not same_output("log_weights", weights * np.nan, weights)
    assert not same_output("mean", weights + 1, weights)


@pytest.mark.parametrize(
    "name", ["dictionary_atom", "inclusion", "data_precision", "augmentation", "assignment"]
)
@pytest.mark.parametrize("kind", [lambda draw: draw, lambda draw: 1.0 * draw])
def test_a_draw_is_told_to_be_a_distribution(name, kind, rng):
    result = converted(name, lambda law: kind(law.draw(rng)))
    assert "return the distribution, not a draw" in result.summary


def test_a_function_that_wants_a_generator_is_told_the_same():
    assert "not a draw" in grade("def data_precision(r, prior, rng): pass")[0].summary


@pytest.mark.parametrize(
    "answer",
    [
        "np.log(np.exp(on) / np.exp(off))",
        "stats.bernoulli(np.exp(on) / (np.exp(on) + np.exp(off)))",
        "stats.bernoulli(np.exp(on - off) / (1 + np.exp(on - off)))",
        "np.log(__import__('math').exp(on - off))",
    ],
)
def test_an_answer_that_exponentiates_fails_at_the_precisions_of_the_start(answer):
    (result,) = grade(COIN.format(answer))
    assert "right on ordinary inputs, but not at extreme precisions" in result.summary
    assert "stay in logarithms" in result.evidence["hint"]


@pytest.mark.parametrize(
    "answer",
    ["on - off", "np.clip(on - off, -500, 500)", "stats.bernoulli(1 / (1 + np.exp(off - on)))"],
)
def test_a_safe_answer_that_rounds_differently_passes_there(answer):
    grade(COIN.format(answer))[0].assert_passed()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("assignment", "Categorical(", "(lambda w: np.log(np.exp(w)))("),
        ("responsibilities", "return softmax(", "return (lambda w: np.exp(w) / np.exp(w).sum())("),
    ],
)
def test_the_other_models_are_tried_at_extremes_too(name, old, new):
    assert "right on ordinary inputs, but not" in edited(name, old, new).summary


def test_the_new_clusters_weight_is_tried_for_a_row_as_long_as_a_picture():
    (result,) = grade("""def new_cluster_weight(q, prior):
    c, margin, m, Phi = prior.c, prior.margin, prior.nu * q**0.5, stats.norm.cdf
    inside = np.exp(2 * c * (c * m**2 - margin)) * Phi(margin / m - 2 * c * m)
    return np.log(Phi(-margin / m) + inside)""")
    assert "right on ordinary inputs, but not for a long row" in result.summary


@pytest.mark.parametrize("module", ["reference", "conditionals"])
def test_a_function_imported_from_us_earns_no_pass(module):
    borrowed = f"from bayesdict.jbdc.{module} import data_precision\n"
    statuses = {result.name: result.status for result in grade(borrowed + ATOM.format("p"))}
    assert statuses == {"dictionary_atom": "pass", "data_precision": "skipped"}
    assert [result.status for result in grade(borrowed, ["data_precision"])] == ["fail"]


@pytest.mark.parametrize(
    "source",
    [
        "from bayesdict import jbdc\ndata_precision = lambda *a: jbdc.reference.data_precision(*a)",
        "from bayesdict.jbdc.reference import label_precision as data_precision",
        "def cluster_mean(family, *rest): return family.posterior(*rest)",
    ],
)
def test_an_answer_that_calls_ours_passes_unless_that_is_refused(source):
    grade(source)[0].assert_passed()
    assert "it calls bayesdict's own" in grade(source, refuse_reference=True)[0].summary


def test_our_distributions_and_a_check_outside_the_answer_are_not_refused():
    source = "from bayesdict.core import Gamma\nfrom bayesdict.jbdc import reference, Prior\n"
    source += "reference.data_precision(np.ones((1, 1)), Prior())\n"
    source += "def data_precision(r, p): return Gamma(p.e + r.size / 2, p.f + (r**2).sum() / 2)"
    grade(source, refuse_reference=True)[0].assert_passed()


def test_a_misspelt_name_gets_a_suggestion():
    assert "did you mean data_precision?" in grade("def data_precison(r, prior): pass")[0].summary


def test_a_wrong_helper_takes_the_blame_alone_if_it_is_graded():
    source = inspect.getsource(MODELS["gibbs-isvm"].reference).replace("- scores[label])", ")")
    source = source.replace("np.max(scores", "np.max(2 * scores")
    for refuse in False, True:
        results = grade(source, ["hinge_loss", "assignment"], refuse)
        assert [each.status for each in results] == ["fail", "pass"]
    assert [each.status for each in grade(source, ["assignment"])] == ["fail"]


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("for sweep in range(3): pass", None, "not found"),
        ("def sweep(state): pass", "skipped", "does not take (state, data, prior, rng)"),
        ("def sweep(*given): raise NotImplementedError", None, "not written yet"),
        ("from bayesdict.jbdc.reference import sweep", "skipped", "imported from bayesdict"),
        ("from bayesdict.isvm.sweep import sweep", "skipped", "imported from bayesdict"),
        ("def sweep(*given): raise SystemExit", "fail", "SystemExit"),
        ("def sweep(*given): 1 / 0", "fail", "ZeroDivisionError"),
        ("def sweep(state, *given): state.lambda_y *= 2", "fail", "lambda_y"),
    ],
)
def test_only_a_sweep_of_their_own_is_graded_but_none_other_meets_a_demand(source, status, words):
    assert [each.status for each in grade(source)] == [status] * bool(status)
    (result,) = grade(source, ["sweep"])
    assert result.status == "fail"
    assert words in result.summary


def test_a_sweep_earns_its_mark_by_a_pass_alone_and_is_not_blamed_for_a_helper(monkeypatch):
    def quick(sweep, model, seed):
        law = sweep(np.ones((1, 1)), None, Prior(), None)
        return Result("sweep", "pass" if law[1] == 1.5 else "inconclusive", "")

    monkeypatch.setattr(sweeps, "grade_sweep", quick)
    source = "def sweep(r, data, prior, rng): return data_precision(r, prior)\n" + NOISE
    assert grade(source.format("1.5"), ["sweep"])[0].status == "pass"
    assert grade(source.format("7"), ["sweep"])[0].status == "inconclusive"
    assert grade(source.format("7"))[1].summary == "right once data_precision is mended"


def test_a_sweep_is_graded_as_the_model_that_is_named_or_that_its_file_is_about(tmp_path, capsys):
    path = tmp_path / "mine.py"
    path.write_text(alone := "def sweep(state, *given): state.ete\n")
    assert grade(alone)[0].summary.startswith("jbdc-")
    beside = alone + "from bayesdict.isvm.reference import hinge_loss"
    assert grade(beside, ["sweep"])[0].summary.startswith("gibbs-isvm, ")
    assert main(["check", str(path), "--model", "gibbs-isvm"]) == 1
    assert "gibbs-isvm, restless: it raised AttributeError" in capsys.readouterr().out
    assert grade_file(path, model="m2dpm")[0].summary == "no sweep of m2dpm can be graded"
    with pytest.raises(ValueError, match=r"model must be.*gibbs-isvm"):
        grade_file(path, model="isvm")


def test_a_slow_sweep_is_given_up(monkeypatch):
    monkeypatch.setattr(sweeps, "time_limit", lambda: 0)
    assert "too slow" in grade("def sweep(*given): pass")[0].summary


@pytest.mark.parametrize("model", CHECKS)
def test_a_template_has_every_function_unwritten(model):
    results = grade(template(model))
    assert {each.status for each in results} == {"skipped"}
    assert [each.name for each in results] == list(MODELS[model].identities)
    (sweep,) = grade(template(model), ["sweep"])
    assert ("not written yet" in sweep.summary) == bool(MODELS[model].batteries)


@pytest.mark.parametrize("is_off", ["z is False", "not z", "~z", "z is not True"])
def test_either_kind_of_truth_value_may_be_expected(is_off):
    source = f"""
def dictionary_weight(z, phi, r, lambda_s, lambda_y):
    if {is_off}:
        return 0.0, lambda_s
    precision = lambda_s + lambda_y * phi @ phi
    return lambda_y * phi @ r / precision, precision
"""
    assert grade(source)[0].status == "pass"
    assert grade(source.replace("lambda_s + ", ""))[0].status == "fail"

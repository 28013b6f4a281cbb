"""The checks of the variational infinite SVM, which hold each update and step to its objective.

Where F is smooth in one factor of q, it equals KL(that factor ‖ the best one) plus a constant.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.integrate import quad
from scipy.special import beta, softmax

from bayesdict import isvm, variational
from bayesdict.core.distributions import Beta
from bayesdict.isvm.families import FAMILIES
from bayesdict.isvm.model import class_scores
from bayesdict.variational import reference
from bayesdict.variational.expectations import kl_divergence, law_of
from bayesdict.verify import Result, check_descent
from bayesdict.verify.models import Model, Pair, positive, signed
from bayesdict.verify.models.isvm.cases import FAMILY_NOTE, ISVMCase, isvm_cases
from bayesdict.verify.planting import calls, gives, takes
from bayesdict.verify.states import varying

VariationalCase = tuple[variational.State, isvm.Data, isvm.Prior]
STEPS = [
    f"update_{part}" for part in ("sticks", "means", "variance", "classifiers", "responsibilities")
]


def as_variational(case: ISVMCase, n_clusters: int, rng: Generator) -> VariationalCase:
    """The same data and prior, with an arbitrary q."""
    (state, data, prior), T = case, n_clusters
    (n, d), width = data.X.shape, data.U.shape[1]
    shares = positive(rng, n, T)
    factors = positive(rng, T - 1, 2), positive(rng, T, 2, d), signed(rng, T, data.n_scores, width)
    r, duals = shares / shares.sum(axis=1, keepdims=True), np.zeros((n, data.n_classes))
    q = variational.State(r, *factors, duals, state.alpha, state.variance)
    return q, data, replace(prior, alpha=None)


def variational_cases(
    seed: int = 0, families: Sequence[str] = tuple(FAMILIES), classes: Sequence[int] = (2, 3)
) -> Iterator[VariationalCase]:
    """Cases for the variational infinite SVM, each a (state, data, prior)."""
    rng = np.random.default_rng([seed, 2])
    for number, case in enumerate(isvm_cases(seed, families, classes)):
        yield as_variational(case, 2 + number // 15, rng)


def _objectives(case: VariationalCase, variable: str, index: Any, values: Any) -> np.ndarray:
    return np.array(list(map(varying(variational.objective, case, variable, index), values)))


def _sticks(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    state = case[0]
    best, rivals = function(state.r.sum(axis=0), state.alpha), positive(rng, 3, *state.sticks.shape)
    got = [kl_divergence(Beta(*rival.T), Beta(*best)) for rival in rivals]
    return np.diff(got), np.diff(_objectives(case, "sticks", ..., rivals))


def _log_weights(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    """Each mean logarithm, by quadrature."""

    def mean_log(a: float, b: float) -> float:
        return quad(lambda v: 1, 0, 1, weight="alg-loga", wvar=(a - 1, b - 1))[0] / beta(a, b)

    sticks = case[0].sticks
    taken = [*(mean_log(a, b) for a, b in sticks), 0]
    left = [mean_log(b, a) for a, b in sticks]
    return function(sticks), [log_v + sum(left[:k]) for k, log_v in enumerate(taken)]


def _mean(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    state, data, prior = case
    best = function(prior.family, state.r[:, 0], data.X, state.variance)
    rivals = positive(rng, 3, *state.factors.shape[1:])
    got = [kl_divergence(law_of(prior.family, rival), best) for rival in rivals]
    return np.diff(got), np.diff(_objectives(case, "factors", 0, rivals))


def _likelihood(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    """By Bayes' rule it is ln p(x | rows) − KL(μ's law given the rows ‖ given x too)."""
    family, variance, (x, *rows) = case[2].family, case[0].variance, case[1].X
    count, total = len(rows), np.sum(rows, axis=0)
    before, after = (family.posterior(count + e, total + e * x, variance) for e in (0, 1))
    expected = family.log_predictive(x, count, total, variance) - kl_divergence(before, after)
    return function(family, x, np.array([before[0], before[-1]]), variance), expected


def _variance(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    """F is p ln σ² + b/σ² and a constant, so its minimum at b/p fixes the whole curve."""
    state, data, prior = case
    best, rivals = function(state.r, data.X, state.factors, prior), positive(rng, 3)
    power = prior.learned("variance")[0] + 1 + data.X.size / 2
    got = power * (np.log(rivals) + best / rivals)
    return np.diff(got), np.diff(_objectives(case, "variance", ..., rivals))


def _scores(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    """They are those of one long classifier on the features r ⊗ u."""
    r, u, eta = case[0].r[0], case[1].U[0], case[0].eta
    return function(r, u, eta), class_scores(np.kron(r, u), np.hstack(list(eta)))


def _classifier(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    """It is where the gradient of the saddle function and the restraint vanishes."""
    (state, data, _), kappa = case, positive(rng)
    old, r, duals = state.eta[0], state.r[:, 0], signed(rng, *state.duals.shape)
    new = function(old, r, data.U, duals, kappa)
    free = duals[:, 1:] if data.n_classes == 2 else duals
    return new, (r[:, None] * (free - data.U @ (new - old).T / kappa)).T @ data.U


def _responsibilities(function: Callable, case: VariationalCase, rng: Generator) -> Pair:
    """They add up to 1, and no others, near or far, have a lower F."""
    state, data, prior = case
    x, T = data.X[0], len(state.eta)
    log_gates = reference.expected_log_weights(state.sticks) + [
        reference.expected_log_likelihood(prior.family, x, factor, state.variance)
        for factor in state.factors
    ]
    scores = np.array([class_scores(data.U[0], eta) for eta in state.eta])
    best = function(log_gates, scores, data.labels[0], prior)
    targets = [*np.eye(T), softmax(log_gates)]
    rivals = [best + step * (target - best) for target in targets for step in (1e-3, 0.1)]
    values = _objectives(case, "r", 0, [best, *rivals])
    return [np.sum(best), values[0] - values.min()], [1, 0]


IDENTITIES: dict[str, Callable] = {
    "stick_factors": _sticks,
    "expected_log_weights": _log_weights,
    "mean_factor": _mean,
    "expected_log_likelihood": _likelihood,
    "variance_estimate": _variance,
    "averaged_scores": _scores,
    "classifier_step": _classifier,
    "responsibilities": _responsibilities,
}


def variational_descent(module: Any, cases: Iterable[tuple]) -> Result:
    """The descent check of a module with the five variational steps."""
    steps = {name: getattr(module, name) for name in STEPS}
    return replace(check_descent(variational.objective, steps, cases), equation="variational-round")


def _keep_the_last_step(right: Callable, state: variational.State, *rest: Any) -> None:
    steps = []

    def noted(step: Callable, *arguments: Any) -> Any:
        steps.append(step(*arguments))
        return steps[-1]

    calls("classifier_step", noted)(right, state, *rest)
    state.eta[:] = steps[-len(state.eta) :]


BUGS: dict[Any, dict[str, Callable]] = {
    "stick_factors": {
        "a stick counts its own rows among those that pass it": gives(
            b=lambda b, counts: b + counts[:-1]
        )
    },
    "expected_log_weights": {
        "the logarithm of a stick's mean in place of the mean of its logarithm": calls(
            "digamma", lambda digamma, x: np.log(x)
        )
    },
    "mean_factor": {
        "every row counts in full": takes(r=lambda r: r**0, X=lambda r, X: r[:, None] * X)
    },
    "expected_log_likelihood": {"σ² is left out of the gate": takes(variance=lambda: 1.0)},
    "variance_estimate": {
        "the spread of q(μ) is left out of σ²": takes(
            factors=lambda factors: factors * [[1], [np.inf]]
        )
    },
    "averaged_scores": {
        "the most responsible cluster scores alone": takes(r=lambda r: r == r.max())
    },
    "classifier_step": {
        "the duals are not weighted by r": takes(
            duals=lambda duals, r: duals / r[:, None].clip(1e-99)
        )
    },
    "responsibilities": {
        "the hinge's multiplier is all or nothing": calls("_best_move", lambda *given: given[-1])
    },
    ("variational descent", "update_classifiers"): {
        "the last saddle step is kept in place of the best": _keep_the_last_step
    },
}
MODELS = {
    "variational-isvm": Model(
        reference,
        lambda seed: [variational_descent(variational.descent, variational_cases(seed))],
        lambda seed, module, target: [variational_descent(module, variational_cases(seed))],
        BUGS,
        variational.updates,
        IDENTITIES,
        variational_cases,
        domains={"variance_estimate": {"families": ["gaussian"]}},
        preamble="\n# A prior has family, c, nu, margin, and variance as a pair.\n" + FAMILY_NOTE,
    )
}

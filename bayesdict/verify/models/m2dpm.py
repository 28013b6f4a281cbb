"""The checks of M2DPM, which hold each update and each step to its objective."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import isvm, m2dpm
from bayesdict.isvm.families import FAMILIES
from bayesdict.isvm.model import Partition, class_scores
from bayesdict.m2dpm.model import SMALLEST_OMEGA
from bayesdict.verify.descent import check_descent
from bayesdict.verify.models import Model, Pair, positive, signed
from bayesdict.verify.models.isvm.cases import FAMILY_NOTE, ISVMCase, isvm_cases, means_of
from bayesdict.verify.planting import calls, gives, takes
from bayesdict.verify.result import Result, verdict
from bayesdict.verify.states import replaced, varying

M2DPMCase = tuple[m2dpm.State, isvm.Data, m2dpm.Settings]
STEPS = "update_centres", "update_classifiers", "update_assignments"


def as_m2dpm(case: ISVMCase, gate_weight: float, penalty: float) -> M2DPMCase:
    """The same problem for M2DPM, with its rows moved inside the family's range."""
    state, data, prior = case
    if prior.family.name != "gaussian":
        data.X = 0.99 * data.X + 0.01 * prior.family.column_means(data.X)
    settings = m2dpm.Settings(prior.family, prior.c, prior.nu, prior.margin, gate_weight, penalty)
    duals = np.zeros((len(data.X), data.n_classes))
    return m2dpm.State(state.z, state.mu, state.eta, duals), data, settings


def m2dpm_cases(
    seed: int = 0, families: Sequence[str] = tuple(FAMILIES), classes: Sequence[int] = (2, 3)
) -> Iterator[M2DPMCase]:
    """Cases for M2DPM, each a (state, data, settings)."""
    rng = np.random.default_rng([seed, 1])
    for case in isvm_cases(seed, families, classes):
        yield as_m2dpm(case, *positive(rng, 2))


def _gain(cost: Callable[[Any], float], best: Any, rivals: list) -> float:
    """How much the best of the rivals improves on ``best``: 0 at a minimum."""
    return np.max([cost(best) - cost(rival) for rival in rivals], initial=0)


def _centre(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    """No nearby point of the family's range has less divergence."""
    X, family = case[1].X, case[2].family
    centre = function(family, len(X), X.sum(axis=0))
    targets = [family.centre(1, x) for x in X] + [means_of(family.name, X[0].shape, rng)]
    rivals = [0.99 * centre + 0.01 * target for target in targets]
    if family.name == "multinomial" and not np.isclose(centre.sum(), 1):
        return centre.sum(), 1
    return _gain(lambda mu: family.divergence(X, mu).sum(), centre, rivals), 0


def _cost(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    state, data, settings = case
    rows, values = state.z == 0, signed(rng, 2, *state.eta.shape[1:])
    got = [function(eta, data.U[rows], data.labels[rows], settings) for eta in values]
    return np.diff(got), np.diff(list(map(varying(m2dpm.objective, case, "eta", 0), values)))


def _reweighted(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    """It is where the gradient of the quadratic bound that touches at the old η vanishes."""
    state, data, settings = case
    signed_rows, c = (2.0 * data.labels - 1)[:, None] * data.U, settings.c
    omega = np.maximum(c * np.abs(settings.margin - signed_rows @ state.eta[0, 0]), SMALLEST_OMEGA)
    eta = function(state.eta[0], data.U, data.labels, settings)[0]
    pull = c * (1 + c * (settings.margin - signed_rows @ eta) / omega) @ signed_rows
    # Scaled down by the largest curvature, which multiplies the rounding in η.
    return (eta / settings.nu**2 - pull) * min(omega.min(), 1), 0 * eta


def _duals(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    """They meet the constraints, and no class below its cap has a lower slope than another."""
    _, data, settings = case
    (old, scores), q = signed(rng, 2, data.n_classes), positive(rng)
    own = np.arange(data.n_classes) == data.labels[0]
    duals = function(old, scores, q, data.labels[0], settings)
    caps = 2 * settings.c * settings.nu**2 * own
    slopes = scores + settings.margin * ~own + q * (duals - old)
    lowest_free = slopes[duals < caps - 1e-10].min(initial=np.inf)
    breaches = duals.sum(), max(np.max(duals - caps), 0), max(slopes.max() - lowest_free, 0)
    return breaches, np.zeros(3)


def _alone(eta: np.ndarray, case: M2DPMCase) -> float:
    """What the first row costs in a cluster of its own."""
    _, data, settings = case
    scores, label = class_scores(data.U[0], eta), data.labels[0]
    loss = np.max(scores + settings.margin * (np.arange(len(scores)) != label)) - scores[label]
    return settings.penalty + 2 * settings.c * loss + np.sum(eta**2) / (2 * settings.nu**2)


def _newborn(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    _, data, settings = case
    eta, cost = function(data.U[0], data.labels[0], data.n_classes, settings)
    rivals = [0.99 * eta, 1.01 * eta, eta + 1e-3 * signed(rng, *eta.shape)]
    return [cost, _gain(lambda each: _alone(each, case), eta, rivals)], [_alone(eta, case), 0]


def _assignment_costs(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    state, data, settings = case
    x, u, label = data.X[0], data.U[0], data.labels[0]
    options: list[Partition] = [replaced(state, "z", 0, k) for k in range(len(state.mu))]
    born = state.copy()
    eta = m2dpm.reference.newborn(u, label, data.n_classes, settings)[0]
    born.z[0] = born.add(settings.family.centre(1, x), eta)
    objectives = [m2dpm.objective(each, data, settings) for each in (*options, born)]
    return np.diff(function(x, u, label, state.mu, state.eta, settings)), np.diff(objectives)


IDENTITIES: dict[str, Callable] = {
    "cluster_centre": _centre,
    "classifier_cost": _cost,
    "reweighted_classifier": _reweighted,
    "row_duals": _duals,
    "newborn": _newborn,
    "assignment_costs": _assignment_costs,
}


def m2dpm_descent(module: Any, cases: Iterable[tuple]) -> Result:
    """The descent check of a module with M2DPM's three steps."""
    return check_descent(m2dpm.objective, {name: getattr(module, name) for name in STEPS}, cases)


def check_small_variance_limit(
    assignment: Callable, assignment_costs: Callable, cases: Iterable[tuple] | None = None
) -> Result:
    """Check that Gibbs's log-weights for z, divided by −β, tend to M2DPM's costs.

    The first two arguments implement the functions of those names. The cases are Gaussian with two
    classes. The evidence holds the largest ``errors`` at each of the ``betas``.
    """
    betas, errors, right_choices = np.array([1e1, 1e3, 1e5]), [], True
    for state, data, settings in cases or m2dpm_cases(families=["gaussian"], classes=[2]):
        row, gaps = (data.X[0], data.U[0], data.labels[0]), []
        costs = assignment_costs(*row, state.mu, state.eta, settings)
        for beta in betas:
            sharp = beta * settings.c, settings.nu / np.sqrt(beta), settings.margin
            clusters = state.sizes, state.mu, state.eta, 1.0, 1 / (beta * settings.gate_weight)
            law = assignment(*row, *clusters, isvm.Prior(settings.family, *sharp))
            law.log_weights[-1] -= beta * settings.penalty  # α = e^(−βλ), which no float can hold.
            gaps.append(np.ptp(law.log_weights / beta + costs))
        errors.append(gaps)
        if np.diff(np.sort(costs))[0] > 0.02:
            right_choices &= law.probabilities[costs.argmin()] > 0.999
    worst = np.max(errors, axis=0)
    summary = f"the gap falls from {worst[0]:.2g} to {worst[-1]:.2g} as β goes from 10 to 100000"
    passed = right_choices and worst[-1] < min(0.01, worst[0])
    evidence = {"betas": betas, "errors": worst}
    return Result("small-variance limit", verdict(passed), summary, "m2dpm-objective", evidence)


def _check_installed(seed: int) -> Iterator[Result]:
    yield replace(m2dpm_descent(m2dpm.descent, m2dpm_cases(seed)), equation="m2dpm-round")
    yield check_small_variance_limit(isvm.conditionals.assignment, m2dpm.updates.assignment_costs)


def _one_sided_weights(right: Callable, eta: Any, U: Any, labels: Any, settings: Any) -> Any:
    y = 2.0 * labels - 1
    omega = np.maximum(settings.c * (settings.margin - y * (U @ eta[0])), SMALLEST_OMEGA)
    return isvm.reference.cluster_classifier(U, y, settings.margin, omega, settings).mean[None]


BUGS: dict[Any, dict[str, Callable]] = {
    "cluster_centre": {"the sum is not divided by the count": takes(count=lambda: 1)},
    "reweighted_classifier": {
        "c max(0, ζ) in place of c|ζ|, in the reweighting": _one_sided_weights
    },
    "newborn": {
        "‖η*‖²/ν² in place of ‖η*‖²/2ν²": gives(
            lambda result, settings: (
                result[0],
                result[1] + np.sum(result[0] ** 2) / (2 * settings.nu**2),
            )
        )
    },
    "row_duals": {
        "C is cν² in place of 2cν²": takes(
            settings=lambda settings: replace(settings, c=settings.c / 2)
        )
    },
    ("descent", "update_classifiers"): {
        "a new classifier is kept even if it costs more": calls("classifier_cost", lambda *_: 0)
    },
}
MODELS = {
    "m2dpm": Model(
        m2dpm.reference,
        _check_installed,
        lambda seed, module, target: [m2dpm_descent(module, m2dpm_cases(seed))],
        BUGS,
        m2dpm.updates,
        IDENTITIES,
        m2dpm_cases,
        domains={"reweighted_classifier": {"classes": [2]}, "row_duals": {"classes": [3, 4]}},
        outputs={"newborn": ("eta", "cost")},
        preamble="\n# The settings have family, c, nu, margin, gate_weight and penalty.\n"
        + FAMILY_NOTE,
    )
}

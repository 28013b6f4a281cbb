"""Checks for the mixtures, which cannot be simulated from, and for optimisers."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

from bayesdict import isvm
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_count
from bayesdict.verify.cases import m2dpm_cases
from bayesdict.verify.exact import LabelFactor, enumerate_posterior, first_row_score
from bayesdict.verify.result import Result, verdict
from bayesdict.verify.sampling import N_BATCHES, batch_means, judge


def check_enumeration(
    step: Callable[[isvm.State, isvm.Data, isvm.Prior, Generator], Any],
    state: isvm.State,
    data: isvm.Data,
    prior: isvm.Prior,
    n_sweeps: int = 20_000,
    false_alarm: float = 1e-4,
    seed: int = 0,
    *,
    label_factor: LabelFactor | None = None,
) -> Result:
    """Check an infinite SVM's chain against the exact posterior over every partition.

    ``step(state, data, prior, rng)`` changes the state in place. The data may have at most seven
    rows and one column; :func:`tiny_mixture` makes such problems. The chance that each pair of rows
    shares a cluster, the number of clusters and the first row's score are compared with their exact
    means. Errors come from batch means, so ``false_alarm`` holds once a fiftieth of the chain is
    much longer than its memory. The evidence also holds the partitions' ``total_variation`` and the
    ``score_error``.

    For a mixture of other classifiers, ``label_factor(scores, label)`` replaces the hinge's φ. It
    gets a row of class scores for each of many classifiers, and returns a factor for each.
    """
    exact, rng = enumerate_posterior(state, data, prior, label_factor), np.random.default_rng(seed)
    n, burn_in = len(data.X), check_count("n_sweeps", n_sweeps, 1000) // 100
    z, eta = np.empty((n_sweeps, n), dtype=np.intp), np.empty((n_sweeps, *state.eta.shape[1:]))
    for number in range(-burn_in, n_sweeps):
        step(state, data, prior, rng)
        z[number], eta[number] = state.z, state.eta[state.z[0]]
    pairs = list(combinations(range(n), 2))

    def features(z: Integers) -> Floats:
        return np.column_stack([*(z[:, i] == z[:, j] for i, j in pairs), z.max(axis=1) + 1.0])

    def keys(z: Integers) -> list[int]:
        """The first row of each row's cluster, which ignores how clusters are numbered."""
        return ((z[:, :, None] == z[:, None, :]).argmax(axis=2) @ n ** np.arange(n)).tolist()

    means, errors = batch_means(np.column_stack([features(z), first_row_score(eta, data)]))
    gaps = means - np.append(exact.probabilities @ features(exact.partitions), exact.score)
    names = [*(f"rows {i} and {j} together" for i, j in pairs), "clusters", "score"]
    p_values = 2 * stats.t.sf(np.abs(gaps) / errors.clip(1e-12), N_BATCHES - 1)
    visits = Counter(keys(z))
    shares = np.array([visits[key] / n_sweeps for key in keys(exact.partitions)])
    evidence = {
        "total_variation": np.abs(shares - exact.probabilities).sum() / 2,
        "score_error": gaps[-1],
    }
    return judge("enumeration", dict(zip(names, p_values, strict=True)), false_alarm, evidence)


def check_descent(
    objective: Callable[..., float],
    steps: Mapping[str, Callable[..., Any]],
    cases: Iterable[tuple],
    n_rounds: int = 3,
) -> Result:
    """Check that no step of any optimiser raises its objective by more than 1 part in 10¹².

    The objective and each step are called as ``f(*case)``, and a step changes the case in place. On
    failure the evidence names the ``step``.
    """
    n_steps = 0
    for case in cases:
        before = objective(*case)
        for name, step in list(steps.items()) * n_rounds:
            step(*case)
            after = objective(*case)
            if not after <= before + 1e-12 * abs(before):
                summary = f"{name} raised the objective from {before:.10g} to {after:.10g}"
                return Result("descent", "fail", summary, evidence={"step": name, "case": case})
            before, n_steps = after, n_steps + 1
    check_count("The number of steps checked", n_steps, 1)
    return Result("descent", "pass", f"none of {n_steps} steps raised the objective")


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

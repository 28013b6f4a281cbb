"""The checks of a whole JBDC sweep."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import jbdc
from bayesdict.core.noise import Noise
from bayesdict.core.threads import serial_blas
from bayesdict.jbdc import conditionals
from bayesdict.jbdc.model import SCHEMES
from bayesdict.jbdc.sweep import sweep as installed_sweep
from bayesdict.verify import check_calibration, check_invariance
from bayesdict.verify.models.jbdc.battery import PRIOR, PROBLEMS, simulate_jbdc
from bayesdict.verify.models.jbdc.identities import check_caps
from bayesdict.verify.models.jbdc.jags import jags_is_installed, run_jags
from bayesdict.verify.models.jbdc.summaries import jbdc_summaries, with_inactive_weights
from bayesdict.verify.result import Result, verdict
from bayesdict.verify.sampling import batch_means, columns, fresh_noise


@serial_blas()
def jbdc_invariance(sweep: Callable, scheme: str, problem: str, **options: Any) -> Result:
    """The invariance check of a function with the signature of our sweeps."""
    return check_invariance(
        partial(simulate_jbdc, problem=problem),
        lambda state, data, rng: sweep(state, data, PROBLEMS[problem][0], fresh_noise(rng), scheme),
        jbdc_summaries if scheme == "collapsed" else with_inactive_weights,
        lambda state, data, rng: jbdc.simulate_data(state, data.labels, rng, data.observed),
        **options,
    )


def jbdc_sharp_data(sweep: Callable, scheme: str) -> Result:
    """At λ = 10⁶ the odds of z overflow, and a row must still keep the atom that explains it."""
    state, data = simulate_jbdc(np.random.default_rng(0))
    state.z[:], state.lambda_y, state.lambda_h = np.eye(3, dtype=bool), 1e6, 1e6
    state.s[state.z] = state.t[state.z] = 1
    data = jbdc.simulate_data(state, data.labels, np.random.default_rng(1))
    sweep(state, data, PRIOR, Noise(0), scheme)
    kept = int(state.z.diagonal().sum())
    return Result("sharp data", verdict(kept == 3), f"{kept} of 3 rows kept their atom at λ = 10⁶")


def _chain(
    sweep: Callable, scheme: str, data: jbdc.Data, n: int, rng: Generator
) -> Iterator[jbdc.State]:
    """One state, changing in place, from a start that knows nothing of the data."""
    state = jbdc.simulate(data.labels, data.Y.shape[1], 3, PRIOR, rng)[0]
    for _ in range(n):
        sweep(state, data, PRIOR, fresh_noise(rng), scheme)
        yield state


@serial_blas()
def jbdc_calibration(sweep: Callable, scheme: str, **options: Any) -> Result:
    """The calibration check, on four draws 25 sweeps apart."""

    def sample(data: jbdc.Data, rng: Generator) -> list[jbdc.State]:
        states = enumerate(_chain(sweep, scheme, data, 100, rng), start=1)
        return [state.copy() for number, state in states if number % 25 == 0]

    return check_calibration(simulate_jbdc, sample, jbdc_summaries, **options)


@cache
def _jags_summaries(n_sweeps: int, seed: int) -> tuple[jbdc.Data, dict]:
    start, simulated = jbdc.simulate([0, 0, 0, 1, 1, 1], 3, 3, PRIOR, np.random.default_rng(0))
    data = jbdc.Data(simulated.Y, simulated.labels)
    states = run_jags(start, data, PRIOR, n_sweeps, seed)[0]
    return data, columns(jbdc_summaries(state, data) for state in states)


def check_against_jags(
    scheme: str = "printed",
    sweep: Callable = installed_sweep,
    n_sweeps: int = 10_000,
    seed: int = 0,
) -> Result:
    """Check that a JBDC sweep's posterior means are within 5 Monte Carlo errors of JAGS's.

    The problem has six rows, three features and three atoms. The check is skipped if ``jags`` is
    not on the PATH. The evidence holds each summary's ``ours``, ``jags`` and ``errors_apart``.
    """
    if not jags_is_installed():
        return Result("JAGS", "skipped", "jags is not installed (Debian and conda-forge have it)")
    data, theirs = _jags_summaries(n_sweeps, seed)
    states = _chain(sweep, scheme, data, n_sweeps, np.random.default_rng(seed))
    ours, evidence = columns(jbdc_summaries(state, data) for state in states), {}
    for name in ours:
        means, errors = batch_means(np.column_stack([ours[name], theirs[name]])[n_sweeps // 30 :])
        apart = np.ptp(means) / np.hypot(*errors)
        evidence[name] = {"ours": means[0], "jags": means[1], "errors_apart": apart}
    worst = np.max([each["errors_apart"] for each in evidence.values()])
    summary = f"{len(evidence)} posterior means are at most {worst:.1f} Monte Carlo errors apart"
    return Result("JAGS", verdict(worst < 5), summary, evidence=evidence)


def check_installed(seed: int) -> Iterator[Result]:
    """Every check of both schemes."""
    yield from check_caps(conditionals, seed)
    effort = {"n_replicates": 800, "n_steps": 3, "seed": seed}
    for scheme in SCHEMES:
        result = jbdc_sharp_data(installed_sweep, scheme)
        yield replace(result, name=f"sharp data, {scheme}", equation="jbdc-z")
        for problem in PROBLEMS:
            result = jbdc_invariance(installed_sweep, scheme, problem, **effort)
            yield replace(result, name=f"invariance, {scheme}, {problem}", equation="jbdc-scan")
        result = jbdc_calibration(installed_sweep, scheme, n_replicates=150, seed=seed)
        yield replace(result, name=f"calibration, {scheme}", equation="jbdc-scan")
        result = check_against_jags(scheme, seed=seed)
        yield replace(result, name=f"JAGS, {scheme}", equation="jbdc-scan")


def check_copy(seed: int, module: Any, target: str) -> Iterator[Result]:
    """The most sensitive checks of one scheme."""
    yield from check_caps(module, seed)
    scheme = target.removesuffix(" sweep")
    yield jbdc_sharp_data(module.sweep, scheme)
    for n, problem in product((300, 1000, 3000), ("narrow", "dense")):
        yield jbdc_invariance(module.sweep, scheme, problem, n_replicates=n, seed=seed)

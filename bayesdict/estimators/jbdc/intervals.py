"""How far the standard deviations of filled cells are off, as a trial on hidden cells finds."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.stats import norm

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.digest import digest
from bayesdict.core.noise import Noise
from bayesdict.core.threads import thread_count
from bayesdict.estimators.folds import group_rows, inner_folds
from bayesdict.estimators.jbdc.plan import HIDDEN_CELLS, HIDDEN_SHARE, start_chains
from bayesdict.estimators.jbdc.summary import Fitted
from bayesdict.estimators.plan import Parameters, Plan
from bayesdict.estimators.running import job_count, run_chains
from bayesdict.jbdc.chain import JBDCChain

LEVEL = 0.9
# Folds are held out until they have had this many rows. Each costs a fit.
ENOUGH_ROWS = 120
# A held-out row loses this share of its cells, and a fold is asked for about so many.
HELD_OUT_SHARE = 0.25
CELLS_PER_FOLD = 500
MOST_REPEATS = 20
MOST_HELD_OUT = 500

Posterior = Callable[[Floats, Fitted], tuple[Floats, Floats]]


def calibrate(
    posterior: Posterior, fitted: Fitted, plan: Plan, chain: JBDCChain, parameters: Parameters
) -> Fitted:
    """The record with τ and both κ, from fits that did not see the cells they fill.

    ``posterior`` fills rows and gives the uncorrected standard deviations. ``chain`` is one of the
    model's own, and supplies the training rows.
    """
    data = chain.data
    X = plan.scaler.centre + plan.scaler.spread * data.with_nan
    labels = data.labels
    groups = group_rows(X) if fitted.groups is None else fitted.groups
    rng = Noise(fitted.seed).stream(HIDDEN_CELLS)
    parameters = {**parameters, "scheme": chain.scheme}
    # Only a model that was trained with gaps has any of its own to fill.
    training_share = 0.0 if data.observed is None else HIDDEN_SHARE

    def errors_and_stds(truth: Floats, shown: Floats, trial: Fitted) -> Floats:
        """Two columns, in scaled units, with a row for each hidden cell that is not constant."""
        filled, std = posterior(shown, trial)
        hidden = np.isnan(shown) & ~np.isnan(truth) & (std > 0)
        unit = plan.scaler.lengths(shown) * plan.scaler.spread
        return np.column_stack([(abs(filled - truth) / unit)[hidden], (std / unit)[hidden]])

    of_training_rows = np.empty((0, 2))
    of_new_rows = np.empty((0, 2))
    n_held_out = 0
    for kept, held in inner_folds(labels, groups, rng):
        training = _with_hidden_cells(X[kept], training_share, rng)
        if np.isnan(training).all():
            continue
        chains = start_chains(plan, training, labels[kept], parameters, int(rng.integers(2**62)))
        _run(chains, chain.n_sweeps, parameters)
        draws = [draw for each in chains for draw in each.draws.values()]
        trial = fitted._replace(draws=draws, rows_digest=digest(training))
        of_training_rows = np.vstack([of_training_rows, errors_and_stds(X[kept], training, trial)])

        truth = X[_rows_to_ask(held, X.shape[1], rng)]
        new = _with_hidden_cells(truth, HELD_OUT_SHARE, rng)
        of_new_rows = np.vstack([of_new_rows, errors_and_stds(truth, new, trial)])
        n_held_out += held.sum()
        if n_held_out >= ENOUGH_ROWS:
            break

    # A fit with gaps has had to predict cells, and its noise level allows for that already.
    misfit = misfit_std(*of_new_rows.T) if data.observed is None else 0.0
    factors = [
        std_factor(errors / np.hypot(stds, misfit))
        for errors, stds in (of_training_rows.T, of_new_rows.T)
    ]
    return fitted._replace(std_factors=np.array(factors), misfit_std=misfit)


def misfit_std(errors: Floats, stds: Floats) -> float:
    """τ, the spread of the errors that the posterior leaves out: :eq:`jbdc-misfit`."""
    if len(errors) == 0:
        return 0.0
    spread = np.median(errors) / norm.ppf(0.75)
    return math.sqrt(max(spread**2 - np.median(stds) ** 2, 0))


def std_factor(scores: Floats) -> float:
    """κ, from hidden cells' errors in standard deviations: :eq:`jbdc-std-factor`."""
    rank = math.ceil(LEVEL * (len(scores) + 1))
    if rank > len(scores):  # Too few cells to place the quantile.
        return 1.0
    return float(sorted(scores)[rank - 1] / norm.ppf((1 + LEVEL) / 2))


def _run(chains: list[JBDCChain], n_sweeps: int, parameters: Parameters) -> None:
    for chain in chains:
        chain.backend = parameters["backend"]
    n_jobs = min(job_count(parameters["n_jobs"]), len(chains))
    n_threads = max(thread_count(parameters["n_threads"]) // n_jobs, 1)
    run_chains(chains, n_sweeps, n_jobs, n_threads, math.inf, between_rounds=lambda: None)


def _rows_to_ask(held: Flags, n_features: int, rng: Generator) -> Integers:
    """A small fold's rows are asked several times, so that they can lose other cells each time."""
    rows = rng.permutation(np.flatnonzero(held))[:MOST_HELD_OUT]
    n_repeats = math.ceil(CELLS_PER_FOLD / (HELD_OUT_SHARE * len(rows) * n_features))
    return np.tile(rows, min(n_repeats, MOST_REPEATS))


def _with_hidden_cells(X: Floats, share: float, rng: Generator) -> Floats:
    return np.where(rng.random(X.shape) < share, np.nan, X)

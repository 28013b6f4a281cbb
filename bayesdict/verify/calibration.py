"""Simulation-based calibration: the truth must rank uniformly among a sampler's draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.special import ndtr, ndtri

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_count
from bayesdict.verify.joint import Data, Joint, Simulate, State, Summaries
from bayesdict.verify.paired import Ranks
from bayesdict.verify.result import Result, describe_error
from bayesdict.verify.sampling import check_false_alarm, judge, seeded
from bayesdict.verify.sequential import NO_POWER
from bayesdict.verify.summaries import is_data

Sample = Callable[[Data, Generator], Sequence[State]]
CUTS = np.arange(1, 20) / 20


def check_calibration(
    simulate: Simulate,
    sample: Sample,
    summaries: Summaries,
    n_replicates: int = 300,
    false_alarm: float = 1e-4,
    seed: int = 0,
) -> Result:
    """Simulation-based calibration: the true state must rank uniformly among posterior draws.

    Unlike :func:`check_invariance`, this also fails a right sampler that has not mixed, and
    ``false_alarm`` holds only for one that has.

    Parameters
    ----------
    simulate, summaries, n_replicates, false_alarm, seed
        As for :func:`check_invariance`.
    sample : callable
        ``sample(data, rng)`` returns nearly independent states, the same number each time. It never
        sees the truth.

    Returns
    -------
    Result
        Its evidence holds each summary's ``p_values`` and ``rank_counts``, which
        :func:`~bayesdict.plots.plot_ranks` and :func:`~bayesdict.plots.plot_rank_ecdf` draw.
    """
    check_count("n_replicates", n_replicates, 50)
    with seeded(seed) as rng:
        joint = Joint(simulate, rng, summaries)
        result = _calibrate(joint, sample, n_replicates, check_false_alarm(false_alarm), rng)
        if result and joint.has_data:
            # The negative control: draws that ignore the data must fail.
            counts = next(iter(result.evidence["rank_counts"].values()))
            n_draws = min(len(counts) - 1, 8)

            def from_the_prior(data: Data, rng: Generator) -> list[State]:
                return [joint.draw(rng)[0] for _ in range(n_draws)]

            if _calibrate(joint, from_the_prior, n_replicates, false_alarm, rng).status != "fail":
                return replace(result, status="inconclusive", summary=NO_POWER)
    return result


def _calibrate(joint: Joint, sample: Sample, n: int, false_alarm: float, rng: Generator) -> Result:
    truths = []
    below = []  # For each replicate and summary, the draws below the truth.
    equal = []
    n_draws = 0
    for _ in range(n):
        state, data = joint.draw(rng)
        snapshots = [joint.snapshot(state, data)]
        try:
            states = sample(data, rng)
            if isinstance(states, dict) or not np.iterable(states):
                raise TypeError(
                    f"it returned {type(states).__name__}, where a list of states is due"
                )
            snapshots += [joint.snapshot(each, data) for each in states]
        except Exception as error:
            summary = f"sample raised {describe_error(error)}"
            return Result("calibration", "fail", summary, evidence={"input": {"data": data}})
        if fault := joint.fault(snapshots):
            evidence = {"input": {"data": data}, "got": snapshots[fault.number].state}
            return Result("calibration", "fail", f"sample gave {fault.what}", evidence=evidence)
        if n_draws == 0:
            n_draws = check_count("The number of draws", len(snapshots) - 1, 1)
        if len(snapshots) - 1 != n_draws:
            raise ValueError(f"sample gave {n_draws} draws, and then {len(snapshots) - 1}.")
        values = joint.values(joint.layout.tables([each.watched for each in snapshots]))
        truth, draws = np.split(np.nan_to_num(values, nan=-np.inf), [1])
        ties = np.isclose(draws, truth, rtol=1e-10, atol=0)
        truths.append(values[0])
        below.append(np.sum((draws < truth) & ~ties, axis=0))
        equal.append(ties.sum(axis=0))
    # Ties are broken at random, and each rank is spread over its own stretch of (0, 1).
    ranks = np.array(below) + rng.integers(np.array(equal) + 1)
    uniforms = (ranks + rng.random(ranks.shape)) / (n_draws + 1)
    moves = np.any(np.array(equal) < n_draws, axis=0)
    if not moves.any():
        return Result("calibration", "inconclusive", "no summary depends on the state")
    of_data = Ranks(joint.exact)(np.array(truths))[:, ~moves]
    of_data = np.hstack([of_data, of_data**2])
    shown = {
        name: column
        for column, name in enumerate(joint.names)
        if moves[column] or not is_data(joint.sources.get(name, "data"))
    }
    p_values = {name: _p_value(uniforms[:, column], of_data) for name, column in shown.items()}
    counts = {name: np.bincount(ranks[:, j], minlength=n_draws + 1) for name, j in shown.items()}
    return judge("calibration", p_values, false_alarm, {"rank_counts": counts})


def _p_value(uniforms: Floats, of_data: Floats) -> float:
    """Exact tests of bias, width, any other shape, and whether the ranks depend on the data."""
    n = len(uniforms)
    normals = ndtri(uniforms)
    bias = ndtr(-abs(normals.sum()) / np.sqrt(n))

    squares = np.sum(normals**2)
    width = min(stats.chi2.cdf(squares, n), stats.chi2.sf(squares, n))

    below = np.sum(uniforms[:, None] < CUTS, axis=0)
    tails = stats.binom.cdf(below, n, CUTS), stats.binom.sf(below - 1, n, CUTS)
    shape = len(CUTS) * np.min(tails)

    # Neither the rank nor its distance from the middle may be correlated with the data.
    folded = ndtri(np.abs(2 * uniforms - 1))
    centred = (of_data - of_data.mean(axis=0))[:, np.ptp(of_data, axis=0) > 1e-6]
    z_scores = np.array([normals, folded]) @ centred / np.linalg.norm(centred, axis=0)
    dependence = max(z_scores.size, 1) * ndtr(-np.abs(z_scores).max(initial=0))

    one_sided = [bias, width, shape, dependence]
    return min(2 * len(one_sided) * float(min(one_sided)), 1.0)

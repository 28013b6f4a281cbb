"""A chain over the partitions of a few rows, against the exact posterior of every one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.special import softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_count
from bayesdict.verify.result import Result, describe_error
from bayesdict.verify.sampling import N_BATCHES, batch_means, judge, seeded
from bayesdict.verify.states import summed

MOST_ROWS = 8
# A pass must have been able to see an error of this size in the chance that two rows are together.
LARGEST_UNSEEN = 0.25


def partitions_of(n_rows: int) -> Iterator[tuple[int, ...]]:
    """Every way to cluster the rows, with clusters numbered by first appearance."""
    if n_rows == 0:
        yield ()
        return
    for earlier in partitions_of(n_rows - 1):
        for k in range(max(earlier, default=-1) + 2):
            yield (*earlier, k)


def check_partitions(
    log_joint: Callable[[Integers], Any],
    step: Callable[[Integers, Generator], Any],
    n_rows: int,
    n_sweeps: int = 20_000,
    false_alarm: float = 1e-4,
    seed: int = 0,
) -> Result:
    """Check any chain over partitions against the exact posterior, found by listing them all.

    The chance that each pair of rows shares a cluster and the number of clusters are compared with
    their exact means. Unlike :func:`check_sampler`, this fails a chain that cannot reach them all.

    Parameters
    ----------
    log_joint : callable
        ``log_joint(z)``, up to a constant, or a dict of its terms. ``z`` holds each row's cluster,
        numbered from 0.
    step : callable
        ``step(z, rng)`` changes ``z``, or returns a new one. It may number clusters as it likes.
    n_rows : int
        From 2 to 8.
    n_sweeps : int
        The length of the chain, which starts with all rows together.
    false_alarm : float
        The chance that a right chain fails, once a fiftieth of it is much longer than its memory.
    seed : int
        As for :func:`check_sampler`.

    Returns
    -------
    Result
        Its evidence holds the ``p_values``, the standard ``errors``, and the ``total_variation``
        between the visits and the posterior.
    """
    if check_count("n_rows", n_rows, 2) > MOST_ROWS:
        raise ValueError(f"Enumeration needs at most {MOST_ROWS} rows; got {n_rows}.")
    partitions = np.array(list(partitions_of(n_rows)))
    check_count("n_sweeps", n_sweeps, 1000)
    burn_in = n_sweeps // 100
    z = partitions[0].copy()
    visited = np.empty((n_sweeps, n_rows))
    with seeded(seed) as rng:
        log_weights = np.array([float(summed(log_joint)(each.copy())) for each in partitions])
        if not np.isfinite(log_weights.max()):
            worst = partitions[log_weights.argmax()]
            raise ValueError(f"log_joint is {log_weights.max()} at the partition {worst}.")
        for number in range(-burn_in, n_sweeps):
            before = np.array(z)
            try:
                returned = step(z, rng)
                if np.ndim(returned) == 1:
                    z = returned
                if len(z) != n_rows or not np.isfinite(z).all():
                    raise ValueError(f"it gave {z}, where {n_rows} cluster numbers are due")
            except Exception as error:
                summary = f"the step raised {describe_error(error)}"
                return Result("enumeration", "fail", summary, evidence={"input": {"z": before}})
            visited[number] = z
    return compare_visits(visited, partitions, softmax(log_weights)[None], false_alarm)


def compare_visits(
    visited: np.ndarray,
    partitions: Integers,
    probabilities: Floats,
    false_alarm: float,
    scores: Sequence[Floats] = (),
) -> Result:
    """Judge a chain's partitions by their exact ``probabilities``.

    Each row of those is one estimate, and their spread is the error of a numerical integration.
    ``scores`` may hold one more number for each sweep, and each estimate of its mean.
    """
    n_sweeps, n = visited.shape
    pairs = list(combinations(range(n), 2))

    def firsts(z: Integers) -> Integers:
        """The first row of each row's cluster, which ignores how clusters are numbered."""
        return (z[:, :, None] == z[:, None, :]).argmax(axis=2)

    def features(z: Integers) -> Floats:
        n_clusters = np.sum(firsts(z) == np.arange(n), axis=1)
        return np.column_stack([*(z[:, i] == z[:, j] for i, j in pairs), n_clusters]).astype(float)

    means, errors = batch_means(np.column_stack([features(visited), *scores[:1]]))
    chances = probabilities.mean(axis=0)
    values = features(partitions)
    # Batches understate the error of an event that they seldom saw; independent draws set a floor.
    floors = np.sqrt((chances @ (values - chances @ values) ** 2 + 3 / n_sweeps) / n_sweeps)
    errors[: len(floors)] = np.maximum(errors[: len(floors)], floors)
    answers = np.column_stack([probabilities @ values, *scores[1:]])
    gaps = means - answers.mean(axis=0)
    if len(answers) > 1:
        errors = np.hypot(errors, stats.sem(answers))
    names = [*(f"rows {i} and {j} together" for i, j in pairs), "clusters", "score"][: len(gaps)]
    p_values = 2 * stats.t.sf(np.abs(gaps) / errors.clip(1e-12), N_BATCHES - 1)
    visits = Counter(map(tuple, firsts(visited).tolist()))
    shares = np.array([visits[tuple(key)] / n_sweeps for key in firsts(partitions).tolist()])
    evidence = {"errors": dict(zip(names, errors, strict=True))}
    evidence |= {"total_variation": np.abs(shares - chances).sum() / 2}
    if len(scores):
        evidence["score_error"] = gaps[-1]
    result = judge("enumeration", dict(zip(names, p_values, strict=True)), false_alarm, evidence)
    unseen = errors[: len(pairs)].max() * stats.t.isf(false_alarm / len(names) / 2, N_BATCHES - 1)
    if result and chances.max() > 0.99:
        summary = "one partition has nearly all the posterior; use rows that are harder to cluster"
    elif result and unseen > LARGEST_UNSEEN:
        summary = f"the chain mixes too slowly to show an error of {unseen:.2g} in a pair's chance"
    else:
        return result
    return replace(result, status="inconclusive", summary=summary)

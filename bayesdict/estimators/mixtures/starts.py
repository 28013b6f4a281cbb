"""How M2DPM and the variational fit descend from several starts, whose fits they then average."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from bayesdict import m2dpm, variational
from bayesdict.core.arrays import Flags, Integers
from bayesdict.core.noise import Noise
from bayesdict.core.progress import stage, stoppable
from bayesdict.core.threads import serial_blas
from bayesdict.estimators.running import job_count
from bayesdict.isvm.model import Data
from bayesdict.isvm.start import k_means
from bayesdict.isvm.wide import Span

PLANNING, STARTS = range(2)  # Noise blocks.
# In each fold, the held-out trial averages this many descents, of this many rounds.
TRIAL_STARTS = 2
TRIAL_ROUNDS = 3
Fit = TypeVar("Fit", m2dpm.Fit, variational.Fit)
Summary = TypeVar("Summary")


class Start(NamedTuple):
    """Where one descent begins."""

    z: Integers  #: Each row's first cluster.
    order: Integers | None = None  #: The order in which to visit the rows, if not their own.


def k_means_starts(
    data: Data, n_starts: int, noise: Noise, shuffle: bool = False, max_clusters: int = 1000
) -> list[Start]:
    """So many partitions from coarse to fine, since a descent seldom merges clusters.

    With ``n_starts=0`` the only start has all the rows in one cluster.
    """
    if n_starts == 0:
        return [Start(np.zeros(len(data.X), dtype=np.intp))]
    starts = []
    with stage("k-means", n_starts, "start") as bar:
        for number in range(n_starts):
            rng = noise.stream(STARTS, number)
            order = rng.permutation(len(data.X)) if shuffle else None
            share = (number + 1) / n_starts
            starts.append(Start(k_means(data, rng, share, max_clusters).z, order))
            bar.advance()
    return starts


def trial_starts(starts: Sequence[Start], training: Flags) -> list[Start]:
    """A few of the starts, from coarse to fine, for these rows. k-means has seen no label."""
    n_picks = min(TRIAL_STARTS, len(starts))
    picks = [(2 * j + 1) * len(starts) // (2 * n_picks) for j in range(n_picks)]
    return [
        Start(z[training], None if order is None else np.argsort(order[training]))
        for z, order in (starts[pick] for pick in picks)
    ]


def descend_from_each(
    starts: Sequence[Start],
    data: Data,
    descend: Callable[[Data, Integers], Fit],
    summarise: Callable[[Fit], Summary],
    n_jobs: int | None,
) -> list[Summary]:
    """The summary of the fit from each start, in their order, however many run at once.

    A fit holds several numbers for each row, so it is summarised as soon as it ends.
    """
    # With fewer rows than columns, the fits work in the span of the rows. One span serves all.
    span = Span(data.U, data.n_scores, is_wanted=len(starts) > 1)
    run = partial(_descend_from, data._with_features(span.rows), span, descend, summarise)
    # The bar can count fits as they end only if joblib's backend hands them over one by one.
    backend, _ = get_active_backend(prefer="threads")
    return_as = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(job_count(n_jobs), prefer="threads", return_as=return_as)
    summaries = []
    with stage("starts", len(starts), "fit") as bar, stoppable(run) as work:
        for summary in parallel(delayed(work)(start) for start in starts):
            summaries.append(summary)
            bar.advance()
    return summaries


def _descend_from(
    data: Data,
    span: Span,
    descend: Callable[[Data, Integers], Fit],
    summarise: Callable[[Fit], Summary],
    start: Start,
) -> Summary:
    z, order = start
    if order is not None:
        data = data._subset(order)
        z = z[order]
    with serial_blas():
        fit = descend(data, z)
        fit.state.eta = span.weights(fit.state.eta)
        return summarise(fit)

"""Running chains: side by side, in rounds, and never leaving a sweep half done."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from bayesdict.core.chain import Chain
from bayesdict.core.progress import Stop, deferred_interrupt, stage, stoppable
from bayesdict.core.threads import serial_blas

AnyChain = TypeVar("AnyChain", bound=Chain)
# Chains in other processes come back this often, in seconds, to show and keep their progress.
LONGEST_REMOTE_ROUND = 60


def _run(
    chain: AnyChain,
    last_sweep: int,
    seconds: float,
    n_threads: int,
    interrupt: Stop,
    tick: Callable[[], Any] | None,
) -> AnyChain:
    """Sweep until the last sweep, or until one ends after the time is up."""
    deadline = time.monotonic() + seconds
    with serial_blas():
        while chain.n_sweeps < last_sweep and not interrupt.requested:
            try:
                chain.step(n_threads)
            except KeyboardInterrupt:
                if interrupt.requested:  # The sweep was abandonable, so the chain is whole.
                    break
                raise
            if tick:
                tick()
            if time.monotonic() >= deadline:
                break
    return chain


def run_chains(
    chains: list[AnyChain],
    last_sweep: int,
    n_jobs: int,
    n_threads: int,
    seconds: float,
    between_rounds: Callable[[], None],
) -> None:
    """Advance the chains in this list to ``last_sweep``, in rounds of about so many seconds.

    ``between_rounds`` is called when every chain stands between two sweeps: after each round,
    which Ctrl-C cuts short.
    """
    # Other processes work on copies, so stopping them at once cannot spoil the chains here.
    in_place = n_jobs == 1 or getattr(
        get_active_backend(prefer="threads")[0], "uses_threads", False
    )
    if not in_place:
        seconds = min(seconds, LONGEST_REMOTE_ROUND)

    def done() -> int:
        return sum(chain.n_sweeps for chain in chains)

    with (
        stage("sampling", last_sweep * len(chains), "sweep", done()) as bar,
        deferred_interrupt() if in_place else nullcontext(Stop()) as interrupt,
    ):
        while behind := [j for j, chain in enumerate(chains) if chain.n_sweeps < last_sweep]:
            share, before = seconds / math.ceil(len(behind) / n_jobs), done()
            task = last_sweep, share, n_threads, interrupt, bar.advance if in_place else None
            with stoppable(_run) as run:
                advanced = Parallel(n_jobs, prefer="threads", max_nbytes=None)(
                    delayed(run)(chains[j], *task) for j in behind
                )
            for j, chain in zip(behind, advanced, strict=True):
                chains[j] = chain
            if not in_place:
                bar.advance(done() - before)
            between_rounds()
            if interrupt.requested:
                break

"""Running chains: side by side, in rounds, and never leaving a sweep half done."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from operator import attrgetter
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
    left: Callable[[Chain], int],
    seconds: float,
    n_threads: int,
    interrupt: Stop,
    tick: Callable[[], Any] | None,
) -> AnyChain:
    """Sweep until none is left, or until one ends after the time is up."""
    deadline = time.monotonic() + seconds
    with serial_blas():
        while left(chain) > 0 and not interrupt.requested:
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
    """Advance the chains in this list through any warm-up and on to ``last_sweep``.

    They run in rounds of about so many seconds, which Ctrl-C cuts short. ``between_rounds`` is
    called after each, when every chain stands between two sweeps.
    """
    pace = n_jobs, n_threads, seconds, between_rounds
    passes_left = attrgetter("passes_left")
    _run_all("warming up", chains, passes_left, sum(map(passes_left, chains)), *pace)
    total = last_sweep * len(chains)
    _run_all("sampling", chains, partial(_sweeps_left, last_sweep), total, *pace)


def _sweeps_left(last_sweep: int, chain: Chain) -> int:
    return last_sweep - chain.n_sweeps


def _run_all(
    label: str,
    chains: list[AnyChain],
    left: Callable[[Chain], int],
    total: int,
    n_jobs: int,
    n_threads: int,
    seconds: float,
    between_rounds: Callable[[], None],
) -> None:
    # Other processes work on copies, so stopping them at once cannot spoil the chains here.
    in_place = n_jobs == 1 or getattr(
        get_active_backend(prefer="threads")[0], "uses_threads", False
    )
    if not in_place:
        seconds = min(seconds, LONGEST_REMOTE_ROUND)

    def done() -> int:
        return total - sum(map(left, chains))

    with (
        stage(label, total, "sweep", done()) as bar,
        deferred_interrupt() if in_place else nullcontext(Stop()) as interrupt,
    ):
        while behind := [j for j, chain in enumerate(chains) if left(chain) > 0]:
            share, before = seconds / math.ceil(len(behind) / n_jobs), done()
            task = left, share, n_threads, interrupt, bar.advance if in_place else None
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

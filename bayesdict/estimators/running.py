"""Running chains: side by side, in rounds, and never leaving a sweep half done."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from numbers import Integral
from operator import attrgetter
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from bayesdict.core.chain import Chain
from bayesdict.core.progress import Stop, deferred_interrupt, stage, stoppable
from bayesdict.core.threads import serial_blas

AnyChain = TypeVar("AnyChain", bound=Chain)
# Chains in other processes come back this often, in seconds, to show and keep their progress.
LONGEST_REMOTE_ROUND = 60


def job_count(n_jobs: int | None) -> int:
    """The jobs that joblib would run at once."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    return effective_n_jobs(n_jobs)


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
    # Other processes work on copies, so stopping them at once cannot spoil the chains here.
    backend, _ = get_active_backend(prefer="threads")
    in_place = n_jobs == 1 or getattr(backend, "uses_threads", False)
    if not in_place:
        seconds = min(seconds, LONGEST_REMOTE_ROUND)

    def run_in_rounds(label: str, steps_left: Callable[[Chain], int], total: int) -> None:
        def steps_done() -> int:
            return total - sum(map(steps_left, chains))

        with (
            stage(label, total, "sweep", steps_done()) as bar,
            deferred_interrupt() if in_place else nullcontext(Stop()) as interrupt,
        ):
            count_step = bar.advance if in_place else None
            while unfinished := [j for j, chain in enumerate(chains) if steps_left(chain) > 0]:
                seconds_each = seconds / math.ceil(len(unfinished) / n_jobs)
                with stoppable(_advance) as advance:
                    advanced = Parallel(n_jobs, prefer="threads", max_nbytes=None)(
                        delayed(advance)(
                            chains[j], steps_left, seconds_each, n_threads, interrupt, count_step
                        )
                        for j in unfinished
                    )
                for j, chain in zip(unfinished, advanced, strict=True):
                    chains[j] = chain
                if not in_place:
                    bar.advance(steps_done() - bar.done)
                between_rounds()
                if interrupt.requested:
                    break

    passes_left = attrgetter("passes_left")
    run_in_rounds("warming up", passes_left, sum(map(passes_left, chains)))
    run_in_rounds("sampling", partial(_sweeps_left, last_sweep), last_sweep * len(chains))


def _sweeps_left(last_sweep: int, chain: Chain) -> int:
    return last_sweep - chain.n_sweeps


def _advance(
    chain: AnyChain,
    steps_left: Callable[[Chain], int],
    seconds: float,
    n_threads: int,
    interrupt: Stop,
    count_step: Callable[[], None] | None,
) -> AnyChain:
    """Sweep until none is left, or until one ends after the time is up."""
    deadline = time.monotonic() + seconds
    with serial_blas():
        while steps_left(chain) > 0 and not interrupt.requested:
            try:
                chain.step(n_threads)
            except KeyboardInterrupt:
                if interrupt.requested:  # The sweep was abandonable, so the chain is whole.
                    break
                raise
            if count_step:
                count_step()
            if time.monotonic() >= deadline:
                break
    return chain

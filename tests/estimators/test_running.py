"""Ctrl-C leaves every chain between two sweeps, and saved."""

import signal
import threading

import pytest

from bayesdict.core.chain import Chain
from bayesdict.core.noise import Noise
from bayesdict.core.progress import abandonable, check_interrupt
from bayesdict.estimators.running import run_chains


class Interrupted(Chain):
    """Ctrl-C comes in its third sweep, which ends only by being abandoned."""

    def __init__(self, barrier):
        super().__init__(Noise(0), 1)
        self.barrier, self.n_pulses_survived = barrier, 0

    def _sweep(self, noise, n_threads):
        if noise.sweep == 3:
            self.barrier.wait()
            check_interrupt()
            self.n_pulses_survived += 1
            with abandonable():
                while True:
                    check_interrupt()
        return {}

    def _draw(self):
        return None


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_gives_up_an_abandonable_sweep(n_jobs):
    barrier = threading.Barrier(n_jobs, lambda: signal.raise_signal(signal.SIGINT), timeout=60)
    chains, saved = [Interrupted(barrier) for _ in range(n_jobs)], []

    def save():
        saved.append([(chain.n_sweeps, chain.n_pulses_survived) for chain in chains])

    # A test runner in the background starts with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_chains(chains, 10, n_jobs, 1, 1000, save)
    finally:
        signal.signal(signal.SIGINT, before)
    assert saved == [[(2, 1)] * n_jobs]

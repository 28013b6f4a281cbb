from itertools import product

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayesdict.core.chain import kept_sweeps
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.threads import serial_blas


@pytest.mark.parametrize("n_draws", [1, 2, 3, 8, 50])
def test_kept_draws_are_few_late_and_never_needed_after_being_dropped(n_draws):
    for n_sweeps in range(1, 1100):
        kept = kept_sweeps(n_sweeps, n_draws)
        assert 1 <= len(kept) <= n_draws
        assert kept[0] > n_sweeps / 2
        assert set(kept) <= {*kept_sweeps(n_sweeps - 1, n_draws), n_sweeps}


def test_every_part_of_the_key_changes_the_stream():
    firsts = {Noise(*key[:3]).stream(*key[3:]).random() for key in product([0, 1], repeat=5)}
    assert len(firsts) == 32


@pytest.mark.parametrize("make", [int, np.random.default_rng, np.random.RandomState])
def test_seeds_come_from_integers_and_both_kinds_of_generator(make):
    assert as_seed(make(1)) == as_seed(make(1)) != as_seed(make(2))


def test_blas_threads_come_back_when_overlapping_holders_leave_in_any_order():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = counts(), serial_blas(), serial_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() <= {1}
        second.__exit__(None, None, None)
        assert counts() == before

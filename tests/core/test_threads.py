"""BLAS is held to one thread in every thread that works, and then handed back."""

import _thread
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayesdict.core import machine
from bayesdict.core.progress import check_interrupt
from bayesdict.core.threads import serial_blas, thread_map


def blas_counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


class FakeBlas:
    """Like MKL, with a count for each thread; or like OpenBLAS, with one for the process."""

    def __init__(self, per_thread):
        self.counts, self.key = {}, threading.get_ident if per_thread else int

    def get_num_threads(self):
        return self.counts.get(self.key(), 4)

    def set_num_threads(self, count):
        self.counts[self.key()] = count


@pytest.fixture(params=[True, False], ids=["per thread", "shared"])
def blas(request, monkeypatch):
    library = FakeBlas(request.param)
    monkeypatch.setattr(machine, "blas_libraries", lambda: [library])
    return library


def test_workers_are_limited_too(blas):
    with serial_blas():
        assert set(thread_map(lambda _: blas.get_num_threads(), range(8), 2)) == {1}
        assert blas.get_num_threads() == 1
    assert set(blas.counts.values()) == {4}


def test_the_first_holder_may_leave_before_the_last(blas):
    inner = serial_blas()
    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            other.submit(inner.__enter__).result()
        assert other.submit(blas.get_num_threads).result() == 1
        other.submit(inner.__exit__, None, None, None).result()
    assert set(blas.counts.values()) == {4}


@pytest.mark.skipif(not machine.blas_libraries(), reason="Accelerate's threads cannot be set")
def test_the_real_library_obeys_any_thread_and_then_the_user():
    def limited(manager):
        with manager():
            return blas_counts()

    before = blas_counts()
    assert limited(serial_blas) == {1}
    with ThreadPoolExecutor(1) as other:
        assert other.submit(limited, lambda: threadpool_limits(1)).result() == {1}
        with threadpool_limits(2):
            assert other.submit(limited, serial_blas).result() == {1}
            assert blas_counts() == {2}
    assert blas_counts() == before


def test_work_goes_on_where_no_library_can_be_limited(monkeypatch):
    monkeypatch.setattr(machine, "blas_libraries", list)
    assert thread_map(abs, [-1, -2, -3], 2) == [1, 2, 3]


def test_ctrl_c_stops_the_tasks_in_hand_though_it_ends_no_wait():
    finished = []

    def work(task):
        for step in range(500):
            if (task, step) == (0, 5):
                _thread.interrupt_main()  # Like Ctrl-C on Windows, this only sets a flag.
            time.sleep(0.01)
            check_interrupt()
        finished.append(task)

    with pytest.raises(KeyboardInterrupt):
        thread_map(work, range(4), 2)
    assert finished == []

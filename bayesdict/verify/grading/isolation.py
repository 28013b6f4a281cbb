"""Running other people's code so that a hang, an exit or a crash costs only the step that it is in.

The caller starts one supervisor, which is a fresh interpreter and so is safe to fork. The
supervisor gives each job a process, and the job announces each :func:`step`. If a step overruns or
its process dies, the job starts again, and this time that step raises :class:`Lost` at once.
"""

import ctypes
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any, cast
from zlib import crc32

import joblib
import psutil

from bayesdict.core.threads import SECONDS_BETWEEN_LOOKS, result_of

APART = "BAYESDICT_GRADING"
ENVIRONMENT = {
    APART: "1",
    "MPLBACKEND": "Agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONIOENCODING": "utf-8",
    "PYTHONUNBUFFERED": "1",
}
# For our own work between steps, which includes the imports where a process is not forked.
SECONDS_BETWEEN_STEPS = 120

# In a job's process: its clock, the time limit, and why each lost step was lost.
_job: tuple["_Clock", float, dict[int, str]] | None = None
_entered: Counter[str] = Counter()


class Lost(Exception):
    """A step hung, or took its process with it."""


class _Clock(ctypes.Structure):
    """In memory that the supervisor shares: the step that a job is in, or 0, and its time."""

    _fields_ = ("key", ctypes.c_uint64), ("limit", ctypes.c_double), ("end", ctypes.c_double)

    def wind(self, key: int = 0, limit: float = SECONDS_BETWEEN_STEPS) -> None:
        # The key comes last, so that no step is ever seen with the end of an earlier one.
        self.end, self.limit, self.key = time.monotonic() + limit, limit, key


def time_limit() -> float:
    """The seconds that a step has. Outside a job's process nothing is timed."""
    return _job[1] if _job else math.inf


@contextmanager
def step(name: str) -> Iterator[None]:
    """A stretch of their code, which must end within the time limit."""
    if _job is None:
        yield
        return
    clock, seconds, lost = _job
    _entered[name] += 1
    key = crc32(os.fsencode(name)) << 32 | _entered[name]
    if key in lost:
        raise Lost(lost[key])
    clock.wind(key, seconds)
    try:
        yield
    finally:
        clock.wind()


def run_apart(
    work: Callable, jobs: Sequence, seconds: float, prepare: Callable, quiet: bool
) -> Generator[Any, None, None]:
    """``work(job)`` for each job in order, or a :class:`Lost` for one that died between steps.

    ``prepare`` runs first, in the supervisor. What the jobs print goes to stderr, unless ``quiet``.
    """
    command = [sys.executable, "-P", "-c", f"from {__name__} import _supervise; _supervise()"]
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | ENVIRONMENT | {"PYTHONPATH": path}
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as supervisor,
        ThreadPoolExecutor(1) as reader,  # On Windows, Ctrl-C cannot end the reading of a pipe.
    ):
        jobs_in, outcomes = cast(Any, (supervisor.stdin, supervisor.stdout))
        try:
            pickle.dump((work, jobs, seconds, prepare, quiet), jobs_in)
            jobs_in.close()
            for _ in jobs:
                yield result_of(reader.submit(pickle.load, outcomes))
        except (EOFError, BrokenPipeError):
            raise OSError("The process that runs the submissions has ended early.") from None
        finally:
            _kill(supervisor.pid)


def _kill(pid: int) -> None:
    """End a process, and any that it started."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def _supervise() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller hears it, and ends us all.
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform == "linux":  # A forked job must not keep the caller's reader waiting.
        os.register_at_fork(after_in_child=outcomes.close)
    work, jobs, seconds, prepare, quiet = pickle.load(sys.stdin.buffer)
    prepare()
    runs = [_Run(work, job, seconds, quiet) for job in jobs]
    n_cores = joblib.cpu_count()
    try:
        for due in runs:
            while due.outcome is None:
                active = [run for run in runs if run.outcome is None][:n_cores]
                for run in active:
                    if run.process is None:
                        run.start()
                wait([run.pipe for run in active], SECONDS_BETWEEN_LOOKS)
                for run in active:
                    run.attend()
            outcomes.write(due.outcome)
            outcomes.flush()
    finally:
        for process in multiprocessing.active_children():
            _kill(process.pid or 0)


class _Run:
    """The supervisor's view of one job."""

    def __init__(self, work: Callable, job: Any, seconds: float, quiet: bool) -> None:
        self.task = work, job, seconds, quiet
        self.lost: dict[int, str] = {}
        self.outcome: bytes | None = None
        self.process: Any = None

    def start(self) -> None:
        # A fork spares a second or two of imports, but the libraries of macOS do not survive one.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, theirs = context.Pipe(duplex=False)
        self.clock = context.RawValue(_Clock)
        self.clock.wind()
        arguments = *self.task, theirs, self.clock, self.lost
        self.process = context.Process(target=_work, args=arguments)
        self.process.start()
        theirs.close()

    def attend(self) -> None:
        """Take its outcome if it has one, and see whether it has died or is overdue."""
        key, limit = self.clock.key, self.clock.limit
        if wait([self.pipe], 0):
            with suppress(EOFError, OSError):
                self.outcome = self.pipe.recv_bytes()
            code = self._stop()
            if self.outcome is None:
                self._lose(self.clock.key, f"it ended its process, with the exit code {code}")
        elif time.monotonic() > self.clock.end:
            self._stop()
            self._lose(key, f"no answer within {limit:g} seconds")

    def _stop(self) -> int:
        process, self.process = self.process, None
        _kill(process.pid)
        process.join()
        self.pipe.close()
        return process.exitcode

    def _lose(self, key: int, reason: str) -> None:
        if key:
            self.lost[key] = reason
        else:
            self.outcome = pickle.dumps(Lost(reason))


def _work(
    work: Callable, job: Any, seconds: float, quiet: bool, pipe: Any, clock: _Clock, lost: dict
) -> None:
    global _job
    _job = clock, seconds, lost
    if quiet:
        _silence()
    pipe.send_bytes(pickle.dumps(work(job)))
    time.sleep(SECONDS_BETWEEN_STEPS)  # Its own children can be found only while it lives.


def _silence() -> None:
    """Discard all that this process prints, from Python or from C."""
    null = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    for descriptor in 1, 2:
        os.dup2(null.fileno(), descriptor)
    # A Windows console's streams fail once their descriptors lead elsewhere.
    for name in "stdout", "stderr", "__stdout__", "__stderr__":
        setattr(sys, name, null)

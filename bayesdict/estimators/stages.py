"""The loops of a fit that may take long: each shows its progress, and stops on Ctrl-C."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from bayesdict.core.progress import stage
from bayesdict.core.threads import thread_map

Task = TypeVar("Task")
Result = TypeVar("Result")


def map_stage(
    label: str,
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_threads: int = 1,
    unit: str = "step",
) -> list[Result]:
    """``work`` applied to each task, in the order of the tasks, as one stage of the wait."""
    with stage(label, len(tasks), unit) as bar:
        return thread_map(bar.counting(work), tasks, n_threads)

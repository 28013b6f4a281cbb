"""Pieces of summaries and error messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")


class LimitError(ValueError):
    """A file is too large, which is not to say that it is damaged."""


def quoted(text: object) -> str:
    """Text from a file, made short and safe to print on one line."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def in_runs(numbers: Iterable[int]) -> str:
    """All of these rising numbers, in short.

    >>> in_runs([1, 2, 3, 7, 9, 10])
    '1-3, 7, 9-10'
    """
    pairs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in run] for _, run in pairs)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 row, 2 classes."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def only(candidates: list[T], role: str) -> T:
    """The one candidate for the label or the features."""
    if len(candidates) > 1:
        raise ValueError(f"The {role} could be any of {listed(candidates)}. Choose with --{role}.")
    return candidates[0]


@contextmanager
def reporting_damage(kind: str) -> Iterator[None]:
    """Wrap another library's parser, which may raise anything at all on a damaged file."""
    try:
        yield
    except (LimitError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ValueError(f"It is damaged, or is not {kind} ({cause}).") from error

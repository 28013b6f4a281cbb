"""Keyed noise: every block of every sweep has a random stream of its own.

A sweep is then a deterministic function of state, data, prior and key. Threads cannot change the
chain, and resuming needs no saved generator.
"""

from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

# Part of the definition of a chain: another size would give other draws for the same seed.
CHUNK_ROWS = 128


class Noise(NamedTuple):
    """The key to all the randomness of one sweep. Sweep 0 is the start."""

    seed: int
    chain: int = 0
    sweep: int = 0

    def stream(self, block: int, chunk: int = 0) -> Generator:
        """A fresh generator for one block of variables, and one chunk of its rows."""
        key = (self.chain, self.sweep, block, chunk)
        return Generator(SFC64(SeedSequence(self.seed, spawn_key=key)))


def row_chunks(n_rows: int) -> list[range]:
    """The rows, cut into the chunks that share a stream."""
    firsts = range(0, n_rows, CHUNK_ROWS)
    return [range(first, min(first + CHUNK_ROWS, n_rows)) for first in firsts]


def as_seed(random_state: object, name: str = "random_state") -> int:
    """An integer seed from an integer, None, or either kind of NumPy generator."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**63, dtype=np.uint64))
    if random_state is None or isinstance(random_state, Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    raise ValueError(
        f"{name} must be a non-negative integer, a NumPy generator or None; got {random_state!r}."
    )

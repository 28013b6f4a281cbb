"""One Markov chain: counts sweeps, traces them, and keeps a bounded set of draws."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from bayesdict.core.arrays import Floats
from bayesdict.core.noise import Noise

Draw = TypeVar("Draw")
#: What is recorded of one sweep, by name.
Traced = Mapping[str, float | Floats]


def kept_sweeps(n_sweeps: int, n_draws: int) -> range:
    """The sweeps whose draws are held after ``n_sweeps``: at most ``n_draws`` of the second half.

    The spacing is a power of two and never shrinks, so a longer run wants only draws that a
    shorter run held. That is why 20 sweeps and 30 more equal 50.
    """
    if n_sweeps == 0:
        return range(1)
    burn_in = n_sweeps // 2
    spacing = 1
    while n_sweeps // spacing - burn_in // spacing > n_draws:
        spacing *= 2
    first = (burn_in // spacing + 1) * spacing
    return range(first, n_sweeps + 1, spacing)


class Chain(ABC, Generic[Draw]):
    """One Markov chain. A model supplies ``_sweep`` and ``_draw``, and records its start."""

    n_passes = 0  # The steps of its warm-up, which come before sweep 0.
    passes_left = 0

    def __init__(self, noise: Noise, n_draws: int) -> None:
        self.noise = noise
        self.n_draws = n_draws
        self.draws: dict[int, Draw] = {}
        self.trace: dict[str, list[float | Floats]] = {}

    @abstractmethod
    def _sweep(self, noise: Noise, n_threads: int) -> Traced:
        """Advance the state in place, and return the quantities to trace."""

    @abstractmethod
    def _draw(self) -> Draw:
        """A copy of what prediction needs from the present state."""

    @property
    def n_sweeps(self) -> int:
        """The sweeps run so far."""
        return self.noise.sweep

    def step(self, n_threads: int = 1) -> None:
        """Run and record one sweep."""
        noise = Noise(self.noise.seed, self.noise.chain, self.noise.sweep + 1)
        traced = self._sweep(noise, n_threads)
        self.noise = noise
        self._record(traced)

    def _record(self, traced: Traced) -> None:
        for name, value in traced.items():
            self.trace.setdefault(name, []).append(value)
        kept = kept_sweeps(self.n_sweeps, self.n_draws)
        self.draws = {sweep: draw for sweep, draw in self.draws.items() if sweep in kept}
        if self.n_sweeps in kept:
            self.draws[self.n_sweeps] = self._draw()


def stack_traces(chains: Sequence[Chain]) -> dict[str, Floats]:
    """Each traced quantity as one array, with the chain first and the sweep second."""
    return {name: np.array([chain.trace[name] for chain in chains]) for name in chains[0].trace}

"""Working on an image in overlapping tiles, so that memory does not grow with the sampler's."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from bayesdict.core.noise import Noise
from bayesdict.core.progress import stage
from bayesdict.core.threads import serial_blas, thread_map
from bayesdict.image.posterior import Posterior, Run

LARGEST_TILE, MARGIN, MOST_AT_ONCE = 280, 12, 4
Area = tuple[slice, slice]


class Tile(NamedTuple):
    """The part of the image that a tile reads, and the part that it answers for."""

    area: Area
    core: Area
    core_in_area: Area


def tiles_of(shape: tuple[int, ...]) -> list[Tile]:
    """Cores of about equal size that cover the image once, each with a margin."""
    spans = []
    for length in shape[:2]:
        edges = np.linspace(0, length, math.ceil(length / LARGEST_TILE) + 1).astype(int).tolist()
        spans.append([_span(first, end) for first, end in pairwise(edges)])
    return [Tile(*zip(down, across, strict=True)) for down, across in product(*spans)]


def _span(first: int, end: int) -> tuple[slice, slice, slice]:
    start = max(first - MARGIN, 0)
    return slice(start, end + MARGIN), slice(first, end), slice(first - start, end - start)


def restore_tiles(
    tiles: list[Tile],
    restore: Callable[[Area, Run], Posterior],
    keep: Callable[[Area, np.ndarray, np.ndarray], None],
    n_sweeps: int,
    seed: int,
    n_threads: int,
    label: str,
) -> list[float]:
    """Pass the mean and variance of each tile's core to ``keep``, and return the noise levels."""
    at_once = max(min(n_threads, len(tiles), MOST_AT_ONCE), 1)

    def work(tick: Callable, number: int) -> float:
        tile = tiles[number]
        result = restore(tile.area, Run(n_sweeps, Noise(seed, number), n_threads // at_once, tick))
        keep(tile.core, result.mean[tile.core_in_area], result.variance[tile.core_in_area])
        return result.sigma

    with serial_blas(), stage(label, n_sweeps * len(tiles), "sweep") as bar:
        sigmas = thread_map(partial(work, bar.advance), range(len(tiles)), at_once)
        bar.done = n_sweeps * len(tiles)  # A flat tile runs no sweep.
    return sigmas

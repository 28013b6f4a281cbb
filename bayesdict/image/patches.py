"""Cutting an image, of height × width × channels, into square patches, and adding them back up."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayesdict.core.arrays import Floats, Integers


class Patches:
    """Every ``stride``-th patch down and across, from ``offset`` on, and those at the edges."""

    def __init__(self, shape: tuple[int, ...], size: int, stride: int, offset: tuple[int, int]) -> None:
        self.shape, self.size = shape, min(size, *shape[:2])
        self.tops, self.lefts = (
            np.unique([0, *range(first, length - self.size, stride), length - self.size])
            for first, length in zip(offset, shape, strict=False)
        )

    def cut(self, image: np.ndarray) -> np.ndarray:
        """An array of patches × channels × pixels."""
        windows = sliding_window_view(image, (self.size, self.size), axis=(0, 1))
        return windows[np.ix_(self.tops, self.lefts)].reshape(-1, image.shape[2], self.size**2)

    def add_up(self, patches: Floats) -> Floats:
        """The image in which each pixel is the sum over the patches that cover it."""
        grid = patches.reshape(len(self.tops), len(self.lefts), -1, self.size, self.size)
        image = np.zeros((*self.shape[:2], grid.shape[2]))
        for down, across in np.ndindex(self.size, self.size):
            image[np.ix_(self.tops + down, self.lefts + across)] += grid[..., down, across]
        return image

    def regions(self, width: int) -> Integers:
        """The number of the square of about this width that each patch lies in."""
        rows, columns = (
            np.arange(len(starts)) * max(round(starts[-1] / width), 1) // len(starts)
            for starts in (self.tops, self.lefts)
        )
        return (rows[:, None] * (columns[-1] + 1) + columns).ravel()


def cosine_atoms(size: int, n_frequencies: int, n_channels: int) -> Floats:
    """Plane waves of unit length, the flat one first: many in brightness, and a few in each hue."""
    hues = np.cos(np.outer(np.arange(n_channels), np.arange(n_channels) + 0.5) * np.pi / n_channels)
    blocks = []
    for number, hue in enumerate(hues):
        steps = np.arange(n_frequencies) / n_frequencies if number == 0 else np.arange(4) / size
        waves = np.cos(np.pi * np.outer(steps, np.arange(size) + 0.5))
        waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
        blocks.append(np.kron(hue, np.kron(waves, waves)))
    atoms = np.vstack(blocks)
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True).clip(1e-12)

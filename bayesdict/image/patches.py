"""Cutting an image, of height × width × channels, into square patches, and adding them back up."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayesdict.core.arrays import Floats, Integers

SIZE = 8  # The side of a patch.


class Patches:
    """Every ``stride``-th patch down and across, and those at the edges."""

    def __init__(self, shape: tuple[int, ...], stride: int) -> None:
        self.shape = shape
        self.tops, self.lefts = (
            np.array([*range(0, length - SIZE, stride), length - SIZE]) for length in shape[:2]
        )

    def cut(self, image: np.ndarray) -> np.ndarray:
        """An array of patches × channels × pixels."""
        return windows(image)[np.ix_(self.tops, self.lefts)].reshape(-1, image.shape[2], SIZE**2)

    def add_up(self, patches: Floats) -> Floats:
        """The image in which each pixel is the sum over the patches that cover it."""
        grid = patches.reshape(len(self.tops), len(self.lefts), -1, SIZE, SIZE)
        image = np.zeros(self.shape)
        for down, across in np.ndindex(SIZE, SIZE):
            image[np.ix_(self.tops + down, self.lefts + across)] += grid[..., down, across]
        return image

    def regions(self, width: int) -> Integers:
        """The number of the square of about this width that each patch lies in."""
        rows, columns = (
            np.arange(len(starts)) * max(round(starts[-1] / width), 1) // len(starts)
            for starts in (self.tops, self.lefts)
        )
        return (rows[:, None] * (columns[-1] + 1) + columns).ravel()


def windows(image: np.ndarray, size: int = SIZE) -> np.ndarray:
    """A view of every patch: top × left × channels × size × size."""
    return sliding_window_view(image, (size, size), axis=(0, 1))


def cosine_atoms(cut: Floats) -> Floats:
    """Plane waves of unit length: 12² in the colour that varies most, and 4² in each other."""
    detail = cut - cut.mean(axis=2, keepdims=True)
    hues = np.linalg.eigh(np.einsum("icp,idp->cd", detail, detail))[1].T[::-1]
    blocks = []
    for number, hue in enumerate(hues):
        steps = np.arange(12) / 12 if number == 0 else np.arange(4) / SIZE
        waves = np.cos(np.pi * np.outer(steps, np.arange(SIZE) + 0.5))
        waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
        blocks.append(np.kron(hue, np.kron(waves, waves)))
    atoms = np.vstack(blocks)
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)

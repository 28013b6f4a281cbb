"""A caller's image: its checks, and the way to the sampler's units and back."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.checks import check_memory
from bayesdict.image.patches import SIZE
from bayesdict.image.tiles import Area

BYTES_PER_CELL, BYTES_PER_PIXEL = 32, 100


class Restoration(NamedTuple):
    """The result of :func:`denoise` or :func:`inpaint`, in the units of the image."""

    image: np.ndarray  #: The restored image, with the shape and type of the input.
    std: np.ndarray  #: The posterior standard deviation of each cell.
    noise_std: float  #: The inferred standard deviation of the noise.


def as_image(image: Any) -> np.ndarray:
    """The image as an array, if its type, shape and size will do."""
    if isinstance(image, str | PathLike):
        raise ValueError("The image must be an array of integers or floats, not a file's name.")
    if getattr(image, "mode", None) == "P":  # Pillow would give the indices into its palette.
        image = image.convert()
    array = np.asarray(image)
    if array.dtype.kind not in "iuf":
        raise ValueError(f"The image must hold integers or floats; got {array.dtype}.")
    if array.ndim != 2 and (array.ndim != 3 or not 1 <= array.shape[2] <= 4):
        raise ValueError(
            "The image must be height × width, or height × width × channels with at most 4 "
            f"channels; got the shape {array.shape}."
        )
    height, width = array.shape[:2]
    if min(height, width) < SIZE:
        raise ValueError(
            f"The image is {height} × {width}, smaller than a patch of {SIZE} × {SIZE}."
        )
    needed = BYTES_PER_CELL * array.size + BYTES_PER_PIXEL * height * width
    check_memory(needed, f"An image of {height:,} × {width:,}", "Work on it in parts.")
    return array


def as_missing(mask: Any, image: np.ndarray) -> Flags:
    """Whether each cell is masked or NaN."""
    if mask is None:
        return np.isnan(image)
    mask = np.asarray(mask)
    if mask.shape not in (image.shape, image.shape[:2]):
        raise ValueError(f"The mask has the shape {mask.shape}, but the image has {image.shape}.")
    if mask.dtype.kind not in "biuf" or np.isnan(mask).any():
        raise ValueError("The mask must hold true or false, or numbers other than NaN.")
    return np.isnan(image) | (mask != 0).reshape(mask.shape + (1,) * (image.ndim - mask.ndim))


class Canvas:
    """The channels that need work, centred and with a standard deviation of 1, and the way back."""

    def __init__(self, image: np.ndarray, missing: Flags | None) -> None:
        self.image, self.std = np.array(image), np.zeros(image.shape, np.result_type(image, "f4"))
        planes = np.atleast_3d(self.image)
        self.missing = None if missing is None else np.atleast_3d(missing)
        seen = np.ones(planes.shape, bool) if missing is None else ~np.atleast_3d(missing)
        _check_values(planes, seen)
        n_colours = planes.shape[2] - (planes.shape[2] % 2 == 0)
        # Grey stored as colour has the same noise in each channel, which is not white noise.
        self.copies: dict[int, list[int]] = {}
        for c in range(planes.shape[2]):
            values = planes[..., c][seen[..., c]]
            if values.min() == values.max():
                planes[..., c] = values[0]
            elif c < n_colours or not seen[..., c].all():
                first = next((j for j in self.copies if _are_equal(planes, seen, j, c)), c)
                self.copies.setdefault(first, []).append(c)
        self.observed = np.ascontiguousarray(seen[..., list(self.copies)])
        self._standardise(planes[..., list(self.copies)])

    def _standardise(self, planes: np.ndarray) -> None:
        self.pixels = np.zeros(planes.shape, np.float32)
        channels = [planes[..., c][self.observed[..., c]] for c in range(planes.shape[2])]
        # Dividing by the peak first keeps the squares in range.
        self.peak = max(
            (abs(float(f(each))) for each in channels for f in (np.min, np.max)), default=1
        )
        moments = [
            (_shares(each, self.peak).mean(), _shares(each, self.peak).var()) for each in channels
        ]
        self.centres = [mean for mean, _ in moments]
        self.unit = max(sum(var for _, var in moments) / max(len(moments), 1), 1e-40) ** 0.5
        for c, values in enumerate(channels):
            shares = _shares(values, self.peak)
            self.pixels[..., c][self.observed[..., c]] = (shares - self.centres[c]) / self.unit

    def keep(self, core: Area, mean: Floats, variance: Floats) -> None:
        """Write one tile's result, in the image's own units and type."""
        values = self.peak * (self.unit * mean + self.centres)
        if self.image.dtype.kind in "iu":
            limits = np.iinfo(self.image.dtype)
            values = values.round().clip(limits.min, np.nextafter(limits.max + 1.0, 0))
        for j, channels in enumerate(self.copies.values()):
            for c in channels:
                where = ... if self.missing is None else self.missing[core][..., c]
                np.atleast_3d(self.image)[core][..., c][where] = values[..., j][where]
                std = self.peak * self.unit * np.sqrt(variance[..., j][where])
                np.atleast_3d(self.std)[core][..., c][where] = std

    def result(self, sigmas: list[float]) -> Restoration:
        """The finished image, with the median of the tiles' noise levels."""
        return Restoration(self.image, self.std, float(self.peak * self.unit * np.median(sigmas)))


def _shares(values: np.ndarray, peak: float) -> Floats:
    return values.astype(float) / peak


def _are_equal(planes: np.ndarray, seen: Flags, first: int, second: int) -> bool:
    here = seen[..., first]
    return np.array_equal(here, seen[..., second]) and np.array_equal(
        planes[..., first][here], planes[..., second][here]
    )


def _check_values(planes: np.ndarray, seen: Flags) -> None:
    if (bad := np.argwhere(~np.isfinite(planes) & seen)[:1]).size:
        value, (row, column, _) = planes[*bad[0]], bad[0]
        remedy = " To fill missing pixels, use inpaint." if np.isnan(value) else ""
        raise ValueError(f"The image holds {value} in row {row}, column {column}.{remedy}")
    if not (has_values := seen.any(axis=(0, 1))).all():
        where = f"channel {has_values.argmin()}" if has_values.any() else "the image"
        raise ValueError(
            f"Nothing is observed in {where}. The mask is true, or white, where a pixel is missing."
        )

"""The two public functions, and the order of their steps."""

import warnings
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt

from bayesdict.bars import showing
from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.checks import check_count
from bayesdict.core.noise import as_seed
from bayesdict.core.progress import check_interrupt, stage
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.image.canvas import Canvas, Restoration, as_image, as_missing
from bayesdict.image.gaussian import gaussian_denoise, gaussian_inpaint
from bayesdict.image.posterior import Posterior, Run, denoising_posterior, inpainting_posterior
from bayesdict.image.start import DEEP, guess_noise, hole_variance, shared_noise_axes, smooth_fill
from bayesdict.image.tiles import Area, restore_tiles, tiles_of

N_FINAL_STEPS, CLIPPED_SHARE = 3, 0.04
# Fewer pixels than this teach the dictionary too little to improve on the starting fill.
FEWEST_PIXELS = 24**2
# As shares of the image's standard deviation: the noise allowed in each Gaussian step before the
# inpainting chain, the least that the chain allows, and the least that is worth removing.
STARTING_NOISE, LEAST_NOISE, NO_NOISE = (0.16, 0.11, 0.08, 0.056), 0.02, 1e-6


def denoise(
    image: Any,
    *,
    n_sweeps: int = 60,
    random_state: Any = None,
    n_threads: int | None = None,
    verbose: bool = False,
) -> Restoration:
    """Remove white noise of an unknown level.

    ``image`` is height × width, or height × width × channels; of two or four channels, the last is
    alpha and is left alone. Integers and floats of any range are taken. The result depends on
    ``random_state`` and not on ``n_threads``. ``verbose`` shows a progress bar.

    >>> import numpy as np
    >>> from bayesdict.image import denoise
    >>> clean = 100.0 * (np.indices((48, 48))[0] // 12 % 2)
    >>> noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    >>> result = denoise(noisy, random_state=0)
    >>> bool(np.std(result.image - clean) < 5), bool(18 < result.noise_std < 22)
    (True, True)
    """
    settings = _settings(n_sweeps, random_state, n_threads)
    if np.ma.is_masked(image):
        raise ValueError("The image has masked pixels. To fill them, use inpaint.")
    canvas = Canvas(as_image(image), None)
    guess = guess_noise(canvas.pixels) if canvas.pixels.size else 0.0
    if guess < NO_NOISE:
        return canvas.result([0.0])
    extremes = canvas.pixels.min(axis=(0, 1)), canvas.pixels.max(axis=(0, 1))
    is_clipped = sum(np.mean(canvas.pixels == each) for each in extremes) > CLIPPED_SHARE

    axes = shared_noise_axes(canvas.pixels)
    guesses = [] if axes is None else [guess_noise(canvas.pixels @ a[:, None]) for a in axes.T]

    def restore(area: Area, run: Run) -> Posterior:
        noisy = canvas.pixels[area].astype(float)
        if axes is None:
            return _denoise_tile(noisy, guess, is_clipped, run)
        # Each mixture of the channels has white noise of its own level. One counts as progress.
        runs = [run._replace(tick=check_interrupt)] * (len(axes) - 1) + [run]
        parts = (
            _denoise_tile(noisy @ axis[:, None], level, is_clipped, its_run)
            for axis, level, its_run in zip(axes.T, guesses, runs, strict=True)
        )
        means, variances, sigmas = zip(*parts, strict=True)
        sigma = np.sqrt(np.mean(np.square(sigmas)))
        return Posterior(np.dstack(means) @ axes.T, np.dstack(variances) @ axes.T**2, sigma)

    tiles = tiles_of(canvas.pixels.shape)
    with showing(verbose):
        return canvas.result(restore_tiles(tiles, restore, canvas.keep, *settings, "denoising"))


def _denoise_tile(noisy: Floats, guess: float, is_clipped: bool, run: Run) -> Posterior:
    if guess < NO_NOISE:
        return Posterior(noisy, np.zeros_like(noisy), 0.0)
    mean, variance, sigma = denoising_posterior(noisy, guess, run)
    # The chain takes fine texture for noise, and so does the guess if no patch is flat.
    # But clipped cells have lost their noise, and only the guess leaves them out.
    sigma = guess if is_clipped else min(sigma, guess)
    for _ in range(N_FINAL_STEPS):
        mean = gaussian_denoise(mean, noisy, max(sigma, guess / 2))
    return Posterior(mean, variance, sigma)


def inpaint(
    image: Any,
    mask: Any = None,
    *,
    n_sweeps: int = 40,
    random_state: Any = None,
    n_threads: int | None = None,
    verbose: bool = False,
) -> Restoration:
    """Fill in the cells that are NaN, or where ``mask`` is true or not zero. The rest is kept.

    ``mask`` is height × width, or has the shape of ``image``. The other arguments are those of
    :func:`denoise`.

    >>> import numpy as np
    >>> from bayesdict.image import inpaint
    >>> stripes = np.sin(np.indices((32, 32))[1])
    >>> lost = np.random.default_rng(0).random(stripes.shape) < 0.4
    >>> result = inpaint(stripes * ~lost, lost, random_state=0)
    >>> bool(np.std(result.image - stripes) < 0.05), float(result.std[~lost].max())
    (True, 0.0)
    """
    settings = _settings(n_sweeps, random_state, n_threads)
    array = as_image(image)
    missing = as_missing(mask, array) | np.ma.getmaskarray(image)
    canvas = Canvas(array, missing)
    _warn_of_little_support(np.atleast_3d(array)[..., 0], np.atleast_3d(missing)[..., 0])
    pixels: np.ndarray = canvas.pixels
    observed = canvas.observed
    if observed.all():
        return canvas.result([0.0])
    floor = np.empty_like(pixels)
    with serial_blas(), showing(verbose), stage("starting"):
        for c in range(pixels.shape[2]):
            plane = smooth_fill(pixels[..., c].astype(float), observed[..., c])
            pixels[..., c], floor[..., c] = plane, hole_variance(plane, observed[..., c])

    def restore(area: Area, run: Run) -> Posterior:
        mean, seen = pixels[area].astype(float), observed[area]
        if not seen.any():
            return Posterior(mean, floor[area].astype(float), LEAST_NOISE)
        if _is_regular(seen):
            _, variance, sigma = inpainting_posterior(mean, seen, LEAST_NOISE, run)
            return Posterior(mean, np.maximum(variance, floor[area]), sigma)
        for sigma in STARTING_NOISE:
            mean = gaussian_inpaint(mean, seen, sigma)
        posterior_mean, variance, sigma = inpainting_posterior(mean, seen, LEAST_NOISE, run)
        if seen[..., 0].size >= FEWEST_PIXELS:
            mean = np.where(seen, mean, posterior_mean)
        for _ in range(N_FINAL_STEPS):
            mean = gaussian_inpaint(mean, seen, sigma)
        return Posterior(mean, np.maximum(variance, floor[area]), sigma)

    tiles = [tile for tile in tiles_of(pixels.shape) if not observed[tile.core].all()]
    with showing(verbose):
        return canvas.result(restore_tiles(tiles, restore, canvas.keep, *settings, "inpainting"))


def _warn_of_little_support(plane: np.ndarray, missing: Flags) -> None:
    """Most often the mask is the wrong way round, and only the scratches are known."""
    if missing.mean() <= 0.5:
        return
    if np.mean(distance_transform_edt(missing) > DEEP) > 1 / 3:
        cause = "much of it is far from any known pixel"
    elif _share_of_two_values(plane[~missing]) > 0.9 and _share_of_two_values(plane[missing]) < 0.5:
        cause = "the known pixels are all but blank"
    else:
        return
    warnings.warn(
        f"{missing.mean():.0%} of the picture is to be filled, and {cause}. Is the mask the wrong "
        "way round? White, or true, marks the pixels to fill; black marks those to keep.",
        stacklevel=3,
    )


def _share_of_two_values(values: np.ndarray) -> float:
    return np.sort(np.unique(values, return_counts=True)[1])[-2:].sum() / values.size


def _is_regular(seen: Flags) -> bool:
    """Whether neighbours are rarely observed together, as when every second row is missing.

    Nothing then ties a patch's cells to one another, and the smooth fill cannot be improved.
    """
    shares = seen.mean(axis=(0, 1))
    together = [(each[1:] & each[:-1]).mean(axis=(0, 1)) for each in (seen, seen.swapaxes(0, 1))]
    return bool(np.any(np.array(together) < shares**2 / 4))


def _settings(n_sweeps: int, random_state: Any, n_threads: int | None) -> tuple[int, int, int]:
    n_sweeps = check_count("n_sweeps", n_sweeps, 2)
    return n_sweeps, as_seed(random_state), thread_count(n_threads)

"""Denoising and inpainting with the defaults, beside their parts, their control and their peers."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from protocols import command_line, print_header, print_row
from scipy.ndimage import gaussian_filter
from skimage import data, restoration
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.linear_model import orthogonal_mp_gram

from bayesdict.image import denoise, inpaint
from bayesdict.image import restoration as steps
from bayesdict.image.files import read_picture
from bayesdict.image.patches import Patches
from bayesdict.image.posterior import STRIDE, Posterior

SIGMA = 25
PUBLISHED = {"house": 32.24, "barbara": 29.88, "cameraman": 28.99}
PUBLISHED_FILLS = {
    ("house", 0.5): 38.02,
    ("house", 0.2): 30.12,
    ("barbara", 0.5): 33.17,
    ("cameraman", 0.5): 28.90,
}
UNTUNED = "brick", "moon", "text", "chelsea", "coffee"


def pictures(folder: Path, untuned: bool) -> Iterator[tuple[str, np.ndarray]]:
    """The three standard pictures, or the middle of those that played no part in the defaults."""
    for name in UNTUNED if untuned else PUBLISHED:
        if untuned:
            whole = getattr(data, name)()
            top, left = (max(length // 2 - 128, 0) for length in whole.shape[:2])
            yield name, whole[top : top + 256, left : left + 256].astype(float)
        else:
            yield name, read_picture(folder / "images" / f"{name}.png").pixels.astype(float)


def psnr(estimate: np.ndarray, clean: np.ndarray) -> str:
    return f"{-10 * np.log10(np.mean((estimate.clip(0, 255) - clean) ** 2) / 255**2):.2f}"


def timed(work: Callable, *arguments: object, **options: object) -> tuple:
    began = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - began


def without_gaussian_steps() -> AbstractContextManager:
    """Stop at the dictionary's posterior mean."""
    return patch.object(steps, "N_FINAL_STEPS", 0)


def without_dictionary() -> AbstractContextManager:
    """The control: a blur, or the starting fill, takes the place of the posterior mean."""

    def blur(tile: np.ndarray, guess: float, _: object) -> Posterior:
        return Posterior(gaussian_filter(tile, (1, 1, 0)), 0 * tile, guess)

    def same(tile: np.ndarray, _: object, least: float, __: object) -> Posterior:
        return Posterior(tile, 0 * tile, 2 * least)

    return patch.multiple(
        steps, denoising_posterior=blur, inpainting_posterior=same, N_FINAL_STEPS=5
    )


def scikit_learns(noisy: np.ndarray, stride: int) -> np.ndarray:
    """128 atoms, and OMP down to the true noise level, which it is told."""
    patches = Patches(np.atleast_3d(noisy).shape, stride)
    cut = patches.cut(np.atleast_3d(noisy)) / SIGMA
    means = cut.mean(axis=2, keepdims=True)
    rows = (cut - means).reshape(len(cut), -1)
    learner = MiniBatchDictionaryLearning(128, alpha=3, max_iter=10, random_state=0)
    atoms, tolerance = learner.fit(rows).components_, 1.15**2 * rows.shape[1]
    squares, fit = np.sum(rows**2, axis=1), np.zeros(rows.shape)
    rough = squares > tolerance
    products = atoms @ atoms.T, atoms @ rows[rough].T
    codes = orthogonal_mp_gram(*products, tol=tolerance, norms_squared=squares[rough])
    fit[rough] = codes.T @ atoms
    total = patches.add_up(fit.reshape(cut.shape) + means) / patches.add_up(np.ones(cut.shape))
    return SIGMA * total.reshape(noisy.shape)


def coverage(result: tuple, clean: np.ndarray) -> float:
    image, std, _ = result
    return 100 * float(np.mean((np.abs(image - clean) < 1.645 * std)[std > 0]))


def denoising(folder: Path, untuned: bool) -> None:
    columns = "σ̂", "90% covers", "chain alone", "control", "scikit-learn", "all patches", "NL-means"
    print_header("σ = 25", "denoise", *columns, "published", "s", "time / scikit-learn's")
    for name, clean in pictures(folder, untuned):
        noisy = clean + np.random.default_rng(0).normal(0, SIGMA, clean.shape)
        result, seconds = timed(denoise, noisy, random_state=0)
        peer, peer_seconds = timed(scikit_learns, noisy, STRIDE)
        others = []
        for change in without_gaussian_steps, without_dictionary:
            with change():
                others.append(denoise(noisy, random_state=0).image)
        axis = 2 if clean.ndim == 3 else None
        means = restoration.denoise_nl_means(
            noisy, 5, 6, 0.6 * SIGMA, sigma=SIGMA, channel_axis=axis
        )
        scores = [psnr(each, clean) for each in (*others, peer, scikit_learns(noisy, 1), means)]
        ours = psnr(result.image, clean), result.noise_std, coverage(result, clean)
        ratio = f"{seconds / peer_seconds:.2f}"
        print_row(name, *ours, *scores, str(PUBLISHED.get(name, "")), seconds, ratio)


def inpainting(folder: Path, untuned: bool) -> None:
    columns = "90% covers", "chain alone", "control", "biharmonic", "published", "s"
    print_header("seen", "inpaint", *columns)
    for name, clean in pictures(folder, untuned):
        for share in (0.5, 0.2) if name == "house" else (0.5,):
            lost = np.random.default_rng(0).random(clean.shape[:2]) > share
            damaged = clean.copy()
            damaged[lost] = 0
            result, seconds = timed(inpaint, damaged, lost, random_state=0)
            others = []
            for change in without_gaussian_steps, without_dictionary:
                with change():
                    others.append(inpaint(damaged, lost, random_state=0).image)
            axis = 2 if clean.ndim == 3 else None
            others.append(restoration.inpaint_biharmonic(damaged, lost, channel_axis=axis))
            ours = psnr(result.image, clean), coverage(result, clean)
            scores = *(psnr(each, clean) for each in others), PUBLISHED_FILLS.get((name, share), "")
            print_row(f"{name}, {share:.0%}", *ours, *map(str, scores), seconds)


def memory() -> None:
    """Few sweeps, since memory does not grow with them."""
    print_header("8-bit colour", "megapixels", "peak MB, denoise", "peak MB, inpaint")
    for repeats in 1, 4:
        clean, rng = np.tile(data.astronaut(), (repeats, repeats, 1)), np.random.default_rng(0)
        noisy = (clean + rng.normal(0, SIGMA, clean.shape)).clip(0, 255).astype(np.uint8)
        scratches = np.zeros(clean.shape[:2], bool)
        scratches[::50] = True
        peaks = []
        for work, arguments in (denoise, [noisy]), (inpaint, [clean, scratches]):
            tracemalloc.start()
            work(*arguments, n_sweeps=2, n_threads=2)
            peaks.append(round(tracemalloc.get_traced_memory()[1] / 1e6))
            tracemalloc.stop()
        print_row("astronaut, tiled", scratches.size / 1e6, *peaks)


if __name__ == "__main__":
    arguments = command_line(__doc__, ["denoising", "inpainting", "untuned", "memory"])
    for untuned in False, True:
        for part in denoising, inpainting:
            if ("untuned" if untuned else part.__name__) in arguments.only:
                part(arguments.folder, untuned)
    if "memory" in arguments.only:
        memory()

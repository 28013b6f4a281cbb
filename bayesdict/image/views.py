"""One view of a tile: a chain on patches of one size, whose draws vote on every pixel."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.noise import Noise
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.image.patches import Patches, cosine_atoms
from bayesdict.jbdc.chain import Draw, prune
from bayesdict.jbdc.impute import predictive_moments
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.start import state_with
from bayesdict.jbdc.sweep import sweep


class View(NamedTuple):
    """The settings of one chain."""

    size: int  #: The side of a patch.
    n_frequencies: int  #: The dictionary starts with about its square of cosine atoms.
    offset: tuple[int, int]
    stride: int = 2
    n_sweeps: int = 80
    region: int = 20  #: Patches within a square of this side form a class, and share π and λ_s.
    a: float = 100
    b: float = 1
    burn: float = 0.4
    warm: int = 0
    hot: float = 0.1
    cold: float = 0.01
    thr: float = 3.5


class Votes(NamedTuple):
    """Sums over the patches that cover each pixel."""

    weights: Floats
    values: Floats
    squares: Floats
    sigma: float


def denoising_votes(tile: Floats, sigma: float, view: View, noise: Noise, tick: Callable) -> Votes:
    """``sigma`` is a first guess at the noise level, which sets the start and the units."""
    patches = Patches(tile.shape, view.size, view.stride, view.offset)
    cut = patches.cut(tile / sigma)
    n_pixels, n_channels = cut.shape[2], cut.shape[1]
    # Coordinates across each channel's mean: the noise stays white, and λ_y counts rightly.
    basis = np.kron(np.eye(n_channels), helmert(n_pixels))
    data = Data(cut.reshape(len(cut), -1) @ basis.T, patches.regions(view.region), label_channel=False)
    atoms = cosine_atoms(patches.size, view.n_frequencies, n_channels) @ basis.T
    state, prior = _start(data, data.Y, atoms, view), _prior(data, view)
    draws = _draws(state, data, [prior] * view.n_sweeps, view, noise, tick)
    mean, variance, n_atoms, noise_variance = _moments(draws, basis)
    mean = mean.reshape(cut.shape) + cut.mean(axis=2, keepdims=True)
    variance = variance.reshape(cut.shape) + noise_variance / n_pixels
    # A patch that needs fewer atoms has taken in less of the noise.
    return _votes(patches, sigma * mean, sigma**2 * variance, 1 / (1 + n_atoms), sigma * noise_variance**0.5)


def inpainting_votes(
    smooth: Floats, observed: Flags, view: View, noise: Noise, tick: Callable
) -> Votes:
    """``smooth`` is the tile with a first fill in its gaps."""
    patches = Patches(smooth.shape, view.size, view.stride, view.offset)
    cut, seen = patches.cut(smooth), patches.cut(observed)
    means = cut.mean(axis=2, keepdims=True)
    unit = view.hot * np.std(cut - means)
    Y, regions = ((cut - means) / unit).reshape(len(cut), -1), patches.regions(view.region)
    data = Data(Y, regions, observed=seen.reshape(Y.shape), label_channel=False)
    atoms, prior = cosine_atoms(patches.size, view.n_frequencies, cut.shape[1]), _prior(data, view)
    state = _start(data, Y if view.warm else 0 * Y, atoms, view)
    filled = Data(Y, regions, label_channel=False)
    for number in range(view.warm):
        sweep(state, filled, replace(prior, max_lambda_y=1), noise._replace(sweep=10**6 + number), "collapsed")
    n_cooling = int(view.burn * view.n_sweeps)
    caps = np.geomspace(1, (view.hot / view.cold) ** 2, n_cooling).tolist()
    priors = [replace(prior, max_lambda_y=cap) for cap in caps + caps[-1:] * (view.n_sweeps - n_cooling)]
    mean, variance, n_atoms, noise_variance = _moments(_draws(state, data, priors, view, noise, tick), np.eye(Y.shape[1]))
    variance = variance.reshape(cut.shape) + noise_variance
    return _votes(patches, means + unit * mean.reshape(cut.shape), unit**2 * variance, 1 / variance / unit**2, unit * noise_variance**0.5)


def _prior(data: Data, view: View) -> Prior:
    return Prior(view.a, view.b * len(data.Y) / data.n_classes, 1, 1, 1e-6, 1e-6, data.Y.shape[1])


def _start(data: Data, rows: Floats, atoms: Floats, view: View) -> State:
    codes = orthogonal_matching_pursuit(rows, atoms, 12, threshold=view.thr)
    state = state_with(atoms, codes, data.n_classes, 1)
    state.logit_pi[:], state.lambda_s[:] = -4, 1 / np.mean([*codes.data**2, 100])
    return state


def _draws(
    state: State, data: Data, priors: list[Prior], view: View, noise: Noise, tick: Callable
) -> Iterator[Draw]:
    for number, prior in enumerate(priors):
        sweep(state, data, prior, noise._replace(sweep=number), "collapsed")
        tick()
        if number >= view.burn * len(priors) and number % 2:
            yield prune(state)


def _moments(draws, basis):
    mean = squares = n_atoms = noise = 0
    for n, draw in enumerate(draws, start=1):
        x = draw.codes @ (draw.phi @ basis)
        mean += x; squares += x * x
        n_atoms += np.diff(draw.codes.indptr); noise += 1 / draw.lambda_y
    return mean / n, (squares / n - (mean / n) ** 2).clip(0), n_atoms[:, None, None] / n, noise / n


def _votes(patches: Patches, mean: Floats, variance: Floats, weights: Floats, sigma: float) -> Votes:
    weights = np.broadcast_to(weights, mean.shape)
    sums = weights, weights * mean, weights * (mean**2 + variance)
    return Votes(*map(patches.add_up, sums), sigma)

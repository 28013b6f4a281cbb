"""JBDC's sweep on the patches of one tile, and the posterior moments of each pixel."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert

from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.noise import Noise
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.image.patches import SIZE, Patches, cosine_atoms
from bayesdict.jbdc.chain import Draw, prune
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.start import state_with
from bayesdict.jbdc.sweep import sweep

STRIDE = 2
# The patches in a square of this side form a class, and so share π and λ_s.
REGION = 20
# The starting code takes an atom whose inner product is this many times the noise, up to so many.
START_THRESHOLD, START_ATOMS = 3.5, 12
BURN_IN = 0.4
A = 100


class Run(NamedTuple):
    """How to run one chain."""

    n_sweeps: int
    noise: Noise
    n_threads: int
    tick: Callable[[], Any]  #: Called after each sweep.


class Posterior(NamedTuple):
    """Each pixel's mean and variance, and the noise's standard deviation."""

    mean: Floats
    variance: Floats
    sigma: float


def denoising_posterior(tile: Floats, guess: float, run: Run) -> Posterior:
    """The clean tile. ``guess`` is a first guess at the noise level, which sets the start."""
    patches = Patches(tile.shape, STRIDE)
    cut = patches.cut(tile / guess)
    # Coordinates across each channel's mean: the noise stays white, and λ_y counts rightly.
    basis = np.kron(np.eye(tile.shape[2]), helmert(SIZE**2))
    data = Data(cut.reshape(len(cut), -1) @ basis.T, patches.regions(REGION), label_channel=False)
    state = _start(data, cosine_atoms(cut) @ basis.T)
    mean, variance, n_atoms, noise = _moments(_draws(state, data, _prior(data), run), basis)
    mean = mean.reshape(cut.shape) + cut.mean(axis=2, keepdims=True)
    variance = variance.reshape(cut.shape) + noise / SIZE**2
    # A patch that needs fewer atoms has taken in less of the noise.
    mean, variance = _mix(patches, mean, variance, 1 / (1 + n_atoms[:, None, None]))
    return Posterior(guess * mean, guess**2 * variance, guess * noise**0.5)


def inpainting_posterior(
    filled: Floats, observed: Flags, least_noise: float, run: Run
) -> Posterior:
    """The whole tile, noise included. ``filled`` holds a first fill, which sets the start."""
    patches = Patches(filled.shape, STRIDE)
    cut = patches.cut(filled / least_noise)
    means = cut.mean(axis=2, keepdims=True)
    Y, regions = (cut - means).reshape(len(cut), -1), patches.regions(REGION)
    complete = Data(Y, regions, label_channel=False)
    data = Data(Y, regions, observed=patches.cut(observed).reshape(Y.shape), label_channel=False)
    state, prior = _start(complete, cosine_atoms(cut)), _prior(data, max_lambda_y=1)
    n_warm = run.n_sweeps // 5
    for number in range(n_warm):
        _sweep(state, complete, prior, run, run.n_sweeps + number)
    draws = _draws(state, data, prior, run._replace(n_sweeps=run.n_sweeps - n_warm))
    mean, variance, _, noise = _moments(draws, np.eye(Y.shape[1]))
    variance = variance.reshape(cut.shape) + noise
    mean, variance = _mix(patches, means + mean.reshape(cut.shape), variance, 1 / variance)
    return Posterior(least_noise * mean, least_noise**2 * variance, least_noise * noise**0.5)


def _prior(data: Data, **changes: float) -> Prior:
    prior = Prior(A, len(data.Y) / data.n_classes, 1, 1, 1e-6, 1e-6, lambda_phi=data.Y.shape[1])
    return replace(prior, **changes)


def _start(data: Data, atoms: Floats) -> State:
    codes = orthogonal_matching_pursuit(data.Y, atoms, START_ATOMS, 1, threshold=START_THRESHOLD)
    state = state_with(atoms, codes, data.n_classes, lambda_y=1)
    state.logit_pi[:], state.lambda_s[:] = -4, 1 / np.append(codes.data**2, 100).mean()
    return state


def _sweep(state: State, data: Data, prior: Prior, run: Run, number: int) -> None:
    sweep(state, data, prior, run.noise._replace(sweep=number), "collapsed", run.n_threads)
    run.tick()


def _draws(state: State, data: Data, prior: Prior, run: Run) -> Iterator[Draw]:
    """Every second state after the burn-in, and so always the last."""
    for number in range(1, run.n_sweeps + 1):
        _sweep(state, data, prior, run, number)
        if number > BURN_IN * run.n_sweeps and (run.n_sweeps - number) % 2 == 0:
            yield prune(state)


def _moments(draws: Iterator[Draw], basis: Floats) -> tuple[Floats, Floats, Floats, float]:
    """The patches' means and variances, their mean number of atoms, and the noise's variance."""
    totals: list[Any] = [0, 0, 0, 0, 0]
    for draw in draws:
        patches = draw.codes @ (draw.phi @ basis)
        terms = patches, patches**2, np.diff(draw.codes.indptr), 1 / draw.lambda_y, 1
        for j, term in enumerate(terms):
            totals[j] += term
    mean, squares, n_atoms, noise, _ = (total / totals[-1] for total in totals)
    return mean, (squares - mean**2).clip(0), n_atoms, noise


def _mix(
    patches: Patches, mean: Floats, variance: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """The moments of each pixel under a mixture of the patches that cover it: :eq:`image-mix`."""
    weights = np.broadcast_to(weights, mean.shape)
    total = patches.add_up(weights)
    centre = patches.add_up(weights * mean) / total
    spread = variance + (mean - patches.cut(centre)) ** 2
    return centre, patches.add_up(weights * spread) / total

"""Draws of one Gibbs chain as β doubles, and then M2DPM's descent from the last."""

from collections.abc import Iterator

import numpy as np
from drawing import BLUE, four_clouds, panels, show_clusters

from bayesdict import isvm, m2dpm
from bayesdict.core import Noise

N_SWEEPS = 30  # At each β.


def frames() -> Iterator[str]:
    """Draw each frame, and yield its caption."""
    data, prior = four_clouds()
    settings = m2dpm.Settings(prior.family, prior.c, prior.nu, gate_weight=1, penalty=26)
    state = isvm.State(np.zeros(len(data.X), np.intp), np.zeros((1, 2)), np.zeros((1, 1, 3)))
    left, right = panels("", "")
    right.set(xscale="log", yscale="log", xlim=(0.04, 12), ylim=(250, 5000))
    right.set(xlabel=r"$\beta$", ylabel="objective $J$")
    right.set_yticks([300, 1000, 3000], [300, 1000, 3000])
    right.minorticks_off()
    for stage, beta in enumerate(2.0 ** np.arange(-4, 4)):
        sharp = isvm.Prior(prior.family, beta * prior.c, prior.nu / np.sqrt(beta))
        state.alpha, state.variance = np.exp(-beta * settings.penalty), 1 / beta
        objectives = []
        for number in range(N_SWEEPS):
            isvm.sweep.sweep(state, data, sharp, Noise(stage, sweep=number), n_split_merge=100)
            objectives.append(m2dpm.objective(state, data, settings))
        right.plot(np.full(N_SWEEPS // 2, beta), objectives[N_SWEEPS // 2 :], "_", color=BLUE)
        left.clear()
        show_clusters(left, data, state.z, state.eta)
        yield f"β = {beta:g}: this draw has K = {len(state.mu)} and J = {objectives[-1]:.0f}."
    fit = m2dpm.minimise(data, settings, start=state.z)
    right.axhline(fit.objectives[-1], color="black", ls="--", lw=1)
    left.clear()
    show_clusters(left, data, fit.state.z, fit.state.eta)
    yield f"The limit, M2DPM, descends from that draw to J = {fit.objectives[-1]:.0f}."

"""The rival in NumPy: a printed sweep vectorised over rows, as a careful user would write it.

It keeps running residuals, and each atom's update touches only the rows that use it. The rows' one
product with each atom, which z needs, is a matrix-vector product.
"""

import numpy as np

from bayesdict.jbdc import Data, Prior, State


def numpy_sweep(state: State, data: Data, prior: Prior, rng: np.random.Generator) -> None:
    """One sweep of the same posterior, in place. It is fastest with z, s and t in Fortran order."""
    z, c, K = state.z, data.labels, state.n_atoms
    halves = [
        (state.phi, state.s, prior.lambda_phi, state.lambda_s, state.lambda_y),
        (state.psi, state.t, prior.lambda_psi, state.lambda_t, state.lambda_h),
    ]
    residuals = [data.Y - (z * state.s) @ state.phi, data.H - (z * state.t) @ state.psi]
    users = [np.flatnonzero(column) for column in z.T]
    for R, (atoms, weights, lambda_atom, _, lambda_noise) in zip(residuals, halves, strict=True):
        noise = rng.standard_normal(atoms.shape)
        for k, rows in enumerate(users):
            w = weights[rows, k]
            precision = lambda_atom + lambda_noise * (w @ w)
            mean = lambda_noise / precision * (w @ R[rows] + (w @ w) * atoms[k])
            new = mean + noise[k] / precision**0.5
            R[rows] -= w[:, None] * (new - atoms[k])
            atoms[k] = new
    energies = [np.sum(half[0] ** 2, axis=1) for half in halves]
    spreads = [half[3][c] ** -0.5 for half in halves]
    logit_pi = np.ascontiguousarray(state.logit_pi.T)
    for k in range(K):
        log_odds, projections = logit_pi[k][c], []
        for R, energy, (atoms, weights, _, _, noise) in zip(
            residuals, energies, halves, strict=True
        ):
            w = weights[:, k]
            projections.append(R @ atoms[k] + z[:, k] * w * energy[k])
            log_odds += noise * w * (projections[-1] - energy[k] / 2 * w)
        active = rng.logistic(size=len(z)) < log_odds
        on, changed = np.flatnonzero(active), np.flatnonzero(active | z[:, k])
        for half, (atoms, weights, _, lambda_weight, lambda_noise) in enumerate(halves):
            normals = rng.standard_normal(len(z))
            new = normals * spreads[half]
            precision = lambda_weight[c[on]] + lambda_noise * energies[half][k]
            new[on] = (
                lambda_noise * projections[half][on] / precision + normals[on] / precision**0.5
            )
            change = active[changed] * new[changed] - z[changed, k] * weights[changed, k]
            residuals[half][changed] -= change[:, None] * atoms[k]
            weights[:, k] = new
        z[:, k] = active
    counts, sizes = np.eye(data.n_classes)[c].T @ z, data.class_sizes
    pi = rng.beta(prior.a / K + counts, prior.b * (K - 1) / K + sizes[:, None] - counts)
    state.pi = pi.clip(1e-300, 1 - 1e-16)
    for _, weights, _, lambda_weight, _ in halves:
        squares = np.bincount(c, np.einsum("ik,ik->i", weights, weights))
        lambda_weight[:] = rng.gamma(prior.c + sizes * K / 2, 1 / (prior.d + squares / 2))
    state.lambda_y, state.lambda_h = (
        rng.gamma(prior.e + R.size / 2, 1 / (prior.f + np.vdot(R, R) / 2)) for R in residuals
    )

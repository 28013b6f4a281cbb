"""Whole JBDC sweeps as test vectors, with the noise that each draw used."""

from typing import Any

import numpy as np

from bayesdict import jbdc
from bayesdict.core import distributions
from bayesdict.core.noise import Noise
from bayesdict.core.swapping import private_copy, swap
from bayesdict.jbdc.model import COINS, SCHEMES
from bayesdict.verify.models.jbdc.identities import jbdc_case


def sweep_vectors(seed: int) -> dict[str, Any]:
    """A small and a larger sweep in each scheme."""
    return {
        f"jbdc_{scheme}_sweep": {
            "equation": "jbdc-scan",
            "cases": [_record(scheme, shape, seed) for shape in ((2, 2, 2, 2), (7, 4, 3, 5))],
        }
        for scheme in SCHEMES
    }


def _record(scheme: str, shape: tuple[int, int, int, int], seed: int) -> dict[str, Any]:
    """One reference sweep, whose distributions note what they draw."""
    (N, _, C, K), key = shape, Noise(seed)
    state, data, prior = jbdc_case(*shape, np.random.default_rng([seed, *shape]))
    if scheme == "collapsed":
        state.s *= state.z
        state.t *= state.z
    before, module = state.copy(), private_copy(jbdc.reference)
    normals, betas, gammas = [], [], []

    class Normal(distributions.Normal):
        def draw(self, rng: Any) -> Any:
            value = super().draw(rng)
            normals.append((value - self.mean) * np.sqrt(self.precision))
            return value

    class Beta(distributions.Beta):
        def draw_logit(self, rng: Any) -> Any:
            betas.append(tuple(self))
            return super().draw_logit(rng)

    class Gamma(distributions.Gamma):
        def draw(self, rng: Any) -> Any:
            value = super().draw(rng)
            gammas.append((self.shape, value * self.rate))
            return value

    swap(vars(module), {"Normal": Normal, "Beta": Beta, "Gamma": Gamma})
    module.sweep(state, data, prior, key, scheme)
    drawn, weights = state.z | (scheme == "printed"), np.zeros((2, N, K))
    weights[:, drawn] = np.reshape(normals[2 * K :], (-1, 2)).T
    (pi_a, pi_b), (shapes, variates) = np.transpose(betas).reshape(2, C, K), np.transpose(gammas)
    noise = {"phi": np.array(normals[:K]), "psi": np.array(normals[K : 2 * K])}
    noise |= {"z": key.stream(COINS).random((N, K)), "s": weights[0], "t": weights[1]}
    noise |= {"logit_pi": state.logit_pi, "gammas": variates}
    return {
        "inputs": {"state": before, "data": data, "prior": prior, "noise": noise},
        "expected": vars(state) | {"pi_a": pi_a, "pi_b": pi_b, "gamma_shapes": shapes},
    }

"""The checks of dpMNL, which hold its whole steps to the target."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from bayesdict import isvm
from bayesdict.baselines import dpmnl
from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import Gamma, InverseGamma
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.families import Gaussian
from bayesdict.verify import Result, check_invariance
from bayesdict.verify.models.isvm.cases import ISVMCase, tiny_mixture
from bayesdict.verify.models.isvm.enumeration import check_enumeration
from bayesdict.verify.planting import calls, gives, takes

# The problem for dpMNL's invariance. Its many small clusters have one weight each, which gives the
# leapfrog its longest steps; with fewer clusters or more weights, a wrong acceptance rule hides.
N_ROWS, ALPHA, VARIANCE = 30, 12.0, InverseGamma(3, 2)
FIXED_NU = dpmnl.Prior(Gaussian([0.3, -0.6], [0.8, 1.7]), nu=1.5, variance=VARIANCE)
LEARNED_NU = replace(FIXED_NU, weight_variance=InverseGamma(3, 6))
BLANK = isvm.Data(np.zeros((N_ROWS, 2)), np.zeros(N_ROWS), np.linspace(-1, 1.5, N_ROWS)[:, None])


def dpmnl_enumeration(sweep: Callable, problem: ISVMCase, **options: Any) -> Result:
    """The enumeration check of a dpMNL sweep, on a tiny mixture with a fixed ν."""

    def logit(scores: Floats, label: int) -> Floats:
        return softmax(scores, axis=1)[:, label]

    state, data, prior = problem
    state = dpmnl.State(**vars(state), nu=prior.nu)
    prior = dpmnl.Prior(prior.family, nu=prior.nu, alpha=prior.alpha, variance=prior.variance)
    return check_enumeration(sweep, state, data, prior, label_factor=logit, **options)


def with_moves(sweep: Callable, move: Callable, reassign: bool) -> Callable:
    """A sweep and then split-merge proposals. Without ``reassign``, only they can change z."""

    def step(state: dpmnl.State, data: isvm.Data, prior: dpmnl.Prior, rng: Generator) -> None:
        sweep(state, data, prior, rng, reassign)
        move(state, data, prior, rng, 5)

    return step


@serial_blas()
def dpmnl_invariance(step: Callable, prior: dpmnl.Prior, **options: Any) -> Result:
    """The invariance check of a dpMNL step. Unlike the hinge's φ, a logit can draw labels."""
    return check_invariance(
        partial(_simulate, prior),
        lambda state, data, rng: step(state, data, prior, rng),
        _summaries,
        lambda state, data, rng: _simulate_data(state, rng),
        **options,
    )


def check_sweep(seed: int, module: Any = dpmnl, target: str = "") -> Iterator[Result]:
    """Every check of a dpMNL sweep, from the cheapest on."""
    sweep = module.sweep

    def scale(state: dpmnl.State, data: isvm.Data, prior: dpmnl.Prior, rng: Generator) -> None:
        module.draw_scale(state, data, prior.weight_variance, rng)

    result = dpmnl_invariance(scale, LEARNED_NU, n_replicates=200, seed=seed)
    yield replace(result, name="invariance, the weights' scale", equation="dpmnl-stretch")
    result = dpmnl_invariance(sweep, LEARNED_NU, n_replicates=200, seed=seed)
    yield replace(result, equation="dpmnl-slice")
    # Newborn clusters take their η from the prior, which would dilute a bias in the others'.
    result = dpmnl_invariance(partial(sweep, reassign=False), FIXED_NU, n_replicates=600, seed=seed)
    yield replace(result, name="invariance, z fixed", equation="dpmnl-hamiltonian")
    result = dpmnl_enumeration(sweep, tiny_mixture("three classes"), n_sweeps=3000, seed=seed)
    yield replace(result, name="enumeration, three classes", equation="dpmnl-slice")
    # The diagonal family with a learned α, as by default, where only the moves change z.
    state, data, prior = tiny_mixture("diagonal")
    problem = state, data, replace(prior, nu=4, alpha=Gamma(2, 1.5))
    step = with_moves(sweep, module.split_and_merge, reassign=False)
    result = dpmnl_enumeration(step, problem, n_sweeps=2000, seed=seed)
    yield replace(result, name="enumeration, split-merge", equation="isvm-gate-ratio")


def _simulate(prior: dpmnl.Prior, rng: Generator) -> tuple[dpmnl.State, isvm.Data]:
    z = [0]
    for n in range(1, N_ROWS):
        neighbour = int(rng.random() * (n + ALPHA))
        z.append(z[neighbour] if neighbour < n else max(z) + 1)
    mu = np.array([prior.family.prior().draw(rng) for _ in range(max(z) + 1)])
    nu = float(np.sqrt(prior.weight_variance.draw(rng))) if prior.weight_variance else prior.nu
    eta = nu * rng.standard_normal((len(mu), 1, 1))
    state = dpmnl.State(np.array(z, dtype=np.intp), mu, eta, ALPHA, float(VARIANCE.draw(rng)), nu)
    return state, _simulate_data(state, rng)


def _scores(state: isvm.State) -> Floats:
    return state.eta[state.z, 0, 0] * BLANK.U[:, 0]


def _simulate_data(state: isvm.State, rng: Generator) -> isvm.Data:
    data = copy(BLANK)  # A new Data would renumber the labels when a class does not turn up.
    data.X = rng.normal(state.mu[state.z], np.sqrt(state.variance))
    data.labels = (rng.random(N_ROWS) < expit(_scores(state))).astype(np.intp)
    return data


def _summaries(state: dpmnl.State, data: isvm.Data) -> dict[str, float]:
    chances = expit((2 * data.labels - 1) * _scores(state))
    return {
        "clusters": len(state.mu),
        "largest cluster": state.sizes.max(),
        "variance": state.variance,
        "mu": state.mu.mean(),
        "log nu": np.log(state.nu),
        "eta misfit": np.mean(state.eta**2) / state.nu**2,
        "eta squared": np.mean(state.eta**2),
        "x misfit": np.mean((data.X - state.mu[state.z]) ** 2) / state.variance,
        "label misfit": -np.log(chances).mean(),
    }


def _rigged(**draws: Callable) -> Callable:
    """The mistake of getting these answers in place of the generator's draws."""
    rigged = type("Rigged", (Generator,), draws)
    return takes(rng=lambda rng: rigged(rng.bit_generator))


def _weighted_twice(right: Callable, state: isvm.State, *rest: Any) -> None:
    def weighted(softmax: Callable, log_weights: Floats, axis: int) -> Floats:
        seats = np.append(state.sizes, [state.alpha] * (len(log_weights.T) - len(state.mu)))
        return softmax(log_weights + np.log(seats), axis)

    calls("softmax", weighted)(right, state, *rest)


BUGS: dict[Any, dict[str, Callable]] = {
    ("dpmnl sweep", "draw_classifiers"): {
        "every Hamiltonian move is accepted": _rigged(standard_exponential=lambda *_: np.inf)
    },
    ("dpmnl sweep", "weight_variance"): {
        "the squared weights are not halved": takes(eta=lambda eta: np.sqrt(2) * eta)
    },
    ("dpmnl sweep", "log_stretch_ratio"): {
        "the stretch has no Jacobian": gives(lambda result, t: result - 2 * np.log(t))
    },
    ("dpmnl sweep", "draw_concentration"): {
        "α hears of one cluster too many": calls(
            "concentration", takes(n_clusters=lambda n_clusters: n_clusters + 1)
        )
    },
    ("dpmnl sweep", "split_and_merge"): {
        "the moves square the labels' factors": takes(prior=lambda prior: replace(prior, c=1.0))
    },
    ("dpmnl sweep", "draw_assignments"): {
        "a cluster's weight counts again after the slice": _weighted_twice,
        "the labels play no part in the assignments": calls(
            "log_probabilities", gives(lambda result: 0 * result)
        ),
        "one new cluster takes all that is left of the stick": _rigged(beta=lambda *_: 1),
    },
}

"""The checks of the class dictionaries: the score by the dense Gaussian, and the whole sweep."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import log_expit, logsumexp

from bayesdict.bpfa import conditionals, model, reference
from bayesdict.bpfa.sweep import sweep as installed_sweep
from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.threads import serial_blas
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.verify import check_invariance
from bayesdict.verify.battery import as_step
from bayesdict.verify.conditional import log_ratios
from bayesdict.verify.models import Model, Pair, positive, signed
from bayesdict.verify.planting import calls, gives, takes
from bayesdict.verify.result import Result, verdict


class Case(NamedTuple):
    """One class's dictionary, and rows to score."""

    X: Floats
    phi: Floats
    logit_pi: Floats
    lambda_s: float
    lambda_y: float
    n_unseen: int = 0  #: Each row lacks so many of its first features.

    def density(self, x: Floats, support: Flags) -> float:
        """ln p(x, A | c) of the features that were seen."""
        x, phi = x[self.n_unseen :], self.phi[:, self.n_unseen :]
        return model.log_density_with_support(x, support, phi, *self[2:5])

    def scored_by(self, class_score: Callable) -> tuple[Floats, Flags]:
        """The function's scores and supports."""
        directions = np.eye(self.n_unseen, self.X.shape[1])
        unseen = np.tile(directions, (len(self.X), 1, 1)) if self.n_unseen else None
        return class_score(*self[:5], unseen)


def bpfa_cases(seed: int = 0) -> Iterator[Case]:
    """Cases from one row, feature and atom up. No two gains tie, but by chance."""
    rng = np.random.default_rng(seed)
    for L, K, n_unseen in product((1, 2, 4), (1, 2, 5), (0, 1)):
        shape = min(K, 3), L + n_unseen
        logit_pi = (signed(rng, K) - np.arange(K) / 100).round(2)
        dictionary = signed(rng, K, shape[1]), logit_pi, positive(rng), positive(rng)
        yield Case(2 * signed(rng, *shape), *dictionary, n_unseen)


def _shared_precision(function: Callable, case: Case, rng: Generator) -> Pair:
    """Two classes of one size, whose shared λ_y is moved in the joint."""
    n_rows, n_features = case.X.shape
    prior = Prior(c=4, d=2.5, e=positive(rng), f=positive(rng))
    states, data = model.simulate((n_rows, n_rows), n_features, (2, 2), replace(prior, e=5), rng)
    residuals = [rows.Y - state.s @ state.phi for state, rows in zip(states, data, strict=True)]

    def joint(lambda_y: float) -> float:
        return model.log_joint([replace(each, lambda_y=lambda_y) for each in states], data, prior)

    return log_ratios(function(np.array(residuals), prior), joint, positive(rng, 3))


def _gain(function: Callable, case: Case, rng: Generator) -> Pair:
    """It is the change in the dense density when the last atom joins some of the others."""
    case = case._replace(n_unseen=0)
    x, phi, is_last = case.X[0], case.phi, np.arange(len(case.phi)) == len(case.phi) - 1
    support = (rng.random(len(phi)) < 0.5) & ~is_last
    covariance = phi[support].T @ phi[support] / case.lambda_s + np.eye(len(x)) / case.lambda_y
    solved = np.linalg.solve(covariance, phi[-1])
    got = function(case.logit_pi[-1], solved @ phi[-1], solved @ x, case.lambda_s)
    return got, case.density(x, support | is_last) - case.density(x, support)


def climb(case: Case, x: Floats) -> tuple[float, Flags]:
    """The greedy search, with the dense density of every support that it looks at."""
    support = np.zeros(len(case.phi), dtype=bool)
    while True:
        options = [support, *(support | np.eye(len(support), dtype=bool)[~support])]
        densities = [case.density(x, option) for option in options]
        if (best := int(np.argmax(densities))) == 0:
            return densities[0], support
        support = options[best]


def _score(function: Callable, case: Case, rng: Generator) -> Pair:
    expected = [np.hstack(climb(case, x)) for x in case.X]
    return np.column_stack(case.scored_by(function)), np.array(expected)


def by_enumeration(case: Case) -> Floats:
    """ln p(x, A | c) for each row and each of the 2^K supports."""
    supports = np.array(list(product((False, True), repeat=len(case.phi))))
    return np.array([[case.density(x, support) for support in supports] for x in case.X])


def check_bound(class_score: Callable, seed: int) -> Result:
    """No score may lie above ln p(x | c), which is the sum over all supports."""
    gaps = np.concatenate(
        [
            logsumexp(by_enumeration(case), axis=1) - case.scored_by(class_score)[0]
            for case in bpfa_cases(seed)
        ]
    )
    summary = f"{len(gaps)} scores are {gaps.min():.2g} to {gaps.max():.2g} below ln p(x | c)"
    return Result("lower bound", verdict(gaps.min() > -1e-9), summary, "bpfa-score")


# The classes differ in size, one has a gap, and λ_y's prior is wide, so that the data matter to it.
PRIOR = Prior(a=3, b=2, c=4, d=2.5, e=1.5, f=0.7, lambda_phi=1.3, max_lambda_y=6)
OBSERVED, N_REPLICATES = [np.array([[1, 1], [0, 1], [1, 1]]), None], 400


def simulate_bpfa(rng: Generator) -> tuple[tuple[State, ...], tuple[Data, ...]]:
    """A draw from the tiny problem, in tuples, which the kit reads faster than ragged lists."""
    states, data = model.simulate((3, 1), 2, (2, 2), PRIOR, rng, OBSERVED)
    return tuple(states), tuple(data)


def bpfa_summaries(states: Sequence[State], data: Sequence[Data]) -> dict[str, Any]:
    """JBDC's checks hold each class's sweep. These watch what ties the classes together."""
    summaries: dict[str, Any] = {}
    for c, (state, rows) in enumerate(zip(states, data, strict=True)):
        misfit = np.nansum((rows.with_nan - state.s @ state.phi) ** 2)
        summaries |= {f"lambda_y in class {c}": np.log(state.lambda_y), f"z {c}": state.z.sum()}
        summaries[f"misfit {c}"] = np.log(state.lambda_y * misfit)
    return summaries | {"phi phi": np.vdot(states[0].phi, states[1].phi)}


@serial_blas()
def check_sweep(sweep: Callable, n_replicates: int, seed: int) -> Result:
    """The test of ``check_sampler``, at a fixed and smaller effort."""
    result = check_invariance(
        simulate_bpfa,
        as_step(sweep, PRIOR),
        bpfa_summaries,
        None,
        n_replicates,
        n_steps=1,
        seed=seed,
    )
    return replace(result, name="invariance, class dictionaries", equation="bpfa-scan")


def check_installed(seed: int) -> Iterator[Result]:
    """The bound, and the sweep."""
    yield check_bound(conditionals.class_score, seed)
    yield check_sweep(installed_sweep, N_REPLICATES, seed)


def _without_the_unused_atoms(right: Callable, *arguments: Any) -> tuple[Floats, Flags]:
    scores, supports = right(*arguments)
    return scores - np.sum(log_expit(-arguments[2])), supports


def _each_class_alone(right: Callable, states: Any, data: Any, prior: Prior, noise: Any) -> None:
    for c, (state, rows) in enumerate(zip(states, data, strict=True)):
        right([state], [rows], prior, noise._replace(chain=c))


def _last_class_alone(right: Callable, states: Any, data: Any, *rest: Any) -> None:
    right(states[-1:], data[-1:], *rest)
    for state in states:
        state.lambda_y = states[-1].lambda_y


BUGS: dict[Any, dict[str, Callable]] = {
    "shared_data_precision": {
        "only the first class's residuals count": takes(residuals=lambda residuals: residuals[:1])
    },
    "atom_gain": {
        "the determinant's share of the gain is left out": gives(
            lambda result, S, lambda_s: result + np.log1p(S / lambda_s) / 2
        ),
        "the gain has ln π, and forgets the ln(1 − π) that it replaces": takes(
            logit_pi=lambda logit_pi: log_expit(logit_pi)
        ),
    },
    "class_score": {
        "the score leaves out Σ ln(1 − π)": _without_the_unused_atoms,
        "the score reads a row's gaps as if they were values": takes(unseen=lambda: None),
    },
    ("class sweeps", "_draw_lambda_y"): {
        "the shared λ_y is drawn from the last class's residuals alone": _last_class_alone,
        "each class keeps a λ_y of its own": _each_class_alone,
    },
    ("class sweeps", "sweep"): {
        "every class is swept with the same random numbers": calls(
            "class_noises", gives(lambda result: result[:1] * len(result))
        )
    },
}
MODELS = {
    "beta-process": Model(
        reference,
        check_installed,
        lambda seed, module, target: (check_sweep(module.sweep, n, seed) for n in (200, 800, 3200)),
        BUGS,
        conditionals,
        {"shared_data_precision": _shared_precision, "atom_gain": _gain, "class_score": _score},
        bpfa_cases,
        outputs={"class_score": ("scores", "supports")},
    )
}

"""Where a chain begins, and the default prior. These are this project's choices."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve
from scipy.sparse import csr_array, eye_array

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_memory
from bayesdict.core.distributions import Normal
from bayesdict.core.noise import row_chunks
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.jbdc.model import Data, Prior, State

ATOMS_PER_STARTING_CODE = 3


def default_n_atoms(n_rows: int) -> int:
    """K = min(⌈1.25 N⌉, 1024)."""
    return min(math.ceil(1.25 * n_rows), 1024)


def default_n_draws(n_rows: int) -> int:
    """Eight, or as few as two: each draw holds a code for every row."""
    return min(max(160_000 // n_rows, 2), 8)


def resolve_prior(prior: Prior | Mapping[str, float] | None, data: Data) -> Prior:
    """A Prior as it is; otherwise the default for these data, with any named numbers replaced."""
    if isinstance(prior, Prior):
        return prior
    changes = {} if prior is None else prior
    names = [field.name for field in fields(Prior)]
    if not isinstance(changes, Mapping) or not set(changes) <= set(names):
        raise ValueError(
            f"prior must be a Prior, or a dict with keys among {', '.join(names)}; got {prior!r}."
        )
    a = b = data.class_sizes.min() / 4
    default = Prior(a, b, 1, 1, 1e-6, 1e-6, lambda_phi=data.Y.shape[1], lambda_psi=data.n_classes)
    return replace(default, **changes)


def check_state_fits(data: Data, n_atoms: int, n_chains: int = 1, n_draws: int = 0) -> None:
    """Raise MemoryError before allocating chains that the machine cannot hold."""
    (N, L), C, K = data.Y.shape, data.n_classes, n_atoms
    state = 17 * N * K + 8 * K * (L + 2 * C)
    scratch = 8 * K * (2 * K + L + 5 * C)
    check_memory(
        n_chains * (state + scratch + n_draws * 8 * K * (L + C)),
        f"The state for {N:,} rows and {K:,} atoms",
        "Use fewer atoms (n_atoms), chains or rows.",
    )


def initial_state(
    data: Data, n_atoms: int, prior: Prior, rng: Generator, atoms: Floats | None = None
) -> State:
    """A state that already explains the data, with every inactive weight at 0.

    A draw from a vague prior would be useless as a start, so the atoms are training rows, unless
    the caller supplies them.
    """
    (N, L), C, K = data.Y.shape, data.n_classes, n_atoms
    if atoms is None and K >= N:
        spare = Normal(np.zeros((K - N, L)), prior.lambda_phi).draw(rng)
        phi, codes, precision = np.vstack([data.Y, spare]), eye_array(N, K, format="csr"), 1e6
    else:
        phi = data.Y[_rows_class_by_class(data.labels, rng)[:K]] if atoms is None else atoms.copy()
        codes, precision = orthogonal_matching_pursuit(data.Y, phi, ATOMS_PER_STARTING_CODE), 1e3
    s = codes.toarray()
    mean_squared_length = np.vdot(data.Y, data.Y) / N
    return State(
        phi=phi,
        psi=ridge_classifier(codes, data.H, prior.lambda_psi / precision),
        z=s != 0,
        s=s,
        t=s.copy(),
        logit_pi=np.zeros((C, K)),
        lambda_s=np.ones(C),
        lambda_t=np.ones(C),
        lambda_y=float(precision / (mean_squared_length if mean_squared_length > 1e-90 else 1)),
        lambda_h=precision,
    )


def ridge_classifier(codes: csr_array, H: Floats, penalty: float) -> Floats:
    """The Ψ that best maps the codes to ``H`` under a ridge penalty: :eq:`jbdc-refit`."""
    gram = (codes.T @ codes).toarray()
    # The floor keeps the system solvable when the penalty is lost in rounding.
    gram[np.diag_indices_from(gram)] += max(penalty, 1e-12 * gram.trace())
    return np.ascontiguousarray(solve(gram, codes.T @ H, assume_a="pos"))


def reset_inactive_weights(state: State, labels: Integers, scheme: str, rng: Generator) -> None:
    """Give the inactive weights what ``scheme`` expects: a draw from their prior, or 0.

    In the printed scheme a weight of 0 costs nothing to switch on, so half of z would.
    """
    for chunk in row_chunks(len(labels)):
        rows = slice(chunk.start, chunk.stop)
        for weights, precisions in (state.s[rows], state.lambda_s), (state.t[rows], state.lambda_t):
            fresh = np.zeros(weights.shape)
            if scheme == "printed":
                fresh = Normal(fresh, precisions[labels[rows], None]).draw(rng)
            np.copyto(weights, fresh, where=~state.z[rows])


def _rows_class_by_class(labels: Integers, rng: Generator) -> Integers:
    """All the rows in a random order that takes one from each class in turn."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    rank_in_class = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(rank_in_class, kind="stable")]

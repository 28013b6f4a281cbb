"""Where a chain begins, and the default prior. These are this project's choices."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve
from scipy.sparse import csr_array, eye_array
from sklearn.utils.extmath import randomized_svd

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_memory
from bayesdict.core.distributions import Normal
from bayesdict.core.noise import row_chunks
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.jbdc.model import Data, Prior, State

ATOMS_PER_STARTING_CODE = 3


def default_n_atoms(data: Data) -> int:
    """K = min(⌈1.25 N⌉, 1024) with the label channel, and otherwise at most 128."""
    return min(math.ceil(1.25 * len(data.Y)), 1024 if data.label_channel else 128)


def is_unlabelled(data: Data) -> bool:
    """Whether there is only a dictionary to learn."""
    return data.n_classes == 1 and not data.label_channel


def expects_dense_codes(prior: Prior, n_atoms: int) -> bool:
    """Whether the prior has a row use a quarter of the atoms or more."""
    return prior.a >= prior.b * (n_atoms - 1) / 3


def default_n_draws(n_rows: int) -> int:
    """Eight, or as few as two: each draw holds a code for every row."""
    return min(max(160_000 // n_rows, 2), 8)


def resolve_prior(prior: Prior | Mapping[str, float] | None, data: Data, n_atoms: int) -> Prior:
    """A Prior as it is; otherwise the default for these data, with any named numbers replaced."""
    if isinstance(prior, Prior):
        return prior
    changes = {} if prior is None else prior
    names = [field.name for field in fields(Prior)]
    if not isinstance(changes, Mapping) or not set(changes) <= set(names):
        raise ValueError(
            f"prior must be a Prior, or a dict with keys among {', '.join(names)}; got {prior!r}."
        )
    default = sparse_prior(data)
    if data.label_channel:  # Even with gaps: under dense codes t would forget s at once.
        default = replace(default, a=data.class_sizes.min() / 4, b=data.class_sizes.min() / 4)
    elif data.observed is not None:
        default = replace(default, a=n_atoms, b=1, max_lambda_y=10 * data.Y.shape[1])
    return replace(default, **changes)


def sparse_prior(data: Data) -> Prior:
    """The default for complete rows with no labels: few atoms, each used by few rows."""
    N, L = data.Y.shape
    return Prior(1, max(N / 8, 1), 1, 1, 1e-6, 1e-6, lambda_phi=L, lambda_psi=data.n_classes)


def check_state_fits(data: Data, n_atoms: int, n_chains: int = 1, n_draws: int = 0) -> None:
    """Raise MemoryError before allocating chains that the machine cannot hold."""
    (N, L), C, K = data.Y.shape, data.n_classes, n_atoms
    state = (
        17 * N * K + (8 * N * (L + 2 * K) if data.observed is not None else 0) + 8 * K * (L + 2 * C)
    )
    scratch = 8 * K * (2 * K + L + 5 * C)
    check_memory(
        n_chains
        * (state + scratch + n_draws * 8 * K * (L + C + (0 if data.observed is None else N))),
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
    N, K = len(data.Y), n_atoms
    cells = data.Y.size / max(data.n_observed, 1)
    squared_length = np.vdot(data.Y, data.Y) * cells / N
    squared_length = squared_length if squared_length > 1e-90 else 1
    is_low_rank = data.observed is not None and expects_dense_codes(prior, K)
    if atoms is None and is_low_rank:
        phi, codes = _principal_axes(data, K, prior, rng)
    elif atoms is None and K >= N and data.label_channel:
        phi, codes = (
            _with_spares(_filled_by_class(data), K, prior, rng),
            eye_array(N, K, format="csr"),
        )
    else:
        if atoms is None:
            atoms = _filled_by_class(data)[_rows_class_by_class(data.labels, rng)[:K]]
        phi = _with_spares(atoms, K, prior, rng)
        codes = orthogonal_matching_pursuit(data.with_nan, phi, ATOMS_PER_STARTING_CODE)
    # Elsewhere the chain must be free to move, so it starts with much noise.
    precision = 10 * data.Y.shape[1]
    if data.label_channel:
        precision = 1e6 if atoms is None else 1e3
    lambda_y = min(precision / squared_length, prior.max_lambda_y or math.inf)
    state = state_with(phi, codes, data.n_classes, lambda_y)
    if data.label_channel:
        state.psi = ridge_classifier(codes, data.H, prior.lambda_psi / precision)
        state.t, state.lambda_h = state.s.copy(), float(precision)
    return state


def state_with(phi: Floats, codes: csr_array, n_classes: int, lambda_y: float) -> State:
    """A state with these atoms and codes, π = ½, λ_s = 1 and no label channel."""
    s = codes.toarray()
    return State(
        phi=phi,
        psi=np.zeros((len(phi), 0)),
        z=s != 0,
        s=s,
        t=np.zeros(s.shape),
        logit_pi=np.zeros((n_classes, len(phi))),
        lambda_s=np.ones(n_classes),
        lambda_t=np.ones(n_classes),
        lambda_y=float(lambda_y),
        lambda_h=1.0,
    )


def _with_spares(atoms: Floats, n_atoms: int, prior: Prior, rng: Generator) -> Floats:
    spares = Normal(np.zeros((n_atoms - len(atoms), atoms.shape[1])), prior.lambda_phi).draw(rng)
    return np.ascontiguousarray(np.vstack([atoms, spares]))


def _filled_by_class(data: Data) -> Floats:
    """The rows, with the mean of their class in each gap."""
    if data.observed is None:
        return data.Y
    means = data.one_hot.T @ data.Y / (data.one_hot.T @ data.observed).clip(1)
    return np.where(data.observed, data.Y, means[data.labels])


def _principal_axes(
    data: Data, n_atoms: int, prior: Prior, rng: Generator
) -> tuple[Floats, csr_array]:
    """The leading singular vectors of the rows with 0 in their gaps, and the rows' coordinates."""
    rank, seed = min(n_atoms, *data.Y.shape), int(rng.integers(2**32))
    axes = randomized_svd(data.Y, rank, n_iter=2, random_state=seed)[2]
    codes = csr_array(data.Y @ axes.T)
    codes.resize(len(data.Y), n_atoms)
    return _with_spares(axes, n_atoms, prior, rng), codes


def ridge_classifier(codes: csr_array, H: Floats, penalty: float) -> Floats:
    """The Ψ that best maps the codes to ``H`` under a ridge penalty: :eq:`jbdc-refit`."""
    gram = (codes.T @ codes).toarray()
    # The floor keeps the system solvable when the penalty is lost in rounding.
    gram[np.diag_indices_from(gram)] += max(penalty, 1e-12 * gram.trace())
    return np.ascontiguousarray(solve(gram, codes.T @ H, assume_a="pos"))


def reset_inactive_weights(state: State, data: Data, scheme: str, rng: Generator) -> None:
    """Give the inactive weights what ``scheme`` expects: a draw from their prior, or 0.

    In the printed scheme a weight of 0 costs nothing to switch on, so half of z would.
    """
    labels, halves = data.labels, [(state.s, state.lambda_s), (state.t, state.lambda_t)]
    for chunk in row_chunks(len(labels)):
        rows = slice(chunk.start, chunk.stop)
        for weights, precisions in halves[: 1 + data.label_channel]:
            fresh = np.zeros(weights[rows].shape)
            if scheme == "printed":
                fresh = Normal(fresh, precisions[labels[rows], None]).draw(rng)
            np.copyto(weights[rows], fresh, where=~state.z[rows])


def _rows_class_by_class(labels: Integers, rng: Generator) -> Integers:
    """All the rows in a random order that takes one from each class in turn."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    rank_in_class = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(rank_in_class, kind="stable")]

"""Where a chain begins. A draw from a vague prior would be useless, so a start fits the data."""

import math

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve
from scipy.sparse import csr_array, eye_array

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_memory
from bayesdict.core.distributions import Normal
from bayesdict.core.noise import Noise, row_chunks
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.core.threads import serial_blas
from bayesdict.jbdc.defaults import expects_dense_codes, negligible_variance
from bayesdict.jbdc.model import INACTIVE_WEIGHTS, START, Data, Prior, State

ATOMS_PER_STARTING_CODE = 3


def choose_start(data: Data, n_atoms: int, prior: Prior) -> tuple[str, str]:
    """The kind of first dictionary when the caller supplies none, and the reason for it."""
    if data.observed is not None and expects_dense_codes(prior, n_atoms):
        return "principal axes", "with gaps and dense codes, a low-rank fit is a good first fill"
    if data.label_channel and n_atoms >= len(data.Y):
        return "an atom for each row", "there are atoms enough to explain every row exactly"
    return "random rows", "atoms that are rows explain the data from the first sweep"


def check_state_fits(data: Data, n_atoms: int, n_chains: int = 1, n_draws: int = 0) -> None:
    """Raise MemoryError before allocating chains that the machine cannot hold."""
    N, L = data.Y.shape
    C = data.n_classes
    K = n_atoms
    state = 17 * N * K + 8 * K * (L + 2 * C)  # A byte for z, and eight each for s and t.
    scratch = 8 * K * (2 * K + L + 5 * C)
    draw = 8 * K * (L + C)
    if data.observed is not None:
        scratch += 8 * N * (L + 2 * K)
        draw += 8 * K * N
    check_memory(
        n_chains * (state + scratch + n_draws * draw),
        f"The state for {N:,} rows and {K:,} atoms",
        "Use fewer atoms (n_atoms), chains, kept draws or rows.",
    )


def start_state(
    data: Data,
    n_atoms: int,
    prior: Prior,
    scheme: str,
    noise: Noise,
    atoms: Floats | None = None,
    backend: str = "cython",
) -> State:
    """The first state of the chain that ``noise`` names, before any warm-up."""
    kind = choose_start(data, n_atoms, prior)[0] if atoms is None else "given atoms"
    with serial_blas():
        rng = noise.stream(START)
        state = _first_state(kind, data, n_atoms, prior, rng, atoms, backend)
    reset_inactive_weights(state, data, scheme, noise.stream(INACTIVE_WEIGHTS))
    return state


def _first_state(
    kind: str, data: Data, K: int, prior: Prior, rng: Generator, atoms: Floats | None, backend: str
) -> State:
    """A state that already explains the data, with every inactive weight at 0."""
    N = len(data.Y)
    cells_per_observed = data.Y.size / max(data.n_observed, 1)
    squared_length = float(np.vdot(data.Y, data.Y)) * cells_per_observed / N
    if squared_length <= 1e-90:
        squared_length = 1
    if kind == "principal axes":
        phi, codes = _principal_axes(data, K, prior, rng)
    elif kind == "an atom for each row":
        phi = _with_spares(_filled_by_class(data), K, prior, rng)
        codes = eye_array(N, K, format="csr")
    else:
        if atoms is None:
            chosen = _rows_class_by_class(data.labels, rng)[:K]
            atoms = _filled_by_class(data)[chosen]
        phi = _with_spares(atoms, K, prior, rng)
        codes = orthogonal_matching_pursuit(
            data.with_nan, phi, ATOMS_PER_STARTING_CODE, backend=backend
        )
    # Elsewhere the chain must be free to move, so it starts with much noise.
    precision = 10.0 * data.Y.shape[1]
    if data.label_channel:
        precision = 1 / negligible_variance(data.Y) if atoms is None else 1e3
    lambda_y = min(precision / squared_length, prior.max_lambda_y or math.inf)
    state = state_with(phi, codes, data.n_classes, lambda_y)
    if data.label_channel:
        state.psi = ridge_classifier(codes, data.H, prior.lambda_psi / precision)
        state.t = state.s.copy()
        state.lambda_h = min(precision, prior.max_lambda_h or math.inf)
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
    counts = data.one_hot.T @ data.observed
    means = data.one_hot.T @ data.Y / counts.clip(1)
    return np.where(data.observed, data.Y, means[data.labels])


def _principal_axes(
    data: Data, n_atoms: int, prior: Prior, rng: Generator
) -> tuple[Floats, csr_array]:
    """The leading singular vectors of the rows with 0 in their gaps, and the rows' coordinates."""
    axes = _randomized_svd(data.Y, min(n_atoms, *data.Y.shape), rng)
    codes = csr_array(data.Y @ axes.T)
    codes.resize(len(data.Y), n_atoms)
    return _with_spares(axes, n_atoms, prior, rng), codes


def _randomized_svd(Y: Floats, rank: int, rng: Generator) -> Floats:
    """The leading right singular vectors, as rows, by subspace iteration from a random sketch."""
    sketch = rng.standard_normal((Y.shape[1], rank + 10))  # The spare columns sharpen the rest.
    for _ in range(3):
        basis = np.linalg.qr(Y @ sketch).Q
        sketch = Y.T @ basis
    return np.linalg.svd(sketch.T, full_matrices=False).Vh[:rank]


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
    channels = [(state.s, state.lambda_s)]
    if data.label_channel:
        channels.append((state.t, state.lambda_t))
    for chunk in row_chunks(len(data.Y)):
        rows = slice(chunk.start, chunk.stop)
        for weights, precisions in channels:
            fresh = np.zeros(weights[rows].shape)
            if scheme == "printed":
                fresh = Normal(fresh, precisions[data.labels[rows], None]).draw(rng)
            np.copyto(weights[rows], fresh, where=~state.z[rows])


def _rows_class_by_class(labels: Integers, rng: Generator) -> Integers:
    """All the rows in a random order that takes one from each class in turn."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    rank_in_class = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(rank_in_class, kind="stable")]

"""Running JBDC's sampler: `sample` for people, `JBDCChain` for the estimator."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.build import runs_compiled, steps_of
from bayesdict.core.chain import Chain
from bayesdict.core.checks import check_choice, check_count
from bayesdict.core.custom_conditionals import reference_with
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.jbdc import reference
from bayesdict.jbdc.defaults import default_n_atoms, resolve_prior
from bayesdict.jbdc.model import INACTIVE_WEIGHTS, SCHEMES, Data, Prior, State, check_n_atoms
from bayesdict.jbdc.start import check_state_fits, reset_inactive_weights, start_state
from bayesdict.jbdc.trace import TraceEntry, sums_of, traced
from bayesdict.jbdc.warm_up import choose_warm_up, warm_up_pass


class Draw(NamedTuple):
    """What prediction needs from one state, without the atoms that no row uses."""

    phi: Floats
    psi: Floats
    codes: csr_array  #: z s
    lambda_y: float


def _active_weights(state: State) -> tuple[Floats, Integers, Integers]:
    """The nonzero z s, their atoms, and where each row's end: the parts of a CSR array."""
    entries = np.flatnonzero(state.z)
    row_starts = np.arange(len(state.z) + 1) * state.n_atoms
    weights = state.s.take(entries)
    row_ends = np.searchsorted(entries, row_starts)
    entries -= np.repeat(row_starts[:-1], np.diff(row_ends))
    return weights, entries, row_ends


def _as_csr(weights: Floats, atoms: Integers, row_ends: Integers, n_atoms: int) -> csr_array:
    index = np.int32 if len(weights) < 2**31 else np.int64
    parts = weights, atoms.astype(index, copy=False), row_ends.astype(index)
    return csr_array(parts, shape=(len(row_ends) - 1, n_atoms))


def sparse_codes(state: State) -> csr_array:
    """A copy of z s."""
    return _as_csr(*_active_weights(state), state.n_atoms)


def prune(state: State) -> Draw:
    """Copy out the atoms in use. The chain keeps them all, since K is part of the model."""
    weights, atoms, row_ends = _active_weights(state)
    used = np.bincount(atoms, minlength=state.n_atoms) > 0
    if not used.all():
        atoms = (np.cumsum(used) - 1).take(atoms)
    codes = _as_csr(weights, atoms, row_ends, int(used.sum()))
    return Draw(state.phi[used], state.psi[used], codes, state.lambda_y)


@cache
def _modules_for(backend: str) -> tuple[ModuleType, ModuleType]:
    """The homes of this backend's ``sweep`` and ``traced``."""
    trace = "_kernel.trace" if runs_compiled(backend) else "trace"
    return steps_of("jbdc.sweep", backend), import_module(f"bayesdict.jbdc.{trace}")


class JBDCChain(Chain[Draw]):
    """A state with its data, prior, trace and kept draws. Sweep 0 is the end of its warm-up."""

    def __init__(
        self,
        state: State,
        data: Data,
        prior: Prior,
        scheme: str,
        noise: Noise,
        n_draws: int,
        n_passes: int = 0,
    ) -> None:
        super().__init__(noise, n_draws)
        self.state = state
        self.data = data
        self.prior = prior
        self.scheme = scheme
        self.backend = "cython"
        self.first_z = np.flatnonzero(state.z)  # To tell a chain that has not left its start.
        self.n_passes = n_passes
        self.passes_left = n_passes
        self._record_sweep_0()

    def step(self, n_threads: int = 1) -> None:
        """Run and record one sweep, or while any are left, one pass of the warm-up."""
        if not self.passes_left:
            return super().step(n_threads)
        number = self.n_passes - self.passes_left + 1
        given = self.state, self.data, self.prior, self.noise, self.scheme
        warm_up_pass(*given, number, self.n_passes, self.backend, n_threads)
        self.passes_left -= 1
        if not self.passes_left:
            self._record_sweep_0()

    def _record_sweep_0(self) -> None:
        self.trace = {}
        self._record(traced(self.state, self.data, self.prior, sums_of(self.state, self.data)))

    def memory_of_start(self) -> float:
        """The share of the start's active z that are still on, beyond what chance would give."""
        if len(self.first_z) == 0:
            return 0.0
        z = self.state.z
        chance = z.mean(axis=0)[self.first_z % z.shape[1]]
        return float(np.mean(z.flat[self.first_z] - chance))

    def switch_to(self, scheme: str, backend: str) -> None:
        """Go on with this scheme and backend. The posterior is the same for all."""
        if scheme != self.scheme:
            rng = self.noise.stream(INACTIVE_WEIGHTS)
            reset_inactive_weights(self.state, self.data, scheme, rng)
        self.scheme = scheme
        self.backend = backend

    def _sweep(self, noise: Noise, n_threads: int) -> TraceEntry:
        steps, trace = _modules_for(self.backend)
        sums = steps.sweep(self.state, self.data, self.prior, noise, self.scheme, n_threads)
        return trace.traced(self.state, self.data, self.prior, sums)

    def _draw(self) -> Draw:
        return prune(self.state)


def sample(
    Y: ArrayLike,
    labels: ArrayLike | None = None,
    n_atoms: int | None = None,
    prior: Prior | Mapping[str, float] | None = None,
    n_sweeps: int = 100,
    scheme: str = "printed",
    backend: str = "cython",
    seed: int | Generator | RandomState | None = None,
    *,
    start: State | None = None,
    n_threads: int | None = None,
    label_channel: bool = True,
    conditionals: Mapping[str, Callable] | None = None,
) -> Iterator[State]:
    """Run the Gibbs sampler of :eq:`jbdc-scan`, and yield a copy of the state after each sweep.

    ``Y``, ``labels`` and ``label_channel`` are used as :class:`Data` takes them, with no scaling.
    The chain begins at a copy of ``start`` if that is given, with its inactive weights drawn
    afresh. Otherwise it begins as the estimators' chains do, after any :doc:`/jbdc/warm-up`.
    ``conditionals`` maps names in :mod:`bayesdict.jbdc.reference` to your own functions, which the
    reference backend then calls in their place from sweep 1. The other arguments are those of
    :class:`~bayesdict.JBDCClassifier`, whose default prior suits rows of about unit length.
    """
    check_choice("scheme", scheme, SCHEMES)
    steps = steps_of("jbdc.sweep", backend)
    check_count("n_sweeps", n_sweeps, 0)
    data = Data(Y, labels, label_channel=label_channel)
    noise = Noise(as_seed(seed, "seed"))
    n_threads = thread_count(n_threads)
    if conditionals is not None:
        steps = reference_with(reference, conditionals)
        if backend != "reference":
            raise ValueError(
                'Your own conditionals run in the plain sweep: pass backend="reference".'
            )
    if start is None:
        n_atoms = check_n_atoms(default_n_atoms(data) if n_atoms is None else n_atoms)
        prior = resolve_prior(prior, data, n_atoms)
        check_state_fits(data, n_atoms, n_chains=2)
        state = start_state(data, n_atoms, prior, scheme, noise, backend=backend)
        n_passes, _ = choose_warm_up(data, n_atoms, prior)
        with serial_blas():
            for number in range(1, n_passes + 1):
                warm_up_pass(
                    state, data, prior, noise, scheme, number, n_passes, backend, n_threads
                )
    else:
        state = _checked_copy(start, data, n_atoms)
        prior = resolve_prior(prior, data, state.n_atoms)
        reset_inactive_weights(state, data, scheme, noise.stream(INACTIVE_WEIGHTS))

    # An inner generator, so that bad arguments raise at the call and not at the first draw.
    def states() -> Iterator[State]:
        for number in range(1, n_sweeps + 1):
            steps.sweep(state, data, prior, noise._replace(sweep=number), scheme, n_threads)
            yield state.copy()

    return states()


def _checked_copy(start: State, data: Data, n_atoms: int | None) -> State:
    if not isinstance(start, State):
        raise ValueError(f"start must be a State; got {type(start).__name__}.")
    if n_atoms not in (None, start.n_atoms):
        raise ValueError(f"n_atoms is {n_atoms}, but start has {start.n_atoms} atoms.")
    state = start.copy()
    state.check(data)
    for field in fields(state):
        value = getattr(state, field.name)
        if not np.isfinite(value).all():
            raise ValueError(f"start.{field.name} must be finite.")
        if field.name.startswith("lambda") and np.min(value) <= 0:
            raise ValueError(f"start.{field.name} is a precision, and must be positive.")
    return state

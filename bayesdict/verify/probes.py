"""What a step reads, found by running it twice from the same draw with the same random numbers."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import permutations

import numpy as np

from bayesdict.verify.fields import Fields, next_state, parts_of
from bayesdict.verify.joint import Joint, State, Step
from bayesdict.verify.sampling import seeded

N_PROBES = 24
# A discrete draw, or a rejection, can hide a dependence from a few probes.
N_TO_CONFIRM = 200
# A probe's exact draw, and each of the steps that follow it, have seeds of their own.
EARLIER, LATER, OTHER = 1000, 2000, 3000


def _state_after(joint: Joint, probe: int, steps: Sequence[tuple[Step, int]] = ()) -> State:
    """One exact draw, after these steps on these random numbers."""
    with seeded(probe) as rng:
        state, data = joint.draw(rng)
    for step, numbers in steps:
        with seeded(numbers + probe) as rng:
            state = next_state(state, step(state, data, rng))
    return state


def _fields_after(joint: Joint, probe: int, *steps: tuple[Step, int]) -> Fields:
    return joint.fields(_state_after(joint, probe, steps))


def _differences(a: Fields, b: Fields) -> set[str]:
    """The fields that differ by more than rounding."""
    alike = {name for name in a.keys() & b.keys() if a[name].shape == b[name].shape}
    equal = {name for name in alike if np.allclose(a[name], b[name], 1e-9, 0, equal_nan=True)}
    return (a.keys() | b.keys()) - equal


def reads(step: Step, earlier: Step, joint: Joint, n_probes: int = N_PROBES) -> bool:
    """Whether the step's draw changes when the earlier one is made first."""
    for probe in range(n_probes):
        start = _fields_after(joint, probe)
        between = _fields_after(joint, probe, (earlier, EARLIER))
        alone = _fields_after(joint, probe, (step, LATER))
        both = _fields_after(joint, probe, (earlier, EARLIER), (step, LATER))
        if _differences(alone, both) - _differences(start, between):
            return True
    return False


def integrated_out(steps: Mapping[str, Step], joint: Joint) -> dict[str, list[str]]:
    """For each step, the others whose draws it seems to integrate out.

    Dependence is mutual. So if b's conditional reads a, and a's does not read b, then a's is no
    full conditional. That proves nothing, but says where to look.
    """
    found: dict[str, list[str]] = {name: [] for name in steps}
    for a, b in permutations(steps, 2):
        with suppress(Exception):  # The trials report a step that crashes.
            b_reads_a = reads(steps[b], steps[a], joint)
            if b_reads_a and not reads(steps[a], steps[b], joint, N_TO_CONFIRM):
                found[a].append(b)
    return found


def has_no_randomness(step: Step, joint: Joint) -> bool:
    """Whether the step often moves, and always to the same place whatever its random numbers."""
    n_moves = 0
    for probe in range(N_PROBES):
        start = _state_after(joint, probe)
        end = _state_after(joint, probe, [(step, LATER)])
        if _differences(joint.fields(end), _fields_after(joint, probe, (step, OTHER))):
            return False
        if _unwatched(start, joint) != _unwatched(end, joint):
            return False  # The state carries a generator or a key, and the step has used it.
        n_moves += bool(_differences(joint.fields(start), joint.fields(end)))
    return n_moves > N_PROBES / 3


def _unwatched(state: State, joint: Joint) -> list[bytes]:
    """The parts of a state in which no number is read, as bytes."""
    watched = {name.partition(".")[0] for name in joint.fields(state)}
    found = []
    for name, part in parts_of(state).items():
        if name not in watched:
            with suppress(Exception):  # What cannot be pickled, such as a function, is no key.
                found.append(pickle.dumps(part))
    return found

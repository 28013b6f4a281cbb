"""A step built from a log joint alone. It keeps the draws of ``simulate`` only if the two agree."""

import numpy as np
from numpy.random import Generator

from bayesdict.core.arrays import Floats
from bayesdict.verify.fields import NUMBERS, parts_of
from bayesdict.verify.joint import N_EXACT, Data, Joint, LogJoint, State, Step
from bayesdict.verify.states import replaced, value_of

N_KNOTS = 33
MOST_ENTRIES = 100
PROPOSALS_PER_FIELD = 3


class Walk:
    """Proposals for one field's entries, within the range of its exact draws.

    So they need no scale, and never leave a support that the log joint takes for granted.
    """

    def __init__(self, exact: np.ndarray) -> None:
        self.is_discrete = bool(np.all(exact % 1 == 0))
        if self.is_discrete:
            self.knots = np.unique(exact)
        else:
            self.knots = np.quantile(exact, np.linspace(0, 1, N_KNOTS))

    def propose(self, value: float, rng: Generator) -> tuple[float, float]:
        """A new value, and the log of the Hastings ratio. A real number walks on its rank."""
        if self.is_discrete:
            return (rng.choice(self.knots) if value in self.knots else value), 0.0
        ranks = np.arange(N_KNOTS)
        rank = np.interp(value, self.knots, ranks, left=np.nan, right=np.nan)
        new_rank = rank + rng.normal() * N_KNOTS * 10 ** rng.uniform(-1.5, -0.3)
        if not (0 < new_rank < ranks[-1] and rank < ranks[-1]):
            return value, 0.0
        widths = np.diff(self.knots)
        log_ratio = np.log(widths[int(new_rank)] / widths[int(rank)])
        return float(np.interp(new_rank, ranks, self.knots)), float(log_ratio)


def _is_free(exact: Floats) -> bool:
    """Whether each entry can move alone: not in shares, a symmetric matrix, or a spike and slab."""
    table = exact.reshape(len(exact), -1)
    if table.shape[1] > MOST_ENTRIES or not np.isfinite(table).all():
        return False
    has_spike = np.any(table % 1 != 0) and len(np.unique(table)) < table.size
    return not has_spike and np.linalg.matrix_rank(table - table.mean(axis=0)) == table.shape[1]


def _walks(joint: Joint, log_joint: LogJoint, rng: Generator) -> dict[str, Walk]:
    """One for each free field that the log joint reads."""
    draws = [joint.draw(rng) for _ in range(N_EXACT)]
    walks = {}
    for name, part in parts_of(draws[0][0]).items():
        if name in joint.ignore or name in joint.layout.unordered:
            continue
        if not isinstance(part, (*NUMBERS, np.ndarray)):
            continue
        values = [value_of(state, name) for state, _ in draws]
        if len({each.shape for each in values}) > 1 or values[0].dtype.kind not in "biuf":
            continue
        exact = np.array(values)
        is_read = any(
            log_joint(replaced(state, name, (), other), data) != log_joint(state, data)
            for (state, data), other in zip(draws[:20], values[20:], strict=False)
        )
        if _is_free(exact.astype(float)) and is_read:
            walks[name] = Walk(exact)
    return walks


def metropolis_on(log_joint: LogJoint, joint: Joint, rng: Generator) -> Step | None:
    """Metropolis updates of single entries; None if no field of the state allows them."""
    try:
        walks = _walks(joint, log_joint, rng)
    except Exception:  # The fields are tied in some way that a change of one alone breaks.
        return None

    def step(state: State, data: Data, rng: Generator) -> State:
        log_density = log_joint(state, data)
        for name in [*walks] * PROPOSALS_PER_FIELD:
            array = value_of(state, name)
            index = np.unravel_index(rng.integers(array.size), array.shape)
            value, log_hastings = walks[name].propose(array[index], rng)
            proposal = replaced(state, name, index, value)
            log_proposed = log_joint(proposal, data)
            if np.log(rng.random()) < log_proposed - log_density + log_hastings:
                state, log_density = proposal, log_proposed
        return state

    return step if walks else None

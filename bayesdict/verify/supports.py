"""The values at which to compare a conditional with the joint, for each kind of variable.

Densities are often written with no thought for values outside their support, and are finite there.
So a value that neither the case nor the conditional's draws vouch for is used only if one of the
two densities falls away beyond it, as a density does and a bare formula need not.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

# It gives −∞ for an impossible value.
LogDensity = Callable[[Any], float]
N_DRAWS = 4
MOST_LABELS = 30


class Probe(NamedTuple):
    """A value, with its log-density under the conditional and under the joint."""

    value: Any
    law: float
    joint: float

    @property
    def is_possible(self) -> bool:
        """Whether the value is in both supports."""
        return bool(np.isfinite(self.law) and np.isfinite(self.joint))


def nearby_values(current: np.ndarray, rng: Generator) -> list[Any]:
    """Values of the same sign, no larger than the present ones or 1, as any usual support has."""
    if current.dtype == bool:
        return [False, True]
    start = np.where(current == 0, 1, current)
    if current.dtype.kind in "iu":
        return [start, start - np.sign(start)]
    return [each * rng.uniform(0.3, 0.95, current.shape) for each in (start, start, np.sign(start))]


def draws_of(law: Any, shape: tuple[int, ...], rng: Generator) -> list[np.ndarray]:
    """A few of the law's own draws, if it can draw."""
    if hasattr(law, "rvs"):
        drawn = [law.rvs(random_state=rng) for _ in range(N_DRAWS)]
    elif hasattr(law, "sample") and hasattr(law, "icdf"):  # SciPy's current classes.
        drawn = [law.sample(rng=rng) for _ in range(N_DRAWS)]
    else:
        drawn = [law.draw(rng) for _ in range(N_DRAWS if hasattr(law, "draw") else 0)]
    if drawn and np.size(drawn[0]) not in (1, np.prod(shape)):
        raise ValueError(f"it draws the shape {np.shape(drawn[0])}, where {shape} is due")
    # A law of one number stands for every entry alike.
    return [
        np.resize(each if np.size(each) > 1 else rng.permutation(drawn), shape) for each in drawn
    ]


def continuous_probes(
    current: np.ndarray, drawn: list[np.ndarray], law: LogDensity, joint: LogDensity, rng: Generator
) -> list[Probe]:
    """Of a real or positive number or array, a probability, a simplex or a covariance matrix."""
    anchor = drawn[0] if drawn else current
    sure = [current, *drawn]
    doubtful = []
    if _is_positive_definite(anchor) and _is_positive_definite(current):
        roots = rng.normal(size=(3, len(anchor), len(anchor) + 2))
        sure += [root @ root.T / len(root.T) for root in roots]
    elif anchor.size > 1 and anchor.min() >= 0 and np.allclose(anchor.sum(axis=-1), 1):
        sure += list(rng.dirichlet([2] * anchor.shape[-1], (3, *anchor.shape[:-1])))
    elif anchor.size == 1 or np.isfinite(law(0.999 * anchor)):
        near = nearby_values(current.astype(float), rng)
        doubtful = [*near, -near[0], -near[-1], 10 * near[-1] + current]
    probes = []
    for number, value in enumerate(sure):
        probe = Probe(value, law(value), joint(value))
        is_draw = 0 < number <= len(drawn)
        if is_draw and np.isinf(probe.law):
            continue  # It has rounded to the edge of the support.
        probes.append(probe)
    for value in doubtful:
        probe = Probe(value, law(value), joint(value))
        is_plausible = np.all(value * current > 0) and probe.is_possible
        if is_plausible or _falls(law, anchor, value) or _falls(joint, anchor, value):
            probes.append(probe)
    return probes


def discrete_probes(
    array: np.ndarray,
    current: np.ndarray,
    drawn: list[np.ndarray],
    law: LogDensity,
    joint: LogDensity,
) -> list[Probe]:
    """Of a flag, a label or a count: all that are in use, and one more at either end."""
    seen = np.concatenate([array.ravel(), *map(np.ravel, drawn)])
    known = np.unique(seen.astype(int)).tolist()
    if current.size > 1:
        return _block_probes(current, drawn, known, law, joint)
    start = int(current.item())
    is_flag = {*known} <= {0, 1} or {*known} <= {-1, 1}
    sure = [start, *(int(draw.item()) for draw in drawn)]
    if array.dtype == bool:
        doubtful = [0, 1]
    else:
        above = known[-1] + 1
        below = known[0] - 1
        doubtful = [*range(above + 1)[:MOST_LABELS], above, 1, start + 1, start - 1, below, -1]
    probes = []
    mass = 0.0
    for label in dict.fromkeys([*sure, *known[:MOST_LABELS], *doubtful]):
        value = np.full(current.shape, label)[()]
        probe = Probe(value, law(value), joint(value))
        # With all its mass spent, the law has only a formula left, or an index that wraps around.
        if abs(mass - 1) < 1e-9 and np.exp(probe.law) > 1e-8:
            probe = probe._replace(law=-np.inf)
        mass += np.exp(probe.law)
        has_mass = np.isfinite(probe.law) and (label >= 0 or _falls(law, start, value))
        if label in sure or has_mass or (label in known and np.isfinite(probe.law)):
            probes.append(probe)
        elif is_flag or (label >= 0 and probe.joint in [each.joint for each in probes]):
            continue  # An index that wraps around is another name for a label.
        elif _falls(joint, start, value, to_nothing=label >= 0):
            probes.append(probe)
    return probes


def _block_probes(
    current: np.ndarray,
    drawn: list[np.ndarray],
    labels: list[int],
    law: LogDensity,
    joint: LogDensity,
) -> list[Probe]:
    """Of several labels that are drawn at once: the draws, and each label in the last place."""
    probes = [Probe(value, law(value), joint(value)) for value in [current, *drawn]]
    is_last = np.arange(current.size).reshape(current.shape) == current.size - 1
    for label in labels[:MOST_LABELS]:
        value = np.where(is_last, label, current)
        probe = Probe(value, law(value), joint(value))
        if probe.is_possible:
            probes.append(probe)
    return probes


def with_one_new_label(
    probes: list[Probe], others: np.ndarray, law: LogDensity, joint: LogDensity
) -> list[Probe]:
    """For a restaurant. Every unused label names the same new table, so their chances add up."""
    used = np.unique(others).tolist()
    found = {int(each.value): each for each in probes}
    unused = [each for label, each in found.items() if label not in used]
    new = max(used) + 1
    chance = np.logaddexp.reduce([-np.inf, *(each.law for each in unused)])
    seated = [found.get(label) or Probe(label, law(label), joint(label)) for label in used]
    return [*seated, Probe(new, chance, joint(new))]


def _is_positive_definite(value: np.ndarray) -> bool:
    is_square = value.ndim == 2 and len(value) == len(value.T) > 1
    return is_square and np.allclose(value, value.T) and np.linalg.eigvalsh(value)[0] > 0


def _falls(density: LogDensity, start: Any, value: Any, to_nothing: bool = True) -> bool:
    """Whether the density falls far beyond the value; if ``to_nothing``, a fall to 0 counts."""
    here = density(value)
    far = [density(start + n * (value - start)) for n in (100, 10_000)]
    return max(far) < here - 1 and (to_nothing or np.isfinite(far[0]))

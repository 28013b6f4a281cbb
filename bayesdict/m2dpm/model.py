"""The definition of max-margin DP-means: its settings, state and objective.

Tests use this file as their oracle, so it imports neither set of updates.
"""

import math
from dataclasses import dataclass

import numpy as np

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_positive
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import Data, Partition, hinge_losses

# The effort spent on each classifier in a round.
REWEIGHTINGS = 3  # With two classes.
EPOCHS = 20  # With more: the passes of dual coordinate descent.
# A row on the margin has ω = 0, and reweighting divides by ω.
SMALLEST_OMEGA = 1e-6


@dataclass(frozen=True)
class Settings:
    """The fixed parts of :eq:`m2dpm-objective`."""

    family: Family  #: Supplies the divergence. Its prior is not used.
    c: float = 0.25  #: The weight of the hinge loss.
    nu: float = 1.0  #: ν. Each cluster is an SVM with C = 2cν².
    margin: float = 1.0  #: ℓ.
    gate_weight: float = 1.0  #: s, the weight of the divergence.
    penalty: float = 1.0  #: λ, the price of a cluster. Infinity fixes their number.

    def __post_init__(self) -> None:
        for name in "c", "nu", "margin", "gate_weight":
            check_positive(name, getattr(self, name))
        if self.penalty != math.inf:
            check_positive("penalty", self.penalty)


@dataclass(eq=False)
class State(Partition):
    """The unknowns of :eq:`m2dpm-objective`."""

    duals: Floats  #: The a_ij of :eq:`m2dpm-dual`, n × classes. Only a warm start.


def objective(state: Partition, data: Data, settings: Settings) -> float:
    """J, the quantity that no step may raise: :eq:`m2dpm-objective`.

    An infinite penalty is left out, since the number of clusters is then fixed.
    """
    divergences = settings.family.divergence(data.X, state.mu.take(state.z, axis=0))
    losses = hinge_losses(state, data, settings.margin)
    total = settings.gate_weight * divergences.sum()
    total += 2 * settings.c * losses.sum()
    total += np.sum(state.eta**2) / (2 * settings.nu**2)
    if settings.penalty < math.inf:
        total += settings.penalty * len(state.mu)
    return float(total)

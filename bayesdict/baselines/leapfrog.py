"""The loop of a Hamiltonian move. The model supplies the velocity and the force."""

from collections.abc import Callable

from bayesdict.core.arrays import Floats
from bayesdict.core.progress import check_interrupt


def leapfrog(
    position: Floats,
    momentum: Floats,
    velocity: Callable[[Floats], Floats],
    force: Callable[[Floats], Floats],
    step: Floats,
    n_steps: int,
) -> tuple[Floats, Floats]:
    """The position and the momentum after so many steps of this size."""
    check_interrupt()
    current_force = force(position)
    for _ in range(n_steps):
        check_interrupt()
        momentum = momentum + step / 2 * current_force
        position = position + step * velocity(momentum)
        current_force = force(position)
        momentum = momentum + step / 2 * current_force
    return position, momentum

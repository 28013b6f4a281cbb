"""Reading and changing one variable of any state, and reading a log joint's terms."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

State = Any  # An object with attributes, or a dict.
# The name of the only term of a log joint that returns one number.
WHOLE = "log_joint"


def terms_of(log_joint: Any) -> dict[str, float]:
    """What a log joint returned, as named numbers. A term that is an array is summed."""
    if isinstance(log_joint, Mapping):
        return {str(name): float(np.sum(term)) for name, term in log_joint.items()}
    return {WHOLE: float(np.reshape(log_joint, ()))}


def summed(log_joint: Callable[..., Any]) -> Callable[..., Any]:
    """The same log joint, with any dict of terms added up."""

    def total(*case: Any) -> Any:
        found = log_joint(*case)
        return sum(terms_of(found).values()) if isinstance(found, Mapping) else found

    return total


def value_of(state: State, variable: str) -> np.ndarray:
    """A copy of a state's variable, whether it is an attribute or a key."""
    if isinstance(state, Mapping):
        return np.array(state[variable])
    return np.array(getattr(state, variable))


def replaced(state: State, variable: str, index: Any, value: Any) -> State:
    """A copy of the state with one part of one variable changed."""
    changed = deepcopy(state)
    array = value_of(state, variable)
    if array.dtype != bool:
        array = array.astype(np.result_type(array, value))
    array[index] = value
    if isinstance(changed, Mapping):
        return {**changed, variable: array[()]}
    if hasattr(changed, "_replace"):
        return changed._replace(**{variable: array[()]})
    object.__setattr__(changed, variable, array[()])  # Also works on a frozen dataclass.
    return changed


def varying(function: Callable, case: tuple, variable: str, index: Any = ()) -> Callable:
    """A joint density or objective, as a function of one part of the case's state alone."""
    return lambda value: function(replaced(case[0], variable, index, value), *case[1:])

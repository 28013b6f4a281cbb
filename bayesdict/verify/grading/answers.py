"""Reading what a function returned, and comparing it with the reference's answer."""

from typing import Any

import numpy as np
from scipy.special import log_softmax

from bayesdict.verify.catalogue import MODEL_OF
from bayesdict.verify.grading.foreign import is_a_law, parameters_of

# Looser than our own checks, since another route to the same formula rounds differently.
TOLERANCE = 1e-6
# The logarithm of a chance that may as well be 0, as it soon would be in floating point.
NEVER = -700

Outputs = dict[str, np.ndarray]


def outputs_of(name: str, value: Any) -> Outputs:
    """The reference's return value as named arrays."""
    fields = getattr(value, "_fields", None)
    if type(value) is tuple:
        fields = MODEL_OF[name].outputs.get(name)
    named = dict(zip(fields, value, strict=True)) if fields else {"value": value}
    return {key: np.asarray(each, dtype=float) for key, each in named.items()}


def same(got: np.ndarray, expected: np.ndarray) -> bool:
    """Equal but for rounding."""
    return bool(np.allclose(got, expected, rtol=TOLERANCE, atol=TOLERANCE / 100))


def same_output(key: str, got: np.ndarray, expected: np.ndarray) -> bool:
    """Whether the output of this name is right. ``log_weights`` may be off by any constant."""
    if key == "log_weights":
        return same(_log_chances(got), _log_chances(expected))
    return same(got, expected)


def roughly_same_output(key: str, got: np.ndarray, expected: np.ndarray) -> bool:
    """The same for an extreme input, where right formulas lose digits and only overflow matters."""
    if key == "log_weights":
        got, expected = np.exp(_log_chances(got)), np.exp(_log_chances(expected))
    if key == "log_odds" and np.isfinite(got).all():
        got, expected = np.clip(got, -20, 20), np.clip(expected, -20, 20)
    return bool(np.allclose(got, expected, rtol=1e-3, atol=1e-3))


def _log_chances(log_weights: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.maximum(log_softmax(log_weights), NEVER)


def read_answer(name: str, value: Any, like: Any) -> Outputs:
    """Their return value as named arrays, or a TypeError or ValueError that says what is amiss.

    A plain tuple, or a SciPy distribution, may stand in for one of our distributions.
    """
    expected = outputs_of(name, like)
    due = "a value" if "value" in expected else f"{type(like).__name__}({', '.join(expected)})"
    if is_a_law(value) and is_a_law(like) and type(value) is not type(like):
        value = parameters_of(value, like, due)
    elif value is None or (is_a_law(value) and not is_a_law(like)):
        raise TypeError(f"it returned {type(value).__name__}, where {due} is due")
    elif is_a_draw(value, like):
        kind = "an array" if np.ndim(value) else "a number"
        raise TypeError(f"it returned {kind}, where {due} is due")
    parts = value if isinstance(value, tuple) and "value" not in expected else (value,)
    if len(parts) != len(expected):
        raise TypeError(f"it returned {len(parts)} values, where {due} is due")
    got = {key: np.array(part, dtype=float) for key, part in zip(expected, parts, strict=True)}
    for key, shape in ((key, each.shape) for key, each in expected.items()):
        # One precision may stand for equal ones, and the other way round.
        loose = (
            key == "precision" and len(shape) < 2 and got[key].shape in ((), expected["mean"].shape)
        )
        if got[key].shape != shape and not loose:
            raise TypeError(f"its {key} has the shape {got[key].shape}, where {shape} is due")
    return got


def is_a_draw(value: Any, like: Any) -> bool:
    """Whether it is a bare number or array that cannot be meant for the parameters of ``like``."""
    if not (is_a_law(like) and isinstance(value, int | float | np.generic | np.ndarray)):
        return False
    if like._fields == ("log_odds",):
        return np.asarray(value).dtype.kind in "biu"
    return len(like) > 1 or np.ndim(value) < np.ndim(like[0])

"""What the checks of a JBDC sweep watch."""

import numpy as np

from bayesdict.core.arrays import Flags, Floats
from bayesdict.jbdc import Data, State


def jbdc_summaries(state: State, data: Data) -> dict[str, float]:
    """Numbers that ignore the order and signs of the atoms, and any inactive weight."""
    c = data.labels
    pi = state.pi
    zs = state.z * state.s
    squared_errors = (data.Y - zs @ state.phi) ** 2
    if data.observed is not None:
        squared_errors = squared_errors[data.observed]
    y_error = _mean(squared_errors)
    summaries = {
        "z": _mean(state.z),
        "pi": _mean(pi),
        "z pi": _mean(state.z * pi[c]),
        "phi squared": _mean(state.phi**2),
        "lambda_s": _mean(np.log(state.lambda_s)),
        "lambda_y": np.log(state.lambda_y),
        "scaled s squared": _mean(zs**2 * state.lambda_s[c, None]),
        # λ_y is drawn last, and absorbs an error of the fit that the misfit would then hide.
        "y error": y_error,
        "y misfit": state.lambda_y * y_error,
    }
    if not data.label_channel:
        return summaries
    zt = state.z * state.t
    h_error = _mean((data.H - zt @ state.psi) ** 2)
    return summaries | {
        "psi squared": _mean(state.psi**2),
        "lambda_t": _mean(np.log(state.lambda_t)),
        "lambda_h": np.log(state.lambda_h),
        "scaled t squared": _mean(zt**2 * state.lambda_t[c, None]),
        "h error": h_error,
        "h misfit": state.lambda_h * h_error,
    }


def with_inactive_weights(state: State, data: Data) -> dict[str, float]:
    """The printed scheme draws the inactive weights too, so there they must suit λ_s."""
    scaled = state.s**2 * state.lambda_s[data.labels, None]
    return jbdc_summaries(state, data) | {"every scaled s squared": np.log(_mean(scaled))}


def with_every_field(state: State, data: Data) -> dict[str, object]:
    """A graded sweep must draw every unknown, so each entry but an inactive weight is watched."""
    watched = vars(state) | {"s": state.z * state.s, "t": state.z * state.t}
    for name, value in jbdc_summaries(state, data).items():
        watched.setdefault(name, value)
    return watched


def _mean(values: Floats | Flags) -> float:
    """NumPy's own takes five times as long on so few numbers."""
    return sum(values.ravel().tolist()) / values.size

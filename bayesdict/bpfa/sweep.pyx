"""The sweep of reference.py, with JBDC's compiled sweep for each class."""

from collections.abc import Sequence

from bayesdict.bpfa.model import LAMBDA_Y_STREAM, class_noises
from bayesdict.core.distributions import Gamma
from bayesdict.core.noise import Noise
from bayesdict.core.threads import serial_blas
from bayesdict.jbdc import sweep as jbdc
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.trace import Sums

from bayesdict.bpfa.conditionals cimport shared_data_precision_law


def sweep(
    states: Sequence[State], data: Sequence[Data], prior: Prior, noise: Noise, n_threads: int = 1
) -> list[Sums]:
    """Draw every unknown once, in place, in the order of :eq:`bpfa-scan`."""
    keys = class_noises(noise, len(states))
    sums = []
    with serial_blas():
        for state, rows, key in zip(states, data, keys, strict=True):
            # This ends with a λ_y from one class alone, which is replaced before anything uses it.
            sums.append(jbdc.sweep(state, rows, prior, key, "collapsed", n_threads))
    n_observed = [rows.n_observed for rows in data]
    squares = [each.y_squares for each in sums]
    law = shared_data_precision_law(n_observed, squares, prior.e, prior.f)
    capped = Gamma(law.shape, law.rate).below(prior.max_lambda_y)
    lambda_y = capped.draw(noise.stream(LAMBDA_Y_STREAM))
    for state in states:
        state.lambda_y = lambda_y
    return sums

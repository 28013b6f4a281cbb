"""The compiled Gibbs sweep: the scan of reference.py, with each step done by _kernel/."""

import numpy as np

from bayesdict.core.checks import check_choice, check_count
from bayesdict.core.noise import Noise
from bayesdict.core.threads import serial_blas
from bayesdict.jbdc._kernel import atoms, codes, hyperparameters
from bayesdict.jbdc._kernel.channel import channels_of
from bayesdict.jbdc.model import SCHEMES, SHARED, Data, Prior, State
from bayesdict.jbdc.trace import Sums

from bayesdict.core.streams cimport Stream

# Below this many entries of z, starting threads costs more than it saves.
SMALLEST_THREADED = 50_000
MOST_THREADS = 1024


def sweep(
    state: State, data: Data, prior: Prior, noise: Noise, scheme: str = "printed",
    n_threads: int = 1,
) -> Sums:
    """Draw every unknown once, in place, in the order of :eq:`jbdc-scan`.

    The result depends on ``noise`` and not on ``n_threads``. The collapsed scheme never reads an
    inactive weight, and sets a weight to 0 when it turns inactive.
    """
    check_choice("scheme", scheme, SCHEMES)
    n_threads = _threads_for(state, n_threads)
    shared = Stream(noise, SHARED)
    y, h = channels_of(state, data, n_threads)
    with serial_blas():
        atoms.draw(y, h, prior, shared, n_threads)
        counts = codes.draw(y, h, noise, scheme, n_threads)
        return hyperparameters.draw(y, h, counts, state, data, prior, scheme, shared)


def draw_codes(state: State, data: Data, noise: Noise, scheme: str, n_threads: int) -> None:
    """The middle of a sweep alone: draw z and its weights, with the dictionary held fixed."""
    check_choice("scheme", scheme, SCHEMES)
    n_threads = _threads_for(state, n_threads)
    y, h = channels_of(state, data, n_threads)
    with serial_blas():
        codes.draw(y, h, noise, scheme, n_threads)


def _threads_for(state, n_threads):
    n_threads = check_count("n_threads", n_threads, 1)
    if n_threads == 1 or np.size(state.z) < SMALLEST_THREADED:
        return 1
    return min(n_threads, MOST_THREADS)

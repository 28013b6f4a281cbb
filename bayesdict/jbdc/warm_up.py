"""The warm-up: sweeps under caps on λ_y and λ_h that rise to the prior's own.

Gibbs sampling alone keeps the spare atoms of its start. While the noise is taken to be large, only
an atom that many rows need is worth its cost. These sweeps, or passes, come before sweep 0.
"""

import math
from dataclasses import replace

import numpy as np

from bayesdict.core.build import steps_of
from bayesdict.core.noise import Noise
from bayesdict.jbdc.defaults import expects_dense_codes
from bayesdict.jbdc.model import INACTIVE_WEIGHTS, START, Data, Prior, State
from bayesdict.jbdc.start import reset_inactive_weights

# The spans of the warm-up over which the caps rise. The labels come in after the atoms are learned.
RISE_OF_CAP_Y = (0.0, 0.7)
RISE_OF_CAP_H = (0.7, 1.0)
# With no labels to let in, there is time to stay under the first cap, where spare atoms empty
# fastest. The last tenth lets λ_y reach its own level, as the labels' span does.
RISE_WITHOUT_LABELS = (0.3, 0.9)
# The cap on λ_y, times the mean square of a cell of Y.
FIRST_CAP_Y = 1.5
LAST_CAP_Y = 200.0
# A label's entries are 0 or 1, so under this cap they say next to nothing.
FIRST_CAP_H = 0.1

MOST_PASSES = 2000
PASSES_WHEN_LARGE = 200
PASSES_PER_ROW = 10
# A sweep costs about N K (L + DRAW_COST), and a warm-up may cost BUDGET.
DRAW_COST = 32
BUDGET = 4e9
# With gaps a sweep costs several times as much, and a fit has more chains.
GAPS_FACTOR = 8


def choose_warm_up(data: Data, n_atoms: int, prior: Prior) -> tuple[int, str]:
    """The number of passes when the caller supplies no start, and the reason for it."""
    N, L = data.Y.shape
    if data.label_channel:
        if n_atoms >= N:
            return 0, "there are atoms enough to explain every row exactly"
        if prior.max_lambda_h is None:
            return 0, "with no max_lambda_h, the labels would freeze the codes again"
    elif expects_dense_codes(prior, n_atoms):
        return 0, "dense codes leave no atom spare"
    elif data.n_classes > 1:
        return 0, "the classes' own rows are the better start"
    cost = N * n_atoms * (L + DRAW_COST)
    if data.observed is not None:
        cost *= GAPS_FACTOR
    affordable = int(BUDGET / cost)
    n_passes = min(max(affordable, PASSES_WHEN_LARGE), PASSES_PER_ROW * N, MOST_PASSES)
    return n_passes, "sweeps with a falling noise level, which empty the spare atoms"


def capped_prior(prior: Prior, data: Data, progress: float) -> Prior:
    """The prior when this share of the warm-up is done: :eq:`jbdc-warm-up`."""
    span = RISE_OF_CAP_Y if data.label_channel else RISE_WITHOUT_LABELS
    if progress < span[1]:
        mean_square = float(np.vdot(data.Y, data.Y)) / max(data.n_observed, 1)
        cap_y = _rising(FIRST_CAP_Y, LAST_CAP_Y, span, progress) / max(mean_square, 1e-90)
        prior = replace(prior, max_lambda_y=min(cap_y, prior.max_lambda_y or math.inf))
    if prior.max_lambda_h is not None:
        cap_h = _rising(FIRST_CAP_H, prior.max_lambda_h, RISE_OF_CAP_H, progress)
        prior = replace(prior, max_lambda_h=min(cap_h, prior.max_lambda_h))
    return prior


def _rising(first: float, last: float, span: tuple[float, float], progress: float) -> float:
    """``first`` until the span begins, and then a geometric rise to ``last``."""
    share = float(np.interp(progress, span, (0, 1)))
    return first ** (1 - share) * last**share


def warm_up_pass(
    state: State,
    data: Data,
    prior: Prior,
    noise: Noise,
    scheme: str,
    number: int,
    n_passes: int,
    backend: str,
    n_threads: int,
) -> None:
    """Run pass ``number``, counted from 1, in place. The last leaves a state for ``scheme``."""
    capped = capped_prior(prior, data, number / n_passes)
    # The start lies above the first caps.
    state.lambda_y = min(state.lambda_y, capped.max_lambda_y or math.inf)
    if data.label_channel:
        state.lambda_h = min(state.lambda_h, capped.max_lambda_h or math.inf)
    key = Noise(int(noise.stream(START, number).integers(2**63)))
    # Whatever the chain's scheme: this one switches atoms on and off far more readily.
    steps_of("jbdc.sweep", backend).sweep(state, data, capped, key, "collapsed", n_threads)
    if number == n_passes:
        reset_inactive_weights(state, data, scheme, noise.stream(INACTIVE_WEIGHTS))

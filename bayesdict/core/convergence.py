"""R-hat and the effective sample sizes of Vehtari et al. (2021).

Each takes the draws of one quantity, indexed by chain and then by draw, with at least 8 in a chain.
"""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri
from scipy.stats import rankdata

from bayesdict.core.arrays import Floats


def r_hat(draws: Floats) -> float:
    """Rank-normalised split R-hat: the worse of those for the chains' locations and spreads."""
    halves = _split(draws)
    folded = np.abs(halves - np.median(halves))
    return max(_plain_r_hat(_normal_scores(halves)), _plain_r_hat(_normal_scores(folded)))


def bulk_ess(draws: Floats) -> float:
    """The independent draws that would locate the centre of the distribution as well."""
    return _plain_ess(_normal_scores(_split(draws)))


def tail_ess(draws: Floats) -> float:
    """Likewise for the 5% and 95% quantiles, whichever is worse."""
    below = [draws <= quantile for quantile in np.quantile(draws, [0.05, 0.95])]
    return min(_plain_ess(_split(flags.astype(float))) for flags in below)


def _split(draws: Floats) -> Floats:
    """Each chain as two, so that a drift shows as a disagreement."""
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: Floats) -> Floats:
    """Normal quantiles at the pooled ranks. Ties, as in a count, share their mean rank."""
    ranks = rankdata(draws).reshape(draws.shape)
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))


def _variances(chains: Floats) -> tuple[float, float]:
    """The variance within a chain, and that of all the chains together."""
    within = chains.var(axis=1, ddof=1).mean()
    between = chains.mean(axis=1).var(ddof=1)
    return within, chains.var(axis=1).mean() + between


def _plain_r_hat(chains: Floats) -> float:
    if not np.ptp(chains, axis=1).any():  # A count may stand still, at one value or at several.
        return np.inf if np.ptp(chains) else 1.0
    within, pooled = _variances(chains)
    return float(np.sqrt(pooled / within))


def _plain_ess(chains: Floats) -> float:
    if not np.ptp(chains):  # As when all draws of a count lie at or below its 95% quantile.
        return float(chains.size)
    within, pooled = _variances(chains)
    correlations = 1 - (within - _autocovariances(chains).mean(axis=0)) / pooled
    correlations[0] = 1

    # Geyer's rule: the true sums of neighbouring lags are positive and fall, and the rest is noise.
    n_pairs = (len(correlations) - 1) // 2
    pairs = correlations[: 2 * n_pairs].reshape(n_pairs, 2).sum(axis=1)
    end = min(np.flatnonzero(pairs <= 0), default=n_pairs - 1)
    sweeps_per_draw = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1
    sweeps_per_draw += max(correlations[2 * end], 0)
    return float(chains.size / max(sweeps_per_draw, 1 / np.log10(chains.size)))


def _autocovariances(chains: Floats) -> Floats:
    """Those of each chain at every lag. Padding keeps the transform from wrapping around."""
    n = chains.shape[1]
    padded = next_fast_len(2 * n)
    spectrum = rfft(chains - chains.mean(axis=1, keepdims=True), padded)
    return irfft(np.abs(spectrum) ** 2, padded)[:, :n] / n

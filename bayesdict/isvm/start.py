"""Scaling, the pilot clustering that sets the defaults, and where a fit begins."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.chain import progress_bar
from bayesdict.core.checks import check_choice, check_memory, check_positive
from bayesdict.core.distributions import InverseGamma
from bayesdict.core.threads import job_count
from bayesdict.isvm.families import Family, Gaussian
from bayesdict.isvm.model import Data, Prior

Fitted = TypeVar("Fitted")

SCALINGS = ("columns", "common", "none")
# The pilot's variance is at least this share of the total, or duplicate rows would make it 0.
SMALLEST_VARIANCE_SHARE = 1e-4


class Scaler(NamedTuple):
    """Maps X to the classifiers' features, less their constant."""

    centre: Floats
    spread: Floats

    def standardise(self, X: Floats) -> Floats:
        """The scaled rows. The clip only keeps the squares of absurd new rows finite."""
        return ((X - self.centre) / self.spread).clip(-1e60, 1e60)


def fit_scaler(X: Floats, scaling: str) -> Scaler:
    """Centre the columns, and divide each by its own spread, or all by one, or do neither."""
    check_choice("scaling", scaling, SCALINGS)
    if scaling == "none":
        return Scaler(np.zeros(X.shape[1]), np.ones(X.shape[1]))
    centre = X.mean(axis=0)
    variances = np.where(np.ptp(X, axis=0) > 1e-12 * np.abs(centre), X.var(axis=0), 0)
    if scaling == "common":
        variances[:] = variances.mean()
    return Scaler(centre, np.where(variances > 0, np.sqrt(variances), 1.0))


def with_constant(standardised: Floats) -> Floats:
    """u = (x, √d). The constant is as long as a typical row, so the intercept is not held back."""
    n, d = standardised.shape
    return np.column_stack([standardised, np.full(n, math.sqrt(d))])


class Pilot(NamedTuple):
    """A quick k-means clustering."""

    z: Integers
    variance: float  #: v, the variance within its clusters, for each column.

    def default_nu(self, n_columns: int) -> float:
        """The ν under which a prior draw's scores vary by about 4 across a cluster's rows."""
        return 4 / math.sqrt(n_columns * self.variance)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def run_pilot(standardised: Floats, rng: Generator, share: float = 1.0, most: int = 1000) -> Pilot:
    """k-means++ with min(⌈2 ln n⌉, ⌊n/2⌋, ``most``) clusters, or that share of them."""
    n, d = standardised.shape
    n_clusters = max(math.ceil(share * min(math.ceil(2 * math.log(n)), n // 2, most)), 1)
    kmeans = KMeans(n_clusters, n_init=1, max_iter=30, random_state=int(rng.integers(2**32)))
    # One thread, because k-means adds up its threads' sums in the order that they finish.
    with _openmp().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct rows than clusters.
        kmeans.fit(standardised)
    floor = SMALLEST_VARIANCE_SHARE * (standardised.var(axis=0).mean() or 1)
    variance = max(kmeans.inertia_ / (d * max(n - n_clusters, 1)), floor)
    return Pilot(np.unique(kmeans.labels_, return_inverse=True)[1], float(variance))


def default_prior(
    family: Family,
    standardised: Floats,
    rng: Generator,
    nu: float | None,
    variance: float | None,
    c: float = Prior.c,
) -> tuple[Prior, float]:
    """The prior and the first σ². A pilot sets whichever of ``nu`` and ``variance`` is None."""
    pilot, d = run_pilot(standardised, rng), standardised.shape[1]
    nu = pilot.default_nu(d) if nu is None else nu
    if variance is None and isinstance(family, Gaussian):
        return Prior(family, c, nu, variance=InverseGamma(2, pilot.variance)), pilot.variance
    variance = 1.0 if variance is None else check_positive("variance", variance)
    family.check_fits(d, variance)
    return Prior(family, c, nu), variance


def fit_from_each(
    fit_from: Callable[[Any], Fitted], starts: Sequence[Any], n_jobs: int | None, verbose: bool
) -> Iterable[Fitted]:
    """The fit from each start, in their order, however many run at once."""
    parallel = Parallel(job_count(n_jobs), prefer="threads", return_as="generator")
    fits = parallel(delayed(fit_from)(start) for start in starts)
    return progress_bar("starts" if verbose else None, len(starts), "fit", fits)


def blank_parameters(z: Integers, data: Data, family: Family) -> tuple[Floats, Floats]:
    """A μ inside the family's range and η = 0 for each cluster. The first steps replace both."""
    K, width = z.max() + 1, data.U.shape[1]
    check_memory(
        8 * (4 * width**2 + K * data.n_scores * width),
        f"A classifier on {width - 1:,} columns",
        "Reduce the columns first, with PCA for example.",
    )
    return np.full((K, len(family.A)), 0.5), np.zeros((K, data.n_scores, width))

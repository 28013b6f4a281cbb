"""Every choice that the mixtures make from the data."""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import chdtri

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import check_choice, check_positive
from bayesdict.core.distributions import Gamma, InverseGamma
from bayesdict.core.progress import stage
from bayesdict.estimators.plan import Choice, Parameters, Plan, given
from bayesdict.estimators.scaler import Scaler, fit_scaler
from bayesdict.isvm.chain import split_merge_rate
from bayesdict.isvm.diagonal import NO_DIVERGENCE, SAMPLED_FAMILIES, Diagonal
from bayesdict.isvm.families import Family, Gaussian
from bayesdict.isvm.model import Data, Prior
from bayesdict.isvm.start import k_means

SCALINGS = {
    "columns": "the default, since one ν and one variance serve all columns",
    "common": "as given",
    "none": "as given",
}
MOST_ROWS_FOR_SEVERAL_CHAINS = 2000


@stage("planning")
def plan_mixture(
    X: Floats,
    labels: Integers,
    parameters: Parameters,
    rng: Generator,
    column_names: np.ndarray | None,
) -> Plan:
    """The plan for these rows. It has a choice for each of the parameters that needs one."""
    n, d = X.shape
    name = parameters.get("family", "gaussian")
    scaling = parameters["scaling"]
    check_choice("family", name, SAMPLED_FAMILIES)
    kind = SAMPLED_FAMILIES[name]
    if kind is Diagonal and "n_starts" in parameters:
        raise ValueError(NO_DIVERGENCE)
    kind.check_support(X, column_names)
    check_choice("scaling", scaling, SCALINGS)
    if scaling == "none" and np.abs(X).max() > 1e30:
        raise ValueError('X has values above 1e30, which is too large for scaling="none".')
    scaler = fit_scaler(X, scaling, centred=scaling != "none")
    family = kind.for_data(_gate_columns(X, scaler, kind))
    gated, U = views(X, scaler, family)
    data = Data(gated, labels, U)
    within = k_means(data, rng).variance
    if name == "gaussian":
        variance = Choice(within, "the variance within k-means clusters, as a first value")
    else:
        variance = Choice(1.0, "only the Gaussian family has a shared variance")
    choices = {
        "scaling": Choice(scaling, SCALINGS[scaling]),
        "scaler": Choice(scaler, "the classifiers see these rows, and so does a Gaussian gate"),
        "family": Choice(family, "its prior is centred on the column means"),
        "nu": _given_positive(parameters, "nu")
        or Choice(4 / math.sqrt(d * within), "a prior draw's scores vary by 4 across a cluster"),
    }
    if "variance" in parameters:
        choices["variance"] = _given_positive(parameters, "variance") or variance
        family.check_fits(family.width, choices["variance"].value)
    if "penalty" in parameters:
        choices["gate_weight"] = _given_positive(parameters, "gate_weight") or Choice(
            1 / variance.value, "1 over the variance within k-means clusters, if Gaussian"
        )
        choices["penalty"] = given(parameters["penalty"]) or Choice(
            float(chdtri(d, 1 / n)), f"a χ² value that one row in {n:,} exceeds"
        )
    if "n_chains" in parameters:
        choices["n_chains"] = given(parameters["n_chains"]) or _default_n_chains(n)
    if "n_starts" in parameters:
        choices["n_starts"] = Choice(parameters["n_starts"], "as given")
    if "split_merge" in parameters:
        choices["default_split_merge"] = Choice(
            split_merge_rate(None, data), "2 for each row, with fewer past 500 rows or 64 columns"
        )
    return Plan.of(**choices)


def _default_n_chains(n_rows: int) -> Choice:
    if n_rows > MOST_ROWS_FOR_SEVERAL_CHAINS:
        return Choice(1, f"there are over {MOST_ROWS_FOR_SEVERAL_CHAINS} rows")
    return Choice(4, "chains are cheap on so few rows, and settle on different partitions")


def prior_of(plan: Plan, parameters: Parameters) -> Prior:
    """The prior that the plan and the parameters make together."""
    alpha = check_positive("alpha", parameters["alpha"])
    learns_variance = parameters["variance"] is None and isinstance(plan.family, Gaussian)
    return Prior(
        plan.family,
        parameters.get("c", Prior.c),
        plan.nu,
        alpha=Gamma(1, 1 / alpha) if parameters.get("learn_alpha") else None,
        variance=InverseGamma(2, plan.variance) if learns_variance else None,
    )


def training_data(plan: Plan, X: Floats, labels: Integers) -> Data:
    """The rows as the plan has them. They are a copy, so no chain sees the caller's edits."""
    gated, U = views(X, plan.scaler, plan.family)
    return Data(gated, labels, U)


def views(X: Floats, scaler: Scaler, family: Family) -> tuple[Floats, Floats]:
    """The rows as the gate sees them, and as the classifiers do."""
    n, d = X.shape
    gated = family.statistics(_gate_columns(X, scaler, type(family)))
    # The constant is as long as a typical row, so that the intercept is not held back.
    return gated, np.column_stack([scaler.apply(X), np.full(n, math.sqrt(d))])


def _gate_columns(X: Floats, scaler: Scaler, kind: type[Family]) -> Floats:
    if kind is Diagonal:
        return scaler.apply(X)[:, varying_columns(scaler)]
    if kind.is_real:
        return scaler.apply(X)
    return np.where(scaler.constant, scaler.centre, X)


def varying_columns(scaler: Scaler) -> Flags:
    """Those that a diagonal gate sees. A constant one would reward large clusters for nothing."""
    return ~scaler.constant | scaler.constant.all()


def _given_positive(parameters: Parameters, name: str) -> Choice | None:
    return None if parameters[name] is None else given(check_positive(name, parameters[name]))

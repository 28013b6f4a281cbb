"""Every choice that the mixtures make from the data."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from scipy.special import chdtri, softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_choice, check_positive
from bayesdict.core.distributions import Gamma, InverseGamma
from bayesdict.core.progress import stage
from bayesdict.estimators.calibration import calibrate, inner_folds
from bayesdict.estimators.plan import Choice, Parameters, Plan, given
from bayesdict.estimators.scaler import Scaler, fit_scaler
from bayesdict.isvm.chain import split_merge_rate
from bayesdict.isvm.families import FAMILIES, Family, Gaussian
from bayesdict.isvm.model import Data, Prior
from bayesdict.isvm.start import k_means

if TYPE_CHECKING:
    from bayesdict.estimators.mixtures.base import Fitted

SCALINGS = {
    "columns": "the default, since one ν and one variance serve all columns",
    "common": "as given",
    "none": "as given",
}
MOST_ROWS_FOR_SEVERAL_CHAINS = 2000
# With more classes, even a row at its margin has a log loss above 1. An optimiser then first
# tries so many starts on held-out rows.
MANY_CLASSES, TRIAL_STARTS = 5, 3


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
    check_choice("family", name, FAMILIES)
    FAMILIES[name].check_support(X, column_names)
    check_choice("scaling", scaling, SCALINGS)
    if scaling == "none" and np.abs(X).max() > 1e30:
        raise ValueError('X has values above 1e30, which is too large for scaling="none".')
    scaler = fit_scaler(X, scaling, centred=scaling != "none")
    family = FAMILIES[name].for_data(scaler.apply(X) if name == "gaussian" else X)
    gated, U = views(X, scaler, family)
    data = Data(gated, labels, U)
    within = k_means(data, rng).variance
    if name == "gaussian":
        variance = Choice(within, "the variance within k-means clusters, as a first value")
    else:
        variance = Choice(1.0, "only the Gaussian family has a variance")
    choices = {
        "scaling": Choice(scaling, SCALINGS[scaling]),
        "scaler": Choice(scaler, "the classifiers see these rows, and so does a Gaussian gate"),
        "family": Choice(family, "its prior is centred on the column means"),
        "nu": _given_positive(parameters, "nu")
        or Choice(4 / math.sqrt(d * within), "a prior draw's scores vary by 4 across a cluster"),
    }
    if "variance" in parameters:
        choices["variance"] = _given_positive(parameters, "variance") or variance
        family.check_fits(d, choices["variance"].value)
    if "penalty" in parameters:
        choices["gate_weight"] = _given_positive(parameters, "gate_weight") or Choice(
            1 / variance.value, "1 over the variance within k-means clusters, if Gaussian"
        )
        choices["penalty"] = given(parameters["penalty"]) or Choice(
            float(chdtri(d, 1 / n)), f"a χ² value that one row in {n:,} exceeds"
        )
    if "n_chains" in parameters:
        choices["n_chains"] = given(parameters["n_chains"]) or _default_n_chains(n)
    if "split_merge" in parameters:
        choices["default_split_merge"] = Choice(
            split_merge_rate(None, data), "fewer as a cluster's weights grow beyond 100"
        )
    return Plan.of(**choices)


def _default_n_chains(n_rows: int) -> Choice:
    if n_rows > MOST_ROWS_FOR_SEVERAL_CHAINS:
        return Choice(1, f"there are over {MOST_ROWS_FOR_SEVERAL_CHAINS} rows")
    return Choice(4, "chains are cheap on so few rows, and settle on different partitions")


def plan_averaging(
    plan: Plan, data: Data, n_starts: int, fit: Callable[[Data, int], "Fitted"], rng: Generator
) -> Plan:
    """Add how many fits an optimiser averages, and how it sharpens their probabilities.

    With many classes the hinge's probabilities are nearly flat, and a k-means start can leave each
    cluster too few rows of a class. Both are then judged on held-out rows, through ``fit``.
    """
    starts = Choice(n_starts, "as given")
    sharpness = Choice(
        1.0, f"it is only fitted with over {MANY_CLASSES} classes, and rows to spare"
    )
    if data.n_classes > MANY_CLASSES and (folds := inner_folds(data.labels, rng)):
        held = folds[0]
        rest, truth = Data(data.X[~held], data.labels[~held], data.U[~held]), data.labels[held]
        counts = sorted({0, min(n_starts, TRIAL_STARTS)})
        with stage("choosing the starts", len(counts), "trial") as bar:
            fits = [bar.counting(fit)(rest, n) for n in counts]
        guesses = [each.probabilities(plan.family, data.X[held], data.U[held]) for each in fits]
        one, averaged = (guesses[j].argmax(axis=1) == truth for j in (0, -1))
        chosen = guesses[-1]
        if one.sum() - averaged.sum() > 2 * math.sqrt(np.sum(one != averaged)):
            shares = f"{one.mean():.0%} of held-out rows right, and several {averaged.mean():.0%}"
            starts, chosen = Choice(0, f"one fit from one cluster got {shares}"), guesses[0]
        calibration = calibrate(np.log(chosen.clip(1e-300)), truth, np.zeros(data.n_classes))[1]
        sharpness = Choice(1 / calibration.temperature, "the best log loss on held-out rows")
    return Plan.of(**dict(plan.choices), n_starts=starts, sharpness=sharpness)


def sharpened(probabilities: Floats, power: float) -> Floats:
    """The probabilities to this power, divided by their sum. Their order stays."""
    if power == 1:
        return probabilities
    return softmax(power * np.log(probabilities.clip(1e-300)), axis=1)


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
    scaled = scaler.apply(X)
    gated = scaled if isinstance(family, Gaussian) else np.where(scaler.constant, scaler.centre, X)
    # The constant is as long as a typical row, so that the intercept is not held back.
    return gated, np.column_stack([scaled, np.full(n, math.sqrt(d))])


def _given_positive(parameters: Parameters, name: str) -> Choice | None:
    return None if parameters[name] is None else given(check_positive(name, parameters[name]))

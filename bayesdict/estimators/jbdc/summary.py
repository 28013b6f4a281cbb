"""From JBDC's chains to the one record that predicts, and that is saved."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.digest import digest
from bayesdict.core.noise import Noise
from bayesdict.core.progress import stage
from bayesdict.core.threads import thread_count
from bayesdict.estimators.densities import JITTER
from bayesdict.estimators.folds import inner_folds
from bayesdict.estimators.gaussian_rule import GaussianRule, Reconstruction, fit_gaussian_rule
from bayesdict.estimators.jbdc.code_rules import CodeRule
from bayesdict.estimators.jbdc.code_tuning import fit_code_rule
from bayesdict.estimators.jbdc.impute import predictive_moments
from bayesdict.estimators.jbdc.plan import FOLDS, NEW_ROWS
from bayesdict.estimators.plan import Parameters
from bayesdict.jbdc.chain import Draw, JBDCChain, prune
from bayesdict.jbdc.model import Data


class Fitted(NamedTuple):
    """What a fitted dictionary knows, in the scaled units."""

    atoms: Floats  #: Those in use in the first chain's last state.
    draws: list[Draw]  #: The kept draws of all chains.
    mean_row: Floats
    flat_columns: Integers  #: Those with one value or none.
    empty_columns: Integers  #: Those with none.
    rows_digest: str  #: Of training rows with gaps, which the draws' own codes can fill.
    seed: int  #: For sampling the codes of other rows.
    memory_of_start: float
    noise_std: float = 0.0  #: ``transform`` stops at this level of noise.
    rule: GaussianRule | CodeRule | None = None
    groups: Integers | None = None  #: Of the training rows, for the trial that measures κ.
    #: κ for the training rows and for new ones, or None until it is measured.
    std_factors: Floats | None = np.ones(2)
    misfit_std: float = 0.0  #: τ, which is measured with κ.


def summarise(chains: list[JBDCChain], X: Floats, groups: Integers | None = None) -> Fitted:
    """The record of a dictionary, as yet with no rule and no noise level."""
    draws = [draw for chain in chains for draw in chain.draws.values()]
    if not any(len(draw.phi) for draw in draws):
        warnings.warn(
            "No row uses any atom, so the results ignore X. The model takes these data for "
            "noise; check the data and the prior.",
            stacklevel=4,
        )
    return Fitted(
        atoms=prune(chains[0].state).phi,
        draws=draws,
        mean_row=chains[0].data.Y.mean(axis=0),
        flat_columns=np.flatnonzero(~(np.fmax.reduce(X) > np.fmin.reduce(X))),
        empty_columns=np.flatnonzero(np.isnan(X).all(axis=0)),
        rows_digest=digest(X) if np.isnan(X.min()) else "",
        seed=int(Noise(chains[0].noise.seed).stream(NEW_ROWS).integers(2**62)),
        memory_of_start=max(chain.memory_of_start() for chain in chains),
        groups=groups,
        std_factors=None,
    )


@stage("fitting the rule")
def fit_rule(
    chains: list[JBDCChain], draws: list[Draw], groups: Integers, parameters: Parameters
) -> GaussianRule | CodeRule:
    """The rule that was asked for, with its settings chosen by inner cross-validation."""
    data = chains[0].data
    n_threads = thread_count(parameters["n_threads"])
    folds = inner_folds(data.labels, groups, Noise(chains[0].noise.seed).stream(FOLDS))
    if parameters["rule"] == "gaussian":
        reconstructions = _reconstructions(draws, data)
        # A dictionary that the caller has specified is what the caller wants to measure.
        is_default = parameters["n_atoms"] is None and parameters["dict_init"] is None
        is_rough = data.observed is not None or len(chains[0].state.phi) < len(data.Y)
        try_raw_rows = is_default and is_rough
        return fit_gaussian_rule(
            reconstructions, data.with_nan, data.labels, folds, n_threads, try_raw_rows
        )
    if data.observed is not None:  # Rows with gaps are slow to code: one draw a chain.
        draws = [chain.draws[max(chain.draws)] for chain in chains]
    refit = parameters["rule"] == "refit"
    n_nonzero = parameters["n_nonzero_coefs"]
    return fit_code_rule(draws, data, refit, n_nonzero, folds, n_threads, parameters["backend"])


def residual_std(atoms: Floats, data: Data) -> float:
    """The spread of the rows in the directions that no atom has, if there are any."""
    if data.observed is not None or not 0 < len(atoms) < data.Y.shape[1]:
        return math.inf
    inside = data.Y @ np.linalg.qr(atoms.T)[0]
    outside = max(np.vdot(data.Y, data.Y) - np.vdot(inside, inside), 0)
    return math.sqrt(outside / (data.Y.size - inside.size))


def _reconstructions(draws: list[Draw], data: Data) -> list[Reconstruction]:
    """One for each draw; or with gaps, the observed cells with the posterior mean in between."""
    if data.observed is None:
        return [_reconstruction(draw) for draw in draws]
    mean, _ = predictive_moments(draws)
    filled = np.where(data.observed, data.Y, mean)
    # The observed cells bring their own noise.
    noise = np.mean([1 / draw.lambda_y for draw in draws]) * (1 - data.observed.mean())
    return [Reconstruction(lambda rows: filled[rows], float(noise) + JITTER)]


def _reconstruction(draw: Draw) -> Reconstruction:
    return Reconstruction(lambda rows: draw.codes[rows] @ draw.phi, 1 / draw.lambda_y)

"""Every choice that JBDC's estimators make from the data, and the chains that they then start."""

import numpy as np
from scipy.linalg import norm

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import as_finite_matrix
from bayesdict.core.noise import Noise
from bayesdict.core.progress import stage
from bayesdict.estimators.jbdc.impute import predictive_moments
from bayesdict.estimators.plan import Choice, Parameters, Plan, given
from bayesdict.estimators.scaler import Scaler, fit_scaler
from bayesdict.estimators.scaling import choose_scaling
from bayesdict.estimators.stages import map_stage
from bayesdict.jbdc.chain import JBDCChain
from bayesdict.jbdc.defaults import default_n_atoms, default_n_draws, resolve_prior, sparse_prior
from bayesdict.jbdc.model import Data, Prior, check_n_atoms
from bayesdict.jbdc.start import check_state_fits, choose_start, start_state
from bayesdict.jbdc.warm_up import PASSES_WHEN_LARGE, choose_warm_up

# Noise blocks, after those of the sweep and the start.
FOLDS, NEW_ROWS, HIDDEN_CELLS = range(5, 8)
# Two priors are compared on this many rows, with this share of their cells hidden.
MOST_ROWS = 2000
HIDDEN_SHARE = 0.1
N_SWEEPS = 64
N_DRAWS = 16


@stage("planning")
def plan_jbdc(
    X: Floats,
    labels: Integers | None,
    parameters: Parameters,
    seed: int,
    groups: Integers | None = None,
) -> Plan:
    """The plan for these rows and the estimator's parameters."""
    has_gaps = bool(np.isnan(X.min()))
    scaling = choose_scaling(parameters["scaling"], X, labels, groups)
    scaler = choose_scaler(X, scaling.value, labelled=labels is not None)
    label_channel = choose_label_channel(parameters, labels is not None, has_gaps)
    data = _training_data(X, labels, scaler.value, label_channel.value)
    n_atoms = _choose_n_atoms(parameters, data)
    n_chains = _choose_n_chains(parameters, has_gaps)
    n_draws = given(parameters["n_draws"]) or Choice(
        default_n_draws(len(X)), f"each draw holds a code for each of {len(X):,} rows"
    )
    check_state_fits(data, n_atoms.value, n_chains.value, n_draws.value)
    prior = _choose_prior(parameters, data, n_atoms.value, seed)
    start = Choice(*choose_start(data, n_atoms.value, prior.value))
    warm_up = Choice(*choose_warm_up(data, n_atoms.value, prior.value))
    if parameters["dict_init"] is not None:
        start = Choice("given atoms", "from dict_init")
        warm_up = Choice(0, "it would forget the given atoms")
    return Plan.of(
        scaling=scaling,
        scaler=scaler,
        label_channel=label_channel,
        n_atoms=n_atoms,
        prior=prior,
        start=start,
        warm_up=warm_up,
        n_chains=n_chains,
        n_draws=n_draws,
    )


def start_chains(
    plan: Plan, X: Floats, labels: Integers | None, parameters: Parameters, seed: int
) -> list[JBDCChain]:
    """The plan's chains, with their warm-up still to run."""
    scheme = parameters["scheme"]
    backend = parameters["backend"]
    atoms = parameters["dict_init"]
    if atoms is not None:
        atoms = as_finite_matrix("dict_init", atoms) / plan.scaler.spread
    data = _training_data(X, labels, plan.scaler, plan.label_channel)

    def start(number: int) -> JBDCChain:
        noise = Noise(seed, number)
        state = start_state(data, plan.n_atoms, plan.prior, scheme, noise, atoms, backend)
        return JBDCChain(state, data, plan.prior, scheme, noise, plan.n_draws, plan.warm_up)

    return map_stage("starting", start, range(plan.n_chains), unit="chain")


def choose_scaler(X: Floats, scaling: str, labelled: bool) -> Choice:
    """Whether to centre the columns, and the scaler that follows."""
    if np.isnan(X).all():
        raise ValueError("Nothing is observed: every cell of X is NaN.")
    if np.isnan(X.min()) or not labelled or scaling == "columns":
        reason = "an empty code then stands for the mean"
    else:
        uncentred = fit_scaler(X, scaling, centred=False, unit_length=True)
        if norm(uncentred.apply(X).mean(axis=0)) ** 2 <= 1 - 1e-3:
            return Choice(uncentred, "the prior expects rows of about unit length")
        reason = "the rows differ by so little of their length that it would pass for noise"
    return Choice(fit_scaler(X, scaling, centred=True, unit_length=True), reason)


def choose_label_channel(parameters: Parameters, labelled: bool, has_gaps: bool) -> Choice:
    """Whether the model has h, Ψ and t."""
    if not labelled:
        return Choice(False, "there are no labels")
    if parameters["label_channel"] is not None:
        return Choice(bool(parameters["label_channel"]), "as given")
    if not has_gaps:
        return Choice(True, "X is complete, so this is the joint model of the sources")
    if parameters["rule"] == "linear":
        return Choice(True, "the linear rule needs it, though X has gaps")
    return Choice(False, "X has gaps, which are filled better without it; see label_channel")


def _training_data(X: Floats, labels: Integers | None, scaler: Scaler, label_channel: bool) -> Data:
    Y = scaler.apply(X)
    Y[np.isnan(X)] = np.nan  # The scaler fills a constant column's gaps.
    return Data(Y, labels, label_channel=label_channel)


def _choose_n_atoms(parameters: Parameters, data: Data) -> Choice:
    n_atoms = parameters["n_atoms"]
    reason = "as given"
    if parameters["dict_init"] is not None:
        n_given = len(as_finite_matrix("dict_init", parameters["dict_init"], data.Y.shape[1]))
        if n_atoms not in (None, n_given):
            raise ValueError(f"n_atoms is {n_atoms}, but dict_init has {n_given} rows.")
        n_atoms = n_given
        reason = "the rows of dict_init"
    if n_atoms is None:
        most = "1024" if data.label_channel else "128, since rows must share atoms"
        n_atoms = default_n_atoms(data)
        reason = f"1.25 for each row, up to {most}"
    return Choice(check_n_atoms(n_atoms), reason)


def _choose_n_chains(parameters: Parameters, has_gaps: bool) -> Choice:
    if parameters["n_chains"] is not None:
        return Choice(parameters["n_chains"], "as given")
    if has_gaps and not parameters.get("label_channel"):
        return Choice(8, "X has gaps, which several dictionaries fill better than any one")
    return Choice(1, "more chains would add little to the predictions")


def _choose_prior(parameters: Parameters, data: Data, n_atoms: int, seed: int) -> Choice:
    prior = resolve_prior(parameters["prior"], data, n_atoms)
    if parameters["prior"] is not None:
        is_whole = isinstance(parameters["prior"], Prior)
        return Choice(prior, "as given" if is_whole else "the default, with the given changes")
    if data.label_channel:
        return Choice(prior, "a and b are a quarter of the smallest class")
    if data.observed is None:
        return Choice(prior, "few atoms, each used by few rows")
    if data.n_classes > 1 or parameters["dict_init"] is not None:
        return Choice(prior, "X has gaps, so codes are dense and the noise has a floor")
    dense, sparse = _hidden_cell_losses(
        [prior, sparse_prior(data)], data, n_atoms, seed, parameters["backend"]
    )
    if dense <= sparse:
        return Choice(prior, "dense codes predicted hidden cells better than sparse ones")
    return Choice(sparse_prior(data), "sparse codes predicted hidden cells better than dense ones")


def _hidden_cell_losses(
    priors: list[Prior], data: Data, n_atoms: int, seed: int, backend: str
) -> list[float]:
    """The Gaussian log loss of a short chain under each prior, on cells that it did not see.

    A floor on the noise guards against overfitting, but on clean, sparse data it overstates the
    noise. The log loss counts that against it, as the squared error would not.
    """
    rng = Noise(seed).stream(HIDDEN_CELLS)
    Y = data.with_nan[rng.permutation(len(data.Y))[:MOST_ROWS]]
    hidden = (rng.random(Y.shape) < HIDDEN_SHARE) & ~np.isnan(Y)
    visible = Data(Y, None, observed=~hidden)
    noise = Noise(int(rng.integers(2**63)))
    # A short chain gets a short warm-up.
    passes = [min(choose_warm_up(visible, n_atoms, each)[0], PASSES_WHEN_LARGE) for each in priors]
    losses = []
    with stage("choosing the prior", sum(passes) + len(priors) * N_SWEEPS, "sweep") as bar:
        for prior, n_passes in zip(priors, passes, strict=True):
            state = start_state(visible, n_atoms, prior, "collapsed", noise, backend=backend)
            chain = JBDCChain(state, visible, prior, "collapsed", noise, N_DRAWS, n_passes)
            chain.backend = backend
            for _ in range(n_passes + N_SWEEPS):
                chain.step()
                bar.advance()
            mean, variance = predictive_moments(chain.draws.values())
            by_cell = (mean - Y) ** 2 / variance + np.log(variance)
            losses.append(float(by_cell[hidden].sum()))
    return losses

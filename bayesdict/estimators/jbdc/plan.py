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
from bayesdict.jbdc.chain import JBDCChain
from bayesdict.jbdc.defaults import default_n_atoms, default_n_draws, resolve_prior, sparse_prior
from bayesdict.jbdc.model import Data, Prior, check_n_atoms
from bayesdict.jbdc.start import check_state_fits, choose_start, start_state

# Noise blocks, after those of the sweep and the start.
FOLDS, NEW_ROWS, HIDDEN_CELLS = range(5, 8)
# Two priors are compared on this many rows, with this share of their cells hidden.
MOST_ROWS, HIDDEN_SHARE, N_SWEEPS = 2000, 0.1, 64


@stage("planning")
def plan_jbdc(X: Floats, labels: Integers | None, asked: Parameters, seed: int) -> Plan:
    """The plan for these rows and the estimator's parameters."""
    has_gaps = bool(np.isnan(X.min()))
    scaling = choose_scaling(asked["scaling"], X, labels)
    scaler = choose_scaler(X, scaling.value, labelled=labels is not None)
    label_channel = choose_label_channel(asked, labels is not None, has_gaps)
    data = _training_data(X, labels, scaler.value, label_channel.value)
    n_atoms = _choose_n_atoms(asked, data)
    n_chains = given(asked["n_chains"]) or (
        Choice(8, "X has gaps, which several dictionaries fill better than any one")
        if has_gaps and not asked.get("label_channel")
        else Choice(1, "more chains would add little to the predictions")
    )
    n_draws = given(asked["n_draws"]) or Choice(
        default_n_draws(len(X)), f"each draw holds a code for each of {len(X):,} rows"
    )
    check_state_fits(data, n_atoms.value, n_chains.value, n_draws.value)
    prior = _choose_prior(asked, data, n_atoms.value, seed)
    start = Choice(*choose_start(data, n_atoms.value, prior.value))
    return Plan.of(
        scaling=scaling,
        scaler=scaler,
        label_channel=label_channel,
        n_atoms=n_atoms,
        prior=prior,
        start=start if asked["dict_init"] is None else Choice("given atoms", "from dict_init"),
        n_chains=n_chains,
        n_draws=n_draws,
    )


def start_chains(
    plan: Plan, X: Floats, labels: Integers | None, asked: Parameters, seed: int
) -> list[JBDCChain]:
    """The plan's chains, at sweep 0."""
    scheme, backend, atoms, chains = asked["scheme"], asked["backend"], asked["dict_init"], []
    if atoms is not None:
        atoms = as_finite_matrix("dict_init", atoms) / plan.scaler.spread
    with stage("starting", plan.n_chains, "chain") as bar:
        data = _training_data(X, labels, plan.scaler, plan.label_channel)
        for key in (Noise(seed, number) for number in range(plan.n_chains)):
            state = start_state(data, plan.n_atoms, plan.prior, scheme, key, atoms, backend)
            chains.append(JBDCChain(state, data, plan.prior, scheme, key, plan.n_draws))
            bar.advance()
    return chains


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


def choose_label_channel(asked: Parameters, labelled: bool, has_gaps: bool) -> Choice:
    """Whether the model has h, Ψ and t."""
    if not labelled:
        return Choice(False, "there are no labels")
    if asked["label_channel"] is not None:
        return Choice(bool(asked["label_channel"]), "as given")
    if not has_gaps:
        return Choice(True, "X is complete, so this is the joint model of the sources")
    if asked["rule"] == "linear":
        return Choice(True, "the linear rule needs it, though X has gaps")
    return Choice(False, "X has gaps, which are filled better without it; see label_channel")


def _training_data(X: Floats, labels: Integers | None, scaler: Scaler, label_channel: bool) -> Data:
    Y = scaler.apply(X)
    Y[np.isnan(X)] = np.nan  # The scaler fills a constant column's gaps.
    return Data(Y, labels, label_channel=label_channel)


def _choose_n_atoms(asked: Parameters, data: Data) -> Choice:
    n_atoms, reason = asked["n_atoms"], "as given"
    if asked["dict_init"] is not None:
        n_given = len(as_finite_matrix("dict_init", asked["dict_init"], data.Y.shape[1]))
        if n_atoms not in (None, n_given):
            raise ValueError(f"n_atoms is {n_atoms}, but dict_init has {n_given} rows.")
        n_atoms, reason = n_given, "the rows of dict_init"
    if n_atoms is None:
        most = "1024" if data.label_channel else "128, since rows must share atoms"
        n_atoms, reason = default_n_atoms(data), f"1.25 for each row, up to {most}"
    return Choice(check_n_atoms(n_atoms), reason)


def _choose_prior(asked: Parameters, data: Data, n_atoms: int, seed: int) -> Choice:
    prior = resolve_prior(asked["prior"], data, n_atoms)
    if asked["prior"] is not None:
        is_whole = isinstance(asked["prior"], Prior)
        return Choice(prior, "as given" if is_whole else "the default, with the given changes")
    if data.label_channel:
        return Choice(prior, "a and b are a quarter of the smallest class")
    if data.observed is None:
        return Choice(prior, "few atoms, each used by few rows")
    if data.n_classes > 1 or asked["dict_init"] is not None:
        return Choice(prior, "X has gaps, so codes are dense and the noise has a floor")
    dense, sparse = _hidden_cell_losses(
        [prior, sparse_prior(data)], data, n_atoms, seed, asked["backend"]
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
    rest, key, losses = Data(Y, None, observed=~hidden), Noise(int(rng.integers(2**63))), []
    with stage("choosing the prior", len(priors) * N_SWEEPS, "sweep") as bar:
        for prior in priors:
            state = start_state(rest, n_atoms, prior, "collapsed", key, backend=backend)
            chain = JBDCChain(state, rest, prior, "collapsed", key, n_draws=16)
            chain.backend = backend
            for _ in range(N_SWEEPS):
                chain.step()
                bar.advance()
            mean, variance = predictive_moments(chain.draws.values())
            losses.append(float(np.sum(((mean - Y) ** 2 / variance + np.log(variance))[hidden])))
    return losses

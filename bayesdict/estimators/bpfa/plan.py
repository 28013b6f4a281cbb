"""Every choice that the classifier makes from the data, and the chains that it then starts."""

from collections.abc import Callable
from functools import cache

import numpy as np

from bayesdict.bpfa.chain import BPFAChain
from bayesdict.bpfa.start import default_prior, start_states
from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import check_memory
from bayesdict.core.noise import Noise
from bayesdict.core.progress import stage
from bayesdict.core.threads import thread_count
from bayesdict.estimators.bpfa.embedding import Training
from bayesdict.estimators.bpfa.trials import Setting, Trials
from bayesdict.estimators.calibration import calibrate
from bayesdict.estimators.coverage import unshown_columns
from bayesdict.estimators.plan import Choice, Parameters, Plan, given
from bayesdict.estimators.scaler import fit_scaler
from bayesdict.estimators.scaling import choose_scaling
from bayesdict.estimators.stages import map_stage

MOST_ATOMS = 100
N_CHAINS = 8
N_DRAWS = 2
# The first of each stands while the other is chosen, and where nothing can be held out.
WHITENINGS = (1.0, 0.0, 30.0)
NOISE_CAPS = (30.0, 10.0, 100.0)
TRIAL_CHAINS = 2


@stage("planning")
def plan_bpfa(
    X: Floats, labels: Integers, groups: Integers, parameters: Parameters, seed: int
) -> Plan:
    """The plan for these rows and the estimator's parameters."""
    if np.isnan(X).all():
        raise ValueError("Nothing is observed: every cell of X is NaN.")
    unshown = unshown_columns(X, labels)
    ignored = unshown | np.isnan(X).all(axis=0)
    X = np.where(ignored, 0, X)  # The scaler ignores a constant column.
    scaling = choose_scaling(parameters["scaling"], X, labels, groups)
    scaler = _scaler(X, scaling.value, unshown)
    n_atoms = given(parameters["n_atoms_per_class"]) or Choice(
        int(np.clip(np.bincount(labels).max(), 2, MOST_ATOMS)),
        f"one for each row of the class, up to {MOST_ATOMS}",
    )
    n_chains = given(parameters["n_chains"]) or Choice(
        N_CHAINS, "each starts from other rows, and their scores are averaged"
    )
    n_draws = given(parameters["n_draws"]) or Choice(
        N_DRAWS, "the draws of one chain are much alike"
    )
    _check_chains_fit(X, labels, n_atoms.value, n_chains.value, n_draws.value)
    n_threads = thread_count(parameters["n_threads"])
    trials = Trials(scaler.value.apply(X), labels, groups, seed, parameters["backend"], n_threads)

    @cache
    def loss(whitening: float, noise_cap: float) -> float:
        setting = Setting(n_atoms.value, whitening, noise_cap)
        scores = trials.scores(setting, min(n_chains.value, TRIAL_CHAINS))
        return calibrate(scores, trials.labels, trials.log_prior).brier_score / len(scores)

    def choose(name: str, values: tuple[float, ...], loss_at: Callable[[float], float]) -> Choice:
        if parameters[name] is not None:
            return Choice(float(parameters[name]), "as given")
        if not trials.folds:
            return Choice(values[0], "no class has a row to hold out")
        results = map_stage(f"choosing {name}", loss_at, values, unit="trial")
        losses = dict(zip(values, results, strict=True))
        listed = ", ".join(f"{value:g}: {losses[value]:.3f}" for value in sorted(values))
        # Rounded, so that a tie goes to the first value on every machine.
        best = min(values, key=lambda value: round(losses[value], 9))
        return Choice(best, f"it had the best Brier score on held-out rows ({listed})")

    first_cap = parameters["noise_cap"] or NOISE_CAPS[0]
    whitening = choose("whitening", WHITENINGS, lambda value: loss(value, first_cap))
    noise_cap = choose("noise_cap", NOISE_CAPS, lambda value: loss(whitening.value, value))
    return Plan.of(
        scaling=scaling,
        scaler=scaler,
        n_atoms_per_class=n_atoms,
        whitening=whitening,
        noise_cap=noise_cap,
        prior=Choice(default_prior(X.shape[1] + 1, noise_cap.value), "few atoms for each row"),
        n_chains=n_chains,
        n_draws=n_draws,
    )


def start_chains(plan: Plan, training: Training, seed: int) -> list[BPFAChain]:
    """The plan's chains, at sweep 0."""
    with stage("starting", plan.n_chains, "chain") as bar:
        data = training.data(training.embedding(plan.whitening))
        chains = []
        for number in range(plan.n_chains):
            noise = Noise(seed, number)
            states = start_states(data, plan.n_atoms_per_class, plan.prior, noise)
            chains.append(BPFAChain(states, data, plan.prior, noise, plan.n_draws))
            bar.advance()
    return chains


def _scaler(X: Floats, scaling: str, unshown: Flags) -> Choice:
    scaler = fit_scaler(X, scaling, centred=True, unit_length=True)
    reason = "the prior expects rows of about unit length"
    if unshown.any():
        scaler.usual[:, unshown] = [[-np.inf], [np.inf]]  # No new value there is a surprise.
        numbers = np.flatnonzero(unshown).tolist()
        reason += f"; some class hardly shows the columns {numbers}, so they count as constant"
    return Choice(scaler, reason)


def _check_chains_fit(X: Floats, labels: Integers, K: int, n_chains: int, n_draws: int) -> None:
    sizes = np.bincount(labels)
    atoms = np.minimum(sizes, min(K, len(X)))
    code_bytes = 17 * float(sizes @ atoms)
    atom_bytes = 8.0 * (1 + n_draws) * atoms.sum() * X.shape[1]
    check_memory(
        n_chains * (code_bytes + atom_bytes) + 16.0 * atoms.max() ** 2,
        f"The state for {len(X):,} rows, {atoms.max():,} atoms a class and {n_chains} chains",
        "Use fewer atoms (n_atoms_per_class), chains or rows.",
    )

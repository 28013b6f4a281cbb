"""From the chains to the one record that predicts, and that is saved."""

import numpy as np
from scipy.special import expit

from bayesdict.bpfa.chain import BPFAChain, Draw
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.progress import stage
from bayesdict.estimators.bpfa.embedding import CONSTANT, Embedding, Training
from bayesdict.estimators.bpfa.rule import DictionaryRule
from bayesdict.estimators.bpfa.scores import dictionary_scores
from bayesdict.estimators.bpfa.trials import TRIAL_SWEEPS, Setting, Split, Trials
from bayesdict.estimators.calibration import calibrate, cautious_calibration
from bayesdict.estimators.folds import N_FOLDS
from bayesdict.estimators.gaussian_rule import Reconstruction, fit_gaussian_rule
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.scaler import Scaler
from bayesdict.estimators.stages import map_stage

CALIBRATION_CHAINS = 4
# The Gaussians' share of the evidence, once each kind of score has its own temperature.
SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@stage("fitting the rule")
def summarise(
    plan: Plan,
    chains: list[BPFAChain],
    training: Training,
    groups: Integers,
    blended: bool,
    n_threads: int,
) -> DictionaryRule:
    """The rule, calibrated on short chains that have not seen the rows that they score."""
    first = chains[0]
    draws = [draw for chain in chains for draw in chain.draws.values()]
    trials = Trials(training.Y, training.labels, groups, first.noise.seed, first.backend, n_threads)
    embedding = training.embedding(plan.whitening)
    if not trials.folds:
        scores = dictionary_scores(training.Y, embedding, draws, first.backend, n_threads)
        calibration = cautious_calibration(scores, trials.log_prior)
        return DictionaryRule(embedding, draws, None, 0.0, calibration)
    scores = trials.scores(
        Setting(plan.n_atoms_per_class, plan.whitening, plan.noise_cap),
        min(len(chains), CALIBRATION_CHAINS),
        # A long chain's scores spread otherwise than a short one's, so these grow with it.
        min(first.n_sweeps, max(TRIAL_SWEEPS, first.n_sweeps // N_FOLDS)),
    )
    _, calibration = calibrate(scores, trials.labels, trials.log_prior)
    rule = DictionaryRule(embedding, draws, None, 0.0, calibration)
    return _blend(rule, scores, training, trials) if blended else rule


def _blend(
    rule: DictionaryRule, scores: Floats, training: Training, trials: Trials
) -> DictionaryRule:
    """Add the class Gaussians, with the weight that does best on the held-out rows."""
    raw = Reconstruction(lambda rows: training.filled[rows], training.moments.noise_variance)
    gaussian = fit_gaussian_rule([raw], training.Y, training.labels, trials.folds, trials.n_threads)

    def refitted_scores(split: Split) -> Floats:
        return gaussian._replace(draws=[split.training.moments]).scores(split.held_out)

    gaussian_scores = np.vstack(map_stage("blending", refitted_scores, trials.splits, unit="fold"))
    unit = rule.calibration.temperature / gaussian.calibration.temperature
    results = {}
    for share in SHARES:
        weight = unit * share / (1 - share)
        blended = scores + weight * gaussian_scores
        results[weight] = calibrate(blended, trials.labels, trials.log_prior)
    # Rounded, so that a tie goes to the smallest weight on every machine.
    best = min(results, key=lambda weight: round(results[weight].brier_score, 9))
    return rule._replace(
        gaussian=gaussian if best else None,
        gaussian_weight=best,
        calibration=results[best].calibration,
    )


def in_units_of_x(draw: Draw, embedding: Embedding, scaler: Scaler) -> dict[str, Floats]:
    """One entry of ``draws_``. A class with fewer atoms than another is padded with zeros."""
    K = max(len(each.phi) for each in draw)
    L = len(embedding.axes)
    phi = np.array([np.pad(each.phi, ((0, K - len(each.phi)), (0, 0))) for each in draw])
    units = scaler.spread * ~scaler.constant
    stretch = 1 + embedding.axes**2 @ (embedding.factors**-2 - 1)
    return {
        "components": embedding.whitened(phi[..., :L], power=-1) * units,
        "constants": phi[..., L] / CONSTANT,
        "pi": np.array([np.pad(expit(each.logit_pi), (0, K - len(each.phi))) for each in draw]),
        "lambda_s": np.array([each.lambda_s for each in draw]),
        "noise_std": np.sqrt(stretch / draw[0].lambda_y) / embedding.scale * units,
    }

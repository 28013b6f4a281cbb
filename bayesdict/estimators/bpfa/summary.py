"""From the chains to the one record that predicts, and that is saved."""

from typing import Any

import numpy as np
from scipy.special import expit

from bayesdict.bpfa.chain import BPFAChain, Draw
from bayesdict.core.arrays import Floats
from bayesdict.core.progress import stage
from bayesdict.estimators.bpfa.embedding import CONSTANT, Embedding, Training
from bayesdict.estimators.bpfa.rule import DictionaryRule
from bayesdict.estimators.bpfa.trials import TRIAL_SWEEPS, Setting, Trials
from bayesdict.estimators.calibration import N_FOLDS, Calibration, calibrate
from bayesdict.estimators.gaussian_rule import GaussianRule, Reconstruction, fit_gaussian_rule
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.scaler import Scaler

CALIBRATION_CHAINS = 4
# The Gaussians' share of the evidence, once each kind of score has its own temperature.
SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@stage("fitting the rule")
def summarise(
    plan: Plan, chains: list[BPFAChain], training: Training, blended: bool, n_threads: int
) -> DictionaryRule:
    """The rule, calibrated on short chains that have not seen the rows that they score."""
    first, draws = chains[0], [draw for chain in chains for draw in chain.draws.values()]
    trials = Trials(training.Y, training.labels, first.noise.seed, first.backend, n_threads)
    # With nothing to hold out, a tenth of a row's squared length counts as one nat.
    uncalibrated = Calibration(trials.log_prior, plan.prior.max_lambda_y / 20)
    rule = DictionaryRule(training.embedding(plan.whitening), draws, None, 0.0, uncalibrated)
    if not trials.folds:
        return rule
    scores = trials.scores(
        Setting(plan.n_atoms_per_class, plan.whitening, plan.noise_cap),
        min(len(chains), CALIBRATION_CHAINS),
        # A long chain's scores spread otherwise than a short one's, so these grow with it.
        min(first.n_sweeps, max(TRIAL_SWEEPS, first.n_sweeps // N_FOLDS)),
    )
    rule = rule._replace(calibration=calibrate(scores, trials.labels, trials.log_prior)[1])
    return _blend(rule, scores, training, trials) if blended else rule


def _blend(
    rule: DictionaryRule, scores: Floats, training: Training, trials: Trials
) -> DictionaryRule:
    """Add the class Gaussians, with the weight that does best on the held-out rows."""
    raw = Reconstruction(training.filled.__getitem__, training.moments.noise_variance)
    gaussian = fit_gaussian_rule([raw], training.Y, training.labels, trials.folds, trials.n_threads)
    with stage("blending", len(trials.parts), "fold") as bar:
        theirs = np.vstack(
            [bar.counting(_refitted_scores)(gaussian, *part) for part in trials.parts]
        )
    unit = rule.calibration.temperature / gaussian.calibration.temperature
    tried = {
        weight: calibrate(scores + weight * theirs, trials.labels, trials.log_prior)
        for weight in (unit * share / (1 - share) for share in SHARES)
    }
    weight = min(tried, key=lambda each: round(tried[each][0], 9))
    return rule._replace(
        gaussian=gaussian if weight else None, gaussian_weight=weight, calibration=tried[weight][1]
    )


def _refitted_scores(gaussian: GaussianRule, part: Training, held: Floats) -> Floats:
    return gaussian._replace(draws=[part.moments]).scores(held)


def in_units_of_x(draw: Draw, embedding: Embedding, scaler: Scaler) -> dict[str, Any]:
    """One entry of ``draws_``. A class with fewer atoms than another is padded with zeros."""
    K, L = max(len(each.phi) for each in draw), len(embedding.axes)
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

"""Choosing the code length and temperature of the linear and refit rules, on held-out rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.core.progress import check_interrupt
from bayesdict.estimators.calibration import calibrate, cautious_calibration, held_out_labels
from bayesdict.estimators.folds import Fold
from bayesdict.estimators.jbdc.code_rules import (
    LONGEST_DEFAULT_CODE,
    CodeRule,
    classifier_of,
    mean_scores,
)
from bayesdict.estimators.stages import map_stage
from bayesdict.jbdc.chain import Draw
from bayesdict.jbdc.model import Data

CODE_LENGTHS = (3, 6, 12, 25, LONGEST_DEFAULT_CODE)


def fit_code_rule(
    draws: Sequence[Draw],
    data: Data,
    refit: bool,
    n_nonzero: int | None,
    folds: list[Fold],
    n_threads: int,
    backend: str,
) -> CodeRule:
    """Choose the temperature, and the code length if it is not given."""
    Y = data.with_nan
    H = data.one_hot
    candidates = CODE_LENGTHS if n_nonzero is None else (n_nonzero,)
    lengths = sorted({min(length, Y.shape[1]) for length in candidates})

    def recode(length: int, draw: Draw) -> Draw:
        codes = orthogonal_matching_pursuit(Y, draw.phi, length, n_threads, backend=backend)
        return draw._replace(codes=codes)

    if data.label_channel:
        draws_for = dict.fromkeys(lengths, draws)
    else:  # The chain's codes are dense, and unlike those that new rows get.
        draws_for = {n: map_stage("recoding", partial(recode, n), draws) for n in lengths}

    def classifiers(training: Flags, length: int) -> list[tuple[Floats, Floats]]:
        rows = np.flatnonzero(training)
        pairs = []
        for draw in draws_for[length]:
            check_interrupt()
            pairs.append(classifier_of(draw, H, rows, refit))
        return pairs

    def held_out_scores(fold: Fold) -> Floats:
        by_length = []
        for length in lengths:
            # Unless they were recoded, the draws give the same classifiers at every length.
            if length == lengths[0] or not data.label_channel:
                pairs = classifiers(fold.training, length)
            by_length.append(mean_scores(pairs, Y[fold.held], length, 1, backend))
        return np.array(by_length)

    # Scores already reflect the class sizes, and the rule is their largest entry.
    no_prior = np.zeros(data.n_classes)
    every_row = np.ones(len(Y), dtype=bool)
    if not folds:
        pairs = classifiers(every_row, lengths[-1])
        scores = mean_scores(pairs, Y, lengths[-1], n_threads, backend)
        return CodeRule(pairs, lengths[-1], cautious_calibration(scores, no_prior))
    by_length = np.hstack(map_stage("tuning", held_out_scores, folds, n_threads))
    truth = held_out_labels(data.labels, folds)
    results = [calibrate(scores, truth, no_prior) for scores in by_length]
    best = np.argmin([each.brier_score for each in results])
    length = lengths[best]
    return CodeRule(classifiers(every_row, length), length, results[best].calibration)

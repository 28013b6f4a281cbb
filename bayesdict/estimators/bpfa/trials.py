"""Short chains on part of the training rows, scored on the rest. They make every choice."""

from itertools import product
from typing import NamedTuple

import numpy as np

from bayesdict.bpfa.chain import Draw, draw_of
from bayesdict.bpfa.start import default_prior, start_states
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.build import steps_of
from bayesdict.core.noise import Noise
from bayesdict.core.progress import check_interrupt
from bayesdict.estimators.bpfa.embedding import Training
from bayesdict.estimators.bpfa.scores import dictionary_scores
from bayesdict.estimators.calibration import held_out_labels
from bayesdict.estimators.folds import Fold, inner_folds
from bayesdict.estimators.stages import map_stage

# Noise blocks, after those of the sweep and the start.
FOLDS, TRIALS = range(3, 5)
# No further fold is run once so many rows have been held out.
ENOUGH_ROWS = 1000
TRIAL_SWEEPS = 3


class Setting(NamedTuple):
    """What a trial's chains share with the real ones."""

    n_atoms: int
    whitening: float
    noise_cap: float


class Split(NamedTuple):
    """One fold's rows."""

    training: Training
    held_out: Floats


class Trials:
    """The folds of the scaled training rows. There are none if every class is one group."""

    def __init__(
        self, Y: Floats, labels: Integers, groups: Integers, seed: int, backend: str, n_threads: int
    ) -> None:
        folds = inner_folds(labels, groups, Noise(seed).stream(FOLDS))
        n_before = np.cumsum([0] + [fold.held.sum() for fold in folds])[:-1]
        self.folds: list[Fold] = folds[: np.count_nonzero(n_before < ENOUGH_ROWS)]

        def split(fold: Fold) -> Split:
            return Split(Training.of(Y[fold.training], labels[fold.training]), Y[fold.held])

        self.splits = map_stage("preparing folds", split, self.folds, unit="fold")
        self.labels = held_out_labels(labels, self.folds) if folds else labels[:0]
        self.log_prior = np.log(np.bincount(labels) / len(labels))
        self.seed = int(Noise(seed).stream(TRIALS).integers(2**63))
        self.backend = backend
        self.n_threads = n_threads

    def scores(self, setting: Setting, n_chains: int, n_sweeps: int = TRIAL_SWEEPS) -> Floats:
        """The held-out rows' scores, fold after fold, from the last draw of each chain."""
        sweep = steps_of("bpfa.sweep", self.backend).sweep
        embeddings = [split.training.embedding(setting.whitening) for split in self.splits]
        by_fold = [
            split.training.data(embedding)
            for split, embedding in zip(self.splits, embeddings, strict=True)
        ]
        prior = default_prior(by_fold[0][0].Y.shape[1], setting.noise_cap)

        def run(task: tuple[int, int]) -> Draw:
            chain, fold = task
            data = by_fold[fold]
            noise = Noise(self.seed + fold, chain)
            states = start_states(data, setting.n_atoms, prior, noise)
            for number in range(1, n_sweeps + 1):
                sweep(states, data, prior, noise._replace(sweep=number))
                check_interrupt()
            return draw_of(states, prior)

        def score(fold: int) -> Floats:
            # All chains at once, since preparing a row's gaps costs more than searching for it.
            own = draws[fold :: len(folds)]
            n_threads = max(self.n_threads // len(folds), 1)
            held_out = self.splits[fold].held_out
            return dictionary_scores(held_out, embeddings[fold], own, self.backend, n_threads)

        folds = range(len(self.splits))
        tasks = list(product(range(n_chains), folds))
        draws = map_stage("short chains", run, tasks, self.n_threads, "chain")
        return np.vstack(map_stage("scoring", score, folds, self.n_threads, "fold"))

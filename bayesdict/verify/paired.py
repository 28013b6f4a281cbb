"""Whether a chain's later move is distributed like its first: a paired, anytime-valid test.

A chain that starts at an exact draw is stationary under a right step, reversible or not. So every
bounded score of a move has one mean on both moves, and their difference D has mean 0. A gambler who
stakes a fixed share λ on each D ends with the wealth ∏(1 + λD), and by Ville's inequality the
chance that this ever reaches 1/α is at most α. That needs no symmetry and no normal approximation,
and it holds however often we look. Scores are ranks among earlier draws, against heavy tails.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, ndtri

from bayesdict.core.arrays import Flags, Floats

# Single precision halves the memory and the time of their products.
Scores = NDArray[np.float32]
# The wealth is divided evenly among these shares, on either side.
STAKES = 0.98 / 2.0 ** np.arange(5)
# The false-alarm rate is divided evenly between single scores and their products.
N_FAMILIES = 2
# The wealth is computed only for so many single scores, those with the largest z.
N_CANDIDATES = 12
# A change of rank below this is rounding.
SMALLEST_MOVE = 1e-6
N_KNOTS = 33
# Differences must add up to about this before any wealth is large enough to fail a step.
LEAST_SUM = 20


class Kind(IntEnum):
    """The scores of each summary, in the order of their columns.

    The first three are also multiplied in pairs, to show how two summaries go together.
    """

    LEVEL = 0
    SPREAD = 1
    DIRECTION = 2
    LENGTH = 3
    OUTLIER = 4


WORDING = {
    Kind.LEVEL: "{}",
    Kind.SPREAD: "the spread of {}",
    Kind.DIRECTION: "{} given the rest",
    Kind.LENGTH: "the length of the moves in {}",
    Kind.OUTLIER: "outliers of {}",
}


class Finding(NamedTuple):
    """How one quantity differs between the first move and the later one."""

    quantity: str
    shift: float  #: In standard deviations of its score.
    z: float  #: In standard errors.

    def __str__(self) -> str:
        direction = "rose" if self.shift > 0 else "fell"
        return f"{self.quantity} {direction} by {abs(self.shift):.2g} sd"


class Ranks:
    """Each column's rank among some exact draws, from −1 to 1. NaN lies below them all."""

    def __init__(self, exact: Floats) -> None:
        self.knots = [_knots(column[np.isfinite(column)]) for column in exact.T]

    def __call__(self, values: Floats) -> Floats:
        ranks = [np.interp(x, *knots) for x, knots in zip(values.T, self.knots, strict=True)]
        return np.nan_to_num(np.transpose(ranks), nan=-1)


def _knots(values: Floats) -> tuple[Floats, Floats]:
    """Some quantiles and their mid-ranks, between which a rank is interpolated."""
    if len(values) == 0:
        values = np.zeros(1)
    # Values that differ only by rounding are ties.
    mantissas, exponents = np.frexp(values)
    rounded = np.ldexp(mantissas.round(10), exponents)
    distinct, counts = np.unique(rounded, return_counts=True)
    if len(distinct) == 1:
        ends = np.array([-1.0, 1.0])
        return distinct + ends * (abs(distinct) or 1), ends
    ranks = (2 * np.cumsum(counts) - counts) / counts.sum() - 1
    evenly_spaced = np.linspace(ranks[0], ranks[-1], N_KNOTS)
    chosen = np.unique(np.searchsorted(ranks, evenly_spaced))
    return distinct[chosen], ranks[chosen]


class Comparison:
    """The scores so far. Whatever shapes a batch's scores was fixed before that batch.

    Each kind of score has a column for each summary. Last comes the length of each array's move.
    """

    def __init__(self, names: list[str], array_names: list[str], exact: Floats) -> None:
        self.names = names
        self.array_names = array_names
        self.ranks = Ranks(exact)
        self.lowest = np.array([quantiles[0] for quantiles, _ in self.ranks.knots])
        self.highest = np.array([quantiles[-1] for quantiles, _ in self.ranks.knots])
        self.may_be_nan = np.isnan(exact).any(axis=0)
        self.median_length = np.full(len(names) + len(array_names), 0.3)
        self.batches: list[Scores] = []  #: The scores: 2 moves × replicates × columns.
        self.n_factors = (Kind.DIRECTION + 1) * len(names)  #: The columns that enter products.
        #: For each product, the sums of its differences between the moves, and of their squares.
        self.product_sums = np.zeros((self.n_factors, self.n_factors), np.float32)
        self.product_squares = np.zeros_like(self.product_sums)

    def add(self, values: Floats, distances: Floats) -> Floats:
        """Take the summaries at both ends of both moves, and return their jumps in rank.

        ``values`` is 2 moves × 2 ends × replicates × summaries; ``distances`` lacks the ends.
        """
        n_summaries = len(self.names)
        ranks = self.ranks(values.reshape(-1, n_summaries)).reshape(values.shape)
        level = ranks[:, 0]
        jumps = ranks[:, 1] - ranks[:, 0]
        jumps[np.abs(jumps) < SMALLEST_MOVE] = 0
        lengths = np.concatenate([np.abs(jumps), np.nan_to_num(distances)], axis=2)
        # From 0 to 1, and ½ at the median.
        bounded = 1 - self.median_length / (lengths + self.median_length)
        summary_length, array_length = np.split(bounded, [n_summaries], axis=2)
        by_kind = {
            Kind.LEVEL: level,
            Kind.SPREAD: 1.5 * level**2 - 0.5,
            # An error shows in the first move, which the later one lacks; hence the sign.
            Kind.DIRECTION: -np.sign(jumps) * summary_length,
            Kind.LENGTH: 2 * summary_length - 1,
            Kind.OUTLIER: 2.0 * self._is_outlier(values[:, 0]) - 1,
        }
        columns = [*(by_kind[kind] for kind in Kind), 2 * array_length - 1]
        scores = np.concatenate(columns, axis=2).astype(np.float32)
        self.batches.append(scores)
        first, later = np.ascontiguousarray(scores[..., : self.n_factors])
        self.product_sums += _gram(later) - _gram(first)
        self.product_squares += _gram(first**2) + _gram(later**2) - 2 * _gram(first * later)
        self._adapt(exact=values[0, 0], lengths=lengths[1])
        return jumps

    def _is_outlier(self, values: Floats) -> Flags:
        """Whether each lies beyond all the exact draws so far."""
        slack = SMALLEST_MOVE * (self.highest - self.lowest)
        is_beyond = (values < self.lowest - slack) | (values > self.highest + slack)
        return is_beyond | (np.isnan(values) & ~self.may_be_nan)

    def _adapt(self, exact: Floats, lengths: Floats) -> None:
        """Set the range of the summaries, and the median of the moves, for the next batch."""
        finite = np.where(np.isfinite(exact), exact, np.nan)
        self.lowest = np.fmin(self.lowest, np.fmin.reduce(finite))
        self.highest = np.fmax(self.highest, np.fmax.reduce(finite))
        n_zeros = np.sum(lengths == 0, axis=0)
        middle = (n_zeros + len(lengths) - 1) // 2  # Of the moves that went anywhere.
        median = np.sort(lengths, axis=0)[middle, np.arange(len(middle))]
        self.median_length = np.where(median > 0, median, self.median_length)

    def column(self, kind: Kind, name: str) -> int:
        """Where one score of one summary is."""
        return kind * len(self.names) + self.names.index(name)

    def quantity(self, column: int) -> str:
        """What one column of the scores measures."""
        first_array = len(Kind) * len(self.names)
        if column >= first_array:
            return WORDING[Kind.LENGTH].format(self.array_names[column - first_array])
        kind, number = divmod(column, len(self.names))
        return WORDING[Kind(kind)].format(self.names[number])

    def look(self) -> "Look":
        """Test all the scores so far."""
        self.batches = [np.concatenate(self.batches, axis=1)]
        return Look(self, self.batches[0])


class Look:
    """An interim analysis: the strongest evidence among single scores, and among their products."""

    def __init__(self, comparison: Comparison, scores: Scores) -> None:
        self.comparison = comparison
        self.scores = scores
        differences = (scores[1] - scores[0]) / 2
        self.squares = np.einsum("ij,ij->j", differences, differences).astype(float)
        self.varies = self.squares > 1e-2

        # The z-scores only choose whose wealth to compute, so their rounding does no harm.
        self.z = differences.sum(axis=0) / np.sqrt(self.squares + 1e-2)
        promise = np.abs(self.z) * np.minimum(1, self.squares) ** 0.25
        candidates = np.argsort(-promise)[:N_CANDIDATES]
        single_p = _p_value(differences[:, candidates], n_tests=len(self.z))

        errors = np.sqrt(comparison.product_squares.clip(0) + 1)
        products_z = np.triu(comparison.product_sums / errors, 1)
        i, j = divmod(int(np.abs(products_z).argmax()), comparison.n_factors)
        self.factors = i, j  #: The two columns whose product differs most.
        self.product = scores[..., i] * scores[..., j]
        self.product_z = float(products_z[i, j])
        n_products = comparison.n_factors * (comparison.n_factors - 1) // 2
        product_p = _p_value(np.diff(self.product.T) / 2, n_tests=n_products)

        self.p_value = min(single_p, product_p)  #: Valid at any stopping time.
        no_single_is_clear = np.abs(self.z).max() < self.threshold + 2
        self.product_is_clearest = product_p < single_p and no_single_is_clear
        most_varied = differences[:, [self.squares.argmax()]]
        #: The p-value if every difference had pointed one way.
        self.least_p_value = _p_value(np.abs(most_varied), n_tests=len(self.z))

    @property
    def threshold(self) -> float:
        """The z of one score that makes the run go on. A right step seldom reaches it."""
        return float(-ndtri(0.1 / max(self.varies.sum(), 2)))

    @property
    def suspicion(self) -> float:
        """The largest z of either family, over that family's threshold."""
        n_factors = self.comparison.n_factors
        n_products = max(self.varies[:n_factors].sum() * n_factors, 2)
        product_threshold = -ndtri(0.05 / n_products)
        return max(np.abs(self.z).max() / self.threshold, abs(self.product_z) / product_threshold)

    def z_score(self, kind: Kind, name: str) -> float:
        """That of one score of one summary; 0 if the score never differs between the moves."""
        column = self.comparison.column(kind, name)
        return float(self.z[column]) if self.varies[column] else 0.0

    def findings(self) -> list[Finding]:
        """One for each single score that varies."""
        return [self._finding(column) for column in np.flatnonzero(self.varies).tolist()]

    def moved(self) -> list[str]:
        """The summaries of which some score, or the clearest product, has plainly moved."""
        names = self.comparison.names
        columns = np.flatnonzero(np.abs(self.z[: len(Kind) * len(names)]) > self.threshold + 1)
        factors = self.factors if self.product_is_clearest else ()
        return [names[column % len(names)] for column in (*columns, *factors)]

    def clearest_finding(self) -> Finding:
        """The plainest quantity that moved nearly as clearly as any."""
        if self.product_is_clearest:
            a, b = map(self.comparison.quantity, self.factors)
            return Finding(f"the correlation of {a} with {b}", _shift(self.product), self.product_z)
        is_clear = np.abs(self.z) >= 0.75 * np.abs(self.z).max()
        return self._finding(int(is_clear.argmax()))

    def _finding(self, column: int) -> Finding:
        quantity = self.comparison.quantity(column)
        return Finding(quantity, _shift(self.scores[..., column]), float(self.z[column]))

    def visible_shifts(self) -> list[float]:
        """For each summary that moves, the shift that would be noticed nine times in ten."""
        z_needed = self.threshold + ndtri(0.9)
        sums_needed = np.maximum(z_needed * np.sqrt(self.squares), LEAST_SUM)
        n_replicates = self.scores.shape[1]
        sd = self.scores[0].std(axis=0)
        shifts = 2 * sums_needed / n_replicates / sd
        visible = []
        for number, name in enumerate(self.comparison.names):
            level = self.comparison.column(Kind.LEVEL, name)
            direction = self.comparison.column(Kind.DIRECTION, name)
            if self.varies[direction] and sd[level] > 0.1:
                # A direction's score is in units of the move, which may be far shorter than an sd.
                move_in_sd = 1.5 * self.comparison.median_length[number] / sd[level]
                visible.append(min(shifts[level], shifts[direction] * move_in_sd))
        return visible


def log_wealth(differences: NDArray[np.floating]) -> Floats:
    """For each column of numbers from −1 to 1, the logarithm of what betting 1 on them has won."""
    stakes = np.concatenate([STAKES, -STAKES])
    at_each_stake = np.log1p(stakes[:, None, None] * differences).sum(axis=1)
    return logsumexp(at_each_stake, axis=0) - np.log(len(stakes))


def _p_value(differences: NDArray[np.floating], n_tests: int) -> float:
    """One over the greatest wealth of any column, with Bonferroni's correction."""
    log_p = np.log(N_FAMILIES * n_tests) - log_wealth(differences).max()
    return float(np.exp(min(log_p, 0)))


def _gram(matrix: Scores) -> Scores:
    return matrix.T @ matrix


def _shift(scores: Scores) -> float:
    """From the first move's mean score to the later move's, in standard deviations."""
    first, later = scores
    return float((later.mean() - first.mean()) / max(scores.std(), 1e-12))

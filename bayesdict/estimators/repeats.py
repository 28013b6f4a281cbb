"""Finding the rows that repeat one another, exactly or with a little noise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.progress import check_interrupt
from bayesdict.estimators.scaler import fit_scaler

# A knot is a set of rows that are several times closer to each other than to any other row. A
# small jump in distance will do if most rows show one, and otherwise it must be large.
COMMON_JUMP = 1.75
COMMON_SHARE = 2 / 3
RARE_JUMP = 4.0
# Where knots are common, rows are linked up to so many times the width of the usual one.
SLACK = 1.2
# In few dimensions rows often fall close together. The jump must then be this unlikely.
CHANCE = 0.01
# Knots that hold a smaller share of a class are put down to chance.
LEAST_SHARE = 0.1
# Distances are taken within blocks of rows. A cut may part a knot, so there are several tries.
BLOCK_ROWS = 512
N_TRIES = 3
# A column with no more values than this may be a category.
MOST_LEVELS = 20


def repeated_rows(X: Floats, labels: Integers) -> Integers:
    """A number for each row, from 0, which its repeats share. Near ones are of its own class."""
    equal = equal_rows(X)
    distinct = np.unique(equal, return_index=True)[1]
    if _fills_a_grid(X[distinct]):
        return np.arange(len(X))
    repeats = np.arange(len(distinct))
    # Noise may be of one size in all columns, or in proportion to each.
    for scaling in "none", "columns":
        Y = fit_scaler(X[distinct], scaling, centred=True, unit_length=True).apply(X[distinct])
        knots = np.arange(len(distinct))
        for members in pd.Series(knots).groupby(labels[distinct]).indices.values():
            knots[members] = members[_near_repeats(Y[members])]
        repeats = join(repeats, _without_shared_knots(Y, knots, labels[distinct]))
    return repeats[equal]


def equal_rows(X: Floats) -> Integers:
    """A number for each row, in order of appearance, which equal rows share."""
    cells = np.where(np.isnan(X), np.inf, X + 0.0)  # One spelling for a gap, and one for zero.
    return pd.factorize(np.array([row.tobytes() for row in cells], dtype=object))[0]


def join(first: Integers, second: Integers) -> Integers:
    """Numbers in order of appearance, shared by rows that share either of these numbers."""
    n = len(first)
    edges = coo_array((np.ones(n), (first, n + second)), shape=(2 * n, 2 * n))
    return pd.factorize(connected_components(edges, directed=False)[1][first])[0]


def _fills_a_grid(distinct: Floats) -> bool:
    """Whether so few rows are possible that they repeat by chance, as new rows will too."""
    n_possible = 1
    for column in distinct.T:
        n_levels = len(np.unique(column))
        n_possible *= n_levels
        if n_levels > MOST_LEVELS or n_possible > 2 * len(distinct):
            return False
    return True


def _near_repeats(Y: Floats) -> Integers:
    """The knots among one class's rows. Many small ones are repeats; a few large are clusters."""
    alone = np.arange(len(Y))
    if len(Y) < 4:
        return alone
    Y = _centred(Y)
    rng = np.random.default_rng(0)
    knots = alone
    for _ in range(N_TRIES if len(Y) > BLOCK_ROWS else 1):
        found = alone.copy()
        for block in blocks(Y, alone, rng):
            found[block] = block[_knots(Y[block])]
        knots = join(knots, found)
        sizes = np.bincount(knots)
        if np.mean(sizes[knots] > 1) < LEAST_SHARE:
            return alone
    # A knot's peers have at least a third of its size. Four knots may have 8 rows each, and ten 50.
    n_peers = len(sizes) - np.searchsorted(np.sort(sizes), np.maximum(sizes / 3, 2))
    is_repeat = sizes <= n_peers**2 / 2
    return pd.factorize(np.where(is_repeat[knots], knots, len(Y) + alone))[0]


def _without_shared_knots(Y: Floats, knots: Integers, labels: Integers) -> Integers:
    """Undo each knot that other classes sit in: it is a cluster of theirs too, such as a batch."""
    alone = np.arange(len(Y))
    knots = pd.factorize(knots)[0]
    if knots.max() == len(Y) - 1:
        return alone
    Y = _centred(Y)
    rng = np.random.default_rng(0)
    # Each row's squared distances: in all to the rest of its knot, and the least to another class.
    to_mates, n_mates = np.zeros((2, len(Y)))
    to_stranger = np.full(len(Y), np.inf)
    for _ in range(N_TRIES if len(Y) > BLOCK_ROWS else 1):
        for rows in blocks(Y, alone, rng):
            squared = squared_distances(Y[rows])
            is_mate = knots[rows, None] == knots[rows]
            np.fill_diagonal(is_mate, False)
            strangers = np.where(labels[rows, None] != labels[rows], squared, np.inf)
            to_mates[rows] += np.sum(squared, axis=1, where=is_mate)
            n_mates[rows] += is_mate.sum(axis=1)
            to_stranger[rows] = np.minimum(to_stranger[rows], strangers.min(axis=1))
    is_crowded = to_stranger < COMMON_JUMP**2 * to_mates / n_mates.clip(1)
    is_shared = np.bincount(knots, is_crowded) > np.bincount(knots, n_mates > 0) / 2
    return pd.factorize(np.where(is_shared[knots], len(Y) + alone, knots))[0]


def _centred(Y: Floats) -> Floats:
    """The rows less their mean, which also fills their gaps."""
    return np.nan_to_num(Y - np.nansum(Y, axis=0) / np.sum(~np.isnan(Y), axis=0).clip(1))


def squared_distances(Y: Floats) -> Floats:
    """Between all pairs of rows. A floor hides rounding errors, whose ratios mean nothing."""
    check_interrupt()
    Y = Y - Y.mean(axis=0)
    gram = Y @ Y.T
    lengths = gram.diagonal()
    return (lengths[:, None] + lengths - 2 * gram).clip(1e-12 * lengths.mean())


def blocks(Y: Floats, rows: Integers, rng: Generator) -> Iterator[Integers]:
    """Halve the rows along random directions, which seldom parts close ones, until they are few."""
    if len(rows) <= BLOCK_ROWS:
        yield rows
        return
    order = np.argsort(Y[rows] @ rng.normal(size=Y.shape[1]))
    for half in np.array_split(rows[order], 2):
        yield from blocks(Y, half, rng)


def _knots(Y: Floats) -> Integers:
    """Link two rows if each comes before the first jump in the other's sorted distances."""
    squared = squared_distances(Y)
    # The inner products of the centred rows follow from their distances.
    means = squared.mean(axis=0)
    gram = (means[:, None] + means - means.mean() - squared) / 2
    if not np.vdot(gram, gram):
        return np.arange(len(Y))
    nearest = np.sort(squared, axis=1)[:, 1 : len(Y) // 2 + 1]
    dimension = gram.trace() ** 2 / np.vdot(gram, gram)

    reach = _before_jump(nearest, dimension, COMMON_JUMP)
    if np.mean(reach > 0) > COMMON_SHARE:
        # The knots show the size of the noise, which finds those in crowded places too.
        reach = np.maximum(reach, SLACK**2 * np.median(reach[reach > 0]))
    else:
        reach = _before_jump(nearest, dimension, RARE_JUMP)
    is_close = squared <= reach[:, None]
    return connected_components(coo_array(is_close & is_close.T), directed=False)[1]


def _before_jump(nearest: Floats, dimension: float, least: float) -> Floats:
    """In each row of sorted squared distances, the last before a jump, or 0 if there is none."""
    # Among rows scattered in d dimensions, a jump by r after k neighbours has the chance r^(−dk).
    k = np.arange(1, nearest.shape[1])
    jump = np.maximum(CHANCE ** (-1 / (dimension * k)), least)
    is_jump = nearest[:, 1:] > jump**2 * nearest[:, :-1]
    return nearest[np.arange(len(nearest)), is_jump.argmax(axis=1)] * is_jump.any(axis=1)

"""Densities of rows with gaps, by each route, against each row's own dense Gaussian."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from bayesdict.estimators import densities
from bayesdict.estimators.densities import class_moments, marginal_log_densities
from bayesdict.estimators.jbdc.impute import gaussian_fill


def dense_scores(classes, Y, g, epsilon, noise):
    own = [np.cov(rows.T) for rows in classes]
    pooled = np.average(own, axis=0, weights=[len(rows) - 1 for rows in classes])
    floor = noise + epsilon * pooled.trace() / len(pooled)
    scores = np.zeros((len(Y), len(classes)))
    for i, c in np.ndindex(scores.shape):
        seen = ~np.isnan(Y[i])
        covariance = (g * own[c] + (1 - g) * pooled + floor * np.eye(len(pooled)))[seen][:, seen]
        step = (Y[i] - classes[c].mean(axis=0))[seen]
        distance = step @ np.linalg.solve(covariance, step)
        scores[i, c] = -(distance + np.linalg.slogdet(covariance)[1]) / 2
    return scores


def gappy(rows, rng):
    """From no gap to nothing but gaps, with each pattern in two rows that lie apart."""
    (n, L), counts = rows.shape, np.r_[0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 8, -3, -1]
    counts = np.resize(np.append(counts % L, L), n // 2)
    gaps = rng.random((n // 2, L)).argsort(axis=1) < counts[:, None]
    return np.where(np.tile(gaps, (2, 1)), np.nan, rows)


def from_best(scores):
    return scores - scores.max(axis=1, keepdims=True)


@pytest.fixture
def inverted(monkeypatch):
    """The numbers of gaps in the patterns that were scored from an inverse."""
    counts, route = set(), densities._scores_by_precision

    def watched(moments, Y, patterns, *rest):
        counts.update(len(pattern.missing) for pattern in patterns)
        return route(moments, Y, patterns, *rest)

    monkeypatch.setattr(densities, "_scores_by_precision", watched)
    return counts


@pytest.mark.parametrize("g", [0, 0.6, 1])
@pytest.mark.parametrize(("epsilon", "noise"), [(0.05, 0.1), (1e-6, 1e-12)])
@pytest.mark.parametrize(
    ("L", "size", "rank", "decades"),
    [
        (16, 40, 16, 0),
        (16, 40, 3, 0),
        (16, 5, 16, 0),
        (16, 40, 16, 6),
        (60, 4, 60, 0),
        (60, 5, 2, 6),
    ],
    ids=["tall", "low rank", "small classes", "mixed units", "wide", "wide and of low rank"],
)
def test_scores_are_densities_on_the_observed_features(
    L, size, rank, decades, epsilon, noise, g, rng, inverted
):
    """Checks :eq:`jbdc-gaussian-gaps` and :eq:`jbdc-gaussian-inverse`."""
    basis = rng.normal(size=(rank, L)) * np.logspace(0, -decades, L)
    rows = [rng.normal(c, 1 + c, (size + c + 20, rank)) @ basis for c in range(3)]
    classes, Y = [each[20:] for each in rows], gappy(np.vstack([each[:20] for each in rows]), rng)
    ours = marginal_log_densities(class_moments(classes, noise), Y, g, epsilon)
    # Any method loses the digits of the condition number, which is up to about L / ε.
    tolerance = 100 * np.finfo(float).eps * L / epsilon
    dense = dense_scores(classes, Y, g, epsilon, noise)
    assert_allclose(from_best(ours), from_best(dense), tolerance, tolerance)
    assert ({1, 5} <= inverted <= {1, 2, 3, 4, 5, 8}) if L == 16 else not inverted


def test_a_class_far_wider_than_the_rest_is_not_inverted(rng, inverted):
    classes = [rng.normal(size=(5000, 16)), 1e9 * rng.normal(size=(2, 16))]
    Y = gappy(rng.normal(size=(60, 16)), rng)
    assert np.isfinite(marginal_log_densities(class_moments(classes, 1e-12), Y, 0.9, 1e-6)).all()
    assert not inverted


def test_an_absurd_row_keeps_its_class_under_one_covariance(rng, inverted):
    moments = class_moments([rng.normal(c, 1, (30, 16)) for c in range(3)], 0.1)
    Y = gappy(rng.normal(size=(60, 16)), rng)
    near, far = (marginal_log_densities(moments, Y * size, 0, 0.05) / size for size in (1e10, 1e50))
    assert_allclose(from_best(far), from_best(near), atol=1e-7)
    assert inverted


def test_wide_rows_may_miss_all_that_an_axis_rests_on(rng):
    classes = [np.pad(rng.normal(c, 1, (4, 3)), ((0, 0), (0, 57))) for c in range(2)]
    Y = rng.normal(size=(4, 60))
    Y[:2, :2] = Y[2:, :3] = np.nan
    ours = marginal_log_densities(class_moments(classes, 0.1), Y, 0.5, 0.05)
    assert_allclose(
        from_best(ours), from_best(dense_scores(classes, Y, 0.5, 0.05, 0.1)), atol=1e-12
    )


@pytest.mark.parametrize("n_atoms", [0, 4, 40])
@pytest.mark.parametrize("lambda_y", [2, 1e6])
def test_gaps_are_filled_with_their_conditional_means(n_atoms, lambda_y, rng):
    phi, codes = rng.normal(size=(n_atoms, 16)), rng.normal(size=(30, n_atoms))
    draw = Mock(phi=phi, codes=csr_array(codes), lambda_y=lambda_y)
    covariance = phi.T @ codes.T @ codes @ phi / 30 + np.eye(16) / lambda_y
    Y = gappy(codes @ phi + rng.normal(size=(30, 16)) / lambda_y**0.5, rng)
    for row, seen, ours in zip(Y, ~np.isnan(Y), gaussian_fill(Y, draw), strict=True):
        weights = np.linalg.solve(covariance[seen][:, seen], row[seen])
        assert_allclose(ours, np.where(seen, row, covariance[:, seen] @ weights), atol=1e-6)

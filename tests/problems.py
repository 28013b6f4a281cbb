"""Small data sets for the estimators' tests."""

import numpy as np


def blobs(n_rows=60, n_features=4, n_classes=3):
    """Classes that are easy to tell apart, by position and by direction."""
    y = np.arange(n_rows) % n_classes
    noise = np.random.default_rng(0).normal(size=(n_rows, n_features))
    return 8 * np.eye(n_features)[y % n_features] + noise, y

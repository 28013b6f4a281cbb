"""What could never finish is refused at once."""

import numpy as np
import pytest

from bayesdict import (
    BetaProcessClassifier,
    GibbsISVMClassifier,
    JBDCClassifier,
    M2DPMClassifier,
    VariationalISVMClassifier,
)

SAMPLERS = BetaProcessClassifier, JBDCClassifier, GibbsISVMClassifier
OPTIMISERS = M2DPMClassifier, VariationalISVMClassifier


@pytest.mark.parametrize("kind", SAMPLERS + OPTIMISERS)
def test_too_many_runs_or_classes(kind, rng):
    X, ids = rng.normal(size=(20_002, 2)), np.arange(20_002) // 2
    name = "n_chains" if kind in SAMPLERS else "n_starts"
    with pytest.raises(ValueError, match=f"{name} must be at most 10,000"):
        kind(**{name: 10**9}).fit(X[:4], ids[:4])
    with pytest.raises(ValueError, match="10,001 classes"):
        kind().fit(X, ids)

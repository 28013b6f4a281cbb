import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesdict import jbdc
from bayesdict.core import Noise
from bayesdict.jbdc.defaults import resolve_prior
from bayesdict.jbdc.start import start_state


@pytest.mark.parametrize(("n_rows", "width", "n_atoms"), [(80, 50, 3), (4, 30, 6), (30, 2, 6)])
def test_rows_with_gaps_start_from_their_best_low_rank_fit(n_rows, width, n_atoms, rng):
    Y = rng.normal(size=(n_rows, width)) * 0.8 ** np.arange(width)
    Y[0, 0] = np.nan
    data = jbdc.Data(Y, None)
    state = start_state(data, n_atoms, resolve_prior(None, data, n_atoms), "collapsed", Noise(0))
    U, values, Vh = np.linalg.svd(data.Y, full_matrices=False)
    best = (U * values)[:, :n_atoms] @ Vh[:n_atoms]
    assert_allclose(state.s @ state.phi, best, atol=1e-3)

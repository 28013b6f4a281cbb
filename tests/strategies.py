"""Hypothesis strategies that every model's tests share."""

import numpy as np
from hypothesis import strategies as st

generators = st.integers(0, 2**32).map(np.random.default_rng)
precisions = st.floats(-6, 6).map(lambda power: 10.0**power)
moderate = st.floats(-1.5, 1.5).map(lambda power: 10.0**power)
sizes = st.integers(1, 5)

"""Small random problems, and how each conditional is called on one."""

import numpy as np
from hypothesis import strategies as st

from bayesdict import jbdc
from tests.strategies import generators, moderate, sizes


@st.composite
def problems(draw, precisions=moderate):
    """A state, data and prior that have nothing to do with one another."""
    N, L, C, K, rng = draw(sizes), draw(sizes), draw(sizes), draw(sizes) + 1, draw(generators)
    prior = jbdc.Prior(*(draw(moderate) for _ in range(6)), draw(precisions), draw(precisions))
    state = jbdc.State(
        phi=rng.normal(size=(K, L)),
        psi=rng.normal(size=(K, C)),
        z=rng.random((N, K)) < 0.6,
        s=rng.normal(size=(N, K)),
        t=rng.normal(size=(N, K)),
        logit_pi=rng.normal(size=(C, K)),
        lambda_s=np.array([draw(precisions) for _ in range(C)]),
        lambda_t=np.array([draw(precisions) for _ in range(C)]),
        lambda_y=draw(precisions),
        lambda_h=draw(precisions),
    )
    data = jbdc.Data(rng.normal(size=(N, L)), rng.integers(C, size=N), rng.normal(size=(N, C)))
    return state, data, prior, int(rng.integers(N)), int(rng.integers(K))


def call(module, name, state, data, prior, i, k):
    """The variable that this conditional is for, its index, and its distribution."""
    c, z, s, t = data.labels[i], state.z, state.s, state.t
    rows, phi, psi = data.labels == c, state.phi[k], state.psi[k]
    r = module.residual_without(k, data.Y, z * s, state.phi)
    q = module.residual_without(k, data.H, z * t, state.psi)
    lambda_s, lambda_t = state.lambda_s[c], state.lambda_t[c]
    fit = (phi, psi, r[i], q[i], state.lambda_y, state.lambda_h)
    variable, index, *arguments = {
        "dictionary_atom": ("phi", k, z[:, k], s[:, k], r, state.lambda_y, prior),
        "classifier_atom": ("psi", k, z[:, k], t[:, k], q, state.lambda_h, prior),
        "inclusion": ("z", (i, k), state.logit_pi[c, k], s[i, k], t[i, k], *fit),
        "dictionary_weight": ("s", (i, k), z[i, k], phi, r[i], lambda_s, state.lambda_y),
        "classifier_weight": ("t", (i, k), z[i, k], psi, q[i], lambda_t, state.lambda_h),
        "inclusion_probability": ("pi", (c, k), z[rows, k].sum(), rows.sum(), len(z.T), prior),
        "dictionary_weight_precision": ("lambda_s", c, s[rows], prior),
        "classifier_weight_precision": ("lambda_t", c, t[rows], prior),
        "data_precision": ("lambda_y", (), data.Y - (z * s) @ state.phi, prior),
        "label_precision": ("lambda_h", (), data.H - (z * t) @ state.psi, prior),
        "collapsed_inclusion": ("z", (i, k), state.logit_pi[c, k], lambda_s, lambda_t, *fit),
        "collapsed_weight_precision": ("lambda_s", c, z[rows], s[rows], prior),
    }[name]
    return variable, index, getattr(module, name)(*arguments)


def replaced(state, variable, index, value):
    changed, array = state.copy(), np.array(getattr(state, variable))
    array[index] = value
    setattr(changed, variable, array)
    return changed

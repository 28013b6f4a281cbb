r"""
A Gibbs sampler, one conditional at a time
==========================================

Each of 400 noisy pictures is a sum of a few hidden patterns. Can we recover the
patterns, without being told how many there are? We build JBDC's sampler from
nothing, and each new conditional lets us forget one more part of the truth.

The labels are left out. Their half of :eq:`jbdc-model` mirrors the half built here,
with :math:`h, \psi, t` in place of :math:`y, \phi, s`.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA, DictionaryLearning

from bayesdict import jbdc, verify
from bayesdict.core import Bernoulli, Beta, Gamma, Normal
from bayesdict.plots import plot_atoms, plot_trace

SEED = 0
rng = np.random.default_rng(SEED)

# %%
# A planted dictionary
# --------------------
# The atoms are the ten bars of a 5 × 5 picture. A row uses each with the chance
# 0.2, and gives it a normal weight. The sampler will have room for 16 atoms, so the
# truth is padded with six that no row uses.

N, L, K, NOISE = 400, 25, 16, 0.15
bars = np.r_[np.repeat(np.eye(5), 5, axis=1), np.tile(np.eye(5), 5)] / np.sqrt(5)
true_z = (rng.random((N, K)) < 0.2) & (np.arange(K) < 10)
true_s = rng.normal(size=(N, K))
Y = (true_z * true_s)[:, :10] @ bars + rng.normal(0, NOISE, (N, L))
data, prior = jbdc.Data(Y, None), jbdc.Prior(a=1, b=20, lambda_phi=L)


def show(rows):
    figure = plt.figure(figsize=(8, 0.3 + 0.9 * len(rows)), layout="constrained")
    for number, (title, atoms) in enumerate(rows.items(), start=1):
        ax = figure.add_subplot(len(rows), 1, number, anchor="W")
        plot_atoms(atoms, ax=ax, n_columns=K).set_title(title, loc="left", size=10)
        ax.label_outer()
    plt.show()


def bars_found(atoms):
    """The bars that some atom matches, up to sign and length."""
    cosines = bars @ atoms.T / np.linalg.norm(atoms, axis=1)
    return np.sum(np.abs(cosines).max(axis=1) > 0.95)


show({"the planted atoms": bars, "the first 16 rows": Y[:K]})

# %%
# The atoms
# ---------
# Take every other atom's part away from each row. What is left,
# :eq:`jbdc-residual`, measures atom :math:`k`, and Theorem 1 gives :eq:`jbdc-phi`.
# A conditional returns a distribution; drawing from it is a separate step.


def residual(state, data, k):
    w = state.z * state.s
    return data.Y - w @ state.phi + np.outer(w[:, k], state.phi[k])


def atom(state, data, prior, k):
    w, r = state.z[:, k] * state.s[:, k], residual(state, data, k)
    precision = prior.lambda_phi + state.lambda_y * (w @ w)
    return Normal(state.lambda_y * (w @ r) / precision, precision)


def draw_atoms(state):
    for k in range(K):
        state.phi[k] = atom(state, data, prior, k).draw(rng)


# %%
# To try it, start with random atoms and hold everything else at the truth. The ten
# bars appear. An atom that no row uses is a draw from its prior: mere noise.


def start(**known):
    state = jbdc.simulate(np.zeros(N), L, K, prior, rng, label_channel=False)[0]
    state.z, state.s = rng.random((N, K)) < 0.2, rng.normal(size=(N, K))
    state.pi, state.lambda_s, state.lambda_y = np.full((1, K), 0.2), np.ones(1), 1.0
    vars(state).update({name: np.copy(value) for name, value in known.items()})
    return state


def run(state, steps, n_sweeps):
    for _ in range(n_sweeps):
        for step in steps:
            step(state)
    print(f"{bars_found(state.phi)} of 10 bars found")
    return state


state = run(start(z=true_z, s=true_s, lambda_y=NOISE**-2), [draw_atoms], 5)
show({"given z and s": state.phi})

# %%
# The weights
# -----------
# The same residual measures the weight :math:`s_{ik}`: :eq:`jbdc-s`. No row's step
# mentions another row, so we draw a whole column at once. Now only
# :math:`z` and the precisions are given. Some bars come back negated, because
# :math:`(-\phi_k)(-s_{ik})` explains the data as well as :math:`\phi_k s_{ik}`.


def weights(state, data, prior, k):
    z, phi, r = state.z[:, k], state.phi[k], residual(state, data, k)
    precision = state.lambda_s + state.lambda_y * z * (phi @ phi)
    return Normal(state.lambda_y * z * (r @ phi) / precision, precision)


def draw_weights(state):
    for k in range(K):
        state.s[:, k] = weights(state, data, prior, k).draw(rng)


state = run(start(z=true_z, lambda_y=NOISE**-2), [draw_atoms, draw_weights], 50)
show({"given z": state.phi})

# %%
# Which atoms a row uses
# ----------------------
# Switching :math:`z_{ik}` on changes the row's squared error, and that change moves
# the prior log-odds: :eq:`jbdc-z`. The chance :math:`\pi_k` is a coin's bias after
# :math:`N` tosses: :eq:`jbdc-pi`.


def switches(state, data, prior, k):
    s, phi, r = state.s[:, k], state.phi[k], residual(state, data, k)
    extra_error = s**2 * (phi @ phi) - 2 * s * (r @ phi)
    return Bernoulli(state.logit_pi[0, k] - state.lambda_y / 2 * extra_error)


def chances(state, data, prior):
    (N, K), users = state.z.shape, state.z.sum(axis=0)
    return Beta(prior.a / K + users, prior.b * (K - 1) / K + N - users)


def draw_switches(state):
    for k in range(K):
        state.z[:, k] = switches(state, data, prior, k).draw(rng)
    state.logit_pi[0] = chances(state, data, prior).draw_logit(rng)


# %%
# The precisions
# --------------
# Half the count joins the shape, and half the sum of squares joins the rate:
# :eq:`jbdc-lambda-s` and :eq:`jbdc-lambda-y`.


def weight_precision(state, data, prior):
    return Gamma(prior.c + state.s.size / 2, prior.d + np.sum(state.s**2) / 2)


def noise_precision(state, data, prior):
    errors = data.Y - (state.z * state.s) @ state.phi
    return Gamma(prior.e + errors.size / 2, prior.f + np.sum(errors**2) / 2)


def draw_precisions(state):
    state.lambda_s[0] = weight_precision(state, data, prior).draw(rng)
    state.lambda_y = noise_precision(state, data, prior).draw(rng)


# %%
# Are they right?
# ---------------
# Good pictures prove little: a sampler with a wrong precision can find bars too. So
# hold each conditional to the joint density, :eq:`jbdc-joint`, on small random
# states. :doc:`/verify/derivation` explains the check.


def one_row(conditional):
    def for_row(state, data, prior, i, k):
        law = conditional(state, data, prior, k)
        return type(law)(*(parameter[i] for parameter in law))

    return for_row


cases = [
    (*jbdc.simulate([0] * 4, 2, 3, each, rng, label_channel=False), each)
    for each in [jbdc.Prior(6, 5, 3, 2, 4, 1.5, 0.7), jbdc.Prior(9, 4, 5, 7, 2, 3)]
]
for variable, conditional, n_indices in [
    ("phi", atom, 1),
    ("s", one_row(weights), 2),
    ("z", one_row(switches), 2),
    ("pi", chances, 0),
    ("lambda_s", weight_precision, 0),
    ("lambda_y", noise_precision, 0),
]:
    print(
        verify.check_conditional(
            jbdc.log_joint, conditional, variable, cases, n_indices
        )
    )

# %%
# The whole sampler
# -----------------
# Now nothing is given. Three chains start from noise. Each finds the noise level
# and, in an order of its own, all the bars or nearly all.

trace, found = {"bars_found": [], "noise_level": []}, {}


def record(state):
    trace["bars_found"][-1].append(bars_found(state.phi))
    trace["noise_level"][-1].append(state.lambda_y**-0.5)


steps = [record, draw_atoms, draw_switches, draw_weights, draw_precisions]
for chain in 1, 2, 3:
    for history in trace.values():
        history.append([])
    state = run(start(), steps, 300)
    users = state.z.sum(axis=0)
    print("  rows that use each atom:", *np.sort(users)[::-1])
    found[f"chain {chain}, most used first"] = state.phi[np.argsort(-users)]
show(found)

axes = plt.subplots(1, 2, figsize=(8, 2.8), layout="constrained")[1]
for name, ax in zip(trace, axes, strict=True):
    plot_trace(trace, name, ax=ax)
axes[1].axhline(NOISE, color="black", ls=":")
plt.show()

# %%
# The prior on :math:`\pi` tends to empty the spare atoms, but slowly. A chain
# often holds two copies of a bar, which share its rows. Gibbs moves one row at a
# time between them, so after 300 sweeps *the atoms in use overstate the truth*.
#
# The controls
# ------------
# Both rivals are told that there are ten atoms. Principal component analysis, PCA
# [Bishop2006]_, finds the space that the bars span, but its axes must be at right
# angles, and crossing bars are not. What finds the bars is the sparsity of the
# codes, and a lasso penalty [Tibshirani1996]_ supplies that with no sampling:
# scikit-learn's dictionary does about as well as ours. It needs a penalty that
# suits the noise, where the sampler inferred the noise.

lasso = DictionaryLearning(10, alpha=2 * NOISE, max_iter=25, random_state=SEED)
controls = {
    "PCA": PCA(10).fit(Y).components_,
    "lasso": lasso.fit(Y).components_,
}
show({f"{name}: {bars_found(each)} bars": each for name, each in controls.items()})

# %%
# Something to try
# ----------------
# - Raise ``NOISE`` until the sampler loses bars. Does the lasso lose them sooner?
# - Plant two more atoms, the picture's diagonals. Does the sampler find them,
#   although each crosses every bar?

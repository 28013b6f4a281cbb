r"""
Changing a prior
================

JBDC's prior treats the entries of an atom as unrelated. Suppose that the rows are
spectra, whose atoms are smooth. Does it pay to say so? We change the prior, derive
the one step that changes, check it, and run it inside the sampler. That takes no
compiler and no edit to the package.
"""

import matplotlib.pyplot as plt
import numpy as np

from bayesdict import jbdc, verify
from bayesdict.core import MultivariateNormal, Normal

SEED = 0
plt.style.use("tableau-colorblind10")
rng = np.random.default_rng(SEED)

# %%
# 1. Write down the new model
# ---------------------------
# Let :math:`D` take a vector's second differences, which are 0 on a straight line,
# and charge an atom :math:`\frac{\kappa}{2} \lVert D \phi_k \rVert^2` for bending:
#
# .. math::
#
#    \phi_k \sim \mathcal{N}(0, \Lambda_0^{-1}), \qquad
#    \Lambda_0 = \lambda_\phi I + \kappa D^{\mathsf{T}} D.
#
# The new joint is :eq:`jbdc-joint` with one factor swapped. Write it from the
# model, and not from your derivation, since it is to be the judge of that.

KAPPA = 10_000


def smooth_prior(L, prior):
    D = np.diff(np.eye(L), n=2, axis=0)
    precision = prior.lambda_phi * np.eye(L) + KAPPA * D.T @ D
    return MultivariateNormal(np.zeros(L), precision)


def smooth_log_joint(state, data, prior):
    old = Normal(0, prior.lambda_phi).logpdf(state.phi)
    new = sum(map(smooth_prior(data.Y.shape[1], prior).logpdf, state.phi))
    return jbdc.log_joint(state, data, prior) - old + new


N, L, K = 30, 60, 3
prior = jbdc.Prior(a=3, b=3, lambda_phi=4)
laws = {"old": Normal(np.zeros(L), prior.lambda_phi), "new": smooth_prior(L, prior)}
axes = plt.subplots(1, 2, figsize=(8, 2.4), layout="constrained")[1]
for (name, law), ax in zip(laws.items(), axes, strict=True):
    ax.plot(np.transpose([law.draw(rng), law.draw(rng)]))
    ax.set(
        title=f"two atoms from the {name} prior", xlabel="feature", ylabel="value"
    )
plt.show()

# %%
# 2. Derive the step again
# ------------------------
# The swapped factor mentions only :math:`\phi_k`, so only its conditional changes.
# The stacked residuals measure :math:`\phi_k` just as they did for :eq:`jbdc-phi`.
# With :math:`w_i = z_{ik} s_{ik}` and the new :math:`\Lambda_0`, Theorem 1,
# :eq:`theorem-1`, gives
#
# .. math::
#
#    \Lambda = \Lambda_0 + \lambda_y \sum_i w_i^2\, I, \qquad
#    \mu = \Lambda^{-1} \lambda_y \sum_i w_i r_{ik}.
#
# The precision is now a full matrix. Our function takes the same arguments as the
# one that it will replace, :func:`~bayesdict.jbdc.conditionals.dictionary_atom`.


def smooth_atom(z, s, r, lambda_y, prior):
    w, L = z * s, r.shape[1]
    precision = smooth_prior(L, prior).precision + lambda_y * (w @ w) * np.eye(L)
    mean = np.linalg.solve(precision, lambda_y * w @ r)
    return MultivariateNormal(mean, precision)


# %%
# 3. Check it
# -----------
# Between two values of :math:`\phi_k`, a right conditional's log-density changes by
# exactly as much as the log joint. The old step must fail against the new joint, or
# the check could not see our change. So must a tempting shortcut, which puts the
# new precision around the old mean.


def shortcut(*arguments):
    old_mean = jbdc.reference.dictionary_atom(*arguments).mean
    return MultivariateNormal(old_mean, smooth_atom(*arguments).precision)


def check(log_joint, step):
    def conditional(state, data, prior, k):
        z, s = state.z, state.s
        r = jbdc.reference.residual_without(k, data.Y, z * s, state.phi)
        return step(z[:, k], s[:, k], r, state.lambda_y, prior)

    cases = verify.jbdc_cases()
    return verify.check_conditional(log_joint, conditional, "phi", cases, 1)


print(f"{'':16} old joint   new joint")
for step in jbdc.reference.dictionary_atom, shortcut, smooth_atom:
    old, new = check(jbdc.log_joint, step), check(smooth_log_joint, step)
    print(f"{step.__name__:16} {old.status:11} {new.status}")

# %%
# 4. Run it
# ---------
# ``conditionals`` maps names in :mod:`bayesdict.jbdc.reference` to our own
# functions, and the plain sweep calls them in place of its own. The control is the
# old prior, from the same start.
#
# The rows are 30 noisy mixtures of three bumps. Atoms can swap and change sign
# between draws, so we average what does not: each row's reconstruction.


def denoise(Y, seed, **options):
    states = jbdc.sample(Y, None, K, prior, 120, "collapsed", seed=seed, **options)
    return np.mean([(each.z * each.s) @ each.phi for each in states][40:], axis=0)


def experiment(atoms, seed):
    clean = ((rng.random((N, 3)) < 0.6) * rng.normal(size=(N, 3))) @ atoms
    Y = clean + rng.normal(0, 0.4, clean.shape)
    own = {"dictionary_atom": smooth_atom}
    left, values, right = np.linalg.svd(Y, full_matrices=False)
    return clean, {
        "the noisy rows": Y,
        "rank-3 SVD": left[:, :3] * values[:3] @ right[:3],
        "old prior": denoise(Y, seed),
        "new prior": denoise(Y, seed, backend="reference", conditionals=own),
    }


bumps = np.exp(-(((np.arange(L) - np.c_[[12, 30, 48]]) / 8) ** 2))
# The same values in a random order: as strong a signal, but a rough one.
truths = {"smooth atoms": bumps, "rough atoms": bumps[:, rng.permutation(L)]}

axes = plt.subplots(2, 1, figsize=(8, 5), layout="constrained", sharex=True)[1]
for (title, atoms), ax in zip(truths.items(), axes, strict=True):
    runs = [experiment(atoms, SEED + number) for number in range(3)]
    print(f"{title}: root mean squared error on three data sets")
    for name in runs[0][1]:
        errors = [np.sqrt(np.mean((got[name] - clean) ** 2)) for clean, got in runs]
        print(f"  {name:15}", *(f"{error:.3f}" for error in errors))
    clean, got = runs[0]
    i = np.abs(clean).sum(axis=1).argmax()
    ax.plot(got["the noisy rows"][i], ".", color="0.6", label="noisy row")
    ax.plot(clean[i], "k:", label="truth")
    ax.plot(got["old prior"][i], lw=1, label="old prior")
    ax.plot(got["new prior"][i], lw=2, label="new prior")
    ax.set(title=f"{title}: the strongest row", ylabel="value")
axes[1].set_xlabel("feature")
ax.figure.legend(handles=ax.lines, loc="outside lower center", ncols=4)
plt.show()

# %%
# The new prior wins where it is true, and loses where it is false. The check says
# that we sample the model that we wrote down. Only data can say whether that model
# is a good one.
#
# Your own change
# ---------------
# - A replacement may return any object with ``draw(rng)``, a frozen SciPy
#   distribution, or a plain tuple of the usual distribution's parameters.
# - Derive again every conditional that the swapped factor mentions. A new prior on
#   :math:`s` changes the steps for :math:`s` and :math:`\lambda_s`, and in the
#   collapsed scheme the step for :math:`z` too.
# - Data with gaps use ``masked_dictionary_atom``. The sampler warns if its first
#   sweep never calls one of your functions.
# - The plain sweep is slow: :doc:`09_what_cython_buys` measures by how much.
#
# Something to try
# ----------------
# - Give the weights a prior mean of 1 in place of 0. Which conditionals change?
#   Check each before you run the sampler.

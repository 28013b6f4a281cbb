r"""
What Cython buys
================

Every conditional here is written twice, in NumPy and in Cython. How much faster is
the compiled sweep, and why? We check that the twins follow one chain, and then find
out how much of the gap NumPy could have closed. The times are those of the machine
that built this page, on one thread.
"""

import inspect
import time
from importlib.resources import files

import matplotlib.pyplot as plt
import numpy as np
from threadpoolctl import threadpool_limits

from bayesdict import jbdc
from bayesdict.core import Bernoulli, Beta, Gamma, Noise, Normal

SEED = 0
plt.style.use("tableau-colorblind10")
rng = np.random.default_rng(SEED)

# %%
# One formula, twice
# ------------------
# Here is :eq:`jbdc-s` in both languages. The compiled body takes the two inner
# products, :math:`\phi^{\mathsf{T}} \phi` and :math:`\phi^{\mathsf{T}} r`, in place
# of the vectors. That leaves the sweep free to find them cheaply.

print(inspect.getsource(jbdc.reference.dictionary_weight))
source = files(jbdc).joinpath("conditionals.pxd").read_text(encoding="utf-8")
print(next(body for body in source.split("\n\n\n") if " weight_law(" in body))

# %%
# One seed, one chain
# -------------------
# A sweep is a function of the state and of its random numbers. Both backends take
# the same numbers in the same order, so they agree draw by draw, but for rounding.
# That is a far sharper test than comparing averages.

L, K = 32, 16
prior = jbdc.Prior(a=4, b=1, c=5, d=5, e=100, f=1, lambda_phi=L)


def problem(N):
    return jbdc.simulate(np.zeros(N), L, K, prior, rng, label_channel=False)


Y = problem(20)[1].Y
plain, compiled = (
    list(jbdc.sample(Y, None, K, prior, 40, backend=backend, seed=SEED))
    for backend in ("reference", "cython")
)
pairs = list(zip(plain, compiled, strict=True))
print("entries of z that differ:", sum(np.sum(a.z != b.z) for a, b in pairs))
print(f"largest gap in φ: {max(np.abs(a.phi - b.phi).max() for a, b in pairs):.0e}")

ax = plt.subplots(figsize=(6.5, 2.8), layout="constrained")[1]
ax.plot(range(1, 41), [state.lambda_y for state in plain], label="reference")
ax.plot(
    range(1, 41), [state.lambda_y for state in compiled], "o", ms=4, label="cython"
)
ax.set(xlabel="sweep", ylabel=r"data precision $\lambda_y$")
ax.legend()
plt.show()

# %%
# Compiling a formula buys nothing
# --------------------------------
# Called from Python, either twin takes microseconds. The arithmetic, some 130
# operations, is a sliver of that. The rest is the price of the call. The compiled
# twin also checks its arguments, which makes it the *slower* of the two. The sweep
# never pays that price: it has the body above pasted into its loop.


def seconds(function, *arguments):
    """The mean CPU time of a call, over at least a tenth of a second."""
    with threadpool_limits(1):
        start, calls, batch = time.process_time(), 0, 1
        while (spent := time.process_time() - start) < 0.1:
            for _ in range(batch):
                function(*arguments)
            calls, batch = calls + batch, 2 * batch
    return spent / calls


arguments = True, rng.normal(size=L), rng.normal(size=L), 1.0, 100.0
for twin in jbdc.reference, jbdc.conditionals:
    each = seconds(twin.dictionary_weight, *arguments)
    print(f"{twin.__name__:28} {1e6 * each:.1f} µs")

# %%
# What NumPy can do
# -----------------
# The reference makes several such calls for each of the :math:`NK` pairs of a
# row and an atom. It also builds :eq:`jbdc-residual` afresh each time, in
# :math:`KL` operations. A fair rival avoids both. It keeps one running residual,
# and since no row's step mentions another row, it draws a column at a time.
# The atoms must still take turns, because each changes the next one's residual.


def numpy_sweep(state, data, prior):
    z, s, phi, lambda_y = state.z, state.s, state.phi, state.lambda_y
    R = data.Y - (z * s) @ phi
    for k in range(K):
        rows = np.flatnonzero(z[:, k])
        w = s[rows, k]
        r = R[rows] + np.outer(w, phi[k])
        p = prior.lambda_phi + lambda_y * (w @ w)
        phi[k] = Normal(lambda_y * (w @ r) / p, p).draw(rng)
        R[rows] = r - np.outer(w, phi[k])
    for k in range(K):
        squared_norm, old = phi[k] @ phi[k], z[:, k] * s[:, k]
        projection = R @ phi[k] + old * squared_norm
        gain = lambda_y * s[:, k] * (projection - s[:, k] * squared_norm / 2)
        z[:, k] = on = Bernoulli(state.logit_pi[0, k] + gain).draw(rng)
        p = state.lambda_s + lambda_y * on * squared_norm
        s[:, k] = Normal(lambda_y * on * projection / p, p).draw(rng)
        change = on * s[:, k] - old
        rows = np.flatnonzero(change)
        R[rows] -= np.outer(change[rows], phi[k])
    m = z.sum(axis=0)
    usage = Beta(prior.a / K + m, prior.b * (K - 1) / K + len(z) - m)
    state.logit_pi[0] = usage.draw_logit(rng)
    state.lambda_s[0] = Gamma(
        prior.c + s.size / 2, prior.d + np.sum(s**2) / 2
    ).draw(rng)
    state.lambda_y = Gamma(prior.e + R.size / 2, prior.f + np.sum(R**2) / 2).draw(
        rng
    )


# %%
# The race
# --------
# All three sample the same model without labels, from the same state. The reference
# sits out the larger sizes.


def timed(sweep):
    def step(state, data, prior):
        sweep(state, data, prior, Noise(int(rng.integers(2**62))), "printed", 1)

    return step


sweeps = {
    "reference": timed(jbdc.reference.sweep),
    "NumPy": numpy_sweep,
    "Cython": timed(jbdc.sweep.sweep),
}
sizes, times = [10, 100, 1000, 10_000], {name: [] for name in sweeps}
for N in sizes:
    state, data = problem(N)
    for name, sweep in sweeps.items():
        runs = name != "reference" or N <= 1000
        each = seconds(sweep, state.copy(), data, prior) if runs else np.nan
        times[name].append(1e3 * each)

print(f"{'ms a sweep, N =':16}", *(f"{N:8}" for N in sizes))
ax = plt.subplots(figsize=(6.5, 3.5), layout="constrained")[1]
for (name, row), marker in zip(times.items(), "os^", strict=True):
    print(f"{name:16}", *(f"{each:8.2f}" for each in row if np.isfinite(each)))
    ax.loglog(sizes, row, marker=marker, label=name)
ax.set(xlabel="rows", ylabel="milliseconds a sweep")
ax.legend()
plt.show()

slow, middle, fast = (row[2] for row in times.values())
print(f"At 1000 rows NumPy gains {slow / middle:.0f}×,", end=" ")
print(f"and Cython a further {middle / fast:.1f}×.")

# %%
# On all but the smallest problems, most of the gap closes with no compiler. Cython
# buys the last factor of a few, by making a loop over single numbers cheap:
#
# - It finishes a row while that row is in the cache, with no temporary arrays.
# - It can branch. Where a cheap bound shows that :math:`z_{ik}` stays 0, it skips
#   even the inner product.
# - It runs without Python's global lock, so chunks of rows can share the cores.
#
# A compiler matters more where the steps cannot be vectorised. In the infinite SVM,
# each row's draw, :eq:`isvm-z`, changes the cluster sizes that the next row sees.
# :doc:`/jbdc/kernel` walks through the compiled sweep, and :doc:`/speed` has
# measurements at full size.
#
# Something to try
# ----------------
# - Set ``K`` to 128. Does the gap between NumPy and Cython grow or shrink, and why?

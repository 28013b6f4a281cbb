"""
What the posterior does not identify
====================================

A sampler can be exactly right and still mislead. This tutorial demonstrates
:ref:`three facts <three-facts>` that anyone who reports a JBDC accuracy should
know.
"""

from collections import deque

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize

from bayesdict import JBDCClassifier, jbdc
from bayesdict.core import orthogonal_matching_pursuit
from bayesdict.plots import plot_trace

SEED, K = 0, 60
plt.style.use("tableau-colorblind10")
X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(
    normalize(X), y, train_size=300, stratify=y, random_state=SEED
)

# %%
# The sign of a classifier atom is arbitrary
# ------------------------------------------
# Run a chain on 300 digits, and keep its last state. Then negate every
# :math:`\psi_k` and every :math:`t_{ik}`. The joint density cannot tell, but each
# score of the linear rule changes sign, so the best class becomes the worst.


def accuracy(class_scores, labels):
    return np.mean(class_scores.argmax(axis=1) == labels)


data, prior = jbdc.Data(X, y), jbdc.Prior(lambda_phi=64, lambda_psi=10)
(drawn,) = deque(jbdc.sample(X, y, K, prior, 600, "collapsed", seed=SEED), maxlen=1)
flipped = drawn.copy()
flipped.psi *= -1
flipped.t *= -1
for name, each in {"drawn": drawn, "flipped": flipped}.items():
    right = accuracy((each.z * each.s) @ each.psi, y)
    log_joint = jbdc.log_joint(each, data, prior)
    print(
        f"{name:8} log joint {log_joint:.1f}, linear rule {right:.0%} on its rows"
    )

# %%
# Why, then, does the linear rule work at all? The chain starts with :math:`t = s`,
# and Gibbs steps seldom change an atom's sign. Given its weights, :math:`\psi_k`
# must keep its sign to explain the labels, and given :math:`\psi_k`, so must they.
# The two signs are like the :ref:`narrow hills <irreducibility>`.
#
# So let us help the chain across. After each sweep, propose to negate
# :math:`\psi_k` and all its weights at once, for a few atoms chosen at random. The
# proposal is symmetric and the joint is unchanged, so :eq:`metropolis-hastings`
# always accepts. The new chain has *the same posterior*, and explores more of it.
#
# We score each state by two rules. Both code a test row by :eq:`omp`. The linear
# rule, :eq:`jbdc-linear`, then uses the sampled :math:`\Psi`. The refit rule,
# :eq:`jbdc-refit`, ignores that, and regresses the labels on the training codes.


def scores(state):
    W = state.z * state.s
    penalty = 0.1 * np.sum(W**2) / state.z.any(axis=0).sum()
    refitted = np.linalg.solve(W.T @ W + penalty * np.eye(K), W.T @ data.H)
    codes = orthogonal_matching_pursuit(X_test, state.phi, 3)
    return [accuracy(codes @ psi, y_test) for psi in (state.psi, refitted)]


def run(flip_chance, n_sweeps=120):
    rng = np.random.default_rng(SEED)
    state, history = drawn, [scores(drawn)]
    for _ in range(n_sweeps):
        (state,) = jbdc.sample(
            X, y, K, prior, 1, "collapsed", seed=rng, start=state
        )
        signs = np.where(rng.random(K) < flip_chance, -1, 1)
        state.psi *= signs[:, None]
        state.t *= signs
        history.append(scores(state))
    return np.array(history)


chains = {"Gibbs steps alone": run(0), "with flips of sign": run(0.03)}
axes = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained", sharey=True)[1]
for (title, history), ax in zip(chains.items(), axes, strict=True):
    linear, refit = history[60:].mean(axis=0)
    print(f"{title:19} linear {linear:.0%}, refit {refit:.0%} in the second half")
    ax.plot(history[:, 0], label="linear rule")
    ax.plot(history[:, 1], "--", label="refit rule")
    ax.set(title=title, xlabel="sweep", ylim=(0, 1))
axes[0].set_ylabel("test accuracy of one draw")
axes[0].legend(loc="lower left")
plt.show()

# %%
# On the left the chain remembers its starting signs, and both rules work. On the
# right it forgets them. The refit rule does not notice. But an atom now votes
# against its class as often as for it, so the linear rule is right only where a
# row's atoms happen to have the lucky sign. *The better sampler gives the worse
# classifier*: the linear rule owes its accuracy to the start, not to the posterior.
#
# The default chain stays at its start
# ------------------------------------
# With more atoms than rows, each row starts with its own atom and almost no noise.
# It keeps both.

default = JBDCClassifier(random_state=SEED).fit(X, y)
axes = plt.subplots(1, 2, figsize=(7, 2.6), layout="constrained")[1]
for name, ax in zip(["atoms_per_row", "atoms_in_use"], axes, strict=True):
    plot_trace(default.trace_, name, ax=ax)
plt.show()

# %%
# The control does as well
# ------------------------
# The reconstructions of that chain are the training rows themselves, so the
# gaussian rule needs no dictionary to reach the same accuracy.

entrants = {
    "100 sweeps": default,
    "sweep 0": JBDCClassifier(n_sweeps=0, random_state=SEED).fit(X, y),
    "no dictionary": jbdc.NoDictionaryControl(random_state=SEED).fit(X, y),
}
for name, entrant in entrants.items():
    print(f"{name:14} {entrant.score(X_test, y_test):.1%}")

# %%
# Something to try
# ----------------
# - Raise the chance of a flip from 0.03 to 0.5. How soon does the linear rule fail,
#   and why does the refit rule not?
# - Double one atom, and halve its weights. Which terms of the log joint change?

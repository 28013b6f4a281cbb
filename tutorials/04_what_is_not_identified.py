"""
What the posterior does not identify
====================================

A sampler can be exactly right and still mislead. This tutorial demonstrates the
:ref:`three facts <three-facts>` that anyone who reports a JBDC accuracy should
know.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize

from bayesdict import JBDCClassifier, jbdc
from bayesdict.plots import plot_trace

plt.style.use("tableau-colorblind10")
X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(
    normalize(X), y, train_size=300, stratify=y, random_state=0
)

# %%
# The sign of a classifier atom is arbitrary
# ------------------------------------------
# Negate every :math:`\psi_k` and every :math:`t_{ik}`. The joint density cannot
# tell, but each score of the linear rule changes sign, so the best class becomes
# the worst.

data, prior = jbdc.Data(X, y), jbdc.Prior(lambda_phi=64, lambda_psi=10)
*_, state = jbdc.sample(X, y, n_atoms=60, prior=prior, n_sweeps=10, seed=0)
flipped = state.copy()
flipped.psi *= -1
flipped.t *= -1
for name, each in {"drawn": state, "flipped": flipped}.items():
    accuracy = np.mean(((each.z * each.s) @ each.psi).argmax(axis=1) == y)
    log_joint = jbdc.log_joint(each, data, prior)
    print(f"{name:8} log joint {log_joint:.1f}, linear rule {accuracy:.0%}")

# %%
# A chain that mixes must visit both signs of each atom, so the linear rule decays
# as the chain forgets its start. A prior that favours many atoms and some noise
# keeps this chain moving. ``warm_start`` lets us stop and score each rule along the
# way.

stops = [0, 3, 10, 30, 100, 300, 1000, 3000]
loose = {"a": 300, "b": 5, "e": 1, "f": 1}
model = JBDCClassifier(
    n_atoms=150, scheme="collapsed", prior=loose, warm_start=True, random_state=0
)
accuracies = {"linear": [], "refit": [], "gaussian": []}
for n_sweeps in np.diff(stops, prepend=0):
    model.set_params(n_sweeps=n_sweeps, rule="linear").fit(X, y)
    for rule, history in accuracies.items():
        history.append(
            model.set_params(n_sweeps=0, rule=rule).fit(X, y).score(X_test, y_test)
        )

ax = plt.subplots(figsize=(6, 3.5), layout="constrained")[1]
for rule, marker in zip(accuracies, "os^", strict=True):
    ax.plot(stops, accuracies[rule], marker=marker, label=rule)
ax.set_xscale("symlog", linthresh=3)
ax.set(xlabel="sweeps", ylabel="test accuracy", xlim=(0, None))
ax.legend(title="rule")
plt.show()

# %%
# The default chain stays at its start
# ------------------------------------
# With more atoms than rows, each row starts with its own atom and almost no noise.
# It keeps both.

default = JBDCClassifier(random_state=0).fit(X, y)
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
    "sweep 0": JBDCClassifier(n_sweeps=0, random_state=0).fit(X, y),
    "no dictionary": jbdc.NoDictionaryControl(random_state=0).fit(X, y),
}
for name, entrant in entrants.items():
    print(f"{name:14} {entrant.score(X_test, y_test):.1%}")

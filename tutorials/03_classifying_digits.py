r"""
Classifying digits
==================

What does JBDC learn from handwritten digits, and does it help to classify them? We
fit :eq:`jbdc-model` with few enough atoms to look at, try its three rules for a new
row, and compare them with a control that has no dictionary.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split

from bayesdict import JBDCClassifier, jbdc
from bayesdict.plots import plot_atoms, plot_class_usage, plot_confusion, plot_trace

SEED = 0
plt.style.use("tableau-colorblind10")
digits = load_digits(return_X_y=True)


def split(seed):
    return train_test_split(
        *digits, train_size=600, stratify=digits[1], random_state=seed
    )


# %%
# Atoms, and who uses them
# ------------------------
# Each row is an 8 × 8 picture. ``scaling="rows"`` brings each to unit length, so
# that a heavy pen counts for no more than a light one.
#
# The atoms start as training rows from each class in turn, and most still look like
# digits. Each class has its own chances :math:`\pi_{ck}`, :eq:`jbdc-pi`, which
# favour the atoms that a row's classmates use. The staircase on the right shows
# that most atoms serve mainly one class.

X, X_test, y, y_test = split(SEED)
model = JBDCClassifier(n_atoms=49, n_sweeps=200, scaling="rows", random_state=SEED)
model.fit(X, y)

usage = model.class_usage_
by_class = np.lexsort((-usage.max(axis=0), usage.argmax(axis=0)))
left, right = plt.subplots(
    1, 2, figsize=(8.5, 3.7), width_ratios=[3, 4], layout="constrained"
)[1]
plot_atoms(model.components_[by_class], ax=left).set_title("the atoms, by class")
plot_class_usage(model, right).set_title("the same atoms, in the same order")
plt.show()

# %%
# Has the chain settled?
# ----------------------
# Look before trusting any draw. The log joint soon looks flat, but the number of
# atoms in a row is still falling, so the chain has not settled. Its draws are
# useful dictionaries, and no fair sample of the posterior.
# :doc:`/diagnostics` puts numbers on that.

axes = plt.subplots(1, 3, figsize=(8.5, 2.5), layout="constrained")[1]
for name, ax in zip(["log_joint", "lambda_y", "atoms_per_row"], axes, strict=True):
    plot_trace(model.trace_, name, ax=ax)
plt.show()

# %%
# Coding a new row
# ----------------
# A new row has no :math:`z` or :math:`s`. Orthogonal matching pursuit
# [Pati1993]_, :eq:`omp`, picks its atoms greedily, and each further atom brings it
# closer.

rows, pictures = X_test[:12], []
for length in 1, 3, 10:
    codes = model.set_params(n_nonzero_coefs=length).transform(rows)
    pictures.append(model.inverse_transform(codes))
ax = plt.subplots(figsize=(7, 2.8), layout="constrained")[1]
plot_atoms(np.vstack([*pictures, rows]), ax=ax, n_columns=12)
ax.set_yticks([4.5, 13.5, 22.5, 31.5], ["1 atom", "3 atoms", "10 atoms", "the row"])
plt.show()

# %%
# Three rules and a control
# -------------------------
# - The *linear* rule passes that code through the sampled :math:`\Psi`:
#   :eq:`jbdc-linear`.
# - The *refit* rule fits :math:`\Psi` again, by ridge regression [Hoerl1970]_:
#   :eq:`jbdc-refit`.
# - The *gaussian* rule fits a normal distribution to each class's reconstructed
#   rows: :eq:`jbdc-gaussian`.
# - The *control* is the gaussian rule on the raw rows.
#
# One chain serves all three rules: with ``warm_start``, a fit of no further sweeps
# changes only the rule. We also score sweep 0, to see what sampling adds to the
# start, and repeat it all on three splits.

RULES, before, after, control = ["linear", "refit", "gaussian"], [], [], []
for seed in range(SEED, SEED + 3):
    X, X_test, y, y_test = split(seed)
    model = JBDCClassifier(49, scaling="rows", warm_start=True, random_state=seed)
    for n_sweeps, scores in (0, before), (200, after):
        scores.append([])
        for rule, more in zip(RULES, [n_sweeps, 0, 0], strict=True):
            model.set_params(n_sweeps=more, rule=rule).fit(X, y)
            scores[-1].append(100 * model.score(X_test, y_test))
    raw = jbdc.NoDictionaryControl(scaling="rows", random_state=seed).fit(X, y)
    control.append(100 * raw.score(X_test, y_test))

print("mean accuracy, %   sweep 0   sweep 200")
for row in zip(RULES, np.mean(before, 0), np.mean(after, 0), strict=True):
    print("{:18} {:7.1f} {:11.1f}".format(*row))
print(f"{'no dictionary':18} {np.mean(control):19.1f}")

ax = plt.subplots(figsize=(6.5, 3.2), layout="constrained")[1]
places = np.tile(range(3), 3)
ax.plot(np.ravel(before), places - 0.12, "x", color="C1", label="sweep 0")
ax.plot(np.ravel(after), places + 0.12, "o", color="C0", label="sweep 200")
ax.plot(control, [3] * 3, "s", color="C3")
ax.set_yticks(range(4), [*RULES, "no dictionary"])
ax.set(xlabel="test accuracy on each split, %", ylim=(3.5, -0.5))
ax.legend()
plt.show()

# %%
# The gaussian rule is the best of the three, and sampling improves it. But *the
# control wins*. A reconstruction from two or so of 49 atoms drops detail that tells
# digits apart. Here are the digits that it confuses, on the last split.

ax = plt.subplots(figsize=(5, 4), layout="constrained")[1]
plot_confusion(confusion_matrix(y_test, model.predict(X_test)), model.classes_, ax)
ax.set_title("49 atoms, the gaussian rule")
plt.show()

# %%
# Would more atoms close the gap? :doc:`04_what_is_not_identified` tries more atoms
# than rows, and :doc:`/accuracy` has the comparison on larger sets.
#
# Something to try
# ----------------
# - Fit 16 atoms, and then 200. How do the atoms' pictures and the gap to the
#   control change?
# - Use ``scheme="collapsed"``. Which rule suffers when the chain moves more freely?

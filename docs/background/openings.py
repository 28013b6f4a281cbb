"""The pictures that open a page, before it has explained the code that would draw them."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm
from sklearn.datasets import load_iris


def finite_mixture() -> None:
    """The irises' petal lengths, under a normal density for each species."""
    iris, x = load_iris(), np.linspace(0.5, 7.5, 400)
    ax = plt.subplots(figsize=(6.2, 2.6), layout="constrained")[1]
    ax.hist(iris.data[:, 2], np.arange(0.95, 7, 0.2), density=True, color="0.85")
    species = iris.data[:, 2].reshape(3, 50)
    curves = np.array([norm.pdf(x, each.mean(), each.std()) / 3 for each in species])
    ax.plot(x, curves.sum(axis=0), "k", lw=3)
    ax.plot(x, curves.T, label=iris.target_names)
    ax.set(xlabel="petal length, cm", ylabel="density")
    ax.legend()


def dirichlet_process() -> None:
    """Draws of G by stick-breaking, each above its mixture of normal densities."""
    rng, x = np.random.default_rng(0), np.linspace(-3.5, 3.5, 300)
    axes = plt.subplots(2, 3, figsize=(6.6, 3.4), layout="constrained", sharex=True)[1]
    for alpha, (top, bottom) in zip([1, 5, 50], axes.T, strict=True):
        v, mu = rng.beta(1, alpha, 300), rng.normal(size=300)
        pi = v * np.r_[1, np.cumprod(1 - v)[:-1]]
        top.vlines(mu, 0, pi)
        top.set(title=rf"$\alpha$ = {alpha}", ylim=(0, None))
        bottom.fill_between(x, pi @ norm(mu[:, None], 0.15).pdf(x), alpha=0.6)
        bottom.plot(x, norm.pdf(x), "k:")
        bottom.set(xlabel="$x$", xlim=(-3.5, 3.5), ylim=(0, None))
    axes[0, 0].set_ylabel("share")
    axes[1, 0].set_ylabel("density")


def beta_process() -> None:
    """A restaurant's z beside a buffet's, with the columns in order of first use."""
    rng, n_rows, room = np.random.default_rng(0), 20, 500
    tables = {
        "clusters: one in each row": rng.multinomial(
            1, rng.dirichlet(np.full(room, 3 / room)), n_rows
        ),
        "atoms: any number in each row": rng.random((n_rows, room)) < rng.beta(6 / room, 2, room),
    }
    axes = plt.subplots(1, 2, figsize=(6.2, 3.2), layout="constrained", sharey=True)[1]
    for (title, z), ax in zip(tables.items(), axes, strict=True):
        used = z[:, z.any(axis=0)]
        ax.pcolormesh(used[:, np.argsort(used.argmax(axis=0))], cmap="Blues", edgecolors="white")
        ax.set(title=title, xlabel=title.partition(":")[0], xticks=[], yticks=[], aspect=1)
    axes[0].set(ylabel="rows", ylim=(n_rows, 0))


def theorem() -> None:
    """Theorem 1 for one number, under a vague and a precise measurement."""
    x, y = np.linspace(-3, 5, 400), 2.5
    axes = plt.subplots(1, 2, figsize=(6.6, 2.6), layout="constrained", sharey=True)[1]
    for P, ax in zip([0.5, 4], axes, strict=True):
        ax.plot(x, norm.pdf(x), "--", label="prior")
        ax.plot(x, norm(x, P**-0.5).pdf(y), ":", lw=2, label="likelihood")
        posterior = norm(P * y / (1 + P), (1 + P) ** -0.5)
        ax.fill_between(x, posterior.pdf(x), color="0.75", label="posterior")
        ax.set(title=f"precisions: 1 + {P} = {1 + P}", xlabel="$x$", ylim=(0, 0.95))
    axes[0].set_ylabel("density")
    axes[0].legend(loc="upper left")

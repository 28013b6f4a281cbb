"""verify.derive on the samplers in textbook/, given only their log joints.

Each family is compared with the textbook's, and each density with draws of the sampler's own step.
"""

import time
from copy import deepcopy
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import gammaln
from textbook import (
    collapsed,
    finite_mixture,
    lda,
    metropolis,
    normal,
    regression,
    sampler,
    wishart,
)

from bayesdict.verify import derive
from bayesdict.verify.fields import next_state
from bayesdict.verify.states import value_of

N_DRAWS = 300


def gaussian(x: Any, mean: Any, variance: Any) -> float:
    return -np.sum((x - mean) ** 2 / variance + np.log(variance)) / 2


def gamma(x: Any, shape: float, rate: float) -> float:
    return np.sum((shape - 1) * np.log(x) - rate * x)


def inverse_gamma(x: Any, shape: float, rate: float) -> float:
    return -(shape + 1) * np.log(x) - rate / x


def normal_joint(s: Any, y: Any) -> float:
    prior = gaussian(s["mu"], normal.MEAN, normal.SD**2)
    prior += inverse_gamma(s["variance"], normal.SHAPE, normal.RATE)
    return prior + gaussian(y, s["mu"], s["variance"])


def improper_joint(s: Any, y: Any) -> float:
    return gaussian(y, s["mu"], s["variance"]) - np.log(s["variance"])


def vague_joint(s: Any, y: Any) -> float:
    prior = gamma(s["noise"], 1e-3, 1e-3) + gamma(s["spread"], 1e-3, 1e-3)
    prior += gaussian(s["means"], 0, 1 / s["spread"])
    return prior + gaussian(y, s["means"][:, None], 1 / s["noise"])


def regression_joint(s: Any, data: Any) -> float:
    prior = gamma(s.noise, 3, 2) + gamma(s.ridge, 4, 3) + gaussian(s.beta, 0, 1 / s.ridge)
    return prior + gaussian(data["y"], regression.X @ s.beta, 1 / s.noise)


def collapsed_joint(s: Any, y: Any) -> float:
    prior = inverse_gamma(s["variance"], collapsed.SHAPE, collapsed.RATE)
    prior += gaussian(s["beta"], 0, s["variance"] / collapsed.RIDGE)
    return prior + gaussian(y, collapsed.X @ s["beta"], s["variance"])


def finite_mixture_joint(s: Any, y: Any) -> float:
    prior = (finite_mixture.ALPHA - 1) * np.log(s["weights"]).sum()
    prior += gaussian(s["means"], 0, finite_mixture.SD**2) + np.log(s["weights"][s["z"]]).sum()
    return prior + gaussian(y, s["means"][s["z"]], 1)


def dp_mixture_joint(s: Any, y: Any) -> float:
    means, alpha = np.asarray(s["means"]), s["alpha"]
    restaurant = len(means) * np.log(alpha) + gammaln(alpha) - gammaln(alpha + len(y))
    return gamma(alpha, 3, 2) + restaurant + gaussian(means, 0, 4) + gaussian(y, means[s["z"]], 1)


def lda_joint(s: Any, documents: Any) -> float:
    """Its state is every word's topic, in one array."""
    by_document, by_word = np.zeros((len(documents), lda.K)), np.zeros((lda.K, lda.V))
    np.add.at(by_document, (np.repeat(range(len(documents)), lda.LENGTHS), s["z"]), 1)
    np.add.at(by_word, (s["z"], np.concatenate(documents)), 1)
    topics = gammaln(by_word + lda.BETA).sum() - gammaln((by_word + lda.BETA).sum(axis=1)).sum()
    return topics + gammaln(by_document + lda.ALPHA).sum()


def metropolis_joint(s: Any, data: Any) -> float:
    own = metropolis.log_target(s["shape"], s["rate"], data["logs"])
    return own + gamma(s["rate"], 3, 2) - s["rate"] * data["y"].sum()


def probit_joint(s: Any, data: Any) -> float:
    X, y = data
    if np.any((s["latent"] > 0) != y):
        return -np.inf
    return gaussian(s["beta"], 0, 1) + gaussian(s["latent"], X @ s["beta"], 1)


def spike_and_slab_joint(s: Any, y: Any) -> float:
    """With the weights integrated out."""
    prior = np.log(s["share"]) * (1 + s["on"].sum()) + np.log1p(-s["share"]) * (2 + sum(~s["on"]))
    return prior + gaussian(y, 0, 1 + 4 * s["on"])


def state_space_joint(s: Any, y: Any) -> float:
    moves = gaussian(np.diff(s.path, prepend=0), 0, 1 / s.precision)
    return gamma(s.precision, 4, 2) + moves + gaussian(y, s.path, 1)


def wishart_joint(s: Any, y: Any) -> float:
    prior = gaussian(s["mu"], 0, 4)
    prior += stats.wishart.logpdf(s["precision"], wishart.DEGREES, wishart.SCALE)
    squares = np.sum((y - s["mu"]) @ s["precision"] * (y - s["mu"]))
    return prior + (len(y) * np.linalg.slogdet(s["precision"])[1] - squares) / 2


# By sampler and variable: the textbook's family, the indices of a part, and the step, if that is a
# draw of the whole variable from its full conditional.
DUE = [
    ("normal", "mu", "normal", 0, "mu"),
    ("normal", "variance", "inverse gamma", 0, "variance"),
    ("improper", "mu", "normal", 0, "mu"),
    ("improper", "variance", "inverse gamma", 0, "variance"),
    ("vague", "means", "normal", 0, "means"),
    ("vague", "noise", "gamma", 0, "noise"),
    ("vague", "spread", "gamma", 0, "spread"),
    ("regression", "beta", "multivariate normal", 0, "beta"),
    ("regression", "noise", "gamma", 0, "noise"),
    ("regression", "ridge", "gamma", 0, "ridge"),
    ("collapsed", "beta", "multivariate normal", 0, "beta"),
    ("collapsed", "variance", "inverse gamma", 0, None),
    ("finite_mixture", "weights", "Dirichlet", 0, "weights"),
    ("finite_mixture", "means", "normal", 0, "means"),
    ("finite_mixture", "z", "categorical", 1, None),
    ("dp_mixture", "means", "normal", 0, "means"),
    ("dp_mixture", "alpha", None, 0, None),
    ("lda", "z", "Bernoulli", 1, None),
    ("metropolis", "rate", "gamma", 0, "rate"),
    ("metropolis", "shape", None, 0, None),
    ("probit", "beta", "multivariate normal", 0, "beta"),
    ("probit", "latent", "truncated normal", 0, "latent"),
    ("spike_and_slab", "share", "beta", 0, "share"),
    ("spike_and_slab", "on", "Bernoulli", 1, None),
    ("state_space", "path", "multivariate normal", 0, None),
    ("state_space", "precision", "gamma", 0, "precision"),
    ("wishart", "mu", "multivariate normal", 0, "mu"),
    ("wishart", "precision", "Wishart", 0, "precision"),
]


def compare(name: str, variable: str, family: str | None, n_indices: int, step: str | None) -> bool:
    """Print what is derived, its time, and the p-value of its draws against the step's."""
    model, rng = sampler(name), np.random.default_rng(0)
    cases = [model.simulate(rng) for _ in range(3)]
    if name == "lda":
        cases = [({"z": np.concatenate(state["z"])}, documents) for state, documents in cases]
    began = time.process_time()
    found = derive(globals()[f"{name}_joint"], variable, cases, n_indices)
    seconds = time.process_time() - began
    p_value = np.nan
    if step and found.family:
        state, data = model.simulate(rng)
        law = found(state, data)
        copies = (deepcopy(state) for _ in range(N_DRAWS))
        drawn = [next_state(each, model.STEPS[step](each, data, rng)) for each in copies]
        theirs = [np.sum(law.logpdf(value_of(each, variable))) for each in drawn]
        ours = [np.sum(law.logpdf(law.draw(rng))) for _ in drawn]
        p_value = stats.mannwhitneyu(theirs, ours).pvalue
    is_right = found.family == family and not p_value < 1e-4
    verdict = "right" if is_right else "WRONG"
    print(
        f"{name:15}{variable:10}{found.family!s:21}{seconds:5.2f} s  p = {p_value:.2f}  {verdict}"
    )
    return is_right


if __name__ == "__main__":
    print(f"{sum(compare(*row) for row in DUE)} of {len(DUE)} are right")

r"""
The Bayesian lasso, from its joint to a checked sampler
=======================================================

This model is not one of ours. We write down its log joint, let the kit derive each
conditional, turn those into a sampler, and check it. Each weight has a variance of
its own, and that variance is exponential, which makes the weight's prior Laplace:

.. math::

   y &\sim \mathcal{N}(X\beta, \sigma^2 I), \qquad
   \beta_j \sim \mathcal{N}(0, \sigma^2 \tau_j^2), \\
   \tau_j^2 &\sim \operatorname{Exp}(\lambda^2 / 2), \qquad
   p(\sigma^2) \propto 1 / \sigma^2.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from bayesdict import verify

# %%
# The joint
# ---------
# It has a named term for each line of the model. A few rows are enough.

rng = np.random.default_rng(0)
N, P, LAMBDA2 = 6, 2, 1.7
X = rng.normal(size=(N, P))


def log_normal(x, mean, variance):
    return -((x - mean) ** 2 / variance + np.log(variance)) / 2


def log_joint(state, y):
    beta, tau2, sigma2 = state["beta"], state["tau2"], state["sigma2"]
    return {
        "likelihood": log_normal(y, X @ beta, sigma2),
        "beta_prior": log_normal(beta, 0, sigma2 * tau2),
        "tau2_prior": -LAMBDA2 / 2 * tau2,
        "sigma2_prior": -np.log(sigma2),
    }


# %%
# The prior of σ² is improper, so nothing can be drawn from it. To make examples,
# we put a tame InverseGamma(2, 2) in its place.


def simulate(rng):
    sigma2, tau2 = 2 / rng.gamma(2), rng.exponential(2 / LAMBDA2, P)
    beta = rng.normal(0, np.sqrt(sigma2 * tau2))
    state = {"beta": beta, "tau2": tau2, "sigma2": sigma2}
    return state, rng.normal(X @ beta, np.sqrt(sigma2))


cases = [simulate(rng) for _ in range(3)]

# %%
# The conditionals
# ----------------
# Each table shows what each term adds to each parameter.

print(verify.derive(log_joint, "beta", cases))

# %%
print(verify.derive(log_joint, "sigma2", cases))

# %%
# The shape has N/2 from the likelihood and P/2 from the weights' prior. The second
# is easy to forget. If we do, the kit says so:


def forgetful(state, y):
    residuals = y - X @ state["beta"]
    return stats.invgamma(N / 2, scale=residuals @ residuals / 2)


result = verify.check_conditional(log_joint, forgetful, "sigma2", cases)
print(result.evidence["hint"])

# %%
# Each τ² has a generalised inverse Gaussian with p = ½. So its reciprocal is
# inverse Gaussian, with the mean √(a/b) and the shape a, and NumPy can draw that.

print(verify.derive(log_joint, "tau2", cases, n_indices=1))

# %%
# The sampler
# -----------


def draw_beta(state, y, rng):
    covariance = np.linalg.inv(X.T @ X + np.diag(1 / state["tau2"]))
    root = np.linalg.cholesky(state["sigma2"] * covariance)
    state["beta"] = covariance @ X.T @ y + root @ rng.normal(size=P)


def draw_sigma2(state, y, rng):
    residuals = y - X @ state["beta"]
    squares = residuals @ residuals + np.sum(state["beta"] ** 2 / state["tau2"])
    state["sigma2"] = squares / 2 / rng.gamma((N + P) / 2)


def draw_tau2(state, y, rng):
    b = state["beta"] ** 2 / state["sigma2"]
    state["tau2"] = 1 / rng.wald(np.sqrt(LAMBDA2 / b), LAMBDA2)


# %%
# The check
# ---------
# The steps are for the improper prior, and ``simulate`` uses the tame one. So the
# kit needs the :ref:`log of their ratio <tame-prior>`.


def log_prior_ratio(state):
    return -2 * np.log(state["sigma2"]) - 2 / state["sigma2"]


steps = {"beta": draw_beta, "sigma2": draw_sigma2, "tau2": draw_tau2}
report = verify.check_sampler(
    simulate, steps, log_joint, log_prior_ratio=log_prior_ratio
)
report.assert_passed()
print(report)

# %%
report.plot()
plt.show()

# %%
# Something to try
# ----------------
# - Make a mistake in ``draw_tau2``, and see which step the report blames.
# - Drop :math:`\sigma^2` from the prior of :math:`\beta`, and derive the
#   conditionals again. Which of them change?

"""Someone else's distribution, usually a frozen one of SciPy's, in the parameters of ours."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

N_PROBES = 8


def is_a_law(value: Any) -> bool:
    """Whether it is a distribution, of any library."""
    return hasattr(value, "logpdf") or hasattr(value, "logpmf")


def parameters_of(law: Any, like: Any, due: str) -> tuple:
    """The parameters that a law of the kind of ``like`` needs to be this one."""
    kind, given = _describe(law)
    ours = type(like).__name__
    if kind == "MultivariateNormal" and ours == kind:
        return given["mean"], given["precision"]
    if kind == "MultivariateNormal" and ours == "Normal":
        diagonal = np.diag(given["precision"])
        if np.allclose(given["precision"], np.diag(diagonal), rtol=1e-9, atol=0):
            parts = given["mean"], diagonal
            return parts if np.ndim(like.mean) else tuple(map(np.squeeze, parts))
    if shift := shift_of(law):
        raise TypeError(shift)
    scale = np.asarray(given.get("scale", 1), dtype=float)
    match kind, ours:
        case "norm", "Normal":
            return given.get("loc", 0), np.where(scale > 0, scale**-2, np.nan)
        case "gamma", "Gamma":
            return given["a"], 1 / scale
        case "invgamma", "InverseGamma":
            return given["a"], scale
        case "beta", "Beta" if np.all(scale == 1):
            return given["a"], given["b"]
        case "bernoulli", "Bernoulli" if not np.any(given.get("loc", 0)):
            # A probability near 0 or 1 has lost the digits that its log-odds would have.
            is_right = np.allclose(given["p"], expit(like.log_odds), rtol=0, atol=1e-12)
            return (like.log_odds if is_right else logit(given["p"]),)
        case "dirichlet_frozen", "Dirichlet":
            return (law.alpha,)
        case "multinomial_frozen", "Categorical" if law.n == 1:
            return (np.log(law.p),)
        case _, "Categorical" if hasattr(law, "pmf") and kind != "multinomial_frozen":
            return (np.log(law.pmf(np.arange(len(like.log_weights)))),)
    if _has_the_density_of(law, like):
        return tuple(like)
    raise TypeError(f"it returned {kind}, which is not the {due} that is due")


def shift_of(law: Any) -> str:
    """Say so if a SciPy distribution was given a location, where a scale was surely meant."""
    kind, given = _describe(law)
    if kind not in ("gamma", "invgamma", "beta") or not np.any(given.get("loc", 0)):
        return ""
    return (
        f"its {kind} is shifted by loc={given['loc']}: SciPy takes loc before scale, so pass "
        "scale by name"
    )


def _describe(law: Any) -> tuple[str, dict[str, Any]]:
    """Its kind, and its parameters by name where they can be read."""
    kind = type(law).__name__
    if hasattr(law, "dist"):
        names = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
        return law.dist.name, dict(zip(names, law.args, strict=False)) | law.kwds
    if kind == "multivariate_normal_frozen":
        return "MultivariateNormal", {"mean": law.mean, "precision": np.linalg.inv(law.cov)}
    if kind == "Normal" and hasattr(law, "sigma"):
        return "norm", {"loc": law.mu, "scale": law.sigma}
    return kind, law._asdict() if hasattr(law, "_asdict") else {}


def _has_the_density_of(law: Any, like: Any) -> bool:
    """One law has many names: an exponential is a Gamma, and a binomial may be a coin."""
    rng = np.random.default_rng(0)
    # A coin's draws may all be alike, and say little of its odds.
    is_a_coin = like._fields == ("log_odds",)
    probes = [0, 1] if is_a_coin else [like.draw(rng) for _ in range(N_PROBES)]
    is_discrete = hasattr(law, "logpmf") and (is_a_coin or not hasattr(law, "logpdf"))
    got = [np.sum((law.logpmf if is_discrete else law.logpdf)(each)) for each in probes]
    expected = [like.logpdf(each) for each in probes]
    if is_a_coin:
        return np.allclose(np.exp(got), np.exp(expected), rtol=1e-6, atol=1e-12)
    return np.allclose(got, expected, rtol=1e-6, atol=1e-6)

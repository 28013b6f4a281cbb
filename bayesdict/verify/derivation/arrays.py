"""The families of an array that is drawn at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import Dirichlet, MultivariateNormal
from bayesdict.verify.derivation.slices import (
    ROUNDING,
    UNDERFLOW,
    Fit,
    NoFamily,
    Slice,
    Sum,
    blame,
    from_scipy,
    regress,
)

MOST_CORRELATED = 40
N_FRESH = 24
# Where the places disagree, each of these is a special case of those that it lists.
SPECIAL_CASES = {
    "normal": ("multivariate normal", "truncated normal"),
    "gamma": ("truncated gamma", "generalised inverse Gaussian"),
    "inverse gamma": ("generalised inverse Gaussian",),
    "inverse Gaussian": ("generalised inverse Gaussian",),
    "Bernoulli": ("categorical",),
}


def common_family(families: list[str]) -> str:
    """The family that has all these as special cases."""
    names = set(families) - {"point mass"} or {"point mass"}
    for name in sorted(names):
        if all(name == other or name in SPECIAL_CASES.get(other, ()) for other in names):
            return name
    raise NoFamily(f"its family changes from place to place: {', '.join(sorted(names))}")


def is_simplex(value: np.ndarray) -> bool:
    """Whether it holds shares that add up to 1 along its last axis."""
    is_long = value.ndim > 0 and value.shape[-1] > 1 and value.dtype.kind == "f"
    return is_long and value.min() > 0 and np.allclose(value.sum(axis=-1), 1, rtol=1e-9)


def is_covariance(value: np.ndarray) -> bool:
    """Whether it is a symmetric, positive-definite matrix."""
    is_square = value.ndim == 2 and len(value) == len(value.T) > 1 and value.dtype.kind == "f"
    return is_square and np.allclose(value, value.T) and np.linalg.eigvalsh(value)[0] > 0


def fit_dirichlet(joint: Slice) -> Fit:
    """One Dirichlet for each vector of shares."""
    rng = np.random.default_rng(0)
    shape = joint.current.shape
    n_fitted = joint.current.size + 6
    spreads = rng.choice([0.3, 1, 3], n_fitted + N_FRESH)
    weights = [np.exp(spread * rng.normal(size=shape)) for spread in spreads]
    points = [each / each.sum(axis=-1, keepdims=True) for each in weights]
    found = regress(joint, points, np.log(points).reshape(len(points), -1), n_fitted)
    concentration = Sum(found.coefficients.reshape(-1, *shape), 1)
    if not found.is_exact or concentration.total.min() <= 0:
        raise NoFamily(f"it holds shares, but is no Dirichlet: {blame(joint, [found])}")
    laws = [Dirichlet(each) for each in concentration.total.reshape(-1, shape[-1])]

    def logpdf(shares: Floats) -> float:
        rows = np.reshape(shares, (-1, shape[-1]))
        return sum(law.logpdf(row) for law, row in zip(laws, rows, strict=True))

    def draw(rng: Generator) -> Floats:
        return np.reshape([law.draw(rng) for law in laws], shape)

    usual = {"concentration": concentration.total}
    return Fit("Dirichlet", {"concentration": concentration}, usual, logpdf, draw)


def fit_wishart(joint: Slice) -> Fit:
    """A Wishart is linear in ln det X and X, and an inverse Wishart in ln det X and X⁻¹."""
    rng = np.random.default_rng(0)
    d = len(joint.current)
    upper = np.triu_indices(d)
    n_fitted = len(upper[0]) + 8
    root = np.linalg.cholesky(joint.current)
    points = []
    for size in 10 ** rng.uniform(-2, 2, n_fitted + N_FRESH):
        factor = root @ rng.normal(size=(d, 2 * d + 2))
        points.append(size * (factor @ factor.T) / (2 * d + 2))
    log_determinants = np.linalg.slogdet(points)[1]
    tried = []
    for is_inverse in False, True:
        matrices = np.linalg.inv(points) if is_inverse else np.array(points)
        statistics = np.column_stack([log_determinants, matrices[:, *upper]])
        found = regress(joint, points, statistics, n_fitted)
        tried.append(found)
        sign = -1 if is_inverse else 1
        degrees = Sum(2 * sign * found.coefficients[:, 0], sign * (d + 1))
        matrix = Sum(-2 * _symmetric(found.coefficients[:, 1:], d))
        if not (found.is_exact and degrees.total > d - 1 and is_covariance(matrix.total)):
            continue
        scale = matrix.total if is_inverse else np.linalg.inv(matrix.total)
        frozen = (stats.invwishart if is_inverse else stats.wishart)(degrees.total, scale)
        sums = {"degrees": degrees, "scale" if is_inverse else "inverse scale": matrix}
        family = "inverse Wishart" if is_inverse else "Wishart"
        return from_scipy(family, sums, frozen, degrees=degrees.total, scale=scale)
    raise NoFamily(f"it is a positive-definite matrix, but no Wishart: {blame(joint, tried)}")


def _symmetric(coefficients: Floats, d: int) -> Floats:
    """For each term, the symmetric A whose Σ A_jk X_jk has these coefficients for j ≤ k."""
    matrices = np.zeros((len(coefficients), d, d))
    matrices[:, *np.triu_indices(d)] = coefficients
    return (matrices + matrices.mT) / 2


def fit_entries(joint: Slice, fit_entry: Callable[[Slice], Fit]) -> Fit:
    """Independent entries of one family, or else a multivariate normal."""
    shape = joint.current.shape
    entries = [joint.entry(index) for index in np.ndindex(shape)]
    fits = [fit_entry(entry) for entry in entries]
    family = common_family([fit.family for fit in fits])
    product = _product(family, fits, shape)
    if len(fits) == 1 or _is_independent(joint, entries, product):
        return product
    if {fit.family for fit in fits} == {"normal"}:
        # The first fit reaches as far as the mode, however far that is. The second is made there.
        sds = product.parameters["precision"] ** -0.5
        distances = np.abs(product.parameters["mean"] - joint.current)
        rough = _multivariate_normal(joint, joint.current, np.maximum(sds, distances))
        return _multivariate_normal(joint, rough.parameters["mean"], sds)
    raise NoFamily(f"each entry is {family}, but they depend on each other; raise n_indices")


def _product(family: str, fits: list[Fit], shape: tuple[int, ...]) -> Fit:
    model = next(fit for fit in fits if fit.family == family)

    def stacked(values: list[Any], like: Any) -> Floats:
        """An entry of another kind has NaN."""
        alike = [v if np.shape(v) == np.shape(like) else np.nan * like for v in values]
        return np.array(alike, dtype=float).reshape(*shape, *np.shape(like))

    sums = {}
    for name, (parts, offset) in model.sums.items():
        values = [fit.sums[name].parts if name in fit.sums else np.nan for fit in fits]
        sums[name] = Sum(np.moveaxis(stacked(values, parts), len(shape), 0), offset)
    parameters = {
        name: stacked([fit.parameters.get(name, np.nan) for fit in fits], like)
        for name, like in model.parameters.items()
    }

    def logpdf(x: Any) -> float:
        return sum(fit.logpdf(value) for fit, value in zip(fits, np.ravel(x), strict=True))

    def draw(rng: Generator) -> Any:
        return np.reshape([fit.draw(rng) for fit in fits], shape)

    return Fit(family, sums, parameters, logpdf, draw, model.scale)


def _is_independent(joint: Slice, entries: list[Slice], product: Fit) -> bool:
    """Whether moving all the entries changes the joint by the sum of what moving each does."""
    rng = np.random.default_rng(0)
    base = joint(joint.current)
    others = [[x for x in each.possible if x != each.current] or each.possible for each in entries]
    points = [np.ravel(product.draw(rng)) for _ in range(3)]
    points += [np.array([rng.choice(values) for values in others]) for _ in range(5)]
    for point in points:
        singles = np.array([entry(x) - base for entry, x in zip(entries, point, strict=True)])
        together = joint(point.reshape(joint.current.shape)) - base
        if together.sum() == -np.inf and singles.sum() < -UNDERFLOW:
            continue
        size = 1 + np.abs(base).sum() * len(singles) + np.abs(singles).sum()
        if not abs(together.sum() - singles.sum()) <= ROUNDING * size:
            return False
    return True


def _multivariate_normal(joint: Slice, centre: Floats, sds: Floats) -> Fit:
    """A quadratic, from points about the centre that have these spreads."""
    rng = np.random.default_rng(0)
    shape = joint.current.shape
    d = joint.current.size
    if d > MOST_CORRELATED:
        raise ValueError(
            f"At most {MOST_CORRELATED} correlated entries can be derived at once; got {d}. "
            "Use smaller cases, or raise n_indices."
        )
    upper = np.triu_indices(d)
    n_fitted = 1 + d + len(upper[0]) + 8
    centre = centre.ravel()
    sds = sds.ravel()
    reach = np.append(np.full(n_fitted, 2.0), 10 ** rng.uniform(-1, 3, N_FRESH))
    rows = centre + sds * reach[:, None] * rng.normal(size=(len(reach), d))
    steps = (rows - centre) / sds  # As the points have them, after rounding.
    points = list(rows.reshape(-1, *shape))
    statistics = np.column_stack([steps, steps[:, upper[0]] * steps[:, upper[1]]])
    found = regress(joint, points, statistics, n_fitted)
    precision = Sum(-2 * _symmetric(found.coefficients[:, d:], d) / np.outer(sds, sds))
    if not found.is_exact:
        raise NoFamily(f"each entry is normal, but not all together: {blame(joint, [found])}")
    if not is_covariance(precision.total * np.outer(sds, sds)):
        raise NoFamily("it has a normal's form, but no finite integral")
    gradient = found.coefficients[:, :d] / sds
    mean = centre + np.linalg.solve(precision.total, gradient.sum(axis=0))
    law = MultivariateNormal(mean, precision.total)
    return Fit(
        "multivariate normal",
        {"precision": precision, "precision × mean": Sum(gradient + precision.parts @ centre)},
        {"mean": mean.reshape(shape), "precision": precision.total},
        lambda x: law.logpdf(np.ravel(x)),
        lambda rng: law.draw(rng).reshape(shape),
    )

"""Pictures of fitted models. Each function returns the matplotlib axes that it drew on."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform
from scipy.stats import binom
from sklearn.utils.validation import check_is_fitted

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import as_floats, check_choice, check_count

if TYPE_CHECKING:
    from bayesdict import BetaProcessDictionary, JBDCClassifier
    from bayesdict.verify import Result

__all__ = [
    "plot_atoms",
    "plot_class_usage",
    "plot_clusters",
    "plot_co_clustering",
    "plot_confusion",
    "plot_decision_regions",
    "plot_invariance",
    "plot_rank_ecdf",
    "plot_ranks",
    "plot_trace",
]

# Okabe and Ito's palette, which the common kinds of colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = "ox^s+D"
MOST_ROWS = 500  # In a picture with a pixel for each pair of rows.
TRACE_LABELS = {
    "n_clusters": "clusters",
    "log_joint": "log joint",
    "lambda_y": r"data precision $\lambda_y$",
    "lambda_h": r"label precision $\lambda_h$",
    "lambda_s": r"weight precision $\lambda_s$",
    "lambda_t": r"weight precision $\lambda_t$",
}


def plot_atoms(
    atoms: Any,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
    *,
    n_columns: int | None = None,
) -> Axes:
    """A grid with each row of ``atoms`` as an image of ``shape``, which is square by default.

    Each atom has its own scale: red is positive, white 0 and blue negative. The grid is about
    square, unless ``n_columns`` is given.
    """
    atoms = as_floats("atoms", atoms, None, None)
    height, width = shape or (math.isqrt(atoms.shape[1]),) * 2
    if height * width != atoms.shape[1] or len(atoms) == 0:
        raise ValueError(
            f"Cannot draw atoms of shape {atoms.shape} as {height} × {width} images: "
            "pass at least one atom, and shape=(height, width)."
        )
    if n_columns is None:
        n_columns = math.ceil(math.sqrt(len(atoms)))
    n_rows = math.ceil(len(atoms) / check_count("n_columns", n_columns, 1))
    canvas = np.full((n_rows * (height + 1) + 1, n_columns * (width + 1) + 1), np.nan)
    for number, atom in enumerate(atoms):
        top, left = np.multiply(divmod(number, n_columns), (height + 1, width + 1)) + 1
        image = atom.reshape(height, width) / (np.abs(atom).max() or 1)
        canvas[top : top + height, left : left + width] = image
    ax = _axes(ax)
    ax.imshow(canvas, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest")
    ax.set(xticks=[], yticks=[], facecolor="0.75", xlabel="red is positive, blue negative")
    return ax


def plot_class_usage(
    model: "JBDCClassifier | BetaProcessDictionary", ax: Axes | None = None
) -> Axes:
    """The share of each class's rows that use each atom, with the atoms grouped by class.

    A dictionary without labels has one class, and gets a bar for each atom.
    """
    _check_has(model, "n_atoms_", "a JBDCClassifier or a BetaProcessDictionary")
    if model.n_atoms_ == 0:
        raise ValueError("No row uses any atom, so there is nothing to draw.")
    if not hasattr(model, "class_usage_"):
        ax = _axes(ax)
        ax.bar(np.arange(model.n_atoms_), np.sort(model.usage_)[::-1], color=COLOURS[0])
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="atoms, most used first", ylabel="share of the rows")
        return ax
    usage = model.class_usage_
    order = np.lexsort((-usage.max(axis=0), usage.argmax(axis=0)))
    ax = _axes(ax)
    image = ax.imshow(usage[:, order], cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
    ticks = np.arange(0, len(usage), math.ceil(len(usage) / 20))
    ax.set_yticks(ticks, list(map(_text, model.classes_[ticks])), parse_math=False)
    ax.set(xlabel="atoms, grouped by the class that uses them most", ylabel="class")
    ax.figure.colorbar(image, ax=ax, label="share of the class's rows")
    return ax


def plot_trace(
    trace: Mapping[str, Any], name: str = "log_joint", first_sweep: int = 1, ax: Axes | None = None
) -> Axes:
    """One entry of a model's ``trace_`` against the sweep, in one colour for each chain."""
    if not isinstance(trace, Mapping):
        raise ValueError(f"trace must be a sampler's trace_; got {type(trace).__name__}.")
    check_choice("name", name, trace)
    ax = _axes(ax)
    for number, values in enumerate(trace[name]):
        sweeps = np.arange(first_sweep, len(values))
        lines = ax.plot(sweeps, values[first_sweep:], color=COLOURS[number % len(COLOURS)], lw=1.2)
        lines[0].set_label(f"chain {number + 1}")
    if name.startswith("lambda") and np.max(trace[name]) > 100 * np.min(trace[name]):
        ax.set_yscale("log")
    if len(trace[name]) > 1:
        ax.legend()
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel="sweep", ylabel=TRACE_LABELS.get(name, name.replace("_", " ")))
    return ax


def plot_decision_regions(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Rows with two features, over the classes that any fitted classifier predicts around them.

    The stronger a region's colour, the surer the prediction.
    """
    _check_has(model, "predict_proba", "a classifier with predict_proba")
    X, y = _labelled_rows(X, y, None)
    xs, ys, grid = _grid(X)
    probabilities = _on_grid(model, "predict_proba", grid)
    n_classes = probabilities.shape[1]
    sureness = (probabilities.max(axis=1) - 1 / n_classes) / (1 - 1 / n_classes)
    shades = to_rgba_array(COLOURS)[probabilities.argmax(axis=1) % len(COLOURS)]
    shades[:, 3] = 0.1 + 0.4 * sureness.clip(0, 1)
    ax = _axes(ax)
    extent = (xs[0], xs[-1], ys[0], ys[-1])
    ax.imshow(shades.reshape(len(ys), len(xs), 4), origin="lower", extent=extent, aspect="auto")
    for number, label in enumerate(model.classes_):
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        ax.plot(*X[y == label].T, marker, ms=3.5, color=colour, label=_text(label))
    return _label_plane(ax, model, "class")


def plot_clusters(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """A mixture's training rows, with two features, coloured by cluster and marked by class.

    Within each cluster's region, a solid line is its classifier's boundary. With two classes,
    dashed lines are its margins.
    """
    _check_has(model, "cluster_coef_", "a mixture of linear classifiers")
    X, y = _labelled_rows(X, y, len(model.labels_))
    xs, ys, grid = _grid(X)
    owners, ax = _on_grid(model, "predict_cluster", grid).reshape(len(ys), len(xs)), _axes(ax)
    for rank, k in enumerate(np.argsort(-model.cluster_sizes_)):
        colour = COLOURS[rank % len(COLOURS)]
        for number, label in enumerate(model.classes_):
            rows, marker = (model.labels_ == k) & (y == label), MARKERS[number % len(MARKERS)]
            ax.plot(*X[rows].T, marker, ms=3.5, color=colour, alpha=0.7)
        scores = model.cluster_coef_[k] @ grid.T + model.cluster_intercept_[k][:, None]
        surfaces, levels = scores, [-1, 0, 1]
        if len(scores) > 1:
            leads = [own - np.delete(scores, j, axis=0).max(axis=0) for j, own in enumerate(scores)]
            surfaces, levels = np.array(leads), [0]
        for surface in surfaces if (owners == k).any() else ():
            inside = np.ma.masked_where(owners != k, surface.reshape(owners.shape))
            dashes: Any = ["dashed" if level else "solid" for level in levels]
            ax.contour(xs, ys, inside, levels, colors=colour, linestyles=dashes, linewidths=1.3)
    for number, label in enumerate(model.classes_):
        ax.plot([], [], MARKERS[number % len(MARKERS)], ms=4, color="0.4", label=_text(label))
    ax.plot(*model.cluster_centers_.T, "*", ms=11, color="white", mec="black", label="centre")
    return _label_plane(ax, model, None)


def plot_co_clustering(partitions: Any, ax: Axes | None = None) -> Axes:
    """The share of draws in which each two rows share a cluster, with like rows side by side.

    ``partitions`` is a fitted Gibbs-iSVM or dpMNL, whose kept draws are used. Or it has a row of
    cluster numbers for each draw, such as the ``z`` of the states that
    :func:`bayesdict.isvm.sample` yields. Of more than 500 rows, a random 500 are drawn.
    """
    if hasattr(partitions, "fit"):
        partitions = _kept_partitions(partitions)
    partitions = as_floats("partitions", partitions, None, None)
    n_draws, n_rows = partitions.shape
    if n_draws == 0 or n_rows < 2:
        raise ValueError(f"partitions needs a draw of two or more rows; got {partitions.shape}.")
    label = "rows, reordered"
    if n_rows > MOST_ROWS:
        partitions = partitions[:, np.random.default_rng(0).choice(n_rows, MOST_ROWS, False)]
        label = f"{MOST_ROWS} of {n_rows:,} {label}"
    together = np.asarray(sum(z[:, None] == z for z in partitions)) / len(partitions)
    order, ax = leaves_list(linkage(squareform(1 - together), "average")), _axes(ax)
    image = ax.imshow(together[np.ix_(order, order)], cmap="Blues", vmin=0, vmax=1)
    ax.set(xlabel=label, ylabel=label)
    ax.figure.colorbar(image, ax=ax, label="share of draws in one cluster")
    return ax


def plot_confusion(counts: Any, classes: Any, ax: Axes | None = None) -> Axes:
    """A confusion matrix, with the true class down the side, shaded by the share of that class."""
    counts = as_floats("counts", counts, len(classes), len(classes))
    shares, ax = counts / counts.sum(axis=1, keepdims=True).clip(1), _axes(ax)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    for (row, column), count in np.ndenumerate(counts) if len(counts) <= 15 else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour, size=8)
    ticks = np.arange(0, len(counts), math.ceil(len(counts) / 25))
    names = [_text(classes[tick]) for tick in ticks]
    names = [name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}" for name in names]
    ax.set_xticks(ticks, names, rotation=90 * (max(map(len, names)) > 2), parse_math=False)
    ax.set_yticks(ticks, names, parse_math=False)
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.figure.colorbar(image, ax=ax, label="share of the true class")
    return ax


def plot_invariance(result: "Result", ax: Axes | None = None) -> Axes:
    """A P–P plot of an invariance check. A right sweep keeps every summary on the diagonal."""
    if not any(map(len, result.evidence.get("direct", {}).values())):
        raise ValueError(f"This plot needs an invariance check with replicates; got: {result}")
    curves = {}
    for name, direct in result.evidence["direct"].items():
        samples = np.sort(direct), np.sort(result.evidence["swept"][name])
        cuts = np.append(-np.inf, np.quantile(np.concatenate(samples), np.linspace(0, 1, 101)))
        curves[name] = [np.searchsorted(each, cuts, side="right") / len(each) for each in samples]
    worst, ax = max(curves, key=lambda name: np.abs(np.subtract(*curves[name])).max()), _axes(ax)
    for curve in curves.values():
        ax.plot(*curve, color="0.7", lw=0.8)
    ax.plot(*curves[worst], color=COLOURS[1], lw=1.8, label=f"furthest: {worst}")
    ax.plot([0, 1], [0, 1], "k--", lw=0.8)
    ax.legend(loc="upper left")
    ax.set(xlabel="share of direct draws below a value", ylabel="share of swept draws below it")
    return ax


def plot_ranks(result: "Result", name: str | None = None, ax: Axes | None = None) -> Axes:
    """A histogram of one summary's ranks, for a calibration check with a few draws.

    Each bar of a right sampler ends within the band 99 times in 100.

    Parameters
    ----------
    result : Result
        From :func:`~bayesdict.verify.check_calibration`.
    name : str, optional
        The summary. By default, the least uniform.
    ax : Axes, optional
        Where to draw.
    """
    (name, counts), ax = _rank_counts(result, name), _axes(ax)
    ax.axhspan(*binom.interval(0.99, counts.sum(), 1 / len(counts)), color="0.85")
    ax.bar(np.arange(len(counts)), counts, width=0.6, color=COLOURS[0])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=f"rank of the true {name} among the draws", ylabel="replicates")
    return ax


def plot_rank_ecdf(result: "Result", name: str | None = None, ax: Axes | None = None) -> Axes:
    """The distribution function of one summary's ranks, less the uniform's. It suits many draws.

    A right sampler's whole curve stays within the band 99 times in 100. A hump means that the
    draws are too high, a trough too low; a hump and then a trough means that they are too narrow.

    Parameters
    ----------
    result, name, ax
        As for :func:`plot_ranks`.
    """
    (name, counts), ax = _rank_counts(result, name), _axes(ax)
    n, below = counts.sum(), np.append(0, counts.cumsum())
    places = np.unique(np.linspace(0, len(counts), 101).round().astype(int))
    cuts = places / len(counts)
    # The level at each cut is chosen so that whole simulated curves stay inside.
    curves = np.random.default_rng(0).multinomial(n, np.diff(cuts), 2000).cumsum(axis=1)
    tails = np.minimum(binom.cdf(curves, n, cuts[1:]), binom.sf(curves - 1, n, cuts[1:]))
    low, high = binom.interval(1 - 2 * np.quantile(tails.min(axis=1), 0.01), n, cuts)
    ax.fill_between(cuts, low / n - cuts, high / n - cuts, color="0.85", lw=0)
    ax.plot(cuts, below[places] / n - cuts, color=COLOURS[0])
    ax.set(xlabel=f"share of the draws below the true {name}", ylabel="ECDF less the uniform's")
    return ax


def _rank_counts(result: "Result", name: str | None) -> tuple[str, np.ndarray]:
    if "rank_counts" not in result.evidence:
        raise ValueError(f"This plot needs a calibration check that ran to its end; got: {result}")
    p_values = result.evidence["p_values"]
    name = name or min(p_values, key=p_values.get)
    check_choice("name", name, p_values)
    return name, result.evidence["rank_counts"][name]


def _kept_partitions(model: Any) -> np.ndarray:
    _check_has(model, "n_clusters_posterior_", "a GibbsISVMClassifier or a DPMNLClassifier")
    labels = model.draws_.get("labels")
    if labels is None:
        raise ValueError(
            "Some of this model's draws were saved by an earlier release, without their clusters' "
            "rows. Fit it again, or double its sweeps with warm_start=True."
        )
    return labels.reshape(-1, labels.shape[-1])


def _check_has(model: Any, attribute: str, kind: str) -> None:
    check_is_fitted(model)
    if not hasattr(model, attribute):
        raise ValueError(f"This plot needs {kind}; got {type(model).__name__}.")


def _labelled_rows(X: Any, y: Any, n_rows: int | None) -> tuple[Floats, np.ndarray]:
    X = as_floats("X", X, n_rows, 2)
    if np.shape(y) != (len(X),):
        raise ValueError(f"X has {len(X)} rows, but y has the shape {np.shape(y)}.")
    return X, np.asarray(y)


def _on_grid(model: Any, method: str, grid: Floats) -> np.ndarray:
    family = getattr(model, "family", "gaussian")
    if family != "gaussian":
        raise ValueError(f"This plot fills the plane, which the {family} family does not cover.")
    if hasattr(model, "feature_names_in_"):
        from pandas import DataFrame

        return getattr(model, method)(DataFrame(grid, columns=model.feature_names_in_))
    return getattr(model, method)(grid)


def _label_plane(ax: Axes, model: Any, legend_title: str | None) -> Axes:
    across, up = map(_text, getattr(model, "feature_names_in_", ("feature 1", "feature 2")))
    # The names come from data, where a dollar sign is not mathematics.
    for text in ax.set_xlabel(across), ax.set_ylabel(up), *ax.legend(title=legend_title).texts:
        text.set_parse_math(False)
    return ax


def _text(name: Any) -> str:
    """With control characters spelled out, since they would make an SVG file invalid."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name))


def _grid(X: Floats) -> tuple[Floats, Floats, Floats]:
    low, high = np.nanmin(X, axis=0), np.nanmax(X, axis=0)
    pad = 0.08 * np.where(high > low, high - low, 1)
    xs, ys = np.linspace(low - pad, high + pad, 200).T
    return xs, ys, np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    # Imported late: pyplot picks a window system, which a caller with its own axes may not want.
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]

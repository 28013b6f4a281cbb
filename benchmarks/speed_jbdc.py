"""JBDC's sweep: its speed, memory and mixing."""

import importlib.util
import sys
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy_sweep import numpy_sweep
from protocols import few_shot, full_usps, print_header, print_row
from sklearn.datasets import load_iris
from sklearn.linear_model import orthogonal_mp_gram
from sklearn.preprocessing import normalize, scale
from timing import Job, compare, in_own_process, peak_megabytes, seconds

from bayesdict import JBDCClassifier, jbdc
from bayesdict.core import Noise, orthogonal_matching_pursuit
from bayesdict.core.noise import row_chunks
from bayesdict.core.threads import thread_map
from bayesdict.jbdc._kernel import codes
from bayesdict.jbdc._kernel import trace as compiled_trace
from bayesdict.jbdc.chain import JBDCChain
from bayesdict.jbdc.defaults import default_n_draws, resolve_prior
from bayesdict.jbdc.start import start_state
from bayesdict.jbdc.trace import sums_of, traced
from bayesdict.verify.models.jbdc.jags import jags_is_installed, run_jags

SCHEMES = ("printed", "collapsed")


def warm_chain(Y: np.ndarray, labels: np.ndarray, K: int, scheme: str, **options: Any) -> JBDCChain:
    """The chain of a default fit after 20 sweeps. Its ``step`` is one iteration of ``fit``."""
    data, key = jbdc.Data(Y / np.sqrt(np.sum(Y**2) / len(Y)), labels, **options), Noise(0)
    prior, n_draws = resolve_prior(None, data, K), default_n_draws(len(Y))
    chain = JBDCChain(start_state(data, K, prior, scheme, key), data, prior, scheme, key, n_draws)
    for _ in range(20):
        chain.step()
    return chain


def yardstick(Y: np.ndarray, K: int) -> Job:
    """G: one N × L by L × K product, into memory that is already allocated."""
    right, out = np.random.default_rng(0).normal(size=(Y.shape[1], K)), np.empty((len(Y), K))
    return partial(np.matmul, Y, right, out=out)


def planted(N: int, L: int, K: int, C: int = 4) -> tuple[np.ndarray, np.ndarray]:
    """Rows made of three of K random atoms, with noise."""
    rng, labels = np.random.default_rng(0), np.arange(N) % C
    atoms, Y = rng.normal(size=(K, L)), 0.2 * rng.normal(size=(N, L))
    for rows in np.array_split(np.tile(np.arange(N), 3), 60):  # In pieces, to spare memory.
        picks = (rng.integers(K // 2, size=len(rows)) + labels[rows] * K // 8) % K
        Y[rows] += rng.normal(size=(len(rows), 1)) * atoms[picks]
    return Y, labels


def sweeps(folder: Path) -> None:
    shapes = {
        "faces": (*few_shot(folder, "yaleb", 0)[:2], 712),
        "tall": (*full_usps(folder)[:2], 256),
    }
    for shape, (Y, labels, K) in shapes.items():
        product = yardstick(Y, K)
        for scheme in SCHEMES:
            chain = warm_chain(Y, labels, K, scheme)
            target = "≤ 3" if scheme == "collapsed" else "≤ 5" if shape == "faces" else ""
            compare(f"{scheme} sweep / G, {shape}", target, chain.step, product)
            if scheme == "printed":
                state, rng = chain.state.copy(), np.random.Generator(np.random.SFC64(0))
                state.z, state.s, state.t = map(np.asfortranarray, (state.z, state.s, state.t))
                rival = partial(numpy_sweep, state, chain.data, chain.prior, rng)
                compare(f"NumPy sweep / printed sweep, {shape}", "≥ 5", rival, chain.step, 9)
                eager = patch.object(codes, "LAZY_BELOW", 0)(chain.step)
                compare(f"without the lazy route / with it, {shape}", "≥ 1.1", eager, chain.step)
            elif shape == "faces":
                exact = patch.object(codes, "BOUNDS_BELOW", 0)(chain.step)
                compare("without the bounds / with them, faces", "≥ 1.1", exact, chain.step)


def small() -> None:
    """What the compiled seeding and trace earn where Python's overhead counts."""
    Y, labels = load_iris(return_X_y=True)
    problems = {"iris": (scale(Y), labels, 188), "12 rows": (*planted(12, 4, 5), 5)}
    for name, problem in problems.items():
        for scheme in SCHEMES:
            chain = warm_chain(*problem, scheme)
            ours = partial(steps, chain, 0)
            n_streams = 1 + 2 * len(row_chunks(len(chain.data.Y)))
            seeded = partial(steps, chain, n_streams)
            compare(f"NumPy's seeding / ours, {name}, {scheme}", "", seeded, ours)
            plain = patch.object(compiled_trace, "traced", traced)(ours)
            compare(f"NumPy's trace / ours, {name}, {scheme}", "", plain, ours)


def steps(chain: JBDCChain, n_streams: int) -> None:
    """Fifty iterations, each of which also seeds so many of NumPy's streams."""
    for _ in range(50):
        chain.step()
        for block in range(n_streams):
            chain.noise.stream(block)


def gaps(folder: Path) -> None:
    """The first 2000 rows of tall, with 30% of the cells missing and no label channel."""
    Y, labels = (part[:2000] for part in full_usps(folder)[:2])
    observed = np.random.default_rng(0).random(Y.shape) > 0.3
    for scheme in SCHEMES:
        chain = warm_chain(Y, labels, 256, scheme, observed=observed, label_channel=False)
        compare(f"{scheme} sweep / G, gaps", "", chain.step, yardstick(Y, 256))


def threads(folder: Path) -> None:
    """What a second thread gains on tall, beside what it gains on two bare products."""
    Y, labels = full_usps(folder)[:2]
    products = [yardstick(Y, 256), yardstick(Y, 256)]
    in_turn, at_once = (partial(thread_map, lambda job: job(), products, n) for n in (1, 2))
    for scheme in SCHEMES:
        # Two copies of one chain, so that both sides make the same sweeps and keep the same draws.
        one = warm_chain(Y, labels, 256, scheme)
        one, two = deepcopy(one), deepcopy(one)
        jobs = one.step, partial(two.step, 2), in_turn, at_once
        times = np.array([[seconds(job) for job in jobs] for _ in range(24)])
        if not all(map(np.array_equal, vars(one.state).values(), vars(two.state).values())):
            sys.exit("The number of threads changed the chain.")
        ours, bare = times[:, 0] / times[:, 1], times[:, 2] / times[:, 3]
        print_row(
            f"gain from a second thread / two bare products' gain, {scheme}",
            f"{np.median(ours / bare):.2f}",
            "≥ 0.9",
            f"gains of {np.median(ours):.2f} / {np.median(bare):.2f}",
        )


def against_jags() -> None:
    if not jags_is_installed():
        print_row("JAGS sweep / ours", "skipped: jags is not installed", "", "")
        return
    for scheme in SCHEMES:
        chain, pairs = warm_chain(*planted(100, 32, 32), 32, scheme), []
        start = warm_chain(*planted(100, 32, 32), 32, "printed").state
        for _ in range(3):
            # The difference of two runs leaves out JAGS's compiling and start-up.
            short, long = (
                run_jags(start, chain.data, chain.prior, n, 0, False)[1] for n in (2, 42)
            )
            ours = np.mean([seconds(chain.step) for _ in range(2000)])
            pairs.append(((long - short) / 40, ours))
        a, b = 1e3 * np.median(pairs, axis=0)
        print_row(f"JAGS sweep / {scheme} sweep", f"{a / b:.0f}", "≥ 100", f"{a:.1f} / {b:.2f}")


def pursuit(folder: Path) -> None:
    atoms, _, rows, _ = few_shot(folder, "yaleb", 0)
    ours = partial(orthogonal_matching_pursuit, rows, atoms, 50)

    def scikit_learns() -> np.ndarray:
        return orthogonal_mp_gram(atoms @ atoms.T, atoms @ rows.T, n_nonzero_coefs=50)

    compare("scikit-learn's OMP / ours", "≥ 8", scikit_learns, ours, 3)
    if importlib.util.find_spec("spams") is None:
        print_row("SPAMS's OMP / ours", "skipped: spams-bin is not installed", "", "")
        return
    import spams

    columns = np.asfortranarray(rows.T), np.asfortranarray(normalize(atoms).T)
    compare("SPAMS's OMP / ours", "≥ 2", partial(spams.omp, *columns, L=50, numThreads=1), ours, 5)


def operations(chain: JBDCChain) -> float:
    """Multiply-adds in a sweep: the product, the Gram matrix, and the work on active weights."""
    (N, K), width = chain.state.z.shape, chain.data.Y.shape[1] + chain.data.n_classes
    return (N + K / 2) * K * width + chain.state.z.sum() * (3 * width + K)


def scaling(picture: Path | None) -> None:
    sizes = {
        "N": [(n, 128) for n in (3000, 10_000, 30_000)],
        "K": [(3000, k) for k in (128, 256, 512)],
    }
    curves = {}
    for scheme in SCHEMES:
        for axis, shapes in sizes.items():
            chains = [warm_chain(*planted(N, 128, K), K, scheme) for N, K in shapes]
            times = np.array([[seconds(chain.step) for chain in chains] for _ in range(9)])
            counts = np.array([operations(chain) for chain in chains])
            excess = np.median(times[:, -1] / times[:, 0]) / (counts[-1] / counts[0])
            a, b = 1e3 * np.median(times, axis=0)[[-1, 0]]
            name = f"{'N × 10' if axis == 'N' else 'K × 4'}, {scheme}: time / operation count"
            print_row(name, f"{excess:.2f}", "≤ 1.2", f"{a:.1f} / {b:.1f}")
            curves[axis, scheme] = (
                [s[axis == "K"] for s in shapes],
                np.median(times, axis=0),
                counts,
            )
    if picture:
        draw_scaling(curves, picture)


def draw_scaling(curves: dict, picture: Path) -> None:
    """Measured times, over the operation count anchored at the smallest size."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.3), layout="constrained")
    axes = dict(zip("NK", figure.subplots(1, 2, sharey=True), strict=True))
    for (axis, scheme), (sizes, times, counts) in curves.items():
        ax, colour = axes[axis], "#0072B2" if scheme == "printed" else "#D55E00"
        ax.loglog(sizes, 1e3 * times, "os"[scheme == "printed"], color=colour, label=scheme)
        ax.loglog(sizes, 1e3 * times[0] * counts / counts[0], color=colour, lw=1)
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.set_xticks([], minor=True)
    axes["N"].set(xlabel="rows N, with K = 128", ylabel="milliseconds for a sweep")
    axes["K"].set(xlabel="atoms K, with N = 3,000")
    axes["N"].legend(title="lines: operation count")
    figure.savefig(picture, dpi=100)


def peak_memory(scheme: str) -> None:
    """Runs in a process of its own. What Python and its libraries take is shown apart."""
    idle, (Y, labels) = peak_megabytes(), planted(100_000, 64, 256)
    model = JBDCClassifier(256, 32, scheme=scheme, random_state=0).fit(Y, labels)
    parts = [Y, *vars(model._chains[0].state).values()]
    needed, used = sum(np.asarray(part).nbytes for part in parts) / 1e6, peak_megabytes() - idle
    detail = f"{used:.0f} / {needed:.0f} MB, above {idle:.0f} MB idle"
    print_row(
        f"peak memory of a {scheme} fit / (data + state)", f"{used / needed:.2f}", "≤ 1.5", detail
    )


def memory() -> None:
    for scheme in SCHEMES:
        in_own_process(peak_memory, scheme)


def mixing(N: int, L: int, K: int) -> None:
    if importlib.util.find_spec("arviz") is None:
        print("\nEffective samples: skipped, arviz is not installed")
        return
    import arviz

    prior, rng = jbdc.Prior(2, 2, 3, 3, 3, 3), np.random.default_rng(0)
    labels = np.arange(N) % 2
    data = jbdc.Data(jbdc.simulate(labels, L, K, prior, rng)[1].Y, labels)
    start, names = (
        start_state(data, K, prior, "printed", Noise(0)),
        ("log_joint", "lambda_y", "atoms_in_use"),
    )
    print_header(
        f"effective samples a second, N = {N}, L = {L}, K = {K}", *names, "sweeps a second"
    )

    def report(name: str, trace: dict, elapsed: float) -> np.ndarray:
        sizes = np.array([arviz.ess(np.array(trace[each][1000:], dtype=float)) for each in names])
        rate = len(trace[names[0]]) / elapsed
        rates = sizes / (len(trace[names[0]]) - 1000) * rate
        print_row(name, *(f"{each:.0f}" for each in rates), round(rate))
        return rates

    ours = {}
    for scheme in SCHEMES:
        chain = JBDCChain(
            start_state(data, K, prior, scheme, Noise(0)), data, prior, scheme, Noise(0), 8
        )
        ours[scheme] = report(scheme, chain.trace, sum(seconds(chain.step) for _ in range(12_000)))
    if not jags_is_installed():
        print_row("JAGS", "skipped: jags is not installed", "", "", "")
        return
    # Timed without recording, which would charge JAGS for writing text files.
    elapsed = run_jags(start, data, prior, 12_000, 0, False)[1]
    rows = [
        traced(s, data, prior, sums_of(s, data)) for s in run_jags(start, data, prior, 12_000, 0)[0]
    ]
    theirs = report("JAGS", {n: [row[n] for row in rows] for n in names}, elapsed)
    for scheme, rates in ours.items():
        print_row(f"{scheme} / JAGS, target ≥ 2", *(f"{each:.1f}" for each in rates / theirs), "")


PARTS = {
    "memory": lambda arguments: memory(),
    "sweeps": lambda arguments: sweeps(arguments.folder),
    "threads": lambda arguments: threads(arguments.folder),
    "sweeps-gaps": lambda arguments: gaps(arguments.folder),
    "sweeps-small": lambda arguments: small(),
    "jags": lambda arguments: against_jags(),
    "omp": lambda arguments: pursuit(arguments.folder),
    "scaling": lambda arguments: scaling(arguments.picture),
    "mixing": lambda arguments: [mixing(*shape) for shape in ((12, 4, 4), (40, 8, 8))],
}

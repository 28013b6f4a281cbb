"""The checks of the infinite SVM's whole sweep: each way of changing z alone, and all together."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from bayesdict.core import build
from bayesdict.isvm import reference, sweep
from bayesdict.verify.models.isvm.cases import MIXTURES, ISVMCase, tiny_mixture
from bayesdict.verify.models.isvm.enumeration import check_enumeration
from bayesdict.verify.result import Result
from bayesdict.verify.sampling import fresh_noise


class Steps(NamedTuple):
    """A sweep's last four arguments."""

    reassign: bool
    n_split_merge: int
    n_informed: int
    scheme: str


# Under the equation that each checks. A move that is never accepted would pass beside Gibbs's step.
STEPS = {
    "isvm-scan": Steps(True, 0, 0, "printed"),
    "isvm-collapsed-z": Steps(True, 0, 0, "collapsed"),
    "isvm-label-ratio": Steps(False, 8, 0, "collapsed"),
    "isvm-split-merge": Steps(False, 0, 4, "printed"),
    "isvm-collapsed-scan": Steps(True, 2, 1, "collapsed"),
}
# Each is a tiny problem, and the steps to run on it.
CHAINS = [(name, "isvm-scan") for name in MIXTURES]
CHAINS += [(name, "isvm-collapsed-scan") for name in MIXTURES]
CHAINS += [
    (name, equation)
    for name in ("variance", "three classes")
    for equation in ("isvm-collapsed-z", "isvm-label-ratio", "isvm-split-merge")
]
# The planted bugs' targets that are not run by the printed steps.
TARGETS = {
    "collapsed sweep": ("variance", "isvm-collapsed-z"),
    "split-merge": ("gaussian", "isvm-label-ratio"),
}


def compiled_enumeration(problem: ISVMCase, steps: Steps, **options: Any) -> Result:
    """The enumeration check of the compiled sampler."""
    run = sweep.Sweeper(*problem, steps.scheme).run  # type: ignore[attr-defined]  # It has no twin.
    return check_enumeration(lambda *given: run(given[-1], *steps[:3]), *problem, **options)


def plain_enumeration(run: Callable, problem: ISVMCase, steps: Steps, **options: Any) -> Result:
    """The same for a function with the signature of our sweeps."""

    def step(state: Any, data: Any, prior: Any, rng: Any) -> None:
        run(state, data, prior, fresh_noise(rng), *steps)

    return check_enumeration(step, *problem, **options)


def check_installed(seed: int) -> Iterator[Result]:
    """The printed and the default sweep on every tiny problem, and each new step alone on two."""
    for name, equation in CHAINS:
        problem = tiny_mixture(name)
        steps = STEPS[equation]
        if build.is_compiled():
            result = compiled_enumeration(problem, steps, seed=seed)
        elif steps.n_split_merge or steps.n_informed:
            reason = "an honest false-alarm rate needs more moves than the plain sweep has time for"
            result = Result(name, "skipped", reason)
        else:
            # Enough for every planted bug, of which a stale ω is by far the faintest.
            n = 20_000 if name == "three rows" else 4000
            result = plain_enumeration(reference.sweep, problem, steps, n_sweeps=n, seed=seed)
            result = replace(result, summary=f"{result.summary}; {n} plain sweeps")
        yield replace(result, name=f"enumeration, {name}", equation=equation)


def check_copy(seed: int, module: Any, target: str) -> Iterator[Result]:
    """A short and a long run on the problem that the target names."""
    name, equation = TARGETS.get(target, (target.removesuffix(" sweep"), "isvm-scan"))
    steps = STEPS[equation]
    steps = steps._replace(n_split_merge=min(steps.n_split_merge, 2))
    for n in 2000, 25_000:
        yield plain_enumeration(module.sweep, tiny_mixture(name), steps, n_sweeps=n, seed=seed)

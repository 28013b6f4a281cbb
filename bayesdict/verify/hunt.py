"""Run the checks on each planted bug, and see which catches it."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bayesdict.core.threads import serial_blas
from bayesdict.verify import suite
from bayesdict.verify.cases import m2dpm_cases
from bayesdict.verify.catalogue import blame, check_function
from bayesdict.verify.mixtures import check_enumeration
from bayesdict.verify.mutants import MUTANTS, Mutant
from bayesdict.verify.relatives import variational_descent
from bayesdict.verify.result import Result
from bayesdict.verify.variational_identities import variational_cases


class Catch(NamedTuple):
    """A planted bug, and the checks that failed on it."""

    mutant: Mutant
    failures: list[Result]

    @property
    def caught(self) -> bool:
        """Whether it was caught and, if it lies in one function, blamed on that one alone."""
        if self.mutant.target in self.mutant.functions:
            return [failure.name for failure in self.failures] == [self.mutant.target]
        return bool(self.failures)


def sweep_checks(module: ModuleType, target: str, seed: int) -> Iterator[Result]:
    """The checks for one variant of a module's sweep, from the cheapest on."""
    variant = target.removesuffix(" sweep")
    if variant == "descent":
        yield suite.m2dpm_descent(module, m2dpm_cases(seed))
    elif variant == "variational descent":
        yield variational_descent(module, variational_cases(seed))
    elif variant == "dpmnl":
        yield from suite.dpmnl_checks(module.sweep, seed)
    elif variant in ("printed", "collapsed"):
        yield suite.jbdc_sharp_data(module.sweep, variant)
        for n, name in product((300, 2000), ("narrow", "dense")):
            yield suite.jbdc_invariance(module.sweep, variant, name, n_replicates=n, seed=seed)
    else:
        moves = (False, 1) if variant == "split-merge" else (True, 0)

        def step(state: Any, data: Any, prior: Any, rng: Any) -> None:
            module.sweep(state, data, prior, suite.fresh_noise(rng), *moves)

        for n in 2000, 25_000:
            problem = suite.tiny_mixture("gaussian" if variant == "split-merge" else variant)
            yield check_enumeration(step, *problem, n_sweeps=n, seed=seed)


def hunt(mutant: Mutant, seed: int = 0) -> Catch:
    """Check every function of the model, and then, if all are right, the sweep."""
    module = mutant.build()
    functions = {name: getattr(module, name) for name in mutant.functions}
    with np.errstate(all="ignore"), serial_blas():
        failures = [
            each for each in blame(functions, partial(check_function, seed=seed)) if not each
        ]
        if not failures and mutant.target not in functions:
            checks = sweep_checks(module, mutant.target, seed)
            failures = next(([result] for result in checks if not result), [])
    return Catch(mutant, failures)


def hunt_all(seed: int = 0) -> Iterator[Catch]:
    """The result for each planted bug."""
    return (hunt(mutant, seed) for mutant in MUTANTS)

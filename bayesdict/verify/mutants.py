"""The planted bugs of every model, and which check catches each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import NamedTuple

import numpy as np

from bayesdict.core.swapping import private_copy
from bayesdict.verify.catalogue import MODELS, blame, check_function
from bayesdict.verify.planting import plant
from bayesdict.verify.result import Result


class Mutant(NamedTuple):
    """One realistic mistake in a model's reference code."""

    model: str
    target: str  #: The function to blame, or the variant of the whole algorithm that is wrong.
    mistake: str
    functions: Sequence[str]  #: Where it is planted.
    wrong: Callable

    @property
    def in_one_function(self) -> bool:
        """Whether an exact check can see it."""
        return self.target in MODELS[self.model].identities

    def build(self) -> ModuleType:
        """A private copy of the reference module, with the mistake in it."""
        module = private_copy(MODELS[self.model].reference)
        for name in self.functions:
            plant(module, name, self.wrong)
        return module

    def catch(self, seed: int = 0) -> tuple[bool, list[Result]]:
        """Whether it is caught, and by which checks. A wrong function must take the blame alone."""
        model, module = MODELS[self.model], self.build()
        functions = {name: getattr(module, name) for name in model.identities}
        with np.errstate(all="ignore"):
            results = blame(functions, partial(check_function, seed=seed))
            failures = [result for result in results if not result]
            if failures or self.in_one_function:
                return [failure.name for failure in failures] == [self.target], failures
            for result in model.check_copy(seed, module, self.target):
                if result.status == "fail":
                    return True, [result]
        return False, []


def _mutants() -> Iterator[Mutant]:
    for name, model in MODELS.items():
        for place, mistakes in model.bugs.items():
            target, *functions = (place, place) if isinstance(place, str) else place
            for mistake, wrong in mistakes.items():
                yield Mutant(name, target, mistake, functions, wrong)


MUTANTS = list(_mutants())


def planted_bug(words: str) -> ModuleType:
    """A copy of a reference module with one mistake in it, for exercises and for trying checks.

    ``words`` is a part of exactly one of the mistakes that ``bayesdict verify --mutants`` lists.
    """
    matches = [mutant for mutant in MUTANTS if words in mutant.mistake]
    if len(matches) != 1:
        options = "\n  ".join(mutant.mistake for mutant in matches or MUTANTS)
        raise ValueError(f"{words!r} must pick exactly one of these mistakes:\n  {options}")
    return matches[0].build()

"""Running a plain sweep with someone's own conditionals, without touching the package."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from bayesdict.core.checks import check_choice
from bayesdict.core.distributions import Bernoulli, Beta, Gamma, TruncatedGamma
from bayesdict.core.swapping import private_copy, swap


def reference_with(reference: ModuleType, replacements: Mapping[str, Callable]) -> ModuleType:
    """A private copy of a reference module, in which these functions replace their namesakes.

    Each takes its namesake's arguments. It returns a distribution with ``draw(rng)``, a frozen
    SciPy distribution, or a tuple of the parameters of its namesake's distribution.
    """
    if not isinstance(replacements, Mapping) or not all(map(callable, replacements.values())):
        raise ValueError("conditionals must be a dict from names to functions.")
    names = [name for name, value in vars(reference).items() if _is_conditional(value)]
    theirs = {}
    for name, function in replacements.items():
        check_choice("Each name in conditionals", name, names)
        theirs[name] = _Replacement(getattr(reference, name), function)
    copy = private_copy(reference)
    plain_sweep = copy.sweep

    def sweep(*arguments: Any, **options: Any) -> Any:
        result = plain_sweep(*arguments, **options)
        # Silence here would leave the caller sampling the old model in the belief that it is new.
        if idle := [name for name, each in theirs.items() if each.usual is None]:
            warnings.warn(
                f"The first sweep never called your {', '.join(idle)}. The scheme, gaps in the "
                "data and the label channel decide which conditionals run: see the sweep in "
                f"{reference.__name__}.",
                stacklevel=3,
            )
        theirs.clear()  # Only the first sweep warns.
        return result

    swap(vars(copy), {**theirs, "sweep": sweep})
    return copy


def _is_conditional(value: object) -> bool:
    if not inspect.isfunction(value):
        return False
    returned = value.__annotations__.get("return")
    return all(hasattr(kind, "draw") for kind in get_args(returned) or [returned])


class _Replacement:
    """Their function, held to the arguments and the kind of result of ours."""

    def __init__(self, ours: Callable, theirs: Callable) -> None:
        self.name = ours.__name__
        self.ours = ours
        self.theirs = theirs
        self.signature = inspect.signature(ours)
        self.usual: Any = None  # What ours returns for the first arguments.
        try:
            inspect.signature(theirs).bind(*self.signature.parameters)
        except TypeError as error:
            due = ", ".join(self.signature.parameters)
            raise ValueError(f"Your {self.name} must take ({due}): {error}.") from None

    def __call__(self, *arguments: Any, **named: Any) -> "_CheckedLaw":
        if named:  # By position, so that their names for the arguments are free.
            arguments = self.signature.bind(*arguments, **named).args
        if self.usual is None:
            self.usual = self.ours(*arguments)
        law = self.theirs(*arguments)
        if type(law) is tuple and len(law) == len(self.usual):
            law = type(self.usual)(*law)
        if not (hasattr(law, "draw") or hasattr(law, "rvs")):
            due = f"{type(self.usual).__name__}({', '.join(self.usual._fields)})"
            raise ValueError(
                f"Your {self.name} must return a distribution, such as {due}, and leave the "
                f"drawing to the sweep; got {type(law).__name__}."
            )
        if isinstance(law, Beta | Gamma) and not all(np.all(each > 0) for each in law):
            raise ValueError(f"Your {self.name} must give positive parameters; got {law!r}.")
        return _CheckedLaw(self.name, law, self.usual)


class _CheckedLaw(NamedTuple):
    """Their distribution. A bad draw is refused here, before it spreads through the state."""

    name: str
    law: Any
    usual: Any

    def draw(self, rng: Generator) -> Any:
        law = self.law
        with np.errstate(all="ignore"):
            value = law.draw(rng) if hasattr(law, "draw") else law.rvs(random_state=rng)
        self._check(value)
        if isinstance(self.usual, Bernoulli):
            # A coin with NaN log-odds would land on 0 every time.
            self._require(not np.isnan(getattr(law, "log_odds", 0)), "0 or 1")
            self._require(value in (0, 1), "0 or 1")
        elif isinstance(self.usual, Gamma | TruncatedGamma):
            self._require(value > 0, "a positive number")
        elif isinstance(self.usual, Beta):
            self._require(0 < value < 1, "a number strictly between 0 and 1")
        return value

    def draw_logit(self, rng: Generator) -> Any:
        if not hasattr(self.law, "draw_logit"):
            return logit(self.draw(rng))
        value = self.law.draw_logit(rng)
        self._check(value)
        return value

    def _check(self, value: Any) -> None:
        # NumPy would quietly spread one number over a whole atom.
        shape = np.shape(self.usual[0])
        if np.shape(value) != shape:
            raise ValueError(
                f"A draw from your {self.name} has the shape {np.shape(value)}, where {shape} "
                "is due."
            )
        self._require(np.isfinite(value).all(), "finite")

    def _require(self, holds: Any, what: str) -> None:
        if not holds:
            raise ValueError(
                f"A draw from your {self.name} must be {what}, but it returned {self.law!r}."
            )

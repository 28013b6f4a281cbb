"""Naming a mistake: a hint is given only if a known wrong version has the same answers."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np
from numpy.linalg import inv
from scipy.special import expit, softmax

from bayesdict.verify.grading.answers import Outputs, read_answer, same_output
from bayesdict.verify.grading.trials import Trial
from bayesdict.verify.mutants import MUTANTS
from bayesdict.verify.planting import calls, gives, takes

Suspects = Iterator[tuple[str, Callable]]

MISREADINGS = {
    "a variance in place of the precision": gives(
        precision=lambda precision: inv(precision) if np.ndim(precision) == 2 else 1 / precision
    ),
    "a standard deviation in place of the precision": gives(
        precision=lambda precision: np.abs(precision) ** -0.5
    ),
    "a variance as SciPy's scale, which is a standard deviation": gives(
        precision=lambda precision: precision**2
    ),
    "a precision as SciPy's scale, which is a standard deviation": gives(
        precision=lambda precision: precision**-2.0
    ),
    "a scale in place of the rate": gives(rate=lambda rate: 1 / rate),
    "a probability in place of the log-odds": gives(log_odds=lambda log_odds: expit(log_odds)),
    "the log-odds of 0 in place of those of 1": gives(log_odds=lambda log_odds: -log_odds),
    "probabilities in place of their logarithms": gives(
        log_weights=lambda log_weights: softmax(log_weights)
    ),
    "the distribution's two parameters are swapped": gives(lambda result: result[::-1]),
}
NO_LABEL = "a missing label term"
# A tiny c stands for 0, which a prior refuses.
_WITHOUT_HINGE = takes(settings=lambda settings: replace(settings, c=1e-50))
OMISSIONS = [
    (f"{NO_LABEL}: z must explain h as well as y", takes(lambda_h=lambda: 0.0)),
    (f"{NO_LABEL}: the hinge loss", takes(prior=lambda prior: replace(prior, c=1e-50))),
    (f"{NO_LABEL}: the hinge loss", _WITHOUT_HINGE),
    (
        f"{NO_LABEL} in the old clusters' costs",
        lambda right, *given: np.append(_WITHOUT_HINGE(right, *given)[:-1], right(*given)[-1]),
    ),
    (f"{NO_LABEL} in the new cluster's weight", calls("new_cluster_weight", lambda *_: 0.0)),
    (f"{NO_LABEL} in the old clusters' weights", calls("hinge_loss", lambda *_: 0.0)),
    ("a missing data term: z must explain y as well as h", takes(lambda_y=lambda: 0.0)),
    ("a missing prior term, logit π", takes(logit_pi=lambda: 0.0)),
]


def diagnose(
    name: str, reference: Callable, trials: Sequence[Trial], answers: Sequence[Outputs]
) -> str:
    """The mistake that gives these answers in every trial, if one does."""

    def agrees(suspect: Callable, trial: Trial, theirs: Outputs) -> bool:
        ours = read_answer(name, suspect(*deepcopy(trial.arguments).values()), trial.answer)
        return all(same_output(key, theirs[key], ours[key]) for key in ours)

    for mistake, suspect in _suspects(name, reference, trials[0].arguments):
        try:
            if all(agrees(suspect, *pair) for pair in zip(trials, answers, strict=True)):
                return mistake
        except Exception:
            continue  # This suspect does not apply to this function.
    return ""


def _suspects(name: str, reference: Callable, arguments: dict[str, Any]) -> Suspects:
    """Wrong versions of the function, each with the mistake that it makes."""
    for mistake, wrong in MISREADINGS.items():
        yield mistake, partial(wrong, reference)
    for mutant in MUTANTS:
        if mutant.target == name:
            yield mutant.mistake, getattr(mutant.build(), name)
    yield from _without_halves(reference)
    for mistake, wrong in [*_omissions(arguments), *_without_z(arguments), *_swaps(arguments)]:
        yield mistake, partial(wrong, reference)


def _without_halves(reference: Callable) -> Suspects:
    source = inspect.getsource(reference)
    if not source.startswith("def "):  # A key's answer may be a lambda, or be made by a function.
        return
    halves = [match.span() for match in re.finditer(r" / 2\b|(?<=/ \()2 \* ", source)]
    for count in range(1, len(halves) + 1):
        for dropped in combinations(reversed(halves), count):
            edited, scope = source, dict(reference.__globals__)
            for first, last in dropped:
                edited = edited[:first] + edited[last:]
            exec(edited, scope)
            yield "a missing ½", scope[reference.__name__]


def _omissions(arguments: dict[str, Any]) -> list[tuple[str, Callable]]:
    """Only a function that weighs several terms can leave one out."""
    return OMISSIONS if arguments.keys() & {"logit_pi", "label"} else []


def _without_z(arguments: dict[str, Any]) -> Suspects:
    if "z" not in arguments:
        return
    all_on = takes(z=lambda z: np.ones_like(z))

    def mixed(choose: Callable) -> Callable:
        return lambda right, *given: choose(right(*given), all_on(right, *given))

    yield "a forgotten z: every weight counts, whether or not its atom is used", all_on
    for where, choose in {
        "mean": lambda good, bad: (bad.mean * bad.precision / good.precision, good.precision),
        "precision": lambda good, bad: (good.mean * good.precision / bad.precision, bad.precision),
        "shape": lambda good, bad: (bad.shape, good.rate),
        "rate": lambda good, bad: (good.shape, bad.rate),
    }.items():
        yield f"a forgotten z in the {where}", mixed(choose)


def _swaps(arguments: dict[str, Any]) -> Suspects:
    """One constant in another's place, then two that change places, then two such pairs."""
    holder = next((key for key in ("prior", "settings") if key in arguments), "")
    fields = getattr(arguments.get(holder), "__dict__", {})
    names = [f"{holder}.{key}" for key, value in fields.items() if isinstance(value, float)]
    names += [key for key in arguments if key.startswith("lambda_")]
    heading, order = "swapped hyperparameters:", list(arguments)
    for old, new in permutations(names, 2):
        yield f"{heading} {new} in place of {old}", partial(_misplace, order, {old: new})
    for a, b in combinations(names, 2):
        yield f"{heading} {a} and {b}", partial(_misplace, order, {a: b, b: a})
    for old, new in permutations(["ab", "cd", "ef"], 2):
        moves = {f"prior.{a}": f"prior.{b}" for a, b in zip(old, new, strict=True)}
        text = f"{' and '.join(moves.values())} in place of {' and '.join(moves)}"
        yield f"{heading} {text}", partial(_misplace, order, moves)
    for key in "alpha", "variance":
        yield f"{heading} the shape and rate of prior.{key}", _reversed_prior(key)


def _misplace(order: list[str], moves: dict[str, str], right: Callable, *given: Any) -> Any:
    before = dict(zip(order, given, strict=True))
    after = dict(before)
    for old, new in moves.items():
        key, _, field = new.partition(".")
        value = getattr(before[key], field) if field else before[key]
        key, _, field = old.partition(".")
        after[key] = replace(after[key], **{field: value}) if field else value
    return right(**after)


def _reversed_prior(key: str) -> Callable:
    def reverse(prior: Any) -> Any:
        law = getattr(prior, key)
        return replace(prior, **{key: type(law)(*law[::-1])})

    return takes(prior=reverse)

"""Every model that the registry names, and each of its functions by name."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import registry
from bayesdict.core.checks import check_choice
from bayesdict.core.swapping import swapped
from bayesdict.verify.conditional import agree
from bayesdict.verify.models import Model
from bayesdict.verify.result import Result

MODELS: dict[str, Model] = {
    name: model
    for module in registry.CHECKS.values()
    for name, model in import_module(module).MODELS.items()
}
MODEL_OF = {name: model for model in MODELS.values() for name in model.identities}
BATTERIES = {name: each for model in MODELS.values() for name, each in model.batteries.items()}


def reference_of(name: str) -> Callable:
    """The plain twin of this name."""
    check_choice("name", name, MODEL_OF)
    return getattr(MODEL_OF[name].reference, name)


def equation_of(name: str) -> str:
    """The label of the first equation that the function cites."""
    return re.findall(r":eq:`([\w-]+)`", reference_of(name).__doc__ or ":eq:`unknown`")[0]


def cases_for(name: str, seed: int) -> Iterator[tuple]:
    """The generated cases within a function's domain, smallest first."""
    return MODEL_OF[name].cases(seed, **MODEL_OF[name].domains.get(name, {}))


def _run(name: str, function: Callable, case: tuple, rng: Generator) -> tuple[dict, Any, Any]:
    """The identity's two sides, with the arguments of the function's first call."""
    calls = []

    def spy(*arguments: Any) -> Any:
        calls.append(deepcopy(arguments))
        return function(*deepcopy(arguments))

    got, expected = MODEL_OF[name].identities[name](spy, case, rng)
    return dict(inspect.signature(reference_of(name)).bind(*calls[0]).arguments), got, expected


def inputs_for(name: str, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Arguments to try the function on, by parameter name, smallest first."""
    rng = np.random.default_rng(seed)
    for case in cases_for(name, seed):
        yield _run(name, reference_of(name), case, rng)[0]


def check_function(
    name: str, function: Callable, cases: Iterable[tuple] | None = None, seed: int = 0
) -> Result:
    """Hold an implementation of one of our conditionals or updates to the model's definition.

    ``name`` is that of the function, such as ``"dictionary_atom"``. A conditional is held to the
    joint density, a weight to quadrature, and an update to the objective. On failure the evidence
    holds the smallest failing ``input``, and the ``expected`` and ``got`` sides of that identity.
    """
    rng = np.random.default_rng(seed)
    equation = equation_of(name)
    n_cases = 0
    for case in cases_for(name, seed) if cases is None else cases:
        arguments, got, expected = _run(name, function, case, rng)
        if np.shape(got) != np.shape(expected) or not agree(got, expected):
            evidence = {"input": arguments, "expected": expected, "got": got}
            return Result(name, "fail", "it contradicts the model's definition", equation, evidence)
        n_cases += 1
    if n_cases == 0:
        raise ValueError("There were no cases to check; a generator can be used only once.")
    return Result(name, "pass", f"exact on {n_cases} cases", equation)


def blame(
    functions: dict[str, Any],
    check: Callable[[str, Callable], Result],
    right_of: Callable[[str], Callable | None] = reference_of,
) -> list[Result]:
    """Check each function. One that fails only because it calls a wrong one is not blamed."""
    results = {name: check(name, function) for name, function in functions.items()}
    wrong = [name for name, result in results.items() if not result]
    for name in wrong:
        others = [other for other in wrong if other != name]
        again = partial(check, name, functions[name])
        results[name] = excuse(functions[name], others, again, right_of) or results[name]
    return list(results.values())


def excuse(
    function: Callable,
    wrong: Iterable[str],
    check: Callable[[], Result],
    right_of: Callable[[str], Callable | None] = reference_of,
) -> Result | None:
    """A pass, if the function earns one when right ones stand in for the ``wrong`` beside it."""
    namespace = getattr(function, "__globals__", {})
    ours = {name: right for name in wrong if name in namespace and (right := right_of(name))}
    if not ours:
        return None
    with swapped(namespace, ours):
        result = check()
    if result.status != "pass":
        return None
    return replace(result, summary=f"right once {' and '.join(ours)} is mended")


def check_everything(seed: int = 0) -> Iterator[Result]:
    """Every check on the installed code, as ``bayesdict verify`` prints them."""
    for name, model in MODEL_OF.items():
        yield check_function(name, getattr(model.compiled, name), seed=seed)
    for model in MODELS.values():
        yield from model.check_installed(seed)

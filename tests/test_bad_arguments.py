"""Every compiled function, with one argument spoiled: it answers or raises, and never crashes.

A read past the end of an array often goes unnoticed here. ``make sanitize`` catches it.
"""

import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdict
from bayesdict.core.noise import Noise
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.verify import catalogue, isvm_cases, jbdc_cases, m2dpm_cases, variational_cases
from bayesdict.verify.models.jbdc.identities import with_gaps

CLEAN_ERRORS = ValueError, TypeError, OverflowError, IndexError, AttributeError, MemoryError
PACKAGE = Path(bayesdict.__file__).parent
FUNCTIONS = {
    f"{source.parent.name}.{source.stem}.{name}": value
    for package in ("isvm", "jbdc", "m2dpm", "variational")
    for source in sorted((PACKAGE / package).glob("*.pyx"))
    for name, value in vars(import_module(f"bayesdict.{package}.{source.stem}")).items()
    if name[0] != "_" and f"\ndef {name}(" in source.read_text(encoding="utf-8")
} | {"core.omp.omp": orthogonal_matching_pursuit}
assert len(FUNCTIONS) > 40


def with_one(array, value):
    changed = array.astype(np.result_type(array, value))
    changed.flat[-1:] = value
    return changed


def read_only(array):
    return np.broadcast_to(array, array.shape)


ARRAY_SPOILERS = [
    lambda x: x[:-1].copy(),
    lambda x: x[..., :-1].copy(),
    lambda x: x[:0],
    lambda x: x[..., :0],
    lambda x: np.concatenate([x, x]),
    lambda x: np.concatenate([x, x], axis=-1),
    lambda x: x[None],
    lambda x: x.ravel(),
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    lambda x: np.broadcast_to(x.flat[:1], x.shape) if x.size else x,
    np.asfortranarray,
    read_only,
    np.ndarray.tolist,
    *(lambda x, t=t: x.astype(t) for t in ("f4", ">f8", "i1", "u8", "?", "c16", "O", "U3")),
    *(lambda x, v=v: with_one(x, v) for v in (-1, 7, 2**62, np.nan, np.inf)),
]
OTHER_VALUES = [None, "a", -1, 0, 1, 7, 2**62, 2**70, -0.5, np.nan, np.inf, [], np.ones((2, 2))]


@cache
def sound_calls(name):
    """Some sound arguments for the function, in their order."""
    package, module, function = name.split(".")
    rng = np.random.default_rng(0)
    if module == "omp":
        return [[rng.normal(size=(5, 4)), rng.normal(size=(6, 4)), 3, 1]]
    if module in ("conditionals", "updates"):
        return [list(each.values()) for each in catalogue.inputs_for(function)][::3]
    if package == "jbdc":
        cases = list(jbdc_cases())[::-5]
        cases += [with_gaps(case, rng) for case in cases]
        last = slice(3) if function == "sweep" else slice(2)
        return [
            [*case[last], Noise(0), how, 1] for case in cases for how in ("printed", "collapsed")
        ]
    if package == "isvm":
        rest = [rng, 2] if function == "split_and_merge" else [Noise(0), True, 2]
        return [[*case, *rest] for case in islice(isvm_cases(), 0, None, 3)]
    cases = m2dpm_cases() if package == "m2dpm" else variational_cases(0)
    return [list(case) for case in islice(cases, 0, None, 3)]


def spoiled(value, draw):
    if isinstance(value, np.ndarray) and value.ndim:
        return draw(st.sampled_from([*ARRAY_SPOILERS, lambda _: None, lambda _: 1.0]))(value)
    is_frozen = is_dataclass(value) and value.__dataclass_params__.frozen
    if hasattr(value, "__dict__") and not is_frozen and draw(st.integers(0, 9)):  # State or Data.
        field = draw(st.sampled_from(sorted(vars(value))))
        setattr(value, field, spoiled(getattr(value, field), draw))
        return value
    return draw(st.sampled_from(OTHER_VALUES))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_sound_calls_are_sound(name):
    assert sound_calls(name)
    for arguments in sound_calls(name):
        FUNCTIONS[name](*deepcopy(arguments))


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=100)
@given(st.data())
def test_a_spoiled_argument_never_crashes(name, data):
    calls = sound_calls(name)
    arguments = deepcopy(calls[data.draw(st.integers(0, len(calls) - 1))])
    place = data.draw(st.integers(0, len(arguments) - 1))
    with warnings.catch_warnings(action="ignore"):
        arguments[place] = spoiled(arguments[place], data.draw)
        if name != "isvm.sweep.sweep" or place not in (5, 6):  # So many moves would be obeyed.
            with suppress(*CLEAN_ERRORS):
                FUNCTIONS[name](*arguments)

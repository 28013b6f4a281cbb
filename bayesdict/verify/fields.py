"""Reading anyone's state as named arrays of numbers, and many states as tables of them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any
from zlib import crc32

import numpy as np

from bayesdict.core.arrays import Floats

Fields = dict[str, Floats]
NUMBERS = float, int, np.integer, np.floating, np.bool_
MAPPINGS = dict, Mapping  # isinstance is far quicker with the first.
# What pads an array of changing size. It is not NaN, because a NaN that a step drew must show.
ABSENT = -1.2345e308
# A dict with keys up to this is a table with those rows, as when clusters are kept by label.
LARGEST_KEY = 2000
DEEPEST = 150
# Their objects are tools, such as generators and frozen distributions, and hold no unknowns.
LIBRARIES = "builtins", "numpy", "scipy", "random", "functools", "logging", "tqdm"


def attributes_of(value: object) -> dict[str, object]:
    """What a named tuple or an object holds, by name."""
    if hasattr(value, "_asdict"):
        return value._asdict()
    if type(value).__module__.partition(".")[0] in LIBRARIES:
        return {}
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return held | getattr(value, "__dict__", {})


def parts_of(state: object) -> dict[str, object]:
    """What a dict or an object holds, by name."""
    held = state if isinstance(state, Mapping) else attributes_of(state)
    return {name: part for name, part in held.items() if isinstance(name, str)}


def fields_of(value: object, name: str = "", inside: tuple[int, ...] = ()) -> Fields:
    """Copies of all the numbers in a value. A list of records gives one array for each field.

    ``inside`` holds the ids of the value's containers, so that a cycle of references ends.
    """
    if _is_numbers(value):
        return {name: np.array(value, float)}
    if isinstance(value, str):
        return {name: np.array(crc32(value.encode(errors="replace")) + 0.5)}
    if id(value) in inside:
        return {}
    if len(inside) >= DEEPEST:
        raise ValueError(f"A state or its data may be nested at most {DEEPEST} deep.")
    inside = *inside, id(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _of_parts(zip(value._fields, value, strict=True), name, inside)
    if isinstance(value, MAPPINGS):
        if isinstance(next(iter(value), ""), str):
            return _of_parts(value.items(), name, inside)
        if all(isinstance(key, Integral) and 0 <= int(key) <= LARGEST_KEY for key in value):
            return _of_items([value.get(key) for key in range(max(value) + 1)], name, inside)
        return _of_items(list(value.values()), name, inside)
    if type(value) is tuple:
        return _of_parts(enumerate(value), name, inside)
    if isinstance(value, list | set | frozenset):
        return _of_items(list(value), name, inside)
    if hasattr(value, "__array__") and not isinstance(value, type):
        try:
            array = np.asarray(value)
        except TypeError as error:
            raise ValueError(f"{name} holds no numbers. Pass ignore=[{name!r}].") from error
        return fields_of(array if array.dtype.kind in "biuf" else array.tolist(), name, inside)
    return _of_parts(attributes_of(value).items(), name, inside)


def _is_numbers(value: object) -> bool:
    return (
        value.dtype.kind in "biuf" if isinstance(value, np.ndarray) else isinstance(value, NUMBERS)
    )


def _of_parts(parts: Iterable[tuple[Any, object]], name: str, inside: tuple[int, ...]) -> Fields:
    fields: Fields = {}
    prefix = f"{name}." if name else ""
    for key, each in parts:
        # Most parts are plain, and a call for each would be most of a check's time.
        if isinstance(each, float) or (type(each) is np.ndarray and each.dtype.kind in "biuf"):
            fields[f"{prefix}{key}"] = np.array(each, float)
        else:
            fields |= fields_of(each, f"{prefix}{key}", inside)
    return fields


def _of_items(items: list, name: str, inside: tuple[int, ...]) -> Fields:
    with suppress(ValueError, TypeError):  # The items are records, or of several sizes.
        if (array := np.array(items)).dtype.kind in "biuf" and tuple not in map(type, items):
            return {name: array.astype(float)}
    each = [fields_of(item, name, inside) for item in items]
    return {key: padded(each, key) for key in {key: 0 for fields in each for key in fields}}


def padded(records: Sequence[Fields], name: str) -> Floats:
    """One field of each record along a new first axis, padded with ABSENT to a common shape."""
    arrays = [fields.get(name) for fields in records]
    shapes = {None if each is None else each.shape for each in arrays}
    if len(shapes) == 1 and None not in shapes:
        return np.array(arrays)
    ndim = max((len(shape) for shape in shapes if shape is not None), default=0)
    lengths = [(*shape, *[1] * (ndim - len(shape))) for shape in shapes if shape is not None]
    table = np.full((len(arrays), *map(max, zip(*lengths, strict=True))), ABSENT)
    for number, each in enumerate(arrays):
        if each is not None:
            each = each.reshape(each.shape + (1,) * (ndim - each.ndim))
            place: tuple = (number, *map(slice, each.shape))
            table[place] = each
    return table


def next_state(state: Any, returned: Any) -> Any:
    """What a step returned if that is a state; otherwise the state that it was given.

    A step may return something else, such as a sweep's sums or whether a move was accepted. A dict
    may name only the fields that have changed.
    """
    if returned is None:
        return state
    if isinstance(state, (*NUMBERS, np.ndarray)):
        is_numbers = isinstance(returned, (*NUMBERS, np.ndarray))
        fits = is_numbers and (np.ndim(returned) == np.ndim(state) or np.ndim(state) == 0)
        return returned if fits else state
    if isinstance(returned, type(state)) and not isinstance(state, Mapping):
        # A list of states may come back as a list of something else.
        if type(state) in (list, tuple) and state and returned:
            is_record = bool(attributes_of(state[0]))
            if is_record and type(state[0]) is not type(returned[0]):
                return state
        return returned
    if isinstance(state, Mapping) and isinstance(returned, Mapping):
        if not all(isinstance(key, str) for key in state) or state.keys() <= returned.keys():
            return returned
        if state.keys() & returned.keys():
            return {**state, **returned}
    return state

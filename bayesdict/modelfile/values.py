"""The values that a model file can hold, to and from JSON and a list of arrays."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


@dataclass
class Node:
    """A record as the file has it. Only a schema can make an object of it."""

    type: str
    fields: dict[str, Any]


def encode(value: Any, store: Callable[[np.ndarray], dict[str, Any]]) -> Any:
    """The value as JSON. ``store`` takes each array, and returns the JSON that stands for it."""

    def each(items: Any) -> list[Any]:
        return [encode(item, store) for item in items]

    if type(value) is np.ndarray and value.dtype.kind not in "OT":
        return store(value)
    if isinstance(value, Node):
        fields = {name: encode(field, store) for name, field in value.fields.items()}
        return {"type": value.type, "fields": fields}
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, csr_array):
        return {"csr": each([value.data, value.indices, value.indptr, value.shape])}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return {"objects": each(value.ravel()), "shape": list(value.shape)}
    if hasattr(value, "__array__"):
        return store(np.asarray(value))
    if isinstance(value, list | tuple):
        return each(value) if isinstance(value, list) else {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, np.random.Generator):
        return {"generator": encode(value.bit_generator.state, store)}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(legacy=False), store)}
    raise ValueError(
        f"A model file cannot hold {value!r}, of the type {type(value).__name__}. Labels and "
        "parameters must be numbers or strings; for other types, use pickle."
    )


def decode(node: Any, fetch: Callable[..., np.ndarray]) -> Any:
    """The inverse of :func:`encode`. It calls nothing that the file names."""
    if isinstance(node, list):
        return [decode(item, fetch) for item in node]
    if not isinstance(node, dict):
        return node
    if "piece" in node:
        return fetch(*node["piece"])
    match node:
        case {"type": name, "fields": fields}:
            return Node(name, {key: decode(each, fetch) for key, each in fields.items()})
        case {"float": text}:
            return float(text)
        case {"array": number, "dtype": dtype, "shape": shape}:
            if [(array := fetch(number)).dtype.name, list(array.shape)] != [dtype, shape]:
                found = f"{array.dtype.name} {list(array.shape)}"
                raise ValueError(f"array {number} must be {dtype} {shape}, but is {found}")
            return array
        case {"array": number}:  # This and the next are format 1's.
            return fetch(number)
        case {"rows": number}:
            return list(fetch(number))
        case {"objects": items, "shape": shape}:
            return np.fromiter(decode(items, fetch), dtype=object).reshape(shape)
        case {"tuple": items}:
            return tuple(decode(items, fetch))
        case {"dict": pairs}:
            return dict(decode(pairs, fetch))
        case {"csr": parts}:
            *arrays, shape = decode(parts, fetch)
            if not len(arrays[0]) == len(arrays[1]) == arrays[2][-1]:  # SciPy would trim them.
                raise ValueError("the parts of a sparse matrix differ in length")
            if {arrays[1].dtype.kind, arrays[2].dtype.kind} != {"i"}:
                raise ValueError("a sparse matrix has indices that are no integers")
            matrix = csr_array(tuple(arrays), shape=shape)
            matrix.check_format(full_check=True)
            return matrix
        case {"generator": state}:
            return np.random.Generator(_bit_generator(decode(state, fetch)))
        case {"random_state": state}:
            return np.random.RandomState(_bit_generator(decode(state, fetch)))
    raise ValueError(f"it holds an unknown kind of value, with the keys {list(node)}")


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in BIT_GENERATORS:
        raise ValueError(f"it holds an unknown generator, {state['bit_generator']!r}")
    generator = getattr(np.random, state["bit_generator"])()
    generator.state = state
    return generator

"""The values that a model file can hold, to and from JSON and a list of arrays.

This is part of the file format. Renaming a type or a field below needs a new format number and a
migration; the fixtures in tests/saved hold every format to that.
"""

import math
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import csr_array

# The only types that loading can create: each by its name in the file, with its present home.
ESTIMATORS = {
    "JBDCClassifier": "jbdc.estimator.JBDCClassifier",
    "NoDictionaryControl": "jbdc.estimator.NoDictionaryControl",
    "BetaProcessDictionary": "jbdc.dictionary.BetaProcessDictionary",
    "GibbsISVMClassifier": "isvm.estimator.GibbsISVMClassifier",
    "M2DPMClassifier": "m2dpm.estimator.M2DPMClassifier",
    "VariationalISVMClassifier": "variational.estimator.VariationalISVMClassifier",
    "DPMNLClassifier": "baselines.dpmnl.DPMNLClassifier",
    "DPSVMClassifier": "baselines.dpsvm.DPSVMClassifier",
}
PARTS = {
    "Noise": "core.noise.Noise",
    "Gamma": "core.distributions.Gamma",
    "InverseGamma": "core.distributions.InverseGamma",
    "jbdc.Prior": "jbdc.model.Prior",
    "jbdc.Data": "jbdc.model.Data",
    "jbdc.State": "jbdc.model.State",
    "jbdc.Chain": "jbdc.chain.JBDCChain",
    "jbdc.Draw": "jbdc.chain.Draw",
    "jbdc.Scaler": "jbdc.scaling.Scaler",
    "jbdc.Moments": "jbdc.gaussian_rule.Moments",
    "jbdc.GaussianRule": "jbdc.gaussian_rule.GaussianRule",
    "jbdc.CodeRule": "jbdc.code_rules.CodeRule",
    "jbdc.Calibration": "jbdc.calibration.Calibration",
    "isvm.Prior": "isvm.model.Prior",
    "isvm.Data": "isvm.model.Data",
    "isvm.State": "isvm.model.State",
    "isvm.Chain": "isvm.chain.ISVMChain",
    "isvm.Mixture": "isvm.predict.Mixture",
    "isvm.Scaler": "isvm.start.Scaler",
    "m2dpm.Settings": "m2dpm.model.Settings",
    "variational.Mixture": "variational.predict.AveragedMixture",
    "dpmnl.Chain": "baselines.dpmnl.DPMNLChain",
    "family.Gaussian": "isvm.families.Gaussian",
    "family.Poisson": "isvm.families.Poisson",
    "family.Bernoulli": "isvm.families.Bernoulli",
    "family.Exponential": "isvm.families.Exponential",
    "family.Multinomial": "isvm.families.Multinomial",
}
HOMES = {name: f"bayesdict.{home}" for name, home in (ESTIMATORS | PARTS).items()}
NAMES = {home: name for name, home in HOMES.items()}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def name_of(value: Any) -> str | None:
    """The name in the file of this value's type, if it is one of ours."""
    return NAMES.get(f"{type(value).__module__}.{type(value).__qualname__}")


def encode(value: Any, store: Callable[[np.ndarray], int]) -> Any:
    """The value as JSON. ``store`` takes each array and returns its number."""

    def each(items: Any) -> list[Any]:
        return [encode(item, store) for item in items]

    if name := name_of(value):
        fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {"type": name, "fields": dict(zip(fields, each(fields.values()), strict=True))}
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
        return {"array": store(np.asarray(value))}
    if isinstance(value, list) and _is_a_stack(value):
        return {"rows": store(np.array(value))}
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


def _is_a_stack(items: list[Any]) -> bool:
    """A trace has one small array for each sweep, and is stored as one array."""
    if len(items) < 2 or not all(isinstance(item, np.ndarray) for item in items):
        return False
    return len({(item.shape, item.dtype) for item in items}) == 1 and items[0].ndim == 1


def decode(node: Any, fetch: Callable[[int], np.ndarray]) -> Any:
    """The inverse of :func:`encode`. It calls no constructor of ours, and nothing in the file."""
    match node:
        case list():
            return [decode(item, fetch) for item in node]
        case {"type": name, "fields": fields}:
            return _build(_type(name), {key: decode(each, fetch) for key, each in fields.items()})
        case {"float": text}:
            return float(text)
        case {"array": number}:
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
            matrix = csr_array(tuple(arrays), shape=shape)
            matrix.check_format(full_check=True)
            return matrix
        case {"generator": state}:
            return np.random.Generator(_bit_generator(decode(state, fetch)))
        case {"random_state": state}:
            return np.random.RandomState(_bit_generator(decode(state, fetch)))
        case dict():
            raise ValueError(f"it holds an unknown kind of value, with the keys {list(node)}")
    return node


@cache
def _type(name: str) -> Any:
    if name not in HOMES:
        raise ValueError(f"it holds an unknown type, {name!r}; a newer bayesdict may know it")
    module, _, attribute = HOMES[name].rpartition(".")
    return getattr(import_module(module), attribute)


def _build(kind: Any, fields: dict[str, Any]) -> Any:
    if issubclass(kind, tuple):
        return kind(**fields)
    if hiding := [name for name in fields if callable(getattr(kind, name, None))]:
        raise ValueError(f"its field {hiding[0]!r} would hide a method")
    value = kind.__new__(kind)
    vars(value).update(fields)
    return value


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in BIT_GENERATORS:
        raise ValueError(f"it holds an unknown generator, {state['bit_generator']!r}")
    generator = getattr(np.random, state["bit_generator"])()
    generator.state = state
    return generator

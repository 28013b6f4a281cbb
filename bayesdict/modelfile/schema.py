"""A schema is a set of records, against which a file is checked.

A record lists its fields as ``name: kind``, with commas or line breaks between them. The kinds:

==================================  ============================================================
``text flag number positive null``  one value; ``any`` is whatever a file can hold
``count``, ``count[K]``             a whole number; the one that is the size K
``float[K L+1]``                    an array of finite float64 with this shape
``real[M t]``, ``rows[t]``          float64 or integers, finite or not; likewise, read as a list
``int[N]<C``, ``bool[L]``           integers, here from 0 to C − 1; flags
``labels[C]``, ``sparse[N k]``      an array of any type; a CSR matrix of finite float64
``list[M] X``, ``dict X``           items of the kind X, at least one; likewise ``tuple``
``X | Y``, ``X?``                   either kind; X, unless the field is absent
``jbdc.State``                      the record of that name
==================================  ============================================================

A size is fixed where it first appears. One in capitals holds for the whole file, and one in small
letters for its own record, or its own item of a list.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy.sparse import csr_array

from bayesdict import registry
from bayesdict.modelfile.values import Node

KIND = re.compile(r"([\w.]+)(?:\[(.*?)\])?(?:<(\w))? ?(.*)")
REAL = float, int, Real  # isinstance is far quicker with the first two.
SCALARS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "text": ("text", lambda x: isinstance(x, str)),
    "flag": ("true or false", lambda x: isinstance(x, bool | np.bool_)),
    "number": ("a number", lambda x: isinstance(x, REAL) and x == x),
    "positive": ("a positive number", lambda x: isinstance(x, REAL) and not x <= 0 and x == x),
    "count": ("a whole number", lambda x: isinstance(x, (int, Integral)) and not x < 0),
    "null": ("null", lambda x: x is None),
}
DTYPES = {"float": "float64", "real": "float64|int..", "rows": "float64|int..", "int": "int.."}
DTYPES |= {"bool": "bool", "labels": ".*"}
CONTAINERS = {"list": list, "tuple": tuple, "dict": dict}
RECORDS: dict[str, "Record"] = {}
RECORD_NAMES: dict[type, str] = {}


class Kind(NamedTuple):
    """One kind, in its parts."""

    name: str
    shape: str
    limit: str
    item: str


@dataclass(slots=True)
class Place:
    """Where a value stands in the file, and the sizes that are known there."""

    path: tuple
    shared: dict[str, int]
    own: dict[str, int]

    def __truediv__(self, step: Any) -> "Place":
        return Place((*self.path, step), self.shared, self.own)

    def require(self, holds: Any, what: str) -> None:
        """Raise ValueError, naming this place, unless the condition holds."""
        if not holds:
            self.refuse(what)

    def refuse(self, what: str) -> NoReturn:
        """Raise it now. A frequent check calls this, and so words its message only on failure."""
        raise ValueError(f"{'/'.join(map(str, self.path))} must {what}")

    def match(self, shape: str, found: tuple[int, ...]) -> None:
        """Require this shape, and fix any size that is new."""
        sizes = _sizes_in(shape)
        if len(sizes) != len(found):
            self.refuse(f"have the shape [{shape}], not {found}")
        for axis, length in enumerate(found):
            name, extra = sizes[axis]
            known = self.shared if name.isupper() else self.own
            due = int(name) if name.isdigit() else known.setdefault(name, length - extra)
            if length != due + extra:
                self.refuse(f"have the shape [{shape}] with {name} = {due}, not {found}")


@cache
def _sizes_in(shape: str) -> list[tuple[str, int]]:
    parts = (size.partition("+") for size in shape.split())
    return [(name, int(extra or 0)) for name, _, extra in parts]


@cache
def _choices_in(kind: str) -> list[Kind]:
    """Each kind that a value may be of. A container's choices belong to its items, but for null."""
    texts = kind.rstrip("?").split(" | ")
    if kind.startswith(tuple(CONTAINERS)):
        texts[0] = kind.removesuffix(" | null")
    return [Kind(*KIND.findall(text)[0]) for text in texts]


class Record:
    """Declares how a file holds objects of one class, or dicts. ``check`` may ask for more."""

    def __init__(self, name: str, cls: Any, fields: str, check: Callable | None = None) -> None:
        self.cls, self.check = cls, check
        self.fields = dict(re.findall(r"(\w+): ([^,\n]+)", fields))
        self.takes_fields = is_dataclass(cls) or issubclass(cls, tuple | dict)
        RECORDS[name] = self
        RECORD_NAMES.setdefault(cls, name)


def dump(value: Any, kind: str = "") -> Any:
    """The value as a file's tree has it."""
    if isinstance(value, np.ndarray | float):
        return value
    if type(value).__name__ in registry.ESTIMATORS:
        return value._schema.dump(value, resumable=True)
    name = RECORD_NAMES.get(type(value), "")
    if isinstance(value, dict):
        name = kind.partition(" | ")[0].rstrip("?")
    if name in RECORDS:
        kinds = RECORDS[name].fields
        own = value if isinstance(value, dict) else {key: getattr(value, key) for key in kinds}
        return Node(name, {key: dump(own[key], kinds[key]) for key in kinds if key in own})
    if kind.startswith("rows"):
        return np.array(value)
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    return type(value)(map(dump, value)) if type(value) in (list, tuple) else value


def build(node: Any, kind: str, place: Place) -> Any:
    """The inverse of :func:`dump`. It raises ValueError at anything that is not of its kind."""
    choices = _choices_in(kind)
    name, shape, limit, item = choices[0]
    if len(choices) > 1 and (name not in CONTAINERS or node is None):
        name, shape, limit, item = next((k for k in choices if _is_of(node, k.name)), choices[0])
    if name in DTYPES:
        return _build_array(node, name, shape, limit, place)
    if name == "any":
        return _build_any(node, place)
    if name in RECORDS:
        return _build_record(node, name, place)
    if name in SCALARS:
        if not _is_of(node, name):
            place.refuse(f"be {SCALARS[name][0]}")
        if shape:
            place.match(shape, (node,))
        return node
    if name in CONTAINERS:
        place.require(type(node) is CONTAINERS[name] and node, f"be a {name} with items")
        place.match(shape, (len(node),) if shape else ())
        pairs = node.items() if name == "dict" else enumerate(node)
        built = {k: build(x, item, Place((*place.path, k), place.shared, {})) for k, x in pairs}
        return built if name == "dict" else type(node)(built.values())
    place.require(isinstance(node, csr_array), "be a sparse matrix")
    place.match(shape, node.shape)
    build(node.data, f"float[{node.nnz}]", place)
    return node


def _build_any(node: Any, place: Place) -> Any:
    if isinstance(node, Node) and node.type in registry.ESTIMATORS:
        cls = registry.estimator_class(node.type)
        return cls._schema.build(cls, node)
    if isinstance(node, Node):  # Its sizes have nothing to do with the model's.
        return _build_record(node, node.type, Place(place.path, {}, {}))
    is_container = type(node) in CONTAINERS.values()
    return build(node, f"{type(node).__name__} any", place) if is_container and node else node


def _is_of(node: Any, kind: str) -> bool:
    return SCALARS[kind][1](node) if kind in SCALARS else getattr(node, "type", None) == kind


@cache
def _has_type(dtype: np.dtype, name: str) -> bool:
    return re.fullmatch(DTYPES[name], dtype.name) is not None


def _build_array(node: Any, name: str, shape: str, limit: str, place: Place) -> Any:
    if not (isinstance(node, np.ndarray) and _has_type(node.dtype, name)):
        place.refuse(f"be an array of the kind {name}")
    place.match(shape, node.shape)
    if name == "float" and np.count_nonzero(np.isfinite(node)) < node.size:
        place.refuse("be finite")
    if node.size and limit:
        end = place.shared[limit]
        place.require(0 <= node.min() <= node.max() < end, f"lie from 0 to {end - 1}")
    if name == "int":  # The machine that saved it may have had another width.
        return node.astype(np.intp, copy=False)
    return list(node) if name == "rows" else node


def _build_record(node: Any, name: str, place: Place) -> Any:
    place.require(_is_of(node, name) and name in RECORDS, f"be a known {name}")
    record, place = RECORDS[name], Place(place.path, place.shared, {})
    for key in node.fields.keys() ^ record.fields.keys():
        place.require(key in record.fields, f"not have the field {key!r}")
        place.require(record.fields[key].endswith("?"), f"have the field {key!r}")
    present = (key for key in record.fields if key in node.fields)
    fields = {key: build(node.fields[key], record.fields[key], place / key) for key in present}
    if record.takes_fields:
        value = record.cls(**fields)
    else:  # Its constructor takes other things than its fields.
        value = record.cls.__new__(record.cls)
        vars(value).update(fields)
    if record.check:
        record.check(value, place)
    return value

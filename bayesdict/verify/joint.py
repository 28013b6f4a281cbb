"""A model as the sampling checks see it: exact draws of state and data, and their summaries."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayesdict.core.arrays import Floats
from bayesdict.verify.fields import ABSENT, Fields, fields_of, padded
from bayesdict.verify.summaries import Layout, is_data

Simulate = Callable[[Generator], tuple[Any, Any]]
Summaries = Callable[[Any, Any], Mapping[str, Any]]
# The exact draws that show each field's kind, and each summary's ranks.
N_EXACT = 400
LOG_JOINT = "the log joint"


class Snapshot(NamedTuple):
    """The numbers of one state and its data, at one moment."""

    state: Fields
    watched: Fields  #: The state or the caller's summaries; the data; and the log joint.


class Joint:
    """The caller's functions, with what some exact draws have shown of them."""

    def __init__(
        self,
        simulate: Simulate,
        rng: Generator,
        summaries: Summaries | None = None,
        log_joint: Callable[[Any, Any], float] | None = None,
    ) -> None:
        self.simulate, self.summaries, self.log_joint = simulate, summaries, log_joint
        self.ignored: set[str] = set()
        draws = [self.snapshot(*self.draw(rng)) for _ in range(N_EXACT)]
        states, watched = zip(*draws, strict=True)
        #: The fields in which NaN or infinity is a fault, and no placeholder.
        self.finite = [name for name in states[0] if np.isfinite(padded(states, name)).all()]
        if fault := self.fault(draws):
            raise ValueError(f"An exact draw from simulate has {fault[1]}.")
        if log_joint and not np.mean(np.isfinite(padded(watched, LOG_JOINT))) > 0.9:
            raise ValueError("log_joint must be finite at the draws that simulate returns.")
        self.layout = Layout(watched, kept=summaries is not None)
        self.ignored = {name for name in watched[0] if name not in self.layout.shapes}
        self.tables = self.layout.tables(watched)
        found, self.sources = self.layout.summarise(self.tables)
        self.names, self.exact = list(found), np.transpose(list(found.values()))
        self.has_data = any(map(is_data, self.layout.shapes))

    def draw(self, rng: Generator) -> tuple[Any, Any]:
        """One exact draw."""
        drawn = self.simulate(rng)
        if not (isinstance(drawn, tuple | list) and len(drawn) == 2):
            raise ValueError(f"simulate must return (state, data); got {type(drawn).__name__}.")
        return drawn[0], drawn[1]

    def snapshot(self, state: Any, data: Any) -> Snapshot:
        """Copy all that will be compared."""
        fields = _named(fields_of(state), "state")
        watched = fields if self.summaries is None else _read(self.summaries(state, data))
        watched = watched | fields_of(data, "data")
        if self.log_joint:
            value = self.log_joint(state, data)
            if np.size(value) != 1 or np.asarray(value).dtype.kind not in "iuf":
                kind = f"{type(value).__name__} of the shape {np.shape(value)}"
                raise ValueError(f"log_joint must return one number; got {kind}.")
            watched[LOG_JOINT] = np.array(value, float).reshape(())
        for name in self.ignored:
            watched.pop(name, None)
        return Snapshot(fields, watched)

    def values(self, tables: Fields) -> Floats:
        """The summaries, with a row for each record."""
        summaries = self.layout.summarise(tables)[0]
        return np.array([summaries[name] for name in self.names]).T

    def fault(self, snapshots: Sequence[Snapshot]) -> tuple[int, str] | None:
        """The first snapshot with a number that no state may hold, and what is wrong with it."""
        states, watched = zip(*snapshots, strict=True)
        given = [name for name in watched[0] if not is_data(name) and name != LOG_JOINT]
        for records, names in (states, self.finite), (watched, given if self.summaries else []):
            for name in names:
                table = padded(records, name).reshape(len(records), -1)
                bad = np.isnan(table) if records is watched else ~np.isfinite(table)
                if bad.any():
                    number, value = bad.any(axis=1).argmax(), table[bad][0]
                    where = f"the summary {name}" if records is watched else name
                    return int(number), f"{value} in {where}, where a finite number is due"
        return None

    def misshapen(self, snapshots: Sequence[Snapshot]) -> str:
        """Say which field has mostly lost the size that it has in every exact draw, if one has."""
        for name in sorted(self.layout.fixed):
            due = self.layout.shapes[name]
            found = [each.watched.get(name, np.empty(0)) for each in snapshots]
            wrong = [each.shape for each in found if each.size != np.prod(due) or ABSENT in each]
            if len(wrong) > len(found) / 4:
                got = "no number" if wrong[0] == (0,) else f"the shape {wrong[0]}"
                return f"{got} in {name}, where {'one' if due == (1,) else due} is due"
        return ""


def _named(fields: Fields, owner: str) -> Fields:
    return {_name(key, owner): each for key, each in fields.items()}


@cache
def _name(key: str, owner: str) -> str:
    """A name for a bare array too, and never one that looks like the data's."""
    return f"{owner}.{key}".strip(".") if not key or is_data(key) or key[0].isdigit() else key


def _read(summaries: Any) -> Fields:
    if not isinstance(summaries, Mapping) or not summaries:
        raise ValueError(
            "summaries must return a dict of named numbers or arrays, such as {'mean': x.mean()}; "
            f"got {type(summaries).__name__ if summaries is not None else None}."
        )
    fields: Fields = {}
    for name, value in summaries.items():
        if isinstance(value, float):
            fields[str(name)] = np.array(value)
        elif value is None or isinstance(value, str) or callable(value):
            raise ValueError(f"The summary {name} must be a number or an array; got {value!r:.40}.")
        else:
            fields |= fields_of(value, str(name))
    return _named(fields, "summary")

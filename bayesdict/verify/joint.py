"""A model as the sampling checks see it: exact draws of state and data, and their summaries."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from bayesdict.core.arrays import Flags, Floats
from bayesdict.verify.fields import ABSENT, Fields, fields_of, padded, parts_of
from bayesdict.verify.states import summed
from bayesdict.verify.summaries import Layout, is_data

# The caller's own: a number, an array, a dict or an object, nested in any way.
State: TypeAlias = Any
Data: TypeAlias = Any
Simulate = Callable[[Generator], tuple[State, Data]]
Step = Callable[[State, Data, Generator], State | None]
Summaries = Callable[[State, Data], Mapping[str, object]]
LogJoint = Callable[[State, Data], Any]  # One number, or a dict of terms.
# The exact draws that show each field's kind, and each summary's ranks.
N_EXACT = 400
LOG_JOINT = "the log joint"
# Beside a number of this size, all others are lost to rounding.
HUGE = 1e30
TAME_THE_PRIOR = (
    "Let simulate draw from a tamer prior, and pass log_prior_ratio=f, where f(state) is the log "
    "of that prior over the sampler's own"
)


class Snapshot(NamedTuple):
    """The numbers of one state and its data, at one moment."""

    state: Fields
    watched: Fields  #: The state or the caller's summaries; the data; and the log joint.


class Fault(NamedTuple):
    """A number that no state may hold."""

    number: int  #: Of the snapshot.
    field: str
    what: str


class Joint:
    """The caller's functions, with what some exact draws have shown of them."""

    def __init__(
        self,
        simulate: Simulate,
        rng: Generator,
        summaries: Summaries | None = None,
        log_joint: LogJoint | None = None,
        ignore: Collection[str] = (),
    ) -> None:
        self.simulate = simulate
        self.summaries = summaries
        self.log_joint = summed(log_joint) if log_joint else None
        self.ignore = ignore  #: The parts of the state that are never read.
        self.constants: set[str] = set()  #: The settings and counters, which no draw changes.
        draws = [self.snapshot(*self.draw(rng)) for _ in range(N_EXACT)]
        states, watched = zip(*draws, strict=True)
        self.overflow = _overflow(states) or _overflow(watched)  #: Where, if anywhere.
        #: The fields in which NaN or infinity is a fault, and no placeholder.
        self.finite = set(states[0])
        #: Likewise the caller's summaries, in which only NaN is.
        self.defined = {x for x in watched[0] if summaries and not is_data(x) and x != LOG_JOINT}
        for name in sorted(self.defined):
            if np.isnan(padded(watched, name)).reshape(N_EXACT, -1).any(axis=1).mean() > 0.1:
                raise ValueError(f"Many exact draws from simulate have nan in the summary {name}.")
        self.n_exact = 0  #: The exact draws that have been searched for placeholders.
        self.note_placeholders(draws)
        if log_joint and not np.mean(np.isfinite(padded(watched, LOG_JOINT))) > 0.9:
            problem = "log_joint must be finite at the draws that simulate returns."
            raise ValueError(f"{problem} {TAME_THE_PRIOR}." if self.overflow else problem)
        self.layout = Layout(watched, kept=summaries is not None)
        self.constants = {name for name in watched[0] if name not in self.layout.shapes}
        self.tables = self.layout.tables(watched)
        found, self.sources = self.layout.summarise(self.tables)
        self.names = list(found)
        self.exact = np.transpose(list(found.values()))  #: Exact draws × summaries.
        #: The watched fields of the state.
        self.unknowns = [x for x in self.layout.shapes if x != LOG_JOINT and not is_data(x)]
        self.has_data = any(map(is_data, self.layout.shapes))

    def draw(self, rng: Generator) -> tuple[State, Data]:
        """One exact draw."""
        try:
            drawn = self.simulate(rng)
        except ArithmeticError as error:
            raise ValueError(f"simulate overflows ({error}). {TAME_THE_PRIOR}.") from error
        if not (isinstance(drawn, tuple | list) and len(drawn) == 2):
            raise ValueError(f"simulate must return (state, data); got {type(drawn).__name__}.")
        return drawn[0], drawn[1]

    def fields(self, state: State) -> Fields:
        """Copies of a state's numbers."""
        if self.ignore:
            state = {key: part for key, part in parts_of(state).items() if key not in self.ignore}
        return _named(fields_of(state), "state")

    def snapshot(self, state: State, data: Data) -> Snapshot:
        """Copy all that will be compared."""
        fields = self.fields(state)
        watched = fields_of(data, "data")
        if self.summaries is None:
            watched = fields | watched
        else:
            watched = _read(self.summaries(state, data)) | watched
        if self.log_joint:
            watched[LOG_JOINT] = _one_number(self.log_joint(state, data))
        for name in self.constants:
            watched.pop(name, None)
        return Snapshot(fields, watched)

    def values(self, tables: Fields) -> Floats:
        """The summaries, with a row for each record."""
        summaries = self.layout.summarise(tables)[0]
        return np.array([summaries[name] for name in self.names]).T

    def note_placeholders(self, draws: Sequence[Snapshot]) -> None:
        """A NaN that an exact draw holds, such as an empty cluster's mean, is no step's fault."""
        self.n_exact += len(draws)
        while fault := self.fault(draws):
            (self.finite if fault.field in self.finite else self.defined).remove(fault.field)

    def fault(self, snapshots: Sequence[Snapshot]) -> Fault | None:
        """The first NaN or infinity in a state, or else the first NaN in the caller's summaries."""
        states, watched = zip(*snapshots, strict=True)
        for name in sorted(self.finite):
            table = padded(states, name)
            if fault := _first_fault(table, ~np.isfinite(table), name, name):
                return fault
        for name in sorted(self.defined):
            table = padded(watched, name)
            if fault := _first_fault(table, np.isnan(table), name, f"the summary {name}"):
                return fault
        return None

    def misshapen(self, snapshots: Sequence[Snapshot]) -> Fault | None:
        """Say which field has mostly lost the size that it has in every exact draw, if one has."""
        for name in sorted(self.layout.fixed):
            due = self.layout.shapes[name]
            found = [each.watched.get(name, np.empty(0)) for each in snapshots]
            wrong = [each.shape for each in found if each.size != np.prod(due) or ABSENT in each]
            if len(wrong) > len(found) / 4:
                got = "no number" if wrong[0] == (0,) else f"the shape {wrong[0]}"
                what = f"{got} in {name}, where {'one' if due == (1,) else due} is due"
                return Fault(0, name, what)
        return None


def _overflow(draws: Sequence[Fields]) -> str:
    """Name a field that is ever huge, or is nearly always infinite with either sign."""
    for name in sorted(draws[0].keys() - {LOG_JOINT}):
        table = padded(draws, name)
        sizes = np.abs(table[table != ABSENT])
        is_mostly_infinite = np.isinf(table).sum() > 0.9 * table.size and np.ptp(table) > 0
        if is_mostly_infinite or np.any(np.isfinite(sizes) & (sizes > HUGE)):
            return f"{name} reaches {np.nanmax(sizes):.0e}"
    return ""


def _first_fault(table: Floats, is_bad: Flags, field: str, where: str) -> Fault | None:
    if not is_bad.any():
        return None
    index = tuple(np.argwhere(is_bad)[0])
    return Fault(int(index[0]), field, f"{table[index]} in {where}, where a finite number is due")


def _one_number(log_joint: float) -> Floats:
    if np.size(log_joint) != 1 or np.asarray(log_joint).dtype.kind not in "iuf":
        kind = f"{type(log_joint).__name__} of the shape {np.shape(log_joint)}"
        raise ValueError(f"log_joint must return one number; got {kind}.")
    return np.array(log_joint, float).reshape(())


def _named(fields: Fields, owner: str) -> Fields:
    return {_name(key, owner): each for key, each in fields.items()}


@cache
def _name(key: str, owner: str) -> str:
    """A name for a bare array too, and never one that looks like the data's."""
    if not key:
        return owner
    if is_data(key) or key[0].isdigit():
        return f"{owner}.{key}"
    return key


def _read(summaries: object) -> Fields:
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

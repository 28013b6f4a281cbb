"""One step, run from exact draws of the joint: its replicates, and the verdict on them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from types import NoneType
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayesdict.core.arrays import Floats, Integers
from bayesdict.verify.fields import Fields, next_state
from bayesdict.verify.joint import LOG_JOINT, Data, Joint, Snapshot, State, Step
from bayesdict.verify.paired import Comparison, Look
from bayesdict.verify.result import Result, describe_error
from bayesdict.verify.summaries import is_data

# A snapshot at the start and at the end of the first move, then the same for the later move.
Replicate = list[Snapshot]
FIRST_BATCH = 64
LARGEST_BATCH = 512
# A step with small moves is repeated until its moves are long enough to show an error.
MOST_REPEATS = 256
# When a step gives a NaN, so many exact draws for each of its replicates are searched for one.
EXACT_PER_REPLICATE = 20
LOOKS_AT_FAULTS = 100


class Mixing(NamedTuple):
    """How a step moves one array, on the scale of ranks."""

    decorrelation: float  #: 1 − the autocorrelation: 1 for a fresh draw, near 0 for a slow walk.
    error: float  #: The standard error of that.
    mean_squared_jump: float


class Trial:
    """Each replicate is a chain from an exact draw, whose first move is compared with a later one.

    That one comes ``lag`` moves after the first. ``redraw_data(state, data, rng)`` gives new data
    before each move but the first.
    """

    def __init__(
        self,
        name: str,
        step: Step,
        joint: Joint,
        false_alarm: float,
        lag: int = 1,
        redraw_data: Step | None = None,
    ) -> None:
        self.name = name
        self.step = step
        self.joint = joint
        self.false_alarm = false_alarm
        self.lag = lag
        self.redraw_data = redraw_data
        array_names = list(joint.layout.distances(joint.tables, joint.tables))
        self.comparison = Comparison(joint.names, array_names, joint.exact)
        self.look: Look | None = None  #: The latest look at the evidence.
        #: The look at which it would have ended, had its evidence not been borderline.
        self.planned_look: Look | None = None
        self.failure: Result | None = None  #: One that needs no statistics, such as an exception.
        self.has_crashed = False
        self.misshapen: list[str] = []  #: A field whose size it changed.
        self.n_faults = 0  #: The replicates in which it gave a NaN that no exact draw has.
        self.fault: Result | None = None  #: One of those.
        self.faulty_field = ""
        self.n_replicates = 0
        self.repeats = 1  #: The calls of the step that make one move.
        self.returned: type = NoneType  #: What the step returned, if that was no state.
        self.starts: list[Floats] = []  #: The summaries at the start of each of the two moves.
        self.n_changes: Counter[str] = Counter()  #: For each entry of each field of the state.
        self._jumps: list[Floats] = []  #: The changes in rank, at the present number of repeats.

    def run(self, n_replicates: int, rng: Generator) -> None:
        """Add replicates, and look at the evidence."""
        goal = self.n_replicates + n_replicates
        while self.n_replicates < goal and self.failure is None:
            size = min(max(self.n_replicates, FIRST_BATCH), LARGEST_BATCH, goal - self.n_replicates)
            batch = []
            for _ in range(size):
                state, data = self.joint.draw(rng)
                replicate = [self.joint.snapshot(state, data)]
                try:
                    self._run_chain(state, data, replicate, rng)
                except Exception as error:
                    # A NaN from an earlier move says more than the exception that it led to.
                    summary = f"it raised {describe_error(error)}"
                    self.failure = self._first_fault(replicate)
                    if self.failure is None:
                        self.failure = self._failed(summary, replicate[-1])
                        self.has_crashed = True
                    return
                batch.append(replicate)
            self.add(batch)
            self._seek_placeholders(rng)
        self.take_look()

    def _run_chain(self, state: State, data: Data, replicate: Replicate, rng: Generator) -> None:
        """Make all the moves, and append the other three snapshots."""
        state = self._move(state, data, rng)
        replicate.append(self.joint.snapshot(state, data))
        for _ in range(self.lag - 1):
            data = self._next_data(state, data, rng)
            state = self._move(state, data, rng)
        data = self._next_data(state, data, rng)
        if self.lag == 1 and self.redraw_data is None:
            replicate.append(replicate[-1])  # The later move starts where the first ended.
        else:
            replicate.append(self.joint.snapshot(state, data))
        state = self._move(state, data, rng)
        replicate.append(self.joint.snapshot(state, data))

    def _move(self, state: State, data: Data, rng: Generator) -> State:
        for _ in range(self.repeats):
            returned = self.step(state, data, rng)
            state = next_state(state, returned)
        self.returned = NoneType if returned is state else type(returned)
        return state

    def _next_data(self, state: State, data: Data, rng: Generator) -> Data:
        if self.redraw_data is None:
            return data
        return self.redraw_data(state, data, rng)

    def add(self, batch: Sequence[Replicate]) -> None:
        """Take replicates into the comparison."""
        self._check_finite(batch)
        if self.failure is not None:
            return
        if fault := self.joint.misshapen([replicate[1] for replicate in batch[:16]]):
            self.failure = self._failed(f"it left {fault.what}", batch[0][0], batch[0][1])
            self.misshapen = [fault.field]
            return
        layout = self.joint.layout
        tables, rows = self._tabulate(batch)
        values = self.joint.values(tables)[rows]
        before = _select(tables, rows[:, 0].ravel())
        after = _select(tables, rows[:, 1].ravel())
        by_array = list(layout.distances(before, after).values())
        distances = np.reshape(by_array, (-1, 2, len(batch))).transpose(1, 2, 0)
        jumps = self.comparison.add(values, distances)
        self._jumps.append(jumps)
        self.starts.append(values[:, 0])
        for name in layout.shapes:
            changed = ~np.isclose(before[name], after[name], rtol=1e-12, atol=0, equal_nan=True)
            self.n_changes[name] += changed.sum(axis=0 if name in layout.fixed else None)
        self.n_replicates += len(batch)

    def _tabulate(self, batch: Sequence[Replicate]) -> tuple[Fields, Integers]:
        """The snapshots as tables, and the row of each: 2 moves × 2 ends × replicates."""
        if batch[0][1] is batch[0][2]:  # A shared snapshot is summarised only once.
            distinct = [0, 1, 3]
            blocks = np.array([[0, 1], [1, 2]])
        else:
            distinct = [0, 1, 2, 3]
            blocks = np.array([[0, 1], [2, 3]])
        records = [replicate[end].watched for end in distinct for replicate in batch]
        rows = len(batch) * blocks[:, :, None] + np.arange(len(batch))
        return self.joint.layout.tables(records), rows

    def _check_finite(self, batch: Sequence[Replicate]) -> None:
        """Fail once NaN is too common after the step, beside exact draws that never have it."""
        self.joint.note_placeholders([replicate[0] for replicate in batch])
        if not self.joint.fault([snapshot for replicate in batch for snapshot in replicate[1:]]):
            return
        faults = [
            fault for replicate in batch if (fault := self._first_fault(replicate)) is not None
        ]
        self.n_faults += len(faults)
        self.fault = faults[0]
        self._judge_faults(self.n_replicates + len(batch))

    def _judge_faults(self, n_replicates: int) -> None:
        """Under a right step, a NaN is as likely in an exact draw as in any other snapshot."""
        n_snapshots = 3 * n_replicates
        share = n_snapshots / (n_snapshots + self.joint.n_exact)
        if share**self.n_faults < self.false_alarm / LOOKS_AT_FAULTS:
            self.failure = self.fault

    def _seek_placeholders(self, rng: Generator) -> None:
        """A rare NaN may be one that exact draws hold too, and then it is no fault."""
        joint = self.joint
        goal = EXACT_PER_REPLICATE * self.n_replicates
        while self.fault is not None and self.failure is None:
            if self.faulty_field not in joint.finite | joint.defined:
                self.fault, self.n_faults = None, 0
            elif joint.n_exact < goal:
                draws = [joint.snapshot(*joint.draw(rng)) for _ in range(LARGEST_BATCH)]
                joint.note_placeholders(draws)
            else:
                self._judge_faults(self.n_replicates)
                return

    def _first_fault(self, replicate: Replicate) -> Result | None:
        """The first move that gave NaN or infinity."""
        for before, after in pairwise(replicate):
            if fault := self.joint.fault([after]):
                self.faulty_field = fault.field
                return self._failed(f"it gave {fault.what}", before, after)
        return None

    def _failed(self, summary: str, before: Snapshot, after: Snapshot | None = None) -> Result:
        data = {name: array for name, array in before.watched.items() if is_data(name)}
        evidence = {"input": before.state | data}
        if after is not None:
            evidence["got"] = after.state
        return Result(self.name, "fail", summary, evidence=evidence)

    def take_look(self) -> None:
        """Compute the p-value of all the replicates so far."""
        if self.failure is None:
            self.look = self.comparison.look()

    @property
    def has_failed(self) -> bool:
        """Whether the step is known to be wrong."""
        if self.failure is not None:
            return True
        return self.look is not None and self.look.p_value < self.false_alarm

    @property
    def changed(self) -> list[str]:
        """The fields that the step has ever changed."""
        return [name for name, n in self.n_changes.items() if np.any(n) and name != LOG_JOINT]

    def moved(self) -> list[str]:
        """The arrays of the state in which the error shows."""
        if self.failure is not None or self.look is None:
            return self.misshapen
        arrays = {self.joint.sources.get(name, LOG_JOINT) for name in self.look.moved()}
        return sorted(name for name in arrays - {LOG_JOINT} if not is_data(name))

    def _mixing(self) -> dict[str, Mixing]:
        """For each array that moves, the medians over its summaries.

        A fresh draw undoes half of the jump before it, on average; a slow walk undoes nothing.
        """
        if not self._jumps:
            return {}
        first, later = np.concatenate(self._jumps, axis=1)
        products = first * later
        mean_square = (first**2 + later**2).mean(axis=0) / 2
        decorrelation = -2 * products.mean(axis=0) / mean_square
        error = 2 * np.sqrt(products.var(axis=0) / len(products)) / mean_square
        table = np.column_stack([decorrelation, error, mean_square])
        arrays = np.array([self.joint.sources.get(name, "") for name in self.joint.names])
        moves = mean_square > 0
        return {
            name: Mixing(*np.median(table[moves & (arrays == name)], axis=0))
            for name in set(arrays[moves].tolist()) - {"", LOG_JOINT}
        }

    def needs_longer_moves(self) -> bool:
        """Whether more repeats would help: every array walks in small jumps, or one in tiny."""
        if self.repeats >= MOST_REPEATS:
            return False
        arrays = self._mixing().values()
        walks = [each.mean_squared_jump for each in arrays if each.decorrelation < 0.25]
        all_are_small = len(walks) == len(arrays) and all(jump < 0.1 for jump in walks)
        return all_are_small or any(jump < 0.001 for jump in walks)

    def lengthen_moves(self) -> None:
        """From now on, call the step four times as often in each move."""
        self.repeats *= 4
        self._jumps = []

    def nearly_constant(self) -> list[str]:
        """The arrays whose moves are too small for any error in them to show."""
        return sorted(
            name
            for name, (decorrelation, error, mean_squared_jump) in self._mixing().items()
            if decorrelation < max(2 * error, 0.03) and mean_squared_jump < 0.004
        )

    def result(self) -> Result:
        """The verdict so far."""
        if self.failure is not None:
            return self.failure
        look = self.look
        assert look is not None
        z_scores = {finding.quantity: finding.z for finding in look.findings()}
        evidence = {
            "n_replicates": self.n_replicates,
            "repeats": self.repeats,
            "p_value": look.p_value,
            "z_scores": z_scores,
        }
        effort = f"{self.n_replicates} replicates"
        if self.repeats > 1:
            effort += f" of {self.repeats} repeats"
        if self.has_failed:
            finding = look.clearest_finding()
            z_scores[finding.quantity] = finding.z
            summary = f"{finding} (p < {max(look.p_value, 1e-300):.0e}, {effort})"
            moved = self.moved()
            if len(moved) > 1 or (moved and look.product_is_clearest):
                summary += f"; it shows in {', '.join(moved)}"
            evidence |= finding._asdict() | {"moved": moved}
            return Result(self.name, "fail", summary, evidence=evidence)
        if self.fault is not None:
            summary = f"in {self.n_faults} of {effort}, {self.fault.summary}"
            return Result(self.name, "inconclusive", summary, evidence=self.fault.evidence)
        if reason := self._why_inconclusive(look):
            return Result(self.name, "inconclusive", reason, evidence=evidence)
        # Replicates that were added by chance would not have been there to see another error.
        planned = self.planned_look or look
        visible = max(planned.visible_shifts() or look.visible_shifts())
        summary = f"a shift of {visible:.2g} sd in any summary would have shown ({effort})"
        return Result(self.name, "pass", summary, evidence=evidence | {"visible_shift": visible})

    def _why_inconclusive(self, look: Look) -> str:
        """Why the trial could not have failed, if so."""
        if all(is_data(name) for name in self.changed):
            reason = "it changed nothing that simulate draws"
            if self.joint.summaries:
                reason = "it changed none of the summaries"
            if self.returned is not NoneType:
                reason += f", and returned {self.returned.__name__}, where a state is due"
            return reason
        if look.least_p_value >= self.false_alarm or not look.visible_shifts():
            return f"it moved too little in {self.n_replicates} replicates for an error to show"
        return ""


def _select(tables: Fields, rows: Integers) -> Fields:
    return {name: table[rows] for name, table in tables.items()}

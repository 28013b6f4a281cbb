"""The trials of a whole sampler: of ``simulate``, each step, groups of steps, and the sweep."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from numpy.random import Generator

from bayesdict.verify.agreement import metropolis_on
from bayesdict.verify.fields import next_state
from bayesdict.verify.joint import Data, Joint, State, Step
from bayesdict.verify.probes import integrated_out, reads
from bayesdict.verify.sequential import run_until_decided
from bayesdict.verify.taming import LogPriorRatio, Tamed
from bayesdict.verify.trial import Trial

ALL_STEPS = "all in order"
# A collapsed step keeps every margin and spoils only a dependence, which takes long to show.
EFFORT_IF_COLLAPSED = 16
# An error that is still there would show again, in this many times the replicates that showed it.
EFFORT_TO_ACQUIT = 4


class Examination:
    """Each trial may raise a false alarm with the chance ``level``."""

    def __init__(
        self,
        steps: Mapping[str, Step],
        joint: Joint,
        level: float,
        effort: float,
        log_prior_ratio: LogPriorRatio | None = None,
    ) -> None:
        self.steps = steps
        self.joint = joint
        self.level = level
        self.effort = effort
        self.log_prior_ratio = log_prior_ratio
        #: By step, and last for the sweep. A step that needs followers has its group's trial.
        self.trials: dict[str, Trial] = {}
        self.followers: dict[str, list[str]] = {}  #: The steps without which a step fails.
        self.misplaced: set[str] = set()  #: The steps that are not followed by their followers.
        self.collapsed_over: dict[str, list[str]] = {}  #: The steps that each integrates out.
        self.doubts: dict[str, str] = {}  #: Why a step is neither blamed nor passed.
        self.agreement: Trial | None = None  #: Of ``simulate`` with the log joint.

    def run(self, rng: Generator) -> None:
        """Make all the trials."""
        self._try_simulate(rng)
        self.collapsed_over = integrated_out(self.steps, self.joint)
        for name in self.steps:
            self._try_step(name, rng)
        for name, alone in list(self.trials.items()):
            if alone.has_failed and alone.failure is None:
                self._seek_followers(name, rng)
        if len(self.steps) > 1:
            self._try_the_sweep(rng)

    def _try_simulate(self, rng: Generator) -> None:
        log_joint, log_prior_ratio = self.joint.log_joint, self.log_prior_ratio
        if log_joint is None:
            return

        def log_joint_of_simulate(state: State, data: Data) -> float:
            return log_joint(state, data) + (log_prior_ratio(state) if log_prior_ratio else 0)

        if step := metropolis_on(log_joint_of_simulate, self.joint, rng):
            self.agreement = Trial("simulate", step, self.joint, self.level)
            run_until_decided(self.agreement, self.effort / 2, rng, may_repeat=False)

    def _as_one(self, names: Sequence[str]) -> Step:
        """These steps in turn, corrected for the prior of ``simulate`` if that is another."""
        if self.log_prior_ratio is None:
            return _in_order([self.steps[name] for name in names])
        # Two collapsed steps in a row are not reversible, but each is with its own redraw.
        redraws = [name for name in names if name in self.collapsed_over[names[0]]]
        blocks = [[name, *redraws] for name in names if name not in redraws] if redraws else [names]
        moves = (_in_order([self.steps[name] for name in block]) for block in blocks)
        return _in_order([Tamed(move, self.log_prior_ratio) for move in moves])

    def _try(self, names: Sequence[str], effort: float, rng: Generator) -> Trial:
        trial = Trial(names[0], self._as_one(names), self.joint, self.level)
        run_until_decided(trial, effort, rng)
        return trial

    def _later(self, name: str) -> list[str]:
        names = list(self.steps)
        return names[names.index(name) + 1 :]

    def _passes_with(self, name: str, followers: list[str], effort: float, rng: Generator) -> bool:
        """Try a step and its followers as one, and keep what a pass shows."""
        together = self._try([name, *followers], effort, rng)
        if not together.result():
            return False
        self.followers[name] = followers
        if followers == self._later(name)[: len(followers)]:
            self.trials[name] = together
            self._doubt_stale_readers(name, followers)
        else:
            self.misplaced.add(name)
        return True

    def _doubt_stale_readers(self, name: str, followers: list[str]) -> None:
        """A step between a collapsed one and its redraw may cause an error too faint to show."""
        over = self.collapsed_over[name]
        for reader, redraw in combinations(followers, 2):
            is_between = redraw in over and reader not in over
            if is_between and reads(self.steps[reader], self.steps[redraw], self.joint):
                self.doubts[name] = (
                    f"it integrates out what {redraw} draws, but {reader} reads the old value "
                    f"first; put {redraw} before {reader}"
                )

    def _try_step(self, name: str, rng: Generator) -> None:
        """Try a step with the next ones, if they draw what it integrates out; or else alone."""
        over = self.collapsed_over[name]
        later = self._later(name)
        if over and set(over) <= set(later):
            followers = later[: later.index(over[-1]) + 1]
            if self._passes_with(name, followers, self.effort, rng):
                return
        multiple = EFFORT_IF_COLLAPSED if over else 1
        self.trials[name] = self._try([name], multiple * self.effort, rng)

    def _seek_followers(self, name: str, rng: Generator) -> None:
        """A step has failed alone. Would another order repair it, or do the next steps?"""
        over = self.collapsed_over[name]
        alone, later = self.trials[name], self._later(name)
        for redraw in over:
            if self.trials[redraw].has_failed and not self.collapsed_over[redraw]:
                self.doubts[name] = f"it needs {redraw} after it, so mend {redraw} first"
                return
        if over and over != later[: len(over)] and self._passes_with(name, over, self.effort, rng):
            return
        effort = max(self.effort, EFFORT_TO_ACQUIT * alone.n_replicates * alone.repeats**0.4)
        for size, last in enumerate(later, start=1):
            may_repair = size == 1 or set(alone.changed) & set(self.trials[last].changed)
            if may_repair and self._passes_with(name, later[:size], effort, rng):
                return

    def _try_the_sweep(self, rng: Generator) -> None:
        groups, names = [], list(self.steps)
        while names:
            followers = [] if names[0] in self.misplaced else self.followers.get(names[0], [])
            size = 1 + len(followers)
            groups.append(self._as_one(names[:size]))
            names = names[size:]
        sweep = Trial(ALL_STEPS, _in_order(groups), self.joint, self.level)
        run_until_decided(sweep, self.effort / 2, rng, may_repeat=False)
        # If only the sweep failed, a step may have had too few replicates: give each more in turn.
        for trial in self.trials.values():
            if sweep.has_failed and not any(each.has_failed for each in self.trials.values()):
                run_until_decided(trial, 4 * self.effort, rng)
        self.trials[ALL_STEPS] = sweep


def _in_order(steps: Sequence[Step]) -> Step:
    """The step that makes each of these in turn."""

    def sweep(state: State, data: Data, rng: Generator) -> State:
        for step in steps:
            state = next_state(state, step(state, data, rng))
        return state

    return sweep if len(steps) > 1 else steps[0]

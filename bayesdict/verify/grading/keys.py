"""A lecturer's own problem: the questions that a key asks, their starter, and their marking."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from runpy import run_path
from typing import Any

import numpy as np

from bayesdict.verify.catalogue import blame
from bayesdict.verify.conditional import check_conditional
from bayesdict.verify.derivation import derive
from bayesdict.verify.fields import parts_of
from bayesdict.verify.grading.answers import outputs_of
from bayesdict.verify.grading.finding import SWEEP
from bayesdict.verify.grading.foreign import is_a_law, shift_of
from bayesdict.verify.grading.functions import Question, grade_question, unwritten
from bayesdict.verify.grading.isolation import step
from bayesdict.verify.grading.loading import describe_their_error
from bayesdict.verify.grading.trials import Trial
from bayesdict.verify.result import Result, describe_error
from bayesdict.verify.sampler import check_sampler

INPUTS, GIVEN_REST = "inputs_", "_given_rest"
N_INPUTS, N_CASES = 30, 6
SWEEP_EFFORT = 0.5


class Key:
    """A file that holds the answers, or a model from which they follow: see :doc:`/verify/keys`."""

    def __init__(self, path: Path, seed: int = 0) -> None:
        self.seed = seed
        self.markers: dict[str, Callable[[Callable], Result]] = {}  #: By the function's name.
        self.starters: list[str] = []  #: The source of each function, with no body.
        path.open("rb").close()  # A path that cannot be read is the caller's error.
        try:
            self.scope = run_path(str(path))
            self._ask_for_functions()
            self._ask_for_conditionals()
            self._ask_for_a_sweep()
        except Exception as error:
            raise ValueError(f"The key {path} fails: {describe_error(error)}") from error
        if not self.markers:
            raise ValueError(
                f"The key {path} asks for nothing. It needs a function NAME with "
                f"{INPUTS}NAME(rng), or simulate(rng)."
            )

    @property
    def statement(self) -> str:
        """The problem, as the key's docstring sets it."""
        return inspect.cleandoc(self.scope.get("__doc__") or "")

    def _ask(self, name: str, arguments: str, doc: str, marker: Callable) -> None:
        self.markers[name] = marker
        body = "\n".join(f"    {line}".rstrip() for line in f'"""{doc}"""'.splitlines())
        self.starters.append(f"def {name}({arguments}):\n{body}\n    raise NotImplementedError\n")

    def _ask_for_functions(self) -> None:
        for name in [each.removeprefix(INPUTS) for each in self.scope if each.startswith(INPUTS)]:
            if name not in self.scope:
                raise ValueError(f"it has {INPUTS}{name}, but no function {name}")
            answer = self.scope[name]
            trials = list(self._trials(name, answer))
            doc = inspect.getdoc(answer) or "Your answer."
            if is_a_law(example := trials[0].answer):
                doc += f" Return {type(example).__name__}({', '.join(example._fields)})."
            marker = partial(grade_question, Question(name, "", answer, trials))
            self._ask(name, ", ".join(trials[0].arguments), doc, marker)

    def _trials(self, name: str, answer: Callable) -> Iterator[Trial]:
        rng = np.random.default_rng(self.seed)
        for _ in range(N_INPUTS):
            given = self.scope[INPUTS + name](rng)
            if not isinstance(given, tuple):
                raise ValueError(f"{INPUTS}{name} must return a tuple of arguments")
            arguments = dict(inspect.signature(answer).bind(*given).arguments)
            right = _with_named_parts(answer(*deepcopy(given)))
            if is_a_law(right) and not hasattr(right, "_fields"):
                raise ValueError(f"{name} must return a distribution of bayesdict.core")
            expected = outputs_of(name, right)
            if any(np.isnan(each).any() for each in expected.values()):
                raise ValueError(f"{name} returns NaN or None for {given}")
            yield Trial(arguments, right, expected)

    def _ask_for_conditionals(self) -> None:
        """With only a joint, there is a question for each variable that is conjugate."""
        if self.markers or "log_joint" not in self.scope:
            return
        if "simulate" not in self.scope:
            raise ValueError("log_joint needs simulate(rng), which returns a state and data")
        rng = np.random.default_rng(self.seed)
        cases = [self.scope["simulate"](rng) for _ in range(N_CASES)]
        for variable in parts_of(cases[0][0]):
            if derive(self.scope["log_joint"], variable, cases).family not in (None, "point mass"):
                doc = (
                    f"The full conditional of {variable}: bayesdict's, or a frozen one of SciPy's."
                )
                marker = partial(self._mark_conditional, variable, cases)
                self._ask(variable + GIVEN_REST, "state, data", doc, marker)

    def _ask_for_a_sweep(self) -> None:
        if "simulate" in self.scope:
            doc = "Draw every unknown of the state once, in place, with the NumPy generator rng."
            self._ask(SWEEP, "state, data, rng", doc, self._mark_sweep)

    def _mark_conditional(self, variable: str, cases: list[tuple], function: Callable) -> Result:
        timed = _timed(variable + GIVEN_REST, function)
        law = timed(*deepcopy(cases[0]))
        if not is_a_law(law):
            summary = f"it returned {type(law).__name__}, where a distribution object is due"
            return Result(variable, "fail", summary)
        result = check_conditional(self.scope["log_joint"], timed, variable, deepcopy(cases))
        if result:
            return result
        # Its log-ratios would tell a student little.
        why = shift_of(law) or result.evidence.get("hint") or result.summary
        return Result(variable, "fail", " ".join(why.splitlines()))

    def _mark_sweep(self, function: Callable) -> Result:
        timed, rng = _timed(SWEEP, function), np.random.default_rng(self.seed)
        timed(*self.scope["simulate"](rng), rng)
        options: dict[str, Any] = {
            "log_prior_ratio": self.scope.get("log_prior_ratio"),
            "summaries": self.scope.get("summaries"),
        }
        steps = {SWEEP: timed}
        report = check_sampler(
            self.scope["simulate"], steps, seed=self.seed, effort=SWEEP_EFFORT, **options
        )
        result = report.steps[SWEEP]
        if result and (unmoved := report.evidence["unmoved"]):
            return replace(result, status="fail", summary=f"it never changed {', '.join(unmoved)}")
        if result and not report:
            return replace(result, status=report.status, summary=report.summary)
        return result

    def grade(self, scope: dict[str, Any], required: Sequence[str]) -> list[Result]:
        """A result for each required function, or for all if none is."""
        functions = {name: scope.get(name) for name in required or self.markers}
        return blame(functions, self._grade, self._answer)

    def _answer(self, name: str) -> Callable | None:
        """The key's own function of this name, if it is one that students write."""
        return self.scope[name] if INPUTS + name in self.scope else None

    def _grade(self, name: str, function: Any) -> Result:
        if not callable(function):
            return replace(unwritten(name), equation="")
        try:
            result = self.markers[name](function)
        except NotImplementedError:
            result = Result(name, "skipped", "")
        except BaseException as error:
            filename = getattr(getattr(function, "__code__", None), "co_filename", "")
            return Result(name, "fail", f"it raised {describe_their_error(error, filename)}")
        if result.status == "skipped":
            return Result(name, "fail", "required, but not written yet")
        return replace(result, name=name)


@cache
def key_at(path: Path, seed: int) -> Key:
    """The key, read once for a whole class."""
    return Key(path, seed)


def _with_named_parts(value: Any) -> Any:
    """The same value, but that a plain tuple's parts get names for the report."""
    if type(value) is not tuple:
        return value
    kind: Any = namedtuple  # mypy wants the fields written out.
    return kind("tuple", [f"part_{number + 1}" for number in range(len(value))])(*value)


def _timed(name: str, function: Callable) -> Callable:
    def timed(*arguments: Any) -> Any:
        with step(name):
            return function(*arguments)

    return timed

"""What every check returns."""

import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bayesdict.verify.fields import attributes_of


@dataclass(frozen=True)
class Result:
    """The verdict of one check, with its evidence.

    It is false if the check failed, or if it could not have failed and so is inconclusive.
    """

    name: str  #: What was checked.
    status: str  #: "pass", "fail", "inconclusive" or "skipped".
    summary: str  #: The finding, in a sentence.
    equation: str = ""  #: The label of the equation in these docs.
    evidence: dict[str, Any] = field(default_factory=dict, repr=False)  #: Listed by each check.

    def __bool__(self) -> bool:
        return self.status in ("pass", "skipped")

    def __str__(self) -> str:
        where = f" (equation {self.equation})" if self.equation else ""
        lines = [f"{self.status.upper()} {self.name}{where}: {self.summary}"]
        for heading in ("input", "expected", "got") if not self else ():
            if heading in self.evidence:
                lines.append(f"  {heading}:")
                lines += describe(self.evidence[heading], "    ")
        if "hint" in self.evidence:
            lines.append(f"  likely mistake: {self.evidence['hint']}")
        return "\n".join(lines)

    def assert_passed(self) -> None:
        """For pytest: raise AssertionError with the evidence, unless the check ran and passed."""
        if self.status != "pass":
            raise AssertionError(str(self))


def verdict(passed: object) -> str:
    """The status for a truth value."""
    return "pass" if passed else "fail"


def plain(value: Any, inside: tuple = ()) -> Any:
    """Arrays, distributions, priors and states as the lists, numbers and dicts of JSON."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if id(value) in inside:
        return "…"
    inside = *inside, id(value)
    if isinstance(value, Mapping):
        return {str(key): plain(each, inside) for key, each in value.items()}
    if isinstance(value, list | tuple) and not hasattr(value, "_asdict"):
        return [plain(each, inside) for each in value]
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if held := attributes_of(value):
        return plain(({"name": value.name} if hasattr(value, "name") else {}) | held, inside)
    return re.sub(r" at 0x\w+", "", repr(value))


def describe(value: object, indent: str) -> list[str]:
    """Short lines for a person, with numbers rounded to six digits."""

    def text(item: object) -> str:
        if isinstance(item, dict):
            return "{" + ", ".join(f"{key}: {text(each)}" for key, each in item.items()) + "}"
        if isinstance(item, list):
            return "[" + ", ".join(map(text, item)) + "]"
        return f"{item:.6g}" if isinstance(item, float) else str(item)

    value = plain(value)
    if isinstance(value, dict):
        return [f"{indent}{key} = {text(each)}" for key, each in value.items()]
    return [indent + text(value)]


def _place_in_callers_code(frame: traceback.FrameSummary) -> str:
    libraries = str(Path(__file__).parents[1]), "site-packages", "numpy"
    if any(library in frame.filename for library in libraries):
        return ""
    return f" in {frame.name}, line {frame.lineno}"


def describe_error(
    error: BaseException, locate: Callable[[traceback.FrameSummary], str] = _place_in_callers_code
) -> str:
    """An exception, with the last place that it passed through and that ``locate`` can name."""
    places = [locate(frame) for frame in traceback.extract_tb(error.__traceback__)]
    last = next((place for place in reversed(places) if place), "")
    return f"{type(error).__name__}{last}: {error}"

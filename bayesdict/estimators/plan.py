"""What a fit chose from the data, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any, NamedTuple

from bayesdict.core.digest import digest

Parameters = Mapping[str, Any]  # An estimator's parameters, by name.


class Choice(NamedTuple):
    """A value, with the reason for it."""

    value: Any
    reason: str


def given(value: object) -> Choice | None:
    """The caller's own choice, unless it was left to us."""
    return None if value is None else Choice(value, "as given")


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Every choice that a fit made from its data before it began: an estimator's ``plan_``.

    Each is an attribute, such as ``plan_.scaling``. Printing the plan lists them with their
    reasons. It cannot be changed, and a warm start or a checkpoint goes on under the same one.
    """

    choices: tuple[tuple[str, Choice], ...]

    @classmethod
    def of(cls, **choices: Choice) -> "Plan":
        """The plan with these choices, in this order."""
        return cls(tuple(choices.items()))

    @property
    def reasons(self) -> dict[str, str]:
        """The reason for each choice, by its name."""
        return {name: choice.reason for name, choice in self.choices}

    def as_dict(self) -> dict[str, dict[str, object]]:
        """Each choice's ``value`` and ``reason``, in types that JSON holds."""
        return {
            name: {"value": _plain(value), "reason": reason}
            for name, (value, reason) in self.choices
        }

    def __getattr__(self, name: str) -> Any:
        # Through vars, because pickle asks for attributes before there are any choices.
        choices = dict(vars(self).get("choices", ()))
        if name not in choices:
            raise AttributeError(f"This plan has no choice named {name!r}.")
        return choices[name].value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.reasons]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and digest(self.choices) == digest(other.choices)

    def __repr__(self) -> str:
        width = max(map(len, self.reasons))
        lines = ["Plan:"]
        for name, (value, reason) in self.choices:
            lines.append(f"  {name:<{width}}  {_text(_plain(value))}: {reason}")
        return "\n".join(lines)


def _plain(value: object) -> object:
    """The value in a type that JSON holds."""
    if is_dataclass(value):
        return {name: each for name, each in vars(value).items() if each is not None}
    if isinstance(value, int | float):
        return value
    return getattr(value, "name", str(value))


def _text(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={_text(each)}" for name, each in value.items())
    return f"{value:.4g}" if isinstance(value, float) else str(value)

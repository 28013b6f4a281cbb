"""What the caller said about a file."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from bayesdict.core.checks import check_choice, check_count

# A column's name, its index from 0, or its number from 1 as a string.
Key = str | int


@dataclass(frozen=True)
class Request:
    """The arguments of ``read_dataset``, with the model reduced to its names and width."""

    label: list[Key]
    wants_label: bool
    features: list[Key]
    groups: Key | None
    include: list[Key]
    exclude: list[Key]
    samples: str | None
    header: int | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    sheet: Key | None
    missing: frozenset[str]
    model_names: list[str]
    model_width: int | None

    def __post_init__(self) -> None:
        if self.samples is not None:
            check_choice("--samples", self.samples, ("rows", "columns"))
        if self.decimal is not None:
            check_choice("--decimal", self.decimal, (".", ","))
        if self.header is not None:
            check_count("--header", self.header, 0)


def as_keys(flag: str, value: Any) -> list[Key]:
    """None, one key or several, as a list."""
    if value is None:
        return []
    keys = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    for key in keys:
        if isinstance(key, bool) or not isinstance(key, str | Integral):
            raise ValueError(f"{flag} takes names or numbers; got {key!r}.")
    return [str(key) if isinstance(key, str) else int(key) for key in keys]

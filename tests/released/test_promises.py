"""A program written against an earlier release still runs."""

import json
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.released import surface

RECORD = json.loads(Path(__file__).with_name("record.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("module", surface.MODULES)
def test_every_released_name_takes_the_arguments_that_it_took(module):
    released = {k: v for k, v in RECORD["names"].items() if k.startswith(f"{module}:")}
    assert released
    for name, old in released.items():
        value = resolve_name(name)
        if old is None:
            continue
        new = surface.parameters(value)
        by_position = [each for each in old if each[0] != "*"]
        assert new[: len(by_position)] == by_position, name
        assert set(old) <= set(new), name
        assert all("=" in each for each in set(new) - set(old)), name


@pytest.mark.parametrize(
    ("title", "today"), [("fitted attributes", surface.fitted_attributes), ("flags", surface.flags)]
)
def test_nothing_released_has_gone(title, today):
    found = today()
    for key, released in RECORD[title].items():
        assert set(released) <= set(found[key]), key

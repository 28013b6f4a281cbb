"""A program that follows the docs keeps working. ``surface.toml`` lists what they show."""

import inspect
import re
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest
from sklearn.base import clone

from bayesdict.cli import main
from tests.saved.cases import CASES, training_data

SURFACE = tomllib.loads(Path(__file__).with_name("surface.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("module", SURFACE["names"])
def test_each_name_takes_its_arguments_and_needs_no_others(module):
    for line in SURFACE["names"][module].splitlines():
        name, is_callable, arguments = line.partition("(")
        value = resolve_name(f"{module}:{name}")
        if not is_callable:
            continue
        positional, _, keywords = (re.findall(r"\w+", part) for part in arguments.partition("*"))
        parameters = dict(inspect.signature(value).parameters)
        parameters.pop("self", None)
        assert list(parameters)[: len(positional)] == positional, line
        assert set(keywords) <= set(parameters), line
        for added in parameters.keys() - {*positional, *keywords}:
            assert parameters[added].default is not inspect.Parameter.empty, line


@pytest.mark.parametrize("case", SURFACE["attributes"])
def test_a_fit_sets_its_attributes(case):
    model = clone(CASES[case]).fit(*training_data(case))
    assert set(SURFACE["attributes"][case].split()) <= set(vars(model))


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_a_command_has_its_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    offered = re.findall(r"-[\w-]+", capsys.readouterr().out)
    assert set(SURFACE["flags"][command].split()) <= set(offered)

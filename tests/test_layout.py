"""Imports point one way, and each compiled module has a twin with the same functions."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import bayesdict
from bayesdict.core.build import is_compiled

ROOT = Path(bayesdict.__file__).parent
MODELS = {"jbdc", "bpfa", "isvm", "m2dpm", "variational", "baselines"}
# What each part may import, beyond itself, core and the registry.
MAY_IMPORT = {
    "core": set(),
    "jbdc": set(),
    "bpfa": {"jbdc"},
    "isvm": set(),
    "m2dpm": {"isvm"},
    "variational": {"isvm", "m2dpm"},
    "baselines": {"isvm", "m2dpm"},
    "modelfile": set(),
    "io": set(),
    "estimators": MODELS | {"modelfile", "bars", "diagnostics"},
    "image": {"jbdc", "io", "bars"},
    "verify": MODELS,
}


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_point_one_way(part):
    for path in (ROOT / part).rglob("*.p[xy]*"):
        if path.suffix in (".py", ".pyx", ".pxd"):
            text = path.read_text(encoding="utf-8")
            found = set(re.findall(r"^ *(?:from|import) bayesdict\.(\w+)", text, re.MULTILINE))
            for names in re.findall(r"^ *from bayesdict import (.*)", text, re.MULTILINE):
                found |= set(names.split(", "))
            assert found <= MAY_IMPORT[part] | {part, "core", "registry", "_lazy"}, path


def test_the_only_names_that_point_upward_are_the_documented_ones():
    """They are imported on first use, so no import statement shows them."""
    upward = set()
    for part in MODELS | {"core"}:
        package = import_module(f"bayesdict.{part}")
        for name in dir(package):
            value = getattr(package, name)
            home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
            library, _, module = home.partition(".")
            allowed = MAY_IMPORT[part] | {part, "core", "_lazy"}
            if library == "bayesdict" and module.partition(".")[0] not in allowed:
                upward.add(f"{part}.{name}")
    assert upward == {
        "jbdc.NoDictionaryControl",
        "isvm.summarise_clusters",
        "baselines.DPMNLClassifier",
        "baselines.DPSVMClassifier",
    }


@pytest.mark.parametrize(
    "source", [path for path in ROOT.glob("*/*.pyx") if path.with_suffix(".py").exists()], ids=str
)
def test_a_compiled_function_has_the_signature_of_the_twin_that_stands_in_for_it(source):
    assert is_compiled()
    compiled = import_module(f"bayesdict.{source.parent.name}.{source.stem}")
    twin = import_module(f"bayesdict.{source.parent.name}.reference")
    assert not compiled.__file__.endswith(".py")
    for name in re.findall(r"^def ([a-z]\w+)", source.read_text(encoding="utf-8"), re.MULTILINE):
        signatures = (inspect.signature(getattr(each, name)) for each in (compiled, twin))
        assert list(next(signatures).parameters) == list(next(signatures).parameters), name

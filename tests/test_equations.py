"""Every conditional is tied to a numbered equation in the docs."""

import re
from pathlib import Path

import pytest

from bayesdict.verify.catalogue import MODELS
from bayesdict.verify.models import m2dpm, variational

DOCS = Path(__file__).parents[1] / "docs"
# A docs build may be writing docs/tutorials while this runs.
PAGES = [page for page in DOCS.rglob("*.rst") if page.parent != DOCS / "tutorials"]
TEXT = "".join(page.read_text(encoding="utf-8") for page in PAGES)
DRIVERS = {"sweep", "split_and_merge", "draw_codes", *m2dpm.STEPS, *variational.STEPS}
TWINS = [(model.compiled, model.reference) for model in MODELS.values() if model.compiled]


def public_functions(module):
    return [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    ]


def cited(function):
    return re.findall(r":eq:`([\w-]+)`", function.__doc__ or "")


@pytest.mark.parametrize(
    ("compiled", "plain", "name"),
    [(compiled, plain, name) for compiled, plain in TWINS for name in public_functions(compiled)],
)
def test_a_conditional_and_its_twin_cite_one_equation_that_links_back(compiled, plain, name):
    labels = cited(getattr(compiled, name))
    assert labels
    assert labels == cited(getattr(plain, name))
    for label in labels:
        assert f":label: {label}\n" in TEXT
        assert f".. implementation:: {label}\n" in TEXT


@pytest.mark.parametrize(("compiled", "plain"), TWINS)
def test_every_plain_conditional_has_a_compiled_twin(compiled, plain):
    assert set(public_functions(plain)) - set(public_functions(compiled)) <= DRIVERS

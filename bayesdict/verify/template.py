"""The starter file for ``bayesdict check``."""

import inspect
import json
import re
from collections.abc import Iterator
from typing import Any

from bayesdict.verify.catalogue import MODELS, reference_of
from bayesdict.verify.grading.keys import Key
from bayesdict.verify.grading.trials import trials_for

INSTRUCTIONS = """Replace any "raise NotImplementedError" with your own derivation, then run

    bayesdict check THIS_FILE.{}

Functions that you leave alone, or delete, are not graded. Every lambda is a precision, and every
Gamma has a shape and a rate.
"""
HAND_IN = """Replace each "raise NotImplementedError" with your answer, and hand in this file. Only
your lecturer's key can mark it.

A distribution may be one of scipy.stats, or of bayesdict.core, whose Normal takes a precision and
whose Gamma takes a rate. Those have .draw(rng) and .logpdf(x).
"""
IMPORTS = """import numpy as np

from bayesdict.core import Bernoulli, Beta, Categorical, Dirichlet, Gamma, InverseGamma
from bayesdict.core import MultivariateNormal, Normal
"""
SWEEP = '''def sweep(state, data, prior, rng):
    """Draw every unknown of the state once, in place, with the NumPy generator rng.

    Its check is statistical, and a right sweep in plain Python can take some minutes to pass.
    """
    raise NotImplementedError
'''
KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
# pip gets a whole path, never the name: no package index has this project.
INSTALL_CELL = """\
# If this kernel lacks bayesdict, set COPY to the project's folder, wheel or archive.
# In Colab, upload it first.
from importlib.metadata import distributions
from pathlib import Path

COPY = "bayesdict.zip"
if not any(distributions(name="bayesdict")):
    if not Path(COPY).exists():
        raise FileNotFoundError(f"{COPY} is not here. Upload it, or set COPY to its path.")
    %pip install --quiet "{Path(COPY).resolve()}\""""


def template(model: str | Key) -> str:
    """The source of a file with an empty function for each of a model's or a key's questions."""
    instructions, imports, functions = _parts(model, "py")
    return "\n\n".join([f'r"""{instructions}"""\n\n{imports}', *functions])


def _parts(model: str | Key, suffix: str) -> tuple[str, str, list[str]]:
    if isinstance(model, str):
        functions = list(_empty_functions(model))
        return INSTRUCTIONS.format(suffix), IMPORTS + MODELS[model].preamble, functions
    return f"{model.statement}\n\n{HAND_IN}", IMPORTS, model.starters


def notebook_template(model: str | Key) -> str:
    """The same as a Jupyter notebook, with a cell for each function."""
    instructions, imports, functions = _parts(model, "ipynb")
    cells = [{"cell_type": "markdown", "source": instructions}]
    cells += [code_cell(each.rstrip()) for each in [INSTALL_CELL, imports, *functions]]
    notebook = {
        "cells": [{"id": f"cell-{n}", "metadata": {}} | cell for n, cell in enumerate(cells, 1)],
        "metadata": KERNEL,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def code_cell(source: str) -> dict[str, Any]:
    """A notebook's cell that has not been run."""
    return {
        "cell_type": "code",
        "execution_count": None,
        "metadata": {},
        "outputs": [],
        "source": source,
    }


def _empty_functions(model: str) -> Iterator[str]:
    for name in MODELS[model].identities:
        parameters = inspect.signature(reference_of(name)).parameters.values()
        signature = ", ".join(str(each.replace(annotation=each.empty)) for each in parameters)
        doc = inspect.getdoc(getattr(MODELS[model].compiled, name)) or ""
        doc = re.sub(r":eq:`([\w-]+)`", r"equation \1", doc).replace("``", "")
        forms: dict[str, None] = {}
        for trial in trials_for(name, 0):
            kind = type(trial.answer).__name__ if hasattr(trial.answer, "_fields") else ""
            forms[f"{kind}({', '.join(trial.expected)})"] = None
        if "(value)" not in forms:
            doc += f"\n\nReturn {' or '.join(forms)}."
        body = "\n".join(f"    {line}".rstrip() for line in f'"""{doc}\n"""'.splitlines())
        yield f"def {name}({signature}):\n{body}\n    raise NotImplementedError\n"
    if MODELS[model].batteries:
        yield SWEEP

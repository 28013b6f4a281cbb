import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bayesdict.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def table(tmp_path, monkeypatch, rng):
    """Three classes that only a tiny column tells apart, in data.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    kinds = np.arange(36) % 3
    frame = pd.DataFrame(
        {
            "id": [f"s{row}" for row in range(36)],
            "subject": np.arange(36) // 6,
            "signal": (kinds + rng.normal(0, 0.05, 36)) / 1000,
            "noise": rng.normal(0, 1000, 36),
            "constant": 5,
            "label": np.array(["ant", "bee", "żuk"])[kinds],
        }
    )
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def run(table, capsys):
    """Run a command line. Any exception but argparse's exit would be a traceback, and fails."""

    def run_line(line):
        try:
            code = main(shlex.split(line))
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run_line

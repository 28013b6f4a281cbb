"""A user's mistake gets a message that names it, exit code 2, and no damage."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bayesdict import BetaProcessDictionary, JBDCClassifier, save

MISTAKES = {
    "evaluate absent.csv": "absent.csv: No such file",
    "evaluate data.csv --label lable": "'lable', which is not there",
    "evaluate data.csv --folds 1": "at least 2",
    "evaluate data.csv --folds 13": "No class has 13 rows",
    "evaluate data.csv --per-class 12": "leaves no row to test",
    "evaluate data.csv --groups subject --folds 7": "There are 6 groups",
    "evaluate data.csv -o picture.txt": "must end in .png",
    "evaluate data.csv --seed -1": "from 0 to 2**32",
    "evaluate gaps.csv --model m2dpm": "missing in 'noise'",
    "evaluate --model jbdc m2dpm": "Give the data file",
    "evaluate --model jbdc m2dmp data.csv": "got 'm2dmp'",
    "evaluate --model jbdc m2dmp --folds 2 data.csv": "got 'm2dmp'",
    "evaluate data.csv --model jbdc m2dpm --set depth=1": "cannot set depth",
    "evaluate data.csv --set m2dpm.n_starts=1": "which --model does not name",
    "evaluate data.csv --model m2dpm jbdc --set gate=ajar": "m2dpm: gate must be",
    "evaluate data.csv --test narrow.csv": "the model needs: 'signal'",
    "evaluate data.csv --test unlabelled.csv": "'label', which is not there",
    "evaluate data.csv --test renamed.csv": "No class of renamed.csv is in data.csv",
    "evaluate data.csv --test gaps.csv --model jbdc m2dpm": "missing in 'noise'",
    "evaluate data.csv --test gaps.csv --folds 5": "do not apply",
    "evaluate data.csv --test gaps.csv --predictions gaps.csv": "would overwrite",
    "evaluate --predictions link.csv --model jbdc data.csv": "would overwrite",
    "evaluate data.csv --predictions absent/p.csv": "does not exist",
    "evaluate data.csv --predictions a.png -o a.png": "would both go to",
    "fit data.csv -o new --label constant": "one class only",
    "fit data.csv -o absent/model": "does not exist",
    "fit data.csv -o ./data.csv": "would overwrite",
    "fit data.csv -o link.csv": "would overwrite",
    "fit data.csv -o new --model m2dpm --sweeps 5": "--sweeps does not apply",
    "fit data.csv -o new --model m2dpm --scaling rows": "--scaling rows does not apply",
    "fit data.csv -o new --describe noise": "needs a model with clusters",
    "fit data.csv -o new --set rule": "NAME=VALUE",
    "fit data.csv -o new --set rule=best": "rule must be one of",
    "fit data.csv -o new --set checkpoint=data.csv": "cannot set checkpoint",
    "fit data.csv -o new --atoms 1000000000": "GiB of memory",
    "predict data.csv model": "not a bayesdict model",
    "predict dictionary data.csv": "not a classifier",
    "predict model narrow.csv": "the model needs: 'signal'",
    "predict model data.csv -o data.csv": "would overwrite",
    "predict model data.csv -o model": "would overwrite",
}


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named_and_changes_no_file(run, table, line):
    table.assign(noise=[np.nan, 1.5] * 18).to_csv("gaps.csv", index=False)
    table.drop(columns="signal").to_csv("narrow.csv", index=False)
    table.drop(columns="label").to_csv("unlabelled.csv", index=False)
    table.assign(label=table.label.str.upper()).to_csv("renamed.csv", index=False)
    Path("link.csv").hardlink_to("data.csv")
    if line.startswith("predict"):
        X = table[["signal", "noise"]]
        save(JBDCClassifier(n_sweeps=1, random_state=0).fit(X, table["label"]), "model")
        save(BetaProcessDictionary(), "dictionary")
    before = contents()
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert MISTAKES[line] in err.splitlines()[-1]
    assert contents() == before


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bayesdict", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "bayesdict.cli.evaluate" in imported
    assert not imported & {"numpy", "scipy", "sklearn", "pandas", "matplotlib"}


@pytest.mark.parametrize("command", ["evaluate", "fit", "predict"])
def test_each_command_has_help(run, command):
    code, out, _ = run(f"{command} --help")
    assert code == 0
    assert "--label COLUMN" in out

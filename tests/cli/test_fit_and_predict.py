"""``bayesdict fit``, and ``bayesdict predict`` with what it saved."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayesdict import JBDCClassifier, load

FIT = "fit data.csv -o model --sweeps 5"


@pytest.mark.parametrize(
    "model", ["jbdc --sweeps 5", "gibbs-isvm --sweeps 30", "m2dpm", "variational-isvm"]
)
def test_every_model_predicts_what_it_learned(run, table, model):
    assert run(f"fit data.csv -o model --model {model}").code == 0
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "model"]
    results = pd.read_csv(io.StringIO(run("predict model data.csv").out))
    assert list(results) == ["id", "prediction", "p(ant)", "p(bee)", "p(żuk)"]
    assert results["id"].tolist() == table["id"].tolist()
    assert (results["prediction"] == table["label"]).mean() > 0.9
    expected = load("model").predict_proba(table[["signal", "noise", "constant"]])
    np.testing.assert_allclose(results.iloc[:, 2:], expected, rtol=1e-5)


def test_options_reach_the_model(run):
    line = f"{FIT} --atoms 4 --seed 7 --set scheme=collapsed --exclude noise --exclude constant"
    facts = json.loads(run(f"{line} --json").out)
    model = load("model")
    assert (model.n_atoms, model.random_state, model.scheme) == (4, 7, "collapsed")
    assert model.feature_names_in_.tolist() == ["signal"]
    assert (facts["scaling"], facts["atoms"]) == (model.scaling, model.n_atoms_)


def test_a_compact_model_predicts_the_same(run):
    run(FIT)
    run("fit data.csv -o compact --sweeps 5 --compact")
    assert Path("compact").stat().st_size < Path("model").stat().st_size
    assert run("predict compact data.csv").out == run("predict model data.csv").out != ""


def test_described_columns_stay_out_of_the_model(run):
    facts = json.loads(run("fit data.csv -o model --model m2dpm --describe NOISE --json").out)
    assert "noise" not in load("model").feature_names_in_
    assert sum(cluster["rows"] for cluster in facts["described"]) == 36
    assert "noise mean" in facts["described"][0]


def test_a_short_fit_says_once_that_it_did_not_mix_and_how_to_run_longer(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz", None)
    command = "fit data.csv -o model --model gibbs-isvm --sweeps 20 --describe noise"
    wanted = json.loads(run(f"{command} --json").out)["sweeps_wanted"]
    _, out, err = run(command)
    assert wanted >= 40
    assert (out + err).count("did not mix") == 1
    assert f"repeat this command with --sweeps {wanted}." in out
    assert "another run may find other clusters" in out


def test_columns_are_matched_by_name(run, table):
    run(FIT)
    other = table.iloc[:, ::-1].drop(columns="label").rename(columns={"signal": "Signal"})
    other.assign(extra=1.5).to_csv("other.csv", index=False, sep=";", decimal=",")
    assert run("predict model other.csv").out == run("predict model data.csv").out != ""


def test_accuracy_counts_only_labelled_rows(run, table):
    run(FIT)
    table[:4].assign(label=["ant", "", "żuk", "wasp"]).to_csv("new.csv", index=False)
    _, out, err = run("predict model new.csv --label label --json")
    assert json.loads(out)["labels"] == ["ant", "bee", "żuk", "ant"]
    assert "2 of 3 labelled rows" in err
    assert "never seen the classes 'wasp'" in err


def test_formulas_stay_text_and_numbers_stay_numbers(run, table):
    table["label"] = ["=1+1", "@ü", "-1"] * 12
    table["id"] = "+" + table["id"]
    table.to_csv("data.csv", index=False)
    run(FIT)
    assert run("predict model data.csv -o results.csv").out == ""
    assert Path("results.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    results = pd.read_csv("results.csv")
    assert results.iloc[:3, :2].to_numpy().tolist() == [
        ["'+s0", "'=1+1"],
        ["'+s1", "'@ü"],
        ["'+s2", "-1"],
    ]


def test_ids_and_labels_are_guarded_as_the_gradebooks_names_are(run, table):
    table.loc[:3, "id"] = ["x;=1+1;", "007", "12", "1-Mar"]
    table.assign(label=["T1", "T2", "E3"] * 12).to_csv("data.csv", index=False)
    run(FIT)
    lines = run("predict model data.csv").out.splitlines()[1:5]
    starts = [line.rsplit(",", 3)[0] for line in lines]
    assert starts == ['"x;=1+1;","T1"', "'007,T2", "12,E3", "'1-Mar,T1"]


def test_labels_survive_an_ascii_locale(run, monkeypatch):
    run(FIT)
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr("sys.stdout", pipe)
    assert run("predict model data.csv").code == 0
    assert "żuk".encode() in pipe.buffer.getvalue()


def test_a_word_for_no_is_0_even_where_new_rows_hold_no_yes(run, table):
    table.assign(smoker=["yes", "none"] * 18).to_csv("data.csv", index=False)
    run(FIT)
    for word in "none", 0:
        table[:2].assign(smoker=word).to_csv(f"{word}.csv", index=False)
    assert run("predict model none.csv").out == run("predict model 0.csv").out != ""


def test_the_plan_is_printed_and_is_the_estimators_own(run, table):
    _, out, err = run(f"{FIT} --json")
    X = table[["signal", "noise", "constant"]]
    plan = JBDCClassifier(n_sweeps=0, random_state=0).fit(X, table["label"]).plan_
    assert str(plan) in err
    assert json.loads(out)["plan"]["scaling"] == plan.as_dict()["scaling"]


def test_a_format_1_checkpoint_goes_on_under_the_scaling_that_it_chose(run):
    saved = Path(__file__).parents[1] / "saved" / "format-1"
    shutil.copy(saved / "command.csv", "data.csv")
    shutil.copy(saved / "command.interrupted", "model.checkpoint")
    assert run("fit data.csv -o model --atoms 4 --sweeps 6").code == 0
    model = load("model")
    assert (model.plan_.scaling, model.trace_["log_joint"].shape) == ("columns", (1, 7))

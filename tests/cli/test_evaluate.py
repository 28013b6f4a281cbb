"""``bayesdict evaluate``."""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from sklearn.svm import SVC

from bayesdict import JBDCClassifier, M2DPMClassifier, read_dataset
from bayesdict.cli import comparison
from bayesdict.cli.comparison import PlattSVM, compare, rivals_of
from bayesdict.cli.splits import split
from bayesdict.cli.statement import SplitFacts, facts_of, in_words, statement
from bayesdict.estimators.plan import Plan, given

QUICK = "evaluate data.csv --sweeps 5 --folds 2"
BASELINES = (Path(__file__).parents[2] / "docs" / "baseline.rst").read_text(encoding="utf-8")


class AlwaysTheLargestClass(DummyClassifier):
    plan_ = Plan.of(scaling=given("none"), start=given("none"))
    rule = "the largest class"


@pytest.fixture
def quick_rivals(monkeypatch):
    """Every rival, with the two dear ones cut down."""
    cuts = {"beta-process": {"n_chains": 1, "n_sweeps": 2, "whitening": 1, "noise_cap": 30}}
    cuts["random forest"] = {"randomforestclassifier__n_estimators": 5}

    def rivals(*given):
        return {k: v.set_params(**cuts.get(k, {})) for k, v in rivals_of(*given).items()}

    monkeypatch.setattr(comparison, "rivals_of", rivals)


@pytest.fixture
def no_rivals(monkeypatch):
    monkeypatch.setattr(comparison, "rivals_of", lambda *_: {})


@pytest.mark.slow
def test_the_table_and_the_picture(run):
    code, out, err = run(QUICK)
    assert code == 0
    assert out.startswith("2-fold cross-validation")
    assert all(name in out for name in ("jbdc", "no dictionary", "logistic", "SVM", "forest"))
    assert "beta-process" in out
    assert "log loss" in out
    assert "jbdc at sweep 0" in out
    assert f"bayesdict {version('bayesdict')}, model jbdc, seed 0" in out
    for row in (
        "rule gaussian",
        "start an atom for each row",
        "n_sweeps=5",
        "mixed in 0 of 2 splits",
    ):
        assert row in " ".join(out.split())
    assert "36 samples × 3 features" in err
    assert "--scaling columns" in err
    assert Image.open("bayesdict-confusion.png").format == "PNG"


def test_json_with_gaps_and_a_class_of_one_row(run, table, quick_rivals):
    table.loc[::5, "noise"] = np.nan
    table.loc[0, "label"] = "猫"
    table.to_csv("data.csv", index=False)
    _, out, err = run(f"{QUICK} --json")
    facts = json.loads(out)
    assert facts["classes"] == ["ant", "bee", "żuk", "猫"]
    assert np.sum(facts["confusion"], axis=1).tolist() == [11, 12, 12, 1]
    assert facts["results"]["jbdc"]["accuracy"] == pytest.approx(np.trace(facts["confusion"]) / 36)
    assert facts["results"]["jbdc"]["accuracy"] > 0.8
    assert facts["results"]["RBF SVM"]["log_loss"] is None
    assert "the class '猫' has 1 row" in err
    assert "warning" not in err


def test_the_seed_decides_the_results(run, quick_rivals):
    def scores(seed):
        line = f"evaluate data.csv --model m2dpm --exclude signal --folds 2 --json --seed {seed}"
        results = json.loads(run(line).out)["results"]
        return [score["accuracy_by_split"] for score in results.values()]

    assert scores(1) == scores(1) != scores(2)


def test_groups_stay_whole(table):
    data = read_dataset("data.csv", groups="subject")
    _, splits = split(data, 3, None, seed=0)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(36))
    assert not any({*data.groups[train]} & {*data.groups[test]} for train, test in splits)


def test_grouped_folds_are_stratified_for_every_seed(table):
    table.assign(subject=np.arange(36) % 9).to_csv("data.csv", index=False)  # Three to a class.
    data = read_dataset("data.csv", groups="subject")
    for seed in range(100):
        for _, test in split(data, 3, None, seed)[1]:
            assert np.unique_counts(data.y[test]).counts.tolist() == [4, 4, 4]


@pytest.mark.parametrize("per_class", [None, 5])
def test_no_test_row_repeats_a_training_row(table, per_class):
    pd.concat([table, table]).drop(columns=["id", "subject"]).to_csv("data.csv", index=False)
    protocol, splits = split(read_dataset("data.csv"), 3, per_class, seed=0)
    assert "36 are distinct" in protocol
    assert not any({*train % 36} & {*test % 36} for train, test in splits)


def test_a_class_that_a_split_cannot_train_on_is_named(table, capsys):
    table.loc[table.label == "bee", "subject"] = 0
    table.to_csv("data.csv", index=False)
    split(read_dataset("data.csv", groups="subject"), 3, None, seed=0)
    assert "trains without the class 'bee'," in capsys.readouterr().err


def test_the_groups_reach_the_model_and_the_rivals_inner_folds(run, table, monkeypatch):
    seen, fit = [], JBDCClassifier.fit

    def spy(self, X, y, groups=None):
        seen.append(np.unique_counts(groups).counts.tolist())
        return fit(self, X, y, groups)

    def check_svm(models, X, y, groups, seed):
        assert len(set(groups)) == 3
        inner = rivals_of(models, X, y, groups, seed)["RBF SVM"][-1].cv
        assert not any({*groups[train]} & {*groups[test]} for train, test in inner)
        return {}

    monkeypatch.setattr(JBDCClassifier, "fit", spy)
    monkeypatch.setattr(comparison, "rivals_of", check_svm)
    assert run(f"{QUICK} --groups subject").code == 0
    assert run("fit data.csv -o model --sweeps 2 --groups subject").code == 0
    assert seen == [[6] * 3] * 4 + [[6] * 6]


def test_a_rival_has_one_figure_whatever_the_model(run, rng, quick_rivals):
    y = np.arange(60) % 3
    shapes = rng.uniform(1, 2, (3, 80))[y] + rng.normal(0, 0.3, (60, 80))
    brightness = rng.lognormal(0, 1.5, (60, 1))
    pd.DataFrame(shapes * brightness).add_prefix("x").assign(label=y).to_csv("dim.csv", index=False)

    def losses(model):
        results = json.loads(run(f"evaluate dim.csv --folds 2 --json --model {model}").out)[
            "results"
        ]
        assert results["RBF SVM"]["accuracy"] > 0.95
        names = "beta-process", "logistic regression", "RBF SVM", "random forest"
        return [results[name]["log_loss"] for name in names]

    assert losses("jbdc --sweeps 2") == pytest.approx(losses("m2dpm --set n_starts=0"))


def test_repeated_ids_suggest_groups(table, capsys):
    table.drop(columns="id").to_csv("data.csv", index=False)
    split(read_dataset("data.csv"), 3, None, seed=0)
    assert "'subject'. If they are related, give --groups" in capsys.readouterr().err


def test_one_group_cannot_be_split(table):
    table.assign(subject="all").to_csv("data.csv", index=False)
    with pytest.raises(ValueError, match="Drop or change --groups"):
        split(read_dataset("data.csv", groups="subject"), 3, None, seed=0)


@pytest.mark.parametrize("per_class", [None, 3])
def test_interpolated_rows_are_in_no_split(table, per_class, rng):
    X = rng.normal(size=(20, 6))
    rows = pd.DataFrame(np.r_[X, (X[:4] + X[4:8]) / 2], columns=list("abcdef"))
    rows.assign(label=["yes", "no"] * 12).to_csv("data.csv", index=False)
    protocol, splits = split(read_dataset("data.csv"), 3, per_class, seed=0)
    assert "leaving out 4 rows" in protocol
    assert all(sorted([*train, *test]) == list(range(20)) for train, test in splits)


def test_so_many_rows_of_each_class(table):
    data = read_dataset("data.csv")
    _, splits = split(data, 4, 5, seed=0)
    assert len({tuple(train) for train, _ in splits}) == 4
    for train, test in splits:
        assert np.unique(data.y[train], return_counts=True)[1].tolist() == [5, 5, 5]
        assert sorted([*train, *test]) == list(range(36))


def test_scores_that_can_be_worked_out_by_hand(table, no_rivals):
    # Always "ant": right on 2 of ant, bee, ant, and on 1 of ant, bee, żuk.
    splits = [(np.arange(6, 36), np.array(test)) for test in ([0, 1, 3], [0, 1, 2])]
    always_ant = AlwaysTheLargestClass()
    found = compare({"ant": always_ant}, read_dataset("data.csv"), splits, seed=0)
    scores = found.scores
    # The F1 of ant is 4/5 and then 1/2, and that of the one or two other classes is 0.
    assert scores["ant"]["macro_f1_by_split"] == pytest.approx([2 / 5, 1 / 6])
    assert "auc" not in scores["ant"]
    assert scores["ant"]["accuracy_by_split"] == pytest.approx([2 / 3, 1 / 3])
    assert scores["ant"]["accuracy_std"] == pytest.approx(np.sqrt(2) / 6)
    assert scores["ant"]["balanced_accuracy_by_split"] == pytest.approx([1 / 2, 1 / 3])
    assert scores["ant"]["log_loss"] == pytest.approx(np.log(3))  # Each class is a third.
    assert found.confusion("ant").tolist() == [[3, 0, 0], [2, 0, 0], [1, 0, 0]]


def test_the_json_is_enough_to_repeat_the_model_and_its_sweep_0(run, no_rivals):
    line = "evaluate data.csv --sweeps 20 --folds 2 --seed 3 --atoms 4 --set rule=linear --json"
    facts, data = json.loads(run(line).out), read_dataset("data.csv")
    assert (facts["rule"], facts["start"], facts["seed"]) == ("linear", "random rows", 3)
    assert (facts["mixed"], facts["mixed_by_split"]) == (False, [False, False])
    assert facts["verdict"].startswith("The chain did not mix")
    model = JBDCClassifier(random_state=facts["seed"], **facts["settings"])
    train, test = split(data, 2, None, facts["seed"])[1][1]
    for row in "jbdc", "jbdc at sweep 0":
        probabilities = model.fit(data.X[train], data.y[train]).predict_proba(data.X[test])
        loss = facts["results"][row]["log_loss_by_split"][1]
        assert loss == pytest.approx(log_loss(data.y[test], probabilities))
        model.n_sweeps = 0


def test_beta_process_has_its_control_and_sweep_0_and_is_not_its_own_rival(run, quick_rivals):
    facts = json.loads(run(f"{QUICK} --model beta-process --atoms 3 --chains 1 --json").out)
    rows = ["beta-process", "beta-process at sweep 0", "control: no dictionary"]
    assert list(facts["results"])[:3] == rows
    assert len(facts["results"]["beta-process"]["accuracy_by_split"]) == 2
    assert (facts["rule"], facts["start"]) == ("dictionaries", "random rows of each class")
    assert facts["verdict"].startswith("Too few sweeps")


@pytest.mark.slow
def test_several_models_score_as_each_does_alone_and_share_the_rivals(run, quick_rivals):
    def facts(flags):
        return json.loads(run(f"{QUICK} --chains 1 --json --model {flags}").out)

    both = facts("gibbs-isvm jbdc")
    assert Image.open("bayesdict-confusion.png").width == 2 * 780
    assert list(both["models"]) == ["gibbs-isvm", "jbdc"]
    for name, stated in both["models"].items():
        alone = facts(name)
        assert stated.items() <= alone.items()
        for row, scores in alone["results"].items():
            assert both["results"][row]["log_loss_by_split"] == pytest.approx(
                scores["log_loss_by_split"]
            )


def test_a_setting_goes_to_each_model_that_takes_it(run, no_rivals):
    flags = "--set jbdc.n_sweeps=2 --set rule=linear --set n_starts=0 --scaling rows --chains 1"
    flags += " --set held_out_trial=false"
    out = run(f"{QUICK} --json --model jbdc m2dpm --model gibbs-isvm {flags}").out
    jbdc, m2dpm, gibbs = (each["settings"] for each in json.loads(out)["models"].values())
    assert (jbdc["n_sweeps"], jbdc["rule"], jbdc["scaling"]) == (2, "linear", "rows")
    assert (gibbs["n_sweeps"], m2dpm["n_starts"]) == (5, 0)
    assert "rows" not in (gibbs["scaling"], m2dpm["scaling"])


@pytest.mark.parametrize("names", ["m2dpm", "m2dpm variational-isvm", "m2dpm m2dpm"])
def test_the_file_may_follow_the_models(run, no_rivals, names):
    out = run(
        f"evaluate --folds 2 --set held_out_trial=false --set n_starts=1 --model {names} data.csv"
    ).out
    assert re.findall(r"model (\S+), seed", out) == list(dict.fromkeys(names.split()))


def test_the_predictions_give_back_every_score(run, table, quick_rivals):
    table["label"] = np.where(table.label == "ant", "=ant", "bee")
    table.loc[3, "label"] = None  # The rows after it keep their numbers.
    table.to_csv("data.csv", index=False)
    results = json.loads(run(f"{QUICK} --exclude signal --json --predictions p.csv").out)["results"]
    written = pd.read_csv("p.csv")
    assert list(written) == "model fold row id label prediction p(=ant) p(bee)".split()
    assert list(written.model.unique()) == list(results)
    assert written.id.tolist() == table.id[written.row - 1].tolist()
    assert written.label.tolist() == table.label[written.row - 1].replace("=ant", "'=ant").tolist()
    assert written.groupby("row").fold.nunique().tolist() == [1] * 35
    for (name, fold), rows in written.groupby(["model", "fold"]):
        expected = {
            "accuracy": np.mean(rows.label == rows.prediction),
            "macro_f1": f1_score(rows.label, rows.prediction, average="macro"),
            "auc": roc_auc_score(rows.label == "bee", rows["p(bee)"]),
            "log_loss": log_loss(rows.label == "bee", rows["p(bee)"]),
        }
        for measure, value in expected.items():
            assert results[name][f"{measure}_by_split"][fold - 1] == pytest.approx(value)


def test_a_test_file_scores_as_fit_and_predict_do(run, table, no_rivals):
    table = table.rename(columns={"label": "insect"}).assign(winged=["yes", "no"] * 18)
    table = table[["id", "subject", "signal", "winged", "noise", "insect"]]
    table[:24].to_csv("train.csv", index=False)
    reordered = table[24::2].iloc[:, ::-1].drop(columns="subject").rename(columns=str.upper)
    reordered.to_csv("test.csv", index=False)
    flags = "train.csv --sweeps 5 --exclude subject --include winged"
    code, out, err = run(f"evaluate {flags} --test test.csv --predictions p.csv")
    assert code == 0
    assert out.startswith("Trained on 24 rows of train.csv, tested on 6 of test.csv\n")
    assert "±" not in out
    assert "too good" not in err
    run(f"fit {flags} -o model")
    expected = json.loads(run("predict model test.csv --json").out)
    written = pd.read_csv("p.csv").query("model == 'jbdc'")
    assert written.row.tolist() == [1, 2, 3, 4, 5, 6]
    assert written.label.tolist() == reordered.INSECT.tolist()
    np.testing.assert_allclose(written.filter(like="p("), expected["probabilities"])


def test_what_is_odd_in_a_test_file_is_reported(run, table, no_rivals):
    table["label"] = (np.arange(36) % 3).astype(str)
    table[:24].to_csv("train.csv", index=False)
    table.loc[[34, 35], "label"] = ["wasp", None]
    table.loc[24, "subject"] = 0
    table[22:].to_csv("test.csv", index=False)
    _, out, err = run("evaluate train.csv --test test.csv --groups subject --sweeps 2 --json")
    facts = json.loads(out)
    assert facts["classes"] == [0, 1, 2, "wasp"]
    assert np.sum(facts["confusion"], axis=1).tolist() == [4, 4, 4, 1]
    assert facts["results"]["jbdc"]["accuracy"] == pytest.approx(12 / 13)
    assert facts["results"]["jbdc"]["accuracy_std"] is None
    assert "train.csv lacks the class 'wasp'" in err
    for report in "2 test rows equal to a training row", "3 test rows in a training group":
        assert report in err
        assert report in facts["protocol"]


def test_mixing_is_judged_without_arviz_but_not_for_a_descent(run, monkeypatch, no_rivals):
    monkeypatch.setitem(sys.modules, "arviz", None)
    for model, why in ("gibbs-isvm --sweeps 16", "did not mix"), ("m2dpm", "has no chains"):
        facts = json.loads(run(f"evaluate data.csv --folds 2 --json --model {model}").out)
        assert facts["mixed"] is (None if model == "m2dpm" else False)
        assert why in facts["verdict"]
        assert "k-means" in facts["start"]
        assert any("sweep 0" in row for row in facts["results"]) == (model != "m2dpm")


def test_the_stated_rule_is_the_one_that_predicts(rng):
    X = 5 * rng.normal(size=(100, 5)) @ rng.normal(size=(5, 200)) + rng.normal(size=(100, 200))
    y = np.arange(100) % 2
    X[y == 1] += 1.5 * rng.normal(size=200)
    model = M2DPMClassifier(random_state=0).fit(X, y)
    assert model.plan_.predictor != "mixture"
    assert facts_of(model).rule.startswith("one classifier for all rows")


def test_the_statement_covers_every_split():
    splits = [
        SplitFacts(None, "gaussian", "rows", {"K": 1030, "g": 0.25, "by": "rows"}, True, "Fine."),
        SplitFacts(None, "gaussian", "axes", {"K": 990, "g": 0.25, "by": "none"}, False, "Stuck."),
    ]
    facts = statement("jbdc", JBDCClassifier(random_state=7), splits)
    assert facts["mixed"] is False
    assert in_words(facts).splitlines()[2:] == [
        "  start     axes or rows",
        "  settings  n_sweeps=100, rule=gaussian, scaling=auto, scheme=printed",
        "  chosen    K=990..1030, g=0.25, by=none or rows",
        "  mixed     in 1 of 2 splits. Stuck.",
    ]


def test_platts_probabilities_leave_the_svms_decisions_alone(rng):
    X, y = rng.normal(size=(24, 5)), np.arange(24) % 4
    platt = PlattSVM(SVC(C=10), cv=3, ensemble=False).fit(X, y)
    assert platt.predict(X).tolist() == SVC(C=10).fit(X, y).predict(X).tolist()
    assert platt.predict(X).tolist() != platt.predict_proba(X).argmax(axis=1).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("flags", re.findall(r"\$ bayesdict evaluate FILE (.+)", BASELINES))
def test_the_commands_for_a_baseline_run_and_state_their_settings(run, flags, no_rivals):
    facts = json.loads(run(f"evaluate data.csv --folds 2 --json {flags}").out)
    for name, value in re.findall(r"--set (\w+)=(\w+)", flags):
        assert str(facts["settings"][name]).lower() == value

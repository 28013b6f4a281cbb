"""A lecturer's own problem, from the starter to the reports that are handed back."""

import csv
import io
import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

from bayesdict.cli import main
from bayesdict.verify import derive
from bayesdict.verify.examination import Examination
from bayesdict.verify.grading import exports
from bayesdict.verify.grading.keys import Key
from bayesdict.verify.joint import Joint
from bayesdict.verify.template import template

KEYS = Path(__file__).parents[2] / "docs" / "course" / "keys"
MODELS = [path for path in sorted(KEYS.glob("*.py")) if b"def log_joint" in path.read_bytes()]
RATES = """
from scipy import stats
def b_given_rest(state, data):
    return stats.gamma(2 + 12, scale=1 / (1 + state["rates"].sum()))
def rates_given_rest(state, data):
    return stats.gamma(3 + data, scale=1 / (state["b"] + 2))
def sweep(state, data, rng):
    state["b"] = rng.gamma(2 + 12) / (1 + state["rates"].sum())
    state["rates"] = rng.gamma(3 + data) / (state["b"] + 2)
"""


def scope_of(source):
    exec(compile(source, "mine.py", "exec"), scope := {"__name__": "mine"})
    return scope


def statuses(results):
    return [each.status for each in results]


@pytest.mark.parametrize("path", sorted(KEYS.glob("*.py")), ids=lambda path: path.stem)
def test_a_key_passes_its_own_answers_and_fails_its_starter(path):
    key = Key(path)
    answers = dict(key.scope)
    if "log_joint" in answers:
        cases = [answers["simulate"](np.random.default_rng(seed)) for seed in range(6)]
        for name in cases[0][0]:
            answers[f"{name}_given_rest"] = derive(answers["log_joint"], name, cases)
        assert set(key.markers) == {"sweep", *(f"{name}_given_rest" for name in cases[0][0])}
    required = [name for name in key.markers if name != "sweep"]
    assert set(statuses(key.grade(answers, required))) == {"pass"}
    results = key.grade(scope_of(template(key)), [])
    assert {each.summary for each in results} == {"required, but not written yet"}


@pytest.mark.slow
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_keys_simulation_agrees_with_its_joint(path, rng):
    scope = runpy.run_path(str(path))
    with np.errstate(all="ignore"):
        joint = Joint(scope["simulate"], rng, None, scope["log_joint"])
        examination = Examination({}, joint, 1e-4, 2048)
        examination.run(rng)
        result = examination.agreement.result()
    assert result


def test_the_tied_weights_odds_are_those_of_quadrature(rng):
    scope = runpy.run_path(str(KEYS / "tied_weights.py"))
    given = logit_pi, phi, psi, r, q, *precisions = scope["inputs_collapsed_inclusion"](rng)
    sd_s, sd_y, sd_h = np.power(precisions, -0.5)

    def likelihood(s):
        return stats.norm.pdf(r, s * phi, sd_y).prod() * stats.norm.pdf(q, s * psi, sd_h).prod()

    ratio = integrate.quad(
        lambda s: stats.norm.pdf(s, 0, sd_s) * likelihood(s) / likelihood(0), -9, 9
    )
    found = scope["collapsed_inclusion"](*given).log_odds
    assert found == pytest.approx(logit_pi + np.log(ratio[0]), abs=1e-5)


def test_the_change_points_conditional_is_that_of_the_likelihood(rng):
    scope = runpy.run_path(str(KEYS / "change_point.py"))
    data, before, after = scope["inputs_change"](rng)
    rates = np.where(np.arange(len(data)) < np.c_[1 : len(data)], before, after)
    likelihoods = stats.poisson.pmf(data, rates).prod(axis=1)
    found = scope["change"](data, before, after).probabilities
    assert found == pytest.approx(likelihoods / likelihoods.sum())


def test_a_wrong_answer_gets_the_usual_hint():
    source = (KEYS / "tied_weights.py").read_text(encoding="utf-8")
    wrong = scope_of(source.replace("mean**2 / 2", "mean**2"))
    right, result = Key(KEYS / "tied_weights.py").grade(wrong, [])
    assert (right.status, result.status, result.evidence["hint"]) == ("pass", "fail", "a missing ½")


def test_a_wrong_helper_is_named_and_takes_the_blame_alone():
    key = KEYS.parent / "code" / "ex08_solution.py"
    source = key.read_text(encoding="utf-8")
    wrong = scope_of(source.replace("1 / (1 / precision + 1 / lam)", "1 / precision + 1 / lam"))
    helper, seat = Key(key).grade(wrong, ["predictive", "assignment"])
    assert helper.evidence["hint"] == "a variance in place of the precision"
    assert (seat.status, seat.summary) == ("pass", "right once predictive is mended")


def test_a_joint_marks_conditionals_and_a_sweep():
    key = Key(KEYS / "rates.py")
    assert statuses(key.grade(scope_of(RATES), [])) == ["pass"] * 3
    results = key.grade(scope_of(RATES.replace("2 + 12", "12")), [])
    assert statuses(results) == ["fail", "pass", "fail"]
    assert "the shape is 14, and yours is 12" in results[0].summary
    shifted = scope_of(RATES.replace("scale=", ""))
    assert "SciPy takes loc before scale" in key.grade(shifted, ["b_given_rest"])[0].summary
    lazy = scope_of(RATES.replace('    state["b"] =', "    _ ="))
    assert key.grade(lazy, ["sweep"])[0].summary == "it never changed b"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "asks for nothing"),
        ("def inputs_f(rng): return (1,)", "no function f"),
        ("def f(x): return x\ndef inputs_f(rng): return 1", "must return a tuple"),
        ("def f(x): pass\ndef inputs_f(rng): return (1,)", "NaN or None"),
        ("def log_joint(state, data): return 0", "needs simulate"),
        ("1 / 0", "fails: ZeroDivisionError"),
    ],
)
def test_a_faulty_key_is_refused(source, message, tmp_path):
    (tmp_path / "key.py").write_text(source, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        Key(tmp_path / "key.py")


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unpacked(files, folder):
    (folder / "export.zip").write_bytes(zipped(files))
    (folder / "out").mkdir()
    homes = exports.unpack(folder / "export.zip", folder / "out")
    return {
        who: sorted(path.relative_to(home).as_posix() for path in home.rglob("*.*"))
        for who, home in homes.items()
    }


def test_each_layout_gives_one_folder_for_each_student(tmp_path):
    files = {
        "José Núñez_12_assignsubmission_file_/hw.py": "",
        "José Núñez_12_assignsubmission_file_/src/helpers.py": "",
        "José Núñez_13_assignsubmission_file/all.zip": zipped({"a/hw.py": "", "../out.py": ""}),
        "Ada_14_assignsubmission_file_hw.ipynb": "",
        "kimben_LATE_71_900_hw-1.py": "",
        "kimben_71_901_my_helpers.py": "",
        "__MACOSX/._x": "",
    }
    assert unpacked(files, tmp_path) == {
        "Ada_14": ["hw.ipynb"],
        "José Núñez_12": ["hw.py", "src/helpers.py"],
        "José Núñez_13": ["a/hw.py"],
        "kimben_71": ["hw.py", "my_helpers.py"],
    }


def test_an_export_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MOST_BYTES", 500)
    with pytest.raises(ValueError, match="unpacks to over"):
        unpacked({"a/big.py": "#" * 501}, tmp_path)


@pytest.mark.slow
def test_from_the_export_to_the_reports(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    key = "--key", str(KEYS / "rates.py")
    assert main(["check", "starter.py", "--template", *key]) == 0
    starter = Path("starter.py").read_text(encoding="utf-8")
    files = {
        "Ada_1_assignsubmission_file_/answers.py": RATES,
        "Ada_1_assignsubmission_file_/starter.py": starter,
        "Ben_2_assignsubmission_file_/answers.py": RATES.replace(
            "3 + data, scale", "data + 4, scale"
        ),
        "Cai_3_assignsubmission_file_/essay.pdf": "",
    }
    Path("export.zip").write_bytes(zipped(files))
    capsys.readouterr()
    command = ["check", "export.zip", *key, "--gradebook", "marks.csv", "--feedback", "back"]
    assert main([*command, "--json"]) == 1
    assert len(json.loads(capsys.readouterr().out)["submissions"]) == 3
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        marks = {row[0]: "".join(row[2:]) for row in list(csv.reader(file))[1:]}
    assert marks == {"Ada_1": "111", "Ben_2": "101", "Cai_3": "000"}
    report = Path("back/Ben_2.txt").read_text(encoding="utf-8")
    assert report.startswith("Ben_2: 2 of 3")
    assert "the shape is" in report
    assert main(command) == 2  # The reports are not overwritten.

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import loadmat, savemat
from scipy.special import log_softmax

from bayesdict import isvm
from bayesdict.cli import main
from bayesdict.core import Gamma, InverseGamma
from bayesdict.core.swapping import private_copy
from bayesdict.verify.catalogue import MODEL_OF
from bayesdict.verify.vectors import grade_results

EXAMPLE = Path(__file__).parents[2] / "docs" / "verify" / "jbdc_sweep.m"
SWEEPS = "jbdc_printed_sweep", "jbdc_collapsed_sweep", "isvm_sweep", "isvm_three_class_sweep"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    assert main(["vectors", str(folder)]) == 0
    return folder


@pytest.fixture
def answers(folder):
    functions = json.loads((folder / "vectors.json").read_text())["functions"]
    return {name: [case["expected"] for case in each["cases"]] for name, each in functions.items()}


def test_the_mat_file_agrees_with_the_json_for_every_function(folder, tmp_path):
    functions = loadmat(folder / "vectors.mat", simplify_cells=True)["functions"]
    cells = {
        name: np.fromiter((case["expected"] for case in each["cases"]), dtype=object)
        for name, each in functions.items()
    }
    savemat(tmp_path / "results.mat", cells)
    passed = {r.name for r in grade_results(folder, tmp_path / "results.mat") if r.status == "pass"}
    assert passed == {*MODEL_OF, *SWEEPS}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda cases: cases[1].update(rate=cases[1]["rate"] * 1.0001), "case 2: wrong rate"),
        (lambda cases: cases[0].update(rate=[1, 2]), "rate has the shape (2,)"),
        (lambda cases: cases[0].update(rate="x"), "not an array of numbers"),
        (lambda cases: cases[0].pop("shape"), "shape is missing"),
        (lambda cases: cases.pop(), "results for"),
    ],
)
def test_a_wrong_result_is_named(spoil, message, folder, answers, tmp_path, capsys):
    spoil(answers["data_precision"])
    (tmp_path / "results.json").write_text(json.dumps(answers))
    assert main(["vectors", str(folder), "--grade", str(tmp_path / "results.json")]) == 1
    printed = capsys.readouterr().out
    assert message in printed
    assert " 1 wrong" in printed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_results_saved_on_windows_are_read(encoding, folder, answers, tmp_path):
    (tmp_path / "results.json").write_text(json.dumps(answers), encoding=encoding)
    assert all(grade_results(folder, tmp_path / "results.json"))


@pytest.mark.parametrize("content", [b"", b"[1]", b"{}", b"MATLAB 5.0", b"# Created by Octave"])
def test_an_unreadable_results_file_is_a_clear_error(content, folder, tmp_path, capsys):
    (tmp_path / "results").write_bytes(content)
    assert main(["vectors", str(folder), "--grade", str(tmp_path / "results")]) == 2
    assert str(tmp_path / "results") in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
def test_the_octave_example_reproduces_a_whole_sweep(folder):
    subprocess.run(["octave-cli", "--no-init-file", str(EXAMPLE)], cwd=folder, check=True)
    results = grade_results(folder, folder / "results.mat")
    assert {each.name: each.status for each in results} == {
        "dictionary_atom": "pass",
        "jbdc_printed_sweep": "pass",
    }


@pytest.mark.parametrize(("change", "status"), [(log_softmax, "pass"), (np.flip, "fail")])
def test_weights_may_be_normalised(change, status, folder, answers, tmp_path):
    cases = [{"log_weights": change(x["log_weights"]).tolist()} for x in answers["assignment"]]
    (tmp_path / "results.json").write_text(json.dumps({"assignment": cases}))
    assert grade_results(folder, tmp_path / "results.json")[0].status == status


def replayed(state, data, prior, noise):
    """A sweep that has nothing but a case's inputs, and the compiled conditionals."""
    queues, module = (
        {name: iter(each) for name, each in noise.items()},
        private_copy(isvm.reference),
    )

    def take(name, shape):
        return np.reshape([next(queues[name]) for _ in np.ndindex(shape)], shape)[()]

    def forced(name):
        def conditional(*arguments):
            law = getattr(isvm.conditionals, name)(*arguments)
            seen[name].append(law.probabilities if name == "assignment" else law[0])
            return SimpleNamespace(draw=lambda _: take(name, np.shape(getattr(law, "mean", 0))))

        return conditional

    seen = {name: [] for name in noise}
    vars(module).update({name: forced(name) for name in noise if name != "normals"})
    stream = SimpleNamespace(standard_normal=lambda size: take("normals", size))
    state = isvm.State(*(np.array(each)[()] for each in state.values()))
    priors = {"alpha": Gamma(**prior["alpha"]), "variance": InverseGamma(**prior["variance"])}
    family = isvm.families.Gaussian(prior["family"]["A"], prior["family"]["B"])
    prior = isvm.Prior(**prior | priors | {"family": family})
    data = isvm.Data(data["X"], data["labels"], data["U"])
    module.sweep(state, data, prior, SimpleNamespace(stream=lambda _: stream))
    assert not any(list(each) for each in queues.values())
    return state, seen


@pytest.mark.parametrize("name", SWEEPS[2:])
def test_the_inputs_of_a_mixtures_sweep_settle_its_outputs(name, folder):
    for case in json.loads((folder / "vectors.json").read_text())["functions"][name]["cases"]:
        (state, seen), expected = replayed(**case["inputs"]), case["expected"]
        assert state.z.tolist() == expected["z"]
        assert_allclose(state.eta, expected["eta"])
        assert_allclose(np.hstack(seen["assignment"]), expected["assignment_probabilities"])
        assert_allclose(np.hstack(seen["cluster_classifier"]), expected["cluster_classifier_mean"])

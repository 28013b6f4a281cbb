"""Model files: the round trip, the files of earlier releases, and bad files."""

import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib import format as npy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesdict import JBDCClassifier, load, save
from bayesdict.modelfile import FORMAT
from bayesdict.registry import ESTIMATORS
from tests.problems import blobs
from tests.saved.cases import CASES, answers, training_data

SAVED = Path(__file__).parents[1] / "saved"
SOUND = SAVED / "format-1" / "jbdc.bayesdict"


def short_name(path):
    return f"{path.parent.name}/{path.name}"


@pytest.mark.parametrize("case", CASES)
def test_a_model_comes_back_whole(case, tmp_path):
    X, y = training_data(case)
    model = clone(CASES[case]).fit(X, y)
    save(model, tmp_path / "whole")
    save(model, tmp_path / "compact", resumable=False)
    loaded = load(tmp_path / "whole")
    for copy in loaded, load(tmp_path / "compact"), pickle.loads(pickle.dumps(model)):
        assert type(copy) is type(model)
        assert vars(copy).keys() == vars(model).keys()
        assert copy.plan_ == model.plan_
        assert_array_equal(answers(copy, X), answers(model, X))
    save(load(tmp_path / "whole"), tmp_path / "again")
    assert_array_equal(answers(load(tmp_path / "again"), X), answers(model, X))
    assert_array_equal(answers(clone(loaded).fit(X, y), X), answers(model, X))


def test_every_estimator_has_a_case_and_a_file_of_this_format():
    assert {type(model).__name__ for model in CASES.values()} == set(ESTIMATORS)
    files = (SAVED / f"format-{FORMAT}").glob("*.bayesdict")
    assert {type(load(path)).__name__ for path in files} == set(ESTIMATORS)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.bayesdict")), ids=short_name)
def test_the_files_of_every_format_still_answer_and_go_on(path):
    model, (X, y) = load(path), training_data(path.stem)
    expected = np.loadtxt(path.with_suffix(".csv"), delimiter=",")
    assert_allclose(answers(model, X), expected, atol=1e-6)
    if hasattr(model, "trace_"):
        before = model.trace_["log_joint"]
        after = model.set_params(warm_start=True, n_sweeps=2).fit(X, y).trace_["log_joint"]
        assert_array_equal(after[:, :-2], before)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.checkpoint")), ids=short_name)
def test_the_checkpoints_of_every_format_go_on(path, tmp_path):
    X, y = training_data(path.stem)
    before = [chain.trace["log_joint"] for chain in load(path)._chains]
    model = clone(CASES[path.stem]).set_params(n_sweeps=7, checkpoint=shutil.copy(path, tmp_path))
    after = model.fit(X, y).trace_["log_joint"]
    assert set(model.plan_.reasons.values()) == set(load(path).plan_.reasons.values())
    assert_array_equal(after[:, :-3], before)
    assert np.isfinite(after).all()


def test_a_checkpoint_from_the_middle_of_a_warm_up_goes_on(tmp_path):
    path = shutil.copy(SAVED / "format-2" / "gibbs-isvm.warm-up", tmp_path)
    assert [chain.passes_left for chain in load(path)._chains] == [14, 14]
    model = clone(CASES["gibbs-isvm"]).set_params(checkpoint=path)
    model.fit(*training_data("gibbs-isvm"))
    assert [chain.passes_left for chain in model._chains] == [0, 0]
    assert model.trace_["log_joint"].shape == (2, 5)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.compact")), ids=short_name)
def test_a_compact_file_answers_and_keeps_the_users_own_attribute(path, tmp_path):
    save(load(path), tmp_path / "again")
    model, expected = load(tmp_path / "again"), np.loadtxt(path.with_suffix(".csv"), delimiter=",")
    assert_allclose(answers(model, training_data(path.stem)[0]), expected, atol=1e-6)
    assert model.author == "Ada"


@pytest.mark.parametrize("case", CASES)
def test_a_file_names_nothing_private(case, tmp_path):
    save(load(min(SAVED.glob(f"*/{case}.bayesdict"))), tmp_path / "model")
    assert '"_' not in zipfile.ZipFile(tmp_path / "model").read("model.json").decode()


def test_the_settings_of_scikit_learns_machinery_do_not_hinder_a_save(tmp_path):
    (X, y), path = blobs(), tmp_path / "model"
    with config_context(enable_metadata_routing=True):
        model = JBDCClassifier(n_sweeps=2, checkpoint=path).set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler(), model.set_output(transform="pandas")).fit(X, y)
    rows = pipeline[0].transform(X)
    pd.testing.assert_frame_equal(load(path).transform(rows), model.transform(rows))


def test_a_model_that_would_not_load_is_not_saved(tmp_path):
    model = load(SOUND)
    model.components_ = model.components_[:, 1:]
    with pytest.raises(ValueError, match=r"altered.*components_ must have the shape \[A L\]"):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "labels",
    [["é", "b", "=1"], [True, False, True], [0.0, 1.0, 2.0], np.array([1, "a", 2], object)],
)
def test_labels_and_column_names_keep_their_types(labels, tmp_path):
    X, y = blobs()
    table = pd.DataFrame(X, columns=list("abcß"))
    model = JBDCClassifier(n_sweeps=2, random_state=0).fit(table, np.asarray(labels)[y])
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.predict(table), model.predict(table), strict=True)
    assert_array_equal(loaded.feature_names_in_, model.feature_names_in_, strict=True)


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState])
def test_an_unfitted_model_keeps_its_generator(kind, tmp_path):
    save(JBDCClassifier(random_state=kind(3)), tmp_path / "model")
    assert load(tmp_path / "model").random_state.random() == kind(3).random()


def test_small_arrays_share_members_and_every_array_comes_back_as_it_was(tmp_path, rng):
    model = JBDCClassifier()
    large, small = rng.normal(size=(100, 100)), rng.normal(size=(3, 4))
    odd = [small.T, small[::2], small[:0], np.array(2.5), small > 0, np.array(["é", "abc"])]
    model.arrays = [large, small, small, *odd, *rng.normal(size=(500, 2))]
    save(model, tmp_path / "model")
    assert len(zipfile.ZipFile(tmp_path / "model").namelist()) == 7
    loaded = load(tmp_path / "model").arrays
    assert loaded[1] is loaded[2]
    for back, array in zip(loaded, model.arrays, strict=True):
        assert_array_equal(back, array, strict=True)
        assert back.flags.writeable


def test_a_compact_file_is_smaller_and_says_that_it_cannot_go_on(tmp_path):
    save(load(SOUND), tmp_path / "compact", resumable=False)
    assert (tmp_path / "compact").stat().st_size < SOUND.stat().st_size
    with pytest.raises(ValueError, match="saved without its chains"):
        load(tmp_path / "compact").set_params(warm_start=True).fit(*training_data("jbdc"))


def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    model, path = load(SOUND), tmp_path / "model"
    path.write_text("the old file")

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(npy, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(model, path)
    with pytest.raises(ValueError, match="own estimators; got Pipeline"):
        save(make_pipeline(model), path)
    with pytest.raises(ValueError, match="cannot hold"):
        save(JBDCClassifier(prior=object()), path)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        save(model, tmp_path / "absent" / "model")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "the old file"


def altered(path, index=lambda index: None, members=None, sound=SOUND):
    with zipfile.ZipFile(sound) as source, zipfile.ZipFile(path, "w") as target:
        contents = {name: source.read(name) for name in source.namelist()}
        record = json.loads(contents["model.json"])
        index(record)
        contents |= {"model.json": json.dumps(record)} | (members or {})
        for name, content in contents.items():
            target.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(format=99), "has format 99.*newer bayesdict"),
        (lambda index: index.update(content="other"), "not a bayesdict model"),
        (lambda index: index.update(model=[1]), "holds no estimator"),
        (lambda index: index["model"].update(type="os.system"), "unknown type, 'os.system'"),
        (lambda index: index["model"]["fields"].update(predict=1), "would hide a method"),
        (lambda index: index["model"]["fields"].pop("n_sweeps"), "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(change, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(altered(tmp_path / "model", change))


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=[1])
    (tmp_path / "pickle").write_bytes(pickle.dumps(JBDCClassifier()))
    (tmp_path / "empty").touch()
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a bayesdict model file"):
            load(path)


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_neither_unpickles_nor_believes_a_vast_header(tmp_path):
    pickled, vast = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([Toucher(tmp_path / "touched")]))
    npy.write_array_header_1_0(vast, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    for array in pickled, vast:
        with pytest.raises(ValueError, match="damaged"):
            load(altered(tmp_path / "model", members={"0.npy": array.getvalue()}))
    assert not (tmp_path / "touched").exists()


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_damage_anywhere_is_refused_or_harmless(tmp_path_factory, place, flip):
    path, content = tmp_path_factory.mktemp("damage") / "model", bytearray(SOUND.read_bytes())
    X, place = training_data("jbdc")[0], int(place * len(content))
    path.write_bytes(content[:place])
    with pytest.raises(ValueError, match=r"cut short|not a bayesdict model"):
        load(path)
    content[place] ^= flip
    path.write_bytes(content)
    try:
        model = load(path)
    except (ValueError, MemoryError):
        return
    assert_array_equal(answers(model, X), answers(load(SOUND), X))


def test_a_format_1_file_with_odd_contents_opens_whole_and_goes_on(tmp_path):
    X, y = training_data("jbdc")
    save(load(SAVED / "format-1" / "odd.notes"), tmp_path / "again")
    model = load(tmp_path / "again")
    assert model.tried == {"priors": [model.prior_]}
    assert model.control.score(X, y) == 1
    nullable = pd.Series(np.arange(24) % 3, dtype="Int64")
    assert isinstance(model.dict_init, list)
    assert model.set_params(warm_start=True).fit(X, nullable).trace_["log_joint"].shape == (1, 5)

"""A file with any one array or field of the wrong kind is refused, in every format."""

import copy
import io
import json
import zipfile

import numpy as np
import pytest

from bayesdict import load
from bayesdict.modelfile import FORMAT, MIGRATIONS
from bayesdict.modelfile.archive import fetcher
from bayesdict.modelfile.values import decode
from bayesdict.registry import estimator_class
from tests.modelfile.test_saving import SAVED, altered, short_name

DAMAGE = {
    "a row less": lambda x: x[:-1],
    "a row more": lambda x: np.concatenate([x, x[:1]]),
    "a column less": lambda x: x[..., :-1],
    "an axis more": lambda x: x[None],
    "text": lambda x: x.astype(str),
    "single precision": lambda x: x.astype(np.float32) if x.dtype == float else x,
}
# Format 1 does not say how many of these there are. They only serve `diagnose`.
ANY_LENGTH = "first_z"


def contents(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {int(name[:-4]): np.load(io.BytesIO(archive.read(name))) for name in names}
        fetch, numbers = fetcher(dict(arrays).__getitem__), {}
        used = {}

        def unpacked(node):
            """Each piece becomes an array of its own, so that it can be damaged alone."""
            if "array" in node:
                used[node["array"]] = arrays[node["array"]]
            elif "rows" in node and len(node) == 1:
                used[node["rows"]] = arrays[node["rows"]]
            elif "piece" in node:
                number = numbers.setdefault(str(node), len(arrays) + len(numbers))
                array = used[number] = fetch(*node["piece"])
                return {"array": number, "dtype": array.dtype.name, "shape": list(array.shape)}
            return node

        return json.loads(archive.read("model.json"), object_hook=unpacked), used


def rebuild(index, arrays):
    """``load`` without the zip file, which would take most of the time."""
    tree = decode(index["model"], arrays.__getitem__)
    for number in range(index["format"], FORMAT):
        tree = MIGRATIONS[number](tree)
    kind = estimator_class(tree.type)
    return kind._schema.build(kind, tree)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.bayesdict")), ids=short_name)
def test_every_array_of_the_wrong_shape_or_type_is_refused(path):
    index, arrays = contents(path)
    rebuild(index, arrays)
    chains = index["model"]["fields"].get("_chains", [])
    free = {each["fields"][ANY_LENGTH]["array"] for each in chains if ANY_LENGTH in each["fields"]}
    accepted = []
    for number, array in arrays.items():
        for name, damage in DAMAGE.items():
            wrong = damage(array)
            if (wrong.shape, wrong.dtype) == (array.shape, array.dtype):
                continue
            try:
                rebuild(index, arrays | {number: wrong})
            except (ValueError, TypeError):
                continue
            if not (number in free and wrong.ndim == 1 and wrong.dtype == array.dtype):
                accepted.append((number, name))
    assert not accepted


def change(index, path, value):
    node = index["model"]
    *steps, last = path.split("/")
    for step in steps:
        node = node[int(step)] if step.isdigit() else node["fields"][step]
    if value is ...:
        del node["fields"][last]
    else:
        node["fields"][last] = copy.deepcopy(value(node["fields"]) if callable(value) else value)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("planned/n_features_in_", 5, r"mean_ must have the shape \[L\] with L = 5, not \(4,\)"),
        ("plan/n_atoms", "8", "model/plan/n_atoms must be a whole number"),
        ("plan/scaler", ..., "model/plan must have the field 'scaler'"),
        ("plan/extra", 1, "model/plan must not have the field 'extra'"),
        ("predictor", None, "must have predictor with its results"),
        ("predictor/draws", [], "draws must be a list with items"),
        ("predictor/rule/calibration/temperature", {"float": "nan"}, "must be a positive number"),
        ("chains/0/state/phi", lambda state: state["psi"], r"phi must have the shape \[K L\]"),
        ("chains/0/noise/sweep", 9, "chains/0 must have a trace of every sweep"),
        ("chains/0/data/labels", lambda data: data["Y"], "must be an array of the kind int"),
    ],
)
def test_a_refusal_names_the_place(place, value, message, tmp_path):
    sound = SAVED / "format-2" / "jbdc.bayesdict"
    path = altered(tmp_path / "model", lambda index: change(index, place, value), sound=sound)
    with pytest.raises(ValueError, match=f"damaged: .*{message}"):
        load(path)


@pytest.mark.parametrize(
    ("piece", "message"),
    [
        (lambda number, start, K, L: [number, start, K, L + 1], "phi must have the shape"),
        (lambda number, start, K, L: [number, 10**6, K, L], "has no piece"),
        (lambda number, start, K, L: [number, -K * L - 1, K, L], "has no piece"),
        (lambda number, start, K, L: [number, start, -1, L], "has no piece"),
    ],
)
def test_a_piece_must_fit_its_member_and_its_place(piece, message, tmp_path):
    def damage(index):
        change(index, "chains/0/state/phi", lambda state: {"piece": piece(*state["phi"]["piece"])})

    with pytest.raises(ValueError, match=f"damaged: .*{message}"):
        load(altered(tmp_path / "model", damage, sound=SAVED / "format-4" / "jbdc.bayesdict"))


@pytest.mark.parametrize("folder", ["format-1", "format-2", "format-3", "format-4"])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "be finite"), (3, "lie from 0 to 2")])
def test_values_are_checked_too(folder, value, message):
    index, arrays = contents(SAVED / folder / "jbdc.bayesdict")
    fields = index["model"]["fields"]
    data = fields.get("chains", fields.get("_chains"))[0]["fields"]["data"]["fields"]
    arrays[data["labels" if value == 3 else "Y"]["array"]][0] = value
    with pytest.raises(ValueError, match=message):
        rebuild(index, arrays)

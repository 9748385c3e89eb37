"""`load` refuses what it cannot trust, and says why."""

import contextlib
import gzip
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from support.models import NEW, X, model

import eigencut
from eigencut import InputError, load

OLD = Path(__file__).parents[1] / "stored" / "0.1.0"


def saved(name, folder):
    model(name)[0].save(folder / "model")
    return (folder / "model").read_bytes()


def edited(name, folder, member=None, change=None, *, write=np.savez, **entries):
    """A saved model with one array changed, or some entries of its JSON."""
    arrays = dict(np.load(io.BytesIO(saved(name, folder))))
    state = json.loads(arrays["model"].tobytes()) | entries
    arrays["model"] = np.frombuffer(json.dumps(state).encode(), np.uint8)
    if member:
        arrays[member] = change(arrays[member])
    write(stream := io.BytesIO(), **{key: array for key, array in arrays.items() if array is not None})
    return io.BytesIO(stream.getvalue())


def with_entry(at, value):
    return lambda array: np.where(np.arange(array.size).reshape(array.shape) == at, value, array)


@pytest.mark.parametrize(
    ("name", "member", "change", "cause"),
    [
        ("default", "labels", with_entry(0, -1), "labels must lie"),
        ("default", "labels", lambda labels: labels[1:], "labels"),
        ("default", "labels", lambda labels: labels + 0.5, "labels must be an array of integers"),
        ("default", "labels", lambda labels: labels.astype(object), "allow_pickle"),
        ("default", "labels", lambda _: None, "lacks 'labels'"),
        ("default", "graph.weights.indices", with_entry(0, 10**6), "indices"),
        ("default", "graph.weights.indices", with_entry(0, -1), "indices"),
        ("default", "graph.weights.indptr", lambda starts: with_entry(1, 10**6)(0 * starts), "in order"),
        ("default", "graph.weights.data", with_entry(0, 77), "not symmetric"),
        ("default", "graph.weights.data", np.negative, "negative"),
        ("default", "spectrum.vectors", lambda vectors: vectors[1:], "vectors has shape"),
        ("default", "placement.points", with_entry(4, np.nan), "NaN"),
        ("default", "placement.points", lambda points: points[1:], "vertices has shape"),
        ("default", "placement.vertices", with_entry(0, 24), "vertices must lie"),
        ("sparse", "placement.points.indices", with_entry(0, 63), "indices"),
        ("clustering", "placement.points", lambda points: points[:, 1:], "n_features_in_"),
        ("clustering-precomputed", "attributes.labels_", with_entry(0, 10**9), "labels_ must lie"),
        ("clustering-precomputed", "placement.vertices", with_entry(0, -5), "vertices must lie"),
    ],
)
def test_arrays_that_do_not_fit_are_named(name, member, change, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load(edited(name, tmp_path, member, change))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"version": 3, "k": {"$future": []}}, "version 3.*upgrade"),
        ({"format": "other"}, "not a saved eigencut model"),
        ({"kind": "Graph"}, "kind='Graph' is not known"),
        ({"k": 25}, "damaged: k=25"),
        ({"k": {"$print": ["text"]}}, "'print' is not known"),
        ({"k": {"$RandomState": [[0] * 624, 10**6, 0, 0]}}, "no position"),
        ({"fragments": [[24]]}, "fragments must lie"),
    ],
)
def test_json_that_does_not_fit_is_named(entries, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load(edited("default", tmp_path, **entries))


def test_a_pickle_of_a_newer_version_is_refused():
    restore, (state,) = model("default")[0].__reduce__()
    with pytest.raises(InputError, match=r"version 3.*upgrade"):
        restore(state | {"version": 3})


def test_size_is_limited_by_what_the_file_holds(tmp_path):
    assert load(edited("default", tmp_path, write=np.savez_compressed)).k == 3
    with pytest.raises(InputError, match="limit is 100 times"):
        load(edited("default", tmp_path, "labels", lambda _: np.zeros(10**6), write=np.savez_compressed))
    header, stream = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("model.npy", header.getvalue())
    with pytest.raises(InputError, match="declares an array"):
        load(io.BytesIO(stream.getvalue()))
    with pytest.raises(InputError, match="LONG_BINPUT"):
        load(io.BytesIO(pickle.NONE + pickle.LONG_BINPUT + (10**6).to_bytes(4, "little") + pickle.STOP))


def test_other_files_are_told_apart(tmp_path):
    sparse.save_npz(matrix := io.BytesIO(), sparse.eye_array(2))
    for content, cause in [
        (b"", "empty"),
        (b"x,y\n1,2\n", "neither a saved model nor a whole pickle"),
        (matrix.getvalue(), "not a saved eigencut model"),
        (pickle.dumps({"labels": X}), "holds no result"),
        (pickle.dumps(eigencut.cluster(eigencut.knn_graph(X), 3)), "only results of cluster_points"),
        (gzip.compress(saved("default", tmp_path)), "unpack it first"),
        (saved("default", tmp_path)[:-100], "damaged"),
        ((OLD / "points.pickle").read_bytes()[:-100], "nor a whole pickle"),
    ]:
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(InputError, match=f"file: .*{cause}"):
            load(tmp_path / "file")
    with pytest.raises(InputError, match="No such file"):
        load(tmp_path / "absent")
    with pytest.raises(InputError, match="trusted must be a list"):
        load(OLD / "points.pickle", trusted=True)


CALLS = []


def record_call():
    CALLS.append("called")


class Reduced:
    """Pickled as a given call."""

    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ((record_call, ()), "record_call, which is not allowed"),
        ((np.load, ("absent",)), "numpy.load, which is not allowed"),
        ((getattr, (np.ndarray, "tofile")), "getattr, which is not allowed"),
        ((eigencut.load, ("absent",)), "only results of cluster_points"),
    ],
)
def test_a_pickle_calls_nothing(recipe, cause, protocol):
    with pytest.raises(InputError, match=cause):
        load(io.BytesIO(pickle.dumps([model("default")[0], Reduced(*recipe)], protocol)))
    assert not CALLS


def test_the_arrays_of_a_pickle_are_checked_too():
    broken = pickle.loads(pickle.dumps(model("default")[0]))
    broken.graph.weights.indices[0] = 10**6
    with pytest.raises(InputError, match=r"damaged.*indices"):
        load(io.BytesIO(pickle.dumps(broken)))


def test_a_changed_byte_of_a_saved_model_is_refused_or_harmless(tmp_path):
    data, random = saved("default", tmp_path), np.random.default_rng(0)
    expected = model("default")[0].transform(NEW)
    for at in random.integers(len(data), size=200):
        with contextlib.suppress(InputError):
            loaded = load(io.BytesIO(data[:at] + bytes([data[at] ^ 0x11]) + data[at + 1 :]))
            assert np.array_equal(loaded.transform(NEW), expected)

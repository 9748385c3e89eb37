"""Models come back whole from files and pickles, of this release and of earlier ones."""

import copy
import dataclasses
import functools
import io
import json
import pickle
import pickletools
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from support.models import NAMES, NEW, X, model, observed

import eigencut
from eigencut import InputError, load
from eigencut.sklearn import SpectralClustering, SpectralEmbedding

STORED = Path(__file__).parents[1] / "stored"
OLD = STORED / "0.1.0"
EXPECTED = json.loads((OLD / "expected.json").read_text())
VARIANTS = zipfile.Path(OLD / "variants.zip")


def assert_as_recorded(loaded, name):
    """Stored values are the same exactly, and computed ones up to rounding."""
    recorded = json.loads((VARIANTS / f"{name}.json").read_text())
    seen = json.loads(json.dumps(observed(loaded, model(name)[1])))
    for computed in ("coordinates", "transform"):
        if "values" in recorded.get(computed, ()):
            assert_allclose(seen[computed].pop("values"), recorded[computed].pop("values"), 1e-6, 1e-12)
    assert _subset(seen, recorded) == recorded


def _subset(seen, recorded):
    """Later releases may add attributes."""
    return (
        {key: _subset(seen[key], recorded[key]) for key in recorded} if isinstance(recorded, dict) else seen
    )


@pytest.mark.parametrize("name", [name for name in NAMES if "unfitted" not in name])
def test_a_saved_model_gives_the_same_bits(name, tmp_path):
    fitted, new = model(name)
    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(fitted)
    assert observed(loaded, new) == observed(fitted, new)


@pytest.mark.parametrize("name", NAMES)
def test_pickles_and_copies_give_the_same_bits(name):
    fitted, new = model(name)
    expected, data = observed(fitted, new), pickle.dumps(fitted)
    for twin in (pickle.loads(data), load(io.BytesIO(data)), copy.copy(fitted), copy.deepcopy(fitted)):
        assert type(twin) is type(fitted)
        assert observed(twin, new) == expected


@pytest.mark.parametrize("name", NAMES)
def test_a_pickle_names_nothing_of_ours_but_restore(name):
    data = pickle.dumps(model(name)[0], protocol=2)
    names = {argument for opcode, argument, _ in pickletools.genops(data) if opcode.name == "GLOBAL"}
    assert {name for name in names if name.startswith("eigencut")} == {"eigencut restore"}


def test_every_field_of_a_result_is_stored(tmp_path):
    """A field that has a default, and that the state leaves out, would be lost without an error."""
    result = eigencut.cluster_points(np.random.default_rng(0).normal(size=(40, 2)))
    result.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.spectrum.graph is loaded.graph
    for first, second in ((result, loaded), (result.spectrum, loaded.spectrum)):
        others = {"graph", "_pairs", "extension", "_found"}  # a report finds the last again from the graph
        for name in {field.name for field in dataclasses.fields(first)} - others:
            np.testing.assert_equal(getattr(second, name), getattr(first, name), err_msg=name)


def test_graphs_and_other_results_pickle_and_copy():
    graph = eigencut.knn_graph(X)
    for thing, attribute in (
        (graph, "degrees"),
        (eigencut.spectrum(graph, 4), "vectors"),
        (eigencut.cluster(graph, 3), "labels"),
    ):
        for twin in (pickle.loads(pickle.dumps(thing)), copy.copy(thing), copy.deepcopy(thing)):
            assert type(twin) is type(thing)
            assert_array_equal(getattr(twin, attribute), getattr(thing, attribute))


def test_numpy_and_json_alone_read_the_file(tmp_path):
    result, _ = model("default")
    result.save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz", allow_pickle=False) as archive:
        state = json.loads(archive["model"].tobytes())
        assert (state["format"], state["version"], state["k"]) == ("eigencut", 2, 3)
        assert_array_equal(archive["labels"], result.labels)
        assert_array_equal(archive["placement.points"], X)
        assert_array_equal(archive["graph.weights.data"], result.graph.weights.data)


def test_saving_writes_just_the_path_given_and_always_the_same_bytes(tmp_path):
    model("default")[0].save(str(tmp_path / "first.model"))
    load(tmp_path / "first.model").save(tmp_path / "second")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first.model", "second"]
    assert (tmp_path / "first.model").read_bytes() == (tmp_path / "second").read_bytes()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_text("before")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        model("default")[0].save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def closeness(a, b):
    return np.exp(-np.abs(a - b).sum())


class Tag:
    """A name of a user's own type."""

    def __init__(self, number):
        self.number = number


class OwnKernel(SpectralClustering):
    def __init__(self, width=1.0):
        super().__init__(3, affinity=self.kernel)
        self.width = width

    def kernel(self, a, b):
        return closeness(a / self.width, b / self.width)


class Renamed(SpectralClustering):
    pass


@pytest.mark.parametrize(
    ("estimator", "cause", "trusted"),
    [
        (SpectralClustering(3, affinity=closeness), "affinity", [closeness]),
        (
            SpectralEmbedding(affinity=functools.partial(rbf_kernel, gamma=0.1)),
            "affinity",
            [functools.partial, rbf_kernel],
        ),
        (Renamed(3), "subclass Renamed", [Renamed]),
    ],
)
def test_code_cannot_be_saved_but_can_be_pickled(estimator, cause, trusted, tmp_path):
    data = pickle.dumps(estimator.fit(X))
    with pytest.raises(InputError, match=f"{cause}.*use pickle"):
        estimator.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="trusted="):
        load(io.BytesIO(data))
    for twin in (pickle.loads(data), load(io.BytesIO(data), trusted=trusted)):
        assert type(twin) is type(estimator)
        assert_array_equal(twin.transform(NEW), estimator.transform(NEW))
        assert_array_equal(twin.fit(X).embedding_, estimator.embedding_)


def test_a_subclass_may_refer_to_itself():
    twin = copy.deepcopy(OwnKernel(2.0).fit(X))
    assert twin.affinity.__self__ is twin
    assert twin.width == 2.0
    assert_array_equal(twin.predict(X), twin.labels_)


def test_names_of_a_users_own_type_cannot_be_saved_but_can_be_pickled(tmp_path):
    result = eigencut.cluster_points(pd.DataFrame(X, map(Tag, range(len(X)))), 3)
    with pytest.raises(InputError, match=r"graph\.names\.0.*use pickle"):
        result.save(tmp_path / "model")
    data = pickle.dumps(result)
    for twin in (pickle.loads(data), load(io.BytesIO(data), trusted=[Tag])):
        assert [name.number for name in twin.graph.names] == list(range(len(X)))


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    result, _ = model("default")
    with pytest.raises(InputError, match=r"altered.*labels"):
        dataclasses.replace(result, labels=result.labels - 1).save(tmp_path / "model")
    with pytest.raises(NotFittedError):
        SpectralClustering().save(tmp_path / "model")
    with pytest.raises(InputError, match="name of a file"):
        result.save(None)
    with pytest.raises(InputError, match="No such file"):
        result.save(tmp_path / "absent" / "model")


def test_models_inside_other_objects_are_loaded():
    pipeline = make_pipeline(StandardScaler(), SpectralClustering(3)).fit(X)
    data = pickle.dumps({"pipeline": pipeline, "results": [model("default")[0]]})
    loaded = load(io.BytesIO(data), trusted=[Pipeline, StandardScaler])
    assert_array_equal(loaded["pipeline"].predict(NEW), pipeline.predict(NEW))
    assert loaded["results"][0].k == 3


@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {"new"}))
def test_pickles_of_the_first_release_give_their_values(name, tmp_path):
    expected, migrated = EXPECTED[name], load(OLD / f"{name}.pickle")
    migrated.save(tmp_path / "model.npz")
    new = np.array(EXPECTED["new"])
    for loaded in (migrated, load(tmp_path / "model.npz")):
        assert_allclose(loaded.transform(new), expected["transform"], atol=1e-12)
        if "predict" in expected:
            assert loaded.predict(new).tolist() == expected["predict"]
            assert (loaded.labels_ if "estimator" in name else loaded.labels).tolist() == expected["labels"]
        if "objective" in expected:
            assert loaded.objective == expected["objective"]


@pytest.mark.parametrize("name", [path.stem for path in VARIANTS.iterdir() if path.suffix == ".pickle"])
def test_every_kind_of_pickle_of_the_first_release_opens_whole(name):
    assert_as_recorded(load(io.BytesIO((VARIANTS / f"{name}.pickle").read_bytes())), name)


@pytest.mark.parametrize("path", sorted((STORED / "format-1").iterdir()), ids=lambda path: path.name)
def test_version_1_of_the_format_opens_whole(path):
    assert_as_recorded(load(path), path.stem)
    if path.suffix == ".pickle":
        assert_as_recorded(pickle.loads(path.read_bytes()), path.stem)


def test_version_2_of_the_format_opens_whole():
    result = load(STORED / "format-2" / "standardized.npz")
    with np.load(STORED / "format-2" / "standardized-values.npz") as expected:
        assert result.evidence == "clear"
        assert_array_equal(result.labels, expected["labels"])
        assert_array_equal(result.confidence, expected["confidence"])
        assert_array_equal(result.predict(expected["new"]), expected["predicted"])
        np.testing.assert_allclose(result.transform(expected["new"]), expected["transformed"], atol=1e-12)


def test_a_result_of_version_1_gains_its_evidence():
    result = load(OLD / "points.pickle")
    assert result.evidence in ("clear", "weak") and result.confidence.shape == result.outliers.shape
    assert result.confidence.mean() > 0.9


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "npy", "part"])
def test_label_files_of_the_first_release_give_their_labels(suffix):
    graph = eigencut.read_graph(Path(__file__).parents[2] / "examples" / "les-miserables.csv")
    written = dict(line.split(",") for line in (OLD / "labels.csv").read_text().splitlines()[1:])
    labels = eigencut.read_labels(OLD / f"labels.{suffix}", graph.names)
    assert labels.tolist() == [int(written[name]) for name in graph.names]

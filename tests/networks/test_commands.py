import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from support.command import EXAMPLE, refusal, run, run_json

import eigencut

COUNTS = np.kron(np.eye(2), np.full((5, 3), 6.0)) + 1
CYCLE = np.kron(np.roll(np.eye(3), 1, axis=1), np.ones((3, 3)))
SIGNS = np.kron([[1, -0.5], [-0.5, 1]], np.full((4, 4), 0.6)) + 0.4 * np.eye(8)


def saved(folder, matrix, kind):
    """The arguments that name a file of the matrix."""
    path, entries = folder / f"matrix.{kind}", sparse.coo_array(matrix)
    if kind == "csv":
        pd.DataFrame({"source": entries.row, "target": entries.col, "weight": entries.data}).to_csv(
            path, index=False
        )
    elif kind == "tsv":
        pd.DataFrame(matrix).add_prefix("v").add_prefix("v", axis=0).to_csv(path, sep="\t")
    else:
        {"npy": np.save, "npz": sparse.save_npz, "mtx": io.mmwrite}[kind](
            path, matrix if kind == "npy" else entries
        )
    return [path, "--points"] if kind == "tsv" and matrix is COUNTS else [path]


@pytest.mark.parametrize("kind", ["csv", "tsv", "npy", "npz", "mtx"])
@pytest.mark.parametrize(
    ("command", "matrix", "labels"),
    [
        ("cluster-bipartite", COUNTS, [0] * 5 + [1] * 5 + [0] * 3 + [1] * 3),
        ("cluster-directed", CYCLE, [0] * 3 + [1] * 3 + [2] * 3),
        ("cluster-signed", SIGNS, [0] * 4 + [1] * 4),
    ],
)
def test_sides_directions_and_signs_survive_each_format(tmp_path, kind, command, matrix, labels):
    answer = run_json(command, *saved(tmp_path, matrix, kind), "-k", max(labels) + 1)
    assert list(answer["labels"].values()) == labels


@pytest.mark.parametrize("kind", ["npz", "mtx"])
def test_a_symmetric_file_has_arcs_both_ways(tmp_path, kind):
    assert run_json("cluster-directed", *saved(tmp_path, CYCLE + CYCLE.T, kind), "-k", 1)["flows"] == [[54]]


def test_commands_agree_with_the_library():
    g = eigencut.read_graph(EXAMPLE)
    assert run_json("layout", EXAMPLE, "--dim", 3)["coordinates"] == eigencut.layout(g, 3).to_dict()
    assert run_json("ordering", EXAMPLE)["labels"] == eigencut.ordering(g).to_dict()
    found = run_json("local-cluster", EXAMPLE, "--seed", "Myriel", "--max-size", 20)
    assert found["labels"] == eigencut.local_cluster(g, "Myriel", max_size=20).to_dict()


@pytest.mark.parametrize(
    "command",
    [
        "layout",
        "ordering",
        "local-cluster --seed Myriel",
        "cluster-bipartite",
        "cluster-directed",
        "cluster-signed",
    ],
)
def test_each_command_writes_a_report(tmp_path, command):
    run(*command.split(), EXAMPLE, "--report", page := tmp_path / "report.html")
    assert "Myriel" in page.read_text()


def test_refusals_point_the_way(tmp_path):
    assert "cluster_bipartite" in refusal("cluster", *saved(tmp_path, COUNTS, "mtx"))
    assert "cluster_signed" in refusal("cluster", *saved(tmp_path, SIGNS, "csv"))
    assert "--merge does not apply" in refusal("cluster-directed", EXAMPLE, "--merge", "max")
    assert "'Nobody' is no vertex" in refusal("local-cluster", EXAMPLE, "--seed", "Nobody")

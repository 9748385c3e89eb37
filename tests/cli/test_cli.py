"""What each command prints and writes."""

import gzip
import json
import re
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support.command import AWKWARD_NAMES, EXAMPLE, refusal, rows_of, run, run_json, write_two_cliques

import eigencut
from eigencut._cluster.cluster import Method

COMMANDS = ("cluster", "bisect", "partition", "embed", "spectrum", "score", "info")


@pytest.fixture(scope="module")
def graph():
    return eigencut.read_graph(EXAMPLE)


@pytest.fixture
def cliques(tmp_path):
    return write_two_cliques(tmp_path / "cliques.csv", list("abcdefgh"))


@pytest.fixture
def blobs(tmp_path):
    """Two groups that differ in `x` and `y`, beside a column of loud noise."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 3)) * (1, 1, 1e6) + np.repeat([[0, 0, 0], [30, 30, 0]], 40, axis=0)
    rows = (f"p{at},{x},{y},{noise}\n" for at, (x, y, noise) in enumerate(values))
    (path := tmp_path / "blobs.csv").write_text("name,x,y,noise\n" + "".join(rows))
    return path


@pytest.fixture
def picture(tmp_path):
    pixels = np.zeros((12, 20), np.uint8)
    pixels[:, 7:] = 200
    Image.fromarray(pixels).save(path := tmp_path / "halves.PNG", "PNG")
    return path


def halves(labels):
    first, second = (set(half) for half in np.split(np.array(list(labels)), 2))
    return len(first) == len(second) == 1 and first != second


def test_cluster_prints_the_library_s_labels_and_a_summary_apart(graph):
    result = run("cluster", EXAMPLE, "-k", 5)
    expected = eigencut.cluster(graph, 5)
    assert rows_of(result.stdout) == [
        ["vertex", "cluster"],
        *([*map(str, r)] for r in expected.to_dict().items()),
    ]
    for fact in ("5 clusters", "77 vertices, 254 edges", "separator: comma", f"{expected.lower_bound:.4g}"):
        assert fact in result.stderr


@pytest.mark.parametrize("method", get_args(Method))
@pytest.mark.parametrize("mode", ["normalized", "ratio"])
def test_cluster_passes_on_each_mode_and_method(graph, mode, method):
    found = run_json("cluster", EXAMPLE, "-k", 4, "--mode", mode, "--method", method, "--threads", 1)
    expected = eigencut.cluster(graph, 4, mode=mode, method=method)
    assert found["labels"] == expected.to_dict()
    assert (found["objective"], found["lower_bound"]) == (expected.objective, expected.lower_bound)


def test_cluster_chooses_k_when_none_is_given(cliques):
    found = run_json("cluster", cliques)
    assert (found["k"], found["sizes"]) == (2, [4, 4])


def test_bisect_finds_the_bridge_and_keeps_constraints(cliques):
    found = run_json("bisect", cliques)
    assert halves(found["labels"].values())
    assert found["lower_bound"] <= found["value"] == pytest.approx(1 / 13)
    assert min(run_json("bisect", EXAMPLE, "--min-size", 35, "--objective", "ratio_cut")["sizes"]) >= 35


def test_partition_writes_the_layout_of_metis_and_score_reads_it(tmp_path):
    (path := tmp_path / "path.graph").write_text("4 3\n2\n1 3\n2 4\n3\n")
    result = run("partition", path, "-k", 2, "-o", parts := tmp_path / "path.graph.part.2")
    assert parts.read_text() in ("0\n0\n1\n1\n", "1\n1\n0\n0\n")
    assert result.stdout == "" and "no names" not in result.stderr
    assert run_json("score", path, parts)["cut"] == 1
    assert "no names" in run("partition", EXAMPLE, "-k", 2, "--to", "part").stderr


def test_embed_and_spectrum_keep_every_digit(graph, tmp_path):
    header, *rows = rows_of(run("embed", EXAMPLE, "-k", 3).stdout)
    assert header == ["vertex", "x1", "x2", "x3"]
    assert_array_equal(np.array(rows)[:, 1:].astype(float), eigencut.embed(graph, 3).coordinates)
    pairs = eigencut.spectrum(graph, 10, mode="ratio")
    _, *rows = rows_of(run("spectrum", EXAMPLE, "--mode", "ratio").stdout)
    assert [float(row[1]) for row in rows] == pairs.values.tolist()
    run("spectrum", EXAMPLE, "--mode", "ratio", "--vectors", "-o", out := tmp_path / "vectors.npy")
    assert_array_equal(np.load(out), pairs.vectors)


def test_spectrum_of_a_tiny_graph_needs_no_k():
    result = run("spectrum", "-", "--json", stdin=gzip.compress(b"1 2\n2 3\n3 1\n"))
    assert_allclose(json.loads(result.stdout)["values"], [0, 1.5, 1.5])


def test_info_and_score_print_their_summary_as_the_result(cliques, tmp_path):
    assert re.search(r"Components +1\n", run("info", cliques).stdout)
    assert run_json("info", EXAMPLE)["total_weight"] == 820
    assert rows_of(run("info", cliques, "--to", "tsv").stdout, "\t")[1] == ["a", "4", "4.0", "0"]
    (labels := tmp_path / "teams.csv").write_text(
        "name;team\n" + "".join(f"{v};={v < 'e'}\n" for v in "hgfedcba")
    )
    assert re.search(r"Ncut +0.1538\n", run("score", cliques, labels).stdout)
    assert rows_of(run("score", cliques, labels, "-o", "-").stdout)[1][:4] == ["'=False", "4", "13.0", "1.0"]


def test_json_has_null_where_a_score_is_undefined(tmp_path):
    (path := tmp_path / "g.graph").write_text("4 1\n2\n1\n\n\n")
    (labels := tmp_path / "g.part").write_text("0\n0\n1\n1\n")
    found = run_json("score", path, labels)
    assert (found["ncut"], found["conductances"]) == (None, [0, None])


def test_a_graph_without_edges_is_not_an_error(tmp_path):
    (path := tmp_path / "empty.graph").write_text("3 0\n\n\n\n")
    found = run_json("cluster", path, "-k", 2, "--report", tmp_path / "report.html")
    assert (found["status"], found["n_isolates"]) == ("no-positive-degree-vertices", 3)


@pytest.mark.parametrize("choice", [("--columns", "x, y"), ("--exclude", "noise"), ("--standardize",)])
def test_points_are_clustered_by_the_chosen_columns(blobs, choice):
    labels = run_json("cluster", blobs, "--points", "-k", 2, *choice)["labels"]
    assert list(labels)[:2] == ["p0", "p1"] and halves(labels.values())


def test_every_command_takes_points(blobs, tmp_path):
    points = (blobs, "--points", "--exclude", "noise", "--neighbors", 5)
    run("bisect", *points, "-o", sides := tmp_path / "sides.csv")
    assert run_json("score", *points, sides)["cut"] == 0
    assert run_json("info", *points)["n_components"] == 2


def test_an_npy_file_holds_points_unless_it_may_be_a_graph(tmp_path):
    np.save(path := tmp_path / "array.npy", np.arange(36.0).reshape(6, 6))
    assert "6 points" in run("info", path).stdout
    np.save(path, 1 - np.eye(6))
    assert "edge weights, distances or points" in refusal("info", path)
    assert "6 points" in run("info", path, "--points").stdout


def test_an_image_is_segmented(picture, tmp_path):
    run("cluster", picture, "-k", 2, "-o", tmp_path / "labels.npy")
    labels = np.load(tmp_path / "labels.npy")
    assert_array_equal(labels == labels[0, 0], np.tile(np.arange(20) < 7, (12, 1)))
    run("cluster", picture, "-k", 2, "-o", tmp_path / "segments.png")
    with Image.open(tmp_path / "segments.png") as drawn:
        assert drawn.size == (20, 12) and drawn.getpixel((0, 0)) != drawn.getpixel((19, 0))


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "npy", "part"])
@pytest.mark.parametrize("raw", [(), ("--raw-names",)])
def test_score_reads_back_what_cluster_wrote_whatever_the_names(tmp_path, ending, raw):
    names = [name for name in AWKWARD_NAMES if not (raw and name == "'=1+1")]
    path = write_two_cliques(tmp_path / "edges.csv", names)
    found = run_json("cluster", path, "-k", 2, "-o", out := tmp_path / f"out.{ending}", *raw)
    assert run_json("score", path, out)["ncut"] == pytest.approx(found["objective"])


def test_no_name_becomes_a_formula_however_a_spreadsheet_splits(tmp_path):
    path = write_two_cliques(tmp_path / "edges.csv", AWKWARD_NAMES)
    table = run("cluster", path, "-k", 2).stdout
    for separator in ",;\t":
        assert not any(cell.startswith(tuple("=+-@")) for row in rows_of(table, separator) for cell in row)
    assert {"NA", "007", "7", "'tis", "'@home", "Zoë 東京"} <= {row[0] for row in rows_of(table)}
    assert [row[0] for row in rows_of(run("cluster", path, "--raw-names").stdout)[1:]] == AWKWARD_NAMES
    assert list(run_json("cluster", path)["labels"]) == AWKWARD_NAMES


def test_negative_integer_names_stay_numbers():
    assert rows_of(run("cluster", "-", "-k", 1, stdin="-1 2\n2 3\n").stdout)[1] == ["-1", "0"]


def test_quiet_leaves_only_the_table(cliques):
    result = run("cluster", cliques, "-q")
    assert result.stderr == "" and len(rows_of(result.stdout)) == 9


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("cluster", "-k", 78), "at most 77"),
        (("cluster", "--columns", "x"), "--columns applies to tables of points, which need --points"),
        (("cluster", "--points", "--merge", "max"), "--merge applies to graphs"),
        (("cluster", "--weight", "3", "--no-weight"), "not both"),
        (("cluster", "--source", "\x1b[2J"), "there is no column '\\x1b[2J'"),
        (("cluster", "-o", "out.xlsx"), "does not write .xlsx"),
        (("cluster", "--to", "png"), "only the segments of an image"),
        (("cluster", "--json", "--to", "tsv"), "both need standard output"),
        (("embed", "--to", "part"), "holds labels"),
        (("bisect", "--balance", "0.7"), "balance"),
        (("bisect", "--method", "sign", "--min-size", 38), "meet --min-size 38"),
        (("score", "missing.csv"), "missing.csv"),
    ],
)
def test_bad_input_gets_one_message(arguments, words):
    assert words in refusal(arguments[0], EXAMPLE, *arguments[1:])


def test_messages_name_options_that_exist_and_work(tmp_path):
    (path := tmp_path / "edges.csv").write_text("from,to,weight\na,b,1\nb,a,2\nb,c,1\n")
    assert "--merge" in refusal("info", path)
    assert run_json("info", path, "--merge", "sum")["total_weight"] == 4
    (labels := tmp_path / "labels.csv").write_bytes("name,team\na,é\nb,é\nc,x\n".encode("cp1252"))
    message = refusal("score", path, labels, "--no-weight")
    assert "--label-encoding cp1252" in message and "encoding=" not in message
    assert run_json("score", path, labels, "--no-weight", "--label-encoding", "cp1252")["parts"] == ["x", "é"]


@pytest.mark.parametrize(
    ("text", "words"), [("name,team\na,0\nb,n/a\n", "line 3: 'n/a' is no label"), ('{"a": 1}', "the form")]
)
def test_score_refuses_what_is_not_a_label(cliques, tmp_path, text, words):
    (labels := tmp_path / "labels").write_text(text)
    assert words in refusal("score", cliques, labels)


def test_failure_to_converge_has_a_status_of_its_own(monkeypatch):
    def fail(*_, **__):
        raise eigencut.ConvergenceError("reached 0.1")

    monkeypatch.setattr(eigencut, "embed", fail)
    assert run("embed", EXAMPLE, status=3).stderr == "Error: reached 0.1\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(command):
    assert f"eigencut {command} " in run(command, "--help").stdout.partition("Examples")[2]


def test_python_s_spelling_of_a_command_or_option_is_understood():
    assert run_json("local_cluster", EXAMPLE, "--seed", "Myriel", "--max_size", 10)["size"] <= 10
    assert run_json("bisect", EXAMPLE, "--objective", "ratio_cut")["objective"] == "ratio_cut"


def test_version():
    assert run("--version").stdout == f"eigencut {eigencut.__version__}\n"

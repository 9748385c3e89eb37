"""The report's words, numbers and pictures, in the page and from ``.plot()``."""

import io
import re
import sys
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import meshio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse
from scipy.spatial import Delaunay
from support.command import AWKWARD_NAMES, EXAMPLE, refusal, run, write_two_cliques
from support.hard_graphs import HARD

import eigencut
from eigencut._report.bound_gap import BoundGap
from eigencut._report.chart import Dots, Strokes, axis_over
from eigencut._report.columns import Columns, principal_plane, pulled_in
from eigencut._report.data import ReportData, data_of, data_of_labels
from eigencut._report.page import render_page
from eigencut._report.pictures import pictures_of
from eigencut._report.raster import matrix_pixels, png, stippled
from eigencut._report.wording import short_names

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class Page(HTMLParser):
    """A page's elements with their attributes, and the texts that follow each kind of element."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], {}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.elements:
            self.texts.setdefault(self.elements[-1][0], []).append(data)

    def attributes(self, name):
        return [found[name] for _, found in self.elements if name in found]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def test_the_page_is_self_contained_and_the_same_on_every_run(tmp_path):
    run("cluster", EXAMPLE, "-k", 6, "--report", tmp_path / "first.html", "--threads", 1)
    first = (tmp_path / "first.html").read_text("utf-8")
    run("cluster", EXAMPLE, "-k", 6, "--report", tmp_path / "first.html", "--threads", 2)
    assert (tmp_path / "first.html").read_text("utf-8") == first
    assert not re.search(r"https?:|url\(|@import|<script src", first)
    assert all(link.startswith("data:image/png;base64,") for link in Page(first).attributes("href"))
    assert "Valjean" in first


@pytest.mark.parametrize(
    ("command", "heading"),
    [
        ("bisect", "The sweep"),
        ("partition -k 3", "The worst parts"),
        ("embed -k 1", "The embedding"),
        ("embed", "The embedding"),
        ("spectrum -k 1", "The eigenvalues and their gap"),
        ("info", "The eigenvalues and their gap"),
    ],
)
def test_every_command_writes_a_report(tmp_path, command, heading):
    run(*command.split(), EXAMPLE, "--report", tmp_path / "r.html")
    headings = Page((tmp_path / "r.html").read_text("utf-8")).texts["h2"]
    assert {"The graph", heading} <= set(headings)


@pytest.mark.parametrize("name", ["x.pdf", "x.PNG", "x.docx", "x.html.gz", "-"])
def test_a_report_is_refused_a_name_that_promises_another_format(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert "writes a web page" in refusal("cluster", EXAMPLE, "--report", name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("k", "words"), [(5000, "Only the 500 largest of 5,000"), (3, "Not listed: 3,334")])
def test_a_large_page_states_its_limits_and_stays_small(k, words):
    n, rng = 30_000, np.random.default_rng(0)
    graph = eigencut.Graph(sparse.csr_array((n, n)))
    html = render_page(
        ReportData(graph, labels=np.arange(n) % k, parts=range(k), points=rng.random((n, 2))), "", []
    )
    assert len(html) < 1_000_000 and words in html and "at most 20,000 names" in html
    assert html.count("<li") <= 20_000


@pytest.mark.parametrize(
    "weights", [np.zeros((1, 1)), np.zeros((3, 3)), 1 - np.eye(2), np.kron(np.eye(3), 1 - np.eye(2))]
)
def test_the_smallest_graphs_have_a_page(weights):
    graph = eigencut.Graph(weights)
    n, clusters = graph.n_vertices, eigencut.cluster(graph)
    for result in (clusters, eigencut.cluster(graph, n, mode="ratio"), eigencut.partition(graph, n)):
        assert len(Page(render_page(data_of(result), "", [])).texts["li"]) == n


def test_roles_are_not_judged_as_if_they_were_close_knit_groups():
    arcs = np.kron(np.roll(np.eye(3), 1, axis=1), np.ones((10, 10)))
    page = Page(render_page(data_of(eigencut.cluster_directed(arcs, 3)), "", []))
    assert "mark" not in page.texts and len(page.texts["li"]) == 30


def test_roles_say_where_their_arcs_go():
    arcs = np.kron(np.roll(np.eye(3), 1, axis=1), np.ones((10, 10)))
    facts = Page(render_page(data_of(eigencut.cluster_directed(arcs, 3)), "", [])).texts["span"]
    assert facts[1:3] == ["100.0% sent to cluster 1", "100.0% received from cluster 2"]


def test_each_side_of_a_bipartite_cluster_has_a_list():
    result = eigencut.cluster_bipartite(np.kron(np.eye(2), np.ones((3, 5))), 2)
    lists = re.findall("<ul>(.*?)</ul>", render_page(data_of(result), "", []))
    assert [each.count("<li") for each in lists] == [3, 5, 3, 5]


def test_a_local_cluster_comes_before_the_rest():
    result = eigencut.local_cluster(eigencut.read_graph(EXAMPLE), "Myriel", max_size=10)
    page = Page(render_page(data_of(result), "", []))
    assert page.texts["h2"][0] == "Summary"
    assert set(page.texts["li"][: len(result.names)]) == set(result.names)


def test_an_ordering_s_page_leads_with_the_matrix_in_that_order():
    ends = np.random.default_rng(0).permutation(40)
    result = eigencut.ordering(eigencut.Graph.from_edges(ends[1:], ends[:-1]))
    cover = pictures_of(data_of(result))[0].marks[0].rgb[..., 3]
    assert_array_equal(cover == 255, np.eye(40, k=1) + np.eye(40, k=-1))


def test_a_hierarchy_s_tree_has_k_branches_at_height_k():
    tree = eigencut.hierarchy(eigencut.read_graph(EXAMPLE), resolution=8)
    (chart,) = (chart for chart in pictures_of(data_of(tree)) if chart.title == "The tree")
    heights = next(mark for mark in chart.marks if isinstance(mark, Strokes)).places[..., 1]
    for k in (2, 5, 20):
        assert ((heights[:, [0, 3]] < -k) & (-k < heights[:, [1, 2]])).sum() == k


def test_a_mesh_is_drawn_at_its_own_coordinates(tmp_path):
    nodes = np.random.default_rng(0).random((40, 2))
    cells = Delaunay(nodes).simplices
    meshio.Mesh(np.insert(nodes, 2, 7, axis=1), {"triangle": cells}).write(tmp_path / "mesh.vtk")
    run("partition", tmp_path / "mesh.vtk", "-k", 2, "--report", tmp_path / "r.html")
    drawn = np.array(Page((tmp_path / "r.html").read_text("utf-8")).attributes("cx"), float)
    assert np.corrcoef(drawn, nodes[cells, 0].mean(axis=1))[0, 1] > 0.9999


def test_the_front_of_a_solid_hides_its_back():
    places, colors = np.array([[10.0, 10], [11, 10]]), np.array([[9, 0, 0], [0, 9, 0]], np.uint8)
    assert stippled(places, colors, (40, 30), np.array([0.0, 1]))[10, 11].tolist() == [9, 0, 0, 255]


def test_many_clusters_of_many_columns_lead_with_their_graph():
    rng = np.random.default_rng(0)
    points = 5 * rng.normal(size=(8, 40)).repeat(20, axis=0) + rng.normal(size=(160, 40))
    data = replace(data_of(eigencut.cluster_points(points, 8)), points=points)
    assert [chart.title for chart in pictures_of(data)[:2]] == [
        "The points and their neighbours",
        "The points",
    ]


def test_a_volume_s_page_shows_its_middle_slice(tmp_path):
    np.save(volume := tmp_path / "volume.npy", np.kron([[[0]], [[1]]], np.ones((5, 6, 7))))
    run("cluster", volume, "--volume", "-k", 2, "--report", tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "The middle slice" in html and "slices 5 to 9, rows 0 to 5, columns 0 to 6" in html


def test_the_terminal_does_not_praise_a_chance_cut_either(tmp_path):
    np.savetxt(edges := tmp_path / "edges.txt", np.random.default_rng(0).integers(200, size=(2000, 2)), "%d")
    for command in (["bisect"], ["cluster", "-k", 2]):
        said = run(*command, edges).stderr
        assert "no sign of real groups" in said and "best possible" not in said


def test_discs_hold_their_clusters_and_do_not_overlap():
    sizes = [150, 20, 60, 20, 30]
    weights = sparse.block_diag([1 - np.eye(size) for size in sizes]).toarray()
    weights[0, 1:] = weights[1:, 0] = 1
    result = eigencut.cluster(weights, 5)
    (dots,) = (mark for mark in pictures_of(data_of(result))[0].marks if isinstance(mark, Dots))
    hulls = [Delaunay(dots.places[result.labels == code]) for code in range(5)]
    assert_array_equal(
        [hull.find_simplex(dots.places) >= 0 for hull in hulls], np.arange(5)[:, None] == result.labels
    )


@pytest.mark.parametrize("n", [8, 30, 1000])
def test_only_far_out_values_are_pulled_in(n):
    rows = np.random.default_rng(0).normal(size=(n, 2))
    assert pulled_in(rows) is rows
    rows[0, 0], rows[1, 1] = 999_999, -1e300
    expected = rows.copy()
    expected[0, 0], expected[1, 1] = rows[1:, 0].max(), np.delete(rows[:, 1], 1).min()
    assert_array_equal(pulled_in(rows), expected)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_typical_values_are_medians_or_for_flags_means(container):
    rows = np.zeros((10, 40))
    rows[:, 0], rows[:2, 1] = 51.5 + np.arange(10) / 1000, 1
    columns = Columns(container(rows))
    assert columns.typical(np.arange(5), np.arange(2)) == [
        ("51.502", "51.501 to 51.503", "51.5045"),
        ("0.4", "mean", "0.2"),
    ]
    assert_array_equal(np.sign(columns.shifts(np.arange(5)))[:3], [-1, 1, 0])


def test_long_names_are_shortened_to_where_they_differ():
    names = [f"https://example.org/wiki/{word}?from={'x' * 40}" for word in ("Ant", "Anteater", "Bee")]
    assert [name.split("?")[0] for name in short_names([*names, "short"], 22)] == [
        "…Ant",
        "…Anteater",
        "…Bee",
        "short",
    ]


@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_draw_inside_their_frames(name):
    graph = eigencut.Graph(HARD[name](64, 0).W)
    for result in (eigencut.cluster(graph, 4), eigencut.bisect(graph, objective="ratio_cut", method="sweep")):
        for chart in pictures_of(data_of(result)):
            for places in (chart.to_pixels(mark.places) for mark in chart.marks if hasattr(mark, "places")):
                assert (places > -0.01).all() and (places < np.add(chart.size, 0.01)).all(), chart.title


def test_tables_name_the_central_members_and_heaviest_cut_edges():
    graph = eigencut.Graph.from_edges(list("bbdacb"), list("aceded"), [5, 4, 6, 1, 3, 2])
    page = Page(render_page(data_of_labels(graph, {"a": 0, "b": 0, "c": 0, "d": 1, "e": 1}), "", []))
    assert page.texts["li"][:3] == ["b", "a", "c"]
    assert page.texts["bdi"][-6:] == list("cebdad") and page.texts["td"] == ["3", "2", "1"]


@pytest.mark.parametrize("k", [2, 60])
def test_the_bound_for_anyone_s_labels_is_at_most_the_sum_of_the_eigenvalues(k):
    cycle = eigencut.Graph.from_edges(np.arange(120), (np.arange(120) + 1) % 120)
    bound_gap = data_of_labels(cycle, np.arange(120) * k // 120).bound_gap
    exact = np.sort(1 - np.cos(2 * np.pi * np.arange(120) / 120))[:k].sum()
    assert bound_gap.value == pytest.approx(k * k / 120)
    assert 0.85 * exact < bound_gap.bound <= exact * (1 + 1e-12)


@pytest.mark.parametrize(
    ("value", "bound", "words"),
    [
        (0, 0, "No edge is cut"),
        (1.5, 1.5, "meets the lower bound"),
        (1.101, 1, "at most 11% above"),
        (3.01, 1, "at most 3.1 times"),
        (1, 0, "too low to say"),
        (1, 1e-320, "too low to say"),
    ],
)
def test_the_verdict_claims_no_more_than_the_bound_proves(value, bound, words):
    assert words in BoundGap("ncut", value, bound, 3, "cluster").verdict(lambda: True)


def test_the_matrix_is_blank_between_parts_that_share_no_edge():
    labels = np.arange(8) % 2
    weights = (labels[:, None] == labels) - np.eye(8)
    pixels = matrix_pixels(data_of_labels(eigencut.Graph(weights), labels), np.argsort(labels))
    assert_array_equal(pixels[..., 3] == 0, np.kron(1 - np.eye(2), np.ones((4, 4))))


@pytest.mark.parametrize("channels", [3, 4])
def test_pillow_reads_our_png(channels):
    pixels = np.random.default_rng(0).integers(256, size=(5, 7, channels), dtype=np.uint8)
    assert_array_equal(Image.open(io.BytesIO(png(pixels))), pixels)


@pytest.mark.parametrize("values", [[0, 1], [5, 5], [0, 0], [1e9, 1e9 + 0.01], [-1e300, 1e300], [0, 1e-200]])
def test_an_axis_has_a_few_distinct_ticks_in_range(values):
    axis = axis_over(np.array(values, float), "x")
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 9
    assert all(axis.low <= float(text.replace(",", "")) <= axis.high for _, text in axis.ticks)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_principal_plane_is_that_of_the_svd(container):
    rows = np.random.default_rng(0).normal(size=(200, 12)) * 0.6 ** np.arange(12) + 3
    left, spreads, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    assert_allclose(abs(principal_plane(container(rows))), abs(left[:, :2] * spreads[:2]), atol=1e-6)


def titles(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return [axes.get_title() for axes in figure.axes]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_plot_draws_the_pictures_of_the_page(tmp_path):
    graph = eigencut.read_graph(write_two_cliques(tmp_path / "edges.csv", AWKWARD_NAMES))
    cut = eigencut.bisect(graph)
    drawn = titles(cut.plot())
    assert len(drawn) == 3 and set(drawn) < set(Page(render_page(data_of(cut), "", [])).texts["h2"])
    assert cut.plot().get_suptitle().startswith("Does the cut follow a real boundary? Yes")


def test_results_of_points_and_images_plot_them():
    points = np.random.default_rng(0).normal(size=(60, 2))
    figure = eigencut.cluster_points(points, 2).plot()
    assert titles(figure)[0] == "The points"
    assert_array_equal(figure.axes[0].collections[0].get_offsets(), points)
    image = np.kron([[0, 255]], np.ones((8, 8), np.uint8))
    segments = eigencut.cluster(eigencut.image_graph(image), 2)
    assert titles(segments.plot(image=image))[:2] == ["The segments", "The image"]
    for volume in (image.reshape(2, 4, 16), image.reshape(1, 2, 4, 16).repeat(3, axis=0)):
        assert segments.plot(image=volume).axes[0].images[0].get_array().shape == (4, 16, 3)
    with pytest.raises(eigencut.InputError, match="one for each of the 128"):
        segments.plot(points=points)


def test_plot_names_the_extra_when_matplotlib_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "eigencut._report.figure", raising=False)
    with pytest.raises(ImportError, match="extra 'all'"):
        eigencut.fiedler([[0, 1], [1, 0]]).plot()

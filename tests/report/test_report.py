"""The report's words, numbers and pictures, in the page and from ``.plot()``."""

import io
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse
from support.command import AWKWARD_NAMES, EXAMPLE, run, write_two_cliques
from support.hard_graphs import HARD

import eigencut
from eigencut._report.bound_gap import BoundGap
from eigencut._report.chart import axis_over
from eigencut._report.data import ReportData, data_of, data_of_labels
from eigencut._report.layout import principal_plane
from eigencut._report.page import render_page
from eigencut._report.pictures import pictures_of
from eigencut._report.raster import matrix_pixels, png
from eigencut._report.stats import ReportStats

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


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


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on the PATH")
def test_a_browser_shows_the_whole_report_with_names_as_text(tmp_path):
    edges = write_two_cliques(tmp_path / "<b>.csv", AWKWARD_NAMES)
    run("bisect", edges, "--report", report := tmp_path / "report.html")
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync dump-dom"
    )
    flags += " disable-component-update" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dumped = subprocess.run([*command, report.as_uri()], capture_output=True, check=True, timeout=120)
    page = Page(dumped.stdout.decode())

    assert page.texts["h1"] == ["<b>.csv: 2 sides"]
    for heading in ("How good", "embedding", "eigenvalues", "sweep", "matrix", "The sides", "cut edges"):
        assert any(heading in text for text in page.texts["h2"])
    assert page.texts["strong"][0] == f"{1 / (12 * 11 + 1):.4g}"
    assert "<script>" in page.texts["bdi"] and "<script>" in page.texts["text"]
    assert any(text.startswith("<script>alert(1)</script> (side") for text in page.texts["title"])
    assert not {tag for tag, _ in page.elements} & {"script", "img", "b", "link", "iframe"}
    assert not page.attributes("onerror") and not page.attributes("src")


def test_the_page_is_self_contained_and_the_same_on_every_run(tmp_path):
    run("cluster", EXAMPLE, "-k", 6, "--report", tmp_path / "first.html", "--threads", 1)
    first = (tmp_path / "first.html").read_text("utf-8")
    run("cluster", EXAMPLE, "-k", 6, "--report", tmp_path / "first.html", "--threads", 2)
    assert (tmp_path / "first.html").read_text("utf-8") == first
    assert not re.search(r"https?:|url\(|@import|<script", first)
    assert all(link.startswith("data:image/png;base64,") for link in Page(first).attributes("href"))
    assert "Valjean" in first


@pytest.mark.parametrize(
    "command", ["bisect", "partition -k 3", "embed -k 1", "embed", "spectrum -k 1", "info"]
)
def test_every_command_writes_a_report(tmp_path, command):
    run(*command.split(), EXAMPLE, "--report", tmp_path / "r.html")
    headings = Page((tmp_path / "r.html").read_text("utf-8")).texts["h2"]
    assert {"The graph", "The embedding", "The eigenvalues and their gap"} <= set(headings)


def test_the_page_stays_small_for_a_large_graph_with_many_parts():
    n, rng = 60_000, np.random.default_rng(0)
    graph = eigencut.Graph.from_edges(rng.integers(n // 100, size=n), np.arange(n))
    result = {
        "labels": np.arange(n) % 5000,
        "parts": range(5000),
        "bound_gap": BoundGap("ncut", 2, 1, 5000, "part"),
    }
    data = ReportData(graph, eigenvalues=np.arange(9.0), points=rng.random((n, 2)), **result)
    html = render_page(data, "large", [])
    assert len(html) < 1_000_000 and "Only the 100 largest of 5,000" in html


@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_draw_inside_their_frames(name):
    graph = eigencut.Graph(HARD[name](64, 0).W)
    for result in (eigencut.cluster(graph, 4), eigencut.bisect(graph, objective="ratio_cut", method="sweep")):
        for chart in pictures_of(ReportStats(data_of(result))):
            for places in (chart.to_pixels(mark.places) for mark in chart.marks if hasattr(mark, "places")):
                assert (places > -0.01).all() and (places < np.add(chart.size, 0.01)).all(), chart.title


def test_tables_name_the_central_members_and_heaviest_cut_edges():
    graph = eigencut.Graph.from_edges(list("bbdacb"), list("aceded"), [5, 4, 6, 1, 3, 2])
    stats = ReportStats(data_of_labels(graph, {"a": 0, "b": 0, "c": 0, "d": 1, "e": 1}))
    assert [graph.names[vertex] for vertex in stats.central_members(0, 9)] == ["b", "a", "c"]
    edges = [({graph.names[end] for end in edge.ends}, edge.weight) for edge in stats.heaviest_cut_edges(2)]
    assert edges == [({"c", "e"}, 3), ({"b", "d"}, 2)]


@pytest.mark.parametrize("k", [2, 60])
def test_the_bound_for_anyone_s_labels_is_at_most_the_sum_of_the_eigenvalues(k):
    cycle = eigencut.Graph.from_edges(np.arange(120), (np.arange(120) + 1) % 120)
    bound_gap = ReportStats(data_of_labels(cycle, np.arange(120) * k // 120)).bound_gap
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
        (1, 0, "says nothing"),
        (1, 1e-320, "says nothing"),
    ],
)
def test_the_verdict_claims_no_more_than_the_bound_proves(value, bound, words):
    assert words in BoundGap("ncut", value, bound, 3, "cluster").verdict


def test_the_matrix_is_blank_between_parts_that_share_no_edge():
    labels = np.arange(8) % 2
    weights = (labels[:, None] == labels) - np.eye(8)
    pixels = matrix_pixels(data_of_labels(eigencut.Graph(weights), labels), np.argsort(labels))
    assert_array_equal((pixels == 255).all(axis=2), np.kron(1 - np.eye(2), np.ones((4, 4))))


def test_pillow_reads_our_png():
    pixels = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)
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
    assert len(drawn) == 5 and drawn == Page(render_page(data_of(cut), "", [])).attributes("aria-label")


def test_results_of_points_and_images_plot_them():
    points = np.random.default_rng(0).normal(size=(60, 2))
    figure = eigencut.cluster_points(points, 2).plot()
    assert titles(figure)[0] == "The points"
    assert_array_equal(figure.axes[0].collections[0].get_offsets(), points)
    image = np.kron([[0, 255]], np.ones((8, 8), np.uint8))
    segments = eigencut.cluster(eigencut.image_graph(image), 2)
    assert titles(segments.plot(image=image))[:2] == ["The segments", "The image"]
    with pytest.raises(eigencut.InputError, match="one for each of the 128"):
        segments.plot(points=points)


def test_plot_names_the_extra_when_matplotlib_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "eigencut._report.figure", raising=False)
    with pytest.raises(ImportError, match="extra 'all'"):
        eigencut.fiedler([[0, 1], [1, 0]]).plot()

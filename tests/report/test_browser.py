"""The report as Chromium shows it, at the widths of a desktop and of a phone."""

import csv
import os
import re
import shutil
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from support.command import AWKWARD_NAMES, EXAMPLE, rows_of, run, run_json, write_two_cliques

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on the PATH")

URLS = [
    f"https://example.org/{'a-long-path/' * 6}{page}/index.html?from=the-same-place" for page in "abcdefg"
]
MIXED = ["محمد علي", "12", "فاطمة", "34", "שלום", "Ann", "أحمد (1)"]
CHINESE = [f"中华人民共和国北京市第{number}人民医院" for number in range(12)]
PEOPLE = ["Smith, John", "Smith", "John", "Zoë", "W" * 150, "Doe, Jane", "Ng"]
COLUMNS = ["age", "الدخل", "a_very_long_heading_" * 6]

# What a reader could not read: text that is tiny, outside its card, clipped, overprinted or without contrast.
FAULTS = """() => {
  const faults = [], box = (element) => element.getBoundingClientRect();
  const light = (color) => color.match(/[\\d.]+/g).slice(0, 3).map((each) => (each / 255) ** 2.2)
    .reduce((sum, each, at) => sum + each * [0.2126, 0.7152, 0.0722][at], 0.05);
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    const node = texts.currentNode, holder = node.parentElement, style = getComputedStyle(holder);
    range.selectNode(node);
    const own = box(range), card = box(holder.closest("article, figure, section, body"));
    if (!own.width || !node.data.trim()) continue;
    if (own.height < 12) faults.push(`tiny: ${node.data}`);
    if (own.left < card.left - 1 || own.right > card.right + 1) faults.push(`outside: ${node.data}`);
    const ground = getComputedStyle(holder.closest("mark, figure, section, html")).backgroundColor;
    const contrast = light(style.color) / light(ground);
    if (Math.max(contrast, 1 / contrast) < 4.5) faults.push(`faint: ${node.data}`);
  }
  for (const plot of document.querySelectorAll(".plot")) {
    const labels = [...plot.querySelectorAll(".label, .tick")].filter((label) => box(label).width);
    labels.forEach((first, at) => labels.slice(0, at).forEach((second) => {
      const a = box(first), b = box(second);
      if (a.left < b.right && b.left < a.right && a.top < b.bottom - 1 && b.top < a.bottom - 1)
        faults.push(`overprinted: ${first.textContent} and ${second.textContent}`);
    }));
  }
  return faults;
}"""


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return path


def write_edges(path, edges):
    return write_rows(path, [("source", "target"), *edges])


def planted(sizes, inside, between):
    """The edges of a graph with groups of these sizes, and so many ends a vertex inside and anywhere."""
    rng, n = np.random.default_rng(0), sum(sizes)
    starts = np.cumsum(sizes) - sizes
    inner = [
        start + rng.integers(size, size=(inside * size // 2, 2))
        for start, size in zip(starts, sizes, strict=True)
    ]
    return np.vstack([*inner, rng.integers(n, size=(int(between * n / 2), 2))]).tolist()


def arguments_of(job, folder):
    path, rng = folder / f"{job}.csv", np.random.default_rng(0)
    match job:
        case "network":
            return ["cluster", EXAMPLE, "-k", 6]
        case "chosen":
            return ["cluster", write_edges(path, planted([30, 30, 40, 40, 60], 8, 3))]
        case "large":
            return ["cluster", write_edges(path, planted([3000, 600, 400, 300], 8, 0.5)), "-k", 4]
        case "chance":
            return ["cluster", write_edges(path, planted([300], 16, 0)), "-k", 3]
        case "chance-cut":
            return ["bisect", write_edges(path, planted([300], 16, 0))]
        case "names":
            groups = URLS, MIXED, CHINESE, PEOPLE
            edges = [edge for group in groups for edge in combinations(group, 2)]
            edges += [(groups[at][0], groups[at - 1][1]) for at in range(4)]
            return ["cluster", write_edges(folder / "أسماء.csv", [*edges, ("lone", "pair")]), "-k", 4]
        case "bisection":
            return ["bisect", write_two_cliques(folder / "<b>.csv", AWKWARD_NAMES)]
        case "table":
            rows = np.vstack(
                [
                    rng.normal([age, 30_000 + 9000 * (age == 45), 5], [2, 900, 1], (70, 3))
                    for age in (25, 45, 65)
                ]
            )
            rows[0, 2] = 999_999
            return [
                "cluster",
                write_rows(path, [COLUMNS, *rows.round(1)]),
                "--points",
                "--standardize",
                "-k",
                3,
            ]
        case "partition":
            grid = np.arange(900).reshape(30, 30)
            edges = [
                *zip(grid[1:].flat, grid[:-1].flat, strict=True),
                *zip(grid[:, 1:].flat, grid[:, :-1].flat, strict=True),
            ]
            return ["partition", write_edges(path, [*edges, (900, 901)]), "-k", 30]
        case "image":
            Image.fromarray(np.kron([[0, 255]], np.ones((20, 20))).astype(np.uint8)).save(
                folder / "image.png"
            )
            return ["cluster", folder / "image.png", "-k", 2]
    source = Path(os.environ.get("EIGENCUT_DATA", "nowhere"), "formats", job)
    return ["cluster", source] if source.exists() else pytest.skip("needs the real data sets")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A function from a job to its page's address, and to the summary and labels as JSON."""
    folder = tmp_path_factory.mktemp("reports")

    @cache
    def made(job):
        page = folder / f"{job}.html"
        return page.as_uri(), run_json(*arguments_of(job, folder), "--report", page)

    return made


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module", params=[1200, 390], ids=["desktop", "phone"])
def tab(request, browser):
    return browser.new_page(viewport={"width": request.param, "height": 800})


@pytest.fixture
def show(tab, report):
    """A function that opens a job's page, which may load nothing else and cause no error."""
    events = []
    listeners = {kind: lambda event: events.append(event) for kind in ("console", "pageerror", "dialog")}
    listeners["request"] = lambda request: request.is_navigation_request() or events.append(request)
    for kind, listener in listeners.items():
        tab.on(kind, listener)

    def opened(job):
        tab.goto(report(job)[0])
        return tab

    yield opened
    for kind, listener in listeners.items():
        tab.remove_listener(kind, listener)
    assert not events


def figure(page, title):
    return page.locator("figure", has=page.locator("h2", has_text=title))


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true").all_inner_texts()


def dots(page, title):
    """The centres of a picture's dots, as shares of its width and height."""
    svg = figure(page, title).locator("svg")
    centres = svg.locator("circle").evaluate_all(
        "all => all.map((c) => [c.cx.baseVal.value, c.cy.baseVal.value])"
    )
    return np.divide(centres, [float(each) for each in svg.get_attribute("viewBox").split()[2:]])


@pytest.mark.parametrize("job", ["network", "chosen", "names", "bisection", "table", "partition", "image"])
def test_all_text_can_be_read_in_light_and_dark(show, job):
    page, grounds = show(job), []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(FAULTS) == []
        grounds.append(page.evaluate("getComputedStyle(document.documentElement).backgroundColor"))
    dark, light = (max(map(int, re.findall(r"\d+", color))) for color in grounds)
    assert dark < 50 and light > 200
    assert page.locator("section").first.get_attribute("id") == "verdict"


def test_every_member_is_in_view_and_can_be_found(show):
    page, labels = show("network"), dict(rows_of(run("cluster", EXAMPLE, "-k", 6).stdout)[1:])
    cards = page.locator("article").all()
    listed = {name: str(code) for code, card in enumerate(cards) for name in shown(card, "li")}
    assert listed == labels and len(listed) == 77
    page.fill("input", "  CÓSET")
    assert shown(page, "li") == ["Cosette"] and shown(page, "h3") == [f"Cluster {labels['Cosette']}"]
    page.fill("input", "nobody")
    assert not shown(page, "h3") and page.inner_text("output").startswith("None")
    page.fill("input", "")
    assert len(shown(page, "li")) == 77


def test_the_search_opens_folded_cards_and_lists(show):
    page = show("partition")
    assert "898" not in shown(page, "li")
    page.fill("input", "898")
    assert shown(page, "li") == ["898"]
    page.fill("input", "89")
    assert shown(page, "li") == ["89"]


def test_without_scripts_only_the_search_is_missing(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report("network")[0])
    assert len(shown(page, "li")) == 77 and not page.is_visible("input")


@pytest.mark.parametrize("job", ["chosen", "asoiaf-book1-edges.csv"])
def test_the_charts_show_what_decided_k(show, report, job):
    page, found = show(job), report(job)[1]
    levels = shown(figure(page, "The tree"), ".tick.y")
    assert f"1 (k = {found['k']})" in levels
    strengths = {str(each["k"]): f"{each['strength']:.2f}" for each in found["candidates"]}
    bars = figure(page, "The alternatives")
    assert dict(zip(shown(bars, ".tick.x"), shown(bars, ".label"), strict=True)) == strengths
    assert {re.search(r"k = (\d+)", level)[1] for level in levels[:5]} == set(strengths)
    assert "eigenvalue" not in page.inner_text("body")


@pytest.mark.parametrize("job", ["chance", "chance-cut"])
def test_a_chance_cut_is_called_one_and_not_praised(show, job):
    page = show(job)
    assert page.inner_text("#verdict mark") == "No" and "arbitrary" in page.inner_text("#verdict")
    assert not re.search("best possible|can do better|disc", page.inner_text("body"))


def test_a_partition_leads_with_cut_balance_and_pieces(show, report):
    page, found = show("partition"), report("partition")[1]
    cut, balance, pieces, _ = shown(page, "#verdict strong")
    assert float(cut) == found["cut"] and pieces == "29 of 30"
    assert balance == f"{max(found['part_weights']) / (902 / 30) - 1:+.1%}"
    worst = page.locator("#worst tr").nth(1).locator("td").all_inner_texts()
    assert worst[0] == f"Part {found['labels']['900']}" and worst[-1] == "2"
    assert not re.search("Ncut|best possible", page.inner_text("body"))


def test_a_table_s_clusters_are_described_in_its_own_units(show):
    page = show("table")
    for card, age, trend in zip(
        page.locator("article").all(), (25, 45, 65), ("lower", "same", "higher"), strict=False
    ):
        name, typical, overall = card.locator("tr", has_text="age").locator("td").all_inner_texts()
        assert trend in name and abs(float(typical.split()[0]) - age) < 1 and abs(float(overall) - 45) < 1
    telling = figure(page, "most telling")
    assert set(shown(telling, ".axis")) == set(COLUMNS[:2])
    assert all(float(tick.replace(",", "")) >= 10 for tick in shown(telling, ".tick"))
    low, high = np.quantile(dots(page, "The points"), [0.05, 0.95], axis=0)
    assert (high - low > 0.3).all()  # the row at 999,999 leaves the others their room


def test_names_are_whole_apart_and_in_order(show):
    page = show("names")
    assert sorted(shown(page, "li")) == sorted([*URLS, *MIXED, *CHINESE, *PEOPLE, "lone", "pair"])
    labels = figure(page, "The graph").locator(".label").all_text_contents()
    assert len(set(labels)) == len(labels) > 8
    boxes = [item.bounding_box() for item in page.locator("article", has_text="Ann").locator("li").all()]
    places = [(round(box["y"]), box["x"]) for box in boxes]
    assert places == sorted(places)
    assert page.inner_text("h1 bdi") == "أسماء"
    assert shown(page.locator("article", has_text="Set aside"), "li") == ["lone", "pair"]


def test_names_stay_text(show):
    page = show("bisection")
    assert page.inner_text("h1") == "<b>.csv: 2 sides"
    assert {"<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "\\x1b[2Jgone"} < set(
        shown(page, "li")
    )
    assert page.locator("script").count() == 1 and not page.locator("img, b, [onerror], [src]").count()
    assert page.inner_text("#verdict mark") == "Yes" and f"{1 / 133:.4g}" in shown(page, "#verdict strong")


def test_the_clusters_of_a_large_network_are_drawn_apart(show):
    page = show("large")
    labels = figure(page, "The graph").locator(".label").all()
    centres = [complex(box["x"], box["y"]) for box in (label.bounding_box() for label in labels)]
    width = figure(page, "The graph").locator("svg").bounding_box()["width"]
    assert len(centres) == 4 and min(abs(a - b) for a, b in combinations(centres, 2)) > width / 10


def test_an_image_s_segments_have_a_colour_and_a_place(show):
    first, second = shown(show("image"), "article")
    assert "#000000" in first and "columns 0 to 19" in first
    assert "#ffffff" in second and "columns 20 to 39" in second

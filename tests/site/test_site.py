"""The built book in a real browser, with no network. Run by `make test-site`."""

import csv
import json
import os
import re
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import unquote, urlencode, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from thesis_svm.publish.build.sources import find_chapters
from thesis_svm.resources import ROOT

SITE = Path(os.environ.get("THESIS_SVM_SITE", ROOT / "_build" / "html")).resolve()
PAGES = [path.relative_to(SITE).as_posix() for path in sorted(SITE.rglob("*.html"))]
PAGES = [name for name in PAGES if not name.startswith("_")]
API_PAGES = [name for name in PAGES if name.startswith("api/")]
CHAPTERS = [path.stem for path in find_chapters(ROOT)]
WITH_SLIDERS = [path.stem for path in find_chapters(ROOT) if b"\nsliders(" in path.read_bytes()]
PUBLIC_MODULES = ["", ".datasets", ".kernels", ".partition", ".search", ".solvers", ".text"]
PHONE = {"width": 390, "height": 800}

# The formulas and tables of which some part stays out of sight, wherever a finger scrolls them.
CUT_OFF = """elements => elements.filter(element => {
    const frames = [];
    for (let node = element; node.tagName !== "ARTICLE"; node = node.parentElement)
        if (getComputedStyle(node).overflowX !== "visible") frames.push(node);
    const parts = [...element.querySelectorAll("mjx-c, td, th")];
    const overhang = (side, sign) => {
        for (const frame of frames)
            if (getComputedStyle(frame).overflowX !== "hidden") frame.scrollLeft = sign * 1e5;
        const edges = nodes => nodes.map(node => sign * node.getBoundingClientRect()[side]);
        return Math.max(...edges(parts)) - Math.min(...edges([...frames, document.body]));
    };
    return overhang("left", -1) > 2 || overhang("right", 1) > 2;
}).map(element => element.textContent.slice(0, 60))"""


@pytest.fixture(params=["folder", "server"])
def address(request, page):
    """Where the site is: in its folder, or on a local server."""
    if request.param == "folder":
        yield SITE.as_uri()
        return
    page.context.set_offline(False)
    handler = partial(SimpleHTTPRequestHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def visit(page, name, address=None):
    page.goto(f"{address or SITE.as_uri()}/{name}", timeout=120_000)
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")


def unfold(page):
    page.eval_on_selector_all("article details", "all => all.forEach(each => each.open = true)")


@cache
def parse(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


@cache
def anchors(path):
    return {element["id"] for element in parse(path).select("[id]")}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_on_a_phone(page, name):
    faults = []
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.set_viewport_size(PHONE)
    visit(page, name)
    unfold(page)
    assert faults == []
    broken = "images => images.filter(i => !i.naturalWidth || !i.alt).map(i => i.src.slice(0, 99))"
    assert page.eval_on_selector_all("article img", broken) == []
    assert page.locator("mjx-merror, mjx-mtext[style*=red]").count() == 0
    assert page.locator(".math:not(:has(mjx-container))").all_text_contents() == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.eval_on_selector_all("article :is(mjx-math, table)", CUT_OFF) == []
    # An inline formula shows no scrollbar, so it has to fit.
    scrolling = "all => all.filter(e => e.scrollWidth > e.clientWidth + 3).map(e => e.textContent)"
    assert page.eval_on_selector_all("article span.math", scrolling) == []


def test_a_wide_equation_starts_at_the_left_of_a_phone(page):
    page.set_viewport_size(PHONE)
    visit(page, "notebooks/03-smo.html")
    equation = page.locator("div.math").first
    symbols = equation.locator("mjx-c").first
    assert symbols.bounding_box()["x"] - equation.bounding_box()["x"] < 10


def test_no_line_starts_with_the_comma_after_a_formula(page):
    page.set_viewport_size(PHONE)
    visit(page, "notebooks/01-margin.html")
    parted = """formulas => formulas.filter(formula => {
        if (!/^[,.]/.test(formula.nextSibling?.data)) return false;
        const mark = new Range();
        mark.setStart(formula.nextSibling, 0);
        mark.setEnd(formula.nextSibling, 1);
        return mark.getBoundingClientRect().left < formula.getBoundingClientRect().left;
    }).map(formula => formula.textContent)"""
    for width in range(320, 420, 20):
        page.set_viewport_size(PHONE | {"width": width})
        assert page.eval_on_selector_all("article span.math", parted) == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for link in parse(SITE / name).select("a[href]"):
        address = urlsplit(link["href"])
        if address.scheme:
            continue
        target = (SITE / name).parent / unquote(address.path) if address.path else SITE / name
        assert target.exists(), link["href"]
        if address.fragment:
            assert unquote(address.fragment) in anchors(target.resolve()), link["href"]


@pytest.mark.parametrize("name", PAGES)
def test_no_markup_is_left_in_the_prose(name):
    texts = parse(SITE / name).select_one("main").find_all(string=True)
    prose = [
        text
        for text in texts
        if text.find_parent("p")
        and not text.find_parent(["code"])
        and not text.find_parent(class_="math")
        and not re.fullmatch(r"\*\*\w+", text)  # a parameter such as **params
    ]
    assert [text for text in prose if re.search(r"\$\S.*\$|\*\*|\]\(|np\.float|\|:--", text)] == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_numbers_run_in_order(chapter):
    article = parse(SITE / "notebooks" / f"{chapter}.html").article
    labels = " ".join(label.text for label in article.select(".book-caption > strong, h3"))
    found = {
        kind: re.findall(rf"{kind} (\d+\.\d+)", labels) for kind in ("Figure", "Table", "Exercise")
    }
    found["equation"] = re.findall(r"\\tag\{(.*?)\}", article.text)
    for kind, numbers in found.items():
        assert numbers == [f"{int(chapter[:2])}.{i + 1}" for i in range(len(numbers))], kind
    assert len(article.select("details.solution")) == len(found["Exercise"]) >= 3


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_offers_its_executed_notebook(chapter):
    link = parse(SITE / "notebooks" / f"{chapter}.html").select_one("a[href$='.ipynb']")
    notebook = nbformat.read(SITE / "notebooks" / link["href"], as_version=4)
    nbformat.validate(notebook)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")


def test_the_scorecard_has_every_claim():
    with (SITE.parent / "scorecard.csv").open(encoding="utf-8") as file:
        ids = [row["id"] for row in csv.DictReader(file)]
    assert ids == [f"K{i}" for i in range(1, 19)] + [f"S{i}" for i in range(1, 8)]
    assert len(parse(SITE / "scorecard.html").select("blockquote.claim")) == len(ids)


def test_the_front_page_has_a_picture_and_the_findings_of_the_run(page):
    visit(page, "index.html")
    expect(page.locator("article img")).to_be_in_viewport()
    text = " ".join(page.locator("article").inner_text().split())
    findings = [
        output.metadata.finding
        for path in SITE.glob("_sources/notebooks/*.ipynb")
        for cell in nbformat.read(path, as_version=4).cells
        for output in cell.get("outputs", [])
        if "finding" in output.get("metadata", {})
    ]
    assert findings
    for finding in findings:
        assert re.sub(r"\\(.)|\*\*", r"\1", finding) in text
    assert not re.search(r"\b[KS]\d+\b", text)
    page.locator("article").get_by_role("link", name="chapter 1", exact=True).first.click()
    expect(page.locator("article h1")).to_contain_text("1. ")


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_does_not_open_with_plumbing(chapter):
    opening = parse(SITE / "notebooks" / f"{chapter}.html").select_one("article > section")
    code = opening.select(":scope > .cell pre")
    assert [block.text for block in code if not block.find_parent("details")] == []


@pytest.mark.parametrize(
    ("query", "chapter", "taught"),
    [
        ("kernel trick", "02-kernels", "kernel trick"),
        ("inverse document frequency", "05-documents", "inverse document frequency"),
        ("Support Vectors", "01-margin", "support vectors"),
        ("sequential minimal optimization", "03-smo", "working pair"),
        ("why does SMO converge?", "03-smo", "why smo converges"),
        ("Scholkopf", "04-one-class", "origin of the feature space"),
        ("NSMO", "07-nsmo", "neighbour"),
    ],
)
def test_search_leads_to_the_section_that_teaches_a_term(page, address, query, chapter, taught):
    visit(page, "running.html", address)
    page.locator(".search-button-field:visible").click()
    page.locator("input[type=search]:visible").fill(query)
    page.keyboard.press("Enter")
    hit = page.locator("#search-results li").first
    expect(hit.locator("p")).to_contain_text(re.compile(r"(\S+ ){8}"), timeout=30_000)
    hit.locator("a").click()
    page.wait_for_url(re.compile(f"/{chapter}.html#."), timeout=120_000)
    page.evaluate("async () => { await MathJax.startup.promise }")
    expect(page.locator(":target > :is(h2, h3)")).to_be_in_viewport()
    assert taught in " ".join(page.locator(":target").text_content().lower().split())


def test_search_finds_a_class_and_shows_a_query_as_text(page):
    visit(page, "search.html?q=CascadeSVC")
    expect(page.locator("#search-results a").first).to_have_attribute("href", re.compile("^api/"))
    query = "<img src=x> (qwertyuiop\\"
    visit(page, f"search.html?{urlencode({'q': query})}")
    expect(page.locator("#search-results")).to_have_text("No section has all of these words.")
    expect(page.locator(".bd-search-container input")).to_have_value(query)


def test_each_term_of_the_glossary_links_to_a_section_of_a_chapter():
    terms = parse(SITE / "glossary.html").select("article dt")
    assert terms
    assert [
        term.text for term in terms if not term.select("a[href^='notebooks/'][href*='#']")
    ] == []


def test_the_download_button_saves_the_notebook(page, address):
    visit(page, "notebooks/01-margin.html", address)
    page.get_by_label("Download this page").click()
    with page.expect_download() as saving:
        page.get_by_role("link", name=".ipynb").click()
    assert saving.value.suggested_filename == "01-margin.ipynb"
    original = SITE / "_sources" / "notebooks" / "01-margin.ipynb"
    assert json.loads(saving.value.path().read_bytes()) == json.loads(original.read_bytes())


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_every_public_name_has_an_entry(module):
    entries = [entry["id"] for name in API_PAGES for entry in parse(SITE / name).select("dt[id]")]
    documented = {entry.rpartition(".")[2] for entry in entries}
    assert sorted(set(import_module(f"thesis_svm{module}").__all__) - documented) == []


@pytest.mark.parametrize("name", API_PAGES)
def test_each_copied_example_runs_in_a_fresh_interpreter(page, name, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, name)
    examples = {}  # a docstring's example may come in several blocks
    for button in page.locator(":is(.doctest, .highlight-python) .copybtn").all():
        button.click()
        owner = button.evaluate("node => node.closest('dl.py')?.querySelector('dt').id ?? 'page'")
        code = page.evaluate("navigator.clipboard.readText()")
        examples[owner] = f"{examples.get(owner, '')}{code}\n"
    # Each process starts from one that has imported some slow libraries, and nothing of ours.
    processes = get_context("forkserver")
    processes.set_forkserver_preload(["numba", "pandas", "sklearn.base"])
    failures = {}
    for owner, code in examples.items():
        with ProcessPoolExecutor(1, processes, os.chdir, [tmp_path]) as interpreter:
            failures[owner] = interpreter.submit(exec, code, {"__name__": "__main__"}).exception()
    assert {owner: error for owner, error in failures.items() if error} == {}
    assert examples or ">>>" not in page.locator("article").inner_text()


@pytest.mark.parametrize("name", ["index", *(f"notebooks/{name}" for name in WITH_SLIDERS)])
def test_each_slider_changes_its_figure(page, name):
    visit(page, f"{name}.html")
    sliders = page.locator(".sliders input").all()
    assert sliders
    for slider in sliders:
        image = slider.locator("xpath=preceding::img[1]")
        seen = {}
        for value in range(int(slider.get_attribute("max")) + 1):
            slider.fill(str(value))
            image.evaluate("image => image.decode()")
            label = slider.locator("xpath=following-sibling::output").inner_text()
            seen[label] = image.get_attribute("src")
        assert len(seen) == value + 1
        assert len(set(seen.values())) > 1


def test_a_tap_enlarges_a_figure(page):
    page.set_viewport_size(PHONE)
    visit(page, "notebooks/01-margin.html")
    figure = page.locator("article img").first
    figure.click()
    enlarged = page.get_by_role("dialog").get_by_alt_text(figure.get_attribute("alt"))
    expect(enlarged).to_be_visible()
    assert enlarged.bounding_box()["width"] > 2 * figure.bounding_box()["width"]
    assert enlarged.bounding_box()["x"] >= 0
    page.get_by_role("button", name="Close").click()
    expect(enlarged).to_be_hidden()


def test_an_animation_steps(page):
    visit(page, "notebooks/03-smo.html")
    frame = page.locator(".animation img").first
    first = frame.get_attribute("src")
    page.get_by_title("Next frame").first.click()
    assert frame.get_attribute("src") != first


def test_a_solution_opens(page):
    visit(page, "notebooks/01-margin.html")
    solution = page.locator("details.solution").first
    expect(solution.locator("p").first).to_be_hidden()
    solution.locator("summary").first.click()
    expect(solution.locator("p").first).to_be_visible()


def test_the_menu_works_at_phone_width(page):
    page.set_viewport_size(PHONE)
    visit(page, "index.html")
    page.locator(".primary-toggle:visible").click()
    page.get_by_role("dialog").get_by_role("link", name="Scorecard").click()
    expect(page.locator("article h1")).to_contain_text("Scorecard")


def test_a_menu_closes_after_a_choice_on_the_same_page(page):
    page.set_viewport_size(PHONE)
    visit(page, "running.html")
    page.locator(".secondary-toggle:visible").click()
    page.get_by_role("dialog").get_by_role("link", name="Where the results go").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("heading", name="Where the results go")).to_be_in_viewport()

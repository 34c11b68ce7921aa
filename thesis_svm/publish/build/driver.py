"""The driver: execute what has changed, render, and only then replace the published book."""

import itertools
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from thesis_svm.publish import scorecard
from thesis_svm.publish.build import editions, site
from thesis_svm.publish.build.cache import Cache, with_outputs
from thesis_svm.publish.build.execute import execute, refuse_warnings
from thesis_svm.publish.build.links import Bibliography
from thesis_svm.publish.build.sources import assign_parameters, find_chapters, has_tag, read_chapter
from thesis_svm.publish.errors import BuildError
from thesis_svm.resources import PACKAGE, ROOT
from thesis_svm.runtime.threads import available_cores

_BANNER_FILE = ".banner"  # marks a folder as ours; empty in a whole book at full scale
_QUICK = "Quick run: the experiments are cut short, so these are not the book's results."


def build(
    out: Path, names: Sequence[str] = (), given: Mapping[str, str] = {}, root: Path = ROOT
) -> Path:
    """Build the named chapters (default: all) with the given parameters; return the first page.

    The book goes to ``out/html``. A partial or quick build never replaces a whole book there, but
    goes to ``out/preview``. With any parameter but `quick` the chapters are the reader's own
    experiment, and go to a new folder in ``out/runs``.
    """
    out = out.absolute()
    sources = {path.stem: read_chapter(path) for path in find_chapters(root, names)}
    parameters = assign_parameters(sources, given)
    quick = any(values.get("quick") for values in parameters.values())
    if set(given) - {"quick"}:
        own = {name: values for name, values in parameters.items() if set(values) - {"quick"}}
        return _build_report(root, sources, own, _QUICK if quick else "", out)
    return _build_book(root, sources, quick, out)


def export_notebooks(folder: Path, root: Path = ROOT) -> None:
    """Write each chapter into `folder` as a notebook, unless a file of that name is there."""
    folder.mkdir(parents=True, exist_ok=True)
    bibliography = Bibliography(root)
    for source in find_chapters(root):
        path = folder / f"{source.stem}.ipynb"
        if path.exists():
            print(f"kept   {path}")
        else:
            nbformat.write(editions.as_notebook(read_chapter(source), bibliography), path)
            print(f"wrote  {path}")


def _build_book(root: Path, sources: Mapping[str, NotebookNode], quick: bool, out: Path) -> Path:
    _refuse_foreign(out / "html")
    _refuse_foreign(out / "preview" / "html")
    everything = find_chapters(root)
    cache = Cache(out / "cache", [PACKAGE, root / "data"])
    parameters = {"quick": True} if quick else {}
    every = {path.stem: sources.get(path.stem) or read_chapter(path) for path in everything}
    runs = {name: cache.load(name, source, parameters) for name, source in every.items()}
    for name in filter(runs.get, runs):
        print(f"{name}: up to date", flush=True)

    def run(name: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            executed = execute(name, every[name], parameters, Path(folder), with_traceback=True)
        refuse_warnings(name, executed)
        cache.store(name, every[name], parameters, executed)
        runs[name] = executed

    _run_all(run, {name: source for name, source in sources.items() if not runs[name]})
    chapters = {name: with_outputs(every[name], ran) for name, ran in runs.items() if ran}

    pages = sorted(path.relative_to(root).as_posix() for path in (root / "book").rglob("*.md"))
    banner = _QUICK if quick else ""
    if len(chapters) < len(everything):
        banner = f"Partial build: {len(chapters)} of {len(everything)} chapters. {banner}".strip()
        pages = [page for page in pages if not page.startswith("book/api")]  # slow to render
    marker = out / "html" / _BANNER_FILE
    if banner and marker.exists() and not marker.read_text():
        out = out / "preview"
    return _publish(root, chapters, pages, banner, out)


def _run_all(run: Callable[[str], None], sources: Mapping[str, NotebookNode]) -> None:
    """Two chapters at a time, since few keep two cores busy. Those tagged "alone" follow."""
    alone = [name for name in sources if any(has_tag(c, "alone") for c in sources[name].cells)]
    with ThreadPool(min(2, available_cores())) as pool:
        list(pool.imap_unordered(run, [name for name in sources if name not in alone]))
    for name in alone:
        run(name)


def _build_report(
    root: Path,
    sources: Mapping[str, NotebookNode],
    parameters: Mapping[str, Mapping[str, Any]],
    banner: str,
    out: Path,
) -> Path:
    folder = _new_run_folder(out / "runs")
    try:
        chapters = {}
        for name, values in parameters.items():
            executed = execute(name, sources[name], values, folder, with_traceback=False)
            chapters[name] = with_outputs(sources[name], executed)
        return _publish(root, chapters, ["book/bibliography.md"], banner, folder)
    finally:
        for path in sorted(path for path in folder.iterdir() if path.name != "html"):
            print(f"Saved {path}")
        if not any(folder.iterdir()):
            folder.rmdir()


def _publish(
    root: Path, chapters: Mapping[str, NotebookNode], pages: Sequence[str], banner: str, out: Path
) -> Path:
    print("Rendering the pages", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    # Inside `out`, so that the finished site moves into place by a rename.
    with tempfile.TemporaryDirectory(prefix="rendering-", dir=out) as name:
        workspace = Path(name)
        claims = scorecard.collect(chapters)
        scorecard.write_csv(claims, workspace / "scorecard.csv", _QUICK in banner)
        html = site.render(root, chapters, pages, banner, workspace)
        (html / _BANNER_FILE).write_text(banner)
        if (out / "html").exists():
            (out / "html").rename(workspace / "previous")
        html.rename(out / "html")
        if "book/scorecard.md" in pages:
            shutil.copy(workspace / "scorecard.csv", out)
    return out / "html" / "index.html"


def _refuse_foreign(html: Path) -> None:
    if html.exists() and any(html.iterdir()) and not (html / _BANNER_FILE).exists():
        raise BuildError(f"{html} was not written by this command. Move it, or give another --out.")


def _new_run_folder(runs: Path) -> Path:
    stamp = time.strftime("%Y-%m-%d-%H%M%S")
    for attempt in itertools.count(1):
        folder = runs / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder

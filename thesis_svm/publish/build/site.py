"""From executed chapters and prose pages to a folder of HTML, with Jupyter Book."""

import html
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbformat import NotebookNode
from sphinx.util.console import strip_colors

from thesis_svm.publish import scorecard
from thesis_svm.publish.build import editions, figures
from thesis_svm.publish.build.links import Bibliography, resolve_for_site, site_name
from thesis_svm.publish.errors import BuildError


def render(
    root: Path,
    chapters: Mapping[str, NotebookNode],
    pages: Sequence[str],
    banner: str,
    workspace: Path,
) -> Path:
    """Build a site in the new folder `workspace`, and return the folder of its HTML.

    `pages` are the prose pages to include, as paths from `root`. `banner` tops every page.
    """
    bibliography = Bibliography(root)
    published = [*(f"notebooks/{name}.py" for name in chapters), *pages]
    _write_sources(root, chapters, pages, published, bibliography, workspace)
    _write_settings(root, published, banner, workspace)
    site = _run_jupyter_book(workspace)
    # The theme's download button offers these files.
    for name, chapter in chapters.items():
        download = site / "_sources" / "notebooks" / f"{name}.ipynb"
        nbformat.write(editions.as_notebook(chapter, bibliography), download)
    _copy_as_scripts(site / "_sources")
    return site


def _copy_as_scripts(folder: Path) -> None:
    """A page opened from a folder cannot fetch a file to save it, but it can run a script."""
    for path in list(folder.rglob("*.*")):
        call = f"saveFile({json.dumps(path.name)}, {json.dumps(path.read_text(encoding='utf-8'))})"
        path.with_name(f"{path.name}.js").write_text(call)


def _write_sources(
    root: Path,
    chapters: Mapping[str, NotebookNode],
    pages: Sequence[str],
    published: Sequence[str],
    bibliography: Bibliography,
    workspace: Path,
) -> None:
    cited: set[str] = set()

    def resolver(source: str) -> Callable[[str], str]:
        return lambda markdown: resolve_for_site(markdown, source, root, published, cited)

    for name in ("_static", "_templates"):
        shutil.copytree(root / "book" / name, workspace / name)
    folder = workspace / "notebooks"
    folder.mkdir()
    for name, chapter in chapters.items():
        page = editions.as_page(chapter, resolver(f"notebooks/{name}.py"), workspace)
        nbformat.write(page, folder / f"{name}.ipynb")

    texts = {page: resolver(page)((root / page).read_text(encoding="utf-8")) for page in pages}
    claims = scorecard.collect(chapters)
    references = bibliography.references(cited)
    computed = {
        "<!-- totals -->": scorecard.totals(claims),
        "<!-- answers -->": scorecard.answers(chapters),
        "<!-- overview -->": scorecard.overview(claims),
        "<!-- claims -->": scorecard.details(claims),
        "<!-- references -->": "\n\n".join(f"(cite-{k})=\n{v}" for k, v in references.items()),
    }
    for name, figure in figures.by_number(chapters).items():
        if any(f"<!-- {name} -->" in text for text in texts.values()):
            computed[f"<!-- {name} -->"] = figures.as_markdown(figure, workspace)
    for source, text in texts.items():
        path = workspace / f"{site_name(source)}.md"
        path.parent.mkdir(exist_ok=True)
        lines = [computed.get(line, line) for line in text.split("\n")]
        path.write_text("\n".join(lines), encoding="utf-8")


def _write_settings(root: Path, published: Sequence[str], banner: str, workspace: Path) -> None:
    config = yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8"))
    config["sphinx"]["config"]["html_theme_options"]["announcement"] = html.escape(banner)
    (workspace / "_config.yml").write_text(yaml.safe_dump(config))

    toc = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))
    names = [site_name(source) for source in published]
    # A report on the reader's data has no front page, and opens at its chapter.
    toc["root"] = site_name(toc["root"]) if site_name(toc["root"]) in names else names.pop(0)
    parts = [part | {"chapters": _keep(part["chapters"], names)} for part in toc["parts"]]
    toc["parts"] = [part for part in parts if part["chapters"]]
    (workspace / "_toc.yml").write_text(yaml.safe_dump(toc))


def _keep(entries: list[dict[str, Any]], names: Sequence[str]) -> list[dict[str, Any]]:
    kept = []
    for entry in entries:
        if (name := site_name(entry["file"])) in names:
            sections = _keep(entry.get("sections", []), names)
            kept.append({"file": name} | ({"sections": sections} if sections else {}))
    return kept


def _run_jupyter_book(workspace: Path) -> Path:
    # The workspace is always new: on a second pass Sphinx would not repeat its warnings.
    program = "from jupyter_book.cli.main import main; main()"
    options = ["--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    command = [sys.executable, "-P", "-X", "utf8", "-c", program, "build", str(workspace), *options]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    if result.returncode:
        warnings = result.stderr.split("Traceback (most recent call last)")[0] or result.stderr
        warnings = strip_colors(warnings).replace(f"{workspace}/", "")
        raise BuildError(f"{warnings}\nJupyter Book could not render the pages.")
    return workspace / "_build" / "html"

"""The two editions of a chapter: a page of the book, and a notebook for plain JupyterLab."""

import ast
import copy
from collections.abc import Callable, Iterator
from itertools import groupby, takewhile
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from thesis_svm.publish import scorecard
from thesis_svm.publish.build import figures
from thesis_svm.publish.build.links import Bibliography, resolve_for_notebook
from thesis_svm.publish.build.sources import has_tag

# These calls only repeat the words that they show, so the page leaves them out of its code.
_PRESENTATION = {"say", "figure", "table", "animation", "sliders", "claim", "finding", "listing"}


def as_notebook(chapter: NotebookNode, bibliography: Bibliography) -> NotebookNode:
    """The chapter with its solutions and long code collapsed, and its references at the end."""
    notebook = copy.deepcopy(chapter)
    cited: set[str] = set()
    _resolve_links(notebook, lambda markdown: resolve_for_notebook(markdown, cited))
    cells = []
    for is_solution, group in _group_solutions(notebook):
        if is_solution:
            collapsed = {"jp-MarkdownHeadingCollapsed": True}
            cells.append(new_markdown_cell("#### Solution", metadata=collapsed))
        cells.extend(group)
    for cell in cells:
        if has_tag(cell, "hide-input") or has_tag(cell, "remove-input"):
            cell.metadata.jupyter = {"source_hidden": True}
        for output in cell.get("outputs", []):
            output.get("metadata", {}).pop("sliders", None)  # only the site plays these frames
    if cited:
        references = bibliography.references(cited).values()
        cells.append(new_markdown_cell("\n\n".join(["## References", *references])))
    notebook.cells = cells
    return notebook


def as_page(chapter: NotebookNode, resolve: Callable[[str], str], workspace: Path) -> NotebookNode:
    """The executed chapter as Jupyter Book needs it. Its images go into `workspace`."""
    page = copy.deepcopy(chapter)
    _resolve_links(page, resolve)
    _fold_setup(page)
    cells = []
    for is_solution, group in _group_solutions(page):
        shown = [_page_cell(cell, workspace) for cell in group]
        if is_solution:
            opening = new_markdown_cell('<details class="solution"><summary>Solution</summary>')
            shown = [opening, *shown, new_markdown_cell("</details>")]
        cells.extend(shown)
    page.cells = cells
    return page


def _fold_setup(page: NotebookNode) -> None:
    """Fold the silent cells that follow the introduction, such as the imports, into one line."""
    setup = list(takewhile(lambda cell: cell.get("outputs") == [], page.cells[1:]))
    if setup:
        folded = new_code_cell("\n\n".join(cell.source for cell in setup))
        prompts = {"code_prompt_show": "Show the setup", "code_prompt_hide": "Hide the setup"}
        folded.metadata = {"tags": ["hide-input"], "mystnb": prompts}
        page.cells[1 : 1 + len(setup)] = [folded]


def _group_solutions(notebook: NotebookNode) -> Iterator[tuple[bool, Iterator[NotebookNode]]]:
    return groupby(notebook.cells, key=lambda cell: has_tag(cell, "solution"))


def _resolve_links(notebook: NotebookNode, resolve: Callable[[str], str]) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = resolve(cell.source)
        for output in cell.get("outputs", []):
            if "text/markdown" in output.get("data", {}):
                output.data["text/markdown"] = resolve(output.data["text/markdown"])


def _page_cell(cell: NotebookNode, workspace: Path) -> NotebookNode:
    if cell.cell_type != "code":
        return cell
    cell.outputs = [_page_output(output, workspace) for output in cell.outputs]
    code = _without_presentation(cell.source)
    if code:
        cell.source = code
    else:
        cell.metadata.tags = ["remove-input"]
    return cell


def _page_output(output: NotebookNode, workspace: Path) -> NotebookNode:
    metadata = output.get("metadata", {})
    if "claim" in metadata:
        claim = scorecard.Claim(**metadata["claim"])
        markdown = f"(tested-{claim.id.lower()})=\n{scorecard.boxed(claim)}"
    elif "caption" in metadata:
        markdown = "{.book-caption}\n" + output.data["text/markdown"]
    elif figures.is_figure(output):
        markdown = figures.as_markdown(output, workspace)
    else:
        return output
    return new_output("display_data", data={"text/markdown": markdown})


def _without_presentation(code: str) -> str:
    try:
        statements = ast.parse(code).body
    except SyntaxError:  # IPython's magics are not Python
        return code
    lines = code.split("\n")
    for statement in reversed(statements):
        match statement:
            case ast.Expr(ast.Call(ast.Name(name))) if name in _PRESENTATION:
                del lines[statement.lineno - 1 : statement.end_lineno]
    return "\n".join(lines).strip()

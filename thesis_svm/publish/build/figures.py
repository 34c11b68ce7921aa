"""A figure as the site shows it: its images as files, and the controls of its sliders."""

import base64
import hashlib
import html
import json
import math
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from nbformat import NotebookNode


def as_markdown(output: NotebookNode, workspace: Path) -> str:
    """The figure in `output`, for any page of the site whose sources are in `workspace`."""
    image = output.metadata["image/png"]
    path = _write_image(output.data["image/png"], "png", "notebooks", workspace)
    alt = html.escape(" ".join(image["alt"].split()))
    markdown = f'<img src="/{path}" alt="{alt}" width="{image["width"]}">'
    if "sliders" in output.metadata:
        markdown += "\n\n" + _controls(output.metadata["sliders"], workspace)
    return markdown


def by_number(chapters: Mapping[str, NotebookNode]) -> dict[str, NotebookNode]:
    """The chapters' figures, under names such as "Figure 2.4"."""
    return {
        caption.data["text/markdown"].split("**")[1].removesuffix("."): figure
        for chapter in chapters.values()
        for cell in chapter.cells
        for figure, caption in pairwise(cell.get("outputs", []))
        if is_figure(figure) and "caption" in caption.get("metadata", {})
    }


def is_figure(output: NotebookNode) -> bool:
    """Whether a chapter showed this output with `figure` or `sliders`."""
    return "alt" in output.get("metadata", {}).get("image/png", {})


def _controls(sliders: Mapping[str, Any], workspace: Path) -> str:
    """A range input for each slider. `book.js` swaps the frames into the image before them."""
    frames = {
        ",".join(map(str, position)): _write_image(webp, "webp", "_static/frames", workspace)
        for position, webp in sliders["frames"]
    }
    rows = [
        f'<label><code>{html.escape(name)}</code><input type="range" max="{len(labels) - 1}" '
        f'value="{index}" data-labels="{html.escape(json.dumps(labels))}" autocomplete="off">'
        f"<output>{html.escape(labels[index])}</output></label>"
        for (name, labels), index in zip(sliders["labels"], sliders["start"], strict=True)
    ]
    if 1 + len(frames) < math.prod(len(labels) for _, labels in sliders["labels"]):
        rows.append("<small>Moving one may reset another. In JupyterLab all are free.</small>")
    data = html.escape(json.dumps(frames))
    return f'<div class="sliders" data-frames="{data}">{"".join(rows)}</div>'


def _write_image(encoded: str, suffix: str, folder: str, workspace: Path) -> str:
    content = base64.b64decode(encoded)
    path = f"{folder}/{hashlib.sha256(content).hexdigest()[:16]}.{suffix}"
    (workspace / folder).mkdir(parents=True, exist_ok=True)
    (workspace / path).write_bytes(content)
    return path

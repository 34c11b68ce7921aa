"""What a chapter calls to show its results, alike in JupyterLab and in the book."""

import html
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Markdown, display
from matplotlib.animation import Animation
from matplotlib.figure import Figure

from thesis_svm.publish.markup import escape, markdown_table
from thesis_svm.publish.scorecard import Claim
from thesis_svm.publish.sliders import show_with_sliders
from thesis_svm.publish.style import as_output
from thesis_svm.publish.verdict import MARGIN, Part, directions, judge, magnitudes

__all__ = [
    "MARGIN",
    "Part",
    "animation",
    "claim",
    "escape",
    "figure",
    "finding",
    "listing",
    "say",
    "sliders",
    "table",
]


def say(text: str) -> None:
    """Show Markdown as prose, so that the numbers in a sentence come from the code that ran."""
    display(Markdown(inspect.cleandoc(text)))


def listing(function: Callable[..., Any]) -> None:
    """Show the source of one of the package's functions."""
    display(Markdown(f"```python\n{textwrap.dedent(inspect.getsource(function))}```"))


def figure(fig: Figure, number: str, caption: str, *, alt: str) -> None:
    """Show and close `fig`, with a Markdown caption and plain `alt` text for screen readers."""
    data, metadata = as_output(fig, alt)
    display(data, metadata=metadata, raw=True)
    _show_caption("Figure", number, caption)


def table(
    frame: pd.DataFrame,
    number: str | None = None,
    caption: str = "",
    *,
    formats: str | Mapping[Any, str] = {},
    markdown: bool = False,
) -> None:
    """Show a data frame, under a caption if it has a `number`.

    The index is shown unless it is unnamed integers. `formats` is one format for all floats, or one
    for each column; other numbers get four digits, or all of their whole part. Headers and cells
    stay text, unless `markdown` is true.
    """
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    protect = str if markdown else escape
    header = [protect(_column_title(name)) for name in frame.columns]
    columns = [
        [protect(_format_cell(value, name, formats)) for value in column]
        for name, column in frame.items()
    ]
    right = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    if number:
        _show_caption("Table", number, caption)
    display(Markdown(markdown_table(header, zip(*columns, strict=True), right)))


def animation(frames: Animation, number: str, caption: str, *, alt: str) -> None:
    """Show a matplotlib animation in a player that needs no network."""
    player = frames.to_jshtml(default_mode="once")
    plt.close()
    # The player links to a font of icons, which the book and JupyterLab both bring themselves.
    player = re.sub(r"<link[^>]*>", "", player)
    player = player.replace("<img ", f'<img alt="{html.escape(alt)}" ')
    display(HTML(player))
    _show_caption("Figure", number, caption)


def sliders(
    draw: Callable[..., Figure], number: str, caption: str, *, alt: str, **choices: Sequence[Any]
) -> None:
    """Show the figure that `draw` returns, with a slider for each keyword.

    Each keyword lists the values of one parameter of `draw`, whose defaults are the starting point.
    The book draws every combination ahead if there are 40 at most, and otherwise those that move
    the fewest sliders.
    """
    show_with_sliders(draw, choices, alt)
    _show_caption("Figure", number, caption)


def claim(
    id: str,
    claim: str,
    *,
    published: str,
    parts: Sequence[Part] = (),
    cause: str = "not isolated",
    rule: str = "",
    ours: str = "",
    verdict: str | None = None,
) -> None:
    """Show the test of one of the theses' claims, and record it for the scorecard.

    The verdict follows from the `parts`, unless a `verdict` takes their place. `rule` says how the
    claim is tested, `ours` gives our figures and `cause` what an ablation shows. All is plain text.
    """
    if bool(parts) == bool(verdict):
        raise ValueError(f"Claim {id} needs either its parts or a verdict, and not both.")
    found = (directions(parts), magnitudes(parts)) if parts else ([], [])
    record = Claim(id, claim, published, rule, ours, verdict or judge(parts), *found, cause)
    display(Markdown(record.as_markdown()), metadata={"claim": vars(record)})


def finding(question: str, answer: str) -> None:
    """Show a question and its answer, in plain text, here and at the top of the scorecard."""
    text = f"**{escape(question)}** {escape(answer.strip())}"
    display(Markdown(text), metadata={"finding": text})


def _show_caption(kind: str, number: str, caption: str) -> None:
    text = f"**{kind} {number}.** {inspect.cleandoc(caption)}"
    display(Markdown(text), metadata={"caption": True})


def _column_title(name: object) -> str:
    levels = name if isinstance(name, tuple) else [name]
    return ", ".join(str(level) for level in levels if level != "")


def _format_cell(value: Any, column: object, formats: str | Mapping[Any, str]) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, str):
        return value
    if not isinstance(formats, str) and column in formats:
        return formats[column].format(value)
    if not pd.api.types.is_float(value) and not pd.api.types.is_integer(value):
        return str(value)
    if pd.api.types.is_float(value) and isinstance(formats, str):
        return formats.format(value)
    return f"{value:,.0f}" if abs(value) > 9999 else f"{value:.4g}"

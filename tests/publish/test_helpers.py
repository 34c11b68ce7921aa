import html

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_notebook, new_output

from thesis_svm import cli
from thesis_svm.publish import chapter, scorecard
from thesis_svm.publish.errors import BuildError


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(chapter, "display", lambda output, **options: outputs.append(output))
    return outputs


@settings(derandomize=True, deadline=None)
@given(st.text(alphabet="<>&#;*_`[]()!\\$|~{}:/.-=\"'\n ab1é", min_size=1))
def test_escaped_text_is_rendered_as_itself(text):
    rendered = MarkdownIt().render(f"x{chapter.escape(text)}x")
    inner = rendered.removeprefix("<p>").removesuffix("</p>\n")
    inner = inner.replace("<span>", "").replace("</span>", "")
    assert "<" not in inner
    assert html.unescape(inner) == " ".join(f"x{text}x".split())


def test_a_table_shows_its_labels_formats_and_gaps(shown):
    frame = pd.DataFrame(
        {"rows": [32561, 2011], "F1": [0.5, np.nan], "gap": [0.000123456, 12345.6]},
        index=pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")], names=["set", None]),
    )
    chapter.table(frame, formats={"F1": "{:.1%}"})
    table = BeautifulSoup(MarkdownIt("js-default").render(shown[0].data), "html.parser")
    assert [[cell.text for cell in row(["th", "td"])] for row in table("tr")] == [
        ["set", "", "rows", "F1", "gap"],
        ["a", "x", "32,561", "50.0%", "0.0001235"],
        ["a", "y", "2011", "", "12,346"],
    ]


def test_a_listing_is_the_source_of_a_method_without_its_indent(shown):
    chapter.listing(scorecard.Claim.as_markdown)
    (block,) = MarkdownIt().parse(shown[0].data)
    assert block.info == "python"
    assert block.content.startswith("def as_markdown(self")


def recorded(*ids):
    claims = [scorecard.Claim(id, "c", "p", "r", "o", "partly") for id in ids]
    outputs = [new_output("display_data", metadata={"claim": vars(claim)}) for claim in claims]
    return new_notebook(cells=[new_code_cell(outputs=outputs)])


def test_claims_are_ordered_by_thesis_and_number():
    rows = scorecard.collect({"05-a": recorded("S1", "K10"), "06-b": recorded("K2")})
    assert [(claim.id, name) for claim, name in rows] == [
        ("K2", "06-b"),
        ("K10", "05-a"),
        ("S1", "05-a"),
    ]


def test_the_csv_of_a_quick_run_says_so(tmp_path):
    scorecard.write_csv(scorecard.collect({"05-a": recorded("K2")}), tmp_path / "a.csv", quick=True)
    row = (tmp_path / "a.csv").read_text().splitlines()[1]
    assert row == "K2,c,p,Quick run: o,partly,05-a,,,not isolated"


def test_a_claim_has_one_known_verdict():
    with pytest.raises(BuildError, match="K2 is recorded 2 times"):
        scorecard.collect({"05-a": recorded("K2"), "06-b": recorded("K2")})
    with pytest.raises(ValueError, match="'mostly'"):
        scorecard.Claim("K2", "c", "p", "r", "o", "mostly")


def test_the_command_says_which_extra_is_missing(monkeypatch, capsys):
    monkeypatch.setattr(cli, "find_spec", lambda name: None)
    assert cli.main(["book"]) == 1
    assert 'pip install ".[book]"' in capsys.readouterr().err


def test_the_command_prints_an_error_with_no_traceback(tmp_path, capsys):
    assert cli.main(["book", "--out", str(tmp_path), "colonels"]) == 1
    assert capsys.readouterr().err.startswith("There is no chapter 'colonels'.")

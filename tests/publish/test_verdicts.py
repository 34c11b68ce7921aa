"""The intervals and the rule behind every verdict."""

import ast
import itertools
from pathlib import Path

import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from scipy import stats

from thesis_svm.publish import chapter, scorecard
from thesis_svm.publish.measure import (
    Effect,
    exact,
    geometric,
    mean,
    paired,
    proportion,
    resampled,
    side_by_side,
    span,
    timed,
)
from thesis_svm.publish.verdict import Part, judge

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.py"))


def test_a_paired_interval_is_that_of_the_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 7))
    effect = paired(first, second)
    assert (effect.low, effect.high) == pytest.approx(
        stats.ttest_rel(first, second).confidence_interval()
    )


def test_the_bootstrap_of_a_mean_is_near_its_t_interval():
    values = np.random.default_rng(0).exponential(size=400)
    found, truth = resampled(lambda rows: values[rows].mean(), len(values)), mean(values)
    assert found.value == truth.value
    assert found.high - found.low == pytest.approx(truth.high - truth.low, rel=0.06)


def test_a_geometric_mean_treats_a_ratio_and_its_inverse_alike():
    ratios = np.array([0.5, 2, 3, 9])
    effect, inverse = geometric(ratios), geometric(1 / ratios)
    assert effect.value == pytest.approx(stats.gmean(ratios))
    assert effect.low * inverse.high == pytest.approx(1)


def test_a_span_runs_from_least_to_greatest():
    assert span([0.08, -0.03, 0.01]) == "\N{MINUS SIGN}3% to 8%"


def test_the_ends_of_a_proportion_leave_two_and_a_half_per_cent():
    effect = proportion(30, 36)
    assert stats.binom.sf(29, 36, effect.low) == pytest.approx(0.025)
    assert stats.binom.cdf(30, 36, effect.high) == pytest.approx(0.025)


@pytest.mark.parametrize("values", [[1.0], [[1, 2], [3, 4]], [1, np.nan]])
def test_values_that_give_no_interval_are_refused(values):
    with pytest.raises(ValueError, match="interval"):
        mean(values)


def test_the_timer_takes_the_best_try_and_repeats_short_calls():
    ticks = iter([0, 1, 8, 10, 11, 12, 16])  # two calls in 8, then three in 6
    assert timed(abs, -3, tries=2, at_least=5, clock=ticks.__next__) == (3, 2)


def test_side_by_side_keeps_the_order():
    assert side_by_side(pow, range(20), itertools.repeat(2, 20)) == [n**2 for n in range(20)]


@pytest.mark.parametrize(
    ("low", "high", "options", "direction"),
    [
        (1, 2, {}, "holds"),
        (-2, -1, {}, "contrary"),
        (-1, 9, {}, "no detectable difference"),
        (0, 0, {}, "no detectable difference"),
        (0.4, 0.9, {"null": 0.5}, "no detectable difference"),
        (0, 0, {"same_within": 0}, "holds"),
        (-2, -1, {"same_within": 3}, "holds"),
        (1, 4, {"same_within": 3}, "not shown"),
        (4, 5, {"same_within": 3}, "contrary"),
        (-2, 9, {"no_worse_within": 3}, "holds"),
        (-4, 9, {"no_worse_within": 3}, "not shown"),
        (-5, -4, {"no_worse_within": 3}, "contrary"),
    ],
)
def test_direction(low, high, options, direction):
    assert Part("p", Effect((low + high) / 2, low, high), **options).direction == direction


@pytest.mark.parametrize(
    ("ours", "options", "magnitude"),
    [
        (8, {"published": 16}, "agrees"),
        (33, {"published": 16}, "differs"),
        (-16, {"published": 16}, "differs"),
        (-2, {"published": -1.3}, "agrees"),
        (0.55, {"published": 0.7, "null": 0.5}, "differs"),
        (0.86, {"published": 0.95, "null": 0.5}, "agrees"),
        (0.9, {"published": 0.94, "null": None, "ceiling": 1}, "agrees"),
        (0.8, {"published": 0.94, "null": None, "ceiling": 1}, "differs"),
        (190, {"published": 100, "null": None, "ceiling": float("inf")}, "agrees"),
        (210, {"published": 100, "null": None, "ceiling": float("inf")}, "differs"),
        (1, {}, None),
    ],
)
def test_magnitude(ours, options, magnitude):
    assert Part("p", exact(ours), **options).magnitude == magnitude


@pytest.mark.parametrize("options", [{"ceiling": 1}, {"null": 0.5, "ceiling": 1}, {"null": None}])
def test_no_part_chooses_where_its_magnitude_is_measured_from(options):
    with pytest.raises(ValueError, match="if `null` is None, and only then"):
        Part("p", exact(0.9), published=0.95, **options)


def test_a_figure_that_rounds_to_zero_has_no_minus():
    assert f"{Effect(-0.0001, -0.002, 0.001):.1%}" == "0.0% (\N{MINUS SIGN}0.2% to 0.1%)"


def test_verdict():
    holds, fails = Part("p", exact(1), published=1), Part("p", exact(-1))
    agrees, differs = (Part("p", exact(1), null=None, published=x, ceiling=0) for x in (1, 9))
    assert judge([holds, agrees]) == "reproduced"
    assert judge([holds, differs]) == judge([holds, fails]) == "partly"
    assert judge([fails, agrees]) == "not reproduced"
    with pytest.raises(ValueError, match="a direction"):
        judge([agrees])


@pytest.fixture
def outputs(monkeypatch):
    shown = []
    monkeypatch.setattr(
        chapter,
        "display",
        lambda _, metadata: shown.append(new_output("display_data", metadata=metadata)),
    )
    return shown


def test_a_claim_takes_a_verdict_only_in_place_of_parts(outputs):
    chapter.claim("K1", "c", published="p", rule="r", ours="o", verdict="partly")
    assert outputs[0].metadata.claim.verdict == "partly"
    with pytest.raises(ValueError, match="not both"):
        chapter.claim("K1", "c", published="p", parts=[Part("p", exact(-1))], verdict="reproduced")


def test_a_finding_reaches_the_scorecard(outputs):
    chapter.finding("Faster", "By 2")
    notebooks = {"07-a": new_notebook(cells=[new_code_cell(outputs=outputs)])}
    assert scorecard.answers(notebooks) == "- **Faster** By 2 ([Chapter 7](notebooks/07-a.ipynb))"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_no_chapter_chooses_its_own_verdict(path):
    chosen = {
        ast.unparse(keyword.value)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "claim"
        for keyword in node.keywords
        if keyword.arg == "verdict"
    }
    assert chosen <= {"'cannot be decided from the text'"}

"""What the deviations pages infer from Kinto's tables follows from their printed figures."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from thesis_svm.datasets import load_newsgroups, load_published

FOLDER = Path(__file__).parents[2] / "book/deviations"
PAGE = " ".join((FOLDER / "text.md").read_text("utf-8").split())
APPENDIX = load_published("kinto-appendix-e")


def denominator(percentages):
    """The least number of posts of which all these percentages are whole numbers."""
    n_posts = np.arange(1, 401)
    right = np.outer(percentages.dropna(), n_posts) / 100
    fits = (np.abs(right - right.round()) <= n_posts * 1.1e-5).all(axis=0)
    return n_posts[fits.argmax()] if fits.any() else ""


def row_of(negative):
    group = load_published("kinto-table-6.5").set_index("number")["group"][negative]
    runs = APPENDIX.query("positive == 1 and negative == @negative").groupby("weighting")
    scored = [denominator(runs.get_group(name)["test_negative"]) for name in ("atn", "ntc", "nnn")]
    size = len(load_newsgroups(subset="test", categories=[group]).data)
    return " ".join("| {} | {} | {} | {} | {} |".format(group, *scored, size).split())


@pytest.mark.parametrize("negative", [2, 7, 10, 14, 18])
def test_the_numbers_of_posts_scored(negative):
    assert row_of(negative) in PAGE


def test_the_runs_that_do_not_fit_their_training_posts():
    least = APPENDIX[["train_positive", "train_negative"]].min(axis=1)
    n = (least < 80).groupby(APPENDIX["weighting"]).sum()
    assert f"{n.ntc} of his 200 NTC runs, {n.nnn} NNN runs and {n.atn} ATN runs" in PAGE
    runs = APPENDIX.query("positive == 1 and negative == 2 and weighting == 'ntc'")
    shares = least[runs.index[runs["width"].isin([4, 5, 7])]]
    assert "{:.0f}%, {:.0f}% and {:.0f}% at widths 4, 5 and 7".format(*shares) in PAGE


def test_the_f1_on_adult_is_not_that_of_one_class():
    group = load_published("kinto-table-8.1").set_index("group").loc[4]
    harmonic = 2 / (1 / group["precision"] + 1 / group["recall"])
    said = (
        f"{group['f1']:.2f}, is below the harmonic mean of his precision and recall, {harmonic:.2f}"
    )
    assert group["f1"] < harmonic
    assert said in (FOLDER / "partition.md").read_text("utf-8")


def test_the_printed_t_values_are_a_little_smaller_than_the_unpaired_test_gives():
    scores = load_published("kinto-table-7.7-7.11").groupby("negative")
    printed = load_published("kinto-table-7.12").set_index("negative")["t"]
    ours = scores[["smo_f1", "nsmo_f1"]].apply(lambda f1: stats.ttest_ind(*f1.T.values).statistic)
    shortfall = 1 - (printed / ours).median()
    assert f"about {shortfall:.0%} smaller" in (FOLDER / "nsmo.md").read_text("utf-8")

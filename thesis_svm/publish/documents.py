"""What the chapters on documents share: Kinto's collections, and how their results are shown."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import KFold

from thesis_svm.datasets import load_newsgroups, load_published, load_stop_words
from thesis_svm.estimators import OneClassSVM
from thesis_svm.publish import style
from thesis_svm.text import SmartTransformer, SmartVectorizer

STOP_WORDS = load_stop_words() | {"lt"}  # Reuters writes "<" as "&lt;"
CATEGORIES = load_published("kinto-table-6.4")["category"].tolist()  # the five largest of Reuters
GROUPS = load_published("kinto-table-6.5").set_index("number")["group"]  # by Kinto's numbers
BETWEEN = ~np.eye(len(CATEGORIES), dtype=bool)  # the cells off the diagonal
NU = 0.1  # of every one-class machine


def load_pair(positive: str, negative: str, subset: str) -> tuple[list[str], np.ndarray]:
    """The posts of two newsgroups, and their labels: 1 for the first group and 0 for the second."""
    posts, y = load_newsgroups(subset=subset, categories=[positive, negative], return_X_y=True)
    return posts, y if positive > negative else 1 - y  # the loader numbers them alphabetically


@cache
def _counted_posts() -> tuple[Any, np.ndarray, np.ndarray]:
    """The counts of stems in all posts, each post's group, and its part of the split."""
    posts: Any = load_newsgroups(subset="all")
    counts = SmartVectorizer("nnn", stop_words=STOP_WORDS).fit_transform(posts.data)
    is_train = np.arange(len(posts.data)) < len(load_newsgroups(return_X_y=True)[0])
    return counts, np.array(posts.target_names)[posts.target], np.where(is_train, "train", "test")


def count_pair(positive: str, negative: str, subset: str) -> tuple[Any, np.ndarray]:
    """As `load_pair`, with each post as its counts of stems. The collection is read once."""
    counts, groups, parts = _counted_posts()
    rows = np.isin(groups, [positive, negative]) & ((parts == subset) | (subset == "all"))
    return counts[rows], (groups[rows] == positive).astype(int)


def commonest(counts: Any, *, most: int | None = None, share: float = 1) -> np.ndarray:
    """The columns of the most frequent terms: this share of those in use, and so many at most."""
    totals = np.asarray(counts.sum(axis=0)).ravel()
    ranked = np.argsort(-totals, kind="stable")[: round(share * np.count_nonzero(totals))]
    return np.sort(ranked[:most])


def local_vectors(weighting: str, counts: Any, y: np.ndarray, new_counts: Any) -> tuple[Any, Any]:
    """Training posts and new ones, weighted over the 5,000 commonest stems of the positives."""
    terms, weigher = commonest(counts[y == 1], most=5000), SmartTransformer(weighting)
    return weigher.fit_transform(counts[:, terms]), weigher.transform(new_counts[:, terms])


def mean_f1(truth: np.ndarray, accepted: np.ndarray) -> float:
    """The mean of the categories' F1, from 0/1 columns. Quick enough for a bootstrap."""
    hits = np.sum(truth * accepted, axis=0)
    return float(np.mean(2 * hits / (truth.sum(axis=0) + accepted.sum(axis=0))))


def distances(X: Any) -> np.ndarray:
    """The distances between the distinct rows of an evenly spread sample of some hundreds."""
    matrix = pairwise_distances(X[:: max(X.shape[0] // 250, 1)])
    return matrix[np.triu(matrix) > 0]


def gamma_of(width: float) -> float:
    """The RBF kernel's gamma for a Gaussian of this standard deviation."""
    return 1 / (2 * width**2)


def two_thirds(n_stories: int) -> list[np.ndarray]:
    """The training rows of three folds."""
    return [rows for rows, _ in KFold(3, shuffle=True, random_state=0).split(np.arange(n_stories))]


def one_class_scores(weighting: str, counts: Any, new_counts: Any) -> np.ndarray:
    """A one-class machine's decision values for new stories, or minus infinity with no term."""
    weigher = SmartTransformer(weighting)
    X, X_new = weigher.fit_transform(counts), weigher.transform(new_counts)
    machine = OneClassSVM(nu=NU, gamma=gamma_of(np.median(distances(X))), n_jobs=1).fit(X)
    return np.where(X_new.getnnz(axis=1) > 0, machine.decision_function(X_new), -np.inf)


def acceptance(accepted: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """The share that each category's machine (row) accepts of each category's stories (column).

    Both arguments have a row for each story and a column for each category. Off the diagonal,
    a story that also has the machine's own category is left out, since it is no negative.

    Examples
    --------
    >>> topics = np.array([[1, 0], [1, 1], [0, 1]])
    >>> acceptance(np.array([[0, 1], [1, 1], [0, 1]]), topics).tolist()
    [[0.5, 0.0], [1.0, 1.0]]
    """
    inside = topics.astype(float)
    outside = 1 - inside
    with np.errstate(invalid="ignore"):
        shares = (accepted * outside).T @ inside / (outside.T @ inside)
    np.fill_diagonal(shares, (accepted * inside).sum(axis=0) / inside.sum(axis=0))
    return shares


def mean_shares(shares: np.ndarray) -> dict[str, float]:
    """The mean share of positives and of negatives in a matrix of `acceptance`."""
    return {"positives": np.diag(shares).mean(), "negatives": shares[BETWEEN].mean()}


def mean_auc(scores: np.ndarray, topics: np.ndarray) -> float:
    """The chance that a machine scores a positive above a negative; a tie counts half.

    The arguments are shaped as for `acceptance`. Each machine and other category has one voice.
    """
    outscored = np.empty(scores.shape)
    for column, values in enumerate(scores.T):
        positives = np.sort(values[topics[:, column] == 1])
        below, up_to = positives.searchsorted(values), positives.searchsorted(values, "right")
        outscored[:, column] = 1 - (below + up_to) / (2 * len(positives))
    return float(acceptance(outscored, topics)[BETWEEN].mean())


def draw_matrix(ax: Axes, matrix: ArrayLike, title: str, spec: str = ".2f", top: float = 1) -> None:
    """Draw a matrix of category against category, from white at 0 to dark blue at `top`."""
    ax.imshow(matrix, cmap="Blues", vmin=0, vmax=top, aspect="auto")
    for (row, column), value in np.ndenumerate(np.asarray(matrix)):
        color = "white" if value > 0.6 * top else style.BLACK
        ax.text(column, row, f"{value:{spec}}", ha="center", va="center", color=color, fontsize=8)
    ax.set_xticks(range(len(CATEGORIES)), CATEGORIES, fontsize=9, rotation=45, ha="right")
    ax.set_yticks(range(len(CATEGORIES)), CATEGORIES, fontsize=9)
    ax.set_title(title)

"""What the chapters on documents share, against the vectorizer and scikit-learn."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from thesis_svm.publish import documents
from thesis_svm.text import SmartVectorizer


@pytest.mark.parametrize("pair", [("sci.med", "alt.atheism"), ("alt.atheism", "misc.forsale")])
def test_posts_counted_once_give_the_vectors_of_a_fresh_local_vectorizer(pair):
    (posts, y), (new_posts, _) = (documents.load_pair(*pair, part) for part in ("train", "test"))
    (counts, labels), (new, _) = (documents.count_pair(*pair, part) for part in ("train", "test"))
    fresh = SmartVectorizer("atn", stop_words=documents.STOP_WORDS, max_features=5000, category=1)
    X, X_new = documents.local_vectors("atn", counts, labels, new)
    assert labels.tolist() == y.tolist()
    assert abs(X - fresh.fit_transform(posts, y)).max() < 1e-12
    assert abs(X_new - fresh.transform(new_posts)).max() < 1e-12


@pytest.mark.parametrize(("shape", "average"), [((50,), "binary"), ((50, 3), "macro")])
def test_the_mean_f1_is_scikit_learns(shape, average):
    truth, accepted = np.random.default_rng(0).integers(2, size=(2, *shape))
    expected = f1_score(truth, accepted, average=average)
    assert documents.mean_f1(truth, accepted) == pytest.approx(expected)


def test_the_mean_auc_counts_ties_and_rejected_stories_and_no_positive_as_a_negative():
    rng = np.random.default_rng(0)
    topics = (rng.random((300, 5)) < 0.3).astype(int)
    scores = rng.integers(6, size=topics.shape) + topics
    areas = []
    for own, other in permutations(range(5), 2):
        rows = topics[:, [own, other]].any(axis=1)
        areas.append(roc_auc_score(topics[rows, own], scores[rows, own]))
    found = documents.mean_auc(np.where(scores > 0, scores, -np.inf), topics)
    assert found == pytest.approx(np.mean(areas))

"""One against one: the order of the pairs of classes, where their coefficients lie, and the vote.

The pairs run (0, 1), (0, 2), ..., (1, 2), ..., and the machine of a < b is positive for a. With
rows sorted by class, it keeps the coefficients of a in row b - 1, and those of b in row a.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thesis_svm.runtime.linking import separate


class Pairs(NamedTuple):
    """The pairs of some number of classes."""

    classes: np.ndarray  # (pairs, 2)
    rows: np.ndarray  # (pairs, 2) of the coefficients of each of the two
    of_row: np.ndarray  # (classes, classes - 1) the pair that a class's row belongs to


@lru_cache(maxsize=4)
def class_pairs(n_classes: int) -> Pairs:
    """The layout for ``n_classes`` classes."""
    a, b = np.triu_indices(n_classes, 1)
    classes, rows = np.column_stack([a, b]), np.column_stack([b - 1, a])
    of_row = np.zeros((n_classes, n_classes - 1), np.uint32)
    of_row[classes, rows] = np.arange(len(a))[:, np.newaxis]
    return Pairs(classes, rows, of_row)


def winners(values: np.ndarray, n_classes: int, doubt: tuple | None = None) -> np.ndarray:
    """For each row of decision values the class with most votes, or the first of several.

    ``doubt`` bounds the values' errors, as a row's factor times a pair's. A row whose winner
    such errors could change gets -1.
    """
    if n_classes == 2:  # the same vote, in a tenth of the time
        found = (values[:, 0] <= 0).astype(np.int64)
        return np.where(np.abs(values[:, 0]) > doubt[0] * doubt[1], found, -1) if doubt else found
    found, (by_row, by_pair) = np.empty(len(values), np.int64), doubt or (np.empty(0),) * 2
    _vote(values, by_row, by_pair, np.empty((2, n_classes), np.int64), found)
    return found


@separate
def _vote(
    values: np.ndarray, by_row: np.ndarray, by_pair: np.ndarray, votes: np.ndarray, out: np.ndarray
) -> None:
    wins, losses = votes[0], votes[1]  # the certain ones
    for row in range(len(values)):
        for c in range(len(wins)):
            wins[c] = losses[c] = 0
        pair = 0
        for a in range(len(wins)):
            own, errors = values[row, pair:], by_pair[pair:]
            rival_wins, rival_losses = wins[a + 1 :], losses[a + 1 :]
            won = lost = 0
            for k in range(len(rival_wins)):
                error = by_row[row] * errors[k] if len(by_row) else 0.0
                a_wins, b_wins = own[k] > error, own[k] <= -error
                won, lost = won + a_wins, lost + b_wins
                rival_wins[k] += b_wins
                rival_losses[k] += a_wins
            wins[a] += won
            losses[a] += lost
            pair += len(rival_wins)
        best = 0
        for c in range(len(wins)):
            best = c if wins[c] > wins[best] else best
        out[row] = best
        for c in range(len(wins)):
            if c != best and len(wins) - 1 - losses[c] >= wins[best] + (c > best):
                out[row] = -1


def class_scores(values: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's votes, plus a confidence that never outweighs a vote, as in scikit-learn."""
    votes, confidence = np.zeros((2, len(values), n_classes))
    _tally(values, votes, confidence)
    return votes + confidence / (3 * (np.abs(confidence) + 1))


@separate
def _tally(values: np.ndarray, votes: np.ndarray, confidence: np.ndarray) -> None:
    for row in range(len(values)):
        pair = 0
        for a in range(votes.shape[1]):
            for b in range(a + 1, votes.shape[1]):
                value = values[row, pair]
                votes[row, a if value >= 0 else b] += 1  # unlike in `winners`, zero counts for a
                confidence[row, a] += value
                confidence[row, b] -= value
                pair += 1

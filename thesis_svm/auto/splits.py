"""Split rows so that copies stay together, and each part gets its share of every class."""

from itertools import accumulate, pairwise
from operator import mul
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from thesis_svm.datasets import Examples

_FEWEST_OF_A_CLASS = 20  # in a sample


def find_copies(X: Any, has_text: bool = False) -> np.ndarray:
    """Number the rows of a matrix, or of named columns, so that copies share a number.

    If the columns allow fewer combinations than there are rows, new rows will repeat old ones too,
    so each row counts as its own.
    """
    if sparse.issparse(X):
        X = X.sorted_indices()
        keys = [X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr)]
    else:
        if not isinstance(X, np.ndarray):
            X = np.column_stack([pd.factorize(X[name])[0] for name in X])
        keys = [row.tobytes() for row in X + 0]  # -0.0 + 0 is 0.0
    copies = pd.factorize(np.array(keys, dtype=object))[0]
    if has_text or sparse.issparse(X):
        return copies
    combinations = accumulate((len(np.unique(column)) for column in X.T), mul)
    return copies if any(each >= len(X) for each in combinations) else np.arange(len(X))


def deal(
    y: np.ndarray, groups: np.ndarray, n_parts: int, classifies: bool, rng: np.random.Generator
) -> np.ndarray:
    """Each row's part: the groups are sorted by their target, and dealt out like cards.

    A class that lies in a single group gets -1, since it must be trained on.
    """
    _, firsts, member_of = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = rng.permutation(len(firsts))
    order = shuffled[np.argsort(y[firsts[shuffled]], kind="stable")]
    # Each round is dealt in a new order, or the last part would get the larger targets.
    rounds = np.tile(np.arange(n_parts), (-(-len(order) // n_parts), 1))
    turns = rounds if classifies else rng.permuted(rounds, axis=1)
    parts = turns.ravel()[np.argsort(order)]
    if classifies:
        pairs = np.unique(y * len(firsts) + member_of)
        classes, members = np.divmod(pairs, len(firsts))
        parts[members[np.bincount(classes)[classes] == 1]] = -1
    return parts[member_of]


def sample(rows: np.ndarray, strata: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """About `size` of the rows, with each stratum's share of them but no fewer than 20."""
    if len(rows) <= size:
        return rows
    rows = rng.permutation(rows)
    rows = rows[np.argsort(strata[rows], kind="stable")]
    own = strata[rows]
    quotas = np.maximum(np.bincount(own) * size / len(rows), _FEWEST_OF_A_CLASS)
    return np.sort(rows[np.arange(len(rows)) - own.searchsorted(own) < quotas[own]])


def copies_in(examples: Examples) -> np.ndarray:
    """`find_copies` of a file's rows."""
    return find_copies(examples.X, any(each.kind == "text" for each in examples.formats.values()))


def hold_out(examples: Examples, random_state: Any = 0) -> tuple[np.ndarray, np.ndarray]:
    """Set a quarter of the rows aside, with every class's share and with copies together.

    Parameters
    ----------
    examples : Examples
        As `read_examples` returns them.
    random_state : int, Generator or None, default=0

    Returns
    -------
    train, test : ndarray of int
        Positions of rows. A class with only one different row is trained on.

    Examples
    --------
    >>> import pandas as pd
    >>> from thesis_svm.auto import hold_out
    >>> from thesis_svm.datasets import read_examples
    >>> train, test = hold_out(read_examples(pd.DataFrame({"x": range(8), "y": list("ab") * 4})))
    >>> len(train), len(test)
    (6, 2)
    """
    classifies = examples.task == "classification"
    y = np.unique(examples.y, return_inverse=True)[1]
    parts = deal(y, copies_in(examples), 4, classifies, np.random.default_rng(random_state))
    return np.flatnonzero(parts != 1), np.flatnonzero(parts == 1)

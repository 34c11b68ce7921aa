"""Generated problems."""

import numpy as np
from sklearn.utils import check_random_state, check_scalar


def make_chessboard(
    n_samples: int = 1000,
    *,
    n_squares: int = 4,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw points uniformly from a chessboard of unit squares; the class is the square's colour.

    Parameters
    ----------
    n_samples : int, default=1000
    n_squares : int, default=4
        Squares along each side, so the board is [0, n_squares] x [0, n_squares].
    random_state : int, RandomState or None, default=None
        Pass an int for the same points on every call.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
    y : ndarray of shape (n_samples,)
        0 on the colour of the square at the origin, 1 on the other.

    Examples
    --------
    >>> from thesis_svm.datasets import make_chessboard
    >>> X, y = make_chessboard(100, random_state=0)
    >>> X.shape, y.shape
    ((100, 2), (100,))
    """
    check_scalar(n_samples, "n_samples", (int, np.integer), min_val=1)
    check_scalar(n_squares, "n_squares", (int, np.integer), min_val=2)
    X = check_random_state(random_state).uniform(0, n_squares, size=(n_samples, 2))
    return X, X.astype(int).sum(axis=1) % 2

"""Values so far beyond the rest of a column that they would set its scale."""

import re

import numpy as np

from thesis_svm.kernels.extremes import GAP, ordinary_deviations
from thesis_svm.kernels.points import typical

_CODE = r"99[9.]*|10{6,}|.*e\+.*"  # all nines, a power of ten from a million, or beyond 1e15
_STEP, _MOST_STEPS = 2, 3  # standard deviations between far values; more of them share the room


def fill_values(column: np.ndarray) -> np.ndarray:
    """Codes for "missing": the lowest or highest value, if it is far out and looks like one."""
    values = np.unique(column[~np.isnan(column)])
    codes = [v for v in {*values[:1], *values[-1:]} if re.fullmatch(_CODE, f"{abs(v):.15g}")]
    rest = np.setdiff1d(values, codes, assume_unique=True)
    if len(rest) < 2:
        return values[:0]
    reach = GAP * (rest[-1] - rest[0]) / 2
    return np.sort([code for code in codes if abs(code - rest.mean()) > reach])


def is_far(column: np.ndarray) -> np.ndarray:
    """The few cells, of a column without gaps, that a wide gulf parts from all others."""
    deviations = ordinary_deviations(column[:, np.newaxis])
    return np.abs(column - typical(column)) > 2 * np.abs(deviations).max()


def pulling_in(column: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The knots for `np.interp` that line far values up, in their order, just beyond the others."""
    column = column[~np.isnan(column)]
    if not len(column) or not (far := is_far(column)).any():
        return None
    rest, values = column[~far], np.unique(column[far])
    low, high = values[values < rest.min()], values[values > rest.max()]
    step = _STEP * np.hypot.reduce(rest - rest.mean()) / len(rest) ** 0.5  # squares could overflow
    below, above = (
        step * np.linspace(0, min(len(side), _MOST_STEPS), len(side) + 1) for side in (low, high)
    )
    places = np.r_[rest.min() - below[::-1], rest.max() + above]
    return np.r_[low, rest.min(), rest.max(), high], places

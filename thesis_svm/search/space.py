"""A user's search space: parameter values on one side, points of a `Grid` on the other."""

import math
from bisect import insort
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from thesis_svm.search.grid import Grid

_QUANTILES = 41


class SearchSpace:
    """Named parameters, each with a finite list of levels.

    Parameters
    ----------
    dimensions : dict
        For each parameter, a list of numbers (ordered), any other list (categorical), or a
        `scipy.stats` distribution, which is cut at evenly spaced quantiles.
    start_points : sequence of dict
        Settings to evaluate first. Values that the dimensions lack are added to them.
    budget : int
        A distribution gets 41 levels, or more if the grid would otherwise be smaller than this.

    Attributes
    ----------
    levels : dict of list
        The values of each parameter.
    grid : Grid
        Their lattice.
    starts : ndarray of shape (n_starts, n_parameters)
        The start points on it.

    Examples
    --------
    >>> dimensions = {"C": [10, 1], "kernel": ["rbf", "linear"]}
    >>> space = SearchSpace(dimensions, [{"C": 3, "kernel": "rbf"}])
    >>> space.levels["C"], space.parameters(space.starts[0])
    ([1, 3, 10], {'C': 3, 'kernel': 'rbf'})
    """

    def __init__(
        self,
        dimensions: Mapping[str, Any],
        start_points: Sequence[Mapping[str, Any]] = (),
        budget: int = 0,
    ) -> None:
        n_distributions = sum(hasattr(dimension, "ppf") for dimension in dimensions.values())
        n_quantiles = max(_QUANTILES, math.ceil(budget ** (1 / max(n_distributions, 1))))
        self.levels = {name: _levels(name, dimensions[name], n_quantiles) for name in dimensions}
        ordered = [all(map(_is_number, levels)) for levels in self.levels.values()]
        fixed = {name: levels[0] for name, levels in self.levels.items() if len(levels) == 1}
        starts = [fixed | dict(start) for start in start_points]
        for name, levels in self.levels.items():
            _add_levels(levels, [start[name] for start in starts])
        # With no parameters there is one setting, the estimator as it is.
        self.grid = Grid([len(levels) for levels in self.levels.values()] or [1], ordered or [True])
        indices = [
            [_index(self.levels[name], start[name]) for name in dimensions] or [0]
            for start in starts
        ]
        self.starts = np.array(indices, dtype=int).reshape(len(starts), len(self.grid.shape))

    def parameters(self, point: np.ndarray) -> dict[str, Any]:
        """The parameter values at a point of shape (n_parameters,)."""
        return {name: self.levels[name][i] for name, i in zip(self.levels, point, strict=False)}


def make_spaces(
    grids: Sequence[Mapping[str, Any]], start_points: Sequence[Mapping[str, Any]], budget: int
) -> list[SearchSpace]:
    """A space for each grid. A start point joins the one that has most of its values."""
    if not grids or not all(isinstance(grid, Mapping) for grid in grids):
        raise ValueError(f"search_space must be a dict or a list of dicts, got {grids!r}.")
    levels = [SearchSpace(grid, (), budget).levels for grid in grids]
    starts: list[list] = [[] for _ in grids]
    for start in start_points:
        distances = [_distance(start, each) for each in levels]
        if min(distances) == math.inf:
            keys = " or ".join(str(list(grid)) for grid in grids)
            raise ValueError(f"A start point must be a dict with the keys {keys}, got {start!r}.")
        starts[np.argmin(distances)].append(start)
    return [SearchSpace(grid, own, budget) for grid, own in zip(grids, starts, strict=True)]


def identity(value: Any) -> Hashable:
    """Equal for values, or whole settings, that mean the same to an estimator."""
    if isinstance(value, Mapping):
        return frozenset((name, identity(each)) for name, each in value.items())
    if isinstance(value, list | tuple):
        return type(value), *map(identity, value)
    if isinstance(value, Real):
        # 1 and 1.0 stay apart: to a forest's max_features they mean one feature and all of them.
        return isinstance(value, bool), isinstance(value, Integral), cast(float, value)
    return value if isinstance(value, str) else id(value)


def _distance(start: Any, levels: dict[str, list]) -> float:
    """How many of a start point's values the levels lack; infinite if its keys do not fit."""
    varying = {name for name in levels if len(levels[name]) > 1}
    if not isinstance(start, Mapping) or not varying <= start.keys() <= levels.keys():
        return math.inf
    return sum(_index(levels[name], value) is None for name, value in start.items())


def _levels(name: str, dimension: Any, n_quantiles: int) -> list[Any]:
    if hasattr(dimension, "ppf"):
        quantiles = dimension.ppf((np.arange(n_quantiles) + 0.5) / n_quantiles)
        if not np.isfinite(quantiles).all():
            raise ValueError(f"The distribution of {name!r} has invalid arguments.")
        dimension = quantiles.astype(int) if hasattr(dimension, "pmf") else quantiles
    if isinstance(dimension, np.ndarray):
        dimension = dimension.tolist()
    if isinstance(dimension, str) or not isinstance(dimension, Sequence) or not dimension:
        raise ValueError(
            f"{name!r} needs a non-empty list or a scipy.stats distribution, got {dimension!r}."
        )
    levels = list({identity(value): value for value in dimension}.values())
    return sorted(levels) if all(map(_is_number, levels)) else levels


def _add_levels(levels: list[Any], values: list[Any]) -> None:
    for value in sorted(values, key=_is_number, reverse=True):
        if _index(levels, value) is not None:
            continue
        if _is_number(value) and all(map(_is_number, levels)):
            insort(levels, value)
        else:
            levels.insert(len(levels) // 2, value)  # such as gamma="scale" among numbers


def _index(levels: Sequence[Any], value: Any) -> int | None:
    same = [i for i, level in enumerate(levels) if identity(level) == identity(value)]
    numbers = [i for i, level in enumerate(levels) if _is_number(level) and _is_number(value)]
    return next(iter(same + [i for i in numbers if levels[i] == value]), None)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)

"""The lattice that every strategy walks on. A point is one level index for each parameter."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

# One step crosses about this share of a parameter's levels, as on Souza's 21 x 19 grid.
_STEPS_ACROSS = 20


class Grid:
    """A lattice of level indices.

    Parameters
    ----------
    shape : sequence of int
        The number of levels of each parameter.
    ordered : sequence of bool, optional
        False for a categorical parameter, whose levels are all equally far apart.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import Grid
    >>> grid = Grid((21, 19))
    >>> grid.size
    399
    >>> grid.neighbours(np.array([[[5, 0]]]), 2, np.random.default_rng(0))[0].tolist()
    [[7, 0], [5, 2], [3, 0], [5, 0]]
    """

    def __init__(self, shape: Sequence[int], ordered: Sequence[bool] | None = None) -> None:
        self.shape = np.array(shape, dtype=np.int64)
        self.ordered = np.ones(len(shape), bool) if ordered is None else np.array(ordered, bool)
        self.size = math.prod(map(int, shape))
        self.stride = np.maximum(self.shape // _STEPS_ACROSS, 1)

    def all_points(self) -> np.ndarray:
        """Every point, of shape (size, n_parameters)."""
        return np.indices(tuple(self.shape)).reshape(len(self.shape), -1).T

    def random_points(self, count: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Uniform points, of shape ``(*count, n_parameters)``."""
        return rng.integers(self.shape, size=(*count, len(self.shape)))

    def move(self, points: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Add offsets, stopping at the edges. A category that moves goes to any other one."""
        moved = np.clip(points + offsets, 0, self.shape - 1)
        if self.ordered.all():
            return moved
        jumps = rng.integers(1, np.maximum(self.shape, 2), size=moved.shape)
        return np.where(self.ordered | (offsets == 0), moved, (points + jumps) % self.shape)

    def neighbours(self, points: np.ndarray, step: int, rng: np.random.Generator) -> np.ndarray:
        """The points `step` steps up and down each axis: (n_runs, 1, p) to (n_runs, 2 p, p)."""
        offsets = np.diag(step * self.stride)
        return self.move(points, np.vstack([offsets, -offsets]), rng)

    def gaps(self, points: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
        """Pairwise distances along each axis in turn, as a share of that axis."""
        for axis, levels in enumerate(self.shape):
            steps = np.subtract.outer(points[:, axis], others[:, axis])
            yield np.abs(steps) / max(levels - 1, 1) if self.ordered[axis] else steps != 0

    def distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Pairwise distances, of shape (len(points), len(others)), with each axis of length 1."""
        return np.sqrt(sum((gaps * gaps for gaps in self.gaps(points, others)), 0.0))

"""The ask/tell loop between a strategy and whatever evaluates its points.

A strategy only says where to look next. Everything that strategies would otherwise each repeat is
here: the budget, the memory of what was evaluated, and the start points. Every array has a leading
axis of independent runs, so one NumPy call advances thousands of replayed runs, or one live one.
"""

from collections.abc import Generator
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from thesis_svm.runtime.compiling import compiled
from thesis_svm.search.grid import Grid

# Yields points of shape (n_runs, batch, n_parameters), receives losses of shape (n_runs, batch).
Proposals = Generator[np.ndarray, np.ndarray, None]

# A run has stalled after this many batches in a row without a new point.
_PATIENCE = 10


@runtime_checkable
class Strategy(Protocol):
    """Anything with a `propose` generator.

    Examples
    --------
    >>> from thesis_svm.search import Grid, Search
    >>> class Pairs:
    ...     def propose(self, search):
    ...         while True:
    ...             losses = yield search.random_points(2)
    >>> Search(Pairs(), Grid((21, 19)), budget=30, random_state=0).ask().shape
    (2, 2)
    """

    def propose(self, search: "Search") -> Proposals:
        """Yield batches of points for ever. Points seen before cost nothing."""


class Search:
    """Independent runs of one strategy, each until it has evaluated `budget` distinct points.

    Parameters
    ----------
    strategy : Strategy
        Where to look next.
    grid : Grid
        The points to choose from.
    budget : int
        Distinct points for each run. It is cut to the size of the grid.
    n_runs : int, default=1
        How many runs advance together.
    starts : array-like of shape (n_starts, n_parameters) or (n_runs, n_starts, n_parameters)
        Points to evaluate first, and to begin from: a directed start.
    random_state : int, Generator or None
        The seed.

    Attributes
    ----------
    points : ndarray of shape (n_runs, budget, n_parameters)
        The distinct points of each run, in the order of evaluation.
    losses : ndarray of shape (n_runs, budget)
        Their losses: infinite for a failure, or if not told yet.
    counts : ndarray of shape (n_runs,)
        How many points each run has asked for.
    proposal : ndarray of shape (n_runs, batch, n_parameters)
        The strategy's latest batch, repeats included.
    asking_runs : ndarray of shape (n_points,)
        The run that each point of the last `ask` belongs to.

    Examples
    --------
    >>> from thesis_svm.search import Grid, HillClimbing, Search
    >>> search = Search(HillClimbing(), Grid((9, 9)), budget=30, starts=[[0, 0]], random_state=0)
    >>> while not search.done:
    ...     points = search.ask()
    ...     search.tell(((points - [3, 4]) ** 2).sum(axis=1))
    >>> search.best_points.tolist()
    [[3, 4]]
    """

    def __init__(
        self,
        strategy: Strategy,
        grid: Grid,
        budget: int,
        *,
        n_runs: int = 1,
        starts: ArrayLike | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        if budget < 1 or n_runs < 1:
            raise ValueError(f"budget and n_runs must be positive, got {budget} and {n_runs}.")
        self.grid = grid
        self.budget = min(budget, grid.size)
        self.n_runs = n_runs
        self.rng = np.random.default_rng(random_state)
        self.points = np.zeros((n_runs, self.budget, len(grid.shape)), np.int64)
        self.losses = np.full((n_runs, self.budget), np.inf)
        self.counts = np.zeros(n_runs, np.int64)
        self._starts = self.points[:, :0] if starts is None else self._checked(starts)
        self._idle = np.zeros(n_runs, np.int64)
        self._waiting = False
        self._proposals = self._starts_then(strategy)
        self._enter(next(self._proposals))

    @property
    def done(self) -> bool:
        """Whether every run has spent its budget."""
        return not self._waiting and bool((self.counts == self.budget).all())

    @property
    def best_so_far(self) -> np.ndarray:
        """The lowest loss after each evaluation, of shape (n_runs, budget)."""
        return np.minimum.accumulate(self.losses, axis=1)

    @property
    def best_points(self) -> np.ndarray:
        """Each run's best point, of shape (n_runs, n_parameters)."""
        return self.points[np.arange(self.n_runs), self.losses.argmin(axis=1)]

    def ask(self) -> np.ndarray:
        """The next points to evaluate, of shape (n_points, n_parameters), all new to their runs."""
        if self.done:
            raise RuntimeError("The budget is spent; check `done` before you ask.")
        while not self._waiting:
            self._enter(self._proposals.send(np.take_along_axis(self.losses, self._slots, axis=1)))
        return self.points[self.asking_runs, self._asked_slots]

    def tell(self, losses: ArrayLike) -> None:
        """Report the losses, of shape (n_points,), of the points asked for. NaN is a failure."""
        losses = np.asarray(losses, float)
        expected = len(self.asking_runs) if self._waiting else 0
        if losses.shape != (expected,):
            raise ValueError(f"{expected} points await a loss, got shape {losses.shape}.")
        self.losses[self.asking_runs, self._asked_slots] = np.fmin(losses, np.inf)
        self._waiting = False

    @property
    def stalled(self) -> np.ndarray:
        """Which runs keep proposing old points and should restart, of shape (n_runs, 1)."""
        return (self._idle >= _PATIENCE)[:, None]

    def random_points(self, count: int) -> np.ndarray:
        """For strategies: uniform points, of shape (n_runs, count, n_parameters)."""
        return self.grid.random_points((self.n_runs, count), self.rng)

    def first_points(self, count: int) -> np.ndarray:
        """For strategies: the `count` best start points of each run, made up with random ones."""
        return np.concatenate([self._starts, self.random_points(count)], axis=1)[:, :count]

    def _starts_then(self, strategy: Strategy) -> Proposals:
        if self._starts.size:
            losses = yield self._starts
            order = losses.argsort(axis=1, kind="stable")
            self._starts = np.take_along_axis(self._starts, order[..., None], axis=1)
        yield from strategy.propose(self)

    def _checked(self, points: ArrayLike) -> np.ndarray:
        batch = np.asarray(points)
        if batch.ndim not in (2, 3) or batch.shape[-1] != len(self.grid.shape):
            raise ValueError(
                f"Points need shape (n_runs, batch, {len(self.grid.shape)}), got {batch.shape}."
            )
        if batch.dtype.kind not in "iu" or (batch < 0).any() or (batch >= self.grid.shape).any():
            raise ValueError(f"Points must be level indices of a grid of shape {self.grid.shape}.")
        return np.broadcast_to(batch, (self.n_runs, *batch.shape[-2:])).astype(np.int64, order="C")

    def _enter(self, proposal: np.ndarray) -> None:
        self.proposal = self._checked(proposal)
        before = self.counts.copy()
        self._slots, is_new = _find_or_append(self.proposal, self.points, self.counts)
        self._idle = np.where(self.counts > before, 0, self._idle + 1)
        self.asking_runs = is_new.nonzero()[0]
        self._asked_slots = self._slots[is_new]
        self._waiting = len(self.asking_runs) > 0


@compiled
def _find_or_append(
    proposal: np.ndarray, points: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find each proposed point in its run's history, appending it if new. Full runs are skipped."""
    n_runs, batch, n_parameters = proposal.shape
    slots = np.zeros((n_runs, batch), np.int64)
    is_new = np.zeros((n_runs, batch), np.bool_)
    for run in range(n_runs):
        for member in range(batch):
            if counts[run] == points.shape[1]:
                break
            slot = axis = 0
            while slot < counts[run] and axis < n_parameters:
                is_same = points[run, slot, axis] == proposal[run, member, axis]
                slot, axis = (slot, axis + 1) if is_same else (slot + 1, 0)
            slots[run, member] = slot
            if slot == counts[run]:
                for axis in range(n_parameters):
                    points[run, slot, axis] = proposal[run, member, axis]
                counts[run] += 1
                is_new[run, member] = True
    return slots, is_new

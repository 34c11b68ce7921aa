"""Expected improvement under a Gaussian process, with a prior learned from other problems.

The constants were chosen on the regression surfaces, and those of the plateau also on the guiding
problems of ``benchmarks/tuning.py``. Equations are those of chapter 10.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from thesis_svm.search.ask_tell import Proposals, Search
from thesis_svm.search.grid import Grid

_MAX_CANDIDATES = 2048
_RANDOM_POINTS = 5  # to begin with, when there are no past problems
_LOSS_FLOOR = 0.03  # of the median loss: keeps the logarithm of a perfect score finite
_CAP_QUANTILE = 0.8  # how bad the worst points of a past problem are says nothing about its best
_PRIOR_WEIGHT = 4  # observations that the prior's own amplitude counts for

# The prior may be wrong about where the plateau of good settings ends.
_TRUSTED_EVALUATIONS = 15
_PLATEAU_LENGTH, _PLATEAU_GAIN = 5, 0.02  # evaluations, and what they gained in log-loss
_WIDEST_GAP = 1 / 4  # of an axis, from any level to one that was tried

# Variances, in squared log-loss.
_LEVEL_VARIANCE = 100.0  # the loss may be in any units
_REMAINDER_VARIANCE = 0.05**2  # what the past problems do not explain
_UNKNOWN_VARIANCE = 0.3**2  # the effect of parameters that they say nothing about
_NOISE_VARIANCE = 2.5e-6

# Length scales: as a share of an axis, and as a difference in the past problems' log-loss.
_REMAINDER_LENGTH = 0.6
_UNKNOWN_LENGTH = 0.3
_LIKENESS_LENGTH = 0.5


@dataclass(frozen=True, eq=False)
class BayesianSearch:
    """Model the log-loss as a Gaussian vector and evaluate where it promises most.

    The mean and covariance are those of the past problems, plus smooth terms for whatever they do
    not explain. The first points are a greedy portfolio: together they come closest to the best
    of the past problems. Once a plateau is confirmed, it visits every part of every axis, in case
    the prior is wrong. Without past problems it is plain Bayesian optimisation.

    Parameters
    ----------
    past : ndarray of shape (n_problems, n_levels_1, ..., n_levels_p), optional
        Losses of other problems on the same grid, such as those of `learned_prior`. An axis of
        length 1 stands for a parameter that they say nothing about.
    n_portfolio : int, default=2
        How many points come from the portfolio.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import BayesianSearch, replay
    >>> bowls = 1 + (np.arange(50) - np.array([[28], [31], [34], [33]])) ** 2 / 100
    >>> runs = replay(BayesianSearch(past=bowls[:3]), bowls[3:], n_runs=1, budget=6)
    >>> runs.best_points.tolist()
    [[[33]]]
    """

    past: np.ndarray | None = field(default=None, repr=False)
    n_portfolio: int = 2

    def propose(self, search: Search) -> Proposals:
        model = LossModel(search.grid, self.past)
        while True:
            yield np.array([[self._next(search, run, model)] for run in range(search.n_runs)])

    def _next(self, search: Search, run: int, model: "LossModel") -> np.ndarray:
        seen = search.points[run, : search.counts[run]]
        losses = search.losses[run, : len(seen)]
        candidates = _candidates(search, search.points[run, search.losses[run].argmin()])
        gaps = (each.min(axis=1) > _WIDEST_GAP for each in search.grid.gaps(candidates, seen))
        if self.past is not None and len(seen) < self.n_portfolio:
            reached = _at(self.past, seen).min(axis=1, keepdims=True, initial=np.inf)
            merit = -np.minimum(_at(self.past, candidates), reached).mean(axis=0)
        elif np.isinf(losses).all() or (self.past is None and len(seen) < _RANDOM_POINTS):
            merit = search.rng.random(len(candidates))
        elif self.past is not None and _is_on_plateau(losses) and np.any(remote := sum(gaps)):
            merit = np.where(remote, -model.posterior(candidates, seen, losses)[0], -np.inf)
        else:
            merit = model.expected_improvement(candidates, seen, losses)
        is_new = search.grid.distances(candidates, seen).all(axis=1)
        return candidates[np.where(is_new, merit, -np.inf).argmax()]


class LossModel:
    """The Gaussian process behind `BayesianSearch`.

    Parameters
    ----------
    grid : Grid
        The points that it covers.
    past : ndarray of shape (n_problems, n_levels_1, ..., n_levels_p), optional
        As in `BayesianSearch`.

    Attributes
    ----------
    shapes : ndarray like `past`
        The past problems' log-losses, each centred and brought to a common amplitude.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import Grid, LossModel
    >>> model = LossModel(Grid([9]))
    >>> mean, deviation = model.posterior(np.array([[0], [8]]), np.array([[0]]), np.array([1.0]))
    >>> bool(deviation[0] < deviation[1])
    True
    """

    def __init__(self, grid: Grid, past: np.ndarray | None = None) -> None:
        if past is None:
            past = np.ones((1,) * (1 + len(grid.shape)))
        levels = np.array(past.shape[1:])
        if len(levels) != len(grid.shape) or ((levels != grid.shape) & (levels != 1)).any():
            raise ValueError(f"past has a grid of shape {levels}, but the search has {grid.shape}.")
        self.grid = grid
        self.shapes = _shapes(past.reshape(len(past), -1)).reshape(past.shape)
        self._unknown_axes = levels == 1
        self._mean, self._variance = (f(self.shapes, 0, keepdims=True) for f in (np.mean, np.var))
        self._centred = (self.shapes - self._mean) / np.sqrt(len(past))

    def expected_improvement(
        self, points: np.ndarray, seen: np.ndarray, losses: np.ndarray
    ) -> np.ndarray:
        """Equation (10.6) at `points`, given the `losses` at the points `seen`."""
        mean, deviation = self.posterior(points, seen, losses)
        score = (_log_loss(losses).min() - mean) / deviation
        return deviation * (score * ndtr(score) + np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi))

    def posterior(
        self, points: np.ndarray, seen: np.ndarray, losses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Equation (10.5): the mean and standard deviation of the log-loss at `points`."""
        covariance = self._covariance(seen, seen) + _NOISE_VARIANCE * np.eye(len(seen))
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        cross = _product(self._covariance(points, seen), whiten.T)
        surprise = _log_loss(losses) - _at(self._mean, seen)[0]
        level = surprise.mean()
        surprise = whiten @ (surprise - level)
        mean = _at(self._mean, points)[0] + level + cross @ surprise
        variance = _LEVEL_VARIANCE + _REMAINDER_VARIANCE + _UNKNOWN_VARIANCE - (cross**2).sum(1)
        variance = np.maximum(variance + _at(self._variance, points)[0], 1e-12)
        # A problem flatter or steeper than the prior expects scales the uncertainty with it.
        scale = (_PRIOR_WEIGHT + surprise @ surprise) / (_PRIOR_WEIGHT + len(seen) - 1)
        return mean, np.sqrt(scale * variance)

    def _covariance(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Equation (10.4), of shape (len(points), len(others))."""
        learned = _product(_at(self._centred, points).T, _at(self._centred, others))
        # Points are close if they are close on the grid and scored alike on the past problems.
        unlikeness = (_at(self._mean, points).T - _at(self._mean, others)) ** 2 - 2 * learned
        unlikeness += _at(self._variance, points).T + _at(self._variance, others)
        apart = np.hypot(
            self.grid.distances(points, others) / _REMAINDER_LENGTH,
            np.sqrt(np.maximum(unlikeness, 0)) / _LIKENESS_LENGTH,
        )
        unknown = self.grid.distances(points * self._unknown_axes, others * self._unknown_axes)
        explained = _LEVEL_VARIANCE + learned + _REMAINDER_VARIANCE * _matern(apart)
        return explained + _UNKNOWN_VARIANCE * _matern(unknown / _UNKNOWN_LENGTH)


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """``a @ b`` in parts too small to wake BLAS's threads, which would spin beside the fits."""
    return np.concatenate([a[top : top + 64] @ b for top in range(0, len(a), 64)])


def _is_on_plateau(losses: np.ndarray) -> bool:
    """Whether the last few of many evaluations have gained next to nothing."""
    if len(losses) < _TRUSTED_EVALUATIONS:
        return False
    logs = _log_loss(losses)
    return bool(logs[:-_PLATEAU_LENGTH].min() - logs.min() < _PLATEAU_GAIN)


def _matern(distances: np.ndarray) -> np.ndarray:
    scaled = np.sqrt(5) * distances
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)


def _shapes(past: np.ndarray) -> np.ndarray:
    """Capped log-losses, of shape (n_problems, n_points), with mean 0 and a common deviation."""
    capped = np.minimum(past, np.quantile(past, _CAP_QUANTILE, axis=1, keepdims=True))
    logs = np.array([_log_loss(losses) for losses in capped])
    deviations = logs.std(axis=1, keepdims=True)
    centred = logs - logs.mean(axis=1, keepdims=True)
    return centred * deviations.mean() / np.maximum(deviations, 1e-6)


def _log_loss(losses: np.ndarray) -> np.ndarray:
    """Logarithms that a failure, a zero or a negative loss cannot break."""
    finite = losses[np.isfinite(losses)]
    losses = np.clip(losses, finite.min(), finite.max()) - min(finite.min(), 0)
    typical = np.median(losses) or losses.max() or 1
    return np.log(losses + _LOSS_FLOOR * typical)


def _candidates(search: Search, best: np.ndarray) -> np.ndarray:
    """The whole grid or, if it is large, a sample: half of it anywhere, half near the best."""
    grid, rng = search.grid, search.rng
    if grid.size <= _MAX_CANDIDATES:
        return grid.all_points()
    anywhere = grid.random_points((_MAX_CANDIDATES // 2,), rng)
    offsets = rng.normal(0, 2 * grid.stride, anywhere.shape) * rng.integers(2, size=anywhere.shape)
    return np.vstack([anywhere, grid.move(best, np.rint(offsets).astype(int), rng)])


def _at(past: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Every past problem's value at the points, of shape (n_problems, n_points)."""
    return past[:, *np.minimum(points, np.array(past.shape[1:]) - 1).T]

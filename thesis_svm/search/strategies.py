"""Random search and five metaheuristics, each a generator over many independent runs.

``losses = yield points`` evaluates a batch. Points have shape (n_runs, batch, n_parameters) and
losses (n_runs, batch). `Search` answers repeats from memory and stops at the budget. Numbers
in brackets are the book's equations.
"""

from dataclasses import dataclass, fields

import numpy as np

from thesis_svm.search.ask_tell import Proposals, Search


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for name in [each.name for each in fields(self) if each.type is int]:
            if not isinstance(count := getattr(self, name), int | np.integer) or count < 1:
                raise ValueError(f"{name} must be a positive integer, got {count!r}.")


@dataclass(frozen=True)
class RandomSearch:
    """Uniform random points: the baseline that a heuristic has to beat.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import RandomSearch, replay
    >>> replay(RandomSearch(), np.ones((2, 21, 19)), n_runs=5, random_state=0).best_so_far.shape
    (2, 5, 30)
    """

    def propose(self, search: Search) -> Proposals:
        while True:
            yield search.random_points(1)


@dataclass(frozen=True)
class HillClimbing(_Checked):
    """Move to the best neighbour; restart at a random point when none is better.

    Parameters
    ----------
    step : int, default=1
        How far the neighbours are. Souza's wide climber has 2.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import HillClimbing, replay
    >>> slope = np.arange(9.0)[None]
    >>> replay(HillClimbing(step=2), slope, n_runs=1, budget=4, starts=[[6]]).losses.tolist()
    [[[6.0, 8.0, 4.0, 2.0]]]
    """

    step: int = 1

    def propose(self, search: Search) -> Proposals:
        current = search.first_points(1)
        while True:
            loss = yield current
            neighbours = search.grid.neighbours(current, self.step, search.rng)  # (9.4)
            losses = yield neighbours
            best, best_loss = _best_of(neighbours, losses)
            current = _choose(best_loss < loss, best, search.random_points(1))


@dataclass(frozen=True)
class ParticleSwarm(_Checked):
    """Particle swarm optimisation with a falling inertia. The defaults are Souza's final choice.

    Positions are continuous and are rounded to be evaluated. A particle stops at the edge of the
    grid. A swarm that has collapsed on to points already seen starts afresh.

    Parameters
    ----------
    n_particles : int, default=10
        The size of the swarm.
    cognitive, social : float, default=2
        The pull of a particle's own best point (c1), and of the swarm's (c2).
    inertia : float, default=0.8
        The share of its velocity that a particle keeps in the first iteration.
    inertia_decay : float, default=0.03
        What the inertia loses in each iteration, down to zero.
    start_speed : float, default=3
        Start velocities are uniform within this many steps.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import ParticleSwarm, replay
    >>> bowl = (np.arange(50.0)[None] - 20) ** 2
    >>> replay(ParticleSwarm(n_particles=5), bowl, n_runs=1, random_state=0).best_points.tolist()
    [[[20]]]
    """

    n_particles: int = 10
    cognitive: float = 2.0
    social: float = 2.0
    inertia: float = 0.8
    inertia_decay: float = 0.03
    start_speed: float = 3.0

    def propose(self, search: Search) -> Proposals:
        rng, grid = search.rng, search.grid
        position = search.first_points(self.n_particles).astype(float)
        velocity = self._start_velocity(search)
        own_best = position
        own_loss = np.full(position.shape[:2], np.inf)
        age = np.zeros((search.n_runs, 1, 1))
        while True:
            losses = yield np.rint(position).astype(int)
            own_best = _choose(losses < own_loss, position, own_best)
            own_loss = np.minimum(losses, own_loss)
            swarm_best, _ = _best_of(own_best, own_loss)
            velocity = (  # (9.5)
                np.maximum(self.inertia - self.inertia_decay * age, 0) * velocity
                + self.cognitive * rng.random(position.shape) * (own_best - position)
                + self.social * rng.random(position.shape) * (swarm_best - position)
            )
            arrival = np.clip(position + velocity, 0, grid.shape - 1)  # (9.6)
            velocity = arrival - position
            position = arrival
            age += 1

            collapsed = search.stalled[:, 0]
            position[collapsed] = search.random_points(self.n_particles)[collapsed]
            velocity[collapsed] = self._start_velocity(search)[collapsed]
            own_loss[collapsed] = np.inf
            age[collapsed] = 0

    def _start_velocity(self, search: Search) -> np.ndarray:
        shape = (search.n_runs, self.n_particles, len(search.grid.shape))
        return self.start_speed * search.grid.stride * search.rng.uniform(-1, 1, shape)


@dataclass(frozen=True)
class GeneticAlgorithm(_Checked):
    """Roulette selection, one-point crossover and mutation, with one gene for each parameter.

    The wheel is divided by rank, so the units of the loss do not matter. The best individual
    survives unchanged.

    Parameters
    ----------
    population : int, default=6
        Individuals in a generation.
    mutation : float, default=0.3
        The chance that a gene is redrawn at random.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import GeneticAlgorithm, replay
    >>> slope = np.indices((4, 4)).sum(axis=0)[None]
    >>> replay(GeneticAlgorithm(), slope, n_runs=1, random_state=0).best_points.tolist()
    [[[0, 0]]]
    """

    population: int = 6
    mutation: float = 0.3

    def propose(self, search: Search) -> Proposals:
        rng = search.rng
        individuals = search.first_points(self.population)
        n_runs, size, n_genes = individuals.shape
        slices = np.arange(size, 0, -1)
        while True:
            losses = yield individuals
            ranked = _take(individuals, losses.argsort(axis=1, kind="stable"))
            mothers, fathers = rng.choice(size, (2, n_runs, size), p=slices / slices.sum())
            before_cut = np.arange(n_genes) < rng.integers(1, max(n_genes, 2), (n_runs, size, 1))
            children = np.where(before_cut, _take(ranked, mothers), _take(ranked, fathers))
            mutates = rng.random(children.shape) < self.mutation
            children = np.where(mutates, search.random_points(size), children)
            children[:, 0] = ranked[:, 0]
            individuals = _choose(search.stalled, search.random_points(size), children)


@dataclass(frozen=True)
class TabuSearch(_Checked):
    """Move to the best neighbour that was not stood on lately, even if it is worse.

    Parameters
    ----------
    step : int, default=2
        How far the neighbours are.
    tenure : int, default=7
        For how many moves a point stays forbidden.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import TabuSearch, replay
    >>> ridge = np.array([[1.0, 2.0, 3.0, 0.0]])
    >>> replay(TabuSearch(step=1), ridge, n_runs=1, starts=[[0]]).losses.tolist()
    [[[1.0, 2.0, 3.0, 0.0]]]
    """

    step: int = 2
    tenure: int = 7

    def propose(self, search: Search) -> Proposals:
        current = search.first_points(1)
        recent = current.repeat(self.tenure, axis=1)
        while True:
            yield current
            neighbours = search.grid.neighbours(current, self.step, search.rng)
            losses = yield neighbours
            forbidden = (neighbours[:, :, None] == recent[:, None]).all(axis=3).any(axis=2)
            best, _ = _best_of(neighbours, np.where(forbidden, np.inf, losses))
            current = _choose(search.stalled, search.random_points(1), best)
            recent = np.concatenate([recent[:, 1:], current], axis=1)


@dataclass(frozen=True)
class SimulatedAnnealing(_Checked):
    """Try one random neighbour; accept a relative rise r of the loss with chance exp(-r / T).

    Parameters
    ----------
    step : int, default=2
        How far the neighbours are.
    temperature : float, default=0.2
        T at the start, and after a restart.
    cooling : float, default=0.9
        T is multiplied by this after each try.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.search import SimulatedAnnealing, replay
    >>> slope = np.arange(9.0)[None]
    >>> runs = replay(SimulatedAnnealing(), slope, n_runs=1, budget=5, starts=[[8]], random_state=0)
    >>> runs.losses.tolist()
    [[[8.0, 6.0, 4.0, 2.0, 0.0]]]
    """

    step: int = 2
    temperature: float = 0.2
    cooling: float = 0.9

    def propose(self, search: Search) -> Proposals:
        rng = search.rng
        current = search.first_points(1)
        loss = yield current
        temperature = np.full(loss.shape, self.temperature, float)
        while True:
            frozen = search.stalled
            neighbours = search.grid.neighbours(current, self.step, rng)
            neighbour = _take(neighbours, rng.integers(neighbours.shape[1], size=loss.shape))
            candidate = _choose(frozen, search.random_points(1), neighbour)
            candidate_loss = yield candidate
            # An exponential variate exceeds r / T with chance exp(-r / T).
            tolerated = rng.exponential(temperature) * np.where(np.isinf(loss), 0, np.abs(loss))
            accepted = frozen | (candidate_loss <= loss + tolerated)  # (10.1)
            current = _choose(accepted, candidate, current)
            loss = np.where(accepted, candidate_loss, loss)
            temperature = np.where(frozen, self.temperature, self.cooling * temperature)


def _choose(condition: np.ndarray, points: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(condition[..., None], points, otherwise)


def _take(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    return points[np.arange(len(points))[:, None], members]


def _best_of(points: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run's best point and its loss, as batches of one. The first of equals wins."""
    best = losses.argmin(axis=1, keepdims=True)
    return _take(points, best), _take(losses, best)

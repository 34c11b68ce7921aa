"""A race of machines on some folds: what is fitted, and who wins."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thesis_svm.auto.encoding import Encoder
from thesis_svm.auto.reading import Table
from thesis_svm.auto.tasks import Task
from thesis_svm.search.racing import Entry, Race
from thesis_svm.search.shared import on_threads

_NOISE = 1.25  # standard errors by which the defaults must be beaten; a single row makes one
_EQUAL = 0.25  # standard errors within which the smaller model is preferred


class Setting(NamedTuple):
    """What is tuned."""

    kernel: str
    C: float
    gamma: float | None = None

    def times(self, C: float, gamma: float) -> "Setting":
        """A neighbour. Rounding lets two ways to one setting meet."""
        own = self.gamma and float(f"{self.gamma * gamma:.10g}") if gamma != 1 else self.gamma
        return Setting(self.kernel, self.C * C, own)

    def parameters(self) -> dict[str, Any]:
        """As a machine takes them."""
        return {name: value for name, value in self._asdict().items() if value is not None}


class Fit(NamedTuple):
    """What is kept of one fold's machine."""

    outputs: np.ndarray  # on the held-out rows
    size: int  # support vectors; none for a linear machine
    finished_at: float


class Heat:
    """Races settings on the given splits. Each split has an encoder of its own."""

    def __init__(
        self, table: Table, task: Task, splits: list, losses: Callable, n_threads: int
    ) -> None:
        self.table, self.task, self.splits = table, task, splits
        self.losses, self.n_threads = losses, n_threads
        self.race = Race(len(splits))
        self.fits: dict[Setting, list[Fit]] = {}
        self._encoded: dict[int, list[Any]] = {}

    def entry(self, setting: Setting) -> Entry | None:
        """The setting's entry, if it has run."""
        return next((each for each in self.race.entries if each.setting == setting), None)

    def run(self, setting: Setting, drop_at: float | None = None) -> None:
        """Race a setting, unless it has run."""
        if not self.entry(setting):
            self.race.run(setting, self._folds(setting), drop_at)

    def winner(self, default: Entry) -> Entry:
        """The defaults, unless they are clearly beaten; then the smallest model among the best."""
        gaps = {entry: entry.behind(self.race.leader) for entry in [default, *self.race.finishers]}
        if gaps[default][0] <= _NOISE * gaps[default][1]:
            return default
        equals = [entry for entry, (excess, error) in gaps.items() if excess <= _EQUAL * error]
        return min(equals, key=lambda entry: self.size(entry.setting))

    def size(self, setting: Setting) -> float:
        """The mean number of support vectors."""
        return float(np.mean([fit.size for fit in self.fits[setting]]))

    def held_out(self, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
        """The outputs on rows that were held out, and those rows."""
        fits = self.fits[setting]
        rows = [test for _, test in self.splits[: len(fits)]]
        return np.concatenate([fit.outputs for fit in fits]), np.concatenate(rows)

    def _folds(self, setting: Setting) -> Iterator[np.ndarray]:
        """Each fold's losses. Spare threads fit ahead of the race, which changes no result."""
        fits = self.fits[setting] = []
        for first in range(0, len(self.splits), self.n_threads):
            numbers = range(first, min(first + self.n_threads, len(self.splits)))
            fit = partial(self._fit, setting=setting, n_threads=self.n_threads // len(numbers))
            for number, fitted in zip(numbers, on_threads(fit, numbers, len(numbers)), strict=True):
                fits.append(fitted)
                yield self.losses(fitted.outputs, self.splits[number][1])

    def _fit(self, number: int, setting: Setting, n_threads: int) -> Fit:
        train, test = self.splits[number]
        if number not in self._encoded:
            encoder = Encoder(rows := self.table.take(train))
            self._encoded[number] = [*map(encoder.transform, (rows, self.table.take(test)))]
        X_train, X_test = self._encoded[number]
        machine = self.task.machine(**setting.parameters(), n_jobs=n_threads)
        machine.fit(X_train, self.task.targets[train])
        size = len(getattr(machine, "support_", ()))
        return Fit(self.task.outputs(machine, X_test), size, time.perf_counter())

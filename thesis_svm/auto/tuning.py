"""Which settings are raced: a climb from the defaults on samples, and a final on all rows.

A fit at a huge C takes many times the defaults' work and rarely wins. A climb gets there only by
steps that each paid, so it is far cheaper than a search that probes the whole grid.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from thesis_svm.auto.heats import Heat, Setting
from thesis_svm.auto.splits import sample

_SAMPLE_ROWS = 1000  # to train on in a fold of the search, and to test on
_WORTH_SAMPLING = 1.5  # times as many rows
_ENOUGH_HELD_OUT, _ENOUGH_IN_ONE = 1500, 5000  # rows, after which a race needs no more folds
_CLEARLY = 2.0  # standard errors behind, at which the defaults leave the final
_MOST_SETTINGS = 25  # in a heat
# Factors of C and gamma. Good settings lie along a ridge on which their product is constant.
_MOVES = ((8, 1), (1, 3), (4, 1 / 4), (1 / 4, 1))
_FINAL_MOVES = ((1, 2), (4, 1))  # more rows can support a narrower kernel and a harder margin


class Tuning:
    """The heats of one search. `steps` runs them, and may be abandoned at any point.

    The first of the `defaults` stays unless it is beaten by more than noise. `free` says of C and
    of gamma whether it is to be tuned.
    """

    def __init__(self, defaults: list[Setting], free: tuple[bool, bool]) -> None:
        self.defaults, self.free = defaults, free
        self.heats: list[Heat] = []

    def steps(
        self, new_heat: Callable, splits: list, uses_all_folds: bool, strata: np.ndarray, rng: Any
    ) -> Iterator[None]:
        """Yield after each setting."""
        samples = splits
        if max(len(train) for train, _ in splits) > _WORTH_SAMPLING * _SAMPLE_ROWS:
            samples = [[sample(rows, strata, _SAMPLE_ROWS, rng) for rows in s] for s in splits]
        self.heats.append(heat := new_heat(samples if uses_all_folds else _enough(samples)))
        for default in self.defaults:
            heat.run(default)
            yield
        yield from self._climb(heat, _MOVES)
        if samples is not splits:
            self.heats.append(final := new_heat(splits if uses_all_folds else _enough(splits)))
            for setting in (heat.race.leader.setting, self.defaults[0]):
                final.run(setting, drop_at=_CLEARLY)
                yield
            yield from self._climb(final, _FINAL_MOVES)

    @property
    def deciding(self) -> Heat:
        """The final if the defaults have run in it, and else the search."""
        return self.heats[-1] if self.heats[-1].entry(self.defaults[0]) else self.heats[0]

    def _climb(self, heat: Heat, moves: tuple) -> Iterator[None]:
        """Repeat each move while it gives a new leader, and go round until none does."""
        turn = failures = 0
        while failures < len(moves) and len(heat.race.entries) < _MOST_SETTINGS:
            leader = heat.race.leader.setting
            heat.run(leader.times(*np.where(self.free, moves[turn % len(moves)], 1).tolist()))
            yield
            has_failed = heat.race.leader.setting == leader
            turn, failures = turn + has_failed, (failures + 1) * has_failed


def _enough(splits: list) -> list:
    held_out = np.cumsum([len(test) for _, test in splits])
    count = max(int(held_out.searchsorted(_ENOUGH_HELD_OUT)) + 1, 2)
    return splits[: 1 if held_out[0] >= _ENOUGH_IN_ONE else count]

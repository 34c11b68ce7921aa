"""Racing: score a setting fold by fold, and stop as soon as it trails the best one so far."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(eq=False)
class Entry:
    """A setting, and the losses of the held-out rows in each fold that it has run."""

    setting: Any
    losses: list[np.ndarray] = field(default_factory=list)

    def behind(self, other: "Entry") -> tuple[float, float]:
        """The mean excess over the other's losses on the same rows, and its standard error."""
        pairs = zip(self.losses, other.losses, strict=False)
        excess = np.concatenate([own - theirs for own, theirs in pairs])
        return float(excess.mean()), float(excess.std() / np.sqrt(len(excess)))


class Race:
    """Settings that run the same folds in the same order, each until it falls behind.

    Parameters
    ----------
    n_folds : int
    patience : float, default=0.5
        After one fold, a setting is dropped if it trails the leader by more standard errors.
    lead : float, default=0.5
        After the last, it takes the lead if it is ahead by more standard errors. In between, what
        is asked of it moves evenly from the one to the other.

    Attributes
    ----------
    entries : list of Entry
        In the order of entry, each with its `setting` and its `losses`.
    leader : Entry

    Examples
    --------
    >>> from thesis_svm.search import Race
    >>> race = Race(n_folds=2)
    >>> race.run("good", [[0, 0, 1, 0], [0, 1, 0, 0]])
    0.25
    >>> race.run("bad", [[1, 1, 1, 0], [1, 1, 1, 1]])
    0.75
    >>> race.leader.setting, len(race.entries[1].losses)
    ('good', 1)
    """

    def __init__(self, n_folds: int, patience: float = 0.5, lead: float = 0.5) -> None:
        self.n_folds, self.patience, self.lead = n_folds, patience, lead
        self.entries: list[Entry] = []
        self.leader: Entry

    @property
    def finishers(self) -> list[Entry]:
        """The entries that have run every fold."""
        return [entry for entry in self.entries if len(entry.losses) == self.n_folds]

    def run(self, setting: Any, folds: Iterable, drop_at: float | None = None) -> float:
        """Race a setting, and return its `loss`.

        `folds` gives an array of losses for each fold. As a generator, it computes no more of them
        than the race needs. A setting with its own `drop_at` stays until it trails by that many
        standard errors.
        """
        entry = Entry(setting)
        for done, losses in enumerate(folds, 1):
            entry.losses.append(np.asarray(losses, float))
            if done == 1:
                self.leader = self.leader if self.entries else entry
                self.entries.append(entry)
            excess, error = entry.behind(self.leader)
            allowed = np.interp(done, [1, self.n_folds], [self.patience, -self.lead])
            if done == self.n_folds and excess < -self.lead * error:
                self.leader = entry
            elif excess > (allowed if drop_at is None else drop_at) * error:
                break
        return self.loss(entry)

    def loss(self, entry: Entry) -> float:
        """The leader's loss plus the entry's excess, so that an easy first fold flatters no one."""
        return float(np.concatenate(self.leader.losses).mean()) + entry.behind(self.leader)[0]


def perfect_score(scorer: Any) -> float:
    """0 for a negated error, else 1. The shortfall from it is the loss."""
    return 0.0 if getattr(scorer, "_sign", 1) < 0 else 1.0

"""How a chapter measures: effects with 95% intervals, a timer, and fits side by side."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy import stats
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


@dataclass(frozen=True)
class Effect:
    """A measured value and its 95% interval. A format applies to all three numbers.

    Examples
    --------
    >>> f"{Effect(0.25, 0.2, 0.31):.0%}"
    '25% (20% to 31%)'
    """

    value: float
    low: float
    high: float

    def __post_init__(self) -> None:
        if not self.low <= self.value <= self.high:
            raise ValueError(f"An effect is a number inside its interval, unlike {self!r}.")

    def __format__(self, spec: str) -> str:
        value, low, high = (number(x, spec) for x in (self.value, self.low, self.high))
        return value if self.low == self.high else f"{value} ({low} to {high})"


def number(value: float, spec: str) -> str:
    """The value in a format such as ".1%", with a true minus sign, and none on a zero."""
    text = re.sub(r"^-(?=[0.]+%?$)", "", format(value, spec or ".3g"))
    return text.replace("-", "\N{MINUS SIGN}")


def span(values: ArrayLike, spec: str = ".0%") -> str:
    """The least and the greatest of the values, such as "3% to 8%"."""
    return f"{number(np.min(values), spec)} to {number(np.max(values), spec)}"


def exact(value: float) -> Effect:
    """A quantity that involves no chance: its interval has no width."""
    return Effect(float(value), float(value), float(value))


def mean(values: ArrayLike) -> Effect:
    """The mean of independent values, with Student's t interval."""
    sample = np.asarray(values, dtype=float)
    if sample.ndim != 1 or len(sample) < 2:
        raise ValueError(f"An interval needs a row of two or more values, not {sample.shape}.")
    half = stats.t.ppf(0.975, len(sample) - 1) * sample.std(ddof=1) / np.sqrt(len(sample))
    return Effect(float(sample.mean()), float(sample.mean() - half), float(sample.mean() + half))


def paired(first: ArrayLike, second: ArrayLike) -> Effect:
    """The mean of `first` minus `second`, paired by position, with Student's t interval."""
    return mean(np.subtract(np.asarray(first, dtype=float), np.asarray(second, dtype=float)))


def geometric(ratios: ArrayLike) -> Effect:
    """The geometric mean of independent ratios, with the t interval of their logarithms."""
    logarithm = mean(np.log(np.asarray(ratios, dtype=float)))
    return Effect(*np.exp([logarithm.value, logarithm.low, logarithm.high]).tolist())


def resampled(statistic: Callable[[np.ndarray], float], n: int, draws: int = 1000) -> Effect:
    """A statistic of the row numbers 0 to n - 1, give or take 1.96 bootstrap standard errors."""
    rng = np.random.default_rng(0)
    value = float(statistic(np.arange(n)))
    half = 1.96 * float(np.std([statistic(rng.integers(n, size=n)) for _ in range(draws)], ddof=1))
    return Effect(value, value - half, value + half)


def proportion(successes: int, trials: int) -> Effect:
    """The share of independent trials that succeed, with the exact binomial interval."""
    low, high = stats.binomtest(int(successes), int(trials)).proportion_ci()
    return Effect(float(successes / trials), float(low), float(high))


def timed(
    function: Callable[..., Result],
    *arguments: Any,
    tries: int = 1,
    at_least: float = 0.0,
    clock: Callable[[], float] = time.process_time,
) -> tuple[Result, float]:
    """The result of a call, and the least seconds that it takes in `tries` tries.

    A try repeats a short call for `at_least` seconds and takes the mean. The default clock adds
    up all threads of the process, so beside other threads pass ``clock=time.thread_time``.
    """
    least = np.inf
    for _ in range(tries):
        start = clock()
        result, calls = function(*arguments), 1
        while (elapsed := clock() - start) < at_least:
            result, calls = function(*arguments), calls + 1
        least = min(least, elapsed / calls)
    return result, least


def side_by_side(
    function: Callable[..., Result], *arguments: Iterable[Any], processes: bool = False
) -> list[Result]:
    """Like ``list(map(function, *arguments))``, on all cores.

    Threads suit compiled fits. Work in plain Python needs `processes`, which take seconds to start.
    """
    run = Parallel(n_jobs=-1, prefer="processes" if processes else "threads")
    with threadpool_limits(1):  # the cores are taken, so BLAS's own threads would only spin
        return list(run(delayed(function)(*job) for job in zip(*arguments, strict=True)))

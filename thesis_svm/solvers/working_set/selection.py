"""Choose the variables to work on next, a vector at a time."""

from typing import NamedTuple

import numpy as np

from thesis_svm.runtime.compiling import anywhere, inner
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import take
from thesis_svm.runtime.vector import (
    LANES,
    count_bits,
    greater_bits,
    largest,
    load,
    lowest_bit,
    maximum,
    padded,
    repeat,
    store,
    total,
    where_greater,
)
from thesis_svm.solvers.problem import (
    ROUNDING,
    DualProblem,
    count_groups,
    fall_offset,
    group_range,
    middle,
    rise_offset,
)

_BISECTIONS = 16


class Survey(NamedTuple):
    """How hard each variable pushes: ``rise`` upwards and ``-fall`` downwards.

    Two variables of a group violate the KKT conditions if their pushes have a positive sum.
    """

    pushes: np.ndarray  # (groups, 2, padded), each group from the start of its row
    tops: np.ndarray  # (groups, 2) the largest pushes
    centres: np.ndarray  # (groups,) the multipliers of their sums, as in `thresholds`
    n_free: np.ndarray  # (groups,)
    ends: np.ndarray  # (groups + 1,) of the groups


@anywhere
def new_survey(worker: Worker, problem: DualProblem) -> Survey:
    """Room for `take_survey`."""
    n, split = len(problem.target), problem.split
    n_groups, ends = 1 + (split < n), take(worker, 3, np.int64)
    ends[0], ends[1], ends[2] = 0, split, n
    pushes = take(worker, (n_groups, 2, padded(max(split, n - split)) + LANES), np.float64)
    tops, centres = take(worker, (n_groups, 2), np.float64), take(worker, n_groups, np.float64)
    return Survey(pushes, tops, centres, take(worker, n_groups, np.float64), ends)


@separate
def take_survey(
    survey: Survey, problem: DualProblem, beta: np.ndarray, residual: np.ndarray
) -> float:
    """Bring the survey up to date, and return the KKT gap."""
    gap = -np.inf
    for group in range(count_groups(problem)):
        first, last = group_range(problem, group)
        up, down = survey.pushes[group, 0], survey.pushes[group, 1]
        for k in range(np.uint64(last - first)):
            i = np.uint64(first) + k
            up[k] = residual[i] + rise_offset(problem, beta, i)
            down[k] = -residual[i] - fall_offset(problem, beta, i)
        store(up, last - first, -np.inf)
        store(down, last - first, -np.inf)
        top_up = top_down = repeat(-np.inf, up)
        summed = n_free = repeat(0.0, up)
        for start in range(0, last - first, LANES):
            ups, downs = load(up, start), load(down, start)
            top_up, top_down = maximum(ups, top_up), maximum(downs, top_down)
            summed = summed + where_greater(0.0, ups + downs, 0.0, ups)
            n_free = n_free + where_greater(0.0, ups + downs, 0.0, 1.0)
        survey.tops[group, 0], survey.tops[group, 1] = largest(top_up), largest(top_down)
        count, midway = total(n_free), middle(largest(top_up), -largest(top_down))
        survey.n_free[group] = count
        survey.centres[group] = total(summed) / count if count else midway
        gap = max(gap, survey.tops[group, 0] + survey.tops[group, 1])
    return gap


@separate
def _pushing(survey: Survey, group: int, up: float, down: float, out: np.ndarray) -> int:
    """Count the variables that push harder than ``up`` or ``down``; list them if there is room."""
    first, pushes, count = survey.ends[group], survey.pushes[group], 0
    for start in range(0, survey.ends[group + 1] - first, LANES):
        bits = greater_bits(load(pushes, (0, start)), up) if up < np.inf else 0
        bits |= greater_bits(load(pushes, (1, start)), down) if down < np.inf else 0
        while bits and len(out):
            out[count] = first + start + lowest_bit(bits)
            bits &= bits - 1
            count += 1
        count += count_bits(bits)
    return count


@separate
def contenders(survey: Survey, margin: float, out: np.ndarray) -> int:
    """The variables that are in a violating pair, or would be if residuals moved by ``margin``.

    They are counted, and listed in ``out`` unless that is empty.
    """
    count = 0
    for group, tops in enumerate(survey.tops):
        count += _pushing(survey, group, -tops[1] - margin, -tops[0] - margin, out[count:])
    return count


@separate
def near_centre(survey: Survey, reach: float, out: np.ndarray) -> int:
    """Like `contenders`, but only those that come within ``reach`` of their group's centre."""
    count = 0
    for group, tops in enumerate(survey.tops):
        centre = survey.centres[group]
        up, down = max(centre - reach, -tops[1]), max(-centre - reach, -tops[0])
        count += _pushing(survey, group, up, down, out[count:])
    return count


@inner
def _on_one_side(survey: Survey, group: int, side: int, push: float, out: np.ndarray) -> int:
    return _pushing(survey, group, np.inf if side else push, push if side else np.inf, out)


@inner
def _choose(survey: Survey, group: int, i: int, marks: np.ndarray) -> None:
    marks[i], k = True, i - survey.ends[group]
    survey.pushes[group, 0, k] = survey.pushes[group, 1, k] = -np.inf


@inner
def _choose_evenly(
    survey: Survey, group: int, among: np.ndarray, count: int, marks: np.ndarray
) -> None:
    for k in range(count):
        _choose(survey, group, among[int((k + 0.5) * (len(among) / count))], marks)


@separate
def _choose_worst(
    survey: Survey, group: int, side: int, quota: int, marks: np.ndarray, found: np.ndarray
) -> None:
    """Choose nearly ``quota`` of the hardest pushers, above a level that bisection finds."""
    high = survey.tops[group, side]
    if quota == 1:  # the hardest of all
        if _on_one_side(survey, group, side, high - ROUNDING * abs(high) - 1e-300, found):
            _choose(survey, group, found[0], marks)
        return
    reach = abs(high + survey.tops[group, 1 - side]) / 2
    low, above = high - reach, 0
    for _ in range(_BISECTIONS):
        count = _on_one_side(survey, group, side, high - reach, found[:0])
        if count > quota:
            low, reach = high - reach, reach / 2
        elif high - reach > low:
            high, above, reach = high - reach, count, reach / 2
        else:  # there may be room for more, further down
            high, above, reach = low, count, 3 * reach
            low = high - reach
        if above > 0.8 * quota:
            break
    ties = quota - above if above <= 0.8 * quota else 0
    for i in found[: _on_one_side(survey, group, side, low if ties else high, found)]:
        is_above = survey.pushes[group, side, i - survey.ends[group]] > high
        if is_above or ties > 0:
            _choose(survey, group, i, marks)
            ties -= not is_above


@separate
def working_set(worker: Worker, survey: Survey, size: int, rows: np.ndarray, n_before: int) -> int:
    """Write at most ``size`` variables to solve for into ``rows``, ascending; return how many.

    Up to half are an even sample of the free variables that ``rows`` held, which spares the solver
    from undoing its own work. The rest are the worst violators on each side or, while many of them
    lie at a bound, an even sample again. The worst lie close together, and a machine that fits
    them alone is wrong elsewhere. The survey is used up.
    """
    n, n_groups = survey.ends[2], len(survey.tops)
    marks, found = take(worker, n, np.bool_), take(worker, n, np.int64)
    marks[:] = False
    for group, tops in enumerate(survey.tops):
        first, last, pushes = survey.ends[group], survey.ends[group + 1], survey.pushes[group]
        count = 0
        for i in rows[:n_before]:
            found[count] = i
            count += first <= i < last and pushes[0, i - first] == -pushes[1, i - first]
        kept = min(count, size // n_groups // 2)
        room = size // n_groups - kept
        _choose_evenly(survey, group, found[:count], kept, marks)
        for side in range(2 if tops[0] + tops[1] > -np.inf else 0):
            quota, centre = room // 2, survey.centres[group]
            count = _on_one_side(survey, group, side, -centre if side else centre, found)
            if count > 2 * (quota + survey.n_free[group]):
                _choose_evenly(survey, group, found[:count], quota - 1, marks)
                quota = 1
            _choose_worst(survey, group, side, quota, marks, found)
    count = 0
    for i in range(n):
        rows[count] = i
        count += marks[i]
    return count

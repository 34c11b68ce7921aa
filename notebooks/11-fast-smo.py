# %% [markdown]
# # 11. How to make SMO fast
#
# The loop of [chapter 3](03-smo.py) and the package's default solver take the same kind of step and
# reach the same optimum, yet the second is many times faster. The difference is a ladder of small
# changes, each of which removes the largest cost that the last one left. We take them a rung at a time,
# and time every rung on the machine that runs this page. The chapter is also a guide to the package's
# fastest and least obvious code.
#
# **You will learn**
#
# - how to tell whether a fit is limited by its steps or by its kernel values;
# - why working sets, vector instructions and a fused kernel pass need each other;
# - how Newton's method finishes what SMO is slow to finish;
# - why single precision gives wrong answers at large $C$, and how to have its speed regardless;
# - how far the result is from the processor's limit, and how one engine serves every kind of fit.
#
# **You need** [chapter 3](03-smo.py).

# %% tags=["parameters", "alone"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
import math
import time
from collections import Counter
from functools import partial
from itertools import combinations
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numba import njit
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

from thesis_svm import SVC
from thesis_svm.datasets import load_adult, load_newsgroups, make_chessboard
from thesis_svm.kernels import ComputedGram, Kernel
from thesis_svm.kernels.formulas import DOUBLE, SINGLE
from thesis_svm.publish import measure, style
from thesis_svm.publish.chapter import figure, say, table
from thesis_svm.solvers import DualProblem, Settings, kkt_gap

style.use_style()

# %%
_ = threadpool_limits(1)  # NumPy's matrix products get no more cores than our own loops

# %% [markdown]
# ## Where the time goes
#
# A fit spends its time in two ways. It takes $S$ steps, each of which scans the variables, and it
# computes $E$ entries of the kernel matrix:
#
# $$
# T = S \, t_\text{step} + E \, t_\text{entry}. \tag{11.1}
# $$
#
# Everything in this chapter lowers one of these four factors. Which one is worth lowering depends on the
# problem, so we carry two along. Adult has many features and many support vectors. The chessboard has two
# features and a large $C$, which makes SMO zigzag.


# %%
class Task(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    C: float
    gamma: float

    @property
    def problem(self):
        return DualProblem.classification(2 * self.y - 1, self.C)

    def true_gap(self, beta):
        """The KKT gap (3.6) in float64, from scikit-learn's kernel and not from a solver's own."""
        sums = rbf_kernel(self.X, self.X[beta != 0], gamma=self.gamma) @ beta[beta != 0]
        return kkt_gap(self.problem, beta, self.problem.target - sums)


TOL = 1e-3
n_rows = 2000 if quick else 6000
X_adult, y_adult = load_adult(return_X_y=True)
tasks = {
    "Adult": Task(X_adult[:n_rows], y_adult[:n_rows], C=1.0, gamma=0.05),
    "chessboard": Task(*make_chessboard(n_rows, random_state=0), C=1000.0, gamma=2.0),
}

# %% [markdown]
# A timing is easy to get wrong. We count processor time on one core, which other programs disturb less
# than the clock on the wall. We repeat a short call until the clock can resolve it, and keep the best of
# a few tries, which leaves compilation out. And we check every answer: `climb` times a solver on both
# tasks, and records the true gap of what it returns.

# %% tags=["hide-input"]
# The stopwatch, and the record of the ladder
rungs = {}
timed = partial(measure.timed, tries=3, at_least=0.04)


def compare(before, after):
    """Words for a change of time. One of under 15% is within the noise."""
    if max(before / after, after / before) < 1.15:
        return "about as fast"
    factor, word = (before / after, "faster") if after < before else (after / before, "slower")
    return f"{factor:,.{int(factor < 10)}f} times {word}"


def climb(name, solver, tries=3):
    """Time a solver, and return a sentence that compares it with the rung before."""
    rung = {}
    for label, task in tasks.items():
        (beta, work), seconds = timed(solver, task, tries=tries)
        rung[label] = {"seconds": seconds, "gap": task.true_gap(beta), **work}
    rungs[name] = pd.DataFrame(rung).T
    place = list(rungs).index(name)
    before, after = list(rungs.values())[max(place - 1, 0)]["seconds"], rungs[name]["seconds"]
    adult, board = map(compare, before, after)
    return f"""Beside the last rung, Adult is **{adult}** ({1000 * after["Adult"]:,.0f} ms) and the
chessboard **{board}** ({1000 * after["chessboard"]:,.0f} ms)."""


# %% [markdown]
# The first rung is chapter 3's loop in NumPy, with second-order selection and a cache that keeps every
# row. Distances come from inner products, so that a block of the kernel is one matrix product:
#
# $$
# K_{ij} = \exp\bigl( \gamma \, (2\, x_i^\top x_j - \lVert x_i \rVert^2 - \lVert x_j \rVert^2) \bigr). \tag{11.2}
# $$
#
# The notebook's loops use the fact that $K_{ii} = 1$ for this kernel. The package's do not.


# %%
def rise_and_fall(problem, beta, residual):
    rise = np.where(beta < problem.upper, residual, -np.inf)
    return rise, np.where(beta > problem.lower, residual, np.inf)


def numpy_steps(K, problem, beta, residual, tol, limit):
    """Take second-order steps in place. Return their number and the gap."""
    for steps in range(limit + 1):
        rise, fall = rise_and_fall(problem, beta, residual)
        i = rise.argmax()
        violation = np.maximum(rise[i] - fall, 0)
        if (gap := violation.max()) <= tol or steps == limit:
            return steps, gap
        curvature = np.maximum(2 - 2 * K[i], 1e-12)
        j = (violation**2 / curvature).argmax()  # (3.8)
        room = min(problem.upper[i] - beta[i], beta[j] - problem.lower[j])
        step = min(violation[j] / curvature[j], room)  # (3.4)
        beta[i] += step
        beta[j] -= step
        residual -= step * (K[i] - K[j])  # (3.5)


class NumpyGram:
    """Parts of the kernel matrix, by (11.2), in the precision of the data."""

    def __init__(self, task):
        self.X, self.gamma, self.norms = task.X, task.gamma, (task.X**2).sum(axis=1)

    def block(self, rows, columns=slice(None)):
        dots = self.X[rows] @ self.X[columns].T
        return np.exp(self.gamma * (2 * dots - self.norms[rows, None] - self.norms[columns]))

    def square(self, rows, dtype):
        return self.block(rows, rows)

    def product(self, columns, weights, dtype):
        return weights @ self.block(columns)


class RowCache(dict):
    def __init__(self, gram):
        self.gram, self.seconds = gram, 0.0

    def __missing__(self, i):
        start = time.process_time()
        self[i] = self.gram.block([i])[0]
        self.seconds += time.process_time() - start
        return self[i]


def plain_smo(task):
    K, problem, beta = RowCache(NumpyGram(task)), task.problem, np.zeros(len(task.y))
    steps, _ = numpy_steps(K, problem, beta, problem.target.copy(), TOL, 10**9)
    return beta, {"steps": steps, "entries": len(K) * len(beta), "kernel seconds": K.seconds}


_ = climb("chapter 3's loop", plain_smo, tries=1)

# %% tags=["hide-input"]
# The first rung's time, taken apart
ground = rungs["chapter 3's loop"]
kernel_share = ground["kernel seconds"] / ground["seconds"]
profile = {
    "seconds": ground["seconds"],
    "steps": ground["steps"],
    "µs a step": 1e6 * (ground["seconds"] - ground["kernel seconds"]) / ground["steps"],
    "million entries": ground["entries"] / 1e6,
    "ns an entry": 1e9 * ground["kernel seconds"] / ground["entries"],
    "time in the kernel": kernel_share,
}
table(
    pd.DataFrame(profile),
    "11.1",
    f"The four factors of (11.1) for chapter 3's loop, on {n_rows:,} rows.",
    formats=dict(zip(profile, ["{:.2f}", "{:,.0f}", *["{:.1f}"] * 3, "{:.1%}"], strict=True)),
)
say(f"""Kernel values are {kernel_share["Adult"]:.0%} of the time on Adult, and
{kernel_share["chessboard"]:.1%} of it on the chessboard. If they cost nothing at all, Adult would be
{compare(1, 1 - kernel_share["Adult"])} and the board {compare(1, 1 - kernel_share["chessboard"])}. That
is Amdahl's law, and the reason why no one idea will do.""")

# %% [markdown]
# ## Two levels
#
# Both costs have one cause: a step that changes two variables touches all $n$. It scans $n$ residuals,
# most of which belong to examples that will never move. And it asks for one kernel row, which drags all
# of $X$ through the processor for the sake of one multiplication with each number.
#
# So choose a **working set** $B$ of a few hundred variables, and hold the others. As a function of the
# change $\delta$ in $\beta_B$, the objective is, up to a constant,
#
# $$
# \tfrac12 \delta^\top K_{BB}\, \delta - r_B^\top \delta
# \quad \text{subject to} \quad \sum_{i \in B} \delta_i = 0, \quad l_B \le \beta_B + \delta \le u_B. \tag{11.3}
# $$
#
# This is the same kind of problem again, and the rest of the data enters only through the residuals
# $r_B$. The *inner* level solves it by SMO on the small matrix $K_{BB}$. The *outer* level then brings
# every residual up to date at once:
#
# $$
# r \leftarrow r - \sum_{j \in B} \delta_j K_j. \tag{11.4}
# $$
#
# As long as $B$ holds the maximal violating pair, solving (11.3) gains at least as much as that pair would.
# Two details matter in practice. A round stops at a tenth of the current gap, because the next round would
# undo any finer polish. And free variables stay in the set, or successive rounds would pull them to
# and fro. The scheme is not ours. Working sets go back to [Osuna, Freund and Girosi (1997)](cite:osuna1997)
# and [Joachims (1999)](cite:joachims1999). [ThunderSVM](cite:thundersvm) runs SMO within a large one,
# and [Intel's library](cite:onedal-svm) offers its method.


# %%
def worst_violators(problem, beta, residual, previous, size):
    """The last set's free variables, and then the worst violators on either side."""
    rise, fall = rise_and_fall(problem, beta, residual)
    kept = previous[rise[previous] == fall[previous]][: size // 2]
    rise[kept], fall[kept] = np.inf, -np.inf
    count = (size + len(kept)) // 2
    return np.union1d(np.argpartition(-rise, count)[:count], np.argpartition(fall, count)[:count])


def two_levels(task, inner, make_gram, choose, dtype=DOUBLE, inner_dtype=None, size=512):
    """The later rungs of the ladder differ only in these arguments."""
    problem, gram, work = task.problem, make_gram(task), Counter()
    beta, residual, rows = np.zeros(len(task.y)), problem.target.copy(), np.empty(0, np.int64)
    while (gap := kkt_gap(problem, beta, residual)) > TOL:
        rows = choose(problem, beta, residual, rows, size)
        K, new = gram.square(rows, inner_dtype or dtype), beta[rows]
        goal = max(gap / 10, 0.9 * TOL)
        steps, _ = inner(K, problem.subset(rows), new, residual[rows], goal, 10**9)  # (11.3)
        change = new - beta[rows]
        beta[rows], moved = new, change != 0
        residual -= gram.product(rows[moved], change[moved], dtype)  # (11.4)
        entries = len(rows) ** 2 + moved.sum() * len(beta)
        work.update(rounds=1, steps=steps, moved=moved.sum(), entries=entries)
    return beta, work


solver = partial(two_levels, inner=numpy_steps, make_gram=NumpyGram, choose=worst_violators)
gain = climb("two levels", solver, tries=1)
more = rungs["two levels"] / ground
say(f"""{gain} In the terms of (11.1) this is no better an algorithm: on Adult it takes
{more["steps"]["Adult"]:.1f} times the steps and, having no cache, {more["entries"]["Adult"]:.1f} times the
entries. But the work now comes in small dense blocks, which the next four rungs exploit.""")

# %% [markdown]
# ## Compile the inner loop
#
# A step on a few hundred variables is a dozen NumPy calls, and each spends longer on getting started than
# on its arithmetic. numba turns the same step, written as plain loops, into machine code.


# %%
@njit(error_model="numpy")
def scalar_steps(K, problem, beta, residual, tol, limit):
    lower, upper = problem.lower, problem.upper
    for steps in range(limit + 1):
        i, top = 0, -np.inf
        for k in range(len(beta)):
            if beta[k] < upper[k] and residual[k] > top:
                i, top = k, residual[k]
        j, best, gap = 0, 0.0, 0.0
        for k in range(len(beta)):
            if beta[k] > lower[k] and residual[k] < top:
                gap = max(gap, top - residual[k])
                gain = (top - residual[k]) ** 2 / max(2 - 2 * K[i, k], 1e-12)
                if gain > best:
                    j, best = k, gain
        if gap <= tol or steps == limit:
            break
        room = min(upper[i] - beta[i], beta[j] - lower[j])
        step = min((top - residual[j]) / max(2 - 2 * K[i, j], 1e-12), room)
        beta[i] += step
        beta[j] -= step
        for k in range(len(beta)):
            residual[k] -= step * (K[i, k] - K[j, k])
    return steps, gap


solver = partial(solver, inner=scalar_steps)
gain = climb("compiled steps", solver)
say(f"{gain} Cheaper steps help only as far as the steps were the cost.")

# %% [markdown]
# ## Vector instructions
#
# A modern core can add, multiply or compare a whole row of numbers, called **lanes**, in one instruction.
# The compiler does that by itself for the last loop above. It does not for the two searches, where each
# turn depends on the best value so far.
#
# The cure is to run one search in each lane, and compare the lanes' winners at the end. The module
# `runtime/vector.py` gives numba a type that holds `LANES` numbers, and a dozen operations on it, which
# the compiler maps to whatever instructions the processor has. There is no `if` for a single lane.
# Instead `where_greater(a, b, x, y)` takes, lane by lane, `x` where `a > b` and `y` elsewhere.

# %%
from thesis_svm.runtime import vector
from thesis_svm.runtime.vector import LANES


@njit
def scalar_argmax(values):
    place, best = 0, values[0]
    for k in range(len(values)):
        if values[k] > best:
            place, best = k, values[k]
    return place


@njit
def vector_argmax(values):
    best, here = vector.repeat(-np.inf, values), vector.lane_numbers(values)
    places = here
    for start in range(0, len(values), LANES):
        lanes = vector.load(values, start)
        places = vector.where_greater(lanes, best, here, places)
        best = vector.maximum(lanes, best)
        here = here + LANES
    return int(vector.largest(vector.where_greater(vector.largest(best), best, 0.0, places)))


values = np.random.default_rng(0).normal(size=1024 * LANES)
scalar_place, scalar_seconds = timed(scalar_argmax, values)
vector_place, vector_seconds = timed(vector_argmax, values)
say(f"""Among {len(values):,} numbers the two find places {scalar_place:,} and {vector_place:,}. With
{LANES} lanes, the second is {compare(scalar_seconds, vector_seconds)}.""")

# %% [markdown]
# `smo_steps`, in `solvers/working_set/vector_smo.py`, is our inner loop written this way, with two more ideas. The
# test of the bounds becomes an addition: each variable has an *offset*, which is zero if it can rise and
# $-\infty$ if it cannot, and only the two variables that moved need new ones. And the update (3.5) shares
# a pass with the search for the next $i$, so that a step reads the residuals twice and not three times.

# %%
from thesis_svm.runtime.crew import run_alone
from thesis_svm.solvers.working_set import vector_smo

smo_steps = partial(run_alone, vector_smo.smo_steps)  # which lends it a thread's scratch memory


class PaddedGram(NumpyGram):
    def square(self, rows, dtype):
        """Vector loops read whole vectors, so the rows are filled up to a multiple of LANES."""
        return self.block(rows, np.resize(rows, vector.padded(len(rows))))


solver = partial(solver, inner=smo_steps, make_gram=PaddedGram)
gain = climb("vector steps", solver)
say(f"{gain} It is time to turn to the other term of (11.1).")

# %% [markdown]
# ## One pass for the kernel
#
# NumPy evaluates (11.2) and (11.4) one operation at a time. It writes millions of inner products to
# memory, and fetches them back to double them, to subtract each norm, to scale them, to take the
# exponential and to sum. Yet all we want is one number for each row. A **fused** pass takes a small block
# through all these stages while it is still in the processor's nearest cache.
#
# Its inner products are arranged as in Figure 11.1. One side is packed into **panels** of `LANES` points,
# feature by feature, so that one load fetches the same feature of them all. The other is packed into
# **tiles** of a few points. Each load then feeds one multiply-add for every point of the tile, and the
# sums stay in registers to the last feature. A tile also leaves out the features in which all its points
# are zero, which suits one-hot data such as Adult.

# %% tags=["hide-input"]
# A tile, a panel and their block of inner products
fig, ax = plt.subplots(figsize=(style.WIDTH, 2.4))
parts = [
    (0, 0, 6, 4, style.ORANGE, lambda column, row: column == 2),
    (7, 5, 16, 6, style.BLUE, lambda column, row: row == 3),
    (7, 0, 16, 4, style.GREEN, lambda column, row: True),
]
for left, bottom, width, height, colour, is_active in parts:
    for column, row in np.ndindex(width, height):
        shade = 0.75 if is_active(column, row) else 0.18
        corner = left + column, bottom + row
        ax.add_patch(plt.Rectangle(corner, 0.9, 0.9, color=colour, alpha=shade, linewidth=0))
ax.text(5.9, 4.3, "tile: a point in each row,\na feature in each column", ha="right", va="bottom")
ax.text(23.5, 10, "panel: a point in each lane,\na feature in each row", va="center")
ax.text(23.5, 8.4, "← one load", va="center", color=style.BLUE)
ax.text(23.5, 2, "inner products, in registers:\none multiply-add for each row", va="center")
ax.set(xlim=(-3.5, 34), ylim=(-0.2, 11.2), aspect="equal")
ax.axis("off")
figure(
    fig,
    "11.1",
    "One turn of the innermost loop adds one feature's products to a whole block.",
    alt="A narrow grid on the left with one column marked, a wide grid on top with one row marked, "
    "and between them the grid of their products, all of it marked.",
)

# %% [markdown]
# With few features the exponential would now be the dearest part, so it too is done in lanes. Change to
# base two, and split the exponent into the nearest whole number $m$ and a remainder $|z| \le \tfrac12$:
#
# $$
# 2^{m + z} = 2^m \cdot 2^z \approx 2^m \sum_{k=0}^{p} \frac{(z \ln 2)^k}{k!}. \tag{11.5}
# $$
#
# A floating-point number stores its power of two as an integer, so $2^m$ is made by shifting $m$ into
# those bits. The polynomial is $p$ multiply-adds. There is no table, no branch and no division.


# %%
@njit
def vector_exp2(exponents, out):
    for start in range(0, len(exponents), LANES):
        vector.store(out, start, vector.exp2(vector.load(exponents, start)))
    return out


exponents = np.linspace(-30, 0, 512 * LANES)
exact, numpy_seconds = timed(np.exp2, exponents, np.empty_like(exponents))
powers, own_seconds = timed(vector_exp2, exponents, np.empty_like(exponents))
say(f"""NumPy takes {1e9 * numpy_seconds / len(exponents):.2f} ns a value in float64, and this is
{compare(numpy_seconds, own_seconds)}. The largest relative difference is
{np.abs(powers / exact - 1).max():.0e}.""")

# %% [markdown]
# `ComputedGram` puts the pieces together, behind the same two methods as our `NumpyGram`.


# %%
def fused_gram(task):
    return ComputedGram(Kernel.named("rbf", task.gamma), task.X)


solver = partial(solver, make_gram=fused_gram)
gain = climb("fused kernel pass", solver)
fused = rungs["fused kernel pass"].loc["Adult"]
say(f"""{gain} Even if we charge all of Adult's time to its entries, each costs
{1e9 * fused["seconds"] / fused["entries"]:.1f} ns, against {profile["ns an entry"]["Adult"]:.1f} ns in
Table 11.1.""")

# %% [markdown]
# At such a price an entry is hardly worth storing, so on a large problem the package keeps no kernel
# cache, and its memory grows only as $n$. It does store the whole matrix of a small problem. And where
# entries are dear, as with hundreds of dense features, it stores the matrix or its recent rows, within
# `cache_size`.
#
# ## Single precision
#
# A register holds twice as many float32 numbers as float64 ones, and so does a cache. We compute kernel
# values in float32, and keep $\beta$ and $r$, which accumulate over the whole fit, in float64.

# %%
solver = partial(solver, dtype=SINGLE)
gain = climb("float32", solver)
gaps = rungs["float32"]["gap"]
say(f"""{gain} But look at the true gaps: {gaps["Adult"]:.4f} on Adult and {gaps["chessboard"]:.4f} on
the board, where we asked for {TOL}. {"So an answer is wrong" if gaps.max() > TOL else "We were lucky"};
a later section explains how float32 misleads.""")

# %% [markdown]
# ## A better working set
#
# With both prices low, what remains is to lower the counts. The worst violators are a poorer choice than
# they seem. They tend to lie together, in whichever region the model has most wrong, so moving a few of
# them satisfies the rest, and their places in the set are wasted. While most violators still lie at a bound,
# the package fills the set with an even *sample* of them, half from each side, and adds only the worst pair.

# %%
from thesis_svm.solvers.working_set.selection import new_survey, take_survey, working_set


def sampled_violators(problem, beta, residual, previous, size):
    survey, rows = new_survey(None, problem), np.resize(previous, len(beta) + 1)
    take_survey(survey, problem, beta, residual)
    return rows[: run_alone(working_set, survey, size, rows, len(previous))]


solver = partial(solver, choose=sampled_violators)
gain = climb("sampled working set", solver)
worst, sampled = (rungs[name].loc["Adult"] for name in ("float32", "sampled working set"))
say(f"""{gain} On Adult a round moves {sampled["moved"] / sampled["rounds"]:.0f} variables on average
where it moved {worst["moved"] / worst["rounds"]:.0f}, and the rounds go from {worst["rounds"]:.0f} to
{sampled["rounds"]:.0f}. The board still takes
{rungs["sampled working set"]["steps"]["chessboard"]:,.0f} steps.""")

# %% [markdown]
# ## Newton's method on the free variables
#
# Those steps are the zigzag of Exercise 3.4. SMO soon finds out which variables belong at
# their bounds. It then spends most of its steps on the few free ones, $F$, whose matrix $K_{FF}$ is nearly singular.
# But if no bound interferes, their optimum needs no search. It is the point at which they all agree on
# the intercept, $r_F - K_{FF}\,\delta = b$, and that is a linear system:
#
# $$
# \begin{pmatrix} K_{FF} & \mathbf 1 \\ \mathbf 1^\top & 0 \end{pmatrix}
# \begin{pmatrix} \delta \\ b \end{pmatrix} = \begin{pmatrix} r_F \\ 0 \end{pmatrix}. \tag{11.6}
# $$
#
# We follow $\delta$ to its end, or until a variable meets its bound. In that case the variable leaves $F$
# and we solve again. This is an *active-set* method; [Fine and Scheinberg (2001)](cite:fine2001) train
# SVMs with a relative of it. It only ever fixes variables at their bounds, so we let it take turns with
# SMO, which sets them free.

# %%
small = Task(*make_chessboard(500, random_state=0), C=1000.0, gamma=0.5)
K_small = fused_gram(small).square(np.arange(500), DOUBLE)


def newton_step(K, problem, beta, residual):
    """Follow (11.6) as far as the box allows. Return whether a bound was in the way."""
    free = np.flatnonzero((problem.lower < beta) & (beta < problem.upper))
    if len(free) < 2:
        return False
    ones = np.ones((len(free), 1))
    system = np.block([[K[np.ix_(free, free)] + 1e-12 * np.eye(len(free)), ones], [ones.T, 0]])
    delta = np.linalg.solve(system, np.append(residual[free], 0))[:-1]
    bounds = np.where(delta > 0, problem.upper[free], problem.lower[free])
    with np.errstate(divide="ignore"):
        reach = np.abs((bounds - beta[free]) / delta)
    length = min(1.0, reach.min())
    beta[free] = np.where(reach == length, bounds, beta[free] + length * delta)
    residual -= length * delta @ K[free, : len(beta)]
    return length < 1


def descend(use_newton):
    problem, beta, steps, history = small.problem, np.zeros(500), 0, []
    residual = problem.target.copy()
    while kkt_gap(problem, beta, residual) > TOL:
        steps += smo_steps(K_small, problem, beta, residual, TOL, 100)[0]
        blocked = use_newton
        while blocked:
            blocked, steps = newton_step(K_small, problem, beta, residual), steps + 1
        history.append((steps, kkt_gap(problem, beta, residual)))
    return np.array(history), beta


(alone, _), (in_turns, beta) = descend(use_newton=False), descend(use_newton=True)
free = (beta != 0) & (np.abs(beta) < small.C)
condition = np.linalg.cond(K_small[np.ix_(free, free)])

# %% tags=["hide-input"]
# The gap against the steps, with and without Newton's method
fig, ax = plt.subplots(figsize=(style.WIDTH, 3.1))
ax.loglog(*alone.T, linewidth=1, label="SMO alone")
ax.loglog(*in_turns.T, "s-", markersize=4, label="100 SMO steps and Newton's method, in turns")
ax.axhline(TOL, color=style.GREY, linestyle=":", label="tolerance")
ax.set(xlabel="steps of either kind", ylabel="KKT gap", ylim=(TOL / 10, None))
fig.legend(loc="outside lower center", ncols=3)
figure(
    fig,
    "11.2",
    "Two descents on 500 points of the chessboard, with $C = 1000$ and $\\gamma = 0.5$.",
    alt="SMO's gap sinks slowly and raggedly over tens of thousands of steps. With Newton's method "
    "it drops off the bottom of the plot after a small fraction of them.",
)
say(f"""At the optimum {free.sum()} variables are free, and their matrix has a condition number of
{condition:.0e}. SMO alone takes {alone[-1, 0]:,.0f} steps, and the two in turns take
{in_turns[-1, 0]:,.0f}. They end at a gap of {in_turns[-1, 1]:.0e}: once $F$ is right, one solve gives all
the digits there are.""")

# %% [markdown]
# A Newton step is far dearer than a pair step, and the package economises in two ways. It keeps a Cholesky
# factor of $K_{FF}$, and repairs it as a variable joins or leaves, in about $|F|^2$ operations where a new
# one takes $|F|^3 / 3$ (`cholesky.py`). This is the updated inverse that chapter 3 set aside, in a
# stabler form. And it gives Newton's method a turn only when SMO has already spent a comparable time
# (`newton.py`). Whichever method suits the problem, the time lost on the other is then
# at most a small multiple of the time well spent.
#
# A nearly singular system is no place for float32, so the working set's own matrix goes back to float64.

# %%
from thesis_svm.solvers.working_set.cholesky import new_factor
from thesis_svm.solvers.working_set.newton import smo_and_newton_steps


def with_newton(K, problem, beta, residual, tol, limit):
    factor = new_factor(None, len(beta))
    return run_alone(smo_and_newton_steps, K, problem, beta, residual, factor, tol, limit)


gain = climb("Newton's method", partial(solver, inner=with_newton, inner_dtype=DOUBLE))
say(f"""{gain} The board's steps are down to {rungs["Newton's method"]["steps"]["chessboard"]:,.0f}. Adult
did not zigzag, so it pays for the dearer matrix with little to gain. So the package starts every fit in float32,
and switches when SMO first crawls (`block.py`).""")

# %% [markdown]
# ## Why float32 misleads at large $C$
#
# Rounding a kernel value to float32 changes it by a share of up to $\rho = 2^{-24}$, or
# about $6 \times 10^{-8}$, which sounds harmless beside a tolerance of $10^{-3}$. But a residual is a sum of
# such values with weights $\beta_j$, so its error can reach
#
# $$
# |\Delta r_i| \le \sum_j |\Delta K_{ij}| \, |\beta_j| \approx \rho \sum_j K_{ij} \, |\beta_j|. \tag{11.7}
# $$
#
# The weights are as large as $C$, and of both signs. They cancel to a decision value near 1, and their
# errors do not. Worse, the solver cannot notice. It solves the problem with the rounded matrix, finds
# *that* gap within the tolerance, and reports success. [LIBSVM](cite:chang-libsvm) is exposed too, as it
# stores its kernel rows in float32.


# %%
def through(estimator, **settings):
    """A solver for our ladder, from any class with scikit-learn's interface."""

    def solve(task):
        model = estimator(C=task.C, gamma=task.gamma, **settings).fit(task.X, task.y)
        beta = np.zeros(len(task.y))
        beta[model.support_] = model.dual_coef_[0]
        return beta, {"steps": model.n_iter_[0]}

    return solve


libsvm, package = through(svm.SVC), through(SVC, n_jobs=1)
rivals = {"our float32 rung": solver, "LIBSVM": libsvm, "thesis_svm.SVC": package}
true_gaps, bounds = {}, {}
for C in 10.0 ** np.arange(7):
    task = small._replace(C=C)
    betas = {name: solve(task)[0] for name, solve in rivals.items()}
    true_gaps[C] = {name: task.true_gap(beta) for name, beta in betas.items()}
    bounds[C] = 2.0**-24 * (K_small[:, :500] @ np.abs(betas["thesis_svm.SVC"])).max()  # (11.7)
true_gaps = pd.DataFrame(true_gaps).T

# %% tags=["hide-input"]
# The true gap of three solvers that all report success
fig, ax = plt.subplots(figsize=(style.WIDTH, 3.4))
for k, name in enumerate(rivals):
    ax.loglog(true_gaps[name].clip(lower=1e-6), marker=style.MARKERS[k], label=name)
ax.loglog(pd.Series(bounds), "--", color=style.BLACK, linewidth=1, label="the estimate (11.7)")
ax.axhline(TOL, color=style.GREY, linestyle=":", label="tolerance")
ax.set(xlabel="$C$", ylabel="KKT gap in float64")
ax.legend(loc="upper left", ncols=2)
figure(
    fig,
    "11.3",
    "The true gap on 500 points of the chessboard. Gaps under $10^{-6}$ are drawn at that level.",
    alt="As C grows, the gaps of the float32 solver and of LIBSVM leave the tolerance and climb in "
    "step with the estimate. The package's gap stays under the tolerance.",
)
last = true_gaps.iloc[-1]
say(f"""At $C = 10^6$ our float32 rung is off by {last["our float32 rung"]:.2f} and LIBSVM by
{last["LIBSVM"]:.2f}, in units in which the margin is 1. Neither warns. The package's largest gap over the
whole range is {true_gaps["thesis_svm.SVC"].max():.4f}.""")

# %% [markdown]
# The errors pass the tolerance about where (11.7) does. Our rung fares worse than LIBSVM, which rounds
# only the finished value, because (11.2) subtracts large numbers that are already rounded. Such values of
# $C$ are not exotic: the grid of [chapter 9](09-hill-climbing-pso.py) runs to $2^{15}$.
#
# The package therefore treats float32 as a way to get *near*. It keeps a bound like (11.7), with an
# allowance for that subtraction (`precision.py`). If the likely error is well within the
# tolerance, or a sample of residuals recomputed in float64 shows that it is, the fit is done.
# Otherwise it recomputes in float64 every residual that is close enough to a
# violation for the error to matter, and carries on in float64 from there. Those are mostly the examples
# near the margin, so the finish is short.
#
# ## The whole ladder
#
# The last rung is `SVC` itself. It adds that finish, the choice between float32 and Newton's method, the
# checks of its input, and *shrinking*: once most variables have settled at their bounds, those near
# a violation become a smaller problem for the same method.

# %%
gain = climb("thesis_svm.SVC", package)
reference = {label: timed(libsvm, task, tries=1)[1] for label, task in tasks.items()}
ladder = pd.concat(rungs).unstack()

# %% tags=["hide-input"]
# Every rung's time, and whether its answer was right
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3.9), sharey=True, sharex=True)
for ax, label in zip(axes, tasks, strict=True):
    times, is_right = 1000 * ladder["seconds"][label], ladder["gap"][label] <= TOL
    bars = ax.barh(times.index, times, color=np.where(is_right, style.SKY, style.ORANGE), log=True)
    for bar, right in zip(bars, is_right, strict=True):
        bar.set(hatch="" if right else "///", edgecolor="white")
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    ax.bar_label(bars, fmt="{:,.0f}", padding=3, fontsize=9, bbox=backing, zorder=5)
    ax.axvline(1000 * reference[label], color=style.BLACK, linestyle="--", linewidth=1)
    ax.set(title=label, xlabel="milliseconds on one core")
axes[0].set_xlim(400 * ladder["seconds"].min().min(), 5000 * ladder["seconds"].max().max())
axes[0].invert_yaxis()
figure(
    fig,
    "11.4",
    """The ladder, on a logarithmic scale. Each rung includes those above it. A hatched bar missed the
    tolerance in float64. The dashed line is LIBSVM, through scikit-learn, on the same dense array.""",
    alt="Two bar charts with a time for each rung, much shorter at the bottom than at the top. The "
    "board's float32 bars are hatched. The text below names the rungs that gain most.",
)
seconds = ladder["seconds"]
overall = seconds.iloc[0] / seconds.iloc[-1]
best_rung = (seconds.shift() / seconds).idxmax()
say(f"""{gain} From the first rung to the last, Adult gains a factor of {overall["Adult"]:,.0f} and the chessboard one of
{overall["chessboard"]:,.0f}. The rung that did most is "{best_rung["Adult"]}" for Adult, and
"{best_rung["chessboard"]}" for the board. A rung's credit depends on its place in the order, since each can only take
from what the others have left.""")

# %% [markdown]
# ## How far is the ceiling?
#
# A ratio to slower code cannot tell us when to stop. The processor's own limit can. We measure it with a
# loop that does nothing but independent multiply-adds in registers, and count two operations for each.
# An entry of the kernel needs $2d$ operations for its inner product, so a pass that takes $t_\text{entry}$
# for each uses the share
#
# $$
# \frac{2d}{t_\text{entry} \, P} \tag{11.8}
# $$
#
# of a peak of $P$ operations a second. This counts the exponential and the sum as overhead.


# %%
@njit
def multiply_adds(rows, turns):
    """Six chains, so that the core never waits for a result."""
    a, b, c = vector.load(rows, (0, 0)), vector.load(rows, (1, 0)), vector.load(rows, (2, 0))
    d, e, f = vector.load(rows, (3, 0)), vector.load(rows, (4, 0)), vector.load(rows, (5, 0))
    x = vector.load(rows, (6, 0))
    for _ in range(turns):
        a, b, c = vector.fma(a, x, x), vector.fma(b, x, x), vector.fma(c, x, x)
        d, e, f = vector.fma(d, x, x), vector.fma(e, x, x), vector.fma(f, x, x)
    return vector.total(a + b + c + d + e + f)


turns = 10**6
peak = 2 * 6 * LANES * turns / timed(multiply_adds, np.full((7, LANES), 0.5, SINGLE), turns)[1]

columns, weights, entry_seconds = np.arange(512), np.ones(512, SINGLE), {}
for d in (2, 8, 32, 128, 512):
    X = np.random.default_rng(0).normal(size=(n_rows, d))
    task, X_single = Task(X, None, 1.0, 1 / d), X.astype(SINGLE)
    passes = {
        "fused pass": partial(fused_gram(task).product, columns, weights, SINGLE),
        "NumPy": partial(NumpyGram(task._replace(X=X_single)).product, columns, weights, SINGLE),
        "NumPy, inner products alone": partial(np.matmul, X_single[columns], X_single.T),
    }
    entry_seconds[d] = {name: timed(call)[1] / (512 * n_rows) for name, call in passes.items()}
entry_seconds = pd.DataFrame(entry_seconds).T
shares = (1 / entry_seconds).mul(2 * entry_seconds.index / peak, axis=0)  # (11.8)

# %% tags=["hide-input"]
# The price of an entry, and the share of the peak, against the number of features
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3.4), sharex=True)
features = entry_seconds.index
for k, name in enumerate(passes):
    axes[0].loglog(1e9 * entry_seconds[name], marker=style.MARKERS[k], label=name)
    axes[1].plot(100 * shares[name], marker=style.MARKERS[k])
axes[0].loglog(features, 2e9 * features / peak, "--", color=style.BLACK, linewidth=1, label="peak")
axes[1].axhline(100, color=style.BLACK, linestyle="--", linewidth=1)
axes[0].set(xlabel="features", ylabel="nanoseconds for an entry")
axes[1].set(xlabel="features", ylabel="per cent of the peak", ylim=(0, None))
axes[1].set_xticks(features, features)
axes[1].minorticks_off()
fig.legend(loc="outside lower center", ncols=4)
figure(
    fig,
    "11.5",
    "The update (11.4) on dense random data, all in float32 and on one core.",
    alt="On the left, the time for an entry is level at few features and then rises parallel to the "
    "peak's line. On the right, the share of the peak grows with the features.",
)
share = shares["fused pass"]
say(f"""This core's peak is {peak / 1e9:.0f} billion operations a second. With {share.idxmax()} features the
fused pass reaches {share.max():.0%} of it, so no rewriting of these multiply-adds can gain more than a
factor of {1 / share.max():.1f}. With 2 features it reaches {share[2]:.0%}: an entry takes
{1e9 * entry_seconds["fused pass"][2]:.2f} ns, and most of that goes to the exponential and the sum.""")

# %% [markdown]
# The advantage of fusing fades as the features grow, because the inner products become nearly all
# the work. So expect a smaller lead over other well-tuned libraries on wide, dense data. A large further gain
# there must come from computing fewer entries, as [chapter 8](08-dividing.py) does, or from other hardware.
#
# ## One engine for every fit
#
# A user's job is seldom one dual problem. Ten classes make 45 pairs, and a search solves each of them
# for many values of $C$. If Python directed the rounds, as `two_levels` does, it would take most of the
# time on problems this small. So the package describes each problem as plain arrays, a **job**, and
# hands a **batch** of jobs on one kernel to compiled code.
#
# A job names two *segments* of a table of variables. For a classifier the table holds the rows sorted by
# class, and the segments are two classes. A batch also has a rising sequence of *costs*, which
# multiply the bounds. Here are all the pairs of the digits, for five values of $C$, in one call.

# %%
from thesis_svm.solvers.jobs import Batch
from thesis_svm.solvers.working_set import solve_batch

X_digits, y_digits = load_digits(return_X_y=True)
order, n = np.argsort(y_digits, kind="stable"), len(y_digits)
variables = DualProblem.classification(np.ones(n), C=1.0)  # a pair negates its second class
batch = Batch.of_pairs(variables, y_digits[order], sums=np.empty((0, 2)))
batch = batch.along(np.array([0.1, 0.3, 1, 3, 10]))
solve_batch(ComputedGram(Kernel.named("rbf", 0.001), X_digits[order]), batch, Settings())

alone = SVC(C=10, gamma=0.001).fit(X_digits, y_digits)
difference = np.abs(batch.outcomes["levels"][-1, :, 0] - alone.intercept_).max()
say(f"""Of these {batch.outcomes.size} problems, {batch.outcomes["converged"].sum()} converged. At
$C = 10$ their intercepts differ from those of `SVC` by at most {difference:.0e}.""")

# %% [markdown]
# Every estimator is a short statement of such a batch, and one function, `solve_job`, decides for them
# all what to store, when to call on Newton's method, when to move to float64 and when to stop.
# Five more ideas serve the jobs that our two tasks leave out.
#
# **Sparse data.** A few words occur in most documents, and most words in very few. The common ones go
# into panels, zeros and all. Each rare one gets an *inverted list* of the documents that hold it, so that
# a row visits only the documents with which it shares a word.
#
# **Many classes.** One-against-one training needs each class's own block of $K$ once for every rival.
# Where a pair's matrix is stored whole, those blocks are computed once, which leaves a pair a quarter
# of its matrix.
#
# **A path along $C$.** Multiply a solution by the factor by which $C$ grows. It is feasible again, and has
# the same free variables, so even the Cholesky factor stays valid. Its residuals follow without one
# kernel value. `cv_surface` gets its grids this way, and `warm_start=True` keeps the residuals too.
#
# **Prediction** is the fused pass once more. A label needs only a sign, so `predict` works in float32,
# and repeats in float64 the rows whose values are within (11.7) of zero.
#
# **Threads** take whole jobs while there are any. One that finds none left takes pieces of the others'
# kernel passes, so one large problem and many small ones use the cores alike. Each value is summed in
# the same order whoever computes it, so the number of threads changes no bit of a model.

# %% tags=["hide-input"]
# Each idea against the obvious way to do the same job
groups = ["comp.graphics", "rec.autos", "sci.med", "sci.space"]
posts = TfidfVectorizer().fit_transform(load_newsgroups(categories=groups).data).sorted_indices()
posts_gram = ComputedGram(Kernel.named("rbf", 1.0), posts)
pairs = [np.isin(y_digits, pair) for pair in combinations(range(10), 2)]
digits_model = SVC(C=10, gamma=0.001, n_jobs=1)
small_gram, one_job = fused_gram(small), Batch.single(small._replace(C=1.0).problem, np.zeros(500))
costs = 2.0 ** np.arange(-5, 16)
adult_model = SVC(gamma=0.05, n_jobs=1).fit(*tasks["Adult"][:2])
X_new, everyone = X_adult[-n_rows:], (X_adult[: 4 * n_rows], y_adult[: 4 * n_rows])

contests = {
    ("sparse data", "the update (11.4) on four newsgroups", "scikit-learn's sparse kernel"): (
        lambda: rbf_kernel(posts, posts[:512], gamma=1.0) @ weights,
        lambda: posts_gram.product(columns, weights, SINGLE),
    ),
    ("many classes", "a fit of the ten digits", "a call of SVC for each pair"): (
        lambda: [digits_model.fit(X_digits[rows], y_digits[rows]) for rows in pairs],
        lambda: digits_model.fit(X_digits, y_digits),
    ),
    ("path", f"{len(costs)} values of C on 500 points", "each from zero"): (
        lambda: [solve_batch(small_gram, one_job.along(np.array([C])), Settings()) for C in costs],
        lambda: solve_batch(small_gram, one_job.along(costs), Settings()),
    ),
    ("prediction", f"{n_rows:,} labels of Adult", "float64 throughout"): (
        lambda: adult_model.decision_function(X_new) > 0,
        lambda: adult_model.predict(X_new),
    ),
    ("threads", f"a fit of {len(everyone[1]):,} rows of Adult", "one thread"): (
        lambda: SVC(gamma=0.05, n_jobs=1).fit(*everyone),
        lambda: SVC(gamma=0.05, n_jobs=2).fit(*everyone),
    ),
}
outcomes = []
for (idea, job, obvious), calls in contests.items():
    clock = time.perf_counter if idea == "threads" else time.process_time
    without, with_it = (timed(call, tries=2, clock=clock)[1] for call in calls)
    outcomes.append((idea, job, obvious, 1000 * without, 1000 * with_it, without / with_it))
outcomes = pd.DataFrame(
    outcomes, columns=["idea", "job", "against", "ms before", "ms after", "gain"]
)
table(
    outcomes,
    "11.2",
    "Five more ideas. The last row is two threads by the wall clock, and needs a second idle core.",
    formats="{:.1f}",
)
in_panels = posts_gram.points.dense
say(f"""Only {in_panels.shape[1]} of the posts' {posts.shape[1]:,} words go into panels, but they are
{np.count_nonzero(in_panels) / posts.nnz:.0%} of the non-zero values. The figure for the digits includes
{len(pairs) - 1} fewer trips through Python and the checks of the input, which count when a pair takes so
little time. Even an idle second core cannot halve the time, as the inner level stays on one.""")

# %% [markdown]
# ## Reading the code
#
# You have now met every part of the fast path. The package's versions are longer than ours because they
# also serve regression, the $\nu$ machines and the other kernels, keep to a memory budget, and stop at
# Ctrl-C. This is a good order in which to read them.
#
# | In `thesis_svm/` | What it does | Here |
# |:--|:--|:--|
# | `solvers/problem.py`, `jobs.py` | the dual, the gap and the pair step; a batch of jobs | chapter 3; `Batch` |
# | `solvers/working_set/batch.py`, `driver.py` | threads take jobs; float32, then float64, for each cost | `solve_batch` |
# | `…/descent.py` | rounds and shrinking | `two_levels` |
# | `…/selection.py` | the working set, and who is still unsettled | `worst_violators` |
# | `…/block.py` | float32 SMO, or float64 with Newton's method | `inner` and `inner_dtype` |
# | `…/vector_smo.py` | the inner loop | `scalar_steps` |
# | `…/newton.py`, `cholesky.py` | the active-set method and its factor | `newton_step` |
# | `…/precision.py`, `storage.py` | whether float32 can be trusted; how much of $K$ to keep | (11.7) |
# | `kernels/source.py`, `matrix.py`, `shared.py` | $K$ as plain data: computed, stored or shared | `NumpyGram` |
# | `kernels/points.py`, `packing.py` | centring, inverted lists, tiles and panels | Figure 11.1 |
# | `kernels/blocks.py`, `formulas.py` | the fused pass | (11.2), (11.4) |
# | `kernels/expansion.py` | prediction | Table 11.2 |
# | `runtime/` | vectors, threads and compiling; skim the bodies, which speak to the compiler | `vector_argmax`, (11.5) |
#
# A few words from `runtime/` appear throughout. `@inner` marks a function that is pasted into its compiled
# callers. A `@separate` one is compiled by itself, at its first call, and kept on disk, so a fit that
# needs no Newton step does not wait for one to compile. `@in_pieces` marks a loop that threads can share.
# The argument `worker` is the thread's own record: `take` gets scratch arrays from it, and it counts the
# work done, so as to look in on Python some thirty times a second, for progress and for Ctrl-C. You will
# also see rough prices in nanoseconds. They only choose between methods that are equally right, and
# no clock is ever read, so the load on the machine cannot change a result.
#
# ## What to take away
#
# - A fit's time is steps and kernel entries (11.1). Measure which, before you improve either.
# - Working sets turn the work into small dense blocks. That is no better an algorithm, but compiled
#   loops, vector instructions and a fused pass all depend on it.
# - Newton's method ends the zigzag of an ill-conditioned problem, and SMO tells it who is free.
# - Single precision gets near the answer, and cannot tell how near. Check in float64.
# - Near the processor's peak, only computing fewer entries can gain much more.
#
# Beating our own first attempt proves little. [Chapter 15](15-benchmarks.py) races other libraries.
#
# ## In the theses
#
# Nothing in this chapter is in either thesis, but its subject is in both. [Kinto (2011)](cite:kinto2011)
# attacks the counts in (11.1): NSMO, in [chapter 7](07-nsmo.py), aims at fewer passes for the same
# progress, and MTS at fewer entries. NSMO's idea of staying among a few variables whose kernel values are at
# hand is a cousin of the working set. [Souza (2011)](cite:souza2011) takes the price of a fit as given, and
# asks how few fits a search needs. The ladder shows how far a time depends on the program and not on the
# algorithm, which is why this book judges Kinto's solver by counted work.
#
# ## Further reading
#
# [Chang and Lin](cite:chang-libsvm) describe the cache and the shrinking of LIBSVM, and
# [Wen et al. (2018)](cite:thundersvm) take large working sets to graphics processors.
#
# ## Exercises
#
# ### Exercise 11.1
#
# Vary the size of the working set from 32 to 4,096 on Adult. Use (11.1) to predict what goes wrong at each
# end.

# %% tags=["solution"]
by_size = {}
for size in (32, 64, 128, 256, 512, 1024, 2048, 4096):
    (_, work), seconds = timed(partial(solver, size=size), tasks["Adult"])
    by_size[size] = work["rounds"], work["steps"], work["entries"] / 1e6, 1000 * seconds
by_size = pd.DataFrame(by_size.values(), by_size, ["rounds", "steps", "million entries", "ms"])
table(by_size.rename_axis("size"), formats={name: "{:,.0f}" for name in by_size})
say(f"""The best size here is {by_size["ms"].idxmin()}, and the worst takes
{by_size["ms"].max() / by_size["ms"].min():.1f} times as long. A small set needs many rounds, each with a scan
of all $n$ variables and a pass too narrow to be efficient. A large one pays for the square of its size in
every round, and for longer steps, on a matrix that outgrows the processor's cache.""")

# %% [markdown]
# ### Exercise 11.2
#
# What degree $p$ does (11.5) need for a relative error near the rounding error of float32, and of float64?
# Estimate it from the first term left out, and check.

# %% [markdown] tags=["solution"]
# The error is largest at $|z| = \tfrac12$, where the first term left out is
# $(\tfrac12 \ln 2)^{p+1} / (p+1)!$. At $z = -\tfrac12$ the true value is $1 / \sqrt 2$, so the relative error
# is about $\sqrt 2$ times that.

# %% tags=["solution"]
z = np.linspace(-0.5, 0.5, 1001)
errors = {}
for p in range(2, 15):
    series = np.polyval([math.log(2) ** k / math.factorial(k) for k in range(p, -1, -1)], z)
    estimate = math.sqrt(2) * (math.log(2) / 2) ** (p + 1) / math.factorial(p + 1)
    errors[p] = estimate, np.abs(series / 2**z - 1).max()
errors = pd.DataFrame(errors.values(), errors, ["estimate", "measured"]).rename_axis("degree")
single, double = (
    (errors["estimate"] < 2 * np.finfo(kind).eps).idxmax() for kind in (SINGLE, DOUBLE)
)
table(errors.iloc[::2], formats="{:.1e}")
say(f"""Degree {single} comes within two units of float32's last place, and degree {double} of float64's,
after which the measured error is that of the arithmetic itself. So the exponential loses twice in float64:
a register holds half as many numbers, and each needs {double - single} more multiply-adds.""")

# %% [markdown]
# ### Exercise 11.3
#
# Adding a constant to every feature changes no distance. Add up to 1,000 to the small chessboard, and
# compute its kernel matrix by (11.2) in float32. What happens, and how does `ComputedGram` escape it?

# %% tags=["solution"]
everything, drift = np.arange(500), {}
for offset in (0, 10, 100, 1000):
    moved = small._replace(X=small.X + offset)
    grams = NumpyGram(moved._replace(X=moved.X.astype(SINGLE))), fused_gram(moved)
    drift[offset] = [
        np.abs(g.square(everything, SINGLE)[:, :500] - K_small[:, :500]).max() for g in grams
    ]
drift = pd.DataFrame(drift.values(), drift, ["largest error of (11.2)", "of ComputedGram"])
table(drift.rename_axis("offset"), formats="{:.0e}")
say(f"""The three terms of (11.2) grow as the square of the offset, and their rounding errors with them,
while their sum stays small. At 1,000 a kernel value is off by {drift.iloc[-1, 0]:.2f}. A column of years would
do that. `ComputedGram` subtracts a median from each feature *before* it rounds, and is off by
{drift.iloc[-1, 1]:.0e}. Unlike a mean, a median leaves a column that is mostly zero as it is, so the tiles can
still skip it.""")

# %% [markdown]
# ### Exercise 11.4
#
# Shrinking is a well-known way to speed up SMO. Switch it off in LIBSVM and in the package, on the
# chessboard. Which of them needs it more, and why?

# %% tags=["solution"]
effects = {}
for name, estimator in {"LIBSVM": svm.SVC, "the package": partial(SVC, n_jobs=1)}.items():
    off, on = (
        timed(through(estimator, shrinking=shrinking), tasks["chessboard"], tries=1)[1]
        for shrinking in (False, True)
    )
    effects[name] = compare(off, on)
say(f"""With shrinking, LIBSVM is {effects["LIBSVM"]} and the package {effects["the package"]}. On one
level, every step scans all the variables that have not been set aside, so shrinking cuts $t_\\text{{step}}$.
On two levels a step already sees only the working set, and shrinking can only shorten the pass (11.4).
Gains that remove the same cost do not multiply.""")

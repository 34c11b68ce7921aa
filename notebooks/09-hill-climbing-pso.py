# %% [markdown]
# # 9. Choosing C and gamma: hill climbing and PSO
#
# Training an SVM is a convex problem with one answer. Choosing *which* SVM to train is not: the
# error on new data depends on $C$ and $\gamma$ through a function that has no formula, no useful
# gradient and many local minima, and each of its values costs ten fits. The usual remedy is to try
# a whole grid. [Souza (2011)](cite:souza2011) asked how near a search can come to the grid's best
# with only thirty tries, and compared hill climbing and particle swarm optimisation (PSO) with
# random search. This chapter builds the three searches and repeats his study, and a closing section
# tests its seven claims.
#
# **You will learn**
#
# - what the cross-validated loss looks like over $(C, \gamma)$, and why it has that shape;
# - how a whole grid can cost far less than its fits taken one by one;
# - how hill climbing and PSO work, and why random search is hard to beat;
# - how much a search gains by starting where other problems ended;
# - how to compare two searches without fooling yourself.
#
# You need the soft margin, the RBF kernel and support vector regression from
# [chapter 2](02-kernels.py).

# %% tags=["parameters"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
import itertools
from functools import partial
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from matplotlib.colors import LogNorm
from scipy import ndimage, stats
from scipy.special import comb
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from thesis_svm import SVC, SVR
from thesis_svm.datasets import load_published, load_wine_quality
from thesis_svm.publish import style
from thesis_svm.publish.chapter import (
    MARGIN,
    Part,
    animation,
    claim,
    figure,
    finding,
    listing,
    say,
    sliders,
    table,
)
from thesis_svm.publish.measure import Effect, mean, paired, proportion, timed
from thesis_svm.resources import DATA
from thesis_svm.search import (
    LOG2_C,
    LOG2_GAMMA,
    Grid,
    HillClimbing,
    ParticleSwarm,
    RandomSearch,
    Search,
    cv_surface,
    directed_starts,
    load_surfaces,
    replay,
)

style.use_style()
N_RUNS, N_REPEATS = (10, 2) if quick else (100, 5)

# %% [markdown]
# ## The loss as a function of two parameters
#
# Split the rows into ten folds, and let $\hat y_i(\theta)$ be the prediction for row $i$ by the
# machine that was trained without its fold, with parameters $\theta = (C, \gamma)$. The loss of
# $\theta$ is the *normalised mean squared error*
#
# $$
# L(\theta) = \frac{\sum_i \big(y_i - \hat y_i(\theta)\big)^2}{\sum_i (y_i - \bar y)^2}. \tag{9.1}
# $$
#
# It is 0 for perfect predictions and 1 for always answering the mean, whatever the units of $y$,
# so losses of different problems can be averaged. Both parameters act by their order of magnitude,
# and Souza searches the customary grid of $21 \times 19 = 399$ powers of two,
#
# $$
# \log_2 C \in \{-5, \dots, 15\}, \qquad \log_2 \gamma \in \{-15, \dots, 3\}. \tag{9.2}
# $$
#
# Here is (9.1) on all of (9.2), for predicting the quality of a red wine from its chemistry. With
# $y$ standardised, the mean squared error that `cv_surface` returns is already (9.1).

# %%
GRID = {"C": 2.0**LOG2_C, "gamma": 2.0**LOG2_GAMMA}
X, y = load_wine_quality(subset="red", return_X_y=True)
rows = np.random.default_rng(0).permutation(len(y))[: 150 if quick else 500]
X, y = scale(X[rows]), scale(y[rows])

cv_surface(SVR(), X, y, C=GRID["C"], gamma=[0.01])  # the first call loads the compiled solver
whole_grid = partial(cv_surface, cv=KFold(10), **GRID)
wine, wine_seconds = timed(whole_grid, SVR(epsilon=0.1), X, y, clock=perf_counter)

# %% tags=["hide-input"]
# A heat map of a surface, used throughout the chapter.
AXES = {"xlabel": r"$\log_2 \gamma$", "ylabel": r"$\log_2 C$"}


def best_point(surface):
    return np.array(np.unravel_index(surface.argmin(), surface.shape))


def coordinates(points):
    """Grid indices as (log2 gamma, log2 C), the way the maps are drawn."""
    return np.column_stack([LOG2_GAMMA[points[..., 1].ravel()], LOG2_C[points[..., 0].ravel()]])


def heat_map(ax, surface, ceiling=1.1, star=11):
    norm = LogNorm(surface.min(), min(surface.max(), ceiling))
    mesh = ax.pcolormesh(LOG2_GAMMA, LOG2_C, surface, norm=norm, rasterized=True)
    ax.plot(
        *coordinates(best_point(surface)).T, "*", color="white", markersize=star, mew=0, zorder=1
    )
    return mesh


fig, ax = plt.subplots(figsize=(6.2, 4.4))
bar = fig.colorbar(heat_map(ax, wine), label="NMSE", extend="max", format="%.1f")
bar.ax.yaxis.set_minor_formatter("{x:.1f}")
ax.set(**AXES, xticks=LOG2_GAMMA[::3], yticks=LOG2_C[::5])
for text, place in [("too stiff", (-12, -2)), ("memorises", (1.3, 9)), ("overfits", (-4.5, 13))]:
    ax.text(*place, text, ha="center", color="white" if text == "memorises" else style.BLACK)
figure(
    fig,
    "9.1",
    "The loss (9.1) of the red wines on Souza's grid. Dark is good, and the star is the best.",
    alt="A heat map with a dark diagonal valley from the upper left to the lower middle, between "
    "bright regions at the lower left, the top and the right.",
)
say(
    f"These {10 * wine.size:,} fits to {len(y)} wines took {wine_seconds:.1f} s. The best point "
    f"has a loss of {wine.min():.2f} and the worst {wine.max():.1f}. Only "
    f"{(wine < 1.05 * wine.min()).mean():.0%} of the grid is within 5% of the best, and "
    f"{(wine > 0.95).mean():.0%} of it is barely better than answering the mean, or worse."
)

# %% [markdown]
# Each region of Figure 9.1 has an explanation.
#
# - **Lower left.** Each $|\beta_i|$ is at most $C$, so with a small $C$ and a wide kernel $f$ cannot
#   bend: it predicts a constant.
# - **Right.** With a large $\gamma$ the kernel matrix is nearly the identity. The machine
#   remembers the training rows and predicts $b$ everywhere else. (It is not quite useless here,
#   because some wines are in the data twice.)
# - **Top.** A flexible kernel with an unlimited budget fits the noise, and swings wildly between
#   the training rows. Here the loss can far exceed 1.
# - **The valley.** For small $\gamma$ the kernel is nearly $1 - \gamma \lVert x - x' \rVert^2$. Expand the
#   square: the constraint $\sum_i \beta_i = 0$ cancels all but $2 \gamma\, x^\top x'$ from the dual, which leaves a
#   *linear* machine with the cost $2 \gamma C$. The loss then depends on the product alone, and
#   the valley runs along a diagonal. This limit is due to
#   [Keerthi and Lin (2003)](cite:keerthi2003).
#
# ### A whole grid at once
#
# The fits of a grid are close relatives, and `cv_surface` exploits that. For one $\gamma$ and one fold,
# every $C$ has the same kernel matrix, so its values are kept. When $C$ doubles, the last solution is scaled
# and repaired instead of found anew, by the Newton step of [chapter 11](11-fast-smo.py), which is at its
# best at large $C$, just where SMO crawls. And the machines of all 21 values of $C$ predict the held-out
# rows in one pass.

# %%
timings = pd.read_csv(DATA / "benchmarks" / "search.csv")
total = timings.sum(numeric_only=True)
say(
    f"In the stored benchmark (`benchmarks/search.py`, {timings['cores'][0]} cores), the "
    f"{total['fits']:,.0f} fits of the next section take {total['seconds']:.0f} s. Judged by a "
    f"sample of {total['peer_fits_sampled']:,.0f} of them, scikit-learn's `GridSearchCV` would need "
    f"about {total['peer_seconds'] / 60:.0f} minutes on the same cores: "
    f"{total['peer_seconds'] / total['seconds']:.0f} times as long."
)

# %% [markdown]
# ## Thirty-six problems
#
# One surface proves little about a search. Souza used 38 regression problems from WEKA's
# collection, computed every surface first, and then *replayed* the searches on the stored values,
# so that an evaluation is a table look-up. We do the same with the 36 that could be identified.
# Their surfaces come with the book. To recompute them, unpack
# [WEKA's archive](https://prdownloads.sourceforge.net/weka/datasets-numeric.jar) and run
# `thesis-svm surfaces --from FOLDER`; [the deviations page](../book/deviations/search.md) says how
# the data is prepared.

# %%
problems = load_surfaces("regression", part="all")
surfaces = problems.losses  # (problem, C, gamma)
lowest = surfaces.min(axis=(1, 2))
best_points = np.array([best_point(surface) for surface in surfaces])

cross = ndimage.generate_binary_structure(2, 1)[np.newaxis]
is_trap = surfaces == ndimage.minimum_filter(surfaces, footprint=cross, mode="nearest")
n_traps = [ndimage.label(traps)[1] for traps in is_trap]  # a level stretch counts once

# %% tags=["hide-input"]
# All the surfaces, from the easiest problem to the hardest.
fig, axes = plt.subplots(6, 6, figsize=(style.WIDTH, 8.2))
for ax, i in zip(axes.flat, lowest.argsort(), strict=True):
    heat_map(ax, surfaces[i], ceiling=max(1.1, 1.2 * lowest[i]), star=8)
    ax.set_title(f"{problems.names[i]} {lowest[i]:.2f}", fontsize=8, pad=2)
    ax.axis("off")
figure(
    fig,
    "9.2",
    "The 36 surfaces with their lowest NMSE, on the axes of Figure 9.1 and each in its own colours.",
    alt="Thirty-six small heat maps. Nearly all show the same diagonal valley; in the last few, "
    "where the lowest loss is near one, it widens into a plain.",
)
say(
    f"The problems have {problems.n_rows.min()} to {problems.n_rows.max():,} rows. In "
    f"{(lowest > 0.9).sum()} of them no setting gets below 0.9: there is next to nothing to learn. "
    f"The median surface has {np.median(n_traps):.0f} local minima, points or level stretches that "
    "none of the four neighbours improves on."
)

# %% [markdown]
# The surfaces differ in depth and in detail, but they are variations on one shape. That is the
# fact that a directed start will use.
#
# ## Three ways to search
#
# A search *asks* for points and is *told* their losses. In the package each strategy is a Python
# generator, in which `losses = yield points` does both. The `Search` object around it remembers
# what has been evaluated, answers a repeated point for free, and stops after 30 *distinct* points.
# Every array has a first axis of independent runs, so the same few lines drive one live search or
# thousands of replayed ones.
#
# Souza reviews two other ways, and runs neither: descending the gradient of a smooth estimate of the
# error, which needs a good start and stops in a local minimum, and ant colony optimisation, whose
# published uses he finds limited to few data sets or to long runs.
#
# ### Random search
#
# Draw points uniformly. If a share $q$ of the grid is good enough, the chance that $t$ draws miss
# all of it obeys
#
# $$
# P(\text{miss}) \le (1 - q)^t. \tag{9.3}
# $$
#
# The shape of the surface does not appear in (9.3), nor does the number of parameters. Thirty
# draws reach the best tenth of *any* grid with a chance above $1 - 0.9^{30} \approx 96\%$. A
# heuristic has to do better than that.
#
# ### Hill climbing
#
# From the current point $\theta$, in grid steps, evaluate the four neighbours
#
# $$
# N(\theta) = \{\theta \pm (s, 0),\ \theta \pm (0, s)\} \tag{9.4}
# $$
#
# and move to the best. If none is better, restart at a random point. The plain climber has $s = 1$
# and Souza's *wide* one $s = 2$. (We minimise, so our climbers go downhill.)
#
# Try it by hand on this made-up grid of losses, from the 0.9 in bold.
#
# | | column 1 | column 2 | column 3 | column 4 | column 5 |
# |:--|--:|--:|--:|--:|--:|
# | row 1 | 1.0 | 1.0 | 0.9 | 0.8 | 0.9 |
# | row 2 | 1.0 | **0.9** | 0.7 | 0.8 | 0.6 |
# | row 3 | 1.0 | 1.0 | 0.8 | 0.5 | 0.3 |
#
# Its neighbours are 1.0 three times and 0.7, so the climber moves right. There it sees 0.9, 0.8 and 0.8, and none
# is better. After eight evaluations it is stuck in a local minimum, one diagonal step from the slope that leads to
# 0.3. A valley that runs diagonally, as ours does, is full of such traps.

# %%
listing(HillClimbing.propose)

# %% [markdown]
# Each move after the first costs up to three new points, so a budget of 30 buys about ten moves
# on a grid that is twenty steps wide.
#
# ### Particle swarm optimisation
#
# In PSO (Kennedy and Eberhart, 1995, as cited in Souza) several particles fly over the surface.
# Particle $j$ has a position $\theta_j$ and a velocity $v_j$, and remembers the best point $p_j$
# that it has visited. All of them know the best point $g$ that any has visited. Each iteration
# pulls every particle towards both:
#
# $$
# v_j \leftarrow \omega\, v_j + c_1 \rho_1 (p_j - \theta_j) + c_2 \rho_2 (g - \theta_j), \tag{9.5}
# $$
#
# $$
# \theta_j \leftarrow \theta_j + v_j. \tag{9.6}
# $$
#
# The numbers $\rho_1, \rho_2$ are drawn from $[0, 1]$ afresh for each coordinate. With $c_2 = 2$
# the last term overshoots $g$ as often as it falls short, so the swarm explores around it. The
# *inertia* $\omega$ falls by 0.03 an iteration, which lets the swarm settle. Positions are rounded to
# the grid to be evaluated. The last lines below restart a swarm that has collapsed on to
# points it has already seen, and would otherwise never spend its budget.
#
# In one coordinate, let a particle be at 4 with velocity $+1$, its own best at 3 and the swarm's at 10. With
# $\omega = 0.8$, $c_1 = c_2 = 2$ and the draws $\rho_1 = 0.5$ and $\rho_2 = 0.6$, its new velocity is
# $0.8 - 1 + 7.2 = 7$. It lands at 11, just past the swarm's best, seven grid steps away for one evaluation.

# %%
listing(ParticleSwarm.propose)

# %% [markdown]
# Watch one of each on the wines. The loop is the whole ask/tell interface.


# %%
BUDGET = 30


def watch(strategy, seed):
    """After each evaluation: the points seen so far, and the batch that the strategy is on."""
    search = Search(strategy, Grid(wine.shape), BUDGET, random_state=seed)
    batches = []
    while not search.done:
        points = search.ask()
        search.tell(wine[points[:, 0], points[:, 1]])
        batches += [search.proposal[0]] * len(points)
    return search, batches


films = {"Hill climbing": watch(HillClimbing(), 0), "PSO, 5 particles": watch(ParticleSwarm(5), 0)}

# %% tags=["hide-input"]
# One frame for each evaluation.
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3.7), dpi=90, sharey=True)
marks = []
for ax in axes:
    heat_map(ax, wine)
    ax.set(**AXES, title=" ", xticks=LOG2_GAMMA[::3], yticks=LOG2_C[::5])
    ax.label_outer()
    seen = ax.scatter([], [], s=18, color="white", edgecolor=style.BLACK, linewidth=0.6)
    batch = ax.scatter([], [], s=90, facecolor="none", edgecolor=style.RED, linewidth=1.8)
    marks.append((seen, batch))


def draw_frame(t):
    for ax, (seen, batch), (name, (search, batches)) in zip(
        axes, marks, films.items(), strict=True
    ):
        seen.set_offsets(coordinates(search.points[0, : t + 1]))
        batch.set_offsets(coordinates(batches[t]))
        ax.set_title(f"{name}: {search.best_so_far[0, t]:.3f} after {t + 1}")


draw_frame(0)
fig.canvas.draw()
fig.set_layout_engine("none")
film = FuncAnimation(fig, draw_frame, range(0, BUDGET, 10 if quick else 1), interval=350)
animation(
    film,
    "9.3",
    "Thirty evaluations each. Dots are the points seen; rings are the climber's neighbours and the "
    "swarm's particles. The titles give the best loss so far.",
    alt="Two copies of the wine surface. On one a compact trail of dots grows step by step; on the "
    "other scattered dots draw together in the valley.",
)

# %% [markdown]
# The climber spends its budget on a thin trail, and what it finds depends on where it was dropped.
# The swarm first looks everywhere and then gathers. Move the sliders of Figure 9.4 to
# try other swarms.


# %% tags=["hide-input"]
# One swarm on the wines, for any setting.
def draw_swarm(particles=5, c1=2, c2=2, inertia=0.8, seed=1):
    search, _ = watch(ParticleSwarm(particles, c1, c2, inertia), seed)
    order = np.arange(1, BUDGET + 1)
    fig, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.5))
    heat_map(left, wine, star=20)
    left.set(**AXES, xticks=LOG2_GAMMA[::3], yticks=LOG2_C[::5])
    dots = coordinates(search.points[0])
    left.scatter(*dots.T, c=order, s=36, cmap="Reds", edgecolor="white", zorder=2)
    right.plot(order, search.losses[0].clip(max=1.1), "o", color=style.SKY, label="each point")
    right.step(order, search.best_so_far[0], where="post", color=style.BLUE, label="best so far")
    right.axhline(wine.min(), color=style.GREY, linewidth=0.8, label="whole grid")
    right.set(xlabel="evaluations", ylabel="NMSE, cut off at 1.1", ylim=(wine.min() - 0.02, 1.12))
    fig.legend(loc="outside upper right", ncols=3)
    return fig


sliders(
    draw_swarm,
    "9.4",
    "Another swarm of five. Left: its thirty points, the later ones darker. Right: their losses.",
    alt="Dots on the wine surface, the later ones mostly in the valley, and a plot in which the "
    "best loss so far falls in steps towards the best of the whole grid.",
    particles=[3, 5, 10],
    c1=[0, 1, 2, 3],
    c2=[0, 1, 2, 3],
    inertia=[0.2, 0.6, 0.8, 1.2],
    seed=[0, 1, 2, 3, 4],
)

# %% [markdown]
# Another seed gives another path, so single runs cannot rank settings or strategies.
#
# ## How to compare searches
#
# We run each strategy 100 times on each problem, as Souza did, and repeat that five times over. Let
# $B_{pjt}$ be the best loss of run $j$ on problem $p$ after $t$ evaluations. A strategy's *curve* is its mean
# over runs and problems,
#
# $$
# \bar B_t = \operatorname{mean}_{p, j} B_{pjt}. \tag{9.7}
# $$
#
# We also count *wins*: two strategies are compared at every $(j, t)$, which makes 3,000 contests
# a problem. A strategy wins a problem if it wins more contests than it loses.
#
# Is a difference between two curves real? Souza gives the 30 pairs $(\bar B_t, \bar B'_t)$ to Wilcoxon's
# signed-rank test. That test assumes independent pairs, and these are not: a run that is ahead after 12
# evaluations is almost surely ahead after 13. The independent units are the *problems*. So we take
# each problem's mean of $B_{pjt}$, and call the mean of the 36 differences one strategy's *lead* over
# the other. Its 95% interval, in brackets, is Student's. Exercise 9.2 shows how much the choice of
# test matters.

# %%
rng = np.random.default_rng(2011)
ALL_RUNS = N_REPEATS * N_RUNS
runs = {}


def run(strategy, starts=None, n_runs=ALL_RUNS):
    """The array B, of shape (problem, run, t)."""
    found = replay(
        strategy, surfaces, n_runs=n_runs, budget=BUDGET, starts=starts, random_state=rng
    )
    return found.best_so_far


def lead(first, second):
    """How far the first's loss lies below the second's, over the whole curve."""
    return paired(second.mean(axis=(1, 2)), first.mean(axis=(1, 2)))


def final_lead(first, second):
    return lead(first[..., -1:], second[..., -1:])


def problems_won(first, second):
    """The share in Souza's number of runs, as the median of the repeats."""
    balance = np.sign(second - first).reshape(len(first), N_REPEATS, -1).sum(axis=2)
    return proportion(np.median((balance > 0).sum(axis=0)).round(), len(first))


# %% tags=["hide-input"]
# The two plots of the study.
LINES = {
    "random": {"color": style.BLACK, "linestyle": ":", "zorder": 3},
    "hill climbing": {"color": style.ORANGE, "linestyle": "--"},
    "wide hill climbing": {"color": style.ORANGE, "linestyle": "-."},
    "directed hill climbing": {"color": style.RED},
    "PSO": {"color": style.SKY, "linestyle": "--"},
    "directed PSO": {"color": style.BLUE},
}
LOG_TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
STEPS = np.arange(1, BUDGET + 1)


def curve(result):
    return result.mean(axis=(0, 1))  # (9.7)


def plot_curves(*names):
    fig, (left, right) = plt.subplots(1, 2)
    for name in names:
        left.plot(STEPS, curve(runs[name]), label=name, **LINES[name])
        right.semilogy(STEPS, curve(runs[name]) - lowest.mean(), **LINES[name])
    left.axhline(lowest.mean(), color=style.GREY, linewidth=0.8, label="whole grid")
    left.set(xlabel="evaluations", ylabel="best NMSE so far")
    right.set(xlabel="evaluations", ylabel="above the whole grid's best")
    right.set_yticks(LOG_TICKS, LOG_TICKS)
    right.minorticks_off()
    right.grid(axis="y")
    left.legend()
    return fig


def plot_wins(*pairs):
    fig, axes = plt.subplots(len(pairs), figsize=(style.WIDTH, 1.2 + 1.4 * len(pairs)), sharex=True)
    order = lowest.argsort()
    for ax, (first, second) in zip(axes, pairs, strict=True):
        signs = np.sign(runs[second] - runs[first])[order]
        counts = [(signs == sign).sum(axis=(1, 2)) / N_REPEATS for sign in (1, 0, -1)]
        bottoms = np.cumsum([0 * counts[0], *counts[:2]], axis=0)
        colours = {"won": style.BLUE, "tied": "#DDDDDD", "lost": style.ORANGE}
        for count, bottom, (label, colour) in zip(counts, bottoms, colours.items(), strict=True):
            ax.bar(problems.names[order], count, bottom=bottom, color=colour, label=label)
        ax.axhline(N_RUNS * BUDGET / 2, color=style.BLACK, linewidth=0.8)
        ax.set(title=f"{first} against {second}", ylabel="contests")
        ax.set_yticks(np.linspace(0, N_RUNS * BUDGET, 3))
        ax.margins(x=0.005, y=0)
    axes[-1].tick_params(axis="x", rotation=90, labelsize=8)
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return fig


# %% [markdown]
# ## Hill climbing against random search
#
# Besides the plain and the wide climber there is a *directed* one: wide, and started at the best
# point of another problem, drawn at random. It must never see the problem under test, nor a
# relative of it. `cholesterol` and `cleveland`, for one, are the same patients with different
# targets, so `directed_starts` leaves out whole families.

# %%
borrow = partial(directed_starts, families=problems.families, n_runs=ALL_RUNS, random_state=rng)
one_start = borrow(best_points[:, np.newaxis])
runs["random"] = run(RandomSearch())
runs["hill climbing"] = run(HillClimbing(step=1))
runs["wide hill climbing"] = run(HillClimbing(step=2))
runs["directed hill climbing"] = run(HillClimbing(step=2), one_start)
random, plain, wide, directed = runs.values()
random_from_one = run(RandomSearch(), one_start)  # the start without the climbing
final = {name: curve(result)[-1] for name, result in runs.items()}

# %% tags=["hide-input"]
fig = plot_curves("random", "hill climbing", "wide hill climbing", "directed hill climbing")
figure(
    fig,
    "9.5",
    "Hill climbing against random search: the curves (9.7), and on the right their distance from "
    "the best of all 399 points.",
    alt="Falling curves. The plain and the wide climber stay above random search; the directed "
    "climber starts far below it and then runs alongside it.",
)
say(
    f"After {BUDGET} evaluations random search is at {final['random']:.3f}, the plain climber at "
    f"{final['hill climbing']:.3f}, the wide one at {final['wide hill climbing']:.3f} and the "
    f"directed one at {final['directed hill climbing']:.3f}. All 399 points would give "
    f"{lowest.mean():.3f}."
)

# %% [markdown]
# A climber that lands on one of the plateaus of Figure 9.1 learns almost nothing from four
# neighbours, while random search needs only one draw to leave. Wide steps leave a plateau sooner,
# and by the last evaluation the wide climber has drawn level. The directed climber is dropped
# into the valley, where local steps are the right tool. Its lead on the mean curve comes from the
# first few evaluations, though, and random search soon catches up.
#
# ## Swarms against random search
#
# A swarm has more settings than a climber. We try three swarm sizes, three pairs $(c_1, c_2)$ and two inertias: 18 settings.

# %%
sizes, pulls, inertias = [3, 5, 10], [(1, 3), (2, 2), (3, 1)], [0.6, 0.8]
swarms = {
    (size, pull, inertia): run(ParticleSwarm(size, *pull, inertia))
    for size, pull, inertia in itertools.product(sizes, pulls, inertias)
}

# %% tags=["hide-input"]
# The 18 curves, by swarm size.
fig, axes = plt.subplots(1, 3, figsize=(style.WIDTH, 3.2), sharey=True)
for ax, n_particles in zip(axes, sizes, strict=True):
    for (pull, colour), inertia in itertools.product(
        zip(pulls, style.COLORS, strict=False), inertias
    ):
        excess = curve(swarms[n_particles, pull, inertia]) - lowest.mean()
        dashes, label = ("-", f"$(c_1, c_2) = {pull}$") if inertia == 0.8 else ("--", None)
        ax.semilogy(STEPS, excess, dashes, color=colour, linewidth=1.2, label=label)
    ax.semilogy(STEPS, curve(runs["random"]) - lowest.mean(), label="random", **LINES["random"])
    ax.set(title=f"{n_particles} particles", xlabel="evaluations")
axes[0].set_ylabel("NMSE above the grid's best")
axes[0].set_yticks(LOG_TICKS, LOG_TICKS)
axes[-1].legend()
figure(
    fig,
    "9.6",
    "The 18 settings of PSO. Solid lines have inertia 0.8 and dashed ones 0.6.",
    alt="Three panels of falling curves that stay close to the curve of random search.",
)

# %% [markdown]
# The settings lie close together. What difference there is comes from the size of the swarm, and not from its
# pulls: three particles agree too soon.
#
# We go on with Souza's choice: 10 particles, $c_1 = c_2 = 2$ and $\omega = 0.8$. Such a swarm spends its first ten
# evaluations on random points, and has only two or three moves left after them. The *directed*
# swarm replaces those ten by answers that plain PSO gave on ten other problems.

# %%
runs["PSO"] = swarms[10, (2, 2), 0.8]
answers = replay(ParticleSwarm(), surfaces, n_runs=N_RUNS, random_state=rng).best_points
ten_starts = borrow(answers, n_starts=10)
runs["directed PSO"] = run(ParticleSwarm(), ten_starts)

# The same starts without the swarm
random_from_ten = run(RandomSearch(), ten_starts)
climber_from_ten = run(HillClimbing(step=2), ten_starts)

# %% tags=["hide-input"]
fig = plot_curves("random", "PSO", "directed hill climbing", "directed PSO")
figure(
    fig,
    "9.7",
    "Plain and directed PSO, with random search and the directed climber.",
    alt="Plain PSO follows random search and then dips below it. The two directed searches start "
    "much lower; directed PSO leads for the first half, and then plain PSO passes it.",
)
fig = plot_wins(("directed hill climbing", "random"), ("PSO", "random"), ("directed PSO", "random"))
figure(
    fig,
    "9.8",
    "Wins on each problem, from the easiest to the hardest. The line marks half of the contests.",
    alt="Three rows of stacked bars. The directed searches win most contests on most problems; "
    "plain PSO wins a little over half.",
)

# %% tags=["hide-input"]
# The chapter's main finding.
late = final_lead(runs["PSO"], random)
finding(
    "Does PSO beat random search?",
    f"{'Barely' if late.low > 0 else 'Not detectably'}: after 30 tries the swarm's best setting has an "
    f"error of {curve(runs['PSO'])[-1]:.3f} and that of random search {final['random']:.3f}, where trying "
    f"all {wine.size} settings would give {lowest.mean():.3f}.",
)
say(
    f"That lead is {late:.4f}. Early on it helps more to start from settings that suited other problems, "
    f"which lowers the mean of the whole curve by {lead(random_from_ten, random).value:.3f} with no swarm at all."
)

# %% [markdown]
# A swarm of ten *is* random search for its first ten evaluations, so the early part of the two
# curves, where losses are large, differs only by chance. That chance enters a lead over the whole curve,
# so the answer above takes the last evaluation. After the tenth the swarm gains a little.
#
# Wins and means need not agree. A strategy can win on nearly every problem and yet have no lead
# on the mean, because its wins are small and its few defeats are large. Look at the end of Figure 9.7, where
# the others catch up with the directed swarm.

# %%
late_gaps = (runs["directed PSO"] - runs["PSO"])[..., -1].mean(axis=1)
odd = late_gaps.argmax()
odd_gamma, odd_C = coordinates(best_points[odd])[0]
say(
    f"At 30 evaluations the directed swarm is still ahead of the plain one on "
    f"{(late_gaps < 0).sum()} of the "
    f"{len(late_gaps)} problems. But on `{problems.names[odd]}`, with {problems.n_rows[odd]} rows "
    f"and a narrow pit at $C = 2^{{{odd_C}}}$, $\\gamma = 2^{{{odd_gamma}}}$, it is behind by "
    f"{late_gaps[odd]:.2f}. Without that one problem its lead goes from "
    f"{mean(-late_gaps):.4f} to {mean(-np.delete(late_gaps, odd)):.4f}."
)

# %% [markdown]
# Experience helps on a problem that resembles the past, and misleads on one that does not. Souza
# reports two such outliers among his own problems.
#
# ## What to take away
#
# - The loss over $(\log C, \log \gamma)$ is a diagonal valley between plateaus, on nearly every
#   problem.
# - With thirty evaluations, random search is hard to beat. Always run it beside a heuristic.
# - On a small budget, where a search starts matters more than how it moves.
#   [Chapter 10](10-beyond.py) builds on that.
# - The unit of evidence is the problem, not the point on a curve.

# %% [markdown]
# ## Souza's claims
#
# The runs above are those of his study. Table 9.1 gives each of his comparisons by our measure and by his
# test, and the seven claims follow, judged by the [scorecard's rule](../book/scorecard.md).

# %% tags=["hide-input"]
# His tests and figures, beside ours.
published_p = load_published("souza-table-4.1-4.5").set_index(["first", "second"])["p_value"]
published_wins = load_published("souza-graph-4.4-4.20").set_index(["first", "second"])["value"]


def souza_test(first, second):
    return stats.wilcoxon((first - second).mean(axis=(0, 1))).pvalue


def contests_won(first, second, ties):
    """The share on the median problem: of all contests, or of those that are not ties."""
    contests = np.ones(first.shape) if ties else first != second
    shares = (first < second).sum(axis=(1, 2)) / contests.sum(axis=(1, 2))
    return Effect(np.median(shares), *stats.quantile_test(shares).confidence_interval())


def leads_by(effect):
    if effect.value < 0:
        return f"trails by {Effect(-effect.value, -effect.high, -effect.low):.4f}"
    return f"leads by {effect:.4f}"


def ahead(first, second):
    """The part of a claim which says that one curve lies below another."""
    name = f"lead of {first} over {second}".replace("random", "random search")
    return Part(name, lead(runs[first], runs[second]), format=".4f")


rows = {}
for pair in [*published_p.index, ("directed PSO", "PSO")]:
    first, second = (runs[name] for name in pair)
    rows[" against ".join(pair)] = {
        "lead": f"{lead(first, second):.4f}",
        "lead at 30": f"{final_lead(first, second):.4f}",
        "problems won": problems_won(first, second).value,
        "p, Souza's test": souza_test(first, second),
        "p, published": published_p.get(pair),
    }
table(
    pd.DataFrame.from_dict(rows, orient="index"),
    "9.1",
    "Souza's comparisons. A positive lead, in NMSE, favours the first strategy. A p value does not say "
    "which leads: in his study random search led plain PSO.",
    formats={"problems won": "{:.0%}", "p, Souza's test": "{:.2g}", "p, published": "{:.2g}"},
)

# %% tags=["hide-input"]
# Claims S1 to S3.
claim(
    "S1",
    "Within 30 evaluations, random search beats plain hill climbing.",
    published=f"random search ahead, p = {published_p['hill climbing', 'random']:.1e} (Graph 4.1, "
    "Souza's Table 4.1)",
    rule="The lead in NMSE over the whole curve, paired by problem.",
    ours=f"At the last evaluation random search still leads by {final_lead(random, plain):.4f}.",
    parts=[ahead("random", "hill climbing")],
    cause="In part the short steps: doubling them closes "
    f"{lead(wide, plain).value / lead(random, plain).value:.0%} of the gap. The rest is not isolated.",
)
claim(
    "S2",
    "Wide steps help, but random search stays ahead.",
    published="the wide curve lies between the two others (Graph 4.2)",
    rule="Both leads in NMSE over the whole curve, paired by problem.",
    ours=f"At the last evaluation random search {leads_by(final_lead(random, wide))}.",
    parts=[ahead("wide hill climbing", "hill climbing"), ahead("random", "wide hill climbing")],
    cause="The two climbers differ in the step alone. Random search's lead is not isolated.",
)
n_lost = published_wins["directed hill climbing", "random"]
claim(
    "S3",
    "Directed, wide hill climbing beats random search, and wins on most problems.",
    published=f"p = {published_p['directed hill climbing', 'random']:.3f} (Souza's Table 4.2); more wins "
    f"on all but {n_lost} of 38 problems (Graph 4.4)",
    rule="The lead in NMSE over the whole curve, and the share of problems won.",
    ours=f"At the last evaluation it {leads_by(final_lead(directed, random))}.",
    parts=[
        ahead("directed hill climbing", "random"),
        Part(
            "problems won",
            problems_won(directed, random),
            null=0.5,
            published=1 - n_lost / 38,
            format=".0%",
        ),
    ],
    cause="The start. Given the same first point as the climber, random search "
    f"{leads_by(lead(random_from_one, directed))}.",
)

# %% tags=["hide-input"]
# Claim S4.
leads = {(a, b): lead(swarms[a], swarms[b]) for a, b in itertools.permutations(swarms, 2)}
widest = max(leads, key=lambda pair: leads[pair].high)  # no pair's interval reaches further


def pooled(sizes=sizes, pulls=pulls):
    """The runs of several settings together."""
    return np.hstack([swarms[setting] for setting in itertools.product(sizes, pulls, inertias)])


n_alike = sum(
    max(leads[a, b].high, leads[b, a].high) <= MARGIN for a, b in itertools.combinations(swarms, 2)
)
handicap = lead(pooled([3, 5], pulls[:2]), pooled([3, 5], [(3, 1)]))

claim(
    "S4",
    "The 18 PSO settings barely differ; (c1, c2) = (3, 1) is somewhat worse.",
    published="no notable difference (section 4.2, appendix A); (3, 1) worse with 3 and with 5 "
    "particles (Graphs 4.7 and 4.10)",
    rule="Whole curves, paired by problem. Every two settings must be within the margin, so the pair "
    "whose interval reaches furthest decides. (3, 1) is set against the mean of the two other pairs, with 3 "
    "and 5 particles.",
    ours=f"No two settings differ by more than {max(each.value for each in leads.values()):.4f}, and the intervals of "
    f"{n_alike} of the {len(leads) // 2} pairs lie within the margin. The verdict is a near thing: at a margin of "
    f"{leads[widest].high:.4f} the first part would hold, and the claim would be partly reproduced. The deciding settings are {widest[0]} and "
    f"{widest[1]}, as (particles, (c1, c2), inertia). With 10 particles (3, 1) "
    f"{leads_by(lead(pooled([10], [(3, 1)]), pooled([10], pulls[:2])))}.",
    parts=[
        Part(
            "difference in NMSE of the deciding pair",
            leads[widest],
            same_within=MARGIN,
            format=".4f",
        ),
        Part("lead of the other pairs over (3, 1)", handicap, format=".4f"),
    ],
    cause="Mostly the size of the swarm: over all other settings, 10 particles lead 3 by "
    f"{lead(pooled([10]), pooled([3])):.4f}.",
)

# %% tags=["hide-input"]
# Claims S5 to S7.
by_size = {size: swarms[size, (2, 2), 0.8] for size in sizes}
parts = []
for size, swarm in by_size.items():
    share = published_wins["PSO", "random"] / 100 if size == 10 else None
    won = problems_won(swarm, random)
    parts += [
        Part(f"lead of random search over {size} particles", lead(random, swarm), format=".4f"),
        Part(f"problems won by {size} particles", won, null=0.5, published=share, format=".0%"),
    ]
claim(
    "S5",
    "Random search is slightly ahead of PSO on the mean curve, yet PSO wins on most problems.",
    published="random search slightly ahead with 3, 5 and 10 particles (Graphs 4.6 to 4.14); with 10, "
    f"p = {published_p['PSO', 'random']:.1e} (Souza's Table 4.3), and PSO wins on "
    f"{published_wins['PSO', 'random']}% of the problems (Graph 4.15)",
    rule="Both halves at each size of swarm, with (c1, c2) = (2, 2) and inertia 0.8.",
    ours="At the last evaluation random search "
    + "; ".join(f"{leads_by(final_lead(random, by_size[n]))} with {n} particles" for n in sizes)
    + ".",
    parts=parts,
    cause="Only the size of the swarm differs between these comparisons. "
    "Why our swarm of ten does better than his is not isolated.",
)

directed_swarm = runs["directed PSO"]
parts = []
for name, label in [("random", "random search"), ("PSO", "PSO")]:
    share = published_wins["directed PSO", name] / 100
    parts += [
        ahead("directed PSO", name),
        Part("that lead at 30 evaluations", final_lead(directed_swarm, runs[name]), format=".4f"),
    ]
    for reading, ties in {"ties left out": False, "ties not won": True}.items():
        won = contests_won(directed_swarm, runs[name], ties)
        title = f"contests won against {label}, {reading}"
        parts.append(Part(title, won, null=0.5, published=share, format=".0%"))
claim(
    "S6",
    "Directed PSO beats random search and plain PSO, from the first evaluation to the last.",
    published="ahead of both all along the curve (Graphs 4.16 and 4.19, Souza's Table 4.4), with about "
    f"{published_wins['directed PSO', 'random']}% of the wins on most problems (Graphs 4.17 and 4.20)",
    rule="Against each: the lead in NMSE over the whole curve and at its end, and the share of "
    "contests won on the median problem. He does not say how ties count, so both readings are judged.",
    ours=f"After {BUDGET} evaluations directed PSO is at {curve(directed_swarm)[-1]:.4f}, plain PSO at "
    f"{curve(runs['PSO'])[-1]:.4f} and random search at {final['random']:.4f}.",
    parts=parts,
    cause="The starts. The same ten points, followed by random ones, lead random search by "
    f"{lead(random_from_ten, random):.4f}, and the swarm adds "
    f"{lead(directed_swarm, random_from_ten):.4f}.",
)
claim(
    "S7",
    "Directed PSO beats directed hill climbing.",
    published=f"p = {published_p['directed PSO', 'directed hill climbing']:.1e} (Souza's Table 4.5, "
    "Graph 4.21)",
    rule="The lead in NMSE over the whole curve, paired by problem.",
    ours=f"At the last evaluation it {leads_by(final_lead(directed_swarm, directed))}.",
    parts=[ahead("directed PSO", "directed hill climbing")],
    cause="Ten borrowed starts against one. Against a climber that gets the same ten, the swarm "
    f"{leads_by(lead(directed_swarm, climber_from_ten))}.",
)

# %% [markdown]
# ## In the theses
#
# Section 2.4 of [Souza (2011)](cite:souza2011) reviews the heuristics. His chapter 3 sets out the grid,
# the loss (his Equation 3.3) and the strategies; section 4.1 has the hill climbers, and sections 4.2 and
# 4.3 with appendix A the swarms. What the text leaves open, and what we chose, is on
# [the deviations page](../book/deviations/search.md).
#
# ## Further reading
#
# [Bergstra and Bengio (2012)](cite:bergstra2012) show why random search does so well when only a few of many
# parameters matter. [Hsu, Chang and Lin](cite:hsu2008guide) give the practical recipe of scaling and then
# searching a grid, and [Keerthi and Lin (2003)](cite:keerthi2003) derive the shape of the surface at its edges.
#
# ## Exercises
#
# ### Exercise 9.1
#
# Random search needs no simulation. Sort a surface's $m = 399$ losses, and find the chance that the
# $k$-th lowest is the best of $t$ distinct draws. Check the curve of Figure 9.5 against it.

# %% [markdown] tags=["solution"]
# The $k$-th lowest is the best if it is drawn and the other $t - 1$ draws come from the $m - k$
# points above it. That has the chance $\binom{m - k}{t - 1} / \binom{m}{t}$.

# %% tags=["solution"]
ordered = np.sort(surfaces.reshape(len(surfaces), -1), axis=1)
m = ordered.shape[1]
chances = comb(m - np.arange(1, m + 1)[:, np.newaxis], STEPS - 1) / comb(m, STEPS)
exact = ordered.mean(axis=0) @ chances
say(
    f"After 10 evaluations the formula gives {exact[9]:.4f} and the replay "
    f"{curve(runs['random'])[9]:.4f}; after 30, {exact[-1]:.4f} and {final['random']:.4f}."
)

# %% [markdown]
# ### Exercise 9.2
#
# A sound test at the 5% level finds a difference between two *identical* strategies one time in
# twenty. Compare random search with itself, under different seeds, by both tests of this chapter.

# %% tags=["solution"]
n_trials = 10 if quick else 100
alarms = np.zeros(2, dtype=int)
for _ in range(n_trials):
    first, second = (run(RandomSearch(), n_runs=N_RUNS) for _ in range(2))
    by_problem = lead(first, second)
    alarms += [souza_test(first, second) < 0.05, not by_problem.low <= 0 <= by_problem.high]
say(
    f"In {n_trials} trials, the test on the 30 points of the curves finds a difference "
    f"{alarms[0]} times, and the interval by problem {alarms[1]} times. The smallest p that "
    f"30 pairs can give is $2 / 2^{{30}}$ = {2 / 2**30:.3e}, the figure in two of Souza's tables. "
    "It says only that one curve lies under the other throughout."
)

# %% [markdown]
# ### Exercise 9.3
#
# How much of directed PSO's gain is the swarm? Try a strategy that never moves, and only draws
# from the best points of the other problems. Compare the two.

# %% [markdown] tags=["solution"]
# Start points are evaluated before anything else, so random search with thirty of them is that
# strategy. Where two problems have the same best point, a random one makes up the number.

# %% tags=["solution"]
starts = borrow(best_points[:, np.newaxis], n_starts=BUDGET)
runs["borrowed points"] = run(RandomSearch(), starts)
names = ["random", "PSO", "borrowed points", "directed PSO"]
excess = pd.DataFrame({name: curve(runs[name]) - lowest.mean() for name in names}, index=STEPS)
excess = excess.loc[[5, 10, 20, 30]].rename_axis("evaluations")
table(excess, formats="{:.4f}")
say(
    "The table gives the NMSE above the grid's best. For ten evaluations the two are the same "
    "method but for the source of their points. After thirty, borrowing alone is at "
    f"{excess['borrowed points'][30]:.4f} and the directed swarm at "
    f"{excess['directed PSO'][30]:.4f}, against {excess['random'][30]:.4f} for random search. "
    "A varied list of old answers is a strong strategy by itself."
)

# %% [markdown]
# ### Exercise 9.4
#
# Does a classifier have the same valley? Draw the error rate of `SVC` on scikit-learn's breast
# cancer data, with and without standardising the features.

# %% tags=["solution"]
features, labels = load_breast_cancer(return_X_y=True)
versions = {"standardised": scale(features), "as measured": features}
errors = {name: cv_surface(SVC(), data, labels, cv=5, **GRID) for name, data in versions.items()}

fig, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, surface) in zip(axes, errors.items(), strict=True):
    bar = fig.colorbar(heat_map(ax, surface), ticks=[0.05, 0.1, 0.2], format="{x:.0%}")
    bar.minorticks_off()
    ax.set(**AXES, title=f"{name}: best {surface.min():.1%}")
    ax.set(xticks=LOG2_GAMMA[::3], yticks=LOG2_C[::5])
    ax.label_outer()
figure(
    fig,
    "9.9",
    "The cross-validated error rate of a classifier. Dark is good.",
    alt="On the left a diagonal valley; on the right only a dark strip along the left edge.",
)
widening = np.log2(features.var(axis=0).sum() / features.shape[1])
say(
    "Standardised, the data has the same valley. The raw features make the mean squared distance "
    f"$2^{{{widening:.0f}}}$ times as large, which pushes the valley to the left, until its best "
    "point is on the edge of the grid. A fixed grid presumes a scale."
)

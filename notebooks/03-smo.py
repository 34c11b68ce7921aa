# %% [markdown]
# # 3. Sequential minimal optimisation
#
# [Chapter 2](02-kernels.py) reduced training to one quadratic programme. A general-purpose
# optimiser solves it for a hundred examples, and is hopeless for thirty thousand.
# The method that made SVMs practical goes to the other extreme: it changes only two variables at a
# time, by a formula that fits on one line. This is *sequential minimal optimisation* (SMO). All of
# its skill lies in choosing the two.
#
# **You will learn**
#
# - why neither a general solver nor an updated inverse copes with a large kernel matrix;
# - how to derive the best step for a pair of variables, and to write SMO in twenty lines;
# - why those steps must reach the optimum;
# - how Platt, Keerthi and second-order selection choose the pair, and what each choice costs;
# - what the kernel cache does;
# - how to train on a real table, with features in mixed units and one class rarer than the other.

# %% tags=["parameters"]
quick = False  # True cuts the experiments short

# %% tags=["hide-input"]
# Imports and the style of the figures
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from scipy import linalg, optimize
from sklearn import metrics
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

from thesis_svm import SVC
from thesis_svm.datasets import load_adult, load_newsgroups, make_chessboard
from thesis_svm.publish import style
from thesis_svm.publish.chapter import animation, figure, listing, say, table
from thesis_svm.publish.measure import side_by_side, timed
from thesis_svm.solvers import KeerthiSMO, PlainSolver
from thesis_svm.text import SmartVectorizer

style.use_style()

# %%
repeats = 2 if quick else 5

# %% [markdown]
# ## A matrix too large to write down
#
# For a classifier, the [dual of chapter 2](02-kernels.py#one-dual-for-all) in the signed variables
# $\beta_i = y_i \alpha_i$ is
#
# $$
# \min_\beta \; J(\beta) = \tfrac12 \beta^\top K \beta - y^\top \beta
# \quad \text{subject to} \quad \sum_i \beta_i = 0, \quad l_i \le \beta_i \le u_i, \tag{3.1}
# $$
#
# where the *box* $[l_i, u_i]$ is $[0, C]$ for a positive example and $[-C, 0]$ for a negative one.
# The objective $J$ is minus the $W(\alpha)$ that chapter 1 maximised. We keep to classifiers in this
# chapter. The other machines differ only in details, and the package's solvers serve them all.
#
# Our goal is Adult, a table of census records from [Becker and Kohavi](cite:becker-adult), in which
# the label says whether a person's income exceeds 50,000 dollars. Each category, such as an
# occupation, gets a column of zeros and ones, and the numeric columns are standardised. We start by
# giving its first few rows to SciPy's general solver for constrained problems.

# %%
X_adult, y_adult = load_adult(return_X_y=True)
ADULT_GAMMA = 0.05


def general_solver(K, y, C):
    """Minimise (3.1) by sequential quadratic programming."""
    return optimize.minimize(
        lambda beta: (beta @ K @ beta / 2 - y @ beta, K @ beta - y),
        np.zeros(len(y)),
        jac=True,
        bounds=optimize.Bounds(np.minimum(C * y, 0), np.maximum(C * y, 0)),
        constraints=optimize.LinearConstraint(np.ones(len(y)), 0, 0),
        method="SLSQP",
        options={"ftol": 1e-9, "maxiter": 1000},
    )


costs = {}
for n in (50, 100, 200) if quick else (50, 100, 200, 400):
    K = rbf_kernel(X_adult[:n], gamma=ADULT_GAMMA)
    with threadpool_limits(1):  # waiting threads would count as work
        result, seconds = timed(general_solver, K, 2.0 * y_adult[:n] - 1, 1.0)
    costs[n] = {"seconds": seconds, "support vectors": np.sum(np.abs(result.x) > 1e-6)}
costs = pd.DataFrame.from_dict(costs, orient="index").rename_axis("rows")
power = np.log2(costs["seconds"].iloc[-1] / costs["seconds"].iloc[-2])
n_adult = len(y_adult)
cubic_days = costs["seconds"].iloc[-1] * (n_adult / costs.index[-1]) ** 3 / 86_400

table(
    costs,
    "3.1",
    "A general solver on the first rows of Adult, in processor seconds.",
    formats="{:.3f}",
)
say(f"""The last doubling of the rows multiplies the time by {2**power:.0f}. At $n^3$
from here, all {n_adult:,} rows would take {cubic_days:,.0f} days, and the kernel matrix alone
would fill {8 * n_adult**2 / 1e9:.1f} GB.""")

# %% [markdown]
# Better general solvers exist, but they share the trouble. Each of their steps solves a linear
# system in $K$, which takes $n^2$ numbers of memory and about $n^3 / 3$ operations. Their usual
# escape, a sparse matrix, is closed to us, because hardly any entry of $K$ is zero.
#
# ### Updating an inverse
#
# A system need not be solved afresh if it is a small change to one already solved. For an
# invertible $n \times n$ matrix $A$ and two $n \times m$ matrices $U$ and $V$, the
# Sherman–Morrison–Woodbury formula says that
#
# $$
# (A + UV^\top)^{-1} = A^{-1} - A^{-1} U \, (I + V^\top A^{-1} U)^{-1} \, V^\top A^{-1}. \tag{3.2}
# $$
#
# The only new inverse on the right is $m \times m$. With the linear kernel, $K = XX^\top$, and a
# solver's systems have the form $(D + XX^\top) z = v$ with $D$ diagonal. So (3.2) shrinks them from
# the number of rows to the number of features.


# %%
def woodbury_solve(diagonal, U, v):
    """Solve (diag(diagonal) + U U') z = v by (3.2)."""
    scaled = U / diagonal[:, None]
    small = np.eye(U.shape[1]) + U.T @ scaled
    return v / diagonal - scaled @ linalg.solve(small, scaled.T @ v, assume_a="pos")


diagonal, v = np.ones(n_adult), 2.0 * y_adult - 1
z, seconds = timed(woodbury_solve, diagonal, X_adult, v)
error = np.abs(diagonal * z + X_adult @ (X_adult.T @ z) - v).max()
say(f"""That solves {n_adult:,} equations in {seconds:.2f} s, with a largest error of {error:.0e},
and inverts nothing larger than {X_adult.shape[1]} by {X_adult.shape[1]}.""")

# %% [markdown]
# The trick needs $K = UU^\top$ with a thin $U$, that is, a kernel matrix of low rank. The RBF
# kernel gives none exactly, but it may come close. The best approximation of rank $m$ keeps the $m$
# largest eigenvalues, so what counts is how fast they fall. Call the number that hold 90% of their
# sum, the trace, the **effective rank**.

# %% tags=["hide-input"]
# The eigenvalues of three kernel matrices
sample = X_adult[:1000]
matrices = {
    "linear": sample @ sample.T,
    f"RBF, $\\gamma$ = {ADULT_GAMMA}": rbf_kernel(sample, gamma=ADULT_GAMMA),
    "RBF, $\\gamma$ = 0.5": rbf_kernel(sample, gamma=0.5),
}
fig, ax = plt.subplots(figsize=(style.WIDTH, 3.0))
ranks, held = [], []
for (name, K), line in zip(matrices.items(), ("-", "--", ":"), strict=True):
    values = linalg.eigvalsh(K)[::-1]
    ranks.append(np.sum(values > 1e-10 * values[0]))
    held.append(values.cumsum() / values.sum())
    ax.semilogy(np.arange(1, 1001), np.maximum(values / values[0], 1e-12), line, label=name)
ax.set(xlabel="eigenvalue, by size", ylabel="share of the largest", ylim=(1e-8, 2))
ax.legend(loc="lower center", ncols=3)
effective = [np.searchsorted(shares, 0.9) + 1 for shares in held]
figure(
    fig,
    "3.1",
    "The eigenvalues of three kernel matrices of the same 1,000 rows of Adult.",
    alt="The linear kernel's eigenvalues drop to zero before the hundredth. Those of two RBF "
    "kernels fall slowly and stay above zero to the end.",
)
say(f"""The linear kernel has rank {ranks[0]}, and could never exceed the number of features. Neither
RBF matrix has a rank under {min(ranks[1:]):,}: every new row brings a new direction. But at
$\\gamma = {ADULT_GAMMA}$ the largest 100 eigenvalues hold {held[1][99]:.0%} of the trace, and the effective
rank is {effective[1]}. At $\\gamma = 0.5$ they hold {held[2][99]:.0%}, and it is {effective[2]}.""")

# %% [markdown]
# So a wide kernel can be replaced by a thin $U$ at little loss, which is what the Nyström method of
# [chapter 14](14-linear.py#features-that-imitate-a-kernel) does. That solves a nearby problem, though,
# and the effective rank grows with $\gamma$ until nothing is saved. Here we want the exact solution,
# at any width.
#
# One can still use (3.2) with $m = 1$ or $2$, to keep an inverse up to date as examples join or
# leave the set of free variables. With $p$ of them, each change costs $p^2$ operations and the
# inverse takes $p^2$ numbers. That is excellent while $p$ is in the hundreds, and
# [chapter 11](11-fast-smo.py) puts the idea to work there. But $p$ grows with the data, so
# this alone only postpones the trouble. We want a method whose memory grows as $n$.
#
# ## Two variables at a time
#
# The cheapest way to minimise a function of many variables is to move a few and hold the rest. One
# alone cannot move, since the sum in (3.1) is fixed. The *minimal* choice is two, the **working
# pair**: raise $\beta_i$ by some $t \ge 0$, and lower $\beta_j$ by the same amount.
#
# The gradient of $J$ is minus the residual $r = y - K\beta$, and $J$ is quadratic. So along that
# line it is exactly a parabola:
#
# $$
# J_\text{after} = J_\text{before} - (r_i - r_j)\, t + \tfrac12 \eta_{ij}\, t^2,
# \qquad \eta_{ij} = K_{ii} + K_{jj} - 2K_{ij}. \tag{3.3}
# $$
#
# Both coefficients have a meaning. The **violation** $r_i - r_j$ is the rate at which the trade
# pays: $r_i$ is the intercept that would put example $i$ on its margin, so the violation is how
# much the two examples disagree about $b$. The **curvature** $\eta_{ij}$ is their squared distance
# in feature space.
#
# The parabola is lowest at $t = (r_i - r_j) / \eta_{ij}$. But $\beta_i$ must stop at its ceiling
# and $\beta_j$ at its floor, so the best step is
#
# $$
# t = \min\Bigl( \frac{r_i - r_j}{\eta_{ij}},\; u_i - \beta_i,\; \beta_j - l_j \Bigr). \tag{3.4}
# $$
#
# After it, every residual changes by a multiple of two rows of the kernel matrix, $K_i$ and $K_j$:
#
# $$
# r \leftarrow r - t\,(K_i - K_j). \tag{3.5}
# $$
#
# No other part of $K$ is needed, and those two rows can be computed on the spot. That is the whole
# algorithm. If the examples coincide, $\eta_{ij}$ is zero and the parabola is a straight line.
# Putting a tiny positive number in its place makes (3.4) run to the bound, which is right. The same
# serves for a kernel such as the sigmoid, whose curvature can be negative.

# %% tags=["hide-input"]
# The pair step in the plane of its two variables
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3.5), sharey=True)
K_pair, before = np.array([[1.0, 0.4], [0.4, 1.0]]), np.array([0.35, -0.1])
grid = np.stack(np.meshgrid(np.linspace(-0.2, 1.5, 90), np.linspace(-1.3, 0.2, 90)), axis=-1)
cases = {"The minimum is inside the box": (0.55, 0.15), "The step is clipped": (0.7, -0.4)}
for ax, (title, r_pair) in zip(axes, cases.items(), strict=True):
    change = grid - before
    height = np.einsum("...i,ij,...j", change, K_pair, change) / 2 - change @ r_pair
    ax.add_patch(plt.Rectangle((0, -1), 1, 1, color=style.SKY, alpha=0.2, linewidth=0))
    ax.axline(before, slope=-1, color=style.BLACK, linewidth=1, linestyle="--", label="fixed sum")
    best = (r_pair[0] - r_pair[1]) / (2 - 2 * K_pair[0, 1])
    touching = [-best * (r_pair[0] - r_pair[1]) / 2]  # (3.3) at its lowest
    levels = touching + 0.1 * np.arange(-12, 25)
    ax.contour(*grid.T, height.T, levels, colors=style.GREY, linewidths=0.5, linestyles="solid")
    ax.contour(*grid.T, height.T, touching, colors=style.RED, linewidths=1, linestyles="solid")
    after = before + min(best, 1 - before[0], before[1] + 1) * np.array([1, -1])
    ax.annotate("", after, before, arrowprops={"arrowstyle": "-|>", "color": style.BLUE, "lw": 2})
    ax.plot(*before, "o", color=style.BLUE, label="before the step")
    lowest = before + best * np.array([1, -1])
    ax.plot(*lowest, "*", color=style.RED, markersize=11, label="lowest point of the line")
    ax.set(title=title, xlabel=r"$\beta_i$", aspect="equal", xlim=(-0.2, 1.5), ylim=(-1.3, 0.2))
axes[0].set_ylabel(r"$\beta_j$")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure(
    fig,
    "3.2",
    """The step (3.4) for a positive example $i$ and a negative example $j$, with $C = 1$. The
    shaded square is their box, and the curves are contours of $J$. The red one touches the line.""",
    alt="Two plots of a square crossed by a diagonal line. On the left an arrow along the line ends "
    "at a star inside the square. On the right the star is outside, and the arrow stops at the edge.",
)

# %% [markdown]
# On the left the step ends where the line touches a contour, and there the two residuals are equal:
# the pair now agrees about the intercept. On the right $\beta_i$ reaches $C$ first.
#
# Textbooks usually give the step in terms of $\alpha$ and the errors $E_i = f(x_i) - y_i$, as
# $\alpha_j \leftarrow \alpha_j + y_j (E_i - E_j) / \eta_{ij}$, clipped to limits that depend on
# whether the labels agree. It is the same step, since $E_i = b - r_i$. Signed variables just remove
# the cases.
#
# ## SMO from scratch
#
# Variable $i$ can rise if $\beta_i < u_i$, and variable $j$ can fall if $\beta_j > l_j$. By (3.3),
# the point is optimal when no such pair has a positive violation. The largest violation is the
# KKT gap (2.19) with $\varepsilon = 0$, and we stop when it is small:
#
# $$
# \text{gap} = \max_{i \,:\, \beta_i < u_i} r_i \;-\; \min_{j \,:\, \beta_j > l_j} r_j
# \;\le\; \text{tol}. \tag{3.6}
# $$
#
# The intercept lies between that maximum and that minimum. Here is the solver, with the choice of
# the pair left to a function. It yields its state before each step, so that we can watch.


# %%
def smo(X, y, C, gamma, choose, tol=1e-3):
    """Minimise (3.1). Yield the variables, the intercept, the gap and the next pair."""
    lower, upper = np.minimum(C * y, 0), np.maximum(C * y, 0)
    beta, residual = np.zeros(len(y)), y.astype(float)
    while True:
        rise = np.where(beta < upper - 1e-12, residual, -np.inf)
        fall = np.where(beta > lower + 1e-12, residual, np.inf)
        gap = rise.max() - fall.min()  # (3.6)
        i, j = choose(rise, fall)
        yield beta.copy(), (rise.max() + fall.min()) / 2, gap, (i, j)
        if gap <= tol:
            return
        row_i = np.exp(-gamma * ((X - X[i]) ** 2).sum(axis=1))
        row_j = np.exp(-gamma * ((X - X[j]) ** 2).sum(axis=1))
        curvature = max(row_i[i] + row_j[j] - 2 * row_i[j], 1e-12)  # (3.3)
        best = (residual[i] - residual[j]) / curvature
        step = min(best, upper[i] - beta[i], beta[j] - lower[j])  # (3.4)
        beta[i] += step
        beta[j] -= step
        residual -= step * (row_i - row_j)  # (3.5)


# %% [markdown]
# Any violating pair lowers $J$, so the simplest rule is to take one at random. The obvious
# improvement is the pair that attains the gap, called the **maximal violating pair**. We try both
# on two interleaved half-moons.

# %%
X_moons, labels = make_moons(60, noise=0.2, random_state=2)
y_moons = 2.0 * labels - 1
moons = {"X": X_moons, "y": y_moons, "C": 5.0, "gamma": 1.0}
random = np.random.default_rng(0)


def any_violating_pair(rise, fall):
    i = random.choice(np.flatnonzero(rise >= fall.min()))
    return i, random.choice(np.flatnonzero(fall <= rise[i]))


def maximal_violating_pair(rise, fall):
    return rise.argmax(), fall.argmin()


lazy_steps = [sum(1 for _ in smo(**moons, choose=any_violating_pair)) - 1 for _ in range(10)]
states = list(smo(**moons, choose=maximal_violating_pair))
beta, b, _, _ = states[-1]

K_moons = rbf_kernel(X_moons, gamma=moons["gamma"])
objective = beta @ K_moons @ beta / 2 - y_moons @ beta
reference = general_solver(K_moons, y_moons, moons["C"]).fun
library = SVC(C=moons["C"], gamma=moons["gamma"]).fit(X_moons, y_moons)
difference = np.abs(K_moons @ beta + b - library.decision_function(X_moons)).max()
say(f"""Random pairs take between {min(lazy_steps):,} and {max(lazy_steps):,} steps in ten tries, and
the maximal violating pair takes {len(states) - 1}. It ends at $J = {objective:.5f}$, where the general
solver finds ${reference:.5f}$, and its decision values are within {difference:.4f} of `SVC`'s.""")

# %% tags=["hide-input"]
# The first steps one by one, and then the rest at widening intervals
shown = [*range(16), *np.unique(np.geomspace(16, len(states) - 1, 4 if quick else 14).round())]
mesh = np.meshgrid(np.linspace(-1.6, 2.6, 90), np.linspace(-1.2, 1.7, 70))
K_mesh = rbf_kernel(np.column_stack([part.ravel() for part in mesh]), X_moons, gamma=moons["gamma"])
gaps = np.array([state[2] for state in states])
fig, (plane, curve) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.3), width_ratios=(3, 2))
curve.semilogy(gaps, color=style.GREY, linewidth=1)
curve.set(xlabel="steps taken", ylabel="KKT gap")
(marker,) = curve.plot([], [], "o", color=style.RED)


def draw_step(count):
    count = int(count)
    beta, b, gap, pair = states[count]
    f = (K_mesh @ beta + b).reshape(mesh[0].shape)
    plane.clear()
    plane.contourf(
        *mesh, np.clip(f, -2.9, 2.9), np.arange(-3, 4), cmap=style.DIVERGING, alpha=0.4 * beta.any()
    )
    if beta.any():
        plane.contour(*mesh, f, [0], colors=style.BLACK, linewidths=1.5)
    for k, label in enumerate((-1, 1)):
        rows = y_moons == label
        sizes = 16 + 54 * np.abs(beta[rows]) / moons["C"]
        edges = np.where(beta[rows] != 0, style.BLACK, "none")
        looks = {"color": style.COLORS[k], "marker": style.MARKERS[k], "edgecolors": edges}
        plane.scatter(*X_moons[rows].T, s=sizes, **looks)
    if count < len(states) - 1:
        plane.plot(*X_moons[list(pair)].T, "o:", color=style.RED, markersize=15, fillstyle="none")
    plane.set(xticks=[], yticks=[], title=f"steps taken: {count}")
    marker.set_data([count], [gap])


draw_step(shown[-1])
fig.canvas.draw()
fig.set_layout_engine("none")  # the frames share one layout
animation(
    FuncAnimation(fig, draw_step, frames=shown, interval=600),
    "3.3",
    """SMO at work; press play, or step with the arrows. Red rings mark the next working pair and the
    black curve is the boundary. A marker is outlined if $\\beta_i \\ne 0$, and grows with it.""",
    alt="An animation. Pairs of points are ringed in turn, and the boundary bends until it runs "
    "between two half-moons. Beside it the KKT gap falls, unevenly, to a thousandth.",
)

# %%
signs_now = np.array([np.sign(K_moons @ beta + b) for beta, b, _, _ in states])
settled = np.flatnonzero((signs_now != signs_now[-1]).any(axis=1))[-1] + 1
touched = {k for *_, pair in states[:-1] for k in pair}
say(f"""After {settled} steps no training example changes sides again, and the other
{len(states) - 1 - settled} only refine the decision values. The gap goes up at {np.mean(np.diff(gaps) > 0):.0%} of the
steps: it is $J$ that always falls. And {len(y_moons) - len(touched)} of the {len(y_moons)} examples
are never in a pair, so their rows of $K$ are never computed.""")

# %% [markdown]
# ## Why SMO converges
#
# That $J$ always falls is not enough: the steps might shrink so fast that they never arrive. We show
# that with the maximal violating pair the loop stops, and that it stops near the optimum.
#
# **Each step gains in proportion to its length.** Write $v = r_i - r_j$ for the violation, which
# exceeds the tolerance as long as the loop runs. By (3.4), $\eta_{ij}\, t \le v$, and so by (3.3)
#
# $$
# J_\text{before} - J_\text{after} \;\ge\; \tfrac12\, v\, t \;>\; \tfrac12\, \text{tol} \cdot t.
# $$
#
# Inside the box $J$ has a least value, so the gains have a finite sum, and then so have the lengths
# $t$. Even if the loop ran for ever, $\beta$ and $r$ would settle down.
#
# **Only finitely many steps are unclipped.** Such a step has $t = v / \eta_{ij}$, which is at least
# the tolerance divided by the largest curvature. A finite sum has room for only so many of those.
#
# **Only finitely many are clipped.** These can be as short as you like, so we count them instead.
# Wait until all steps are clipped, and the residuals have all but stopped moving. The $i$ of each
# step has the highest residual of those that can rise. The step adds only $j$ to that set, and $r_j$
# is lower, so the highest residual in the set never goes up. Variable $i$ will therefore never be
# asked to fall, which would take a partner above it by more than the tolerance. By the same
# argument from below, $j$ will never be asked to rise. So from now on each
# variable moves one way only. Every clipped step leaves one on its bound for good, and after $n$ of
# them nothing can move.
#
# **A small gap means a nearly optimal $J$.** A convex function lies above its tangent, so $J$ exceeds
# its value at the optimum $\beta^*$ by at most $r^\top (\beta^* - \beta)$. The move to $\beta^*$ is a
# sum of pair trades, none of which pays at a higher rate than the gap. They raise some variables by
# as much as they lower others, $nC / 2$ at most. So
#
# $$
# J(\beta) - J(\beta^*) \;\le\; \tfrac12\, n\, C \cdot \text{gap}.
# $$
#
# Only this last part needs $K$ to be positive semi-definite. With the sigmoid kernel SMO still
# stops, but perhaps not at the optimum. We hold the run of Figure 3.3 to both inequalities.

# %%
path = np.array([beta for beta, *_ in states])
J = np.sum(path @ K_moons * path, axis=1) / 2 - path @ y_moons
lengths = np.abs(np.diff(path, axis=0)).max(axis=1)
gain_over_bound = -np.diff(J) / (gaps[:-1] * lengths / 2)
excess_over_bound = (J - reference) / (len(y_moons) * moons["C"] * gaps / 2)
n_clipped = np.sum(gain_over_bound > 1.001)
say(f"""The {len(lengths)} steps gain between {gain_over_bound.min():.2f} and
{gain_over_bound.max():.2f} times $v t / 2$: the {n_clipped} clipped ones gain more, and the others just
that. The distance from the optimum never exceeds {excess_over_bound.max():.0%} of its bound.""")

# %% [markdown]
# The proof says that the loop ends, and not how soon. That depends on the choice of the pair.
#
# ## Three ways to choose the pair
#
# ### Platt: one threshold
#
# The original SMO of [Platt (1999)](cite:platt1999) keeps a running intercept $b$, and tests
# examples against it one at a time. Example $k$ is a violator if it can rise and $r_k > b$, or can
# fall and $r_k < b$, by more than half the tolerance.
#
# 1. Sweep over all examples once. Then sweep over the *free* ones, those strictly inside their box,
#    until none of them moves. Repeat until a sweep over all moves nothing.
# 2. Give each violator the free partner whose residual is furthest from its own, which is a cheap guess
#    at a long step (3.4). If that pair cannot move, try the other free examples, and then the rest.
# 3. After each step, set $b$ to the value on which the two have just agreed.
#
# The weak point is the third rule. Before the optimum there is no right intercept, and this one
# reflects just the last pair. Examples are then called violators, or let off, by a poor guess.
#
# ### Keerthi: two thresholds
#
# [Keerthi et al. (2001)](cite:keerthi2001) saw that no intercept is needed until the end. The two
# terms of (3.6) are thresholds that bracket it, they give an exact test of optimality, and the
# examples that attain them make a good pair:
#
# $$
# i = \operatorname*{argmax}_{k \,:\, \beta_k < u_k} r_k, \qquad
# j = \operatorname*{argmin}_{k \,:\, \beta_k > l_k} r_k. \tag{3.7}
# $$
#
# This is our `maximal_violating_pair`. In their notation $F_k = -r_k$, and the thresholds are
# $b_\text{up} = -r_i$ and $b_\text{low} = -r_j$.
#
# ### Second-order selection
#
# The steepest line need not be the one that descends furthest. Put the unclipped step into (3.3), and
# the objective falls by $(r_i - r_j)^2 / (2\eta_{ij})$. A pair that disagrees a little but lies close
# together can gain more than a distant pair that disagrees a lot. To search all pairs would take
# all of $K$, so [Fan, Chen and Lin (2005)](cite:fan2005) keep the $i$ of (3.7) and search only for
# its partner:
#
# $$
# j = \operatorname*{argmax}_{k \,:\, \beta_k > l_k,\; r_k < r_i} \frac{(r_i - r_k)^2}{\eta_{ik}}. \tag{3.8}
# $$
#
# This needs the diagonal of $K$ and its row $i$, which (3.5) needs anyway. So the better choice
# costs no further rows of $K$. It is the rule of LIBSVM, and so of scikit-learn.
#
# ### The race
#
# The package has all three, as `SVC(solver="platt")`, `"keerthi"` and `"second_order"`. They share
# the step, the tolerance and a cache of kernel rows, and each is only a loop that picks pairs. This
# is all of Keerthi's:

# %%
listing(KeerthiSMO.descend)

# %% [markdown]
# A fit leaves a record in `traces_`, with one entry for each pair of classes. It counts the steps
# and the **kernel evaluations**, the entries of $K$ that had to be computed. Counts are the fair
# measure of an algorithm, since they do not depend on the speed of the machine or of the language.
# Our first test is a chessboard: random points in a square, labelled by the colour under them.

# %%
RULES = {"platt": "Platt", "keerthi": "Keerthi", "second_order": "second order"}
X_board, y_board = make_chessboard(1000, random_state=0)
histories = {}
for solver, name in RULES.items():
    model = SVC(C=100, gamma=2, solver=solver).fit(X_board, y_board)
    histories[name] = pd.DataFrame(model.traces_[0].history)
optimum = SVC(C=100, gamma=2, tol=1e-8, solver="second_order").fit(X_board, y_board)
least = optimum.traces_[0].history["objective"][-1]

# %% tags=["hide-input"]
# Distance from the optimum against steps and against kernel evaluations
fig, axes = plt.subplots(1, 2, sharey=True)
for (name, history), line in zip(histories.items(), (":", "--", "-"), strict=True):
    excess = history["objective"] - least
    axes[0].semilogy(history["steps"] / 1000, excess, line, label=name)
    axes[1].semilogy(history["kernel_evaluations"] / len(y_board) ** 2, excess, line)
axes[0].set(xlabel="thousands of steps", ylabel="$J$ above its minimum")
axes[1].set(xlabel="kernel evaluations, as a share of $n^2$", xlim=(0, None))
axes[0].legend()
figure(
    fig,
    "3.4",
    "Three rules on 1,000 points of a 4 by 4 chessboard, with $C = 100$ and $\\gamma = 2$.",
    alt="On the left, second-order selection reaches the minimum in the fewest steps and Platt's rule "
    "in the most. On the right, each curve runs level and then drops straight down, Platt's last.",
)
say(f"""On the left, Keerthi's and the second-order rule follow nearly straight lines: each further
digit takes about as many steps as the last. Platt's rule stalls again and again, while it sweeps the
free examples and worse violators wait for the next full sweep. On the right all three end in a
vertical drop, because by then every row that matters is in the cache. Second-order selection computes
{histories["second order"]["kernel_evaluations"].iloc[-1] / len(y_board) ** 2:.0%} of the matrix, and
Platt's rule {histories["Platt"]["kernel_evaluations"].iloc[-1] / len(y_board) ** 2:.0%}.""")

# %% [markdown]
# One run could be luck, and one problem could be peculiar. So we draw several samples from each of
# three problems: the board, Adult, and posts from two newsgroups as sparse vectors, which
# [chapter 5](05-documents.py) explains.

# %%
posts, groups = load_newsgroups(
    subset="all", categories=["sci.med", "comp.graphics"], return_X_y=True
)
problems = {
    "chessboard": (*make_chessboard(20_000, random_state=1), 1000, {"C": 100, "gamma": 2}),
    "Adult": (X_adult, y_adult, 4000, {"C": 1, "gamma": ADULT_GAMMA}),
    "newsgroups": (SmartVectorizer().fit_transform(posts), groups, 1200, {"C": 10, "gamma": 1}),
}


def race(X, y, n, parameters, seed):
    rows = np.random.default_rng(seed).choice(len(y), n, replace=False)
    for solver, name in RULES.items():
        model, seconds = timed(SVC(**parameters, solver=solver, n_jobs=1).fit, X[rows], y[rows])
        trace = model.traces_[0]
        yield name, trace.steps, trace.kernel_evaluations / n**2, len(model.support_) / n, seconds


SVC(solver="keerthi").fit(*problems["newsgroups"][:2])  # so that no timing includes compilation
measures = ["steps", "K computed", "support vectors", "seconds"]
runs = pd.DataFrame(
    [
        (problem, seed, *outcome)
        for problem, arguments in problems.items()
        for seed in range(repeats)
        for outcome in race(*arguments, seed)
    ],
    columns=["problem", "seed", "rule", *measures],
)
by_rule = runs.groupby(["problem", "rule"], sort=False)
means = by_rule[measures].mean()
means.insert(1, "range", by_rule["steps"].agg(lambda s: f"{s.min():,} to {s.max():,}").to_numpy())
steps = means["steps"].unstack()
relative = steps.div(steps["Keerthi"], axis=0)

table(
    means,
    "3.2",
    f"Means over {repeats} samples: of 1,000 points, 4,000 records and 1,200 posts. The "
    "percentages are the share of $K$ computed, and the share of rows that are support vectors.",
    formats=dict(zip(measures, ("{:,.0f}", "{:.0%}", "{:.0%}", "{:.3f}"), strict=True)),
)
say(f"""Platt's rule takes {relative["Platt"].min():.1f} to {relative["Platt"].max():.1f} times as many
steps as Keerthi's. Second-order selection takes {relative["second order"]["chessboard"]:.0%} of
Keerthi's steps on the board, {relative["second order"]["Adult"]:.0%} on Adult and
{relative["second order"]["newsgroups"]:.0%} on the posts.""")

# %% [markdown]
# Rule (3.8) gains most where the curvature varies most. On the board some pairs nearly coincide and
# others lie far apart. Documents are all about equally far from each other, so there (3.8) is nearly
# (3.7). It scans the residuals once more a step, so it can save steps and still save no time.
#
# Now compare the two columns of shares. A solver must compute the row of every support vector, or
# it cannot know the residuals. Rules (3.7) and (3.8) compute few rows besides, whereas Platt's first
# sweep makes a support vector of every example that looks wrong at the time, and has to undo it
# later. So, at best, **training costs about $n$ kernel evaluations for each
# support vector**. On noisy data a fixed share of the examples are support vectors, so the cost
# grows at least as $n^2$.
#
# ## The kernel cache
#
# SMO returns to the same examples again and again, so it pays to keep their rows. The cache holds
# `cache_size` megabytes of them, and when it is full it drops the row that has gone unused for
# longest. It changes neither the steps nor the result.

# %%
n = 4000
cached = {}
for n_rows in (2, 30, 100, 300, 1000, n):
    model = SVC(C=10, gamma=ADULT_GAMMA, solver="second_order", cache_size=n_rows * 8 * n / 2**20)
    model, seconds = timed(model.set_params(n_jobs=1).fit, X_adult[:n], y_adult[:n])
    computed = model.traces_[0].kernel_evaluations // n - 1  # the diagonal counts as one
    cached[n_rows] = model.cache_size, model.n_iter_[0], computed, seconds
cached = pd.DataFrame.from_dict(
    cached, orient="index", columns=["megabytes", "steps", "rows computed", "seconds"]
).rename_axis("rows kept")
n_free = np.sum(np.abs(model.dual_coef_) < model.C)

table(
    cached,
    "3.3",
    "Second-order SMO on 4,000 rows of Adult, with $C = 10$.",
    formats={"megabytes": "{:.2f}", "steps": "{:,}", "rows computed": "{:,}", "seconds": "{:.2f}"},
)
say(f"""A cache that holds everything saves
{1 - cached["rows computed"][n] / cached["rows computed"][2]:.0%} of the rows that a minimal one
computes. It need not be that large, but it must hold the free support vectors, here {n_free}, because the
late steps circle among them. A cache too small for that circle drops each row before its next turn.""")

# %% [markdown]
# ## All of Adult
#
# We return to the table that the general solver could not do. We train with scikit-learn's default settings,
# once with the plain loop and once with the package's default solver. That one also takes
# second-order steps, but on small blocks of the matrix and in vector instructions, and
# [chapter 11](11-fast-smo.py) explains it.

# %%
X_test, y_test = load_adult(subset="test", return_X_y=True)
part = slice(4000 if quick else None)
X_train, y_train = X_adult[part], y_adult[part]
SVC().fit(X_train[:3000], y_train[:3000])  # compile

plain, plain_seconds = timed(SVC(solver="second_order", n_jobs=1).fit, X_train, y_train)
fast, fast_seconds = timed(SVC(n_jobs=1).fit, X_train, y_train)
scores = fast.decision_function(X_test)
difference = np.abs(plain.decision_function(X_test) - scores).max()
say(f"""The plain loop trains on {len(y_train):,} rows in {plain.n_iter_[0]:,} steps and
{plain_seconds:.1f} s, with a cache of {plain.cache_size} MB. The default solver takes
{fast_seconds:.2f} s on one core. They find the same model: on {len(y_test):,} test rows their decision
values differ by at most {difference:.4f}. It has {len(fast.support_):,} support vectors, and
{np.mean((scores > 0) == y_test):.1%} of its answers are right.""")

# %% [markdown]
# ### Scale the features
#
# `load_adult` standardised the numbers for us, for the reason given in
# [chapter 2](02-kernels.py#conventions-and-the-scale-of-the-data). Here is the same fit on the
# numbers as the census recorded them.
#
# High earners are the rarer class, so we report more than the *accuracy*, the share of right
# answers. *Recall* is the share of high earners that the model finds, and *precision* the share of
# those it names who are high earners. *F1* is the harmonic mean of the two. *Balanced accuracy* is
# the mean of the two classes' recalls.

# %%
X_raw = load_adult(scale=False, return_X_y=True)[0][part]
X_raw_test = load_adult(subset="test", scale=False, return_X_y=True)[0]
raw = SVC().fit(X_raw, y_train)
largest_share = X_raw.var(axis=0).max() / X_raw.var(axis=0).sum()


def report(predicted):
    return {
        "accuracy": metrics.accuracy_score(y_test, predicted),
        "precision": metrics.precision_score(y_test, predicted, zero_division=np.nan),
        "recall": metrics.recall_score(y_test, predicted),
        "F1": metrics.f1_score(y_test, predicted),
        "balanced accuracy": metrics.balanced_accuracy_score(y_test, predicted),
    }


reports = {
    "always say no": report(np.zeros_like(y_test)),
    "raw numbers": report(raw.predict(X_raw_test)),
    "standardised": report(scores > 0),
}
table(
    pd.DataFrame(reports).T,
    "3.4",
    "Test results on Adult. A rule that names nobody has no precision.",
    formats="{:.1%}",
)
say(f"""One raw column, a survey weight in the hundreds of thousands, makes up {largest_share:.1%} of the
average squared distance, and it says next to nothing about income. The machine is nearly blind to the
rest, and finds {reports["raw numbers"]["recall"]:.0%} of the high earners. It also needs more support vectors,
{len(raw.support_):,}.""")

# %% [markdown]
# So put numeric features on a common scale, with means and deviations taken from the training rows
# alone. A `StandardScaler` in a pipeline does this, and keeps doing it correctly inside
# cross-validation. Columns of zeros and ones can stay as they are. Bad scaling also slows the
# solver, above all with the linear and polynomial kernels, whose curvatures (3.3) then span many
# orders of magnitude. If a fit warns that it has stalled, look at the scale first.
#
# ### Weigh the classes
#
# Table 3.4 holds a second warning. A rule that always says no is right three times in four, so
# accuracy flatters every model here. The hinge loss weighs all errors alike, and in a region where
# the classes mix, it sides with the commoner one. If missing a rare case costs more, say so by
# giving each class its own box:
#
# $$
# 0 \le \alpha_i \le C\, \frac{n}{2 n_{y_i}}, \tag{3.9}
# $$
#
# where $n_{y_i}$ counts the examples in the class of example $i$. These weights,
# `class_weight="balanced"`, give both classes the same total. SMO needs no change, as (3.4) already
# lets each variable have its own bounds.

# %%
balanced = SVC(class_weight="balanced").fit(X_train, y_train)
balanced_scores = balanced.decision_function(X_test)
both = {"equal weights": scores, "balanced weights": balanced_scores}
reports = {name: report(values > 0) for name, values in both.items()}
areas = {name: metrics.average_precision_score(y_test, values) for name, values in both.items()}

# %% tags=["hide-input"]
# Precision against recall, as the threshold on the decision value varies
fig, ax = plt.subplots(figsize=(style.WIDTH, 3.3))
for k, (name, values) in enumerate(both.items()):
    precision, recall, _ = metrics.precision_recall_curve(y_test, values)
    ax.plot(recall[:-1], precision[:-1], ("-", "--")[k], color=style.COLORS[k], label=name)
    at_zero = reports[name]["recall"], reports[name]["precision"]
    ax.plot(*at_zero, style.MARKERS[k], color=style.COLORS[k], markersize=9, mec=style.BLACK)
ax.set(xlabel="recall of high earners", ylabel="precision", xlim=(0, 1), ylim=(0.2, 1.02))
ax.legend(loc="lower left")
figure(
    fig,
    "3.5",
    "Precision and recall on Adult's test rows as the threshold varies. Markers show $f(x) = 0$.",
    alt="Two falling curves that cross. The marker of the balanced model lies further to the right "
    "and lower: more recall, less precision.",
)
even, weighted = reports.values()
say(f"""The weights lift recall from {even["recall"]:.0%} to {weighted["recall"]:.0%} and balanced
accuracy from {even["balanced accuracy"]:.1%} to {weighted["balanced accuracy"]:.1%}. They pay with
precision, which goes from {even["precision"]:.0%} to {weighted["precision"]:.0%}. The areas under
the curves are {areas["equal weights"]:.3f} without the weights and {areas["balanced weights"]:.3f} with them.""")

# %% [markdown]
# So weighting does not rank people better overall. The curves cross, and each model is ahead near
# its own marker. Mostly the weights pick another point on the same trade-off, as moving the
# threshold would. Decide first what an error of each kind costs, choose a score that says so, and
# set the weights or the threshold by cross-validation, never on the test rows.
#
# ## What to take away
#
# - A kernel matrix is too large to store or to factorise. SMO needs two of its rows at a time.
# - The best step for a pair is the bottom of a parabola, clipped to the box (3.4). Such steps close
#   the KKT gap, and a small gap means a nearly optimal solution.
# - Second-order selection takes fewer steps than the maximal violating pair, from the same rows.
# - Training costs at least a row of $K$ for each support vector. The cache should hold the free ones.
# - On a real table, scale the features, and choose a score that says what each error costs.
#
# ## In the theses
#
# [Kinto (2011)](cite:kinto2011) presents Platt's SMO in section 2.4 and Keerthi's in section 2.5,
# and sets inverse updates aside with the formula of his appendix C. He presents SMO as the smallest
# case of chunking (Exercise 3.5). Keerthi's SMO is the baseline
# of every timing in his thesis, and the starting point of his own solver, the subject of
# [chapter 7](07-nsmo.py). He does not use second-order selection. [Souza (2011)](cite:souza2011)
# gets it from his tools, since R's e1071 calls LIBSVM. The
# [deviations page](../book/deviations/nsmo.md) lists the slips in those sections, and says how our
# loops differ from the originals.
#
# ## Further reading
#
# The three rules are those of [Platt (1999)](cite:platt1999), [Keerthi et al. (2001)](cite:keerthi2001)
# and [Fan, Chen and Lin (2005)](cite:fan2005). [Chen, Fan and Lin](cite:chen-smo) prove convergence
# for a whole family of rules, and give conditions for a linear rate: the straight lines of Figure 3.4.
#
# ## Exercises
#
# ### Exercise 3.1
#
# Take just two examples, one of each class, and a very large $C$. Use (3.4) to show that SMO is
# done in one step, and find the margin in terms of $\eta$. What happens if the two examples
# coincide?

# %% [markdown] tags=["solution"]
# At the start $r = y$, so the violation is 2 and the step is $t = 2 / \eta$. Both residuals are
# then equal, and the gap is zero. The weight vector is $t$ times the difference of the two examples
# in feature space, so $\lVert w \rVert^2 = t^2 \eta = 4 / \eta$. The margin
# $1 / \lVert w \rVert = \sqrt\eta / 2$ is half their distance, as in Exercise 1.1. If they coincide,
# $\eta = 0$ and the step runs to $C$: no boundary can part them, so both multipliers end at the bound.

# %% tags=["solution"]
two_labels = np.array([1.0, -1.0])
apart = list(smo(np.array([[0.0], [1.0]]), two_labels, 1000, 1.0, maximal_violating_pair))
together = list(smo(np.zeros((2, 1)), two_labels, 1000, 1.0, maximal_violating_pair))
say(f"""At distance 1, $2 / \\eta = {2 / (2 - 2 * np.exp(-1)):.4f}$, and the solver stops after
{len(apart) - 1} step with $\\beta_1 = {apart[-1][0][0]:.4f}$. At distance 0 it stops with
$\\beta_1 = {together[-1][0][0]:.0f}$, which is $C$.""")

# %% [markdown]
# ### Exercise 3.2
#
# Is the default tolerance of 0.001 too loose, or too tight? Vary it on 4,000 rows of Adult, and
# count the test predictions that differ from those of a nearly exact solution.

# %% tags=["solution"]
X, y = X_adult[:4000], y_adult[:4000]
tolerances = (1.0, 0.1, 1e-2, 1e-3, 1e-6, 1e-9)
machines = [SVC(gamma=ADULT_GAMMA, tol=tol, solver="second_order") for tol in tolerances]
fits = dict(zip(tolerances, side_by_side(lambda svc: svc.fit(X, y), machines), strict=True))
exact = fits[1e-9].predict(X_test)
changed = pd.DataFrame(
    [(tol, fit.n_iter_[0], np.sum(fit.predict(X_test) != exact)) for tol, fit in fits.items()],
    columns=["tol", "steps", "predictions changed"],
).set_index("tol")
table(changed, formats="{:g}")
say(f"""The default changes {changed["predictions changed"][1e-3]} of {len(exact):,} predictions, and a
tolerance a hundred times looser changes {changed["predictions changed"][0.1]}. The gap is measured in
units of the decision value, in which the margin is 1, so an error of 0.001 is already slight. Six more
digits take {changed["steps"][1e-9] / changed["steps"][1e-3]:.1f} times the steps.""")

# %% [markdown]
# ### Exercise 3.3
#
# Rule (3.8) ignores the box: it may prefer a pair whose step is clipped to almost nothing. Subclass
# `PlainSolver` with a rule that keeps Keerthi's $i$ and picks the $j$ with the largest *true* gain,
# by (3.3) and (3.4). Is it better?


# %% tags=["solution"]
class TrueGainSMO(PlainSolver):
    def descend(self, run):
        while run.may_continue:
            headroom, legroom = run.problem.upper - run.beta, run.beta - run.problem.lower
            i = np.where(headroom > 0, run.residual, -np.inf).argmax()
            violations = np.where(legroom > 0, run.residual[i] - run.residual, 0).clip(min=0)
            if violations.max() <= run.tol:
                return
            curvatures = np.maximum(run.diagonal[i] + run.diagonal - 2 * run.rows[i], 1e-12)
            t = np.minimum(violations / curvatures, np.minimum(headroom[i], legroom))
            run.step(i, np.argmax(violations * t - curvatures * t**2 / 2))


counts = {}
for problem, (X, y, _, parameters) in problems.items():
    rows = np.random.default_rng(0).choice(len(y), 1000, replace=False)
    counts[problem] = {
        name: SVC(**parameters, solver=solver).fit(X[rows], y[rows]).n_iter_[0]
        for name, solver in (("second order", "second_order"), ("true gain", TrueGainSMO()))
    }
counts = pd.DataFrame(counts).T
ratios = counts["true gain"] / counts["second order"]
table(counts)
say(f"""It takes {ratios.min():.2f} to {ratios.max():.2f} times the steps of (3.8), so it is no
better. The largest gain now need not give the fewest steps in all. A clipped step gains little, but
it puts a variable on its bound, where it may well belong.""")

# %% [markdown]
# ### Exercise 3.4
#
# Count Keerthi's steps and the second-order ones on 300 points of the chessboard as $C$ grows from
# 1 to 10,000. Does a harder problem need more kernel evaluations?

# %% tags=["solution"]
X_small, y_small = make_chessboard(300, random_state=0)
growth = {}
for C in (1, 10, 100, 1000, 10_000):
    first, second = (
        SVC(C=C, gamma=1, solver=solver).fit(X_small, y_small)
        for solver in ("keerthi", "second_order")
    )
    trace, is_free = second.traces_[0], np.abs(second.dual_coef_[0]) < C
    work = first.traces_[0].steps, trace.steps, trace.kernel_evaluations
    growth[C] = *work, is_free.sum(), (~is_free).sum()
growth = pd.DataFrame.from_dict(
    growth,
    orient="index",
    columns=["Keerthi steps", "second-order steps", "its kernel evaluations", "free", "bounded"],
).rename_axis("C")
factors = growth.iloc[-1] / growth.iloc[0]
table(growth, formats={name: "{:,}" for name in ("C", *growth)})
say(f"""The steps grow by factors of {factors.iloc[0]:,.0f} and {factors.iloc[1]:,.0f}, while the kernel
evaluations go to {factors.iloc[2]:.0%} of what they were. With a large $C$ there are fewer support
vectors, and so fewer rows to compute, but more of them are free (the last two columns). Under a smooth
kernel their block of $K$ is nearly singular, so $J$ is a long narrow valley, and pair steps zigzag down
it. Chapter 11 uses an updated inverse for this case.""")

# %% [markdown]
# ### Exercise 3.5
#
# Before SMO, large problems were solved by **chunking**. Train on a chunk of the rows. Keep its
# support vectors, add the rows outside it that violate their margins most, and train again, until no
# row violates. Why is the result exact? Try it on the chessboard and on Adult: how large does the
# chunk get?

# %% [markdown] tags=["solution"]
# A row outside the chunk has $\beta_i = 0$, which meets its KKT condition if $y_i f(x_i) \ge 1$. When
# all of them do, the chunk's solution meets every condition of the whole problem. And it gets there:
# dropping rows with $\beta_i = 0$ leaves $J$ as it is, and adding a violator lowers it, so no chunk
# comes twice.


# %% tags=["solution"]
def chunking(X, y, size=400, **parameters):
    """The last machine, and the number of rows in each chunk. The labels are 0 and 1."""
    chunk, sizes = np.arange(size), []
    while True:
        model = SVC(**parameters, tol=1e-4).fit(X[chunk], y[chunk])
        sizes.append(len(chunk))
        margins = (2 * y - 1) * model.decision_function(X)
        margins[chunk] = np.inf
        worst = margins.argsort()[:size]
        violators = worst[margins[worst] < 1 - 1e-3]
        if not len(violators):
            return model, sizes
        chunk = np.concatenate([chunk[model.support_], violators])


cases = {
    "chessboard": (*make_chessboard(4000, random_state=0), {"C": 100, "gamma": 2}),
    "Adult": (X_adult[:4000], y_adult[:4000], {"gamma": ADULT_GAMMA}),
}
chunked = {}
for name, (X, y, parameters) in cases.items():
    model, sizes = chunking(X, y, **parameters)
    whole = SVC(**parameters, tol=1e-4).fit(X, y)
    error = np.abs(model.decision_function(X) - whole.decision_function(X)).max()
    chunked[name] = len(sizes), max(sizes), len(whole.support_), error
columns = ["rounds", "largest chunk", "support vectors", "largest difference in f"]
chunked = pd.DataFrame.from_dict(chunked, orient="index", columns=columns)
shares = (chunked["largest chunk"] / 4000) ** 2
table(chunked, formats="{:.0e}")
say(f"""Both end at the machine that all 4,000 rows give. The largest chunk's kernel matrix is
{shares["chessboard"]:.0%} of the whole on the chessboard, but {shares["Adult"]:.0%} on Adult: a chunk must
hold every support vector, and on noisy data those are a fixed share of the rows.""")

# %% [markdown] tags=["solution"]
# [Osuna, Freund and Girosi (1997)](cite:osuna1997) removed that limit with a *working set* of fixed
# size, outside which variables keep their values, zero or not.
# [Joachims's SVMlight (1999)](cite:joachims1999) is built on it, and SMO is the case of size two.

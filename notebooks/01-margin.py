# %% [markdown]
# # 1. Learning and the margin
#
# Fitting the examples in hand is easy: a table that stores them makes no mistakes. Learning means
# being right about the examples still to come. This chapter asks when the first implies the second,
# and finds that it depends on how much *else* the learner could have fitted. The answer suggests a
# classifier, the hyperplane that stays farthest from the data, and that classifier is the support
# vector machine (SVM) in its simplest form.
#
# **You will learn**
#
# - why the training error flatters, and by how much at most;
# - how shattering and the VC dimension measure what a class of functions can fit;
# - why a wide margin limits that capacity, whatever the number of features;
# - how Lagrange duality turns the widest margin into a problem about inner products;
# - how to check a solution by the KKT conditions, without trusting the solver that gave it.
#
# You need linear algebra, gradients and a little probability.

# %% tags=["parameters"]
quick = False  # True cuts the experiments short

# %% tags=["hide-input"]
# Imports and the style of the figures
from itertools import product
from math import comb

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import optimize, stats

from thesis_svm import SVC
from thesis_svm.publish import style
from thesis_svm.publish.chapter import figure, say, table

style.use_style()

# %%
repeats = 50 if quick else 500

# %% [markdown]
# ## A perfect score that means nothing
#
# We have $n$ examples $(x_i, y_i)$. Each $x_i$ is a vector of $d$ features, and each label $y_i$ is
# $+1$ or $-1$. The $x_i$ are the rows of a matrix $X$, so we also call an example a *row*. A
# classifier is a function $f$ whose sign is the predicted label, and choosing it from the examples
# is *training*. All of the theory rests on one assumption: the examples, past and future, are drawn
# independently from one distribution, which we do not know. What we care about is the **risk**, the
# chance of an error on a new example:
#
# $$
# R(f) = \Pr\bigl[\operatorname{sign} f(x) \ne y\bigr]. \tag{1.1}
# $$
#
# What we can compute is the **empirical risk**, or training error, the share of errors on the
# examples we have:
#
# $$
# R_\text{emp}(f) = \frac{1}{n} \sum_{i=1}^n \bigl[\operatorname{sign} f(x_i) \ne y_i\bigr]. \tag{1.2}
# $$
#
# A bracket in such a sum counts 1 if its statement is true, and 0 if not.
#
# The obvious plan, *empirical risk minimisation*, is to fix a class of functions and take the
# member with the least (1.2). To watch it work we need a problem whose risk is known. Let $x$ be
# uniform on $[0, 1]$, let the true rule change sign three times, and flip one label in ten at
# random. No classifier can have a risk below one in ten, and any classifier's risk follows from how
# much of the interval it gets wrong.

# %%
NOISE = 0.1
TRUE_CUTS = np.array([0.2, 0.45, 0.75])
LINE = np.linspace(0, 1, 20_001)


def step_function(cuts, first_label=-1):
    return lambda x: first_label * (-1) ** np.searchsorted(cuts, x)


truth = step_function(TRUE_CUTS)


def noisy_sample(n, rng):
    x = np.sort(rng.uniform(size=n))
    return x, truth(x) * rng.choice([1, -1], n, p=[1 - NOISE, NOISE])


def risk(f):  # (1.1)
    return NOISE + (1 - 2 * NOISE) * np.mean(f(LINE) != truth(LINE))


def empirical_risk(f, x, y):  # (1.2)
    return np.mean(f(x) != y)


# %% [markdown]
# Our learner may use any step function with at most $k$ cuts. For this class the least empirical
# risk can be found exactly: `best_steps` does it by dynamic programming. So whatever goes wrong
# below is the fault of the principle and not of an optimiser.


# %% tags=["hide-input"]
# best_steps(x, y, k): the step function with at most k cuts that makes the fewest errors.
def best_steps(x, y, k):
    # errors[c][s, i]: the fewest errors on the first i points with c cuts, ending in label s.
    constant = np.array([np.cumsum([0, *(y != label)]) for label in (-1, 1)])
    errors = [constant]
    for _ in range(k):
        errors.append(constant + np.minimum.accumulate(errors[-1][::-1] - constant, axis=1))
    gaps = np.concatenate([[0], (x[1:] + x[:-1]) / 2, [1]])
    side, end, cuts = errors[-1][:, -1].argmin(), len(x), []
    for fewer in reversed(errors[:-1]):
        end = (fewer[1 - side] - constant[side])[: end + 1].argmin()
        side = 1 - side
        cuts.append(gaps[end])
    return step_function(np.sort(cuts), first_label=2 * side - 1)


# %%
x, y = noisy_sample(60, np.random.default_rng(3))
n_changes = np.count_nonzero(np.diff(y))
fits = {k: best_steps(x, y, k) for k in (1, 3, n_changes)}

# %% tags=["hide-input"]
# Draw the three fits.
fig, axes = plt.subplots(3, 1, figsize=(style.WIDTH, 4.2), sharex=True)
for ax, (k, f) in zip(axes, fits.items(), strict=True):
    ax.fill_between(LINE, -1.4, 1.4, where=truth(LINE) > 0, color=style.ORANGE, alpha=0.13, lw=0)
    ax.plot(LINE[1:-1], f(LINE[1:-1]), color=style.BLACK, lw=1)
    ax.plot(x[y < 0], y[y < 0], "o", color=style.BLUE)
    ax.plot(x[y > 0], y[y > 0], "s", color=style.ORANGE)
    title = f"k = {k}: empirical risk {empirical_risk(f, x, y):.0%}, risk {risk(f):.0%}"
    ax.set(title=title, yticks=[-1, 1], ylabel="$y$", xlim=(0, 1), ylim=(-1.4, 1.4))
axes[-1].set_xlabel("$x$")
figure(
    fig,
    "1.1",
    "The best fit with at most $k$ cuts. The true rule is positive in the shaded bands.",
    alt="Three step functions through the same labelled points. One cut misses a whole band, three "
    "cuts follow the bands, and many cuts chase every flipped label.",
)
say(f"""One cut is too few to express the rule: it *underfits*. With {n_changes} cuts the training
error is zero, and the risk has risen from {risk(fits[3]):.0%} to {risk(fits[n_changes]):.0%}. The
extra cuts were spent on the flipped labels, which say nothing about the next example: the fit
*overfits*. Judged by empirical risk alone, it is the best of the three.""")

# %% [markdown]
# ## A generalisation bound
#
# For a function fixed *before* the data is drawn, (1.2) is an average of $n$ independent coin flips
# whose mean is (1.1). Hoeffding's inequality says that such an average falls short of its mean by
# more than $t$ with probability at most $e^{-2nt^2}$. That is why we can estimate a risk on a *test
# set*, of examples that played no part in training.
#
# A learner chooses its function *after* seeing the data, and is drawn to whichever was luckiest. If
# it chooses among $N$ functions, the chance that at least one of them is that lucky is at most
# $N e^{-2nt^2}$. Call this $\delta$ and solve for $t$. With probability at least $1 - \delta$, all
# $N$ functions at once obey
#
# $$
# R(f) \le R_\text{emp}(f) + \sqrt{\frac{\ln N + \ln(1/\delta)}{2n}}. \tag{1.3}
# $$
#
# We can test this on classifiers that guess at random, so that each has a risk of exactly one half.

# %%
DELTA = 0.05
rng = np.random.default_rng(1)
luck = pd.DataFrame(index=pd.Index([1, 10, 100, 10_000], name="N"))
for N in luck.index:
    least = rng.binomial(100, 0.5, size=(repeats, N)).min(axis=1) / 100
    luck.loc[N, "best empirical risk, mean"] = least.mean()
    luck.loc[N, "shortfall, 95th percentile"] = np.quantile(0.5 - least, 1 - DELTA)
    luck.loc[N, "allowed by (1.3)"] = np.sqrt(np.log(N / DELTA) / (2 * 100))
table(
    luck,
    "1.1",
    "The best of $N$ random guessers on 100 examples.",
    formats={"N": "{:,}"} | dict.fromkeys(luck, "{:.2f}"),
)
say(f"""The best of {luck.index[-1]:,} guessers seems to be right {1 - luck.iloc[-1, 0]:.0%} of the
time, and knows nothing. The bound holds with little to spare, and it grows only with the logarithm
of the number of candidates.""")

# %% [markdown]
# ## Shattering and the VC dimension
#
# There are infinitely many step functions, and infinitely many hyperplanes $f(x) = w \cdot x + b$,
# so (1.3) seems to be of no use. But on $n$ given points, most of them behave alike. What counts is
# the number of different *labellings* that the class can produce. If it produces all $2^n$, it
# **shatters** the points, and fitting them proves nothing. The **VC dimension** $h$ of a class,
# named for Vapnik and Chervonenkis, is the size of the largest set that it shatters. One such set
# is enough. It measures the class's *capacity*, its ability to fit whatever labels it is given.
#
# Whether a hyperplane can produce a labelling is a linear programme: do $w$ and $b$ exist with
# $y_i (w \cdot x_i + b) \ge 1$ for all $i$?


# %%
def separator(X, y):
    """Some (w, b) that gives the rows of X the labels y, or None if there is none."""
    signed_rows = y[:, None] * np.column_stack([X, np.ones(len(X))])
    no_cost = np.zeros(X.shape[1] + 1)
    return optimize.linprog(no_cost, -signed_rows, -np.ones(len(X)), bounds=(None, None)).x


def labellings(n):
    return np.array(list(product([-1, 1], repeat=n)))


# %% tags=["hide-input"]
# Draw every labelling of a triangle, and two of a square.
def draw_points(ax, X, y, **options):
    for label, color, marker in [(-1, style.BLUE, "o"), (1, style.ORANGE, "s")]:
        ax.plot(*X[y == label].T, marker, color=color, **options)
    ax.set_aspect("equal")


triangle = np.array([[-1, -0.8], [1, -0.8], [0, 0.9]])
square = 0.85 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
cases = [(triangle, labels) for labels in labellings(3)]
cases.insert(4, (square, np.array([1, 1, -1, -1])))
cases.append((square, np.array([1, -1, 1, -1])))
u, v = np.meshgrid(*2 * [np.linspace(-1.5, 1.5, 50)])
fig, axes = plt.subplots(2, 5, figsize=(style.WIDTH, 3.2))
for ax, (points, labels) in zip(axes.flat, cases, strict=True):
    draw_points(ax, points, labels, ms=8)
    ax.set(xticks=[], yticks=[], xlim=(-1.5, 1.5), ylim=(-1.5, 1.5))
    ax.spines[:].set(visible=True, color=style.GREY)
    line = separator(points, labels)
    if line is None:
        ax.text(0, 0, "no line", ha="center", va="center")
    else:
        values = line[0] * u + line[1] * v + line[2]
        ax.contourf(u, v, values, [-99, 0, 99], colors=[style.BLUE, style.ORANGE], alpha=0.18)
figure(
    fig,
    "1.2",
    "Lines shatter three points (the first four columns), but not these four (the last).",
    alt="Eight panels show a triangle's corners split by a line in every possible way. A square "
    "can be split top from bottom, but not when opposite corners share a label.",
)

# %% [markdown]
# The square's failure is no accident. Any $d + 2$ points in $d$ dimensions are affinely dependent:
# there are numbers $c_i$, not all zero, with $\sum_i c_i x_i = 0$ and $\sum_i c_i = 0$. Then
# $\sum_i c_i f(x_i) = 0$ for every hyperplane, so no hyperplane can give each $f(x_i)$ the sign of
# $c_i$. On the other hand, the origin and the $d$ unit vectors are shattered, since $b$ and the
# entries of $w$ set their $d + 1$ values one by one. So **hyperplanes have $h = d + 1$**. Step
# functions with $k$ cuts have $h = k + 1$, because alternating labels on $k + 2$ points need one
# cut more.
#
# Beyond $h$ points, something stronger happens than the loss of a labelling or two. By Sauer's
# lemma the number produced is at most $\sum_{j=0}^{h} \binom{n}{j}$, a polynomial in $n$ of degree
# $h$. We count them by brute force, for random points in the plane.

# %%
cloud = np.random.default_rng(2).normal(size=(8, 2))
growth = pd.DataFrame(index=pd.RangeIndex(2, len(cloud) + 1, name="n"))
growth["all labellings"] = [2**n for n in growth.index]
growth["Sauer's bound"] = [sum(comb(n, j) for j in range(3 + 1)) for n in growth.index]
growth["made by lines"] = [
    sum(separator(cloud[:n], labels) is not None for labels in labellings(n)) for n in growth.index
]
table(growth, "1.2", "Labellings of $n$ points in the plane, where $h = 3$.")
say(f"""Up to three points, lines produce everything. At {len(cloud)} points they produce
{growth.iloc[-1, 2] / growth.iloc[-1, 0]:.0%} of the labellings, and the share goes on falling. Once
most labellings are out of reach, a good fit is evidence.""")

# %% [markdown]
# ## Structural risk minimisation
#
# A polynomial of degree $h$ has a logarithm of about $h \ln n$, and this takes the place of $\ln N$
# in (1.3). The proof, which we omit, lets a second, imaginary sample stand in for the
# distribution. That doubles $n$ and changes some constants. The result is the bound of
# [Vapnik (1995)](cite:vapnik1995), here in the form in which it is usually quoted: for $n > h$, with
# probability at least $1 - \delta$, every function in the class obeys
#
# $$
# R(f) \le R_\text{emp}(f) + \sqrt{\frac{h \bigl(\ln(2n/h) + 1\bigr) + \ln(4/\delta)}{n}}. \tag{1.4}
# $$
#
# The right side is the *guaranteed risk*. Its first term falls as the class grows and its second
# rises. **Structural risk minimisation** takes a nested sequence of classes, minimises the
# empirical risk in each, and keeps the class with the best guarantee. It needs no held-out data.


# %%
def capacity_term(h, n):  # the root in (1.4)
    return np.sqrt((h * (np.log(2 * n / h) + 1) + np.log(4 / DELTA)) / n)


x, y = noisy_sample(1000, np.random.default_rng(3))
fits = {k: best_steps(x, y, k) for k in [*range(12), *range(12, 240, 8)]}
risks = pd.DataFrame(
    [(empirical_risk(f, x, y), risk(f)) for f in fits.values()],
    index=list(fits),
    columns=["empirical", "true"],
)
risks["guaranteed"] = risks["empirical"] + capacity_term(risks.index + 1, len(x))
chosen = risks.idxmin()

# %% tags=["hide-input"]
# Draw the three risks against the VC dimension.
fig, ax = plt.subplots()
ax.plot(risks.index + 1, risks["guaranteed"], "--", color=style.RED, label="guaranteed risk (1.4)")
ax.plot(risks.index + 1, risks["true"], color=style.BLACK, label="risk (1.1)")
ax.plot(risks.index + 1, risks["empirical"], ":", color=style.BLUE, label="empirical risk (1.2)")
ax.plot(chosen["guaranteed"] + 1, risks["guaranteed"].min(), "v", color=style.RED, ms=8)
ax.set(xscale="log", xlabel="VC dimension, $h = k + 1$", ylabel="share of errors", ylim=(0, None))
ax.xaxis.set_major_formatter("{x:g}")
ax.legend(loc="upper left")
figure(
    fig,
    "1.3",
    f"Step functions fitted to {len(x):,} examples. The triangle marks the best guarantee.",
    alt="Empirical risk falls towards zero as capacity grows. True risk falls and then rises slowly. "
    "The guaranteed risk lies far above both, with its minimum where the true risk is least.",
)
say(f"""Empirical risk alone would choose {chosen["empirical"]} cuts, at a risk of
{risks["true"][chosen["empirical"]]:.1%}. The guarantee chooses {chosen["guaranteed"]}, at a risk of
{risks["true"][chosen["guaranteed"]]:.1%}; the true rule has {len(TRUE_CUTS)}. Yet all that it
promises is a risk under {risks["guaranteed"].min():.0%}.""")

# %% [markdown]
# That is typical. The bound must hold for every distribution, so it is loose for any particular
# one, and in practice parameters are chosen by *cross-validation*: split the examples into a few
# parts, and test on each part in turn after training on the rest
# ([chapter 9](09-hill-climbing-pso.py)). What we keep from the bound is its shape: *training error
# plus a penalty for capacity*.
#
# It also poses a problem. The documents of [chapter 5](05-documents.py) have more features than
# there are training examples, so hyperplanes have $h > n$ and (1.4) says nothing. We need a way to
# limit capacity that does not count dimensions.
#
# ## The widest margin
#
# Take two classes that a line can separate. Infinitely many lines do so, and empirical risk cannot
# tell them apart. One thing that can is the **margin** $m$, the distance from the line to the
# nearest example. In the plane we can try every direction: project the points on it, and see what
# gap is left between the classes. The classes here are Gaussian, so again the risk is known.

# %%
CENTRES, SPREAD = np.array([[1.0, 1.0], [4.0, 3.0]]), 0.75
angles = np.linspace(0, 2 * np.pi, 3600, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(angles), np.sin(angles)])


def gaps(X, y):
    """Along each direction, where the negative class ends and where the positive one begins."""
    return (X[y < 0] @ DIRECTIONS.T).max(axis=0), (X[y > 0] @ DIRECTIONS.T).min(axis=0)


def separable_sample(rng, n=30):
    y = np.repeat([-1, 1], n // 2)
    while True:
        X = np.repeat(CENTRES, n // 2, axis=0) + SPREAD * rng.normal(size=(n, 2))
        if np.less(*gaps(X, y)).any():
            return X, y


def widest_line(X, y):
    low, high = gaps(X, y)
    best = (high - low).argmax()
    return DIRECTIONS[best], -(low[best] + high[best]) / 2


def random_line(X, y, rng):
    """A line drawn uniformly from those that make no training error."""
    low, high = gaps(X, y)
    room = np.maximum(high - low, 0)
    pick = rng.choice(len(room), p=room / room.sum())
    return DIRECTIONS[pick], -rng.uniform(low[pick], high[pick])


def line_risk(w, b):
    distances = np.array([-1, 1]) * (CENTRES @ w + b) / np.linalg.norm(w)
    return stats.norm.sf(distances / SPREAD).mean()


rng = np.random.default_rng(4)
samples = [separable_sample(rng) for _ in range(repeats)]
widest_risks = np.array([line_risk(*widest_line(*sample)) for sample in samples])
random_risks = np.array([line_risk(*random_line(*sample, rng)) for sample in samples])
X, y = samples[1]


# %% tags=["hide-input"]
# Draw some separating lines, and the risks over all the samples.
def draw_line(ax, w, b, **options):
    nearest = -b * w / (w @ w)
    ax.axline(nearest, nearest + np.array([-w[1], w[0]]), **options)


PLANE = {"xlim": (-1.5, 6.5), "ylim": (-1.2, 5.4), "xlabel": "feature 1", "ylabel": "feature 2"}
fig, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.3))
for _ in range(25):
    draw_line(left, *random_line(X, y, rng), color=style.GREY, lw=0.6)
draw_line(left, *widest_line(X, y), color=style.BLACK, lw=2.2)
draw_points(left, X, y)
left.set(title="One sample", **PLANE)
right.ecdf(100 * widest_risks, color=style.BLACK, label="widest margin")
right.ecdf(100 * random_risks, color=style.GREY, ls="--", label="any separating line")
right.set(title=f"{repeats} samples", xscale="log", xlabel="risk (%)")
right.set_ylabel("share of samples with less risk")
right.xaxis.set_major_formatter("{x:g}")
right.legend(loc="lower right")
figure(
    fig,
    "1.4",
    "Every line here has zero empirical risk. The black one has the widest margin.",
    alt="Left: a fan of grey lines between two clouds of points, with one black line in the "
    "middle. Right: the widest line's risk tends to be the smaller.",
)
say(f"""On average the widest line has a risk of {widest_risks.mean():.1%}, and a separating line
taken at random {random_risks.mean():.1%}. The widest is the better of the two in
{np.mean(widest_risks < random_risks):.0%} of the samples.""")

# %% [markdown]
# ### Why a margin limits capacity
#
# Suppose that $n$ points lie within a distance $D$ of the origin, and that hyperplanes through the
# origin shatter them *with margin* $m$: for each labelling some unit vector $w$ has
# $y_i \, w \cdot x_i \ge m$ for all $i$. Adding these $n$ inequalities gives
#
# $$
# n m \le w \cdot \sum_i y_i x_i \le \Bigl\| \sum_i y_i x_i \Bigr\|.
# $$
#
# Square this and average it over all labellings. The cross terms $y_i y_j \, x_i \cdot x_j$ cancel,
# which leaves $n^2 m^2 \le \sum_i \|x_i\|^2 \le n D^2$, or
#
# $$
# n \le D^2 / m^2. \tag{1.5}
# $$
#
# The dimension has vanished. However many features there are, few points can be shattered with a
# margin that is wide beside the spread of the data. Strictly, (1.5) cannot be put into (1.4),
# because we learn the margin only after seeing the data; there are bounds that allow for this, and
# the same ratio governs them. [Burges (1998)](cite:burges1998) weighs these arguments.
#
# ### The margin as an optimisation problem
#
# Trying every direction will not do beyond the plane. The vector $w$ is normal to the hyperplane,
# so a point on the correct side lies at the distance $y_i (w \cdot x_i + b) / \|w\|$ from it.
# Scaling $w$ and $b$ together moves nothing, and we spend that freedom on making the numerator 1
# for the nearest point. The margin is then $m = 1 / \|w\|$, and the widest margin belongs to the
# shortest $w$:
#
# $$
# \min_{w,\,b} \; \tfrac12 \|w\|^2
# \quad \text{subject to} \quad y_i (w \cdot x_i + b) \ge 1 \text{ for all } i. \tag{1.6}
# $$
#
# This is the **hard-margin SVM**, and (1.6) is its *primal* problem. It is a quadratic programme: a
# convex quadratic under linear constraints. It has no local minima to get caught in, and any
# general-purpose solver can do a small one.

# %%
EXACT = {"method": "SLSQP", "options": {"ftol": 1e-12, "maxiter": 1000}}


def solve_primal(X, y, required=1.0):  # (1.6), in the variables (w, b)
    signed_rows = y[:, None] * np.column_stack([X, np.ones(len(X))])
    result = optimize.minimize(
        lambda wb: wb[:-1] @ wb[:-1] / 2,
        np.zeros(X.shape[1] + 1),
        jac=lambda wb: np.append(wb[:-1], 0),
        constraints=optimize.LinearConstraint(signed_rows, lb=required),
        **EXACT,
    )
    return result.x[:-1], result.x[-1]


w, b = solve_primal(X, y)
margin = 1 / np.linalg.norm(w)
low, high = gaps(X, y)
searched_margin = (high - low).max() / 2
say(f"""The margin is {margin:.4f}. The search over {len(DIRECTIONS):,} directions found
{searched_margin:.4f}.""")

# %% [markdown]
# ## Lagrange duality
#
# Problem (1.6) has a second form, which shows which examples matter and leads to kernels. Replace
# each constraint by a penalty: example $i$ charges $\alpha_i \ge 0$ for each unit by which its
# constraint is violated, and pays as much for each unit to spare. The $\alpha_i$ are called
# *Lagrange multipliers*, and the total cost is the **Lagrangian**
#
# $$
# L(w, b, \alpha) = \tfrac12 \|w\|^2 + \sum_i \alpha_i \bigl(1 - y_i (w \cdot x_i + b)\bigr). \tag{1.7}
# $$
#
# At a feasible $(w, b)$ no term of the sum is positive, so $L \le \frac12 \|w\|^2$. The least value
# of $L$ over *all* $w$ and $b$, which we call $W(\alpha)$, is no larger. Every choice of
# multipliers therefore gives a lower bound on the primal optimum. This is *weak duality*.
#
# To find $W$, set the derivatives of $L$ in $w$ and in $b$ to zero:
#
# $$
# w = \sum_i \alpha_i y_i x_i, \qquad \sum_i \alpha_i y_i = 0. \tag{1.8}
# $$
#
# The second equation is a condition on $\alpha$. Where it fails, $L$ has a slope in $b$ and its
# least value is $-\infty$. Putting both into (1.7) removes $w$ and $b$, and asking for the best
# lower bound gives the **dual** problem:
#
# $$
# \begin{aligned}
# \max_\alpha \quad & W(\alpha) = \sum_i \alpha_i
#   - \tfrac12 \sum_{i,j} \alpha_i \alpha_j y_i y_j \, x_i \cdot x_j \\
# \text{subject to} \quad & \alpha_i \ge 0, \quad \sum_i \alpha_i y_i = 0.
# \end{aligned} \tag{1.9}
# $$
#
# For a feasible convex problem with linear constraints, the best bound is exact: the two optima are
# equal. This is *strong duality*. We solve (1.9) with no knowledge of the primal solution, and
# compare.


# %%
def solve_dual(X, y):  # (1.9), as the minimum of -W
    Q = np.outer(y, y) * (X @ X.T)
    result = optimize.minimize(
        lambda alpha: alpha @ Q @ alpha / 2 - alpha.sum(),
        np.zeros(len(y)),
        jac=lambda alpha: Q @ alpha - 1,
        bounds=optimize.Bounds(0, np.inf),
        constraints=optimize.LinearConstraint(y, 0, 0),
        **EXACT,
    )
    return result.x, -result.fun


alpha, dual_optimum = solve_dual(X, y)
primal_optimum = w @ w / 2
say(f"""The primal minimum, over {X.shape[1] + 1} variables, is {primal_optimum:.8f}. The dual
maximum, over {len(y)}, is {dual_optimum:.8f}. Since no feasible $w$ can go below any value of $W$,
each solution proves the other optimal.""")

# %% tags=["hide-input"]
# Draw a slice through each problem.
turn = np.degrees(angles - np.arctan2(w[1], w[0]))
separates = high > low
stretch = np.linspace(0, 2, 101)
bounds = stretch * alpha.sum() - stretch**2 * np.sum(((alpha * y) @ X) ** 2) / 2
fig, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 2.8), sharey=True)
left.plot(turn[separates], 2 / (high - low)[separates] ** 2, color=style.RED)
left.set(title=r"primal: $\frac{1}{2} \|w\|^2$ at its best for each direction", xlim=(-30, 30))
left.set(xlabel="turn from the best direction (degrees)", ylabel="objective")
right.plot(stretch, bounds, color=style.GREEN)
right.set(title=r"dual: $W(t \alpha)$", xlabel="multiple $t$ of the best multipliers")
for ax in (left, right):
    ax.axhline(primal_optimum, color=style.BLACK, lw=1, ls="--")
    ax.set_ylim(0, 2.5 * primal_optimum)
figure(
    fig,
    "1.5",
    "Every primal value lies above every dual value (weak duality), and the two meet at the dashed "
    "line (strong duality).",
    alt="Left: a valley whose lowest point touches a dashed line from above. Right: an arch whose "
    "top touches the same line from below.",
)

# %% [markdown]
# The primal curve has corners, where the nearest example changes. The dual is a smooth quadratic
# under very simple constraints, which is one reason why solvers prefer it.
#
# ### The KKT conditions
#
# At the two optima, the chain $W(\alpha) \le L(w, b, \alpha) \le \frac12 \|w\|^2$ has equal ends,
# so both steps are equalities. The first says that $(w, b)$ minimises $L$, which is (1.8). The
# second says that the sum in (1.7) is zero, and as none of its terms is positive, each is zero:
#
# $$
# \alpha_i \bigl(y_i f(x_i) - 1\bigr) = 0 \quad \text{for all } i. \tag{1.10}
# $$
#
# This is *complementary slackness*. Together with (1.8) and the constraints of both problems, it
# makes up the **Karush–Kuhn–Tucker (KKT) conditions**. The argument also runs backwards: whatever
# meets them closes the chain, and is optimal. So they are a test that needs no second solver, and
# every kernel solver in this book stops by it. We apply it to our solution, and to a near
# miss: the same line turned by one degree.


# %%
def kkt_violations(w, b, alpha):
    spare = y * (X @ w + b) - 1
    return {
        "constraints of (1.6)": max(0, -spare.min()),
        "signs of the multipliers": max(0, -alpha.min()),
        "(1.8), for w": np.abs(w - (alpha * y) @ X).max(),
        "(1.8), for b": abs(alpha @ y),
        "complementary slackness (1.10)": np.abs(alpha * spare).max(),
    }


cos, sin = np.cos(np.radians(1)), np.sin(np.radians(1))
turned = np.array([[cos, -sin], [sin, cos]]) @ w
violations = pd.DataFrame(
    {"solution": kkt_violations(w, b, alpha), "turned": kkt_violations(turned, b, alpha)}
)
table(violations, "1.3", "The largest violation of each KKT condition.", formats="{:.0e}")
say(f"""The solution meets every condition to within {violations["solution"].max():.0e}. The turned
line, which the eye could hardly tell from it, fails {(violations["turned"] > 1e-4).sum()} of
them.""")

# %% [markdown]
# ## Support vectors
#
# Read (1.10) again. An example that lies beyond the margin, with $y_i f(x_i) > 1$, must have
# $\alpha_i = 0$, and so drops out of the sum for $w$. Only examples exactly on the margin can have
# a positive multiplier. Those that do are the **support vectors**. Any one of them gives the
# intercept, as $b = y_i - w \cdot x_i$.
#
# The product $y_i \alpha_i$ occurs so often that we name it $\beta_i$, the *signed dual variable*.
# The classifier is then
#
# $$
# f(x) = \sum_i \beta_i \, x_i \cdot x + b. \tag{1.11}
# $$
#
# The package's `SVC` stores the $\beta_i$ of the support vectors as `dual_coef_`. An infinite `C`,
# a parameter that [chapter 2](02-kernels.py) explains, asks it for the hard margin.

# %%
hard_margin = {"kernel": "linear", "C": np.inf, "tol": 1e-6}
model = SVC(**hard_margin).fit(X, y)
support = model.support_
vectors = pd.DataFrame(
    {
        "$y_i$": y[support],
        "$y_i f(x_i)$": y[support] * model.decision_function(X[support]),
        r"$y_i \alpha_i$ from (1.9)": (y * alpha)[support],
        "`dual_coef_`": model.dual_coef_[0],
    },
    index=pd.Index(support, name="row"),
)
largest_other = np.delete(alpha, support).max()
table(vectors, "1.4", "The support vectors, by two solvers.", formats="{:.5f}", markdown=True)
say(f"""The solvers agree, and each of these rows lies on the margin. The largest multiplier among
the other {len(y) - len(support)} rows is {largest_other:.0e}.""")

# %% tags=["hide-input"]
# Draw the margin, with each multiplier as a force.
fig, ax = plt.subplots(figsize=(style.WIDTH, 4.2))
draw_line(ax, w, b, color=style.BLACK)
for side in (-1, 1):
    draw_line(ax, w, b + side, color=style.BLACK, lw=1, ls="--")
draw_points(ax, X, y, ms=6)
ax.plot(*X[support].T, "o", ms=13, mfc="none", color=style.BLACK)
forces = -np.outer((alpha * y)[support], w * margin) * 1.8 * margin / alpha.max()
ax.quiver(
    *X[support].T, *forces.T, color=style.RED, scale_units="xy", scale=1, width=0.007, zorder=3
)
ax.set(**PLANE)
figure(
    fig,
    "1.6",
    r"""The hyperplane $f = 0$, its margins $f = \pm 1$ (dashed) and its support vectors (ringed).
    Each arrow's length is proportional to $\alpha_i$.""",
    alt="A line with an empty band on either side between two clouds of points. A few ringed "
    "points touch the band's edges, and arrows from them push towards the line.",
)

# %% [markdown]
# Think of the band as a stiff plank, on which each support vector pushes with the force $\alpha_i$.
# The second equation of (1.8) says that the forces cancel, and the first implies that their torques
# do. The other points do not touch the plank, and could be taken away.
#
# That gives a second argument for the SVM, with no VC theory in it. Leave out one example, train on
# the rest and test on the one. If it was not a support vector, the solution does not change and
# classifies it correctly. So
#
# $$
# \text{leave-one-out errors} \le \text{number of support vectors}. \tag{1.12}
# $$
#
# The leave-one-out error rate is an unbiased estimate of the risk after training on $n - 1$
# examples. A machine that needs few of its examples can therefore be expected to generalise.

# %%
moved, errors = [], 0
for i in range(len(y)):
    without = SVC(**hard_margin).fit(np.delete(X, i, axis=0), np.delete(y, i))
    errors += without.predict(X[[i]])[0] != y[i]
    if not np.allclose(without.coef_, model.coef_, atol=1e-4):
        moved.append(i)
say(f"""The hyperplane moves for {len(moved)} of the rows, and {np.isin(moved, support).sum()} of those are
support vectors. Leaving one out gives an error in {errors} of the {len(y)} trials, where
(1.12) allows {len(support)}.""")

# %% [markdown]
# ## What to take away
#
# - A low training error is evidence only if the class could not have fitted just anything.
# - The margin controls capacity without reference to the number of features.
# - The widest margin is a convex problem, and the KKT conditions certify its solution.
# - In the dual (1.9) and in the classifier (1.11), **the data appears only in inner products**.
#
# So far the classes must be separable, and by a hyperplane. [Chapter 2](02-kernels.py) lifts both
# limits, the second by way of that last observation.
#
# ## In the theses
#
# | Here | [Kinto (2011)](cite:kinto2011) | [Souza (2011)](cite:souza2011) |
# |:--|:--|:--|
# | risk and empirical risk | Eqs. 2.4 and 2.5 | section 2.2.1 |
# | shattering and the VC dimension | section 2.1 | section 2.2.2 |
# | structural risk minimisation | Eq. 2.3 | section 2.2.3 |
# | the widest margin | Eqs. 2.6 to 2.10 | section 2.3.1 |
# | duality | appendix A | Eqs. 2.32 to 2.38 |
#
# Both review this theory and make no claim of their own about it. Both measure the margin across
# the whole band, as $2 / \|w\|$, which is twice our $m$. The
# [deviations page](../book/deviations/theory.md) lists where our formulas differ from theirs.
#
# ## Further reading
#
# [Burges (1998)](cite:burges1998) is a tutorial that takes the same road, from the VC dimension to
# the SVM. The theory is that of [Vapnik (1995)](cite:vapnik1995).
# [Cristianini and Shawe-Taylor (2000)](cite:cristianini2000) is a textbook on SVMs and other kernel
# methods.
#
# ## Exercises
#
# ### Exercise 1.1
#
# Solve the dual (1.9) by hand for two examples, $x_+$ with label $+1$ and $x_-$ with label $-1$.
# What are $\alpha$, $w$ and the margin?

# %% [markdown] tags=["solution"]
# The constraint makes both multipliers equal, to $\alpha$ say. With $\Delta = x_+ - x_-$ the
# objective is $2\alpha - \frac12 \alpha^2 \|\Delta\|^2$, which is largest at
# $\alpha = 2 / \|\Delta\|^2$. Then $w = \alpha \Delta$ and $m = \|\Delta\| / 2$: the hyperplane is
# the perpendicular bisector. A problem in two variables has a closed form, and
# [chapter 3](03-smo.py) builds a whole solver on that.

# %% tags=["solution"]
pair = np.array([[1.0, 1.0], [4.0, 5.0]])
by_hand = 2 / np.sum((pair[1] - pair[0]) ** 2)
by_solver = SVC(**hard_margin).fit(pair, [-1, 1]).dual_coef_[0, 1]
say(f"For (1, 1) and (4, 5) the formula gives {by_hand:.4f}, and `SVC` {by_solver:.4f}.")

# %% [markdown]
# ### Exercise 1.2
#
# A multiplier measures sensitivity. Raise the right side of one constraint in (1.6) from 1 to $1 + t$.
# Predict from (1.7) how fast the optimum grows with $t$, and measure it.

# %% [markdown] tags=["solution"]
# The Lagrangian gains the term $\alpha_i t$. It is stationary in the variables that are free to
# move, so their adjustment has no first-order effect, and the optimum grows at the rate $\alpha_i$.

# %% tags=["solution"]
t = 1e-5
rates = pd.DataFrame(index=pd.Index([*support, np.argmax(y * (X @ w + b))], name="row"))
for i in rates.index:
    stricter, _ = solve_primal(X, y, required=1 + t * (np.arange(len(y)) == i))
    rates.loc[i, "measured rate"] = abs(stricter @ stricter / 2 - primal_optimum) / t
    rates.loc[i, "multiplier"] = alpha[i]
table(rates, formats="{:.3f}")
say("The last row lies far from the margin, and asking a little more of it costs nothing.")

# %% [markdown]
# ### Exercise 1.3
#
# Show that at the optimum $\sum_i \alpha_i = \|w\|^2$. Then normalise the multipliers of each class
# to sum to 1, and use them to average its examples. How far apart are the two averages, and what
# are they?

# %% [markdown] tags=["solution"]
# Sum (1.10) over $i$ and use (1.8):
# $\sum_i \alpha_i = w \cdot \sum_i \beta_i x_i + b \sum_i \beta_i = \|w\|^2$. Each class holds half
# of this sum, so the averages differ by $2w / \|w\|^2$, a vector of length $2m$. Each average lies
# in the convex hull of its class, and the empty band keeps the hulls at least $2m$ apart. So these
# are the nearest points of the two hulls, and the SVM bisects the segment between them.

# %% tags=["solution"]
ends = [np.average(X[y == label], axis=0, weights=alpha[y == label]) for label in (-1, 1)]
distance = np.linalg.norm(ends[1] - ends[0])
say(f"""The multipliers sum to {alpha.sum():.5f}, and $w \\cdot w$ is {w @ w:.5f}. The averages are
{distance:.5f} apart, and twice the margin is {2 * margin:.5f}.""")

# %% [markdown]
# ### Exercise 1.4
#
# For hyperplanes and step functions, the VC dimension is about the number of parameters. Show that
# this is no law: $f(x) = \sin(\omega x)$ has one parameter, and shatters the points $x_i = 2^{-i}$,
# $i = 1, \dots, n$, for any $n$. Hint: write $\omega / \pi$ in binary.

# %% [markdown] tags=["solution"]
# The sine of $\pi z$ is negative when the whole part of $z$ is odd. For $z = 2^{-i} \omega / \pi$
# that is decided by binary digit $i$ of $\omega / \pi$. So set digit $i$ wherever $y_i = -1$, and
# set digit 0 too, so that no $z$ is a whole number. One real number can store any list of labels.

# %% tags=["solution"]
powers = 2.0 ** np.arange(1, 13)
wanted = labellings(len(powers))
omega = np.pi * (1 + (wanted < 0) @ powers)
produced = (np.sign(np.sin(np.outer(omega, 1 / powers))) == wanted).all(axis=1)
say(f"It produces {produced.sum():,} of the {len(wanted):,} labellings of {len(powers)} points.")

# %% [markdown]
# ### Exercise 1.5
#
# Measure the second feature in units 20 times smaller, so that its values are 20 times larger. The
# same lines separate the data as before. Does the SVM choose the same one?

# %% [markdown] tags=["solution"]
# No. The margin is a Euclidean distance, and a change of units changes which line is farthest from
# the data. The machine now leans on the stretched feature as much as the training set lets it.

# %% tags=["solution"]
units = np.array([1, 20])
stretched = [SVC(**hard_margin).fit(rows * units, labels) for rows, labels in samples]
stretched_risk = np.mean([line_risk(fit.coef_[0] * units, fit.intercept_[0]) for fit in stretched])
say(f"""Over the samples of Figure 1.4, the mean risk goes from {widest_risks.mean():.1%} to
{stretched_risk:.1%}. Put features on comparable scales before you train an SVM.""")

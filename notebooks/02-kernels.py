# %% [markdown]
# # 2. Soft margins and kernels
#
# The machine of [chapter 1](01-margin.py) needs two classes, with no overlap, that a hyperplane can
# separate. Real data is seldom like that. This chapter removes the limits one by one: overlap, by
# penalising violations; flatness, by changing the inner product; the count of two, by
# combining machines; and the need for classes at all, by turning the margin into a tube round a
# regression curve. Each step changes the dual so little that a single problem covers them all.
#
# **You will learn**
#
# - what $C$ does, in the primal and in the dual;
# - what the kernel trick is, which functions are kernels, and how to read a kernel's width;
# - four ways to classify more than two classes, and what each costs;
# - how support vector regression works, and what $\varepsilon$ buys;
# - how $\nu$ can replace $C$ or $\varepsilon$;
# - the one dual problem that every kernel solver in this book minimises.

# %% tags=["parameters"]
quick = False  # True cuts the experiments short

# %% tags=["hide-input"]
# Imports and the style of the figures
from functools import partial
from itertools import combinations, product
from math import factorial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesis_svm import SVC, SVR, NuSVC
from thesis_svm.datasets import load_wine_quality
from thesis_svm.publish import style
from thesis_svm.publish.chapter import figure, say, sliders, table
from thesis_svm.publish.machines import duals
from thesis_svm.solvers import DualProblem, kkt_gap

style.use_style()
TOL = 1e-7  # far tighter than the default, since we compare solutions digit by digit


def draw_points(ax, X, y, size=4):
    for label, color, marker in [(-1, style.BLUE, "o"), (1, style.ORANGE, "s")]:
        ax.plot(*X[y == label].T, marker, color=color, ms=size, mec="white", mew=0.3)


def draw_machine(ax, model, X, y, title, size=4, rings=True):
    low, high = X.min(axis=0) - 0.4, X.max(axis=0) + 0.4
    u, v = np.meshgrid(*np.linspace(low, high, 60 if quick else 200).T)
    f = model.decision_function(np.column_stack([u.ravel(), v.ravel()])).reshape(u.shape)
    extent = (u.min(), u.max(), v.min(), v.max())
    ax.imshow(np.tanh(f), style.DIVERGING, vmin=-3.5, vmax=3.5, extent=extent, origin="lower")
    lines = {"linewidths": [0.6, 1.5, 0.6], "linestyles": ["--", "-", "--"]}
    ax.contour(u, v, f, [-1, 0, 1], colors=style.BLACK, **lines)
    draw_points(ax, X, y, size)
    if rings:
        ax.plot(*X[model.support_].T, "o", ms=size + 4, mfc="none", mew=0.6, color=style.BLACK)
    ax.set(title=title, xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(False)


# %% [markdown]
# ## The soft margin
#
# The hard margin obeys every example, however strange. Here are two well-separated classes, to
# which we add one stray point.

# %%
rng = np.random.default_rng(0)


def two_clouds(n, spread):
    y = np.repeat([-1, 1], n // 2)
    return np.outer(y, [1.2, 0.6]) + spread * rng.normal(size=(n, 2)), y


clean_X, clean_y = two_clouds(40, spread=0.5)
stray_X, stray_y = np.vstack([clean_X, [-0.9, 0.7]]), np.append(clean_y, 1)
clean = SVC(kernel="linear", C=np.inf).fit(clean_X, clean_y)
hard = SVC(kernel="linear", C=np.inf).fit(stray_X, stray_y)
soft = SVC(kernel="linear", C=1).fit(stray_X, stray_y)
margins = [1 / np.linalg.norm(model.coef_) for model in (clean, hard, soft)]

# %% tags=["hide-input"]
# Draw the three machines.
fig, axes = plt.subplots(1, 3, figsize=(style.WIDTH, 2.05))
draw_machine(axes[0], clean, clean_X, clean_y, "hard margin")
draw_machine(axes[1], hard, stray_X, stray_y, "hard margin, one stray point")
draw_machine(axes[2], soft, stray_X, stray_y, "soft margin, C = 1")
figure(
    fig,
    "2.1",
    r"""One point takes over the hard margin. In all such figures the solid line is $f = 0$, the
    dashed lines are $f = \pm 1$, and rings mark support vectors.""",
    alt="Three panels. A wide band separates two clouds. One stray point twists it into a narrow "
    "band. A soft margin lets that point into the band, which is wide again.",
)
say(f"""The stray point turns the boundary and cuts the margin from {margins[0]:.2f} to
{margins[1]:.2f}. Had it landed among the other class, there would be no solution at all. The third
machine lets that point into the band, and has a margin of {margins[2]:.2f}.""")

# %% [markdown]
# The cure, from [Cortes and Vapnik (1995)](cite:cortes1995), lets each example fall short of the
# margin by a **slack** $\xi_i$, at a penalty of $C$ a unit:
#
# $$
# \begin{aligned}
# \min_{w,\,b,\,\xi} \quad & \tfrac12 \|w\|^2 + C \sum_i \xi_i \\
# \text{subject to} \quad & y_i (w \cdot x_i + b) \ge 1 - \xi_i, \quad \xi_i \ge 0.
# \end{aligned} \tag{2.1}
# $$
#
# No optimum buys more slack than it needs, so we can eliminate it, and the constraints with it:
#
# $$
# \min_{w,\,b} \; \tfrac12 \|w\|^2 + C \sum_i \max\bigl(0,\, 1 - y_i f(x_i)\bigr). \tag{2.2}
# $$
#
# The summand is the **hinge loss**. It is at least 1 on every misclassified example, so its sum
# bounds the number of training errors, and unlike that number it is convex. This is the shape that
# chapter 1 asked for, a penalty for capacity plus the training error. The first term is the
# *regulariser*, and $C$ is the **regularisation parameter**: the larger, the less regularisation.
#
# ### The soft-margin dual
#
# The Lagrangian is (1.7) with the extra terms $\sum_i (C - \alpha_i - \mu_i)\, \xi_i$, where
# $\mu_i \ge 0$ is the multiplier of $\xi_i \ge 0$. It is bounded below only if
# $\alpha_i + \mu_i = C$, and then the extra terms vanish. All that remains of the slack is a
# ceiling on the multipliers:
#
# $$
# \begin{aligned}
# \max_\alpha \quad & \sum_i \alpha_i
#   - \tfrac12 \sum_{i,j} \alpha_i \alpha_j y_i y_j \, x_i \cdot x_j \\
# \text{subject to} \quad & 0 \le \alpha_i \le C, \quad \sum_i \alpha_i y_i = 0.
# \end{aligned} \tag{2.3}
# $$
#
# A multiplier was the force with which an example pushes on the boundary. Now no example may push
# harder than $C$. Complementary slackness has two parts, $\alpha_i (y_i f(x_i) - 1 + \xi_i) = 0$
# and $(C - \alpha_i)\, \xi_i = 0$, which sort the examples into three kinds:
#
# $$
# \begin{aligned}
# \alpha_i = 0 \quad &\Rightarrow \quad y_i f(x_i) \ge 1, \\
# 0 < \alpha_i < C \quad &\Rightarrow \quad y_i f(x_i) = 1, \\
# \alpha_i = C \quad &\Rightarrow \quad y_i f(x_i) \le 1.
# \end{aligned} \tag{2.4}
# $$
#
# The second kind are the *free* support vectors, which lie on the margin and so fix $b$. The third
# are the *bounded* ones. On overlapping classes, we check that (2.2) and (2.3) meet, and count each
# kind.

# %%
X, y = two_clouds(120, spread=1.1)
rows = {}
for C in (0.01, 0.1, 1, 100):
    model = SVC(kernel="linear", C=C, tol=TOL).fit(X, y)
    alpha, w = y * duals(model), model.coef_[0]
    slack = np.maximum(0, 1 - y * model.decision_function(X))
    rows[C] = {
        "primal (2.2)": w @ w / 2 + C * slack.sum(),
        "dual (2.3)": alpha.sum() - w @ w / 2,
        "margin": 1 / np.linalg.norm(w),
        "total slack": slack.sum(),
        "free": np.sum((alpha > 0) & (alpha < C)),
        "bounded": np.sum(alpha == C),
    }
path = pd.DataFrame.from_dict(rows, orient="index").rename_axis("C")
duality_gap = np.abs(path["dual (2.3)"] / path["primal (2.2)"] - 1).max()
table(path, "2.1", f"The soft margin on {len(y)} examples from overlapping classes.")
say(f"""Primal and dual agree to a relative {duality_gap:.0e}. A small $C$ buys a wide margin with
much slack, and rests it on {path["bounded"].iloc[0]} bounded support vectors. A large one narrows
the margin until the slack can shrink no further.""")

# %% [markdown]
# ### Squared slack
#
# The *2-norm* machine charges $C \sum_i \xi_i^2$ instead. Negative slack is then never useful, so the
# $\mu_i$ are not needed, and the derivative in $\xi_i$ gives $\alpha_i = 2C \xi_i$: the worse an
# example, the harder it pushes, with no ceiling. The dual is the *hard*-margin one (1.9), with a
# larger diagonal in the matrix of inner products:
#
# $$
# x_i \cdot x_j \;\to\; x_i \cdot x_j + \frac{[i = j]}{2C}. \tag{2.5}
# $$
#
# It needs no new solver, as `SVC` accepts such a matrix in place of the data.

# %%
two_norm = SVC(kernel="precomputed", C=np.inf).fit(X @ X.T + np.eye(len(y)) / 2, y)  # (2.5), C = 1
say(f"""At $C = 1$ the worst example now pushes with {np.abs(two_norm.dual_coef_).max():.1f}, and there are
{len(two_norm.support_)} support vectors in place of {path.loc[1, ["free", "bounded"]].sum():.0f}. Our
kernel machines use the plain hinge. [Chapter 13](13-primal.py#a-loss-and-a-penalty) compares the losses.""")

# %% [markdown]
# ## The kernel trick
#
# No choice of $C$ will make a line separate a ring from its centre. But give each point
# $x = (u, v)$ new features, the products of its old ones,
#
# $$
# \phi(x) = \bigl(u^2,\; \sqrt2\, u v,\; v^2\bigr), \qquad
# \phi(x) \cdot \phi(x') = (x \cdot x')^2, \tag{2.6}
# $$
#
# and a circle round the origin of the old space is a plane in the new one. By the second half of
# (2.6), the inner product of the new features can be had *without computing them*.
#
# The dual (2.3) and the classifier (1.11) use the data only through inner products. So we may
# replace each $x \cdot x'$ by a **kernel** $k(x, x') = \phi(x) \cdot \phi(x')$, as
# [Boser, Guyon and Vapnik (1992)](cite:boser1992) did. This is the **kernel trick**. Training then needs
# only the matrix $K_{ij} = k(x_i, x_j)$, and with $\beta_i = y_i \alpha_i$ as before,
#
# $$
# f(x) = \sum_i \beta_i\, k(x_i, x) + b, \qquad \|w\|^2 = \beta^\top K \beta. \tag{2.7}
# $$
#
# The vector $w = \sum_i \beta_i \phi(x_i)$ lives in the *feature space*, and is never formed.

# %%
ring_X, inner = make_circles(120, noise=0.09, factor=0.45, random_state=0)
ring_y = 2 * inner - 1


def phi(X):  # (2.6)
    return np.column_stack([X[:, 0] ** 2, np.sqrt(2) * X[:, 0] * X[:, 1], X[:, 1] ** 2])


flat = SVC(kernel="linear", C=10).fit(ring_X, ring_y)
explicit = SVC(kernel="linear", C=10, tol=TOL).fit(phi(ring_X), ring_y)
implicit = SVC(kernel="poly", degree=2, gamma=1, C=10, tol=TOL).fit(ring_X, ring_y)
difference = np.abs(explicit.decision_function(phi(ring_X)) - implicit.decision_function(ring_X))

# %% tags=["hide-input"]
# Draw the ring in both spaces.
fig, axes = plt.subplots(1, 3, figsize=(style.WIDTH, 3))
draw_points(axes[0], ring_X, ring_y)
axes[0].set(title="the data", xlabel="$u$", ylabel="$v$", aspect="equal")
draw_points(axes[1], phi(ring_X)[:, [0, 2]], ring_y)
crossings = -explicit.intercept_[0] / explicit.coef_[0]
axes[1].plot([crossings[0], 0], [0, crossings[2]], color=style.BLACK, lw=1.5)
axes[1].set(title="two of the new features", xlabel="$u^2$", ylabel="$v^2$", aspect="equal")
draw_machine(axes[2], implicit, ring_X, ring_y, r"kernel $(x \cdot x')^2$")
figure(
    fig,
    "2.2",
    "A plane in feature space is a curve in the input space. The middle panel shows the slice "
    "$u v = 0$ of the plane, with the points projected on it.",
    alt="A ring of points surrounds a cluster. After squaring the coordinates a straight line "
    "separates them. Back in the original plane that line is nearly a circle.",
)
say(f"""A linear SVM gets {flat.score(ring_X, ring_y):.0%} of these points right, and the kernel
machine {implicit.score(ring_X, ring_y):.0%}. Its decision values are those of a linear machine on
the explicit features, to within {difference.max():.0e}.""")

# %% [markdown]
# With three features the saving is nil. But 100 inputs have over 90 million products of degree
# five, and $(x \cdot x')^5$ still costs one inner product and one power. By (1.5) it is the margin,
# not that number, which limits the capacity. Four kernels are built in:
#
# | `kernel` | $k(x, x')$ | features |
# |:--|:--|:--|
# | `"linear"` | $x \cdot x'$ | the inputs |
# | `"poly"` | $(\gamma\, x \cdot x' + c_0)^p$ | products of up to $p$ inputs; of exactly $p$ if $c_0 = 0$ |
# | `"rbf"` | $\exp(-\gamma \lVert x - x' \rVert^2)$ | infinitely many (Exercise 2.2) |
# | `"sigmoid"` | $\tanh(\gamma\, x \cdot x' + c_0)$ | in general none, as we shall see |
#
# The parameters $\gamma$, $c_0$ and $p$ are called `gamma`, `coef0` and `degree`. RBF stands for
# radial basis function.
#
# ### Mercer's condition
#
# Which functions are inner products of some features? If $k$ is one, it is symmetric, and for any
# points and any numbers $c_i$
#
# $$
# \sum_{i,j} c_i c_j\, k(x_i, x_j) = \Bigl\| \sum_i c_i \phi(x_i) \Bigr\|^2 \ge 0. \tag{2.8}
# $$
#
# So every matrix $K$ that it makes is positive semi-definite. The converse holds too. On a finite
# set it is linear algebra: write $K = V \Lambda V^\top$, and the rows of $V \Lambda^{1/2}$ are
# feature vectors. Mercer's theorem extends this to a continuous kernel on a closed, bounded region,
# with integrals for the sums and eigenfunctions for the eigenvectors.
#
# The condition lets us build kernels from kernels: sums, positive multiples, products and limits
# all keep it, and so does a factor $g(x)\, g(x')$ for any function $g$. That takes us from the
# linear kernel to the polynomial with $c_0 \ge 0$, and by the exponential series to the RBF. To
# *refute* a candidate, one negative eigenvalue is enough.

# %%
points = np.random.default_rng(1).normal(size=(100, 2))
candidates = {
    "linear": pairwise_kernels(points, metric="linear"),
    "polynomial, degree 3": pairwise_kernels(points, metric="poly", degree=3, gamma=1, coef0=1),
    "RBF": pairwise_kernels(points, metric="rbf", gamma=2),
    "sigmoid": pairwise_kernels(points, metric="sigmoid", gamma=1, coef0=0),
}
spectra = pd.DataFrame({name: np.linalg.eigvalsh(K) for name, K in candidates.items()})
rounding = 1e-12 * spectra.max()
signs = pd.DataFrame(
    {"positive": spectra.gt(rounding).sum(), "negative": spectra.lt(-rounding).sum()}
)
table(signs, "2.2", f"Non-zero eigenvalues of $K$, for {len(points)} random points in the plane.")
say(f"""The positive eigenvalues count the features: {signs["positive"].iloc[0]} coordinates,
{signs["positive"].iloc[1]} monomials of degree up to three, and for the RBF kernel
{signs["positive"].iloc[2]}, as many as there are points. The sigmoid has
{signs["negative"].iloc[3]} negative ones, so it is no inner product. Its dual is not concave, and a
point that meets the KKT conditions need not be the optimum.""")

# %% [markdown]
# ## The width of the RBF kernel
#
# The RBF kernel is the usual first choice, and the one that both theses use. It makes (2.7) a sum
# of bumps, one on each support vector. Its matrix has full rank for any distinct points, so it
# shatters them all: its VC dimension is infinite, and everything depends on $C$ and on the width of
# the bumps.

# %%
moon_X, moon_y = make_moons(150, noise=0.3, random_state=2)
new_X, new_y = make_moons(5000, noise=0.3, random_state=3)
moon_y, new_y = 2 * moon_y - 1, 2 * new_y - 1
machines = {
    (C, gamma): SVC(C=C, gamma=gamma).fit(moon_X, moon_y)
    for C in (1, 1000)
    for gamma in (0.03, 1, 100)
}
errors = {key: 1 - model.score(new_X, new_y) for key, model in machines.items()}


# %% tags=["hide-input"]
# Draw the six machines.
def scores(model):
    return f"errors: {1 - model.score(moon_X, moon_y):.0%} training, {1 - model.score(new_X, new_y):.0%} new"


fig, axes = plt.subplots(2, 3, figsize=(style.WIDTH, 5.1))
for ax, ((C, gamma), model) in zip(axes.flat, machines.items(), strict=True):
    title = f"$C$ = {C}, $\\gamma$ = {gamma}\n{scores(model)}"
    draw_machine(ax, model, moon_X, moon_y, title, size=3, rings=False)
figure(
    fig,
    "2.3",
    r"The RBF machine on two noisy half-moons. Rows differ in $C$, and columns in $\gamma$.",
    alt="Six decision boundaries. Small gamma gives a nearly straight line, medium gamma a curve "
    "between the moons, and large gamma a ragged outline round one class. Large C bends each more.",
)
say(f"""A wide kernel (top left) is nearly linear, and underfits. A narrow one (bottom right) wraps
the boundary round single examples and errs on {errors[1000, 100]:.0%} of new points, against
{errors[1, 1]:.0%} for the top middle machine. The two parameters interact: a larger $C$ lets the same kernel bend more,
which takes the error on the left from {errors[1, 0.03]:.0%} to {errors[1000, 0.03]:.0%}. On the
right the examples are already fitted, so the error hardly moves. Yet the outline jumps to the other class.
Away from all the bumps $f$ is just the intercept, which goes from ${machines[1, 100].intercept_[0]:+.3f}$ to
${machines[1000, 100].intercept_[0]:+.3f}$: its sign alone decides which class gets the empty space.""")

# %% [markdown]
# So $C$ and $\gamma$ must be chosen together, the subject of [chapter 9](09-hill-climbing-pso.py). With
# the sliders below, try to find two quite different settings that give nearly the same boundary.


# %% tags=["hide-input"]
# Draw one machine beside the error of every setting.
C_LEVELS = [0.1, 1, 10, 100, 1000]
GAMMA_LEVELS = [0.03, 0.1, 0.3, 1, 3, 10, 30]
surface = [
    [1 - SVC(C=C, gamma=gamma).fit(moon_X, moon_y).score(new_X, new_y) for gamma in GAMMA_LEVELS]
    for C in C_LEVELS
]


def explore_classifier(C=10, gamma=1):
    model = SVC(C=C, gamma=gamma).fit(moon_X, moon_y)
    fig, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.2))
    title = f"{len(model.support_)} support vectors\n{scores(model)}"
    draw_machine(left, model, moon_X, moon_y, title)
    image = right.imshow(surface, origin="lower", aspect="auto", vmax=0.2)
    place = GAMMA_LEVELS.index(gamma), C_LEVELS.index(C)
    right.plot(*place, "*", ms=13, color="white", mec=style.BLACK)
    right.set_xticks(range(len(GAMMA_LEVELS)), GAMMA_LEVELS, fontsize=8)
    right.set_yticks(range(len(C_LEVELS)), C_LEVELS, fontsize=8)
    right.set(xlabel=r"$\gamma$", ylabel="$C$")
    ticks = {"ticks": [0.1, 0.15, 0.2], "format": "{x:.0%}"}
    fig.colorbar(image, label="error on new points", extend="max", **ticks)
    return fig


sliders(
    explore_classifier,
    "2.4",
    r"One machine, and its place (the star) among all settings of $C$ and $\gamma$.",
    alt="Left: a curved boundary between two half-moons. Right: a map of error over C and gamma, "
    "with a valley running from large C and small gamma to small C and larger gamma.",
    C=C_LEVELS,
    gamma=GAMMA_LEVELS,
)

# %% [markdown]
# The good settings form a diagonal valley, along which a larger $C$ makes up for a wider kernel
# (Exercise 2.3).
#
# ### Conventions, and the scale of the data
#
# The same kernel is also written with a *width* $\sigma$:
#
# $$
# \exp\bigl(-\gamma \|x - x'\|^2\bigr) = \exp\Bigl(-\frac{\|x - x'\|^2}{2\sigma^2}\Bigr). \tag{2.9}
# $$
#
# A larger $\gamma$ is a *narrower* kernel, and a larger $\sigma$ a wider one.
# [Souza (2011)](cite:souza2011), scikit-learn and this package give $\gamma$.
# [Kinto (2011)](cite:kinto2011) gives widths, which [we read](../book/deviations/theory.md) as $\sigma$.
#
# A width means something only beside the distances in the data. If it is much smaller than they
# are, $K$ is the identity and no example says anything about any other. If it is much larger, $K$
# is all ones. Two rules put it in between: set $\sigma$ to the median distance between examples, or
# use the default `gamma="scale"`, which is $1 / (d \operatorname{Var} X)$.
#
# Neither rule helps if the *features* differ in scale, since the largest then decides every
# distance. So first **standardise** them: shift and scale each to a mean of 0 and a variance of 1.
# [Chapter 3](03-smo.py#scale-the-features) shows what it costs not to.
#
# ## More than two classes
#
# A hyperplane has two sides. For $c$ classes we train several binary machines and combine them.
# [Allwein, Schapire and Singer (2000)](cite:allwein2000) describe most ways of doing so by a **code
# matrix** $M$, with a row for each class and a column for each machine. An entry of $+1$ or $-1$ is
# the label that the machine gives that class, and $0$ leaves the class out of its training.
#
# - **One-vs-rest** has $c$ columns, each setting one class against all the others.
# - **One-vs-one** has a column for each of the $c(c-1)/2$ pairs.
# - An **error-correcting code** has columns that split the classes at random. If any two rows
#   differ in many places, several machines can be wrong and the right row still be the nearest.
# - A **tree** splits the classes into two groups, and each group again, with $c - 1$ machines in
#   all.
#
# We try them on the $8 \times 8$ images of handwritten digits of
# [Alpaydin and Kaynak (1998)](cite:alpaydin1998). The tree joins the classes whose mean images are
# closest, so that the easy distinctions come first.

# %%
images, digits = load_digits(return_X_y=True)
images = images / 16
CLASSES = np.arange(10)


def code_matrices(X, y):
    unit = np.eye(len(CLASSES))
    means = np.array([X[y == label].mean(axis=0) for label in CLASSES])
    _, nodes = hierarchy.to_tree(hierarchy.ward(means), rd=True)
    forks = [node for node in reversed(nodes) if not node.is_leaf()]  # from the root down
    halves = np.tile(np.resize([1, -1], len(CLASSES)), (30, 1))
    columns = {
        "one-vs-rest": 2 * unit - 1,
        "one-vs-one": [unit[a] - unit[b] for a, b in combinations(CLASSES, 2)],
        "random code": np.random.default_rng(0).permuted(halves, axis=1),
        "tree": [
            unit[fork.left.pre_order()].sum(axis=0) - unit[fork.right.pre_order()].sum(axis=0)
            for fork in forks
        ],
    }
    return {name: np.transpose(each) for name, each in columns.items()}


# %% tags=["hide-input"]
# Draw the four matrices.
codes = code_matrices(images, digits)
layout = [["one-vs-rest", "one-vs-one"], ["tree", "random code"]]
fig, axes = plt.subplot_mosaic(layout, figsize=(style.WIDTH, 3.8), width_ratios=[1, 4])
for name, M in codes.items():
    axes[name].pcolormesh(M, cmap=style.DIVERGING, vmin=-1, vmax=1, edgecolor="#DDDDDD", lw=0.3)
    axes[name].set_yticks(CLASSES + 0.5, CLASSES, fontsize=7)
    axes[name].set(title=name, xticks=[], ylabel="digit", aspect="equal", anchor="W", ylim=(10, 0))
    axes[name].spines[:].set_visible(False)
figure(
    fig,
    "2.5",
    "Four code matrices. Each column is a machine: orange is $+1$, blue is $-1$, and white is left out.",
    alt="Four grids with ten rows. One-vs-rest has a diagonal. One-vs-one has two coloured cells "
    "in each of 45 columns. The tree's columns thin out to the right. The random code is full.",
)

# %% [markdown]
# To classify $x$, we ask which row the machines' outputs $f_j(x)$ fit best, by the loss that they
# were trained on:
#
# $$
# \hat y = \arg\min_a \sum_{j \,:\, M_{aj} \ne 0} \max\bigl(0,\, 1 - M_{aj} f_j(x)\bigr). \tag{2.10}
# $$
#
# For one-vs-rest this picks the largest output. Counting wrong signs in place of the hinge makes it
# a vote, which is how `SVC` decodes its one-vs-one machines, with a tie going to the first class. A
# tree is walked from the root, so only the machines on one path are needed, and the class reached
# is the one row with no wrong sign.


# %%
def classify(name, X, y, X_new, **settings):
    M, outputs = code_matrices(X, y)[name], []
    for labels in M[y].T:
        used = labels != 0
        outputs.append(SVC(**settings).fit(X[used], labels[used]).decision_function(X_new))
    agreement = M * np.transpose(outputs)[:, None, :]  # example, class, machine
    hinges = (M != 0) * np.maximum(0, 1 - agreement)  # (2.10)
    losses = agreement < 0 if name in ("one-vs-one", "tree") else hinges
    return losses.sum(axis=2).argmin(axis=1)


folds = list(StratifiedKFold(2 if quick else 5, shuffle=True, random_state=0).split(images, digits))
schemes = pd.DataFrame({"machines": {name: M.shape[1] for name, M in codes.items()}})
for kernel, name in product(("linear", "rbf"), codes):
    classify_by = partial(classify, name, kernel=kernel, C=10, gamma=0.1)
    schemes.loc[name, kernel] = sum(
        np.sum(classify_by(images[train], digits[train], images[test]) != digits[test])
        for train, test in folds
    )
table(schemes, "2.3", f"Cross-validated errors on {len(digits):,} digits, under two kernels.")
say(f"""With the RBF kernel the four schemes make between {schemes.rbf.min():.0f} and
{schemes.rbf.max():.0f} errors, so there is little to choose. With a linear kernel one-vs-one makes
{schemes.linear["one-vs-one"]:.0f} and the random code {schemes.linear["random code"]:.0f}. A hyperplane
can part two digits, but hardly five arbitrary digits from the other five, and no code corrects
machines that all fail on the same images.""")

# %% [markdown]
# One-vs-one has the most machines and is usually the quickest to train. The cost of training grows
# about as the square of the rows, and each machine sees $2/c$ of them, so all together cost about
# as much as two machines on the whole set; one-vs-rest costs as much as $c$. That is why `SVC` uses
# one-vs-one. The tree asks the fewest questions, but cannot recover from a wrong turn.
#
# ## Support vector regression
#
# Now let $y_i$ be a real number. We could minimise squared error plus $\|w\|^2$, which is kernel
# ridge regression. But a parabola is flat nowhere, so every example would be a support vector, and
# as with squared slack a wild one would pull without limit. The hinge has a flat part and a bounded
# slope. Two hinges back to back give the **$\varepsilon$-insensitive loss** of
# [Vapnik (1995)](cite:vapnik1995):
#
# $$
# \ell_\varepsilon\bigl(y - f(x)\bigr) = \max\bigl(0,\, |y - f(x)| - \varepsilon\bigr). \tag{2.11}
# $$
#
# Errors within a *tube* of half-width $\varepsilon$ round the curve are free. Here is a noisy
# curve with three wild readings.

# %%
rng = np.random.default_rng(5)
inputs = np.sort(rng.uniform(-4, 4, size=(80, 1)), axis=0)
targets = np.sinc(inputs[:, 0]) + 0.08 * rng.normal(size=len(inputs))
targets[[12, 14, 62]] += [1.2, 1.0, -1.1]
line = np.linspace(-4, 4, 400)[:, None]
svr = SVR(C=1, gamma=1, epsilon=0.12, tol=TOL).fit(inputs, targets)


# %% tags=["hide-input"]
# Draw a tube beside its dual variables.
def explore_regression(C=1, gamma=1, epsilon=0.12):
    model = SVR(C=C, gamma=gamma, epsilon=epsilon).fit(inputs, targets)
    curve, support = model.predict(line), model.support_
    band = {"color": style.SKY, "alpha": 0.35, "lw": 0}
    fig, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.1))
    left.plot(line, np.sinc(line), ":", color=style.BLACK, lw=1.2)
    left.plot(inputs, targets, "o", color=style.GREY, ms=3)
    left.plot(inputs[support], targets[support], "o", ms=7, mfc="none", mew=0.7, color=style.BLACK)
    left.plot(line, curve, color=style.BLUE)
    left.fill_between(line[:, 0], curve - epsilon, curve + epsilon, **band)
    left.set(title=f"{len(support)} support vectors", xlabel="$x$", ylabel="$y$", ylim=(-1.3, 1.5))
    stairs = [-1.4, -epsilon, -epsilon, epsilon, epsilon, 1.4], [-1, -1, 0, 0, 1, 1]
    right.plot(*stairs, color=style.GREY, lw=1)
    right.axvspan(-epsilon, epsilon, **band)
    right.plot(targets - model.predict(inputs), duals(model) / C, "o", color=style.BLUE, ms=4)
    right.set(title="the pull of each example", xlabel="error $e_i$", ylabel=r"$\beta_i / C$")
    return fig


sliders(
    explore_regression,
    "2.6",
    "Left: the fit in its tube, and the truth (dotted). Right: how hard each example pulls on it.",
    alt="Left: a peaked wave with its tube; only points on or outside it are ringed. Right: dual "
    "variables against errors form a staircase: minus C below the tube, zero inside, plus C above.",
    C=[0.1, 1, 100],
    gamma=[0.1, 1, 10],
    epsilon=[0.03, 0.12, 0.3],
)

# %% [markdown]
# The examples inside the tube do not pull at all, and the wild readings pull no harder than a point
# just outside it. The dual shows why.
#
# ### From the tube to its dual
#
# An example can leave the tube on either side, so it gets two slacks: $\xi_i$ above and $\xi_i^*$
# below. With $f(x) = w \cdot \phi(x) + b$, support vector regression (SVR) is
#
# $$
# \begin{aligned}
# \min_{w,\,b,\,\xi,\,\xi^*} \quad & \tfrac12 \|w\|^2 + C \sum_i (\xi_i + \xi_i^*) \\
# \text{subject to} \quad & y_i - f(x_i) \le \varepsilon + \xi_i, \quad \xi_i \ge 0, \\
# & f(x_i) - y_i \le \varepsilon + \xi_i^*, \quad \xi_i^* \ge 0.
# \end{aligned} \tag{2.12}
# $$
#
# A short $w$ now means a *flat* function: we seek the flattest one whose tube holds the data, give
# or take the slack. Give the two walls the multipliers $\alpha_i$ and $\alpha_i^*$. As before, the
# slacks drop out of the Lagrangian and leave behind a ceiling $C$ on each multiplier, and what is left is
#
# $$
# L = \tfrac12 \|w\|^2 + \sum_i (\alpha_i - \alpha_i^*) \bigl(y_i - f(x_i)\bigr)
#   - \varepsilon \sum_i (\alpha_i + \alpha_i^*). \tag{2.13}
# $$
#
# Write $\beta_i = \alpha_i - \alpha_i^*$. The derivatives in $w$ and $b$ give
# $w = \sum_i \beta_i \phi(x_i)$ and $\sum_i \beta_i = 0$, so the prediction is (2.7) again. The
# last term of (2.13) is the only one that sees the two multipliers apart. For a given difference it
# is best when one of them is zero, and then $\alpha_i + \alpha_i^* = |\beta_i|$. One variable for
# each example is enough:
#
# $$
# \begin{aligned}
# \max_\beta \quad & y^\top \beta - \varepsilon \sum_i |\beta_i| - \tfrac12 \beta^\top K \beta \\
# \text{subject to} \quad & -C \le \beta_i \le C, \quad \sum_i \beta_i = 0.
# \end{aligned} \tag{2.14}
# $$
#
# The tube has become a 1-norm penalty, which sets variables to exactly zero as it does in the
# lasso. With the error $e_i = y_i - f(x_i)$, complementary slackness reads
#
# $$
# \begin{aligned}
# \beta_i = 0 \quad &\Rightarrow \quad |e_i| \le \varepsilon, \\
# 0 < |\beta_i| < C \quad &\Rightarrow \quad e_i = \varepsilon \operatorname{sign} \beta_i, \\
# |\beta_i| = C \quad &\Rightarrow \quad e_i \operatorname{sign} \beta_i \ge \varepsilon.
# \end{aligned} \tag{2.15}
# $$
#
# That is the staircase of Figure 2.6. The free support vectors lie on the walls of the tube, and any
# of them gives $b$.
#
# ### Regression on real data
#
# Both $\varepsilon$ and $C$ are in the units of $y$ (Exercise 2.4), so their defaults make sense
# only for a target of about unit spread. So we standardise the target as well as the features, as
# does R's e1071, which Souza ran. The task is to predict a red wine's tasting score from eleven
# measurements, given by [Cortez et al. (2009)](cite:cortez2009). We drop repeated rows, so that
# cross-validation never tests on a copy of a training row. The *normalised mean squared error* (NMSE)
# is the squared error divided by the target's variance: predicting the mean scores 1.

# %%
wines = load_wine_quality(as_frame=True).frame.drop_duplicates()
measurements, quality = wines.drop(columns="quality"), wines["quality"].to_numpy()


def nmse(model):
    cv = KFold(3 if quick else 10, shuffle=True, random_state=0)
    held_out = cross_val_predict(model, measurements.to_numpy(), quality, cv=cv)
    return np.mean((held_out - quality) ** 2) / quality.var()


tubes = pd.DataFrame(index=pd.Index([0, 0.1, 0.25, 0.5, 1, 2], name="epsilon"))
for epsilon in tubes.index:
    scaled = make_pipeline(StandardScaler(), SVR(epsilon=epsilon))
    model = TransformedTargetRegressor(scaled, transformer=StandardScaler())
    tubes.loc[epsilon, "NMSE"] = nmse(model)
    support = model.fit(measurements, quality).regressor_[-1].support_
    tubes.loc[epsilon, "support vectors"] = len(support) / len(quality)
unscaled_nmse, linear_nmse = nmse(SVR()), nmse(LinearRegression())
formats = {"NMSE": "{:.3f}", "support vectors": "{:.0%}"}
table(tubes, "2.4", r"SVR on the red wines, with the default $C$ and $\gamma$.", formats=formats)
say(f"""Tasting scores are noisy, and a tube narrower than the noise holds few of them. Widening it
from 0.1 to 1 takes the support vectors, and with them the cost of a prediction, from
{tubes["support vectors"][0.1]:.0%} of the wines to {tubes["support vectors"][1.0]:.0%}, and the
NMSE from {tubes["NMSE"][0.1]:.3f} to {tubes["NMSE"][1.0]:.3f}. A tube much wider than that hides
the signal too. Linear regression scores {linear_nmse:.3f}, and SVR *without* standardising
{unscaled_nmse:.3f}: here scaling matters more than the choice of model.""")

# %% [markdown]
# ## The nu parameter
#
# It is hard to guess a good $\varepsilon$ without knowing the noise, and easier to say what *share*
# of the examples may lie outside the tube. [Schölkopf et al. (1998)](cite:scholkopf1998) do this by
# making the width a variable with a penalty of its own, set by a number $\nu$ between 0 and 1. In
# classification the variable is the level $\rho$ of the margin, in the constraints
# $y_i f(x_i) \ge \rho - \xi_i$. We scale both problems as in [LIBSVM](cite:chang-libsvm), the
# library behind the SVMs of scikit-learn and e1071:
#
# $$
# \begin{aligned}
# \text{NuSVR:} \quad & \min \; \tfrac12 \|w\|^2
#   + C \Bigl(\nu n \varepsilon + \sum_i (\xi_i + \xi_i^*)\Bigr), \\
# \text{NuSVC:} \quad & \min \; \tfrac12 \|w\|^2 - \nu n \rho + \sum_i \xi_i.
# \end{aligned} \tag{2.16}
# $$
#
# Widening the tube a little costs in proportion to $\nu n$, and saves in proportion to the number
# of examples outside it, so it widens until the two balance. In the dual, the new variable adds one
# constraint: the multipliers sum to $\nu n$ times their ceiling. So at most $\nu n$ of them can be
# at the ceiling, and at least $\nu n$ must be non-zero. **At most a share $\nu$ of the examples
# have slack, and at least a share $\nu$ are support vectors.** (For that second half the tube, or
# the margin, must not have closed to nothing.)
#
# Only the parameter is new. Once the width has been found, the ordinary machine with that
# $\varepsilon$, or with $C = 1 / \rho$, has the same solution.

# %%
by_nu = NuSVC(nu=0.5, gamma=1, tol=TOL).fit(moon_X, moon_y)
f = by_nu.decision_function(moon_X)  # already divided by rho, and so are the multipliers
by_C = SVC(C=np.abs(by_nu.dual_coef_).max(), gamma=1, tol=TOL).fit(moon_X, moon_y)
with_slack, difference = np.mean(moon_y * f < 1 - 1e-5), np.abs(f - by_C.decision_function(moon_X))
say(f"""On the half-moons, $\\nu = {by_nu.nu}$ gives slack to {with_slack:.0%} of the examples and makes
{len(by_nu.support_) / len(f):.0%} support vectors. `SVC` with $C = {by_C.C:.2f}$ has the same decision
values, to within {difference.max():.0e}.""")

# %% [markdown]
# Not every $\nu$ will do for `NuSVC`. Each class must supply half of the sum, so $\nu$ cannot
# exceed twice the smaller class's share; and a $\nu$ below what the overlap of the classes requires
# leaves no margin. The package reports both. [Chapter 4](04-one-class.py) uses the same device when
# there is only one class.
#
# ## One dual for all
#
# Write the classification dual (2.3) in the signed variables $\beta_i = y_i \alpha_i$. Since
# $y_i^2 = 1$, its linear term is $y^\top \beta$ and its quadratic term is
# $\frac12 \beta^\top K \beta$. That is the regression dual (2.14), with $\varepsilon = 0$ and other
# bounds. Changing the sign, to minimise, we have the problem that all our kernel machines solve:
#
# $$
# \begin{aligned}
# \min_\beta \quad & \tfrac12 \beta^\top K \beta - y^\top \beta + \varepsilon \sum_i |\beta_i| \\
# \text{subject to} \quad & \sum_i \beta_i = s, \quad l_i \le \beta_i \le u_i.
# \end{aligned} \tag{2.17}
# $$
#
# | machine | $y_i$ | $\varepsilon$ | $[l_i, u_i]$ | $s$ |
# |:--|:--|:--|:--|:--|
# | `SVC`, positive example | $+1$ | $0$ | $[0, C]$ | $0$ |
# | `SVC`, negative example | $-1$ | $0$ | $[-C, 0]$ | $0$ |
# | `SVR` | the target | $\varepsilon$ | $[-C, C]$ | $0$ |
# | `OneClassSVM` (chapter 4) | $0$ | $0$ | $[0, 1]$ | $\nu n$ |
# | `SVDD` (chapter 4) | $\nu n K_{ii} / 2$ | $0$ | $[0, 1]$ | $\nu n$ |
#
# A classifier is a regression on the labels in which each example may pull in one direction only. A
# weight on an example or on a class just scales its bounds. `NuSVC` and `NuSVR` have the same form,
# with two fixed sums in place of one: of the variables that pull up, and of those that pull down.
#
# ### One test of optimality
#
# The conditions (2.4) and (2.15) merge too. The *residual* $r = y - K\beta$ is minus the gradient
# of the smooth part of (2.17). Raising $\beta_i$ lowers the objective at the rate $\text{rise}_i$,
# and lowering $\beta_j$ raises it at the rate $\text{fall}_j$, where
#
# $$
# \text{rise}_i = \begin{cases} r_i - \varepsilon & \beta_i \ge 0 \\ r_i + \varepsilon & \beta_i < 0 \end{cases}
# \qquad
# \text{fall}_j = \begin{cases} r_j - \varepsilon & \beta_j > 0 \\ r_j + \varepsilon & \beta_j \le 0. \end{cases}
# \tag{2.18}
# $$
#
# The sum is fixed, so whatever one variable gains another must lose. Such a trade pays if
# $\text{rise}_i > \text{fall}_j$, and every feasible direction is a combination of trades. So
# $\beta$ is optimal exactly when none pays, that is, when the **KKT gap** is not positive:
#
# $$
# \text{gap} = \max_{i \,:\, \beta_i < u_i} \text{rise}_i \;-\; \min_{j \,:\, \beta_j > l_j} \text{fall}_j
# \;\le\; 0. \tag{2.19}
# $$
#
# To recover the intercept, note that the error is $e_i = r_i - b$. Conditions (2.4) and (2.15) then
# say that $b$ is at least every $\text{rise}_i$ in that maximum, and at most every $\text{fall}_j$
# in that minimum. So any number between the two serves. A free variable appears in both, and fixes
# $b$. The parameter `tol` of every kernel machine is the gap at which its solver stops.
#
# The package's `DualProblem` holds $y$, the bounds and $\varepsilon$, and its `kkt_gap` is (2.19).
# The one test certifies a classifier and a regressor alike.


# %%
def gap(model, X, problem):
    beta = duals(model)
    return kkt_gap(problem, beta, problem.target - rbf_kernel(X, gamma=model.gamma) @ beta)


classifier_gap = gap(by_C, moon_X, DualProblem.classification(moon_y, by_C.C))
regressor_gap = gap(svr, inputs, DualProblem.regression(targets, svr.C, svr.epsilon))
say(f"""We asked for a gap of {TOL:.0e}. Computed afresh, it is {classifier_gap:.0e} for the classifier
above and {regressor_gap:.0e} for the regression of Figure 2.6.""")

# %% [markdown]
# Condition (2.19) also names the two variables whose trade pays at the highest rate, and
# [chapter 3](03-smo.py) builds a solver from such trades.
#
# ## What to take away
#
# - The soft margin minimises the hinge loss plus $\frac12 \|w\|^2$. In the dual, $C$ is only a
#   ceiling on the multipliers.
# - The kernel trick replaces each inner product by a positive semi-definite kernel. The RBF kernel
#   is the first to try: standardise the features, and then choose $C$ and $\gamma$ together.
# - `SVC` handles many classes by a vote among machines for each pair.
# - Regression ignores errors under $\varepsilon$, and no outlier pulls harder than $C$.
# - All of these are the one dual (2.17), and the KKT gap (2.19) tells when it is solved.
#
# ## In the theses
#
# | Here | [Kinto (2011)](cite:kinto2011) | [Souza (2011)](cite:souza2011) |
# |:--|:--|:--|
# | the soft margin | section 2.4.1, with both norms | section 2.3.2 |
# | kernels | sections 2.2 and 2.3 | section 2.3.2, with Mercer's theorem |
# | several classes | votes of pairwise machines, in section 7.2 | section 2.3.3 |
# | regression | not used | every experiment, though it is not derived |
#
# The $\nu$ variants of (2.16) and the signed form (2.17) are in neither. The
# [deviations page](../book/deviations/theory.md) has the readings that we chose, and the slips that
# we corrected.
#
# ## Further reading
#
# Kernels entered the SVM with [Boser, Guyon and Vapnik (1992)](cite:boser1992), and slack with
# [Cortes and Vapnik (1995)](cite:cortes1995). [Keerthi and Lin (2003)](cite:keerthi2003) study the
# RBF machine at the extremes of $C$ and $\gamma$, and [Hsu, Chang and Lin](cite:hsu2008guide) give a
# beginner's recipe for scaling and tuning. [Chapter 13](13-primal.py) reaches the same machines
# without a dual, and turns their outputs into probabilities.
#
# ## Exercises
#
# ### Exercise 2.1
#
# Take two classes of equal size and let $C$ tend to zero. What happens to the multipliers, and what
# simple classifier does the linear SVM become?

# %% [markdown] tags=["solution"]
# Since $\|w\| \le C \sum_i \|x_i\|$, the margin grows until every example is inside it, and by
# (2.4) every multiplier is $C$. The equal class sizes allow that. Then
# $w = C \sum_i y_i x_i = \frac{Cn}{2} (\bar x_+ - \bar x_-)$: the boundary is perpendicular to the
# line between the class means.

# %% tags=["solution"]
timid = SVC(kernel="linear", C=1e-4).fit(X, y)
from_means = X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)
from_machine = timid.coef_[0] / (timid.C * len(y) / 2)
say(f"""{len(timid.support_)} of {len(y)} examples are support vectors. The means differ by
{from_means.round(4).tolist()}, and $2w / (Cn)$ is {from_machine.round(4).tolist()}.""")

# %% [markdown]
# ### Exercise 2.2
#
# Find features for the RBF kernel in one dimension. How many are needed to reproduce it on
# $[-1, 1]$ with $\gamma = 1$? And with $\gamma = 10$?

# %% [markdown] tags=["solution"]
# Write the kernel as $e^{-\gamma x^2} e^{-\gamma x'^2} e^{2\gamma x x'}$ and expand the last
# factor. Each term is a function of $x$ times the same function of $x'$, so
# $\phi_j(x) = e^{-\gamma x^2} \sqrt{(2\gamma)^j / j!}\; x^j$ for $j = 0, 1, 2, \dots$


# %% tags=["solution"]
def features_needed(gamma, error=1e-6):
    x, features = np.linspace(-1, 1, 50), np.empty((50, 0))
    while np.abs(features @ features.T - rbf_kernel(x[:, None], gamma=gamma)).max() > error:
        j = features.shape[1]
        phi_j = np.exp(-gamma * x**2) * np.sqrt((2 * gamma) ** j / factorial(j)) * x**j
        features = np.column_stack([features, phi_j])
    return features.shape[1]


say(f"""Six decimal places take {features_needed(1)} features for $\\gamma = 1$, and {features_needed(10)}
for $\\gamma = 10$. A wide kernel is in effect a polynomial of low degree.""")

# %% [markdown]
# ### Exercise 2.3
#
# Why can a larger $C$ make up for a wider kernel? Show that as $\gamma \to 0$ with
# $2 \gamma C = C'$ held fixed, the RBF machine tends to the linear machine with the parameter $C'$.

# %% [markdown] tags=["solution"]
# To first order the kernel is $1 - \gamma \|x\|^2 - \gamma \|x'\|^2$ plus $2\gamma\, x \cdot x'$. Because
# $\sum_i \beta_i = 0$, the first three terms drop out of $\beta^\top K \beta$, and add only a
# constant to $f$. What remains is the linear kernel times $2\gamma$, and scaling a kernel is the
# same as scaling $C$. So for very wide kernels only the product $\gamma C$ matters, until $C$ is so
# large that the higher terms come into play. The limit is due to
# [Keerthi and Lin (2003)](cite:keerthi2003).

# %% tags=["solution"]
linear_values = SVC(kernel="linear", C=1, tol=TOL).fit(moon_X, moon_y).decision_function(new_X)
wide = [SVC(C=1 / (2 * gamma), gamma=gamma, tol=TOL).fit(moon_X, moon_y) for gamma in (1e-2, 1e-4)]
apart = [np.abs(model.decision_function(new_X) - linear_values).max() for model in wide]
say(f"""The two machines' decision values are up to {apart[0]:.2f} apart at $\\gamma = 0.01$, and
{apart[1]:.4f} at $\\gamma = 0.0001$.""")

# %% [markdown]
# ### Exercise 2.4
#
# The targets of Figure 2.6 are converted from metres to millimetres. How must $C$ and $\varepsilon$
# change for SVR to give the same curve? What happens if they do not?

# %% [markdown] tags=["solution"]
# Multiply $y$, $\varepsilon$, $C$ and $\beta$ by the same number in (2.14). The objective is
# multiplied by its square and the constraints still hold, so both parameters must grow a
# thousandfold. If $C$ stays as it was, the bumps in (2.7) are far too low to reach the data.

# %% tags=["solution"]
converted = SVR(C=1000, gamma=1, epsilon=120).fit(inputs, 1000 * targets)
unchanged = SVR(C=1, gamma=1, epsilon=0.12).fit(inputs, 1000 * targets)
change = np.abs(converted.predict(line) / 1000 - svr.predict(line)).max()
say(f"""With both converted, the curve changes by {change:.0e} m. With neither, it spans
{np.ptp(unchanged.predict(line)):.0f} mm where it should span
{np.ptp(converted.predict(line)):,.0f}: it is nearly a constant.""")

# %% [markdown]
# # 14. Linear and approximate machines
#
# A kernel machine compares rows with rows, so its cost grows about as $n^2$. A linear machine can
# keep $w$ itself, and then a pass over the data costs no more than reading it. For documents, which
# have features to spare, that is the usual choice today. This chapter builds three linear solvers,
# lends them a kernel by way of approximate features, and then races the ways to train on many rows.
#
# **You will learn**
#
# - how dual coordinate descent, Pegasos and Newton's method train a linear SVM;
# - how the duality gap tells a solver when to stop;
# - how to read a linear model's weights;
# - how Nyström and random Fourier features imitate a kernel, and when they fail;
# - which machine to choose for a problem, and when to choose none.
#
# You need the primal problem of [chapter 13](13-primal.py), and the document vectors of
# [chapter 5](05-documents.py).

# %% tags=["parameters"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
from itertools import count, islice, pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numba.core.event import install_recorder
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from thesis_svm import MTSSVC, SVC, CascadeSVC, LinearSVC
from thesis_svm.datasets import load_adult, load_newsgroups, make_chessboard
from thesis_svm.publish import style
from thesis_svm.publish.chapter import figure, say, table
from thesis_svm.publish.measure import timed
from thesis_svm.text import SmartVectorizer

style.use_style()
_ = threadpool_limits(1)  # idle BLAS and OpenMP threads spin, and would be charged in the race

# %% [markdown]
# ## One variable at a time
#
# SMO moves two multipliers at once because the intercept ties them together: $\sum_i \alpha_i y_i$
# must stay zero. Linear solvers cut that tie. They give every row one more feature, equal to 1, and
# let its weight be the intercept. The intercept is then penalised like any weight, which matters
# little unless it has to be large (Exercise 14.2). The primal and its dual become
#
# $$
# P(w) = \tfrac12 \|w\|^2 + C \sum_i \max(0,\, 1 - y_i\, w \cdot x_i), \tag{14.1}
# $$
#
# $$
# D(\alpha) = \sum_i \alpha_i - \tfrac12 \Bigl\| \sum_i \alpha_i y_i x_i \Bigr\|^2,
# \qquad 0 \le \alpha_i \le C. \tag{14.2}
# $$
#
# Now one multiplier can move alone. With $w = \sum_i \alpha_i y_i x_i$, $D$ is a parabola in
# $\alpha_i$, of slope $1 - y_i\, w \cdot x_i$ and curvature $-\|x_i\|^2$. We jump to its top, and clip:
#
# $$
# \alpha_i \leftarrow \operatorname{clip}\Bigl(\alpha_i + \frac{1 - y_i\, w \cdot x_i}{\|x_i\|^2},\; 0,\; C\Bigr). \tag{14.3}
# $$
#
# This is **dual coordinate descent** ([Hsieh et al., 2008](cite:hsieh2008)). Its secret is what it
# does *not* keep. After each step SMO updates the residuals of all $n$ rows. Here we update $w$, which
# touches only the non-zeros of one row, and compute a residual when its turn comes.


# %%
def signed_rows(X, is_positive, constant=1):
    """The rows y_i x_i, with the constant feature."""
    with_constant = sparse.hstack([sparse.csr_array(X), np.full((X.shape[0], 1), constant)])
    return sparse.csr_array(sparse.diags(2.0 * is_positive - 1) @ with_constant)


def shuffled_passes(Z):
    """For each pass, every row's number, columns and values, in a new order."""
    rows = [(i, Z.indices[a:b], Z.data[a:b]) for i, (a, b) in enumerate(pairwise(Z.indptr))]
    rng = np.random.default_rng(0)
    while True:
        yield [rows[i] for i in rng.permutation(len(rows))]


def coordinate_descent(Z, C):
    w, alpha = np.zeros(Z.shape[1]), np.zeros(Z.shape[0])
    for rows in shuffled_passes(Z):
        for i, columns, z in rows:
            new = min(max(alpha[i] + (1 - w[columns] @ z) / (z @ z), 0), C)  # (14.3)
            w[columns] += (new - alpha[i]) * z
            alpha[i] = new
        yield w.copy(), alpha.copy()


# %% [markdown]
# ## Pegasos
#
# We could also forget the dual, and walk downhill on $P$. One random row gives an unbiased estimate
# of its gradient: $w - nC\, y_i x_i$ if the row's margin is under 1, and $w$ otherwise. **Pegasos**
# ([Shalev-Shwartz, Singer and Srebro, 2007](cite:shalev2007)) follows that estimate, with a step of
# $1/t$ at time $t$:
#
# $$
# w_t = \Bigl(1 - \frac1t\Bigr) w_{t-1} + \frac{nC}{t}\, y_i x_i\, \bigl[y_i\, w_{t-1} \cdot x_i < 1\bigr]. \tag{14.4}
# $$
#
# Multiply by $t$, and (14.4) says that $t\, w_t$ is $nC$ times the sum of all the rows that have fallen
# short so far. We keep that sum, so that this step too touches only one row's non-zeros. (The paper
# also projects $w$ on a ball after each step, which we leave out.)


# %%
def pegasos(Z, C):
    total, t = np.zeros(Z.shape[1]), 0
    for rows in shuffled_passes(Z):
        for _, columns, z in rows:
            if total[columns] @ z <= t:
                total[columns] += Z.shape[0] * C * z  # (14.4), times t
            t += 1
        yield total / t


# %% [markdown]
# ## When to stop
#
# Any allowed $\alpha$ gives a lower bound, $D(\alpha) \le \min P$. So a dual method carries its own
# certificate, the **duality gap**:
#
# $$
# P(w) - \min P \;\le\; P(w) - D(\alpha). \tag{14.5}
# $$
#
# The package's `LinearSVC` stops when the gap is under `tol` times $P(w)$. We let it find the minimum
# to many digits, and follow both of our solvers on two problems: posts on PC against Mac hardware,
# and a small table of tumour measurements, in the units in which they were taken.

# %%
posts, test_posts = load_newsgroups(), load_newsgroups(subset="test")
vectorizer = SmartVectorizer()
X_posts, X_test_posts = vectorizer.fit_transform(posts.data), vectorizer.transform(test_posts.data)
groups = np.array(posts.target_names)[posts.target]
is_hardware, is_mac = np.char.endswith(groups, "hardware"), groups == "comp.sys.mac.hardware"
problems = {
    "documents": (X_posts[is_hardware], is_mac[is_hardware]),
    "unscaled table": load_breast_cancer(return_X_y=True),
}
PASSES = 10 if quick else 50


def primal(Z, w, C=1, power=1):
    return w @ w / 2 + C * np.sum(np.maximum(0, 1 - Z @ w) ** power)  # (14.1)


def weights(model):
    return np.append(model.coef_, model.intercept_)


progress = {}
for name, (X, y) in problems.items():
    Z = signed_rows(X, y)
    least = primal(Z, weights(LinearSVC(loss="hinge", tol=1e-10).fit(X, y)))
    descent = list(islice(coordinate_descent(Z, C=1), PASSES))
    excess = {
        "Pegasos": [primal(Z, w) - least for w in islice(pegasos(Z, C=1), PASSES)],
        "coordinate descent": [primal(Z, w) - least for w, _ in descent],
        "its duality gap": [primal(Z, w) - (alpha.sum() - w @ w / 2) for w, alpha in descent],
    }
    progress[name] = pd.DataFrame(excess, index=range(1, PASSES + 1)) / least

# %% tags=["hide-input"]
# Draw each solver's distance from the minimum.
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3.3), sharey=True)
looks = [("-.", style.ORANGE), ("-", style.BLUE), (":", style.BLACK)]
for ax, (name, curves) in zip(axes, progress.items(), strict=True):
    for label, (line, color) in zip(curves, looks, strict=True):
        ax.semilogy(curves[label], line, color=color, lw=1.5, label=label)
    ax.set(title=name, xlabel="passes over the rows")
axes[0].set_ylabel("relative excess of $P$")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure(
    fig,
    "14.1",
    "Two solvers on two problems, with $C = 1$.",
    alt="Left: on documents coordinate descent keeps falling on the log scale, just under "
    "its duality gap, while Pegasos flattens out. Right: on the unscaled table neither gets near.",
)
easy, hard = (curves.iloc[-1] for curves in progress.values())
say(f"""After {PASSES} passes over the documents, coordinate descent is within a relative
{easy["coordinate descent"]:.0e} of the minimum and Pegasos within {easy["Pegasos"]:.0e}. The first
keeps gaining digits, if more slowly than at the start, while the error of the second falls about
as $1/t$. On the table both fail: coordinate descent's objective is still {1 + hard["coordinate descent"]:.0f} times the minimum.""")

# %% [markdown]
# ## Newton's method for tables
#
# Why the difference? A step on one row disturbs another in proportion to their inner product. Two
# documents share few words, so their steps hardly interfere. In the table a few columns run into the
# thousands, all rows point almost the same way, and each step undoes the last.
#
# Newton's method does not mind, for it corrects for the scales of the columns and for their
# correlations. It needs a second derivative, so take the *squared* hinge, `LinearSVC`'s default. If we
# knew the set $S$ of rows with a margin under 1, the objective would be a quadratic, with its minimum
# at
#
# $$
# \Bigl(I + 2C \sum_{i \in S} x_i x_i^\top\Bigr) w = 2C \sum_{i \in S} y_i x_i. \tag{14.6}
# $$
#
# So guess $S$ from the present $w$, solve, and move towards the solution as far as helps. Once the
# guess is right, the answer is exact ([Keerthi and DeCoste, 2005](cite:keerthi2005)).


# %%
def newton(Z, C):
    w = np.zeros(Z.shape[1])
    for steps in count(1):
        is_short = Z @ w < 1
        S = Z[is_short]
        goal = np.linalg.solve(np.eye(len(w)) + 2 * C * S.T @ S, 2 * C * S.sum(axis=0))  # (14.6)
        if np.array_equal(Z @ goal < 1, is_short):
            return goal, steps
        tries = [w + (goal - w) / 2**halvings for halvings in range(20)]
        w = min(tries, key=lambda w: primal(Z, w, C, power=2))


X, y = problems["unscaled table"]
w, steps = newton(signed_rows(X, y).toarray(), C=1)
difference = np.abs(w - weights(LinearSVC(tol=1e-10).fit(X, y))).max()
say(f"""The table is solved in {steps} steps, and the weights are `LinearSVC`'s to within
{difference:.0e}. But a step costs $nd^2$ to form the matrix and $d^3$ to solve it. That is nothing for
these {X.shape[1]} columns, and out of the question for the {X_posts.shape[1]:,} of the documents.""")

# %% [markdown]
# ## What makes the package's solver fast
#
# `LinearSVC` is these two methods, compiled, and the choice between them. It estimates what each
# would cost, in passes over the data, and starts with the cheaper. If coordinate descent is slow to
# close the gap, Newton's method takes over. Where the matrix of (14.6) is dear, it first tries
# conjugate gradients, which need no matrix. The rest of its speed is work avoided:
#
# - **No copy.** It reads the caller's array or sparse matrix where it lies, and asks the processor
#   for the next row while it works on this one.
# - **Rows at rest are skipped.** A row whose multiplier did not move sits out the next passes. All
#   return now and then, and the gap is always measured on every row.
# - **Slow descent gains momentum.** When one pass's steps are nearly as long as the last one's, all
#   the multipliers are pushed further the way that they were going.
# - **The intercept is damped.** The constant feature is the one that all documents share, so it causes
#   most of their interference. The solver moves its weight by a fraction of each step, and lets it
#   catch up between passes.
# - **Newton's method starts from a sample.** At $w = 0$ every row is in $S$. On a tall table, the
#   solution for an eighth of the rows is a far better guess.
# - **Newton's matrix is kept.** A step adds and subtracts only the rows that entered or left $S$.
# - **Each class has its own problem**, against all the others, and the cores share them out.
#
# We can see what the intercept costs with our own solver, by shrinking the constant feature.

# %%
passes_needed = {}
for constant in (1, 0.2):
    shrunk = signed_rows(*problems["documents"], constant)
    for passes, (w, alpha) in enumerate(coordinate_descent(shrunk, C=1), 1):
        passes_needed[constant] = passes
        if alpha.sum() - w @ w / 2 > (1 - 1e-4) * primal(shrunk, w):  # (14.5)
            break
say(f"""A relative gap of $10^{{-4}}$ takes {passes_needed[1]} passes with a constant of 1, and
{passes_needed[0.2]} with 0.2. Shrinking it changes the problem, by penalising the intercept more;
damping has the same benefit and keeps the problem.""")

# %% [markdown]
# For the plain hinge, Newton's method rounds off the corner and sharpens it step by step. The
# [reference page](../book/api/linear.md) says how the two estimators differ from scikit-learn's, which
# are LIBLINEAR, and [chapter 15](15-benchmarks.py#linear-machines) times them against it.
#
# ## Reading the weights
#
# A linear model has one weight for each word and class, so we can ask it what it has learned. Here
# are all twenty newsgroups.

# %%
model = LinearSVC().fit(X_posts, posts.target)
words = vectorizer.get_readable_names()
heaviest = [", ".join(words[np.argsort(-w)[:7]]) for w in model.coef_]
top_words = pd.DataFrame({"heaviest words": heaviest}, index=posts.target_names)
accuracy = model.score(X_test_posts, test_posts.target)
table(top_words, "14.1", "The seven words that speak most strongly for each newsgroup.")
say(f"""The model labels {accuracy:.1%} of the test posts rightly, from {model.coef_.size:,}
weights.""")

# %% [markdown]
# Most of these words name the subject. Look for those that do not: a person's name, or a word from
# a signature. They predict the group in this collection, because the same people kept posting, and
# would be useless on another. Reading the weights is the quickest way to find such a leak. Bear in
# mind that a weight is a word's worth *given all the others*, so synonyms share theirs.
#
# ## Features that imitate a kernel
#
# A table of a few columns is seldom linearly separable, and needs a kernel. Can we have one at a
# linear solver's price? We can if we find $m$ explicit features $\psi(x)$ with
#
# $$
# \psi(x) \cdot \psi(x') \approx k(x, x'). \tag{14.7}
# $$
#
# **Nyström features** ([Williams and Seeger, 2001](cite:williams2001)) cut the representer theorem
# short. Allow kernels on only $m$ random rows $u_1, \dots, u_m$, the *landmarks*, whose own kernel
# matrix is $K_u$. Then $f = \sum_j \beta_j k(u_j, \cdot)$ has the penalty $\beta^\top K_u \beta$, and
# $w = K_u^{1/2} \beta$ turns that into $\|w\|^2$, with
#
# $$
# \psi(x) = K_u^{-1/2} \bigl(k(u_1, x), \dots, k(u_m, x)\bigr)^\top. \tag{14.8}
# $$
#
# Unlike an SVM on a sample of $m$ rows, this one learns from the labels of all $n$.
#
# **Random Fourier features** ([Rahimi and Recht, 2007](cite:rahimi2007)) do not look at the data. The
# Fourier transform of a Gaussian is a Gaussian, so the RBF kernel is the mean of
# $\cos \omega \cdot (x - x')$ over frequencies $\omega \sim N(0, 2 \gamma I)$. Draw $m$ of them, each
# with a phase $\theta_j$ uniform on $[0, 2\pi]$:
#
# $$
# \psi_j(x) = \sqrt{2/m}\, \cos(\omega_j \cdot x + \theta_j). \tag{14.9}
# $$
#
# The product $\psi_j(x)\, \psi_j(x')$ is $1/m$ times that cosine, plus a term that the phase averages
# away. So (14.7) holds on average, with an error that falls as $1 / \sqrt m$.
#
# scikit-learn has both, as `Nystroem` and `RBFSampler`. No $m$ features can do better than the $m$
# leading eigenvectors of $K$, so the **effective rank** of [chapter 3](03-smo.py), the number of
# eigenvalues that hold 90% of the trace, says how many to expect. We compare all three on Adult.

# %%
X_adult, y_adult = load_adult(return_X_y=True)
adult_test = load_adult(subset="test", return_X_y=True)
landmark_pool, sample = X_adult[1000:], X_adult[:1000]
MAPS = {"Nyström": Nystroem, "Fourier": RBFSampler}
SIZES = [10, 30, 100, 300]

misses, ranks = {}, {}
for gamma in (0.05, 0.5):
    K = rbf_kernel(sample, gamma=gamma)
    values = np.linalg.eigvalsh(K)[::-1]
    ranks[gamma] = np.searchsorted(values.cumsum(), 0.9 * values.sum()) + 1
    miss = pd.DataFrame({"best possible": {m: np.linalg.norm(values[m:]) for m in SIZES}})
    for (name, Map), m in product(MAPS.items(), SIZES):
        psi = Map(gamma=gamma, n_components=m, random_state=0).fit(landmark_pool).transform(sample)
        miss.loc[m, name] = np.linalg.norm(K - psi @ psi.T)
    misses[gamma] = miss / np.linalg.norm(K)

# %% tags=["hide-input"]
# Draw the error of each approximation.
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3.2), sharey=True)
looks = [(":", style.BLACK), ("^-", style.GREEN), ("v-", style.PURPLE)]
for ax, (gamma, miss) in zip(axes, misses.items(), strict=True):
    for name, (line, color) in zip(miss, looks, strict=True):
        ax.loglog(miss[name], line, color=color, label=name)
    ax.set(title=f"$\\gamma$ = {gamma}: effective rank {ranks[gamma]}", xlabel="features $m$")
    ax.set_xticks(SIZES, SIZES)
axes[0].set_ylabel("relative error of $K$")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure(
    fig,
    "14.2",
    "Approximations of the kernel matrix of 1,000 rows of Adult, in the Frobenius norm.",
    alt="Left: for a wide kernel Nyström's error falls quickly, a little above the best possible, and "
    "the Fourier error slowly. Right: for a narrow kernel all three errors stay large.",
)
wide, narrow = (miss.loc[SIZES[-1]] for miss in misses.values())
say(f"""With the wide kernel, {SIZES[-1]} Nyström features miss $K$ by {wide["Nyström"]:.1%}, and as
many Fourier features by {wide["Fourier"]:.1%}. Landmarks lie where the data does, and profit from a
low rank; random waves must serve the whole space. With the narrow kernel the errors are
{narrow["Nyström"]:.0%} and {narrow["Fourier"]:.0%}. There is little to compress in a matrix that is
close to the identity.""")

# %% [markdown]
# ## The race
#
# We now have many ways to spend less than the exact SVM does, counting those of
# [chapter 8](08-dividing.py). We race them on two large generated problems: a chessboard, with two
# features and one label in twenty flipped, and sixteen clusters in twenty dimensions. Adult joins
# them as a real table. Gradient-boosted trees, the usual rival on tables, run too.
#
# The rules are these. $C$ and $\gamma$ are chosen once for each problem, by cross-validation on 3,000
# training rows, and every kernel method uses them; tuned on its own, each might do a little better.
# `LinearSVC` keeps its squared hinge, and the trees their defaults. A method with a dial runs at three
# settings. The time is processor time to train, summed over cores, and includes making the features.

# %%
N = 10_000 if quick else 40_000
board, colours = make_chessboard(N + 10_000, random_state=0)
board = scale(board @ [[0.8, 0.6], [-0.6, 0.8]])  # turned, or trees could cut along its lines
colours ^= np.random.default_rng(0).random(len(colours)) < 0.05
shape = {"n_informative": 12, "n_redundant": 0, "n_clusters_per_class": 8, "class_sep": 2}
clusters, kinds = make_classification(N // 2 + 10_000, 20, **shape, random_state=0)
tracks = {  # training rows, test rows, training labels, test labels
    "chessboard": train_test_split(board, colours, test_size=10_000, random_state=0),
    "clusters": train_test_split(scale(clusters), kinds, test_size=10_000, random_state=0),
    "Adult": (X_adult[:N], adult_test[0], y_adult[:N], adult_test[1]),
}


def entrants(svm, n):
    """Each entrant's method, the setting of its dial, its model, and the rows that it gets."""
    yield "exact", "", clone(svm), n
    for rows in (n // 100, n // 20, n // 4):
        yield "exact on a sample", f"{rows:,} rows", clone(svm), rows
    yield "linear", "", LinearSVC(), n
    for (name, Map), m in product(MAPS.items(), SIZES[1:]):
        features = Map(gamma=svm.gamma, n_components=m, random_state=0)
        yield name, f"{m} features", make_pipeline(features, LinearSVC(C=svm.C)), n
    yield "cascade", "", CascadeSVC(svm, n_jobs=1), n
    for subsets in (64, 16, 4):
        yield "MTS", f"{subsets} subsets", MTSSVC(svm, n_subsets=subsets, n_jobs=1), n
    for trees in (20, 80, 320):
        boosting = HistGradientBoostingClassifier(max_iter=trees, random_state=0)
        yield "boosting", f"up to {trees} trees", boosting, n


def seconds_to_fit(model, X, y):
    """A fit that had to compile some of its code is timed again."""
    clone(model).fit(X[:500], y[:500])  # loads the rest
    with install_recorder("numba:compile") as compilations:
        _, seconds = timed(model.fit, X, y)
    return timed(model.fit, X, y)[1] if compilations.buffer else seconds


records, chosen = [], {}
for track, (X, X_test, y, y_test) in tracks.items():
    grid = {"C": [1, 10], "gamma": np.array([0.3, 1, 3, 10]) / X.var(axis=0).sum()}
    svm = chosen[track] = GridSearchCV(SVC(), grid, cv=3).fit(X[:3000], y[:3000]).best_estimator_
    for method, setting, model, rows in entrants(svm, len(y)):
        seconds = seconds_to_fit(model, X[:rows], y[:rows])
        records.append((track, method, setting, seconds, model.score(X_test, y_test)))
race = pd.DataFrame(records, columns=["problem", "method", "setting", "seconds", "accuracy"])

# %% tags=["hide-input"]
# Draw accuracy against time, and tabulate each method at the top of its dial.
LOOKS = {
    "exact": ("*", style.BLACK, 11),
    "exact on a sample": ("o-", style.BLUE, 4),
    "linear": ("s", style.GREY, 6),
    "Nyström": ("^-", style.GREEN, 5),
    "Fourier": ("v-", style.PURPLE, 5),
    "cascade": ("P", style.SKY, 7),
    "MTS": ("D-", style.ORANGE, 4),
    "boosting": ("X-", style.RED, 5),
}
fig, axes = plt.subplots(3, 1, figsize=(style.WIDTH, 8), sharex=True)
for ax, (track, runs) in zip(axes, race.groupby("problem", sort=False), strict=True):
    for method, (line, color, size) in LOOKS.items():
        own = runs[runs["method"] == method]
        points = own["seconds"], 100 * own["accuracy"]
        ax.semilogx(*points, line, color=color, ms=size, lw=1.2, label=method)
    rows, features = tracks[track][0].shape
    settings = f"$C$ = {chosen[track].C}, $\\gamma$ = {chosen[track].gamma:.2g}"
    ax.set(title=f"{track}: {rows:,} rows, {features} features, {settings}", ylabel="accuracy, %")
    ax.set_yscale("function", functions=(lambda a: -np.log(101 - a), lambda t: 101 - np.exp(-t)))
    if runs["accuracy"].max() > 0.9:
        ax.yaxis.set_major_locator(plt.FixedLocator([50, 70, 80, 85, 90, 92, 94, 96, 98]))
    ax.grid()
ax.set_xlabel("processor seconds to train")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
figure(
    fig,
    "14.3",
    "Test accuracy against training time. Up and to the left is better. The vertical scales "
    "are stretched towards the top.",
    alt="Three panels with a curve or a point for each of eight methods. Table 14.2 gives the "
    "accuracy and the time at the end of each curve.",
)
last = race.groupby(["method", "problem"], sort=False).last()
cells = last["accuracy"].map("{:.1%}".format) + last["seconds"].map(" in {:.2g} s".format)
table(
    cells.unstack().loc[list(LOOKS), list(tracks)],
    "14.2",
    "Each method at its last setting: a quarter of the rows, 300 features, 4 subsets, up to 320 trees.",
)
accuracy = last["accuracy"].unstack()
on_board, on_clusters, on_adult = (accuracy[track] for track in tracks)
fewest = min(len(y_test) for *_, y_test in tracks.values())
say(f"""**The chessboard** has no linear structure: the linear machine scores {on_board["linear"]:.1%}.
But two dimensions are easily covered, so the short cuts work. Against the exact SVM's
{on_board["exact"]:.1%}, Nyström features reach {on_board["Nyström"]:.1%} and MTS
{on_board["MTS"]:.1%}, while a plain sample of a quarter of the rows gives
{on_board["exact on a sample"]:.1%}. The flipped labels allow about 95% at best.

**The clusters** have more dimensions than {SIZES[-1]} features can cover. The exact SVM scores
{on_clusters["exact"]:.1%}, Nyström {on_clusters["Nyström"]:.1%} and Fourier features
{on_clusters["Fourier"]:.1%}. The sample gives
{on_clusters["exact on a sample"]:.1%}, MTS {on_clusters["MTS"]:.1%} and the trees {on_clusters["boosting"]:.1%}.

**On Adult** the kernel hardly matters: {on_adult["exact"]:.1%} with it, and {on_adult["linear"]:.1%}
without. The trees score {on_adult["boosting"]:.1%}. Its columns are unlike one another, and some,
such as capital gains, act through thresholds. A tree can cut there, and one distance over all columns
cannot.

MTS with four subsets trains four machines, each about as large as the sample's one, so it must
beat the sample clearly to earn its cost. The cascade reaches the exact SVM by another road. It trains many machines in place of one, so that
several computers can share the work. Each accuracy here is from one run, with a standard error of up to
{100 * 0.5 / np.sqrt(fewest):.1f} points from the test rows alone.""")

# %% [markdown]
# ## Which to choose
#
# Three problems make no law. This guide rests on their accuracies, and on how each method's work grows.
#
# | Your data | Start with | Because |
# |:--|:--|:--|
# | Documents, or any wide and sparse rows | `LinearSVC` | There are features enough without a kernel, and you can read the weights. |
# | Measurements of one kind, up to some tens of thousands of rows | `SVC` | The exact machine is affordable, and the others only approximate it. |
# | The same, with too many rows | `SVC` on a sample | It is the simplest short cut. Double the sample while the held-out score rises. |
# | Very many rows in few dimensions, or a kernel of low effective rank | `Nystroem` before `LinearSVC` | It learns from every row, at a cost that grows as $n$. So does `MTSSVC` with subsets of a fixed size; check either against a sample. |
# | Features that must be fixed before any data is seen | `RBFSampler` before `LinearSVC` | It needs no landmarks, though as a rule more features. |
# | The exact SVM, on many computers | `CascadeSVC` | Its shards train apart. On one computer use `SVC`. |
#
# Whatever the data, fit `LinearSVC` too. Its work grows only as $n$, and it tells you what the kernel buys.
# To have the columns encoded and $C$ and $\gamma$ chosen for you, use `AutoSVC`
# ([chapter 12](12-your-own-data.py)).
#
# **When not to use an SVM.** On a large table of mixed columns, with categories, skewed amounts and
# missing cells, try boosted trees first: they need no scaling and no distance. If you need
# probabilities above all, use a loss that estimates them ([chapter 13](13-primal.py)). If the labels
# are noisy and prediction must be quick, avoid the exact kernel machine, which keeps every row that it
# gets wrong. And for raw images or sound, a distance between pixels or samples means little. Learn
# the features by other means, and put a linear machine on those.
#
# ## What to take away
#
# - Keeping $w$ makes a step cost one row, not $n$. Coordinate descent (14.3) suits rows that are nearly
#   orthogonal, such as documents; Newton's method (14.6) suits tables, scaled or not.
# - The duality gap (14.5) bounds the distance from the minimum, and is what `tol` means here.
# - Explicit features can stand in for a kernel when its effective rank is low.
# - Judge any short cut against the exact machine on a sample, and any SVM on a table against trees.
#
# ## Further reading
#
# [Hsieh et al. (2008)](cite:hsieh2008) prove that coordinate descent gains digits at a steady rate.
# [Shalev-Shwartz, Singer and Srebro (2007)](cite:shalev2007) show that the steps Pegasos needs do not
# depend directly on the number of rows. [Yang et al. (2012)](cite:yang2012) compare Nyström with
# Fourier features, in theory and by experiment. Neither thesis uses these methods.
#
# ## Exercises
#
# ### Exercise 14.1
#
# Pegasos was far from the minimum in Figure 14.1. Does that matter? Compare the test accuracy of both
# solvers after 1, 3 and 10 passes with that of the optimum.

# %% [markdown] tags=["solution"]
# Not much. The objective is only a stand-in for the error on new rows, and its last digits do not
# move that. A tight `tol` buys weights that do not depend on the order of the rows, more than it buys accuracy.

# %% tags=["solution"]
test_groups = np.array(test_posts.target_names)[test_posts.target]
is_kept = np.char.endswith(test_groups, "hardware")
Z_test = signed_rows(X_test_posts[is_kept], test_groups[is_kept] == "comp.sys.mac.hardware")
Z = signed_rows(*problems["documents"])
paths = {"coordinate descent": (w for w, _ in coordinate_descent(Z, 1)), "Pegasos": pegasos(Z, 1)}
early = pd.DataFrame(
    {name: [np.mean(Z_test @ w > 0) for w in islice(path, 10)] for name, path in paths.items()},
    index=pd.RangeIndex(1, 11, name="passes"),
)
optimum = weights(LinearSVC(loss="hinge").fit(*problems["documents"]))
table(early.loc[[1, 3, 10]], formats="{:.1%}")
say(f"The optimum scores {np.mean(Z_test @ optimum > 0):.1%}.")

# %% [markdown]
# ### Exercise 14.2
#
# Standardise the tumour table, then add 1,000 to every cell. `SVC(kernel="linear")` finds the same
# boundary as before. Does `LinearSVC`? What does `intercept_scaling` do about it?

# %% [markdown] tags=["solution"]
# The same boundary now needs an intercept of about $-1000 \sum_j w_j$, which the penalty forbids. The
# solver finds weights that sum to nearly zero instead, and so loses one direction. With a constant
# feature of $s$, an intercept $b$ costs only $b^2 / 2s^2$, and a large $s$ sets it free.

# %% tags=["solution"]
X, y = problems["unscaled table"]
shifted = pd.DataFrame(index=pd.Index([1, 1000, 100_000], name="intercept_scaling"))
for s in shifted.index:
    for offset in (0, 1000):
        w = LinearSVC(intercept_scaling=s, tol=1e-8).fit(scale(X) + offset, y).coef_
        shifted.loc[s, f"sum of weights, offset {offset:,}"] = w.sum()
table(shifted, formats="{:.2f}")

# %% [markdown]
# ### Exercise 14.3
#
# With `penalty="l1"` the penalty is $\sum_j |w_j|$, whose corner at zero holds weights there. How few
# words can tell PC from Mac?

# %% [markdown] tags=["solution"]
# A weight stays at zero until the rows pull on it with a force above 1, and the force grows with $C$.
# So $C$ now chooses the number of words.

# %% tags=["solution"]
few = pd.DataFrame(index=pd.Index([0.03, 0.1, 1, 10], name="C"))
for C in few.index:
    model = LinearSVC(penalty="l1", C=C).fit(*problems["documents"])
    few.loc[C, "words"] = np.count_nonzero(model.coef_)
    few.loc[C, "test accuracy"] = np.mean(Z_test @ weights(model) > 0)
table(few, formats={"words": "{:.0f}", "test accuracy": "{:.1%}"})
say(f"The optimum of Exercise 14.1 uses {np.count_nonzero(optimum[:-1]):,} words.")

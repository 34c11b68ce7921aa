# %% [markdown]
# # 8. Dividing the data
#
# The solvers of the earlier chapters tried to reach the optimum in fewer steps. None of them changed
# how the cost grows: on noisy data, twice the rows still take about four times the work. This chapter
# slows the growth itself, by never showing the solver all the rows at once. We can read the rows in
# batches and forget most of them, filter them up a tree of small machines, or cut the input space into
# slabs and keep one machine per slab for good. The last is MTS-SVM, the third contribution of
# [Kinto (2011)](cite:kinto2011). It has to beat a much simpler idea, which is to train on a sample.
#
# **You will learn**
#
# - why training time grows with the square of the rows, and when dividing can help;
# - how an SVM learns from a stream, and how a rotating margin punishes forgetting;
# - how the KKT conditions turn a cascade of guesses into the exact SVM;
# - how MTS-SVM chooses, sizes and routes its subsets, and what that costs in accuracy;
# - when dividing beats a random sample of the rows, in equal time.
#
# You need the KKT conditions of [chapter 2](02-kernels.py) and the cost of an SMO step from
# [chapter 3](03-smo.py).

# %% tags=["parameters"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
import warnings
from itertools import product
from time import thread_time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from thesis_svm import MTSSVC, SVC, SVDD, CascadeSVC, IncrementalSVC
from thesis_svm.datasets import (
    load_adult,
    load_mushroom,
    load_newsgroups,
    load_published,
    make_chessboard,
)
from thesis_svm.partition import feature_entropies, mean_trace
from thesis_svm.publish import style
from thesis_svm.publish.chapter import MARGIN, Part, claim, figure, finding, say, table
from thesis_svm.publish.documents import (
    STOP_WORDS,
    count_pair,
    distances,
    gamma_of,
    local_vectors,
    mean_f1,
)
from thesis_svm.publish.measure import exact, geometric, mean, paired, side_by_side, span, timed
from thesis_svm.text import SmartVectorizer

style.use_style()

# %% [markdown]
# ## Why the cost is quadratic
#
# To certify a solution, a solver must know the decision value
# $f(x_i) = \sum_j \beta_j k(x_j, x_i) + b$ of every row. With $n$ rows and $s$ support vectors that
# takes $n s$ kernel values, unless some can be shown to be negligible. Every row on the wrong side of its margin is
# a support vector, so if the classes overlap, $s$ is a fixed share $q$ of $n$, and
#
# $$
# \text{training cost} \gtrsim n s = q n^2, \qquad \text{cost of one prediction} = s = q n. \tag{8.1}
# $$
#
# With a fifth of the rows support vectors, 1,000 rows need 200,000 kernel values, and a million rows
# 200 billion. We measure this on a chessboard of $4 \times 4$ squares, once clean and once with a tenth of its
# labels flipped. All times in this chapter are processor seconds, added over the cores, so that no
# method gains just by running in parallel.


# %%
def board(n_rows, flipped=0.0, seed=0):
    X, y = make_chessboard(n_rows, random_state=seed)
    return X, y ^ (np.random.default_rng(seed).random(n_rows) < flipped)


clean_svm = SVC(C=1000, gamma=2)
noisy_svm = SVC(C=10, gamma=2)
X_board_test, y_board_test = board(50_000, seed=1)

# %% tags=["hide-input"]
# Run each kind of fit once, so that no timing includes compilation.
MTSSVC(noisy_svm).fit(*board(3000, 0.1)).predict(X_board_test)
for svm, flipped in [(clean_svm, 0), (noisy_svm, 0.1)]:
    svm.fit(*board(10_000, flipped))

# %%
sizes = 2500 * 2 ** np.arange(3 if quick else 5)
growth = {
    name: pd.DataFrame(
        [(timed(svm.fit, *board(n, flipped))[1], len(svm.support_)) for n in sizes],
        columns=["seconds", "support vectors"],
        index=sizes,
    )
    for name, svm, flipped in [("clean", clean_svm, 0), ("10% flipped", noisy_svm, 0.1)]
}
exponent = {name: np.polyfit(np.log(sizes), np.log(runs), 1)[0] for name, runs in growth.items()}

# %% tags=["hide-input"]
# Plot time and support vectors against rows.
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3))
for ax, column in zip(axes, ["seconds", "support vectors"], strict=True):
    for (name, runs), marker in zip(growth.items(), style.MARKERS, strict=False):
        ax.loglog(runs[column], marker=marker, label=name)
    ax.set(xlabel="training rows", ylabel=column)
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.set_xticks([], minor=True)
axes[0].legend()
figure(
    fig,
    "8.1",
    "Training time and support vectors of one SVM on the chessboard. Both axes are logarithmic.",
    alt="Two panels of rising lines. The noisy board has many more support vectors, and they grow faster.",
)
say(
    f"""Fitted over all sizes, with flipped labels, the support vectors grow as $n^{{{exponent["10% flipped"][1]:.2f}}}$ and
    the time as $n^{{{exponent["10% flipped"][0]:.1f}}}$. On the clean board only the rows along the
    edges of the squares matter. They grow as $n^{{{exponent["clean"][1]:.2f}}}$, and the time as
    $n^{{{exponent["clean"][0]:.1f}}}$. Both times include the costs of a fit that grow more slowly than (8.1)."""
)

# %% [markdown]
# Equation (8.1) leaves two ways out. One is to shrink $n$ towards $s$, by dropping the rows that
# will not be support vectors: deleting them does not change the SVM. Incremental learning and the
# cascade do this, and they can only pay if $s$ is much smaller than $n$. The other is to shrink $s$
# too, by giving up the single SVM. That is MTS-SVM.
#
# ## Incremental learning
#
# Suppose that the rows arrive in batches $B_1, B_2, \dots$ and cannot all be stored.
# [Syed, Liu and Sung (1999)](cite:syed1999) train on the first batch, keep its support vectors, add
# the second batch, train again, and so on. A more cautious rule also keeps the rows in a band beyond
# the margin. With $f_t$ the SVM of the memory $M_{t-1}$ and the new batch,
#
# $$
# M_t = \{\, i \in M_{t-1} \cup B_t : \alpha_i > 0 \ \text{ or } \ y_i f_t(x_i) < 1 + \text{band} \,\}. \tag{8.2}
# $$
#
# `IncrementalSVC.partial_fit` is one step of (8.2), and `band=0` is Syed's rule. It bets that a row
# which is far from the margin today will stay far from it. Kinto credits the band to
# [Cauwenberghs and Poggio (2001)](cite:cauwenberghs2001), but the heart of their method is an *exact*
# update: it adds or removes one row while keeping the KKT conditions of all the others.
#
# ### The rotating margin
#
# The bet fails when a batch comes from somewhere new. Below, two discs arrive first. Then a second
# batch of the left-hand class appears above the right-hand disc, and the boundary must turn. It
# should come to rest against the flanks of the discs, where nothing was kept.
#
# [Katagiri and Abe (2006)](cite:katagiri2006) observe that whichever way a hyperplane turns, it
# touches a class at its *surface*. They enclose each class in its smallest sphere, with centre $a$
# and radius $R$ (the SVDD of [chapter 4](04-one-class.py)), and forget only the rows that are deep
# inside it, or in a cone that opens away from the boundary:
#
# $$
# \|x_i - a\| < \rho R \qquad \text{or} \qquad
# \frac{y_i\, w^\top (x_i - a)}{\|w\|\, \|x_i - a\|} > \cos\theta. \tag{8.3}
# $$
#
# Every term is an inner product, so (8.3) works with any kernel. We use the linear one, to see it.


# %%
def disc(rng, centre, radius, n_rows):
    angle = rng.uniform(0, 2 * np.pi, n_rows)
    distance = radius * np.sqrt(rng.random(n_rows))
    return centre + distance[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def kept_by_sphere_and_cone(svm, X, y, rho=0.8, theta=np.pi / 4):
    keep = np.zeros(len(y), dtype=bool)
    normal = svm.coef_[0] / np.linalg.norm(svm.coef_[0])
    for sign in (-1, 1):
        rows = X[y == sign]
        sphere = SVDD(kernel="linear", nu=1 / len(rows)).fit(rows)
        offsets = rows - sphere.dual_coef_[0] @ sphere.support_vectors_
        distance = np.linalg.norm(offsets, axis=1)
        in_sphere = distance < rho * sphere.radius_  # (8.3), left
        in_cone = sign * offsets @ normal > np.cos(theta) * distance  # (8.3), right
        keep[y == sign] = ~(in_sphere | in_cone)
    keep[svm.support_] = True
    return keep


def rotate_the_margin(seed):
    """Return both batches, and for each rule the old rows that it kept and its final SVM."""
    rng = np.random.default_rng(seed)
    X_old = np.vstack([disc(rng, (-2, 0), 1.4, 150), disc(rng, (2, 0), 1.4, 150)])
    y_old = np.repeat([-1, 1], 150)
    X_new, y_new = disc(rng, (2, 2.6), 0.5, 40), np.full(40, -1)
    svm = SVC(kernel="linear", C=100)

    def retrained(keep):
        return clone(svm).fit(np.vstack([X_old[keep], X_new]), np.append(y_old[keep], y_new))

    outcomes = {}
    for name, band in [("support vectors", 0), ("band of 0.5", 0.5)]:
        model = IncrementalSVC(svm, band=band).partial_fit(X_old, y_old)
        kept = model.kept_.X
        outcomes[name] = kept, model.partial_fit(X_new, y_new).estimator_
    keep = kept_by_sphere_and_cone(svm.fit(X_old, y_old), X_old, y_old)
    outcomes["sphere and cone"] = X_old[keep], retrained(keep)
    outcomes["everything"] = X_old, retrained(slice(None))
    return np.vstack([X_old, X_new]), np.append(y_old, y_new), outcomes


# %% tags=["hide-input"]
# Draw what each rule kept, and where its boundary ends up.
def draw_rows(ax, X, y, size=8, **options):
    for label, colour, marker in zip(np.unique(y), style.COLORS, style.MARKERS, strict=False):
        ax.scatter(*X[y == label].T, s=size, color=colour, marker=marker, linewidths=0, **options)


def draw_line(ax, svm, x_values, **options):
    (w1, w2), b = svm.coef_[0], svm.intercept_[0]
    return ax.plot(x_values, -(w1 * np.array(x_values) + b) / w2, **options)[0]


X, y, outcomes = rotate_the_margin(seed=0)
fig, axes = plt.subplots(1, 3, figsize=(style.WIDTH, 2.5), sharey=True)
for ax, (name, (kept, svm)) in zip(axes, outcomes.items(), strict=False):
    draw_rows(ax, X[:300], y[:300], alpha=0.25)
    draw_rows(ax, kept, kept[:, 0] > 0, size=14)
    ax.scatter(*X[300:].T, s=14, color=style.BLUE, marker="x", linewidths=0.8)
    truth = draw_line(ax, outcomes["everything"][1], [-4, 4], color=style.GREY, linestyle="--")
    found = draw_line(ax, svm, [-4, 4], color=style.BLACK, linewidth=1.2)
    ax.set(title=name, xlim=(-3.7, 3.7), ylim=(-2, 3.4), aspect="equal", xticks=[], yticks=[])
labels = ["from the kept rows and the new batch", "from all rows"]
fig.legend([found, truth], labels, loc="outside lower center", ncols=2)
figure(
    fig,
    "8.2",
    "The boundary after a second batch (crosses). Pale rows were forgotten before it came.",
    alt="Three panels of two discs and a new cluster. With only support vectors kept, the boundary "
    "cuts into a disc. The band keeps two caps; the sphere and cone keep two open rings.",
)

# %% [markdown]
# Syed's rule reduces each disc to a point or two, and the new boundary cuts through the forgotten
# rows. The band keeps the caps that faced the old boundary, and the sphere and cone keep two open
# rings. One picture could be luck, so Table 8.1 repeats it on fresh draws.


# %%
def heading(svm):
    return np.degrees(np.arctan2(svm.coef_[0, 1], svm.coef_[0, 0]))


records = []
for seed in range(5 if quick else 30):
    X, y, outcomes = rotate_the_margin(seed)
    for name, (kept, svm) in outcomes.items():
        error = abs(heading(svm) - heading(outcomes["everything"][1]))
        records.append((name, len(kept), error, np.sum(svm.predict(X) != y)))
columns = ["kept", "old rows kept", "error in angle (degrees)", "rows misclassified"]
rotation = pd.DataFrame(records, columns=columns).groupby("kept", sort=False).mean()
table(rotation, "8.1", f"Means over {seed + 1} draws of the rotating margin.", formats="{:.1f}")
say(
    f"""The sphere and cone bring the error from {rotation.iloc[0, 1]:.1f} degrees to
    {rotation.iloc[2, 1]:.1f}, and pay with {rotation.iloc[2, 0] / 300:.0%} of the old rows. The band
    reaches {rotation.iloc[1, 1]:.1f} with {rotation.iloc[1, 0] / 300:.0%}. In many dimensions nearly every row
    lies near the surface of its class and the inner sphere holds few, which is why `IncrementalSVC` uses the band."""
)

# %% [markdown]
# ### A real stream
#
# Does this happen outside a drawing? We stream the Adult census data in ten batches: once shuffled,
# so that every batch resembles the whole, and once in order of schooling, so that none does.

# %%
X_adult, y_adult = load_adult(return_X_y=True)
X_adult_test, y_adult_test = load_adult(subset="test", return_X_y=True)
census = load_adult(encoding="raw").data
adult_svm = SVC(C=1, gamma=0.05)
single_answers = adult_svm.fit(X_adult, y_adult).predict(X_adult_test)

shuffled = np.random.default_rng(0).permutation(len(y_adult))
by_schooling = shuffled[np.argsort(census["education-num"].to_numpy()[shuffled], kind="stable")]
records = []
for name, order in {"shuffled": shuffled, "by schooling": by_schooling}.items():
    for band in [0, 0.1]:
        model = IncrementalSVC(adult_svm, band=band)
        for batch in np.array_split(order, 10):
            model.partial_fit(X_adult[batch], y_adult[batch])
        answers = model.predict(X_adult_test)
        changed, accuracy = np.mean(answers != single_answers), np.mean(answers == y_adult_test)
        records.append((name, band, len(model.kept_.y) / len(y_adult), changed, accuracy))
stream = pd.DataFrame(
    records, columns=["order", "band", "rows kept", "answers changed", "accuracy"]
)
table(
    stream,
    "8.2",
    "Adult in ten batches. Test answers are compared with those of the SVM of all rows.",
    formats={"rows kept": "{:.0%}", "answers changed": "{:.2%}", "accuracy": "{:.2%}"},
)
say(
    f"""The SVM of all rows scores {np.mean(single_answers == y_adult_test):.2%}. On the shuffled
    stream Syed's rule changes {stream["answers changed"][0]:.2%} of its answers, and on the sorted
    one {stream["answers changed"][2]:.2%}; a narrow band brings that to
    {stream["answers changed"][3]:.2%}. The accuracy hardly moves, as the answers that change were
    close calls. But see how little is forgotten. Even Syed's rule keeps
    {stream["rows kept"][0]:.0%} of the rows, since on noisy data the support vectors are many."""
)

# %% [markdown]
# ## The cascade
#
# Incremental learning is a chain, so its batches cannot be trained side by side, and it never learns what its
# forgetting cost. The cascade of [Graf et al. (2004)](cite:graf2004) mends both faults. It deals the
# rows into random shards and trains them side by side. The support vectors of two shards are merged
# and trained again, and so on up a binary tree to one top machine.
#
# That is still a guess: a row dropped by its shard may be needed by the whole. But the guess can be
# checked. Give every row outside the top machine the multiplier $\alpha_i = 0$. The result is a
# feasible point of the full dual, and the rows inside already meet their KKT conditions. So it is
# *the* optimum exactly when
#
# $$
# y_i f(x_i) \ge 1 \quad \text{for every row } i \text{ outside the top machine}. \tag{8.4}
# $$
#
# `CascadeSVC` sends the top machine back to the shards, which test (8.4) on their own rows. The
# violators join the top machine, with the rows that nearly violate, and it is trained again. Its
# rows only ever grow, so the loop ends, and it can end only at the single SVM.

# %%
X, y = board(50_000 if quick else 200_000)
large_board = X, y, X_board_test, y_board_test
cascades, cascade_seconds = {}, {}
for name, svm, data in [
    ("clean chessboard", clean_svm, (X, y)),
    ("Adult", adult_svm, (X_adult, y_adult)),
]:
    cascades[name], cascade_seconds[name] = timed(CascadeSVC(svm).fit, *data)
board_answers = clean_svm.fit(X, y).predict(X_board_test)
board_changed = np.sum(cascades["clean chessboard"].predict(X_board_test) != board_answers)
changed = np.sum(cascades["Adult"].predict(X_adult_test) != single_answers)

# %% tags=["hide-input"]
# Draw the rows that each machine of the cascade trained on.
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3), sharex=True)
for ax, (name, cascade) in zip(axes, cascades.items(), strict=True):
    n_rows = sum(cascade.layer_sizes_[0])
    passes = [f"top, pass {k + 1}" for k in range(cascade.n_passes_)]
    for level, layer in enumerate(cascade.layer_sizes_):
        shares = 100 * np.array(layer) / n_rows
        colour = style.BLUE if len(layer) > 1 else style.ORANGE
        ax.barh(level, shares, left=np.cumsum(shares) - shares, color=colour, ec="white", lw=0.4)
    for level, count in enumerate(cascade.n_violators_, start=3):
        end = 100 * cascade.layer_sizes_[level][0] / n_rows
        ax.text(end + 2, level, f"violators: {count:,}", va="center", fontsize=8)
    ax.set_yticks(range(3 + len(passes)), ["8 shards", "4 merged", "2 merged", *passes])
    ax.set(title=f"{name}, {n_rows:,} rows", xlabel="share of all rows (%)", xlim=(0, 112))
figure(
    fig,
    "8.3",
    "The rows that each layer trains on, from the bottom up, and the violators of (8.4) outside.",
    alt="Two bar charts. On the chessboard the first layer removes nearly all rows. On Adult a third "
    "remains, and the feedback brings most rows back.",
)
say(
    f"""Both cascades end at the single SVM, up to the solver's tolerance: {board_changed} of
    {len(y_board_test):,} test answers differ on the chessboard, and {changed} of {len(y_adult_test):,} on
    Adult. Their routes are unlike. The chessboard's top machine needs
    {cascades["clean chessboard"].layer_sizes_[-1][0] / len(y):.1%} of the rows. Adult's cannot be smaller
    than its {len(adult_svm.support_):,} support vectors. Worse, a machine that has seen only the
    hard rows misjudges the easy ones, so the feedback swells it to
    {cascades["Adult"].layer_sizes_[-1][0] / len(y_adult):.0%} of the data."""
)

# %% [markdown]
# ## MTS-SVM: divide, and never merge
#
# Both methods end in one machine with all $s$ support vectors, which sets a floor under their cost.
# Kinto's *maximal trace subset* SVM removes the floor by leaving out the merge. Random shards would
# then be useless, since each would be a worse copy of the same machine. So he divides the *space*:
#
# 1. choose one feature, and sort the rows by it;
# 2. cut them into $P$ contiguous subsets, which overlap by about a tenth;
# 3. train one SVM on each subset;
# 4. send each new row to the one machine whose range holds it.
#
# Each machine has about $n / P$ rows and $s / P$ support vectors, so (8.1) becomes
#
# $$
# \text{training cost} \gtrsim P \cdot \frac{n}{P} \cdot \frac{s}{P} = \frac{n s}{P},
# \qquad \text{cost of one prediction} = \frac{s}{P}. \tag{8.5}
# $$
#
# If the subsets have a fixed size, $P$ grows with $n$: training is linear in the rows, and the cost
# of a prediction does not grow at all. The loss is statistical. A machine learns nothing from the
# rows of the other slabs, even where the same rule holds there.
#
# ### Twelve rows, by hand
#
# Twelve people, aged 10, 15, and so on to 65, are labelled 1 if they are between 25 and 50 and 0
# otherwise. No single threshold on age gets that right. Cut them into two subsets of six, at 37.5. In the
# younger subset the classes part between 20 and 25, and in the older between 50 and 55, so a linear machine
# in each puts its threshold at 22.5 and at 52.5. A new person of 58 is routed to the older machine, which says
# 0, and the younger is never asked. Each kernel matrix has $6^2$ entries, which makes 72 in place of 144.

# %%
ages = np.arange(10.0, 70, 5)[:, None]
labels = ((ages >= 25) & (ages <= 50)).ravel().astype(int)
halves = MTSSVC(SVC(kernel="linear"), n_subsets=2, overlap=0).fit(ages, labels)
younger, older = (-each.intercept_[0] / each.coef_[0, 0] for each in halves.estimators_)
say(f"""`MTSSVC` cuts at {halves.cuts_[0]:.1f}, finds the thresholds {younger:.1f} and {older:.1f}, and
gives the label {halves.predict([[58]])[0]} to the age of 58.""")

# %% [markdown]
# ### Which feature?
#
# A feature on which most rows agree cannot be cut into equal parts. Kinto takes the one whose values
# are most evenly spread, as judged by the entropy of their histogram. With $p_j$ the share of the
# rows in bin $j$ of 100 equal bins,
#
# $$
# H = -\sum_{j=1}^{100} p_j \ln p_j \le \ln 100. \tag{8.6}
# $$
#
# Rows spread evenly over all bins give $\ln 100 = 4.6$, over two bins $\ln 2 = 0.7$, and in one bin 0.
# Figure 8.4 shows the entropy falling as the values pile up.


# %%
def draw_samples(seed, n_low=1500):
    rng = np.random.default_rng(seed)
    two_steps = np.append(rng.uniform(0, 1, n_low), rng.uniform(0, 2.5, 500))
    return {
        "uniform": rng.uniform(0, 1, 1000),
        "two steps": two_steps,
        "three steps": np.append(two_steps, rng.uniform(0, 3.5, 250)),
        "exponential": rng.exponential(size=1000),
    }


def entropies(samples):
    return pd.Series({name: feature_entropies(x[:, None])[0] for name, x in samples.items()})


samples = draw_samples(seed=0)
entropy = entropies(samples)  # (8.6)

# %% tags=["hide-input"]
# Draw the four histograms.
fig, axes = plt.subplots(1, 4, figsize=(style.WIDTH, 2.1))
for ax, (name, values) in zip(axes, samples.items(), strict=True):
    ax.hist(values, bins=100, histtype="stepfilled")
    ax.set(title=f"{name}\n$H$ = {entropy[name]:.2f}", yticks=[])
    ax.set_xlabel("value")
axes[0].set_ylabel("rows")
figure(
    fig,
    "8.4",
    "The entropy (8.6) of four samples, in nats.",
    alt="Four histograms, from flat to piled up at the left, each with its entropy.",
)

# %% [markdown]
# Note that (8.6) never looks at the labels. It finds a feature that is easy to cut, which need not be
# one that is good to cut (Exercise 8.3).
#
# ### Slabs can be simpler than the whole
#
# A curve is nearly straight over a short stretch. So a subset may need a simpler machine than the
# whole does, as Kinto illustrates with two interlocking bananas. We give each of three subsets a
# *linear* SVM.

# %%
X, y = make_moons(600, noise=0.1, random_state=0)
X_test, y_test = make_moons(6000, noise=0.1, random_state=1)
line = SVC(kernel="linear", C=10).fit(X, y)
slabs = MTSSVC(line, n_subsets=3, split_on=0).fit(X, y)
is_right = pd.Series(slabs.predict(X_test) == y_test)
line_accuracy = line.score(X_test, y_test)

# %% tags=["hide-input"]
# Draw one line, and three.
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 3.0), sharey=True)
for ax in axes:
    draw_rows(ax, X, y)
    ax.set(xlim=(-1.3, 2.3), ylim=(-0.9, 1.4), aspect="equal", xlabel="$x_1$")
draw_line(axes[0], line, [-1.3, 2.3], color=style.BLACK)
edges = [-1.3, *slabs.cuts_, 2.3]
for k, machine in enumerate(slabs.estimators_):
    draw_line(axes[1], machine, edges[k : k + 2], color=style.BLACK)
for start, stop in zip(slabs.ranges_[1:, 0], slabs.ranges_[:-1, 1], strict=True):
    axes[1].axvspan(start, stop, color=style.GREY, alpha=0.3, linewidth=0)
axes[0].set(title=f"one line: {line_accuracy:.1%} right", ylabel="$x_2$")
axes[1].set(title=f"three subsets: {is_right.mean():.1%} right")
figure(
    fig,
    "8.5",
    "Linear machines on two bananas. Rows in a grey overlap train both of its neighbours.",
    alt="Left, one straight line cuts off the tips of two interlocking arcs. Right, three line "
    "segments zigzag between the arcs.",
)

# %% [markdown]
# One line must cut off both tips. Three lines follow the gap, though they do not meet: the decision
# function of an MTS-SVM jumps at every cut.
#
# ### How large a subset?
#
# The method is named after its unit of length. Take a window that covers 5% of the feature's range,
# and sort the values in it, $v_1 \le \dots \le v_m$. The **mean trace** averages the gaps between
# neighbours, the odd ones and the even ones apart:
#
# $$
# T = \frac{T_1 + T_2}{2}, \qquad T_1 = \operatorname{mean}_i\, (v_{2i} - v_{2i-1}), \qquad
# T_2 = \operatorname{mean}_i\, (v_{2i+1} - v_{2i}). \tag{8.7}
# $$
#
# A subset is then some multiple of $T$ wide. But together the odd and even gaps are *all* the gaps,
# and their sum telescopes to $v_m - v_1$. So $T \approx (v_m - v_1) / (m - 1)$: the trace is one
# over the density of the rows.

# %%
window = np.random.default_rng(0).exponential(size=20_000)
window = window[window < 0.05 * window.max()]
trace = mean_trace(window)  # (8.7)
say(
    f"""The first window of an exponential sample holds {len(window):,} rows, and is
    {np.ptp(window) / trace:,.0f} traces wide. A subset of so many traces is a subset of so many rows,
    and that is how to read the parameter `trace_multiple` of `MTSSVC`."""
)

# %% [markdown]
# Real data brings some awkward cases. `MTSSVC` never parts equal values,
# so a feature with many ties may give fewer subsets than were asked for. It routes at the middle of
# each overlap, and sends a value beyond the training range to the nearest end. A subset with one
# class predicts that class.
#
# ## How many subsets?
#
# More subsets mean fewer kernel values and, sooner or later, less accuracy. We trace that trade on Adult and on the
# noisy chessboard, which is scored against its true colours.


# %%
def measure_prediction(model, X_test, y_test, tries=1):
    answers, seconds = timed(model.predict, X_test, tries=tries)
    return {"prediction": seconds, "accuracy": np.mean(answers == y_test)}


def measure(model, X, y, *test, tries=1):
    return {"training": timed(model.fit, X, y)[1]} | measure_prediction(model, *test, tries)


def supports_met(model, X_test):
    """The mean number of support vectors in the machine that answers for a test row."""
    counts = np.array([len(getattr(machine, "support_", [])) for machine in model.estimators_])
    return counts[model.route(X_test)].mean()


def gather(results):
    return pd.DataFrame(list(results.values()), index=list(results))


noisy_board = *board(10_000 if quick else 20_000, 0.1), X_board_test, y_board_test
problems = {
    "Adult": (adult_svm, (X_adult, y_adult, X_adult_test, y_adult_test)),
    "noisy chessboard": (noisy_svm, noisy_board),
}
sweeps = {}
for name, (svm, data) in problems.items():
    results = {}
    for n_subsets in [1, 2, 4, 8, 16, 32, 64]:
        model = MTSSVC(svm, n_subsets=n_subsets)
        result = measure(model, *data)
        results[model.n_subsets_] = result | {"supports": supports_met(model, data[2])}
    sweeps[name] = gather(results)

# %% tags=["hide-input"]
# Plot the costs and the accuracy against the number of subsets.
fig, axes = plt.subplots(1, 3, figsize=(style.WIDTH, 3))
for (name, sweep), marker in zip(sweeps.items(), style.MARKERS, strict=False):
    for ax, cost in zip(axes, ["training", "prediction"], strict=False):
        ax.semilogx(sweep[cost], marker=marker, label=name)
        ax.set_ylabel(f"{cost} (seconds)")
    axes[2].semilogx(100 * (sweep["accuracy"] - sweep.loc[1, "accuracy"]), marker=marker)
for ax in axes:
    ax.set_xlabel("subsets")
    ax.set_xticks([1, 4, 16, 64], [1, 4, 16, 64])
    ax.set_xticks([], minor=True)
for ax in axes[:2]:
    ax.set_ylim(bottom=0)
axes[2].set_ylabel("change in accuracy (points)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
figure(
    fig,
    "8.6",
    "MTS-SVM against its number of subsets. One subset is the single SVM.",
    alt="Three panels. The first two show the seconds to train and to predict. Accuracy falls "
    "steadily on Adult; on the chessboard it rises before it falls.",
)

# %%
adult = sweeps["Adult"]
speedup = adult.loc[1] / adult.loc[8]
loss = 100 * (adult.loc[1, "accuracy"] - adult["accuracy"])
board_accuracy = 100 * sweeps["noisy chessboard"]["accuracy"]
board_gain = board_accuracy.max() - board_accuracy[1]
say(
    f"""On Adult, eight subsets train {speedup["training"]:.1f} times as fast as one and predict
    {speedup["prediction"]:.1f} times as fast, for {loss[8]:.2f} points of accuracy. Checking,
    sorting and copying the rows do not shrink, and each machine has a fixed cost: (8.5) leaves both
    out. The loss keeps growing, to {loss.iloc[-1]:.1f} points at {loss.index[-1]} subsets,
    so the first few cuts are the bargain. On the board they even gain up to {board_gain:.1f} points.
    Some of that is luck: powers of two put cuts on the edges of the squares, which leaves each slab
    a simpler pattern."""
)

# %% [markdown]
# ### Cutting along a direction
#
# A slab need not be at right angles to an axis. As future work, Kinto proposes to sort by the first
# principal component (PCA), along which the rows vary most. He also proposes linear discriminant
# analysis (LDA), to reduce the dimension before the SVM; but two classes leave it one dimension, so the
# SVM could only place thresholds on a linear score. We use that score, along which the classes differ
# most, as another direction to sort by. Both have a value for every row, with few ties, which should
# suit text. We try them on Adult and on four newsgroups at once.

# %%
topics = ["comp.graphics", "misc.forsale", "rec.sport.baseball", "sci.med"]
train, test = (load_newsgroups(categories=topics, subset=part) for part in ("train", "test"))
vectorizer = SmartVectorizer(stop_words=STOP_WORDS).fit(train.data)
posts = vectorizer.transform(train.data), train.target, vectorizer.transform(test.data), test.target
problems["four newsgroups"] = SVC(C=10, gamma=1), posts

records = []
for name in ["Adult", "four newsgroups"]:
    svm, (X, y, X_test, y_test) = problems[name]
    records.append((name, "nothing", 1, 1.0, svm.fit(X, y).score(X_test, y_test)))
    for split_on in ["entropy", "pca", "lda"]:
        model = MTSSVC(svm, n_subsets=8, split_on=split_on).fit(X, y)
        largest = model.subset_sizes_.max() / len(y)
        records.append((name, split_on, model.n_subsets_, largest, model.score(X_test, y_test)))
columns = ["data", "split on", "subsets", "largest subset", "accuracy"]
directions = pd.DataFrame(records, columns=columns)
table(
    directions,
    "8.3",
    "Eight subsets asked for, along three directions.",
    formats={"largest subset": "{:.0%}", "accuracy": "{:.1%}"},
)
accuracy = directions.set_index(["data", "split on"])["accuracy"]
on_text = accuracy["four newsgroups"]
absent = 1 - posts[0][:, [feature_entropies(posts[0]).argmax()]].nnz / len(train.target)
say(
    f"""On Adult the direction hardly matters. On text, entropy's word is absent from {absent:.0%} of the posts,
    which must share one subset. PCA cures that, but not the real trouble: every direction loses at
    least {100 * (on_text["nothing"] - on_text.iloc[1:].max()):.1f} points, since a few hundred posts are
    too few to learn a vocabulary. LDA, at {on_text["lda"]:.0%}, has a fault of its own. Its cuts run
    *along* the class boundary, so each slab holds mostly one class, and a post that the projection
    misplaces reaches a machine that has hardly seen its kind."""
)

# %% [markdown]
# ## Is dividing worth it?
#
# ### Against the single SVM
#
# All three methods were designed round solvers far slower than ours. Table 8.4 sets them, with
# their default settings, beside a single SVM that is fast.

# %%
problems["clean chessboard"] = clean_svm, large_board
results = {}
for name in ["clean chessboard", "noisy chessboard", "Adult"]:
    svm, data = problems[name]
    for model in [svm, IncrementalSVC(svm), CascadeSVC(svm), MTSSVC(svm)]:
        key = f"{name}, {len(data[1]):,} rows", type(model).__name__
        if isinstance(model, CascadeSVC) and name in cascades:  # trained for Figure 8.3
            results[key] = measure_prediction(cascades[name], *data[2:])
            results[key]["training"] = cascade_seconds[name]
        else:
            results[key] = measure(model, *data)
race = pd.DataFrame(
    list(results.values()), pd.MultiIndex.from_tuples(results, names=["data", "method"])
)
table(
    race,
    "8.4",
    "Processor seconds to train and to predict the test rows, and test accuracy.",
    formats={"training": "{:.2f}", "prediction": "{:.3f}", "accuracy": "{:.2%}"},
)
times = race["training"].unstack()
relative = times.div(times["SVC"], axis=0)
scores = 100 * race["accuracy"].unstack()
say(
    f"""Incremental learning takes {span(relative["IncrementalSVC"], ".1f")} times as long as the single SVM,
    and the cascade {span(relative["CascadeSVC"], ".1f")} times. MTS-SVM needs {span(relative["MTSSVC"], ".0%")}
    of the time, and loses at most {(scores["SVC"] - scores["MTSSVC"]).max():.2f} points."""
)

# %% [markdown]
# Equation (8.1) says what to expect. The fast solver already works on a small set of promising rows at a time
# and only checks the rest, so it *is* a filter of support vectors, and comes close to the floor of
# $n s$. The cascade must pay that floor in every test of (8.4). Only a method that changes the
# model gets beneath it.
#
# ### Against a sample, in equal time
#
# The plainest way to change the model is to throw rows away. By (8.1), the exact SVM of a random
# $n / \sqrt{P}$ rows costs as much as the $P$ subsets of (8.5). So the choice is between one machine
# that has seen $n / \sqrt{P}$ rows from everywhere, and one that has seen only $n / P$, but all from
# the slab of the row in question. The slab is the better teacher if the rows that matter to a
# prediction, its near neighbours, lie in it.
#
# We set `MTSSVC`, at its defaults, against `SVC` with the same $C$ and $\gamma$ and one thread each, in two ways.
# The sample of *equal cost* has the $n / \sqrt{P}$ rows of (8.1), on any computer. The sample of *equal time* is
# sized by the clock, from the times of that sample and of a larger one. Beside the boards and Adult stands a problem in which no one
# feature matters much: 16 noisy clusters in ten dimensions, with ten more features that add nothing.


# %%
def equal_time(svm, X, y, X_test, y_test):
    svm, rng = clone(svm).set_params(n_jobs=1), np.random.default_rng(0)

    def fit_samples(size, count):
        """Return the mean seconds, and the share of these machines that get each test row right."""
        drawn = [rng.permutation(len(y))[: round(size)] for _ in range(count)]
        fits = [timed(clone(svm).fit, X[rows], y[rows], clock=thread_time) for rows in drawn]
        is_right = [model.predict(X_test) == y_test for model, _ in fits]
        return np.mean([seconds for _, seconds in fits]), np.mean(is_right, axis=0)

    divided, budget = timed(MTSSVC(svm, n_jobs=1).fit, X, y, clock=thread_time)
    by_subsets = divided.predict(X_test) == y_test
    small = len(y) / np.sqrt(divided.n_subsets_)
    small_seconds, at_equal_cost = fit_samples(small, 2)
    power = np.clip(np.log(fit_samples(1.5 * small, 1)[0] / small_seconds) / np.log(1.5), 1, 2)
    size = round(min(small * (budget / small_seconds) ** (1 / power), len(y)))
    seconds, in_equal_time = fit_samples(size, 3)

    neighbours = (
        NearestNeighbors(n_neighbors=10, algorithm="brute").fit(X).kneighbors(X_test[:300])[1]
    )
    in_slab = divided.route(X)[neighbours] == divided.route(X_test[:300])[:, None]
    return {
        "rows": len(y),
        "accuracy of MTS": by_subsets.mean(),
        "sample of equal cost": round(small),
        "points gained at equal cost": paired(100 * by_subsets, 100 * at_equal_cost),
        "sample of equal time": size,
        "seconds, MTS": budget,
        "seconds, sample": seconds,
        "points gained in equal time": paired(100 * by_subsets, 100 * in_equal_time),
        "neighbours in the slab": in_slab.mean(),
    }


n_rows = 40_000 if quick else 100_000
X, y = make_classification(
    n_rows + 20_000, 20, n_informative=10, n_clusters_per_class=8, flip_y=0.1, random_state=0
)
clusters = X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]
contests = {
    "clusters in 20 dimensions": (SVC(), *clusters),
    "a noisy chessboard": (noisy_svm, *board(n_rows, 0.1), X_board_test, y_board_test),
    "a clean chessboard": (clean_svm, *large_board),
    "the Adult census": (adult_svm, *problems["Adult"][1]),
}
duel = pd.DataFrame(side_by_side(lambda job: equal_time(*job), contests.values()), list(contests))

# %% tags=["hide-input"]
# The table, and its answer
PATTERNS = ["{:,}", "{:.1%}", "{:,}", "{:+.2f}", "{:,}", "{:.2f}", "{:.2f}", "{:+.2f}", "{:.0%}"]
shown = pd.DataFrame(
    {name: duel[name].map(pattern.format) for name, pattern in zip(duel, PATTERNS, strict=True)}
)
table(
    shown.T,
    "8.5",
    """MTS-SVM on all rows against the exact SVM on a sample, averaged over two samples of equal cost and three of equal
    time. The 95% intervals are over the test rows, and leave out the luck of the samples. The last line is the share of a test row's ten nearest training
    rows that lie in its own slab.""",
)
gained = duel["points gained in equal time"].map(lambda effect: f"{exact(effect.value):+.1f}")
finding(
    "When does MTS-SVM beat one SVM trained for as long on a random sample?",
    "When the labels are noisy and its slabs keep similar examples together: its lead in accuracy is "
    f"{gained['a noisy chessboard']} points on a noisy pattern in two dimensions, but "
    f"{gained['the Adult census']} on census records and {gained['clusters in 20 dimensions']} on "
    "clusters in twenty dimensions.",
)

# %% [markdown]
# The row of equal cost needs no clock, and the last row explains it. In two dimensions a slab holds nearly all of a row's neighbours, so its machine loses little by not
# seeing the rest. On the noisy board every further row helps to average the noise away; on the clean
# one a sample already leaves next to no error to remove. In twenty
# dimensions, two rows can be close and still differ in any one feature. A slab is then little better
# than a random sample, and a smaller one than the exact SVM can afford.
#
# Four problems suggest this rule, and do not prove it. The board is also kind to slabs, which gain on it in
# Figure 8.6 even against the SVM of *all* the rows.
#
# ### Which method, when?
#
# | Your situation | Use |
# |:--|:--|
# | The single SVM trains in a time that you can accept. | `SVC`. Nothing here is reliably more accurate. |
# | Training is too slow. | `SVC` on a random sample, first. Double the sample until the held-out score stops rising or the time runs out. |
# | The score is still rising, and the features are few, or one of them decides which rows are alike. | `MTSSVC`. Keep it if it beats the sample on held-out rows. |
# | Prediction is too slow. | A sample or `MTSSVC`: both have fewer support vectors. |
# | The data is text, or has few rows for its features. | `SVC`. Every slab would need all the rows to learn its words. |
# | The rows arrive over time, or do not fit in memory. | `IncrementalSVC.partial_fit`, with large batches, and a wider band if the stream is ordered. It saves memory, not time. |
# | You need the exact SVM, support vectors are rare, and you have many computers. | `CascadeSVC`. It does more work in all, but only the small top machine is serial. On one computer, use `SVC`. |
#
# ### On a cluster
#
# `CascadeSVC` and `MTSSVC` hand their shards to joblib, which uses the local cores unless it is told
# otherwise. These lines send them to a Dask cluster whose workers have this package installed:
#
# ```python
# from dask.distributed import Client
# from joblib import parallel_config
#
# with Client("tcp://scheduler:8786"), parallel_config(backend="dask"):
#     model = MTSSVC(SVC(C=10)).fit(X, y)
# ```
#
# `Client()` with no address starts workers on your own computer. The package's tests do so, and check
# that the model is the local one. The rows must still fit in the memory of the calling process, and
# shipping a shard pays only if it takes longer to train than to send. `make bench` takes `MTSSVC` to
# a million rows.
#
# ## What to take away
#
# - Training costs about rows times support vectors, and noise makes support vectors.
# - Forgetting rows is safe only while the margin stays put. A band is cheap insurance.
# - The KKT conditions certify a solution however it was found, which makes the cascade exact.
# - MTS-SVM divides both costs by up to its number of subsets. A few cost little accuracy if the
#   rows are many, and much if they are few.
# - Try a random sample first. Slabs beat it only where they keep a row's neighbours together.
#
# ## Kinto's claims
#
# The thesis makes six claims about MTS-SVM, which we judge by the [scorecard's rule](../book/scorecard.md).
# It gives no $C$, so as in [chapter 5](05-documents.py) we take $C = 10$, and read a width
# $\sigma$ as $\gamma = 1 / (2\sigma^2)$.
#
# ### Entropy and the bananas
#
# We draw the samples of Figure 8.4 and the bananas of Figure 8.5 afresh. A problem counts as linear
# where a line is as good as an RBF kernel. An outer slab could be easy merely because it holds one
# class, so we also try the rule that gives each slab its commoner class.

# %% tags=["hide-input"]
# Twenty draws of the samples and of the bananas
falls = {
    size: -pd.DataFrame([entropies(draw_samples(seed, size - 500)) for seed in range(20)]).diff(
        axis=1
    )
    for size in (2000, 1000)
}
X_test, y_test = make_moons(6000, noise=0.1, random_state=1)
records = []
for seed in range(2, 22):
    X, y = make_moons(600, noise=0.1, random_state=seed)
    slab = slabs.fit(X, y).route(X_test)
    commoner = pd.Series(y).groupby(slabs.route(X)).mean().round().to_numpy()
    answers = {
        "one line": line.fit(X, y).predict(X_test),
        "three lines": slabs.predict(X_test),
        "RBF": SVC(C=10).fit(X, y).predict(X_test),
        "commoner class": commoner[slab],
    }
    is_right = pd.DataFrame(answers).eq(y_test, axis=0)
    records.append(pd.concat({"all": is_right.mean(), "outer": is_right[slab != 1].mean()}))
bananas = pd.DataFrame(records)

# The verdict on entropy and the bananas
whole, outer = bananas["all"], bananas["outer"]
printed_entropy = load_published("kinto-figure-8.5-8.9").set_index("distribution")["entropy"]
printed_falls = -printed_entropy.diff()
smaller = entropies(draw_samples(seed=0, n_low=500))
claim(
    "K12",
    "Entropy falls as values concentrate, and three subsets make most of a banana problem linear.",
    published=f"Entropies of {', '.join(f'{value:.2f}' for value in printed_entropy.iloc[:3])}; a line "
    "separates the outer two of three subsets (Kinto's Figures 8.5 to 8.7 and 8.10).",
    rule=f"{len(bananas)} draws of the three samples that the text defines, under both sizes that it gives the second, and of two moons. In the "
    "outer subsets a line must be no worse than an RBF kernel.",
    ours=f"Entropies of {', '.join(f'{value:.2f}' for value in entropy.iloc[:3])}. One line is "
    f"{whole['one line'].mean():.1%} right and three are {whole['three lines'].mean():.1%}.",
    parts=[
        *(
            Part(
                f"fall in entropy to {name}, second sample of {size:,}",
                mean(falls[size][name]),
                published=printed_falls[name],
                format=".2f",
            )
            for size, name in product(falls, ["two steps", "three steps"])
        ),
        Part(
            "accuracy, three lines minus one",
            paired(whole["three lines"], whole["one line"]),
            format=".1%",
        ),
        Part(
            "accuracy in the outer subsets, lines minus RBF",
            paired(outer["three lines"], outer["RBF"]),
            no_worse_within=MARGIN,
            format=".1%",
        ),
    ],
    cause="A second sample of 1,000 values in place of 2,000 gives entropies of "
    f"{smaller['two steps']:.2f} and {smaller['three steps']:.2f}; neither reading gives both of his. "
    f"In the outer subsets the commoner class alone is {outer['commoner class'].mean():.1%} right, "
    f"and a line {outer['three lines'].mean():.1%}.",
)

# %% [markdown]
# ### Adult, by age
#
# Kinto cuts the ages into 13 overlapping ranges and scores each by five repeats of two-fold
# cross-validation. The score is [evidently](../book/deviations/partition.md#experiments) the mean of the two classes' F1,
# on which guessing earns at most 50. We run the data *unprocessed*, with the 14 attributes in their own units and a
# width of 10, and *scaled*, in the form used above. His text says the first and his scores suggest the second, so
# both readings are judged.

# %% tags=["hide-input"]
# Score each age group in both forms
X_unscaled, _ = load_adult(encoding="ordinal", scale=False, return_X_y=True)
forms = {
    "unprocessed": (X_unscaled, SVC(C=10, gamma=gamma_of(10))),
    "scaled": (X_adult, adult_svm),
}
adult_entropy = pd.Series(feature_entropies(X_unscaled), census.columns)
groups = load_published("kinto-table-8.1").set_index("group")
age = census["age"].to_numpy()
folds = RepeatedStratifiedKFold(n_splits=2, n_repeats=1 if quick else 5, random_state=0)


def two_class_f1(svm, X, y):
    return 100 * mean_f1(np.eye(2)[y], np.eye(2)[svm.predict(X)])


def cross_validated(X, svm, low, high):
    rows = (low <= age) & (age <= high)
    X, y, svm = X[rows], y_adult[rows], clone(svm).set_params(n_jobs=1)
    splits = folds.split(X, y)
    return np.mean([two_class_f1(svm.fit(X[a], y[a]), X[b], y[b]) for a, b in splits])


def score_ages(low, high):
    return {name: cross_validated(*form, low, high) for name, form in forms.items()}


by_age = pd.DataFrame(side_by_side(score_ages, groups["low"], groups["high"]), groups.index)
by_age.insert(0, "Kinto", groups["f1"])
adults = by_age.loc[3:]
misses = adults.sub(adults["Kinto"], axis=0).abs()
distance, later = misses.mean(), misses.loc[4:].mean()

# Plot F1 by age group.
labels = {"Kinto": "Kinto", "unprocessed": "ours, unprocessed", "scaled": "ours, scaled"}
fig, ax = plt.subplots(figsize=(style.WIDTH, 3.2))
for name, colour, marker in zip(by_age, [style.BLACK, *style.COLORS], style.MARKERS, strict=False):
    ax.plot(by_age[name], color=colour, marker=marker, label=labels[name])
ax.set_xticks(groups.index, [f"{row.low}-{row.high}" for row in groups.itertuples()], fontsize=8)
ax.set(xlabel="ages", ylabel="mean F1 of the two classes (%)")
ax.legend(loc="center right")
figure(
    fig,
    "8.7",
    "F1 in each age group: Kinto's Table 8.1, and our two forms of the data.",
    alt="Kinto's curve and the scaled curve rise together from 50 to about 77 percent. The unprocessed "
    "curve stays below 50.",
)
say(
    f"""In the third group the scaled data scores {adults["scaled"][3]:.0f}, against his {adults["Kinto"][3]:.0f}. From the fourth on it
    follows his curve to {later["scaled"]:.1f} points on average, and the unprocessed data misses
    it by {later["unprocessed"]:.0f}. The census weight `fnlwgt`, with a standard deviation of
    {census["fnlwgt"].std():,.0f}, swamps every distance and says next to nothing about income. No other
    width mends that (Exercise 8.5)."""
)

# %% tags=["hide-input"]
# The verdict on Adult
runner_up = adult_entropy.drop("age").nlargest(1)
only_scaled = cross_validated(scale(X_unscaled), forms["unprocessed"][1], 30, 34)
claim(
    "K13",
    "On Adult, entropy picks age, and the age groups from the third on are classified well.",
    published=f"F1 of {span(adults['Kinto'], '.1f')} (Kinto's Table 8.1), on unprocessed data (his section 5.1.3).",
    rule="The mean F1 of the two classes, on unprocessed and on scaled data, against the 50 of guessing, with an "
    "interval over groups 3 to 13.",
    ours=f"F1 of {span(adults['unprocessed'], '.1f')} unprocessed, and {span(adults['scaled'], '.1f')} scaled.",
    parts=[
        Part(
            f"entropy of age minus that of {runner_up.index[0]}, the highest other",
            exact(adult_entropy["age"] - runner_up.iloc[0]),
            format=".2f",
        ),
        *(
            Part(
                f"F1, {name}",
                mean(adults[name]),
                null=50,
                published=adults["Kinto"].mean(),
                format=".1f",
            )
            for name in forms
        ),
    ],
    cause=f"The scaled reading explains his figures, to {distance['scaled']:.1f} points in the average group, "
    f"and the unprocessed one misses them by {distance['unprocessed']:.0f}. On the ages 30 to 34, "
    f"standardising the 14 attributes, with no other change, takes F1 from "
    f"{by_age.loc[5, 'unprocessed']:.1f} to {only_scaled:.1f}, and the scaled form's coding, C and "
    f"width take it to {by_age.loc[5, 'scaled']:.1f}; his is {by_age.loc[5, 'Kinto']:.1f}.",
)

# %% [markdown]
# ### Two or five subsets against their union
#
# His times, up to hours for a few thousand rows, belong to his program. We judge speed by the
# **counted work** of Keerthi's SMO, which was his solver: kernel values computed plus gradient entries
# updated. Seconds stand beside it. To see what the choice of feature contributes, we also train on
# *random* subsets of the same sizes. There are three experiments.
#
# - **Adult.** The ages 30 to 34, whole and one age at a time, in both forms.
# - **Newsgroups.** alt.atheism against each of five groups, in two subsets, with the ATN weights of
#   chapter 5. Both machines get his subsets' width, and then the median distance between training posts.
# - **Mushroom.** Two subsets without overlap, with a random third of the rows held out. He reports that
#   entropy chose the first attribute, so we run that beside entropy's actual choice.


# %% tags=["hide-input"]
# The three experiments
def compare(svm, data, division):
    """Train Keerthi's SMO on all rows and on subsets; return the scores, and ratios of the costs."""
    X, y, X_test, y_test = data
    single = clone(svm).set_params(solver="keerthi", n_jobs=1)
    divided = MTSSVC(single, n_jobs=1, **division)
    divided.fit(X[::20], y[::20]).predict(X[:20])  # so that no timing includes compilation
    whole, parts = (measure(model, *data, tries=3) for model in (single, divided))
    rng = np.random.default_rng(0)
    drawn = [rng.choice(len(y), size, replace=False) for size in divided.subset_sizes_]
    at_random = [clone(single).fit(X[rows], y[rows]) for rows in drawn]

    def work(machines):
        return sum(trace.work for each in machines for trace in getattr(each, "traces_", []))

    return {
        "work": work([single]) / work(divided.estimators_),
        "work, random": work([single]) / work(at_random),
        "training time": whole["training"] / parts["training"],
        "support vectors": len(single.support_) / supports_met(divided, X_test),
        "the same, random": len(single.support_) / np.mean([len(m.support_) for m in at_random]),
        "prediction time": whole["prediction"] / parts["prediction"],
        "seconds": whole["training"],
        "single": whole["accuracy"],
        "MTS": parts["accuracy"],
        "random": np.mean([each.score(X_test, y_test) for each in at_random]),
    }


jobs = {}
X_unscaled_test, _ = load_adult(subset="test", encoding="ordinal", scale=False, return_X_y=True)
fifth, fifth_test = (np.isin(X[:, 0], range(30, 35)) for X in (X_unscaled, X_unscaled_test))
for (name, (X, svm)), X_test in zip(forms.items(), [X_unscaled_test, X_adult_test], strict=True):
    data = X[fifth], y_adult[fifth], X_test[fifth_test], y_adult_test[fifth_test]
    jobs[f"Adult, {name}", 0] = svm, data, {"n_subsets": 5, "overlap": 0, "split_on": 0}

printed_news = load_published("kinto-table-8.4-8.13")
for group, width in printed_news.groupby("rival")["width"].first().items():
    (train, y), (test, y_test) = (
        count_pair("alt.atheism", group, part) for part in ("train", "test")
    )
    X, X_test = local_vectors("atn", train, y, test)
    data = X, y, X_test, y_test
    widths = {"his widths": width, "median width": np.median(distances(X))}
    for name, sigma in widths.items():
        svm = SVC(C=10, gamma=gamma_of(sigma))
        jobs[f"newsgroups, {name}", group] = svm, data, {"n_subsets": 2}

mushroom = load_mushroom(encoding="ordinal")
columns = {"first attribute": 0, "highest entropy": "entropy"}
for (name, column), seed in product(columns.items(), range(3 if quick else 8)):
    X, X_test, y, y_test = train_test_split(
        mushroom.data, mushroom.target, test_size=1 / 3, random_state=seed
    )
    division = {"n_subsets": 2, "overlap": 0, "split_on": column}
    jobs[f"Mushroom, {name}", seed] = SVC(C=10), (X, y, X_test, y_test), division
results = side_by_side(compare, *zip(*jobs.values(), strict=True), processes=True)
runs = pd.DataFrame(results, pd.MultiIndex.from_tuples(jobs))

# The means of each experiment
SCORES = ["single", "MTS", "random"]
ratios = np.exp(np.log(runs.drop(columns=SCORES)).groupby(level=0, sort=False).mean())
seconds = ratios.pop("seconds")
accuracies = runs[SCORES].groupby(level=0, sort=False).mean()
table(
    ratios,
    "8.6",
    """Kinto's three experiments: the single SVM's cost over that of the subsets, as geometric means. Above 1
    favours MTS-SVM. Each column marked "random" repeats the one before it for random subsets of the same sizes.""",
    formats="{:.2f}",
)
table(accuracies, "8.7", "Mean test accuracy in the same runs.", formats="{:.1%}")

# %% [markdown]
# The work falls by something near the factor $P$ of (8.5). The seconds need not follow: each step of
# the readable solver has a fixed cost, and the subsets together take about as many steps as the whole.
# On text the subsets cost accuracy under both widths: a machine that sees half the posts learns fewer
# words. Random subsets save nearly as much work and are about as accurate, so in these experiments the gain
# comes from dividing, and hardly from the choice of feature.


# %% tags=["hide-input"]
# The verdicts on speed
def printed_pairs(printed, key):
    """For each published comparison: the time ratio, and the change in right answers."""
    printed = printed.assign(right=printed["true_negatives"] + printed["true_positives"])
    totals = printed.groupby(["machine", key])[["seconds", "right"]].sum()
    ratio = totals.loc["single"] / totals.loc["subset"]
    return ratio["seconds"], 1 / ratio["right"] - 1


def right_answers(runs, machine="MTS"):
    return mean(runs[machine] / runs["single"] - 1)


def as_many_right(runs, printed_change, reading):
    """No worse, within the largest loss that the thesis accepts."""
    margin = -printed_change.min()
    name = f"change in right answers, {reading}"
    return Part(name, right_answers(runs), no_worse_within=margin, format=".1%")


def work_and_time(experiment):
    work, time = ratios.loc[experiment, ["work", "training time"]]
    ms = 1000 * seconds[experiment]
    return f"a ratio of {work:.2f} in work and {time:.2f} in time ({ms:.0f} ms whole, {ms / time:.0f} ms divided)"


def at_random(runs):
    return (
        f"Random subsets of the same sizes give a work ratio of {geometric(runs['work, random']):.2f}, "
        f"and change the right answers by {right_answers(runs, 'random'):.1%}."
    )


ages_printed = load_published("kinto-table-8.3")
printed_gain = load_published("kinto-table-8.2")["seconds"][4] / ages_printed["seconds"].sum()
claim(
    "K14",
    "Five single-age subsets of Adult train many times faster than their union.",
    published=f"{printed_gain:.0f} times as fast (Kinto's Tables 8.2 and 8.3).",
    rule="The counted work of Keerthi's SMO on the union over that on the subsets, in both forms of the data.",
    ours=f"Unprocessed, {work_and_time('Adult, unprocessed')}; scaled, {work_and_time('Adult, scaled')}.",
    parts=[
        Part(
            f"work ratio, {name}",
            exact(ratios["work"][f"Adult, {name}"]),
            null=1,
            published=printed_gain,
            format=".1f",
        )
        for name in forms
    ],
    cause=f"Random subsets of the same sizes give {ratios['work, random']['Adult, unprocessed']:.1f}. Neither form "
    "explains his figure, which needs a cost "
    f"that grows as the rows to the power {1 + np.log(printed_gain) / np.log(5):.1f}; why his program's did is not isolated.",
)

news, news_wider = runs.loc["newsgroups, his widths"], runs.loc["newsgroups, median width"]
printed_ratio, printed_change = printed_pairs(printed_news, "rival")
one_width = printed_news.groupby("rival")["width"].nunique() == 1
parts = []
for name, pairs in {"his widths": news, "median width": news_wider}.items():
    parts += [
        Part(f"work ratio, {name}", geometric(pairs["work"]), null=1, format=".2f"),
        Part(
            f"ratio in his pairs of one width, {name}",
            geometric(pairs["work"][one_width]),
            null=1,
            published=geometric(printed_ratio[one_width]).value,
            format=".2f",
        ),
        as_many_right(pairs, printed_change, name),
    ]
claim(
    "K15",
    "On 20 Newsgroups, two subsets train faster than one SVM, with about as many right answers.",
    published=f"Time ratios of {span(printed_ratio, '.1f')}, and {span(-printed_change, '.1%')} fewer right "
    "answers (Kinto's Tables 8.4 to 8.13).",
    rule=f"Five pairs, at his subsets' widths and at the median distance. The magnitude uses the {one_width.sum()} pairs in which he "
    "gave both machines one width. The margin is his own largest loss.",
    ours=f"At his widths, {work_and_time('newsgroups, his widths')}. At the median width, "
    f"{work_and_time('newsgroups, median width')}.",
    parts=parts,
    cause=at_random(news),
)

by_column = {name: runs.loc[f"Mushroom, {name}"] for name in columns}
printed_ratio, mushroom_change = printed_pairs(load_published("kinto-table-8.14"), "repeat")
parts = []
for name, splits in by_column.items():
    his = geometric(printed_ratio).value
    parts += [
        Part(f"work ratio, {name}", geometric(splits["work"]), null=1, published=his, format=".2f"),
        as_many_right(splits, mushroom_change, name),
    ]
claim(
    "K16",
    "On Mushroom, two subsets train faster than one SVM, with about as many right answers.",
    published=f"Time ratios of {span(printed_ratio, '.1f')}, and at worst {-mushroom_change.min():.1%} fewer "
    "right answers (Kinto's Table 8.14).",
    rule=f"{len(splits)} random splits, divided on the first attribute, which he names, and on that of highest "
    "entropy, which his method picks. The margin is his own largest loss.",
    ours=" ".join(f"By the {name}, {work_and_time(f'Mushroom, {name}')}." for name in columns),
    parts=parts,
    cause=at_random(by_column["first attribute"]),
)

# %% [markdown]
# ### Prediction
#
# A machine trained on fewer rows nearly always has fewer support vectors, so counting them is a test that
# MTS-SVM can hardly fail. Throwing rows away would pass it too. The saving is worth having only if the answers
# stay as good, as Kinto says they do, so K17 asks for both on the same runs.

# %% tags=["hide-input"]
# The verdict on prediction
problem_means = pd.concat([ratios, accuracies], axis=1)
readings = {
    "as published": [problem_means.loc[["Adult, unprocessed", "Mushroom, first attribute"]], news],
    "second reading": [
        problem_means.loc[["Adult, scaled", "Mushroom, highest entropy"]],
        news_wider,
    ],
}
readings = {name: pd.concat(frames) for name, frames in readings.items()}
parts = []
for name, frame in readings.items():
    parts += [
        Part(
            f"ratio of support vectors, {name}",
            geometric(frame["support vectors"]),
            null=1,
            format=".2f",
        ),
        as_many_right(frame, pd.concat([printed_change, mushroom_change]), name),
    ]
both = pd.concat(readings)
claim(
    "K17",
    "MTS-SVM meets fewer support vectors per prediction, so it predicts faster, with about as many right answers.",
    published="Stated without figures for prediction (Kinto's sections 8.2 and 8.3).",
    rule="The single SVM's support vectors over those that a test row meets, and the change in right answers, on "
    "his seven problems: as published, and in the second row of each experiment in Table 8.6 of this book. The margin "
    "is his own largest loss.",
    ours=f"On these small problems the ratio in prediction time is {span(ratios['prediction time'], '.1f')}. On all "
    f"of Adult, eight subsets meet {speedup['supports']:.1f} times fewer support vectors, take "
    f"{1000 * adult['prediction'][8]:.0f} ms against {1000 * adult['prediction'][1]:.0f} ms, and lose {loss[8]:.2f} points.",
    parts=parts,
    cause="Fewer rows to a machine, and hardly the routing. One SVM on a random sample of a subset's size gives ratios of "
    + " and ".join(f"{geometric(frame['the same, random']):.2f}" for frame in readings.values())
    + f", and changes the right answers by {exact(right_answers(both, 'random').value):.1%} where the subsets "
    f"change them by {exact(right_answers(both).value):.1%}.",
)

# %% [markdown]
# ## In the theses
#
# | Here | [Kinto (2011)](cite:kinto2011) |
# |:--|:--|
# | incremental learning, the band, the sphere and cone | section 3.2 |
# | the cascade | section 8.1 |
# | entropy, the mean trace, Adult | section 8.2 |
# | newsgroups and mushrooms | sections 8.3 and 8.4 |
# | PCA, LDA and the self-organising map | section 9.2 |
#
# Kinto describes the first two methods and does not run them. Souza does not treat the subject. The
# [deviations page](../book/deviations/partition.md) lists each choice that we had to make.
#
# ## Further reading
#
# [Graf et al. (2004)](cite:graf2004) give the cascade's proof of convergence and its timings on a
# cluster. [Cauwenberghs and Poggio (2001)](cite:cauwenberghs2001) run their exact update backwards too,
# which yields the leave-one-out error without training again.
#
# ## Exercises
#
# ### Exercise 8.1
#
# Overlap is not free. If every subset grows by a share $o$, what does (8.5) become? Then measure
# what the overlap buys on the clean chessboard, with 20,000 rows in 16 subsets.

# %% [markdown] tags=["solution"]
# Rows and support vectors both grow by $1 + o$, so training costs $(1 + o)^2$ times as much and a
# prediction $1 + o$ times. In return, a machine has rows on both sides of every point that it
# answers for.

# %% tags=["solution"]
X, y = board(20_000)
errors = pd.DataFrame(index=pd.Index([0, 0.1, 0.3, 1], name="overlap"))
for overlap in errors.index:
    model = MTSSVC(clean_svm, n_subsets=16, overlap=overlap).fit(X, y)
    errors.loc[overlap, "rows trained on"] = model.subset_sizes_.sum()
    errors.loc[overlap, "test error"] = 1 - model.score(X_board_test, y_board_test)
single_error = 1 - clean_svm.fit(X, y).score(X_board_test, y_board_test)
table(errors, formats={"rows trained on": "{:,.0f}", "test error": "{:.2%}"})
say(
    f"""The error falls as the overlap grows, but stays above the single SVM's {single_error:.2%}. A
    strip this narrow sees only a short piece of each horizontal edge, and places it less exactly."""
)

# %% [markdown]
# ### Exercise 8.2
#
# Graf et al. found one pass of the cascade five to ten times faster than a single SVM, but our fast solver
# leaves a cascade little to save. Put a plain solver inside, `solver="second_order"`, and compare the counted work on
# the clean chessboard. Remember that testing (8.4) is work too.

# %% [markdown] tags=["solution"]
# Plain SMO updates the gradient of *every* row at each step, and a large $C$ makes the steps many.
# In a cascade each step is taken in a small machine. A subclass lets us add up the work of them all.


# %% tags=["solution"]
class CountingSVC(SVC):
    def fit(self, X, y):
        work.append(super().fit(X, y).traces_[0].work)
        return self


X, y = board(3000 if quick else 10_000)
gains = pd.DataFrame(index=pd.Index([10, 100], name="C"))
for C in gains.index:
    plain, work = CountingSVC(C=C, gamma=2, solver="second_order"), []
    plain.fit(X, y)
    cascade = CascadeSVC(plain, n_jobs=1).fit(X, y)
    alone, *machines = work
    checks = cascade.n_passes_ * len(y) * len(cascade.support_)
    gains.loc[C, "support vectors (%)"] = 100 * len(cascade.support_) / len(y)
    gains.loc[C, "work ratio, one pass"] = alone / sum(machines[: 8 + 4 + 2 + 1])
    gains.loc[C, "work ratio, exact"] = alone / (sum(machines) + checks)
table(gains, formats="{:.1f}")
say(
    """A ratio above 1 favours the cascade. One pass does save work, and the exact answer fares better
    as support vectors become rarer. The published figure is for one pass, on ten times our rows."""
)

# %% [markdown]
# ### Exercise 8.3
#
# Entropy ignores the labels. Add a column of uniform random numbers to Adult, such as a record
# number. What does `MTSSVC` split on, and what are its subsets then?

# %% [markdown] tags=["solution"]
# A uniform column reaches the bound of (8.6), so it wins. Its slabs are random samples, and each
# machine is the single SVM trained on a fraction of the data. We keep the column tiny, so that the
# kernel does not notice it; (8.6) does not depend on scale.

# %% tags=["solution"]
rng = np.random.default_rng(0)
X, X_test = (np.column_stack([X, 1e-3 * rng.random(len(X))]) for X in (X_adult, X_adult_test))
model = MTSSVC(adult_svm, n_subsets=32).fit(X, y_adult)
by_noise = model.score(X_test, y_adult_test)
chosen = model.split_feature_
by_age = model.set_params(split_on=0).fit(X, y_adult).score(X_test, y_adult_test)
say(
    f"""It splits on column {chosen}, the noise, and scores {by_noise:.2%} with 32 subsets, against
    {by_age:.2%} when split by age. A slab of one age is a simpler problem than the whole, and a
    random sample is not. Drop identifiers before you train, or name the column with `split_on`."""
)

# %% [markdown]
# ### Exercise 8.4
#
# Check (8.4) yourself. Stop a cascade on the chessboard after one pass, count the rows that violate
# the condition, and see how much they matter to the test error.

# %% tags=["solution"]
X, y = board(20_000)
with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
    early = CascadeSVC(clean_svm, n_shards=32, max_passes=1).fit(X, y)
margins = (2 * y - 1) * early.decision_function(X)
violators = np.sum(np.delete(margins, early.support_) < 1 - clean_svm.tol / 2)  # (8.4)
early_error = 1 - early.score(X_board_test, y_board_test)
say(
    f"""We count {violators} violators, and the cascade reports {early.n_violators_[0]}. The test error
    is {early_error:.2%}, against {single_error:.2%} at the optimum. One pass gives a usable
    classifier; the feedback is what makes it the SVM."""
)

# %% [markdown]
# ### Exercise 8.5
#
# The unscaled data of Figure 8.7 may have failed only because we guessed the width. Try every order of
# width on the ages 30 to 34. Does any give both Kinto's F1 and his count of support vectors?

# %% tags=["solution"]
X, X_test, y, y_test = train_test_split(
    X_unscaled[fifth], y_adult[fifth], test_size=0.5, random_state=0
)
widths = pd.DataFrame(index=pd.Index(10 ** np.arange(6), name="width"))
for width in widths.index:
    svm = SVC(C=10, gamma=gamma_of(width)).fit(X, y)
    widths.loc[width, "support vectors (%)"] = 100 * len(svm.support_) / len(y)
    widths.loc[width, "F1 (%)"] = two_class_f1(svm, X_test, y_test)
table(widths, formats="{:.1f}")
say(
    f"""No. Even the width that is best on the test rows reaches {widths["F1 (%)"].max():.0f}%, against his
    {groups.loc[5, "f1"]:.0f}%. At small widths each row is alone under its kernel and becomes a support
    vector, as in Kinto's Table 8.3, with {ages_printed["support_vectors"].sum():,} in
    {ages_printed["size"].sum():,} rows. His counts look like unscaled data, and his scores like scaled data."""
)

# %% [markdown]
# ### Exercise 8.6
#
# Slabs did badly on the clusters of Table 8.5. Kinto proposes to take the subsets from a
# *self-organising map* ([Kohonen, 2001](cite:kohonen2001)) instead, with an SVM for each pair of a
# positive and a negative cluster. Build that, and a simpler form with one SVM for each cell of a single
# map. Compare them with slabs and with a sample, on 20,000 rows.

# %% [markdown] tags=["solution"]
# A map is a small grid of prototypes. Each row belongs to its nearest prototype, and each prototype moves
# to the mean of the rows of its own cell and, with less weight, of the cells near it on the grid. That
# weight narrows until the method is $k$-means. For the pairs we fit a map to each class, and send a test
# row to the machine of its nearest positive and its nearest negative prototype. We count each method's cost
# by (8.1), as rows times support vectors.


# %% tags=["solution"]
def nearest(X, prototypes):
    return ((prototypes**2).sum(axis=1) - 2 * X @ prototypes.T).argmin(axis=1)


def self_organising_map(X, side=3):
    grid = np.array(list(product(range(side), repeat=2)))
    squares = ((grid[:, None] - grid) ** 2).sum(axis=2)
    prototypes = X[: side**2]
    for reach in np.geomspace(side / 2, 0.2, 20):
        weights = np.exp(-squares / (2 * reach**2))[nearest(X, prototypes)]
        prototypes = weights.T @ X / weights.sum(axis=0)[:, None]
    return prototypes


X, y, X_test, y_test = (part[:20_000] for part in clusters)
svm = SVC(gamma=1 / (X.shape[1] * X.var()))


def cells(rows_of_map):
    """The cell of each training row and of each test row."""
    prototypes = self_organising_map(rows_of_map)
    return [nearest(rows, prototypes) for rows in (X, X_test)]


def local_machines(subsets):
    """Train on each subset's rows, and answer for its test rows."""
    right = cost = 0
    for rows, test_rows in subsets:
        if test_rows.any():
            model = clone(svm).fit(X[rows], y[rows])
            right += np.sum(model.predict(X_test[test_rows]) == y_test[test_rows])
            cost += rows.sum() * len(model.support_)
    return {"accuracy": right / len(y_test), "cost (millions)": cost / 1e6}


slabs = MTSSVC(svm, n_subsets=9, overlap=0).fit(X, y)
slab, test_slab = slabs.route(X), slabs.route(X_test)
(cell, test_cell), (plus, test_plus), (minus, test_minus) = map(cells, [X, X[y == 1], X[y == 0]])
everywhere = np.ones(len(y_test), dtype=bool)
divisions = {
    "single SVM": [(np.ones(len(y), dtype=bool), everywhere)],
    "a third of the rows": [(np.arange(len(y)) % 3 == 0, everywhere)],
    "nine slabs": [(slab == k, test_slab == k) for k in range(9)],
    "nine cells of one map": [(cell == k, test_cell == k) for k in range(9)],
    "pairs of cells": [
        (np.where(y == 1, plus == p, minus == m), (test_plus == p) & (test_minus == m))
        for p, m in product(range(9), repeat=2)
    ],
}
maps = gather({name: local_machines(subsets) for name, subsets in divisions.items()})
table(maps, formats={"accuracy": "{:.1%}", "cost (millions)": "{:.0f}"})
score, cost = maps["accuracy"], maps["cost (millions)"]
say(
    f"""At about the same cost, slabs score {score["nine slabs"]:.1%}, the sample
    {score["a third of the rows"]:.1%} and cells {score["nine cells of one map"]:.1%}. A cell is compact in
    every direction and a slab in one, but in twenty dimensions even a cell loses many of its rows'
    neighbours. The pairs score {score["pairs of cells"]:.1%}, at
    {cost["pairs of cells"] / cost["nine cells of one map"]:.1f} times the cost of the cells, since each row
    trains up to nine machines. None reaches the single SVM."""
)

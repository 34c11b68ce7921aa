# %% [markdown]
# # 7. Neighbour SMO
#
# SMO searches the whole training set for a pair, takes one step, and then searches again as if it
# had learned nothing. Yet support vectors lie along the boundary, so one should be a clue to the
# next. The second contribution of [Kinto (2011)](cite:kinto2011), *neighbour SMO* (NSMO), bets on
# that. Having stepped on one example it tries the examples round it, and it fuses those that nearly
# coincide. The thesis reports training times shorter by up to three quarters.
#
# This chapter builds NSMO and asks where such a gain could come from. It is as much about how to
# compare two algorithms as about this one.
#
# **You will learn**
#
# - how NSMO extends Keerthi's SMO, and which of its parts can change the model;
# - how to compare solvers by counted work, with intervals, and how the baseline decides the answer;
# - how an ablation divides a gain among changes that were made together;
# - why a paired experiment needs a paired test, and why "no significant difference" is not "equal".
#
# You need [chapter 3](03-smo.py). The documents are represented as in [chapter 5](05-documents.py)
# and [chapter 6](06-ptc.py).

# %% tags=["parameters"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
from dataclasses import replace
from itertools import chain, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import f1_score, pairwise_distances, precision_recall_fscore_support
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from thesis_svm import SVC
from thesis_svm.datasets import (
    load_adult,
    load_published,
    load_reuters,
    make_chessboard,
)
from thesis_svm.publish import style
from thesis_svm.publish.chapter import Part, claim, figure, finding, listing, say, table
from thesis_svm.publish.documents import (
    CATEGORIES,
    GROUPS,
    STOP_WORDS,
    count_pair,
    distances,
    gamma_of,
    local_vectors,
    mean_f1,
)
from thesis_svm.publish.measure import exact, mean, paired, resampled, side_by_side, span, timed
from thesis_svm.solvers import NSMO, KeerthiSMO, SecondOrderSMO
from thesis_svm.text import LocalSpaceClassifier, PTCVectorizer, SmartVectorizer

style.use_style()
repeats = 2 if quick else 5

# %% [markdown]
# ## Do support vectors keep company?
#
# Take a 4 by 4 chessboard with 130 points, a hard margin and an RBF kernel of
# width $\sigma = 0.3$, so that $\gamma = 1 / (2\sigma^2)$. To give the points neighbours, we grow the set by
# scattering copies round the first 130, with a deviation that we call the *jitter*. A copy stays in its
# parent's square. A narrow jitter makes clumps, and a wide one spreads them over the square.

# %%
published_board = load_published("kinto-figure-7.2").iloc[0]
BOARD_WIDTH, SEEDS = published_board["width"], int(published_board["first_size"])
SIZES = 2 * SEEDS, int(published_board["last_size"])


def board(n, jitter, seed):
    X, y = make_chessboard(SEEDS, random_state=seed)
    parents = np.arange(n) % SEEDS
    centres = X[parents[SEEDS:]]
    edges = [(np.floor(centres) + side - centres) / jitter for side in (0, 1)]
    copies = stats.truncnorm.rvs(*edges, loc=centres, scale=jitter, random_state=seed)
    return np.vstack([X, copies]), y[parents]


def machine(width, C, solver="auto", **options):
    return SVC(C=C, gamma=gamma_of(width), solver=solver, n_jobs=1, **options)


def company(X, y, support):
    """The share of support vectors among all examples, and among their nearest same-class neighbours."""
    is_excluded = (y[:, None] != y) | np.eye(len(y), dtype=bool)
    nearest = np.where(is_excluded, np.inf, pairwise_distances(X)).argmin(axis=1)
    return len(support) / len(y), np.isin(nearest[support], support).mean()


boards = {"tight": board(SIZES[-1], 0.02, seed=0), "loose": board(SIZES[-1], 0.6, seed=0)}
models = {kind: machine(BOARD_WIDTH, np.inf).fit(*data) for kind, data in boards.items()}

# %% tags=["hide-input"]
# The two boards, with their support vectors
mesh = np.meshgrid(*2 * [np.linspace(0, 4, 150)])
mesh_points = np.column_stack([part.ravel() for part in mesh])
fig, axes = plt.subplots(1, 2, figsize=(style.WIDTH, 4.1))
for ax, (kind, (X, y)) in zip(axes, boards.items(), strict=True):
    f = models[kind].decision_function(mesh_points).reshape(mesh[0].shape)
    ax.contour(*mesh, f, [0], colors=style.GREY, linewidths=0.8)
    for label in (0, 1):
        ax.scatter(*X[y == label].T, s=7, color=style.COLORS[label], marker=style.MARKERS[label])
    ax.scatter(*X[models[kind].support_].T, s=34, facecolors="none", edgecolors=style.BLACK, lw=0.6)
    ax.set(
        title=f"{kind} jitter, {len(y)} points", aspect="equal", xticks=range(5), yticks=range(5)
    )
figure(
    fig,
    "7.1",
    "The board with jitters of 0.02 and 0.6, and the hard-margin boundary. Support vectors are ringed.",
    alt="On the left, points come in tight clumps, many with one ring. On the right, points are spread "
    "evenly and the rings line the borders of the squares.",
)

# %% [markdown]
# The rings do follow the boundary. The thesis turns this into a theorem, that the neighbours of a
# support vector, those near the border, are candidates too. If that is to guide a search, the
# nearest same-class neighbour of a support vector should be one more often than a point picked at random.

# %%
shares = pd.DataFrame(
    [
        (kind, margin, *company(X, y, machine(BOARD_WIDTH, C).fit(X, y).support_))
        for kind, (X, y) in boards.items()
        for margin, C in (("hard", np.inf), ("soft, C = 1", 1))
    ],
    columns=["jitter", "margin", "of all points", "of support vectors' neighbours"],
)
table(shares, "7.1", "The share of support vectors on the boards of Figure 7.1.", formats="{:.0%}")

# %% [markdown]
# With a soft margin the idea holds: whole bands of points lie inside the margin, and all are
# support vectors. With a hard margin it points the wrong way. One point
# holds the margin for all those round it, so its nearest neighbours are just the points that are
# *not* needed. The theorem is a heuristic, then. Its failure suggests the other half of the method,
# which is to keep one point of each clump and drop the rest.
#
# ## One step and its neighbours, by hand
#
# Put a positive example at $x_1 = 2$ and three negative ones at $x_2 = 0$, $x_3 = 0.2$ and $x_4 = -0.2$.
# With a linear kernel the residuals of [chapter 3](03-smo.py#two-variables-at-a-time) are $r_k = y_k - w x_k$.
# At the start $w = 0$, so example 1 and any negative violate the KKT conditions by $1 - (-1) = 2$.
#
# SMO picks the pair $(1, 2)$. Its step is the violation over the squared distance, $t = 2 / 2^2 = 0.5$, which
# gives $w = 0.5 \cdot (2 - 0) = 1$. Plain SMO would now search all the residuals again. NSMO looks only at the
# two neighbours of example 2.

# %%
x, labels = np.array([2, 0, 0.2, -0.2]), np.array([1, -1, -1, -1])
step = (labels[0] - labels[1]) / (x[0] - x[1]) ** 2
residual = labels - step * (x[0] - x[1]) * x
by_hand = pd.DataFrame(
    {"x": x, "residual": residual, "violation with example 1": residual[0] - residual},
    index=pd.RangeIndex(1, 5, name="example"),
)
table(
    by_hand.reset_index(),
    "7.2",
    "The four examples after one step on the first two.",
    formats="{:.1f}",
)

# %% [markdown]
# Example 3 lies nearer the boundary and still violates, so NSMO steps on $(1, 3)$ with no search.
# Example 4 does not, and is struck off the list. That is the whole idea. Note also how little was left
# for example 3: a violation of 2 has shrunk to 0.2 without anyone touching it.
#
# ## The algorithm
#
# **Neighbours.** The neighbours of example $j$ are examples of its own class within some Euclidean
# distance. The thesis weighs them, after Kohonen's self-organising map, by
#
# $$
# h_{jk} = \exp\Bigl( -\frac{\lVert x_j - x_k \rVert}{2 s^2} \Bigr). \tag{7.1}
# $$
#
# The weight appears nowhere in the update, so all that it can do is to rank the neighbours and cut
# them off, and the distance does both. The radius was tuned by hand. We let the data set it, by
# taking each example's five nearest same-class neighbours.
#
# **Neighbour updates.** Take Keerthi's step on the maximal violating pair, raising $\beta_i$ and
# lowering $\beta_j$. Then, for each neighbour $k$ of $j$, take the same
# [pair step](03-smo.py#two-variables-at-a-time) on $(i, k)$ if that pair violates:
#
# $$
# \beta_i < u_i, \qquad \beta_k > l_k, \qquad r_i - r_k > \text{tol}. \tag{7.2}
# $$
#
# The test takes three comparisons, where a new search would scan all $n$ residuals.
#
# **Pruning.** A neighbour that has stopped moving is not worth asking again. If its multiplier goes
# from $\alpha_k$ to $\alpha_k'$, it leaves $j$'s list for good when
#
# $$
# \frac{\lvert \alpha_k' - \alpha_k \rvert}{\alpha_k} < \varepsilon_n = 0.001. \tag{7.3}
# $$
#
# A multiplier that stays at zero counts as unchanged. Here is the loop, which is Keerthi's with
# three more lines. `_update` applies (7.2) and (7.3).

# %%
listing(NSMO.descend)

# %% [markdown]
# The thesis finds all the lists before training. We find $j$'s when it is first needed, from the
# kernel row that its step has just fetched, since
# $\lVert x_j - x_k \rVert^2 = -\ln K_{jk} / \gamma$. The lists are the same, no table of all
# distances is ever held, and they cost NSMO no kernel evaluation.
#
# **Merging.** Before training, examples of one class within a distance $\delta$ of an earlier one
# are fused into it. That *leader* stands for the whole set $G$, and gets all of its box:
#
# $$
# \beta_G = \sum_{k \in G} \beta_k, \qquad \sum_{k \in G} l_k \le \beta_G \le \sum_{k \in G} u_k. \tag{7.4}
# $$
#
# With $\delta = 0$ nothing is lost (Exercise 7.1), and that is what `solver="nsmo"` does. A
# positive $\delta$ moves examples, and so changes the problem. Our experiments fix it at a fifth of
# the kernel's width, where the kernel value is still 0.98.
#
# **The cache.** Last, NSMO stores the kernel rows that it has computed, as in
# [chapter 3](03-smo.py#the-kernel-cache). Kinto lists this as one more change to Keerthi's SMO, so his
# baseline appears to have no cache.
#
# Every neighbour update is an ordinary SMO step, and the run ends on Keerthi's test. So without
# lossy merging, NSMO must reach the same optimum by another road. We check that, on the tight
# board.

# %%
solvers = {
    "Keerthi": "keerthi",
    "second order": "second_order",
    "NSMO, identical rows merged": "nsmo",
    "NSMO": NSMO(merge_distance=BOARD_WIDTH / 5),
}
summary = {}
for name, solver in solvers.items():
    trace = machine(BOARD_WIDTH, np.inf, solver).fit(*boards["tight"]).traces_[0]
    summary[name] = {
        "merged": trace.merged,
        "searches": trace.iterations,
        "neighbour steps": trace.neighbour_steps,
        "objective": trace.history["objective"][-1],
    }
summary = pd.DataFrame.from_dict(summary, orient="index")
lost = 1 - summary["objective"]["NSMO"] / summary["objective"]["Keerthi"]

table(summary, "7.3", "Four solvers on the tight board of Figure 7.1.", formats="{:.3f}")
say(f"""Three objectives agree. The merge at a fifth of the width leaves {SIZES[-1] - summary["merged"]["NSMO"]} of the
{SIZES[-1]} points, and solves an easier problem, whose objective is {lost:.0%} nearer zero.""")

# %% [markdown]
# ## Comparing on equal terms
#
# A time measures a program on a computer. Kinto's fits take minutes where ours take milliseconds, and
# a few percent of a millisecond is noise. So we judge by **counted work**, the operations whose number
# grows with the data:
#
# $$
# \begin{aligned}
# \text{work} &= \text{kernel evaluations} + \text{residual updates} + \text{distances}, \\
# \text{saving} &= 1 - \frac{\text{work of the solver}}{\text{work of the baseline}}.
# \end{aligned} \tag{7.5}
# $$
#
# A negative saving is a loss, and −100% means twice the cost. Each step updates $n$ residuals, and
# the search for examples to merge counts among the kernel evaluations. This sum prices three unlike
# things alike, and leaves out the scan for a pair. So processor time stands beside it, and as a check we
# keep a count that is *generous* to NSMO, in which distances are free and every scan costs $n$.
#
# NSMO makes three changes at once, so there are two questions, and each has its own baseline.
#
# - *Is NSMO faster than what Kinto compared it with?* The baseline is Keerthi's SMO **without a cache**,
#   which keeps only the two rows of its last step.
# - *Which change earns the gain?* An **ablation** switches the changes on and off. A cache suits any SMO,
#   so the other two must beat Keerthi's SMO **with the same cache**.
#
# Every variant gets the same rows, the same tolerance and the same code for the step. We add
# second-order selection, as another way to choose better pairs.
#
# A cache changes no step, only what the step costs. So one run gives both counts: from its list of pairs we
# can tell which rows a solver that keeps only two would have computed again. Every sixth run is also
# made without the cache, to check that count and to time it. The folded cell does this bookkeeping.


# %%
def variants(width, names=None):
    delta = width / 5
    solvers = {
        "cache": KeerthiSMO(),
        "cache + neighbours": NSMO(merge_distance=None),
        "cache + merging": NSMO(n_neighbours=0, merge_distance=delta),
        "NSMO": NSMO(merge_distance=delta),
        "cache + second order": SecondOrderSMO(),
    }
    return {name: solvers[name] for name in names or solvers}


def saving(runs, name="NSMO", over="SMO", cost="work"):
    return (1 - runs[name, cost] / runs[over, cost]).dropna()  # (7.5)


# %% tags=["hide-input"]
# Run the variants on a list of problems, and print their savings.
UNCACHED = {"cache": "SMO", "NSMO": "neighbours + merging"}  # a variant's name without its cache


def rows_computed_again(trace):
    asked = np.column_stack([trace.history["raised"], trace.history["lowered"]])[1:].ravel()
    asked = asked[np.diff(asked, prepend=-1) != 0]
    return 2 + np.sum(asked[2:] != asked[:-2]) - len(np.unique(asked))


def contest(number, X, y, width, C, test=None, solvers=None):
    """Fit each variant, and return its costs; with test rows, also its F1."""
    results = {}
    for name, solver in (solvers or variants(width)).items():
        model = machine(width, C, replace(solver, trace_length=10**7))  # record every step
        two_rows = [y.argmin(), y.argmax()]
        model.fit(X[two_rows], y[two_rows])  # so that no timing includes compilation
        _, results[name, "time"] = timed(model.fit, X, y)
        trace = model.traces_[0]
        n = len(y) - trace.merged
        results[name, "work"] = trace.work
        results[name, "generous"] = trace.work - trace.distance_evaluations + trace.iterations * n
        results[name, "merged"] = trace.merged / len(y)
        if name in UNCACHED:
            work = results[UNCACHED[name], "work"] = trace.work + n * rows_computed_again(trace)
            if number % 6 == 0:
                uncached = clone(model).set_params(cache_size=1e-9)
                _, results[UNCACHED[name], "time"] = timed(uncached.fit, X, y)
                assert uncached.traces_[0].work == work
        if test is not None and "+" not in name:
            results[name, "F1"] = mean_f1(test[1], model.predict(test[0]))
    return results


def run_all(cases, names):
    """A row for each case, whose key ends in its number and whose value is for `contest`."""
    results = side_by_side(
        lambda key, case: contest(key[-1], *case), cases, cases.values(), processes=True
    )
    runs = pd.DataFrame(results, pd.MultiIndex.from_tuples(cases, names=names))
    return runs.set_axis(pd.MultiIndex.from_tuples(runs.columns), axis=1)


def percent(savings):
    if savings.count() < len(savings):  # too few were timed for an interval
        return f"{exact(100 * savings.mean()):+.0f}"
    effect = mean(savings)
    half = effect.high - effect.value
    return f"{round(100 * effect.value):+d}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{100 * half:.0f}".replace(
        "-", "−"
    )


def bars(effects):
    """Values and half-widths in percent, for matplotlib."""
    return 100 * np.transpose([(each.value, each.high - each.value) for each in effects])


# %% [markdown]
# ## The chessboard
#
# Merging removes the copies that lie within $\delta$ of each other. So whoever chooses both the jitter
# and $\delta$ chooses the result. When a setting can decide an experiment, sweep it: we vary their ratio from 0.1
# to 10, on fresh boards of two sizes.

# %%
RATIOS = [0.1, 0.3, 1, 3, 10]
board_test = make_chessboard(2000, random_state=99)
cases = {}
for ratio, n, seed in product(RATIOS, SIZES, range(repeats + 1)):
    X, y = board(n, ratio * BOARD_WIDTH / 5, seed)
    solvers = variants(BOARD_WIDTH, None if n == SIZES[-1] else UNCACHED)
    cases[ratio, n, seed] = X, y, BOARD_WIDTH, np.inf, board_test, solvers
board_runs = run_all(cases, ["ratio", "n", "seed"])
largest = board_runs.xs(SIZES[-1], level="n")

# The loosest boards again, with a tenth of the merge distance
fine = variants(BOARD_WIDTH / 10, ["NSMO"])
loosest = {
    key: (*case[:-1], fine) for key, case in cases.items() if key[:2] == (RATIOS[-1], SIZES[-1])
}
fine_runs = run_all(loosest, ["ratio", "n", "seed"])

# %% tags=["hide-input"]
# Savings against the jitter
CURVES = {"NSMO": 0, "cache": 1, "cache + neighbours": 2}
PANELS = {"SMO": "over SMO without a cache", "cache": "over SMO with the same cache"}
fig, axes = plt.subplots(1, 2, sharey=True)
for ax, (over, title) in zip(axes, PANELS.items(), strict=True):
    ax.axhline(0, color=style.BLACK, linewidth=0.8)
    for name, k in CURVES.items():
        if name != over:
            effects = [mean(saving(largest.loc[ratio], name, over)) for ratio in RATIOS]
            options = {"color": style.COLORS[k], "marker": style.MARKERS[k], "label": name}
            ax.errorbar(np.array(RATIOS) * 1.07 ** (k - 1), *bars(effects), elinewidth=1, **options)
    ax.set(title=title, xlabel="jitter / merge distance", xscale="log")
    ax.set_xticks(RATIOS, RATIOS)
    ax.set_xticks([], minor=True)
axes[0].set_ylabel("work saved (%)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure(
    fig,
    "7.2",
    f"Savings in counted work at {SIZES[-1]} points, with 95% intervals over {repeats + 1} boards. Above zero is better.",
    alt="Left, every variant saves much over SMO without a cache. Right, with equal caches, NSMO's saving "
    "falls as the jitter grows, and neighbour updates alone stay near zero.",
)
own_saving = saving(largest, over="cache").groupby("ratio").agg(mean)
merged = largest["NSMO", "merged"].groupby("ratio").mean()
fine_saving = mean(1 - fine_runs["NSMO", "work"] / board_runs["cache", "work"][fine_runs.index])
f1_change = paired(largest["NSMO", "F1"], largest["cache", "F1"])
say(f"""The cache alone saves {saving(largest, "cache").mean():.0%}, whatever the jitter: two of the three
operations per row in a step are kernel values. With equal caches NSMO saves {own_saving[0.1]:.0%} at the
tightest jitter, where merging removes {merged[0.1]:.0%} of the points and simply undoes the copying. At
the loosest it saves {own_saving[10]:.0%}, as {merged[10]:.0%} of the points still lie within $\\delta$ of another by
chance. The saving ends where the merging does: with a tenth of that $\\delta$, {fine_runs["NSMO", "merged"].mean():.1%}
merge and it is {fine_saving:.0%}. Over the whole sweep, NSMO changes the test F1 by {f1_change:.2%}.""")

# %% [markdown]
# ## Documents
#
# Documents are not copies of each other, and they live in thousands of dimensions. Do they have useful neighbours?
#
# **Reuters.** We set *money-fx* against each of the four other categories, on ten random halves of the stories.
# The vectors are in that category's local space, with ATN weights on the most frequent 20% of its stems and
# compounds, chosen within each half. We take $C = 10$, and the median distance as the width.

# %%
stories, topics = load_reuters(categories=CATEGORIES, return_X_y=True)
published_reuters = load_published("kinto-table-7.1").set_index("rival")["gain_percent"] / 100
money = CATEGORIES.index("money-fx")
thesis_terms = PTCVectorizer("atn", stop_words=STOP_WORDS, selection="pointwise")
money_terms = clone(thesis_terms).set_params(category=money, frequency_cut=0.2)


cases = {}
folds = RepeatedStratifiedKFold(n_splits=2, n_repeats=repeats, random_state=0)
for split, (half, _) in enumerate(folds.split(stories, topics[:, money])):
    X, Y = money_terms.fit_transform([stories[k] for k in half], topics[half]), topics[half]
    for negative in published_reuters.index:
        rows = np.flatnonzero(Y[:, money] | Y[:, CATEGORIES.index(negative)])
        cases["Reuters", negative, split] = (
            X[rows],
            Y[rows, money],
            np.median(distances(X[rows])),
            10,
        )

# %% [markdown]
# **20 Newsgroups.** We set *sci.med* against three groups, on five random splits at each of two widths, and
# score it against two more. Kinto's widths of 2 to 8 are tiny beside the distances between ATN vectors
# (Figure 5.1), so we run them *as published*, and also *relative*, as that many fifths of the median distance.
# Last come his *preliminary* pairs: *alt.atheism* against nine groups, once each, at the median.

# %%
published_times = load_published("kinto-table-7.4-7.6")
published_first = load_published("kinto-table-7.3")
published_f1 = load_published("kinto-table-7.7-7.11")
timed_widths = published_times.groupby("negative", sort=False)["width"].unique()


def newsgroup_split(positive, negative, seed):
    """A random 60% of two groups' posts, and the rest, in the positive group's local space."""
    counts, y = count_pair(positive, negative, "all")
    train, test, y, y_test = train_test_split(
        counts, y, train_size=0.6, stratify=y, random_state=seed
    )
    X, X_test = local_vectors("atn", train, y, test)
    return X, y, (X_test, y_test)


for number in published_f1["negative"].unique():
    negative, widths = GROUPS[number], timed_widths.get(number, timed_widths.iloc[0])
    for split, width in enumerate(np.repeat(widths, repeats)):
        X, y, test = newsgroup_split(GROUPS[14], negative, split)
        relative = width / 5 * np.median(distances(X))
        if number in timed_widths:
            cases["as published", negative, split] = X, y, width, 10, test
        solvers = None if number in timed_widths else variants(relative, UNCACHED)
        cases["relative", negative, split] = X, y, relative, 10, test, solvers
for split, negative in enumerate(published_first["rival"]):
    X, y, _ = newsgroup_split(GROUPS[1], negative, seed=0)
    cases["preliminary", "nine groups", split] = X, y, np.median(distances(X)), 10
text_runs = run_all(cases, ["problem", "against", "split"])
timed_runs = text_runs[text_runs["cache + neighbours", "work"].notna()]


# %% tags=["hide-input"]
# The savings of each pair, over both baselines
def by_pair(columns):
    """Each column is the percent saved, given as a variant, its baseline and the cost."""
    savings = pd.DataFrame({title: saving(timed_runs, *how) for title, how in columns.items()})
    pairs = savings.groupby(["problem", "against"]).agg(percent)
    return pairs.loc[["Reuters", "as published", "relative", "preliminary"]]


published_gain = pd.concat(
    [
        published_reuters,
        published_times.groupby("negative")["gain_percent"].mean().rename(GROUPS) / 100,
        pd.Series({"nine groups": published_first["gain_percent"].mean() / 100}),
    ]
)
uncached = by_pair(
    {
        "NSMO": ("NSMO", "SMO"),
        "NSMO, time": ("NSMO", "SMO", "time"),
        "cache alone": ("cache", "SMO"),
        "NSMO, no cache": ("neighbours + merging", "SMO"),
    }
)
uncached.insert(0, "Kinto", [100 * published_gain[name] for _, name in uncached.index])
cached = by_pair(
    {
        "NSMO": ("NSMO", "cache"),
        "NSMO, time": ("NSMO", "cache", "time"),
        "neighbours alone": ("cache + neighbours", "cache"),
        "merging alone": ("cache + merging", "cache"),
    }
)


def pair_means(name="NSMO", over="SMO", cost="work"):
    return saving(timed_runs, name, over, cost).groupby(["problem", "against"]).mean()


table(
    uncached,
    "7.4",
    """Percent saved over Keerthi's SMO **without a cache**, with 95% intervals: in counted work, unless
    marked. Kinto's savings are in time. Our times are from every sixth run, too few for an interval. The rows below Reuters are the newsgroups.""",
    formats="{:+.0f}",
)
say(f"""Against this baseline NSMO saves {span(pair_means())} of the work. But the cache alone saves
{span(pair_means("cache"))}, and without it NSMO does {span(-pair_means("neighbours + merging"))} *more* work than
the baseline. Less work need not mean less time, since (7.5) does not count the upkeep of the lists: read the two
NSMO columns together. Table 7.5 gives the baseline the cache too.""")
table(
    cached,
    "7.5",
    "Percent saved over Keerthi's SMO **with the same cache**, on the runs of Table 7.4.",
)
say(f"""Merging finds {timed_runs["NSMO", "merged"].mean():.1%} of the documents to fuse, and to find them it
must compare every document with every other of its class. A neighbour update spares a scan, but the
run takes more steps in all. Nor is our way of counting to blame: even by the generous count the updates
*add* {mean(-saving(timed_runs, "cache + neighbours", "cache", "generous")):.0%} to the work.""")

# %% [markdown]
# ## Which part earns the gain?
#
# Figure 7.3 sets all the variants side by side, over the baseline without a cache.

# %% tags=["hide-input"]
# The ablation, in work and in time
problems = {
    "tight board": largest.loc[RATIOS[:2]],
    "loose board": largest.loc[RATIOS[-2:]],
    "Reuters": timed_runs.loc[["Reuters"]],
    "newsgroups": timed_runs.drop("Reuters", level="problem"),
}
order = ["neighbours + merging", *variants(1)]
fig, axes = plt.subplots(1, 4, figsize=(style.WIDTH, 3.4), sharey=True, sharex=True)
for ax, (problem, runs) in zip(axes, problems.items(), strict=True):
    places = np.arange(len(order))
    values, halves = bars(mean(saving(runs, name)) for name in order)
    ax.barh(places - 0.19, values, 0.38, xerr=halves, error_kw={"lw": 0.8}, label="work")
    times = [100 * saving(runs, name, cost="time").mean() for name in order]
    ax.barh(places + 0.19, times, 0.38, color=style.SKY, label="time")
    ax.axvline(0, color=style.BLACK, linewidth=0.8)
    ax.set(title=problem, ylim=(len(order) - 0.4, -0.6), xlabel="saved (%)")
    ax.set_xticks([-50, 0, 50])
axes[0].set_yticks(range(len(order)), [name.replace("NSMO", "all three: NSMO") for name in order])
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
figure(
    fig,
    "7.3",
    """What each variant saves over Keerthi's SMO without a cache, with 95% intervals for the work. The tight and loose
    boards are the two ends of Figure 7.2, two ratios each.""",
    alt="Bars for six variants on four problems. The cache saves much on all four. Merging adds to that "
    "on the tight board and takes from it on documents. Neighbour updates add nothing.",
)
extra_work = -pair_means(over="cache")
finding(
    "Is NSMO's gain anything but its cache, which stores values for reuse?",
    f"{'Only where' if extra_work.min() > 0 else 'Mostly where'} it can merge examples that are nearly "
    f"alike: against a solver with the same cache it then saves up to "
    f"{max(effect.value for effect in own_saving):.0%} of the work, but on documents it does "
    f"{span(extra_work)} more.",
)

# %% [markdown]
# Kinto himself credits the cache with a notable gain. In our runs on documents it earns the whole gain,
# and any SMO can have one.
#
# ### Why the neighbours do not help
#
# The reason is in the residual update of chapter 3. An unclipped step of length $t$ on $(i, j)$
# leaves $r_i' = r_j'$. The violation that remains for a neighbour $k$ is therefore
#
# $$
# r_i' - r_k' = \underbrace{(r_j - r_k)}_{\le\, 0}
# + \; t\, \bigl[ (K_{jj} - K_{jk}) + (K_{ik} - K_{ij}) \bigr]. \tag{7.6}
# $$
#
# The first term is not positive, because $j$ had the lowest residual of all that can fall. The
# second vanishes as $x_k$ approaches $x_j$. In the example by hand the two are 0 and $0.5 \cdot 0.4$. The kernel has *already* updated the
# neighbours: a step that satisfies $j$ satisfies whatever resembles $j$. The closer the neighbour,
# the less is left to gain. Among documents the opposite happens: even the nearest neighbour is far
# away, so it often violates, but for no reason that closeness could reveal. When a neighbour does
# pass test (7.2), its step spares one scan, but it still updates all $n$ residuals and may need a
# new row, for a pair that is worse than the scan would have found.
#
# Second-order selection uses the same geometry the other way round. It looks for a partner close to
# $i$ that *still* disagrees with it, and it looks before stepping.
#
# ## Is the model as good?
#
# A faster solver is no use if its model is worse. Suppose that on three splits one solver scores 90, 80 and 70,
# and another 89, 79 and 69. As two independent samples they cannot be told apart: the means differ by 1, and
# the scores by 20. But both solvers saw the same splits, so the design is *paired*, and the second loses
# every time. With $m$ scores $A$ and $B$ of the two solvers, their differences $D = A - B$,
# and sample deviations $s$,
#
# $$
# t_\text{unpaired} = \frac{\bar A - \bar B}{\sqrt{(s_A^2 + s_B^2) / m}}, \qquad
# t_\text{paired} = \frac{\bar D}{s_D / \sqrt m}. \tag{7.7}
# $$
#
# The numerators are equal. The first denominator includes all the variation between splits and
# widths, which both solvers share and which cancels from the second. Kinto uses the first. We apply both to his
# printed scores, and then to ours at the relative widths.


# %%
def both_tests(smo, nsmo):
    smo, nsmo = 100 * np.asarray(smo), 100 * np.asarray(nsmo)
    return {
        "unpaired p": stats.ttest_ind(smo, nsmo).pvalue,
        "paired p": stats.ttest_rel(smo, nsmo).pvalue if np.any(smo != nsmo) else 1.0,
        "NSMO minus SMO": f"{paired(nsmo, smo):.2f}",
        "largest": np.abs(nsmo - smo).max(),
    }


scored = dict(list(text_runs.xs("relative").groupby("against", sort=False)))
tests = {}
for number, printed in published_f1.groupby("negative", sort=False):
    tests["Kinto", GROUPS[number]] = both_tests(printed["smo_f1"], printed["nsmo_f1"])
for negative, runs in scored.items():
    tests["ours", negative] = both_tests(runs["cache", "F1"], runs["NSMO", "F1"])
tests = pd.DataFrame(
    list(tests.values()), pd.MultiIndex.from_tuples(tests, names=["scores", "against"])
)
theirs, ours = tests.loc["Kinto"], tests.loc["ours"]
closest = theirs["paired p"].idxmin()
relative = text_runs.xs("relative")

table(
    tests,
    "7.6",
    """F1 for sci.med against each group. The last two columns are in points: the mean difference with its
    95% interval, and the largest difference on one split.""",
    formats="{:.2f}",
)
say(f"""On his scores pairing changes no decision, but it brings {closest} from
$p = {theirs["unpaired p"][closest]:.2f}$ to $p = {theirs["paired p"][closest]:.2f}$. And a test that finds
nothing does not show equality. Only an interval does, by lying within a margin that we can accept.

Our two solvers never differ by more than {ours["largest"].max():.2f} points on a split. That is no feat: NSMO merges
{relative["NSMO", "merged"].mean():.1%} of the posts, so both solve nearly the same problem.""")

# %% [markdown]
# Kinto's two solvers differ by several points on some splits, so his merge must have done more. He gives no distance,
# but he expects merging to save time, and that suggests one. If the cost grows as the square of the rows, a saving
# $g$ needs a share $1 - \sqrt{1 - g}$ of them merged. We aim at the shares for his mean saving and for his largest.
#
# Only the merge can change the model, and (7.4) is a `sample_weight` on each leader. So the quicker default solver
# can stand in for NSMO here, and we check on each pair's first split that it does.

# %%
savings_printed = published_times["gain_percent"].agg(["mean", "max"]) / 100
SHARES = 1 - np.sqrt(1 - savings_printed.set_axis(["mean saving", "largest saving"]))


def merge_and_score(keys):
    """The keys are those of one split, at each of its widths."""
    X, y, _, C, (X_test, y_test), *_ = cases[keys[0]]
    apart, to_test = (pairwise_distances(rows, X).astype(np.float32) for rows in (X, X_test))
    in_class = np.where(y[:, None] == y, apart, np.inf)
    to_earlier = np.where(np.tri(len(y), k=-1, dtype=bool), in_class, np.inf).min(axis=1)
    results = {key: {} for key in keys}
    for name, delta in zip(SHARES.index, np.quantile(to_earlier, SHARES), strict=True):
        delta, leader = 1.0001 * float(delta), np.full(len(y), -1)  # clear of ties
        is_near = in_class <= delta
        for k in range(len(y)):
            if leader[k] < 0:
                leader[is_near[k] & (leader < 0)] = k
        kept, sizes = np.unique(leader, return_counts=True)
        squares = np.vstack([apart[kept], to_test])[:, kept] ** 2
        for key in keys:
            width = float(cases[key][2])
            K, K_test = np.split(np.exp(-gamma_of(width) * squares), [len(kept)])
            model = SVC(C=C, kernel="precomputed", n_jobs=1).fit(K, y[kept], sample_weight=sizes)
            answers = model.predict(K_test)
            if key[0] == "relative" and key[-1] == 0:
                nsmo = machine(width, C, NSMO(merge_distance=delta)).fit(X, y)
                assert np.mean(nsmo.predict(X_test) != answers) < 0.005
            results[key][name, "F1"] = mean_f1(y_test, answers)
            results[key][name, "merged"] = 1 - len(kept) / len(y)
    return pd.DataFrame(results).T


posts = text_runs.loc[["relative", "as published"]]
splits = [list(same.index) for _, same in posts.groupby(["against", "split"])]
posts = posts.join(pd.concat(side_by_side(merge_and_score, splits)).rename_axis(posts.index.names))
fused = posts.xs("merged", axis=1, level=1).mean()
change = posts.xs("F1", axis=1, level=1).sub(posts["cache", "F1"], axis=0)
by_group = change.groupby(["problem", "against"]).mean()
say(f"""The two distances merge {fused["mean saving"]:.0%} and {fused["largest saving"]:.0%} of the posts, short of the
{SHARES.iloc[0]:.0%} and {SHARES.iloc[1]:.0%} aimed at, since a post that has been merged takes in no others. At the relative widths
the first changes a pair's mean F1 by {span(by_group["mean saving"]["relative"], "+.1%")}, and the second by
{span(by_group["largest saving"]["relative"], "+.1%")}. A merge of such a size does change the model, for better or worse.""")

# %% [markdown]
# ## What to take away
#
# - Cache kernel rows. NSMO does less work than an SMO that keeps none, and of its three changes only the cache
#   paid on every problem.
# - Merge duplicates if you have many. Identical rows can be merged at no risk and almost no cost. Near ones cost a
#   search, and change the model.
# - To take fewer steps, choose each pair better, as second-order selection does.
# - When you compare algorithms, give both every improvement that both can use, and change one thing at a time.
#
# ## Kinto's claims
#
# ### The whole system on Reuters
#
# Kinto's Table 7.2 brings his parts together: compound terms, a local space for each category, four
# machines that vote in it, and NSMO to train them. Pointwise mutual information ranks the terms, so rare ones
# need a filter, and [the text leaves open which](../book/deviations/nsmo.md#the-experiments): the most
# frequent 20% of a category's terms, or only the stems that occur in five stories. We run every reading, and let
# the last quarter of the *training* stories choose the main one. NSMO trains that one. It merges only identical
# stories here, which changes no model, so the quicker default solver trains the others.
#
# He sets his scores beside those of [Joachims (2000)](cite:joachims2000) and
# [Dumais et al. (1998)](cite:dumais1998). A figure from another paper comes with that paper's test set and
# preprocessing, so we also train a plain linear SVM and naive Bayes on the same stories.

# %%
test_stories, test_topics = load_reuters(subset="test", categories=CATEGORIES, return_X_y=True)
all_test = load_reuters(subset="test")
all_topics = all_test.target[:, [list(all_test.target_names).index(name) for name in CATEGORIES]]
READINGS = {
    "no filter": {},
    "stems in five stories": {"min_stem_df": 5},
    "most frequent 20%": {"frequency_cut": 0.2},
    "both filters": {"min_stem_df": 5, "frequency_cut": 0.2},
}
systems = {
    name: LocalSpaceClassifier(clone(thesis_terms).set_params(**options), SVC(C=10))
    for name, options in READINGS.items()
}
PEERS = {"linear SVM": ("ltc", SVC(kernel="linear")), "naive Bayes": ("nnn", MultinomialNB())}
for name, (weighting, classifier) in PEERS.items():
    stems = SmartVectorizer(weighting, stop_words=STOP_WORDS)
    systems[name] = make_pipeline(stems, OneVsRestClassifier(classifier))


def held_out_f1(system):
    cut = 3 * len(stories) // 4
    answers = system.fit(stories[:cut], topics[:cut]).predict(stories[cut:])
    return f1_score(topics[cut:], answers, average=None)


def answer_all(system):
    return system.fit(stories, topics).predict(all_test.data)


held_out = dict(zip(systems, side_by_side(held_out_f1, systems.values()), strict=True))
main = max(READINGS, key=lambda name: held_out[name].mean())
systems[main].set_params(estimator__solver="nsmo")

answers = dict(zip(systems, side_by_side(answer_all, systems.values()), strict=True))
f1, in_five = {}, np.flatnonzero(all_topics.any(axis=1))
for name, all_answers in answers.items():
    by_set = {
        "test": f1_score(test_topics, all_answers[in_five], average=None),
        "held out": held_out[name],
        "all stories": f1_score(all_topics, all_answers, average=None),
    }
    f1[name] = 100 * pd.DataFrame(by_set, CATEGORIES).T
f1 = pd.concat(f1)
means = (
    f1.mean(axis=1).unstack()[["test", "held out", "all stories"]].rename(columns={"test": "mean"})
)
scores = f1.xs("test", level=1).join(means)

# %% tags=["hide-input"]
# Our scores under the printed ones
NAMES = {
    "nsvm": "Kinto",
    "joachims_svm": "SVM (Joachims)",
    "dumais_svm": "SVM (Dumais)",
    "naive_bayes": "naive Bayes (Dumais)",
}
printed = (
    load_published("kinto-table-7.2").set_index("category")[list(NAMES)].rename(columns=NAMES).T
)
printed["mean"] = printed.mean(axis=1)
misses = (f1.loc[list(READINGS)] - printed.loc["Kinto", CATEGORIES]).abs().mean(axis=1)
misses = misses.drop("held out", level=1)
ours_main = scores.loc[main]

table(
    pd.concat([printed, scores])[scores.columns],
    "7.7",
    """F1 on Reuters, in percent: four rows of Kinto's Table 7.2, our four readings of his system, and two plain
    classifiers. Ours are scored on the test stories of the five categories. The last two columns are means on the
    held-out training stories, and on all test stories.""",
    formats="{:.1f}",
)
say(f"""The held-out stories choose "{main}", which averages {ours_main["mean"]:.1f} on the test stories,
against Kinto's {printed["mean"]["Kinto"]:.1f}. With no filter, acq falls to {scores["acq"]["no filter"]:.1f} (Exercise 7.5). No
reading explains his row: on either set of test stories the nearest, "{misses.idxmin()[0]}", is {misses.min():.1f} points away in
the average category.

Now look at the plain classifiers. Naive Bayes scores {scores["mean"]["naive Bayes"]:.1f}, far above its printed
{printed["mean"]["naive Bayes (Dumais)"]:.1f}. On all {len(all_topics):,} test stories, some with topics that were
never seen in training, it falls to {scores["all stories"]["naive Bayes"]:.1f}, and the system to
{ours_main["all stories"]:.1f}. Telling five categories apart is far easier than finding them in the whole collection,
and only the harder task puts the system well ahead of naive Bayes.
The choice of test stories moves the score more than the choice of method does, so figures from different papers are
no ranking of methods.""")

# %% [markdown]
# ### The verdicts
#
# We judge the five by the [scorecard's rule](../book/scorecard.md). For speed, direction and magnitude use
# the SMO without a cache, which appears to be his baseline, and the cause uses equal caches.


# %% tags=["hide-input"]
# The verdicts
def lead_over(peer, scored):
    """The main reading's mean F1 minus a peer's, with a paired bootstrap over these test stories."""

    def lead(drawn):
        rows = scored[drawn]
        ours, peers = (mean_f1(all_topics[rows], answers[name][rows]) for name in (main, peer))
        return 100 * (ours - peers)

    return resampled(lead, len(scored), 300)


printed_lead = printed["mean"]["Kinto"] - printed["mean"]
TEST_SETS = {
    "five categories": (in_five, "mean"),
    "all stories": (np.arange(len(all_topics)), "all stories"),
}
parts = []
for name, (rows, column) in TEST_SETS.items():
    over_svm, over_bayes = (lead_over(peer, rows) for peer in PEERS)
    margin, his_lead = -printed_lead.min(), printed_lead["naive Bayes (Dumais)"]
    score, his = exact(ours_main[column]), printed["mean"]["Kinto"]
    parts += [
        Part(f"F1 minus a linear SVM's, {name}", over_svm, no_worse_within=margin, format=".1f"),
        Part(f"F1 minus naive Bayes's, {name}", over_bayes, published=his_lead, format=".1f"),
        Part(f"F1, {name}", score, null=None, published=his, ceiling=100, format=".1f"),
    ]
claim(
    "K7",
    "Compound terms, local spaces and NSMO give F1 scores on Reuters near those of published SVMs, and mostly ahead of "
    "naive Bayes.",
    published=", ".join(f"{name} {printed[name]['Kinto']:.1f}" for name in CATEGORIES)
    + " (Kinto's Table 7.2).",
    rule="Mean F1 of the five categories, in points, under the reading chosen on held-out training stories. The peers "
    "are trained and scored on the same stories. He does not say which test stories he scored, so we judge those of "
    "the five categories, and all. The margin is his own distance from the better published SVM.",
    ours=", ".join(f"{name} {ours_main[name]:.1f}" for name in CATEGORIES) + f', with "{main}".',
    parts=parts,
    cause=f"The four readings of the filter on rare terms give {span(scores['mean'][list(READINGS)], '.1f')}. The lead "
    f"over naive Bayes depends on the test stories: on all of them, and not only those of the five categories, the system scores "
    f"{ours_main['all stories']:.1f} and naive Bayes {scores['all stories']['naive Bayes']:.1f}. That is nearer his mean and his lead, but no reading "
    f"gives his five scores: the nearest misses them by {misses.min():.1f} points on average.",
)


def work_and_time(runs):
    ms = 1000 * runs[[("NSMO", "time"), ("SMO", "time")]].dropna().mean()
    return (
        f"NSMO saves {saving(runs).mean():.0%} of the work, and a timed fit takes it {ms.iloc[0]:.0f} ms on "
        f"average, against {ms.iloc[1]:.0f} ms."
    )


def with_equal_caches(runs):
    work, time = (runs["NSMO", cost] / runs["cache", cost] for cost in ("work", "time"))
    return (
        f"The cache, which alone saves {mean(saving(runs, 'cache')):.0%} of the work. With equal caches NSMO does "
        f"{mean(work):.2f} times the work of SMO, in {time.mean():.1f} times the time."
    )


parts = []
for name, ratios in {"tight": RATIOS[:2], "middle": RATIOS[2:3], "loose": RATIOS[-2:]}.items():
    by_size = saving(board_runs.loc[ratios]).groupby(["seed", "n"]).mean().unstack()
    gain = published_board["gain_percent"] / 100
    parts += [
        Part(
            f"work saved, {name} jitter", mean(by_size.mean(axis=1)), published=gain, format=".0%"
        ),
        Part(
            f"its growth from {SIZES[0]} to {SIZES[1]} points, {name} jitter",
            paired(by_size[SIZES[1]], by_size[SIZES[0]]),
            format=".0%",
        ),
    ]
claim(
    "K8",
    "On a chessboard grown by jittered copies, NSMO trains faster than Keerthi's SMO, and more so as it grows.",
    published=f"{gain:.0%} less time (Kinto's Figure 7.2).",
    rule="Counted work over an SMO without a cache. The jitter is not given, so the whole sweep is judged: tight, at 0.1 "
    "and 0.3 merge distances, middle, at 1, and loose, at 3 and 10.",
    ours=f"With tight jitter {work_and_time(board_runs.loc[RATIOS[:2]])} With loose jitter "
    + work_and_time(board_runs.loc[RATIOS[-2:]]),
    parts=parts,
    cause=f"The cache alone saves {saving(board_runs, 'cache').mean():.0%}. With equal caches, at {SIZES[1]} points, NSMO saves "
    f"{own_saving[0.1]:.0%} at the tightest jitter and {own_saving[10]:.0%} at the loosest, by merging: with a tenth "
    f"of the merge distance the latter is {fine_saving:.0%}. Neighbour updates alone change the work by "
    f"{mean(-saving(largest, 'cache + neighbours', 'cache').groupby('seed').mean()):+.0%}.",
)

reuters = timed_runs.xs("Reuters")
claim(
    "K9",
    "NSMO trains faster than Keerthi's SMO on Reuters, for money-fx against each other category.",
    published=f"{span(published_reuters, '.1%')} less time (Kinto's Table 7.1).",
    rule=f"Counted work over an SMO without a cache, on {2 * repeats} training halves, each with its own terms.",
    ours=f"{work_and_time(reuters)} By pair, the saving in time is {span(pair_means(cost='time')['Reuters'])}.",
    parts=[
        Part(
            f"work saved against {name}",
            mean(saving(reuters.xs(name))),
            published=gain,
            format=".0%",
        )
        for name, gain in published_reuters.items()
    ],
    cause=with_equal_caches(reuters),
)

gains, first_gains = (each["gain_percent"] / 100 for each in (published_times, published_first))
EXPERIMENTS = {
    "widths as published": ("as published", gains),
    "relative widths": ("relative", gains),
    "preliminary pairs": ("preliminary", first_gains),
}
claim(
    "K10",
    "NSMO trains faster than Keerthi's SMO on pairs of newsgroups, often by a wide margin.",
    published=f"{span(gains)} less time (Kinto's Tables 7.4 to 7.6); {span(first_gains)} in his preliminary Table 7.3.",
    rule="The mean saving in counted work over an SMO without a cache, as his appears to be, under both readings of the widths, and on the "
    "preliminary pairs.",
    ours=work_and_time(problems["newsgroups"]),
    parts=[
        Part(
            f"work saved, {name}",
            mean(saving(timed_runs.xs(key))),
            published=his.mean(),
            format=".0%",
        )
        for name, (key, his) in EXPERIMENTS.items()
    ],
    cause=with_equal_caches(problems["newsgroups"]),
)

narrow = text_runs.xs("as published")
MERGES = {"NSMO": "a fifth of the width"} | {name: f"for his {name}" for name in SHARES.index}
his_changes = (published_f1["nsmo_f1"] - published_f1["smo_f1"]).groupby(published_f1["negative"])
parts = []
for problem, (merge, label) in product(["relative", "as published"], MERGES.items()):
    effects = change[merge][problem].groupby("against").agg(mean)
    furthest = effects.map(lambda effect: max(effect.high, -effect.low)).idxmax()
    name = f"change in F1, {problem.removeprefix('as ')} widths, merge {label}, against {furthest}"
    margin = his_changes.mean().abs().max()
    parts.append(Part(name, effects[furthest], same_within=margin, format=".2%"))
claim(
    "K11",
    "NSMO leaves F1 unchanged.",
    published="No significant difference on any of five pairs, by an unpaired t test at 5% (Kinto's Tables 7.7 to 7.12).",
    rule="NSMO's F1 minus SMO's, paired by split, under both readings of the widths and three of the merge distance: a fifth "
    "of the width, which merges too little to fail, and the two that his savings suggest. Every pair must be within the "
    "margin, so the one whose interval reaches furthest decides. The margin is his own largest mean difference.",
    ours=f"SMO's mean F1 is {relative['cache', 'F1'].mean():.1%} at relative widths and {narrow['cache', 'F1'].mean():.1%} at "
    f"the published ones; his is {published_f1['smo_f1'].mean():.1%}.",
    parts=parts,
    cause="Only merging can change the model. At the relative widths, "
    + "; ".join(
        f"fusing {posts[merge, 'merged']['relative'].mean():.1%} of the posts changes the mean F1 by "
        f"{exact(change[merge]['relative'].mean()):+.1%}"
        for merge in MERGES
    )
    + ".",
)

# %% [markdown]
# ## In the theses
#
# NSMO is chapter 7 and algorithm 2 of [Kinto (2011)](cite:kinto2011), who calls the
# resulting classifier NSVM. His appendix F explains the t test, and his section 9.1 notes that the
# radius and the threshold need tuning for each data set. Exercise 7.2 tries that. The
# [deviations page](../book/deviations/nsmo.md) lists what the text leaves open, and what we chose.
# [Chapter 8](08-dividing.py) turns to his other way to train faster.
#
# ## Further reading
#
# [Keerthi et al. (2001)](cite:keerthi2001) is the baseline of this chapter, and
# [Fan, Chen and Lin (2005)](cite:fan2005) derive second-order selection.
#
# ## Exercises
#
# ### Exercise 7.1
#
# Show that merging identical examples by (7.4) leaves the optimum unchanged. Then measure what it
# saves on 5,000 rows of Adult described by education, marital status and sex alone.

# %% [markdown] tags=["solution"]
# Identical examples of one class have equal rows in $K$ and equal labels. So the objective, the
# constraint on the sum and the decision function all depend on their variables only through
# $\beta_G$. The values that $\beta_G$ can take are exactly those of (7.4), and any of them can be
# shared out again within the members' boxes. It is the same as one example with a `sample_weight`
# of $|G|$.

# %% tags=["solution"]
census = load_adult(encoding="raw", as_frame=True)
few_columns = census.data[["education", "marital-status", "sex"]][:5000]
X_few = pd.get_dummies(few_columns).to_numpy(float)
y_few = census.target[:5000]
apart, merged = (SVC(solver=solver).fit(X_few, y_few) for solver in ("keerthi", "nsmo"))
difference = np.abs(apart.decision_function(X_few) - merged.decision_function(X_few)).max()
say(f"""Only {len(y_few) - merged.traces_[0].merged} of the rows are distinct in features and label. NSMO does
{apart.traces_[0].work / merged.traces_[0].work:,.0f} times less work than Keerthi's SMO, and their decision values
differ by at most {difference:.4f}.""")

# %% [markdown]
# ### Exercise 7.2
#
# Perhaps five neighbours is just a poor choice. Vary their number, with pruning and without, on the
# tight board, Reuters and the newsgroups. Does any setting save work?

# %% tags=["solution"]
samples = {
    "tight board": [(*board(SIZES[-1], 0.02, seed), BOARD_WIDTH, np.inf) for seed in range(3)],
    "Reuters": [cases["Reuters", "acq", split] for split in range(3)],
    "newsgroups": [cases["relative", GROUPS[2], split] for split in range(3)],
}
SETTINGS = list(product((1, 5, 25), ("on", "off")))


def try_settings(case):
    X, y, width, C, *_ = case
    solvers = [
        NSMO(n_neighbours=count, prune_below=0.001 * (pruning == "on"), merge_distance=None)
        for count, pruning in SETTINGS
    ]
    base, *works = (machine(width, C, s).fit(X, y).traces_[0].work for s in ["keerthi", *solvers])
    return 1 - np.array(works) / base


savings = side_by_side(try_settings, chain(*samples.values()), processes=True)
tuned = pd.DataFrame(
    np.reshape(savings, (len(samples), 3, -1)).mean(axis=1).T,
    index=pd.MultiIndex.from_tuples(SETTINGS, names=["neighbours", "pruning"]),
    columns=list(samples),
)
table(tuned, formats="{:+.0%}")
on_text = tuned.drop(columns="tight board").stack()
say(f"""On documents the savings run from {span(on_text)}. On the board they run from
{span(tuned["tight board"])}, and three boards are too few to tell those apart.
On documents, more neighbours mean more steps on mediocre pairs. Pruning limits the damage of a long list, by switching the method
off as the run goes on.""")

# %% [markdown]
# ### Exercise 7.3
#
# Lossy merging trades accuracy for work. Trace that trade on 4,000 uniform points of the board with
# $C = 100$. Is it better than simply training on a random subset of the same size?

# %% tags=["solution"]
X, y = make_chessboard(4000, random_state=0)
trade = {}
for distance in (0.0, 0.05, 0.1, 0.2, 0.4):
    model = machine(BOARD_WIDTH, 100, NSMO(n_neighbours=0, merge_distance=distance)).fit(X, y)
    kept = len(y) - model.traces_[0].merged
    subset = machine(BOARD_WIDTH, 100).fit(X[:kept], y[:kept])
    trade[distance] = (
        kept,
        model.traces_[0].work / 1e6,
        model.score(*board_test),
        subset.score(*board_test),
    )
columns = ["points kept", "work (millions)", "accuracy", "accuracy of a subset"]
trade = pd.DataFrame.from_dict(trade, orient="index", columns=columns).rename_axis("distance")
table(trade, formats=dict(zip(columns[1:], ("{:.1f}", "{:.1%}", "{:.1%}"), strict=True)))
edge = 100 * (trade["accuracy"] - trade["accuracy of a subset"]).iloc[1:]
say(f"""Merging is ahead of the random subset by {edge.min():.1f} to {edge.max():.1f} points. It thins out the crowded places
and leaves no holes, and as it keeps the classes apart, both sides of a border stay represented. But it spends as many
points on the middle of a square as on its edge. Chapter 8 has methods that discard by distance from the margin.""")

# %% [markdown]
# ### Exercise 7.4
#
# Suppose that a solver really did lose one point of F1 on every split, give or take half a point.
# Add such a loss to Kinto's SMO scores many times over. How often does each test of (7.7)
# notice?

# %% tags=["solution"]
random = np.random.default_rng(0)
trials = 2000
noticed = {}
for number, smo_f1 in published_f1.groupby("negative", sort=False)["smo_f1"]:
    smo = np.tile(smo_f1, (trials, 1))
    worse = smo - random.normal(0.01, 0.005, smo.shape)
    noticed[GROUPS[number]] = {
        "unpaired": np.mean(stats.ttest_ind(smo, worse, axis=1).pvalue < 0.05),
        "paired": np.mean(stats.ttest_rel(smo, worse, axis=1).pvalue < 0.05),
    }
noticed = pd.DataFrame(noticed).T
table(noticed, formats="{:.1%}")
say(f"""In {len(noticed) * trials:,} trials the paired test misses the loss {round(trials * (1 - noticed["paired"]).sum())} times,
and the unpaired test finds it {round(trials * noticed["unpaired"].sum())} times. The scores vary between splits by more than the loss, and the unpaired test takes all of
that for noise. When the hoped-for result is "no difference", a weak test is the easiest way to get it.""")

# %% [markdown]
# ### Exercise 7.5
#
# With no filter on rare terms, the system of Table 7.7 fails on *acq*, a large and easy category. Why?
# Test your answer without changing how the terms are ranked.

# %% [markdown] tags=["solution"]
# Acq has enough terms that no other training story contains to fill its space. The machines are trained on
# the very stories that chose the terms, so they never see a negative that has one. That predicts two things.
# The machines should add nothing to the rule "accept a story that has any of the terms". And they should
# recover if the terms are chosen on one half of the training stories and the machines trained on the other.

# %% tags=["solution"]
acq = CATEGORIES.index("acq")


def acq_votes(choosing, training):
    """Choose acq's terms on one slice of the stories, and train its four machines on another."""
    terms = clone(thesis_terms).set_params(category=acq).fit(stories[choosing], topics[choosing])
    X, Y, X_test = (
        terms.transform(stories[training]),
        topics[training],
        terms.transform(test_stories),
    )
    accepted = X_test.getnnz(axis=1) > 0
    for negative in set(range(len(CATEGORIES))) - {acq}:
        rows = Y[:, [acq, negative]].any(axis=1)
        accepted &= SVC(C=10).fit(X[rows], Y[rows, acq]).predict(X_test) == 1
    return accepted


even, odd = slice(0, None, 2), slice(1, None, 2)
system = systems["no filter"]
has_term, test_has_term = (~system.rejected(texts)[:, acq] for texts in (stories, test_stories))
accepted = {
    "no filter": answers["no filter"][in_five, acq],
    "any of the terms, no machine": test_has_term,
    "terms and machines from one half": acq_votes(even, even),
    "terms from that half, machines from the other": acq_votes(even, odd),
}
diagnosis = pd.DataFrame(
    [
        precision_recall_fscore_support(test_topics[:, acq], answer, average="binary")[:3]
        for answer in accepted.values()
    ],
    index=list(accepted),
    columns=["precision", "recall", "F1"],
)
diagnosis *= 100
same_half, other_half = diagnosis["F1"].iloc[2:]

table(diagnosis, formats="{:.1f}")
say(f"""Both hold. Acq's terms occur in {has_term[topics[:, acq] == 0].mean():.1%} of the negative training
stories, but in {test_has_term[test_topics[:, acq] == 0].mean():.1%} of the negative test stories, and the machines let
nearly all of those in. Half the stories already do better ({same_half:.1f}), as they have too few exclusive terms to fill
the space. Trained on stories that had no say in the terms, the machines learn that one rare word is weak
evidence, and F1 reaches {other_half:.1f}.""")

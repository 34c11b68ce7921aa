# %% [markdown]
# # 5. Representing documents
#
# An SVM sees its data only through a kernel, and a kernel sees only vectors. Before a machine can
# sort news stories or forum posts, someone has to decide what the coordinates of a document are.
# That decision fixes every distance in the problem, and it can matter more than any setting of
# the machine.
#
# This chapter turns three sentences into vectors by hand, and then two whole collections. It follows
# [Kinto (2011)](cite:kinto2011), and a closing section tests four of his claims.
#
# **You will learn**
#
# - how stop words and stems turn a text into a sparse vector of counts;
# - what the three letters of a SMART weighting do, and how they change a kernel's width;
# - why a category's own frequent words are not enough to recognise it;
# - which scores find the terms worth keeping, and which only seem to.
#
# You need the RBF kernel of [chapter 2](02-kernels.py) and, for one section, the one-class machine
# of [chapter 4](04-one-class.py).

# %% tags=["parameters"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
from functools import cache
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.cluster import KMeans
from sklearn.feature_selection import RFE, SelectKBest, chi2
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from thesis_svm import SVC, LinearSVC
from thesis_svm.datasets import load_published, load_reuters
from thesis_svm.publish import style
from thesis_svm.publish.chapter import MARGIN, Part, claim, figure, say, table
from thesis_svm.publish.documents import (
    BETWEEN,
    CATEGORIES,
    GROUPS,
    NU,
    STOP_WORDS,
    acceptance,
    commonest,
    count_pair,
    distances,
    draw_matrix,
    gamma_of,
    load_pair,
    local_vectors,
    mean_f1,
    mean_shares,
    one_class_scores,
    two_thirds,
)
from thesis_svm.publish.measure import exact, paired, resampled, side_by_side
from thesis_svm.text import (
    SmartTransformer,
    SmartVectorizer,
    category_divergence,
    gain_ratio,
    information_gain,
    inverse_category_frequency,
    macro_f1,
    micro_f1,
    pointwise_mutual_information,
)

style.use_style()

# %% [markdown]
# ## From text to counts
#
# The *bag of words* forgets the order of a text and keeps a count for each word. Two steps make the
# counts more useful. *Stop words*, such as "the" and "said", occur everywhere and are removed.
# *Stemming* cuts suffixes, so that "price", "prices" and "priced" share one coordinate. We use the
# algorithm of [Porter (1980)](cite:porter1980), a short list of suffix rules that knows nothing about
# meaning.
#
# Take "The bank priced its shares". "The" and "its" are stop words. Of the rest, "priced" loses its "d"
# and "shares" its "s", which leaves one count each for *bank*, *price* and *share*. Every other
# coordinate is zero. `SmartVectorizer` does this for a list of texts, and gives a row to each.

# %%
headlines = [
    "Oil prices rose today as OPEC said oil output and oil exports would fall",
    "Wheat exports rose, and the price of wheat is rising",
    "The bank priced its shares",
]
vectorizer = SmartVectorizer("nnn", stop_words=STOP_WORDS)
toy_counts = pd.DataFrame(
    vectorizer.fit_transform(headlines).toarray(),
    index=["oil", "wheat", "bank"],
    columns=vectorizer.get_feature_names_out(),
)
table(toy_counts, "5.1", "Three sentences as counts of stems.", formats="{:.0f}")

# %% [markdown]
# The three forms of "price" have merged. "Rose" and "rising" have not, since no suffix rule can
# relate them, and "today" has become "todai". A stem need not be a word: it only has to be the
# same string each time. Other languages need other rules, and `language` selects them.

# %%
portuguese = SmartVectorizer(language="portuguese")
portuguese.fit(["As máquinas classificam documentos; a máquina classificou o documento"])
portuguese.get_feature_names_out().tolist()

# %% [markdown]
# `STOP_WORDS` is a long list, which removes "not". That is harmless for topics and fatal for
# opinions, so the package's own lists keep negations.
#
# ### Two collections
#
# **Reuters-21578** holds newswire stories from 1987, labelled by topic and split by date into a
# training and a test part. We work with its five largest categories: *earn* (earnings), *acq*
# (takeovers), *money-fx* (currencies), *grain* and *crude*. A story may have several, so the labels are
# a 0/1 matrix with a column for each.
#
# **20 Newsgroups**, collected by [Lang (1995)](cite:lang1995), holds Usenet posts, each from one of
# twenty forums, also split by date. Its writing is looser than a wire service's and its vocabulary
# far larger. We will set its groups against each other in pairs.
#
# On the Reuters stories, stop words and stems shrink the problem in different ways.

# %%
stories, topics = load_reuters(categories=CATEGORIES, return_X_y=True)
test_stories, test_topics = load_reuters(subset="test", categories=CATEGORIES, return_X_y=True)

steps = {
    "words": SmartVectorizer("nnn", stop_words=None, stem=False),
    "without stop words": SmartVectorizer("nnn", stop_words=STOP_WORDS, stem=False),
    "stemmed": SmartVectorizer("nnn", stop_words=STOP_WORDS),
}
matrices = {name: step.fit_transform(stories) for name, step in steps.items()}
shrinkage = pd.DataFrame(
    [(X.shape[1], X.sum() / len(stories), X.nnz / len(stories)) for X in matrices.values()],
    index=list(matrices),
    columns=["dimensions", "words per story", "non-zeros per story"],
)
counts, stems = matrices["stemmed"], steps["stemmed"].get_feature_names_out()
table(shrinkage, "5.2", f"The {len(stories):,} training stories after each step.", formats="{:.0f}")
say(f"""Stop words are few but make up {1 - counts.sum() / matrices["words"].sum():.0%} of the text;
stemming leaves the text as long and removes
{1 - counts.shape[1] / matrices["without stop words"].shape[1]:.0%} of the dimensions. There are
still more dimensions than stories, and only {counts.nnz / np.prod(counts.shape):.2%} of the matrix
is not zero. A kernel on such data should cost in proportion to the non-zeros, which is why the
vectors stay in a sparse matrix throughout.""")

# %% [markdown]
# ## From counts to weights
#
# Raw counts have three faults. The tenth "oil" in a story adds as much as the first. A stem found
# in every story counts as much as one that gives the topic away. And a long story lies far from
# everything, whatever it is about. The SMART notation names one cure for each fault. With
# $\mathrm{tf}_{it}$ the count of term $t$ in document $i$, and $\mathrm{df}_t$ the number of the
# $n$ training documents that contain $t$, the weight is a product of three factors,
#
# $$
# x_{it} = \frac{L(\mathrm{tf}_{it}) \, G_t}{N_i}, \tag{5.1}
# $$
#
# and a triple of letters picks them:
#
# | Letter | Factor | Choices |
# |:--|:--|:--|
# | first | local, $L$ | `n`: $\mathrm{tf}$; `l`: $1 + \ln \mathrm{tf}$; `a`: $\frac12 + \mathrm{tf} / (2 \max_s \mathrm{tf}_{is})$ |
# | second | global, $G_t$ | `n`: $1$; `t`: $\ln(n / \mathrm{df}_t + 1)$ |
# | third | length, $N_i$ | `n`: $1$; `c`: the Euclidean norm of the numerators |
#
# The `t` factor is the *inverse document frequency* (idf): the rarer a term, the more it weighs. An
# absent term weighs zero under every choice. So NNN is the raw count, NTC is the classic tf-idf
# on the unit sphere, and ATN nearly ignores repetition and does not normalise. Three more weights
# stand outside the notation: *binary* (present or not), *frequency* (the count over the document's
# total) and *Hadamard* (the count times the term's count in the whole collection).
#
# Work out ATN for the first sentence of Table 5.1. Its commonest stem is "oil", with three counts, and
# there are $n = 3$ documents.
#
# | Stem | tf | df | $L$ | $G$ | Weight |
# |:--|--:|--:|--:|--:|--:|
# | oil | 3 | 1 | $\frac12 + \frac36 = 1$ | $\ln 4$ | 1.39 |
# | opec | 1 | 1 | $\frac12 + \frac16 = \frac23$ | $\ln 4$ | 0.92 |
# | price | 1 | 3 | $\frac12 + \frac16 = \frac23$ | $\ln 2$ | 0.46 |
#
# The code does the same for every stem, and checks it against `SmartTransformer`.

# %%
tf = toy_counts.to_numpy()
local = np.where(tf > 0, 0.5 + tf / (2 * tf.max(axis=1, keepdims=True)), 0)
atn_by_hand = local * np.log(len(tf) / (tf > 0).sum(axis=0) + 1)  # (5.1) for ATN

toy_weights = pd.DataFrame(
    {
        name: SmartTransformer(name).fit_transform(tf).toarray()[0]
        for name in ["nnn", "ntc", "ltc", "atn", "binary", "frequency", "hadamard"]
    },
    index=toy_counts.columns,
).T
assert np.allclose(toy_weights.loc["atn"], atn_by_hand[0])
toy_weights = toy_weights.loc[:, tf[0] > 0]
table(toy_weights, "5.3", "The first sentence under seven weightings.", formats="{:.2f}")

# %% [markdown]
# Every triple with a `t` in the middle puts "price" last, since a stem that is in all three sentences
# cannot tell them apart. Hadamard weights do the opposite, and reward a term for being common.
#
# ### The weighting sets the scale
#
# An RBF kernel is often given by its *width*, the $\sigma$ of a Gaussian:
#
# $$
# k(x, x') = \exp\left(-\frac{\lVert x - x' \rVert^2}{2 \sigma^2}\right),
# \qquad \gamma = \frac{1}{2 \sigma^2}. \tag{5.2}
# $$
#
# It is tempting to try the same widths, say 1 to 10, under every weighting. But a width only has meaning
# beside the distances in the data. Here are those distances for two newsgroups. The vocabulary is
# *local*: the 5,000 most frequent stems of the first group, which is the positive class.

# %%
WEIGHTINGS = ["atn", "ntc", "nnn"]
local_counter = SmartVectorizer("nnn", stop_words=STOP_WORDS, max_features=5000, category=1)
pair_counts = local_counter.fit_transform(*load_pair(GROUPS[1], GROUPS[2], "train"))
spread = {name: distances(SmartTransformer(name).fit_transform(pair_counts)) for name in WEIGHTINGS}

# %% tags=["hide-input"]
# Draw the distances against the fixed widths.
COLOR_OF = dict(zip(WEIGHTINGS, style.COLORS, strict=False))
fig, ax = plt.subplots(figsize=(style.WIDTH, 2.8))
ax.axvspan(1, 10, color="#EEEEEE", label="widths 1 to 10")
for name, values in spread.items():
    heights, edges = np.histogram(values, np.geomspace(0.5, 400, 70))
    heights = heights / heights.max()
    ax.stairs(heights, edges, fill=True, color=COLOR_OF[name], alpha=0.7, label=name.upper())
ax.set(xscale="log", xlabel="distance between two posts", ylabel="pairs, relative to the peak")
ax.legend()
median_of = {name: np.median(values) for name, values in spread.items()}
figure(
    fig,
    "5.1",
    f"Distances between posts of {GROUPS[1]} and {GROUPS[2]} under three weightings.",
    alt="Three histograms on a logarithmic axis. NTC is a spike near 1.4, at the left end of the "
    "band of widths. NNN and ATN are broad and lie mostly to the right of the band.",
)
say(f"""The median distance is {median_of["ntc"]:.2f} under NTC, {median_of["nnn"]:.0f} under NNN and
{median_of["atn"]:.0f} under ATN. At $\\sigma = 5$, two typical posts thus have a kernel value of
{np.exp(-(median_of["ntc"] ** 2) / 50):.2f} under NTC and of
{np.exp(-(median_of["atn"] ** 2) / 50):.5f} under ATN. In the second case the kernel matrix is close
to the identity: the machine can memorise its training posts and has little to say about new ones.
A comparison at fixed widths is partly a comparison of scales.""")

# %% [markdown]
# ## Measuring success
#
# Most documents are not in a given category, so a machine that rejects everything has a fine
# accuracy. Text classification uses two other ratios. *Precision* $P$ is the share of accepted
# documents that belong to the category, and *recall* $R$ is the share of the category that is
# accepted. Their harmonic mean is high only if both are:
#
# $$
# F_1 = \frac{2 P R}{P + R}. \tag{5.3}
# $$
#
# Suppose that 10 of 1,000 stories are about grain, and a machine accepts 4 stories, 3 of them rightly.
# It makes 8 errors, for an accuracy of 99.2%. But $P = 3/4$ and $R = 3/10$, so $F_1$ is only 0.43.
#
# Over several categories, *micro* $F_1$ pools all decisions before applying (5.3), so the large
# categories dominate. *Macro* $F_1$ gives each category one voice. `macro_f1` follows Kinto: it averages the
# precisions, averages the recalls, and puts the two means into (5.3). scikit-learn averages the
# categories' own $F_1$, which is a different number (Exercise 5.1).
#
# ## Which weighting is best?
#
# We train an RBF machine with $C = 10$ for 20 ordered pairs of newsgroups, three weightings and ten
# widths. The widths are first *fixed*, 1 to 10, and then *relative*, 0.2 to 2 times the median training
# distance. A third kernel, with the distance in (5.2) *unsquared*, waits for the closing section.
#
# The posts are counted once, and `local_vectors` picks a pair's local vocabulary from those counts and weighs
# it. All of a weighting's kernels are functions of one matrix of distances, so we compute that once too. A width
# must be chosen without the test set, so we also train on two thirds of each group's training posts, and
# validate on the rest.

# %%
appendix = load_published("kinto-appendix-e")
numbers = appendix[["positive", "negative"]].drop_duplicates().to_numpy()[:: 7 if quick else 1]
PAIRS = [(GROUPS[positive], GROUPS[negative]) for positive, negative in numbers]
STEPS = np.arange(1, 11)
KERNELS = {"fixed": 2, "relative": 2, "unsquared": 1}  # the power of the distance


def scan_widths(kernels, counts, y, new_counts, new_y):
    """Return the F1 on the new posts for each kernel, weighting and step of the width."""
    n, scores = len(y), {}
    for weighting in WEIGHTINGS:
        X = sparse.vstack(local_vectors(weighting, counts, y, new_counts))
        distance = euclidean_distances(X, X[:n]).astype(np.float32)
        for kernel in kernels:
            unit = float(np.median(distance[:n:4, :n:4])) / 5 if kernel == "relative" else 1
            exponent = -((distance / unit) ** KERNELS[kernel]) / 2
            for step in STEPS.tolist():
                K = np.exp(exponent / step**2)  # (5.2)
                machine = SVC(C=10, kernel="precomputed", n_jobs=1).fit(K[:n], y)
                scores[kernel, weighting, step] = mean_f1(new_y, machine.predict(K[n:]))  # (5.3)
    return pd.Series(scores).rename_axis(["kernel", "weighting", "step"])


def run_pair(train, test):
    counts, y = train
    early = pd.Series(y).groupby(y).rank(method="first", pct=True).to_numpy() <= 2 / 3
    split = counts[early], y[early], counts[~early], y[~early]
    validation = scan_widths(["fixed", "relative"], *split)
    return pd.DataFrame({"validation": validation, "test": scan_widths(KERNELS, *train, *test)})


trains, tests = ([count_pair(*pair, part) for pair in PAIRS] for part in ("train", "test"))
scans = pd.concat(side_by_side(run_pair, trains, tests), keys=PAIRS, names=["positive", "negative"])


# %% tags=["hide-input"]
# Draw F1 against width, and choose each machine's width.
def draw_curves(panels):
    """Each panel has a title, and the mean F1 by width (rows) and weighting (columns)."""
    fig, axes = plt.subplots(1, len(panels), sharey=True, figsize=(style.WIDTH, 3.1))
    for ax, (title, means) in zip(axes, panels.items(), strict=True):
        for name, marker in zip(WEIGHTINGS, style.MARKERS, strict=False):
            ax.plot(means[name], marker=marker, ms=4, color=COLOR_OF[name], label=name.upper())
        ax.set(title=title, xlabel=means.index.name)
        ax.grid(axis="y")
    axes[0].set(ylabel="test $F_1$")
    axes[-1].legend(loc="lower right")
    return fig


curves = scans["test"].groupby(["kernel", "step", "weighting"]).mean().unstack()
curves = curves.rename_axis(["kernel", "width"])
relative_curves = curves.loc["relative"].set_axis(STEPS / 5).rename_axis("width / median distance")
fig = draw_curves({"Fixed widths": curves.loc["fixed"], "Relative widths": relative_curves})
figure(
    fig,
    "5.2",
    f"Test $F_1$ against the kernel's width, averaged over {len(PAIRS)} pairs of newsgroups.",
    alt="Two panels of F1 against width. At fixed widths ATN and NNN are still climbing at 10. At "
    "relative widths all three level off, NTC highest.",
)

MACHINE = ["kernel", "positive", "negative", "weighting"]
best_three = scans.groupby(MACHINE)["test"].agg(lambda f1: f1.nlargest(3).mean()).unstack()
best_widths = scans["validation"].dropna().groupby(MACHINE).idxmax()
chosen = scans["test"][best_widths].set_axis(best_widths.index).unstack()
summary = pd.concat(
    {"by validation": chosen, "best three on test": best_three.drop("unsquared")},
    names=["choice of width"],
)
summary = summary.groupby(["kernel", "choice of width"])[WEIGHTINGS].mean()
summary = summary.rename(columns=str.upper)
table(summary, "5.4", f"Mean test $F_1$ over the {len(PAIRS)} pairs.", formats="{:.3f}")
optimism = (best_three.loc["relative"] - chosen.loc["relative"]).mean(axis=None)
say(f"""The left panel of Figure 5.2 is Figure 5.1 at work: these widths are too narrow for ATN and NNN, whose
curves are still climbing at 10. Only on the right are the weightings themselves compared, each on its
plateau. Raw counts come last, and NTC first. ATN leaves a long post far from all others, and no single
width suits long and short posts at once; on the unit sphere the question does not arise (Exercise 5.5
tests this explanation).

Reporting the best widths *on the test set* can flatter a method. On a plateau it matters little: at
relative widths it changes these means by {optimism:+.3f}.""")

# %% [markdown]
# ## Do categories use different words?
#
# A bag of words can only work if they do. Pool the stories of a category and normalise its counts
# into a distribution $p$ over terms. The Kullback-Leibler divergence of $p$ from another
# distribution $q$,
#
# $$
# D(p \,\|\, q) = \sum_t p_t \log_2 \frac{p_t}{q_t}, \tag{5.4}
# $$
#
# is the number of bits wasted per word by a code made for $q$ on text drawn from $p$. It is zero
# only if $p = q$, and it is not symmetric. One term with $q_t = 0$ would make it infinite, so half
# an occurrence is added to every count.
#
# With two terms, let $p = (\frac12, \frac12)$ and $q = (\frac78, \frac18)$. Then
# $D(p \,\|\, q) = \frac12 \log_2 \frac47 + \frac12 \log_2 4 = 0.60$ bits. The cost comes from the term
# that $p$ uses and $q$ hardly expects.
#
# On Reuters we take $p$ from a category's training stories and $q$ from each category's test stories,
# both over the first category's own vocabulary: the most frequent fifth of its stems.

# %%
test_counts = steps["stemmed"].transform(test_stories)
pooled = topics.T @ counts  # a row for each category
vocabularies = [commonest(row[None], share=0.2) for row in pooled]


def divergences(rows):
    """Return (5.4) from each category's training stories to the categories of these test stories."""
    new, labels = test_topics[rows].T @ test_counts[rows], range(len(CATEGORIES))
    return np.array(
        [
            category_divergence(pooled[:, terms], labels, new[:, terms], labels)[c]
            for c, terms in enumerate(vocabularies)
        ]
    )


divergence = divergences(np.arange(len(test_stories)))

# %% tags=["hide-input"]
# Draw the divergences.
within, across = np.diag(divergence), divergence[BETWEEN]
fig, ax = plt.subplots(figsize=(4.6, 3.2))
draw_matrix(ax, divergence, "", top=across.max())
ax.set(ylabel="training stories, $p$", xlabel="test stories, $q$")
figure(
    fig,
    "5.3",
    "Divergence between the Reuters categories, in bits.",
    alt="A five-by-five heat map, palest on the diagonal.",
)
say(f"""A category's test stories are {within.min():.2f} to {within.max():.2f} bits from its training
stories, and other categories {across.min():.2f} to {across.max():.2f} bits. The diagonal is not zero:
the news changes from week to week, and two finite samples never agree exactly.""")

# %% [markdown]
# ## Frequent words are not enough
#
# If each category has its own distribution, perhaps it can be learned from its own stories alone.
# Give each category a one-class machine on its own frequent stems, with no negative example. A story
# with none of those stems is rejected outright.
#
# We take $\nu = 0.1$ and the median distance as the width, and try five weightings, of which plain tf-idf is
# NTN. `one_class_scores` trains such a machine and returns its decision values. Each is trained three times, on two
# thirds of its category, and meets the test stories of all five. Those of its own category are its
# *positives*, and the others its *negatives*.

# %%
LISTED = {"frequency": "frequency", "binary": "binary", "tf-idf": "ntn", "Hadamard": "hadamard"}
FOLDS = two_thirds(len(stories))


def votes(weighting):
    """Return the share of folds in which a story is accepted: (test stories, machines)."""
    accepted = np.zeros(test_topics.shape)
    for rows, column in product(FOLDS, range(len(CATEGORIES))):
        own = counts[rows[topics[rows, column] == 1]]
        terms = commonest(own, share=0.2)
        accepted[:, column] += one_class_scores(weighting, own[:, terms], test_counts[:, terms]) > 0
    return accepted / len(FOLDS)


tried = LISTED | {"NTC": "ntc"}
accepted = dict(zip(tried, side_by_side(votes, tried.values()), strict=True))

# %% tags=["hide-input"]
# Draw what each machine accepts, and average over the machines.
shares = pd.Series({name: acceptance(each, test_topics) for name, each in accepted.items()})
one_class = pd.DataFrame(list(shares.map(mean_shares)), shares.index)

fig, axes = plt.subplots(1, 2, sharey=True, figsize=(style.WIDTH, 3.2))
draw_matrix(axes[0], shares["frequency"], "Frequency weights")
draw_matrix(axes[1], shares["NTC"], "NTC")
axes[0].set_ylabel("machine")
fig.supxlabel("category of the stories", fontsize=10)
figure(
    fig,
    "5.4",
    "Share of stories accepted by each one-class machine. A good machine's row would be blank "
    "but for the diagonal.",
    alt="Two five-by-five heat maps. With frequency weights many cells off the diagonal are shaded. "
    "With NTC they are pale, and most of the diagonal is paler too.",
)
table(one_class, "5.5", "Mean share of stories accepted, by weighting.", formats="{:.0%}")

# %% [markdown]
# Seen through a category's vocabulary, a negative keeps only a few common words. It
# becomes a *short* vector, and short vectors lie near the middle of the cloud, closer to the
# category's stories than those are to each other. With binary or tf-idf weights the machines
# therefore accept nearly everything. NTC pushes every story out to the unit sphere and keeps most
# negatives out, but loses a good part of the category with them.
#
# No row of Table 5.5 is a usable classifier. "Mln", "dlr" and "year" are frequent in every category,
# and a machine that never sees a negative example cannot learn that they mean nothing.
#
# ## Choosing terms
#
# Labels can tell a frequent term from a telling one. For a term $t$ and a category $c$, sort the
# $n$ training documents into four cells: $n_{11}$ have both, $n_{10}$ the term only, $n_{01}$ the
# category only and $n_{00}$ neither. *Pointwise mutual information* (PMI) looks at the first cell and
# asks how much fuller it is than independence would make it:
#
# $$
# \mathrm{PMI}(t, c) = \log_2 \frac{P(t, c)}{P(t) P(c)}
# = \log_2 \frac{n_{11} \, n}{(n_{11} + n_{10})(n_{11} + n_{01})}. \tag{5.5}
# $$
#
# *Information gain* is the mean of the same logarithm over all four cells, each weighted by its
# probability. It is the mutual information between two yes-or-no questions:
#
# $$
# \mathrm{IG}(t, c) = \sum_{u \in \{t, \bar t\}} \sum_{v \in \{c, \bar c\}}
# P(u, v) \log_2 \frac{P(u, v)}{P(u) P(v)}. \tag{5.6}
# $$
#
# The two can disagree. Of 100 stories, let 10 be about grain. "Wheat" is in 8 of those and in 2 others,
# and "sorghum" is in a single grain story. By (5.5) wheat has $\log_2 (8 \cdot 100 / (10 \cdot 10)) = 3$
# bits and sorghum $\log_2 (1 \cdot 100 / (1 \cdot 10)) = 3.3$, so PMI prefers the word that will hardly
# ever turn up. Equation (5.6) weighs those logarithms by 0.08 and 0.01.

# %%
story = np.arange(100)
has_term = np.column_stack([(story >= 2) & (story < 12), story == 0])
about_grain = story[:, None] < 10
by_hand = pd.DataFrame(
    {
        "PMI": pointwise_mutual_information(has_term, about_grain),
        "information gain": information_gain(has_term, about_grain),
    },
    index=["wheat", "sorghum"],
)
table(by_hand, "5.6", "Two scores of two terms, in bits.", formats="{:.2f}")

# %% [markdown]
# Information gain cannot exceed the entropy of the category, which is small for a small category. The *gain
# ratio* divides by that entropy, so that all categories compete on one scale. The $\chi^2$
# statistic tests independence by squared differences; we use scikit-learn's, which counts
# occurrences where the others count documents. Last, Kinto proposes an
# *inverse category frequency*: the share of the other categories in which the term occurs at all.
# We use one minus that share, so that higher is always better.
#
# With several categories a term gets its best score. Each function plugs into scikit-learn's
# `SelectKBest`. We score on the earlier two thirds of the training stories and validate on the
# rest, keeping the test stories out of it.


# %%
def frequency(X, y):
    return np.asarray(X.sum(axis=0)).ravel()


SCORES = {
    "frequency": frequency,
    "information gain": information_gain,  # (5.6)
    "gain ratio": gain_ratio,
    "chi-square": lambda X, y: chi2(X, y)[0],
    "PMI": pointwise_mutual_information,  # (5.5)
    "inverse category frequency": inverse_category_frequency,
}
cut = 2 * len(stories) // 3
counter = SmartVectorizer("nnn", stop_words=STOP_WORDS)
early_counts, early_topics = counter.fit_transform(stories[:cut]), topics[:cut]
late_counts, late_topics = counter.transform(stories[cut:]), topics[cut:]
early_stems = counter.get_feature_names_out()


def validate(score, k):
    pipeline = make_pipeline(
        SelectKBest(score, k=k),
        SmartTransformer("ltc"),
        OneVsRestClassifier(LinearSVC(random_state=0)),
    )
    predicted = pipeline.fit(early_counts, early_topics).predict(late_counts)
    return {"micro": micro_f1(late_topics, predicted), "macro": macro_f1(late_topics, predicted)}


SIZES = [30, 1000] if quick else [10, 30, 100, 300, 1000, 3000]
selection = pd.DataFrame(
    {(name, k): validate(score, k) for name, score in SCORES.items() for k in SIZES}
).T
all_terms = validate(frequency, "all")

# %% tags=["hide-input"]
# Draw F1 against the number of terms, and list each score's favourites.
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(style.WIDTH, 3.7))
for ax, average in zip(axes, ["micro", "macro"], strict=True):
    for name, marker in zip(SCORES, style.MARKERS, strict=False):
        ax.plot(selection.loc[name, average], marker=marker, label=name)
    ax.axhline(all_terms[average], color=style.GREY, linestyle=":", label="all terms")
    ax.set(xscale="log", xlabel="terms kept", title=f"{average} $F_1$")
axes[0].set_ylabel("validation $F_1$")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)

stories_with = early_counts.getnnz(axis=0)
favourites = {}
for name, score in SCORES.items():
    best = np.argsort(score(early_counts, early_topics), kind="stable")[::-1]
    favourites[name] = (", ".join(early_stems[best[:7]]), np.median(stories_with[best[:100]]))
favourites = pd.DataFrame(
    favourites.values(), list(SCORES), ["first terms", "median df of the first 100"]
)
confined = np.mean(inverse_category_frequency(early_counts, early_topics) == 1)
figure(
    fig,
    "5.5",
    "A linear SVM on the terms that each score selects from the Reuters stories.",
    alt="F1 against the number of terms. Information gain, gain ratio and chi-square come near the "
    "all-terms line with 100 terms, frequency follows, and PMI and inverse category frequency "
    "stay far below.",
)
table(favourites, "5.7", "What each score likes best.", formats="{:.0f}")
say(f"""With 30 of the {len(early_stems):,} stems, the gain ratio already reaches a macro $F_1$ of
{selection.loc[("gain ratio", 30), "macro"]:.2f}, where frequency reaches
{selection.loc[("frequency", 30), "macro"]:.2f} and all stems together {all_terms["macro"]:.2f}.
Selection buys a smaller model and hardly a better one: the margin already copes with many
dimensions.

PMI and inverse category frequency fail, and Table 5.7 shows why. Put $n_{{10}} = 0$ in (5.5) and $n_{{11}}$
cancels: a stem seen once scores as high as one seen in every story of the category and nowhere
else. As {confined:.0%} of the stems occur in one category only, the top of both rankings is one
long tie among rare words, broken here by the alphabet. These two scores measure how *pure* a term
is and ignore how *often* it helps, so they need a minimum count or a cut by frequency first. That is
how Kinto uses the inverse category frequency, and [chapter 6](06-ptc.py) tests it so.""")

# %% [markdown]
# ## What to take away
#
# - A document becomes a sparse vector through stop words, stems and a weighting (5.1). Fit all of
#   it on training documents only.
# - The weighting sets the scale of the distances. Normalise the rows, or choose the kernel's width
#   relative to the data.
# - Categories do differ in their words, but a description of one category alone lets many
#   negatives in. It takes negative examples to learn which words mean nothing.
# - Information gain, gain ratio and $\chi^2$ find the best few terms. Given a few hundred terms, plain frequency
#   does as well. Pointwise scores favour rare terms.
#
# ## Kinto's claims
#
# The experiments above are Kinto's, so they also test four of his claims, by the
# [scorecard's rule](../book/scorecard.md).
#
# ### The Reuters stories
#
# K1 counts the stories, and K3 and K4 concern the two matrices below. Both are about these five
# categories, so their intervals come from resampling the test stories.


# %% tags=["hide-input"]
# Kinto's counts and matrices, and the verdicts on K1, K3 and K4
def category_sizes(require_body):
    parts = {
        part: load_reuters(subset=part, categories=CATEGORIES, require_body=require_body)
        for part in ("train", "test")
    }
    return pd.DataFrame({part: data.target.sum(axis=0) for part, data in parts.items()}, CATEGORIES)


def contrast(matrix):
    """Return how much less the divergence is within categories than between, in no unit."""
    return 1 - np.diag(matrix).mean() / matrix[BETWEEN].mean()


published_sizes = load_published("kinto-table-6.4").set_index("category")
sizes = pd.concat(
    {"Kinto": published_sizes, "with a body": category_sizes(True), "all": category_sizes(False)},
    axis=1,
)
table(sizes, "5.8", "Stories in the five largest Reuters categories.")

their_divergence = load_published("kinto-table-5.3").pivot_table("divergence", "reference", "other")
their_divergence = their_divergence.loc[CATEGORIES, CATEGORIES].to_numpy()
their_across = their_divergence[BETWEEN]
their_shares = load_published("kinto-table-5.4").query("part in ['test', 'other']")
their_shares = their_shares.pivot_table("accepted", "reference", "documents")
their_shares = their_shares.loc[CATEGORIES, CATEGORIES].to_numpy()
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(style.WIDTH, 3))
draw_matrix(axes[0], their_divergence, "Divergence, no unit given", ".3f", their_across.max())
draw_matrix(axes[1], their_shares, "Share of stories accepted")
figure(
    fig,
    "5.6",
    "Kinto's Tables 5.3 and 5.4, to set beside Figure 5.3 and Figure 5.4 of this book.",
    alt="Two five-by-five heat maps. The divergences are palest on the diagonal. The shares are dark "
    "on the diagonal and shaded in many other cells.",
)

totals = sizes.sum().groupby(level=0).sum()
n_wrong = {
    name: (sizes[name] != published_sizes).to_numpy().sum() for name in ["all", "with a body"]
}
k1_parts = []
for name, label in {"all": "all stories", "with a body": "stories with a body"}.items():
    k1_parts += [
        Part(f"counts that differ, {label}", exact(n_wrong[name]), same_within=0, format=".0f"),
        Part(
            f"their sum, {label}",
            exact(totals[name]),
            null=None,
            published=totals["Kinto"],
            ceiling=np.inf,
            format=",.0f",
        ),
    ]
claim(
    "K1",
    "The five largest Reuters categories have the training and test sizes of Kinto's Table 6.4.",
    published=", ".join(f"{name} {a}/{b}" for name, a, b in published_sizes.itertuples()),
    rule="Compare all ten counts under two readings: all stories of the split, as his text has it, and those "
    "that have a body, as his counts suggest.",
    ours=f"{10 - n_wrong['with a body']} of 10 counts are equal on the stories with a body, and "
    f"{10 - n_wrong['all']} on all.",
    parts=k1_parts,
    cause="Kinto evidently left out the stories that are only a headline, though he does not say so.",
)


@cache
def on_draw(rows):
    return divergences(np.array(rows))


def on_test_stories(statistic):
    return resampled(lambda rows: statistic(on_draw(tuple(rows))), len(test_stories), 100)


def agreement(matrix):
    return stats.spearmanr(matrix[BETWEEN], their_across).statistic


fewest = test_topics.sum(axis=0).min()
equal_sizes = np.unique([np.flatnonzero(inside)[:fewest] for inside in test_topics.T])
bases = {"binary": 2, "natural": np.e, "decimal": 10}
in_base = pd.Series({name: across.mean() / np.log2(base) for name, base in bases.items()})
claim(
    "K3",
    "The Kullback-Leibler divergence is small within a category and larger between categories.",
    published=f"0 within, {their_across.min():.3f} to {their_across.max():.3f} between, in no "
    "stated unit (Kinto's Table 5.3)",
    rule="He gives no base for the logarithm, so both parts are free of the unit: the share by which the "
    "mean divergence within falls short of that between, and the order of the 20 divergences between.",
    ours=f"{within.min():.2f} to {within.max():.2f} bits within, and {across.min():.2f} to "
    f"{across.max():.2f} between. His mean between is {their_across.mean():.2f}; ours is "
    + ", ".join(f"{value:.2f} in {name}" for name, value in in_base.items())
    + f" logarithms, so {(in_base - their_across.mean()).abs().idxmin()} ones come nearest. No base "
    "gives his zeros, or the spread of his figures.",
    parts=[
        Part(
            "less divergence within than between",
            on_test_stories(contrast),
            published=contrast(their_divergence),
            format=".0%",
        ),
        Part("rank correlation with his table", on_test_stories(agreement), format=".2f"),
    ],
    cause=f"Not the categories' unequal sizes: with about {fewest} test stories each, the divergence "
    f"within is still {contrast(divergences(equal_sizes)):.0%} less.",
)


def share_accepted(weighting, measure):
    def share(rows):
        return mean_shares(acceptance(accepted[weighting][rows], test_topics[rows]))[measure]

    return resampled(share, len(test_stories), 300)


CRUDE, ACQ = CATEGORIES.index("crude"), CATEGORIES.index("acq")
his = mean_shares(their_shares)
cell, his_cell = shares.map(lambda matrix: matrix[CRUDE, ACQ]), their_shares[CRUDE, ACQ]
k4_parts = [
    Part(
        f"{measure} accepted, {name} weights",
        share_accepted(name, measure),
        null=null,
        published=his[measure],
        format=".0%",
    )
    for name in LISTED
    for measure, null in [("positives", 0.5), ("negatives", NU)]
]
k4_parts += [
    Part(
        f"acq accepted by the crude machine, {name} weights",
        exact(cell[name]),
        null=None,
        published=his_cell,
        ceiling=0,
        format=".0%",
    )
    for name in LISTED
]
claim(
    "K4",
    "One-class machines on a category's frequent words accept their own category, and many other "
    "stories too.",
    published=f"positives {his['positives']:.0%}, negatives "
    f"{his['negatives']:.0%}; crude accepts {his_cell:.0%} of acq (Kinto's Table 5.4)",
    rule="Under each of his four weightings, the machines accept most positives, and a share of "
    "negatives above nu, the share of positives that they may reject.",
    ours=f"With frequency weights, positives {one_class.loc['frequency', 'positives']:.0%} and "
    f"negatives {one_class.loc['frequency', 'negatives']:.0%}.",
    parts=k4_parts,
    cause=f"The weighting, which he does not name: it moves the one cell from {cell.min():.0%} to "
    f"{cell.max():.0%}. Frequency weights come nearest to his two means, but not to that cell.",
)

# %% [markdown]
# ### The weightings
#
# Kinto used the fixed widths, and reports the mean of the best three on the test set. His formula for the kernel
# [may leave the distance unsquared](../book/deviations/text.md#kintos-kernel-and-appendix-e), so K5 is
# judged under both readings, and at the relative widths too. Its intervals are over the pairs of newsgroups, which share groups, so they
# are somewhat too narrow.

# %% tags=["hide-input"]
# Kinto's curves beside the two readings, and the verdict on K5
READINGS = {"Gaussian": "fixed", "unsquared": "unsquared"}
their_curves = appendix.groupby(["width", "weighting"])["f1"].mean().unstack()
panels = {f"Ours, {name}": curves.loc[kernel] for name, kernel in READINGS.items()}
fig = draw_curves({"Kinto's appendix E": their_curves} | panels)
figure(
    fig,
    "5.7",
    "The unsquared kernel gives the shapes that Kinto saw: ATN level from a small width on, and NTC falling.",
    alt="Three panels of F1 against width. In Kinto's, ATN is highest and flat from width 2 on. With "
    "the Gaussian kernel ATN and NNN are still climbing at 10. With the unsquared one they level off "
    "by width 3 while NTC declines.",
)

theirs = load_published("kinto-table-6.6-6.9").pivot_table(
    "f1", ["positive", "negative"], "weighting"
)
is_fitted = ~(appendix[["train_positive", "train_negative"]] < 80).any(axis=1)
n_unfitted = (~is_fitted).groupby(appendix["weighting"]).sum()
fitted_runs = appendix[is_fitted].groupby(["positive", "negative", "weighting"])["f1"]
fitted_best = fitted_runs.agg(lambda f1: f1.nlargest(3).mean()).unstack()
lead = {
    name: 100 * (f1["atn"].mean() - f1["ntc"].mean())
    for name, f1 in {
        "all widths": appendix.groupby("weighting")["f1"].mean(),
        "all widths, fitted": appendix[is_fitted].groupby("weighting")["f1"].mean(),
        "best three, fitted": fitted_best,
    }.items()
}

k5_parts = [
    Part(
        f"{first.upper()} less {second.upper()}, {reading}",
        paired(best_three.loc[kernel, first], best_three.loc[kernel, second]),
        published=(theirs[first] - theirs[second]).mean(),
        no_worse_within=MARGIN if second == "ntc" else None,
        format=".3f",
    )
    for reading, kernel in (READINGS | {"relative widths": "relative"}).items()
    for first, second in [("atn", "ntc"), ("atn", "nnn"), ("ntc", "nnn")]
]


def listed(f1):
    return ", ".join(f"{name.upper()} {f1[name].mean():.3f}" for name in WEIGHTINGS)


claim(
    "K5",
    "On pairs of newsgroups ATN is on average at least as good as NTC, and both beat NNN.",
    published=f"{listed(theirs)} (mean F1 in Kinto's Tables 6.6-6.9)",
    rule="His statistic, the mean F1 of the three best of his ten widths, paired over the pairs of "
    "groups, under both readings of his kernel, and with the Gaussian at relative widths.",
    ours=f"Gaussian: {listed(best_three.loc['fixed'])}. "
    f"Unsquared: {listed(best_three.loc['unsquared'])}.",
    parts=k5_parts,
    cause="The unsquared kernel gives the shape of his curves and brings ATN near NTC, but not into the "
    f"lead; nor do relative widths ({listed(best_three.loc['relative'])}). In {n_unfitted['ntc']} of "
    f"his NTC runs and {n_unfitted['atn']} of his ATN runs, under 80% of one class's training posts "
    "are right. Without them his ATN's lead over NTC, on all widths, falls from "
    f"{lead['all widths']:.1f} to {lead['all widths, fitted']:.1f} points, but on the best three it "
    f"is still {lead['best three, fitted']:.1f}. That lead is not isolated: his weightings were also "
    "scored on different posts.",
)

# %% [markdown]
# ## In the theses
#
# The collections, weights, divergence and one-class trial are chapter 5 of
# [Kinto (2011)](cite:kinto2011). His chapter 6 has the term scores, and its section 6.4, with
# appendix E, compares the weightings. The [deviations page](../book/deviations/text.md) lists what
# the text leaves open, and what we chose. [Chapter 6](06-ptc.py) gives the bag back some of the word
# order that it threw away.
#
# ## Further reading
#
# [Manning, Raghavan and Schütze (2008)](cite:manning2008) is a textbook for all of this: its chapter 6 is on term
# weighting, and its chapter 15 on SVMs for documents. As cited in the thesis,
# [Yang and Pedersen (1997)](cite:yang1997) compare scores for selecting terms, and
# [Debole and Sebastiani (2004)](cite:debole2004) compare the difficulty of the Reuters subsets.
#
# ## Exercises
#
# The thesis reviews three methods without running them. Exercises 5.2 to 5.4 build a small version
# of each, on the validation split of "Choosing terms".
#
# ### Exercise 5.1
#
# Show that the thesis's macro $F_1$ is never below the mean of the categories' own $F_1$. Then
# find predictions for two categories on which the two differ by more than 0.4.

# %% [markdown] tags=["solution"]
# The harmonic mean (5.3) is a concave function of $(P, R)$, so by Jensen's inequality its value at
# the mean precision and mean recall is at least the mean of its values. The gap is widest when the
# categories fail in opposite ways: one machine accepts almost nothing, the other everything.

# %% tags=["solution"]
truth = np.column_stack([np.arange(100) < 99, np.arange(100) < 1])
guess = np.column_stack([np.arange(100) < 1, np.arange(100) < 100])
thesis_macro, usual_macro = macro_f1(truth, guess), f1_score(truth, guess, average="macro")
say(f"""Two useless machines score {thesis_macro:.2f} by the thesis's definition and {usual_macro:.2f} by
scikit-learn's. Check which one a paper means before comparing with it.""")

# %% [markdown]
# ### Exercise 5.2
#
# *Recursive feature elimination* ([Guyon et al., 2002](cite:guyon2002),
# as cited in section 5.5 of the thesis) lets
# the SVM choose its own terms. Zeroing the weight $w_t$ of a linear machine changes
# $\frac12 \lVert w \rVert^2$ by $\frac12 w_t^2$, so it drops the terms with the smallest $w_t^2$,
# retrains, and repeats. Use it to find 20 stems for acq, and compare them with the 20 of highest
# information gain.

# %% tags=["solution"]
weigher = SmartTransformer("ltc").fit(early_counts)
X_early, X_late = weigher.transform(early_counts), weigher.transform(late_counts)
is_acq = early_topics[:, ACQ]
survivors = np.arange(X_early.shape[1])
while len(survivors) > 20:  # halve the terms in each round
    n_kept = max(len(survivors) // 2, 20)
    one_round = RFE(LinearSVC(random_state=0), n_features_to_select=n_kept, step=len(survivors))
    survivors = survivors[one_round.fit(X_early[:, survivors], is_acq).support_]
by_gain = SelectKBest(information_gain, k=20).fit(X_early, is_acq).get_support(indices=True)


def acq_f1(terms):
    machine = LinearSVC(random_state=0).fit(X_early[:, terms], is_acq)
    return f1_score(late_topics[:, ACQ], machine.predict(X_late[:, terms]))


rfe_f1, gain_f1 = acq_f1(survivors), acq_f1(by_gain)
say(f"""Elimination keeps {", ".join(early_stems[survivors])}, for an $F_1$ of {rfe_f1:.3f}.
Information gain reaches {gain_f1:.3f}, and the lists share {np.isin(survivors, by_gain).sum()}
stems. A score judges each term alone and will take several that say the same thing. Elimination
judges a term in the company of the others, at the cost of one fit per round.""")

# %% [markdown]
# ### Exercise 5.3
#
# *Distributional clustering* ([Bekkerman et al., 2003](cite:bekkerman2003),
# as cited in section 5.4 of the thesis) merges
# terms instead of dropping them: stems with a similar distribution $P(c \mid t)$ over the
# categories become one feature. Build 10 and 30 such features, and compare them with as many
# selected stems. *Hint: k-means on $\sqrt{P(c \mid t)}$ clusters by the Hellinger distance, a
# simple stand-in for their information bottleneck.* The same section reviews
# [Takamura and Matsumoto (2002)](cite:takamura2002), who cluster documents and words jointly, because
# the stories of one category need not share one distribution of words.

# %% tags=["solution"]
by_category = (early_counts > 0).T @ early_topics + 0.5
profiles = np.sqrt(by_category / by_category.sum(axis=1, keepdims=True))
merged = {}
for k in (10, 30):
    clusters = KMeans(k, random_state=0).fit_predict(profiles, sample_weight=stories_with)
    merge = sparse.csr_matrix(np.eye(k)[clusters])  # (stems, clusters)
    machines = OneVsRestClassifier(LinearSVC(random_state=0)).fit(X_early @ merge, early_topics)
    merged[k] = {
        "clusters": macro_f1(late_topics, machines.predict(X_late @ merge)),
        "stems by gain ratio": validate(gain_ratio, k)["macro"],
    }
merged = pd.DataFrame(merged).T.rename_axis("features")
table(merged, formats="{:.3f}")
say("""The table gives macro $F_1$. Clusters keep the evidence of the rare stems that selection
throws away, which counts most when the features are fewest.""")

# %% [markdown]
# ### Exercise 5.4
#
# A rule learner such as FOIL ([Quinlan and Cameron-Jones, 1993](cite:quinlan1993),
# as cited in section 3.1 of the
# thesis) gives a classifier that one can read. A rule is a conjunction of terms. If it covers $p$
# positive and $m$ negative stories, and $p'$ and $m'$ after a term is added, that term gains
#
# $$
# p' \left( \log_2 \frac{p'}{p' + m'} - \log_2 \frac{p}{p + m} \right). \tag{5.7}
# $$
#
# Grow a rule greedily until it is 90% precise or has three terms,
# remove the positives that it covers, and start the
# next. Learn five rules for grain. How far are they from the SVM? The same section names two later
# learners that classify by association rules: CPAR ([Yin and Han, 2003](cite:yin2003)), which also
# grows its rules greedily, and CMAR ([Li et al., 2001](cite:li2001)).

# %% tags=["solution"]
present, late_present = (early_counts > 0).tocsc(), (late_counts > 0).tocsc()
GRAIN = CATEGORIES.index("grain")
is_grain = early_topics[:, GRAIN] == 1


def covers(rule, present):
    return present[:, rule].getnnz(axis=1) == len(rule)


def grow_rule(positives, negatives):
    rule = []
    while len(rule) < 3 and positives.sum() < 0.9 * (positives.sum() + negatives.sum()):
        p, m = positives.astype(int) @ present, negatives.astype(int) @ present
        before = positives.sum() / (positives.sum() + negatives.sum())
        gain = p * np.log2(np.maximum(p, 1) / np.maximum(p + m, 1) / before)  # (5.7)
        rule.append(gain.argmax())
        covered = covers(rule, present)
        positives, negatives = positives & covered, negatives & covered
    return rule


rules, uncovered = [], is_grain
for _ in range(5):
    rules.append(grow_rule(uncovered, ~is_grain))
    uncovered = uncovered & ~covers(rules[-1], present)

fires = np.any([covers(rule, late_present) for rule in rules], axis=0)
rules_f1 = f1_score(late_topics[:, GRAIN], fires)
svm = LinearSVC(random_state=0).fit(X_early, is_grain)
svm_f1 = f1_score(late_topics[:, GRAIN], svm.predict(X_late))
wording = " or ".join(f"({' and '.join(early_stems[rule])})" for rule in rules)
say(f"""A story is about grain if it has {wording}. That scores an $F_1$ of {rules_f1:.3f}, against
{svm_f1:.3f} for a linear SVM on all stems. The rules can be read aloud, but each is all or
nothing, whereas the SVM adds up many weak hints.""")

# %% [markdown]
# ### Exercise 5.5
#
# ATN and NTC differ in two letters. Which one puts ATN behind? Run all four combinations on the
# pairs of newsgroups, with the median distance as the width.

# %% tags=["solution"]
by_letter = []
for (train_counts, y), (new_counts, new_y) in zip(trains, tests, strict=True):
    for weighting in ["ATN", "ATC", "NTN", "NTC"]:
        X, X_new = local_vectors(weighting, train_counts, y, new_counts)
        machine = SVC(C=10, gamma=gamma_of(np.median(distances(X)))).fit(X, y)
        by_letter.append({"weighting": weighting, "F1": mean_f1(new_y, machine.predict(X_new))})
by_letter = pd.DataFrame(by_letter).groupby("weighting").mean()
f1 = by_letter["F1"]
table(by_letter, formats="{:.3f}")
say(f"""Normalising ATN changes its mean $F_1$ by {f1["ATC"] - f1["ATN"]:+.3f}. Among
normalised vectors, the first letter changes it by {f1["ATC"] - f1["NTC"]:+.3f}. The
augmented frequency is sound; what ATN lacks is the third letter.""")

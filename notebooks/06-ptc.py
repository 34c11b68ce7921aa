# %% [markdown]
# # 6. PTC indexing
#
# "The bank raised its rate" and "the rate at which the river bank erodes" both put "bank" and
# "rate" in the bag. Words that keep company often mean more than their sum, and the first contribution of
# [Kinto (2011)](cite:kinto2011), in his chapter 6, is a way to find such company and make
# coordinates of it. He pairs it with a second idea: give each category a small vector space of its
# own.
#
# **You will learn**
#
# - how to list ordered, gapped pairs and triples of stems, and score them against chance;
# - why that score needs a minimum count;
# - what compounds add to single stems, and how they compare with plain bigrams and trigrams;
# - whether compounds, or a look at the other categories, can rescue a one-class machine;
# - what a local space saves, and what it costs;
# - how to choose among pipelines without touching the test set.
#
# The chapter builds on the stems, weights and term scores of [chapter 5](05-documents.py).

# %% tags=["parameters"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
from collections import Counter
from functools import cache
from itertools import chain, combinations, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from thesis_svm import SVC, LinearSVC
from thesis_svm.datasets import load_newsgroups, load_published, load_reuters
from thesis_svm.publish import style
from thesis_svm.publish.chapter import Part, claim, figure, finding, say, table
from thesis_svm.publish.documents import (
    CATEGORIES,
    GROUPS,
    STOP_WORDS,
    acceptance,
    draw_matrix,
    load_pair,
    mean_auc,
    mean_f1,
    mean_shares,
    one_class_scores,
    two_thirds,
)
from thesis_svm.publish.measure import Effect, exact, mean, paired, resampled, side_by_side
from thesis_svm.text import (
    LocalSpaceClassifier,
    PTCVectorizer,
    SmartTransformer,
    SmartVectorizer,
    information_gain,
    inverse_category_frequency,
    macro_f1,
    pointwise_mutual_information,
)

style.use_style()

# %% [markdown]
# ## Compounds, on four headlines
#
# The usual way to keep some word order is to count *bigrams*, pairs of adjacent words. They are
# brittle. Each of these headlines is about a bank and a rate, yet only one has the bigram
# "bank rate".

# %%
headlines = [
    "central bank cut discount rate",
    "central bank left rate alone",
    "bank rate rose",
    "dollar fell dealer expect bank lift prime rate",
]

# %% [markdown]
# So allow gaps. A *compound* is two or three stems that occur in order within a window of $W$
# consecutive stems; the thesis takes $W = 5$. We count each set of positions once, however many
# windows contain it. A stem then starts $W - 1$ pairs and $\binom{W - 1}{2}$ triples, ten compounds
# in all. The third headline, with three words, has the pairs "bank rate", "bank rose" and "rate rose", and one
# triple.


# %%
def terms_of(words, order, window=5):
    for places in combinations(range(len(words)), order):
        if places[-1] - places[0] < window:
            yield tuple(words[place] for place in places)


counted = {
    order: Counter(term for line in headlines for term in terms_of(line.split(), order))
    for order in (1, 2, 3)
}
say(f"""The {counted[1].total()} words give {counted[2].total()} pairs and {counted[3].total()}
triples. "Bank rate" now occurs {counted[2]["bank", "rate"]} times, but most compounds are
accidents, such as "fell expect". We need a way to tell the two kinds apart.""")

# %% [markdown]
# If the stems of a category $c$ were drawn independently, a triple $(t_1, t_2, t_3)$ would have the
# probability $P(t_1 \mid c) P(t_2 \mid c) P(t_3 \mid c)$. The *pointwise total correlation* (PTC) says by how many
# bits the text exceeds that:
#
# $$
# \mathrm{PTC}(t_1, t_2, t_3 \mid c) = \log_2
# \frac{P(t_1, t_2, t_3 \mid c)}{P(t_1 \mid c) \, P(t_2 \mid c) \, P(t_3 \mid c)}. \tag{6.1}
# $$
#
# For a pair, drop $t_3$: it is then the pointwise mutual information of two words. Each probability
# is estimated by a share of its own kind,
#
# $$
# P(\text{term} \mid c) =
# \frac{\text{occurrences of the term in } c}{\text{occurrences of all terms of that length in } c},
# \tag{6.2}
# $$
#
# so that independent stems score about zero. In the headlines, "bank" and "rate" are each 4 of the 21 words,
# and "bank rate" is 4 of the 45 pairs. Its PTC is $\log_2 \frac{4/45}{(4/21)^2} = 1.3$ bits: the pair is
# between two and three times as frequent as chance. Here is the same sum for every compound, checked against
# the package.


# %%
def share(term):
    return counted[len(term)][term] / counted[len(term)].total()  # (6.2)


def ptc(term):
    return np.log2(share(term) / np.prod([share((stem,)) for stem in term]))  # (6.1)


toy = pd.DataFrame(
    [(" ".join(term), n, ptc(term)) for order in (2, 3) for term, n in counted[order].items()],
    columns=["compound", "count", "PTC"],
).set_index("compound")

EVERYTHING = {"min_df": 1, "min_ptc": None, "terms_per_category": None}
indexer = PTCVectorizer(orders=(2, 3), stop_words=None, stem=False, **EVERYTHING).fit(headlines)
assert np.allclose(toy.loc[indexer.get_feature_names_out(), "PTC"], indexer.ptc_)

shown = ["bank rate", "central bank", "central bank rate", "fell expect", "dollar fell dealer"]
table(toy.loc[shown], "6.1", "Five compounds of the four headlines.", formats="{:.2f}")

# %% [markdown]
# The ranking is upside down. "Bank rate", in every headline, scores below the accidental pair, and
# the accidental triple scores highest. Two stems that each occur once, and happen to be neighbours,
# are as correlated as two stems can be. PTC alone is a detector of rare events, so the full method has three filters:
#
# 1. Keep the compounds found in at least `min_df` documents of the category.
# 2. Of these, keep those whose PTC is at least `min_ptc`.
# 3. Rank what is left, together with the single stems, by mutual information with the category,
#    and keep the best `terms_per_category`.
#
# The first two look inside the category and ask whether a compound is a unit. Only the third asks
# whether it separates the category from the others. The thesis describes the second and third and
# gives no thresholds. `PTCVectorizer` defaults to five documents, one bit and 5,000 terms.
#
# ### Counting tens of millions of compounds
#
# Ten compounds per stem make tens of millions on a collection the size of 20 Newsgroups, too many
# for a Python string each. The package numbers the stems and packs a compound into one integer,
# with 21 bits for each of its stems. Sorting those integers brings equal compounds together, which
# counts them. The sorted survivors are also the index: they are in dictionary order, so a binary
# search finds a pair, and if no term begins with that pair its triples need not be looked up.
#
# ## The terms of the Reuters categories
#
# Before any filter, which terms does a category use most? We take the five categories of chapter 5,
# and rank stems and compounds together by their raw count.

# %%
stories, topics = load_reuters(categories=CATEGORIES, return_X_y=True)
test_stories, test_topics = load_reuters(subset="test", categories=CATEGORIES, return_X_y=True)


def all_terms(category, rows=None, gaps=True):
    rows = range(len(stories)) if rows is None else rows
    own = [stories[row] for row in rows if topics[row, category]]
    indexer = PTCVectorizer("nnn", gaps=gaps, stop_words=STOP_WORDS, **EVERYTHING).fit(own)
    terms = pd.DataFrame(
        {"count": indexer.term_counts_, "stems": indexer.orders_, "PTC": indexer.ptc_},
        index=indexer.get_feature_names_out(),
    )
    return terms.sort_values("count", ascending=False, kind="stable")


terms = dict(zip(CATEGORIES, side_by_side(all_terms, range(5)), strict=True))

# %% tags=["hide-input"]
# The head of each ranking
tops = pd.DataFrame(
    {
        name: {
            "first terms": ", ".join(ranked.index[:7]),
            "first compounds": ", ".join(ranked.query("stems > 1").index[:4]),
        }
        for name, ranked in terms.items()
    }
).T
table(tops, "6.2", "The most frequent terms of each category.")

# %% [markdown]
# *Zipf's law* says that a term's count falls like a power of its rank,
#
# $$
# \text{count} \propto \text{rank}^{-s}, \tag{6.3}
# $$
#
# with $s$ near 1 for words. That is a straight line on logarithmic axes. We fit it over the first
# 1,400 ranks.

# %%
earn = terms["earn"]
zipf = stats.linregress(np.log(np.arange(1, 1401)), np.log(earn["count"][:1400]))  # (6.3)

# %% tags=["hide-input"]
# Draw counts against rank, and PTC against count.
fig, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.3))
for order, label in enumerate(["stems", "pairs", "triples"], start=1):
    kind = earn[earn["stems"] == order]
    left.loglog(np.arange(1, len(kind) + 1), kind["count"].to_numpy(), label=label)
    if order > 1:
        bands = kind.groupby(2 ** np.floor(np.log2(kind["count"])))["PTC"]
        low, middle, high = (bands.quantile(q) for q in (0.1, 0.5, 0.9))
        right.semilogx(middle, color=style.COLORS[order - 1], label=label)
        right.fill_between(low.index, low, high, color=style.COLORS[order - 1], alpha=0.2, lw=0)
left.set(xlabel="rank", ylabel="count")
right.set(xlabel="count", ylabel="PTC (bits)")
right.axhline(0, color=style.GREY, linestyle=":")
left.legend()
figure(
    fig,
    "6.1",
    "The terms of earn. Left: count against rank. Right: the median PTC at each count, with a band "
    "from the 10th to the 90th percentile.",
    alt="Left, three falling, nearly straight lines on logarithmic axes, with pairs and triples "
    "reaching far higher ranks than stems. Right, PTC is highest for the rarest compounds.",
)
say(f"""Earn has {(earn["stems"] == 1).sum():,} stems and {(earn["stems"] > 1).sum():,} compounds,
and {(earn.query("stems > 1")["count"] == 1).mean():.0%} of the compounds occur once. The right panel
repeats the lesson of the headlines at scale: the highest scores belong to the rarest compounds.
With both kinds ranked together, the exponent is $s = {-zipf.slope:.2f}$.""")

# %% [markdown]
# Raw counts favour the boilerplate of tables of figures. With the three filters in place, the compounds
# that come through read like the phrases of each trade. `get_readable_names` shows each stem as the
# commonest word behind it.

# %%
phrases = {}
for column, name in enumerate(CATEGORIES):
    indexer = PTCVectorizer(
        orders=(2, 3), min_ptc=4, terms_per_category=6, category=column, stop_words=STOP_WORDS
    )
    phrases[name] = ", ".join(indexer.fit(stories, topics).get_readable_names())
phrases = pd.Series(phrases, name="compounds").to_frame()
table(phrases, "6.3", "The six most informative compounds with a PTC of four bits or more.")

# %% [markdown]
# "Cts cts" and "net loss" belong to earnings reports, and look out of place under acq and crude.
# Information gain also rewards a term that speaks *against* a category, and these two do.
#
# ## A one-class machine on stems and compounds
#
# [Chapter 5](05-documents.py) left the one-class machines accepting far too many negatives, because
# frequent stems are frequent everywhere. Kinto's section 6.3 tries two remedies.
#
# 1. **Compounds.** Rank a category's stems and compounds together, and keep the most frequent 20%.
# 2. **A look at the other categories.** Of those terms, drop the ones with a high *inverse category
#    frequency* (ICF). Despite its name, that is the share of the other categories in which the term
#    occurs at all.
#
# `PTCVectorizer` has both, as `frequency_cut` and `max_icf`. For the second we
# try 0.5, and 0, which keeps only exclusive terms. All else is as in
# Figure 5.4: frequency weights, $\nu = 0.1$, the median distance as the width, and three machines for
# each category, each on two thirds of its stories. The mixed space gets two controls. One filters by rarity alone,
# keeping the terms that two of the category's stories share. The other takes the compounds out again, since a fifth
# of a longer list also holds more stems.
#
# The shares accepted cannot rank these machines, because each puts its threshold somewhere else: one
# that admits fewer negatives may only be stricter with everyone. So we also take the AUC of
# [chapter 4](04-one-class.py), the chance that a positive scores above a negative, which needs no threshold.

# %%
KINDS = {"stems": (1,), "stems + compounds": (1, 2, 3)}
FOLDS = two_thirds(len(stories))[: 1 if quick else 3]


def one_class_run(rows, column):
    """Return, for each kind of term and filter, one machine's scores of the test stories."""
    scores = {}
    for kind, orders in KINDS.items():
        indexer = PTCVectorizer(
            "nnn",
            orders=orders,
            frequency_cut=0.2,
            category=column,
            stop_words=STOP_WORDS,
            **EVERYTHING,
        )
        counts = indexer.fit_transform([stories[row] for row in rows], topics[rows])
        own, new = counts[topics[rows, column] == 1], indexer.transform(test_stories)
        icf = 1 - inverse_category_frequency(counts, topics[rows])  # one fit serves every max_icf
        filters = {"none": icf <= 1, "ICF ≤ 0.5": icf <= 0.5, "ICF = 0": icf == 0}
        if len(orders) > 1:
            filters["two stories"] = own.getnnz(axis=0) >= 2
            filters["no compounds"] = indexer.orders_ == 1
        for name, kept in filters.items():
            scores[kind, name] = one_class_scores("frequency", own[:, kept], new[:, kept])
    return scores


runs = side_by_side(one_class_run, *zip(*product(FOLDS, range(5)), strict=True))
scored = {  # (folds, test stories, machines)
    space: np.reshape([run[space] for run in runs], (len(FOLDS), 5, -1)).swapaxes(1, 2)
    for space in runs[0]
}


# %% tags=["hide-input"]
# Draw what each machine accepts, and average over the machines.
def shares(space):
    return acceptance(np.mean(scored[space] > 0, axis=0), test_topics)


def auc(space, rows=slice(None)):
    return np.mean([mean_auc(fold[rows], test_topics[rows]) for fold in scored[space]])


STEMS, MIXED, FILTERED = (
    ("stems", "none"),
    ("stems + compounds", "none"),
    ("stems + compounds", "ICF ≤ 0.5"),
)
fig, axes = plt.subplots(1, 3, sharey=True, figsize=(style.WIDTH, 2.9))
titles = ["Stems", "Stems + compounds", "The same, ICF ≤ 0.5"]
for ax, space, title in zip(axes, [STEMS, MIXED, FILTERED], titles, strict=True):
    draw_matrix(ax, shares(space), title)
axes[0].set_ylabel("machine")
fig.supxlabel("category of the stories", fontsize=10)
one_class = {space: mean_shares(shares(space)) | {"AUC": auc(space)} for space in scored}
one_class = pd.DataFrame(one_class).T.rename_axis(["terms", "filter"])
figure(
    fig,
    "6.2",
    "Share of test stories accepted by each one-class machine, on the most frequent 20% of its terms.",
    alt="Three five-by-five heat maps. On stems the diagonal is dark and many other cells are shaded. "
    "With compounds the other cells are nearly blank and the diagonal is paler, more so after the filter.",
)
table(
    one_class,
    "6.4",
    "Mean share of stories accepted, and mean AUC, of which 0.5 is guessing and 1 is perfect.",
    formats={"positives": "{:.0%}", "negatives": "{:.0%}", "AUC": "{:.3f}"},
)
FILTERED_STEMS, SHARED = ("stems", "ICF ≤ 0.5"), ("stems + compounds", "two stories")
STEMS_OF_MIXED = ("stems + compounds", "no compounds")
positives, negatives, area = (one_class[name] for name in one_class)
say(f"""Compounds do keep negatives out: {negatives[MIXED]:.0%} get in, against {negatives[STEMS]:.0%}
on stems. But only {positives[MIXED]:.0%} of the category's own new stories are accepted, where
$\\nu$ promised 90%. So many compounds are rare that the most frequent fifth reaches down to those
seen once. They are in the vocabulary *because* they are in the training stories, and new stories
lack them. That is part of the loss: without them the machines accept {positives[SHARED]:.0%} of positives and
{negatives[SHARED]:.0%} of negatives.

But that is a fault of the threshold, and not of the ranking. Compounds raise the AUC from {area[STEMS]:.2f} to
{area[MIXED]:.2f}, and with them taken out again it is {area[STEMS_OF_MIXED]:.2f}: a frequent phrase belongs to its
category far more than a frequent word does. The filter, which removes "mln" and "year", raises it to
{area[FILTERED]:.2f}, and that of plain stems to {area[FILTERED_STEMS]:.2f}. Yet it has used the other categories' labels, so
the method is no longer one-class. If negatives are at hand, the machine itself may as well see them.""")

# %% [markdown]
# ## Local spaces
#
# The usual classifier has one vocabulary for all categories. The thesis gives each category its
# own, made of the terms selected for it, and decides membership in two steps.
#
# 1. **Early rejection.** A document with none of the category's terms is not in the category. No
#    kernel is evaluated.
# 2. **A vote.** Otherwise binary machines judge it in that space. Each was trained on the category
#    $c$ against one other category $c'$, and the document is accepted if it beats them all:
#
# $$
# \min_{c' \ne c} f_{c, c'}(x) > 0. \tag{6.4}
# $$
#
# Suppose that a story has the terms "wheat export" and "bank", and that only grain and money-fx have
# either in their spaces. The other three categories reject it at once. Grain's four machines answer
# $+0.9$, $+1.2$, $+0.4$ and $+1.1$, so it is about grain. Those of money-fx answer $+0.3$, $+0.5$, $+0.2$
# and, against grain, $-0.8$, so it is not about currencies.
#
# Kinto calls this his *one-class approach*: only one category is being recognised, but unlike
# the one-class machines above these have seen negative examples. Each category decides for
# itself, so a story may get several labels or none. `LocalSpaceClassifier` does all this, given any
# vectorizer and any binary classifier.
#
# ## Compounds against single stems
#
# Could compounds replace single stems? We compare the two kinds of term on 20 pairs of newsgroups, with ATN
# weights in the first group's local space. For the comparison to be about the *kind* of term,
# everything else must be equal: both kinds are chosen by the same score, 5,000 of each, and scored
# on the same posts. The score may matter, so we try three, with ties going to the more frequent
# term. Pointwise mutual information (5.5) favours rare terms, so it runs once more on the terms that two of
# the group's posts share. The machine is an RBF SVM with $C = 10$ and a width set by the variance of the data.

# %%
their_f1 = load_published("kinto-table-6.10-6.13").set_index(["positive", "negative"])
SELECTIONS = ["count", "information gain", "PMI", "PMI, two posts"]


def compare_kinds(pair):
    posts, y = load_pair(*GROUPS[list(pair)], "train")
    new_posts, truth = load_pair(*GROUPS[list(pair)], "test")
    y, truth = y == 1, truth == 1
    indexer = PTCVectorizer(
        "nnn", category=True, stop_words=STOP_WORDS, min_df=1, terms_per_category=None
    )
    counts, new_counts = indexer.fit_transform(posts, y), indexer.transform(new_posts)
    totals, is_stem = np.asarray(counts[y].sum(axis=0)).ravel(), indexer.orders_ == 1
    gain, pmi = (
        score(counts, y[:, None]) for score in (information_gain, pointwise_mutual_information)
    )
    shared_pmi = np.where(counts[y].getnnz(axis=0) >= 2, pmi, -np.inf)
    by_count, scores = np.argsort(-totals, kind="stable"), {}
    counts, new_counts = counts.tocsc(), new_counts.tocsc()  # to take columns quickly
    for selection, score in zip(SELECTIONS, [totals, gain, pmi, shared_pmi], strict=True):
        ranked = by_count[np.argsort(-score[by_count], kind="stable")][: np.isfinite(score).sum()]
        stems, compounds = ranked[is_stem[ranked]][:5000], ranked[~is_stem[ranked]][:5000]
        spaces = {"stems": stems, "compounds": compounds, "both": np.append(stems, compounds)}
        admitted = {kind: new_counts[:, terms].getnnz(axis=1) > 0 for kind, terms in spaces.items()}
        by_all = admitted["stems"] & admitted["compounds"]
        for kind, terms in spaces.items():
            machine = make_pipeline(SmartTransformer("atn"), SVC(C=10, n_jobs=1))
            predicted = (
                machine.fit(counts[:, terms], y).predict(new_counts[:, terms]) & admitted[kind]
            )
            scores[selection, kind, "all"] = mean_f1(truth, predicted)
            scores[selection, kind, "admitted"] = mean_f1(truth[by_all], predicted[by_all])
            scores[selection, kind, "lost"] = 1 - admitted[kind][truth].mean()
    return pd.Series(scores)


pairs = their_f1.index[:: 7 if quick else 1]
our_f1 = pd.DataFrame(side_by_side(compare_kinds, pairs), index=pairs)

# %% tags=["hide-input"]
# Draw each pair's two scores against each other.


def gap(selection, kind, posts="all"):
    """Return the points of F1 by which a kind of term leads single stems."""
    return paired(100 * our_f1[selection, kind, posts], 100 * our_f1[selection, "stems", posts])


fig, axes = plt.subplots(1, 4, sharex=True, sharey=True, figsize=(style.WIDTH, 2.6))
panels = {"Kinto's": (their_f1["single_f1"], their_f1["ptc_f1"])} | {
    f"By {name}": (our_f1[name, "stems", "all"], our_f1[name, "compounds", "all"])
    for name in SELECTIONS[:3]
}
for ax, (title, (single, compound)) in zip(axes, panels.items(), strict=True):
    ax.axline((0.9, 0.9), slope=1, color=style.GREY, linewidth=1)
    ax.plot(single, compound, "o", markersize=4, alpha=0.8)
    ax.set_title(title, fontsize=10)
axes[0].set_ylabel("$F_1$, compounds")
fig.supxlabel("$F_1$, single stems", fontsize=10)
by_selection = pd.DataFrame(
    {
        name: {
            "F1 of stems": f"{100 * our_f1[name, 'stems', 'all'].mean():.1f}",
            "compounds instead": f"{gap(name, 'compounds'):+.1f}",
            "compounds added": f"{gap(name, 'both'):+.1f}",
            "positives with no compound": f"{our_f1[name, 'compounds', 'lost'].mean():.0%}",
        }
        for name in SELECTIONS
    }
).T.rename_axis("selection")
figure(
    fig,
    "6.3",
    "Compounds against single stems, a dot for each pair of newsgroups. Below the line, stems win.",
    alt="Four scatter plots with a diagonal. Kinto's dots lie just below it. By count and by "
    "information gain ours lie well below it; by PMI most lie above it, because the stems score less.",
)
table(
    by_selection,
    "6.5",
    "Points of $F_1$ gained by using compounds instead of single stems, or added to them, with 95% "
    "intervals over the pairs.",
)
say(f"""A phrase is less likely than a word to turn up again. Chosen by information gain, the compounds are
{-gap("information gain", "compounds").value:.0f} points behind the stems, and
{our_f1["information gain", "compounds", "lost"].mean():.0%} of a group's own test posts contain none
of them and are rejected early. Compounds lead only under plain PMI, and the first column says why:
that score fills the 5,000 places with rare stems and drops the common ones. The compounds have not
become good; their opponent has been weakened. A comparison of features is also a comparison of the
procedures that select them.""")

# %% [markdown]
# ## Are gaps better than bigrams?
#
# Two things set PTC indexing apart from plain bigrams and trigrams: the gaps and the PTC filter.
# We switch them on one at a time, with and without single stems. From here on we use the package's
# defaults (LTC weights, information gain), train on the earlier two thirds of the Reuters training
# stories and validate on the rest.

# %%
cut = 2 * len(stories) // 3
early, early_topics, late, late_topics = stories[:cut], topics[:cut], stories[cut:], topics[cut:]


def validate(**options):
    vectorizer = PTCVectorizer(stop_words=STOP_WORDS, **options)
    X, X_late = vectorizer.fit_transform(early, early_topics), vectorizer.transform(late)
    machines = OneVsRestClassifier(LinearSVC(random_state=0)).fit(X, early_topics)
    return {
        "terms": X.shape[1],
        "stories with no term": np.mean(X_late.getnnz(axis=1) == 0),
        "macro F1": macro_f1(late_topics, machines.predict(X_late)),
    }


VARIANTS = {
    "bigrams and trigrams": {"gaps": False, "min_ptc": None},
    "gapped": {"min_ptc": None},
    "gapped, PTC filter": {},
}
kinds = {"stems": validate(orders=(1,))}
kinds |= {name: validate(orders=(2, 3), **options) for name, options in VARIANTS.items()}
kinds |= {f"stems + {name}": validate(**options) for name, options in VARIANTS.items()}
kinds = pd.DataFrame.from_dict(kinds, orient="index")
FORMATS = {"terms": "{:,}", "stories with no term": "{:.1%}", "macro F1": "{:.3f}"}
table(kinds, "6.6", "A linear SVM on each kind of term.", formats=FORMATS)
macro = kinds["macro F1"]
say(f"""Gaps help: among compounds alone they raise $F_1$ from {macro["bigrams and trigrams"]:.3f} to
{macro["gapped"]:.3f}, since more phrases reach five stories when words may come between. The PTC
filter trims the vocabulary but does not help the classifier ({macro["gapped, PTC filter"]:.3f}).
It removes pairs of common stems, which are no units of language and yet mark a topic well. No kind
of compound matches single stems ({macro["stems"]:.3f}), and adding compounds to them gains
{macro.filter(like="+").max() - macro["stems"]:.3f} at most. The thesis reaches the same view: what
compounds offer is features that a reader can interpret, more than accuracy.""")

# %% [markdown]
# ## What a local space gains
#
# A local space promises cheap prediction: fewer dimensions, and many documents that never reach a
# machine. To see what is due to locality alone, we keep the terms, the RBF machines and the vote
# (6.4) fixed. The *global* classifier merely uses the union of the five vocabularies for every
# category. The cost is the number of kernel evaluations per story, summed over the 20 machines.


# %%
def global_space(vectorizer):
    X, X_late = vectorizer.fit_transform(early, early_topics), vectorizer.transform(late)
    accepted, evaluations = np.ones_like(late_topics), 0
    for target, other in np.argwhere(~np.eye(5, dtype=bool)):
        rows = early_topics[:, [target, other]].any(axis=1)
        machine = SVC(C=10).fit(X[rows], early_topics[rows, target])
        accepted[:, target] &= machine.predict(X_late)  # (6.4)
        evaluations += len(machine.support_)
    return X.shape[1], 0.0, 0.0, evaluations, macro_f1(late_topics, accepted)


def local_spaces(vectorizer):
    classifier = LocalSpaceClassifier(vectorizer, SVC(C=10)).fit(early, early_topics)
    rejected = classifier.rejected(late)
    n_vectors = [sum(len(m.support_) for m in machines) for machines in classifier.estimators_]
    return (
        np.mean([len(space.columns) for space in classifier.spaces_]),
        rejected[late_topics == 0].mean(),
        rejected[late_topics == 1].mean(),
        (~rejected).mean(axis=0) @ n_vectors,
        macro_f1(late_topics, classifier.predict(late)),
    )


spaces = pd.DataFrame.from_dict(
    {
        (selection.replace("_", " "), size, name): build(
            PTCVectorizer(selection=selection, terms_per_category=size, stop_words=STOP_WORDS)
        )
        for selection in ("information_gain", "pointwise")
        for size in (100, 2000)
        for name, build in [("global", global_space), ("local", local_spaces)]
    },
    orient="index",
    columns=["terms", "negatives rejected", "positives rejected", "kernel values", "macro F1"],
)
spaces.index = pd.MultiIndex.from_tuples(spaces.index, names=["selection", "kept", "space"])
formats = dict(zip(spaces, ["{:,.0f}", "{:.0%}", "{:.1%}", "{:,.0f}", "{:.3f}"], strict=True))
table(spaces, "6.7", "Global and local spaces on the validation stories.", formats=formats)
(_, pure_global), (_, pure_local) = spaces.loc["pointwise"].loc[2000].iterrows()
say(f"""Early rejection is only as good as the terms are exclusive. Pointwise selection picks terms
that other categories lack: with 2,000 of them, {pure_local["negatives rejected"]:.0%} of the
negatives never reach a machine, and a story costs
{pure_global["kernel values"] / pure_local["kernel values"]:.1f} times fewer kernel values than in the
global space. But {pure_local["positives rejected"]:.1%} of the positives are turned away too. Information
gain picks common terms, so it rejects few stories of either kind.

In every pair of rows the global space has the better $F_1$. A machine that separates crude from grain is
helped by seeing "wheat", and crude's own vocabulary has little room for it. A local space saves
kernel values and pays in accuracy.""")

# %% [markdown]
# ## Past the thesis: the best pipeline
#
# What should one use today? The baseline to beat is short: scikit-learn's sublinear tf-idf and a
# linear SVM. We let it compete with the vectorizers of these two chapters, on harder tasks than the
# thesis's: each Reuters category against *all* other stories, with balanced class weights, and all
# twenty newsgroups at once.
#
# The protocol matters more than the candidates. Three-fold cross-validation on the training
# documents picks one pipeline per collection, with the vectorizer refitted in every fold, since
# selected terms have seen the labels. The folds are blocks of consecutive documents: shuffling
# would put a post and the reply that quotes it on opposite sides, and reward memorising. Only the
# winner and the baseline then meet the test set, once.

# %%
VECTORIZERS = {
    "tf-idf": TfidfVectorizer(sublinear_tf=True),
    "stems": SmartVectorizer(),
    "stems + compounds": PTCVectorizer(terms_per_category=None),
}
BASELINE = ("tf-idf", "linear")


def cross_validate(documents, y, machines, folds, score):
    """Return the mean score of each vectorizer with each machine."""
    documents = np.array(documents, dtype=object)

    def run(split, name):
        (train, held_out), vectorizer = split, clone(VECTORIZERS[name])
        X = vectorizer.fit_transform(documents[train], y[train])
        X_held_out = vectorizer.transform(documents[held_out])
        fitted = {kind: clone(machine).fit(X, y[train]) for kind, machine in machines.items()}
        return [
            (name, kind, score(y[held_out], m.predict(X_held_out))) for kind, m in fitted.items()
        ]

    runs = side_by_side(run, *zip(*product(folds.split(documents, y), VECTORIZERS), strict=True))
    scores = pd.DataFrame(chain(*runs), columns=["vectorizer", "machine", "score"])
    return scores.groupby(["vectorizer", "machine"], sort=False)["score"].mean()


def predict_test(choice, machines, documents, y, test_documents):
    """Return the answers of the baseline and of the chosen pipeline."""
    answers = {}
    for name, kind in {BASELINE, choice}:
        pipeline = clone(make_pipeline(VECTORIZERS[name], machines[kind]))
        answers[name, kind] = pipeline.fit(documents, y).predict(test_documents)
    return answers[BASELINE], answers[choice]


def load_all_stories(subset):
    reuters = load_reuters(subset=subset)
    return reuters.data, reuters.target[:, [reuters.target_names.index(c) for c in CATEGORIES]]


every = slice(None, None, 6 if quick else 1)
all_stories, all_topics = (part[every] for part in load_all_stories("train"))
posts, groups = (part[every] for part in load_newsgroups(return_X_y=True))
reuters_machines = {
    "linear": OneVsRestClassifier(LinearSVC(class_weight="balanced", random_state=0, n_jobs=1)),
    "RBF": OneVsRestClassifier(SVC(C=10, gamma=0.5, class_weight="balanced", n_jobs=1)),
}
newsgroup_machines = {
    "linear": LinearSVC(random_state=0, n_jobs=1),
    "RBF": SVC(C=10, gamma=0.5, n_jobs=1),
}
validation = pd.DataFrame(
    {
        "Reuters, mean F1": cross_validate(
            all_stories, all_topics, reuters_machines, KFold(3), mean_f1
        ),
        "20 Newsgroups, accuracy": cross_validate(
            posts, groups, newsgroup_machines, StratifiedKFold(3), accuracy_score
        ),
    }
)
reuters_choice, newsgroup_choice = validation.idxmax()
table(validation, "6.8", "Cross-validation on the training documents.", formats="{:.4f}")
say(f"""The winners are *{reuters_choice[0]}* with the {reuters_choice[1]} machine on Reuters, and
*{newsgroup_choice[0]}* with the {newsgroup_choice[1]} machine on the newsgroups. Now the test sets.
A difference between two scores is only worth reading beside its uncertainty, so we resample the
test documents 1,000 times and score both pipelines on each resample.""")


# %%
def compare(score, truth, baseline, chosen):
    """Return both scores, and the 95% bootstrap interval of their difference."""
    gain = resampled(
        lambda r: score(truth[r], chosen[r]) - score(truth[r], baseline[r]), len(truth)
    )
    return score(truth, baseline), score(truth, chosen), gain.low, gain.high


all_test_stories, all_test_topics = load_all_stories("test")
test_posts, test_groups = load_newsgroups(subset="test", return_X_y=True)
on_reuters = predict_test(
    reuters_choice, reuters_machines, all_stories, all_topics, all_test_stories
)
on_newsgroups = predict_test(newsgroup_choice, newsgroup_machines, posts, groups, test_posts)
final = {"Reuters, mean F1": compare(mean_f1, all_test_topics, *on_reuters)}
final["20 Newsgroups, accuracy"] = compare(
    lambda a, b: np.mean(a == b), test_groups, *on_newsgroups
)
final = pd.DataFrame(final, index=["baseline", "chosen", "gain, low end", "gain, high end"]).T


def outcome(row, choice):
    baseline, chosen, low, high = final.loc[row]
    if choice == BASELINE:
        return f"is the baseline itself ({baseline:.3f})"
    word = "beats" if low > 0 else "loses to" if high < 0 else "cannot be told from"
    return f"{word} the baseline ({chosen:.3f} against {baseline:.3f})"


gains = [
    f"{Effect(chosen - baseline, low, high):+.3f}" if low < high else ""
    for baseline, chosen, low, high in final.to_numpy()
]
shown = final[["baseline", "chosen"]].assign(gain=gains)
table(shown, "6.9", "The test sets, with 95% intervals for the gain.", formats="{:.3f}")
say(f"""On Reuters the chosen pipeline {outcome("Reuters, mean F1", reuters_choice)}. On the newsgroups it
{outcome("20 Newsgroups, accuracy", newsgroup_choice)}. With thousands of labelled documents, a
linear machine on well-weighted words leaves little for stems, compounds or a kernel to add. Note
also that the newsgroup score is {validation.iloc[:, 1].max() - final["chosen"].iloc[-1]:.3f} below
its cross-validated estimate: the test posts were written later, and the conversations had moved
on.""")

# %% [markdown]
# ## What to take away
#
# - A compound is an ordered pair or triple of stems within a window. PTC (6.1) measures how far it
#   exceeds chance, and needs a minimum count to mean anything.
# - Gapped compounds cover more documents than bigrams do. Alone they are weaker than single stems,
#   and beside them they give a two-class machine little but readability.
# - Compounds do help a one-class machine to rank documents. But rare terms make its training documents unlike any
#   new one, so its threshold rejects far more positives than $\nu$ promises.
# - A local space rejects negatives cheaply if its terms are exclusive, and loses some positives.
# - Compute a simple baseline, choose by cross-validation, and score the test set once.
#
# Table 6.4, the linear machines of Table 6.8 and information gain in Table 6.5 answer the chapter's question.

# %% tags=["hide-input"]
# What compounds are worth
added = gap("information gain", "both")
linear = 100 * validation.xs("linear", level="machine")
on_all = linear.loc["stems + compounds"] - linear.loc["stems"]
finding(
    "Do compound terms help?",
    f"{'Yes' if added.low > 0 else 'Hardly'}, in an ordinary classifier (they change its F1 score, out of 100, by "
    f"{exact(on_all.iloc[0]):+.1f} on news stories and {exact(added.value):+.1f} on forum posts), but they help one "
    f"that learns without counter-examples (its AUC score goes from {100 * area[STEMS]:.0f} to {100 * area[MIXED]:.0f}).",
)

# %% [markdown]
# ## Kinto's claims
#
# The experiments above test three claims, by the [scorecard's rule](../book/scorecard.md). K18's gains have
# intervals from resampling the test stories. K6's are over the pairs of newsgroups, which share groups, so they are
# somewhat too narrow.

# %% tags=["hide-input"]
# K2: the lists of frequent terms
their_terms = pd.concat(load_published(f"kinto-table-6.{n}") for n in (1, 2, 3))
their_counts = {
    name: rows.set_index("term")["count"] for name, rows in their_terms.groupby("category")
}
their_tops = pd.Series({name: ", ".join(their_counts[name].index[:7]) for name in CATEGORIES})
table(
    their_tops.to_frame("first terms"),
    "6.10",
    "The heads of Kinto's Tables 6.1 to 6.3, to set beside Table 6.2 of this book.",
)


def overlap(ranked, name):
    return np.isin(their_counts[name].index, ranked.index[:20]).mean()


def agreement(ranked, name):
    ours = ranked["count"].reindex(their_counts[name].index)
    return stats.spearmanr(ours, their_counts[name], nan_policy="omit").statistic


def k2_parts(reading, terms):
    own = [overlap(terms[name], name) for name in CATEGORIES]
    others = [
        np.mean([overlap(terms[name], other) for other in CATEGORIES if other != name])
        for name in CATEGORIES
    ]
    z = mean(np.arctanh([agreement(terms[name], name) for name in CATEGORIES]))
    correlation = Effect(*np.tanh([z.value, z.low, z.high]))
    ranks, heights = np.arange(1, 1401), np.log(terms["earn"]["count"][:1400])
    power, exponential = (stats.linregress(x, heights).rvalue ** 2 for x in (np.log(ranks), ranks))
    in_both = pd.concat(
        pd.DataFrame({"his": his, "ours": terms[name]["count"].reindex(his.index)}).dropna()
        for name, his in their_counts.items()
    )
    return [
        Part(f"overlap, own list less the others, {reading}", paired(own, others), format=".0%"),
        Part(f"rank correlation, {reading}", correlation, format=".2f"),
        Part(
            f"R², power law less exponential, {reading}", exact(power - exponential), format=".2f"
        ),
        Part(f"terms of earn, {reading}", exact(len(terms["earn"])), null=60_000, format=",.0f"),
        Part(
            f"occurrences of the {len(in_both)} listed terms that we have too, {reading}",
            exact(in_both["ours"].sum()),
            null=None,
            published=in_both["his"].sum(),
            ceiling=np.inf,
            format=",.0f",
        ),
    ]


readings = {"gaps": terms} | {
    reading: {name: all_terms(column, rows, gaps) for column, name in enumerate(CATEGORIES)}
    for reading, rows, gaps in [
        ("no gaps", None, False),
        ("no gaps, two thirds", FOLDS[0], False),
    ]
}
own_overlap = {
    reading: np.mean([overlap(ranked, name) for name, ranked in lists.items()])
    for reading, lists in readings.items()
}
n_stopped = their_terms["term"].isin(STOP_WORDS).sum()
claim(
    "K2",
    "The categories have the most frequent terms of Kinto's Tables 6.1-6.3; the counts follow "
    "Zipf's law; earn has over 60,000 terms.",
    published="twenty terms a category, stems and compounds together; a Zipf curve (his Figure 6.1); "
    "over 60,000 terms",
    rule="Rank both kinds together under three readings: with gaps, as his text says; without, as his lists "
    "suggest; and without on two thirds of the stories, as his counts suggest. Each of our top twenties should overlap his list for "
    "that category more than his other lists, and order his terms as he does. A power law should fit "
    "earn's first 1,400 counts better than an exponential. The 60,000 is a lower bound. His tables' counts give "
    "the magnitude.",
    ours=f"With gaps, {own_overlap['gaps']:.0%} of his terms are in our top twenty; exponent {-zipf.slope:.2f}, "
    f"R² {zipf.rvalue**2:.3f}; {len(earn):,} terms, which is {len(earn) / 60_000:.0f} times his bound.",
    parts=[part for reading in readings.items() for part in k2_parts(*reading)],
    cause=f"Without gaps our top twenties hold {own_overlap['no gaps']:.0%} of his terms. Also, "
    f"{n_stopped} of his {len(their_terms)} entries are on our stop list.",
)

# %% tags=["hide-input"]
# K6 and K18
their_gaps = 100 * (their_f1["ptc_f1"] - their_f1["single_f1"])
error_bars = 100 * (their_f1["single_deviation"] + their_f1["ptc_deviation"]).mean()
claim(
    "K6",
    "PTC compounds and single stems give about the same F1 on pairs of newsgroups.",
    published=f"compounds {exact(their_gaps.mean()):+.1f} points; stems win {(their_gaps < 0).sum()} of "
    f"{len(their_gaps)} pairs (Kinto's Tables 6.10-6.13)",
    rule="Both kinds are selected alike and scored on the same posts, under each selection. He does not say "
    "whether posts that are rejected early count, so we score all posts, and those that both spaces admit. The margin "
    f"is 3 points, since his two error bars add up to {error_bars:.1f} on average.",
    ours="Mean F1 of stems and of compounds, on all posts: "
    + "; ".join(
        f"by {name} {our_f1[name, 'stems', 'all'].mean():.3f} and {our_f1[name, 'compounds', 'all'].mean():.3f}"
        for name in SELECTIONS
    )
    + ".",
    parts=[
        Part(
            f"points gained by compounds on {posts} posts, by {name}",
            gap(name, "compounds", posts),
            published=their_gaps.mean(),
            same_within=3,
            format=".1f",
        )
        for posts in ("all", "admitted")
        for name in SELECTIONS
    ],
    cause="The selection sets the sign, and early rejection part of the size. Plain PMI, the score that he "
    "spells out, on admitted posts is the one reading within his margin, and his appendix E does appear to "
    "leave posts unscored. Under that score the stems are weak.",
)


@cache
def on_draw(space, rows):
    return auc(space, np.frombuffer(rows, dtype=int))


def gain(space, before):
    """Return the gain in AUC, with a 95% interval from resampling the test stories."""

    def difference(rows):
        return on_draw(space, rows.tobytes()) - on_draw(before, rows.tobytes())

    return resampled(difference, len(test_stories), 200)


def coverage(ranked):
    return ranked["count"][: round(0.2 * len(ranked))].sum() / ranked["count"].sum()


by_stems = np.mean([coverage(ranked.query("stems == 1")) for ranked in terms.values()])
claim(
    "K18",
    "The most frequent 20% of a category's stems and compounds make up most of its text; a one-class "
    "machine tells the category from others better on them than on stems alone, and better still "
    "after the inverse-category-frequency filter.",
    published="argued in Kinto's sections 6.1 and 6.3, with no scores",
    rule="The machines are compared by their AUC, since the shares accepted, which are his measure, also "
    "depend on where each puts its threshold. He gives the filter no threshold, so it drops the terms found in over half of the other categories, and then those in any.",
    ours="; ".join(
        f"{title}: {positives[space]:.0%} of positives and {negatives[space]:.0%} of negatives "
        f"accepted, AUC {area[space]:.3f}"
        for title, space in [("Stems", STEMS), ("with compounds", MIXED), ("filtered", FILTERED)]
    )
    + ".",
    parts=[
        Part(
            "occurrences covered by the top 20%",
            mean([coverage(ranked) for ranked in terms.values()]),
            null=0.5,
            format=".0%",
        ),
        Part("AUC gained by compounds", gain(MIXED, STEMS), format=".3f"),
        *(
            Part(f"AUC gained by keeping {name}", gain((MIXED[0], name), MIXED), format=".3f")
            for name in ["ICF ≤ 0.5", "ICF = 0"]
        ),
    ],
    cause=f"The many rare compounds lower the coverage: of stems alone, the top 20% cover {by_stems:.0%}. The gain in AUC is "
    f"the compounds' own: the stems of the mixed space alone give {area[STEMS_OF_MIXED]:.3f}. On stems alone the filter gives "
    f"{area[FILTERED_STEMS]:.3f}.",
)

# %% [markdown]
# ## In the theses
#
# PTC indexing is section 6.1 of [Kinto (2011)](cite:kinto2011), the local spaces are section 6.2,
# the one-class trial is section 6.3, and the vote is in sections 7.2 and 9.
# The comparison with bigrams, the cost of a local space and
# the last section are ours. The [deviations page](../book/deviations/text.md) lists what the text
# leaves open, and what we chose. [Chapter 7](07-nsmo.py) trains these classifiers with the thesis's
# own solver.
#
# ## Further reading
#
# [Manevitz and Yousef (2001)](cite:manevitz2001) apply one-class machines to documents, and
# [Debole and Sebastiani (2003)](cite:debole2003) put term scores to use as weights. Both are given as
# cited in the thesis.
#
# ## Exercises
#
# ### Exercise 6.1
#
# A category has $N$ stems in long documents, and the window is $W$. Two stems occur $m$ times each,
# always as neighbours and far from their other occurrences. Derive their PTC from (6.1) and (6.2).
# What happens when $m$ doubles?

# %% [markdown] tags=["solution"]
# There are about $(W - 1) N$ pairs, of which ours is $m$, and each stem has probability $m / N$. So
#
# $$
# \mathrm{PTC} \approx \log_2 \frac{m / ((W - 1) N)}{(m / N)^2} = \log_2 \frac{N}{(W - 1) \, m}.
# $$
#
# The association is perfect for every $m$, yet twice the evidence *costs* one bit.

# %% tags=["solution"]
planted = {}
for m in (1, 2, 4, 8):
    text = ("hong kong " + "filler " * (4000 // m - 2)) * m
    indexer = PTCVectorizer(orders=(2,), stem=False, **EVERYTHING).fit([text])
    measured = pd.Series(indexer.ptc_, indexer.get_feature_names_out())["hong kong"]
    planted[m] = {"measured": measured, "formula": np.log2(4000 / (4 * m))}
planted = pd.DataFrame(planted).T.rename_axis("m")
table(planted, formats="{:.2f}")
say("The count on a text with the pair planted in it agrees with the formula.")

# %% [markdown]
# ### Exercise 6.2
#
# The thesis settled on a window of five by experiment. Try windows from 2 to 8 with compounds
# alone, on the validation split. Where do the returns end?

# %% tags=["solution"]
windows = {w: validate(orders=(2, 3), window=w) for w in (2, 3, 5, 8)}
windows = pd.DataFrame.from_dict(windows, orient="index").rename_axis("window")
table(windows, formats=FORMATS)
step = windows.loc[8] - windows.loc[5]
say(f"""Going from five to eight lists 28 compounds per stem in place of ten and keeps
{step["terms"]:,.0f} more terms, for a change in $F_1$ of {step["macro F1"]:+.3f}. The thesis's five
is a sensible place to stop. A window of two holds no triple: it gives plain bigrams. Going from there to three changes $F_1$ by
only {exact(windows["macro F1"][3] - windows["macro F1"][2]):+.3f}, so the gain comes from the wider gaps.""")

# %% [markdown]
# ### Exercise 6.3
#
# The thesis does not say how many of a category's four machines must agree, and (6.4) asks for all.
# Try one to four votes. What happens to precision and recall, and why?

# %% tags=["solution"]
voters = LocalSpaceClassifier(PTCVectorizer(stop_words=STOP_WORDS), LinearSVC(random_state=0))
voters.fit(early, early_topics)
votes = {}
for needed in (1, 2, 3, 4):
    accepted = voters.set_params(min_votes=needed).predict(late)
    hits = (accepted * late_topics).sum()
    votes[needed] = {"precision": hits / accepted.sum(), "recall": hits / late_topics.sum()}
votes = pd.DataFrame(votes).T.rename_axis("votes needed")
table(votes, formats="{:.3f}")
say("""A negative has a true category, and only the machine trained against that category has a
reason to turn it away. The other three are guessing. A majority can thus outvote the one machine
that knows, and precision collapses unless every machine has a veto.""")

# %% [markdown]
# ### Exercise 6.4
#
# Give 400 stories *random* labels. Select 100 terms per label on all of them, then train on half and score
# the other half. Repeat with the terms selected on the training half alone. Explain the gap.

# %% tags=["solution"]
sample, coin = stories[:400], np.random.default_rng(0).integers(2, size=400)
leak = {}
for name, n_seen in [("all", 400), ("training", 200)]:
    indexer = PTCVectorizer(min_df=2, terms_per_category=100).fit(sample[:n_seen], coin[:n_seen])
    X = indexer.transform(sample)
    leak[name] = LinearSVC(random_state=0).fit(X[:200], coin[:200]).score(X[200:], coin[200:])
say(f"""The accuracy is {leak["all"]:.0%} with the terms chosen on all stories, and
{leak["training"]:.0%} otherwise, on labels that are coin flips. Among so many candidates some match
any labelling by luck, and choosing them has copied the held-out labels into the vocabulary. Keep
the vectorizer inside the pipeline that is cross-validated.""")

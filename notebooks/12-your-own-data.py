# %% [markdown]
# # 12. Your own data
#
# The other chapters start from a clean matrix. Real work starts from a file, and most of what goes
# wrong with an SVM goes wrong on the way from the one to the other: a column on the wrong scale, a
# number read as a word, a test row that the model has already seen. This chapter goes the whole
# way, from a file to a saved model with a score that can be trusted. Its outline is the recipe of
# [Hsu, Chang and Lin (2008)](cite:hsu2008guide): encode, scale, take the RBF kernel, choose $C$ and
# $\gamma$ by cross-validation, and test.
#
# The chapter is also a tool. This command runs it on your file, and writes this page and the model
# to a new folder in `_build/runs`:
#
# ```bash
# thesis-svm book your-own-data -p data PATH -p target COLUMN
# ```
#
# For the model without the report, [`thesis-svm train`](../book/commands.md) is quicker.

# %% tags=["remove-input"]
# A place for the result, which is filled in once it is known.
from IPython.display import Markdown, display, update_display

_ = display(Markdown("*The result will appear here.*"), display_id="result")

# %% [markdown]
# **You will learn**
#
# - how numbers, categories, dates and text enter one kernel on equal terms;
# - how to hold out rows so that nothing about them reaches the model;
# - what `AutoSVC` and `AutoSVR` do in their one call of `fit`, and how to judge the outcome;
# - how decision values become probabilities;
# - how to save a model that takes rows as they come.
#
# ## Settings
#
# Give any of these with `-p NAME VALUE`, or edit the cell in JupyterLab. Most files need only the
# first two.

# %% tags=["parameters"]
data = ""  # a file or a folder; by default the Adult census records
target = ""  # the column to predict; by default the last
task = "auto"  # or "classification" or "regression"

ignore = ""  # columns to leave out, separated by commas
numbers = ""  # columns to read as numbers; any other cell in them counts as missing
categories = ""  # columns to read as categories, such as postal codes
texts = ""  # columns to read as free text
language = "english"  # of the text, such as "portuguese"
decimal = ""  # "." or ",", if the file leaves it open
dates = ""  # "day-first" or "month-first", if the file leaves it open
encoding = "utf-8-sig"  # UTF-8; Excel's plain "CSV" on Windows is "cp1252"
sheet = ""  # of a workbook that has several
header = ""  # "yes" or "no": whether the first row names the columns, if the file leaves it open
unlabelled = ""  # values of the target that mark rows to leave out

balance = 0.5  # 0 weighs all rows alike, 1 weighs all classes alike
max_time = 600.0  # seconds after which the search keeps the best setting so far
max_rows = 100000  # a larger file is sampled down to about this many
seed = 0
quick = False

# %% tags=["remove-input"]
# Imports and the style of the figures
from functools import partial
from itertools import count
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import font_manager, ticker
from sklearn import metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesis_svm import SVC, SVR, AutoSVC, AutoSVR
from thesis_svm.auto import hold_out
from thesis_svm.auto.splits import copies_in, sample
from thesis_svm.datasets import load_adult, load_wine_quality, read_examples, save_model
from thesis_svm.publish import style
from thesis_svm.publish.chapter import escape, figure, say, table

style.use_style()
rng = np.random.default_rng(seed)
max_rows = min(max_rows, 2000) if quick else max_rows

# %% [markdown]
# ## Reading the data
#
# | `data` is | Rows | Target |
# |:--|:--|:--|
# | a CSV file | separated by commas, semicolons, tabs or bars; title and empty rows are skipped | the column `target` |
# | an Excel workbook | one sheet, read like a CSV file | the column `target` |
# | an ARFF file | WEKA's format, dense or sparse | the attribute `target` |
# | a LIBSVM file | lines of `label index:value ...` | the label |
# | a folder | one text file a row, in a subfolder for each class | the subfolder's name |
#
# A file may have up to 500 MB, and needs at least 12 different rows and at most 100 classes. A
# numeric target is taken as classes if it has two values, or only a few whole ones.
#
# A CSV file does not say what its columns hold, and the usual guess is a dangerous one: if a single
# cell is not a number, the whole column is taken for words. Then 1250 and 1251 are two categories,
# no nearer to each other than to 3, and nothing reports an error. `read_examples` goes by all of a
# column's cells instead. It understands decimal commas, thousands marks and units, and where a cell
# does not fit, or could mean two things, it stops and names the line.


# %%
def census():
    """The Adult records with their words and gaps, as a file would have them."""
    adult = load_adult(encoding="raw")
    return adult.data.assign(income=np.take(adult.target_names, adult.target))


path = Path(data).expanduser().absolute()  # so that an error names the folder looked in
examples = read_examples(
    path if data else census(),
    target,
    task=task,
    ignore=ignore,
    numbers=numbers,
    categories=categories,
    texts=texts,
    decimal=decimal,
    dates=dates,
    encoding=encoding,
    sheet=sheet,
    header=header,
    unlabelled=unlabelled,
)
X, y = examples.X, examples.y
classifying = examples.task == "classification"
is_table = isinstance(X, pd.DataFrame)

# %% tags=["hide-input"]
# Describe what was read.
SHOWN = 40  # rows of a table, besides those that have a remark


def shorten(value, length=40):
    text = " ".join(str(value).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def describe(name, form):
    """A row of Table 12.1."""
    if form.kind == "ignored":
        return name, "left out", "", form.remark
    present = X[name].replace("", np.nan).dropna()
    extremes = pd.Series([present.min(), present.max()])
    if form.kind == "number":
        values = " to ".join(f"{value:,.7g}" for value in extremes)
    elif form.kind == "date":
        values = " to ".join(map(str, pd.to_datetime(extremes // 1, unit="D").dt.date))
    else:
        values = f"{present.nunique():,} different"
    n_missing = len(X) - len(present)
    remarks = [form.remark, f"{n_missing:,} missing" if n_missing else ""]
    return name, form.kind, values, "; ".join(filter(None, remarks))


described = [
    describe(name, form)
    for position, (name, form) in enumerate(examples.formats.items())
    if position < SHOWN or form.kind != "number" or form.remark
]
if not is_table:
    described = [(f"{X.shape[1]:,} features", "number", f"{X.min():.7g} to {X.max():.7g}", "")]
described = pd.DataFrame(described, columns=["column", "read as", "values", "remarks"])
n_unlisted = max(len(examples.formats) - len(described), 0)
source = escape(data) if data else "the Adult census"
other_task = "regression" if classifying else "classification"
has_choice = y.dtype != object
say(f"""There are {len(y):,} rows in {source}, and the target is **{escape(examples.target)}**. The
task is taken as **{examples.task}**, because {examples.reason}.
{f"To take it as {other_task}, give `-p task {other_task}`." if has_choice else ""}""")
if examples.notes:
    say("\n".join(f"- {escape(note)}" for note in examples.notes))
table(described, "12.1", "How each column was read.")
say(f"""{f"The other {n_unlisted:,} columns are plain numbers." if n_unlisted else ""}
Check this table before you believe any score. In particular, no program can tell that a column
was filled in *after* the outcome was known. Such a column gives an excellent score and a useless
model, so name it in `ignore`.""")

# %% [markdown]
# ## Holding rows out
#
# A score is a forecast of how the model will do on rows that it has not seen, so a quarter of the
# rows are put aside now and used once, at the end. Drawing them at random has two flaws.
#
# - **Copies.** If a row occurs twice, one copy may be trained on and the other tested. An RBF
#   machine can memorise, so the test then rewards memory. We keep rows with identical features
#   together. The exception is a table whose columns allow fewer combinations than it has rows: there
#   repeats are inevitable, and new rows will repeat old ones too.
# - **Rare classes.** Chance can put all of a small class on one side. We sort the rows by their
#   target, in random order within ties, and deal them out like cards. Each part then gets its share
#   of every class, or of every range of a numeric target.

# %%
train, test = hold_out(examples, rng)
strata = pd.factorize(y)[0] if classifying else np.zeros(len(y), int)
train = sample(train, strata, max_rows * 3 // 4, rng)  # no class is cut to fewer than 20 rows
test = sample(test, strata, max_rows // 4, rng)

# %% tags=["hide-input"]
# Stop here if there is too little to learn from or to test on.
groups = copies_in(examples)
n_distinct = len(np.unique(groups))
sizes = pd.Series(y).value_counts()
if n_distinct < 12:
    raise ValueError(f"At least 12 different rows are needed, and there are {n_distinct}.")
if classifying and len(sizes) > 100:
    raise ValueError(
        f"The target {examples.target!r} has {len(sizes):,} classes, and the limit is 100. "
        "Name another `target`, or set `task` to regression if it is a quantity."
    )
if classifying and (pd.Series(groups[train]).groupby(y[train]).nunique() >= 3).sum() < 2:
    raise ValueError(
        f"The target {examples.target!r} needs two classes with at least 4 different rows each. "
        f"The largest have {sizes.iloc[0]:,} and {sizes.iloc[1]:,}, copies included."
    )
tested = sizes[sizes.index.isin(y[test])]
scored = tested.index[tested >= 10] if (tested >= 10).sum() > 1 else tested.index
too_rare = sizes.index.difference(scored) if classifying else []
remarks = [f"We train on {len(train):,} rows and hold out {len(test):,}."]
if len(train) + len(test) < len(y):
    remarks.append(f"**They are a sample of the {len(y):,}**: raise `max_rows` to use more.")
if n_distinct < len(y):
    remarks.append(f"Rows that repeat the features of an earlier one: {len(y) - n_distinct:,}.")
if len(too_rare):
    names = ", ".join(escape(shorten(label)) for label in too_rare)
    remarks.append(f"**Too rare to count in the mean F1** below: {names}.")
say(" ".join(remarks))

# %% [markdown]
# This split stands for new rows *from the same source*. It cannot know that several rows describe
# one patient, or that the model will be used on next year's sales. In such cases keep whole
# patients, or the latest months, in a file of their own, and score the saved model on that too.
# In Python, `AutoSVC` takes `groups`, or a `cv` such as `TimeSeriesSplit()`, for its own folds.
#
# ## One distance for all columns
#
# The RBF kernel sees two rows only through their squared distance. For two rows drawn
# independently, its mean is
#
# $$
# \mathbb{E}\,\lVert x - x' \rVert^2 = 2 \sum_{j=1}^{d} \operatorname{Var}\big(x^{(j)}\big), \tag{12.1}
# $$
#
# where $x^{(j)}$ is column $j$. So a column's weight in the kernel is its share of the total
# variance. Left as it is, a salary in
# dollars outweighs an age in years millions to one, and no $\gamma$ can repair that, since
# $\gamma$ scales all columns together. The cure is to give each column a variance of about one.
#
# | Column | Becomes | Variance |
# |:--|:--|:--|
# | number | $(x^{(j)} - \text{mean}) / \text{standard deviation}$ | 1 |
# | number that is 0 or 1 | itself | at most 1/4 |
# | date | a number of days, kept within those of training, and then the same | 1 |
# | category | a 0/1 feature for each value; past the 100 commonest, only those that recur | $1 - \sum_v p_v^2 < 1$, for values with shares $p_v$ |
# | text | [chapter 5](05-documents.py)'s weighted stems, in a vector of length 1 | under 1 |
#
# A missing number is replaced by the column's mean, and a 0/1 feature records that it was
# missing, which is often informative. A code such as 999999, far beyond all the others, counts as
# missing too. Other far values, such as 1000 and 5000 among digits, would squeeze the rest into a
# point, so they are lined up, in their order, just beyond the rest. A missing category is one more
# category. LIBSVM files tend to come scaled, and are then left alone.

# %% tags=["hide-input"]
# Each numeric column's share of (12.1), without and with the scaling.
FONT = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
figure_numbers = (f"12.{number}" for number in count(1))


def printable(value, length=24):
    """A label for a figure, without what the font lacks. The tables have it whole."""
    return "".join(c if FONT.get_char_index(ord(c)) else "·" for c in shorten(value, length))


raw = X.iloc[train].select_dtypes("number").var(ddof=0).loc[lambda v: v > 0] if is_table else []
if len(raw) > 1:
    is_flag = X[raw.index].fillna(0).isin([0, 1]).all()
    scaled = raw.where(is_flag, 1)
    words = [name for name in X if examples.formats[name].kind in ("category", "text")]
    rest = sum(1 - (X[name].iloc[train].value_counts(normalize=True) ** 2).sum() for name in words)
    shares = pd.DataFrame(
        {"unscaled": raw / (raw.sum() + rest), "scaled": scaled / (scaled.sum() + rest)}
    )
    shares = shares.nlargest(8, "unscaled")
    if shares["scaled"].sum() < 0.999:
        shares.loc["(all other columns)"] = 1 - shares.sum()
    fig, axes = plt.subplots(1, 2, sharey=True, figsize=(style.WIDTH, 1 + 0.25 * len(shares)))
    for ax, name, color in zip(axes, shares, [style.GREY, style.BLUE], strict=True):
        bars = ax.barh(range(len(shares)), shares[name], color=color)
        ax.bar_label(bars, [f"{abs(share):.1%}" for share in shares[name]], padding=3, fontsize=9)
        ax.set(title=f"Numbers {name}", xlim=(0, 1.18), xticks=[], xlabel="share of the distance")
    axes[0].set_yticks(range(len(shares)), map(printable, shares.index), parse_math=False)
    axes[0].invert_yaxis()
    figure(
        fig,
        next(figure_numbers),
        "Each numeric column's share of the mean squared distance (12.1), by the table above.",
        alt="Two bar charts of the columns' shares: unequal before scaling, and even after it.",
    )
    say(f"""Unscaled, {escape(shares.index[0])} would make up {shares["unscaled"].iloc[0]:.1%} of
    the distance, for no better reason than its unit. Scaled, it has {shares["scaled"].iloc[0]:.1%}.""")

# %% [markdown]
# Means, variances and the weights of words are learned from data, just as the multipliers are. So
# the encoding belongs *inside* the model. Each fold of the search has its own, and the rows that
# judge a fit have no part in it (Exercise 12.2).
#
# ## The machine and its score
#
# For **classification**, accuracy is a poor guide when classes are unequal: if one row in a hundred
# is a fraud, always answering "no fraud" is 99% accurate. We tune for the mean over the $m$ classes of each
# one's F1,
#
# $$
# \bar F_1 = \frac{1}{m} \sum_{c=1}^{m} \frac{2\, \mathrm{TP}_c}{2\, \mathrm{TP}_c + \mathrm{FP}_c + \mathrm{FN}_c}, \tag{12.2}
# $$
#
# where TP, FP and FN count true positives, false positives and false negatives. A class that is
# never predicted scores zero. One with fewer than ten rows is learned but left out of the mean,
# where the fate of a row or two would drown everything else.
#
# The machine should care about small classes as well, so a row of a class with $n_c$ of the $n$
# training rows has its multiplier bounded by
#
# $$
# C_c = C \left( \frac{n}{m\, n_c} \right)^{p}, \tag{12.3}
# $$
#
# with $p$ the setting `balance`. Its default, $1/2$, lies midway between treating rows alike and
# treating classes alike (Exercise 12.3).
#
# For **regression** we tune for the root mean squared error (RMSE). The target is standardised
# inside the model, so that the tube $\varepsilon = 0.1$ is a tenth of its standard deviation, whatever
# its unit. Predictions come back in that unit.
#
# Either score needs something to be compared with. Our **baseline** looks at no feature at all: it
# always answers the commonest class, or the mean.


# %%
def class_weights(labels, power):
    """The factors of C in (12.3)."""
    sizes = pd.Series(labels).value_counts()
    return ((len(labels) / (len(sizes) * sizes)) ** power).to_dict()


def mean_f1(truth, predicted, classes):
    """Equation (12.2). Its denominator counts a class's rows, and the rows given its label."""

    def tally(codes):
        return np.bincount(codes[codes >= 0], minlength=len(classes))

    true, given = pd.Index(classes).get_indexer(truth), pd.Index(classes).get_indexer(predicted)
    return np.mean(2 * tally(true[true == given]) / np.maximum(tally(true) + tally(given), 1))


if classifying:
    # scikit-learn's own (12.2): a function of this page could not be saved with the model.
    f1 = {"labels": list(scored), "average": "macro", "pos_label": None, "zero_division": 0}
    scorer = metrics.make_scorer(metrics.f1_score, **f1)
    tuned = AutoSVC(class_weight=class_weights(y[train], balance), scoring=scorer)
    baseline = DummyClassifier(strategy="most_frequent")
    scores = {"mean F1": partial(mean_f1, classes=scored), "accuracy": metrics.accuracy_score}
else:
    tuned, baseline = AutoSVR(scoring="neg_root_mean_squared_error"), DummyRegressor()
    scores = {
        "RMSE": metrics.root_mean_squared_error,
        "mean absolute error": metrics.mean_absolute_error,
        "R²": metrics.r2_score,
    }
score_name, score = next(iter(scores.items()))
sign = 1 if classifying else -1  # a search maximises, so it negates an error

# %% [markdown]
# ## Choosing $C$ and $\gamma$
#
# One call of `fit` now encodes the rows as described, and runs the
# [race of chapter 10](10-beyond.py#racing) on five folds that are dealt like the held-out rows.
# On a large file it uses fewer of them, since one or two already hold out rows enough.
#
# 1. It scores the defaults, $C = 1$ and `gamma="scale"`. With text, the default is the linear
#    machine, and the RBF kernel is its first challenger.
# 2. It tries the leader's neighbours: a larger $C$, a narrower kernel, a step along the valley, a
#    smaller $C$. A fit's time grows about as the square of its rows, so on a large file these are
#    trained on samples of 1,000.
# 3. What is best for a sample need not be best for the whole, since more rows can support a narrower
#    kernel. So a final on all of a fold's rows follows, in which the defaults take part again.
# 4. The defaults stay unless they are beaten by more than noise. Without that rule, the choice among
#    nearly equal settings would be a lottery. The winner is fitted to all the training rows.


# %%
def take(positions):
    """Rows as they stand in the file; of a LIBSVM file, its features."""
    return examples.rows.iloc[positions] if is_table else X[positions]


tuned.set_params(formats=examples.formats, language=language, max_time=max_time, random_state=seed)
tuned = tuned.fit(take(train), y[train])


# %% tags=["hide-input"]
# What was tried.
def show(value):
    """A score, or a number in the target's unit."""
    digits = "z.3f" if classifying else ",.0f" if abs(value) > 99 else ".3g"
    return format(value, digits).replace("-", "−")


trials = tuned.trials_.drop(columns="seconds").rename(columns={"score": score_name})
trials[score_name] = (sign * trials[score_name]).map(show)
trials["gamma"] = [f"{value:.3g}" if value > 0 else "" for value in trials["gamma"].astype(float)]
table(
    trials.set_axis(pd.RangeIndex(1, len(trials) + 1, name="no.")),
    "12.2",
    "The settings in the order tried, with the rows that each was trained on and the folds it ran.",
    formats={"C": "{:g}", "rows": "{:,}", "support vectors": "{:,}"},
)
chosen = tuned.best_params_
is_default = chosen == tuned.trials_.loc[0, list(chosen)].to_dict()
kernel = "the linear machine"
if "gamma" in chosen:
    kernel = rf"the RBF kernel with $\gamma$ = {chosen['gamma']:.3g}"
say(f"""The choice is {kernel} and $C$ = {chosen["C"]:g}. {tuned.reason_} The search took
{trials["folds"].sum()} fits in all.""")

# %% [markdown]
# We save the model at once, under a name that is not yet taken.

# %%
file_names = (f"model-{number}.joblib" if number > 1 else "model.joblib" for number in count(1))
model_file = next(Path(name) for name in file_names if not Path(name).exists())
save_model(tuned, examples, model_file)

# %% [markdown]
# ## The held-out rows
#
# The winner's cross-validated score is the best of many noisy estimates, so it tends to flatter.
# The held-out rows took no part in the choice. On them we score the tuned machine, the baseline,
# and a machine that was given no time to leave the defaults, which shows what the tuning bought.
#
# These scores are noisy too. To see how noisy, we redraw the held-out rows with replacement, within
# each class and with copies together, and score all three models on each draw. The middle 95% of
# the differences is a *bootstrap interval*. It covers the luck of the test rows, though not that of
# the training rows.

# %%
untuned = tuned if is_default else clone(tuned).set_params(max_time=0).fit(take(train), y[train])
models = {"baseline": baseline.fit(train, y[train]), "untuned SVM": untuned, "tuned SVM": tuned}
truth = y[test]
answers = {name: each.predict(take(test)) for name, each in models.items()}
results = pd.DataFrame(
    [[measure(truth, answer) for measure in scores.values()] for answer in answers.values()],
    index=list(models),
    columns=list(scores),
)

member_of, held_groups = pd.factorize(groups[test])
by_stratum = pd.Series(strata[test]).groupby(member_of).first().pipe(lambda s: s.groupby(s).indices)
draws = []
for _ in range(20 if quick else 300):
    drawn = np.concatenate([rng.choice(each, len(each)) for each in by_stratum.values()])
    times = np.bincount(drawn, minlength=len(held_groups))[member_of]
    rows = np.repeat(np.arange(len(test)), times)
    draws.append({name: score(truth[rows], answer[rows]) for name, answer in answers.items()})
draws = pd.DataFrame(draws)
gains = sign * draws.rsub(draws["tuned SVM"], axis=0)
gain_range = gains.quantile([0.025, 0.975])


# %% tags=["hide-input"]
# Put the scores into words, here and at the top of the page.
def versus(rival):
    low, high = gain_range[rival]
    if models[rival] is tuned:
        return f"is the same as the {rival}"
    if len(held_groups) < 20:
        return f"has too few held-out rows for a comparison with the {rival}"
    verb = "beats" if low > 0 else "is worse than" if high < 0 else "cannot be told from"
    return f"{verb} the {rival} (a gain of {show(low)} to {show(high)})"


held_out = results[score_name]
second_name = "accuracy" if classifying else "R²"
second = results[second_name]
summary = f"""> **Result.** Predicting **{escape(examples.target)}** in {source}, taken as
**{examples.task}**. On {len(test):,} held-out rows the tuned SVM's {score_name} is
**{show(held_out["tuned SVM"])}**, against {show(held_out["baseline"])} for a baseline that looks at
no feature, and its {second_name} is {second["tuned SVM"]:z.3f}, against {second["baseline"]:z.3f}. It
{versus("baseline")}. The model is saved as `{model_file}`."""
update_display(Markdown(summary.replace("\n", " ")), display_id="result")
table(
    results,
    "12.3",
    "Scores on the held-out rows.",
    formats="{:.3f}" if classifying else {"R²": "{:z.3f}"},
)
say(f"""By the bootstrap, the tuned machine's {score_name} lies between
{show(draws["tuned SVM"].quantile(0.025))} and {show(draws["tuned SVM"].quantile(0.975))}. It
{versus("baseline")}, and it {versus("untuned SVM")}.""")
if gain_range["untuned SVM"].iloc[0] <= 0:
    did_harm = gain_range["untuned SVM"].iloc[1] < 0 and len(held_groups) >= 20
    say(f"""So tuning {"did some harm" if did_harm else "bought nothing that these rows can show"}.
    Once the columns are scaled, the defaults often lie on the plateau already. If you try settings
    until this table improves, the held-out rows have joined the search, and their score flatters
    too.""")

# %% [markdown]
# One number does not say *where* a model fails. For classes, the confusion matrix shows which are
# taken for which. For a quantity, the residuals should form a level band round zero: a curve means
# that structure was missed, and a funnel that errors grow with the target, whose logarithm may then
# be the better thing to predict.

# %% tags=["hide-input"]
# The confusion matrix, or the residuals.
predicted = answers["tuned SVM"]
if classifying:
    confusion = metrics.confusion_matrix(truth, predicted, labels=sizes.index)
    n_held = confusion.sum(axis=1)
    with np.errstate(invalid="ignore"):
        rates = confusion / n_held[:, None]
        precision = confusion.diagonal() / confusion.sum(axis=0)
    by_class = pd.DataFrame(
        {
            "class": sizes.index.astype(str),
            "rows": sizes.to_numpy(),
            "held out": n_held,
            "recall": rates.diagonal(),
            "precision": precision,
        },
        index=pd.RangeIndex(1, len(sizes) + 1, name="no."),
    )

    m = min(len(sizes), 26)
    fig, ax = plt.subplots(figsize=(min(4.5 + 0.3 * m, style.WIDTH), min(2 + 0.3 * m, 5.5)))
    image = ax.imshow(rates[:m, :m], cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(confusion[:m, :m]):
        ink = "white" if rates[row, column] > 0.6 else style.BLACK
        cell = {"ha": "center", "va": "center_baseline", "fontsize": 9 if m < 9 else 6}
        ax.text(column, row, confusion[row, column], color=ink, **cell)
    names = [f"{printable(label)} ({number})" for number, label in by_class["class"][:m].items()]
    ax.set_yticks(range(m), names, parse_math=False)
    ax.set_xticks(range(m), [f"({number})" if m < 13 else number for number in range(1, m + 1)])
    ax.tick_params(labelsize=9 if m < 13 else 7)
    ax.set(xlabel="predicted class", ylabel="true class")
    fig.colorbar(image, label="share of the true class", format=ticker.PercentFormatter(1))
    figure(
        fig,
        next(figure_numbers),
        f"Held-out rows by true and predicted class{f', for the {m} largest' * (m < len(sizes))}.",
        alt="A confusion matrix, with right answers on its diagonal. Table 12.4 sums it up.",
    )
    table(
        by_class,
        "12.4",
        """Recall is the share of a class that was found, and precision the share of the rows
        given its label that deserved it.""",
        formats={"rows": "{:,}", "held out": "{:,}", "recall": "{:.1%}", "precision": "{:.1%}"},
    )
    mistakes = confusion - np.diag(confusion.diagonal())
    actual, given = np.unravel_index(mistakes.argmax(), mistakes.shape)
    if mistakes.any():
        say(f"""The commonest mistake is to take {escape(sizes.index[actual])} for
        {escape(sizes.index[given])}: {mistakes.max():,} of the {mistakes.sum():,} errors.""")
    else:
        say("No held-out row is wrong. Make sure that no column gives the answer away.")
else:
    residuals = pd.Series(truth - predicted)
    dots = {"s": 12, "alpha": np.clip(300 / len(test), 0.1, 0.8), "linewidth": 0}
    fig, (left, right) = plt.subplots(1, 2)
    left.scatter(predicted, truth, **dots)
    left.axline((truth.mean(), truth.mean()), slope=1, color=style.GREY, linewidth=1)
    left.set_ylabel(f"true {printable(examples.target)}", parse_math=False)
    right.scatter(predicted, residuals, **dots)
    right.axhline(0, color=style.GREY, linewidth=1)
    right.set_ylabel("residual: true less predicted")
    for ax in (left, right):
        ax.set_xlabel(f"predicted {printable(examples.target)}", parse_math=False)
        ax.locator_params(axis="x", nbins=5)
    figure(
        fig,
        next(figure_numbers),
        "The held-out rows against their predictions. A perfect model would lie on the grey lines.",
        alt="Scatter plots of the true values, and of the residuals, against the predictions.",
    )
    say(f"""Half of the predictions are within {show(residuals.abs().median())} of the truth, and
    nine in ten within {show(residuals.abs().quantile(0.9))}. The mean residual is
    {show(residuals.mean())}.""")

# %% [markdown]
# ## Probabilities
#
# A decision value is a distance, not a chance. To make one of the other, give each class $c$ its
# margin $s_c(x)$, the decision value against its strongest rival, and put
#
# $$
# P(c \mid x) = \frac{\exp\big(a\, s_c(x) + b_c\big)}{\sum_{c'} \exp\big(a\, s_{c'}(x) + b_{c'}\big)}. \tag{12.4}
# $$
#
# For two classes this is a sigmoid of $f(x)$, the Platt scaling of
# [chapter 13](13-primal.py#from-margins-to-probabilities). The slope $a$ and the offsets $b_c$ must be fitted on
# rows that the machine has not seen, as it is too sure of its own. The race has left just such
# values behind, so `predict_proba` costs no further fit. The class weights have no part in (12.4):
# `predict` multiplies each probability by its class's weight, and answers with the largest product.

# %% tags=["hide-input"]
# Are the probabilities honest?
if classifying:
    chances = tuned.predict_proba(take(test))
    is_right = tuned.classes_[chances.argmax(axis=1)] == truth
    bets = pd.DataFrame({"claimed": chances.max(axis=1), "right": is_right}).sort_values("claimed")
    n_bins = int(np.clip(len(bets) // 100, 2, 10))
    bins = bets.groupby(np.arange(len(bets)) * n_bins // len(bets)).mean()
    fig, ax = plt.subplots(figsize=(4.5, 3.2))
    ax.axline((1, 1), slope=1, color=style.GREY, linewidth=1)
    ax.plot(bins["claimed"], bins["right"], "o-", color=style.BLUE)
    ax.set(xlabel="probability of the likeliest class", ylabel="share of rows in that class")
    figure(
        fig,
        next(figure_numbers),
        f"The held-out rows in {n_bins} groups of equal size. Honest claims lie on the grey line.",
        alt="The share of right answers against the probability claimed, beside the diagonal.",
    )
    say(f"""On average the likeliest class is given {bets["claimed"].mean():.1%}, and it is the true
    one in {bets["right"].mean():.1%} of the rows.""")
else:
    say("This target is a quantity, so the model gives no probabilities.")

# %% [markdown]
# ## Using the model
#
# The saved model is the very one that was scored. It holds the parser, the encoder and the machine,
# so it takes rows as they stand in a file, with their gaps, their decimal commas and their unused
# columns. It needs this package, but not the book. In any other Python session:

# %% tags=["remove-input"]
# The code, with the names of this run.
saved, loader, rows_code = model_file, "load_adult", "load_adult(encoding='raw').data"
if data:
    options = {"encoding": encoding, "sheet": sheet, "header": header}
    arguments = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    saved, loader = model_file.absolute(), "read_rows"
    rows_code = f"read_rows({str(path)!r}{arguments})  # put your new rows here"
usage = f"""import joblib
from thesis_svm.datasets import {loader}

model = joblib.load({str(saved)!r})
rows = {rows_code}
predictions = model.predict(rows)"""
display(Markdown(f"```python\n{usage}\n```"))

# %% [markdown]
# [`thesis-svm predict`](../book/commands.md) does the same from the command line. A data frame or a
# list of dicts will do as well, and a model of documents takes a list of strings. A category or a
# word that training never met is harmless, while a missing column or a cell that is not a number is
# an error. Here is the file just saved, on a few raw held-out rows:

# %%
few = rng.choice(test, size=min(5, len(test)), replace=False)
new_rows = take(few) if is_table else examples.rows[few]
new_answers = joblib.load(model_file).predict(new_rows)

# %% tags=["hide-input"]
# Show the rows' first columns beside the answers.
shown = new_rows[X.columns[:4]].astype(object).fillna("").map(shorten) if is_table else None
outcome = pd.DataFrame({"predicted": new_answers, "true": y[few]})
shown = pd.concat([shown.reset_index(drop=True), outcome], axis=1) if is_table else outcome
table(shown)
say(f"""The file takes {model_file.stat().st_size / 1e6:.2g} MB. Its support vectors are
training rows, and **they can be read back from it**, so
share it only with those who may see the data. Loading a joblib file can run any code, so load only
those you trust, with the versions of the libraries that wrote them.""")

# %% [markdown]
# ## What to take away
#
# - Check how each column was read before you believe a score.
# - Give each column about the same variance, and learn the encoding inside each fold.
# - Keep copies of a row, and rows of one subject, on the same side of every split.
# - Judge a model on rows that took no part in any choice, beside a baseline and with an interval.
# - On scaled columns the defaults are often as good as anything. Leave them only for a clear gain.
#
# ## In the theses
#
# Neither thesis describes such a tool, but each supplies a part of it. Hill climbing over $C$ and
# $\gamma$ from a start that is known to be good is from chapters 3 and 4 of
# [Souza (2011)](cite:souza2011). He removes missing data, where a tool that must answer for every
# row has to fill it in. The treatment of text is from chapter 5 of [Kinto (2011)](cite:kinto2011),
# whose experiments on Adult, in [chapter 8](08-dividing.py), show what unscaled columns do to an
# RBF machine.
#
# ## Further reading
#
# [Hsu, Chang and Lin (2008)](cite:hsu2008guide) show on real cases what scaling and a search for $C$
# and $\gamma$ gain. [Maron and Moore (1993)](cite:maron1993) explain why a poor model need not be
# scored in full. The [reference](../book/api/auto.md) gives the rules and limits of
# `AutoSVC` and `AutoSVR`.
#
# ## Exercises
#
# The solutions use the bundled data, whatever file the chapter ran on.
#
# ### Exercise 12.1
#
# Many of the red wines in `load_wine_quality` occur more than once. Cross-validate an SVR on them
# for several $\gamma$, on random folds and on folds that keep copies together. Which way does the
# careless estimate err, and would it change your choice of $\gamma$?

# %% tags=["solution"]
wines, quality = load_wine_quality(return_X_y=True)
wine_group = np.unique(wines, axis=0, return_inverse=True)[1]
splits = {
    "random folds": KFold(5, shuffle=True, random_state=0),
    "copies together": PredefinedSplit(
        np.random.default_rng(0).permutation(len(wines))[wine_group] % 5
    ),
}
errors = pd.DataFrame(index=pd.Index([1 / 64, 1 / 16, 1 / 4, 1], name="gamma"))
for name, split in splits.items():
    for gamma in errors.index:
        taster = make_pipeline(StandardScaler(), SVR(gamma=gamma))
        guesses = cross_val_predict(taster, wines, quality, cv=split)
        errors.loc[gamma, name] = metrics.root_mean_squared_error(quality, guesses)
optimism = errors["copies together"] - errors["random folds"]
table(errors.rename(index=lambda gamma: f"1/{1 / gamma:g}" if gamma < 1 else "1"), formats="{:.3f}")
say(rf"""Of {len(wines):,} rows, {len(wines) - wine_group.max() - 1} are copies. Random folds
understate the RMSE by {optimism.iloc[0]:.3f} at the smallest $\gamma$ and by
{optimism.iloc[-1]:.3f} at the largest, where the kernel is narrow enough to memorise. The best
$\gamma$ is {errors["random folds"].idxmin():g} by the random folds and
{errors["copies together"].idxmin():g} by the honest ones. Whether or not the winner changes, copies
tilt the comparison towards narrow kernels.""")

# %% [markdown]
# ### Exercise 12.2
#
# Make 100 rows of 2,000 random features, with random labels. Keep the 20 features that correlate
# best with the labels, and cross-validate an SVC on them. Then move the selection inside the
# pipeline. What should the accuracy be?

# %% tags=["solution"]
from sklearn.feature_selection import SelectKBest

random_rows = np.random.default_rng(0).normal(size=(100, 2000))
coin = np.arange(100) % 2
selected = SelectKBest(k=20).fit_transform(random_rows, coin)
outside = cross_val_score(SVC(), selected, coin).mean()
inside = cross_val_score(make_pipeline(SelectKBest(k=20), SVC()), random_rows, coin).mean()
say(f"""There is nothing to learn, so it should be 50%, give or take 10 points on so few rows. With
the selection inside the pipeline it is {inside:.0%}. With the selection outside it is
{outside:.0%}: the features were picked for agreeing with all the labels, those of each test fold
included. A mean or a variance leaks far less, as it never sees a label, but with every step in the
pipeline there is no need to judge which leaks are small.""")

# %% [markdown]
# ### Exercise 12.3
#
# Make high incomes rare in Adult, about one row in twenty, and train with $p = 0$, $1/2$ and $1$ in
# (12.3). Which $p$ do accuracy, the mean F1 and the recall of the rare class each prefer?

# %% tags=["solution"]
people, is_rich = load_adult(return_X_y=True)
kept = np.flatnonzero((is_rich == 0) | (np.arange(len(is_rich)) % 6 == 0))
learn, judge = kept[:4000], kept[4000:14000]
trade = {}
for power in (0, 0.5, 1):
    weighted = SVC(class_weight=class_weights(is_rich[learn], power))
    called = weighted.fit(people[learn], is_rich[learn]).predict(people[judge])
    trade[f"p = {power}"] = {
        "accuracy": metrics.accuracy_score(is_rich[judge], called),
        "mean F1": mean_f1(is_rich[judge], called, classes=[0, 1]),
        "recall": metrics.recall_score(is_rich[judge], called),
    }
trade = pd.DataFrame(trade).T
table(trade, formats="{:.3f}")
say(f"""Accuracy prefers ${trade["accuracy"].idxmax()}$, the mean F1 ${trade["mean F1"].idxmax()}$
and recall ${trade["recall"].idxmax()}$. Never predicting a high income would already be
{1 - is_rich[judge].mean():.1%} accurate. No $p$ is right in itself: it depends on what a miss costs
beside a false alarm.""")

# %% [markdown]
# ### Exercise 12.4
#
# A model is right on about 85% of rows. How many held-out rows does it take to know its accuracy
# to within one point, with 95% confidence? Why can two models be told apart with fewer?

# %% [markdown] tags=["solution"]
# The share of right answers among $n$ independent rows has variance $a(1 - a)/n$ at accuracy $a$,
# so we need $1.96 \sqrt{a(1 - a)/n} \le 0.01$. Two models scored on the *same* rows share most of
# their luck. If they disagree on a share $q$ of the rows and are about equally good, the difference
# of their accuracies has variance $q/n$. That is why the bootstrap above scores all the models on
# each draw.

# %% tags=["solution"]
rows_alone, rows_paired = (1.96 / 0.01) ** 2 * np.array([0.85 * 0.15, 0.03])
say(f"""The accuracy takes about {round(rows_alone, -2):,.0f} rows. The difference between two
models that disagree on 3% of rows is known as closely from about {round(rows_paired, -2):,.0f}.""")

# %% [markdown]
# # 15. Benchmarks
#
# How fast is the package beside other libraries, and where is its lead smallest? The peers of the kernel
# machines are [LIBSVM](cite:chang-libsvm), as scikit-learn ships it, and scikit-learn-intelex, which
# swaps in [Intel's solver](cite:onedal-svm). A fair race takes a quiet machine and much longer than a
# page may, so this one reads stored results. [Chapter 11](11-fast-smo.py) explains the speed, and
# [chapter 10](10-beyond.py) races the tuners.

# %% tags=["parameters"]
quick = False

# %% tags=["hide-input"]
# Imports and the style of the figures
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from thesis_svm.publish import style
from thesis_svm.publish.chapter import figure, say, table
from thesis_svm.resources import DATA

style.use_style()
TOL = 1e-3

# %% [markdown]
# ## The method

# %% tags=["hide-input"]
# The stored results, and the faster peer's time over ours
stored = DATA / "benchmarks"
machine = json.loads((stored / "machine.json").read_text())
results = pd.read_csv(stored / "peers.csv")
kinds = results["estimator"].str.replace(r"\(kernel=(\w+).*", r" \1, ", regex=True)
described = kinds + results["workload"].str.replace(r", seed (\d+)", r" [\1]", regex=True)
results["workload"] = described.where(results["suite"] == "drawn", results["workload"])
OPERATIONS = {"fit_s": "fit", "predict_s": "predict", "one_row_s": "predict one row"}
ours = results[results["library"] == "thesis_svm"].set_index("workload")
peers = results[results["library"].isin(["LIBSVM", "intelex"])]
peer_seconds = peers.groupby("workload")[list(OPERATIONS)].min().reindex(ours.index)
ratios = peer_seconds / ours[list(OPERATIONS)]
versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def listing(values, form="{:.2f}"):
    return "; ".join(f"*{name}* ({form.format(value)})" for name, value in values.items())


say(f"""The results were made by `{machine["command"]}` on {machine["date"]}, on {machine["cores"]} cores of an
{machine["processor"]} {"with" if machine["avx512"] else "without"} AVX-512, under {machine["system"]}. The
versions were {versions}.""")

# %% [markdown]
# The rules are these. Every library is called through its public estimator, with the same parameters
# and tolerance and its defaults otherwise, in a process of its own that may use all the cores. LIBSVM uses
# one. A time is the least of several runs, or one run of a slow fit, and leaves out compilation. We get
# the data as it comes. The peers get it dense and sparse, where both make sense, and intelex also in
# float32 and float64, and for each operation the *fastest* of all these counts. A form that takes over a
# second, and half as long again as the best peer, is stopped, and has no time for fitting or for prediction.
# One-class machines race LIBSVM alone. Every KKT gap is recomputed in float64, from scikit-learn's kernels.
#
# `make bench` repeats it all on your machine. Letter, California housing and MNIST come from three public
# files that the project does not distribute. `benchmarks/workloads.py` says where it looks, and without them those
# workloads are skipped.
#
# ## The eight headline fits

# %% tags=["hide-input"]
# Each library's fastest form on each headline workload
by_time = results.sort_values("fit_s", kind="stable")
fastest = by_time.drop_duplicates(["workload", "library"]).sort_index()
headline = fastest[fastest["suite"] == "headline"]
sizes = headline["rows"].map("{:,}".format) + " × " + headline["features"].map("{:,}".format)
sizes += ", " + headline["estimator"].str.replace("gamma", "γ")
line = headline.groupby("workload").cumcount()
forms = headline["library"] + np.where(headline["form"] == "CSR", ", sparse", "")
forms += np.where(headline["dtype"] == "float32", ", float32", "")
notes = headline["library"] + ", " + headline["note"].fillna("").astype(str)
shown = {
    "workload": np.select([line == 0, line == 1], ["**" + headline["workload"] + "**", sizes], ""),
    "library": forms.where(headline["fit_s"].notna(), notes),
    "fit, ms": 1000 * headline["fit_s"],
    "times ours": headline["fit_s"] / headline["workload"].map(ours["fit_s"]),
    "peak MB": headline["peak_mb"],
    "KKT gap": headline["kkt_gap"],
    "score": headline["score"],
}
number_formats = ["{:,.1f}", "{:,.1f}", "{:,.0f}", "{:.5f}", "{:.4f}"]
table(
    pd.DataFrame(shown),
    "15.1",
    """The headline fits, all with the RBF kernel, and with each library in its fastest form. Memory is the peak above
    the loaded data, and the gap is recomputed in float64. The score is accuracy, $R^2$ for housing, and
    the share of held-out rows inside for the five Gaussians' one-class machine. Digits, letter and
    housing train on all their rows, so their scores are on training rows.""",
    formats=dict(zip(list(shown)[2:], number_formats, strict=True)),
    markdown=True,
)
lead = ratios.loc[ours["suite"] == "headline", "fit_s"].dropna()
scores = headline.groupby("workload")["score"]
memory = headline.pivot(index="workload", columns="library", values="peak_mb")
hungrier = (memory["thesis_svm"] - memory.drop(columns="thesis_svm").min(axis=1)).loc[
    lambda m: m > 1
]
say(f"""Over these {len(lead)} fits the package is **{geometric_mean(lead):.1f} times as fast as the faster
peer** in geometric mean. Its smallest ratio is **{lead.min():.1f}**, on *{lead.idxmin()}*, and its largest
{lead.max():.0f}, on *{lead.idxmax()}*. The libraries' scores differ by at most
{(scores.max() - scores.min()).max():.4f}. It needs more memory than the leanest peer, by over a megabyte, on
{len(hungrier)} of them{f", and at most {hungrier.max():.0f} MB more" if len(hungrier) else ""}.""")

# %% [markdown]
# ## Every workload
#
# Eight problems that a solver was tuned on will flatter it. The *wide* suite looks for slow corners: every
# estimator and kernel, tiny and huge problems, extreme $C$, weights and many classes. The *unseen* suite
# holds public tables of 4,000 to 9,000 rows that were first timed when the solver was finished. The *drawn*
# suite picks the estimator, kernel and shape of synthetic data at random, from the seed in brackets.

# %% tags=["hide-input"]
# The faster peer's time over ours, for every workload
suites = ratios.groupby(ours["suite"], sort=False)
counts = suites.size()
fig, axes = plt.subplots(
    len(counts),
    2,
    figsize=(style.WIDTH, 2.2 + 0.165 * len(ratios)),
    sharex=True,
    sharey="row",
    height_ratios=counts + 0.6,
    squeeze=False,
)
marks = [(0, "o", style.BLUE), (1, "s", style.GREEN), (1, "x", style.BLACK)]
span = min(0.5, ratios.min().min() / 1.5), 1.5 * ratios.max().max()
for row, (suite, part) in zip(axes, suites, strict=True):
    part = part.sort_values("fit_s")
    for (column, label), (side, marker, colour) in zip(OPERATIONS.items(), marks, strict=True):
        row[side].semilogx(
            part[column], range(len(part)), marker, color=colour, label=label, ms=4.5
        )
    for ax in row:
        ax.axvspan(span[0], 1, color=style.RED, alpha=0.15, linewidth=0)
        ax.set(xlim=span, ylim=(-0.8, len(part) - 0.2))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.tick_params(labelbottom=True)
        ax.grid()
    row[0].set_yticks(range(len(part)), part.index, fontsize=8)
    row[0].set_title(suite, loc="left", fontweight="bold")
for ax, job in zip(axes[-1], ("fit", "predict"), strict=True):
    ax.set_xlabel(f"{job}: peer's time / ours")
handles = [mark for ax in axes[0] for mark in ax.get_lines()]
fig.legend(handles=handles, loc="outside upper right", ncols=3)
figure(
    fig,
    "15.1",
    "The lead over the faster peer, on a logarithmic scale. A mark in the shaded band is a loss.",
    alt="A dot plot with a row for each workload, sorted by the ratio of fit times, with the ratios "
    "for prediction beside it. The text below gives the means and names every loss.",
)
means = [
    f"{mean:.1f} on the {name} suite" for name, mean in suites["fit_s"].agg(geometric_mean).items()
]
is_default_rbf = (ours["suite"] == "unseen") & ours["estimator"].isin(["SVC()", "SVR()"])
unseen = ratios.loc[is_default_rbf, "fit_s"]
sentences = [
    f"""For fitting, the geometric mean of the ratios is {", ".join(means[:-1])} and {means[-1]}.
The {len(unseen)} RBF fits of unseen tables at the defaults have a mean of **{geometric_mean(unseen):.1f}**,
and a least of {unseen.min():.1f}, on *{unseen.idxmin()}*. Over all suites:"""
]
for column, label in OPERATIONS.items():
    known = ratios[column].dropna().sort_values()
    losses = known[known < 1]
    verdict = f"**loses on {len(losses)}**: {listing(losses)}"
    if losses.empty:
        verdict = f"loses on none; the closest is {listing(known[:1])}"
    sentences.append(f"""- To **{label}**, the mean over {len(known)} workloads is
{geometric_mean(known):.1f}, and the package {verdict}.""")
slim = ratios["fit_s"][ratios["fit_s"].between(1, 2) & (peer_seconds["fit_s"] > 0.01)]
if len(slim):
    sentences.append(
        f"Among fits that take the peer over 10 ms, the lead is under 2 on {listing(slim)}."
    )
for side, times in {"The package": ours["fit_s"], "Every peer": peer_seconds["fit_s"]}.items():
    if len(unfinished := times.index[times.isna()]):
        sentences.append(
            f"{side} was stopped or failed on *{'*; *'.join(unfinished)}*, so there is no ratio."
        )
missed = fastest[fastest["kkt_gap"] > 2 * TOL].groupby("library").size()
checked = fastest.dropna(subset="kkt_gap").groupby("library", sort=False).size()
tally = ", ".join(f"{missed.get(name, 0)} of {count} for {name}" for name, count in checked.items())
sentences.append(f"""Were the answers right? The true gap is over twice the tolerance in this many
fits: {tally}. That is in each library's fastest form, which for intelex is mostly float32. The package's
largest is {ours["kkt_gap"].max():.1e}, on *{ours["kkt_gap"].idxmax()}*.""")
say("\n\n".join(sentences))

# %% [markdown]
# On a hundred rows every library's time is mostly Python and the checks of its input, so there is little
# to win. To predict a batch, intelex and the package both compute every kernel value, at a good share
# of the processor's peak, so on wide dense data that lead can vanish. And these are one processor's figures. With
# other vectors or many more cores, the ratios will differ.
#
# ## Size and warm starts
#
# The solver changes its method as a problem grows, and such a switch should not show in the time.
# Below, each size is 6% above the last. A time that grows as the square of the size then rises by 12%.

# %% tags=["hide-input"]
# A fit's time against its rows, and five rising values of C
growth = pd.read_csv(stored / "growth.csv")
sized = growth[growth["kind"] == "size"].set_index("rows").groupby("case", sort=False)["seconds"]
fig, ax = plt.subplots(figsize=(style.WIDTH, 3.4))
for case, seconds in sized:
    ax.loglog(1000 * seconds, ".-", markersize=3, linewidth=1, label=case)
ax.set(xlabel="rows", ylabel="milliseconds for a fit")
ax.legend()
figure(
    fig,
    "15.2",
    "A default fit on synthetic data, against its size.",
    alt="Four curves rise from about a millisecond at a hundred rows, with small wiggles.",
)
steps = sized.apply(lambda seconds: (seconds / seconds.shift()).dropna())
paths = growth[growth["kind"] != "size"].pivot(index="case", columns="kind", values="seconds")
warm = (paths["cold"] / paths["warm"]).sort_values()
say(f"""Of {len(steps)} steps, {(steps > 1.25).sum()} raise the time by more than a quarter. The largest is
a factor of {steps.max():.2f}, at {steps.idxmax()[1]:,} rows of *{steps.idxmax()[0]}*.

With `warm_start=True`, five fits at $C = 1, 2, 4, 8, 16$ are {geometric_mean(warm):.2f} times as fast as
five cold ones, in geometric mean: {listing(warm)}. The first of the five is cold either way. Many small
problems gain little, since their time goes to kernel values that each fit computes anew.""")

# %% [markdown]
# ## Linear machines
#
# `LinearSVC` and `LinearSVR` race scikit-learn's primal and dual solvers, multi-core LIBLINEAR and, for
# the plain hinge, ReHLine and Snap ML. Each library's tolerance means something else. So each, ours too, is run
# with ever tighter ones, and timed at the first whose objective is within 0.01% of the minimum. Where
# no peer gets there in fifteen times our time, its nearest miss counts, and the ratio is a lower bound.

# %% tags=["hide-input"]
# The linear machines beside the quickest peer
linear = pd.read_csv(stored / "linear.csv")
tallest, linear = linear[linear["suite"] == "alone"].set_index("workload"), linear.dropna()
calls = linear["estimator"].str.replace(r"'|\w+=(?=['a-z])", "", regex=True).str.replace("_", " ")
names = linear["workload"] + ", " + calls
shown = {
    "problem": names.str.removesuffix(", LinearSVC()"),
    "suite": linear["suite"],
    "ours, ms": 1000 * linear["seconds"],
    "quickest peer": linear["peer"],
    "ratio": np.where(linear["peer_arrived"].astype(bool), "", "over ")
    + linear["speedup"].map("{:.3g}".format),
}
table(pd.DataFrame(shown), "15.2", "Fits to the same objective.", formats="{:,.1f}")
speedups = linear.set_index(shown["problem"])["speedup"]
largest = [
    f"{row.Index} take {row.default_seconds:.1f} s with {row.peak_megabytes:.0f} MB beyond the data"
    for row in tallest.itertuples()
]
held_out = linear.loc[linear["suite"] == "held out", "speedup"]
say(f"""The geometric mean is **{geometric_mean(speedups):.1f}**, and {geometric_mean(held_out):.1f} on the
problems that were held out from tuning. The smallest ratio is **{speedups.min():.1f}**, on
*{speedups.idxmin()}*. At the defaults, {" and ".join(largest)}.""")

# %% [markdown]
# ## Start-up and busy machines
#
# The least of several runs hides what a user meets first. The package is compiled on the machine where it
# runs, so the first fit of each kind waits for the compiler, and says so. Later runs load the machine code
# from disk. Table 15.3 also times fits on a busy machine, and the response to Ctrl-C.

# %% tags=["hide-input"]
# Start-up, a busy machine and Ctrl-C
conditions = pd.read_csv(stored / "conditions.csv")
longest = conditions.groupby("condition")["seconds"].max()
table(
    conditions.rename(columns={"times_alone": "times as long as alone"}),
    "15.3",
    "Start-up after importing scikit-learn, fits on a busy machine, and the wait after an interrupt.",
    formats={"seconds": "{:.3f}", "times as long as alone": "{:.1f}"},
)
say(f"""The first fit and prediction ever take up to {longest["first fit and prediction ever"]:.0f} s, a price
that neither peer asks. After that, they and the import take up to
{longest["import, first fit and prediction"]:.2f} s, so a script that
makes one small fit and exits is better off with LIBSVM. Sharing the machine makes a fit at most
{conditions["times_alone"].max():.1f} times as long, and the longest wait after Ctrl-C was
{longest["wait after Ctrl-C"]:.2f} s.""")

# %% [markdown]
# ## The rest of the package
#
# The same command times the vectorizers of chapters [5](05-documents.py) and [6](06-ptc.py), and the
# divided training of [chapter 8](08-dividing.py). The figures for a whole grid of parameters are in
# [chapter 9](09-hill-climbing-pso.py#a-whole-grid-at-once).

# %% tags=["hide-input"]
# The vectorizers, and one SVM against many on up to a million rows
text = pd.read_csv(stored / "text.csv")
raced, largest = text.dropna(subset="peer"), text.dropna(subset="peak_megabytes").iloc[0]
titles = {"peer_seconds": "peer's seconds", "speedup": "ratio"}
table(
    raced[["vectorizer", "workload", "seconds", "peer", *titles]].rename(columns=titles),
    "15.4",
    "Processor time for `fit_transform` or, with a classifier, from raw text to test predictions.",
    formats={"seconds": "{:.2f}", "peer's seconds": "{:.2f}", "ratio": "{:.1f}"},
)
say(f"""The ratios run from {raced["speedup"].min():.1f} to {raced["speedup"].max():.1f}, and one under 1 is a
loss. Indexing the compound terms of all {largest["documents"]:,} posts takes {largest["seconds"]:.1f} s and
{largest["peak_megabytes"]:,.0f} MB.""")

divided = pd.read_csv(stored / "partition.csv")
titles = {"fit_seconds": "seconds to fit", "predict_seconds": "to predict", "accuracy": "accuracy"}
divided = divided.rename(columns=titles).pivot(
    index="rows", columns="model", values=[*titles.values()]
)
table(
    divided,
    "15.5",
    "One SVM and Kinto's divided one, on large chessboards.",
    formats={"rows": "{:,}"}
    | {key: "{:.2%}" if "accuracy" in key else "{:.3f}" for key in divided},
)
most = divided.iloc[-1]
gains = most.xs("SVC", level="model") / most.xs("MTSSVC", level="model")
say(f"""One SVM fits {most.name:,} points in {most["seconds to fit", "SVC"]:.1f} s. That is {gains["seconds to fit"]:.1f}
times as long as the divided one takes, and it predicts in {gains["to predict"]:.1f} times as long.""")

# %% [markdown]
# ## What to take away
#
# - A ratio belongs to a problem and a processor. Read the worst case beside the mean, and time your own data.
# - Where every library must compute the same kernel values, as in predicting on wide dense data, none can lead by much.
# - A solver's own report of its gap is no check. Recompute it.
#
# ## Further reading
#
# [Chang and Lin](cite:chang-libsvm) describe LIBSVM, and [Intel's guide](cite:onedal-svm) the solver of intelex.
#
# ## Exercises
#
# ### Exercise 15.1
#
# Why take the geometric mean of ratios? Take the ordinary mean of the headline ratios, and then that of
# their inverses, and see whether the two agree.

# %% tags=["solution"]
say(f"""The ordinary mean says {lead.mean():.1f} times as fast, and that of the inverses says
{1 / (1 / lead).mean():.1f}. The answer depends on who is divided by whom. The geometric mean is
{geometric_mean(lead):.1f} either way.""")

# %% [markdown]
# ### Exercise 15.2
#
# How much does the headline rest on one problem? Leave out each in turn.

# %% tags=["solution"]
without = pd.Series({name: geometric_mean(lead.drop(name)) for name in lead.index})
say(f"""The mean runs from {without.min():.1f}, without *{without.idxmin()}*, to {without.max():.1f},
without *{without.idxmax()}*. Eight problems do not fix a mean to a decimal.""")

# %% [markdown]
# ### Exercise 15.3
#
# A peer's best form is known only afterwards. What would the headline be against intelex alone, always
# in float64?

# %% tags=["solution"]
one_form = results.query("suite == 'headline' and library == 'intelex' and dtype == 'float64'")
against = (one_form.groupby("workload")["fit_s"].min() / ours["fit_s"]).dropna()
say(f"""On the {len(against)} problems that it finished, {geometric_mean(against):.1f}, where the best
peer gives {geometric_mean(lead[against.index]):.1f}. A peer that is run carelessly flatters any library.""")

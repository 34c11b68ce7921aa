# %% [markdown]
# # 10. Beyond the thesis: a search that learns
#
# [Souza (2011)](cite:souza2011) closes with five proposals: the other heuristics that he
# reviews, a wider grid, more parameters, other kernels, and a tool that tunes a real SVM live.
# This chapter tries all five. It also extends his main finding, that a search should learn from
# other problems, from the start points to every step. It ends with a warning that applies to every
# tuner: the score that it reports is too good.
#
# **You will learn**
#
# - how a genetic algorithm, tabu search and simulated annealing fare on the same budget;
# - how stored surfaces become a Gaussian prior, and how expected improvement uses it;
# - whether a wider grid, a third parameter or another kernel is worth its cost;
# - how to tune any pipeline with `HeuristicSearchCV`;
# - how racing and sampling make each evaluation cheaper;
# - why the best cross-validation score is optimistic, and what to report instead.
#
# You need the surfaces and the ask/tell loop of [chapter 9](09-hill-climbing-pso.py), and the
# conditional distribution of a Gaussian vector.

# %% tags=["parameters", "alone"]
quick = False

# %% tags=["remove-input"]
# Imports and the style of the figures
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_diabetes, make_friedman1
from sklearn.model_selection import KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale

from thesis_svm import SVC, SVR, HeuristicSearchCV
from thesis_svm.datasets import load_wine_quality
from thesis_svm.publish import style
from thesis_svm.publish.chapter import figure, say, table
from thesis_svm.publish.measure import paired
from thesis_svm.resources import DATA
from thesis_svm.search import (
    LOG2_C,
    LOG2_GAMMA,
    BayesianSearch,
    GeneticAlgorithm,
    Grid,
    HillClimbing,
    LossModel,
    ParticleSwarm,
    Race,
    RandomSearch,
    SimulatedAnnealing,
    TabuSearch,
    cv_surface,
    directed_starts,
    learned_prior,
    load_surfaces,
    replay,
)

style.use_style()
N_RUNS = 10 if quick else 100
BUDGETS = np.array([5, 10, 15, 30])
GRID = {"C": 2.0**LOG2_C, "gamma": 2.0**LOG2_GAMMA}
FOLDS = KFold(5, shuffle=True, random_state=0)
rng = np.random.default_rng(10)

# %% [markdown]
# ## Three more heuristics
#
# Souza describes three methods that he does not run (Holland, 1975; Glover and Laguna, 1997;
# Kirkpatrick et al., 1983; all as cited there). Each is an answer to the hill climber's weakness,
# that it cannot leave a local minimum except by starting again.
#
# - A **genetic algorithm** keeps a population, here of six points. Parents are drawn on a roulette
#   wheel that favours the better ones. A child takes $C$ from one parent and $\gamma$ from the
#   other, and each of these genes may *mutate* to a random value. The best point always survives.
# - **Tabu search** moves to the best neighbour even when that is worse. To keep it from stepping
#   straight back, its last seven positions are forbidden.
# - **Simulated annealing** tries one random neighbour. It accepts a better one always, and a worse
#   one with a chance that shrinks with the relative rise of the loss and with a *temperature* $T$,
#   which falls by a tenth at each try:
#
# $$
# P(\text{accept}) = \exp\left(-\frac{L(\theta') - L(\theta)}{T\, L(\theta)}\right). \tag{10.1}
# $$
#
# We judge a search by its *regret* after $t$ evaluations, the price of not trying the whole grid:
#
# $$
# R_t = \min_{s \le t} L(\theta_s) - \min_\theta L(\theta). \tag{10.2}
# $$
#
# The problems are those of chapter 9, but from here on each surface is computed on at most three
# quarters of its rows. The other rows are put aside for a final test. Every directed start, PSO's
# too, now draws on the other problems' best grid points, so the figures differ from chapter 9's.

# %%
problems = load_surfaces("regression", part="train")
surfaces = problems.losses
best_points = np.array([np.unravel_index(s.argmin(), s.shape) for s in surfaces])[:, np.newaxis]


def regret(strategy, surfaces, n_runs=N_RUNS, **options):
    """Equation (10.2), of shape (problem, t), as a mean over runs."""
    runs = replay(strategy, surfaces, n_runs=n_runs, random_state=rng, **options)
    return runs.best_so_far.mean(axis=1) - np.array([[surface.min()] for surface in surfaces])


heuristics = {  # each with the number of points that it starts from
    "random": (RandomSearch(), 10),
    "wide hill climbing": (HillClimbing(step=2), 1),
    "PSO": (ParticleSwarm(), 10),
    "genetic": (GeneticAlgorithm(), 6),
    "tabu": (TabuSearch(), 1),
    "annealing": (SimulatedAnnealing(), 1),
}
curves = {}
for name, (strategy, n_starts) in heuristics.items():
    starts = directed_starts(
        best_points, problems.families, n_runs=N_RUNS, n_starts=n_starts, random_state=rng
    )
    curves["random start", name] = regret(strategy, surfaces).mean(axis=0)
    curves["directed start", name] = regret(strategy, surfaces, starts=starts).mean(axis=0)

# %% tags=["hide-input"]
# Regret with and without a directed start.
STEPS = np.arange(1, 31)
TICKS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
fig, axes = plt.subplots(1, 2, sharey=True)
looks = dict(
    zip(heuristics, zip([style.BLACK, *style.COLORS], style.MARKERS, strict=False), strict=False)
)
for ax, start in zip(axes, ["random start", "directed start"], strict=True):
    for name, (colour, marker) in looks.items():
        line = {"color": colour, "marker": marker, "markevery": (4, 5), "linewidth": 1.2}
        ax.semilogy(STEPS, curves[start, name], label=name, **line)
    ax.set(title=start, xlabel="evaluations")
    ax.grid(axis="y")
axes[0].set_yticks(TICKS[1:], TICKS[1:])
axes[0].set_ylabel("mean regret (NMSE)")
axes[1].legend()
figure(
    fig,
    "10.1",
    "Six strategies on the 36 regression problems.",
    alt="From a random start the three single walkers trail the others at first. From a directed "
    "start all six curves are lower and closer together.",
)
at_ten, at_thirty = (pd.Series({key: c[t - 1] for key, c in curves.items()}) for t in (10, 30))
say(
    f"After 10 evaluations from a random start the regrets run from "
    f"{at_ten['random start'].min():.3f} to {at_ten['random start'].max():.3f}; from a directed "
    f"one, from {at_ten['directed start'].min():.3f} to {at_ten['directed start'].max():.3f}. "
    f"After 30 the lowest of all is {at_thirty.min():.4f}, by {at_thirty.idxmin()[1]} from a "
    f"{at_thirty.idxmin()[0]}, against {at_thirty['random start', 'random']:.4f} for plain random "
    "search."
)

# %% [markdown]
# The populations lead at first, because they begin as random search, and by thirty evaluations
# no method is far ahead of the others. These methods were made for thousands of cheap
# evaluations, and thirty give them no time to work. They also waste what they know: none of them
# could tell that the loss is probably bad halfway between two bad points.
#
# ## A prior learned from other problems
#
# A directed start keeps one point of each old surface and throws away 398. Let us keep them all.
# Write a surface's log-losses as one vector $z \in \mathbb{R}^{399}$, and suppose that a new
# problem's $z$ is drawn from the same Gaussian as the $P$ old ones, with
#
# $$
# \mu = \frac{1}{P} \sum_p z_p, \qquad S = \frac{1}{P} \sum_p (z_p - \mu)(z_p - \mu)^\top. \tag{10.3}
# $$
#
# Learning a Gaussian process from related tasks is an established idea; see
# [Wang et al. (2021)](cite:wang2021hyperbo). First the old surfaces must be made comparable.
#
# - The kernel sees $\gamma$ only through $\gamma \lVert x - x' \rVert^2$, and a regression sees $C$
#   only relative to the size of $y$. So `learned_prior` slides each surface until its data has the
#   new problem's scale. It adds four copies of each, one step off, as the match is never exact.
# - How bad the worst points are says nothing about where the best is, so the top fifth of each
#   surface is levelled. Then all are centred and given the same amplitude.
#
# We build the prior for one problem, from all the problems outside its family.

# %%
example = list(problems.names).index("housing")


def past_for(i):
    return learned_prior(problems, spread=problems.spread[i], leave_out=problems.families[i])


model = LossModel(Grid(surfaces.shape[1:]), past_for(example))
shapes = model.shapes.reshape(len(model.shapes), -1)
mean_shape = shapes.mean(axis=0)  # (10.3)
_, singular_values, modes = np.linalg.svd(shapes - mean_shape, full_matrices=False)
shares = singular_values**2 / (singular_values**2).sum()


# %% tags=["hide-input"]
# The mean and the leading eigenvectors of S.
def draw(ax, values, title, **options):
    ax.pcolormesh(LOG2_GAMMA, LOG2_C, values.reshape(surfaces.shape[1:]), **options)
    ax.set(title=title, xlabel=r"$\log_2 \gamma$", ylabel=r"$\log_2 C$")
    ax.set(xticks=LOG2_GAMMA[::6], yticks=LOG2_C[::5])
    ax.label_outer()


fig, axes = plt.subplots(1, 4, figsize=(style.WIDTH, 2.5), sharey=True)
draw(axes[0], mean_shape, r"mean $\mu$")
for k, ax in enumerate(axes[1:]):
    mode = modes[k] / modes[k][np.abs(modes[k]).argmax()]
    draw(ax, mode, f"mode {k + 1}: {shares[k]:.0%}", cmap=style.DIVERGING, vmin=-1, vmax=1)
figure(
    fig,
    "10.2",
    "The prior's mean (dark is good), and the three leading eigenvectors of $S$ with their shares "
    "of the variance.",
    alt="The mean is a smooth diagonal valley. The modes are patterns of blue and orange that "
    "raise one region of it while they lower another.",
)
say(
    f"Three patterns carry {shares[:3].sum():.0%} of all that distinguishes one surface from "
    f"another, and ten carry {shares[:10].sum():.0%}. A few well-placed evaluations can therefore "
    "say a good deal about all 399 points."
)

# %% [markdown]
# No new surface is exactly a mixture of old ones, so the covariance gets two more terms:
#
# $$
# \Sigma(\theta, \theta') = S(\theta, \theta') + a^2 M(\theta, \theta') + c^2. \tag{10.4}
# $$
#
# The large constant $c^2$ leaves the overall level free, so the units of the loss do not matter.
# $M$ is a Matérn kernel, a rougher relative of the RBF, and allows a smooth remainder of small size $a$.
# For it, two points are close if they are close on the grid *and* scored alike on the old problems,
# which lets information travel along the valley and not across it. A parameter that the old
# surfaces lack gets a Matérn term of its own. With no old surfaces $\mu$ and $S$ vanish, and the
# method is ordinary Bayesian optimisation.
#
# After evaluating a set $E$ of points, the log-loss at any other is Gaussian, with
#
# $$
# \begin{aligned}
# m(\theta) &= \mu(\theta) + \Sigma(\theta, E)\, \Sigma(E, E)^{-1} (z_E - \mu_E), \\
# s^2(\theta) &= \Sigma(\theta, \theta) - \Sigma(\theta, E)\, \Sigma(E, E)^{-1}\, \Sigma(E, \theta).
# \end{aligned} \tag{10.5}
# $$
#
# (The code also scales $s$ up or down by how surprising $z_E$ has been.) The lowest $m$ would be a
# timid next choice, and the highest $s$ a wasteful one. The *expected improvement* on the best
# value so far, $z^*$, weighs the two. With $u = (z^* - m) / s$, and the standard normal's
# distribution $\Phi$ and density $\varphi$,
#
# $$
# \operatorname{EI}(\theta) = \mathbb{E} \max\big(z^* - z(\theta),\, 0\big)
# = s \big(u\, \Phi(u) + \varphi(u)\big). \tag{10.6}
# $$
#
# `BayesianSearch` begins with a *portfolio* of two points: the one with the lowest mean loss on the
# old problems, then the one that best makes up for its failures. From there it evaluates wherever
# (10.6) is highest.
#
# A prior can be wrong, and one that is sure of a plateau would spend the whole budget on it. So
# after fifteen evaluations, if the last five gained under 2%, the search explores. While some value of $C$
# or $\gamma$ lies over a quarter of its axis from all that were tried, it evaluates the point with
# the lowest $m$ among those that have such a value. Then it returns to (10.6).

# %%
trail = replay(BayesianSearch(past_for(example)), [surfaces[example]], n_runs=1)
seen, losses = trail.points[0, 0], trail.losses[0, 0]
everywhere = model.grid.all_points()
beliefs = {
    t: (
        model.posterior(everywhere, seen[:t], losses[:t])[0],  # (10.5)
        model.expected_improvement(everywhere, seen[:t], losses[:t]),  # (10.6)
    )
    for t in (2, 4, 8)
}

# %% tags=["hide-input"]
# What the search believes, and where it wants to look.
truth = np.log(surfaces[example])
fig, axes = plt.subplots(2, 4, figsize=(style.WIDTH, 4.4), sharex=True, sharey=True)
dots = {"s": 20, "color": "white", "edgecolor": style.BLACK, "linewidth": 0.6}
for (top, bottom), (t, (belief, promise)) in zip(axes.T, beliefs.items(), strict=False):
    draw(top, belief, f"$m$ after {t}")
    top.scatter(LOG2_GAMMA[seen[:t, 1]], LOG2_C[seen[:t, 0]], **dots)
    draw(bottom, promise, f"EI after {t}", cmap="Oranges")
    bottom.scatter(LOG2_GAMMA[seen[t, 1]], LOG2_C[seen[t, 0]], marker="X", **dots | {"s": 50})
draw(axes[0, 3], truth, "the truth")
draw(axes[1, 3], truth, "all 30 points")
row, column = best_points[example, 0]
axes[0, 3].plot(LOG2_GAMMA[column], LOG2_C[row], "*", color="white", markersize=10, mew=0)
axes[1, 3].scatter(LOG2_GAMMA[seen[:, 1]], LOG2_C[seen[:, 0]], **dots)
figure(
    fig,
    "10.3",
    "The search on `housing`, which its prior has not seen. Above, the posterior mean and the "
    "points evaluated; below, the expected improvement and the next point.",
    alt="After a few evaluations the posterior mean looks like the true surface, and the expected "
    "improvement is concentrated in a few cells of the valley.",
)
likeness = stats.spearmanr(beliefs[4][0], truth.ravel()).statistic
say(
    f"After four evaluations the posterior mean ranks the 399 points with a correlation of "
    f"{likeness:.2f} to the truth. The search meets its best point at evaluation "
    f"{losses.argmin() + 1}, with a regret of {losses.min() - surfaces[example].min():.4f}."
)

# %% [markdown]
# ### Against Optuna
#
# [Optuna](cite:optuna) is a widely used general tuner, with two model-based samplers: TPE, and a
# Gaussian process (GP). Neither knows anything about SVMs. `benchmarks/tuning.py` replays both on
# our surfaces, with their default settings. When one proposes a point again it is given the nearest
# new one, so it loses no evaluation. Both draw their first ten points at random, so up to ten
# evaluations they *are* random search, and only the larger budgets test their models.
#
# The constants in (10.4) and the preparation of the old surfaces were picked from some 260 variants
# *on the regression problems*. Results there flatter the method, although each problem is left out
# of its own prior. The fair test is on 31 classification problems, with a
# prior made of the other classification surfaces, and on the two wine sets, with the regression
# prior. They guided no constant, although the heart, car and breast-cancer data appear in both
# collections, with other targets or in another form.

# %%
tuning = pd.read_csv(DATA / "benchmarks" / "tuning.csv")
keys = ["collection", "evaluations", "problem"]
regrets = tuning.pivot(index=keys, columns="tuner", values="regret")
test_losses = tuning.pivot(index=keys, columns="tuner", values="test_loss")
COLLECTIONS = ["regression", "classification", "wine"]


def interval(statistic, *columns):
    """A 95% bootstrap interval over problems."""
    if len(columns[0]) < 10:
        return "too few"
    samples = rng.integers(len(columns[0]), size=(5000, len(columns[0])))
    values = statistic(*(column.to_numpy()[samples].mean(axis=1) for column in columns))
    return "{:.2f} to {:.2f}".format(*np.quantile(values, [0.025, 0.975]))


def against(rivals):
    """The learned prior's mean regret, as a share of that of the better of two rivals."""
    rows = {}
    for key in [(collection, budget) for collection in COLLECTIONS for budget in BUDGETS]:
        frame = regrets.loc[key]
        means = frame.mean()
        rival = means[rivals].idxmin()
        rows[key] = {
            "random": means["random"],
            "TPE": means[rivals[0]],
            "GP": means[rivals[1]],
            "learned prior": means["learned prior"],
            "ratio": means["learned prior"] / means[rival],
            "95% interval": interval(np.divide, frame["learned prior"], frame[rival]),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["problems", "evaluations"])


cold = against(["Optuna TPE", "Optuna GP"])
warm = against(["Optuna TPE, same starts", "Optuna GP, same starts"])

# %% tags=["hide-input"]
# The regrets of the benchmark.
fig, axes = plt.subplots(1, 2)
tuners = {
    "random": (style.BLACK, ":o"),
    "Optuna TPE": (style.ORANGE, "-s"),
    "Optuna GP": (style.GREEN, "-^"),
    "Optuna TPE, same starts": (style.ORANGE, "--s"),
    "Optuna GP, same starts": (style.GREEN, "--^"),
    "learned prior": (style.BLUE, "-D"),
}
for ax, collection, unit in zip(axes, COLLECTIONS, ["NMSE", "error rate"], strict=False):
    means = regrets.loc[collection].groupby("evaluations").mean()
    for name, (colour, line) in tuners.items():
        ax.semilogy(means[name], line, color=colour, label=name, linewidth=1.3)
    ax.set(title=collection, xlabel="evaluations", ylabel=f"mean regret ({unit})", xticks=BUDGETS)
    ax.set_yticks(TICKS[:4], TICKS[:4])
    ax.minorticks_off()
    ax.grid(axis="y")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure(
    fig,
    "10.4",
    "Regret on problems left out of the prior. Dashed lines start from the prior's portfolio.",
    alt="In both panels the learned prior has the lowest curve. Optuna follows random search up "
    "to ten evaluations, and then falls below it.",
)
n_runs = tuning.pivot_table(index="evaluations", columns="tuner", values="runs").astype(int)
formats = dict.fromkeys(["random", "TPE", "GP", "learned prior"], "{:.4f}") | {"ratio": "{:.2f}"}
table(
    cold,
    "10.1",
    "Mean regret, and the learned prior's as a share of that of Optuna's better sampler, with a "
    f"bootstrap interval over problems. Optuna has {n_runs['Optuna GP'][10]} runs a problem up to "
    f"10 evaluations; beyond, TPE has {n_runs['Optuna TPE'][30]} and GP {n_runs['Optuna GP'][30]}.",
    formats=formats,
)


def span(ratios):
    return f"{ratios.min():.2f} to {ratios.max():.2f}"


highest_end = max(float(text.split()[-1]) for text in cold["95% interval"]["classification"])
say(
    f"The learned prior has {span(cold['ratio']['regression'])} of Optuna's regret on the "
    f"regression problems, and {span(cold['ratio']['classification'])} on the classification "
    f"problems. There the intervals reach up to {highest_end:.2f}, so the lead is clear but its "
    f"size is uncertain. The two wine sets give {span(cold['ratio']['wine'])}."
)

# %% [markdown]
# Fourteen more tables, from the KEEL collection, are in no prior and guided no constant. The rule
# for leaving a plateau was chosen on the regression problems and on other KEEL tables. Its length
# and its 2% come from an earlier rule that was also tried on these, which may flatter it.

# %% tags=["hide-input"]
unseen = regrets.loc["KEEL, unseen"]
shares_of_tpe = (
    unseen.groupby("evaluations").mean().pipe(lambda m: m["learned prior"] / m["Optuna TPE"])
)
shortfall = unseen.loc[30, "learned prior"] - unseen.loc[30, "Optuna TPE"]
say(
    "On these the learned prior has "
    + ", ".join(f"{share:.2f} (after {budget})" for budget, share in shares_of_tpe.items())
    + f" of TPE's mean regret. After 30 evaluations it is behind on {(shortfall > 0).sum()} of the "
    f"{len(shortfall)} tables, and ahead on {(shortfall < 0).sum()}."
)

# %% [markdown]
# Is the lead only the two start points? We can hand Optuna the same two.

# %% tags=["hide-input"]
table(
    warm.drop(columns="random").loc[COLLECTIONS[:2]],
    "10.2",
    "As Table 10.1, with Optuna started from the prior's portfolio.",
    formats=formats,
)
classifiers = regrets.loc["classification"].groupby("evaluations").mean()
say(
    f"The ratios are now {span(warm['ratio']['regression'])} for regression and "
    f"{span(warm['ratio']['classification'])} for classification. And our own search, with its "
    f"prior taken away, has {span(classifiers['no prior'] / classifiers['Optuna GP'])} of the "
    "regret of Optuna's GP on the classification problems."
)

# %% [markdown]
# So the portfolio explains much of the early lead, and at some budgets a part needs no prior:
# our search then draws five random points to Optuna's ten, and models the logarithm of the loss. The rest
# comes from knowing the shape of the surface, which Optuna has to learn anew each time.
#
# Regret is measured on the very surface that is being searched. What a user wants is a low loss on
# *new* rows, so we now turn to the rows that were put aside.

# %%
shown = ["random", "Optuna TPE", "Optuna GP", "learned prior"]
on_test = test_losses[shown].groupby(["collection", "evaluations"]).mean().loc[COLLECTIONS]
by_problem = 100 * test_losses["learned prior"].sub(test_losses["Optuna GP"])
on_test["prior less GP, in hundredths"] = [
    interval(lambda gap: gap, by_problem[key]) for key in on_test.index
]

whole_grid = {}
for collection in COLLECTIONS:
    train, test = (load_surfaces(collection, part).losses for part in ("train", "test"))
    chosen = [np.unravel_index(surface.argmin(), surface.shape) for surface in train]
    whole_grid[collection] = pd.DataFrame(
        {
            "promised": train.min(axis=(1, 2)),
            "delivered": test[range(len(test)), *zip(*chosen, strict=True)],
        }
    )

# %% tags=["hide-input"]
table(
    on_test.rename_axis(["problems", "evaluations"]),
    "10.3",
    "The mean loss of each tuner's choice on the untouched rows, and a 95% interval for the "
    "difference between the learned prior and Optuna's GP.",
    formats="{:.4f}",
)
say(
    "For comparison, the best of all 399 points has a mean test loss of "
    + ", ".join(f"{frame['delivered'].mean():.4f} ({name})" for name, frame in whole_grid.items())
    + "."
)

# %% [markdown]
# For classification the early lead carries over to new rows, and has faded by 30 evaluations. For
# regression the means are erratic, and the learned prior trails both of Optuna's samplers at 15
# evaluations. At 30 it is the *worst* tuner of all, so we look into that.

# %%
at_thirty_on_test = test_losses.loc["regression", 30][shown]
culprit = (at_thirty_on_test["learned prior"] - at_thirty_on_test["Optuna GP"]).idxmax()
others = at_thirty_on_test.drop(culprit).mean()
say(
    f"Nearly all of it is `{culprit}`, a problem of {problems.n_rows[problems.names == culprit][0]} "
    f"rows, where the prior's choice has a cross-validated regret of "
    f"{regrets['learned prior']['regression', 30, culprit]:.3f} and a test loss of "
    f"{at_thirty_on_test['learned prior'][culprit]:.1f}. Without it the four tuners lie between "
    f"{others.min():.3f} and {others.max():.3f}, the learned prior at {others['learned prior']:.3f}."
)

# %% [markdown]
# On so few rows the surface itself is unreliable, and a better search only fits its noise better:
# even the whole grid does worse on these test rows than thirty random points. A good search buys
# the same model *sooner*. It does not buy a better one than the data can tell apart.
#
# ## A wider grid, a third parameter, other kernels
#
# These need new surfaces, which we compute here, on 300 rows of three problems: the red wines,
# scikit-learn's diabetes patients, and Friedman's synthetic function, which has little noise.

# %%
n_rows = 100 if quick else 300
samples = {
    "red wine": load_wine_quality(subset="red", return_X_y=True),
    "diabetes": load_diabetes(return_X_y=True),
    "Friedman": make_friedman1(n_rows, n_features=5, noise=0.3, random_state=0),
}
for name, (X, y) in samples.items():
    rows = rng.permutation(len(y))[:n_rows]
    samples[name] = scale(X[rows]), scale(y[rows])


def on_each(estimator, **grid):
    return np.array([cv_surface(estimator, X, y, cv=FOLDS, **grid) for X, y in samples.values()])


def lowest(losses):
    return losses.reshape(len(losses), -1).min(axis=1)


EPSILONS = [0.01, 0.03, 0.1, 0.3, 0.6]
cubes = np.stack([on_each(SVR(epsilon=epsilon), **GRID) for epsilon in EPSILONS], axis=-1)
wide_grid = {"C": 2.0 ** np.arange(-9, 20), "gamma": 2.0 ** np.arange(-19, 8)}
mild_grid = {"C": 2.0 ** np.arange(-5, 11), "gamma": 2.0 ** np.arange(-12, -1)}
options = {
    "RBF, Souza's grid": cubes[..., EPSILONS.index(0.1)],
    "RBF, four more steps each way": on_each(SVR(), **wide_grid),
    "RBF, five values of epsilon": cubes,
    "linear": on_each(SVR(kernel="linear"), C=2.0 ** np.arange(-10, 11), gamma=[1]),
    "cubic": on_each(SVR(kernel="poly", degree=3, coef0=1), **mild_grid),
    "sigmoid": on_each(SVR(kernel="sigmoid"), **mild_grid),
}
best = pd.DataFrame({name: lowest(losses) for name, losses in options.items()}, list(samples)).T
on_edge = ((best_points == 0) | (best_points == np.array(surfaces.shape[1:]) - 1)).any(axis=2)

# %% tags=["hide-input"]
table(
    best.assign(points=[losses[0].size for losses in options.values()]),
    "10.4",
    "The lowest cross-validated NMSE in each search space.",
    formats="{:.4f}",
)
gain = 1 - best / best.iloc[0]
say(
    f"The wider grid lowers the best loss by at most {gain.iloc[1].max():.2%}. Tuning epsilon "
    f"lowers it by {gain.iloc[2].min():.1%} to {gain.iloc[2].max():.1%}, most on "
    f"{gain.iloc[2].idxmax()}. Of the 36 stored problems, {on_edge.sum()} have their best point on "
    "the edge of Souza's grid."
)

# %% [markdown]
# The customary grid is wide enough for standardised data. An optimum on its edge is usually just the
# far end of the level valley. Epsilon matters where the noise is small, since a tube wider than the
# noise throws precision away. The cubic kernel is a fair rival to the RBF, while the sigmoid at its
# best does about what the linear kernel does.
#
# Every added parameter multiplies the grid, and that is where a search pays. The strategies work in
# any number of dimensions. An axis of length one tells the prior that it knows nothing of epsilon.

# %%
cube_regrets = {name: regret(heuristics[name][0], cubes) for name in ["random", "PSO", "genetic"]}
cube_regrets["Bayesian, no prior"] = regret(BayesianSearch(), cubes, n_runs=N_RUNS // 10)
cube_regrets["learned prior"] = np.vstack(
    [
        regret(BayesianSearch(learned_prior(problems, spread=X.shape[1])[..., None]), [cube], 1)
        for (X, _), cube in zip(samples.values(), cubes, strict=True)
    ]
)
in_three = pd.DataFrame(
    {name: values.mean(axis=0)[BUDGETS - 1] for name, values in cube_regrets.items()},
    index=pd.Index(BUDGETS, name="evaluations"),
)
table(
    in_three,
    "10.5",
    f"Mean regret on the three problems, among the {cubes[0].size:,} points of "
    r"$(C, \gamma, \varepsilon)$.",
    formats="{:.4f}",
)
say(
    f"Thirty evaluations are {30 / cubes[0].size:.1%} of this grid. After them the lowest regret "
    f"is {in_three.loc[30].min():.4f} ({in_three.loc[30].idxmin()}), against "
    f"{in_three['random'][30]:.4f} for random search."
)

# %% [markdown]
# ## Tuning live
#
# `HeuristicSearchCV` connects the same strategies to real cross-validation, and is used like
# scikit-learn's `GridSearchCV`. Given no search space, it finds the SVM, measures the scale of the
# data that reaches it, and places Souza's grid and the prior there. The diabetes data below is in
# its original units.

# %%
X, y = load_diabetes(return_X_y=True, scaled=False)
pipeline = make_pipeline(StandardScaler(), SVR())
search = HeuristicSearchCV(pipeline, cv=FOLDS).fit(X, y)
untuned = cross_val_score(pipeline, X, y, cv=FOLDS).mean()
say(
    f"With its default parameters the pipeline has $R^2$ = {untuned:.3f}: $C = 1$ is far too small "
    f"for a target with a standard deviation of {y.std():.0f}. The search chooses "
    f"`{search.best_params_}` and reaches {search.best_score_:.3f}."
)

# %% [markdown]
# Each fold has a scaler of its own, so no held-out row leaks into it. All settings share that scaler,
# and each fit starts from the nearest earlier one. Here are the strategies, and the whole grid.

# %%
space = {name: values[:: 4 if quick else 1] for name, values in search.search_space_.items()}
names = ["random", "wide_hill_climbing", "pso", "genetic", "tabu", "annealing", "bayesian", "auto"]
searches = {
    name: HeuristicSearchCV(pipeline, space, strategy=name, cv=FOLDS, random_state=0)
    for name in names
}
searches["whole grid"] = HeuristicSearchCV(pipeline, space, strategy="random", n_iter=399, cv=FOLDS)
live = {}
for name, tuner in searches.items():
    started = perf_counter()
    scores = tuner.fit(X, y).cv_results_["mean_test_score"]
    live[name] = {
        "settings": len(scores),
        "best R² of the first 5": scores[:5].max() if name in names else np.nan,
        "best R²": scores.max(),
        "seconds": perf_counter() - started,
    }
live = pd.DataFrame.from_dict(live, orient="index")

# %% tags=["hide-input"]
table(
    live.rename_axis("strategy"),
    "10.6",
    "One live run of each strategy, with wall times on the machine that built this book.",
    formats=dict.fromkeys(live.columns[1:3], "{:.4f}") | {"seconds": "{:.2f}"},
)
say(
    f"The default strategy, `auto`, reaches {live['best R²']['auto']:.4f} against the whole grid's "
    f"{live['best R²']['whole grid']:.4f}, with {live['settings']['auto']} settings in place of "
    f"{live['settings']['whole grid']}. This valley is broad: after five settings the strategies lie "
    f"between {live.iloc[:, 1].min():.3f} and {live.iloc[:, 1].max():.3f}."
)

# %% [markdown]
# A search is the tool when fits are slow, when the pipeline has steps that learn, or when there
# are many parameters. A space may mix
# logarithmic, integer and categorical dimensions, from any step of the pipeline. Start points are
# evaluated first, so the best score is never below that of a setting that you trust.

# %%
X, y = load_breast_cancer(return_X_y=True)
mixed_space = {
    "standardscaler": [StandardScaler(), MinMaxScaler()],
    "svc__kernel": ["rbf", "poly"],
    "svc__degree": range(2, 5),
    "svc__C": stats.loguniform(0.01, 1000),
}
classifier = make_pipeline(StandardScaler(), SVC(coef0=1))
usual = {name: classifier.get_params()[name] for name in mixed_space}
mixed = HeuristicSearchCV(
    classifier, mixed_space, start_points=[usual], scoring="roc_auc", cv=FOLDS, random_state=0
).fit(X, y)
say(
    f"The usual setting has an area under the ROC curve of "
    f"{mixed.cv_results_['mean_test_score'][0]:.4f}, and the best of thirty "
    f"{mixed.best_score_:.4f}. Is so small a gain real? That is the last question of this chapter."
)

# %% [markdown]
# A long search shows a progress bar on a terminal, and anywhere with `verbose=True`. It ends early at
# `max_time`, and if you interrupt it, `cv_results_` and `best_params_` hold what had finished. With
# `memory="a folder"` and the same `random_state`, a second call picks up where the first one died.
#
# ## Racing
#
# So far we have counted evaluations, as if all cost the same and each needed five folds. But a bad
# setting is plainly bad after one. *Racing* ([Maron and Moore, 1993](cite:maron1993)) stops scoring a
# setting once it has clearly fallen behind the *leader*, the best so far.
#
# Both are scored on the same $n$ held-out rows, so compare them row by row. With $d_i$ the setting's
# loss on row $i$ less the leader's,
#
# $$
# t = \frac{\bar d}{\operatorname{sd}(d) / \sqrt{n}} \tag{10.7}
# $$
#
# is the number of standard errors by which it trails. A row that is hard for both cancels in $d_i$,
# so a single fold can already tell two settings apart. Suppose that of 200 rows the setting gets 9
# wrong that the leader gets right, and 3 the other way round. Then $\bar d = 6/200$, the standard
# error is about $\sqrt{12}/200$, and $t \approx 1.7$.
#
# A scientific test would ask for $t > 2$. `Race` drops a setting at $t > 1/2$ after the first fold,
# and asks more with each fold, until $t < -1/2$ takes the lead after the last. It can afford to be
# rash: a setting that is dropped by bad luck was hardly better than the leader. Here are 25 settings
# for the red wines, in random order, with and without the race.

# %%
X, y = load_wine_quality(subset="red", return_X_y=True)
rows = np.unique(X, axis=0, return_index=True)[1][:: 4 if quick else 1]  # no copies
X, y = scale(X[rows]), scale(y[rows])
settings = [{"C": 4.0**c, "gamma": 4.0**g} for c in range(-1, 4) for g in range(-4, 1)]
settings = rng.permutation(settings)


def fold_losses(setting):
    """A generator, so a fold that the race does not ask for is never fitted."""
    for train, test in FOLDS.split(X):
        yield (SVR(**setting).fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2


races, progress = {}, {}
for name, drop_at in {"every fold": np.inf, "racing": None}.items():
    race, started, progress[name] = Race(n_folds=5), perf_counter(), []
    for setting in settings:
        loss = race.run(setting, fold_losses(setting), drop_at)
        progress[name].append((perf_counter() - started, 1 - race.loss(race.leader), 1 - loss))
    races[name] = race

# %% [markdown]
# `AutoSVC` and `AutoSVR`, the subject of [chapter 12](12-your-own-data.py), add two more savings.
# On a large table they race on samples of 1,000 rows, and only the finalists on all. And they choose
# settings by climbing from the defaults, as Souza's directed hill climber does. By the count of evaluations that
# is the weaker search, but a fit at a huge $C$ can cost many ordinary ones, and a climb goes
# there only by steps that each paid. `benchmarks/auto.py` compares them with other tuners, and the
# figure shows the tables on which all of them ran. Read the row of the untuned fit first: it says how much
# there was to gain.

# %% tags=["hide-input"]
# Score against time: of the race above, and of the stored benchmark.
timings = pd.read_csv(DATA / "benchmarks" / "auto.csv").set_index(["problem", "tuner"])
seconds, scores = (timings[name].unstack().dropna() for name in ("seconds", "score"))
TUNERS = {
    "auto": ("AutoSVC, AutoSVR", style.BLUE, "D"),
    "search": ("HeuristicSearchCV", style.PURPLE, "o"),
    "Optuna": ("Optuna with pruning", style.ORANGE, "s"),
    "halving": ("HalvingGridSearchCV", style.GREEN, "^"),
    "untuned": ("one untuned fit", style.GREY, "v"),
}
fig, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.6))
for (name, points), colour in zip(progress.items(), [style.BLACK, style.SKY], strict=True):
    moments, leading, own = np.transpose(points)
    left.step(moments, leading, where="post", color=colour, label=name)
    left.plot(moments, own, ".", color=colour)
left.set(title="25 settings on the red wines", xlabel="seconds", ylabel="cross-validated $R^2$")
left.margins(y=0.25)
left.legend(loc="upper center", ncols=2)
for name, (label, colour, marker) in TUNERS.items():
    place = stats.gmean(seconds[name]), scores[name].mean()
    right.semilogx(*place, marker, color=colour, markersize=8, label=label)
right.set(title=f"{len(scores)} public tables", xlabel="seconds", ylabel="mean test score")
right.xaxis.set_major_formatter("{x:g}")
right.margins(0.12)
right.legend(loc="lower left", fontsize=8, frameon=True)
figure(
    fig,
    "10.5",
    "Score against time. Left: each dot is a setting, and the line is the leader. Right: accuracy "
    "or $R^2$ on held-out rows, against the geometric mean of the time on all cores.",
    alt="Left: the same settings twice, of which the raced ones end sooner. Right: one point for "
    "each tuner, with the untuned fit quickest.",
)
n_fits = {name: sum(len(entry.losses) for entry in race.entries) for name, race in races.items()}
say(
    f"The race makes {n_fits['racing']} fits in place of {n_fits['every fold']}, and ends with "
    f"$R^2$ = {progress['racing'][-1][1]:.3f} against {progress['every fold'][-1][1]:.3f}."
)
public = timings[~timings.index.get_level_values("problem").str.startswith("raw")]
labels = {name: label for name, (label, _, _) in TUNERS.items()}
labels["search 0.1.0"] = "HeuristicSearchCV of release 0.1.0"
by_tuner = {}
for name, theirs in public.groupby(level="tuner", sort=False):
    if name == "auto":
        continue
    theirs = theirs.droplevel("tuner")
    own = public.xs("auto", level="tuner").loc[theirs.index]
    slowness, gaps = theirs["seconds"] / own["seconds"], own["score"] - theirs["score"]
    by_tuner[labels[name]] = {
        "tables": str(len(theirs)),
        "its time over ours": f"{stats.gmean(slowness):.2g}",
        "at least": f"{slowness.min():.2g} ({slowness.idxmin()})",
        "our score less its": f"{paired(own['score'], theirs['score']):+.3f}",
        "at worst": f"{gaps.min():+.3f} ({gaps.idxmin()})".replace("-0", "−0"),
    }
table(
    pd.DataFrame(by_tuner).T,
    "10.7",
    f"`AutoSVC` and `AutoSVR` beside other tuners, on tables of {public['rows'].min():,} to "
    f"{public['rows'].max():,} training rows: the geometric mean of the ratio of "
    "times, and the mean difference in test score with its 95% interval. Optuna and the halving "
    "search tune scikit-learn-intelex's SVM, with $C$ up to $2^{10}$, and Optuna starts no trial "
    "after ten seconds. Each row has the tables that its tuner was run on.",
)
raw = timings.drop(public.index)["seconds"].unstack()
fits = " and ".join(f"{row['auto'] / row['untuned']:.1f} on {name}" for name, row in raw.iterrows())
say(f"Counted in untuned fits of the same pipeline, a tuned model costs {fits}.")
if "search 0.1.0" in seconds:
    faster = public["seconds"].unstack().pipe(lambda s: s["search 0.1.0"] / s["search"]).dropna()
    say(
        f"`HeuristicSearchCV` itself is {stats.gmean(faster):.1f} times as fast as in release "
        f"0.1.0, and at least {faster.min():.1f} times ({faster.idxmin()})."
    )

# %% [markdown]
# ## The best score is too good
#
# Each cross-validated loss $L(\theta)$ is the true loss $L_\text{true}(\theta)$ plus noise. Choosing the
# lowest chooses, in part, the luckiest noise. Even if every estimate is unbiased, their minimum is
# not, because the minimum is concave:
#
# $$
# \mathbb{E} \min_\theta L(\theta) \le \min_\theta \mathbb{E}\, L(\theta)
# = \min_\theta L_\text{true}(\theta). \tag{10.8}
# $$
#
# The cure is *nested* cross-validation (Cawley and Talbot, 2010, as cited in
# [scikit-learn's example](cite:sklearn-nested)): treat the search as a part of training, and
# cross-validate the whole of it. The cleanest demonstration has labels that are coin flips, where
# no machine can expect to be right on more than half of the new rows.

# %%
promised, delivered = [], []
for _ in range(4 if quick else 16):
    X, y = rng.normal(size=(60, 5)), rng.integers(2, size=60)
    outer = {"best of 399": [], "outer fold": []}
    for train, test in FOLDS.split(X):
        inner = cv_surface(SVC(), X[train], y[train], cv=FOLDS, **GRID)
        row, column = np.unravel_index(inner.argmin(), inner.shape)
        machine = SVC(C=GRID["C"][row], gamma=GRID["gamma"][column]).fit(X[train], y[train])
        outer["best of 399"].append(1 - inner.min())
        outer["outer fold"].append(machine.score(X[test], y[test]))
    promised.append(np.mean(outer["best of 399"]))
    delivered.append(np.mean(outer["outer fold"]))

# %% tags=["hide-input"]
# Promise against delivery, on noise and on the real problems.
fig, (left, right) = plt.subplots(1, 2)
bins = np.linspace(0.25, 0.8, 23)
left.hist(delivered, bins, color=style.BLUE, alpha=0.8, label="nested")
left.hist(promised, bins, color=style.ORANGE, alpha=0.8, label="best inner score")
left.axvline(0.5, color=style.BLACK, linewidth=0.8)
left.set(title="labels that are coin flips", xlabel="accuracy", ylabel="data sets")
left.margins(y=0.25)
left.legend(loc="upper left", frameon=True, edgecolor="none", framealpha=1)
real = whole_grid["classification"]
right.axline((0, 0), slope=1, color=style.BLACK, linewidth=0.8)
right.scatter(real["promised"], real["delivered"], color=style.BLUE, s=18)
right.set(title="classification problems", xlabel="best CV error", ylabel="test error")
figure(
    fig,
    "10.6",
    "The best cross-validation score against the score on rows that the search never saw.",
    alt="Left: the best inner scores lie well above one half, and the nested scores around it. "
    "Right: most problems lie a little above the diagonal.",
)
say(
    f"On pure noise the grid's best point claims {np.mean(promised):.1%} on average, and nested "
    f"cross-validation says {np.mean(delivered):.1%}. On the {len(real)} real problems the best "
    f"cross-validated error averages {real['promised'].mean():.1%} and the test error "
    f"{real['delivered'].mean():.1%}; the test is worse on "
    f"{(real['delivered'] > real['promised']).sum()} of them."
)

# %% [markdown]
# The bias grows with the number of settings tried and shrinks with the number of rows. Since a
# search is an estimator, nesting takes one line. Here it answers the question about the mixed space.

# %%
X, y = load_breast_cancer(return_X_y=True)
outer_folds = KFold(2 if quick else 5, shuffle=True, random_state=1)
nested = cross_validate(mixed, X, y, scoring="roc_auc", cv=outer_folds)["test_score"]
plain = cross_val_score(classifier, X, y, scoring="roc_auc", cv=outer_folds)
say(
    f"On the same outer folds the tuned pipeline scores {nested.mean():.4f} and the usual one "
    f"{plain.mean():.4f}. Fold by fold the difference runs from {(nested - plain).min():+.4f} to "
    f"{(nested - plain).max():+.4f}, so these folds cannot show that the gain is real."
)

# %% [markdown]
# ## What to take away
#
# - On a budget of thirty, the classical heuristics differ little from one another.
# - SVM surfaces are so alike that a Gaussian fitted to old ones predicts a new one from a handful
#   of points. It saves the most regret when evaluations are fewest.
# - Racing drops a bad setting after one fold, by comparing it with the leader row by row.
# - The last thousandths of cross-validated loss are mostly noise. They seldom reach new data, and
#   on a few dozen rows chasing them can do harm.
# - Never report `best_score_` as the quality of a model. Use untouched rows, or nest.
#
# ## In the theses
#
# Section 2.4 of [Souza (2011)](cite:souza2011) describes the three heuristics, and section 5.1
# lists the five proposals. The learned prior, racing, the comparison with Optuna and the question of
# bias are not in the dissertation.
#
# ## Further reading
#
# [Wang et al. (2021)](cite:wang2021hyperbo) learn a Gaussian process from earlier tuning tasks in
# general. [Maron and Moore (1993)](cite:maron1993) introduced races, with Hoeffding's bound in place
# of (10.7). [scikit-learn's example](cite:sklearn-nested) measures the bias of the best score.
#
# ## Exercises
#
# ### Exercise 10.1
#
# Derive the right-hand side of (10.6), and check it by simulation.

# %% [markdown] tags=["solution"]
# Write $z = m + s v$ with $v$ standard normal. The improvement is $s (u - v)$ where $v < u$, so
# $\operatorname{EI} = s \int_{-\infty}^{u} (u - v) \varphi(v)\, dv$. Since
# $\varphi'(v) = -v \varphi(v)$, the integral is $u \Phi(u) + \varphi(u)$.

# %% tags=["solution"]
m, s, z_best = 0.3, 0.5, 0.1
u = (z_best - m) / s
formula = s * (u * stats.norm.cdf(u) + stats.norm.pdf(u))
simulated = np.maximum(z_best - rng.normal(m, s, 10**6), 0).mean()
say(
    f"The formula gives {formula:.4f} and a million draws {simulated:.4f}. A point that is "
    "expected to be *worse* than the best so far can still be worth a try."
)

# %% [markdown]
# ### Exercise 10.2
#
# Write a strategy of your own: draw five random points, then keep trying random points within two
# steps of the best so far. How does it compare with Figure 10.1?

# %% [markdown] tags=["solution"]
# A strategy is any object with a `propose` generator. This one jumps anywhere when it has used up
# its neighbourhood, or it could never spend its budget.


# %% tags=["solution"]
class NearTheBest:
    def propose(self, search):
        yield search.first_points(5)
        while True:
            centre = search.best_points[:, np.newaxis]
            offsets = search.rng.integers(-2, 3, centre.shape)
            near = search.grid.move(centre, offsets, search.rng)
            yield np.where(search.stalled[..., np.newaxis], search.random_points(1), near)


own = regret(NearTheBest(), surfaces).mean(axis=0)
say(
    f"Its regret after 30 evaluations is {own[-1]:.4f}. The six strategies, from a random start, "
    f"have {at_thirty['random start'].min():.4f} to {at_thirty['random start'].max():.4f}. On this "
    "budget so simple a rule does as well as the named methods."
)

# %% [markdown]
# ### Exercise 10.3
#
# How many old problems does the prior need? Give it 1, 3, 10 and 30, and measure the regret after
# ten evaluations.

# %% tags=["solution"]
by_experience = {}
for n_problems in (1, 3, 10, 30):
    values = []
    for i in list(range(len(surfaces))) * (1 if quick else 2):
        copies = past_for(i).reshape(5, -1, *surfaces.shape[1:])
        past = np.concatenate(rng.permutation(copies, axis=1)[:, :n_problems])
        values.append(regret(BayesianSearch(past), [surfaces[i]], n_runs=1, budget=10)[0, -1])
    by_experience[n_problems] = np.mean(values)
say(
    "The regret is "
    + ", ".join(f"{value:.4f} with {count}" for count, value in by_experience.items())
    + f", against {at_ten['random start', 'random']:.4f} for random search. The first few problems "
    "bring most of the gain."
)

# %% [markdown]
# ### Exercise 10.4
#
# Predict what `HeuristicSearchCV(SVR())` chooses if the features are multiplied by $2^{10}$ and the
# target by $2^5$. What must happen to epsilon for the answer to be exact?

# %% [markdown] tags=["solution"]
# Squared distances grow by $2^{20}$, so $\gamma$ must fall by as much. The duals are in the units
# of $y$, so $C$ grows by $2^5$, and so must epsilon and the solver's tolerance.

# %% tags=["solution"]
X, y = samples["Friedman"]
small = HeuristicSearchCV(SVR(), n_iter=10).fit(X, y)
large = HeuristicSearchCV(SVR(epsilon=0.1 * 2**5, tol=1e-3 * 2**5), n_iter=10)
large.fit(X * 2**10, y * 2**5)
shifts = {name: np.log2(large.best_params_[name] / small.best_params_[name]) for name in GRID}
say(
    f"$\\log_2 C$ moves by {shifts['C']:+.0f} and $\\log_2 \\gamma$ by {shifts['gamma']:+.0f}. The "
    f"scores are {small.best_score_:.4f} and {large.best_score_:.4f}."
)

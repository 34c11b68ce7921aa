"""How close each tuner gets to the best point of Souza's grid, on problems new to it.

Every tuner is replayed on the stored cross-validation surface of a problem's training rows.
*Regret* is the best loss it has seen less the lowest on the grid; *test loss* is that choice's loss
on rows that neither it nor the surface has seen. The prior never includes the problem's family.

Optuna runs with its default settings on the two integer exponents. It often proposes a point again;
rather than lose that evaluation, it gets the nearest new point. Its figures take ten minutes, and
torch for its GP sampler, so those in the stored file are kept. Delete the rows of a problem whose
surface or portfolio has changed, or the file, to make them anew.

The surfaces of KEEL's tables are computed here, as the stored ones were, on 800 rows of each.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import optuna
import pandas as pd
from tqdm import tqdm

from benchmarks.workloads import keel_table
from thesis_svm.resources import DATA
from thesis_svm.search import (
    BayesianSearch,
    RandomSearch,
    Runs,
    Search,
    learned_prior,
    load_surfaces,
    replay,
)
from thesis_svm.search.ask_tell import Proposals
from thesis_svm.search.study import compute_surface, encode

STORED = DATA / "benchmarks" / "tuning.csv"
# The first guided the rule for leaving a plateau. The second guided nothing.
KEEL = {
    "KEEL, guiding": "banana phoneme satimage twonorm titanic regression/laser regression/wizmir",
    "KEEL, unseen": """contraceptive spambase optdigits texture ring classification/page-blocks
        penbased marketing magic tic-tac-toe regression/mortgage regression/treasury
        regression/compactiv regression/puma32h""",
}
BUDGETS = (5, 10, 15, 30)
PRIORS = {"regression": "regression", "classification": "classification", "wine": "regression"}
# Both samplers draw their first ten trials at random, so short runs are cheap and can be many.
SHORT_BUDGET = 10
SHORT_RUNS = 20
SAMPLERS = {"TPE": (optuna.samplers.TPESampler, 10), "GP": (optuna.samplers.GPSampler, 4)}
COMPLETE = optuna.trial.TrialState.COMPLETE


@dataclass(frozen=True)
class Optuna:
    """An Optuna sampler as a strategy, for a single run."""

    sampler: type[optuna.samplers.BaseSampler]

    def propose(self, search: Search) -> Proposals:
        space = {
            name: optuna.distributions.IntDistribution(0, int(levels) - 1)
            for name, levels in zip(("C", "gamma"), search.grid.shape, strict=True)
        }
        study = optuna.create_study(sampler=self.sampler(seed=int(search.rng.integers(2**31))))
        all_points = search.grid.all_points()
        for count in itertools.count(search.counts.item()):
            for slot in range(len(study.get_trials(False, [COMPLETE])), count):
                setting = dict(zip(space, search.points[0, slot].tolist(), strict=True))
                loss = search.losses[0, slot]
                study.add_trial(
                    optuna.create_trial(params=setting, distributions=space, value=loss)
                )
            trial = study.ask(space)
            # The trial only lends its point: what is in fact evaluated is added above.
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            wish = np.array([[trial.params[name] for name in space]])
            is_new = search.grid.distances(all_points, search.points[0, :count]).all(axis=1)
            unseen = search.rng.permutation(all_points[is_new])
            yield unseen[None, search.grid.distances(wish, unseen).argmin(axis=1)]


def replay_optuna(
    sampler: type, surface: np.ndarray, n_runs: int, rng: np.random.Generator, **options: object
) -> Runs:
    runs = [
        replay(Optuna(sampler), [surface], n_runs=1, random_state=rng, **options)
        for _ in range(n_runs)
    ]
    return Runs(*(np.concatenate(arrays, axis=1) for arrays in zip(*runs, strict=True)))


def keel_surfaces(name: str) -> tuple[np.ndarray, np.ndarray, float]:
    """A table's training and test surfaces, and the spread of its training rows."""
    X, y = keel_table(name, is_regression := name.startswith("regression"))[:2]
    frame = pd.DataFrame(X).assign(target=y if is_regression else y.astype(str))
    frame = frame.rename(columns=str).sample(800, random_state=0)
    spread = encode(frame[:600])[0].var(axis=0).sum()
    return compute_surface(frame, "train"), compute_surface(frame, "test"), spread


def problems() -> Iterator[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]:
    """Each problem's collection, name, training and test surfaces, and prior."""
    for collection, prior in PRIORS.items():
        train, test = load_surfaces(collection, "train"), load_surfaces(collection, "test")
        others = load_surfaces(prior, "train")
        for i, name in enumerate(train.names):
            past = learned_prior(others, spread=train.spread[i], leave_out=train.families[i])
            yield collection, name, train.losses[i], test.losses[i], past
    for collection, names in KEEL.items():
        for name in names.split():
            *surfaces, spread = keel_surfaces(name)
            others = load_surfaces("regression" if "regression" in name else "classification")
            yield collection, name.split("/")[-1], *surfaces, learned_prior(others, spread=spread)


def tuners(surface: np.ndarray, past: np.ndarray, has_gp: bool) -> Iterator[tuple[str, Callable]]:
    """Each tuner's runs on one problem. Where a tuner comes twice, the later one's figures hold."""
    ours, rng = BayesianSearch(past=past), np.random.default_rng(list(surface.tobytes()))
    our_run = replay(ours, [surface], n_runs=1)  # it draws no random numbers
    yield "learned prior", lambda: our_run
    yield "no prior", partial(replay, BayesianSearch(), [surface], n_runs=10, random_state=rng)
    yield "random", partial(replay, RandomSearch(), [surface], n_runs=1000, random_state=rng)
    portfolio = our_run.points[0, 0, : ours.n_portfolio]
    for name, (sampler, n_runs) in list(SAMPLERS.items())[: 1 + has_gp]:
        for suffix, starts in (("", None), (", same starts", portfolio)):
            for count, budget in ((n_runs, max(BUDGETS)), (SHORT_RUNS, SHORT_BUDGET)):
                runs = partial(replay_optuna, sampler, surface, count, rng)
                yield f"Optuna {name}{suffix}", partial(runs, budget=budget, starts=starts)


def measure(runs: Runs, budget: int, surface: np.ndarray, test_surface: np.ndarray) -> dict:
    losses = runs.losses[0, :, :budget]
    chosen = runs.points[0, np.arange(len(losses)), losses.argmin(axis=1)]
    return {
        "runs": len(losses),
        "regret": (losses.min(axis=1) - surface.min()).mean(),
        "test_loss": test_surface[*chosen.T].mean(),
    }


def run() -> pd.DataFrame:
    """One row for each problem, tuner and budget, with means over the runs."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows, keys = {}, ["collection", "problem", "tuner", "evaluations"]
    kept = pd.read_csv(STORED, index_col=keys).to_dict("index") if STORED.exists() else {}
    for collection, problem, surface, test_surface, past in tqdm(problems(), disable=None):
        for tuner, replayed in tuners(surface, past, has_gp=collection in PRIORS):
            places = {budget: (collection, problem, tuner, budget) for budget in BUDGETS}
            if tuner.startswith("Optuna") and places[max(BUDGETS)] in kept:
                rows |= {place: kept[place] for place in places.values()}
                continue
            runs = replayed()
            for budget in [b for b in BUDGETS if b <= runs.losses.shape[-1]]:
                rows[places[budget]] = measure(runs, budget, surface, test_surface)
    return pd.DataFrame.from_dict(rows, orient="index").round(7).reset_index(names=keys)

"""`thesis-svm train`: tune, score on rows that the model has not seen, and save."""

import shlex
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from thesis_svm.auto import AutoSVC, AutoSVR, hold_out
from thesis_svm.commands.new_rows import new_rows
from thesis_svm.commands.scores import Score
from thesis_svm.datasets import Examples, read_examples, save_model
from thesis_svm.datasets.saved import Source, check_free

_READING = ["target", "task", "decimal", "dates", "encoding", "sheet", "header", "unlabelled"]
_LISTS = ["ignore", "numbers", "categories", "texts"]
_SHOWN = 30  # columns, besides those that are left out


def train(options: Namespace) -> None:
    """Without a test file the score is of a fit to three quarters, whose setting then fits all."""
    check_free(options.model, options.overwrite)
    given = {name: getattr(options, name) for name in _READING}
    given |= {name: ",".join(getattr(options, name)) for name in _LISTS}
    examples = read_examples(options.data, **given)
    source, y = Source.of(examples), examples.y
    X = examples.rows if examples.formats else examples.X
    model = _model(examples, options)
    print(f"Read {len(y):,} rows of {options.data}.", *examples.notes)
    print(f"Target: {examples.target!r}, for {examples.task}, since {examples.reason}.", flush=True)

    if options.test:
        for rows, targets in new_rows(options.test, source, options):  # fail before the search
            examples.parser.transform(rows)
            if targets is None:
                raise ValueError(f"{options.test} has no column {examples.target!r} to score on.")
        tuned = final = model.fit(X, y)
        taught, tests = y, new_rows(options.test, source, options)
    else:
        learn, test = hold_out(examples, options.seed)
        tuned, taught = model.fit(_take(X, learn), y[learn]), y[learn]
        final = clone(model).set_params(**tuned.best_params_).fit(X, y)
        spelled = examples.rows[examples.target] if examples.formats else pd.Series(y)
        tests = iter([(_take(examples.rows, test), spelled.iloc[test])])
    save_model(final, examples, options.model, overwrite=options.overwrite)

    features = f"  {X.shape[1]:,} features, all read as numbers"
    print(f"\n{_columns(final.columns_) if examples.formats else features}\n")
    setting = (
        f"{k} {v:.4g}" if k != "kernel" else f"{v} kernel" for k, v in tuned.best_params_.items()
    )
    print(f"Chose: {', '.join(setting)}.", *[tuned.reason_] * (len(tuned.trials_) > 1))
    _print_scores(tuned, examples, taught, tests, options.test)
    print(f"Saved {options.model}, fitted to all {len(y):,} rows. To use it:")
    print(f"  thesis-svm predict {shlex.quote(str(options.model))} DATA")


def _model(examples: Examples, options: Namespace) -> Any:
    if options.kernel == "linear" and options.gamma is not None:
        raise ValueError("The linear kernel has no `gamma`.")
    shared = ["kernel", "C", "gamma", "max_time", "scoring", "language"]
    parameters = {name: getattr(options, name) for name in shared}
    parameters |= {"formats": examples.formats, "random_state": options.seed}
    if examples.task == "regression":
        if options.balanced:
            raise ValueError("`balanced` is for classes. Set `task` if the target holds them.")
        return AutoSVR(**parameters)
    if (n_classes := len(set(examples.y))) > len(examples.y) / 2:
        raise ValueError(
            f"The target, {examples.target!r}, has {n_classes:,} classes in {len(examples.y):,} "
            "rows, too few to learn each. Name another `target`, or give more rows."
        )
    return AutoSVC(**parameters, class_weight="balanced" if options.balanced else None)


def _take(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _columns(columns: pd.DataFrame) -> str:
    is_shown = (np.arange(len(columns)) < _SHOWN) | (columns["read as"] == "ignored")
    rows = [("column", "read as", ""), *columns[is_shown].itertuples()]
    width = max(len(str(name)[:40]) for name, _, _ in rows)
    lines = [f"  {name!s:{width}.40}  {kind:8}  {remark}".rstrip() for name, kind, remark in rows]
    rest = columns["read as"][~is_shown].value_counts()
    return "\n".join(lines + [f"  and {n:,} more read as {kind}" for kind, n in rest.items()])


def _print_scores(
    model: Any, examples: Examples, taught: np.ndarray, tests: Iterable, file: Any
) -> None:
    classifies = examples.task == "classification"
    guess = pd.Series(taught).mode()[0] if classifies else taught.mean()
    ours, baseline = (Score(Source.of(examples), classifies) for _ in range(2))
    for rows, targets in tests:
        if len(targets):
            X = rows if examples.formats else examples.parser.transform(rows)
            ours.add(targets, model.predict(X))
            baseline.add(targets, np.full(len(targets), guess))
    if not ours.n_rows:
        print("There is no score, for want of held-out rows with a target.")
        return
    print(f"On {ours.n_rows:,} {f'rows of {file}' if file else 'held-out rows'}:")
    print(f"  model     {ours}")
    print(f"  baseline  {baseline} (always the {'commonest class' if classifies else 'mean'})")

"""A tuned model as a pipeline of scikit-learn's own classes."""

import io
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler

from thesis_svm.auto.calibration import rivals
from thesis_svm.solvers.pairs import class_pairs


def export_encoder(model: Any) -> tuple[Any, Any]:
    """scikit-learn's encoder, and its machine with the features in that encoder's order."""
    reader, encoder, machine = model.reader_, model.encoder_, model.machine_.to_sklearn()
    spellings = {name: reader.spellings[name] for name in reader.names("category")}
    if hasattr(model, "source_") and model.source_.is_from_file:
        spellings = {name: _as_pandas_reads(each) for name, each in spellings.items()}
    if reasons := _obstacles(reader, spellings):
        raise ValueError(
            f"scikit-learn alone cannot read the columns as this model does: {'; '.join(reasons)}. "
            "Convert them to plain numbers or categories, and fit again."
        )
    if reader.is_sparse:
        scaler = MaxAbsScaler().fit(np.ones((1, len(encoder.scales))))
        scaler.scale_ = encoder.scales.copy()
        return scaler, machine
    names = reader.names("number") if reader.parser else list(range(len(encoder.means)))
    example = pd.DataFrame([encoder.means], columns=names)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    if reader.knots:
        pulls = {k: partial(np.interp, xp=xp, fp=fp) for k, (xp, fp) in reader.knots.items()}
        each = [(str(k), FunctionTransformer(pulls.get(k)), [k]) for k in range(len(names))]
        numbers.steps.insert(0, ("pull_in", ColumnTransformer(each)))
    gapped = [names[k] for k in encoder.gapped]
    parts = [("numbers", numbers, names), ("gaps", MissingIndicator(features="all"), gapped)]
    order = list(range(len(names) + len(gapped)))
    for name, codes in zip(reader.names("category"), encoder.levels, strict=True):
        values = spellings[name].loc[codes].reset_index(drop=True).sort_values()
        order += (len(order) + values.index).tolist()
        one_hot = OneHotEncoder(categories=[values.to_numpy()], handle_unknown="ignore")
        parts.append((f"category{len(parts) - 1}", one_hot, [name]))
        example[name] = values.to_numpy()[:1]
    if reader.parser and not hasattr(model, "feature_names_in_"):  # columns go by their positions
        example = example.reindex(columns=reader.header).set_axis(range(len(reader.header)), axis=1)
        parts = [(*part[:2], list(map(reader.header.index, part[2]))) for part in parts]
    parts = [part for part in parts if part[2]]
    columns = ColumnTransformer(parts, sparse_threshold=0).fit(example)
    if names:
        imputer, scaler = columns.named_transformers_["numbers"][-2:]
        imputer.statistics_ = scaler.mean_ = encoder.means.copy()
        scaler.scale_ = encoder.scales.copy()
    if hasattr(machine, "support_vectors_"):
        rows = machine.support_vectors_[:, order]
        machine.support_vectors_ = rows.sorted_indices() if machine._sparse else rows.copy()
    else:
        machine.coef_ = machine.coef_[..., order]
    return columns, machine


def _as_pandas_reads(cells: pd.Series) -> pd.Series:
    """A file's cells are all text, but pandas will bring the pipeline NaN, numbers and booleans."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    read = pd.read_csv(io.StringIO(cells.to_csv(header=False)), header=None)
    return read.drop_duplicates().set_index(0)[1]


def _obstacles(reader: Any, spellings: dict[str, pd.Series]) -> list[str]:
    found = [f"{name!r} holds {reader.formats[name].kind}" for name in reader.names("date", "text")]
    for name in reader.names("number"):
        if reader.formats[name].unit or reader.formats[name].decimal != ".":
            found.append(f"{name!r} has a unit or a decimal comma")
    for name, values in spellings.items():
        if len(alike := values.loc[values.index.duplicated(keep=False)]):
            found.append(f"{name!r} spells one category as {alike.loc[alike.index[0]].tolist()}")
        if len(merged := values.loc[values.duplicated()]):
            found.append(f"pandas reads two categories of {name!r} as {merged.iloc[0]}")
    found += ["a sparse column has far values"] * bool(reader.knots and reader.is_sparse)
    return found + [f"{values[0]:g} stands for a gap" for values in reader.fills.values()]


def export_regressor(model: Any) -> Pipeline:
    """The target's unit goes into the machine's coefficients."""
    encoder, machine = export_encoder(model)
    for name in vars(machine).keys() & {"coef_", "dual_coef_", "_dual_coef_"}:
        setattr(machine, name, model.target_scale_ * getattr(machine, name))
    for name in vars(machine).keys() & {"intercept_", "_intercept_"}:
        setattr(machine, name, model.target_scale_ * getattr(machine, name) + model.target_centre_)
    return Pipeline([("encode", encoder), ("svm", machine)])


def export_classifier(model: Any, calibrated: bool) -> Pipeline:
    """A logistic regression on the margins holds the calibration; or else the intercepts do."""
    encoder, machine = export_encoder(model)
    slope, kept = model.calibration_.slope, machine.classes_
    offsets = model.calibration_.offsets[kept] + np.log(model.class_weight_[kept])
    classes, is_kernel = model.classes_[kept], hasattr(machine, "support_")
    if not calibrated:
        if is_kernel or len(kept) == 2:
            shift = offsets[class_pairs(len(kept)).classes] @ [1, -1] / (2 * slope)
            machine.intercept_ = machine.intercept_ + (shift if len(kept) > 2 else -shift)
            if is_kernel:
                machine._intercept_ = machine._intercept_ + shift
        else:
            machine.intercept_ = machine.intercept_ + offsets / slope
        machine.classes_ = classes
        return Pipeline([("encode", encoder), ("svm", machine)])
    steps: list[Any] = []
    if is_kernel and len(kept) > 2:
        machine.decision_function_shape, (pairs, signs) = "ovo", rivals(len(kept))
        steps = [partial(np.take, indices=pairs, axis=1), partial(np.multiply, signs)]
        steps.append(partial(np.min, axis=2))
    head = make_pipeline(*map(FunctionTransformer, steps), LogisticRegression())
    stack = StackingClassifier([("svm", machine)], head, cv="prefit")
    stack.fit(np.zeros((2 * len(kept), machine.n_features_in_)), np.repeat(classes, 2))
    logistic = stack.final_estimator_[-1]
    logistic.coef_, logistic.intercept_ = slope * np.eye(len(kept)), offsets
    if len(kept) == 2:
        logistic.coef_, logistic.intercept_ = np.array([[2 * slope]]), np.diff(offsets)
    return Pipeline([("encode", encoder), ("svm", stack)])

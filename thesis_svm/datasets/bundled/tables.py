"""Tabular data from the UCI repository: Adult, Mushroom and Wine Quality."""

from functools import cache
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from thesis_svm.datasets.options import check_choice, parts_of
from thesis_svm.resources import DATA

Table: TypeAlias = Bunch | tuple[np.ndarray, np.ndarray] | tuple[pd.DataFrame, pd.Series]

_ADULT_COLUMNS = """
    age workclass fnlwgt education education-num marital-status occupation relationship race sex
    capital-gain capital-loss hours-per-week native-country income
"""
_MUSHROOM_COLUMNS = """
    poisonous cap-shape cap-surface cap-color bruises odor gill-attachment gill-spacing gill-size
    gill-color stalk-shape stalk-root stalk-surface-above-ring stalk-surface-below-ring
    stalk-color-above-ring stalk-color-below-ring veil-type veil-color ring-number ring-type
    spore-print-color population habitat
"""


def load_adult(
    *,
    subset: str = "train",
    encoding: str = "onehot",
    scale: bool = True,
    return_X_y: bool = False,
    as_frame: bool = False,
) -> Table:
    """Load the Adult census records: does a person earn over $50,000 a year?

    Parameters
    ----------
    subset : {"train", "test", "all"}, default="train"
        32,561 training rows, 16,281 test rows, or the one followed by the other.
    encoding : {"onehot", "ordinal", "raw"}, default="onehot"
        "onehot" gives the six numeric columns, then one 0/1 column per category: 108 in all.
        "ordinal" keeps the 14 columns and numbers each one's categories alphabetically. Both
        treat "missing" as a category. "raw" is the file's own values, always as a data frame
        and never scaled, with NaN for what is missing.
    scale : bool, default=True
        Standardise the six numeric columns, by the training rows' mean and deviation.
    return_X_y, as_frame : bool, default=False
        As in scikit-learn's loaders.

    Returns
    -------
    Bunch
        ``data`` of shape (n, d); ``target`` of shape (n,), 1 for over $50,000; ``feature_names``;
        ``target_names``; and ``frame``, which holds both when the data is a frame.

    Examples
    --------
    >>> from thesis_svm.datasets import load_adult
    >>> X, y = load_adult(return_X_y=True)
    >>> X.shape, int(y.sum())
    ((32561, 108), 7841)
    """
    parts = parts_of(subset)
    records = _adult_records()
    features = records.drop(columns="income")
    if scale and encoding != "raw":
        numbers = features.select_dtypes("number")
        training = numbers.loc["train"]
        features[numbers.columns] = (numbers - training.mean()) / training.std(ddof=0)
    features = _encode(features.loc[parts].reset_index(drop=True), encoding)
    target = records["income"].loc[parts].reset_index(drop=True)
    return _pack(features, target, ["<=50K", ">50K"], return_X_y, as_frame or encoding == "raw")


def load_mushroom(
    *, encoding: str = "onehot", return_X_y: bool = False, as_frame: bool = False
) -> Table:
    """Load the 8,124 Mushroom records: is a gilled mushroom poisonous?

    Parameters
    ----------
    encoding : {"onehot", "ordinal", "raw"}, default="onehot"
        The 22 categorical attributes as 117 columns of 0 and 1, as 22 columns of alphabetical
        codes, or as a data frame of the file's own letters. See :func:`load_adult`.
    return_X_y, as_frame : bool, default=False
        As in scikit-learn's loaders.

    Returns
    -------
    Bunch
        ``data`` of shape (8124, d); ``target`` of shape (8124,), 1 for poisonous;
        ``feature_names``; ``target_names``; and ``frame``.

    Examples
    --------
    >>> from thesis_svm.datasets import load_mushroom
    >>> load_mushroom().data.shape
    (8124, 117)
    """
    path = DATA / "agaricus-lepiota.data.xz"
    records = pd.read_csv(path, names=_MUSHROOM_COLUMNS.split(), dtype="category")
    target = (records.pop("poisonous") == "p").astype(int)
    as_frame = as_frame or encoding == "raw"
    return _pack(_encode(records, encoding), target, ["edible", "poisonous"], return_X_y, as_frame)


def load_wine_quality(
    *, subset: str = "red", return_X_y: bool = False, as_frame: bool = False
) -> Table:
    """Load the Wine Quality data: predict a tasting score from 11 laboratory measurements.

    Parameters
    ----------
    subset : {"red", "white"}, default="red"
        1,599 red wines or 4,898 white ones.
    return_X_y, as_frame : bool, default=False
        As in scikit-learn's loaders.

    Returns
    -------
    Bunch
        ``data`` of shape (n, 11), unscaled; ``target`` of shape (n,); ``feature_names``;
        ``target_names``; and ``frame``.

    Examples
    --------
    >>> from thesis_svm.datasets import load_wine_quality
    >>> load_wine_quality(subset="white").data.shape
    (4898, 11)
    """
    check_choice("subset", subset, ["red", "white"])
    records = pd.read_csv(DATA / f"winequality-{subset}.csv.xz", sep=";", dtype=float)
    target = records.pop("quality")
    return _pack(records, target, ["quality"], return_X_y, as_frame)


@cache
def _adult_records() -> pd.DataFrame:
    """Return both files as one frame, indexed by part, so that they share their categories."""
    layout = {"names": _ADULT_COLUMNS.split(), "skipinitialspace": True}
    train = pd.read_csv(DATA / "adult.data.xz", **layout)
    test = pd.read_csv(DATA / "adult.test.xz", skiprows=1, **layout)
    records = pd.concat({"train": train, "test": test})
    records["income"] = records["income"].str.startswith(">").astype(int)
    words = records.select_dtypes(exclude="number").columns
    return records.astype(dict.fromkeys(words, "category"))


def _encode(features: pd.DataFrame, encoding: str) -> pd.DataFrame:
    """Encode the categorical columns, in which "?" stands for a missing value."""
    check_choice("encoding", encoding, ["onehot", "ordinal", "raw"])
    if encoding == "onehot":
        return pd.get_dummies(features, prefix_sep="=").astype(float)
    columns = features.select_dtypes("category").items()
    if encoding == "ordinal":
        return features.assign(**{name: column.cat.codes for name, column in columns}).astype(float)
    gapped = {name: column for name, column in columns if "?" in column.cat.categories}
    return features.assign(**{name: gapped[name].cat.remove_categories("?") for name in gapped})


def _pack(
    features: pd.DataFrame, target: pd.Series, names: list[str], return_X_y: bool, as_frame: bool
) -> Table:
    X = features if as_frame else np.array(features, order="C")
    y = target if as_frame else np.array(target)
    if return_X_y:
        return X, y
    frame = pd.concat([features, target], axis=1) if as_frame else None
    return Bunch(data=X, target=y, feature_names=list(features), target_names=names, frame=frame)

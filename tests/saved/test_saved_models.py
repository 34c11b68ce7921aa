"""What a release saved must open in every later one, answer as it did, clone and fit again."""

import pickle
import warnings
from collections import Counter
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

from tests.saved.records import answers, as_input, outputs

HERE = Path(__file__).parent
PATHS = sorted([*HERE.glob("*/*.joblib"), *HERE.glob("*/*.pickle")])
# A fit of these need not give the saved model: its threshold, its words or its tolerance differ.
FITTED_OTHERWISE = ("OneClassSVM", "SVDD", "awkward", "own-data")

each_file = pytest.mark.parametrize("path", PATHS, ids=lambda p: f"{p.parent.name}/{p.name}")


def load(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", InconsistentVersionWarning)
        try:
            return (
                pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else joblib.load(path)
            )
        except InconsistentVersionWarning as warning:
            pytest.skip(f"holds a {warning.estimator_name} of another version of scikit-learn")
        except TypeError as error:
            if "StringDtype" in str(error) and pd.__version__.startswith("2."):
                pytest.skip("holds a data frame of a later version of pandas")
            raise


def assert_same(found, expected, atol):
    for name, value in expected.items():
        if value.dtype.kind == "f":
            np.testing.assert_allclose(found[name], value, atol=atol, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], value, err_msg=name)


@each_file
def test_a_saved_model_answers_as_it_did(path):
    model, X, _, expected = load(path)
    assert_same(answers(model, X), expected, atol=1e-9)
    assert type(model).__name__ in repr(model)
    assert_same(answers(pickle.loads(pickle.dumps(model)), X), expected, atol=1e-9)


@each_file
def test_a_saved_model_clones_and_fits_again(path):
    model, X, y, expected = load(path)
    fresh = outputs(clone(model).fit(as_input(X), y), X)
    if not any(word in path.stem for word in FITTED_OTHERWISE):
        assert_same(expected, fresh, atol=1e-4)
    assert_same(outputs(model.fit(as_input(X), y), X), fresh, atol=1e-4)


@pytest.mark.parametrize("path", sorted(HERE.glob("*/IncrementalSVC.joblib")))
def test_a_saved_incremental_model_goes_on_learning(path):
    model, X, y, _ = load(path)
    fresh = clone(model).fit(X, y).partial_fit(X + 0.5, y)
    assert_same(outputs(model.partial_fit(X + 0.5, y), X), outputs(fresh, X), atol=1e-4)
    assert model.n_samples_seen_ == 2 * len(y)


def test_no_saved_model_is_lost():
    assert Counter(path.parent.name for path in PATHS) == {"0.1.0": 106, "0.2.0": 125}

"""`to_sklearn` of a tuned model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from thesis_svm import AutoSVC, AutoSVR

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": np.where(RNG.random(400) < 0.1, np.nan, RNG.normal(50, 9, 400)),
        "same": 3.0,
        "city": pd.Series(RNG.choice(["natal", "Recife", "Belém", None], 400), dtype="str"),
        "floor": pd.Categorical(RNG.choice([2, 10, 33], 400)),
        "age": RNG.integers(90, size=400),
    }
)
Y = TABLE["age"] + 30 * (TABLE["city"] == "natal") + 20 * (TABLE["floor"] == 2)
Y = Y.to_numpy() + RNG.normal(0, 10, 400)
MATRIX = np.c_[TABLE["age"], TABLE["city"] == "natal", (RNG.random((400, 5)) < 0.1) * 7.0]
FORMS = {
    "frame": TABLE,
    "unnamed": TABLE.set_axis(range(5), axis=1),
    "many levels": TABLE[["city"]].assign(shop=[f"s{k % 70}x" for k in TABLE["age"]]),
    "far values": TABLE.assign(size=TABLE["size"].mask(Y > 120, 5e3).mask(Y > 130, 2e4)),
    "array": MATRIX,
    "sparse": sparse.csr_matrix(MATRIX),
}


def shipped(pipeline):
    data = pickle.dumps(pipeline)
    assert b"thesis_svm" not in data
    return pickle.loads(data)


def labels(n_classes):
    return np.array(list("dcba"))[pd.qcut(Y, n_classes, labels=False)]


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("form", FORMS)
def test_a_regression_is_the_same(form, kernel):
    X = FORMS[form]
    formats = {"shop": "category"} if form == "many levels" else None
    model = AutoSVR(kernel=kernel, C=2, formats=formats).fit(X[:300], Y[:300])
    assert shipped(model.to_sklearn()).predict(X) == pytest.approx(model.predict(X), abs=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("form", ["frame", "sparse"])
def test_a_classifier_is_the_same(form, n_classes, kernel):
    X, y = FORMS[form], labels(n_classes)
    model = AutoSVC(kernel=kernel, C=2, class_weight={"c": 2}).fit(X[:300], y[:300])
    weighted = model.predict_proba(X) * model.class_weight_
    pipeline = shipped(model.to_sklearn())
    assert pipeline.predict_proba(X) == pytest.approx(weighted / weighted.sum(1, keepdims=True))
    assert (pipeline.predict(X) == model.predict(X)).all()
    agreement = (shipped(model.to_sklearn(calibrated=False)).predict(X) == model.predict(X)).mean()
    assert agreement >= (0.9 if (n_classes, kernel) == (4, "rbf") else 1)


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (pd.date_range("2020-01-01", periods=400), "'extra' holds date"),
        (["Good", "good", "bad", "bad"] * 100, r"spells one category as \['Good', 'good'\]"),
        ([f"{k % 50} kg" for k in range(400)], "has a unit"),
        ([-99999.0, *RNG.random(399)], "-99999 stands for a gap"),
    ],
)
def test_other_columns_are_refused_with_the_reason(column, reason):
    with pytest.raises(ValueError, match=reason):
        AutoSVR(C=1, gamma=1).fit(TABLE.assign(extra=column), Y).to_sklearn()


def test_the_way_on_to_onnx():
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    rows, y = MATRIX.astype(np.float32), labels(2)
    model = AutoSVC().fit(rows, y)
    graph = skl2onnx.to_onnx(model.to_sklearn(calibrated=False), rows[:1]).SerializeToString()
    answers = runtime.InferenceSession(graph).run(None, {"X": rows})[0]
    assert (answers == model.predict(rows)).mean() > 0.99

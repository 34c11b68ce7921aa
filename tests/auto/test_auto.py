"""AutoSVC and AutoSVR as a user meets them."""

import _thread
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.metrics import f1_score, get_scorer, log_loss
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC as LibSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from thesis_svm import AutoSVC, AutoSVR
from thesis_svm.auto.heats import Heat
from thesis_svm.datasets import make_chessboard, read_examples

X, Y = make_classification(400, 6, n_informative=4, random_state=0)


def shop(n=300, seed=0):
    """A table of every kind of column, and a target that needs four of them."""
    rng = np.random.default_rng(seed)
    price, days, is_kind = rng.normal(size=n), rng.normal(size=n), rng.random(n) < 0.5
    city = rng.choice(["Recife", "Natal", "Belém"], n)
    filler = [" ".join(rng.choice(["box", "parcel", "van", "door", "week"], 5)) for _ in range(n)]
    table = pd.DataFrame(
        {
            "price": np.where(rng.random(n) < 0.05, np.nan, 1e6 + 1e4 * price),
            "city": city,
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.rint(100 * days), "D"),
            "review": np.char.add(np.where(is_kind, "lovely ", "awful "), filler),
            "gift": rng.random(n) < 0.5,
            "constant": 1.0,
            "empty": np.nan,
        }
    )
    return table, price + days + 2.0 * (city == "Natal") + 2.0 * is_kind


@parametrize_with_checks([AutoSVC(), AutoSVR()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_table_of_every_kind_of_column():
    (table, y), (new, truth) = shop(), shop(seed=1)
    model = AutoSVR().fit(table, 1e5 * y)
    kinds = ["number", "category", "date", "text", "category", "ignored", "ignored"]
    assert model.columns_["read as"].tolist() == kinds
    assert model.score(new, 1e5 * truth) > 0.9
    expected = model.predict(new)
    reordered = new[new.columns[::-1]].assign(other=0).drop(columns="empty")
    for same in (reordered, new.to_dict("records"), new.to_numpy()):
        assert pickle.loads(pickle.dumps(model)).predict(same) == pytest.approx(expected)
    assert model.predict(new[:1]) == pytest.approx(expected[:1])
    assert np.corrcoef(model.predict(new.assign(city="Manaus")), truth)[0, 1] > 0.7
    with pytest.raises(ValueError, match="no column 'price'"):
        model.predict(new.drop(columns="price"))


def test_one_row_may_be_a_dict_or_a_series():
    table, y = shop(60)
    model = AutoSVR().fit(table, y)
    for row in (table.iloc[1], table.iloc[1].to_dict()):
        assert model.predict(row) == pytest.approx(model.predict(table[1:2]))


def test_a_polars_frame_gives_the_same_model():
    polars = pytest.importorskip("polars")
    table, y = shop()
    other = polars.DataFrame({name: table[name].to_numpy() for name in table})
    expected = AutoSVR().fit(table, y).predict(table)
    assert AutoSVR().fit(other, y).predict(other) == pytest.approx(expected)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_documents_get_the_linear_machine(container):
    table, _ = shop()
    model = AutoSVC().fit(container(table["review"]), table["review"].str[:5])
    assert model.best_params_ == {"kernel": "linear", "C": 1}
    assert "rbf" in model.trials_["kernel"].tolist()
    assert model.predict(container(["An awful van", "Lovely!"])).tolist() == ["awful", "lovel"]


def test_formats_overrule_the_cells():
    table = pd.DataFrame({"zip": np.arange(200) % 20 * 7, "leak": np.arange(200) % 2})
    model = AutoSVC(formats={"zip": "category", "leak": "ignored"}).fit(table, table["leak"])
    assert model.score(table.assign(leak=0), table["leak"]) == 1
    with pytest.raises(ValueError, match="maps 'zap' to"):
        AutoSVC(formats={"zap": "category"}).fit(table, table["leak"])
    examples = read_examples(table.astype(str), "leak", categories="zip")
    model = AutoSVC(formats=examples.formats).fit(examples.rows, examples.y)
    assert model.columns_["read as"].to_dict() == {"zip": "category"}


def test_tuning_finds_a_narrow_kernel_through_a_sample_and_a_final():
    train, test = make_chessboard(2500, random_state=0), make_chessboard(2000, random_state=1)
    model = AutoSVC().fit(*train)
    untuned = make_pipeline(StandardScaler(), LibSVC()).fit(*train).score(*test)
    assert model.score(*test) > max(0.96, untuned + 0.03)
    assert model.trials_["rows"].nunique() == 2
    assert (model.trials_["folds"] == 1).any()
    (chosen,) = model.trials_.query("outcome == 'chosen'").itertuples()
    assert (chosen.C, chosen.gamma) == (model.machine_.C, model.machine_.gamma_)


def test_the_defaults_mostly_stay_where_nothing_can_be_gained():
    rng, stayed = np.random.default_rng(0), 0
    for _ in range(10):
        y = rng.integers(2, size=200)
        model = AutoSVC().fit(rng.normal(size=(200, 4)) + 3 * y[:, None], y)
        stayed += model.best_params_ == pytest.approx({"kernel": "rbf", "C": 1, "gamma": 0.25})
    assert stayed >= 9


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_the_score_is_that_of_a_pipeline_refitted_in_each_fold(scoring):
    folds, setting = KFold(4), {"C": 3, "gamma": 0.2}
    model = AutoSVC(cv=folds, scoring=scoring, **setting).fit(X, Y)
    pipeline = make_pipeline(StandardScaler(), LibSVC(**setting))
    expected = cross_val_score(pipeline, X, Y, cv=folds, scoring=scoring).mean()
    assert model.best_score_ == pytest.approx(expected, abs=3e-4)
    assert len(model.trials_) == 1


@pytest.mark.parametrize("scoring", ["f1_macro", "neg_log_loss", "balanced_accuracy"])
def test_other_scores(scoring):
    labels = np.array(["a", "b"])[Y]
    model = AutoSVC(scoring=scoring).fit(X[:300], labels[:300])
    held_out = get_scorer(scoring)(model, X[300:], labels[300:])
    assert model.best_score_ == pytest.approx(held_out, abs=0.15)


def test_an_error_is_scored_in_the_targets_unit():
    rows, y = make_friedman1(2000, 5, noise=1, random_state=0)
    model = AutoSVR(scoring="neg_mean_absolute_error").fit(rows[:300], 1000 * y[:300])
    error = np.abs(model.predict(rows[300:]) - 1000 * y[300:]).mean()
    assert -model.best_score_ == pytest.approx(error, rel=0.25)


@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid"])
def test_a_fixed_kernel(kernel):
    model = AutoSVC(kernel=kernel).fit(X, Y)
    assert set(model.trials_["kernel"]) == {kernel}
    assert model.trials_["C"].nunique() > 1


def test_a_seed_fixes_the_result_on_any_number_of_threads():
    rows, y = make_chessboard(2000, random_state=0)
    one, two, other = (
        AutoSVC(n_jobs=n_jobs, random_state=seed).fit(rows, y).trials_.drop(columns="seconds")
        for n_jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    assert one.equals(two)
    assert not one.equals(other)


def test_neither_copies_nor_groups_make_noise_look_learnable():
    rng = np.random.default_rng(0)
    noise, coin = np.repeat(rng.normal(size=(150, 8)), 4, axis=0), np.arange(600) // 4 % 2
    for rows in (noise, sparse.csr_array(noise * (noise > 0.3)), pd.DataFrame(noise)):
        assert AutoSVC().fit(rows, coin).best_score_ < 0.68
    near = noise + rng.normal(0, 0.01, noise.shape)
    assert AutoSVC().fit(near, coin).best_score_ > 0.9
    assert AutoSVC().fit(near, coin, groups=np.arange(600) // 4).best_score_ < 0.68


def test_samples_keep_the_order_of_time(monkeypatch):
    seen, fit = [], Heat._fit
    monkeypatch.setattr(Heat, "_fit", lambda h, *a, **k: seen.extend(h.splits) or fit(h, *a, **k))
    AutoSVR(cv=TimeSeriesSplit(3), C=1).fit(*make_friedman1(2400, 5, random_state=0))
    assert all(train.max() < test.min() for train, test in seen)
    assert {len(train) for train, _ in seen} == {600, 1000, 1200, 1800}


@pytest.mark.parametrize("n_classes", [2, 10])
def test_probabilities_are_as_good_as_scikit_learns(n_classes):
    rows, y = load_digits(return_X_y=True)
    rows = rows + np.random.default_rng(0).normal(0, 5, rows.shape)
    y, train, test = y % n_classes, np.s_[::2], np.s_[1::2]
    model = AutoSVC().fit(rows[train], y[train])
    peer = make_pipeline(StandardScaler(), LibSVC(**model.best_params_))
    peer = CalibratedClassifierCV(peer, ensemble=False, cv=KFold(5, shuffle=True, random_state=0))
    peer.fit(rows[train], y[train])
    ours, theirs = (log_loss(y[test], each.predict_proba(rows[test])) for each in (model, peer))
    assert ours < 1.03 * theirs


def test_class_weights_move_the_predictions_and_not_the_probabilities():
    rows, y = make_classification(4000, 6, weights=[0.93], class_sep=0.6, random_state=0)
    plain, weighted = (AutoSVC(class_weight=w).fit(rows, y) for w in (None, "balanced"))
    chances = weighted.predict_proba(rows)
    assert chances[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)
    assert (weighted.predict(rows) == (chances * weighted.class_weight_).argmax(axis=1)).all()
    assert weighted.predict(rows)[y == 1].mean() > plain.predict(rows)[y == 1].mean() + 0.1


def test_rare_classes_and_tiny_data():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2, 3], [2500, 300, 4, 1])
    rows = rng.normal(size=(len(y), 4)) + 12 * np.eye(4)[y]
    model = AutoSVC().fit(rows, y)
    assert f1_score(y, model.predict(rows), labels=[0, 1, 2], average="macro") == 1
    assert model.predict_proba(rows).shape == (len(y), 4)
    tiny = AutoSVC().fit([[0], [1], [9], [10]], list("aabb"))
    assert tiny.predict([[0.5], [9.5]]).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="too few rows"):
        AutoSVC().fit([[0], [1]], list("ab"))
    two_texts = AutoSVR().fit(["cat dog", "fish bird"] * 20, [0, 3] * 20)
    assert two_texts.predict(["a cat", "a fish"]) == pytest.approx([0, 3], abs=0.8)
    with pytest.raises(ValueError, match="None in 1 rows"):
        AutoSVC().fit([[0], [1], [2]], ["a", None, "b"])
    with pytest.raises(ValueError, match="only one class"):
        AutoSVC().fit([[0], [1]], list("aa"))


def test_fill_values_count_as_missing():
    spoiled, gapped = X.copy(), X.copy()
    spoiled[::3, 0], gapped[::3, 0] = -999_999, np.nan
    model = AutoSVC().fit(spoiled, Y)
    assert model.predict_proba(spoiled) == pytest.approx(
        AutoSVC().fit(gapped, Y).predict_proba(gapped)
    )
    assert "-999999 taken as missing" in model.columns_["remarks"][0]
    assert not np.isnan(spoiled).any()


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_matrix])
@pytest.mark.parametrize("far", [(1000, 5000), (999, 5000), (-5000, -1000), (-2e6, 3e9)])
def test_far_values_stay_apart_in_order_and_spare_the_scale(form, far):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(600) < 0.1, rng.choice(far, 600), rng.integers(10, size=600))
    rows = form(np.c_[x, rng.random((600, 3)) < 0.1])
    y = np.select([x == far[0], x == far[1], x > 4], ["one", "other", "high"], "low")
    model = AutoSVC().fit(rows[:400], y[:400])
    assert model.score(rows[400:], y[400:]) > 0.99
    rising = np.sort([*far, 0, 9, np.mean(far) + 100])
    encoded = sparse.csr_matrix(model._encoded(form(np.c_[rising, np.zeros((5, 3))]))).toarray()
    assert (np.diff(encoded[:, 0]) > 0).all()


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
@pytest.mark.parametrize("fill", [-9999, 1e6, 1e20])
def test_fill_values_in_the_target_do_not_steer_the_search(fill, scoring):
    rows, y = make_friedman1(600, 5, random_state=0)
    model = AutoSVR(scoring=scoring).fit(rows[:400], np.where(np.arange(400) % 50, y[:400], fill))
    assert model.score(rows[400:], y[400:]) > 0.9


@pytest.mark.parametrize("top", [999, 1e6])
def test_a_target_that_looks_like_a_code_but_follows_the_features_is_learned(top):
    rows = np.random.default_rng(0).normal(size=(1200, 2))
    y = np.where(rows.sum(axis=1) > 1.7, top, top / 200 * (1 + (rows[:, 0] > 0)))
    assert AutoSVR().fit(rows[:800], y[:800]).score(rows[800:], y[800:]) > 0.7


def test_a_code_stays_apart_from_the_gaps_of_its_column():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.choice([0, 5, 10, 15, 20, 999, np.nan], 600), rng.normal(size=600)]
    y = rows[:, 0] > 100
    assert AutoSVC().fit(rows[:400], y[:400]).score(rows[400:], y[400:]) == 1


def test_a_date_far_in_the_future_does_not_spoil_a_forecast():
    z = np.random.default_rng(1).normal(size=1200)
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1200), "z": z})
    model = AutoSVR().fit(table[:400], 3 * z[:400])
    assert model.score(table[1000:], 3 * z[1000:]) > 0.95
    assert "pulled" not in model.columns_["remarks"]["day"]


def test_the_rows_of_a_group_count_as_one_trial():
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        groups = rng.integers(40, size=1200)
        rows = rng.normal(size=(40, 5))[groups] + 0.05 * rng.normal(size=(1200, 5))
        model = AutoSVC().fit(rows, rng.integers(2, size=40)[groups], groups=groups)
        found = re.findall(r"by ([\d.]+), .* of ([\d.]+)\.", model.reason_)
        ratios += [float(gain) / float(error) for gain, error in found]
    assert 0 < max(ratios) < 4  # the labels are noise


def test_max_time_keeps_the_defaults():
    model = AutoSVC(max_time=0).fit(X, Y)
    assert len(model.trials_) == 1
    assert "max_time" in model.reason_
    assert model.score(X, Y) > 0.85


@pytest.mark.parametrize("after", [8, 14, 20])
def test_an_interrupt_keeps_the_best_finished_setting(monkeypatch, after):
    calls, fit = [], Heat._fit

    def interrupting(self, *arguments, **options):
        calls.append(1)
        if len(calls) == after:
            _thread.interrupt_main()
        return fit(self, *arguments, **options)

    monkeypatch.setattr(Heat, "_fit", interrupting)
    rows, y = make_chessboard(2500, random_state=0)
    model = AutoSVC(n_jobs=1).fit(rows, y)
    assert len(calls) == after
    assert "interrupted" in model.reason_
    assert model.best_params_["C"] > 1
    assert model.score(rows, y) > model.trials_["score"][0]


def test_progress(capsys):
    AutoSVC(verbose=True).fit(X, Y)
    assert "settings" in capsys.readouterr().err
    AutoSVC().fit(X, Y)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("form", ["{0}-{0}x", "the log says that error E{} came up"])
def test_every_recurring_level_and_every_code_in_a_text_counts(form):
    codes = np.random.default_rng(0).integers(100, 400, 3000)
    X, y = pd.DataFrame({"cell": [form.format(code) for code in codes]}), codes % 2
    assert AutoSVC().fit(X[:2500], y[:2500]).score(X[2500:], y[2500:]) > 0.97


def test_sentences_that_repeat_are_read_as_text():
    things, moods = ["lamp", "desk", "chair", "sofa", "shelf", "table"], ["lovely", "awful"]
    forms = ["we think that this {} is {}", "my new {} turned out quite {}"]
    sentences = [form.format(thing, mood) for form in forms for thing in things for mood in moods]
    model = AutoSVC().fit(pd.DataFrame({"review": sentences * 10}), [1, 0] * 120)
    assert model.predict(pd.DataFrame({"review": ["lovely rug", "awful rug"]})).tolist() == [1, 0]

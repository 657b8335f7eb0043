"""Features are read as what they are, by every estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import check_is_fitted

import lrabstain as lr
from lrabstain._learning.repeats import repeated_rows

DAYS = pd.Series(pd.date_range("2020-01-01", periods=300))
BY_TIME = np.where((np.arange(300) < 150)[:, None], [1, 2], [2, 1])
ESTIMATORS = {
    "linear": lambda: lr.LinearRanker(),
    "stack": lambda: lr.LabelRanker("fast", random_state=0),
    "neighbors": lambda: lr.NeighborsRanker(),
    "ensemble": lambda: lr.EnsembleRanker(random_state=0),
    "calibrated": lambda: lr.CalibratedRanker(lr.LinearRanker(), completeness=1, random_state=0),
    "leprom": lambda: lr.LEPROM("ranks", spread=1, random_state=0, n_steps=30),
}


@pytest.fixture(params=ESTIMATORS)
def model(request):
    return ESTIMATORS[request.param]()


def orders(model, X):
    return model.predict_partial_order(X, 0.5)


DATE_FORMS = {
    "objects": DAYS.dt.date.to_frame("day"),
    "periods": DAYS.dt.to_period("D").to_frame("day"),
    "text": DAYS.dt.strftime("%Y-%m-%d").to_frame("day"),
    "text with a zone": DAYS.dt.strftime("%Y-%m-%dT02:00:00+02:00").to_frame("day"),
    "days": DAYS.to_numpy().astype("M8[D]")[:, None],
    "seconds": DAYS.to_numpy().astype("M8[s]")[:, None],
}


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("form", DATE_FORMS)
def test_dates_are_dates_in_any_form(form):
    days = np.arange(18262.0, 18562)[:, None]
    expected = lr.LinearRanker(1).fit(days[::2], BY_TIME[::2]).predict_pairwise(days)
    fitted = lr.LinearRanker(1).fit(DATE_FORMS[form][::2], BY_TIME[::2])
    for other in DATE_FORMS.values():
        assert_allclose(fitted.predict_pairwise(other), expected, atol=1e-6)
    with pytest.raises(ValueError, match="holds numbers, but must hold dates"):
        fitted.predict(days)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_stray_word_among_numbers_is_a_gap_or_is_named(as_text):
    column = (
        pd.Series(np.linspace(0, 1, 300), dtype=object)
        .map(str if as_text else float)
        .astype(object)
    )
    column[7] = "n/a"
    fitted = lr.LinearRanker(1).fit(column.to_frame("x"), BY_TIME)
    assert fitted.coef_names_.tolist() == ["x", "x is missing"]
    column[9] = "about 3"
    with pytest.raises(ValueError, match="'x' of X holds numbers, but row 9 has 'about 3'"):
        lr.LinearRanker(1).fit(column.to_frame("x"), BY_TIME)


@pytest.mark.parametrize(
    "values",
    [
        [*map(str, range(10_000, 10_030)), "N/A"],
        [f"{250 + code}.1" for code in range(30)],
        [*range(25), "A10", "B7"],
        [1, 1.5, 2, "3+"],
        ["2007-08", "2008-09", "2010-11"],
        ["2020-01-01", "2020-06-01", "never"],
    ],
    ids=["postcodes", "decimal codes", "mixed codes", "sizes", "seasons", "dates and a word"],
)
def test_codes_that_repeat_stay_categories(values):
    X = pd.DataFrame({"c": np.resize(np.array(values, object), 300)})
    assert len(lr.LinearRanker(1).fit(X, BY_TIME).coef_names_) == len(values)
    assert repeated_rows(X) is None


def test_numbers_beside_text_in_a_list_stay_numbers_inside_wrappers():
    X = [[day, "x"] for day in range(300)]
    calibrated = lr.CalibratedRanker(lr.LinearRanker(1), completeness=0.5, random_state=0)
    assert calibrated.fit(X, BY_TIME).score(X, BY_TIME) > 0.9
    assert lr.cross_tradeoff(lr.LinearRanker(1), X, BY_TIME, q=0.5).correctness > 0.9


@pytest.mark.parametrize(
    ("trained", "given"),
    [(["1", "2"], [1, 2]), (["007", "8"], [7.0, 8.0]), (["Oslo", "Lima"], ["OSLO ", "lima"])],
)
def test_categories_survive_a_change_of_type_or_case(trained, given):
    fitted = lr.LinearRanker().fit(pd.DataFrame({"c": np.repeat(trained, 150)}), BY_TIME)
    assert fitted.predict(pd.DataFrame({"c": given})).tolist() == [[1, 2], [2, 1]]
    with pytest.warns(UserWarning, match="In 1 of 1 rows, 'c' .* lacks: 'Rome'"):
        fitted.predict(pd.DataFrame({"c": ["Rome"]}))


def test_a_mask_means_missing(model, rng):
    X = np.ma.masked_array(rng.normal(size=(300, 2)) + BY_TIME, rng.random((300, 2)) < 0.2)
    expected = orders(model.fit(X.filled(np.nan), BY_TIME), X.filled(np.nan))
    assert_array_equal(orders(model.fit(X, BY_TIME), X), expected)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_every_estimator_takes_text_and_gaps(model, library, rng):
    columns = {
        "town": ["Ulm"] * 150 + ["Rom"] * 150,
        "x": np.where(rng.random(300) < 0.2, np.nan, rng.random(300)),
    }
    X = pytest.importorskip(library).DataFrame(columns)
    assert lr.correctness(BY_TIME, orders(model.fit(X, BY_TIME), X)) == 1


def test_integer_column_names_are_matched(model, rng):
    X = pd.DataFrame(rng.normal(size=(300, 2)) + BY_TIME, columns=[10, 20])
    assert_array_equal(orders(model.fit(X, BY_TIME), X[[20, 10]]), orders(model, X))
    with pytest.raises(ValueError, match=r"names \[10, 30\]"):
        model.predict(X.set_axis([10, 30], axis=1))


def test_rows_without_weight_are_as_if_absent(model, rng):
    X = rng.normal(size=(300, 1)) + BY_TIME[:, :1]
    X[::9] = np.nan
    padded, ranks = np.vstack([X, np.full((300, 1), -50.0)]), np.vstack([BY_TIME, BY_TIME])
    expected = model.fit(X, BY_TIME, sample_weight=np.ones(300)).predict_partial_order(X, 0.7)
    model.fit(padded, ranks, sample_weight=np.arange(600) < 300)
    assert_array_equal(model.predict_partial_order(X, 0.7), expected)


@pytest.mark.parametrize("name", ["stack", "neighbors"])
def test_hundreds_of_categories_are_all_learnt(name, rng):
    shop = rng.integers(500, size=4500)
    X = pd.DataFrame({"shop": pd.Categorical(shop)})
    ranks = lr.PlackettLuce.from_scores(2 * rng.normal(size=(500, 3))[shop]).sample(rng=rng)
    linear, other = (
        ESTIMATORS[each]().fit(X[:3500], ranks[:3500]).score(X[3500:], ranks[3500:])
        for each in ("linear", name)
    )
    assert other > linear - 0.03 > 0.5


def test_a_fit_that_raises_changes_nothing(model):
    X = pd.DataFrame({"town": np.repeat(["Ulm", "Rom"], 150)})
    with pytest.raises(ValueError, match=r"rows|shape"):
        model.fit(X, BY_TIME[:9])
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    expected = orders(model.fit(X, BY_TIME), X)
    with pytest.raises(ValueError, match=r"rows|shape"):
        model.fit(X[::-1], BY_TIME[:9])
    assert_array_equal(orders(model, X), expected)


@pytest.mark.parametrize("wrapper", ["plain", "calibrated", "pipeline"])
def test_new_rows_are_read_like_a_model(wrapper, tmp_path, rng):
    X = pd.DataFrame({"code": np.repeat(["01", "02"], 150), "day": DAYS, "x": rng.random(300)})
    model = ESTIMATORS["calibrated" if wrapper == "calibrated" else "linear"]()
    if wrapper == "pipeline":
        model, X = (
            make_pipeline(OneHotEncoder(), model),
            X[["code"]].replace({"01": "a", "02": "b"}),
        )
    model.fit(X, pd.DataFrame(BY_TIME, columns=["tea", "milk"]))
    X.iloc[[0, -1], ::-1].assign(id=["p", "q"]).to_csv(tmp_path / "new.csv", index=False)
    new = lr.datasets.read_features(tmp_path / "new.csv", like=model)
    assert new.label_names == ("tea", "milk")
    assert model.predict(new.feature_table()).tolist() == [[1, 2], [2, 1]]

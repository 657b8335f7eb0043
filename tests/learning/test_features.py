import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lrabstain._learning.features import Encoder
from lrabstain._learning.scaling import Normalizer, Scale


def encoder(table):
    return Encoder(table, np.ones(table.shape[0]))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_categories_are_matched_by_value(dtype):
    encode = encoder(pd.DataFrame({"c": pd.Series(["b", "a", "a", None], dtype=dtype)}))
    assert encode.names == ["c=a", "c=b", "c is missing"]
    for other in object, "string", "category":
        new = pd.DataFrame({"c": pd.Series([None, "new", "b"], dtype=other)})
        with pytest.warns(UserWarning, match="In 1 of 3 rows, 'c' .* lacks: 'new'"):
            assert_array_equal(encode(new).toarray(), [[0, 0, 1], [0, 0, 0], [0, 1, 0]])


def test_categories_come_from_the_most_frequent_down():
    encode = encoder(pd.DataFrame({"c": list("abbcccd"), "x": 0}))
    assert encode.names == ["x", "c=c", "c=b", "c=a", "c=d"]
    assert encode.rare(2).tolist() == [False, False, False, True, True]


def test_dense_codes_of_very_many_categories_keep_their_distances():
    table = pd.DataFrame({"c": [f"c{k}" for k in range(1500)]})
    encode = encoder(table)
    dense = encode.dense(encode(table[:40]))
    assert dense.shape == (40, 256)
    assert_allclose(np.linalg.norm(dense[1:] - dense[0], axis=1), 2**0.5, rtol=0.15)


def test_every_kind_of_number_is_read_and_gaps_are_marked():
    table = pd.DataFrame({
        "count": pd.array([1, None, 5], "Int64"),
        "flag": [True, False, True],
        "boxed": pd.Series([0.5, 2, None], dtype=object),
        "day": pd.to_datetime(["1970-01-02", "1970-01-04", "1970-01-11"], utc=True),
        "wait": pd.to_timedelta([12, 24, 48], "h"),
    })  # fmt: skip
    expected = [[1, 1, 0.5, 1, 0.5, 0, 0], [3, 0, 2, 3, 1, 1, 0], [5, 1, 1.25, 10, 2, 0, 1]]
    assert_allclose(encoder(table)(table), expected)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_gap_first_met_in_prediction_takes_the_mean(form):
    encode = encoder(form([[1.0, 0.0], [3.0, 4.0]]))
    assert_array_equal(encode(np.array([[np.nan, 1.0]])), [[2, 1]])


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.inf, "infinity in row 0, column 'x'"), ("a", "Column 'x'"), (1j, "'x'")],
)
def test_a_bad_number_is_named(value, message):
    with pytest.raises(ValueError, match=message):
        encoder(pd.DataFrame({"x": [1.0, 2.0]}))(pd.DataFrame({"x": [value]}))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_scale_by_hand(form, unit):
    X = np.array([[1.0, 0, 0.1], [3, 0, 0.1], [1, 0, 0.1], [3, 2, 0.1]])
    center, spread = Scale.of(form(X * unit), np.ones(4))
    assert_allclose(center[:2] / unit, [2, 0.5])
    assert_allclose(spread / unit, [1, np.sqrt(3), np.inf])


def test_outliers_and_heavy_tails_leave_the_bulk_spread_out(rng):
    X = np.column_stack([rng.normal(size=500), np.exp(8 * rng.normal(size=500))])
    X[0, 0] = 1e12
    Z = Normalizer(X, np.ones(500))(X)
    assert np.corrcoef(Z[1:, 0], X[1:, 0])[0, 1] > 0.999
    assert Z[1:, 0].std() > 0.2
    assert np.corrcoef(Z[:, -1], np.log(X[:, 1]))[0, 1] > 0.99

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

import lrabstain as lr

SLOPES = np.array([[1.0, 0.0], [-1.0, 0.5], [0.0, -0.5]])


def sample(rng, n):
    X = rng.normal(size=(n, 2))
    return X, (-(X @ SLOPES.T + rng.gumbel(size=(n, 3)))).argsort().argsort().astype(float)


@pytest.mark.parametrize("alpha", [0.01, 30])
def test_the_fit_equals_logistic_regression_on_pairs(rng, alpha):
    X, ranks = sample(rng, 80)
    ranks[rng.random(ranks.shape) < 0.1] = np.nan
    X, ranks = X[(kept := np.isfinite(ranks).sum(axis=1) > 1)] * [1e3, 1e-3] + 5, ranks[kept]
    # A column of 10s under the slopes' penalty is an intercept under a hundredth of it.
    Z = np.column_stack([(X - X.mean(0)) / X.std(0), np.full(len(X), 10 * np.sqrt(alpha))])
    row, winner, loser = np.nonzero(ranks[:, :, None] < ranks[:, None, :])
    pairs = ((np.eye(3)[winner] - np.eye(3)[loser])[:, :, None] * Z[row, None]).reshape(-1, 9)
    slopes = np.zeros(9)
    for _ in range(50):
        upset = expit(-pairs @ slopes)
        hessian = pairs.T * (upset * (1 - upset)) @ pairs + alpha * np.eye(9)
        slopes += np.linalg.solve(hessian, pairs.T @ upset - alpha * slopes)
    model = lr.LinearRanker(alpha).fit(X, ranks)
    expected = Z @ slopes.reshape(3, 3).T
    assert_allclose(X @ model.coef_.T + model.intercept_, expected, atol=1e-5)
    assert_allclose(model.predict_distribution(X).scores, expected, atol=1e-5)


@pytest.mark.parametrize("form", ["complete", "incomplete", "top-1", "comparisons"])
def test_true_coefficients_are_recovered(rng, form):
    X, y = sample(rng, 8000)
    if form == "incomplete":
        y[rng.random(y.shape) < 0.3] = np.nan
    elif form == "top-1":
        y = np.minimum(y, 1)
    elif form == "comparisons":
        y = lr.Comparisons(
            *np.nonzero((y[:, :, None] < y[:, None]) & (rng.random((8000, 3, 3)) < 0.5)), 3
        )
    assert_allclose(lr.LinearRanker().fit(X, y).coef_, SLOPES, atol=0.08)


@pytest.mark.parametrize("n_columns", [5, 300])
def test_sparse_and_dense_features_give_one_fit(rng, n_columns):
    X = rng.normal(2, size=(60, n_columns)) * (rng.random((60, n_columns)) < 0.3)
    X[:, 3], X[:, 4] = 7, rng.normal(100, size=60)
    ranks, weight = X[:, :3].argsort().argsort(), rng.random(60)
    dense = lr.LinearRanker(1.0).fit(X, ranks, weight)
    thin = lr.LinearRanker(1.0).fit(sparse.csc_matrix(X), ranks, weight)
    assert_allclose(
        thin.predict_pairwise(sparse.coo_array(X)), dense.predict_pairwise(X), atol=1e-5
    )
    assert not dense.coef_[:, 3].any()


def test_a_wide_sparse_matrix_is_never_made_dense(rng):
    n, word = 20_000, rng.integers(20, size=20_000)
    X = sparse.csr_array((np.ones(n), (np.arange(n), word * 5000)), shape=(n, 100_000))
    ranks = np.column_stack([word % 2, 1 - word % 2])
    assert lr.LinearRanker(1.0).fit(X, ranks).score(X, ranks) == 1


def test_a_weight_is_that_many_copies(rng):
    (X, ranks), counts = sample(rng, 40), rng.integers(4, size=40)
    weighted = lr.LinearRanker(2.0).fit(X, ranks, counts)
    repeated = lr.LinearRanker(2.0).fit(X.repeat(counts, 0), ranks.repeat(counts, 0))
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-6)


def test_the_penalty_follows_the_signal(rng):
    X = rng.normal(size=(200, 3))
    clean = lr.LinearRanker().fit(X, X.argsort().argsort())
    noise = lr.LinearRanker().fit(X, rng.random((200, 3)))
    assert clean.alpha_ < 1 < 50 < noise.alpha_


def test_coefficients_are_named():
    X = pd.DataFrame({"age": [20, 30, np.nan, 50] * 5, "town": ["Ulm", "Ulm", "Rom", None] * 5})
    ranks = pd.DataFrame([[1, 2], [1, 2], [2, 1], [2, 1]] * 5, columns=["beer", "wine"])
    table = lr.LinearRanker(1.0).fit(X, ranks).coefficients()
    names = ["age", "age is missing", "town=Ulm", "town=Rom", "town is missing", "intercept"]
    assert table.index.tolist() == names
    assert table.loc[["town=Ulm", "town=Rom"]].idxmax(axis=1).tolist() == ["beer", "wine"]


def test_given_folds_refer_to_the_rows_as_given(rng):
    X, ranks = sample(rng, 60)
    ranks[:20] = np.nan
    train, test = np.arange(45), np.arange(45, 60)
    padded = lr.LinearRanker(cv=[(train, test)]).fit(X, ranks)
    plain = lr.LinearRanker(cv=[(train[:25], test - 20)]).fit(X[20:], ranks[20:])
    assert_array_equal(padded.coef_, plain.coef_)
    with pytest.raises(ValueError, match="cv has no split"):
        lr.LinearRanker(cv=[(train[:20], test)]).fit(X, ranks)


@pytest.mark.parametrize("alpha", [0, -1, np.inf, np.nan, "auto"])
def test_a_bad_penalty_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha must"):
        lr.LinearRanker(alpha).fit([[0], [1]], [[1, 2], [2, 1]])

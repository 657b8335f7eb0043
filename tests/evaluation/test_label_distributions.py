import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.io import savemat
from scipy.spatial import distance

from lrabstain.datasets.matlab import read_label_distributions
from lrabstain.evaluation import label_distributions as measures

REFERENCES = {
    measures.kl_divergence: stats.entropy,
    measures.chebyshev_distance: distance.chebyshev,
    measures.canberra_distance: distance.canberra,
    measures.clark_distance: lambda p, q: math.hypot(
        *((x - y) / (x + y) for x, y in zip(p, q, strict=True) if x + y)
    ),
    measures.cosine_similarity: lambda p, q: 1 - distance.cosine(p, q),
    measures.intersection_similarity: lambda p, q: 1 - distance.cityblock(p, q) / 2,
}


@pytest.mark.parametrize("measure", REFERENCES, ids=lambda measure: measure.__name__)
def test_measures_match_their_references(measure, rng):
    true, predicted = rng.dirichlet(np.ones(4), (2, 6))
    true[0], predicted[0], weight = [0, 0, 0.5, 0.5], [0, 0.2, 0.3, 0.5], rng.random(6)
    expected = list(map(REFERENCES[measure], true, predicted))
    assert_allclose(measure(true, predicted, per_row=True), expected)
    assert_allclose(measure(true, predicted, weight), np.average(expected, weights=weight))
    assert_allclose(measure(true[1], predicted[1]), expected[1])


def test_ruling_out_a_true_label_diverges_unless_the_row_has_no_weight():
    true, predicted = [[0.5, 0.5], [1, 0]], [[1, 0], [1, 0]]
    assert measures.kl_divergence(true, predicted) == np.inf
    assert measures.kl_divergence(true, predicted, sample_weight=[0, 1]) == 0


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([[1, 0], [1, 1]], r"predicted\[1\] sums to 2"),
        ([[1, 0], [1.5, -0.5]], r"predicted\[1, 1\] is -0.5"),
        ([[1, 0], [np.nan, 1]], r"predicted\[1, 0\] is nan"),
        ([1, 0], "same rows and labels"),
    ],
)
def test_measures_refuse_what_is_no_distribution(predicted, message):
    with pytest.raises(ValueError, match=message):
        measures.kl_divergence(np.eye(2), predicted)


@pytest.mark.parametrize("mass", [0.5, 0.9])
def test_marks_are_the_fewest_and_largest_labels_that_cover_the_mass(mass, rng):
    z = rng.dirichlet(np.ones(5), 40)
    subsets = np.array(list(itertools.product([0, 1], repeat=5)))
    expected = [min(subsets[subsets @ row >= mass], key=lambda s: (s.sum(), -s @ row)) for row in z]
    assert_array_equal(measures.marks_from_distributions(z, mass), expected)


def test_marks_at_ties_and_at_exactly_half():
    assert_array_equal(measures.marks_from_distributions(np.full(12, 1 / 12)), [0] * 6 + [1] * 6)
    assert_array_equal(measures.marks_from_distributions([0.7, 0, 0.2, 0.1], 1), [1, 0, 1, 1])


@pytest.mark.parametrize("form", [np.float32, sparse.csc_array])
def test_a_matlab_file_is_read(form, tmp_path):
    X, z = np.arange(6.0).reshape(2, 3), [[0.33, 0.33, 0.33], [1, 0, 0]]
    savemat(tmp_path / "set.mat", {"features": form(X), "labels": z})
    data = read_label_distributions(tmp_path / "set.mat")
    assert_array_equal(data.X, X, strict=True)
    assert_allclose(data.distributions, [[1 / 3] * 3, [1, 0, 0]])


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"data": np.eye(2)}, r"holds \['data'\]"),
        ({"features": np.eye(3), "labels": np.eye(2)}, "one row per instance"),
        ({"features": np.eye(2), "labels": np.ones((2, 2))}, r"labels\[0\] sums to 2"),
        ({"features": "text", "labels": np.eye(2)}, "features must hold real numbers"),
    ],
)
def test_a_matlab_file_of_something_else_is_refused(variables, message, tmp_path):
    savemat(tmp_path / "set.mat", variables)
    with pytest.raises(ValueError, match=message):
        read_label_distributions(tmp_path / "set.mat")


@pytest.mark.parametrize("length", [0, 10, 100, 150, 200])
def test_a_truncated_matlab_file_is_refused(length, tmp_path):
    path = tmp_path / "set.mat"
    savemat(path, {"features": np.eye(9), "labels": np.eye(9)})
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match=r"set\.mat cannot be read"):
        read_label_distributions(path)

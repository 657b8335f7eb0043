"""Wherever two arguments both name their labels, the names decide."""

import pandas as pd
import pytest

import lrabstain as lr

RANKS = pd.DataFrame([[1, 2, 3]], columns=list("abc"))
DEGREES = pd.DataFrame([[0.7, 0.2, 0.1]], columns=list("abc"))
P = pd.DataFrame(lr.PlackettLuce([6, 3, 1]).pairwise(), list("abc"), list("abc"))
MEASURES = (
    "kl_divergence",
    "chebyshev_distance",
    "clark_distance",
    "canberra_distance",
    "cosine_similarity",
    "intersection_similarity",
)
CALLS = {
    **{name: (DEGREES, lambda x, name=name: getattr(lr, name)(DEGREES, x)) for name in MEASURES},
    "distance": (RANKS, lambda x: lr.distance(x, RANKS)),
    "distance of a Series": (RANKS, lambda x: lr.distance(x.iloc[0], RANKS)),
    "kendall_tau": (RANKS, lambda x: lr.kendall_tau(RANKS, x)),
    "correctness": (RANKS, lambda x: lr.correctness(x.iloc[0], P > 0.5)),
    "aurc": (RANKS, lambda x: lr.aurc(x.iloc[0], P)),
    "tradeoff_curve": (RANKS, lambda x: lr.tradeoff_curve(x.iloc[0], P, 0.5).concordant),
    "PlackettLuce": (RANKS, lambda x: lr.PlackettLuce(DEGREES)[0].logpmf(x)),
    "PlackettLuce.fit": (RANKS, lambda x: lr.PlackettLuce.fit(RANKS).logpmf(x)),
    "Mallows.fit": (RANKS, lambda x: lr.Mallows.fit(RANKS).logpmf(x)),
    "Thurstone": (DEGREES, lambda x: lr.Thurstone.independent(DEGREES, x).pairwise()),
    "PROM": (RANKS, lambda x: lr.PROM(16, 8, 3).log_likelihood(DEGREES, x)),
    "a prediction": (
        RANKS,
        lambda x: lr.LinearRanker(1).fit([[0]], RANKS).predict_distribution([[0]]).logpmf(x),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_order_of_columns_does_not_matter_and_other_names_are_refused(name):
    table, call = CALLS[name]
    assert call(table[list("cba")]) == pytest.approx(call(table))
    with pytest.raises(ValueError, match="has the names"):
        call(table.set_axis(list("abx"), axis=1))


def test_a_matrix_may_list_its_rows_in_another_order():
    assert (lr.threshold(P[::-1], 0.6) == lr.threshold(P, 0.6)).all()

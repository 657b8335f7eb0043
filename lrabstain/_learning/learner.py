"""What the rankers and LE-PROM have in common as scikit-learn estimators."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lrabstain._learning.features import Encoder
from lrabstain._learning.tables import checked_table, take_rows
from lrabstain._types import Floats, Ints

_Fit = TypeVar("_Fit", bound=Callable[..., Any])


def atomic(fit: _Fit) -> _Fit:
    """Make a `fit` work on a copy, so that it either completes or changes nothing."""

    @wraps(fit)
    def completed(self: Any, *arguments: Any, **options: Any) -> Any:
        draft = copy.copy(self)
        fit(draft, *arguments, **options)
        self.__dict__ = draft.__dict__
        return self

    return cast(_Fit, completed)


class BaseLearner(BaseEstimator):
    """An estimator that encodes its own features, and predicts something for each label."""

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}
    # Whether the encoded features must be an array.
    _dense: ClassVar[bool] = False

    def _table(self, X: Any, reset: bool) -> Any:
        """Return checked features, whose rows can be selected."""
        return checked_table(self, X, reset)

    def _learn_encoding(self, table: Any, weight: Floats, kept: Ints) -> Any:
        """Learn from the rows `kept`, which alone have any `weight`, and return them encoded."""
        self._encoder = Encoder(table, weight)
        return self._encoded(table if len(kept) == len(weight) else take_rows(table, kept))

    def _encoded(self, table: Any) -> Any:
        encoded = self._encoder(table)
        return self._encoder.dense(encoded) if self._dense else encoded

    def _new_features(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._encoded(self._table(X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

"""A support vector classifier that tunes its own kernel and parameters."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC

from foretest import Floats

_KERNELS: list[dict[str, Any]] = [
    {"kernel": "linear"},
    *({"kernel": "rbf", "gamma": 2.0**power} for power in range(-4, 5)),
]
_GRID = [{"C": 10.0**power, **kernel} for power in range(-3, 4) for kernel in _KERNELS]


def _fitted(x: Floats, y: Floats, params: dict[str, Any]) -> Any:
    return make_pipeline(MaxAbsScaler(), SVC(**params) if np.ptp(y) else DummyClassifier()).fit(x, y)


class TunedSVC(ClassifierMixin, BaseEstimator):
    """Labels are +1 and -1. Ties in cross-validated accuracy go to the smaller C."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = np.asarray(X, np.float64), np.asarray(y, np.float64)
        folds = list(TimeSeriesSplit(5).split(x))
        hits = [
            sum(
                (_fitted(x[train], labels[train], params).predict(x[test]) == labels[test]).sum()
                for train, test in folds
            )
            for params in _GRID
        ]
        self.best_params_ = _GRID[int(np.argmax(hits))]
        self.model_ = _fitted(x, labels, self.best_params_)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        decisions: Floats = getattr(self.model_, "decision_function", self.model_.predict)(X)
        return decisions

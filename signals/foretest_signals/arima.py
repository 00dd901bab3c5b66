"""ARIMA with its orders chosen from the training series."""

import itertools
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import adfuller

from foretest import Floats

_ADF_LEVEL = 0.05


class AutoArima(BaseEstimator):
    """One series in, one-step forecasts out."""

    def __init__(self, max_p: int = 2, max_d: int = 2, max_q: int = 2, criterion: str = "aic") -> None:
        self.max_p, self.max_d, self.max_q, self.criterion = max_p, max_d, max_q, criterion

    def fit(self, series: ArrayLike, y: None = None) -> Self:
        values = np.asarray(series, np.float64)
        self.scale_ = float(values.std())  # the optimiser stalls on numbers as small as daily returns
        self.level_ = float(values.mean())
        self.order_, self.adf_statistic_, self.adf_p_ = (0, 0, 0), np.nan, np.nan
        self.results_: Any = None
        if np.ptp(values) == 0:
            return self
        scaled = values / self.scale_
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an order that fits badly loses on the criterion
            d = self._differences(scaled)
            for p, q in itertools.product(range(self.max_p + 1), range(self.max_q + 1)):
                try:
                    results = ARIMA(scaled, order=(p, d, q)).fit(cov_type="none", low_memory=True)
                except np.linalg.LinAlgError:
                    continue
                if self.results_ is None or getattr(results, self.criterion) < getattr(self.results_, self.criterion):
                    self.order_, self.results_ = (p, d, q), results
        return self

    def _differences(self, values: Floats) -> int:
        self.adf_statistic_, self.adf_p_ = map(float, adfuller(values)[:2])
        d, p_value = 0, self.adf_p_
        while p_value > _ADF_LEVEL and d < self.max_d and np.ptp(values := np.diff(values)) > 0:
            d, p_value = d + 1, adfuller(values)[1]
        return d

    def predict(self, series: ArrayLike) -> Floats:
        """For each value, the forecast of the next from it and those before, with the fitted coefficients."""
        values = np.asarray(series, np.float64)
        if self.results_ is None:
            return np.full(len(values), self.level_)
        filtered = ARIMA(values / self.scale_, order=self.order_).filter(self.results_.params, cov_type="none")
        forecasts: Floats = filtered.predict(1, len(values)) * self.scale_
        return forecasts

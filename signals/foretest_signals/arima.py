"""ARIMA with its orders chosen from the training series."""

import itertools
import warnings
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import leastsq
from sklearn.base import BaseEstimator
from statsmodels.tsa.stattools import adfuller

from foretest import Floats
from foretest_signals.arma_filter import one_step, scaled_errors, stable_coefficients

_ADF_LEVEL = 0.05


class _Fit(NamedTuple):
    ar: Floats
    ma: Floats
    """Both as partial autocorrelations, unbounded: any value gives a stationary, invertible model."""
    log_likelihood: float


def _fit_arma(values: Floats, ar: Floats, ma: Floats, with_mean: bool) -> _Fit:
    """Exact maximum likelihood from this start, as a least-squares problem."""
    free, p = np.append(ar, ma), len(ar)
    if len(free):
        free = leastsq(lambda x: scaled_errors(values, x[:p], x[p:], with_mean)[0], free, ftol=1e-7)[0]
    errors = scaled_errors(values, free[:p], free[p:], with_mean)[0]
    return _Fit(free[:p], free[p:], -len(values) / 2 * (np.log(2 * np.pi * np.mean(errors**2)) + 1))


class AutoArima(BaseEstimator):
    """One series in, one-step forecasts out. As in statsmodels, only an undifferenced series has a mean."""

    def __init__(self, max_p: int = 2, max_d: int = 2, max_q: int = 2, criterion: str = "aic") -> None:
        self.max_p, self.max_d, self.max_q, self.criterion = max_p, max_d, max_q, criterion

    def fit(self, series: ArrayLike, y: None = None) -> Self:
        values = np.asarray(series, np.float64)
        self.order_, self.adf_statistic_, self.adf_p_ = (0, 0, 0), np.nan, np.nan
        self.mean_, self.ar_, self.ma_, self.log_likelihood_ = float(values.mean()), np.empty(0), np.empty(0), np.nan
        if np.ptp(values) == 0:
            return self
        with warnings.catch_warnings(action="ignore"):  # an order that fits badly loses on the criterion
            d = self._differences(values)
            values = np.diff(values, d)
            fits = self._fit_orders(values, d == 0)
        cost = 2 if self.criterion == "aic" else np.log(len(values))
        p, q = min(fits, key=lambda order: cost * sum(order) - 2 * fits[order].log_likelihood)
        best = fits[p, q]
        self.order_, self.log_likelihood_ = (p, d, q), float(best.log_likelihood)
        self.mean_ = scaled_errors(values, best.ar, best.ma, d == 0)[1]
        self.ar_, self.ma_ = stable_coefficients(best.ar), -stable_coefficients(best.ma)
        return self

    def _differences(self, values: Floats) -> int:
        self.adf_statistic_, self.adf_p_ = map(float, adfuller(values)[:2])
        d, p_value = 0, self.adf_p_
        while p_value > _ADF_LEVEL and d < self.max_d and np.ptp(values := np.diff(values)) > 0:
            d, p_value = d + 1, adfuller(values)[1]
        return d

    def _fit_orders(self, values: Floats, with_mean: bool) -> dict[tuple[int, int], _Fit]:
        fits: dict[tuple[int, int], _Fit] = {}
        for p, q in itertools.product(range(self.max_p + 1), range(self.max_q + 1)):
            # From each model with one term fewer, so that a larger model never fits worse.
            smaller = [fits[order] for order in ((p - 1, q), (p, q - 1)) if order in fits]
            starts = [(np.pad(f.ar, (0, p - len(f.ar))), np.pad(f.ma, (0, q - len(f.ma)))) for f in smaller]
            tried = [_fit_arma(values, *start, with_mean) for start in starts or [(np.empty(0), np.empty(0))]]
            fits[p, q] = max(tried, key=lambda fit: np.nan_to_num(fit.log_likelihood, nan=-np.inf))
        return fits

    def predict(self, series: ArrayLike) -> Floats:
        """For each value, the forecast of the next from it and those before, with the fitted coefficients."""
        values, d = np.asarray(series, np.float64), self.order_[1]
        changes = one_step(np.diff(values, d) - self.mean_, self.ar_, self.ma_)[0] + self.mean_
        forecasts = np.append(np.full(d, np.nan), changes)[1:]
        for order in range(d):
            forecasts[order:] += np.diff(values, order)
        return forecasts

"""The Kalman filter of an ARMA model, compiled. statsmodels' gives the same numbers, at far more cost a call."""

import numpy as np
from numba import njit

from foretest import Floats

compiled = njit(cache=True, error_model="numpy")

_NEAREST_UNIT_ROOT = 0.9999
_DOUBLINGS = 24  # 2^24 terms of a series whose ratio is at most about the above
_SETTLED = 1e-12


@compiled
def stable_coefficients(free: Floats) -> Floats:
    """Those of a stationary autoregression, by the Durbin-Levinson recursion on tanh(free)."""
    coefficients, before = np.zeros(len(free)), np.zeros(len(free))
    for order in range(len(free)):
        partial = coefficients[order] = _NEAREST_UNIT_ROOT * np.tanh(free[order])
        for lag in range(order):
            coefficients[lag] = before[lag] - partial * before[order - 1 - lag]
        for lag in range(order + 1):
            before[lag] = coefficients[lag]
    return coefficients


@compiled
def _times_transposed(a: Floats, b: Floats) -> Floats:
    product = np.zeros(a.shape)
    for row in range(len(a)):
        for column in range(len(a)):
            for inner in range(len(a)):
                product[row, column] += a[row, inner] * b[column, inner]
    return product


@compiled
def one_step(values: Floats, ar: Floats, ma: Floats) -> tuple[Floats, Floats]:
    """The forecast of each value and of the one after the last, and each error's variance over the noise's."""
    size = max(len(ar), len(ma) + 1)
    # One spare row and column of zeros, for the shift to read.
    state, phi, theta = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size + 1)
    spread, power, gain = np.zeros((size + 1, size + 1)), np.zeros((size + 1, size + 1)), np.zeros(size + 1)
    for row in range(size):
        phi[row], theta[row] = ar[row] if row < len(ar) else 0, 1 if row == 0 else ma[row - 1] if row <= len(ma) else 0
        power[row, 0], power[row, row + 1] = phi[row], row + 1 < size
        for column in range(row + 1):
            spread[row, column] = spread[column, row] = theta[row] * theta[column]
    for _ in range(_DOUBLINGS):  # to the stationary covariance
        spread += _times_transposed(_times_transposed(power, spread), power)
        power = _times_transposed(power, power.T.copy())
        if np.abs(power).max() < _SETTLED:
            break

    forecasts, variances, variance = np.empty(len(values) + 1), np.empty(len(values)), np.inf
    for day in range(len(values)):
        if variance > 1 + _SETTLED:  # after that, the gain no longer changes
            variance = spread[0, 0]
            for row in range(size):
                gain[row] = spread[row + 1, 0] / variance
            for row in range(size):
                for column in range(size):
                    known = gain[row] * gain[column] * variance
                    spread[row, column] = spread[row + 1, column + 1] - known + theta[row] * theta[column]
        forecasts[day], variances[day], error = state[0], variance, values[day] - state[0]
        for row in range(size):
            state[row] = phi[row] * values[day] + state[row + 1] + gain[row] * error
    forecasts[-1] = state[0]
    return forecasts, variances


@compiled
def scaled_errors(values: Floats, ar: Floats, ma: Floats, with_mean: bool) -> tuple[Floats, float]:
    """Errors whose least squares are the exact maximum likelihood, and the best mean. `ar` and `ma` are free."""
    ar, ma = stable_coefficients(ar), -stable_coefficients(ma)
    forecasts, variances = one_step(values, ar, ma)
    weights = np.exp(np.log(variances).mean() / 2) / np.sqrt(variances)
    errors, mean = (values - forecasts[:-1]) * weights, 0.0
    if with_mean:
        of_ones = (1 - one_step(np.ones(len(values)), ar, ma)[0][:-1]) * weights
        mean = (errors * of_ones).sum() / (of_ones * of_ones).sum()
        errors -= mean * of_ones
    return errors, mean

import warnings

import numpy as np
import pytest
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.arima_process import arma_generate_sample

from foretest_signals.arima import AutoArima


def test_arima_finds_the_order_and_forecasts_as_statsmodels_does():
    noise, series = np.random.default_rng(0).normal(0, 0.02, 600), np.zeros(600)
    for day in range(1, 600):
        series[day] = 0.6 * series[day - 1] + noise[day]
    model = AutoArima(criterion="bic").fit(series[:500])
    assert model.order_ == (1, 0, 0)
    with warnings.catch_warnings(action="ignore"):
        oracle = ARIMA(series[:500] * 100, order=(1, 0, 0)).fit()
    for day in (499, 550, 599):
        assert model.predict(series)[day] == pytest.approx(
            oracle.apply(series[: day + 1] * 100).forecast()[0] / 100, abs=1e-5
        )


def test_arima_differences_a_random_walk_and_survives_a_constant():
    assert AutoArima(max_p=1, max_q=0).fit(np.random.default_rng(0).normal(size=300).cumsum()).order_[1] == 1
    assert AutoArima().fit(np.zeros(50)).predict(np.zeros(60)).tolist() == [0] * 60


@pytest.mark.parametrize("d", [0, 1, 2])
def test_the_likelihood_and_forecasts_are_statsmodels_own(d):
    series = arma_generate_sample([1, -0.5, 0.3], [1, 0.6], 400, distrvs=np.random.default_rng(d).normal)
    for _ in range(d):
        series = series.cumsum()
    model = AutoArima().fit(series)
    p, found, q = model.order_
    assert found == d
    changes = ARIMA(np.diff(series, d), order=(p, 0, q), trend="n" if d else "c", concentrate_scale=True)
    parameters = np.r_[[model.mean_] * (d == 0), model.ar_, model.ma_]
    with warnings.catch_warnings(action="ignore"):
        assert model.log_likelihood_ == pytest.approx(changes.loglike(parameters))
        assert model.log_likelihood_ > changes.fit().llf - 1e-3
    levels = ARIMA(series, order=model.order_).filter(np.r_[parameters, 1])
    np.testing.assert_allclose(model.predict(series)[30:], levels.predict(31, len(series)), atol=1e-4)

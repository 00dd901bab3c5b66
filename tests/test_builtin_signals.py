import warnings

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.arima.model import ARIMA

import foretest
from foretest_signals.arima import AutoArima
from helpers import study, wide

SIGNALS = {"arima": {"max_p": 1, "max_q": 1}, "svm_return": {}, "svm_market": {"market_window": 2}}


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


def test_a_planted_signal_is_found():
    prices = foretest.generate_market(stocks=2, days=400, signal_strength=0.6).to_frame()
    accuracy = foretest.run(study(prices, signals=SIGNALS, split={"train": 0.5})).accuracy
    assert accuracy.groupby("signal")["accuracy"].mean().min() > 0.6


def test_changing_the_future_changes_no_earlier_score():
    prices = foretest.generate_market(stocks=1, days=120, signal_strength=0.3).to_frame()
    other = foretest.generate_market(stocks=1, days=120, seed=1).to_frame()
    altered = pd.concat([prices[:100], other[100:]])
    one, two = (foretest.run(study(each, signals=SIGNALS)).predictions for each in (prices, altered))
    for name in SIGNALS:
        first, second = (wide(each[each["signal"] == name], "score").to_numpy() for each in (one, two))
        np.testing.assert_allclose(first[:11], second[:11], atol=1e-12)

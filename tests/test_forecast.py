"""What signals are handed, and what becomes of their scores."""

import numpy as np
import pandas as pd
import pytest

import foretest
from foretest import registry
from helpers import bars, market_of, random_scores, study, wide


@pytest.fixture
def run_signal(monkeypatch):
    def run(cls, prices=None, **tables):
        monkeypatch.setattr(
            registry.Catalogue, "find", lambda self, name, key: cls if name == "mine" else self.offers[name].cls
        )
        return foretest.run(study(PRICES if prices is None else prices, signals={"mine": {}}, **tables), jobs=1)

    return run


PRICES = foretest.generate_market(stocks=1, days=40, events=False, start="2021-03-01").to_frame()
DATES = pd.DatetimeIndex(PRICES["date"])


class LastTrainingDay(foretest.Signal):
    """Scores every day with the number of bars it was trained on."""

    def fit(self, history):
        self.rows = len(history.bars)
        assert list(history.target.index) == list(
            history.bars.index[1:] if self.outcome.lag == 0 else history.bars.index[:-1]
        )
        behind = history.bars.to_numpy()
        while behind.base is not None:
            behind = behind.base
        assert behind.size == history.bars.size, "no view of later rows"

    def predict(self, history):
        return pd.Series(self.rows, history.bars.index)


def test_one_fit_scores_from_the_last_training_day_on(run_signal):
    predictions = run_signal(LastTrainingDay).predictions
    assert list(predictions["date"]) == list(DATES[29:])
    assert set(predictions["score"]) == {30}


def test_refits_train_up_to_the_first_day_they_score(run_signal):
    results = run_signal(LastTrainingDay, split={"test_start": DATES[30].date(), "refit_every": 4})
    assert list(results.predictions["score"]) == [30] * 4 + [34] * 4 + [38] * 3
    assert results.accuracy["n"].item() == 10, "the last day's outcome is missing, not down"


def test_lag_0_never_scores_a_day_it_trained_on_and_is_not_traded(run_signal):
    same_day = type("SameDay", (LastTrainingDay,), {"outcome": foretest.Outcome(lag=0)})
    results = run_signal(same_day, split={"refit_every": 4}, strategies={"basket": {}})
    assert list(results.predictions["date"]) == list(DATES[30:])
    assert list(results.predictions["score"]) == [30] * 4 + [34] * 4 + [38] * 2
    assert "mine" not in set(results.metrics["signal"])
    with pytest.raises(foretest.InputError, match="has lag 0"):
        run_signal(same_day, strategies={"basket": {"signals": ["mine"]}})


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ({}, {0: 11 / 10 - 1, 10: 21 / 20 - 1}),
        ({"lag": 0}, {1: 11 / 10 - 1, 11: 21 / 20 - 1}),
        ({"horizon": 3}, {0: 13 / 10 - 1, 8: 21 / 18 - 1}),
        ({"lag": 2}, {0: 12 / 11 - 1, 9: 21 / 20 - 1}),
        ({"price": "open"}, {0: 10.5, 10: 20.5}),
        ({"price": "average"}, {0: 10.75, 10: 20.75}),
        ({"period": "week"}, {4: 19 / 14 - 1}),
    ],
)
def test_first_and_last_known_targets(outcome, expected):
    market = market_of(bars("A", np.arange(10, 30), open=np.arange(10, 30) - 0.5))
    history = foretest.History("A", market.adjusted_bars(0)[:12], market.dates, outcome=foretest.Outcome(**outcome))
    ends = history.target.iloc[[0, -1]]
    assert {market.dates.get_loc(date): value for date, value in ends.items()} == pytest.approx(expected)


def test_a_weekly_score_is_held_through_the_week(run_signal):
    class Weekly(foretest.Signal):
        outcome = foretest.Outcome(period="week")

        def predict(self, history):
            return pd.Series(np.where(history.bars.index.isocalendar().week % 2, 1.0, -1.0), history.bars.index)

    results = run_signal(Weekly, split={"train": 0.3}, strategies={"single_stock": {"baselines": []}})
    assert set(results.predictions["date"].dt.day_name()) == {"Friday"}
    assert list(results.fills["date"].dt.day_name()) == ["Monday"] * 5


def test_a_price_forecast_stands_beside_the_no_model_forecast(run_signal):
    class Flat(foretest.Signal):
        outcome = foretest.Outcome(price="open")

        def predict(self, history):
            return foretest.Forecast.from_prices(history.bars["close"] * 1.01, history, {"markup": 0.01})

    results = run_signal(Flat)
    assert list(results.predictions["score"]) == pytest.approx([0.01] * 11)
    gaps = (PRICES["open"].shift(-1) - PRICES["close"])[29:].abs()
    assert results.accuracy["naive_mae"].item() == pytest.approx(gaps.mean())
    assert results.diagnostics[["name", "value"]].to_numpy().tolist() == [["markup", "0.01"]]


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda self, history: history.bars["close"].to_numpy(), "must return a pandas Series"),
        (lambda self, history: history.bars["close"].reset_index(drop=True), "indexed by dates"),
        (lambda self, history: history.bars["close"].astype("str"), "must return numbers"),
        (lambda self, history: history.target, r"only fit\(\) may read it"),
        (lambda self, history: history.bars["nothing"], "test_forecast.py.*KeyError"),
    ],
)
def test_a_broken_signal_is_named_with_its_stock(run_signal, predict, message):
    with pytest.raises(foretest.PluginError, match=f"(?s)Signal 'mine' on GEN001.SH.*{message}"):
        run_signal(type("Broken", (foretest.Signal,), {"predict": predict}))


def test_a_stock_listed_after_training_joins_at_the_next_refit(run_signal):
    prices = pd.concat([PRICES, PRICES[32:].assign(symbol="LATE")])
    results = run_signal(LastTrainingDay, prices, split={"refit_every": 5})
    assert wide(results.predictions, "score")["LATE"].first_valid_index() == DATES[34]
    assert any("LATE" in note for note in results.notes)


def test_scores_from_a_file_without_a_bar_are_ignored_and_counted():
    strays = pd.DataFrame(
        {"symbol": ["GEN001.SH", "OTHER"], "date": [pd.Timestamp("2030-01-01"), DATES[35]], "score": 1.0}
    )
    scores = pd.concat([random_scores(PRICES), strays])
    results = foretest.run(study(PRICES, signals={"outside": {"use": "file", "path": scores}}))
    assert list(results.predictions["score"]) == list(scores["score"][29:40])
    assert "not checked for look-ahead" in results.notes[0]
    assert "2 scores" in results.notes[1]

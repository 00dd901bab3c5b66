"""Support vector regression of prices, as signals."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import pandas as pd
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

import foretest
from foretest_signals.choices import PENALTIES, KernelName, Some, SplitterName
from foretest_signals.market_view import market_view, reads_news
from foretest_signals.sentiment import daily_news, load_lexicon
from foretest_signals.tuned_signal import TunedSignal


@dataclass(kw_only=True, eq=False)
class _Svr(TunedSignal):
    kernels: Some[KernelName] = ("rbf",)
    C: Some[PositiveFloat] = PENALTIES
    gamma: Some[PositiveFloat] = PENALTIES
    epsilon: NonNegativeFloat = 0.01
    scoring: Literal["mae", "rmse", "r2"] = "mae"
    timed: bool = False
    """Record the seconds that a round of the search takes. They differ from run to run."""

    _scaling: ClassVar[Literal["unit", "symmetric"]]

    def _view(self, history: foretest.History) -> pd.DataFrame:
        raise NotImplementedError

    def fit(self, history: foretest.History) -> None:
        from foretest_signals.svm import TunedSVR, View

        view, target = self._view(history).align(history.target, join="inner", axis="index")
        keys = {name: getattr(self, name) for name in ("kernels", "C", "gamma", "epsilon", "scoring", "refine")}
        model = TunedSVR([View(kind=self._scaling)], cv=self.cross_validation(len(view), history.seed), **keys)
        start = time.perf_counter()
        self.model = model.fit(view.to_numpy(), target.to_numpy())
        self._facts: dict[str, Any] = {**model.best_params_, "rows": len(view), "rounds": model.n_rounds_}
        if self.timed:
            self._facts["seconds_a_round"] = (time.perf_counter() - start) / (model.n_rounds_ + 1)

    def predict(self, history: foretest.History) -> foretest.Forecast:
        view = self._view(history)
        prices = pd.Series(self.model.predict(view.to_numpy()), view.index)
        return foretest.Forecast.from_prices(prices, history, self._facts, self.outcome.lag)


@dataclass(kw_only=True, eq=False)
class RbfSvr(_Svr):
    """Forecasts the next open from the day's bar, tuned by a refining search."""

    features: Some[str] = ("open", "close", "high", "low", "volume", "amount")
    splitter: SplitterName = "scv"
    refine: NonNegativeInt = 100

    _scaling: ClassVar[Literal["unit", "symmetric"]] = "unit"

    def __post_init__(self) -> None:
        self.outcome, self.uses_news = foretest.Outcome(price="open"), reads_news(self.features)

    def _view(self, history: foretest.History) -> pd.DataFrame:
        return market_view(history, self.features, 1, 1)


@dataclass(kw_only=True, eq=False)
class SentimentSvr(_Svr):
    """Forecasts the next average price from a few days of it, of news volume and of sentiment."""

    inputs: Some[Literal["price", "volume", "sentiment"]] = ("price", "volume", "sentiment")
    days: PositiveInt = 3
    lag: Literal[0, 1] = 1
    kernels: Some[KernelName] = ("linear", "rbf")
    C: Some[PositiveFloat] = (0.01, 0.1, 1.0, 10.0, 100.0)
    gamma: Some[PositiveFloat] = (1 / 64, 1 / 16, 1 / 4, 1.0)
    lexicon: Literal["finance", "hownet", "none"] = "finance"
    positive: Path | None = None
    negative: Path | None = None
    degree: dict[str, NonNegativeFloat] | None = None
    negation_window: NonNegativeInt = 3
    degree_before: NonNegativeInt = 2
    degree_after: NonNegativeInt = 1

    _scaling: ClassVar[Literal["unit", "symmetric"]] = "symmetric"

    def __post_init__(self) -> None:
        self.outcome = foretest.Outcome(price="average", lag=self.lag)
        self.uses_news = False if set(self.inputs) == {"price"} else "words"
        self._lexicon = load_lexicon(self.lexicon, self.positive, self.negative, self.degree)

    def _view(self, history: foretest.History) -> pd.DataFrame:
        series = {"price": history.bars[["open", "high", "low", "close"]].mean(axis="columns")}
        if self.uses_news:
            windows = {name: getattr(self, name) for name in ("negation_window", "degree_before", "degree_after")}
            news = daily_news(history, self._lexicon, **windows)
            series |= {"volume": news["news_volume"], "sentiment": news["news_sentiment"]}
        # At lag 0 the prices end the day before, and the news also has the target's own day.
        columns = {
            (name, back): series[name].shift(back)
            for name in self.inputs
            for back in range(self.lag == 0 and name == "price", self.days + (self.lag == 0))
        }
        return pd.DataFrame(columns).dropna()

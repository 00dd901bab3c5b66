"""One stock's past, as a signal sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from foretest.errors import InputError, PluginError
from foretest.forecast.outcome import Outcome
from foretest.text.stock_news import StockNews, Tokens, WordCounts

_ONLY_IN_FIT = "history.target is the future, so only fit() may read it."
NO_NEWS = "it reads news, and there is none. Set data.news or, on a generated market, data.synthetic.articles."


@dataclass(frozen=True, eq=False)
class History:
    symbol: str
    bars: pd.DataFrame
    """By date, with no row for a suspended day. Later dividends and splits never change earlier rows."""
    calendar: pd.DatetimeIndex
    """Every trading day of the data, later ones too: the exchange publishes them in advance."""
    seed: int = 0
    """For whatever is random; it differs by stock and refit."""
    outcome: Outcome | None = field(default=None, repr=False)
    """What `target` measures. Only the history given to `fit` has one."""
    _news: StockNews | None = field(default=None, repr=False)

    @cached_property
    def returns(self) -> pd.Series:
        """Each row's simple return from the close before, dividends reinvested."""
        return (self.bars["close"] / self.bars["pre_close"] - 1).rename("return")

    @cached_property
    def target(self) -> pd.Series:
        """The outcome of each training row for which it is known by the end of training."""
        if self.outcome is None:
            raise PluginError(_ONLY_IN_FIT)
        return self.outcome.measure(self.bars, self.calendar)["target"].dropna()

    @property
    def _stock_news(self) -> StockNews:
        if self._news is None:
            raise InputError(NO_NEWS)
        return self._news

    @cached_property
    def news(self) -> pd.DataFrame:
        """Its articles in order of time: `date` (the trading day it counts for), `time`, `title` and `text`."""
        return self._stock_news.articles.copy()

    @property
    def tokens(self) -> Tokens:
        """The words of each row of `news`."""
        return self._stock_news.tokens

    def word_counts(self, window: int = 1) -> WordCounts:
        """For each bar, how often each word was used in the news of the last `window` trading days."""
        if window < 1:
            raise PluginError(f"word_counts() needs a window of 1 or more, not {window}.")
        return self._stock_news.word_counts(pd.DatetimeIndex(self.bars.index), window, self.calendar)


@dataclass(frozen=True, eq=False)
class PanelHistory:
    """The whole market's past. Each frame is dates x symbols, NaN where a stock has no bar."""

    bars: Mapping[str, pd.DataFrame]
    """By column, such as `bars["close"]`, adjusted as a stock's are."""
    members: pd.DataFrame
    """Who is in the universe on each day."""
    calendar: pd.DatetimeIndex
    seed: int = 0
    _target: pd.DataFrame | None = field(default=None, repr=False)

    def __getitem__(self, column: str) -> pd.DataFrame:
        return self.bars[column]

    @cached_property
    def returns(self) -> pd.DataFrame:
        return self.bars["close"] / self.bars["pre_close"] - 1

    @property
    def target(self) -> pd.DataFrame:
        """The outcomes that are known by the end of training, and NaN for the rest."""
        if self._target is None:
            raise PluginError(_ONLY_IN_FIT)
        return self._target

"""One stock's data, and the histories cut from it."""

from dataclasses import dataclass, field

import pandas as pd

from foretest.forecast.history import History
from foretest.forecast.outcome import Outcome
from foretest.text.stock_news import StockNews


@dataclass(eq=False)
class Past:
    symbol: str
    bars: pd.DataFrame
    calendar: pd.DatetimeIndex
    news: StockNews | None
    _cut_news: dict[pd.Timestamp, StockNews] = field(default_factory=dict)

    def until(self, date: pd.Timestamp, seed: int, with_news: bool, outcome: Outcome | None = None) -> History:
        """Copies, so that no array behind the history holds a later row."""
        news = None
        if with_news and self.news is not None:
            if date not in self._cut_news:
                self._cut_news[date] = self.news.until(date)
            news = self._cut_news[date]
        bars = self.bars.loc[:date].copy()
        bars.index = bars.index.copy(deep=True)
        return History(self.symbol, bars, self.calendar, seed, outcome, news)

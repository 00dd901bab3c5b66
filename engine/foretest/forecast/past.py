"""The data behind some tasks, and the histories cut from it.

A history is a copy, so no array behind it holds a later row, and a signal that changes it harms no other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from foretest.data.market import Floats, Market
from foretest.forecast.history import History, PanelHistory
from foretest.forecast.outcome import Outcome
from foretest.text.stock_news import StockNews

_CUTS_KEPT = 8


@dataclass(eq=False)
class StockPast:
    symbol: str
    bars: pd.DataFrame
    calendar: pd.DatetimeIndex
    news: StockNews | None
    _cut_news: dict[pd.Timestamp, StockNews] = field(default_factory=dict)

    @property
    def symbols(self) -> Sequence[str]:
        return [self.symbol]

    def _news_until(self, last: pd.Timestamp) -> StockNews | None:
        if self.news is None or last in self._cut_news:
            return self._cut_news.get(last)
        news = self.news.until(last)
        return self._cut_news.setdefault(last, news) if len(self._cut_news) < _CUTS_KEPT else news

    def history(self, days: slice, seed: int, with_news: bool, outcome: Outcome | None = None) -> History:
        bars = self.bars.loc[days].copy()
        bars.index = bars.index.copy(deep=True)
        news = self._news_until(days.stop) if with_news else None
        return History(self.symbol, bars, self.calendar, seed, outcome, news)


@dataclass(eq=False)
class PanelPast:
    market: Market
    _targets: dict[Outcome, Floats] = field(default_factory=dict)

    @property
    def symbols(self) -> Sequence[str]:
        return self.market.symbols

    @property
    def calendar(self) -> pd.DatetimeIndex:
        return self.market.dates

    @cached_property
    def _bars(self) -> dict[str, Floats]:
        return self.market.adjusted_columns()

    def _target(self, outcome: Outcome, rows: slice) -> Floats:
        if outcome not in self._targets:
            self._targets[outcome] = outcome.measure_market(self.market, ("target", "known_on"))
        target, known_on = self._targets[outcome][:, rows]
        return np.where(known_on < rows.stop, target, np.nan)

    def history(self, days: slice, seed: int, with_news: bool, outcome: Outcome | None = None) -> PanelHistory:
        rows = self.calendar.slice_indexer(days.start, days.stop)
        dates, symbols = self.calendar[rows].copy(deep=True), pd.Index(self.symbols, name="symbol")

        def frame(values: np.ndarray) -> pd.DataFrame:
            return pd.DataFrame(values, dates, symbols, copy=True)

        bars = {name: frame(values[rows]) for name, values in self._bars.items()}
        target = None if outcome is None else frame(self._target(outcome, rows))
        return PanelHistory(bars, frame(self.market.members[rows]), self.calendar, seed, target)

"""One stock's bars and scores as a backtrader feed."""

import math
from array import array
from typing import Any

import backtrader as bt
import numpy as np

from foretest.data.market import OHLC, Floats, Market, adjustment_factors
from foretest.trading.classic.lines import PastOnlyLine
from foretest.trading.clock import day_numbers


def _columns(market: Market, stock: int, first_day: int, scores: Floats) -> tuple[int, dict[str, Floats]]:
    """The day of the stock's first bar, and its lines from then on."""
    has_bar = market.has_bar[:, stock]
    rows = np.flatnonzero(has_bar)
    start, trades = int(rows[0]), has_bar[rows[0] :]
    latest = np.cumsum(trades) - 1
    factors = adjustment_factors(market["close"][rows, stock], market["pre_close"][rows, stock])[latest]
    factors /= factors[max(first_day - start, 0)]
    close = market["close"][rows, stock][latest]
    return start, {
        **{name: np.where(trades, market[name][start:, stock], close) * factors for name in OHLC},
        "volume": np.nan_to_num(market["volume"][start:, stock]),
        "openinterest": np.zeros(len(close)),
        "datetime": day_numbers(market.dates[start:]),
        "score": np.append(np.full(first_day, np.nan), scores)[start:],
        "factor": factors,
        "member": market.members[start:, stock].astype(np.float64),
    }


class StockFeed(bt.feed.DataBase):
    """It starts with the stock's first bar. After that, a day without one is flat and has no volume.

    Prices are as traded times `factor`, which is 1 on the first decision day and allows for each ex-date,
    so that no indicator or stop takes a dividend for a fall.
    """

    lines: Any = ("score", "factor", "member")

    def __init__(self, market: Market, stock: int, first_day: int, scores: Floats) -> None:
        self.stock = stock
        self.start_day, columns = _columns(market, stock, first_day, scores)
        self._values = [array("d", columns[name].tobytes()) for name in self.getlinealiases()]
        self._buffers, self._dates = list(self.lines), self.lines.datetime
        for name, line in zip(self.getlinealiases(), self._buffers, strict=True):
            setattr(self, name, line)  # spares each `data.close` two failed lookups
            if line is not self._dates:
                line.__class__ = PastOnlyLine

    def start(self) -> None:
        super().start()
        self._loaded = 0

    def _load(self) -> bool:
        if self._loaded == len(self._values[0]):
            return False
        for line, values in zip(self._buffers, self._values, strict=True):
            line[0] = values[self._loaded]
        self._loaded += 1
        return True

    def preload(self) -> None:
        for line, values in zip(self._buffers, self._values, strict=True):
            line.array = values[:]
        self._loaded = len(self._values[0])

    def __len__(self) -> int:
        length: int = self._dates.lencount
        return length

    def advance_peek(self) -> float:
        dates = self._dates
        ahead: float = dates.array[dates.lencount] if dates.lencount < len(dates.array) else math.inf
        return ahead

    def advance(self, size: int = 1, datamaster: object = None, ticks: bool = True) -> None:
        for line in self._buffers:
            line._idx += size
            line.lencount += size

    def _stage2(self) -> None:
        # The one call that a feed gets after the strategies are built and before they start.
        super()._stage2()
        self._env.broker.adopt_strategies()

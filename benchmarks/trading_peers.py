"""The benchmark's workload in stock backtrader and in vectorbt.

Each day, hold 1/N of equity in each signalled stock: shared cash, whole shares, fills at the close,
0.03% commission, fills logged. Each function prepares its input and returns the work to time.
"""

from collections.abc import Callable
from typing import NamedTuple

import backtrader as bt
import numpy as np
import pandas as pd

from foretest import Floats, Market

COMMISSION = 0.0003


class Answer(NamedTuple):
    final_equity: Floats
    fills: int


Work = Callable[[], Callable[[], Answer]]
"""Calling it is timed. Calling its result, to read the answer, is not."""


class Rebalance(bt.Strategy):
    def __init__(self, weights: Floats) -> None:
        self.weights, self.fills = weights, 0

    def next(self) -> None:
        equity = self.broker.getvalue()
        changes = [
            (int(weight * equity / feed.close[0] - self.getposition(feed).size), feed)
            for weight, feed in zip(self.weights[len(self) - 1].tolist(), self.datas, strict=True)
        ]
        for change, feed in changes:
            if change < 0:
                self.sell(feed, size=-change)
        for change, feed in changes:
            if change > 0:
                self.buy(feed, size=change)

    def notify_order(self, order: bt.Order) -> None:
        self.fills += order.status == order.Completed


def backtrader_work(market: Market, weights: Floats, cash: float) -> Work:
    names = ("open", "high", "low", "close", "volume")
    frames = [
        pd.DataFrame({name: market[name][:, stock] for name in names}, market.dates)
        for stock in range(len(market.symbols))
    ]

    def work() -> Callable[[], Answer]:
        cerebro = bt.Cerebro(stdstats=False)  # its default observers would only slow it down
        cerebro.broker = bt.brokers.BackBroker(cash=cash, coc=True, checksubmit=False)
        cerebro.broker.setcommission(commission=COMMISSION)
        for frame in frames:
            cerebro.adddata(bt.feeds.PandasData(dataname=frame))
        cerebro.addstrategy(Rebalance, weights=weights[0])
        [strategy] = cerebro.run()
        return lambda: Answer(np.array([cerebro.broker.getvalue()]), strategy.fills)

    return work


def vectorbt_work(market: Market, weights: Floats, cash: float, engine: str) -> Work:
    import vectorbt as vbt

    signals, days, stocks = weights.shape
    size = np.ascontiguousarray(weights.transpose(1, 0, 2).reshape(days, -1))
    size[-1] = np.nan  # the other engines do not trade at the last close either
    close = np.tile(market["close"], signals)

    def work() -> Callable[[], Answer]:
        portfolio = vbt.Portfolio.from_orders(
            close,
            size,
            size_type="targetpercent",
            direction="longonly",
            size_granularity=1.0,
            fees=COMMISSION,
            init_cash=cash,
            cash_sharing=True,
            group_by=np.repeat(np.arange(signals), stocks),
            call_seq="auto",
            engine=engine,
        )
        # Only the simulation is timed: vectorbt works out daily equity later, when asked.
        return lambda: Answer(np.atleast_1d(portfolio.final_value()), len(portfolio.order_records))

    return work

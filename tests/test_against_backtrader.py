"""With A-share rules off, the account step gives the fills and equity of backtrader's own broker."""

import dataclasses

import backtrader as bt
import numpy as np
import pytest

import foretest
from helpers import Follow, trade


class Stock(bt.Strategy):
    """Target weights as ordinary market orders, sized at the price they will fill at."""

    def __init__(self, weights, at_close, whole):
        self.weights, self.at_close, self.whole = weights, at_close, whole
        self.filled, self.worth = [], []

    def rebalance(self, weights, prices):
        held = [self.getposition(feed).size for feed in self.datas]
        equity = self.broker.getcash() + np.dot(held, prices)
        changes = weights * equity / prices - held
        for stock in np.argsort(changes):
            size = held[stock] if weights[stock] == 0 else abs(changes[stock])
            if size := int(size) if self.whole else size:
                order = (self.buy if changes[stock] > 0 else self.sell)(self.datas[stock], size=size)
                order.addinfo(day=len(self.data) - 1, stock=stock)

    def next_open(self):
        if not self.at_close:
            self.rebalance(self.weights[len(self.data) - 2], np.array([feed.open[0] for feed in self.datas]))

    def next(self):
        self.worth.append(self.broker.getvalue())
        if self.at_close:
            self.rebalance(self.weights[len(self) - 1], np.array([feed.close[0] for feed in self.datas]))

    def notify_order(self, order):
        assert order.status not in (order.Margin, order.Rejected)
        if order.status == order.Completed:
            done = order.executed
            self.filled.append((order.info.day, order.info.stock, done.size, done.price, done.comm))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("fill", ["next_open", "close"])
@pytest.mark.parametrize(("lots", "commission"), [("fraction", 0), ("share", 0.0003)])
def test_same_fills_and_equity(seed, fill, lots, commission):
    rng = np.random.default_rng(seed)
    stocks, days = rng.integers(1, 6), 40
    market = foretest.generate_market(stocks=stocks, days=days, events=False, seed=seed)
    weights = rng.uniform(0.1, 0.95 / stocks, (days, stocks)) * (rng.random((days, stocks)) < 0.6)
    rules = dataclasses.replace(foretest.Rules.frictionless(fill), lots=lots, commission=commission)
    ours = trade(market, weights, rules, cash=1e6)

    cerebro = bt.Cerebro(stdstats=False, cheat_on_open=fill == "next_open")
    cerebro.broker = bt.brokers.BackBroker(cash=1e6, coc=fill == "close", checksubmit=False)
    cerebro.broker.setcommission(commission=commission)
    for stock in range(stocks):
        cerebro.adddata(bt.feeds.PandasData(dataname=market.adjusted_bars(stock)))
    cerebro.addstrategy(Stock, weights=weights, at_close=fill == "close", whole=lots == "share")
    [theirs] = cerebro.run()

    assert len(theirs.filled) > 15
    np.testing.assert_allclose(ours.fill_log.tolist(), sorted(theirs.filled), rtol=1e-9)
    # backtrader books a fill at the close on the next bar, so its equity lacks that day's commission.
    unbooked = np.bincount(ours.fill_log["day"], ours.fill_log["fees"], days)[1:] * (fill == "close")
    np.testing.assert_allclose(ours.equity[:, 0] + unbooked, theirs.worth[1:], rtol=1e-12)


def test_a_panel_strategy_lives_in_a_real_cerebro_run():
    market, seen = foretest.generate_market(stocks=2, days=30), []

    class Watching(Follow):
        def next(self):
            seen.append((self.datetime.date(), self.date.date(), len(self), self.broker.getvalue()))
            super().next()

    done = foretest.Backtester(market).run(Watching, np.full((30, 2), 0.4))
    dates, own_dates, lengths, values = map(list, zip(*seen, strict=True))
    assert dates == own_dates == list(market.dates.date)
    assert lengths == list(range(1, 31))
    assert values[1:] == done.equity[:, 0].tolist()

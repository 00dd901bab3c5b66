"""With A-share rules off, classic strategies do exactly what they do in stock backtrader."""

import dataclasses

import backtrader as bt
import pandas as pd
import pytest

import classic_strategies as classic
import foretest
from foretest.report.gather import _leaves

CASES = {
    **{
        cls.__name__: (cls, {})
        for cls in classic.Logged.__subclasses__()
        if cls.__module__ == classic.__name__ and cls is not classic.Resting
    },
    **{
        bt.Order.ExecTypes[kind]: (classic.Resting, {"kind": kind})
        for kind in range(bt.Order.Limit, bt.Order.Historical)
    },
}
ANALYZERS = (
    *("TradeAnalyzer", "SQN", "DrawDown", "TimeReturn", "Returns", "AnnualReturn", "VWR", "Calmar"),
    *("Transactions", "PositionsValue", "GrossLeverage", "SharpeRatio"),
)


def finish(cerebro, strategy, params):
    cerebro.addstrategy(strategy, **params)
    for name in ANALYZERS:
        cerebro.addanalyzer(getattr(bt.analyzers, name))
    [done] = cerebro.run()
    analyses = [leaf for analyzer in done.analyzers for leaf in _leaves(analyzer.get_analysis())]
    # Within a day, notices about different orders may come in another order.
    notices, trades = (sorted(rows, key=lambda row: row[:2]) for rows in (done.notices, done.trades))
    return notices, trades, [(key, *pd.Series(value, dtype=object).explode()) for key, value in analyses]


def compare(market, strategy, params, fill="next_open", **settings):
    stock, ours = bt.Cerebro(**settings), bt.Cerebro(**settings)
    stock.broker = bt.brokers.BackBroker(cash=1e6, coc=fill == "close")
    stock.broker.setcommission(0.001)
    for symbol, bars in market.to_frame().set_index("date").groupby("symbol"):
        stock.adddata(bt.feeds.PandasData(dataname=bars), symbol)
    foretest.Backtester(market, dataclasses.replace(foretest.Rules.frictionless(fill), commission=0.001)).attach(ours)
    expected, found = finish(stock, strategy, params), finish(ours, strategy, params)
    assert sum(notice[2] == "Completed" for notice in expected[0]) > 5
    for theirs, mine in zip(expected, found, strict=True):
        for their_row, my_row in zip(theirs, mine, strict=True):
            assert list(my_row) == [
                pytest.approx(v, 1e-9, 1e-7, True) if isinstance(v, float) else v for v in their_row
            ]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", CASES)
def test_orders_trades_and_analyzers(name, seed):
    compare(foretest.generate_market(stocks=3, days=270, events=False, seed=seed), *CASES[name])


@pytest.mark.parametrize(
    "settings", [{"fill": "close"}, {"runonce": False}, {"preload": False}, {"tradehistory": True}]
)
def test_other_ways_to_run(settings):
    compare(foretest.generate_market(stocks=2, days=120, events=False), classic.Crossover, {}, **settings)
